"""A whole study folder, from this product or another tool, as tables for the analysis."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from math import nan
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from studyapp.analysis.data import ANSWER_COLUMNS, StudyData
from studyapp.analysis.reading_order import rotated_conditions
from studyapp.collector import without_collector
from studyapp.domain.counting_area import Area
from studyapp.domain.coverage import Viewport
from studyapp.domain.errors import InputError
from studyapp.domain.grading import stated_area
from studyapp.domain.wording import first_few
from studyapp.formats.study.answer_tables import (
    ANSWERS,
    ANSWERS_NEED,
    AnswerTables,
)
from studyapp.formats.study.answers import form_answers
from studyapp.formats.study.condition_names import ConditionNames, has_a_usual_condition
from studyapp.formats.study.conduct import read_conduct
from studyapp.formats.study.folder import WHOLE_SLIDE
from studyapp.formats.study.folder_ais import read_proposals, with_ais
from studyapp.formats.study.folder_answers import (
    advising_ais,
    answer_rows,
    answer_tables,
    with_answer_tables,
    with_typed_counts,
)
from studyapp.formats.study.folder_areas import area_rows, read_areas, read_regions, without_an_area
from studyapp.formats.study.folder_files import (
    ALIASES,
    ANSWER_ALIASES,
    FolderFiles,
    frame,
    of_images,
    with_sorted_extras,
)
from studyapp.formats.study.folder_log import EVENT_COLUMNS, read_log, read_views
from studyapp.formats.study.folder_points import MarkRow
from studyapp.formats.study.folder_readers import Readers, excluded_of, read_readers
from studyapp.formats.study.folder_readings import (
    Details,
    glass_conditions,
    marks_table,
    read_missing,
    read_readings,
)
from studyapp.formats.study.linked_answers import LinkedAnswers
from studyapp.formats.study.provenance import read_provenance
from studyapp.formats.study.readings import (
    DETAILS,
    READING,
    Conditions,
    Key,
)
from studyapp.formats.tables.numbers import NO_VALUE
from studyapp.formats.tables.reader import discard, read_table
from studyapp.formats.tables.row_values import says_yes

TABLES = tuple(
    f"{name}.csv"
    for name in (
        *("images", "truth", "equivocal", "ai", "marks", "readings", "readers", "missing"),
        *("events", "stage_answers", "answers", "case_truth", "advice"),
        *("counting_areas", "truth_regions"),
    )
)
_OF_MARKS = ("readings.csv", "truth.csv", "ai.csv")
_DETAIL_TYPES = dict.fromkeys(DETAILS, float) | {"aided": bool, "condition": str}


@without_collector()
def read_study_data(
    folder: Path | str, *, with_log: bool = True, stored: bool = False
) -> StudyData:
    """Needs no pixels. Raises InputError, naming the file and row, for what cannot be right.

    A `stored` folder was accepted when it came in, and keeps its cases as they are spelled.
    """
    if not Path(folder).is_dir():
        raise InputError(
            f"{folder}: there is no such folder. Give the one that holds marks.csv or {ANSWERS}."
        )
    try:
        return _read(FolderFiles(Path(folder), stored), with_log)
    except InputError as error:
        # Tables that were imported before their other columns were read can no longer be mended.
        if not stored:
            raise
        try:
            data = _read(FolderFiles(Path(folder), stored, plainly=True), with_log)
        except InputError:
            raise error from None
        cause = str(error).replace(f"{folder}/", "")
        note = (
            "Every row is taken as a point at its x and y, as when the study was imported. To "
            f"have the other columns read, correct the tables and import them again. {cause}"
        )
        return replace(data, notes=(*data.notes, note))


def _read(folder: FolderFiles, with_log: bool) -> StudyData:
    is_listed = folder.file("readings.csv").exists() and not folder.plan.target.marks
    has_readings = folder.has_marks or is_listed or folder.plan.is_named
    data = _of_readings(folder, with_log) if has_readings else _of_answers(folder)
    if "area_mm2" in data.images and (data.settings.count or data.settings.questions):
        _note_unusable_areas(folder, data.images)
    conduct = read_conduct(
        folder.path,
        folder.plan,
        folder.image_names,
        folder.finished,
        conditions_assumed=folder.conditions_assumed,
    )
    provenance = read_provenance(folder.path)
    return replace(data, provenance=provenance, conduct=conduct, notes=tuple(folder.notes))


def _of_answers(folder: FolderFiles) -> StudyData:
    """A study in which readers answered questions and marked nothing."""
    readers = read_readers(folder.file("readers.csv"), ALIASES, folder.names)
    tables = answer_tables(folder, readers, folder.rows(ANSWERS, ANSWERS_NEED, ANSWER_ALIASES))
    answers = tables.answers[~tables.answers["image"].isin(folder.plan.tutorial.images)]
    _require_data(folder, answers["reader"], excluded_of(readers))
    read = set(answers["image"][~answers["reader"].isin(excluded_of(readers))])
    _note_unread(folder, read)
    if beside := [name for name in _OF_MARKS if folder.file(name).exists()]:
        folder.notes.append(f"There is no marks.csv, so {', '.join(beside)} cannot be used.")
    questionnaires = _forms(folder)
    data = StudyData(
        settings=folder.plan.settings(),
        images=_images_table(folder, read),
        truth=None,
        ai=None,
        readers=_people(folder, readers),
        readings=frame([], *READING, *DETAILS).astype(_DETAIL_TYPES),
        marks=frame([], "reading", *READING, "x", "y", "confidence"),
        missing=frame([], "reader", "stage", "image", "why", "reason"),
        events=frame([], *EVENT_COLUMNS),
        answers=questionnaires[~questionnaires["reader"].isin(excluded_of(readers))],
    )
    return with_answer_tables(folder, data, tables, excluded_of(readers))


class _Rows(NamedTuple):
    """What the tables of readings, marks and answers come to, with everyone still in them."""

    readings: Details
    marks: list[MarkRow]
    answers: AnswerTables
    proposals: dict[str, pd.DataFrame]
    names: ConditionNames
    glass: set[str]
    areas: dict[Key, Area]
    # The readings that lack theirs.
    unplaced: set[Key]


def _rows(folder: FolderFiles, readers: Readers, missing: pd.DataFrame) -> _Rows:
    plan, notes, is_listed = folder.plan, folder.notes, folder.file("readings.csv").exists()
    listed = folder.rows("readings.csv", ["reader", "stage", "image"]) if is_listed else []
    before = len(notes)
    marks = (
        folder.points.marks(folder.file("marks.csv"), ALIASES, is_listed, folder.key)
        if folder.has_marks
        else []
    )
    stating = [*listed, *(mark.row for mark in marks if not folder.points.plainly)]
    is_named = plan.is_named or not all(map(has_a_usual_condition, stating))
    # The notes go in the order of the tables, though the marks had to be read first.
    of_marks, notes[before:] = notes[before:], []
    proposals = read_proposals(folder, listed, is_named)
    notes += of_marks
    of_answers: list[str] = []
    answers = answer_rows(folder, is_named, of_answers)
    has_passes = any(row.text("pass") for row in answers) if answers else bool(plan.answers)
    is_linked = is_named or not folder.has_marks or (is_listed and has_passes)
    ais = list(dict.fromkeys([*proposals, *(advising_ais(folder) if is_named else ())]))
    names = ConditionNames(plan, [*stating, *(answers or []) * is_linked], ais, notes)
    has_scores = {name: bool(table["score"].notna().all()) for name, table in proposals.items()}
    conditions = Conditions(plan, names, has_scores, listed)
    placed = area_rows(folder)
    signs = chain(((mark.key, mark.row) for mark in marks), () if is_listed else placed)
    readings = read_readings(folder, listed if is_listed else None, signs, readers, conditions)
    notes += of_answers
    tables = AnswerTables()
    if answers is not None:
        link = LinkedAnswers(folder, readings, conditions, readers, missing) if is_linked else None
        tables = answer_tables(folder, readers, answers, link)
    glass = glass_conditions(folder, names, readings, marks, tables, listed)
    areas = read_areas(folder, placed, readings)
    on_screen = {
        key: details
        for key, details in readings.items()
        if folder.has_marks
        and details.condition not in glass
        and key[3] not in plan.tutorial.images
    }
    unplaced = without_an_area(folder, on_screen, areas, {mark.key: mark.row for mark in marks})
    discard(listed)
    return _Rows(readings, marks, tables, proposals, names, glass, areas, unplaced)


def _of_readings(folder: FolderFiles, with_log: bool) -> StudyData:
    """A study of marks, or one whose readings are listed or planned in named conditions."""
    truth, equivocal = _truth(folder)
    readers = read_readers(folder.file("readers.csv"), ALIASES, folder.names)
    missing = read_missing(folder)
    rows, excluded = _rows(folder, readers, missing), excluded_of(readers)
    left_out = {*folder.plan.tutorial.images}
    details = {
        k: v for k, v in rows.readings.items() if not (k[3] in left_out or k in rows.unplaced)
    }
    _require_data(folder, {key[0] for key in details}, excluded)
    keys = sorted(key for key in details if key[0] not in excluded)
    marked = [k for k in keys if folder.has_marks and details[k].condition not in rows.glass]
    number = {key: index for index, key in enumerate(dict.fromkeys([*marked, *keys]))}
    marks = marks_table(folder, rows.marks, rows.readings, number)
    discard(mark.row for mark in rows.marks)
    rows.marks.clear()
    every = frame([key + details[key] for key in number], *READING, *DETAILS)
    every.loc[every["condition"].isin(rows.glass), "seconds"] = nan
    forms = _forms(folder, rows.names)
    missing, forms = (table[~table["reader"].isin(excluded)] for table in (missing, forms))

    read = set(every["image"].unique())
    _note_unread(folder, read)
    treatments = rows.names.described(set(every["condition"].unique()), rows.glass)
    names = [one.name for one in treatments]
    rotated = folder.plan.schedule.crossed or rotated_conditions(every, names)
    aided = {key: index for key, index in number.items() if details[key].aided}
    log = read_log(folder.file("events.csv"), aided, folder.notes) if with_log else []
    data = StudyData(
        settings=replace(
            folder.plan.settings(),
            treatments=treatments,
            rotated=tuple(name for name in names if name in rotated),
        ),
        images=_images_table(folder, read),
        truth=None if truth is None else of_images(truth, read),
        equivocal=of_images(equivocal, read),
        ai=None,
        readers=_people(folder, readers),
        readings=every.iloc[: len(marked)],
        unmarked=every.iloc[len(marked) :],
        marks=marks,
        missing=missing[missing["image"].isin(read) | (missing["why"] == "not read")],
        events=frame(log, *EVENT_COLUMNS),
        answers=forms,
        lists_readings=folder.file("readings.csv").exists(),
        areas={number[key]: rows.areas[key] for key in marked if key in rows.areas},
        regions={} if truth is None else read_regions(folder, read),
        views=_views(folder, {key: number[key] for key in marked}, rows.areas) if with_log else {},
    )
    data = with_answer_tables(folder, data, rows.answers, excluded)
    if folder.has_marks and "pass" in data.image_answers:
        data = with_typed_counts(data)
    return with_ais(data, folder.plan, rows.proposals)


def _views(
    folder: FolderFiles, readings: dict[Key, int], areas: Collection[Key]
) -> dict[int, list[Viewport]]:
    """Only a slide or an area is searched. A picture is on screen from the start."""
    slides = {one["image"] for one in folder.images if says_yes(str(one.get(WHOLE_SLIDE, "")))}
    searched = {key: n for key, n in readings.items() if key in areas or key[3] in slides}
    mpp = {image.name: image.mpp for image in folder.points.images}
    return read_views(folder.file("events.csv"), searched, mpp, folder.notes)


def _images_table(folder: FolderFiles, read: set[str]) -> pd.DataFrame:
    if folder.has_marks:
        return of_images(with_sorted_extras(folder.images, 5), read)
    images = pd.DataFrame(folder.images).astype(dict.fromkeys(("width", "height", "mpp"), float))
    return of_images(images[[*images.columns[:5], *sorted(images.columns[5:])]], read)


def _truth(folder: FolderFiles) -> tuple[pd.DataFrame | None, pd.DataFrame]:
    """The sure cells, and those that equivocal.csv or a column of that name sets apart."""
    if not folder.has_marks:
        return None, frame([], "image", "x", "y")
    named = folder.plan.truth
    path = folder.file("truth.csv", named.table)
    apart = folder.file("equivocal.csv", named.equivocal)
    if apart.exists() and not path.exists():
        raise InputError(f"{apart}: there is no truth.csv beside it. Add the sure cells.")
    points = [(p.image.name, p.x, p.y, p.equivocal, c) for p, c in folder.points.truth(path, apart)]
    table = frame(points, "image", "x", "y", "equivocal", "class")
    if not table["class"].any():
        table = table.drop(columns="class")
    equivocal = table.pop("equivocal").astype(bool)
    return table[~equivocal] if path.exists() else None, table[equivocal]


def _people(folder: FolderFiles, readers: Readers) -> pd.DataFrame:
    blank = {"arm": "", "simulated": False, "excluded": "", "withdrawn": False, "erased": False}
    people = [{"reader": name} | blank | readers.get(name, {}) for name in folder.names.in_order()]
    return with_sorted_extras(people, 1 + len(blank))


def _forms(folder: FolderFiles, names: ConditionNames | None = None) -> pd.DataFrame:
    path = folder.file("stage_answers.csv")
    rows = read_table(path, ANSWER_COLUMNS, aliases=ALIASES).rows if path.exists() else []
    return form_answers(rows, folder.names, names.as_written if names else lambda row: "")


def _require_data(folder: FolderFiles, readers: Collection[str], excluded: set[str]) -> None:
    if not len(readers):
        raise InputError(f"{folder.path}: nobody has finished an image yet. Nothing to analyse.")
    if set(readers) <= excluded:
        raise InputError("Everyone who has read an image is excluded. Nothing to analyse.")


def _note_unread(folder: FolderFiles, read: set[str]) -> None:
    if unread := folder.image_names - read - set(folder.plan.tutorial.images):
        folder.notes.append(f"Images that nobody has read are left out: {len(unread)}.")


def _note_unusable_areas(folder: FolderFiles, images: pd.DataFrame) -> None:
    stated = zip(images["image"], images["area_mm2"], strict=True)
    if names := [n for n, a in stated if a.casefold() not in NO_VALUE and not stated_area(a)]:
        folder.notes.append(
            f"In images.csv, area_mm2 is not a positive number for {first_few(names)}. It is "
            "passed over there."
        )
