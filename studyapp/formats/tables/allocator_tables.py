"""A user's own features, labels and experts' answers, for `metaphase allocator train`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from allocation.members import MISSING
from studyapp.domain.errors import InputError, cannot_open
from studyapp.domain.spellings import spelling_key
from studyapp.formats.tables.numbers import NO_VALUE, parse_number
from studyapp.formats.tables.reader import Row, Table, read_table
from studyapp.formats.tables.row_numbers import is_row_number

MAX_CLASSES, MAX_EXPERTS = 1000, 500
# Other headings for a column, each used only where the table lacks the column's own.
_IDS = ("image_id", "image", "file", "filename", "file_name", "patch", "item_id", "item")
_LABELS = ("truth", "ground_truth", "true_label", "gold_standard", "reference_standard")
_ROLES = ("expert", "reader", "rater", "annotator", "radiologist", "pathologist")
_EXPERTS = (*_ROLES, *(f"{role}_id" for role in _ROLES))
_ANSWERS = ("answer", "vote", "response", "rating")
_ID = dict.fromkeys(_IDS, "id")
_INSTANCE = _ID | dict.fromkeys(("case_id", "patient", "patient_id"), "case")
# A features or answers table may repeat these. They must never be taken for a feature or expert.
_NOT_DATA = re.compile("|".join(["(.+_)?id", "label", "case", "patient", *_LABELS]))
# Tables from different programs write these differently.
_NO_AND_YES = (("0", "false", "no"), ("1", "true", "yes"))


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
    # The columns of the features that are not learnt from.
    left_out: list[str]

    def class_number(self, label: str) -> int:
        known = [_spelling(name) for name in self.class_names]
        if _spelling(label) not in known:
            names = ", ".join(self.class_names)[:200]
            raise InputError(f'"{label[:60]}" is not one of the labels ({names}).')
        return known.index(_spelling(label))


def read_team_tables(features: Path, labels: Path, answers: Path) -> TeamTables:
    """Reads and joins the three tables. Instances are in the order of `labels`."""
    table = read_table(labels, ["id", "label"], aliases=_INSTANCE | dict.fromkeys(_LABELS, "label"))
    rows = _by_id(table)
    names: dict[str, str] = {}
    for row in rows.values():
        # "None" may well be a finding, but the other ways to write nothing are not.
        if row.text("label").casefold() in NO_VALUE - {"none"}:
            raise row.error("there is no label. Fill it in, or delete the instance.")
        names.setdefault(_spelling(row.text("label")), row.text("label"))
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(f"{labels}: there must be 2 to {MAX_CLASSES} classes, not {len(names)}.")
    classes = {key: number for number, key in enumerate(sorted(names, key=lambda k: (len(k), k)))}
    ids = list(rows)
    feature_names: list[str] = []
    left_out: list[str] = []
    if features.suffix.lower() == ".npy":
        vectors = _read_array(features, len(ids), labels)
    else:
        described = read_table(features, ["id"], aliases=_INSTANCE)
        vectors, feature_names = read_features(described, ids, labels)
        left_out = [name for name in described.columns if name not in (*feature_names, "id")]
        if "case" not in table.columns:
            table = described
    by_id = _by_id(table)
    cases = [_case(by_id[key]) if "case" in table.columns else key for key in ids]
    given, experts = _read_answers(answers, ids, classes, labels)
    return TeamTables(
        vectors,
        np.array([classes[_spelling(row.text("label"))] for row in rows.values()]),
        given,
        np.array(cases),
        [names[key] for key in classes],
        experts,
        feature_names,
        left_out,
    )


def _spelling(text: str) -> str:
    """Normalises a label, so that "Yes" equals "yes.", and 1 equals 1.0 and 1,0."""
    text = normalize("NFKC", text).removesuffix(".")
    number = parse_number(text.replace(",", "."), ".")
    return " ".join(text.casefold().split()) if number is None else f"{number:.15g}"


def _id(text: str) -> str:
    """Normalises an id. A spreadsheet or pandas may write 101 as 101.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", normalize("NFC", text))


def _case(row: Row) -> str:
    """Reads a row's case, normalised so that two spellings cannot put a patient in two folds."""
    if row.text("case").casefold() in NO_VALUE:
        raise row.error("case is empty. Fill it in for every row, or delete the column.")
    return spelling_key(row.text("case"))


