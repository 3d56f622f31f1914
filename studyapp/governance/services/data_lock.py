"""The data lock: closing a study for good, and fixing its export under a hash."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from django.db import transaction

from studyapp.disk import flush_folder, move_into_place, remove_path
from studyapp.domain.errors import Refused
from studyapp.exports.services.export_files import locked_tables
from studyapp.exports.services.study_export import write_tables
from studyapp.exports.tables.images import exported_images
from studyapp.formats.study.data_lock import LOCK_RECORD, write_json, write_lock
from studyapp.governance.services.amendments import study_close
from studyapp.governance.services.archive import report_request
from studyapp.jobs.kinds import JOBS_THAT_WRITE_DATA
from studyapp.jobs.selectors.jobs import open_jobs
from studyapp.jobs.services.jobs import job_count, job_count_aside, job_enqueue, job_last_step
from studyapp.models import Event, Job, Mark, Reading, Study, StudyKind
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.row_locks import lock_readers, lock_row
from studyapp.studies.services.study_files import SCRATCH, scratch_folder

# Progress is told so often, which is about once a second.
ROWS_A_COUNT = 30_000
_OF_A_JOB = f"{SCRATCH}lock-"


def data_lock_take(*, study: Study, by: str, now: datetime) -> str:
    """Locks the data, and returns their hash. If it is cut short, a second call finishes.

    The tables are written between two transactions, so other studies' readers never wait for them.
    """
    _freeze(study, now)
    with scratch_folder(study) as tables:
        _keep(study, tables, _write(study, tables), by, now)
    return study.lock_hash


@transaction.atomic
def data_lock_request(*, study: Study, by: str, now: datetime) -> None:
    """Freezes the study at once, and leaves its tables and their hash to a job."""
    _freeze(study, now)
    if not open_jobs(study, Job.Kind.LOCK):
        job_enqueue(study=study, kind=Job.Kind.LOCK, options={"by": by})
        audit_record(study=study, by=by, action="freeze data", now=now)


def data_lock_finish(*, job: Job, now: datetime) -> None:
    """Gives a frozen study its hash, and asks for its report. Each attempt begins anew."""
    study = job.study
    _remove_dead_attempts(study)
    if study.lock_hash:  # The command got there first.
        return
    with scratch_folder(study, f"{_OF_A_JOB}{job.lease}") as tables:
        lock_hash = _write(study, tables, _progress(job))
        with job_last_step(job=job):
            _keep(study, tables, lock_hash, job.options["by"], now)
            report_request(study=study)


def _remove_dead_attempts(study: Study) -> None:
    # Listed before the leases, so that the folder of a new attempt is never taken for dead.
    folders = list(study.folder.glob(f"{_OF_A_JOB}*"))
    alive = [f"{_OF_A_JOB}{job.lease}" for job in open_jobs(study, Job.Kind.LOCK)]
    for folder in folders:
        if folder.name not in alive:
            remove_path(folder)


def _progress(job: Job) -> Callable[[bytes], None]:
    """Counts the lines that are written, against those of the tables that may have millions."""
    readings = Reading.objects.filter(image__study=job.study)
    of_readings = (model.objects.filter(reading__in=readings) for model in (Mark, Event))
    total = 1 + sum(rows.count() for rows in (readings, *of_readings))
    job_count(job=job, done=0, total=total)
    done = 0

    def wrote(piece: bytes) -> None:
        nonlocal done
        before, done = done, done + piece.count(b"\n")
        if done // ROWS_A_COUNT > before // ROWS_A_COUNT:
            job_count_aside(job=job, done=min(done, total - 1), total=total)

    return wrote


def _write(study: Study, tables: Path, wrote: Callable[[bytes], object] = len) -> str:
    """Writes all that the lock covers, and returns its hash."""
    facts = write_tables(study, tables, wrote)
    pixels = {image.name: image.pixel_hash for image in exported_images(study)}
    write_json(
        tables / LOCK_RECORD, {"locked_at": study.locked_at, **facts, "pixel_hashes": pixels}
    )
    lock_hash = write_lock(tables)
    flush_folder(tables)  # Slow, so with no row locked.
    return lock_hash


@transaction.atomic
def _freeze(study: Study, now: datetime) -> None:
    lock_row(study)
    if study.lock_hash:
        raise Refused(f'The data of "{study}" are already locked.')
    if study.kind == StudyKind.IMPORTED:
        raise Refused(f'"{study}" was imported, and cannot be changed here, so it needs no lock.')
    if jobs := open_jobs(study, *JOBS_THAT_WRITE_DATA):
        job = jobs[0]
        raise Refused(f'"{job.get_kind_display()}" is still at work. Wait for it, or cancel it.')
    if not study.is_closed:
        study_close(study=study, now=now)
    lock_readers(study)
    study.locked_at = study.locked_at or now
    study.save(update_fields=["locked_at"])


@transaction.atomic
def _keep(study: Study, tables: Path, lock_hash: str, by: str, now: datetime) -> None:
    lock_row(study)
    if study.lock_hash:  # Another attempt got there first.
        return
    move_into_place(tables, locked_tables(study))
    study.lock_hash = lock_hash
    study.save(update_fields=["lock_hash"])
    audit_record(study=study, by=by, action="lock data", detail=lock_hash, now=now)
