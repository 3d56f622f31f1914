"""Finding readings, or their marks, answers or events. A study may have millions."""

from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet

from studyapp.models import Reading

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
