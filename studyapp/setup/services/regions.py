"""Cutting a draft's images out of a slide: by hand, at random in tissue, or at hot spots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count as numbers
from pathlib import Path, PurePath

from django.db import transaction
from PIL import Image as Picture

from studyapp.domain.errors import InputError, Refused, errors_naming
from studyapp.formats.study.images import PICTURE_LIMIT, LoadedImage, fits_a_picture
from studyapp.formats.study.slide_place import place_columns
from studyapp.imaging.extent import Size
from studyapp.imaging.placement import Rectangle, random_in_tissue
from studyapp.imaging.source import open_source
from studyapp.jobs.selectors.jobs import jobs_with
from studyapp.jobs.services.jobs import Within, job_enqueue
from studyapp.models import Job, Material, Study
from studyapp.setup.selectors.drafts import (
    hot_spot_count,
    places_being_cut,
    places_taken,
    regions_of,
)
from studyapp.setup.selectors.slide_folder import material_path
from studyapp.setup.services.draft_ai import require_a_detector
from studyapp.setup.services.draft_images import as_now, image_add, require_room_for_images
from studyapp.studies.selectors.assistant import assistants_of
from studyapp.studies.services.draft_guard import lock_draft, require_draft
from studyapp.vision.manifest import STARTER_MODEL

MAX_AT_ONCE = 20
MIN_SIDE_PX = 64


@dataclass(frozen=True)
class RegionSize:
    width_um: float
    height_um: float

    def on(self, slide: Material) -> Size:
        if slide.mpp is None:
            raise InputError("The slide's pixel size is needed first.")
        width, height = round(self.width_um / slide.mpp), round(self.height_um / slide.mpp)
        if width > slide.width or height > slide.height:
            whole = f"{slide.width * slide.mpp:.0f} × {slide.height * slide.mpp:.0f} µm"
            raise InputError(f"That is larger than the slide, which is {whole}.")
        if min(width, height) < MIN_SIDE_PX:
            raise InputError(f"A side must be at least {MIN_SIDE_PX * slide.mpp:.0f} µm.")
        return _for_a_picture(width, height)


def _for_a_picture(width: int, height: int) -> Size:
    if not fits_a_picture(width, height):
        raise InputError(
            f"That is {width} × {height} px, and a region can have {PICTURE_LIMIT}. Make it "
            "smaller, or have the slide read whole."
        )
    return width, height


def region_cut(
    *, slide: Material, place: Rectangle, picked: dict[str, str], within: Within
) -> None:
    """Adds a region as an image. `picked` says how it was chosen, for the image's columns."""
    require_draft(slide.study)
    assert slide.mpp is not None
    path = material_path(slide)
    with errors_naming(path, slide.name), open_source(path) as source:
        pixels = source.read(*place)
        columns = place_columns(slide.name, path, source, place.x, place.y) | picked

    def settle(loaded: LoadedImage) -> LoadedImage:
        _refuse_overlap(slide, place)
        taken = set(slide.study.images.values_list("name", flat=True))
        names = (f"{PurePath(slide.name).stem[:180]}-{number}.png" for number in numbers(1))
        return replace(as_now(loaded, slide), name=next(n for n in names if n not in taken))

    whole = path if pixels.size == (slide.width, slide.height) else None
    loaded = LoadedImage(slide.name, slide.case, pixels, slide.mpp, extra=columns, source=whole)
    image_add(study=slide.study, loaded=loaded, within=within, settle=settle)


def _refuse_overlap(slide: Material, place: Rectangle, being_cut: Sequence[Rectangle] = ()) -> None:
    others = [(image.name, other) for image, other in regions_of(slide)]
    for name, other in others + [("a region that is being cut", other) for other in being_cut]:
        if place.overlaps(other):
            raise InputError(f"That overlaps {name}, so some cells would count twice. Move it.")


@transaction.atomic
def _cutting_request(slide: Material, places: Sequence[Rectangle], picked: dict[str, str]) -> None:
    """Queues a job, since a large region takes seconds and much memory."""
    lock_draft(slide.study)
    if slide.mpp is None:
        raise InputError("The slide's pixel size is needed first.")
    if any(job.is_open for job in jobs_with(slide.study, Job.Kind.ADD_SLIDE, slide=slide.pk)):
        raise InputError(f"{slide} is being added whole, so no region can be cut from it.")
    being_cut = places_being_cut(slide)
    for place in places:
        _for_a_picture(place.width, place.height)
        _refuse_overlap(slide, place, being_cut)
    require_room_for_images(slide.study, len(being_cut) + len(places))
    options = {"slide": slide.pk, "places": [list(place) for place in places], "picked": picked}
    job_enqueue(study=slide.study, kind=Job.Kind.CUT_REGIONS, options=options)


def region_place_by_hand(*, slide: Material, size: RegionSize, x: int, y: int) -> None:
    """Has a region cut that is centred on (x, y), or as near as the slide's edge allows."""
    width, height = size.on(slide)
    left = min(max(x - width // 2, 0), slide.width - width)
    top = min(max(y - height // 2, 0), slide.height - height)
    _cutting_request(slide, [Rectangle(left, top, width, height)], {"picked_by": "hand"})


def region_of_whole_slide(*, slide: Material) -> None:
    _cutting_request(slide, [Rectangle(0, 0, slide.width, slide.height)], {"picked_by": "hand"})


def regions_place_at_random(*, slide: Material, size: RegionSize, count: int, seed: int) -> int:
    """Has up to `count` regions cut. Returns how many the tissue has room for."""
    with Picture.open(slide.overview_path) as overview:
        places = random_in_tissue(
            overview,
            (slide.width, slide.height),
            size.on(slide),
            count=count,
            seed=seed,
            taken=places_taken(slide),
        )
    if not places:
        raise InputError("No free tissue holds a region of that size. Try a smaller one.")
    _cutting_request(slide, places, {"picked_by": "random", "picked_seed": str(seed)})
    return len(places)


@transaction.atomic
def hot_spots_request(*, slide: Material, size: RegionSize, count: int) -> Job:
    lock_draft(slide.study)
    require_a_detector()
    width, height = size.on(slide)
    searches = jobs_with(slide.study, Job.Kind.HOT_SPOTS, slide=slide.pk)
    if any(job.is_open for job in searches):
        raise Refused("The detector is already at work on this slide.")
    until = hot_spot_count(slide) + count
    options = {"slide": slide.pk, "width": width, "height": height, "until": until}
    return job_enqueue(study=slide.study, kind=Job.Kind.HOT_SPOTS, options=options)


def hot_spot_model(study: Study) -> Path:
    """The study's first detector if it has one, else the starter."""
    own = (assistant.model_folder for assistant in assistants_of(study) if assistant.model_hash)
    return next(own, STARTER_MODEL)
