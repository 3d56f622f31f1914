"""Fits a team that asks in sequence. Every choice is made on out-of-fold scores."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from allocation.errors import AllocationError
from allocation.examples import deal_folds
from allocation.goal import DEFAULT_PRICE, Goal
from allocation.members import MISSING
from allocation.scoring import f1_of
from allocation.sequence.answer_model import AnswerModel, Integers
from allocation.sequence.kernel import Floats, KernelRidge, Scorer
from allocation.sequence.policy import Policy

PRICES = DEFAULT_PRICE * 2 ** (np.arange(16, -7, -1) / 2)
_FOLDS = 5
# Each price is tried on this many instances at most, and on fewer in a large team.
_TRIED_INSTANCES, _TRIED_ANSWERS = 3000, 100_000
# Once a price leads to more reads an instance than this, no lower one is tried.
_MOST_READS = 4


@dataclass(frozen=True)
class FittedSequence:
    scorer: Scorer
    policy: Policy
    seed: int


class Learner:
    """Fits any number of teams on the same instances, which share most of the work."""

    def __init__(
        self, features: Floats, labels: Integers, classes: int, seed: int, groups: ArrayLike | None
    ) -> None:
        self._labels, self._classes, self._seed = labels, classes, seed
        self._ridge = KernelRidge(features, deal_folds(labels, _FOLDS, seed, groups), seed)

    def fit(self, answers: Integers, goal: Goal) -> FittedSequence:
        if goal.target not in (None, *range(self._classes)):
            raise AllocationError(f"The target must be a class from 0 to {self._classes - 1}.")
        goal = goal.settled(self._labels)
        scorer, scores = self._ridge.fit(_targets(self._labels, answers, self._classes))
        order = np.random.default_rng(self._seed).permutation(len(scores))
        scores, labels, answers = scores[order], self._labels[order], answers[order]
        model, given = AnswerModel.fit(scores, labels, answers, self._classes), answers != MISSING
        untried = np.zeros((len(PRICES), 1))
        policy = Policy(model, goal, np.ones(model.classes), given.sum(0), PRICES, untried, untried)
        rows = np.flatnonzero(given.any(axis=1))[:_TRIED_INSTANCES]
        rows = rows[given[rows].sum(axis=1).cumsum() <= _TRIED_ANSWERS]
        if (target := goal.target) is not None:
            share = float(np.mean(labels == target))
            # The rewards depend on the F1 that they lead to, so start from a middling one.
            policy = replace(policy, rewards=_f1_rewards(policy, target, share, 0.7))
            known = _asked(policy, scores[rows], answers[rows], DEFAULT_PRICE)[-1]
            reached = f1_of(policy.decide(scores[rows], known), labels[rows], target)
            policy = replace(policy, rewards=_f1_rewards(policy, target, share, reached))
        if len(rows):
            policy = _with_prices_tried(policy, scores[rows], answers[rows])
        return FittedSequence(scorer, policy, self._seed)


def _targets(labels: Integers, answers: Integers, classes: int) -> list[Floats]:
    """What the three kinds of score are learnt from, centred."""
    given, right = answers != MISSING, answers == labels[:, None]
    truth = (labels[:, None] == np.arange(classes)).astype(np.float32)
    votes = truth * ~given.any(axis=1, keepdims=True)
    cells = np.nonzero(given)[0] * classes + answers[given]
    votes += np.bincount(cells, minlength=votes.size).reshape(votes.shape)
    votes /= votes.sum(axis=1, keepdims=True)
    usual = (truth.T @ right) / np.maximum(truth.T @ given, 1)
    # A missing answer counts as a usual one, which would shrink a rare expert's scores.
    skill = (right - usual[labels]) * given / np.maximum(given.mean(axis=0), 0.2)
    return [truth - truth.mean(axis=0), votes - votes.mean(axis=0), skill]


def _f1_rewards(policy: Policy, target: int, share: float, f1: float) -> Floats:
    """What one more right decision adds to F1, an instance.

    F1 is highest when the target is called from a probability of half that F1 (Lipton, Elkan and
    Narayanaswamy, 2014), which is when a miss costs 1 − F1/2 and a false call F1/2.
    """
    threshold = max(f1 / 2, min(share, 0.5) / 2)
    return np.where(np.arange(policy.model.classes) == target, 1 - threshold, threshold) / share


def _asked(policy: Policy, scores: Floats, answers: Integers, price: float) -> list[Integers]:
    """The answers known at the start and after each round, among those who answered."""
    rounds = policy.rounds(scores, answers, None, answers != MISSING, price, None)
    return [np.full_like(answers, MISSING), *(known.copy() for known in rounds)]


def _with_prices_tried(policy: Policy, scores: Floats, answers: Integers) -> Policy:
    """Records reads and gains. A gain is the one expected, which is steadier than a count."""

    def expected(rows: Integers, known: Integers) -> Floats:
        return (policy.probabilities(scores[rows], known[rows]) * policy.rewards).max(axis=1)

    runs = []
    unread = expected(np.arange(len(scores)), np.full_like(answers, MISSING))
    for price in PRICES:
        each, run = unread.copy(), []
        for done, known in enumerate(_asked(policy, scores, answers, price)):
            reads = (known != MISSING).sum(axis=1)
            changed = np.flatnonzero((reads == done) & (done > 0))
            each[changed] = expected(changed, known)
            run.append((reads.mean(), each.mean() - unread.mean()))
        runs.append(run)
        if run[-1][0] > _MOST_READS:
            break
    longest = max(map(len, runs))
    table = np.array([run + run[-1:] * (longest - len(run)) for run in runs])
    return replace(policy, prices=PRICES[: len(runs)], reads=table[..., 0], gains=table[..., 1])
