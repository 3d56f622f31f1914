"""What the tables with a row for each reading, mark or answer share. They may have millions."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet

from studyapp.exports.tables.base import Table
from studyapp.models import Image, Reading, Sitting

# So many rows are sorted in a few milliseconds.
FEW = 6000

M = TypeVar("M", bound=Model)


def rows_of(model: type[M], readings: QuerySet[Reading]) -> QuerySet[M]:
    """Those readings, or their rows of another table, so that a page of them comes quickly.

    Found by a join, all would be sorted before the first is given. Found by going through the
    table in order of id, a small study's would wait for every large study's.
    """
    key = "pk" if model is Reading else "reading"
    joined = model._default_manager.filter(**{f"{key}__in": readings})
    if readings[FEW:].exists() or joined[FEW:].exists():
        return model._default_manager.filter(Exists(readings.filter(pk=OuterRef(key))))
    return joined


def _attach(records: Sequence[Any], name: str, rows: QuerySet[Any], known: dict[int, Any]) -> None:
    ids = [getattr(record, f"{name}_id") for record in records]
    known |= rows.in_bulk(set(ids).difference(known))
    for record, pk in zip(records, ids, strict=True):
        setattr(record, name, known[pk])


class OfReadings(Table):
    """Its records are readings, or have one. A sitting or an image is loaded once for them all."""

    @cached_property
    def _known(self) -> tuple[dict[int, Sitting], dict[int, Image]]:
        return {}, {}

    def loaded(self, records: Sequence[Any]) -> Sequence[Any]:
        readings, (sittings, images) = records, self._known
        if not isinstance(records[0], Reading):
            own: dict[int, Reading] = {}
            whose = Reading.objects.only("sitting", "image", "pass_number", "condition")
            _attach(records, "reading", whose, own)
            readings = list(own.values())
        _attach(readings, "sitting", Sitting.objects.select_related("reader"), sittings)
        _attach(readings, "image", Image.objects.only("name"), images)
        return records
