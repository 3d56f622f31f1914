"""A draft's proposals, and how their scores lie against the five thresholds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from studyapp.domain.sensitivity import SENSITIVITIES
from studyapp.models import Image, Proposal
from studyapp.truth.selectors.point_import import Cell

_BARS = 50


class Level(NamedTuple):
    name: str
    threshold: float
    boxes: int
    # Where it lies on the histogram, in per cent of the width.
    at: float


class ScoreSummary(NamedTuple):
    lowest: float
    highest: float
    # The histogram's ends, and each bar's left edge and height in per cent.
    axis: tuple[float, float]
    bars: list[tuple[float, float]]
    levels: list[Level]
    never_shown: int


def proposal_cells(ai: str, images: Sequence[Image]) -> dict[Image, list[Cell]]:
    cells = defaultdict(list)
    proposals = Proposal.objects.filter(image__in=images, ai=ai).order_by("id")
    for image, x, y, score in proposals.values_list("image", "x", "y", "score"):
        cells[image].append(Cell(x, y, score=score))
    return {image: cells[image.pk] for image in images}


def score_summary(
    given: Iterable[float | None], thresholds: Sequence[float] | None
) -> ScoreSummary | None:
    scores = np.array([score for score in given if score is not None])
    if not len(scores):
        return None
    # From 0 to 1 at least, so that scores and thresholds on different scales look it.
    ends = [0, 1, scores.min(), scores.max(), *(thresholds or ())]
    low, high = float(min(ends)), float(max(ends))

    def per_cent(value: Any) -> Any:
        return np.round((value / 2 - low / 2) / (high / 2 - low / 2) * 100, 6)

    counts, edges = np.histogram(per_cent(scores), _BARS, (0, 100))
    heights = np.ceil(100 * counts / counts.max())
    levels = [
        Level(name, bar, int((scores >= bar).sum()), float(per_cent(bar)))
        for name, bar in zip(SENSITIVITIES, thresholds or (), strict=False)
    ]
    return ScoreSummary(
        float(scores.min()),
        float(scores.max()),
        (low, high),
        [bar for bar in zip(edges.tolist(), heights.tolist(), strict=False) if bar[1]],
        levels,
        len(scores) - levels[-1].boxes if levels else 0,
    )
