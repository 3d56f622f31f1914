"""What the AI advised each reader, and which readers had like advice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.voting.reader_groups import Pool


def usual_thresholds(aided: pd.DataFrame) -> dict[str, float]:
    """Each reader's threshold on over half their images, if they have one."""
    shares = aided.groupby("reader")["ai_threshold"].value_counts(normalize=True)
    return {
        reader: cutoff
        for (reader, cutoff), share in shares.items()
        if share > 0.5 and cutoff < np.inf
    }


@dataclass(frozen=True, eq=False)
class Advice:
    """The scores from which proposals were shown; +inf for none."""

    shown: Array  # reader × image
    usual: Array  # reader

    def pools(self, readers: Pool) -> list[Pool]:
        cutoffs = sorted(set(self.usual[list(readers)]) - {np.inf})
        return [
            tuple(reader for reader in readers if self.usual[reader] == cutoff)
            for cutoff in cutoffs
        ]

    def sham(self, aided: Pool, unaided: Pool) -> "Advice":
        """Lends each unaided reader an aided one's advice, which they never saw.

        The floor is then counted at the same mix of sensitivities as the result that it is set
        against. A reader who is in both keeps their own.
        """
        in_order = sorted(aided, key=lambda reader: self.usual[reader])
        lender = np.arange(len(self.usual))
        for rank, reader in enumerate(unaided):
            if reader not in aided:
                lender[reader] = in_order[int((rank + 0.5) * len(aided) / len(unaided))]
        return Advice(self.shown[lender], self.usual[lender])


def proposals_in(data: StudyData, readings: pd.DataFrame, thresholds: Array) -> Array:
    """For each reading, how many in its area reach its threshold."""
    assert data.ai is not None
    xy, rows = points_of(data.ai), data.rows_by_image(data.ai)
    scores, counts = data.ai["score"].fillna(0).to_numpy(), np.zeros(len(readings), int)
    numbers, thresholds = readings.index.to_numpy(), np.asarray(thresholds, float)
    for proposals, own in zip(rows, data.rows_by_image(readings), strict=True):
        shown = scores[proposals] >= thresholds[own, None]
        for row, reading in enumerate(numbers[own].tolist() if data.areas else ()):
            shown[row] &= Scope(data.areas.get(reading))(xy[proposals])
        counts[own] = shown.sum(axis=1)
    return counts


def advice_in(data: StudyData, aided: pd.DataFrame) -> Advice:
    usual = usual_thresholds(aided)
    return Advice(
        data.grid(aided, aided["ai_threshold"], np.inf),
        np.array([usual.get(name, np.inf) for name in data.reader_names]),
    )
