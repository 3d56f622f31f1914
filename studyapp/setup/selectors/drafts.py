"""What a draft holds so far."""

from collections import Counter

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from studyapp.formats.study.slide_place import place_of
from studyapp.imaging.placement import Rectangle
from studyapp.jobs.selectors.jobs import jobs_with
from studyapp.models import Image, Job, Material, Study


def _cut(study: Study) -> QuerySet[Image]:
    """The images that may be regions of a slide."""
    return study.images.alias(text=Cast("extra", TextField())).filter(text__contains='"slide"')


def _cut_from(slide: Material) -> list[Image]:
    return [image for image in _cut(slide.study) if image.extra.get("slide") == slide.name]


def regions_of(slide: Material) -> list[tuple[Image, Rectangle]]:
    places = ((i, place_of(i.extra, i.width, i.height)) for i in _cut_from(slide))
    return [(image, place) for image, place in places if place]


def places_left(slide: Material, job: Job) -> list[Rectangle]:
    """Those that a job of cutting has still to cut. An earlier job may have cut some."""
    cut = {place for _, place in regions_of(slide)}
    asked = (Rectangle(*place) for place in job.options["places"][job.done :])
    return [place for place in asked if place not in cut]


def cutting_jobs(slide: Material) -> list[Job]:
    """Those that are open, and those that have failed since the last was asked for."""
    jobs = jobs_with(slide.study, Job.Kind.CUT_REGIONS, slide=slide.pk)
    return [
        job
        for job in jobs
        if job.is_open or (job.error and job.finished_at and job.finished_at > jobs[-1].created_at)
    ]


def places_being_cut(slide: Material) -> list[Rectangle]:
    return [p for job in cutting_jobs(slide) if job.is_open for p in places_left(slide, job)]


def places_taken(slide: Material) -> list[Rectangle]:
    return [place for _, place in regions_of(slide)] + places_being_cut(slide)


def region_counts(study: Study) -> Counter[str]:
    """The number of regions cut from each slide, by its name."""
    return Counter(extra.get("slide") for extra in _cut(study).values_list("extra", flat=True))


def hot_spot_count(slide: Material) -> int:
    return sum(image.extra.get("picked_by") == "hot_spot" for image in _cut_from(slide))
