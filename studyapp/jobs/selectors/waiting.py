"""What a queued job waits for."""

from datetime import timedelta
from typing import NamedTuple

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db.models import Q
from django.utils import timezone

from studyapp.jobs.kinds import KINDS
from studyapp.jobs.selectors.heartbeats import live_duties
from studyapp.models import Job
from studyapp.studies.selectors.access import studies_of

MOST_NAMED = 3
# The worker of a server that has just started takes a moment to report.
WORKERS_START = timedelta(seconds=15)


class Wait(NamedTuple):
    queue: str
    lacks_a_worker: bool
    # The first of the jobs ahead in studies that the viewer may see, and the number of all others.
    named: list[Job]
    unnamed: int


def wait_of(job: Job, viewer: AbstractBaseUser | AnonymousUser) -> Wait:
    """Ahead of it are the jobs for the same place of a worker that run, or that came first."""
    queue = KINDS[job.kind].queue
    ahead = Job.objects.filter(
        Q(state=Job.State.RUNNING) | Q(state=Job.State.QUEUED, pk__lt=job.pk),
        kind__in=[name for name, kind in KINDS.items() if kind.queue == queue],
        is_long=job.is_long,
    ).exclude(pk=job.pk)
    seen = ahead.filter(study__in=studies_of(viewer)).select_related("study")
    named = list(seen.order_by("-state", "pk")[:MOST_NAMED])  # "running" sorts after "queued".
    lacks_a_worker = timezone.now() - job.created_at > WORKERS_START and queue not in live_duties()
    return Wait(queue, lacks_a_worker, named, max(0, ahead.count() - len(named)))
