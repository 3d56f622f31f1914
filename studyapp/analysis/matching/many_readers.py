"""Many readers' marks on one image, each reader's matched as if they stood alone."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from studyapp.analysis.data import Array, Reference
from studyapp.analysis.matching.marks_to_truth import pairs_by_owner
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
