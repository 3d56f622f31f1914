"""What the tables with a row for each reading, mark or answer share. They may have millions."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet

from studyapp.exports.tables.base import Table
from studyapp.models import Image, Reader, Reading, Sitting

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


def _plain(rows: Iterable[dict[str, Any]]) -> list[Any]:
    """With the attributes of a model, at a tenth of its cost."""
    return [SimpleNamespace(**row) for row in rows]


def _attach(
    records: Sequence[Any], name: str, load: Callable[[set[int]], list[Any]], known: dict[int, Any]
) -> None:
    ids = [getattr(record, f"{name}_id") for record in records]
    if lacking := set(ids).difference(known):
        known |= {one.id: one for one in load(lacking)}
    for record, pk in zip(records, ids, strict=True):
        setattr(record, name, known[pk])


def _readings(ids: set[int]) -> list[Any]:
    whose = ("id", "sitting_id", "image_id", "pass_number", "condition")
    return _plain(Reading.objects.filter(pk__in=ids).values(*whose))


def _sittings(ids: set[int]) -> list[Any]:
    sittings = _plain(
        Sitting.objects.filter(pk__in=ids).values("id", "reader_id", "stage", "sequence")
    )
    _attach(sittings, "reader", _readers, {})
    return sittings


def _readers(ids: set[int]) -> list[Any]:
    return _plain(
        Reader.objects.filter(pk__in=ids).values("id", "code", "simulated", "exclusion_reason")
    )


def _images(ids: set[int]) -> list[Any]:
    return _plain(Image.objects.filter(pk__in=ids).values("id", "name"))


class OfReadings(Table):
    """Its records are the `values()` of readings, or of rows that have one.

    A sitting or an image is loaded once for them all, with only the fields that are listed above.
    """

    @cached_property
    def _known(self) -> tuple[dict[int, Any], dict[int, Any]]:
        return {}, {}

    def loaded(self, records: Sequence[Any]) -> Sequence[Any]:
        readings = loaded = _plain(records)
        if "reading_id" in records[0]:
            own: dict[int, Any] = {}
            _attach(loaded, "reading", _readings, own)
            readings = list(own.values())
        _attach(readings, "sitting", _sittings, self._known[0])
        _attach(readings, "image", _images, self._known[1])
        return loaded
