"""Planning a study's size, from typed assumptions or from another study as its pilot."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.db import transaction

from studyapp.analysis.data import StudyData
from studyapp.analysis.power.plan import plan_size
from studyapp.domain.errors import InputError, Refused
from studyapp.exports.services.study_export import study_export
from studyapp.formats.study_data import read_study_data
from studyapp.jobs.selectors.jobs import open_jobs
from studyapp.jobs.services.jobs import job_cancel, job_count, job_enqueue, job_last_step
from studyapp.models import Job, PowerPlan, Study
from studyapp.reports.power import plan_document
from studyapp.reports.rendering import figure_png, figure_svg
from studyapp.results.selectors.analyses import has_data
from studyapp.studies.services.row_locks import lock_row


@transaction.atomic
def power_request(*, study: Study, typed: dict[str, Any], pilot: Study | None) -> Job:
    """It takes the place of any plan that is still being worked out."""
    lock_row(study)
    options = {"typed": typed, "pilot": pilot and pilot.pk}
    for job in open_jobs(study, Job.Kind.POWER):
        if job.options != options:
            with suppress(Refused):  # It has just ended.
                job_cancel(job=job)
    return job_enqueue(study=study, kind=Job.Kind.POWER, options=options)


def power_run(*, job: Job, now: datetime) -> None:
    pilot = job.options["pilot"] and _pilot_data(job.options["pilot"], now)
    plan = plan_size(
        job.options["typed"],
        pilot,
        lambda done, total: job_count(job=job, done=done, total=total + 1),
    )
    document = plan_document(plan)
    curve = figure_png(figure_svg(document["figure"]))
    with job_last_step(job=job):
        made = {"options": job.options, "document": document, "curve": curve, "made_at": now}
        PowerPlan.objects.update_or_create(study=job.study, defaults=made)


def _pilot_data(study_id: int, now: datetime) -> StudyData:
    if (pilot := Study.objects.filter(pk=study_id).first()) is None:
        raise InputError("The pilot study has been deleted. Choose another.")
    if not has_data(pilot):
        raise InputError("Nobody has finished an image of the pilot study yet.")
    with TemporaryDirectory() as folder:
        study_export(study=pilot, out=Path(folder), now=now)
        return read_study_data(folder, stored=True)
