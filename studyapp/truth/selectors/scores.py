"""Marks against the truth. Readers reach this only through `reading.selectors.feedback`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import Comparison, Counts, compare
from studyapp.domain.counting_area import Area
from studyapp.domain.orientation import Box, Point
from studyapp.models import Mark, Reading, Study, TruthVersion
from studyapp.truth.selectors.versions import truth_points, truth_regions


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
    return list(compress(points, scope.contains(points)))


def comparisons(
    study: Study, readings: QuerySet[Reading], version: TruthVersion | None = None
) -> dict[int, Comparison]:
    """Compares each reading's marks, in order of id, with the truth. It takes four queries.

    Readings that take no marks are left out, and so is all outside a reading's scope.
    """
    readings = taking_marks(study, readings)
    # Readings are listed first: one that completes meanwhile must not be listed without its marks.
    listed = list(readings.values_list("id", "image_id", "image__mpp", "area"))
    marks = Mark.objects.filter(reading__in=readings).order_by("id")
    marks_of = points_by_owner(marks.values_list("reading_id", "x", "y"))
    truth_of, equivocal_of = scoring_truth(study, version, {row[1] for row in listed})
    radius_um, scopes = study.protocol.target.radius_um, Scopes(study, version)
    return {
        reading: compare(
            marks_of[reading],
            truth_of[image],
            radius_um / mpp,
            equivocal_of[image],
            scope=scopes.of(image, area),
        )
        for reading, image, mpp, area in listed
    }


def counts_by_sitting(study: Study, readings: QuerySet[Reading]) -> dict[int, Counts]:
    """Sums hits and misses by sitting. Of an image's two passes, only the last counts."""
    if not study.has_truth:
        return {}
    later = Reading.objects.filter(
        sitting=OuterRef("sitting"),
        image=OuterRef("image"),
        pass_number__gt=OuterRef("pass_number"),
        completed_at__isnull=False,
    )
    readings = readings.filter(~Exists(later))
    compared = comparisons(study, readings)
    totals: dict[int, Counts] = defaultdict(Counts)
    for reading, sitting in readings.values_list("id", "sitting_id"):
        if reading in compared:
            totals[sitting] += compared[reading].counts
    return dict(totals)
