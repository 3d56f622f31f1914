"""What is counted in each reading. Every table is indexed by the reading's number."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from studyapp.analysis.data import StudyData, points_of
from studyapp.analysis.design import ReadingSet
from studyapp.analysis.matching.cell_map import map_cells
from studyapp.analysis.matching.marks_to_truth import (
    Rule,
    are_right,
    match_one_to_one,
    matched_pairs,
)
from studyapp.analysis.matching.scope import Where
from studyapp.analysis.measures.rates import CountArrays, count_names
from studyapp.analysis.measures.reliance_rair_rsr import EVENT_KINDS, reliance_totals
from studyapp.analysis.measures.single_readers import count_readers
from studyapp.analysis.reading_order import earlier_unaided

PREFILL_COLUMNS = ["right_kept", "right_deleted", "wrong_kept", "wrong_deleted"]


def hits_and_errors(
    data: StudyData, readings: pd.DataFrame, rule: Rule, within: Mapping[int, Where] | None = None
) -> pd.DataFrame:
    counts = count_readers(map_cells(data, [readings], within=within), rule)
    return _by_reading(data, readings, {name: counts[name] for name in count_names(0)})


def reliance_events(
    data: StudyData, aided: ReadingSet, rule: Rule, within: Mapping[int, Where] | None = None
) -> pd.DataFrame:
    """Of those readings that have an unaided one to be set against, and are both in `within`."""
    data = data.with_ai(data.settings.condition(aided.condition).ai)
    earlier = earlier_unaided(data, data.readings.index)[aided.readings.index]
    after = aided.readings[(earlier >= 0) & (aided.readings["ai_threshold"] < np.inf)]
    if within is not None:
        after = after[after.index.isin(within) & earlier[after.index].isin(within)]
    if data.ai is None or after.empty:
        return pd.DataFrame()
    before = data.readings.loc[earlier[after.index]]
    advice = data.grid(after, after["ai_threshold"], np.inf)
    counts = count_readers(map_cells(data, [before, after], advice, within=within), rule)
    events = {kind: counts[kind] for kind in EVENT_KINDS}
    return _by_reading(data, after, reliance_totals(events) | events)


def _by_reading(data: StudyData, readings: pd.DataFrame, counts: CountArrays) -> pd.DataFrame:
    at = data.reader_numbers(readings), data.image_numbers(readings)
    return pd.DataFrame({name: count[at] for name, count in counts.items()}, readings.index)


def prefilled_marks(data: StudyData, prefilled: ReadingSet, rule: Rule) -> pd.DataFrame:
    """The right and the wrong ones, kept and deleted. One on an equivocal cell is neither."""
    data = data.with_ai(data.settings.condition(prefilled.condition).ai)
    if data.ai is None:
        return pd.DataFrame()
    readings, marks = prefilled.readings, data.marks_in(prefilled.readings)
    # Without origins, a mark that was deleted and made again looks as if it had been kept.
    marks = marks[marks["origin"] == "ai"] if "origin" in marks else marks
    marks_xy, marks_of = points_of(marks), marks.groupby("reading").indices
    ai_xy, scores = points_of(data.ai), data.ai["score"].fillna(0).to_numpy()
    of_image, rows = data.rows_by_image(data.ai), []
    starts = zip(readings.index, data.image_numbers(readings), readings["ai_start"], strict=True)
    for reading, image, start in starts:
        xy = ai_xy[of_image[image][scores[of_image[image]] >= start]]
        right = are_right(xy, data.references[image], rule, data.scopes[reading])
        kept = np.zeros(len(xy), bool)
        if len(xy) and reading in marks_of:
            pairs = match_one_to_one(
                xy.tolist(), marks_xy[marks_of[reading]].tolist(), data.radius_px[image]
            )
            kept[[proposal for proposal, _ in pairs]] = True
        rows.append([((right == kind) & fate).sum() for kind in (1, 0) for fate in (kept, ~kept)])
    return pd.DataFrame(rows, readings.index, PREFILL_COLUMNS)


def classed_hits(data: StudyData, readings: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    """A row for each hit at which both mark and truth have a class: reading, truth, given."""
    assert data.truth is not None
    marks, rows = data.marks_in(readings), []
    xy, images, given = points_of(marks), data.image_numbers(marks), marks["class"].to_numpy()
    true_classes = [data.truth["class"].to_numpy()[own] for own in data.rows_by_image(data.truth)]
    for reading, own in marks.groupby("reading").indices.items():
        image = images[own[0]]
        scored = data.scopes[reading](data.references[image].xy)
        for mark, truth in matched_pairs(xy[own], data.references[image], rule):
            if truth < len(true_classes[image]) and scored[truth]:
                rows.append((reading, true_classes[image][truth], given[own[mark]]))
    table = pd.DataFrame(rows, columns=["reading", "truth", "given"])
    return table[(table["truth"] != "") & (table["given"] != "")]
