"""How likely each class is given an instance's scores, and each answer given the class.

An instance's scores are, in order: one for each class, learnt from the labels; one for each class,
learnt from the experts' answers; and one for each expert, of doing better here than usual.

Each instance also has a hidden *ease*, which makes all experts likelier to be right on it. Answers
are independent only given the class, the scores and the ease, so experts may err together, and
with the classifier, and any subset of answers can be weighed. This is the random-effects model of
Qu, Tan and Kutner (Biometrics, 1996).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax, logit, softmax

from allocation.members import MISSING
from allocation.sequence.kernel import Floats

Integers = NDArray[np.int64]

EASE, _EASE_WEIGHTS = hermegauss(5)
EASE_SHARES = _EASE_WEIGHTS / _EASE_WEIGHTS.sum()
# The log-odds of a right answer have five terms, the rows here. Each coefficient is a sum of parts,
# which are common to all, to a class, to an expert, and to an expert on a class. These are the
# parts' prior standard deviations: an expert with few answers is taken to be like the others.
_SPREADS = np.array(
    [
        [2.0, 1.5, 0.5, 0.8],  # a constant
        [3.0, 1.0, 0.7, 0.7],  # the class's score from labels
        [3.0, 1.0, 0.7, 0.7],  # the class's score from answers
        [4.0, 0.5, 0.5, 0.5],  # the expert's score
        [0.7, 0.3, 0.2, 0.2],  # the ease
    ]
)
_PRIOR_MEANS = np.array([1.0, 0, 0, 0, 1])
_SHARPNESS_SPREAD = 5.0
# More answers than these add time, and nothing to five coefficients an expert and class.
_MOST_ANSWERS, _MOST_INSTANCES = 100_000, 10_000
# No answer is ever certain, so none can rule a class out.
_SUREST = 9.0
# Log-odds below minus this would overflow in single precision.
_FURTHEST = 80


@dataclass(frozen=True)
class AnswerModel:
    # The classes' log-odds are `offsets`, plus `sharpness` times the two kinds of class score.
    offsets: Floats
    sharpness: Floats
    # Terms × experts × classes.
    coefficients: Floats
    # Row y has the shares of the wrong answers that are given when the truth is y.
    confusion: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Integers, answers: Integers, classes: int) -> Self:
        """Fits the model. The scores must be out-of-fold, and the instances in a random order."""
        counts = np.bincount(labels, minlength=classes)
        # Rare classes keep all their instances: the answers are modelled given the class.
        given = (answers != MISSING).sum(axis=1)
        kept = np.zeros(len(labels), bool)
        for label in np.flatnonzero(counts):
            rows = np.flatnonzero(labels == label)
            kept[rows[given[rows].cumsum() - given[rows] < _MOST_ANSWERS / classes]] = True
        return cls(
            *_fit_classes(scores[:_MOST_INSTANCES], labels[:_MOST_INSTANCES], counts),
            _fit_experts(scores[kept], labels[kept], answers[kept], classes),
            _confusion(labels, answers, classes),
        )

    @property
    def experts(self) -> int:
        return self.coefficients.shape[1]

    @property
    def classes(self) -> int:
        return len(self.offsets)

    def class_probabilities(self, scores: Floats) -> Floats:
        views = np.ascontiguousarray(_by_class(scores, self.classes).T, np.float64)
        return softmax(self.offsets[:, None] + self.sharpness @ views, axis=0).T

    def right(self, scores: Floats, rows: Integers, experts: Integers, truth: Integers) -> Floats:
        """The chance of a right answer at each ease (a new first axis). The indices broadcast."""
        constant, *slopes, on_ease = np.ascontiguousarray(
            self.coefficients[:, experts, truth], np.float32
        )
        terms = _terms(scores, rows, experts, truth, self.classes)
        odds = constant + sum(slope * term for slope, term in zip(slopes, terms, strict=True))
        ease = EASE.astype(np.float32).reshape(-1, *[1] * odds.ndim)
        odds = odds + ease * on_ease
        return _logistic(odds.clip(-_SUREST, _SUREST, out=odds))

    def beliefs(self, scores: Floats, answers: Integers) -> Floats:
        """The probability of each ease and class, given these answers: ease × class × instance."""
        beliefs = EASE_SHARES[:, None, None] * self.class_probabilities(scores).T
        truth = np.arange(self.classes)[:, None]
        of, given = np.divmod(np.flatnonzero(answers != MISSING), self.experts)
        # Each pass takes one more answer of every instance that has one left.
        turns = np.arange(len(given)) - np.searchsorted(of, of)
        for turn in range(turns.max(initial=-1) + 1):
            rows, experts = of[turns == turn], given[turns == turn]
            right, said = self.right(scores, rows, experts, truth), answers[rows, experts]
            wrong = (1 - right) * self.confusion.take(said, axis=1)
            joint = beliefs.take(rows, axis=-1) * np.where(truth == said, right, wrong)
            beliefs[..., rows] = joint / joint.sum(axis=(0, 1))
        return beliefs

    def chances(self, scores: Floats) -> Floats:
        """Each member's probability of being right, alone. The classifier is the first column."""
        classes, rows = self.class_probabilities(scores), np.arange(len(scores))
        truth, columns = np.arange(self.classes)[:, None], [classes.max(axis=1)]
        for expert in range(self.experts):
            right = np.tensordot(EASE_SHARES, self.right(scores, rows, np.array(expert), truth), 1)
            columns.append((right * classes.T).sum(axis=0))
        return np.column_stack(columns)


