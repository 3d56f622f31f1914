"""Scores one reading's marks against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from math import isnan
from typing import NamedTuple, SupportsFloat

import numpy as np

from studyapp.analysis.data import Array
from studyapp.analysis.matching.marks_to_truth import match_one_to_one, near_pairs, undisputed_pairs
from studyapp.analysis.matching.scope import EVERYWHERE, Scope, Where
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


class Outcome(NamedTuple):
    # For each mark, whether it is a hit. None for one that is set aside.
    hits: list[bool | None]
    truths: int

    @property
    def counts(self) -> Counts:
        found = self.hits.count(True)
        return Counts(found, self.hits.count(False), self.truths - found)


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
    def outcome(self) -> Outcome:
        marks = range(len(self.marks))
        hits = [None if n in self.set_aside else n in self.truth_of_mark for n in marks]
        return Outcome(hits, len(self.truths))

    @property
    def counts(self) -> Counts:
        return self.outcome.counts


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


def outcomes_of(
    readings: Sequence[tuple[int, Sequence[Point], Scope]],
    cells: Mapping[int, tuple[Sequence[Point], Sequence[Point]]],
    radius_px: float,
) -> list[Outcome]:
    """What `compare` gives for each reading, and on whole images many times as fast.

    A reading is its image's number, its marks and its scope. `cells` has each image's truths and
    equivocal cells.
    """
    in_part = {number for number, (*_, scope) in enumerate(readings) if scope != EVERYWHERE}
    whole = [(image, () if n in in_part else marks) for n, (image, marks, _) in enumerate(readings)]
    owner = np.repeat(np.arange(len(whole)), [len(marks) for _, marks in whole])
    is_sure = np.array(
        [n < len(s) for s, e in cells.values() for n in range(len(s) + len(e))], bool
    )
    near = near_pairs(
        _in_planes(whole, radius_px),
        _in_planes([(image, [*s, *e]) for image, (s, e) in cells.items()], radius_px),
        radius_px,
    )
    pairs, disputed = undisputed_pairs(near, owner, len(is_sure))
    hits: Array = np.full(len(owner), False, object)
    hits[pairs[:, 0]] = None
    hits[pairs[is_sure[pairs[:, 1]], 0]] = True
    rest = iter(hits.tolist())
    found = [Outcome(list(islice(rest, len(m))), len(cells[image][0])) for image, m in whole]
    for number in in_part.union(disputed.tolist()):
        image, marks, scope = readings[number]
        found[number] = compare(marks, cells[image][0], radius_px, cells[image][1], scope).outcome
    return found


def _in_planes(groups: Sequence[tuple[int, Sequence[Point]]], radius_px: float) -> Array:
    """Gives each image's points a third coordinate, which puts other images' out of reach."""
    planes = np.repeat([image for image, _ in groups], [len(points) for _, points in groups])
    xy = np.fromiter(chain.from_iterable(p for _, points in groups for p in points), float)
    return np.column_stack([xy.reshape(-1, 2), planes * (radius_px + 1)])
