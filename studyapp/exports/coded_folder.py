"""A copy of a study folder in which readers and their institutions appear under codes alone."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import tomli_w

from studyapp.analysis.measures.subgroups import READER_TRAITS
from studyapp.domain.errors import InputError
from studyapp.domain.hashing import json_hash
from studyapp.domain.image_questions import ImageQuestion
from studyapp.domain.people import identity_pattern, institution_key, one_line
from studyapp.domain.protocol import Protocol
from studyapp.exports import coded_answers
from studyapp.exports.tables.dictionary import known_columns
from studyapp.formats.annotations.classes import says_mitosis
from studyapp.formats.annotations.point_table.reading import open_point_table
from studyapp.formats.files.checksums import files_in
from studyapp.formats.study.answer_tables import ANSWERS
from studyapp.formats.study.answer_values import TEXT_NAME
from studyapp.formats.study.data_lock import DICTIONARY
from studyapp.formats.study.folder import PIXEL_FILE, names_a_sum
from studyapp.formats.study.folder_files import ALIASES
from studyapp.formats.study.plan import StudyPlan
from studyapp.formats.study.study_file import read_toml
from studyapp.formats.tables.reader import Row, Table, open_rows, stream_table
from studyapp.formats.tables.writer import csv_lines, write_text

_READERS, _LOG, _SETTINGS = "readers.csv", "events.csv", "study.toml"
_LOG_NEEDS = ["reader", "stage", "image", "load", "seq", "kind", "client_ms"]
_OF_A_READER = {*READER_TRAITS, "years", "withdrawn"}
_VALUE = {"answer", "value"}
_FREE_TEXT = {"excluded", "reason", "detail", *_VALUE}
_EDITABLE = {"count", "about"}
_SETTINGS_KEYS = {"slug", *StudyPlan.model_fields, *Protocol.model_fields}

_CODE = re.compile(
    r"(?:[a-z]|sim|reader|rater|observer|expert|pathologist)?[ _-]?[\d.]*"
    r"|(?:reader|rater|observer|expert|pathologist)[ _-][a-z]",
    re.IGNORECASE,
)
_PERSON_COLUMN = re.compile(
    r"(?:reader|rater|observer|annotator|user|full|first|last|given|family|sur|vor|nach)?_?name"
    r"|.*(?:mail|phone|address|orcid).*|user|login|initials|annotator|author|editor"
    r"|(?:created|edited|modified|annotated|marked)_by"
)
_ADDRESS = r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"


def _key(name: str) -> str:
    return one_line(name).casefold()


@dataclass(frozen=True)
class Person:
    code: str
    # What the `reader` column holds.
    written: str
    # That too, if it is not the code, and what readers.csv gives as names and addresses.
    known_as: tuple[str, ...]


@dataclass(frozen=True)
class Codes:
    # By the key of what the `reader` column holds.
    people: dict[str, Person]
    institutions: dict[str, str]

    @cached_property
    def named(self) -> list[Person]:
        return sorted((p for p in self.people.values() if p.known_as), key=lambda p: p.code)

    def code_of(self, reader: str) -> str:
        """The reader's code, or empty for one who is in no table but the log."""
        person = self.people.get(_key(reader))
        return person.code if person else ""

    @cached_property
    def _names(self) -> re.Pattern[str]:
        # A number or a code in the text need not be a reader's.
        names = ([n for n in person.known_as if not _CODE.fullmatch(n)] for person in self.named)
        each = (identity_pattern([n for n in some if "@" not in n]) for some in names)
        return re.compile("|".join(f"({pattern})" for pattern in [_ADDRESS, *each]))

    def without_names(self, text: str) -> str:
        stand_ins = ["", "[address]", *(person.code for person in self.named)]
        return self._names.sub(lambda found: stand_ins[found.lastindex or 0], text)


def _table(path: Path) -> tuple[Table, Iterator[Row]]:
    for required in ("reader", "image", "reason"):
        with suppress(InputError):
            return open_rows(path, [required], ALIASES)
    # Under its own headings, which may say the unit or the corner of a box.
    x = open_point_table(path).headings["x"]
    return open_rows(path, [re.sub(r"[\s-]+", "_", x.lower())])


