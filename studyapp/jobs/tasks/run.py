"""Running one job, however its id arrived."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection, transaction
from django.utils.module_loading import import_string

from studyapp.domain.errors import InputError, Refused
from studyapp.jobs.kinds import KINDS
from studyapp.jobs.selectors.jobs import BEFORE_THE_DEMOS_DETECTOR, open_jobs
from studyapp.jobs.services.jobs import (
    LeaseLost,
    job_claim,
    job_enqueue,
    job_finish,
    job_release,
    job_renew,
    lock_study_of,
)
from studyapp.models import Job
from studyapp.outages import Outage, describe, outage_of, when_possible
from studyapp.studies.selectors.assistant import assistant_is_complete
from studyapp.vision.install import require_ai

# It fails, and does not wait: each new try would take the space that readers' marks need.
DISK_FULL = "The server's disk is full. Ask whoever runs the server to free space, then try again."
# Named and not imported, as it loads PyTorch.
_ON_DEVICE = "studyapp.jobs.tasks.on_device.run"

logger = logging.getLogger(__name__)


def run_job(job_id: int, worker: str = "") -> None:
    close_old_connections()
    if (job := when_possible(lambda: job_claim(job_id=job_id, worker=worker))) is None:
        return
    cut_off = threading.Event()
    try:
        with _lease_kept(job, cut_off):
            _work(job)
    except LeaseLost:
        logger.info("Job %s was cancelled or taken over", job_id)
        if cut_off.is_set():
            when_possible(lambda: job_release(job=job))
    except Exception as error:
        _settle(job, error)
    else:
        when_possible(lambda: _succeed(job))


def _work(job: Job) -> None:
    kind = KINDS[job.kind]
    if kind.queue == "gpu":
        require_ai()
        import_string(_ON_DEVICE)(job, import_string(kind.function))
    else:
        import_string(kind.function)(job)


@transaction.atomic
def _succeed(job: Job) -> None:
    lock_study_of(job)
    if job_finish(job=job) and (kind := _next_after(job)):
        job_enqueue(study=job.study, kind=kind)


def _next_after(job: Job) -> str | None:
    study = job.study
    if job.kind == Job.Kind.DETECT and study.readers.filter(simulated=True).exists():
        return Job.Kind.SIMULATE
    if job.kind in BEFORE_THE_DEMOS_DETECTOR and not assistant_is_complete(study):
        return None if open_jobs(study, *BEFORE_THE_DEMOS_DETECTOR) else Job.Kind.DETECT
    return None


def _settle(job: Job, error: Exception) -> None:
    outage = outage_of(error)
    if outage is Outage.DATABASE:
        logger.warning("%s. Job %s will be run again.", describe(outage, error), job.pk)
        when_possible(lambda: job_release(job=job))
        return
    if outage is Outage.DISK_FULL:
        logger.error("%s. Job %s has failed.", describe(outage, error), job.pk)
        message = DISK_FULL
    elif isinstance(error, InputError | Refused):
        message = str(error)
    else:
        logger.error("Job %s failed", job.pk, exc_info=error)
        message = f"{type(error).__name__}: {error}. The worker's log has more."
    when_possible(lambda: job_finish(job=job, error=message))


@contextmanager
def _lease_kept(job: Job, cut_off: threading.Event) -> Iterator[None]:
    """Renews the lease from a thread, so one slow step does not look like a dead worker."""
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(settings.JOB_LEASE_SECONDS / 4):
            try:
                job_renew(job=job)
            except DatabaseError:
                logger.warning("The lease of job %s could not be renewed", job.pk)
                cut_off.set()
            finally:
                connection.close()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
