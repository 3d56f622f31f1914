"""Which marks are of the same cell, decided from the marks alone.

Pairs of marks are taken closest first. Their clusters join if no reader would appear twice and all
members stay within the radius of each other, so marks do not chain across neighbouring cells.
A reader's second click on the same spot joins nothing.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from studyapp.analysis.data import Array
from studyapp.analysis.matching.marks_to_truth import SLACK_PX, PointSets
from studyapp.domain.errors import InputError

MOST_IN_A_CHAIN = 3000
_PAIRS_AT_ONCE = 64
_MARKS_AT_ONCE = 2**18
# As a share of the radius. It is 5 µm by default, which is too close for two nuclei.
SAME_SPOT = 1 / 3


def components(xy: Array, link_px: float) -> list[Array]:
    """Sets of points that are joined by steps of at most `link_px`."""
    if not len(xy):
        return []
    labels = _boxes_apart(xy, link_px := link_px + SLACK_PX)
    order, starts = _runs(labels)
    sides = np.maximum.reduceat(xy[order], starts) - np.minimum.reduceat(xy[order], starts)
    # The many marks on one cell have too many pairs to list, and their box shows that they join.
    if len(wide := np.flatnonzero((np.hypot(*sides.T) > link_px)[labels])):
        pairs = KDTree(xy[wide]).query_pairs(link_px, output_type="ndarray")
        graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (len(wide),) * 2)
        labels[wide] = len(starts) + connected_components(graph, directed=False)[1]
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    labels = first[labels]
    if (sizes := np.bincount(labels)).max() > MOST_IN_A_CHAIN:
        x, y = xy[labels == sizes.argmax()][0]
        raise InputError(
            f"{sizes.max():,} points of one image, from ({x:g}, {y:g}) on, run together at the "
            f"match radius; the limit is {MOST_IN_A_CHAIN:,}. Check mpp, or lower radius_um in "
            "study.toml."
        )
    order, starts = _runs(labels)
    return [order[start:end] for start, end in pairwise([*starts.tolist(), len(xy)])]


def _boxes_apart(xy: Array, gap_px: float) -> Array:
    """Numbers the points by where they lie between wider gaps, first across and then down."""
    labels = np.zeros(len(xy), int)
    for along in xy.T:
        order = np.lexsort((along, labels))
        places, boxes = along[order], labels[order]
        is_new = (places[1:] - places[:-1] > gap_px) | (boxes[1:] != boxes[:-1])
        labels[order[1:]] = is_new.cumsum()
    return labels


def _runs(labels: Array) -> tuple[Array, Array]:
    """The order that sorts the labels, and where each one starts in it."""
    sizes = np.bincount(labels)
    return np.argsort(labels, kind="stable"), (sizes.cumsum() - sizes)[sizes > 0]


class MarkCluster:
    """Marks that lie close together, ready to be clustered for any groups of their readers."""

    def __init__(self, xy: Array, owner: Array, radius_px: float) -> None:
        # Equal distances are taken in order of position, so names and row order decide nothing.
        self.order = np.lexsort((xy[:, 1], xy[:, 0]))
        self.xy, self.owner = xy[self.order], owner[self.order]
        self.readers, own = np.unique(owner, return_counts=True)
        self.most_of_one_reader = int(own.max())
        distance = cdist(self.xy, self.xy)
        self.apart = (distance > radius_px + SLACK_PX) | (self.owner[:, None] == self.owner)
        np.fill_diagonal(self.apart, False)
        self.is_one_cell = not self.apart.any()

    @cached_property
    def _pairs(self) -> Array:
        """Those that may join, closest first."""
        first, second = np.nonzero(np.triu(~self.apart, 1))
        order = np.argsort(cdist(self.xy, self.xy)[first, second], kind="stable")
        return np.column_stack([first[order], second[order]]).astype(np.int32)

    def vote(self, members: Array, needed: Array) -> PointSets:
        """Each group's clusters with at least `needed` readers, each at the mean of its marks."""
        groups = len(members)
        if not len(able := np.flatnonzero(needed <= len(self.readers))):
            return PointSets(np.zeros((groups, 0, 2)), np.zeros((groups, 0), bool))
        present = members.T[self.owner].T[able]
        sums = present @ np.column_stack([np.ones(len(self.xy)), self.xy])
        enough = np.flatnonzero(sums[:, 0] >= needed[able])
        able, present, sums = able[enough], present[enough], sums[enough, None]
        if len(split := np.flatnonzero(self._in_dispute(present))):
            _, first, version = np.unique(
                _keys(present[split]), return_index=True, return_inverse=True
            )
            parts = self._largest_first(present[split[first]], needed[able[split]].min())
            sums = np.pad(sums, ((0, 0), (0, parts.shape[1] - 1), (0, 0)))
            sums[split] = parts[version]
        won = sums[..., 0] >= needed[able, None]
        width = int(won.any(axis=0).sum())
        voted = PointSets(np.zeros((groups, width, 2)), np.zeros((groups, width), bool))
        voted.xy[able] = sums[:, :width, 1:] / np.maximum(sums[:, :width, :1], 1)
        voted.present[able] = won[:, :width]
        return voted

    def _largest_first(self, present: Array, least: int) -> Array:
        """Group × cluster × its size and its sums of x and y. None below `least` need be there."""
        group, mark = np.divmod(np.flatnonzero(present), len(self.xy))
        slot = group * len(self.xy) + self._disputed_labels(present)[present]
        sizes = np.bincount(slot)
        kept = np.flatnonzero(sizes >= least)
        kept = kept[np.lexsort((-sizes[kept], kept // len(self.xy)))]
        whose = kept // len(self.xy)
        place = np.arange(len(kept)) - np.searchsorted(whose, whose)
        parts = np.zeros((len(present), place.max(initial=0) + 1, 3))
        sums = (np.bincount(slot, axis[mark])[kept] for axis in self.xy.T)
        parts[whose, place] = np.column_stack([sizes[kept], *sums])
        return parts

    def labels(self, present: Array) -> Array:
        """Group × mark: marks of one cluster share a number."""
        labels = np.zeros(present.shape, np.int32)
        if (in_dispute := self._in_dispute(present)).any():
            labels[in_dispute] = self._disputed_labels(present[in_dispute])
        return labels

    def _in_dispute(self, present: Array) -> Array:
        """For each group: whether some two of its marks are kept apart."""
        if self.is_one_cell:
            return np.zeros(len(present), bool)
        disputed = self.apart.any(axis=0)
        weights = present[:, disputed].astype(np.float32)
        rivals = weights @ self.apart[disputed][:, disputed].astype(np.float32)
        return np.einsum("gm,gm->g", rivals, weights) > 0

    def _most_of_one_reader(self, present: Array) -> Array:
        of_reader = (self.readers[:, None] == self.owner).astype(np.float32)
        of_reader = of_reader[of_reader.sum(axis=1) > 1]
        return (of_reader @ present.T.astype(np.float32)).max(axis=0, initial=1)

    def _disputed_labels(self, present: Array) -> Array:
        """Keeps just two marks apart at first. If that parts all who must be, the rest is idle."""
        labels = np.zeros(present.shape, np.int16)
        is_open = self._most_of_one_reader(present) > 2
        if len(two := np.flatnonzero(~is_open)):
            own = present[two]
            first, second = self._furthest_rivals(own)
            side = self._nearer_side(own, first, second)
            labels[two] = np.where(side, second[:, None], first[:, None])
            is_open[two] = self._in_dispute(own & side) | self._in_dispute(own & ~side)
        if is_open.any():
            labels[is_open] = self._join_pairs(present[is_open])
        return labels

    def _furthest_rivals(self, present: Array) -> tuple[Array, Array]:
        """In each group, the mark that is kept apart from most, and the furthest of those."""
        disputed = np.flatnonzero(self.apart.any(axis=0))
        apart, xy = self.apart[disputed][:, disputed], self.xy[disputed]
        weights = present[:, disputed].astype(np.float32)
        first = ((weights @ apart.astype(np.float32)) * weights).argmax(axis=1)
        reach = np.where(apart, 1 + cdist(xy, xy), 0).astype(np.float32)
        return disputed[first], disputed[(reach[first] * weights).argmax(axis=1)]

    def _nearer_side(self, present: Array, first: Array, second: Array) -> Array:
        """Group × mark: whether it ends with `second`, if only that and `first` are kept apart.

        Two trees grow from them as in Prim's algorithm, a mark a step in all groups at once.
        """
        marks, pairs = len(self.xy), self._pairs
        kind = np.uint16 if len(pairs) < 2**16 - 2 else np.uint32
        never = np.iinfo(kind).max
        # A step between marks that are kept apart comes last, and the caller refuses its result.
        rank = np.full((marks, marks), len(pairs), kind)
        rank[tuple(pairs.T)] = rank[tuple(pairs.T[::-1])] = np.arange(len(pairs))
        ends = np.append(pairs.sum(axis=1), 0)
        sizes = present.sum(axis=1)
        side = np.zeros(present.shape, bool)
        order = np.argsort(-sizes, kind="stable")
        for some in np.array_split(order, present.size // _MARKS_AT_ONCE + 1):
            rows = np.arange(len(some)) * marks
            closed, own = ~present[some] * kind(never), np.zeros((len(some), marks), bool)
            closed.put([rows + first[some], rows + second[some]], never)
            own.put(rows + second[some], True)
            nearest = np.minimum(rank[first[some]], rank[second[some]]) | closed
            for count in np.searchsorted(-sizes[some], -np.arange(2, sizes[some].max(initial=0))):
                best, at = nearest[:count], rows[:count]
                mark = best.argmin(axis=1)
                parent = np.maximum(ends.take(best.take(at + mark)) - mark, 0)
                own.put(at + mark, own.take(at + parent))
                closed.put(at + mark, never)
                np.minimum(best, rank.take(mark, axis=0), out=best)
                best |= closed[:count]
            side[some] = own
        return side

    def _join_pairs(self, present: Array) -> Array:
        """Joins pairs, closest first, in all groups at once. Bit sets go by a cluster's label."""
        groups, marks = present.shape
        label = np.tile(np.arange(marks, dtype=np.int16), (groups, 1))
        # Only marks that are kept apart from some other need a bit in the sets.
        disputed = self.apart.any(axis=0)
        inside = np.tile(_bits(np.eye(marks, dtype=bool)[:, disputed]), (groups, 1))
        barred = np.tile(_bits(self.apart[:, disputed]), (groups, 1))
        # A group is done once it has two clusters, or as few as one of its readers has marks.
        joins_left = present.sum(axis=1) - np.maximum(self._most_of_one_reader(present), 2)
        for start in range(0, len(self._pairs), _PAIRS_AT_ONCE):
            if not len(open_groups := np.flatnonzero(joins_left)):
                break
            firsts, seconds = self._pairs[start : start + _PAIRS_AT_ONCE].T
            has, now = present[open_groups].T.copy(), label[open_groups].T.copy()
            unjoined = has[firsts] & has[seconds] & (now[firsts] != now[seconds])
            for pair in np.flatnonzero(unjoined.any(axis=1)):
                row = open_groups[unjoined[pair]] * marks
                kept, lost = label.take(row + firsts[pair]), label.take(row + seconds[pair])
                clash = barred.take(row + kept, axis=0) & inside.take(row + lost, axis=0)
                if len(joins := np.flatnonzero((kept != lost) & ~clash.any(axis=1))):
                    row, kept, lost = row[joins], kept[joins], lost[joins]
                    inside[row + kept] |= inside[row + lost]
                    barred[row + kept] |= barred[row + lost]
                    old = label.take(group := row // marks, axis=0)
                    label[group] = old + (old == lost[:, None]) * (kept - lost)[:, None]
                    joins_left[group] -= 1
        return label


def _bits(rows: Array) -> Array:
    padded = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)


def _keys(rows: Array) -> Array:
    words = _bits(rows)
    return words[:, 0] if words.shape[1] == 1 else words.view(f"V{words.shape[1] * 8}")[:, 0]


def is_one_cell(xy: Array, owner: Array, radius_px: float) -> bool:
    """Whether no owner has two of the points, and all are within the radius of each other."""
    return len(xy) < 2 or (len(set(owner.tolist())) == len(xy) and pdist(xy).max() <= radius_px)


def repeated_marks(xy: Array, owner: Array, radius_px: float) -> Array:
    """The positions in `xy` of second clicks: on the spot of the owner's mark further left."""
    order = np.lexsort((xy[:, 1], xy[:, 0], owner))
    whose, places, reach = owner[order], xy[order], SAME_SPOT * radius_px + SLACK_PX
    is_repeat = np.zeros(len(xy), bool)
    for back in range(1, len(xy)):
        offset = places[back:] - places[:-back]
        if not (close := (whose[back:] == whose[:-back]) & (offset[:, 0] <= reach)).any():
            break
        is_repeat[order[back:][close & (np.hypot(*offset.T) <= reach)]] = True
    return np.flatnonzero(is_repeat)


def nearby_marks(xy: Array, owner: Array, radius_px: float) -> list[Array]:
    """The positions in `xy` of marks that may end in one cluster.

    A repeated click stands alone. Otherwise each of the two would gather some of the other
    readers' marks, and a cell that nearly everyone marked could lose the vote.
    """
    if is_one_cell(xy, owner, radius_px):
        return [np.arange(len(xy))] if len(xy) else []
    repeated = repeated_marks(xy, owner, radius_px)
    rest = np.delete(np.arange(len(xy)), repeated)
    return [*(rest[part] for part in components(xy[rest], radius_px)), *repeated[:, None]]


def clusters(xy: Array, owner: Array, radius_px: float) -> list[Array]:
    """The positions in `xy` of each candidate's marks, with every owner taking part."""
    found = []
    for part in nearby_marks(xy, owner, radius_px):
        if is_one_cell(xy[part], owner[part], radius_px):
            part = part[np.lexsort(xy[part].T[::-1])]
            found.append(part)
            continue
        nearby = MarkCluster(xy[part], owner[part], radius_px)
        labels = nearby.labels(np.ones((1, len(part)), bool))[0]
        found += [part[nearby.order[labels == label]] for label in np.unique(labels)]
    return sorted(found, key=lambda marks: tuple(xy[marks].mean(axis=0)))
