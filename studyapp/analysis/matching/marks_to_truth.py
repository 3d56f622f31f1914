"""Which marks hit which truths."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from studyapp.analysis.data import Array, Reference
from studyapp.analysis.matching.scope import EVERYWHERE, Scope

# The radius is inclusive, and 15 µm / 0.3 µm/px must not miss 50 px by a rounding error.
SLACK_PX = 1e-9
# A slide has too many cells for a table of all distances, so beyond this only near ones are found.
_MOST_DISTANCES = 100_000
# Points further than this many radii from every scope are not matched at all, to save time.
MARGIN_RADII = 5

# Under "any", a point is matched if any other is near it, so one truth can have several hits.
Rule = Literal["one_to_one", "any"]


def match_one_to_one(
    marks: ArrayLike, truths: ArrayLike, radius_px: float, sure: int | None = None
) -> list[tuple[int, int]]:
    """(mark, truth) index pairs: as many as the radius allows, then the least total distance.

    Truths after the first `sure` are equivocal, and lose ties.
    """
    first, second = np.reshape(marks, (-1, 2)), np.reshape(truths, (-1, 2))
    is_sure = np.arange(len(second)) < (len(second) if sure is None else sure)
    if len(first) * len(second) <= _MOST_DISTANCES:
        return _assign(first, second, is_sure, radius_px)
    alone, crowds = pairs_and_crowds(first, second, radius_px)
    pairs: list[tuple[int, int]] = [(m, t) for m, t in alone.tolist()]
    for rows, columns in crowds:
        found = _assign(first[rows], second[columns], is_sure[columns], radius_px)
        pairs += [(int(rows[m]), int(columns[t])) for m, t in found]
    return sorted(pairs)


def _assign(marks: Array, truths: Array, sure: Array, radius_px: float) -> list[tuple[int, int]]:
    distance = cdist(marks, truths)
    near = distance <= radius_px + SLACK_PX
    distance[:, ~sure] += SLACK_PX
    # One more pair always outweighs any saving in distance.
    too_far = (radius_px + 1) * (min(distance.shape) + 1)
    rows, columns = linear_sum_assignment(np.where(near, distance, too_far))
    return [(int(m), int(t)) for m, t in zip(rows, columns, strict=True) if near[m, t]]


def near_pairs(first: Array, second: Array, radius_px: float) -> Array:
    """Rows of an index into each, for all points within the radius of each other, in order."""
    if len(first) * len(second) <= _MOST_DISTANCES:
        return np.argwhere(cdist(first, second) <= radius_px + SLACK_PX)
    near = KDTree(first).sparse_distance_matrix(
        KDTree(second), radius_px + SLACK_PX, output_type="ndarray"
    )
    return np.column_stack([near["i"], near["j"]])[np.lexsort((near["j"], near["i"]))]


def pairs_and_crowds(
    first: Array, second: Array, radius_px: float
) -> tuple[Array, list[tuple[Array, Array]]]:
    """The `near_pairs` that have no rival, and the indices into each of every other near group."""
    near = near_pairs(first, second, radius_px)
    alone = np.logical_and.reduce([np.bincount(side)[side] == 1 for side in near.T])
    if alone.all():
        return near, []
    rest, size = near[~alone], len(first) + len(second)
    graph = coo_array((np.ones(len(rest)), (rest[:, 0], len(first) + rest[:, 1])), (size, size))
    piece = connected_components(graph, directed=False)[1][rest[:, 0]]
    order = np.argsort(piece, kind="stable")
    crowds = np.split(rest[order], np.flatnonzero(np.diff(piece[order])) + 1)
    return near[alone], [(np.unique(crowd[:, 0]), np.unique(crowd[:, 1])) for crowd in crowds]


def truths_in_reach(xy: Array, reference: Reference) -> Array:
    """The indices of those within the radius of any of the points."""
    return np.unique(near_pairs(xy, reference.xy, reference.radius_px)[:, 1])


def matched_pairs(marks: Array, reference: Reference, rule: Rule) -> list[tuple[int, int]]:
    truths, sure, radius_px = reference
    if rule == "one_to_one":
        return match_one_to_one(marks, truths, radius_px, int(sure.sum()))
    return [(m, t) for m, t in near_pairs(marks, truths, radius_px).tolist()]


def pairs_by_owner(marks: Array, owner: Array, reference: Reference, rule: Rule) -> Array:
    """Rows of a mark and a truth: the `matched_pairs` of each owner's marks, by themselves."""
    near = near_pairs(marks, reference.xy, reference.radius_px)
    if rule == "any" or not len(near):
        return near
    settled, disputed = undisputed_pairs(near, owner, len(reference.xy))
    pairs = [settled]
    for own in (np.flatnonzero(owner == one) for one in disputed):
        mark, truth = np.transpose(matched_pairs(marks[own], reference, rule))
        pairs.append(np.column_stack([own[mark], truth]))
    return np.concatenate(pairs)


def undisputed_pairs(near: Array, owner: Array, truths: int) -> tuple[Array, Array]:
    """The `near_pairs` of owners in whose pairs no point has a rival, and the other owners."""
    whose = owner[near[:, 0]]
    _, claim = np.unique(whose * truths + near[:, 1], return_inverse=True)
    has_rival = (np.bincount(near[:, 0])[near[:, 0]] > 1) | (np.bincount(claim)[claim] > 1)
    disputed = np.unique(whose[has_rival])
    return near[~np.isin(whose, disputed)], disputed