def _is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv")) and name.lower() != DICTIONARY


def _numbered(letter: str, keys: Iterable[str], seed: str) -> dict[str, str]:
    """Numbers the keys in random order. In alphabetical order, codes would give names away."""
    order = sorted(set(keys), key=lambda key: json_hash([seed, key]))
    return {key: f"{letter}{number:02}" for number, key in enumerate(order, 1)}


def _rows_of_readers(path: Path) -> Iterator[Row]:
    return (row for row in open_table(path)[2] if row.text("reader"))


def _written_readers(folder: Path) -> list[str]:
    """What the tables hold in their `reader` columns. Of two spellings, the later one counts."""
    written: list[str] = []
    for name in files_in(folder):
        if _is_table(name) and name.lower() != _LOG:
            with suppress(InputError):
                last = {row.text("reader"): row.line for row in _rows_of_readers(folder / name)}
                written += sorted(last, key=last.__getitem__)
    return written


def _readers_file(folder: Path) -> Path:
    """Hidden, so that no backup takes it: it can be done without."""
    return folder.with_name(f".{folder.name}-readers.json")


def note_readers(folder: Path) -> None:
    """Lists the readers beside the folder, so that no page has to go through its tables."""
    write_text(_readers_file(folder), [json.dumps(_written_readers(folder))])


@lru_cache(maxsize=8)  # An imported study's tables never change.
def codes_of(folder: Path, seed: str) -> Codes:
    """Gives each reader and institution a code. If all have numbers or codes, they keep them."""
    noted = _readers_file(folder)
    readers = json.loads(noted.read_bytes()) if noted.exists() else _written_readers(folder)
    written: dict[str, str] = {_key(reader): reader for reader in readers}
    listed: list[Row] = []
    for name in (name for name in files_in(folder) if name.lower() == _READERS):
        with suppress(InputError):
            listed += list(_rows_of_readers(folder / name))
    are_codes = all(map(_CODE.fullmatch, written.values()))
    codes = written if are_codes else _numbered("R", written, seed)
    known_as = {key: [name] * (not are_codes) for key, name in written.items()}
    for row in listed:
        cells = (text for column, text in row.cells.items() if _PERSON_COLUMN.fullmatch(column))
        known_as[_key(row.text("reader"))] += filter(None, cells)
    people = {
        key: Person(code, written[key], tuple(dict.fromkeys(known_as[key])))
        for key, code in codes.items()
    }
    places = {row.text("institution") for row in listed} - {""}
    if all(re.fullmatch(r"I?\d+", place) for place in places):
        return Codes(people, {})
    return Codes(people, _numbered("I", map(institution_key, places), seed))


def _without_sums(table: Table, rows: Iterator[Row]) -> Iterator[Row]:
    """Leaves out a spreadsheet's totals, but not a reader whose surname is Sum."""
    has_stages = "stage" in table.columns
    for row, following in pairwise(chain(rows, [None])):
        assert row is not None
        is_bare = not (row.text("stage") and row.text("image")) if has_stages else not following
        if not (is_bare and names_a_sum(row.text("reader"))):
            yield row


def write_coded(
    source: Path, target: Path, *, seed: str, protocol: Protocol, only: str = ""
) -> None:
    """Copies the folder, or `only` one of its files, with codes in place of names.

    A file that names nobody keeps its bytes. A table that cannot be read is left out. The title,
    count and facts for the paper are the `protocol`'s, since they can be changed after an import.
    """
    codes, settings = codes_of(source, seed), dict[str, Any]()
    names = files_in(source)
    toml = next((name for name in names if name.lower() == _SETTINGS), _SETTINGS)
    if toml in names:
        settings = read_toml(source / toml)
    for name in (name for name in names if only.lower() in ("", name.lower())):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
        if _is_table(name):
            asked = coded_answers.Questions()
            if name.lower() in (*coded_answers.TABLES, _LOG):
                declared = [ImageQuestion(**one) for one in settings.get("answers", [])]
                asked = coded_answers.questions_of(source, declared)
                coded_answers.rewrite_long(target / name, declared)
            _code_table(target / name, codes, _questions(settings), asked)
    kept = {key: value for key, value in settings.items() if key in _SETTINGS_KEYS - _EDITABLE}
    kept |= protocol.model_dump(mode="json", include=_EDITABLE)
    title = protocol.title
    is_renamed = title != settings.get("title", StudyPlan().title)
    # Its comments, and another tool's sections, may say who took part.
    if is_renamed or kept != settings or (settings and codes.named):
        write_text(target / toml, [tomli_w.dumps(kept | {"title": title})])


