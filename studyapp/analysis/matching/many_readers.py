"""Scores many readers' marks on one image at once, each reader's as if they stood alone."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from studyapp.analysis.data import Array, Reference
from studyapp.analysis.matching.marks_to_truth import pairs_by_owner
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import Counts
from studyapp.domain.orientation import Point


class Marks(NamedTuple):
    xy: Array
    # Whose each is, by a number from 0.
    reader: Array

    @classmethod
    def of(cls, by_reader: Mapping[int, Sequence[Point]]) -> Self:
        xy = np.fromiter(chain.from_iterable(chain.from_iterable(by_reader.values())), float)
        readers = np.fromiter(by_reader, int)
        return cls(xy.reshape(-1, 2), readers.repeat([len(own) for own in by_reader.values()]))

    def matched(self, cells: Array, radius_px: float, sure: int) -> Array:
        """Rows of a mark and a cell, one to one. Cells after the first `sure` are equivocal."""
        reference = Reference(cells, np.arange(len(cells)) < sure, radius_px)
        return pairs_by_owner(self.xy, self.reader, reference, "one_to_one")


def count_each(
    by_reader: Mapping[int, Sequence[Point]],
    truths: Sequence[Point],
    radius_px: float,
    equivocal: Sequence[Point],
    scope: Scope,
) -> dict[int, Counts]:
    """Each reader's counts, as `compare` gives them."""
    marks, cells = Marks.of(by_reader), np.reshape([*truths, *equivocal], (-1, 2))
    mark, cell = marks.matched(cells, radius_px, len(truths)).T
    scored, false = scope(cells) & (np.arange(len(cells)) < len(truths)), scope(marks.xy)
    false[mark] = False
    tp, fp = (
        np.bincount(marks.reader[some], minlength=1 + max(by_reader, default=0)).tolist()
        for some in (mark[scored[cell]], false)
    )
    targets = int(scored.sum())
    return {n: Counts(tp[n], fp[n], targets - tp[n]) for n in by_reader}
