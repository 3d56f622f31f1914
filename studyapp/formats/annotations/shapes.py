"""What every annotation format is read into: one classified point for each shape."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

from studyapp.domain.orientation import Point

MAX_ANNOTATIONS = 200_000
UNCLASSIFIED = "unclassified"
_FARTHEST = 10**7

Outline = Sequence[Point]
# A fraction is of the image's width for x, and of its height for y.
Unit = Literal["px", "um", "mm", "fraction"]


class Malformed(ValueError):
    """A fault in a file. Its message is shown to the user after the file's name."""


class Annotation(NamedTuple):
    """One shape, in the file's own unit and axes. `placing.py` turns those into pixels."""

    image: str
    label: str
    x: float
    y: float
    # The longer side of the shape.
    span: float
    score: float | None = None
    # Its row in a table, or 0.
    line: int = 0
    # Width and height, only where the file does not say whether x and y are corner or centre.
    box: Sequence[float] | None = None
    # How many cells the file says that this one shape holds.
    cells: int = 1
    # Set apart by a column of that name, whatever its class.
    equivocal: bool = False
    # A table's cells for evidence cards and for training, by column.
    extra: dict[str, str] | None = None
    # The x, y and span of each part, where the parts may be one cell or a cell each.
    parts: Sequence[Sequence[float]] | None = None


@dataclass
class AnnotationFile:
    """What a reader returns. It is stored as JSON: `asdict` one way, `from_json` the other."""

    format: str
    # The images or slides that it names, with the size that it gives them. "" if it names none.
    images: dict[str, Sequence[float] | None] = field(default_factory=lambda: {"": None})
    annotations: list[Annotation] = field(default_factory=list)
    # False for a bare list of points, which can only be of the cells that are looked for.
    has_classes: bool = True
    # Whether the classes come from a column that only its words, not its heading, gave away.
    classes_by_guess: bool = False
    # Whether a slide's coordinates start at its scanned bounds, not at the corner of the glass.
    from_bounds: bool = False
    notes: list[str] = field(default_factory=list)
    # How many things of each kind are no cell, and were not read.
    skipped: dict[str, int] = field(default_factory=dict)
    unit: Unit = "px"
    # Whether y runs up from the bottom edge.
    y_up: bool = False
    # Whether the coordinates start at the centre of the glass, as NDPA's do.
    from_centre: bool = False
    # Whether the names are of regions, while the coordinates are on the slide of each.
    on_slide: bool = False
    unread_columns: list[str] = field(default_factory=list)
    # What the file leaves open: from a key of `questions.QUESTIONS` to the reason, a sentence.
    doubts: dict[str, str] = field(default_factory=dict)
    # By image, the rectangles that were examined: x, y, width and height in pixels.
    regions: dict[str, list[Sequence[float]]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "AnnotationFile":
        file = cls(**stored)
        file.annotations = [Annotation(*row) for row in file.annotations]
        return file

    @property
    def classes(self) -> Counter[str]:
        return Counter(annotation.label for annotation in self.annotations)

    @property
    def remarks(self) -> list[str]:
        """Notes for the user on how the file was read, and what was left out."""
        unread = ", ".join(self.unread_columns)
        unread = unread if len(unread) <= 500 else f"{unread[:500]} and others"
        return [
            *self.notes,
            *([f"Columns that were not read: {unread}."] if unread else []),
            *(f"Left out: {what} ({n})." for what, n in self.skipped.items()),
        ]

    def skip(self, what: str) -> None:
        self.skipped[what] = self.skipped.get(what, 0) + 1

    def add(
        self,
        image: str,
        label: str,
        *outlines: Outline,
        holes: Sequence[Outline] = (),
        score: float | None = None,
        **details: Any,
    ) -> None:
        """Adds one shape, in `unit`. An outline may be a single point, or two opposite corners.

        `details` are further fields of the `Annotation`.
        """
        if not (points := list(chain(*outlines))):
            return self.skip("shapes without coordinates")
        # A table's reader limits its rows.
        if len(self.annotations) == MAX_ANNOTATIONS and "line" not in details:
            raise Malformed(f"it is over the limit of {MAX_ANNOTATIONS:,} annotations.")
        for x, y in points:
            if not (abs(x) < _FARTHEST and abs(y) < _FARTHEST):
                raise Malformed(
                    f"annotation {len(self.annotations) + 1} has a coordinate that is not a number "
                    "of pixels."
                )
        if score is not None and not math.isfinite(score):
            raise Malformed(f"the score of annotation {len(self.annotations) + 1} is not a number.")
        x, y, span = float(points[0][0]), float(points[0][1]), 0.0
        if len(points) > 1:
            xs, ys = zip(*points, strict=True)
            left, right, top, bottom = min(xs), max(xs), min(ys), max(ys)
            x, y = _centroid(outlines, holes)
            # A line has no area, and a freehand outline that crosses itself may have next to none.
            if not (left <= x <= right and top <= y <= bottom):
                x, y = (left + right) / 2, (top + bottom) / 2
            x, y = (round(value, 3 if self.unit == "px" else 9) for value in (x, y))
            span = max(right - left, bottom - top)
        label = " ".join(label.split()) or UNCLASSIFIED
        self.images.setdefault(image, None)
        self.annotations.append(Annotation(image, label, x, y, span, score, **details))
        return None


def centre_on_image(corner: Point, opposite: Point, size: Sequence[float]) -> Point:
    """Finds a box's centre, and moves it onto the image if the edge cuts the cell."""
    x, y = (corner[0] + opposite[0]) / 2, (corner[1] + opposite[1]) / 2
    return min(max(x, 0), size[0]), min(max(y, 0), size[1])


def _centroid(outlines: Sequence[Outline], holes: Sequence[Outline]) -> Point:
    area = moment_x = moment_y = 0.0
    for rings, sign in ((outlines, 1), (holes, -1)):
        for ring in rings:
            if len(ring) > 2:
                ring_area, (x, y) = _area_and_centroid(ring)
                area += sign * ring_area
                moment_x += sign * ring_area * x
                moment_y += sign * ring_area * y
    return (moment_x / area, moment_y / area) if area > 0 else (math.nan, math.nan)


def _area_and_centroid(ring: Outline) -> tuple[float, Point]:
    """Measures a ring by triangles that fan out from its first vertex, whichever way it winds."""
    origin_x, origin_y = ring[0]
    twice_area = sum_x = sum_y = 0.0
    for (x1, y1), (x2, y2) in pairwise((x - origin_x, y - origin_y) for x, y in ring[1:]):
        cross = x1 * y2 - x2 * y1
        twice_area += cross
        sum_x += (x1 + x2) * cross
        sum_y += (y1 + y2) * cross
    if not twice_area:
        return 0, ring[0]
    thirds = 3 * twice_area
    return abs(twice_area) / 2, (origin_x + sum_x / thirds, origin_y + sum_y / thirds)


@dataclass(frozen=True)
class ExportedImage:
    """One slide or image to export, with everything in the frame of the format to be written."""

    name: str
    size: tuple[int, int] | None
    # Class, x, y, and the votes if readers voted.
    cells: list[tuple[str, float, float, int | None]]
    # Name, x, y, width and height of the parts of a slide that were looked at.
    regions: list[tuple[str, float, float, float, float]]
    cell_side_px: float
