"""What a table and a column of an export are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import Any, ClassVar, Self

from django.db.models import QuerySet

from studyapp.formats.tables.writer import csv_block, csv_lines
from studyapp.models import Study, TruthVersion
from studyapp.truth.selectors.versions import scores_marks

# Under SQLite's oldest limit on the values in one query.
BATCH = 900

Row = dict[str, Any]
Records = QuerySet[Any] | Sequence[Any]
# By the name of a column, its value for each record.
Values = Mapping[str, Sequence[Any]]
# One of the functions in `uses`.
Use = Callable[[Study], bool]


@dataclass(frozen=True)
class Column:
    name: str
    type: type
    meaning: str
    # A dotted path from the record, or a function of it. By default, its attribute of that name.
    value: str | Callable[[Any], Any] = ""
    # Only a study that uses this has the column.
    only_with: Use | None = None
    # What it means instead in a study that uses this.
    meaning_with: tuple[Use, str] | None = None

    @property
    def getter(self) -> Callable[[Any], Any]:
        return self.value if callable(self.value) else attrgetter(self.value or self.name)

    @property
    def widest_meaning(self) -> str:
        return self.meaning_with[1] if self.meaning_with else self.meaning

    def meaning_in(self, study: Study) -> str:
        is_wider = self.meaning_with and self.meaning_with[0](study)
        return self.widest_meaning if is_wider else self.meaning

    def via(self, path: str) -> Self:
        """The same column, taken from the related object that a dotted path leads to."""
        if not callable(self.value):
            return replace(self, value=f"{path}.{self.value or self.name}")
        related, getter = attrgetter(path), self.getter
        return replace(self, value=lambda record: getter(related(record)))


@dataclass
class Table:
    """One study's table. A subclass declares the columns, and finds a record for each row."""

    name: ClassVar[str]
    meaning: ClassVar[str]
    columns: ClassVar[list[Column]]
    # Among `extra_columns`, those that mean the same in every study that has them.
    optional_columns: ClassVar[list[Column]] = []

    study: Study
    # The version to export and to score by, in place of the one in force.
    truth: TruthVersion | None = None

    def records(self) -> Records:
        """Finds a record for each row: a query, which goes out in order of id, or a list."""
        raise NotImplementedError

    def loaded(self, records: Sequence[Any]) -> Sequence[Any]:
        """A batch of records, made whole. `records` can leave to this what is slow to find."""
        return records

    def computed(self, records: Sequence[Any]) -> Values:
        """The columns that are worked out for a batch of records, and not read off each one."""
        return {}

    def extra_columns(self) -> list[Column]:
        """The columns that this study adds."""
        return []

    def exists(self) -> bool:
        """Whether this study's export has the table."""
        return True

    @cached_property
    def most_at_once(self) -> int:
        """The most rows in a batch, or in a page of the API. Fewer where one takes much work."""
        return BATCH

    @cached_property
    def is_scored(self) -> bool:
        return scores_marks(self.study, self.truth)

    @cached_property
    def own_columns(self) -> list[Column]:
        """All that it has in this study."""
        used = [c for c in self.columns if c.only_with is None or c.only_with(self.study)]
        return used + self.extra_columns()

    def header(self) -> list[str]:
        return [column.name for column in self.own_columns]

    def meanings(self) -> dict[str, str]:
        """By column, for the dictionary. "" says what the table holds."""
        optional = {column.name: column for column in self.optional_columns}
        columns = (optional.get(column.name, column) for column in self.own_columns)
        return {"": self.meaning} | {c.name: c.meaning_in(self.study) for c in columns}

    def csv(self) -> Iterator[str]:
        """Yields the CSV file: the header, then a batch of rows at a time."""
        yield from csv_lines(self.header(), [])
        yield from map(csv_block, map(self._values, self.batches()))

    def rows(self, records: Sequence[Any]) -> list[Row]:
        """The rows of these records, with None where the file has an empty cell."""
        header, values = self.header(), self._values(records) if records else []
        return [
            {name: None if value == "" else value for name, value in zip(header, row, strict=True)}
            for row in zip(*values, strict=True)
        ]

    def batches(self) -> Iterator[list[Any]]:
        found = self.records()
        rest = found.order_by("id").iterator(BATCH) if isinstance(found, QuerySet) else iter(found)
        while batch := list(islice(rest, self.most_at_once)):
            yield batch

    def _values(self, records: Sequence[Any]) -> list[Sequence[Any]]:
        computed = self.computed(records := self.loaded(records))
        return [
            computed.get(column.name) or list(map(column.getter, records))
            for column in self.own_columns
        ]


def by_column(rows: Sequence[Row]) -> Values:
    return {name: [row[name] for row in rows] for name in rows[0]}
