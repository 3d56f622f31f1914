"""The only truth that a reader is ever shown, and when the protocol allows it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, islice
from uuid import UUID

from studyapp.analysis.matching.scoring import Comparison, Counts
from studyapp.domain.orientation import View
from studyapp.domain.payloads import Feedback, Point
from studyapp.imaging.around import read_around
from studyapp.imaging.pixels import encode, turn
from studyapp.models import Reader, Reading, Sitting, Study
from studyapp.reading.selectors.layers import reading_picture
from studyapp.reading.selectors.steps import block_due, questions_due
from studyapp.studies.selectors.pixels import open_pixels
from studyapp.truth.selectors.answer_scores import (
    AnswerScore,
    Judged,
    answer_scores,
    judged_answers,
    right_answers_of,
)
from studyapp.truth.selectors.answers import has_true_answers
from studyapp.truth.selectors.score_sums import counts_by_sitting
from studyapp.truth.selectors.scores import comparisons, scored_readings

CROP_UM = 56
MAX_CROPS = 300
FIELD_PX = 320
MAX_FIELDS = 120
_COMPARED_AT_ONCE = 200


@dataclass(frozen=True)
class Disagreement:
    missed: bool
    image_number: int
    crop_jpeg: bytes


@dataclass(frozen=True)
class OtherAnswers:
    """An image on which a reader's answers differ from the truth."""

    image_number: int
    # None on glass, and after the first MAX_FIELDS.
    field_jpeg: bytes | None
    # On glass, what the slide was called.
    slide: str
    answers: list[Judged]


@dataclass(frozen=True)
class Performance:
    # None if no mark of the stage is scored.
    counts: Counts | None
    answers: list[AnswerScore]
    # Whether it has a report, image by image.
    has_report: bool


def gives_feedback(study: Study) -> bool:
    return study.has_truth or has_true_answers(study)


def practice_feedback(reader: Reader, token: UUID) -> Feedback | None:
    """None until that practice image is finished. It is empty if the truth says nothing of it."""
    readings = Reading.objects.filter(
        token=token, sitting__reader=reader, image__practice=True, completed_at__isnull=False
    )
    if (reading := readings.first()) is None:
        return None
    # The second pass, with the AI revealed, is still to come.
    if reading.sitting.readings.filter(position=reading.position, completed_at=None).exists():
        return None
    study = reader.study
    # With no area placed, there is nowhere that a cell could have been missed.
    is_scored = study.has_truth and (reading.area or not study.protocol.area_in(reading.condition))
    result = comparisons(study, readings).get(reading.pk) if is_scored else None
    feedback = _verdicts(result, reading.view)
    if right := right_answers_of(study, [reading])[reading.pk]:
        feedback["answers"] = right
    return feedback


def _verdicts(result: Comparison | None, view: View) -> Feedback:
    def in_view(points: Iterable[tuple[float, float]]) -> list[Point]:
        return [Point(x=x, y=y) for x, y in (view.view_from_image(*point) for point in points)]

    if result is None:
        return {"hits": [], "missed": [], "false_marks": [], "marks_unscored": True}
    feedback: Feedback = {
        "hits": in_view(result.hits),
        "missed": in_view(result.missed),
        "false_marks": in_view(result.false_marks),
    }
    if result.set_aside:
        feedback["set_aside"] = in_view(result.marks[n] for n in sorted(result.set_aside))
    return feedback


def feedback_opened_at(sitting: Sitting) -> datetime | None:
    """When feedback on this stage opened, or None while the reader may have none."""
    study = sitting.reader.study
    if sitting.finished_at is None or not gives_feedback(study):
        return None
    # However short the wash-out, last stage's answers are never at hand during the next.
    if not study.is_closed and sitting.reader.sittings.filter(finished_at=None).exists():
        return None
    # Knowing the score would colour the answers.
    if not study.is_closed and _has_forms_left(sitting):
        return None
    opens = {"after_stage": sitting.finished_at, "after_study": study.closed_at, "never": None}
    return opens[study.protocol.stage(sitting.stage).feedback]


def _has_forms_left(sitting: Sitting) -> bool:
    return questions_due(sitting, "after") or bool(block_due(sitting))


def report_open_until(sitting: Sitting, now: datetime) -> datetime | None:
    """Until when the personal report can be opened, or None if it cannot be now."""
    if (opened_at := feedback_opened_at(sitting)) is None or not _has_report(sitting):
        return None
    days = sitting.reader.study.protocol.stage(sitting.stage).report_days
    expires_at = opened_at + timedelta(days=days)
    return expires_at if now < expires_at else None


