"""A table as a DataFrame, for someone to look at or compute on, and DataFrames as tables."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from studyapp.formats.tables.reader import read_table
from studyapp.formats.tables.writer import csv_block, csv_lines

# These hold names, which may look like numbers.
_NAMES = ("image", "case", "reader")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_ROWS_AT_ONCE = 50_000


def read_frame(path: Path) -> pd.DataFrame:
    """A column is of numbers if all in it are plain ones. Only an empty cell is missing."""
    table = read_table(path, [])
    columns = {}
    for column in filter(None, table.columns):
        cells = [row.text(column) for row in table]
        if column not in _NAMES and all(map(_NUMBER.fullmatch, filter(None, set(cells)))):
            is_whole = all(cell.lstrip("-").isdecimal() for cell in cells)
            numbers = [float(cell or "nan") for cell in cells]
            columns[column] = pd.Series(numbers, dtype="int64" if is_whole else "float64")
        else:
            columns[column] = pd.Series([cell or None for cell in cells], dtype="str")
    return pd.DataFrame(columns)


def write_frames(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """A CSV file for each, by its name. `folder` should be a draft, as a file appears in parts."""
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            file.writelines(csv_lines(list(table), []))
            for start in range(0, len(table), _ROWS_AT_ONCE):
                rows = table.iloc[start : start + _ROWS_AT_ONCE]
                file.write(csv_block(rows.to_numpy(object, na_value=None).T.tolist()))
