"""From images with their truth and readers' answers to the allocator's instances."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from allocation.members import MISSING
from studyapp.analysis.data import Array
from studyapp.analysis.matching.many_readers import Marks
from studyapp.analysis.matching.marks_to_truth import match_one_to_one
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import Counts, compare, outcomes_of
from studyapp.domain.counting_area import Area
from studyapp.domain.coverage import Viewport, were_seen
from studyapp.domain.orientation import Box, Point
from studyapp.vision.manifest import case_key

FOLDS = 5


def case_name(case: str) -> str:
    """Normalises a case's name, so that all its spellings are equal."""
    return " ".join(case_key(case))


@dataclass(frozen=True)
class Candidates:
    """The cells that the detector found on one image."""

    xy: Array
    scores: Array
    features: Array

    def within(self, area: Area) -> "Candidates":
        inside = area.contains(*self.xy.T)
        return Candidates(self.xy[inside], self.scores[inside], self.features[inside])


@dataclass(frozen=True)
class LabelledField:
    """An image's truth and readers' answers. Readers are the allocator's columns, from 0."""

    image_id: int
    case: str
    radius_px: float
    truth: Sequence[Point]
    equivocal: Sequence[Point]
    # Of those who read the whole image unaided. Only such images are scored.
    marks: Mapping[int, Sequence[Point]]
    # Of those who were shown single cells.
    decisions: Mapping[int, Mapping[Point, bool]]
    # The parts that the truth covers, if that is not all.
    regions: Sequence[Box] = ()
    # Of those in `marks` who counted in an area.
    areas: Mapping[int, Area] = dataclasses.field(default_factory=dict)
    # Of those in `marks` who had to search, and whose log tells what they saw.
    views: Mapping[int, Sequence[Viewport]] = dataclasses.field(default_factory=dict)

    def score(self, points: Sequence[Point], where_read_by: int | None = None) -> Counts:
        area = None if where_read_by is None else self.areas.get(where_read_by)
        scope = Scope.of(area, self.regions)
        return compare(points, self.truth, self.radius_px, self.equivocal, scope).counts

    def readers_scored(self) -> dict[int, Counts]:
        """Each reader's own marks, scored where they read."""
        readings = [
            (0, marks, Scope.of(self.areas.get(reader), self.regions))
            for reader, marks in self.marks.items()
        ]
        found = outcomes_of(readings, {0: (self.truth, self.equivocal)}, self.radius_px)
        return {reader: one.counts for reader, one in zip(self.marks, found, strict=True)}

    def in_area_of(self, reader: int, xy: ArrayLike) -> Array:
        return Scope(self.areas.get(reader))(xy)

    def in_any_area(self, xy: ArrayLike) -> Array:
        return np.any([Scope(area)(xy) for area in self.areas.values() or [None]], axis=0)

    @property
    def targets(self) -> int:
        """The true cells that can be learnt from."""
        covered = Scope.of(None, self.regions)(self.truth)
        return int((covered & self.in_any_area(self.truth)).sum())


@dataclass(frozen=True)
class Instances:
    """The candidates where readers counted and there is truth, but for equivocal cells.

    `field` is the place of each among the fields.
    """

    field: Array
    xy: Array
    scores: Array
    features: Array
    labels: Array
    answers: Array

    @classmethod
    def of(cls, fields: Sequence[LabelledField], found: Sequence[Candidates], readers: int) -> Self:
        parts = [
            _instances_of(number, field, candidates, readers)
            for number, (field, candidates) in enumerate(zip(fields, found, strict=True))
        ]
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def points(xy: Array) -> list[Point]:
    return [(x, y) for x, y in xy.tolist()]


def _instances_of(
    number: int, field: LabelledField, found: Candidates, readers: int
) -> list[Array]:
    cells = points(found.xy)
    matched = compare(
        cells, field.truth, field.radius_px, field.equivocal, Scope.of(None, field.regions)
    )
    labels = np.isin(np.arange(len(cells)), list(matched.truth_of_mark)).astype(np.int64)
    answers = np.full((len(cells), readers), MISSING, np.int8)
    answers[:, list(field.marks)] = 0
    # Leaving a cell unmarked is a no only from someone who had it before them.
    for reader, views in field.views.items():
        answers[~were_seen(found.xy, views), reader] = MISSING
    marks = Marks.of(field.marks)
    mark, marked = marks.matched(found.xy, field.radius_px, len(cells)).T
    answers[marked, marks.reader[mark]] = 1
    for reader in field.areas:
        answers[~field.in_area_of(reader, found.xy), reader] = MISSING
    for reader, decided in field.decisions.items():
        said = list(decided.values())
        for cell, shown in match_one_to_one(found.xy, list(decided), field.radius_px / 4):
            answers[cell, reader] = said[shown]
    kept = ~np.isin(np.arange(len(cells)), list(matched.set_aside)) & field.in_any_area(found.xy)
    columns = (np.full(len(cells), number), found.xy, found.scores, found.features, labels, answers)
    return [column[kept] for column in columns]


def assign_folds(fields: Sequence[LabelledField], earlier: Mapping[str, int]) -> dict[str, int]:
    """Gives each new case a fold: most true cells first, each to the fold that has fewest.

    Earlier cases keep their folds.
    """
    weight: dict[str, int] = {}
    for field in fields:
        weight[field.case] = weight.get(field.case, 1) + field.targets
    folds = dict(earlier)
    for case in sorted(weight.keys() - folds.keys(), key=lambda case: (-weight[case], case)):
        held = [[c for c in weight if folds.get(c) == fold] for fold in range(FOLDS)]
        folds[case] = int(np.argmin([sum(weight[c] for c in cases) for cases in held]))
    return folds
