"""Annotators' parts (`Seat` rows) and their work. It holds no AI output or others' marks."""

from collections import defaultdict
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from studyapp.domain.payloads import Point, TaskItem
from studyapp.models import Image, PairedImage, Role, RoundCell, Seat, Study, TruthRound


def annotators_of(study: Study) -> QuerySet[User]:
    """The study's annotators. An administrator is never one, since they can see the AI."""
    users = User.objects.filter(memberships__study=study, memberships__role=Role.ANNOTATOR)
    return users.filter(is_superuser=False, is_active=True).order_by("username")


def round_images(round_: TruthRound) -> QuerySet[Image]:
    return round_.images.filter(withdrawn=False)


def round_cells(round_: TruthRound) -> QuerySet[RoundCell]:
    return round_.cells.filter(image__withdrawn=False)


def current_seat(study: Study, user_id: int | None) -> Seat | None:
    """The user's part in the open round, if they have one."""
    return Seat.objects.filter(round__study=study, round__closed_at=None, user=user_id).first()


def is_marking(round_: TruthRound) -> bool:
    return round_.seats.exclude(part=Seat.Part.JUDGE).filter(handed_in_at=None).exists()


def can_work(seat: Seat) -> bool:
    if seat.handed_in_at or seat.round.closed_at:
        return False
    return not (seat.judges and is_marking(seat.round))


@dataclass(frozen=True)
class Progress:
    seat: Seat
    # Images, or for the adjudicator cells.
    done: int
    total: int
    waiting: bool


def seat_progress(seat: Seat) -> Progress:
    if seat.judges:
        cells = round_cells(seat.round).filter(disputed=True)
        done = cells.exclude(verdict="").count()
        return Progress(seat, done, cells.count(), is_marking(seat.round))
    done = seat.finished_images.filter(withdrawn=False).count()
    return Progress(seat, done, round_images(seat.round).count(), waiting=False)


def paired_ids(study: Study) -> set[int]:
    return set(PairedImage.objects.filter(image__study=study).values_list("image", flat=True))


def images_to_mark(seat: Seat) -> list[TaskItem]:
    """In order, each with the work done on it."""
    finished = set(seat.finished_images.values_list("pk", flat=True))
    items: dict[int, TaskItem] = {
        pk: {"id": str(pk), "image": pk, "done": pk in finished, "marks": []}
        for pk in round_images(seat.round).values_list("pk", flat=True)
    }
    for mark in seat.marks.filter(removed=False, image__withdrawn=False):
        items[mark.image_id]["marks"].append({"id": mark.name, "x": mark.x, "y": mark.y})
    return list(items.values())


def cells_to_judge(round_: TruthRound) -> list[tuple[str, int, int, int, str]]:
    """The disputed cells, in a random order and in whole pixels, to hide who marked each."""
    in_order = round_cells(round_).filter(disputed=True).order_by("image__position", "key")
    rows = in_order.values_list(Cast("key", TextField()), "image", "x", "y", "verdict")
    return [(_with_dashes(key), image, round(x), round(y), said) for key, image, x, y, said in rows]


def agreed_cells(round_: TruthRound) -> dict[int, list[Point]]:
    """They are shown so that none is counted twice, unless they would give the truth away."""
    agreed: dict[int, list[Point]] = defaultdict(list)
    if round_.kind != TruthRound.Kind.READERS:
        rows = round_cells(round_).filter(disputed=False).order_by("key")
        for image, x, y in rows.values_list("image", "x", "y"):
            agreed[image].append({"x": round(x), "y": round(y)})
    return dict(agreed)


def _with_dashes(uuid: str) -> str:
    """As `str(UUID(uuid))`, which would take a fifth of the page's time. SQLite stores none."""
    bare = uuid.replace("-", "")
    return f"{bare[:8]}-{bare[8:12]}-{bare[12:16]}-{bare[16:20]}-{bare[20:]}"
