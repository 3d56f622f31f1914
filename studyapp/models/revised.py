"""Rows that number their own changes, by which summaries find what is new."""

from typing import Any, ClassVar, TypeVar

from django.db import models
from django.db.models.expressions import RawSQL

Row = TypeVar("Row", bound="Revised")


class RevisedQuerySet(models.QuerySet[Row]):
    def update(self, **values: Any) -> int:
        if not values.keys() <= self.model.UNREVISED:
            values["revision"] = self.model.next_revision()
        return super().update(**values)


class Revised(models.Model):
    """Every `save` and `update` gives a row the next number among those of its holder.

    The writer must hold a row lock that covers the holder, or two changes could get one number.
    """

    # The column that names the holder. It needs an index together with `revision`.
    HOLDER: ClassVar[str]
    # Fields that no summary reads.
    UNREVISED: ClassVar[frozenset[str]] = frozenset()

    revision = models.PositiveIntegerField(null=True, editable=False)

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if self.pk is None:
            self.revision = None
        else:
            self.revision = self.next_revision()
            if fields := options.get("update_fields"):
                options["update_fields"] = [*fields, "revision"]
        super().save(**options)

    @classmethod
    def next_revision(cls) -> RawSQL:
        table = cls._meta.db_table
        return RawSQL(
            f"SELECT COALESCE(MAX(other.revision), 0) + 1 FROM {table} other "
            f"WHERE other.{cls.HOLDER} = {table}.{cls.HOLDER} AND other.revision IS NOT NULL",
            (),
        )


def revision_index(holder: str, name: str) -> models.Index:
    return models.Index(
        fields=[holder, "revision"], condition=models.Q(revision__isnull=False), name=name
    )
