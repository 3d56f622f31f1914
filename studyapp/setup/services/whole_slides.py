"""Making one of a draft's slides an image, which readers get whole."""

from collections.abc import Sequence

from django.db import transaction

from studyapp.domain.errors import InputError, errors_naming
from studyapp.domain.wording import first_few
from studyapp.formats.study.images import LoadedImage
from studyapp.formats.study.slide_place import whole_slide_columns
from studyapp.imaging.pyramid import Pyramid
from studyapp.imaging.source import open_source
from studyapp.jobs.selectors.jobs import jobs_with
from studyapp.jobs.services.jobs import Within, job_enqueue
from studyapp.models import Job, Material, Study
from studyapp.setup.selectors.slide_folder import material_path
from studyapp.setup.services.draft_images import image_add, require_cutting_done
from studyapp.studies.services.draft_guard import lock_draft


@transaction.atomic
def whole_slides_request(*, study: Study, slides: Sequence[Material]) -> None:
    """Queues a job for each, since copying and hashing gigabytes takes a while."""
    lock_draft(study)
    if unsized := [slide for slide in slides if slide.mpp is None]:
        raise InputError(f"The pixel size of {first_few(unsized)} is needed first.")
    for slide in slides:
        if any(job.is_open for job in jobs_with(study, Job.Kind.HOT_SPOTS, slide=slide.pk)):
            raise InputError(f"The detector is still at work on {slide}. Wait, or cancel it.")
        require_cutting_done(slide)
        job_enqueue(study=study, kind=Job.Kind.ADD_SLIDE, options={"slide": slide.pk})


def whole_slide_add(*, slide: Material, within: Within) -> None:
    """Adds the image, and removes the slide that it was made from."""
    assert slide.mpp is not None
    path = material_path(slide)
    with errors_naming(path, slide.name):
        with open_source(path) as source:
            if (source.width, source.height) != (slide.width, slide.height):
                raise InputError(f"{slide}: its file has changed. Remove it, and pick it again.")
            if isinstance(source, Pyramid):
                source.check_can_be_browsed()
                pixels, extra = None, whole_slide_columns(path, source)
            else:
                pixels, extra = source.read(0, 0, source.width, source.height), {}
        loaded = LoadedImage(slide.name, slide.case, pixels, slide.mpp, extra=extra, source=path)
        image_add(study=slide.study, loaded=loaded, within=within, in_place_of=slide)
