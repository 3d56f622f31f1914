"""Tables as an XLSX workbook, in which text is never a formula or a link."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

# What Excel holds below a header.
MOST_ROWS = 2**20 - 1

Sheet = tuple[Sequence[str], Iterable[Sequence[Any]]]


def write_workbook(path: Path, sheets: Mapping[str, Sheet], comment: str = "") -> None:
    """Rows beyond `MOST_ROWS` go on in "name (2)", and so on."""
    with Workbook(path, {"constant_memory": True}) as book:
        book.set_properties({"comments": comment})
        bold = book.add_format({"bold": True})
        for name, (columns, rows) in sheets.items():
            rest = iter(rows)
            for number in count(1):
                sheet = book.add_worksheet(name if number == 1 else f"{name} ({number})")
                sheet.freeze_panes(1, 0)
                for column, title in enumerate(columns):
                    sheet.set_column(column, column, max(len(title) + 2, 11))
                    sheet.write_string(0, column, title, bold)
                _fill(sheet, islice(rest, MOST_ROWS))
                if (following := next(rest, None)) is None:
                    break
                rest = chain([following], rest)


def _fill(sheet: Any, rows: Iterable[Sequence[Any]]) -> None:
    for line, row in enumerate(rows, 1):
        for column, value in enumerate(row):
            if isinstance(value, str):
                if value:
                    sheet.write_string(line, column, value)
            elif value is not None and math.isfinite(value):
                sheet.write_number(line, column, float(value))
            elif value is not None and math.isinf(value):
                sheet.write_string(line, column, str(value))
