"""Joining marks into clusters, closest first, for many groups of readers at once.

`pairs` lists the marks that may join, closest first, and `present` is group × mark.
"""

from collections.abc import Callable, Iterator

import numpy as np

from studyapp.analysis.data import Array
from studyapp.analysis.matching.marks_to_truth import how_many

# So many stay in the processor's cache.
_MARKS_AT_ONCE = 2**17
# Ever fewer of the later pairs have anything left to join, so each stretch is longer than the last.
_FIRST_STRETCH, _GROWTH = 64, 1.25
# These bound the memory.
_MOST_IN_A_STRETCH, _MOST_MARKS = 2**21, 2**19
# Below so many in all groups together, plain loops are quicker than NumPy.
FEW_PAIRS = 10_000


def nearer_side(pairs: Array, present: Array, first: Array, second: Array) -> Array:
    """Group × mark: whether it ends with `second`, if only that and `first` are kept apart.

    Two trees grow from them as in Prim's algorithm, a mark a step in all groups at once.
    """
    # NumPy finds the least of a row twice as fast if the row fills whole vectors.
    asked, marks = present.shape[1], -(-present.shape[1] // 16) * 16
    present = np.hstack([present, np.zeros((len(present), marks - asked), bool)])
    # A step that is not among the pairs comes last, and the caller refuses its result.
    rank = np.full((marks, marks), len(pairs), np.int32)
    rank[tuple(pairs.T)] = rank[tuple(pairs.T[::-1])] = np.arange(len(pairs))
    # A step's last bit is the tree that it starts from.
    steps = np.vstack([2 * rank, 2 * rank + 1])
    sizes, side = how_many(present), np.zeros(present.shape, bool)
    order = np.argsort(-sizes, kind="stable")
    for some in np.array_split(order, present.size // _MARKS_AT_ONCE + 1):
        # A mark that is absent or has joined is below 0. No step lowers it, and unsigned it is
        # never the nearest.
        nearest = np.minimum(steps[first[some]], steps[marks + second[some]])
        nearest |= present.take(some, axis=0).view(np.int8) - np.int8(1)
        rows, flat = np.arange(len(some)) * marks, nearest.ravel()
        flat[rows + first[some]], flat[rows + second[some]] = ~0, ~1
        for count in np.searchsorted(-sizes[some], -np.arange(2, sizes[some].max(initial=0))):
            best = nearest[:count]
            mark = best.view(np.uint32).argmin(axis=1)
            tree = flat[place := rows[:count] + mark] & 1
            flat[place] = ~tree
            np.minimum(best, steps.take(mark + marks * tree, axis=0), out=best)
        side[some] = nearest == ~1
    return side[:, :asked]


def join_pairs(pairs: Array, apart: Array, present: Array) -> Array:
    """Group × mark: its cluster's number, from 0. No cluster has two marks that are `apart`."""
    return in_steps(lambda some: _join_many(pairs, apart, some), present, _MOST_MARKS)


def join_few(pairs: Array, apart: Array, present: Array) -> Array:
    """As `join_pairs`, one group after another."""
    rivals = [int.from_bytes(row, "little") for row in np.packbits(apart, 1, "little")]
    usable = present[:, pairs[:, 0]] & present[:, pairs[:, 1]]
    labels = [_join_one_group(pairs[own].tolist(), rivals) for own in usable]
    return _numbered(np.where(present, labels, -1), present)


def _join_one_group(pairs: list[list[int]], rivals: list[int]) -> list[int]:
    """Each mark's label. Its `rivals` are a set of bits."""
    label = list(range(len(rivals)))
    members = [[mark] for mark in label]
    inside, barred = [1 << mark for mark in label], rivals.copy()
    for one, other in pairs:
        if (kept := label[one]) != (lost := label[other]) and not barred[kept] & inside[lost]:
            inside[kept] |= inside[lost]
            barred[kept] |= barred[lost]
            members[kept] += members[lost]
            for mark in members[lost]:
                label[mark] = kept
    return label


def _join_many(pairs: Array, apart: Array, present: Array) -> Array:
    """As `_join_one_group`, with all groups in step."""
    clusters, groups, start = _Clusters(apart, present), np.arange(len(present)), 0
    while start < len(pairs) and len(groups):
        end = min(int(start * _GROWTH), start + _MOST_IN_A_STRETCH // len(groups)) + _FIRST_STRETCH
        group, ends = clusters.joinable(groups, pairs[start:end].T)
        for turn in _in_turns(group):
            clusters.join(group[turn], ends.take(turn, axis=1))
        # A group that has just joined two clusters seldom has its last ones.
        is_done = np.ones(len(present), bool)
        is_done[group] = False
        is_done[clusters.unfinished(groups[is_done[groups]])] = False
        groups, start = groups[~is_done[groups]], end
    return _numbered(clusters.label, present)


def _numbered(label: Array, present: Array) -> Array:
    """From each cluster's label, which is one of its marks, to its number."""
    number = np.cumsum(label == np.arange(label.shape[1]), axis=1, dtype=np.int16) - 1
    return number[np.arange(len(label))[:, None], label * present] * present


class _Clusters:
    """Each group's clusters so far."""

    def __init__(self, apart: Array, present: Array) -> None:
        groups, self.marks = present.shape
        kind = np.min_scalar_type(self.marks).type
        self.absent = kind(np.iinfo(kind).max)
        self.own = np.arange(self.marks, dtype=kind)
        self.label = self.own | ~present * self.absent
        # Sets of bits, as word × group and label. Only a mark that has a rival needs a bit.
        disputed = apart.any(axis=0)
        self.inside = np.tile(_bits(np.eye(self.marks, dtype=bool)[:, disputed]).T, groups)
        self.barred = np.tile(_bits(apart[:, disputed]).T, groups)
        # The two clusters that were last kept apart. Most later pairs are of the same two.
        self.refused = np.full((2, groups), self.absent)

    def joinable(self, groups: Array, ends: Array) -> tuple[Array, Array]:
        """Of pairs as 2 × pair: each one that a group could join now, sorted by group."""
        one, other = self.label.take(groups, axis=0).T.copy().take(ends, axis=0)
        low, high = np.minimum(one, other), np.maximum(one, other)
        known_low, known_high = self.refused[:, groups]
        places = np.flatnonzero(
            (low != high) & (high != self.absent) & ((low != known_low) | (high != known_high))
        )
        pair = places // len(groups)
        group, low, high = groups[places - pair * len(groups)], low.take(places), high.take(places)
        clash = self._clash(group * self.marks + low, group * self.marks + high)
        stays, free = clash.nonzero()[0], (~clash).nonzero()[0]
        self.refused[:, group[stays]] = low[stays], high[stays]
        # Small integers sort many times as fast.
        free = free[group[free].astype(np.min_scalar_type(groups[-1])).argsort(kind="stable")]
        return group[free], ends.take(pair[free], axis=1)

    def join(self, group: Array, ends: Array) -> None:
        """Joins the clusters of two marks in each group, unless they are one or are kept apart."""
        row = group * self.marks
        kept, lost = self.label.take(row + ends)
        joins = ((kept != lost) > self._clash(row + kept, row + lost)).nonzero()[0]
        group, row, kept, lost = group[joins], row[joins], kept[joins], lost[joins]
        into, out_of = row + kept, row + lost
        for word in (*self.inside, *self.barred):
            word[into] |= word[out_of]
        old = self.label.take(group, axis=0)
        self.label[group] = old ^ (old == lost[:, None]) * (kept ^ lost)[:, None]

    def unfinished(self, groups: Array) -> Array:
        """Those in which some two clusters are not kept apart."""
        row, label = np.divmod(np.flatnonzero(self.label[groups] == self.own), self.marks)
        places, is_open, gap = groups[row] * self.marks + label, np.zeros(len(groups), bool), 1
        while len(at := np.flatnonzero((row[gap:] == row[:-gap]) & ~is_open[row[gap:]])):
            is_open[row[at[~self._clash(places[at], places[at + gap])]]] = True
            gap += 1
        return groups[is_open]

    def _clash(self, one: Array, other: Array) -> Array:
        return np.asarray((self.barred.take(one, 1) & self.inside.take(other, 1)).any(axis=0))


def _in_turns(group: Array) -> Iterator[Array]:
    """From sorted numbers, the places of the first of each, then of the second, and so on."""
    is_last = np.diff(group, append=-1) != 0
    places = np.flatnonzero(np.roll(is_last, 1))
    while len(places):
        yield places
        places = places[~is_last[places]] + 1


def in_steps(work: Callable[[Array], Array], rows: Array, most: int = _MARKS_AT_ONCE) -> Array:
    """As `work` on all the rows, but on about `most` of their values at a time."""
    step = max(most // rows.shape[1], 1)
    return np.concatenate([work(rows[at : at + step]) for at in range(0, len(rows), step)])


def distinct_rows(flags: Array) -> tuple[Array, Array]:
    """Where each different row first stands, and which of those every row is."""
    words = _bits(flags)
    keys = words if words.shape[1] == 1 else words.view(f"V{words.shape[1] * 8}")
    return np.unique(keys[:, 0], return_index=True, return_inverse=True)[1:]


def _bits(rows: Array) -> Array:
    """Rows of flags, as rows of 64-bit words."""
    packed = np.packbits(rows, axis=1)
    words = np.zeros((len(rows), -(-packed.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words
