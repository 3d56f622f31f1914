"""Truth and proposals on the tissue: all the images small, and one image with each point."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from studyapp.domain.orientation import Box
from studyapp.domain.sensitivity import SENSITIVITIES, level_of
from studyapp.models import Image
from studyapp.studies.selectors.pixel_levels import shown_file
from studyapp.truth.selectors.point_import import Cell
from studyapp.truth.selectors.regions import Regions

IMAGES_A_PAGE = 60
MAX_DRAWN = 1000
MAX_CROPS = 120
CROP_UM = 40


class Marker(NamedTuple):
    x: float
    y: float
    dashed: bool
    caption: str


@dataclass(frozen=True)
class Field:
    """A field of view: one image with its cells of truth, which are drawn as rings."""

    image: Image
    # None if the image is not labelled.
    cells: list[Cell] | None
    # The parts that the truth covers, if that is not all.
    regions: Sequence[Box] = field(default=(), kw_only=True)

    @property
    def rings(self) -> list[Marker]:
        cells = (self.cells or [])[:MAX_DRAWN]
        return [Marker(c.x, c.y, c.equivocal, "equivocal" * c.equivocal or c.label) for c in cells]

    @property
    def close_ups(self) -> list[Marker]:
        return self.rings[:MAX_CROPS]

    @property
    def total(self) -> int:
        return len(self.cells or [])

    @property
    def equivocal(self) -> int:
        return sum(cell.equivocal for cell in self.cells or [])

    @property
    def sure(self) -> int:
        return len(self.cells or []) - self.equivocal

    @property
    def crop_px(self) -> int:
        return round(CROP_UM / self.image.mpp)

    @property
    def crops(self) -> list[tuple[Marker, float, float]]:
        """The close-ups, each with the top left corner of its crop."""
        return [(c, c.x - self.crop_px / 2, c.y - self.crop_px / 2) for c in self.close_ups]

    @property
    def is_tiled(self) -> bool:
        """The page then gets only a thumbnail, and each close-up is a picture of its own."""
        return not shown_file(self.image).whole

    @property
    def ring_px(self) -> int:
        return round(max(self.image.width, self.image.height) / 55)


@dataclass(frozen=True)
class ProposalField(Field):
    """A field with proposals, which are drawn as boxes over whatever truth there is."""

    proposals: Sequence[Cell]
    thresholds: Sequence[float] | None
    has_boxes = True

    def _box(self, cell: Cell) -> Marker:
        if cell.score is None:
            return Marker(cell.x, cell.y, False, "")
        if not self.thresholds:
            return Marker(cell.x, cell.y, False, f"{cell.score:.3g}")
        level = level_of(cell.score, self.thresholds)
        shown = f"from {SENSITIVITIES[level - 1]}" if level else "never shown"
        return Marker(cell.x, cell.y, level is None, f"{cell.score:.3g}, {shown}")

    @property
    def boxes(self) -> list[Marker]:
        best_first = sorted(self.proposals, key=lambda cell: -(cell.score or 0))
        return list(map(self._box, best_first[:MAX_DRAWN]))

    @property
    def close_ups(self) -> list[Marker]:
        return self.boxes[:MAX_CROPS]

    @property
    def total(self) -> int:
        return len(self.proposals)

    @property
    def never_shown(self) -> int:
        return sum(self._box(cell).dashed for cell in self.proposals)


ToFields = Callable[[Mapping[Image, list[Cell]]], Sequence[Field]]


def truth_fields(cells: Mapping[Image, list[Cell] | None], regions: Regions) -> list[Field]:
    return [Field(image, found, regions=regions.get(image, ())) for image, found in cells.items()]


def fields_page(
    request: HttpRequest, cells: Mapping[Image, list[Cell]], to_fields: ToFields
) -> Page:
    page: Page[Any] = Paginator(list(cells), IMAGES_A_PAGE).get_page(request.GET.get("page"))
    page.object_list = list(to_fields({image: cells[image] for image in page}))
    return page


def close_up(shown: Field) -> dict[str, Any]:
    """The context of points/image.html."""
    image = shown.image
    images = image.study.images.filter(withdrawn=False)
    return {
        "field": shown,
        "previous": images.filter(position__lt=image.position).last(),
        "next": images.filter(position__gt=image.position).first(),
    }
