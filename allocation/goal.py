"""What a team that asks in sequence tries to achieve, and what it may spend."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from allocation.errors import AllocationError

AIMS = ("f1", "accuracy")
DEFAULT_BUDGET, DEFAULT_PRICE = 1.0, 0.015
# A class is rare if it has less than this share of the next class's instances.
_RARE = 2 / 3


@dataclass(frozen=True)
class Goal:
    # With None, F1 if there is a `target` or a rare class, and otherwise accuracy.
    aim: str | None = None
    # The class whose F1 counts. With None, the rarest.
    target: int | None = None
    # The most reads an instance, on average.
    budget: float = DEFAULT_BUDGET
    # The least that one more read an instance must add to the aim.
    price: float = DEFAULT_PRICE
    # The most reads of any one instance. None is no limit.
    cap: int | None = None

    def __post_init__(self) -> None:
        if self.aim not in (None, *AIMS):
            raise AllocationError(f'There is no aim "{self.aim}". Choose: {", ".join(AIMS)}.')
        for name, value in (("budget", self.budget), ("price", self.price)):
            if not 0 <= value < np.inf:
                raise AllocationError(f"The {name} must be a number from 0, not {value}.")
            # NumPy's whole numbers could not be saved as JSON.
            object.__setattr__(self, name, float(value))
        if self.cap is not None:
            if not (self.cap >= 1 and self.cap % 1 == 0):
                raise AllocationError(f"The cap must be a whole number from 1, not {self.cap}.")
            object.__setattr__(self, "cap", int(self.cap))

    def settled(self, labels: ArrayLike) -> Self:
        """The same goal, with its aim and target as these labels make them."""
        target = self._f1_class(labels)
        return replace(self, aim="accuracy" if target is None else "f1", target=target)

    def _f1_class(self, labels: ArrayLike) -> int | None:
        classes, counts = np.unique(labels, return_counts=True)
        if self.aim == "accuracy" or len(classes) < 2:
            return None
        if self.target is not None:
            return int(self.target) if self.target in classes else None
        fewest, following = np.sort(counts)[:2]
        return rarest_class(labels) if self.aim == "f1" or fewest < _RARE * following else None


def rarest_class(labels: ArrayLike) -> int:
    """Of the classes that occur, the one with fewest instances; of equals, the highest."""
    classes, counts = np.unique(labels, return_counts=True)
    return int(classes[::-1][counts[::-1].argmin()])
