"""What the demo leaves to jobs. tests/browser/test_demo.py runs the command itself."""

import pytest
from django.utils import timezone

from studyapp.accounts.selectors import DEMO_ACCOUNT
from studyapp.drawing.folder import draw_study_folder
from studyapp.jobs.services.jobs import job_cancel, job_retry
from studyapp.jobs.tasks.run import run_job
from studyapp.models import Study
from studyapp.routing.services.start import RoutingPlan, routed_stage_start
from studyapp.site import services
from tests.governance.support import staff
from tests.routing import world

pytestmark = pytest.mark.django_db(transaction=True)


def queued(study):
    return {job.kind: job for job in study.jobs.filter(state="queued")}


def test_the_detector_waits_for_the_bank_and_for_the_simulated_readers(tmp_path, monkeypatch):
    monkeypatch.setattr("studyapp.jobs.tasks.run._work", lambda job: None)
    draw_study_folder(tmp_path, test_images=1, practice_images=0, side=320)
    study = services.demo_prepare(images=tmp_path, model="starter", say=str)
    jobs = queued(study)
    assert set(jobs) == {"demo_readers", "demo_bank", "demo_cases"}
    job_cancel(job=jobs["demo_bank"])
    assert services.demo_prepare(images=tmp_path, model="starter", say=str) == study
    again = job_retry(job=study.jobs.get(kind="demo_bank"))
    run_job(jobs["demo_readers"].pk)
    assert set(queued(study)) == {"demo_bank", "demo_cases"}
    run_job(again.pk)
    assert set(queued(study)) == {"detect", "demo_cases"}


@pytest.mark.slow
def test_routing_the_demos_new_cases_has_the_next_ones_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(services, "NEW_CASES", 1)
    study = world.read_world(tmp_path, images=12)
    world.fill_cache(study)
    version = world.train(study)
    Study.objects.update(demo_source="drawn tissue")
    version.study.refresh_from_db()
    visitor, page = staff(study, "owner", DEMO_ACCOUNT), f"/studies/{study}/team/route"
    services.new_cases_prepare()
    for number in (1, 2):
        shown = visitor.get(page)
        offered = shown.context["form"].sources[0]
        assert f"set {number}" in offered.protocol.title and "data-live" not in shown.text
        plan = RoutingPlan("New", "Agreed", {"R01": 9})
        routed = routed_stage_start(
            version=version, images_of=offered, plan=plan, owner=visitor.user, now=timezone.now()
        )
        assert routed.images.get().case == f"drawn-new-{number}-1"
        assert "Drawing new cases" in visitor.get(page).text
        run_job(queued(study)["demo_cases"].pk)
