"""The rows of a study folder's readings, marks and missing readings, checked against each other."""

from collections.abc import Iterable
from math import isnan

import pandas as pd

from studyapp.domain.count import COUNT
from studyapp.formats.study.answer_tables import (
    AnswerTables,
)
from studyapp.formats.study.condition_names import ConditionNames
from studyapp.formats.study.folder_files import FolderFiles, frame
from studyapp.formats.study.folder_points import MarkRow
from studyapp.formats.study.folder_readers import Readers, take_standing
from studyapp.formats.study.readings import (
    READING,
    Conditions,
    Detail,
    Key,
    MarkedConditions,
)
from studyapp.formats.tables import row_values
from studyapp.formats.tables.reader import Row

Details = dict[Key, Detail]


def read_readings(
    folder: FolderFiles,
    rows: list[Row] | None,
    marks: Iterable[tuple[Key, Row]],
    readers: Readers,
    conditions: Conditions,
) -> Details:
    """`rows` are those of readings.csv. Without one, `marks` also has the rows of areas."""
    listed, names = rows is not None, conditions.names
    marks = marks if listed else list(marks)
    marked = MarkedConditions([] if folder.points.plainly else marks, names)
    readings: Details = {}
    for key, row in marks if rows is None else ((folder.key(row), row) for row in rows):
        reader = readers.setdefault(key[0], {})
        take_standing(reader, row)
        arm = reader["arm"]
        if listed and key in readings:
            raise row.error(
                f'reader "{key[0]}" has "{key[3]}" twice in stage {key[1]}. List it once.'
            )
        if listed:
            if key[3] not in folder.plan.tutorial.images:
                folder.finished.append((*key[:2], row.text("completed_at")))
            readings[key] = conditions.of_row(row, arm, marked.of(key, row, names.of(row)))
        elif key[2] > 1:
            raise row.error("a second pass needs readings.csv, with pass and condition.")
        elif key not in readings:
            for each in ((*key[:3], image) for image in folder.image_names):
                readings[each] = conditions.without_row(row, arm, marked.of(each, row))
    if not listed and folder.has_marks and folder.file("counting_areas.csv").exists():
        folder.notes.append(
            "There is no readings.csv, so a reader is taken to have read the slides on which they "
            "have a counting area, and all other images of that stage."
        )
    elif not listed and folder.has_marks:
        folder.notes.append(
            "There is no readings.csv, so a reader with a mark in a stage is taken to have "
            "read all of its images."
        )
    folder.conditions_assumed = conditions.assumed_conditions
    if conditions.assumed_sensitivity:
        folder.notes.append(
            "Where no AI threshold is recorded, the reader is taken to have seen the "
            f'proposals of the starting sensitivity, "{folder.plan.ai.sensitivity}".'
        )
    return readings


def glass_conditions(
    folder: FolderFiles,
    names: ConditionNames,
    readings: Details,
    marks: list[MarkRow],
    tables: AnswerTables,
    rows: list[Row],
) -> set[str]:
    """The conditions that take no marks, though others do."""
    read = {details.condition for details in readings.values()}
    glass = {name for name in read if names.treatment(name).glass}
    marked = {readings[m.key].condition: m.row for m in marks if m.key in readings}
    if names.is_named and folder.has_marks:
        glass |= {
            readings[folder.key(row)].condition
            for row in rows
            if row_values.flag(row, "takes_marks") is False
        }
        # Without a declaration, a typed count or the name is the sign.
        typed = set(tables.answers["condition"][tables.answers["question"] == COUNT])
        signs = typed | {name for name in read if name.casefold() in ("glass", "microscope")}
        glass |= signs - set(marked) - set(folder.plan.schedule.conditions)
    for name in sorted(glass & set(marked)):
        raise marked[name].error(
            f'readings in "{name}" take no marks. Correct its condition, or delete the mark.'
        )
    return glass


def marks_table(
    folder: FolderFiles,
    rows: list[MarkRow],
    readings: Details,
    number: dict[Key, int],
) -> pd.DataFrame:
    marks, more = [], sorted({column for mark in rows for column in mark.more}, reverse=True)
    unrated = 0
    for row, key, x, y, given in rows:
        reader, stage, _, image = key
        if not row.text("pass") and (reader, stage, 2, image) in readings:
            raise row.error("this image was read in two passes. Say which in a pass column.")
        if key not in readings:
            raise row.error(
                f'readings.csv does not say that reader "{reader}" read "{image}" in stage '
                f"{stage}. Add the reading there, or delete the mark."
            )
        if not isnan(x) and key in number:
            confidence = row_values.number(row, "confidence")
            marks.append((number[key], *key, x, y, confidence, *map(given.get, more)))
            unrated += isnan(confidence)
    if 0 < unrated < len(marks):
        folder.notes.append(
            f"Marks without a confidence: {unrated:,} of {len(marks):,}. They are scored as "
            "usual, but AUC and wAFROC need one for every mark, and are not given."
        )
    marks.sort()
    return frame(marks, "reading", *READING, "x", "y", "confidence", *more)


def read_missing(folder: FolderFiles) -> pd.DataFrame:
    missing = []
    if folder.file("missing.csv").exists():
        for row in folder.rows("missing.csv", ["reader", "stage", "image"]):
            reader, stage, _, image = folder.key(row)
            why = "unassessable" if row.text("why").lower() == "unassessable" else "not read"
            missing.append((reader, stage, image, why, row.text("reason")))
    table = frame(sorted(missing), "reader", "stage", "image", "why", "reason")
    # An image that could not be assessed before the lock has no reveal left to read.
    return table.drop_duplicates(["reader", "stage", "image"], keep="last")
