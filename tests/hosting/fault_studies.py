"""Drawn studies for the storm's detector and team. Each of a kind is the same as the last."""

import shutil
from functools import cache

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from studyapp.drawing.slide import draw_slide_folder
from studyapp.reading.services.readers import readers_add
from studyapp.routing.services.start import RoutingPlan, routed_stage_start
from studyapp.routing.services.team_simulation import blind_readers_simulate
from studyapp.setup.services.study_create import study_create
from tests.browser.team_steps import drawn_study
from tests.jobs.drawn import write_detector_study
from tests.support import write_study


def fields(folder):
    return study_create(path=write_detector_study(folder, images=4))


@cache
def _drawn_slide():
    draw_slide_folder(folder := settings.DATA_DIR.parent / "drawn-slide")
    return folder


def slide(folder):
    path = write_study(folder, images=0, slides=True, ai={"model": "starter"})
    shutil.copytree(_drawn_slide(), folder, dirs_exist_ok=True)
    return study_create(path=path)


def read_by_three(folder):
    study = drawn_study(folder, range(10))
    study.seed = "storm"
    study.save(update_fields=["seed"])
    readers = readers_add(study=study, count=3, simulated=True)
    blind_readers_simulate(readers=readers, now=timezone.now())
    return study


def routed_by(version, folder):
    plan = RoutingPlan("New cases", "Agreed", {f"SIM0{number}": 20 for number in (1, 2, 3)})
    return routed_stage_start(
        version=version,
        images_of=drawn_study(folder, range(10, 14)),
        plan=plan,
        owner=User.objects.get_or_create(username="owner")[0],
        now=timezone.now(),
    )
