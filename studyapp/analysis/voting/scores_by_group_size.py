"""Majority votes of groups of each size, scored and summarised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from studyapp.analysis.data import Array
from studyapp.analysis.inference.interval import Estimate
from studyapp.analysis.matching.cell_map import CellMap
from studyapp.analysis.measures import rates
from studyapp.analysis.measures.rates import CountArrays
from studyapp.analysis.measures.reliance_rair_rsr import (
    EVENT_KINDS,
    RELIANCE,
    reliance,
)
from studyapp.analysis.method import Method
from studyapp.analysis.voting.majority_vote import count_votes
from studyapp.analysis.voting.reader_groups import Draw, Pool, union

# Groups times cases, and groups times readers.
_COUNTS_AT_ONCE = 2**22
SMALLEST_POOL = 3

# A metric and the number of its set of readings. Reliance belongs to set 1.
Measure = tuple[str, int]


@dataclass(frozen=True, eq=False)
class GroupScores:
    draw: Draw
    values: dict[Measure, Array]  # one for each group
    means: dict[Measure, Estimate]
    events: dict[str, Array]  # the eight rows of reliance, for each group


@dataclass(eq=False)
class Voting:
    """Scores by group size; 1 is the single reader."""

    correctness: dict[int, GroupScores] = field(default_factory=dict)
    reliance: dict[int, GroupScores] = field(default_factory=dict)
    # The single readers whom the groups in `reliance` are compared with.
    reliance_baseline: dict[int, GroupScores] = field(default_factory=dict)

    def of(self, metric: str) -> dict[int, GroupScores]:
        return self.reliance if metric in RELIANCE else self.correctness

    def __or__(self, larger: "Voting") -> "Voting":
        return Voting(
            self.correctness | larger.correctness,
            self.reliance | larger.reliance,
            self.reliance_baseline | larger.reliance_baseline,
        )

    def baseline(self, metric: str, k: int) -> GroupScores:
        return self.reliance_baseline[k] if metric in RELIANCE else self.correctness[1]


def vote_groups(
    cell_map: CellMap,
    case_of_image: Array,
    method: Method,
    readers: Pool,
    pools: Sequence[Pool] | None,
    sizes: Sequence[int],
) -> Voting:
    """Votes groups of each size. Reliance needs `pools` of readers with one usual sensitivity."""
    voting = Voting()
    wanted: list[tuple[dict[int, GroupScores], int, tuple[int, tuple[Pool, ...]]]] = [
        (voting.correctness, k, (k, (readers,))) for k in sizes if k <= len(readers)
    ]
    if pools is not None:
        pooled = union(method.pools_for(pools, SMALLEST_POOL))
        singles = (pooled or readers) if method.is_published else readers
        wanted.append((voting.reliance, 1, (1, (singles,))))
        for k in sizes:
            if k > 1 and (usable := method.pools_for(pools, k)):
                same = singles if method.is_published else union(usable)
                wanted.append((voting.reliance, k, (k, usable)))
                wanted.append((voting.reliance_baseline, k, (1, (same,))))
    keys = list(dict.fromkeys(key for _, _, key in wanted))
    draws = [method.draw(from_pools, k, len(cell_map.read)) for k, from_pools in keys]
    scored = {}
    for draw, counts in _counts_by_draw(cell_map, draws, case_of_image, method):
        scored[draw.k, draw.pools] = score(counts, draw, method)
    for results, k, key in wanted:
        results[k] = scored[key]
    return voting


def _counts_by_draw(
    cell_map: CellMap, draws: Sequence[Draw], case_of_image: Array, method: Method
) -> Iterator[tuple[Draw, CountArrays]]:
    """Each draw with its counts. Small draws are voted together, which is quicker."""
    for by_case in (True, False):
        alike = [draw for draw in draws if method.needs_cases(draw.k) == by_case]
        column = case_of_image * by_case
        widest = max(column.max() + 1, len(cell_map.read))
        batch_of = np.cumsum([len(draw.members) for draw in alike]) * widest // _COUNTS_AT_ONCE
        for number in np.unique(batch_of):
            batch = [alike[index] for index in np.flatnonzero(batch_of == number).tolist()]
            members = np.concatenate([draw.members for draw in batch])
            counts, start = count_votes(cell_map, members, column, method.rule), 0
            for draw in batch:
                rows = slice(start, start := start + len(draw.members))
                yield draw, {name: count[rows] for name, count in counts.items()}


def measures(counts: CountArrays) -> dict[Measure, rates.Rate]:
    return dict(_each_measure(counts))


def _each_measure(counts: CountArrays) -> Iterator[tuple[Measure, rates.Rate]]:
    """One at a time, as each holds two numbers for every group and case."""
    for number in range(2 if "tp1" in counts else 1):
        for metric in rates.CORRECTNESS:
            yield (metric, number), rates.correctness_of(counts, number, metric)
    if "tp1" in counts:
        yield from (((name, 1), rate) for name, rate in reliance(counts).items())


def score(counts: CountArrays, draw: Draw, method: Method) -> GroupScores:
    totals = {
        name: rates.leave_cases_out(count).astype(count.dtype)
        if method.needs_cases(draw.k)
        else count.sum(axis=-1, keepdims=True)
        for name, count in counts.items()
    }
    values, means = {}, {}
    for measure, rate in _each_measure(totals):
        values[measure], means[measure] = rate.value[:, 0].copy(), method.mean(rate, draw)
    events = {row: totals[row][:, 0].copy() for row in EVENT_KINDS if row in totals}
    return GroupScores(draw, values, means, events)
