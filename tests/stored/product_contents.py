"""The stored installation of what studies produce: regions, truth, cards, a team and results.

Its tissue is drawn or is dots, and everyone in it is made up.
"""

from dataclasses import replace

import numpy as np
import torch
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from studyapp.analysis.method import Method
from studyapp.domain.ai_settings import AiSettings
from studyapp.domain.people import Person
from studyapp.drawing.field import draw_field
from studyapp.drawing.folder import draw_patch_set
from studyapp.drawing.look import case_look
from studyapp.exports.services.study_import import study_import
from studyapp.governance.services.archive import archive_write
from studyapp.models import Ask, Card, Job, Role
from studyapp.recruiting.services.invitations import readers_invite
from studyapp.results.services.analyses import analysis_request
from studyapp.routing.selectors.queue import open_asks
from studyapp.routing.selectors.team_versions import team_model_folder
from studyapp.routing.services.start import RoutingPlan, routed_stage_start
from studyapp.setup.services.draft_ai import assistant_use_model
from studyapp.studies.services.recruitment import recruitment_save
from studyapp.vision.bank import build_bank
from studyapp.vision.detector import Detector
from studyapp.vision.manifest import STARTER_MODEL, Seen, read_manifest, write_manifest
from studyapp.vision.network import load_networks, save_weights
from tests.governance.support import exported, locked
from tests.imaging.files import flat, write_aperio
from tests.routing import world
from tests.routing.stages import press
from tests.setup.pages import Owner
from tests.stored.people_contents import BY, PASSWORD, SMALL
from tests.stored.releases import ARCHIVE
from tests.support import (
    DOT,
    bring_to,
    make_study,
    read_csv,
    read_current,
    reader_link,
    run_open_jobs,
    write_csv,
)
from tests.truth.support import Staff

NOTICE = "Drawn for tests."


def fill(scratch, made):
    """Returns what opens it."""
    now = timezone.now()
    owner = User.objects.create_superuser(BY, password=PASSWORD)
    reader = _slide_study(scratch, owner, now)
    _team(scratch, owner, now)
    _analysed(scratch, made, owner, now)
    assert set(Job.objects.values_list("state", "error")) == {("done", "")}
    Job.objects.update(worker="")  # It names this machine.
    return {"password": PASSWORD, "reader_link": reader_link(reader)}


def _small_model(folder):
    """The starter's proposer, and a classifier that accepts all. Its zeros take no room."""
    manifest = read_manifest(STARTER_MODEL)
    networks = load_networks(STARTER_MODEL, manifest)
    with torch.no_grad():
        for tensor in networks.classifier.state_dict().values():
            tensor.zero_()
        networks.classifier.backbone.bn2.bias.fill_(1)
        networks.classifier.head.bias[0] = 2
    folder.mkdir(parents=True)
    bare = {"training": Seen(), "validation": Seen(), "record": {}, "calibration": (1.0, 0.0)}
    weights = save_weights(networks, folder)
    write_manifest(folder, replace(manifest, name="Accepts all", weights_sha256=weights, **bare))
    return folder


def _slide_study(scratch, user, now):
    (client := Client()).force_login(user)
    owner, random = Owner.starting(client, title="Slide"), np.random.default_rng(0)
    pixels = flat((245, 245, 245), 640, 320)
    for left in (0, 320):
        field = draw_field(random, case_look(random, 0), 320, ["metaphase"])
        pixels[:, left : left + 320] = field.image
    assert owner.upload(write_aperio(scratch / "drawn.svs", pixels, compression="zlib")) == []
    slide = owner.study.materials.get()
    for x in (160, 480):
        owner.cut(slide, width_um=64, height_um=64, x=x, y=160)
    (video := scratch / "tour.webm").write_bytes(b"\x1a\x45\xdf\xa3 stands in for a video")
    assert owner.upload(video, stage=1) == []
    owner.edit("edit_consent", text="You are asked to mark drawn cells.")

    model = _small_model(scratch / "model")
    (scratch / "patches").mkdir()
    draw_patch_set(scratch / "patches", seed=1, count=4)
    build_bank(Detector(model), [scratch / "patches"], scratch / "bank", credit=NOTICE)
    assistant_use_model(study=owner.study, model=model, ai=AiSettings(), bank=scratch / "bank")

    study = owner.study
    chair = Staff(study, "second-owner", Role.OWNER)
    first, second, judge = (Staff(study, name) for name in ("first", "second", "judge"))
    chair.open_round("two", first=first, second=second, judge=judge)
    first.mark_all([(50, 50), (200, 50)], [(100, 200)])
    second.mark_all([(56, 58), (200, 220)], [])
    judge.judge_all({(200, 50): "no", (200, 220): "yes", (100, 200): "equivocal"})
    owner.edit("edit_design", changes={"stages-1-wash_out_days": 0})
    study = owner.launch().study
    assert Card.objects.exclude(similar=None).exists()

    recruitment_save(study=study, invitation_note="A note for the first two.")
    people = [Person(f"Made-up {n}", f"reader{n}@example.org") for n in (1, 2)]
    reader, _ = readers_invite(study=study, people=people, now=now)
    bring_to(reader)
    for _ in range(2):
        read_current(reader, [(53, 54)])
    return reader


def _team(scratch, owner, now):
    study = world.read_world(scratch / "team", slug="team", notice=NOTICE)
    study.memberships.create(user=owner)
    model = _small_model(team_model_folder(study))
    world.fill_cache(study, model)
    version = world.train(study)
    new = world.make_world(scratch / "new", images=2, first=13, slug="new-cases")
    plan = RoutingPlan("Routed", "Decide cells.", {"R01": 50, "R02": 50})
    routed = routed_stage_start(version=version, images_of=new, plan=plan, owner=owner, now=now)
    world.fill_cache(routed, model)
    run_open_jobs()
    for reader in routed.readers.all():
        bring_to(reader)
        for ask in list(open_asks(reader))[1:]:
            press(ask, world.answer(reader.code, ask.cell.image, (ask.cell.x, ask.cell.y)))
    assert Ask.objects.filter(answer=None).count() == 2


def _analysed(scratch, made, owner, now):
    study = make_study(scratch / "analysed", slug="analysed", notice=NOTICE, **SMALL)
    study.memberships.create(user=owner)
    people = [Person(f"Made-up {n}", f"reader{n}@example.org") for n in (3, 4, 5)]
    for number, reader in enumerate(readers_invite(study=study, people=people, now=now)):
        bring_to(reader)
        for _ in range(number):
            read_current(reader, [(DOT[0], 20.0)])
        bring_to(reader, stage=2, finished=True)

    # As another tool might give it: with its readers' names.
    folder = exported(study, scratch / "other-tool")
    named = [(row["reader"], *people[n]) for n, row in enumerate(read_csv(folder / "readers.csv"))]
    write_csv(folder / "readers.csv", "reader,name,email", named)
    study_import(source=folder, slug="imported", by=BY, now=now, warn=print, owner=owner)

    locked(study)
    analysis_request(study=study, method=Method())
    run_open_jobs()
    with (made / ARCHIVE).open("wb") as file:
        archive_write(study=study, out=file, now=now)
