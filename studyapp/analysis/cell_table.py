"""Every cell that anyone pointed at: who marked it in each stage, and whether the AI did."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from studyapp.analysis.candidates import has_two_passes, names_by_cell, stage_readings
from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.marks_to_cells import clusters
from studyapp.analysis.matching.marks_to_truth import MARGIN_RADII, Rule, pairs_by_owner
from studyapp.analysis.matching.scope import EVERYWHERE, Scope, Where

_AI = -1


@dataclass(frozen=True, eq=False)
class Cells:
    # image, x, y, truth (None if equivocal or unknown), equivocal, ai, ai_score
    table: pd.DataFrame
    marked: pd.DataFrame  # cell, reading

    def marked_in(self, data: StudyData, readings: pd.DataFrame) -> Array:
        """Reader × cell: whether it was marked in these readings."""
        links = self.marked[self.marked["reading"].isin(readings.index)]
        matrix = np.zeros((len(data.readers), len(self.table)), bool)
        reader = data.reader_numbers(readings)[readings.index.get_indexer(links["reading"])]
        matrix[reader, links["cell"]] = True
        return matrix

    def read_in(self, data: StudyData, readings: pd.DataFrame) -> Array:
        return data.read_at(readings, self.table) | self.marked_in(data, readings)


def find_cells(data: StudyData, rule: Rule = "one_to_one") -> Cells:
    """Matches each reading with the truth, and clusters the marks that are left over.

    With counting areas, a cell is listed if it lay in one, and marked only by those who had it so.
    """
    points = data.marks[["image", "x", "y", "reading"]].assign(score=np.nan)
    if data.ai is not None:
        points = pd.concat([points, _showable(data, data.ai).assign(reading=_AI)])
    read = _in_any_area(data)
    if data.areas:
        points = points[data.lies_in(_in_any_area(data, MARGIN_RADII), points)]
    xy, owner, score = points_of(points), points["reading"].to_numpy(), points["score"].to_numpy()
    cells: list[tuple] = []
    marked, names = [], data.images["image"].tolist()
    for image, rows in enumerate(data.rows_by_image(points)):
        truths, sure, radius_px = reference = data.references[image]
        mark, truth = pairs_by_owner(xy[rows], owner[rows], reference, rule).T
        inside, counts = np.ones(len(rows), bool), np.ones(len(mark), bool)
        for reading in set(owner[rows].tolist()) if data.areas else ():
            contains = read[image] if reading == _AI else Scope(data.areas.get(reading))
            own = owner[rows] == reading
            inside[own], counts[own[mark]] = (
                contains(xy[rows[own]]),
                contains(truths[truth[own[mark]]]),
            )
        inside[mark] = False
        rest = np.sort(rows[inside])
        found: list[tuple[Array, bool | None, Array]] = [
            (truths[index], bool(sure[index]) or None, rows[mark[counts & (truth == index)]])
            for index in np.flatnonzero(read[image](truths))
        ]
        for cluster in clusters(xy[rest], owner[rest], radius_px):
            is_true = None if data.truth is None else False
            found.append((xy[rest[cluster]].mean(axis=0), is_true, rest[cluster]))
        for (x, y), is_true, members in found:
            marked.append(readings := np.unique(owner[members]))
            best = np.fmax.reduce(score[members], initial=np.nan)
            equivocal = is_true is None and data.truth is not None
            cells.append((names[image], x, y, is_true, equivocal, _AI in readings, best))
    table = pd.DataFrame(cells, columns=["image", "x", "y", "truth", "equivocal", "ai", "ai_score"])
    if data.regions:
        known = data.in_regions(table)
        table["truth"] = table["truth"].astype(object).where(known, None)
        table["equivocal"] &= known
    links = pd.DataFrame(
        {
            "cell": np.repeat(np.arange(len(marked)), [len(some) for some in marked]),
            "reading": np.concatenate([np.zeros(0, int), *marked]),
        }
    )
    return Cells(table, links[links["reading"] != _AI])


def _in_any_area(data: StudyData, radii: float = 0) -> list[Where]:
    if not data.areas:
        return [EVERYWHERE] * len(data.images)
    return replace(data, regions={}).scored_by(data.readings, radii=radii)


def _showable(data: StudyData, ai: pd.DataFrame) -> pd.DataFrame:
    shown = data.readings_with_its_ai["ai_threshold"]
    lowest = min([np.inf, *shown.unique(), *(data.settings.thresholds or ())])
    return ai if lowest == np.inf else ai[~(ai["score"] < lowest)]


def cell_table(data: StudyData, cells: Cells | None = None) -> pd.DataFrame:
    """One row for each truth, each cluster of other marks, and each proposal that could show.

    Columns: image, x, y, truth, equivocal, ai, ai_score, then for each stage S `marked_by_S` (a
    list of names), `votes_S` and `voters_S` (how many read that place), of the final marks.
    Lock, then reveal also has `marked_by_S_locked`. Every reader is included.
    """
    cells = cells or find_cells(data)
    table = cells.table.copy()
    for stage in sorted(data.readings["stage"].unique()):
        readings = stage_readings(data, stage)
        marked = cells.marked_in(data, readings)
        table[f"marked_by_{stage}"] = names_by_cell(data.reader_names, marked)
        table[f"votes_{stage}"] = marked.sum(axis=0)
        table[f"voters_{stage}"] = cells.read_in(data, readings).sum(axis=0)
        if has_two_passes(data, stage):
            before = cells.marked_in(data, stage_readings(data, stage, before_reveal=True))
            table[f"marked_by_{stage}_locked"] = names_by_cell(data.reader_names, before)
    return table
