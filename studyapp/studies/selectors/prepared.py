"""Queries that the ORM builds once: those of a reader's every click, and of nearly every page.

Building a query costs Django several times what running it does. Only the SQL is kept, never a row.
PostgreSQL keeps its plan too.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import BigIntegerField, Expression, Field, QuerySet
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

Row = TypeVar("Row")


class Slot(Expression):
    """Stands for a value that is given when the query runs: a whole number, or one of `field`."""

    def __init__(self, name: str, field: "Field[Any, Any] | None" = None) -> None:
        super().__init__(field or BigIntegerField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Prepared(Generic[Row]):
    """Of whole models, with any `select_related`, or of a plain `values_list`."""

    def __init__(self, query: QuerySet[Any, Row]) -> None:
        self._query = query.query

    def all(self, **values: Any) -> list[Row]:
        sql, parameters, read = self._compiled
        filled = [
            p.output_field.get_db_prep_value(values[p.name], connection)
            if isinstance(p, Slot)
            else p
            for p in parameters
        ]
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                # Django's own sends the values as text, so the server would plan it every time.
                cursor.cursor = psycopg.Cursor(connection.connection)
            cursor.execute(sql, filled)
            return read(cursor.fetchall())

    def first(self, **values: Any) -> Row | None:
        return next(iter(self.all(**values)), None)

    def one(self, **values: Any) -> Row:
        (row,) = self.all(**values)
        return row

    @cached_property
    def _compiled(self) -> tuple[str, Any, Callable[[list[Any]], list[Any]]]:
        compiler: Any = self._query.clone().get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])

        def tuples(rows: list[Any]) -> list[Any]:
            if not converters:
                return rows
            return [tuple(row) for row in compiler.apply_converters(rows, converters)]

        if not self._query.default_cols:
            return sql, parameters, tuples
        model, own = compiler.klass_info["model"], len(compiler.klass_info["select_fields"])
        related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)

        def instance(row: tuple[Any, ...]) -> Any:
            made = model.from_db(DEFAULT_DB_ALIAS, None, row[:own])
            for populator in related:
                populator.populate(row, made)
            return made

        return sql, parameters, lambda rows: [instance(row) for row in tuples(rows)]
