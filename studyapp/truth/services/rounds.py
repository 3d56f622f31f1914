"""A round of annotators' work, from its opening to the version of the truth that it makes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from studyapp.analysis.matching.marks_to_truth import match_one_to_one
from studyapp.domain.errors import Refused
from studyapp.domain.orientation import Point
from studyapp.models import Image, RoundCell, Seat, Study, TruthPoint, TruthRound
from studyapp.studies.services.row_locks import lock_row, lock_to_change
from studyapp.truth.selectors.consensus import counted_readings, disputes, readings_by_image
from studyapp.truth.selectors.rounds import (
    annotators_of,
    can_work,
    is_marking,
    round_cells,
    round_images,
    seat_progress,
)
from studyapp.truth.selectors.scores import Scopes, points_by_owner
from studyapp.truth.selectors.versions import (
    open_round,
    truth_points,
    truth_version,
    unlabelled_images,
)
from studyapp.truth.services.versions import point_copy, truth_amend

Kind = TruthRound.Kind
Part = Seat.Part
Verdict = RoundCell.Verdict

PARTS = {
    Kind.TWO: (Part.FIRST, Part.SECOND, Part.JUDGE),
    Kind.SECOND: (Part.SECOND, Part.JUDGE),
    Kind.CHECK: (Part.JUDGE,),
    Kind.READERS: (Part.JUDGE,),
}


@transaction.atomic
def round_open(
    *,
    study: Study,
    kind: Kind,
    people: Mapping[str, User],
    now: datetime,
    only_unlabelled: bool = False,
    percent: int = 50,
) -> TruthRound:
    lock_to_change(study)
    if open_round(study):
        raise Refused("A round is open already. Wait for it to end, or call it off.")
    if len({people.get(part) for part in PARTS[kind]} - {None}) < len(PARTS[kind]):
        raise Refused("Each part needs a different person.")
    round_ = study.truth_rounds.create(
        kind=kind, opened_at=now, percent=percent if kind == Kind.READERS else None
    )
    round_.images.set(images := _images_for(study, kind, only_unlabelled))
    for part in PARTS[kind]:
        round_.seats.create(part=part, user=_record_annotator(study, people[part]))
    if not is_marking(round_) and not _find_cells(round_, images):
        raise Refused(
            f"There is no cell on which {percent}% of the readings differ from the truth."
            if kind == Kind.READERS
            else "The truth has no cell to judge."
        )
    return round_


def _record_annotator(study: Study, user: User) -> User:
    if user not in annotators_of(study):
        raise Refused(f"{user} is not one of this study's truth annotators.")
    study.truth_makers.get_or_create(user=user, email=user.email)
    return user


def _images_for(study: Study, kind: Kind, only_unlabelled: bool) -> list[Image]:
    images, unlabelled = study.images.filter(withdrawn=False), unlabelled_images(study)
    if kind != Kind.TWO:
        images = images.exclude(pk__in=unlabelled)
    elif only_unlabelled:
        images = unlabelled
    if not (found := list(images.exclude(pixel_hash=""))):
        raise Refused("There is no image for this round to work on.")
    return found


@transaction.atomic
def seat_reassign(*, seat: Seat, user: User) -> None:
    lock_to_change(seat.round.study)
    lock_row(seat)
    if seat.handed_in_at or seat.round.closed_at:
        raise Refused("This part is finished.")
    if user.pk in seat.round.seats.values_list("user", flat=True):
        raise Refused(f"{user} has a part in this round already.")
    seat.user = _record_annotator(seat.round.study, user)
    seat.save(update_fields=["user"])


@transaction.atomic
def round_call_off(*, study: Study, now: datetime) -> None:
    lock_to_change(study)
    study.truth_rounds.filter(closed_at=None).update(closed_at=now)


@transaction.atomic
def seat_hand_in(*, seat: Seat, now: datetime) -> None:
    """Finishes a part. The last marker's starts the adjudication, whose end makes a version."""
    lock_to_change(seat.round.study)
    lock_row(seat)
    round_ = seat.round
    lock_row(round_)
    if not can_work(seat):
        raise Refused("This part is not open.")
    if (progress := seat_progress(seat)).done < progress.total:
        raise Refused(f"Only {progress.done} of {progress.total} are done. Finish the others.")
    seat.handed_in_at = now
    seat.save(update_fields=["handed_in_at"])
    if is_marking(round_):
        return
    if seat.judges or not _find_cells(round_, list(round_images(round_))):
        _close(round_, now)


def _find_cells(round_: TruthRound, images: Sequence[Image]) -> int:
    """Stores the round's cells, and returns how many of them the adjudicator must judge."""
    study = round_.study
    truth: dict[int, list[TruthPoint]] = defaultdict(list)
    for point in truth_points(study):
        truth[point.image_id].append(point)
    marks = {
        seat.part: points_by_owner(seat.marks.filter(removed=False).values_list("image", "x", "y"))
        for seat in round_.seats.all()
    }
    marked = readings_by_image(counted_readings(study)) if round_.kind == Kind.READERS else {}
    cells, scopes = [], Scopes(study)
    for image in images:
        radius_px, known = study.protocol.target.radius_um / image.mpp, truth[image.pk]
        if round_.kind == Kind.TWO:
            found = _compare_annotators(
                marks[Part.FIRST][image.pk], marks[Part.SECOND][image.pk], radius_px
            )
        elif round_.kind == Kind.SECOND:
            found = _compare_with_truth(known, marks[Part.SECOND][image.pk], radius_px)
        elif round_.kind == Kind.CHECK:
            found = (((point.x, point.y), "") for point in known)
        else:
            places = [(point.x, point.y) for point in known]
            lacking, missed = disputes(
                marked.get(image.pk, []), places, radius_px, round_.percent or 0
            )
            found = _compare_with_readers(known, lacking, missed)
        cells += [
            RoundCell(round=round_, image=image, x=x, y=y, disputed=not verdict, verdict=verdict)
            for (x, y), verdict in found
            if scopes.of(image.pk)((x, y))[0]
        ]
    RoundCell.objects.bulk_create(cells)
    return sum(cell.disputed for cell in cells)


