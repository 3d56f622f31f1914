"""Importing an uploaded study in a job.

The job hangs off a study of the kind ARRIVING, which its last step makes an imported one.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from studyapp.disk import move_into_place, remove_path
from studyapp.domain.errors import InputError, Refused
from studyapp.domain.protocol import Protocol
from studyapp.exports.selectors.arrivals import unfinished_imports
from studyapp.exports.services.archive_upload import KEPT_FOR, archive_path
from studyapp.exports.services.study_import import checked_title, import_keep, import_unpack
from studyapp.jobs.services.jobs import OPEN, job_count, job_enqueue, job_last_step, job_step
from studyapp.models import Job, Study
from studyapp.models.study import ARRIVING
from studyapp.setup.services.drafts import require_may_start_studies
from studyapp.studies.services.deletion import throwaway_study_delete
from studyapp.studies.services.row_locks import for_update
from studyapp.studies.services.study_files import remove_after_commit

_SLUG = "arriving-"
# A file gets its name before its row is committed.
_ROW_FOLLOWS_WITHIN = timedelta(minutes=10)


def _sent_file(slug: str) -> Path:
    """It has no suffix, so the account's next upload leaves it alone."""
    return Path(settings.DATA_DIR, "imports", slug)


def arrival_request(*, owner: User, identity: str, title: str) -> Job:
    """Queues the import of an upload. It takes the place of the account's failed ones."""
    require_may_start_studies(owner)
    title, slug = checked_title(title) if title else "", f"{_SLUG}{uuid4().hex}"
    try:
        move_into_place(archive_path(user_id=owner.pk, identity=identity), _sent_file(slug))
    except FileNotFoundError as error:
        raise InputError("No file has arrived. Choose one.") from error
    _sent_file(slug).touch()
    for failed in unfinished_imports(owner).exclude(state__in=OPEN):
        arrival_discard(job=failed)
    stand_in = Protocol.model_validate({"title": "An import", "stages": [{}]})
    with transaction.atomic():
        study = Study.objects.create(
            slug=slug,
            imported=True,
            has_truth=False,
            protocol_data=stand_in.model_dump(mode="json"),
        )
        study.memberships.create(user=owner)
        options = {"by": str(owner), "title": title, "file": identity.partition("/")[0][:200]}
        return job_enqueue(study=study, kind=Job.Kind.IMPORT, options=options)


def arrival_import(*, job: Job) -> None:
    """Each attempt begins anew, in a folder that has its lease's name."""
    assert job.lease is not None
    with job_step(job=job, steps=0):
        study = Study.objects.get(pk=job.study_id)
    remove_path(study.folder)  # A dead attempt's. Slow, so with no row locked.
    with job_step(job=job, steps=0):
        study.folder_name = job.lease
        study.save(update_fields=["folder_name"])
    study.folder.mkdir(parents=True)
    sent = _sent_file(study.slug)
    try:
        _import(job, study, sent)
    except BaseException as error:
        # The database is asked, as a commit may have held even though its answer was lost.
        if not Study.objects.filter(~ARRIVING, folder_name=study.folder_name).exists():
            remove_path(study.folder)
        if isinstance(error, Exception):
            # A cancel or a new attempt takes the folder away. That is no fault, and this says so.
            with job_step(job=job, steps=0):
                if isinstance(error, InputError | Refused):
                    remove_after_commit(sent)
        raise


def _import(job: Job, study: Study, sent: Path) -> None:
    @cache  # Each figure is written once.
    def progress(percent: int) -> None:
        job_count(job=job, done=percent, total=100)

    if not sent.is_file():
        raise InputError("The file is no longer on the server. Choose it again.")
    progress(0)
    unreadable: list[str] = []
    title = job.options["title"]
    unpacked = import_unpack(
        study, sent, slug=None, title=title, warn=unreadable.append, progress=progress
    )
    notes = list(unpacked.notes)
    if unreadable:
        notes.append(f"Images that could not be read: {len(unreadable)}. No result needs them.")
    with job_last_step(job=job):
        import_keep(study, unpacked, by=job.options["by"], now=timezone.now())
        # The file's name goes, as it may be a person's.
        job.options = {"notes": notes}
        job.save(update_fields=["options"])
        remove_after_commit(sent)


@transaction.atomic
def arrival_discard(*, job: Job) -> bool:
    """Deletes an import with its job and files. False if it has finished, or gone, meanwhile."""
    if study := for_update(Study.objects.filter(ARRIVING, pk=job.study_id)).first():
        remove_after_commit(_sent_file(study.slug))
        throwaway_study_delete(study=study)
    return study is not None


def arrivals_purge(*, now: datetime) -> None:
    """Deletes the files of imports that have ended, and later the messages of failed ones."""
    for job in Job.objects.filter(kind=Job.Kind.IMPORT, state=Job.State.FAILED):
        with suppress(Study.DoesNotExist):
            remove_path(job.study.folder)
            remove_path(_sent_file(job.study.slug))
        if job.finished_at and job.finished_at < now - KEPT_FOR:
            arrival_discard(job=job)
    for path in _sent_file(_SLUG).parent.glob(f"{_SLUG}*"):
        with suppress(FileNotFoundError):
            is_old = path.stat().st_mtime < (now - _ROW_FOLLOWS_WITHIN).timestamp()
            if is_old and not Study.objects.filter(slug=path.name).exists():
                path.unlink()
