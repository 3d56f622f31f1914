"""The job that cuts the regions that were placed by hand or at random."""

from functools import partial

from studyapp.jobs.services.jobs import job_count, job_step
from studyapp.models import Job
from studyapp.setup.selectors.drafts import places_left
from studyapp.setup.services.regions import region_cut


def run(job: Job) -> None:
    slide = job.study.materials.get(pk=job.options["slide"])
    places = places_left(slide, job)
    job_count(job=job, done=job.done, total=job.done + len(places))
    for place in places:
        region_cut(
            slide=slide,
            place=place,
            picked=job.options["picked"],
            within=partial(job_step, job=job),
        )
