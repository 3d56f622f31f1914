"""A page of rows from a locked or imported table, with the types that its columns declare."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from studyapp.domain.errors import InputError
from studyapp.exports.coded_folder import open_table
from studyapp.exports.services.export_files import find_file, folder_on_disk, require_lock_intact
from studyapp.exports.tables.base import BATCH, Row, Table
from studyapp.formats.files.checksums import files_in
from studyapp.formats.tables import reader, row_values
from studyapp.formats.tables.writer import unescape


def file_rows(table: Table, start: int, count: int) -> list[Row] | None:
    """Reads `count` rows from number `start` on, or gives None if the study has no such table."""
    study, name = table.study, f"{table.name}.csv"
    if start == 0:
        require_lock_intact(study)
    types = {column.name: column.type for column in table.columns + table.extra_columns()}
    with folder_on_disk(study, only=name) as folder:
        if (found := find_file(files_in(folder), name)) is None:
            return None
        path = folder / found
        rows = _locked(path, start) if study.lock_hash else islice(open_table(path)[2], start, None)
        page = list(islice(rows, count))
        del rows  # This closes the file, which Windows needs before the folder can go.
    # A file from an earlier release, or from another tool, may lack a declared column.
    empty = dict.fromkeys(column.name for column in table.columns if not column.only_with)
    return [empty | {c: _typed(row, c, types.get(c, str)) for c in row.cells} for row in page]


def _locked(path: Path, start: int) -> Iterator[reader.Row]:
    """The rows from number `start` on, without reading the millions that may come before."""
    offsets, (batch, skipped) = _batch_offsets(path), divmod(start, BATCH)
    with io.TextIOWrapper(path.open("rb"), "utf-8", errors="replace", newline="") as file:
        table = reader.Table(path, list(map(unescape, next(csv.reader(file), []))), ",")
        if batch < len(offsets):
            file.seek(offsets[batch])
            for cells in islice(csv.reader(file), skipped, None):
                yield table.row(0, dict(zip(table.header, map(unescape, cells), strict=False)))


@lru_cache(maxsize=32)  # A locked file never changes.
def _batch_offsets(path: Path) -> list[int]:
    """The byte at which each batch of rows starts."""
    offsets, position, quotes, rows = [], 0, 0, 0
    with path.open("rb") as file:
        for line in file:
            position, quotes = position + len(line), quotes + line.count(b'"')
            if quotes % 2 == 0:  # Otherwise the line ends inside a cell.
                if rows % BATCH == 0:
                    offsets.append(position)
                rows += 1
    return offsets


def _typed(row: reader.Row, column: str, kind: type) -> Any:
    """Converts a cell to its column's type. One that does not convert stays text."""
    text = row.text(column)
    try:
        if kind is str or not text:
            return text or None
        if kind is datetime:
            return datetime.fromisoformat(text)
        if kind is bool:
            return row_values.flag(row, column)
        number = row.optional_number(column)
        wants_int = kind is int or text.isdigit()
        return int(number) if wants_int and number is not None and number.is_integer() else number
    except (InputError, ValueError):
        return text
