"""Sums over all of a study's readings, at the cost of only those that have changed.

A summary is computed in parts, and the upkeep keeps them. A kept part is used only while none of
its readings has a newer `revision`, and the protocol, the images and the program are as they were.
Any other part is computed again on the spot. So nothing has to announce a change. In a routed
stage, which has no readings, the same goes for its cells and their asks.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from hashlib import sha256
from importlib.metadata import version
from itertools import product
from operator import or_
from typing import Any, Literal, NamedTuple, TypeVar

from django.db.models import CharField, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json, to_json

from studyapp.domain.hashing import json_hash
from studyapp.models import (
    Ask,
    Image,
    KeptSummary,
    Queue,
    Reading,
    RoutedStage,
    Sitting,
    Study,
    TruthVersion,
)
from studyapp.studies.selectors.prepared import Prepared, Slot

# About the most readings that are in memory at once.
BATCH = 20_000
_ROWS_A_ROUTED_IMAGE = 200
_HOLDERS_A_QUERY = 100

# The id of a part's sitting or reader, and its image's id // `images_a_part`. 0 stands for all.
Key = tuple[int, int]
# Plain JSON values, with lists for tuples.
Parts = dict[Key, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Summary:
    """`compute` is given all the readings of some parts, and may leave out a part that is empty.

    It may read their marks, answers and events, the protocol and the images' names, cases, pixel
    sizes and states. What else can change, such as exclusions, is for the caller to apply. Unless
    it goes by sitting, it must take no notice of readings that are not completed.
    """

    name: str
    compute: Callable[[Study, QuerySet[Any]], Mapping[Key, Any]]
    by: Literal["sitting", "reader", ""] = ""
    images_a_part: int = 0
    reads_truth: bool = False
    # It is given a routed stage's images, and reads their cells and what `routing_basis` covers.
    of_cells: bool = False
    # A quick stamp of whatever else `compute` reads.
    rests_on: Callable[[Study], object] | None = None

    @property
    def reads_readings(self) -> bool:
        """One that has no parts is of the truth alone."""
        return bool(self.by or self.images_a_part)


class _SittingState(NamedTuple):
    reader: int
    revision: int


@cache
def _program() -> str:
    return version("metaphase")


def _newest_revision(rows: QuerySet[Any]) -> Subquery:
    return Subquery(
        rows.filter(revision__isnull=False).order_by("-revision").values("revision")[:1]
    )


def _as_text(flag: str) -> Cast:
    """Django converts each boolean that it reads, which takes longer than the query."""
    return Cast(flag, CharField())


_STUDY = Slot("study")
_IMAGES = Prepared(
    Image.with_removed.filter(study=_STUDY)
    .order_by("id")
    .values_list("id", "name", "case", "mpp", *map(_as_text, ("practice", "withdrawn", "removed")))
)
_SITTINGS = Prepared(
    Sitting.objects.filter(reader__study=_STUDY).values_list(
        "id", "reader", _newest_revision(Reading.objects.filter(sitting=OuterRef("pk")))
    )
)
_TRUTHS = Prepared(TruthVersion.objects.filter(study=_STUDY).values_list("id", "digest"))
_KEPT = Prepared(
    KeptSummary.objects.filter(
        study=_STUDY, name=Slot("name", CharField()), basis=Slot("basis", CharField())
    ).values_list(Cast("revisions", TextField()), Cast("parts", TextField()))
)


class StudyState:
    """What summaries rest on, as it is now. Each thing is read before anything is computed."""

    def __init__(self, study: Study) -> None:
        self.study = study
        images = _IMAGES.all(study=study.pk)
        # Each image's name, by its id.
        self.images = {row[0]: row[1] for row in images}
        protocol = {name: part for name, part in study.protocol_data.items() if name != "about"}
        self._basis = json_hash([_program(), protocol, sha256(to_json(images)).hexdigest()])
        self._kept: dict[tuple[str, str], list[Any]] = {}

    def kept(self, summary: Summary) -> list[Any]:
        """The revisions and parts that the upkeep has kept on this basis, if any. Read once."""
        name, basis = key = summary.name, self.basis(summary)
        if key not in self._kept:
            texts = _KEPT.first(study=self.study.pk, name=name, basis=basis)
            self._kept[key] = list(map(from_json, texts or ()))
        return self._kept[key]

    @cached_property
    def sittings(self) -> dict[int, _SittingState]:
        rows = _SITTINGS.all(study=self.study.pk)
        return {pk: _SittingState(reader, revision or 0) for pk, reader, revision in rows}

    @cached_property
    def _queue_revisions(self) -> list[tuple[int, int]]:
        newest = _newest_revision(Ask.objects.filter(reader=OuterRef("pk")))
        return [
            (pk, revision or 0) for pk, revision in self.study.readers.values_list("id", newest)
        ]

    @cached_property
    def routing_basis(self) -> str:
        """Cells, their areas and the policy change only as they are stored, and at an erasure."""
        stage = RoutedStage.objects.filter(study=self.study).values_list("routed_at")
        queues = Queue.objects.filter(reader__study=self.study)
        who = queues.values_list("reader", "excluded", "reader__erased_at")
        return json_hash([self._basis, self.study.closed_at, list(stage), list(who)])

    @cached_property
    def _basis_with_truth(self) -> str:
        versions = _TRUTHS.all(study=self.study.pk)
        return json_hash([self._basis, self.study.has_truth, versions])

    def basis(self, summary: Summary) -> str:
        facts = self._basis_with_truth if summary.reads_truth else self._basis
        routing = [self.routing_basis] if summary.of_cells else []
        more = [summary.rests_on(self.study)] if summary.rests_on else []
        return json_hash([facts, summary.by, summary.images_a_part, *routing, *more])

    def revisions(self, summary: Summary) -> list[tuple[int, int]]:
        if summary.of_cells:
            return self._queue_revisions
        sittings = self.sittings if summary.reads_readings else {}
        return [(pk, sitting.revision) for pk, sitting in sittings.items()]

    def stamp(self, summary: Summary) -> str:
        return json_hash([self.basis(summary), self.revisions(summary)])


class Computation:
    """One summary's parts: those that still hold, and the work of computing the others."""

    def __init__(self, state: StudyState, summary: Summary, only: int | None = None) -> None:
        self.state, self.summary = state, summary
        self._sittings_of = _grouped(state.sittings if summary.by else [0], self._group_of_sitting)
        self._images_of = _grouped(state.images or [0], self._group_of_image)
        if only is not None:
            self._sittings_of = {key: own for key, own in self._sittings_of.items() if key == only}
        self.parts = self._kept_parts(only)

    def _group_of_sitting(self, sitting: int) -> int:
        if self.summary.by == "reader":
            return self.state.sittings[sitting].reader
        return sitting if self.summary.by else 0

    def _group_of_image(self, image: int) -> int:
        return image // self.summary.images_a_part if self.summary.images_a_part else 0

    def _kept_parts(self, only: int | None) -> Parts:
        state, summary = self.state, self.summary
        now = dict(state.revisions(summary))
        if not (kept := state.kept(summary)):
            return {}
        then, rows = dict(kept[0]), kept[1]
        # A sitting has been erased, or has begun since `state` was read.
        if not then.keys() <= now.keys():
            return {}
        parts = {(a, b): value for a, b, value in rows if only is None or a == only}
        changed = [(pk, then.get(pk)) for pk in now if now[pk] != then.get(pk)]
        for some in _batched(changed, _HOLDERS_A_QUERY):
            for sitting, image in (_changed_asks if summary.of_cells else _changed_readings)(some):
                parts.pop((self._group_of_sitting(sitting), self._group_of_image(image)), None)
        return parts

    def batches(self) -> list[tuple[Sequence[int], Sequence[int], int]]:
        """The lacking parts, as groups of sittings × groups of images, with about their size."""
        if len(self.parts) == len(self._sittings_of) * len(self._images_of):
            return []
        lacking = _grouped(
            self._images_of,
            lambda second: tuple(a for a in self._sittings_of if (a, second) not in self.parts),
        )
        lacking.pop((), None)
        if self.summary.by:
            down = max(map(len, self._sittings_of.values()))
        else:
            down = _ROWS_A_ROUTED_IMAGE if self.summary.of_cells else len(self.state.sittings) or 1
        across = max(map(len, self._images_of.values()))
        return [
            (some, others, down * len(some) * sum(len(self._images_of[n]) for n in others))
            for firsts, seconds in lacking.items()
            for some in _batched(firsts, BATCH // (down * across))
            for others in _batched(seconds, BATCH // (down * across * len(some)))
        ]

    def compute(self, firsts: Sequence[int], seconds: Sequence[int]) -> None:
        summary, study = self.summary, self.state.study
        rows: QuerySet[Any] = Reading.objects.all()
        if summary.by:
            rows = rows.filter(sitting__in=_members(self._sittings_of, firsts))
        if summary.of_cells:
            rows = study.images.filter(pk__in=_members(self._images_of, seconds))
        elif summary.images_a_part:
            rows = rows.filter(image__in=_members(self._images_of, seconds))
        found = summary.compute(study, rows if summary.reads_readings else rows.none())
        self.parts |= {key: found.get(key) for key in product(firsts, seconds)}


def _changed_readings(since: Sequence[tuple[int, int | None]]) -> Iterable[tuple[int, int]]:
    """The sitting and image of each. `since` has sittings' revisions, and None for a new one."""
    tests = (
        Q(sitting=pk, completed_at__isnull=False)
        if last is None
        else Q(sitting=pk, revision__gt=last)
        for pk, last in since
    )
    return Reading.objects.filter(reduce(or_, tests)).values_list("sitting", "image")


def _changed_asks(since: Sequence[tuple[int, int | None]]) -> Iterable[tuple[int, int]]:
    tests = (Q(reader=pk, revision__gt=last or 0) for pk, last in since)
    return Ask.objects.filter(reduce(or_, tests)).order_by().values_list("reader", "cell__image")


class NotSummedYet(Exception):
    """There is more to compute than a page may take on. The upkeep will do it."""


def summary_of(
    state: StudyState, summary: Summary, *, only: int | None = None, most: int | None = None
) -> Parts:
    """The parts that are not empty, as they are now. `only` keeps to one sitting or reader.

    Raises NotSummedYet if that would take going through over `most` readings.
    """
    work = Computation(state, summary, only)
    batches = work.batches()
    if most is not None and sum(size for *_, size in batches) > most:
        raise NotSummedYet
    for firsts, seconds, _ in batches:
        work.compute(firsts, seconds)
    return {key: value for key, value in work.parts.items() if value is not None}


def _grouped(items: Collection[int], group_of: Callable[[int], T]) -> dict[T, list[int]]:
    groups = defaultdict(list)
    for item in items:
        groups[group_of(item)].append(item)
    return dict(groups)


def _members(groups: Mapping[int, list[int]], keys: Sequence[int]) -> list[int]:
    return [member for key in keys for member in groups[key]]


def _batched(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    size = max(size, 1)
    return (items[start : start + size] for start in range(0, len(items), size))
