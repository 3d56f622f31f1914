"""Finding a study's jobs."""

from studyapp.models import Job, Study

BEFORE_THE_DEMOS_DETECTOR = (Job.Kind.DEMO_READERS, Job.Kind.DEMO_BANK)


def jobs_with(study: Study, kind: str, **options: object) -> list[Job]:
    """The jobs with those options, oldest first. The database cannot look inside options."""
    return [job for job in study.jobs.filter(kind=kind) if options.items() <= job.options.items()]


def open_jobs(study: Study, *kinds: str) -> list[Job]:
    return [job for job in study.jobs.filter(kind__in=kinds) if job.is_open]


def latest_job(study: Study, kind: str, **options: object) -> Job | None:
    return next(reversed(jobs_with(study, kind, **options)), None)


def unfinished_job(study: Study, kind: str, **options: object) -> Job | None:
    """The newest of that kind and with those options, unless it ended well."""
    job = latest_job(study, kind, **options)
    return job if job and job.state != Job.State.DONE else None


def wanted_job(study: Study, kind: str, **options: object) -> Job | None:
    """As `unfinished_job`, for pages on which a cancelled job leaves nothing to retry."""
    job = unfinished_job(study, kind, **options)
    return job if job and job.state != Job.State.CANCELLED else None


def unfinished_jobs(study: Study, *kinds: str) -> list[Job]:
    """The newest of each kind, unless it ended well."""
    newest = {job.kind: job for job in study.jobs.filter(kind__in=kinds)}
    return [job for job in newest.values() if job.state != Job.State.DONE]


def jobs_awaited_by_readers(study: Study) -> list[Job]:
    return unfinished_jobs(study, *BEFORE_THE_DEMOS_DETECTOR, Job.Kind.DETECT, Job.Kind.SIMULATE)
