"""What the report's tables share. Each is text, and names the CSV file with its numbers in full."""

from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, TypedDict

import pandas as pd

from studyapp.reports import wording as w

GROUP_SIZE = "Readers in the vote"
COUNTS = ["Found", "False marks", "Missed"]
# Some twenty pages. Only a list of readers or cases is longer.
MOST_ROWS = 1000


class Table(TypedDict):
    id: str
    title: str
    caption: str
    columns: list[str]
    # How many columns, from the left, hold words rather than numbers.
    labels: int
    rows: list[list[str]]
    file: str


def printed(
    key: str,
    title: str,
    caption: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    file: str,
    labels: int = 1,
) -> list[Table]:
    """A list, so that a table with nothing to say can be absent."""
    text = [[str(cell) for cell in row] for row in rows]
    if len(text) > MOST_ROWS:
        caption += f" These are the first {MOST_ROWS:,} of {len(text):,} rows."
    table = Table(
        id=key,
        title=title,
        caption=caption.strip(),
        columns=list(columns),
        labels=labels,
        rows=text[:MOST_ROWS],
        file=file and f"{file}.csv",
    )
    return [table] if text else []


def reasons(table: pd.DataFrame) -> str:
    why = table.get("why_no_interval", table.get("why", ()))
    reasons = list(dict.fromkeys(reason for reason in why if reason))
    return f" Some figures have no confidence interval: {'; or '.join(reasons)}." if reasons else ""


def by_metric(
    table: pd.DataFrame, keys: list[str], metrics: Sequence[str], *, signed: bool = False
) -> Iterable[tuple[Any, Any, list[str]]]:
    """For each combination of `keys`, its first row and one cell for each metric."""
    names = ["value" if name == "mean" else name for name in table.columns]
    found: dict[tuple[Any, ...], tuple[Any, dict[str, str]]] = {}
    for values in table.to_numpy(object).tolist():
        row = SimpleNamespace(**dict(zip(names, values, strict=True)))
        key = tuple(getattr(row, name) for name in keys)
        if row.metric in metrics and not any(map(pd.isna, key)):
            _, cells = found.setdefault(key, (row, {}))
            is_signed = signed or row.condition == "change"
            cells[row.metric] = w.with_interval(row.value, row.low, row.high, signed=is_signed)
    for key, (first, cells) in found.items():
        yield key, first, [cells.get(metric, "") for metric in metrics]


def metric_names(metrics: Sequence[str]) -> list[str]:
    return [w.METRICS[metric] for metric in metrics]
