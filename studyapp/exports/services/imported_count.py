"""Grading an imported study's counts. A job does it, as all its tables are read to check it."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import transaction

from studyapp.domain.errors import Refused, errors_naming
from studyapp.exports.services.export_files import folder_on_disk
from studyapp.formats.study_data import read_study_data
from studyapp.jobs.selectors.jobs import open_jobs
from studyapp.jobs.services.jobs import job_cancel, job_enqueue, job_last_step
from studyapp.models import Job, Study
from studyapp.setup.services.drafts import protocol_change, protocol_with
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.row_locks import lock_row


@transaction.atomic
def imported_count_request(*, study: Study, count: Mapping[str, Any] | None, by: str) -> None:
    """Asks for it in place of the [count] that it came with, and of any that is being checked."""
    lock_row(study)
    checked = protocol_with(study, {"count": count}).count
    for job in open_jobs(study, Job.Kind.GRADES):
        with suppress(Refused):  # It has just ended.
            job_cancel(job=job)
    options = {"count": checked and checked.model_dump(mode="json"), "by": by}
    job_enqueue(study=study, kind=Job.Kind.GRADES, options=options)


def imported_count_set(*, job: Job, now: datetime) -> None:
    study, changes = job.study, {"count": job.options["count"]}
    study.protocol = protocol_with(study, changes)
    with folder_on_disk(study) as folder, errors_naming(folder / "study.toml", "study.toml"):
        read_study_data(folder, with_log=False, stored=True)  # Refuses a count that does not fit.
    with job_last_step(job=job):
        study.refresh_from_db()
        before = study.protocol.count
        protocol_change(study=study, changes=changes)
        if (after := study.protocol.count) != before:
            detail = " to ".join(one.in_words if one else "none" for one in (before, after))
            by = job.options["by"]
            audit_record(study=study, by=by, action="change count", detail=detail, now=now)