def _scores_marks(sitting: Sitting) -> bool:
    reader, protocol = sitting.reader, sitting.reader.study.protocol
    conditions = protocol.schedule.conditions_of(sitting.stage, reader.arm)
    return reader.study.has_truth and any(map(protocol.takes_marks, conditions))


def _may_learn_answers(reader: Reader) -> bool:
    """A grade can be noted down beside its picture, so not while they are to read it again."""
    study = reader.study
    if study.is_closed:
        return True
    last = (
        reader.sittings.filter(stage=len(study.protocol.stages)).exclude(finished_at=None).first()
    )
    return last is not None and not _has_forms_left(last)


def _has_report(sitting: Sitting) -> bool:
    return _scores_marks(sitting) or (_may_learn_answers(sitting.reader) and bool(_judged(sitting)))


def sitting_performance(sitting: Sitting) -> Performance | None:
    if feedback_opened_at(sitting) is None:
        return None
    study, counts = sitting.reader.study, None
    if _scores_marks(sitting):
        totals = counts_by_sitting(study, only=sitting)
        counts = totals.get(sitting.pk, Counts())
    answers = answer_scores(_judged(sitting))
    return Performance(counts, answers, _has_report(sitting)) if counts or answers else None


def _last_passes(sitting: Sitting) -> list[Reading]:
    """One reading of each test image, in the reader's order."""
    shown = sitting.readings.filter(image__practice=False, image__withdrawn=False)
    in_order = (
        shown.select_related("image")
        .prefetch_related("image__study")
        .order_by("position", "pass_number")
    )
    return list({reading.position: reading for reading in in_order}.values())


def _judged(sitting: Sitting) -> list[Judged]:
    study = sitting.reader.study
    if not any(map(study.protocol.questions_in, study.protocol.schedule.names)):
        return []
    readings = [r for r in _last_passes(sitting) if r.completed_at and not r.unassessable]
    return judged_answers(study, readings)


def sitting_disagreements(sitting: Sitting) -> list[Disagreement]:
    """Crops of the first MAX_CROPS, turned as the reader saw them."""
    return list(islice(_disagreements(sitting), MAX_CROPS)) if _scores_marks(sitting) else []


def _disagreements(sitting: Sitting) -> Iterator[Disagreement]:
    study, compared = sitting.reader.study, {}
    for number, reading in enumerate(readings := _last_passes(sitting), 1):
        if number % _COMPARED_AT_ONCE == 1:
            some = [one.pk for one in readings[number - 1 :][:_COMPARED_AT_ONCE]]
            compared = comparisons(study, scored_readings(study).filter(pk__in=some))
        if (result := compared.get(reading.pk)) is None:
            continue
        points = [(True, p) for p in result.missed] + [(False, p) for p in result.false_marks]
        if not points:
            continue
        image, picture = reading.image, reading_picture(reading)
        assert picture is not None, "glass has no picture"
        across, down = picture.width / image.width, picture.height / image.height
        side_px = round(CROP_UM / image.mpp * across)
        with open_pixels(picture) as pixels:
            for missed, (x, y) in points:
                crop = turn(read_around(pixels, x * across, y * down, side_px), reading.orientation)
                yield Disagreement(missed, number, encode(crop, lossless=False))


def sitting_other_answers(sitting: Sitting) -> list[OtherAnswers] | None:
    """Where the reader's answers differ from the truth. None while that is kept from them."""
    if not _may_learn_answers(sitting.reader):
        return None
    numbers = {reading: number for number, reading in enumerate(_last_passes(sitting), 1)}
    schedule = sitting.reader.study.protocol.schedule
    differing = (one for one in _judged(sitting) if one.given != one.right)
    found: list[OtherAnswers] = []
    for reading, answers in groupby(differing, key=lambda one: one.reading):
        on_glass = schedule.condition(reading.condition).glass
        jpeg = None if on_glass or len(found) >= MAX_FIELDS else _small(reading)
        slide = reading.image.extra.get("glass", "") if on_glass else ""
        found.append(OtherAnswers(numbers[reading], jpeg, slide, list(answers)))
    return found


def _small(reading: Reading) -> bytes:
    picture = reading_picture(reading)
    assert picture is not None, "glass has no picture"
    with open_pixels(picture) as pixels:
        return encode(turn(pixels.thumbnail(FIELD_PX), reading.orientation), lossless=False)
