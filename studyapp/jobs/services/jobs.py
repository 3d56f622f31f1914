"""Queueing, claiming, advancing, cancelling and retrying jobs.

Every change is conditional or locks the row, so two workers cannot both win.
"""

import logging
import os
import socket
import uuid
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Case, F, IntegerField, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Greatest, Least
from django.utils import timezone

from studyapp.broker import deliver
from studyapp.domain.errors import Refused
from studyapp.jobs.kinds import KINDS
from studyapp.jobs.selectors.clock import wait_is_over
from studyapp.models import Job, Study
from studyapp.studies.services.row_locks import for_update, lock_row

MAX_CLAIMS_WITHOUT_PROGRESS = 3
OPEN = (Job.State.QUEUED, Job.State.RUNNING)
# A worker that writes is alive, so a claim made while it seemed dead is not counted.
_CLAIMS = Least("claims_without_progress", MAX_CLAIMS_WITHOUT_PROGRESS, output_field=IntegerField())

# For a service that pages and jobs both call: `transaction.atomic`, or a `job_step`.
Within = Callable[[], AbstractContextManager[object]]

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The job was cancelled, or another worker has it now."""


def this_worker() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


def _leased(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, lease=job.lease)


def claimable_jobs() -> QuerySet[Job]:
    lease = timedelta(seconds=settings.JOB_LEASE_SECONDS)
    abandoned = Q(
        wait_is_over("lease_until", timezone.now(), longest=lease), state=Job.State.RUNNING
    )
    return Job.objects.filter(Q(state=Job.State.QUEUED) | abandoned)


@transaction.atomic
def job_enqueue(*, study: Study, kind: str, options: dict[str, Any] | None = None) -> Job:
    """Queues a job, or returns the same one if it is already open."""
    lock_row(study)
    same = {"kind": kind, "options": options or {}}
    job = study.jobs.filter(**same, state__in=OPEN).first()
    job = job or study.jobs.create(**same, is_long=KINDS[kind].long)
    transaction.on_commit(lambda: job_announce(job=job))
    return job


def job_announce(*, job: Job) -> None:
    if not deliver(job.pk, KINDS[job.kind].queue):
        logger.warning("Redis cannot be reached; job %s waits until a worker finds it", job.pk)


@transaction.atomic
def job_claim(*, job_id: int, worker: str = "") -> Job | None:
    """Takes the job's lease. Returns None if it has ended or another worker has it."""
    if (job := claimable_jobs().filter(pk=job_id).select_for_update().first()) is None:
        return None
    job.claims_without_progress += 1
    job.lease_until = _lease_end()
    if job.claims_without_progress <= MAX_CLAIMS_WITHOUT_PROGRESS:
        job.state, job.lease = Job.State.RUNNING, uuid.uuid4()
        job.worker = worker or this_worker()
        job.save()
        return job
    # The last holder may only have been cut off from the database, so it gets one lease more.
    job.save()
    if job.claims_without_progress > MAX_CLAIMS_WITHOUT_PROGRESS + 1:
        job_finish(
            job=job,
            error=f"Its worker died {MAX_CLAIMS_WITHOUT_PROGRESS} times at the same point. "
            "It may have run out of memory: see the worker's log.",
        )
    return None


def job_renew(*, job: Job) -> bool:
    return bool(_leased(job).update(lease_until=_lease_end(), claims_without_progress=_CLAIMS))


def job_got_further(*, job: Job) -> None:
    """Tells of work saved within a step, so that a death later in it is not at the same point."""
    if not _leased(job).update(lease_until=_lease_end(), claims_without_progress=0):
        raise LeaseLost


def job_note_device(*, job: Job, device: str) -> None:
    if not _leased(job).update(device=device):
        raise LeaseLost


@transaction.atomic
def job_release(*, job: Job) -> None:
    """Puts the job back in the queue, without counting the attempt."""
    Job.objects.filter(pk=job.pk).update(claims_without_progress=Greatest(_CLAIMS - 1, 0))
    _leased(job).update(state=Job.State.QUEUED, lease=None)


def jobs_put_back(*, job_ids: Collection[int]) -> None:
    """Releases those that this worker held, once it has ended their runners."""
    for job in Job.objects.filter(pk__in=job_ids, state=Job.State.RUNNING, worker=this_worker()):
        job_release(job=job)


def job_note_long(*, job_id: int) -> None:
    Job.objects.filter(pk=job_id).update(is_long=True)


def _advance(job: Job, done: Combinable, **fields: int) -> None:
    claims = Case(When(furthest__lt=done, then=0), default=_CLAIMS, output_field=IntegerField())
    if not _leased(job).update(
        done=done,
        furthest=Greatest("furthest", done, output_field=IntegerField()),
        claims_without_progress=claims,
        lease_until=_lease_end(),
        **fields,
    ):
        raise LeaseLost


def lock_study_of(job: Job) -> None:
    """Locks the study's row, if it still exists. It always comes before the job's row."""
    list(for_update(Study.objects.filter(pk=job.study_id).values_list("id")))


def job_count(*, job: Job, done: int, total: int) -> None:
    _advance(job, Value(done), total=total)


def job_count_aside(*, job: Job, done: int, total: int) -> None:
    """`job_count` from inside a `snapshot`, whose own connection cannot write."""

    def count() -> None:
        try:
            job_count(job=job, done=done, total=total)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as aside:
        aside.submit(count).result()


@contextmanager
def job_step(*, job: Job, steps: int = 1) -> Iterator[None]:
    """Commits what is written inside with the job's progress, if the lease still holds."""
    with transaction.atomic():
        lock_study_of(job)
        _advance(job, F("done") + steps)
        yield


@contextmanager
def job_last_step(*, job: Job) -> Iterator[None]:
    """A step that also ends the job, so that a crash cannot have its work done twice."""
    with job_step(job=job):
        yield
        job_finish(job=job)


def job_finish(*, job: Job, error: str = "") -> bool:
    state = Job.State.FAILED if error else Job.State.DONE
    return bool(
        _leased(job).update(state=state, error=error, lease=None, finished_at=timezone.now())
    )


def job_cancel(*, job: Job) -> None:
    """Cancels a job, which stops at its next step. What it has finished is kept."""
    still_open = Job.objects.filter(pk=job.pk, state__in=OPEN)
    if not still_open.update(state=Job.State.CANCELLED, lease=None, finished_at=timezone.now()):
        raise Refused("That job has already ended.")


def job_retry(*, job: Job) -> Job:
    if job.state not in (Job.State.FAILED, Job.State.CANCELLED):
        raise Refused("Only a failed or cancelled job can be tried again.")
    return job_enqueue(study=job.study, kind=job.kind, options=job.options)
