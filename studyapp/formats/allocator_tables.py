"""A user's own features, labels and experts' answers, for `metaphase allocator train`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from allocation.members import MISSING
from studyapp.domain.errors import InputError
from studyapp.formats.numbers import NO_VALUE, parse_number
from studyapp.formats.table import Row, Table, read_table

MAX_CLASSES, MAX_EXPERTS = 1000, 200
# A features or answers table may repeat these. They must never be taken for a feature or expert.
_NOT_DATA = ("id", "label", "case")


@dataclass(frozen=True)
class TeamTables:
    features: NDArray[np.float32]
    labels: NDArray[np.int64]
    answers: NDArray[np.int64]
    # Without a `case` column, each instance is a case of its own.
    cases: NDArray[np.str_]
    class_names: list[str]
    expert_names: list[str]
    feature_names: list[str]


def read_team_tables(features: Path, labels: Path, answers: Path) -> TeamTables:
    """Instances are in the order of `labels`."""
    table = read_table(labels, ["id", "label"])
    rows = _by_id(table)
    names: dict[str, str] = {}
    for row in rows.values():
        # "None" may well be a finding, but the other ways to write nothing are not.
        if row.text("label").casefold() in NO_VALUE - {"none"}:
            raise row.error("there is no label. Fill it in, or delete the instance.")
        if "case" in table.columns and not row.text("case"):
            raise row.error("case is empty. Fill it in for every row, or delete the column.")
        names.setdefault(_spelling(row.text("label")), row.text("label"))
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(f"{labels}: there must be 2 to {MAX_CLASSES} classes, not {len(names)}.")
    classes = {key: number for number, key in enumerate(sorted(names, key=lambda k: (len(k), k)))}
    ids = list(rows)
    given, experts = _read_answers(answers, ids, classes, labels)
    vectors, feature_names = _read_features(features, ids, labels)
    return TeamTables(
        vectors,
        np.array([classes[_spelling(row.text("label"))] for row in rows.values()]),
        given,
        np.array([_name(row.text("case")) or key for key, row in rows.items()]),
        [names[key] for key in classes],
        experts,
        feature_names,
    )


def _spelling(text: str) -> str:
    """One key for "Yes" and "yes.", and for 1, 1.0 and 1,0."""
    text = normalize("NFKC", text).removesuffix(".")
    number = parse_number(text.replace(",", "."), ".")
    return " ".join(text.casefold().split()) if number is None else f"{number:.15g}"


def _id(text: str) -> str:
    """A spreadsheet or pandas may write 101 as 101.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", normalize("NFC", text))


def _name(text: str) -> str:
    """Of a case or an expert. Two spellings must not put one patient in two folds."""
    return " ".join(_id(text).casefold().split())


def _by_id(table: Table) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in table:
        if not (key := _id(row.text("id"))):
            raise row.error("id is empty. Fill it in, or delete the row.")
        if key in rows:
            raise row.error(f'id "{key[:60]}" is also on row {rows[key].line}. Keep one.')
        rows[key] = row
    return rows


def _read_features(
    path: Path, ids: Sequence[str], labels: Path
) -> tuple[NDArray[np.float32], list[str]]:
    if path.suffix.lower() == ".npy":
        try:
            vectors = np.asarray(np.load(path), np.float32)
        except (ValueError, EOFError, TypeError) as error:
            raise InputError(f"{path}: this is not a NumPy array of numbers ({error}).") from error
        if vectors.ndim != 2 or len(vectors) != len(ids):
            raise InputError(
                f"{path}: the array's shape is {vectors.shape}. It needs a row for each of the "
                f"{len(ids)} rows of {labels}, in the same order."
            )
        return vectors, []
    table = read_table(path, ["id"])
    rows, columns = _by_id(table), [name for name in table.columns if name not in _NOT_DATA]
    if not columns:
        raise InputError(f"{path}: there are no features. Add a column of numbers for each.")
    if absent := [key for key in ids if key not in rows]:
        raise InputError(f'{path}: there is no row for id "{absent[0][:60]}", of {labels}.')
    for column in columns:
        if not any(re.search(r"\d", row.text(column)) for row in table):
            raise InputError(f"{path}: the column {column[:60]} holds no number. Delete it.")
    values = [[rows[key].number(column) for column in columns] for key in ids]
    return np.array(values, np.float32), columns


def _read_answers(
    path: Path, ids: Sequence[str], classes: dict[str, int], labels: Path
) -> tuple[NDArray[np.int64], list[str]]:
    table = read_table(path, ["id"], aliases={"reader": "expert"})
    place = {key: index for index, key in enumerate(ids)}
    columns: dict[str, NDArray[np.int64]] = {}
    for row, expert, text in _answers_in(table):
        if (index := place.get(_id(row.text("id")))) is None:
            raise row.error(f'id "{row.text("id")[:60]}" is not in {labels}.')
        if (answer := classes.get(_spelling(text))) is None:
            if text.casefold() in NO_VALUE:
                continue
            raise row.error(
                f'{expert[:60]} answered "{text[:60]}", which is not one of the labels '
                f"({', '.join(classes)[:200]}). Leave the cell empty for no answer, and delete "
                "any column that is not an expert's."
            )
        if expert not in columns:
            if len(columns) == MAX_EXPERTS:
                raise row.error(f"there are more than {MAX_EXPERTS} experts.")
            columns[expert] = np.full(len(ids), MISSING)
        if columns[expert][index] not in (MISSING, answer):
            raise row.error(f"{expert[:60]} gave another answer for this id above. Keep one.")
        columns[expert][index] = answer
    if not columns:
        raise InputError(
            f"{path}: there are no answers. Give the columns id, expert and answer, or id and a "
            "column for each expert."
        )
    experts = sorted(columns)
    return np.column_stack([columns[expert] for expert in experts]), experts


def _answers_in(table: Table) -> Iterator[tuple[Row, str, str]]:
    if {"expert", "answer"}.isdisjoint(table.columns):
        experts = [name for name in table.columns if name not in _NOT_DATA]
        yield from ((row, expert, row.text(expert)) for row in table for expert in experts)
        return
    if not {"expert", "answer"}.issubset(table.columns):
        raise InputError(
            f"{table.path}: a list of answers needs both the columns expert and answer."
        )
    for row in table:
        if not row.text("expert"):
            raise row.error("expert is empty. Fill it in, or delete the row.")
        yield row, _name(row.text("expert")), row.text("answer")
