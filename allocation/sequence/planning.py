"""What it is worth to ask each expert next.

The exact plan has a state for every subset of answers, which is out of reach beyond a few experts.
Here each expert is valued as the first of a short plan: after them, the most informative others
may be asked, or not, as the answers turn out. For two experts and few classes that is exact.
Arrays end in class × expert × instance, as NumPy is quickest with the long axis last.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allocation.members import MISSING
from allocation.sequence.answer_model import EASE, AnswerModel, Integers
from allocation.sequence.kernel import Floats

# A plan weighs only an instance's likeliest classes. Its decision still weighs them all.
_MOST_CLASSES = 6
# A plan is as many reads deep, up to three, as keeps its runs of answers within this.
_MOST_RUNS = 16
_NUMBERS_AT_ONCE = 300_000
_PROHIBITIVE = np.float32(1e9)


def worth_of_asking(
    model: AnswerModel,
    rewards: Floats,
    scores: Floats,
    answers: Integers,
    prices: Floats,
    allowed: NDArray[np.bool_],
    scarce: NDArray[np.bool_],
    cap: int | None = None,
) -> Floats:
    """Expects each expert's gain over stopping, net of prices; 0 where they are not allowed.

    A right decision earns its class's reward. No plan counts on a `scarce` expert for a later read,
    or gives an instance more than `cap` reads in all.
    """
    beliefs, worth = model.beliefs(scores, answers), np.zeros(allowed.shape)
    stakes = beliefs.sum(axis=0) * rewards[:, None]
    # Even the truth itself would gain no more than this.
    most = stakes.sum(axis=0) - stakes.max(axis=0)
    left = (cap or model.experts) - (answers != MISSING).sum(axis=1)
    allowed = allowed & (most[:, None] > prices) & (left[:, None] > 0)
    kept = min(model.classes, _MOST_CLASSES)
    depth = max(reads for reads in (1, 2, 3) if kept**reads <= _MOST_RUNS)
    rows = np.flatnonzero(allowed.any(axis=1))
    at_once = 1 + _NUMBERS_AT_ONCE // (model.experts * kept * len(EASE))
    for start in range(0, len(rows), at_once):
        part = rows[start : start + at_once]
        experts = np.flatnonzero(allowed[part].any(axis=0))[:, None]
        # With all the classes kept, their order is the same for every instance.
        truth = np.arange(kept)[:, None]
        if kept < model.classes:
            truth = np.argsort(-stakes[:, part], axis=0, kind="stable")[:kept]
        plans = _Plans(
            np.ascontiguousarray(beliefs[:, truth, part], np.float32),
            rewards[truth[:, None]].astype(np.float32),
            _mistakes(model, truth[:, None]),
            model.right(scores, part, experts, truth[:, None]),
            prices[experts].astype(np.float32),
            left[part],
        )
        offered = allowed[part, experts]
        found = plans.worth(offered & ~scarce[experts], min(depth, len(experts)))
        worth[part, experts] = np.where(offered, found, 0)
    return worth


def _mistakes(model: AnswerModel, truth: Integers) -> Floats:
    """The share of each answer (a new first axis) in errors. Those not in `truth` count as one."""
    mistakes = model.confusion[truth, truth[:, None]].astype(np.float32)
    if len(truth) < model.classes:
        return np.concatenate([mistakes, 1 - mistakes.sum(axis=0, keepdims=True)])
    return mistakes


@dataclass(frozen=True)
class _Plans:
    """The plans for some instances. An axis has length 1 where nothing varies along it."""

    # The probability of each ease and class: ease × class × instance.
    joint: Floats
    reward: Floats
    mistakes: Floats
    # The chance of a right answer: ease × class × expert × instance.
    right: Floats
    price: Floats
    # How many more reads each instance may have.
    left: Integers

    def worth(self, may_follow: NDArray[np.bool_], depth: int) -> Floats:
        """Expert × instance. Later reads are by the most informative others who `may_follow`."""
        each, after = np.arange(self.joint.shape[-1]), self._after(self.right, self.joint)
        best, reads = [], []
        if depth > 1:
            appeal = _information(after * self.reward) / (self.price + np.float32(1e-9))
            appeal[~may_follow] = -np.inf
            for _ in range(depth):
                best.append(expert := appeal.argmax(axis=0))
                price = np.where(
                    appeal[expert, each] > -np.inf, self.price[expert, 0], _PROHIBITIVE
                )
                reads.append((np.ascontiguousarray(self.right[:, :, expert[None], each]), price))
                appeal[expert, each] = -np.inf
        value = self._value(self.right, self.joint, after, reads[:-1]).sum(axis=0)
        # All share those later reads, but for the experts who would make them.
        for rank, (right, price) in enumerate(reads[:-1]):
            later = reads[:rank] + reads[rank + 1 :]
            own = self._value(right, self.joint, self._after(right, self.joint), later)
            real = price < _PROHIBITIVE
            value[best[rank][real], each[real]] = own.sum(axis=0)[0, real]
        return value - (self.joint.sum(axis=0)[:, None] * self.reward).max(axis=0) - self.price

    def _by_answer(self, right: Floats, total: Floats | float) -> Floats:
        """Splits `total` by the answer (a new first axis), given the part answered right."""
        more = [1] * (right.ndim - 3)
        mistakes = self.mistakes.reshape(len(self.mistakes), *more, *self.mistakes.shape[1:])
        split = (total - right) * mistakes
        for kept in range(right.shape[-3]):
            split[kept, ..., kept, :, :] = right[..., kept, :, :]
        return split

    def _after(self, right: Floats, joint: Floats) -> Floats:
        """The probability of each first answer and class, with the ease summed out."""
        answered = np.einsum("ecxn,...ecn->...cxn", right, joint)
        return self._by_answer(answered, joint.sum(axis=-3)[..., None, :])

    def _value(
        self, right: Floats, joint: Floats, after: Floats, later: Sequence[tuple[Floats, Floats]]
    ) -> Floats:
        """The better of stopping and the next read, times the probability of having come here.

        `joint` has an axis for each later answer so far, and `after` adds the first answer to it.
        """
        stop = (after * self.reward).max(axis=-3)
        if not later:
            return stop
        (theirs, price), *rest = later
        planned = joint.ndim - self.joint.ndim + 1
        price = np.where(planned < self.left, price, _PROHIBITIVE)
        joint = joint[..., None, :, :, :] * self._by_answer(theirs, 1)[..., 0, :]
        onward = self._value(right, joint, self._after(right, joint), rest).sum(axis=-3)
        return np.maximum(stop, onward - price * after.sum(axis=-3))


def _information(stakes: Floats) -> Floats:
    """How far an answer lowers Gini's impurity. Unlike a gain, it is above 0 for any real skill."""

    def purity(stakes: Floats) -> Floats:
        return np.square(stakes).sum(axis=-3) / (stakes.sum(axis=-3) + 1e-30)

    return purity(stakes).sum(axis=0) - purity(stakes.sum(axis=0))
