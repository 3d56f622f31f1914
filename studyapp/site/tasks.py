"""The demo's jobs: what can wait until its links have been printed."""

from functools import partial

from django.utils import timezone

from studyapp.jobs.services.jobs import job_count, job_step
from studyapp.models import Job
from studyapp.routing.services.team_simulation import blind_readers_simulate
from studyapp.site.services import new_cases_prepare


def simulate_readers(job: Job) -> None:
    if readers := list(job.study.readers.filter(simulated=True)):
        blind_readers_simulate(
            readers=readers,
            now=timezone.now(),
            within=partial(job_step, job=job, steps=0),
            progress=lambda done: job_count(job=job, done=done, total=len(readers)),
        )


def draw_new_cases(job: Job) -> None:
    new_cases_prepare()
