"""A study's marks, truths and proposals, split once into pieces that no match can reach across.

Most pieces are plainly one cell, and voting on those is a matrix product. The rest are ambiguous
clusters, which are matched anew for each group of readers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.mark_cluster import MarkCluster
from studyapp.analysis.matching.marks_to_cells import (
    components,
    is_one_cell,
    nearby_marks,
    repeated_marks,
)
from studyapp.analysis.matching.marks_to_truth import MARGIN_RADII
from studyapp.analysis.matching.scope import Where

# A voted mark is a mean, and can be near a point that none of its marks is near. Marks within one
# radius of each other have a variance of at most radius² / 3, which bounds how far that goes.
_REACH = np.sqrt(1 + 2 / 3)
_TRUTH, _AI = -2, -1


@dataclass(frozen=True)
class AmbiguousCluster:
    image: int
    radius_px: float
    truths: Array
    sure: Array  # False for an equivocal truth
    proposals: Array
    scores: Array
    marks: tuple[list[MarkCluster], ...]  # for each set of readings
    # As `CellMap.cell_scored`, set × reader: whether any of its points is scored. Where only some
    # are, `edges` has that scope, by set and reader.
    scored: Array | None = None
    edges: Mapping[tuple[int, int], Where] = field(default_factory=dict)


@dataclass(frozen=True)
class CellMap:
    read: Array  # reader × image: read in every set
    advice: Array  # reader × image: the score from which proposals were shown; +inf for none
    unaided_first: Array  # reader × image
    cell_image: Array
    cell_true: Array
    cell_score: Array  # NaN where the AI proposed nothing
    cell_marked: Array  # set × reader × cell
    ambiguous: Sequence[AmbiguousCluster] = ()
    # Set × reader × cell. None unless some reading is scored on only a part of its image.
    cell_scored: Array | None = None
    # Set × reader × cell: second clicks, which win only where one vote is enough.
    cell_repeats: Array | None = None


def map_cells(
    data: StudyData,
    sets: Sequence[pd.DataFrame],
    advice: Array | None = None,
    unaided_first: Array | None = None,
    within: Mapping[int, Where] | None = None,
) -> CellMap:
    """Maps the cells. Each set is rows of `data.readings`, at most one for a reader and image.

    `within` gives each reading a part of its scope, and only that is scored.
    """
    read = np.logical_and.reduce([data.read_grid(readings) for readings in sets])
    advice = np.full(read.shape, np.inf) if advice is None else advice
    points = _pooled_points(data, sets, advice.min(initial=np.inf))
    if data.has_scopes:
        near = data.scored_by(pd.concat(sets), radii=MARGIN_RADII)
        points = points[data.lies_in(near, points)]
    xy, score = points_of(points), points["score"].to_numpy(float)
    layer, owner = points["layer"].to_numpy(int), points["owner"].to_numpy(int)
    sure = points["sure"].to_numpy(bool)
    source = (layer - _TRUTH) * len(data.readers) + owner

    cell_of_point = np.full(len(points), -1)
    is_repeat = np.zeros(len(points), bool)
    cell_image: list[int] = []
    ambiguous = []
    for image, rows in enumerate(data.rows_by_image(points)):
        radius_px = data.radius_px[image]
        # With scopes each click may be scored by itself, which takes an ambiguous cluster.
        if not (within or data.has_scopes):
            marks = rows[layer[rows] >= 0]
            is_repeat[marks[repeated_marks(xy[marks], source[marks], radius_px)]] = True
        for part in components(xy[rows], radius_px * _REACH):
            at = rows[part]
            # A piece that is plainly one equivocal cell counts for nothing.
            is_sure = sure[at].all()
            whose = np.where(is_repeat[at] & is_sure, -1 - at, source[at])
            if is_one_cell(xy[at], whose, radius_px):
                if is_sure:
                    cell_of_point[at] = len(cell_image)
                    cell_image.append(image)
                continue
            truths, proposals = at[layer[at] == _TRUTH], at[layer[at] == _AI]
            by_set = tuple(
                [
                    MarkCluster(xy[marks[close]], owner[marks[close]], radius_px)
                    for close in nearby_marks(xy[marks], owner[marks], radius_px)
                ]
                for marks in (at[layer[at] == number] for number in range(len(sets)))
            )
            ai = xy[proposals], score[proposals]
            ambiguous.append(
                AmbiguousCluster(image, radius_px, xy[truths], sure[truths], *ai, by_set)
            )

    plain = cell_of_point >= 0
    cell_true, cell_score = np.zeros(len(cell_image), bool), np.full(len(cell_image), np.nan)
    cell_true[cell_of_point[plain & (layer == _TRUTH)]] = True
    cell_score[cell_of_point[plain & (layer == _AI)]] = score[plain & (layer == _AI)]
    cell_marked = np.zeros((len(sets), len(data.readers), len(cell_image)), bool)
    marks = plain & (layer >= 0)
    cell_marked[layer[marks], owner[marks], cell_of_point[marks]] = True
    cell_repeats, again = np.zeros(cell_marked.shape, np.int16), plain & is_repeat
    np.add.at(cell_repeats, (layer[again], owner[again], cell_of_point[again]), 1)
    first = np.ones_like(read) if unaided_first is None else unaided_first
    cell_map = CellMap(
        read,
        advice,
        first,
        np.array(cell_image, int),
        cell_true,
        cell_score,
        cell_marked,
        ambiguous,
        cell_repeats=cell_repeats if again.any() else None,
    )
    if within is None and not data.has_scopes:
        return cell_map
    scopes, of_reading = np.full((len(sets), *read.shape), None), within or data.scopes
    for number, readings in enumerate(sets):
        own = np.fromiter((of_reading[n] for n in readings.index), object)
        scopes[number] = data.grid(readings, own, None)
    scored = _scored(cell_map, scopes, points[plain].assign(cell=cell_of_point[plain]))
    return replace(cell_map, cell_scored=scored, ambiguous=list(_in_scopes(ambiguous, scopes)))


def _in_scopes(clusters: list[AmbiguousCluster], scopes: Array) -> Iterator[AmbiguousCluster]:
    """Those that anyone is scored on. `scopes` is set × reader × image."""
    for image, of_image in groupby(clusters, lambda cluster: cluster.image):
        own = list(of_image)
        each = [
            np.vstack(
                [one.truths, one.proposals, *(part.xy for some in one.marks for part in some)]
            )
            for one in own
        ]
        xy, sizes = np.vstack(each), np.array([len(points) for points in each])
        inside = np.zeros((len(own), *scopes.shape[:2]), int)
        for (number, reader), contains in np.ndenumerate(scopes[..., image]):
            if contains:
                inside[:, number, reader] = np.add.reduceat(
                    contains(xy) * 1, sizes.cumsum() - sizes
                )
        for cluster, held, size in zip(own, inside, sizes, strict=True):
            if held.any():
                across = np.argwhere((held > 0) & (held < size)).tolist()
                edges = {
                    (number, reader): scopes[number, reader, image] for number, reader in across
                }
                yield replace(cluster, scored=held > 0, edges=edges)


def _scored(cell_map: CellMap, scopes: Array, points: pd.DataFrame) -> Array:
    """A true cell lies where the truth has it, and another where the reader marked it."""
    is_placing = (points["layer"] == _TRUTH) | ~cell_map.cell_true[points["cell"]]
    centres = points_of(points[is_placing].groupby("cell")[["x", "y"]].mean())
    marks = points[is_placing & (points["layer"] >= 0)]
    marks_of = marks.groupby(["layer", "owner"]).indices
    marked_cell, marked_xy = marks["cell"].to_numpy(), points_of(marks)
    of_image = pd.Series(cell_map.cell_image).groupby(cell_map.cell_image).indices
    scored = np.zeros_like(cell_map.cell_marked)
    for number, reader in np.ndindex(scopes.shape[:2]):
        xy, own = centres.copy(), marks_of.get((number, reader), [])
        xy[marked_cell[own]] = marked_xy[own]
        for image, cells in of_image.items():
            if contains := scopes[number, reader, image]:
                scored[number, reader, cells] = contains(xy[cells])
    return scored


def _pooled_points(data: StudyData, sets: Sequence[pd.DataFrame], lowest: float) -> pd.DataFrame:
    layers = []
    for number, readings in enumerate(sets):
        marks = data.marks_in(readings)
        layers.append(marks.assign(layer=number, owner=data.reader_numbers(marks), score=0.0))
    if data.truth is not None:
        layers.append(data.truth.assign(layer=_TRUTH, owner=0, score=0.0))
    if data.ai is not None:
        proposals = data.ai.assign(layer=_AI, owner=0, score=data.ai["score"].fillna(0))
        layers.append(proposals[proposals["score"] >= lowest])
    layers = [table.assign(sure=True) for table in layers]
    if len(data.equivocal):
        layers.append(data.equivocal.assign(layer=_TRUTH, owner=0, score=0.0, sure=False))
    columns = ["image", "x", "y", "layer", "owner", "score", "sure"]
    pooled = pd.concat([table[columns] for table in layers])
    return pooled.sort_values(["x", "y", "score"], kind="stable")
