"""Marks against the truth. Readers reach this only through `reading.selectors.feedback`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet

from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import (
    Comparison,
    Outcome,
    compare,
    outcomes_of,
)
from studyapp.domain.counting_area import Area
from studyapp.domain.orientation import Box, Point
from studyapp.models import Mark, Reading, Study, TruthVersion
from studyapp.truth.selectors.versions import truth_points, truth_regions

Key = TypeVar("Key")


def scored(readings: QuerySet[Reading]) -> QuerySet[Reading]:
    """The completed ones of test images. An unassessable image is missing, not empty."""
    return readings.filter(
        image__practice=False,
        image__withdrawn=False,
        completed_at__isnull=False,
        unassessable=False,
    )


def scored_readings(study: Study) -> QuerySet[Reading]:
    return scored(Reading.objects.filter(image__study=study))


def marked_readings(study: Study) -> QuerySet[Reading]:
    """The scored readings in which marks were taken. One on glass has none, yet missed nothing."""
    return taking_marks(study, scored_readings(study))


def taking_marks(study: Study, readings: QuerySet[Reading]) -> QuerySet[Reading]:
    protocol = study.protocol
    return readings.filter(
        condition__in=list(filter(protocol.takes_marks, protocol.schedule.conditions))
    )


def points_by_owner(rows: Iterable[tuple[int, float, float]]) -> dict[int, list[Point]]:
    points: dict[int, list[Point]] = defaultdict(list)
    for owner, x, y in rows:
        points[owner].append((x, y))
    return points


def scoring_truth(
    study: Study, version: TruthVersion | None = None, images: Collection[int] | None = None
) -> tuple[dict[int, list[Point]], dict[int, list[Point]]]:
    """The sure cells and the equivocal ones, each by image. `images` keeps to those."""
    points = truth_points(study, version)
    if images is not None:
        points = points.filter(image__in=images)
    rows = list(points.values_list("equivocal", "image_id", "x", "y"))
    return (
        points_by_owner(row[1:] for row in rows if not row[0]),
        points_by_owner(row[1:] for row in rows if row[0]),
    )


class Scopes:
    """Where that version of the truth, by default the newest, can score."""

    def __init__(self, study: Study, version: TruthVersion | None = None) -> None:
        self.regions: dict[int, list[Box]] = defaultdict(list)
        for one in truth_regions(study, version):
            self.regions[one.image_id].append((one.x, one.y, one.width, one.height))

    def of(self, image_id: int, area: dict[str, Any] | None = None) -> Scope:
        """`area` is a reading's, as it is stored."""
        return Scope.of(Area.of(area) if area else None, self.regions.get(image_id, ()))


def within(scope: Scope, points: Sequence[Point]) -> list[Point]:
    return list(compress(points, scope(points)))


class Marked(NamedTuple):
    """Marks on one image: a reading's, or the boxes that an AI shows."""

    image: int
    mpp: float
    # As a reading stores it.
    area: dict[str, Any] | None
    marks: list[Point]


class Reference:
    """That version of the truth, by default the newest, on those images: two queries."""

    def __init__(self, study: Study, version: TruthVersion | None, images: Collection[int]) -> None:
        self.sure, self.equivocal = scoring_truth(study, version, images)
        self.radius_um, self.scopes = study.protocol.target.radius_um, Scopes(study, version)

    def compare(self, one: Marked) -> Comparison:
        sure, equivocal = self.sure[one.image], self.equivocal[one.image]
        scope = self.scopes.of(one.image, one.area)
        return compare(one.marks, sure, self.radius_um / one.mpp, equivocal, scope)

    def outcomes(self, marked: Mapping[Key, Marked]) -> dict[Key, Outcome]:
        """The outcome of each comparison."""
        found: dict[Key, Outcome] = {}
        by_mpp: dict[float, dict[Key, tuple[int, list[Point], Scope]]] = defaultdict(dict)
        for key, one in marked.items():
            by_mpp[one.mpp][key] = one.image, one.marks, self.scopes.of(one.image, one.area)
        for mpp, own in by_mpp.items():
            cells = {image: (self.sure[image], self.equivocal[image]) for image, *_ in own.values()}
            matched = outcomes_of(list(own.values()), cells, self.radius_um / mpp)
            found.update(zip(own, matched, strict=True))
        return found


def _to_score(
    study: Study, readings: QuerySet[Reading], version: TruthVersion | None
) -> tuple[dict[int, Marked], Reference]:
    """The readings that take marks, by id, with their marks in order of id."""
    readings = taking_marks(study, readings)
    # They are listed first: one that completes meanwhile must not be listed without its marks.
    listed = list(readings.values_list("id", "image_id", "image__mpp", "area"))
    rows = Mark.objects.filter(reading__in=readings).order_by("id")
    marks = points_by_owner(rows.values_list("reading_id", "x", "y"))
    marked = {pk: Marked(image, mpp, area, marks[pk]) for pk, image, mpp, area in listed}
    return marked, Reference(study, version, {one.image for one in marked.values()})


def comparisons(
    study: Study, readings: QuerySet[Reading], version: TruthVersion | None = None
) -> dict[int, Comparison]:
    """Compares each reading's marks with the truth.

    Readings that take no marks are left out, and so is all outside a reading's scope.
    """
    marked, reference = _to_score(study, readings, version)
    return {pk: reference.compare(one) for pk, one in marked.items()}


def outcomes(
    study: Study, readings: QuerySet[Reading], version: TruthVersion | None = None
) -> dict[int, Outcome]:
    """The outcomes of `comparisons`, many times as fast."""
    marked, reference = _to_score(study, readings, version)
    return reference.outcomes(marked)
