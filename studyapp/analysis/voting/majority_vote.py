"""The majority vote of many groups at once, with their hits, errors and reliance events."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from studyapp.analysis.data import Array
from studyapp.analysis.matching.cell_map import AmbiguousCluster, CellMap
from studyapp.analysis.matching.marks_to_truth import (
    PointSets,
    Rule,
    held_to_scope,
    how_many,
    match_truth,
)
from studyapp.analysis.measures.rates import CountArrays, count_names
from studyapp.analysis.measures.reliance_rair_rsr import (
    EVENT_KINDS,
    events_among_false_points,
    events_at,
    events_on_one_spot,
)

# These bound the memory that plain cells and ambiguous clusters take.
_DECISIONS_AT_ONCE, _CELLS_AT_ONCE = 2**19, 256
_DISTANCES_AT_ONCE = 2**23
# Where each kind of event lies.
_AT_TRUTHS = [kind for kind in EVENT_KINDS if kind.endswith("_pos")]
_AT_PROPOSALS, _AT_MARKS = ["csr_neg", "over_neg"], ["cair_neg", "under_neg"]


class _Groups(NamedTuple):
    members: Array
    needed: Array
    read: Array  # image × group: every member read it
    advice: Array | None  # image × group; None if reliance is not counted
    first_image: int  # that of their first row

    def part(self, some: slice) -> "_Groups":
        advice = None if self.advice is None else self.advice[:, some]
        members, needed = self.members[some], self.needed[some]
        return _Groups(members, needed, self.read[:, some], advice, self.first_image)


def count_votes(
    cell_map: CellMap,
    members: Array,
    column_of_image: Array,
    rule: Rule,
    needed: Array | None = None,
    *,
    with_reliance: bool = True,
) -> CountArrays:
    """Votes each group of `members` (group × reader), and gives counts as group × column.

    A cell needs more than half the votes, so a tie loses, unless `needed` says how many.
    A group is scored only where all its members are, and reliance only where that holds twice.
    """
    weights, majority = members.T.astype(np.float32), members.sum(axis=1) // 2 + 1
    needed = majority if needed is None else needed
    sets = range(len(cell_map.cell_marked))
    names = [name for number in sets for name in count_names(number)]
    with_reliance &= len(sets) == 2
    names += EVENT_KINDS if with_reliance else []
    columns = int(column_of_image.max()) + 1
    counts = {name: np.zeros((columns, len(members)), np.int32) for name in names}

    step = max(_DECISIONS_AT_ONCE // len(members), 1)
    clusters = defaultdict(list)
    for cluster in cell_map.ambiguous:
        clusters[cluster.image // step].append(cluster)
    for block, first in enumerate(range(0, len(column_of_image), step)):
        images = slice(first, first + step)
        read = _count(~cell_map.read[:, images], weights) == 0
        advice = _group_advice(cell_map, images, weights, majority) if with_reliance else None
        groups = _Groups(members, needed, read, advice, first)
        for cells in _alike(cell_map, cell_map.cell_image // step == block, step):
            column = column_of_image[cell_map.cell_image[cells]]
            touched, row = np.unique(column, return_inverse=True)
            summing = (row == np.arange(len(touched))[:, None]).astype(np.float32)
            for name, happened in _plain_cells(cell_map, cells, groups, weights, rule):
                counts[name][touched] += (summing @ happened.astype(np.float32)).astype(np.int32)
        for cluster in clusters[block]:
            for some in _parts_of(cluster, len(members)):
                for name, happened in _ambiguous(cluster, groups.part(some), rule):
                    counts[name][column_of_image[cluster.image], some] += how_many(happened)
    return {name: count.T for name, count in counts.items()}


def _alike(cell_map: CellMap, chosen: Array, step: int) -> Iterator[Array]:
    """The chosen cells, some at a time: first true ones, then false ones."""
    step = min(step, _CELLS_AT_ONCE)
    for kind in (cell_map.cell_true, ~cell_map.cell_true):
        cells = np.flatnonzero(chosen & kind)
        yield from (cells[start : start + step] for start in range(0, len(cells), step))


def _parts_of(cluster: AmbiguousCluster, groups: int) -> Iterator[slice]:
    """As many groups at a time as a rough number of the cluster's cells allows."""
    marks = max(sum(len(part.xy) for part in parts) for parts in cluster.marks)
    own = max(sum(int(part.marks_of_each.max()) for part in parts) for parts in cluster.marks)
    cells = max(len(cluster.truths), len(cluster.proposals), min(marks // 4, 3 * own), 1)
    step = max(_DISTANCES_AT_ONCE // max(cells**2, marks), 1)
    return (slice(start, start + step) for start in range(0, groups, step))


def _count(flags: Array, weights: Array) -> Array:
    """Item × group, from reader × item and reader × group: the members who have the flag."""
    return flags.T.astype(np.float32) @ weights


def _group_advice(cell_map: CellMap, images: slice, weights: Array, majority: Array) -> Array:
    """Gu et al.'s Table 1: the highest sensitivity that more than half the members reached."""
    shown, usable = cell_map.advice[:, images], (cell_map.unaided_first & cell_map.read)[:, images]
    advice = np.full((shown.shape[1], len(majority)), np.inf)
    cutoffs = np.sort(shown, axis=0)
    is_new = np.vstack([np.ones_like(cutoffs[:1], bool), cutoffs[1:] != cutoffs[:-1]])
    cutoffs = np.sort(np.where(is_new, cutoffs, np.inf), axis=0)
    is_usable, majority = _count(~usable, weights) == 0, majority.astype(np.float32)
    for cutoff in cutoffs[(cutoffs < np.inf).any(axis=1)][::-1]:
        reached = _count(shown <= cutoff, weights) >= majority
        np.copyto(advice, cutoff[:, None], where=reached & is_usable)
    return advice


def _plain_cells(
    cell_map: CellMap, cells: Array, groups: _Groups, weights: Array, rule: Rule
) -> Iterator[tuple[str, Array]]:
    """Each count's name, and its size as cell × group. The cells are all true, or all false."""
    image, is_true = cell_map.cell_image[cells] - groups.first_image, cell_map.cell_true[cells[0]]
    reads = [groups.read[image]] * len(cell_map.cell_marked)
    if cell_map.cell_scored is not None:
        reads = [reads[0] & (_count(~one[:, cells], weights) == 0) for one in cell_map.cell_scored]
    needed, lone = groups.needed.astype(np.float32), np.flatnonzero(groups.needed == 1)
    voted, false = [], []
    for number, read in enumerate(reads):
        yes = read & (_count(cell_map.cell_marked[number][:, cells], weights) >= needed)
        marks = yes.astype(np.int16)
        if cell_map.cell_repeats is not None and len(lone):
            repeats = _count(cell_map.cell_repeats[number][:, cells], weights[:, lone])
            marks[:, lone] += repeats.astype(np.int16) * read[:, lone]
        if is_true:
            yield f"tp{number}", (hits := marks if rule == "any" else yes)
            yield f"found{number}", yes
            yield f"fn{number}", read & ~yes
            marks = marks - hits
        yield f"fp{number}", marks
        voted.append(yes)
        false.append(marks)
    if groups.advice is not None:
        advised = (groups.advice < np.inf)[image] & reads[0] & reads[1]
        ai = advised & (cell_map.cell_score[cells, None] >= groups.advice[image])
        if is_true:
            yield from events_at(advised, "pos", voted[0], ai, voted[1]).items()
        yield from events_on_one_spot(false[0] * advised, ai & ~is_true, false[1], rule).items()


def _inside_all(cluster: AmbiguousCluster, sets: list[int], members: Array, xy: Array) -> Array:
    """Group × point, from group (or 1) × point × 2: whether every member is scored there."""
    assert cluster.scored is not None
    reached = ~np.asarray(members[:, ~cluster.scored[sets].all(axis=0)].any(axis=1))
    inside = np.repeat(reached[:, None], xy.shape[1], axis=1)
    for (number, reader), contains in cluster.edges.items():
        if number in sets and (own := members[:, reader] & reached).any():
            places = xy[own] if len(xy) > 1 else xy
            inside[own] &= contains(places).reshape(places.shape[:2])
    return inside


def _ambiguous(
    cluster: AmbiguousCluster, groups: _Groups, rule: Rule
) -> Iterator[tuple[str, Array]]:
    """Each count's name, and where it happened, as group × point."""
    image = cluster.image - groups.first_image
    read, sure, radius_px = groups.read[image, :, None], cluster.sure, cluster.radius_px
    truths = PointSets(cluster.truths[None], np.repeat(read, len(cluster.truths), axis=1))
    scored, found, false = truths.present & sure, [], []
    for number, nearby in enumerate(cluster.marks):
        voted = [part.vote(groups.members, groups.needed) for part in nearby]
        voted = voted or [PointSets(np.zeros((len(read), 0, 2)), read[:, :0])]
        marks = PointSets(*(np.concatenate(parts, axis=1) for parts in zip(*voted, strict=True)))
        marks = marks.without(~read)
        match = match_truth(marks, truths, sure, radius_px, rule)
        found.append(match.found)
        false.append(match.false)
        missed = scored & ~match.found
        if cluster.scored is not None:
            inside = partial(_inside_all, cluster, [number], groups.members)
            match = held_to_scope(match, truths, inside, marks, radius_px, rule)
            missed &= inside(truths.xy)
        yield f"tp{number}", match.hits
        yield f"found{number}", match.found
        yield f"fp{number}", match.false.present
        yield f"fn{number}", missed
    if groups.advice is not None:
        advice = groups.advice[image, :, None]
        ai = PointSets(cluster.proposals[None], cluster.scores >= advice)
        _, ai_found, false_ai = match_truth(ai, truths, sure, radius_px, rule)
        events = events_at(scored, "pos", found[0], ai_found, found[1])
        events |= events_among_false_points(false[0], false_ai, false[1], radius_px, rule)
        if cluster.scored is not None:
            for kinds, sites in ((_AT_TRUTHS, truths), (_AT_PROPOSALS, ai), (_AT_MARKS, false[0])):
                in_both = _inside_all(cluster, [0, 1], groups.members, sites.xy)
                events |= {kind: events[kind] & in_both for kind in kinds}
        for name, happened in events.items():
            yield name, happened & (advice < np.inf)
