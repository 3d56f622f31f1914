"""The parts of an image that the truth covers. Without any, it covers the whole image."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from studyapp.analysis.matching.scope import Scope
from studyapp.domain.orientation import Box
from studyapp.models import Image, TruthRegion, TruthVersion
from studyapp.studies.selectors.prepared import Prepared, Slot
from studyapp.truth.selectors.point_import import Preview

Regions = Mapping[Image, Sequence[Box]]
_REGIONS = Prepared(
    TruthRegion.objects.filter(version=Slot("version"), image__removed=False)
    .select_related("image")
    .order_by("id")
)


def regions_of(version: TruthVersion | None) -> dict[Image, list[Box]]:
    """On the images that the study still has."""
    regions = defaultdict(list)
    for one in _REGIONS.all(version=version.pk) if version else ():
        regions[one.image].append((one.x, one.y, one.width, one.height))
    return dict(regions)


class Extent(NamedTuple):
    """How far an import's truth would reach, on the images that it says something of."""

    # The files' regions, or else those in force.
    regions: dict[Image, list[Box]]
    # The slides that get points and have no region.
    bare_slides: list[Image]
    # The points that lie in no region of an image that has some.
    beyond: int


def extent_of(preview: Preview, in_force: TruthVersion | None) -> Extent:
    touched = [image for image, cells in preview.cells.items() if cells]
    earlier = regions_of(in_force)
    regions = {image: earlier[image] for image in touched if image in earlier} | preview.regions
    beyond = sum(
        int((~Scope.of(None, boxes)([cell[:2] for cell in preview.cells[image]])).sum())
        for image, boxes in regions.items()
    )
    return Extent(regions, [i for i in touched if i.is_slide and i not in regions], beyond)
