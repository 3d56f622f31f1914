"""Sharing the cases of a long test between the two databases."""

from itertools import cycle

import pytest


def on_each_in_turn(cases):
    """Parameters for `scripts/test --all` to run once each: on SQLite, on PostgreSQL, and so on."""
    marks = cycle([pytest.mark.enough_on_sqlite, pytest.mark.enough_on_postgresql])
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*row, marks=next(marks)) for row in rows]
