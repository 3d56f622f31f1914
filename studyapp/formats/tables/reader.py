"""CSV and XLSX tables as people save them. What is ambiguous is refused, with the cause."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from studyapp.domain.errors import InputError, cannot_open
from studyapp.formats.files.text import check_size, decode, is_utf8, read_text
from studyapp.formats.tables.numbers import (
    NO_VALUE,
    UNMISTAKABLE,
    ambiguous_mark,
    decimal_marks,
    parse_number,
)
from studyapp.formats.tables.sheets import sheets_as_csv
from studyapp.formats.tables.writer import unescape

MAX_BYTES = 256 * 2**20
MAX_STREAMED_BYTES = 4 * 2**30
HEADER_SEARCH_LINES = 50
_HELD_BYTES = 2 * 2**20
_SETTLING_ROWS = 10_000
_BLOCK_BYTES = 2**20
_REMEMBERED_CELLS = 2**16
_SEPARATORS = ",;\t|"
_NOT_TABLES = (".xls", ".xlsb", ".xlsm", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".vcf")

# From another name to a column's own; or a function that gives those for a header's names.
Aliases = Mapping[str, str] | Callable[[Sequence[str]], Mapping[str, str]]


@dataclass(slots=True)
class Row:
    line: int
    # In the order of the file. A dict for each of millions of rows would take gigabytes.
    _values: tuple[str, ...]
    _table: "Table" = field(repr=False, compare=False)

    @property
    def cells(self) -> dict[str, str]:
        return {column: self._values[place] for column, place in self._table.places.items()}

    def with_cells(self, cells: Mapping[str, str]) -> "Row":
        return self._table.row(self.line, {**self.cells, **cells})

    def text(self, column: str) -> str:
        place = self._table.places.get(column)
        return "" if place is None else self._values[place]

    def number(self, column: str) -> float:
        text = self.text(column)
        if UNMISTAKABLE.fullmatch(text):
            return float(text)
        if not text:
            raise self.error(f"{column} is empty. Fill in a number, or delete the row.")
        if mark := ambiguous_mark(text):
            marks = self._table.decimal_mark(column, mark)
            if not marks:
                whole = text.replace(mark, "")
                raise self.error(
                    f'{column} is "{text}", which may be {whole} or a number with decimals. '
                    f"Write {whole} or {text}0."
                )
        else:
            marks = ".,"
        for mark in marks:
            if (value := parse_number(text, mark)) is not None:
                return value
        raise self.error(f'{column} is "{text[:60]}". Write a plain number, such as 12 or 0.25.')

    def optional_number(self, column: str) -> float | None:
        text = self.text(column)
        return None if not text or text.casefold() in NO_VALUE else self.number(column)

    def error(self, message: str) -> InputError:
        return InputError(f"{self._table.path}, row {self.line}: {message}")


class Table:
    """A table's rows. Column names are in lower case, with underscores. Cells are trimmed."""

    def __init__(self, path: Path, header: Sequence[str], separator: str) -> None:
        """`header` has "" for a column without a name, which is passed over."""
        self.path, self.header = path, list(header)
        self.columns = [name for name in header if name]
        self.places = {name: place for place, name in enumerate(header) if name}
        # Each column's heading as it was written. "" is there if a column has none.
        self.headings: dict[str, str] = {}
        self.header_text = ""
        self.rows: list[Row] = []
        self.separator = separator
        self._marks: dict[str, set[str]] = {}

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, line: int, cells: Mapping[str, str]) -> Row:
        """A row with this table's columns. It is not added to `rows`."""
        return Row(line, tuple(cells.get(name, "") for name in self.header), self)

    def decimal_mark(self, column: str, written_mark: str) -> str:
        """The decimal mark to read 1.234 or 1,234 with, or "" if the table does not settle it."""
        marks = self._proved_marks(column)
        if not marks:
            marks = set().union(*map(self._proved_marks, self.columns))
            # Only semicolons are the sign of a country where a point groups thousands.
            if written_mark == "." and self.separator != ";":
                marks.add(".")
        return next(iter(marks)) if len(marks) == 1 else ""

    def _proved_marks(self, column: str) -> set[str]:
        if column not in self._marks:
            self._marks[column] = decimal_marks(row.text(column) for row in self.rows)
        return self._marks[column]


