"""Records with a model's attributes, at a tenth of its cost."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from django.db.models import QuerySet

from studyapp.exports.tables.base import Table
from studyapp.models import Image, Reader, Reading, Sitting

# By the name of a relation, all that a column can read of its row.
_RELATED: dict[str, QuerySet[Any, Any]] = {
    "reading": Reading.objects.values("id", "sitting_id", "image_id", "pass_number", "condition"),
    "sitting": Sitting.objects.values("id", "reader_id", "stage", "sequence"),
    "reader": Reader.objects.values("id", "code", "simulated", "exclusion_reason"),
    "image": Image.objects.values("id", "name"),
}


class PlainTable(Table):
    """Its records are `values()`. One that has `sitting_id`, say, also gets `sitting`."""

    @cached_property
    def _known(self) -> dict[str, dict[int, Any]]:
        return defaultdict(dict)

    def loaded(self, records: Sequence[Any]) -> Sequence[Any]:
        self._known["reading"].clear()  # There may be millions.
        return self._plain(records)

    def _plain(self, rows: Iterable[dict[str, Any]]) -> list[Any]:
        records = [SimpleNamespace(**row) for row in rows]
        for name, related in _RELATED.items():
            if not hasattr(records[0], key := f"{name}_id"):
                continue
            ids, known = [getattr(record, key) for record in records], self._known[name]
            if lacking := set(ids).difference(known):
                known |= {one.id: one for one in self._plain(related.filter(pk__in=lacking))}
            for record, pk in zip(records, ids, strict=True):
                setattr(record, name, known[pk])
        return records
