"""What a lab could do without a team. Each choice is made on the training folds alone."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from studyapp.analysis.data import Array
from studyapp.analysis.matching.marks_to_cells import clusters
from studyapp.analysis.matching.scoring import Counts
from studyapp.analysis.measures.rates import f_score
from studyapp.domain.orientation import Point
from studyapp.teams.instances import LabelledField

GROUP = 3


def best_threshold(scores: Array, labels: Array, targets: int) -> float:
    """Finds the cut between two scores with the highest F1. `targets` counts missed cells too."""
    order = np.argsort(-scores, kind="stable")
    falling = np.r_[scores[order], 0]
    tp, fp = np.cumsum(labels[order]), np.cumsum(1 - labels[order])
    f1 = f_score(tp, fp, targets - tp)
    # A threshold cannot separate equal scores.
    last = int(np.where(falling[:-1] > falling[1:], f1, -1).argmax())
    return float(falling[last] + falling[last + 1]) / 2


def ranking(scored: Iterable[dict[int, Counts]], readers: int) -> list[int]:
    """Ranks the readers by their F1 over the images given, the best first."""
    totals = np.zeros((readers, 3), int)
    for by_reader in scored:
        totals[list(by_reader)] += [(c.tp, c.fp, c.fn) for c in by_reader.values()]
    return np.argsort(-np.nan_to_num(f_score(*totals.T)), kind="stable").tolist()


def best_of(field: LabelledField, ranked: Sequence[int], count: int) -> list[int]:
    """Picks the best `count` of the readers who read this image."""
    return list(islice((reader for reader in ranked if reader in field.marks), count))


def majority_marks(field: LabelledField, group: Sequence[int]) -> list[Point]:
    xy = np.reshape([mark for reader in group for mark in field.marks[reader]], (-1, 2))
    owner = np.repeat(group, [len(field.marks[reader]) for reader in group])
    cells = clusters(xy, owner, field.radius_px) if len(xy) else []
    won = [marks for marks in cells if 2 * len(set(owner[marks])) > len(group)]
    return [tuple(xy[marks].mean(axis=0).tolist()) for marks in won]