def read_table(
    path: Path | str,
    required: Sequence[str],
    *,
    aliases: Aliases | None = None,
    max_rows: int | None = None,
) -> Table:
    """Reads a CSV or XLSX table. `aliases` maps other names to a column's own, if it is absent."""
    path, aliases = Path(path), aliases or {}
    is_workbook = path.suffix.lower() == ".xlsx"
    lines = _open_sheet(path, required, aliases) if is_workbook else open_text(path)
    if max_rows is not None:
        _check_rows(path, lines, max_rows)
    table, rows = _below_header(path, lines, required, aliases)
    table.rows.extend(rows)
    return table


def discard(rows: Iterable[Row]) -> None:
    """Empties the rows' table. Each knows the other, so only the collector would free them."""
    for row in islice(rows, 1):
        row._table.rows.clear()


def stream_table(path: Path, required: Sequence[str]) -> Iterator[Row]:
    """Yields the rows of a CSV file too long to hold. The first rows settle its decimal mark."""
    yield from _streamed(path, required, {})[1]


def open_rows(
    path: Path, required: Sequence[str], aliases: Aliases | None = None
) -> tuple[Table, Iterator[Row]]:
    """As `read_table`, but a long file is streamed, so a fault may show only among its rows."""
    if path.suffix.lower() != ".xlsx" and path.stat().st_size > _HELD_BYTES and is_utf8(path):
        return _streamed(path, required, aliases or {})
    return (table := read_table(path, required, aliases=aliases)), iter(table)


def _streamed(path: Path, required: Sequence[str], aliases: Aliases) -> tuple[Table, Iterator[Row]]:
    table, rows = _below_header(path, _streamed_lines(path), required, aliases)
    table.rows.extend(islice(rows, _SETTLING_ROWS))
    return table, chain(table.rows, rows)


def _streamed_lines(path: Path) -> Iterator[str]:
    try:
        check_size(path, MAX_STREAMED_BYTES)
        # Latin-1 keeps every byte as it is, and lets a block end at any kind of line ending.
        with path.open(encoding="latin-1", newline="") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
                yield from io.StringIO(decode(block.encode("latin-1"), path), newline="")
    except OSError as error:
        raise cannot_open(path, error) from error


def _below_header(
    path: Path, lines: Iterator[str], required: Sequence[str], aliases: Aliases
) -> tuple[Table, Iterator[Row]]:
    """Finds the header. Returns the table, still empty, and an iterator over its rows."""
    top = list(islice(lines, HEADER_SEARCH_LINES))
    separator, header_line, header = _find_header(path, top, required, aliases)
    table = Table(path, header, separator)
    table.header_text = top[header_line - 1]
    written = next(csv.reader([table.header_text], delimiter=separator, skipinitialspace=True))
    table.headings = {name: cell.strip() for name, cell in zip(header, written, strict=False)}
    if repeated := [name for name, count in Counter(table.columns).items() if count > 1]:
        raise InputError(
            f'{path}, row {header_line}: there are two columns named "{repeated[0]}". '
            "Rename or delete one."
        )
    return table, _rows(table, chain(top[header_line - 1 :], lines), header_line)


def read_bare_numbers(path: Path, columns: Sequence[str], *, max_rows: int) -> Table | None:
    """Reads a table without a header. None unless its first row is a number for each column."""
    lines = open_text(path)
    first = next((line.strip() for line in lines if line.strip(_SEPARATORS + "` \r\n")), "")
    for separator in _SEPARATORS:
        cells = [cell.strip(' "') for cell in first.rstrip(separator).split(separator)]
        if len(cells) == len(columns) and all(
            any(parse_number(cell, mark) is not None for mark in ".,") for cell in cells
        ):
            lines.seek(0)
            _check_rows(path, lines, max_rows)
            table = Table(path, columns, separator)
            table.rows.extend(_rows(table, chain([separator.join(columns)], lines), 0))
            return table
    return None


