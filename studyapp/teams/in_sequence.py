"""The rule of a routed stage: one reader at a time, while a further read is worth its price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from allocation.assignment import Limits
from allocation.members import CLASSIFIER, MISSING
from allocation.sequence.policy import Policy
from studyapp.analysis.data import Array
from studyapp.teams.routing_rules import Cell, Route, Standing

# A cell's scores are this many for its classes, and then one for each reader.
CLASS_SCORES = 4


def scores_among(scores: Array, readers: Sequence[int]) -> Array:
    return scores[:, [*range(CLASS_SCORES), *(CLASS_SCORES + reader for reader in readers)]]


@dataclass(frozen=True)
class InSequence:
    policy: Policy

    def among(self, readers: Sequence[int]) -> Self:
        """The same rule for some of the team's readers, who are numbered anew in this order."""
        columns = list(readers)
        return self._with(self.policy.model.coefficients[:, columns], self.policy.answered[columns])

    def without(self, reader: int) -> Self:
        """Forgets all that was learnt of a reader, who keeps their number and is never asked."""
        coefficients, answered = self.policy.model.coefficients.copy(), self.policy.answered.copy()
        coefficients[:, reader], answered[reader] = 0, 0
        return self._with(coefficients, answered)

    def wants_readers(self, cells: Sequence[Cell]) -> list[bool]:
        if not cells:
            return []
        return (self.policy.next_reads(*self._arrays(cells)) != CLASSIFIER).tolist()

    def standings(self, cells: Sequence[Cell]) -> list[Standing]:
        if not cells:
            return []
        arrays = self._arrays(cells)
        results, likely = self.policy.decide(*arrays), self.policy.probabilities(*arrays)[:, 1]
        rows = [row for row, cell in enumerate(cells) if cell.route != Route.CLASSIFIER]
        wanted = dict(zip(rows, self.wants_readers([cells[row] for row in rows]), strict=True))
        cap, counts = self.policy.goal.cap or np.inf, [len(cell.answers) for cell in cells]
        return [
            Standing(bool(results[n]), count, int(wanted.get(n, 0)), float(likely[n]), count >= cap)
            for n, count in enumerate(counts)
        ]

    def most_reads(self, cells: int) -> int:
        return self.policy.most_reads(cells)

    def share_out(
        self, cells: Sequence[Cell], room: Sequence[int], most: int | None
    ) -> list[tuple[int, int]]:
        if not cells:
            return []
        members = self.policy.next_reads(*self._arrays(cells), Limits(capacity=room), most=most)
        return [(row, m - 1) for row, m in enumerate(members.tolist()) if m != CLASSIFIER]

    def _arrays(self, cells: Sequence[Cell]) -> tuple[Array, Array]:
        answers = np.full((len(cells), self.policy.model.experts), MISSING)
        for row, cell in zip(answers, cells, strict=True):
            row[list(cell.answers)] = list(cell.answers.values())
        return np.array([cell.scores for cell in cells]), answers

    def _with(self, coefficients: Array, answered: Array) -> Self:
        model = replace(self.policy.model, coefficients=coefficients)
        return replace(self, policy=replace(self.policy, model=model, answered=answered))
