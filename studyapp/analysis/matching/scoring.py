"""Scores one reading's marks against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import SupportsFloat

import numpy as np

from studyapp.analysis.data import Array, Reference
from studyapp.analysis.matching.marks_to_truth import match_one_to_one, pairs_by_owner
from studyapp.analysis.matching.scope import EVERYWHERE, Where
from studyapp.analysis.measures.rates import f_score, share
from studyapp.domain.orientation import Point


def _defined(rate: SupportsFloat) -> float | None:
    return None if isnan(rate) else float(rate)


@dataclass(frozen=True)
class Counts:
    """Hits, false marks and misses. A rate is None where it would be 0/0."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn)

    @property
    def precision(self) -> float | None:
        return _defined(share(self.tp, self.fp).value)

    @property
    def recall(self) -> float | None:
        return _defined(share(self.tp, self.fn).value)

    @property
    def f1(self) -> float | None:
        return _defined(f_score(self.tp, self.fp, self.fn))


@dataclass(frozen=True)
class Comparison:
    """One image's marks against its truth."""

    marks: Sequence[Point]
    truths: Sequence[Point]
    truth_of_mark: dict[int, int]
    # Marks of equivocal cells, and those outside the scope. They are neither hits nor false.
    set_aside: frozenset[int] = frozenset()

    @property
    def hits(self) -> list[Point]:
        return [self.truths[index] for index in self.truth_of_mark.values()]

    @property
    def missed(self) -> list[Point]:
        found = set(self.truth_of_mark.values())
        return [truth for index, truth in enumerate(self.truths) if index not in found]

    @property
    def false_marks(self) -> list[Point]:
        matched = self.set_aside.union(self.truth_of_mark)
        return [mark for index, mark in enumerate(self.marks) if index not in matched]

    @property
    def counts(self) -> Counts:
        hits = len(self.truth_of_mark)
        return Counts(hits, len(self.false_marks), len(self.truths) - hits)


def compare(
    marks: Sequence[Point],
    truths: Sequence[Point],
    radius_px: float,
    equivocal: Sequence[Point] = (),
    scope: Where = EVERYWHERE,
) -> Comparison:
    """Matches marks with truths and equivocal cells, so a mark on one of those hits nothing.

    Everything is matched, and only then held against the scope. A mark and its true cell lie
    where the cell does, so a click across the edge makes no false mark and no miss. The result
    has all the marks, and only the truths in the scope.
    """
    cells, sure = [*truths, *equivocal], len(truths)
    pairs = match_one_to_one(marks, cells, radius_px, sure) if marks and cells else []
    scored = {cell: n for n, cell in enumerate(np.flatnonzero(scope(truths)).tolist())}
    hits = {mark: scored[cell] for mark, cell in pairs if cell in scored}
    aside = {mark for mark, _ in pairs}.union(np.flatnonzero(~scope(marks)).tolist())
    return Comparison(marks, [truths[cell] for cell in scored], hits, frozenset(aside - set(hits)))


def count_each(marks: Array, owner: Array, owners: int, reference: Reference) -> list[Counts]:
    """What `compare` counts on a whole image, for the marks of owner 0, 1 and so on at once."""
    mark, cell = pairs_by_owner(marks, owner, reference, "one_to_one").T
    placed, matched, hits = (
        np.bincount(some, minlength=owners)
        for some in (owner, owner[mark], owner[mark[reference.sure[cell]]])
    )
    rows = np.column_stack([hits, placed - matched, reference.sure.sum() - hits])
    return [Counts(*row) for row in rows.tolist()]
