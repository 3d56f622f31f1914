"""Sharing jobs out among a worker's runners, so that short ones never wait for long ones.

Each queue has a place for a short job and one for a long job. Most kinds can be either, so a job
counts as short until it has run for `LONG_SECONDS`.
"""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.db import Error as DatabaseError
from django.db import close_old_connections
from django.utils import timezone

from studyapp.jobs.kinds import KINDS, LONG_SECONDS
from studyapp.jobs.services.jobs import claimable_jobs, job_note_long, jobs_put_back
from studyapp.jobs.tasks.runners import Runner
from studyapp.models import Job
from studyapp.outages import when_possible

# No job is stopped for one that another worker has not had the time to take.
OTHERS_TURN = timedelta(seconds=5)

logger = logging.getLogger(__name__)


class Places:
    """The two runners of one queue."""

    def __init__(self, queue: str, wake: threading.Event) -> None:
        self.queue = queue
        self.short, self.long = Runner(wake), Runner(wake)

    def fill(self, claimable: list[Job]) -> None:
        in_hand = {runner.job_id for runner in (self.short, self.long)}
        waiting = [
            j for j in claimable if KINDS[j.kind].queue == self.queue and j.pk not in in_hand
        ]
        short = next((job for job in waiting if not job.is_long), None)
        long = next((job for job in waiting if job.is_long), None)
        if (job_id := self.short.job_id) and self.short.seconds_at_work() > LONG_SECONDS:
            self._make_way(job_id, short)
        for runner, job in ((self.short, short), (self.long, long)):
            if job and runner.is_free():
                runner.take(job.pk, is_heavy=job.is_long or self.queue == "gpu")
            runner.end_if_idle()

    def _make_way(self, job_id: int, waiting: Job | None) -> None:
        """Clears the short place of a job that has proved long. It is stopped only if need be."""
        if self.long.is_free():
            job_note_long(job_id=job_id)
            self.short, self.long = self.long, self.short
            self.long.is_heavy = True
        elif waiting and abs(timezone.now() - waiting.created_at) >= OTHERS_TURN:
            job_note_long(job_id=job_id)
            logger.info("Job %s is long, and makes way for job %s", job_id, waiting.pk)
            self.short.end()
            jobs_put_back(job_ids=[job_id])


class Dispatcher:
    """Claims nothing itself: the rows decide which worker's runner gets a job."""

    def __init__(self, queues: Collection[str]) -> None:
        self.wake = threading.Event()
        self.places = [Places(queue, self.wake) for queue in queues]
        self._turn = threading.Lock()
        self._has_stopped = False

    def work_forever(self, poll_seconds: float) -> None:
        """Looks at the table that often, and whenever `wake` is set."""
        while True:
            self.wake.clear()
            try:
                when_possible(self.look)
            except Exception:
                # The heartbeat would go on without this loop, and no job would ever run again.
                logger.exception("Jobs could not be shared out, and will be looked for again")
                time.sleep(poll_seconds)
            self.wake.wait(poll_seconds)

    def look(self) -> None:
        close_old_connections()
        claimable = list(claimable_jobs())
        with self._turn:
            for places in [] if self._has_stopped else self.places:
                places.fill(claimable)

    def stop(self) -> None:
        """Ends the runners, and leaves their jobs to the next worker at once."""
        with self._turn:
            self._has_stopped = True
            runners = [runner for places in self.places for runner in (places.short, places.long)]
            job_ids = [job_id for runner in runners if (job_id := runner.job_id)]
            for runner in runners:
                runner.end()
        with suppress(DatabaseError):  # Then their leases run out.
            jobs_put_back(job_ids=job_ids)