def _data_columns(table: Table, ids: Sequence[str]) -> list[str]:
    """Lists the columns but ids and row numbers, which leak the label in a table sorted by it."""
    rows = {_id(row.text("id")): row for row in table}
    orders = table.rows, [rows[key] for key in ids if key in rows]
    return [
        name
        for name in table.columns
        if not _NOT_DATA.fullmatch(name)
        and not any(is_row_number(_numbers(order, name), name) for order in orders)
    ]


def _numbers(rows: Sequence[Row], column: str) -> list[float]:
    """Reads a column of numbers. The list is empty unless each row has one."""
    try:
        return [row.number(column) for row in rows]
    except InputError:
        return []


def _by_id(table: Table) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in table:
        if not (key := _id(row.text("id"))):
            raise row.error("id is empty. Fill it in, or delete the row.")
        if key in rows:
            raise row.error(f'id "{key[:60]}" is also on row {rows[key].line}. Keep one.')
        rows[key] = row
    return rows


def _read_array(path: Path, count: int, labels: Path) -> NDArray[np.float32]:
    try:
        vectors = np.asarray(np.load(path), np.float32)
    except OSError as error:
        raise cannot_open(path, error) from error
    except (ValueError, EOFError, TypeError) as error:
        raise InputError(f"{path}: this is not a NumPy array of numbers.") from error
    if vectors.ndim != 2 or len(vectors) != count:
        raise InputError(
            f"{path}: the array's shape is {vectors.shape}. It needs a row for each of the "
            f"{count} rows of {labels}, in the same order."
        )
    for number, column in enumerate(vectors.T):
        if is_row_number(column):
            raise InputError(
                f"{path}: column {number} (counting from 0) is a row number, from which a model "
                "would learn the order of the rows. Delete it."
            )
    return vectors


def read_features(
    table: Table, ids: Sequence[str], source: Path | str
) -> tuple[NDArray[np.float32], list[str]]:
    """Reads the features of these ids, which come from `source`, and the features' names."""
    path, rows, columns = table.path, _by_id(table), _data_columns(table, ids)
    if not columns:
        raise InputError(f"{path}: there are no features. Add a column of numbers for each.")
    if absent := [key for key in ids if key not in rows]:
        raise InputError(f'{path}: there is no row for id "{absent[0][:60]}", of {source}.')
    for column in columns:
        if not any(re.search(r"\d", row.text(column)) for row in table):
            raise InputError(f"{path}: the column {column[:60]} holds no number. Delete it.")
    values = [[rows[key].number(column) for column in columns] for key in ids]
    return np.array(values, np.float32), columns


def _answer_aliases(names: Sequence[str]) -> dict[str, str]:
    """In a table with a column for each expert, one of them may be headed "radiologist"."""
    if set(names).isdisjoint(_EXPERTS) or set(names).isdisjoint(_ANSWERS):
        return _ID | {"reader": "expert"}
    return _ID | dict.fromkeys(_EXPERTS, "expert") | dict.fromkeys(_ANSWERS, "answer")


def _with_synonyms(classes: dict[str, int]) -> dict[str, int]:
    """Where the labels are no and yes, in any words, so may the answers be."""
    for pair in zip(*_NO_AND_YES, strict=True):
        if classes.keys() == set(pair):
            return {
                w: classes[n] for n, words in zip(pair, _NO_AND_YES, strict=True) for w in words
            }
    return classes


def _read_answers(
    path: Path, ids: Sequence[str], classes: dict[str, int], labels: Path
) -> tuple[NDArray[np.int64], list[str]]:
    table, known = read_table(path, ["id"], aliases=_answer_aliases), _with_synonyms(classes)
    place = {key: index for index, key in enumerate(ids)}
    columns: dict[str, NDArray[np.int64]] = {}
    for row, expert, text in _answers_in(table, ids):
        if (index := place.get(_id(row.text("id")))) is None:
            raise row.error(f'id "{row.text("id")[:60]}" is not in {labels}.')
        if (answer := known.get(_spelling(text))) is None:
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


def _answers_in(table: Table, ids: Sequence[str]) -> Iterator[tuple[Row, str, str]]:
    if {"expert", "answer"}.isdisjoint(table.columns):
        experts = _data_columns(table, ids)
        yield from ((row, expert, row.text(expert)) for row in table for expert in experts)
        return
    if not {"expert", "answer"}.issubset(table.columns):
        raise InputError(
            f"{table.path}: a list of answers needs both the columns expert and answer."
        )
    for row in table:
        if not row.text("expert"):
            raise row.error("expert is empty. Fill it in, or delete the row.")
        yield row, " ".join(_id(row.text("expert")).casefold().split()), row.text("answer")
