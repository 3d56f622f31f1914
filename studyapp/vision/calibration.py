"""From a model's logits on validation data to probabilities and five thresholds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from studyapp.analysis.measures.rates import f_score
from studyapp.domain.errors import InputError
from studyapp.vision.evaluation import MIDOG_RADIUS_UM, Evaluation, Floats, ScoredImage

# The first four sensitivities each aim at the best F-beta. A small beta cares most for precision.
_BETAS = (0.25, 0.5, 1, 2)
# Another laboratory's mitoses tend to score lower, so thresholds get room, in the model's own
# logits. Those four get a little, which costs next to nothing where F-beta is flat.
_LITTLE_ROOM = 0.25
# The highest lies well under the score that most mitoses reach.
_MOST, _ROOM = 0.9, 4.0
# And it shows at least this share of those that the model finds at all.
_LEAST_RECALL = 0.97
# In calibrated logits, between one sensitivity and the next.
_LEAST_STEP = 0.7
_SLOPES = (0.1, 4.0)


class Scale(NamedTuple):
    """As in a manifest."""

    calibration: tuple[float, float]
    thresholds: tuple[float, ...]


def fit_scale(images: Sequence[ScoredImage]) -> Scale:
    """Fits probabilities and thresholds to images whose proposals are scored by raw logits.

    Patches hold far more mitoses for their area than tissue does. So they count towards recall
    alone, unless there is nothing else to tell precision by.
    """
    every = Evaluation(images, MIDOG_RADIUS_UM)
    if not every.hits.any():
        raise InputError(
            f"The model found none of the {every.truths} mitoses in the validation images, so "
            "no threshold can be chosen. Check their labels and pixel size, or train for longer."
        )
    fields = Evaluation([image for image in images if not image.is_patch], MIDOG_RADIUS_UM)
    tissue = fields if fields.hits.any() else every
    slope, offset = fit_platt(tissue.scores, tissue.hits)
    bars = [float(logit(_best_f_threshold(tissue, beta))) - slope * _LITTLE_ROOM for beta in _BETAS]
    bars.append(slope * _recall_threshold(every.scores[every.hits]) + offset)
    for stricter in (1, 0):
        bars[stricter] = max(bars[stricter], bars[stricter + 1] + _LEAST_STEP)
    for looser in (3, 4):
        bars[looser] = min(bars[looser], bars[looser - 1] - _LEAST_STEP)
    return Scale((slope, offset), tuple(expit(bars).tolist()))


def fit_platt(logits: Floats, hits: NDArray[np.bool_]) -> tuple[float, float]:
    """Fits Platt's slope and offset. His softened targets keep a small, separable set finite."""
    positives, negatives = hits.sum(), (~hits).sum()
    target = np.where(hits, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(line: Floats) -> float:
        z = line[0] * logits + line[1]
        return -float(np.sum(target * log_expit(z) + (1 - target) * log_expit(-z)))

    slope, offset = minimize(loss, np.array([1.0, 0.0]), bounds=[_SLOPES, (None, None)]).x
    return round(float(slope), 4), round(float(offset), 4)


def _best_f_threshold(evaluation: Evaluation, beta: float) -> float:
    """The probability from which showing a cell raises F-beta: its best value over 1 + beta².

    Lipton et al. (2014) prove it for F1. The curve's top is flat, so its height is far steadier
    than the place of its peak.
    """
    _, tp, fp = evaluation.curve()
    return float(f_score(tp, fp, evaluation.truths - tp, beta=beta).max()) / (1 + beta**2)


def _recall_threshold(mitoses: Floats) -> float:
    """The highest sensitivity, as a raw logit, from those of the mitoses."""
    with_room = np.quantile(mitoses, 1 - _MOST) - _ROOM
    # A little under that mitosis, so that rounding cannot hide it.
    at_least = np.quantile(mitoses, 1 - _LEAST_RECALL, method="lower") - 0.1
    return float(min(with_room, at_least))