# Each cell with its verdict, which is empty if the adjudicator is to give it.
Found = Iterator[tuple[Point, str]]


def _compare_annotators(first: list[Point], second: list[Point], radius_px: float) -> Found:
    pairs = dict(match_one_to_one(first, second, radius_px))
    for index, (x, y) in enumerate(first):
        if index in pairs:
            other_x, other_y = second[pairs[index]]
            yield (round((x + other_x) / 2, 2), round((y + other_y) / 2, 2)), Verdict.YES
        else:
            yield (x, y), ""
    yield from ((second[n], "") for n in set(range(len(second))) - set(pairs.values()))


def _compare_with_truth(truth: list[TruthPoint], marks: list[Point], radius_px: float) -> Found:
    pairs = dict(match_one_to_one([(point.x, point.y) for point in truth], marks, radius_px))
    for index, point in enumerate(truth):
        yield (point.x, point.y), Verdict.YES if index in pairs and not point.equivocal else ""
    yield from ((marks[n], "") for n in set(range(len(marks))) - set(pairs.values()))


def _compare_with_readers(truth: list[TruthPoint], lacking: list[Point], missed: set[int]) -> Found:
    for index, point in enumerate(truth):
        if point.equivocal:  # No mark counts for or against such a cell.
            yield (point.x, point.y), Verdict.EQUIVOCAL
        else:
            yield (point.x, point.y), "" if index in missed else Verdict.YES
    yield from (((round(x, 2), round(y, 2)), "") for x, y in lacking)


def _close(round_: TruthRound, now: datetime) -> None:
    cells = list(round_cells(round_).select_related("image").order_by("id"))
    source = _source(round_, cells)
    labels = _classes_kept(round_.study, cells)
    round_.closed_at = now
    round_.save(update_fields=["closed_at"])
    round_.outcome = truth_amend(
        study=round_.study,
        images=list(round_images(round_)),
        points=[
            TruthPoint(
                image=c.image,
                x=c.x,
                y=c.y,
                equivocal=c.verdict == Verdict.EQUIVOCAL,
                label=labels.get(c.pk, ""),
            )
            for c in cells
            if c.verdict != Verdict.NO
        ]
        + _outside_regions(round_),
        source=source,
        by=", ".join(str(seat.user) for seat in round_.seats.exclude(handed_in_at=None))[:150],
        now=now,
    )
    round_.save(update_fields=["outcome"])


def _outside_regions(round_: TruthRound) -> list[TruthPoint]:
    """Copies of the true cells that the round did not look at."""
    scopes, points = Scopes(round_.study), truth_points(round_.study).select_related("image")
    return [
        point_copy(point, point.image)
        for point in points.filter(image__in=round_images(round_))
        if not scopes.of(point.image_id)((point.x, point.y))[0]
    ]


def _classes_kept(study: Study, cells: list[RoundCell]) -> dict[int, str]:
    """Annotators give no classes, so a cell that the truth already has keeps its own. By id."""
    known, on_image = defaultdict(list), defaultdict(list)
    for point in truth_points(study) if study.protocol.target.classes else ():
        known[point.image_id].append(point)
    for cell in cells:
        on_image[cell.image].append(cell)
    labels = {}
    for image, own in on_image.items():
        before, radius_px = known[image.pk], study.protocol.target.radius_um / image.mpp
        # Rejected cells are matched too, or their classes would pass to their neighbours.
        places = [(cell.x, cell.y) for cell in own], [(point.x, point.y) for point in before]
        for new, old in match_one_to_one(*places, radius_px):
            if own[new].verdict == Verdict.YES:
                labels[own[new].pk] = before[old].label
    return labels


def _source(round_: TruthRound, cells: list[RoundCell]) -> str:
    """Describes how the round made its version. It names nobody, as it goes into exports."""
    verdicts = [cell.verdict for cell in cells if cell.disputed]
    agreed, base = len(cells) - len(verdicts), truth_version(round_.study)
    version = f"version {base.number}" if base else ""
    how = {
        Kind.TWO: f"Two annotators marked independently (cells agreed on: {agreed}), and a third "
        "judged their differences",
        Kind.SECOND: f"An annotator marked without sight of {version} (cells agreed on: {agreed}), "
        "and another judged the differences",
        Kind.CHECK: f"An annotator judged every cell of {version}",
        Kind.READERS: "After the readings, an annotator judged, blind, the cells on which at "
        f"least {round_.percent}% of readings differed from {version}",
    }[Kind(round_.kind)]
    yes, no, equivocal = map(verdicts.count, Verdict)
    return f"{how}: {yes} accepted, {no} rejected, {equivocal} equivocal"
