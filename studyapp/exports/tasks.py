"""The jobs of an imported study."""

from django.utils import timezone

from studyapp.exports.services.arrivals import arrival_import
from studyapp.exports.services.imported_count import imported_count_set
from studyapp.models import Job


def import_upload(job: Job) -> None:
    arrival_import(job=job)


def set_grades(job: Job) -> None:
    imported_count_set(job=job, now=timezone.now())
