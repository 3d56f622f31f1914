"""Where the readings in hand stand in their sitting, found without loading all of it."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import BooleanField, Count, Max, Q, TextField

from studyapp.models import Reading, Sitting
from studyapp.studies.selectors.prepared import Prepared, Slot


class Planned(NamedTuple):
    position: int
    pass_number: int
    block: int
    condition: str


_SHOWN = Reading.objects.filter(
    sitting=Slot("sitting"),
    image__practice=Slot("practice", BooleanField()),
    image__withdrawn=False,
)
_BEFORE = Q(position__lt=Slot("first"))
_COUNTS = Prepared(
    _SHOWN.filter(pass_number=1)
    .values("sitting")
    .annotate(
        total=Count("id"),
        before=Count("id", filter=_BEFORE),
        previous=Max("position", filter=_BEFORE),
    )
    .values_list("total", "before", "previous")
)
_BETWEEN = Prepared(
    _SHOWN.filter(position__gte=Slot("first"), position__lte=Slot("last"))
    .order_by("position", "pass_number")
    .values_list(*Planned._fields)
)
_LEVEL_LEFT = Prepared(
    _SHOWN.filter(_BEFORE, condition=Slot("condition", TextField()), last_level__gt=0)
    .order_by("-position", "-pass_number")
    .values_list("last_level")[:1]
)


@dataclass(frozen=True)
class Order:
    """Of a sitting's practice images, or of its scored ones. An image's passes count as one."""

    total: int
    # The readings in hand, any between them, and those of the image before them.
    near: list[Planned]
    # How many images come before all of those.
    skipped: int

    def _earlier(self, reading: Reading) -> list[Planned]:
        return [planned for planned in self.near if planned.position < reading.position]

    def number(self, reading: Reading) -> int:
        return self.skipped + len({planned.position for planned in self._earlier(reading)}) + 1

    def previous(self, reading: Reading) -> Planned | None:
        """The last pass of the image before it."""
        return next(reversed(self._earlier(reading)), None)

    def last_pass(self, reading: Reading) -> int:
        return max(one.pass_number for one in self.near if one.position == reading.position)


def order_around(sitting: Sitting, readings: list[Reading], *, practice: bool) -> Order:
    shown = {"sitting": sitting.pk, "practice": practice}
    positions = [reading.position for reading in readings] or [0]
    total, before, previous = _COUNTS.first(**shown, first=min(positions)) or (0, 0, None)
    near = _BETWEEN.all(**shown, first=previous or min(positions), last=max(positions))
    return Order(total, [Planned(*row) for row in near], max(0, before - 1))


def level_left_before(reading: Reading) -> int | None:
    """The last sensitivity used in its condition, so that none carries from one AI to another."""
    shown = {"sitting": reading.sitting_id, "practice": reading.image.practice}
    found = _LEVEL_LEFT.first(**shown, first=reading.position, condition=reading.condition)
    return found[0] if found else None
