"""Short jobs do not wait for long ones, and a job that waits says what for."""

import threading
from datetime import timedelta
from functools import partial

import psutil
import pytest
from django.utils import timezone

from studyapp.jobs.kinds import LONG_SECONDS
from studyapp.jobs.services import jobs
from studyapp.jobs.services.heartbeats import heartbeats_write
from studyapp.jobs.tasks import dispatcher, runners
from studyapp.models import Job
from studyapp.setup.services.drafts import draft_from_template
from tests.governance.support import staff
from tests.processes import has_ended, this_installation
from tests.waiting import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


class StandIn(runners.Runner):
    """Claims its job as a runner does, and never finishes it."""

    def take(self, job_id, *, is_heavy):
        self.job_id, self.age = job_id, 0
        assert jobs.job_claim(job_id=job_id)

    def seconds_at_work(self):
        return self.age


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setattr(dispatcher, "Runner", StandIn)
    return dispatcher.Dispatcher(["gpu", "cpu"])


def order(study, *kinds):
    ordered = [
        jobs.job_enqueue(study=study, kind=kind, options={"n": Job.objects.count()})
        for kind in kinds
    ]
    return ordered if len(ordered) > 1 else ordered[0]


def running(worker):
    worker.look()
    return list(Job.objects.filter(state="running"))


def let_time_pass(worker):
    Job.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    for places in worker.places:
        places.short.age = places.long.age = LONG_SECONDS + 1


def test_no_number_of_slide_searches_holds_up_a_launch_or_its_detector(study, worker):
    search, *_ = order(study, "hot_spots", "hot_spots", "hot_spots")
    assert running(worker) == [search]
    let_time_pass(worker)
    launch, detector, _ = order(study, "prepare", "detect", "analyse")
    assert running(worker) == [search, launch, detector]


def test_a_job_that_proves_long_goes_on_beside_the_next(study, worker):
    large, small = order(study, "analyse", "analyse")
    assert running(worker) == running(worker) == [large]
    lease = Job.objects.first().lease
    let_time_pass(worker)
    assert running(worker) == [large, small]
    assert Job.objects.values_list("lease", "is_long").first() == (lease, True)


def test_a_second_long_job_is_stopped_only_for_a_short_one_and_only_once(study, worker):
    search, large = order(study, "hot_spots", "detect")
    running(worker)
    let_time_pass(worker)
    order(study, "fine_tune")
    assert running(worker) == [search, large]
    small = order(study, "route")
    assert running(worker) == [search, large]  # Another worker may be about to take it.
    let_time_pass(worker)
    assert running(worker) == [search, small]
    large.refresh_from_db()
    assert (large.state, large.is_long, large.claims_without_progress) == ("queued", True, 0)

    places = worker.places[0]
    for job, runner, now in ((small, places.short, [search]), (search, places.long, [large])):
        jobs.job_cancel(job=job)
        runner.end()
        assert running(worker) == now


def test_a_worker_that_is_stopped_gives_back_only_its_own_jobs(study, worker):
    own, taken_over = order(study, "analyse", "detect")
    running(worker)
    Job.objects.filter(pk=taken_over.pk).update(worker="elsewhere:1")
    worker.stop()
    assert running(worker) == [taken_over]
    assert Job.objects.get(pk=own.pk).state == "queued"


def test_a_waiting_job_names_what_is_ahead_as_far_as_the_viewer_may_see(study):
    def panel():
        page = viewer.get(f"/studies/{study}/").text
        return " ".join(page.partition("data-live")[2].partition("</section>")[0].split())

    viewer, stranger = staff(study, "owner"), staff(None, "stranger").user
    other = draft_from_template(template="default", title="Secret <trial>", owner=stranger)
    ahead, _, _ = order(other, "retrain", "hot_spots", "analyse")
    jobs.job_count(job=jobs.job_claim(job_id=ahead.pk), done=2, total=5)
    order(study, "detect")
    order(other, "route")
    assert "none is running" not in panel()
    Job.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    assert "none is running for the gpu queue" in panel()

    heartbeats_write(duties=["gpu"])
    assert "1 job in a study that you cannot see" in panel()
    assert not any(word in panel() for word in ("Secret", other.slug, "Training", "40%"))
    other.members.add(viewer.user)
    assert "Training the team, in" in panel() and "Secret &lt;trial&gt;" in panel()
    assert "(running, 40%)" in panel() and panel().count("<li>") == 1
    jobs.job_cancel(job=ahead)
    assert "Nothing is ahead of it" in panel()


@pytest.mark.slow
def test_a_runner_stays_for_the_next_job_ends_when_idle_and_is_replaced_when_dead(
    job, monkeypatch, caplog
):
    env = this_installation(DJANGO_SETTINGS_MODULE="studyapp.settings")
    monkeypatch.setattr(runners.subprocess, "Popen", partial(runners.subprocess.Popen, env=env))
    runner, before = runners.Runner(wake := threading.Event()), set(psutil.Process().children())

    def run(*, is_heavy):
        wake.clear()
        runner.take(pk := jobs.job_enqueue(study=job.study, kind=job.kind).pk, is_heavy=is_heavy)
        assert wake.wait(120) and Job.objects.get(pk=pk).state == "done"
        (process,) = set(psutil.Process().children()) - before
        runner.end_if_idle()
        return process

    try:
        monkeypatch.setattr(runners, "IDLE_SECONDS_IF_HEAVY", 0)
        first = run(is_heavy=False)
        assert first == run(is_heavy=False)
        first.kill()
        wait_for(lambda: "has died (-9)" in caplog.text)
        assert not runner.is_free()
        assert has_ended(run(is_heavy=True))
    finally:
        runner.end()
