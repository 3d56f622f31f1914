"""A table of one value for each image and question: a study's true answers, or an AI's advice."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from studyapp.domain.errors import InputError
from studyapp.domain.image_questions import ImageQuestion
from studyapp.domain.people import one_line
from studyapp.domain.wording import first_few
from studyapp.formats.annotations.places import match_names
from studyapp.formats.study.answer_values import question_name, value_of
from studyapp.formats.study.folder import IMAGE_ALIASES, known_image
from studyapp.formats.tables.reader import Row, Table, column_name, read_table

MAX_ROWS = 200_000
_ALIASES = IMAGE_ALIASES | {"answer": "value"}
# A question, and the row and column of a value for it.
_Cell = tuple[ImageQuestion, Row, str]


@dataclass(frozen=True)
class ValueTable:
    # By the names of the image and the question, and as `ImageQuestion.parse` spells them.
    values: dict[tuple[str, str], str]
    # What was left out, in sentences that start with the file's name.
    notes: list[str]


def read_value_table(
    path: Path, questions: Sequence[ImageQuestion], images: Collection[str]
) -> ValueTable:
    """Reads image,question,value, or image and a column for each question.

    A question goes by its name or its label. An empty cell gives no value.
    """
    if not questions:
        raise InputError(f"{path}: the study asks no question on its images. Add one first.")
    table = read_table(path, ["image"], aliases=_aliases(questions), max_rows=MAX_ROWS)
    left_out: list[str] = []
    is_long = "question" in table.columns and "value" in table.columns
    cells = list((_long if is_long else _wide)(table, questions, left_out))
    matches = match_names({row.text("image") for row in table}, images)
    values, rows = {}, dict[tuple[str, str], Row]()
    for question, row, column in cells:
        if (value := value_of(question, row, column)) is None:
            continue
        image = matches.get(row.text("image")) or known_image(row, images)
        if (first := rows.setdefault((image, question.name), row)) is not row:
            raise row.error(f'{question.name} for "{image}" is also in row {first.line}. Keep one.')
        values[image, question.name] = value
    if not values:
        raise InputError(
            f"{path}: it gives no value for {first_few([q.name for q in questions])}. It needs the "
            "columns image, question and value, or else image and one named for each question."
        )
    notes = [f"Left out, as the study does not ask it: {first_few(left_out)}."] if left_out else []
    notes += _fractions(path, cells)
    return ValueTable(values, [f"{path.name}: {note}" for note in notes])


def long_form(path: Path, declared: Sequence[ImageQuestion]) -> Table | None:
    """A folder's wide table as image, question, value and any ai. None if it is not wide.

    A folder need not declare its questions, so every other column is taken for one.
    """
    wide = read_table(path, ["image"], aliases=_aliases(declared))
    if {"question", "value"} & set(wide.columns) - {question.name for question in declared}:
        return None
    about: list[str] = [column for column in ("image", "ai") if column in wide.columns]
    long = Table(path, [*about, "question", "value"], wide.separator)
    for column in (column for column in wide.columns if column not in about):
        heading = wide.headings.get(column, column)
        question = meant.name if (meant := _meant(heading, declared)) else heading
        for row in (row for row in wide if row.text(column)):
            cells = {name: row.text(name) for name in about}
            cells |= {"question": question, "value": row.text(column)}
            long.rows.append(long.row(row.line, cells))
    return long


def _aliases(questions: Sequence[ImageQuestion]) -> Mapping[str, str]:
    """Without those that are a question's name here."""
    names = {question.name for question in questions}
    return {alias: name for alias, name in _ALIASES.items() if alias not in names}


def _meant(written: str, questions: Sequence[ImageQuestion]) -> ImageQuestion | None:
    """By name, then by label, then by either without its signs, if only one question fits."""
    for plain in (column_name, question_name):
        for names in ([q.name for q in questions], [q.title for q in questions]):
            key = plain(one_line(written))
            found = [q for q, name in zip(questions, names, strict=True) if plain(name) == key]
            if len(found) == 1:
                return found[0]
    return None


def _long(table: Table, questions: Sequence[ImageQuestion], left_out: list[str]) -> Iterator[_Cell]:
    meant = {text: _meant(text, questions) for text in {row.text("question") for row in table}}
    spelt: dict[str, str] = {}
    for row in table:
        if not (written := row.text("question")):
            raise row.error("question is empty. Fill in what was asked, or delete the row.")
        if question := meant[written]:
            # "CD3+" and "CD3-" both come down to cd3.
            other = spelt.setdefault(question.name, written)
            own = (column_name(question.name), column_name(question.title), column_name(other))
            if column_name(written) not in own:
                raise row.error(
                    f'"{written[:60]}" is also written "{other[:60]}". Use one spelling.'
                )
            yield question, row, "value"
        elif written[:60] not in left_out:
            names = [q.name for q in questions]
            if near := get_close_matches(question_name(written), names, n=1, cutoff=0.85):
                raise row.error(
                    f'the study has no question "{written[:60]}". Write "{near[0]}" if you mean '
                    "that, or else delete its rows."
                )
            left_out.append(written[:60])


def _wide(table: Table, questions: Sequence[ImageQuestion], left_out: list[str]) -> Iterator[_Cell]:
    columns: dict[str, str] = {}
    for column in table.columns:
        heading = table.headings.get(column, column)
        if column == "image":
            continue
        if not (question := _meant(heading, questions)):
            left_out.append(heading[:60])
        elif (other := columns.setdefault(question.name, heading)) != heading:
            raise InputError(
                f'{table.path}: the columns "{other[:60]}" and "{heading[:60]}" are both for '
                f"{question.name}. Keep one."
            )
        else:
            yield from ((question, row, column) for row in table)


def _fractions(path: Path, cells: Sequence[_Cell]) -> Iterator[str]:
    """Finds percentages that all lie below 1, since a spreadsheet stores 40% as 0.4."""
    numbers = defaultdict(list)
    for question, row, column in cells:
        if question.is_percentage and (value := value_of(question, row, column)):
            numbers[question.name].append(100 if "%" in row.text(column) else float(value))
    for name, found in numbers.items():
        if max(found) <= 1 and any(0 < number < 1 for number in found):
            doubt = f"Every value of {name} lies between 0 and 1, and 0.4 is taken as 0.4%."
            if path.suffix.lower() == ".xlsx":
                raise InputError(
                    f"{path}: {doubt} A workbook also stores 40% as 0.4, so save the sheet as CSV."
                )
            yield f"{doubt} For 40%, write 40."
