"""Jobs and mail when the database, the disk or Redis fails under them."""

import errno
import os
import shutil
import socket
import sqlite3
import threading
import time
from contextlib import contextmanager
from dataclasses import make_dataclass
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from celery import Celery
from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone
from redis import Redis

from studyapp import broker, outages
from studyapp.analysis.data import Settings
from studyapp.analysis.method import Method
from studyapp.disk import atomic_path, atomic_write
from studyapp.domain.errors import InputError
from studyapp.jobs.services import jobs
from studyapp.jobs.tasks import dispatcher
from studyapp.jobs.tasks.run import run_job
from studyapp.models import Analysis, Event, Job, Mail
from studyapp.outages import Outage, outage_of
from studyapp.reading.services import simulation
from studyapp.reading.services.readers import readers_add
from studyapp.results.services import analyses
from studyapp.setup.services.launch import launch_request, study_return_to_draft
from tests.processes import METAPHASE, this_installation
from tests.recruiting.mail_server import mail_server_for
from tests.recruiting.support import ANN, a_round, invite, small_study
from tests.waiting import wait_for

FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Enough(BaseException):
    """Ends a loop that never would."""


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


@pytest.fixture
def study(transactional_db, tmp_path):
    return small_study(tmp_path / "source")


@pytest.fixture
def lose_the_database(monkeypatch):
    """Calling it makes the next few queries fail as they do while PostgreSQL restarts."""
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0)
    failures = []

    def unless_away(execute, *query):
        if failures:
            raise OperationalError("the connection is lost") from failures.pop()
        return execute(*query)

    with connection.execute_wrapper(unless_away):
        yield lambda queries=3: failures.extend([psycopg.OperationalError()] * queries)


def let_the_lease_run_out():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))


def behind(error, cause):
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "outage"),
    [
        (FULL, Outage.DISK_FULL),
        (OSError(errno.EDQUOT, "quota"), Outage.DISK_FULL),
        (shutil.Error([("a", "b", str(FULL))]), Outage.DISK_FULL),
        (behind(InputError("It cannot be unpacked."), FULL), Outage.DISK_FULL),
        (behind(InterfaceError(), psycopg.errors.DiskFull()), Outage.DISK_FULL),
        (psycopg.errors.AdminShutdown(), Outage.DATABASE),
        (psycopg.errors.DeadlockDetected(), Outage.DATABASE),
        (InterfaceError("connection already closed"), Outage.DATABASE),
        (psycopg.errors.ProgramLimitExceeded(), None),
        (psycopg.errors.UniqueViolation(), None),
        (FileNotFoundError(errno.ENOENT, "gone"), None),
        (shutil.Error([("a", "b", "[Errno 2] gone")]), None),
    ],
)
def test_what_counts_as_an_outage(error, outage):
    assert outage_of(error) == outage


def test_sqlite_is_busy_when_locked_but_a_bad_query_is_no_outage(tmp_path):
    holder, other = (sqlite3.connect(tmp_path / "db", timeout=0) for _ in range(2))
    holder.execute("BEGIN IMMEDIATE")
    for query, outage in (("BEGIN IMMEDIATE", Outage.DATABASE), ("SELECT * FROM nowhere", None)):
        with pytest.raises(sqlite3.OperationalError) as caught:
            other.execute(query)
        assert outage_of(caught.value) == outage


def test_no_number_of_outages_fails_a_job(job, work_is, lose_the_database):
    def cut_off(claimed):
        lose_the_database()
        jobs.job_count(job=claimed, done=0, total=1)

    work_is(cut_off)
    for _ in range(2 * jobs.MAX_CLAIMS_WITHOUT_PROGRESS):
        run_job(job.pk)
        assert Job.objects.get().state == "queued"
    work_is(lambda claimed: lose_the_database())  # Now as it is about to be marked done.
    run_job(job.pk)
    assert Job.objects.get().state == "done"


def test_a_last_attempt_that_was_only_cut_off_keeps_the_job(job):
    for _ in range(jobs.MAX_CLAIMS_WITHOUT_PROGRESS):
        last = jobs.job_claim(job_id=job.pk)
        let_the_lease_run_out()
    for _ in range(3):
        assert jobs.job_claim(job_id=job.pk) is None
        assert jobs.job_renew(job=last)
        let_the_lease_run_out()
    assert jobs.job_finish(job=last)


