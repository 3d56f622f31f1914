"""Whom to ask next, when to stop and what to decide, from scores and the answers so far."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from math import floor
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allocation.assignment import Limits, assign, capacities, net_gains
from allocation.errors import AllocationError
from allocation.examples import checked_answers
from allocation.goal import Goal
from allocation.members import CLASSIFIER, MISSING
from allocation.scoring import Consultation
from allocation.sequence.answer_model import AnswerModel, Integers
from allocation.sequence.kernel import Floats
from allocation.sequence.planning import worth_of_asking

Flags = NDArray[np.bool_]

# Less than this is rounding.
_LEAST_WORTH = 1e-5


@dataclass(frozen=True)
class Policy:
    """Everything that a team needs once instances have their scores.

    A price is in units of the aim: at 0.02, one more read an instance must add two points.
    `allowed` is instances × experts, and says who may be asked about what.
    """

    model: AnswerModel
    # Its `target` is the class whose F1 is the aim, or None for accuracy.
    goal: Goal
    # What a right decision earns, for each class.
    rewards: Floats
    # How many answers each expert gave in training.
    answered: Integers
    # What asking came to in training: prices (falling) × rounds, an instance, up to that round.
    prices: Floats
    reads: Floats
    gains: Floats

    def with_budget(self, budget: float, price: float | None = None) -> Self:
        least = self.goal.price if price is None else price
        return replace(self, goal=replace(self.goal, budget=budget, price=least))

    @property
    def price(self) -> float:
        """The price that did best in training within the goal's budget, the highest of equals."""
        # New instances may want a little more or less than those of training.
        budgets = self.goal.budget * np.array([0.95, 1, 1.05])
        gains = [
            np.interp(budgets, reads, gains).mean() if price >= self.goal.price else -np.inf
            for price, reads, gains in zip(self.prices, self.reads, self.gains, strict=True)
        ]
        return max(float(self.prices[np.argmax(gains)]), self.goal.price)

    def most_reads(self, instances: int) -> int:
        return floor(self.goal.budget * instances + 1e-9)

    def probabilities(self, scores: ArrayLike, answers: ArrayLike | None = None) -> Floats:
        """Each class's probability (a column), given all of these answers."""
        return self.model.beliefs(*self._checked(scores, answers)).sum(axis=0).T

    def decide(self, scores: ArrayLike, answers: ArrayLike | None = None) -> Integers:
        """The class that best serves the aim, given all of these answers."""
        return (self.probabilities(scores, answers) * self.rewards).argmax(axis=1)

    def next_reads(
        self,
        scores: ArrayLike,
        answers: ArrayLike | None = None,
        limits: Limits | None = None,
        *,
        allowed: ArrayLike | None = None,
        most: int | None = None,
    ) -> Integers:
        """The member to ask next about each instance, or CLASSIFIER to stop and `decide`.

        Capacities, and `most` of all the experts' reads together, are what is left to spend.
        """
        scores, answers = self._checked(scores, answers)
        limits = limits or Limits()
        prices, allowed = self._offer(limits, allowed, answers.shape, self.price)
        room = capacities(limits, self.model.experts)[1:]
        return self._round(scores, answers, prices, allowed, room, most)[0]

    def consult(
        self,
        scores: ArrayLike,
        answers: ArrayLike,
        limits: Limits | None = None,
        *,
        allowed: ArrayLike | None = None,
    ) -> Consultation:
        """Asks in sequence within the budget, and looks up in `answers` only what it asks for.

        An expert who turns out to have no answer costs nothing, and the next is asked.
        """
        scores, answers = self._checked(scores, answers)
        allowed = _allowed(allowed, answers.shape)
        # An instance that nobody may be asked about lends the others no budget.
        most = self.most_reads(int(allowed.any(axis=1).sum()))
        first = np.full(len(scores), CLASSIFIER)
        known = np.full_like(answers, MISSING)
        for known in self.rounds(scores, answers, limits, allowed, self.price, most):
            begun = (first == CLASSIFIER) & (known != MISSING).any(axis=1)
            first[begun] = 1 + known[begun].argmax(axis=1)
        return Consultation(self.decide(scores, known), first, known != MISSING)

    def rounds(
        self,
        scores: Floats,
        answers: Integers,
        limits: Limits | None,
        allowed: ArrayLike | None,
        price: float,
        most: int | None,
    ) -> Iterator[Integers]:
        """Yields the answers known after each round. A round asks once about each instance."""
        limits = limits or Limits()
        prices, allowed = self._offer(limits, allowed, answers.shape, price)
        room = capacities(limits, self.model.experts)[1:]
        known, rows = np.full_like(answers, MISSING), np.arange(len(answers))
        while len(rows):
            used = (known != MISSING).sum(axis=0)
            left = None if most is None else most - int(used.sum())
            members, wanted = self._round(
                scores[rows], known[rows], prices, allowed[rows], room - used, left
            )
            if not members.any():
                return
            asked = rows[members != CLASSIFIER], members[members != CLASSIFIER] - 1
            known[asked], allowed[asked] = answers[asked], False
            rows = rows[wanted]
            yield known

    def to_json(self) -> dict[str, Any]:
        return {
            "goal": asdict(self.goal),
            "model": {name: array.tolist() for name, array in vars(self.model).items()},
            **{name: a.tolist() for name, a in vars(self).items() if isinstance(a, np.ndarray)},
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        model = AnswerModel(**{name: np.array(values) for name, values in stored["model"].items()})
        arrays = {name: np.array(stored[name]) for name in stored.keys() - {"goal", "model"}}
        return cls(model, Goal(**stored["goal"]), **arrays)

    def _round(
        self,
        scores: Floats,
        known: Integers,
        prices: Floats,
        allowed: Flags,
        room: Floats,
        most: int | None,
    ) -> tuple[Integers, Flags]:
        """Chooses a member for each instance, and marks those on which a read is worth making."""
        allowed = allowed & (known == MISSING) & (room > 0) & (most is None or most > 0)
        scarce = np.zeros(len(room), bool)
        while True:
            worth = worth_of_asking(
                self.model, self.rewards, scores, known, prices, allowed, scarce, self.goal.cap
            )
            net = np.column_stack([np.full(len(worth), _LEAST_WORTH), worth])
            members = assign(net, Limits([None if np.isinf(n) else int(n) for n in room]))
            # A plan that counts on an expert who fills up in this round cannot be carried out.
            full = np.bincount(members, minlength=net.shape[1])[1:] >= np.maximum(room, 1)
            if not (full & ~scarce).any():
                break
            scarce |= full
        if most is not None:
            chosen = np.where(members == CLASSIFIER, -np.inf, net[np.arange(len(net)), members])
            members[np.argsort(-chosen, kind="stable")[max(most, 0) :]] = CLASSIFIER
        return members, np.asarray((worth > _LEAST_WORTH).any(axis=1))

    def _offer(
        self, limits: Limits, allowed: ArrayLike | None, shape: tuple[int, ...], price: float
    ) -> tuple[Floats, Flags]:
        """Each expert's price, and who may be asked about what."""
        prices = price - net_gains(np.zeros((1, 1 + shape[1])), limits, None)[0, 1:]
        # Nothing is known of an expert who never answered.
        return prices, _allowed(allowed, shape) & np.isfinite(prices) & (self.answered > 0)

    def _checked(self, scores: ArrayLike, answers: ArrayLike | None) -> tuple[Floats, Integers]:
        scores, model = np.asarray(scores, np.float32), self.model
        width = 2 * model.classes + model.experts
        if scores.shape[1:] != (width,) or not np.isfinite(scores).all():
            raise AllocationError(f"Each instance needs the {width} scores that its team gave it.")
        if answers is None:
            return scores, np.full((len(scores), model.experts), MISSING)
        answers = checked_answers(answers, len(scores), model.experts)
        if (highest := answers.max(initial=0)) >= model.classes:
            raise AllocationError(
                f"Class {highest} occurs, but classes are 0 to {model.classes - 1}."
            )
        return scores, answers


def _allowed(allowed: ArrayLike | None, shape: tuple[int, ...]) -> Flags:
    allowed = np.ones(shape, bool) if allowed is None else np.asarray(allowed, bool)
    if allowed.shape != shape:
        raise AllocationError(f"`allowed` is {allowed.shape}, but the answers are {shape}.")
    return allowed
