"""Which marks are of the same cell, decided from the marks alone.

Pairs of marks are taken closest first. Their clusters join if no reader would appear twice and all
members stay within the radius of each other, so marks do not chain across neighbouring cells.
A reader's second click on the same spot joins nothing.
"""

from itertools import pairwise
from math import hypot

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from studyapp.analysis.data import Array
from studyapp.analysis.matching.mark_cluster import MarkCluster
from studyapp.analysis.matching.marks_to_truth import SLACK_PX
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
