"""Tables as an XLSX workbook, in which text is never a formula or a link."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xlsxturbo import dfs_to_xlsx

# What Excel holds below a header, and in a cell.
MOST_ROWS, _MOST_LETTERS = 2**20 - 1, 2**15 - 1


def write_workbook(path: Path, tables: Mapping[str, pd.DataFrame], comment: str = "") -> None:
    """Rows beyond `MOST_ROWS` go on in "name (2)", and so on."""
    sheets: list[Any] = []
    for name, table in tables.items():
        cells = pd.DataFrame({title: _cells(table[title]) for title in table}, copy=False)
        widths = {number: max(len(title) + 2, 11) for number, title in enumerate(table)}
        for number, start in enumerate(range(0, len(table) or 1, MOST_ROWS), 1):
            title = name if number == 1 else f"{name} ({number})"
            sheets.append((cells.iloc[start : start + MOST_ROWS], title, {"column_widths": widths}))
    looks: dict[str, Any] = {"freeze_panes": True, "header_format": {"bold": True}}
    dfs_to_xlsx(sheets, path, constant_memory=True, compression_level=2, **looks)
    if comment:
        _add_comment(path, comment)


def _cells(column: pd.Series) -> pd.Series:
    """As in the CSV files: yes and no are 1 and 0, and infinity is text."""
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    if is_plain and not np.isinf(column.to_numpy()).any():
        return column
    codes, different = column.factorize()
    cells = np.array([*map(_cell, different.tolist()), None], object)
    return pd.Series(cells[codes], column.index, object)


def _cell(value: Any) -> str | float:
    if isinstance(value, str):
        return value[:_MOST_LETTERS]
    return str(value) if math.isinf(value) else float(value)


def _add_comment(path: Path, comment: str) -> None:
    """The writer sets no properties. A workbook keeps them as a Word file does."""
    from docx.opc.package import OpcPackage  # Late, as few need it.

    package = OpcPackage.open(str(path))
    package.core_properties.comments = comment[:255]
    package.save(str(path))
