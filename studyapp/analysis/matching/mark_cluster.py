"""Marks that lie close together, and the cells that each group of their readers makes of them."""

import numpy as np
from scipy.spatial.distance import cdist

from studyapp.analysis.data import Array
from studyapp.analysis.matching import joining
from studyapp.analysis.matching.marks_to_truth import SLACK_PX, PointSets, how_many


class MarkCluster:
    """Marks that lie close together, ready to be clustered for any groups of their readers."""

    def __init__(self, xy: Array, owner: Array, radius_px: float) -> None:
        # Equal distances are taken in order of position, so names and row order decide nothing.
        self.order = np.lexsort((xy[:, 1], xy[:, 0]))
        self.xy, self.owner = xy[self.order], owner[self.order]
        self._terms = np.column_stack([np.ones(len(xy)), self.xy])
        self.readers, self.marks_of_each = np.unique(owner, return_counts=True)
        apart = cdist(self.xy, self.xy) > radius_px + SLACK_PX
        apart |= self.owner[:, None] == self.owner
        np.fill_diagonal(apart, False)
        self.is_one_cell = not apart.any()
        if not self.is_one_cell:
            self._apart_bits, rivals = np.packbits(apart, axis=1), apart.sum(axis=0)
            self._disputed, rank = np.flatnonzero(rivals), rivals.argsort(kind="stable").argsort()
            # Few marks, among which is one of every two that are kept apart.
            self._contested = np.flatnonzero((apart & (rank[:, None] > rank)).any(axis=1))

    def _apart(self, rows: Array | slice = slice(None)) -> Array:
        """Mark × mark: whether they may not share a cluster."""
        return np.unpackbits(self._apart_bits[rows], axis=1, count=len(self.xy)).view(bool)

    def _pairs(self) -> Array:
        """Those that may join, closest first. Kept, they would be most of a study's memory."""
        first, second = np.nonzero(np.triu(~self._apart(), 1))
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
            first, version = joining.distinct_rows(present.take(split, axis=0))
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
        return joining.in_steps(lambda some: some.astype(float) @ self._terms, present)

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
        apart = self._apart(self._contested)[:, among].T.astype(np.float32)
        rivals = joining.in_steps(lambda some: some.astype(np.float32) @ apart, present[:, among])
        rivals *= present.take(self._contested, axis=1)
        return rivals

    def _in_dispute(self, present: Array) -> Array:
        """For each group: whether some two of its marks are kept apart."""
        if self.is_one_cell:
            return np.zeros(len(present), bool)
        return self._rivals(present) @ np.ones(len(self._contested), np.float32) > 0

    def _has_three_of_one(self, present: Array) -> Array:
        """For each group: whether one of its readers has three marks or more."""
        found = np.zeros(len(present), bool)
        for reader in self.readers[self.marks_of_each > 2]:
            found |= how_many(present[:, self.owner == reader]) > 2
        return found

    def _disputed_labels(self, present: Array) -> Array:
        """Numbers each group's clusters from 0.

        At first just two marks are kept apart. If that parts all that must be, no other rule would
        have barred a join, and the clusters are final.
        """
        if len(pairs := self._pairs()) * len(present) < joining.FEW_PAIRS:
            return joining.join_few(pairs, self._apart(), present)
        labels, is_open = np.zeros(present.shape, np.int16), self._has_three_of_one(present)
        if len(two := np.flatnonzero(~is_open)):
            own = present.take(two, axis=0)
            labels[two] = side = joining.nearer_side(pairs, own, *self._furthest_rivals(own))
            is_open[two] = self._in_dispute(side) | self._in_dispute(own ^ side)
        if is_open.any():
            labels[is_open] = joining.join_pairs(pairs, self._apart(), present[is_open])
        return labels

    def _furthest_rivals(self, present: Array) -> tuple[Array, Array]:
        """In each group, a mark that is kept apart from many, and the furthest of those."""
        first, contested = self._rivals(present).argmax(axis=1), self._contested
        reach = np.where(self._apart(contested), 1 + cdist(self.xy[contested], self.xy), 0)
        of_first = reach.astype(np.float32).take(first, axis=0)
        of_first *= present
        return contested[first], of_first.argmax(axis=1)


def _stable_order(values: Array) -> Array:
    """As a stable `argsort`, which takes several times as long as these two sorts."""
    order = values.argsort()
    place = np.cumsum(np.diff(values[order], prepend=0) > 0)
    return np.sort(place * len(values) + order) % len(values)