class PointSets(NamedTuple):
    """Points in many versions at once, such as each group's voted marks."""

    xy: Array  # version (or 1) × point × 2
    present: Array  # version × point

    def without(self, gone: Array) -> "PointSets":
        return PointSets(self.xy, self.present & ~gone)


def how_many(flags: Array) -> Array:
    """In each row. NumPy's sum takes many times as long on short rows."""
    return flags.T.copy().sum(axis=0, dtype=np.int32)


def match_points(
    first: PointSets, second: PointSets, radius_px: float, rule: Rule, favoured: Array | None = None
) -> tuple[Array, Array]:
    """In every version, which points of each side are matched with one of the other.

    Between equally good assignments, one that matches the `favoured` points of `first` wins.
    """
    if not (first.present.any() and second.present.any()):
        return np.zeros_like(first.present), np.zeros_like(second.present)
    # Versions run along the last axis here, where NumPy is quickest.
    one, other = (np.ascontiguousarray(side.xy.T) for side in (first, second))
    offset = one[:, :, None] - other[:, None]
    distance = np.sqrt(offset[0] ** 2 + offset[1] ** 2)
    near = first.present.T.copy()[:, None] & second.present.T.copy()
    near &= distance <= radius_px + SLACK_PX
    first_near, second_near = np.asarray(near.any(axis=1)), np.asarray(near.any(axis=0))
    if rule == "any":
        return first_near.T, second_near.T
    # Only where some point has two partners is there anything to decide.
    pairs = near.sum(axis=(0, 1), dtype=np.int32)
    fewest = np.minimum(how_many(first_near.T), how_many(second_near.T))
    if len(rivals := np.flatnonzero(pairs > fewest)):
        distance = np.broadcast_to(distance, near.shape)[..., rivals].transpose(2, 0, 1)
        if favoured is not None:
            distance -= SLACK_PX * np.broadcast_to(favoured, first.present.shape)[rivals, :, None]
        near = near[..., rivals].transpose(2, 0, 1)
        first_near.T[rivals], second_near.T[rivals] = _settled(distance, near, radius_px)
    return first_near.T, second_near.T


def _settled(distance: Array, near: Array, radius_px: float) -> tuple[Array, Array]:
    """From version × point × point, which points of each side the best assignment matches."""
    first_near, second_near = np.asarray(near.any(axis=2)), np.asarray(near.any(axis=1))
    # Where every point of one side has a nearest partner to itself, no assignment does better.
    distance = np.where(near, distance, np.inf)
    chosen_second, chosen_first = _nearest(distance, first_near), _nearest(distance.mT, second_near)
    first_unique = how_many(chosen_second) == how_many(first_near)
    second_unique = how_many(chosen_first) == how_many(second_near)
    first_matched = np.where(first_unique[:, None], first_near, chosen_first)
    second_matched = np.where(first_unique[:, None], chosen_second, second_near)
    too_far = (radius_px + 1) * (min(distance.shape[1:]) + 1)
    for version in np.flatnonzero(~first_unique & ~second_unique):
        rows, columns = linear_sum_assignment(np.minimum(distance[version], too_far))
        paired = near[version, rows, columns]
        first_matched[version], second_matched[version] = False, False
        first_matched[version, rows[paired]] = second_matched[version, columns[paired]] = True
    return first_matched, second_matched


class TruthMatch(NamedTuple):
    hits: Array  # each row sums to that version's hits
    found: Array  # version × truth; never an equivocal one
    false: PointSets


def match_truth(
    points: PointSets, truths: PointSets, sure: Array, radius_px: float, rule: Rule
) -> TruthMatch:
    """Sorts points into hits and false ones. One on a truth that is not `sure` is neither."""
    if sure.all():
        hits, found = match_points(points, truths, radius_px, rule)
        return TruthMatch(hits, found, points.without(hits))
    found, matched = match_points(truths, points, radius_px, rule, favoured=sure[None])
    hits = found = found & sure
    if rule == "any":
        hits = match_points(points, truths.without(~sure), radius_px, rule)[0]
    return TruthMatch(hits, found, points.without(matched))


def held_to_scope(
    match: TruthMatch,
    truths: PointSets,
    inside: Callable[[Array], Array],
    marks: PointSets,
    radius_px: float,
    rule: Rule,
) -> TruthMatch:
    """What of it is scored. A hit lies where its true cell does.

    `inside` takes version (or 1) × point × 2, and gives version (or 1) × point.
    """
    hits = found = match.found & inside(truths.xy)
    if rule == "any":
        hits = match_points(marks, PointSets(truths.xy, found), radius_px, rule)[0]
    return TruthMatch(hits, found, match.false.without(~inside(match.false.xy)))


def _nearest(distance: Array, has_partner: Array) -> Array:
    """Which columns are the nearest to some row."""
    chosen = np.zeros((len(distance), distance.shape[2]), bool)
    chosen[np.nonzero(has_partner)[0], distance.argmin(axis=2)[has_partner]] = True
    return chosen


def are_right(xy: Array, reference: Reference, rule: Rule, scope: Scope = EVERYWHERE) -> Array:
    """For each point: 1 for a hit, 0 for a false one, NaN on an equivocal cell or out of scope."""
    right = np.where(scope(xy), 0, np.nan)
    pairs = matched_pairs(xy, reference, rule) if len(xy) else []
    scored = reference.sure & scope(reference.xy)
    # A point that reaches cells of both kinds is a hit, so those come last.
    for point, truth in sorted(pairs, key=lambda pair: scored[pair[1]]):
        right[point] = 1 if scored[truth] else np.nan
    return right