@pytest.mark.parametrize(("reached", "state"), [([2] * 6, "failed"), (range(1, 7), "running")])
def test_only_getting_further_than_before_is_progress(job, reached, state):
    for steps in reached:
        if claimed := jobs.job_claim(job_id=job.pk):
            jobs.job_count(job=claimed, done=0, total=9)
            for _ in range(steps):
                with jobs.job_step(job=claimed):
                    pass
        let_the_lease_run_out()
    assert Job.objects.get().state == state


def test_a_worker_outlasts_an_outage(job, monkeypatch, lose_the_database):
    monkeypatch.setattr(dispatcher.Runner, "take", raising(Enough))
    lose_the_database()
    with pytest.raises(Enough):
        dispatcher.Dispatcher(["cpu"]).work_forever(60)


def test_the_search_for_jobs_outlasts_any_error(job, monkeypatch):
    errors = [Enough, InterfaceError(), KeyError()]
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0)
    monkeypatch.setattr(dispatcher, "claimable_jobs", lambda: raising(errors.pop())())
    with pytest.raises(Enough):
        dispatcher.Dispatcher(["cpu"]).work_forever(0)


def test_a_redis_that_never_answers_holds_up_nobody(settings, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.REDIS_URL = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("CELERY_BROKER_WRITE_URL", settings.REDIS_URL)
        monkeypatch.setitem(broker._IMPATIENT, "socket_timeout", 0.1)
        delivered = []
        asking = threading.Thread(
            target=lambda: delivered.append(broker.deliver(1, "cpu")), daemon=True
        )
        asking.start()
        asking.join(60)
        silent.settimeout(0)
        silent.accept()[0].close()  # It was this server that it waited for.
    assert delivered == [False]


def test_a_launch_on_a_full_disk_says_so_and_leaves_no_half_file(
    transactional_db, tmp_path, monkeypatch
):
    monkeypatch.setattr("studyapp.imaging.pyramid_file.WHOLE_PICTURE_PIXELS", 1000)
    study = small_study(tmp_path / "source")
    study_return_to_draft(study=study)
    image = study.images.get()
    image.tiles_path.unlink()
    before = set(image.folder.iterdir())
    (image.folder / ".of-a-killed-worker.part").touch()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raising(FULL))
        run_job(launch_request(study=study).pk)
    assert "disk is full" in Job.objects.get(state="failed").error
    assert set(image.folder.iterdir()) == before
    run_job(launch_request(study=study).pk)
    assert Job.objects.last().state == "done" and image.tiles_path.exists()


@pytest.fixture
def flushed(monkeypatch):
    """The inodes that have been sent to the disk."""
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.append(os.fstat(descriptor).st_ino))
    return inodes


def test_a_file_reaches_the_disk_before_its_name_does(tmp_path, flushed):
    with atomic_write(path := tmp_path / "file") as file:
        file.write(b"whole")
        assert not path.exists()
    assert flushed == [path.stat().st_ino, tmp_path.stat().st_ino]


def test_a_folder_replaces_another_only_once_it_is_whole_and_on_the_disk(tmp_path, flushed):
    (path := tmp_path / "bank").mkdir()
    (path / "old").touch()
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.mkdir()
        raise KeyboardInterrupt
    assert set(tmp_path.rglob("*")) == {path, path / "old"}
    with atomic_path(path) as draft:
        draft.mkdir()
        (draft / "new").touch()
    assert set(tmp_path.rglob("*")) == {path, path / "new"}
    assert flushed == [each.stat().st_ino for each in (path / "new", path, tmp_path)]


def test_a_file_that_may_not_overwrite_spares_one_that_came_meanwhile(tmp_path):
    path = tmp_path / "archive.zip"
    with pytest.raises(FileExistsError), atomic_write(path, overwrite=False):
        path.write_text("another's")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["another's"]


def test_a_share_that_flushes_no_folder_still_takes_a_file(tmp_path, monkeypatch):
    def fsync(descriptor):
        if os.fstat(descriptor).st_ino == tmp_path.stat().st_ino:
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    with atomic_write(tmp_path / "file") as file:
        file.write(b"whole")
    assert (tmp_path / "file").read_bytes() == b"whole"


def test_a_studys_images_are_all_on_the_disk(flushed, study):
    folder = study.images.get().folder
    assert {path.stat().st_ino for path in (folder, *folder.iterdir())} <= set(flushed)


