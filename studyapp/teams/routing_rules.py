"""What a routed stage needs of its team: whom to ask about a cell, and what answers come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol


class Route(StrEnum):
    """Where a cell goes first if readers have room. If none has, the classifier decides it."""

    CLASSIFIER = "classifier"
    READER = "reader"
    # Only stages that release 0.1.0 shared out have these two.
    SHARE = "share"
    VOTE = "vote"


@dataclass(frozen=True)
class Cell:
    """A routed cell as it stands. Readers are numbered from 0, in the order of their queues."""

    route: str
    # That it is the target, according to the classifier alone.
    probability: float
    # Of being right: the classifier's, then each reader's.
    chances: Sequence[float]
    scores: Sequence[float]
    # In order of arrival.
    answers: Mapping[int, bool]
    # The readers in whose queues it is.
    waits_for: frozenset[int] = frozenset()


class Standing(NamedTuple):
    result: bool
    # How many of the answers, from the first, went into the result.
    counted: int
    # How many more are wanted now, whether or not anyone has room.
    wanted: int
    # That it is the target, given the answers. None from a rule that does not weigh them.
    probability: float | None = None
    # Whether it has had the most reads that one cell may have.
    capped: bool = False


class Rule(Protocol):
    def wants_readers(self, cells: Sequence[Cell]) -> list[bool]:
        """For cells that have no route yet."""

    def standings(self, cells: Sequence[Cell]) -> list[Standing]: ...

    def most_reads(self, cells: int) -> int | None: ...

    def share_out(
        self, cells: Sequence[Cell], room: Sequence[int], most: int | None
    ) -> list[tuple[int, int]]:
        """Gives (cell, reader) pairs, for cells that want more answers than they wait for."""


def majority(votes: Sequence[bool]) -> bool | None:
    """None without votes, or on a tie."""
    lead = 2 * sum(votes) - len(votes)
    return lead > 0 if lead else None