def _rows(table: Table, lines: Iterable[str], header_line: int) -> Iterator[Row]:
    """Yields the rows of data from `lines`, which start with the header."""
    reader = csv.reader(lines, delimiter=table.separator, skipinitialspace=True, strict=True)
    line, width = header_line, len(table.header)
    # Most cells repeat, and are then cleaned once and held once.
    cleaned = lru_cache(_REMEMBERED_CELLS)(lambda cell: unescape(cell.strip()))
    try:
        header_cells = tuple(map(cleaned, next(reader)))
        line = header_line + reader.line_num
        for record in reader:
            cells = tuple(map(cleaned, record))
            if _holds_data(cells, header_cells):
                yield (
                    Row(line, cells, table) if len(cells) == width else _fitted(table, line, cells)
                )
            line = header_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{table.path}, row {line}: the row cannot be read. "
            'Look for a quotation mark (") that is not closed, or has text right after it.'
        ) from error


def open_text(path: Path) -> TextIO:
    if (suffix := path.suffix.lower()) in _NOT_TABLES:
        raise InputError(f"{path}: {suffix} files are not read; save it as XLSX or CSV.")
    # A StringIO would hold four bytes for each letter.
    return io.TextIOWrapper(io.BytesIO(read_text(path, MAX_BYTES).encode()), "utf-8", newline="")


def _open_sheet(path: Path, required: Sequence[str], aliases: Aliases) -> io.StringIO:
    """Opens, as CSV, the one sheet that has the required columns."""
    fitting, errors = {}, []
    for name, text in sheets_as_csv(path).items():
        try:
            _find_header(path, io.StringIO(text, newline=""), required, aliases)
            fitting[name] = text
        except InputError as error:
            errors.append(error)
    if len(fitting) > 1:
        first, second, *_ = fitting
        raise InputError(
            f'{path}: the sheets "{first}" and "{second}" both hold such a table. '
            "Put all the rows on one sheet, or save each sheet as a file of its own."
        )
    if errors and not fitting:
        raise errors[0]
    return io.StringIO(next(iter(fitting.values()), ""), newline="")


def _check_rows(path: Path, lines: TextIO, max_rows: int) -> None:
    filled = (line for line in lines if line.strip(_SEPARATORS + " \r\n"))
    if next(islice(filled, max_rows + 1, None), None):
        raise InputError(f"{path}: the table is over the limit of {max_rows:,} rows.")
    lines.seek(0)


def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", unescape(heading).strip().lower())


def _column_names(cells: Sequence[str], aliases: Aliases) -> list[str]:
    names = list(map(column_name, cells))
    while names and not names[-1]:
        names.pop()
    for alias, name in (aliases(names) if callable(aliases) else aliases).items():
        if name not in names and alias in names:
            names[names.index(alias)] = name
    return names


def _find_header(
    path: Path, lines: Iterable[str], required: Sequence[str], aliases: Aliases
) -> tuple[str, int, list[str]]:
    """Finds the first row that has every required column: its separator, line and names."""
    candidates = []
    for line, text in enumerate(islice(lines, HEADER_SEARCH_LINES), start=1):
        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            if names := _column_names(cells, aliases):
                candidates.append((separator, line, names))
    if not candidates:
        raise InputError(f"{path}: the file is empty. It needs a header: {','.join(required)}")

    def fit(candidate: tuple[str, int, list[str]]) -> tuple[int, bool, int, int]:
        _, line, names = candidate
        # A lone word may be a title, so it is the header only if nothing wider fits as well.
        return len(set(required).intersection(names)), len(names) > 1, -line, len(names)

    separator, line, names = max(candidates, key=fit)
    if missing := [name for name in required if name not in names]:
        raise InputError(
            f"{path}: there is no column named {' or '.join(missing)}. The header must have "
            f"{', '.join(required)}; row {line} has {', '.join(filter(None, names))[:200]}."
        )
    return separator, line, names


def _holds_data(cells: tuple[str, ...], header_cells: tuple[str, ...]) -> bool:
    """Whether a row is not empty, the fence of pasted Markdown or the header of a joined file."""
    if not any(cells) or cells == ("```",):
        return False
    return cells[0].lstrip("\ufeff") != header_cells[0] or cells[1:] != header_cells[1:]


def _fitted(table: Table, line: int, cells: tuple[str, ...]) -> Row:
    """The row of more or fewer cells than the header has."""
    header = table.header
    row = Row(line, (cells + ("",) * len(header))[: len(header)], table)
    if any(cells[len(header) :]):
        raise row.error(
            f"there are more values than the header's {len(header)} columns. Name every column, "
            "and put quotation marks around a value that contains the separator. From R, write it "
            "with row.names = FALSE."
        )
    return row