@pytest.fixture
def quick_analysis(monkeypatch):
    """Its files and its row, without the sums."""

    def write_results(results, out, pixel_files, progress):
        out.mkdir()
        Path(out, "report.json").write_text("{}")

    data = make_dataclass("Data", ["settings"])(Settings())
    monkeypatch.setattr(analyses, "read_study_data", lambda folder, **options: data)
    monkeypatch.setattr(analyses, "analyze", lambda *args, **options: None)
    monkeypatch.setattr(analyses, "write_results", write_results)
    monkeypatch.setattr(analyses, "_write_by_image", lambda *args: None)


def test_a_commit_whose_answer_is_lost_keeps_its_files_and_is_not_made_again(
    study, quick_analysis, flushed, monkeypatch
):
    @contextmanager
    def unanswered(job):
        with jobs.job_last_step(job=job):
            transaction.on_commit(raising(InterfaceError("the connection is lost")))
            yield

    monkeypatch.setattr(analyses, "job_last_step", unanswered)
    run_job(analyses.analysis_request(study=study, method=Method()).pk)
    assert Job.objects.get().state == "done"
    assert (Analysis.objects.get().results_folder / "report.json").stat().st_ino in flushed


def test_an_analysis_clears_away_a_dead_workers_folder_but_not_a_live_ones(study, quick_analysis):
    asked = [analyses.analysis_request(study=study, method=Method(seed=n)) for n in (1, 2)]
    dead = jobs.job_claim(job_id=asked[0].pk)
    let_the_lease_run_out()
    live = jobs.job_claim(job_id=asked[1].pk)
    for job in (dead, live):
        (study.folder / "analyses" / str(job.lease)).mkdir(parents=True)
    run_job(dead.pk)
    left = {folder.name for folder in (study.folder / "analyses").iterdir()}
    assert left == {str(live.lease), Analysis.objects.get().folder.name}


def test_a_worker_that_lost_the_job_simulates_no_further(study, job, monkeypatch):
    readers_add(study=study, count=1, simulated=True)
    consent = simulation.reader_consent

    def lose_it_after_consent(**arguments):
        consent(**arguments)
        let_the_lease_run_out()
        assert jobs.job_claim(job_id=job.pk)

    monkeypatch.setattr(simulation, "reader_consent", lose_it_after_consent)
    run_job(job.pk)
    assert study.readers.get().enrolled_at and not Event.objects.exists()


@pytest.mark.parametrize(("answer", "state"), [(None, "sent"), ("451 Later", "waiting")])
def test_what_became_of_a_mail_is_stored_after_an_outage(
    study, settings, lose_the_database, answer, state
):
    with mail_server_for(settings) as server:
        invite(study, ANN)
        server.on_message = lambda message: lose_the_database() or answer
        a_round()
    assert Mail.objects.get().state == state and len(server.to(ANN)) == (state == "sent")


@pytest.mark.slow
def test_a_worker_outlives_a_redis_that_dies_during_its_job(job, processes):
    redis = processes.redis()
    env = this_installation(REDIS_URL=redis.url, METAPHASE_JOB_LEASE=2)
    Job.objects.update(state="cancelled")
    worker = processes.start(*METAPHASE, "worker", "--queue", "cpu", env=env)
    with Redis.from_url(redis.url) as client:
        wait_for(lambda: client.info("clients")["blocked_clients"])
        with transaction.atomic():  # The worker has the message, and waits here for the row.
            Job.objects.update(state="queued")
            if connection.vendor == "postgresql":  # Else it would see the row as it was.
                connection.cursor().execute(f"LOCK TABLE {Job._meta.db_table} IN EXCLUSIVE MODE")
            with Celery(set_as_current=False, broker=redis.url) as sender:
                sender.send_task(broker.RUN_JOB, args=[job.pk], queue="cpu")
            wait_for(lambda: not client.llen("cpu"))
            time.sleep(0.5)
            redis.kill()
    wait_for(lambda: Job.objects.get().state == "done")
    wait_for(lambda: "Connection to broker lost" in worker.log.read_text())
    processes.redis(redis.port)
    later = jobs.job_enqueue(study=job.study, kind=job.kind)
    wait_for(lambda: Job.objects.get(pk=later.pk).state == "done" or worker.poll() is not None)
    # A message left unacknowledged crashes Celery only now and then, so its cause is checked too.
    assert worker.poll() is None and "Couldn't ack" not in worker.log.read_text()
