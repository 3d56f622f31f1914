"""What a draft holds so far."""

from collections import Counter

from studyapp.formats.slide_place import place_of
from studyapp.imaging.placement import Rectangle
from studyapp.models import Image, Job, Material, Study

_OPEN = (Job.State.QUEUED, Job.State.RUNNING)


def has_open_job(study: Study, kind: str) -> bool:
    return study.jobs.filter(kind=kind, state__in=_OPEN).exists()


def jobs_with(study: Study, kind: str, **options: object) -> list[Job]:
    return [job for job in study.jobs.filter(kind=kind) if options.items() <= job.options.items()]


def unfinished_job(study: Study, kind: str, **options: object) -> Job | None:
    """The newest of that kind and with those options, if it is still open or has failed."""
    job = next(reversed(jobs_with(study, kind, **options)), None)
    return job if job and job.state not in (Job.State.DONE, Job.State.CANCELLED) else None


def _cut_from(slide: Material) -> list[Image]:
    return [image for image in slide.study.images.all() if image.extra.get("slide") == slide.name]


def regions_of(slide: Material) -> list[tuple[Image, Rectangle]]:
    places = ((i, place_of(i.extra, i.width, i.height)) for i in _cut_from(slide))
    return [(image, place) for image, place in places if place]


def region_counts(study: Study) -> Counter[str]:
    """By the name of the slide."""
    return Counter(extra.get("slide") for extra in study.images.values_list("extra", flat=True))


def hot_spot_count(slide: Material) -> int:
    return sum(image.extra.get("picked_by") == "hot_spot" for image in _cut_from(slide))


def can_return_to_draft(study: Study) -> bool:
    untouched = not (study.frozen_at or study.closed_at or study.is_rehearsal)
    return bool(study.launched_at) and untouched and not (study.imported or study.routed)
