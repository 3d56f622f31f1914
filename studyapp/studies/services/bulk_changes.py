"""Saving a change to thousands of rows. `bulk_update` takes 0.1 ms for each value, to build SQL."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from django.db.models import Model

# Under SQLite's oldest limit on the values in one query.
_AT_ONCE = 900

M = TypeVar("M", bound=Model)


def column_save(rows: Sequence[M], field: str) -> None:
    """Saves one field that takes only a few values, with a query for each value."""
    alike = defaultdict(list)
    for row in rows:
        alike[getattr(row, field)].append(row.pk)
    for value, ids in alike.items():
        for start in range(0, len(ids), _AT_ONCE):
            some = type(rows[0])._default_manager.filter(pk__in=ids[start : start + _AT_ONCE])
            some.update(**{field: value})
