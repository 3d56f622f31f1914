from django.utils import timezone

from studyapp.governance.services.data_lock import data_lock_finish
from studyapp.models import Job


def run(job: Job) -> None:
    data_lock_finish(job=job, now=timezone.now())