def _logistic(odds: Floats) -> Floats:
    """Overwrites log-odds with probabilities. It is several times quicker than SciPy's `expit`."""
    np.exp(np.negative(odds, out=odds), out=odds)
    odds += 1
    return np.divide(1, odds, out=odds)


def _by_class(scores: Floats, classes: int) -> Floats:
    return scores[:, : 2 * classes].reshape(len(scores), 2, classes)


def _terms(
    scores: Floats, rows: Integers, experts: Integers, truth: Integers, classes: int
) -> list[Floats]:
    return [scores[rows, column] for column in (truth, classes + truth, 2 * classes + experts)]


def _minimum(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, lowest: Floats, curve: Floats
) -> Floats:
    """Minimises a loss that gives its gradient. `curve` guesses the second derivatives."""
    unit = 1 / np.sqrt(curve)

    def scaled(values: Floats) -> tuple[float, Floats]:
        value, gradient = loss(values * unit)
        return value, gradient * unit

    bounds, options = Bounds(lowest / unit, np.inf), {"maxiter": 80, "ftol": 1e-7}
    found = minimize(  # type: ignore[call-overload]  # The stubs take only float64.
        scaled, start / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return found.x * unit


def _fit_classes(scores: Floats, labels: Integers, counts: Integers) -> tuple[Floats, Floats]:
    classes, rows = len(counts), np.arange(len(labels))
    views = _by_class(scores, classes).astype(np.float64)
    shares = (counts + 0.5) / (counts + 0.5).sum()
    start = np.r_[np.log(shares), 0, 0]
    precision = np.r_[np.ones(classes), np.full(2, _SHARPNESS_SPREAD**-2)]

    def loss(values: Floats) -> tuple[float, Floats]:
        logs = log_softmax(values[:classes] + values[classes:] @ views, axis=1)
        errors = np.exp(logs)
        errors[rows, labels] -= 1
        pull = precision * (values - start)
        gradient = np.r_[errors.sum(axis=0), np.einsum("nk,nvk->v", errors, views)]
        return pull @ (values - start) / 2 - logs[rows, labels].sum(), gradient + pull

    # Out-of-fold scores of useless features run against the labels, and must not be trusted so.
    lowest = np.r_[np.full(classes, -np.inf), 0, 0]
    curve = precision + np.r_[len(labels) * shares, np.square(views).sum(axis=(0, 2)) / classes]
    found = _minimum(loss, start, lowest, curve)
    return found[:classes], found[classes:]


def _fit_experts(scores: Floats, labels: Integers, answers: Integers, classes: int) -> Floats:
    """Maximises the posterior, with the ease integrated out."""
    shape = len(_SPREADS), answers.shape[1], classes
    rows, experts = np.nonzero(answers != MISSING)
    truth = labels[rows]
    cell, sign = experts * classes + truth, np.where(answers[rows, experts] == truth, 1.0, -1.0)
    terms = [np.ones(len(rows)), *_terms(scores, rows, experts, truth, classes)]
    # From the table of coefficients to the log-odds of each answer, and then their slopes on ease.
    place = np.arange(len(rows)) + len(rows) * (np.arange(shape[0]) == len(terms))[:, None]
    column = cell + shape[1] * classes * np.arange(shape[0])[:, None]
    design = csr_array(
        ((sign * [*terms, terms[0]]).ravel(), (place.ravel(), column.ravel())),
        (2 * len(rows), np.prod(shape)),
        np.float32,
    )
    back, by_ease = design.T, np.column_stack([np.ones(len(EASE)), EASE]).astype(np.float32)
    _, starts, counts = np.unique(rows, return_index=True, return_counts=True)
    parts = [(shape[0], 1, 1), (shape[0], 1, classes), (*shape[:2], 1), shape]
    ends = np.cumsum([np.prod(part) for part in parts])

    def table(values: Floats) -> Floats:
        pieces = map(np.reshape, np.split(values, ends[:-1]), parts)
        return sum(pieces, np.zeros(shape))

    def to_parts(by_coefficient: Floats) -> Floats:
        sums = by_coefficient.astype(np.float64).reshape(shape)
        return np.concatenate([sums.sum(axis).ravel() for axis in ((1, 2), 1, 2, ())])

    precision = np.concatenate(
        [np.repeat(sd**-2, np.prod(part[1:])) for sd, part in zip(_SPREADS.T, parts, strict=True)]
    )
    means = np.r_[_PRIOR_MEANS, np.zeros(ends[-1] - shape[0])]
    if not len(rows):
        return table(means)

    def loss(values: Floats) -> tuple[float, Floats]:
        odds = by_ease @ (design @ table(values).astype(np.float32).ravel()).reshape(2, -1)
        likely = _logistic(np.maximum(odds, -_FURTHEST, out=odds))
        logs = np.add.reduceat(np.log(likely), starts, axis=1).astype(np.float64)
        top = logs.max(axis=0)
        joint = EASE_SHARES[:, None] * np.exp(logs - top)
        likely -= 1
        likely *= (joint / joint.sum(axis=0)).astype(np.float32).repeat(counts, axis=1)
        gradient = to_parts(back @ (by_ease.T @ likely).ravel())
        pull = precision * (values - means)
        return pull @ (values - means) / 2 - np.sum(
            top + np.log(joint.sum(axis=0))
        ), gradient + pull

    start = np.r_[logit((np.sum(sign > 0) + 1) / (len(sign) + 2)), means[1:]]
    lowest = np.full(len(means), -np.inf)
    lowest[1 : shape[0]] = 0
    curve = precision + 0.1 * to_parts(design.power(2).sum(axis=0))
    return table(_minimum(loss, start, lowest, curve))


def _confusion(labels: Integers, answers: Integers, classes: int) -> Floats:
    rows, experts = np.nonzero(answers != MISSING)
    counts = np.ones((classes, classes))
    np.add.at(counts, (labels[rows], answers[rows, experts]), 1)
    np.fill_diagonal(counts, 0)
    return counts / counts.sum(axis=1, keepdims=True)
