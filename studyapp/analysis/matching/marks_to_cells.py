"""Which marks are of the same cell, decided from the marks alone.

Pairs of marks are taken closest first. Their clusters join if no reader would appear twice and all
members stay within the radius of each other, so marks do not chain across neighbouring cells.
A reader's second click on the same spot joins nothing.
"""

from collections.abc import Callable
from itertools import pairwise
from math import hypot

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from studyapp.analysis.data import Array
from studyapp.analysis.matching.joining import (
    FEW_MARKS,
    MARKS_AT_ONCE,
    distinct_rows,
    join_few,
    join_pairs,
    nearer_side,
)
from studyapp.analysis.matching.marks_to_truth import SLACK_PX, PointSets, how_many
from studyapp.domain.errors import InputError

MOST_IN_A_CHAIN = 3000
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
        self.readers, self.marks_of_each = np.unique(owner, return_counts=True)
        distance = cdist(self.xy, self.xy)
        self.apart = (distance > radius_px + SLACK_PX) | (self.owner[:, None] == self.owner)
        np.fill_diagonal(self.apart, False)
        self.is_one_cell = not self.apart.any()
        if not self.is_one_cell:
            rank = self.apart.sum(axis=0).argsort(kind="stable").argsort()
            # Few marks, among which is one of every two that are kept apart.
            self._contested = np.flatnonzero((self.apart & (rank[:, None] > rank)).any(axis=1))
            self._disputed = np.flatnonzero(self.apart.any(axis=0))

    def _pairs(self) -> Array:
        """Those that may join, closest first. Kept, they would be most of a study's memory."""
        first, second = np.nonzero(np.triu(~self.apart, 1))
        order = _stable_order(cdist(self.xy, self.xy)[first, second])
        return np.column_stack([first[order], second[order]])

    def vote(self, members: Array, needed: Array) -> PointSets:
        """Each group's clusters with at least `needed` readers, each at the mean of its marks."""
        groups = len(members)
        if not (is_able := needed <= len(self.readers)).any():
            return PointSets(np.zeros((groups, 0, 2)), np.zeros((groups, 0), bool))
        able = slice(None) if is_able.all() else np.flatnonzero(is_able)
        present, needed = members[able].take(self.owner, axis=1), needed[able]
        sums = self._sums(present)[:, None]
        if len(split := np.flatnonzero((sums[:, 0, 0] >= needed) & self._in_dispute(present))):
            first, version = distinct_rows(present.take(split, axis=0))
            parts = self._largest_first(present.take(split[first], axis=0), needed[split].min())
            sums = np.hstack([sums, np.zeros((len(sums), parts.shape[1] - 1, 3))])
            sums[split] = parts[version]
        won = sums[..., 0] >= needed[:, None]
        width = np.count_nonzero(won.any(axis=0))
        voted = PointSets(np.zeros((groups, width, 2)), np.zeros((groups, width), bool))
        voted.xy[able] = sums[:, :width, 1:] / np.maximum(sums[:, :width, :1], 1)
        voted.present[able] = won[:, :width]
        return voted

    def _sums(self, present: Array) -> Array:
        """For each group, the number of its marks and their sums of x and y."""
        terms = np.column_stack([np.ones(len(self.xy)), self.xy])
        return _in_steps(lambda some: some.astype(float) @ terms, present)

    def _largest_first(self, present: Array, least: int) -> Array:
        """Group × cluster × its `_sums`. None below `least` need be there."""
        labels = self._disputed_labels(present)
        each = [self._sums(present & (labels == label)) for label in range(labels.max() + 1)]
        parts = np.stack(each, axis=1)
        width = max(how_many(parts[..., 0] >= least).max(), 1)
        largest = np.argsort(-parts[..., 0], axis=1, kind="stable")[:, :width]
        rows = largest + len(each) * np.arange(len(present))[:, None]
        return parts.reshape(-1, 3).take(rows, axis=0)

    def labels(self, present: Array) -> Array:
        """Group × mark: present marks of one cluster share a number."""
        labels = np.zeros(present.shape, np.int32)
        if (in_dispute := self._in_dispute(present)).any():
            labels[in_dispute] = self._disputed_labels(present[in_dispute])
        return labels

    def _rivals(self, present: Array) -> Array:
        """Group × contested mark: how many marks it is kept apart from, if it is present."""
        # Picking out the columns pays only where they are few.
        among = self._disputed if 4 * len(self._disputed) < len(self.xy) else slice(None)
        apart = self.apart[among][:, self._contested].astype(np.float32)
        rivals = _in_steps(lambda some: some.astype(np.float32) @ apart, present[:, among])
        rivals *= present.take(self._contested, axis=1)
        return rivals

    def _in_dispute(self, present: Array) -> Array:
        """For each group: whether some two of its marks are kept apart."""
        if self.is_one_cell:
            return np.zeros(len(present), bool)
        return self._rivals(present) @ np.ones(len(self._contested), np.float32) > 0

    def _fewest_clusters(self, present: Array) -> Array:
        """For each group in dispute: two, or as many as one of its readers has marks."""
        fewest = np.full(len(present), 2)
        for reader in self.readers[self.marks_of_each > 2]:
            np.maximum(fewest, how_many(present[:, self.owner == reader]), out=fewest)
        return fewest

    def _disputed_labels(self, present: Array) -> Array:
        """Numbers each group's clusters from 0.

        At first just two marks are kept apart. If that parts all that must be, no other rule would
        have barred a join, and the clusters are final.
        """
        if present.size < FEW_MARKS:
            return join_few(self._pairs(), self.apart, present)
        labels, fewest = np.zeros(present.shape, np.int16), self._fewest_clusters(present)
        is_open, pairs = fewest > 2, self._pairs()
        if len(two := np.flatnonzero(~is_open)):
            own = present.take(two, axis=0)
            labels[two] = side = nearer_side(pairs, own, *self._furthest_rivals(own))
            is_open[two] = self._in_dispute(side) | self._in_dispute(own ^ side)
        if is_open.any():
            labels[is_open] = join_pairs(pairs, self.apart, present[is_open], fewest[is_open])
        return labels

    def _furthest_rivals(self, present: Array) -> tuple[Array, Array]:
        """In each group, a mark that is kept apart from many, and the furthest of those."""
        first, contested = self._rivals(present).argmax(axis=1), self._contested
        reach = np.where(self.apart[contested], 1 + cdist(self.xy[contested], self.xy), 0)
        of_first = reach.astype(np.float32).take(first, axis=0)
        of_first *= present
        return contested[first], of_first.argmax(axis=1)


def _in_steps(work: Callable[[Array], Array], rows: Array) -> Array:
    """As `work` on all the rows, but on few enough at a time to stay in the processor's cache."""
    step = max(MARKS_AT_ONCE // rows.shape[1], 1)
    return np.concatenate([work(rows[at : at + step]) for at in range(0, len(rows), step)])


def _stable_order(values: Array) -> Array:
    """As a stable `argsort`, which takes several times as long as these two sorts."""
    order = values.argsort()
    place = np.cumsum(np.diff(values[order], prepend=0) > 0)
    return np.sort(place * len(values) + order) % len(values)


def is_one_cell(xy: Array, owner: Array, radius_px: float) -> bool:
    """Whether no owner has two of the points, and all are within the radius of each other."""
    if len(xy) < 2 or len(set(owner.tolist())) < len(xy):
        return len(xy) < 2
    across, down = xy.T
    diagonal = hypot(across.max() - across.min(), down.max() - down.min())
    return bool(diagonal < radius_px or pdist(xy).max() <= radius_px)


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