def _questions(settings: dict[str, Any]) -> set[str]:
    """The columns that an export's own questionnaire adds to readers.csv."""
    asked = settings.get("questions")
    questions = asked if isinstance(asked, list) else []
    return {str(question.get("name")) for question in questions if isinstance(question, dict)}


def _code_table(
    path: Path, codes: Codes, questions: set[str], asked: coded_answers.Questions
) -> None:
    try:
        columns, separator, rows = open_table(path)
        known, first = known_columns(path.name) | {PIXEL_FILE}, list(islice(rows, 1))
        # Some programs head a mark's class "name".
        classes = {"name" for row in first if says_mitosis(row.text("name")) is not None}
        kept = [
            c
            for c in columns
            if c in known | classes or not _is_private(c, path, columns, questions)
        ]
        has_preamble = any(row.line > 2 for row in first)
        is_coded = not (codes.named or (codes.institutions and "institution" in kept))
        is_clean = is_coded and kept == columns and not (has_preamble or asked.private)
        if not columns or (is_clean and not _has_address(path)):
            # The readers of a table with a fault were not counted, and may have names.
            for _ in rows if path.name.lower() != _LOG else ():
                pass
            return
        free = {column for column in kept if column in _FREE_TEXT or column not in known}
        rows = chain(first, rows)
        if path.name.lower() == _LOG:
            rows = (row.with_cells(asked.without_free_text(row.cells)) for row in rows)
        else:
            rows = (r for r in rows if r.text("question") not in asked.private and _is_shown(r))
        free_if_verbatim = free - _VALUE
        coded = (
            _coded(
                r, kept, free_if_verbatim if r.text("question") in asked.verbatim else free, codes
            )
            for r in rows
        )
        write_text(path, csv_lines(kept, coded, separator=separator))
    except InputError:
        path.unlink()


def open_table(path: Path) -> tuple[list[str], str, Iterator[Row]]:
    """The table's columns, separator and rows."""
    if path.name.lower() == _LOG:
        rows = stream_table(path, _LOG_NEEDS)
        first = list(islice(rows, 1))
        return [column for row in first for column in row.cells], ",", chain(first, rows)
    table, rows = _table(path)
    return table.columns, table.separator, _without_sums(table, rows)


def _is_private(column: str, path: Path, columns: list[str], questions: set[str]) -> bool:
    """Whether an undeclared column may identify a reader, as any in readers.csv may."""
    if path.name.lower() == _READERS and column not in _OF_A_READER | questions:
        return True
    if path.name.lower() == ANSWERS and TEXT_NAME.fullmatch(column):
        return True
    return "reader" in columns and bool(_PERSON_COLUMN.fullmatch(column))


def _is_shown(row: Row) -> bool:
    return not _PERSON_COLUMN.fullmatch(row.text("question").lower())


def _has_address(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b"@" in line for line in file)


def _coded(row: Row, columns: list[str], free: set[str], codes: Codes) -> list[str]:
    cells = row.cells | {column: codes.without_names(row.cells[column]) for column in free}
    if codes.named and "reader" in cells:
        cells["reader"] = codes.code_of(cells["reader"])
    if codes.institutions and "reader" in cells and row.text("institution"):
        cells["institution"] = codes.institutions.get(institution_key(row.text("institution")), "")
    return [cells[column] for column in columns]
