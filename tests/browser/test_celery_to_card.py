"""Import, detect, freeze and read, on real Redis with real Celery workers, one of them killed."""

import subprocess
from pathlib import Path

import psutil
import pytest
import redis
from playwright.sync_api import expect

from studyapp.imaging.source import open_source
from studyapp.models import Card, Detection, Job, Reading, Study
from studyapp.vision.detector import Detector
from tests.jobs.drawn import write_detector_study
from tests.processes import METAPHASE, has_ended, this_installation
from tests.support import bring_to, make_reader
from tests.waiting import wait_for

IMAGES = 4
REPEAT_THE_MESSAGE = "from studyapp.broker import deliver; [deliver({}, 'gpu') for _ in range(3)]"


@pytest.mark.django_db(transaction=True)
@pytest.mark.slow
def test_a_killed_worker_and_repeated_messages_lose_and_double_nothing(
    processes, room_for, tmp_path
):
    url = processes.redis().url
    broker, env = redis.from_url(url), this_installation(REDIS_URL=url, METAPHASE_JOB_LEASE=4)
    path = write_detector_study(tmp_path / "source", images=IMAGES)
    subprocess.run([*METAPHASE, "study", "create", path], env=env, check=True)
    study, job = Study.objects.get(), Job.objects.get()
    assert (broker.llen("gpu"), broker.llen("cpu")) == (1, 0)

    processes.start(*METAPHASE, "worker", "--queue", "cpu", env=env)
    doomed = processes.start(*METAPHASE, "worker", "--queue", "gpu", env=env)
    wait_for(Detection.objects.exists)
    # Only the job's own process loads PyTorch, and it does not outlive the worker.
    (runner,) = psutil.Process(doomed.pid).children(recursive=True)
    assert "libtorch" not in Path(f"/proc/{doomed.pid}/maps").read_text()
    doomed.kill()
    doomed.wait()
    wait_for(lambda: has_ended(runner))
    before = set(Card.objects.values_list("id", flat=True))
    assert Detection.objects.count() < IMAGES and Job.objects.get().state == "running"

    # Redis forgets everything too, so only the table of jobs knows of the work.
    broker.flushall()
    processes.start(*METAPHASE, "worker", "--queue", "gpu", env=env)
    wait_for(lambda: not Job.objects.get().is_open)
    subprocess.run(
        [*METAPHASE, "shell", "-c", REPEAT_THE_MESSAGE.format(job.pk)], env=env, check=True
    )
    wait_for(lambda: broker.llen("gpu") == 0)
    assert Job.objects.values_list("state", "done").get() == ("done", IMAGES)
    assert before <= set(Card.objects.values_list("id", flat=True))
    detector = Detector()
    for image in study.images.all():
        with open_source(tmp_path / "source" / image.name) as source:
            direct = [value for d in detector.detect(source, image.mpp) for value in (d.x, d.y)]
        stored = image.proposals.filter(card__isnull=False).order_by("number").values_list("x", "y")
        assert [value for point in stored for value in point] == pytest.approx(direct, abs=0.01)

    Study.objects.update(seed="fixed")
    study.refresh_from_db()
    room = room_for(bring_to(make_reader(study), stage=2)).open()
    assert study.assistants.get().frozen_at is not None
    reading = Reading.objects.filter(completed_at=None).order_by("position").first()
    best = reading.image.proposals.order_by("number").first()
    room.ai_switch.click()
    place = room.screen_point(*reading.view.view_from_image(best.x, best.y), reading.view.size)
    room.page.mouse.click(*place, button="right")
    expect(room.card).to_contain_text("Metaphase")
    expect(room.card).to_contain_text("no example bank", ignore_case=True)
    room.press("Escape")
    room.next()
    assert room.completed().cards_opened == 1
    logged = room.events("card_opened", "card_closed")
    assert [event.data["proposal"] for event in logged] == [best.number] * 2
