"""The only truth that a reader is ever shown, and when the protocol allows it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from uuid import UUID

from django.db.models import QuerySet

from studyapp.analysis.matching.scoring import Comparison, Counts
from studyapp.domain.orientation import View
from studyapp.domain.payloads import Feedback, Point
from studyapp.imaging.around import read_around
from studyapp.imaging.pixels import encode, turn
from studyapp.models import Reader, Reading, Sitting, Study
from studyapp.reading.selectors.layers import reading_picture
from studyapp.reading.selectors.steps import block_due, questions_due
from studyapp.studies.selectors.pixels import open_pixels
from studyapp.studies.selectors.summaries import StudyState
from studyapp.truth.selectors.answer_scores import (
    AnswerScore,
    Judged,
    answer_scores,
    judged_answers,
    right_answers_of,
)
from studyapp.truth.selectors.answers import has_true_answers
from studyapp.truth.selectors.score_sums import counts_by_sitting
from studyapp.truth.selectors.scores import comparisons, scored

CROP_UM = 56
FIELD_PX = 320
# Of each of a report's lists: missed cells, false marks, and images with other answers.
PICTURES_A_PAGE = 36
FIRST_PAGE = range(PICTURES_A_PAGE)
_COMPARED_AT_ONCE = 100

# Whether it is a missed cell and not a false mark, and where it is in the image.
_Difference = tuple[bool, tuple[float, float]]


@dataclass(frozen=True)
class Disagreement:
    missed: bool
    image_number: int
    crop_jpeg: bytes


@dataclass(frozen=True)
class OtherAnswers:
    """An image on which a reader's answers differ from the truth."""

    image_number: int
    reading: Reading
    answers: list[Judged]

    @cached_property
    def field_jpeg(self) -> bytes | None:
        """None on glass."""
        if (picture := reading_picture(self.reading)) is None:
            return None
        with open_pixels(picture) as pixels:
            small = turn(pixels.thumbnail(FIELD_PX), self.reading.orientation)
        return encode(small, lossless=False)

    @property
    def slide(self) -> str:
        """On glass, what the slide was called."""
        return "" if self.field_jpeg else self.reading.image.extra.get("glass", "")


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


def sitting_performance(sitting: Sitting, state: StudyState | None = None) -> Performance | None:
    if feedback_opened_at(sitting) is None:
        return None
    study, counts = sitting.reader.study, None
    if _scores_marks(sitting):
        totals = counts_by_sitting(study, sitting, state)
        counts = totals.get(sitting.pk, Counts())
    answers = answer_scores(_judged(sitting))
    return Performance(counts, answers, _has_report(sitting)) if counts or answers else None


def _last_passes(sitting: Sitting) -> list[int]:
    """The id of one reading of each test image, in the reader's order."""
    shown = sitting.readings.filter(image__practice=False, image__withdrawn=False)
    in_order = shown.order_by("position", "pass_number").values_list("position", "id")
    return list(dict(in_order).values())


def _with_images(sitting: Sitting) -> QuerySet[Reading]:
    return sitting.readings.select_related("image").prefetch_related("image__study")


def _judged(sitting: Sitting) -> list[Judged]:
    study = sitting.reader.study
    if not any(map(study.protocol.questions_in, study.protocol.schedule.names)):
        return []
    assessed = scored(_with_images(sitting)).in_bulk()
    return judged_answers(study, [assessed[pk] for pk in _last_passes(sitting) if pk in assessed])


def sitting_disagreements(
    sitting: Sitting, places: range = FIRST_PAGE, state: StudyState | None = None
) -> list[Disagreement]:
    """Crops of the missed cells and of the false marks at those places in their own lists."""
    chosen = _disagreements_at(sitting, places, state) if _scores_marks(sitting) else {}
    readings = _with_images(sitting).in_bulk([pk for _, pk in chosen])
    return [
        crop
        for (number, pk), points in chosen.items()
        for crop in _crops(readings[pk], number, points)
    ]


def _disagreements_at(
    sitting: Sitting, places: range, state: StudyState | None
) -> dict[tuple[int, int], list[_Difference]]:
    """By an image's number and its reading. Later readings are not compared."""
    study, ids = sitting.reader.study, _last_passes(sitting)
    counts = counts_by_sitting(study, sitting, state).get(sitting.pk, Counts())
    enough = Counter({True: min(counts.fn, places.stop), False: min(counts.fp, places.stop)})
    met, chosen = Counter[bool](), defaultdict(list)
    for start in range(0, len(ids), _COMPARED_AT_ONCE):
        some = ids[start : start + _COMPARED_AT_ONCE]
        compared = comparisons(study, scored(Reading.objects.filter(pk__in=some)))
        for number, pk in enumerate(some, start + 1):
            for missed, point in _differences(compared[pk]) if pk in compared else ():
                if met[missed] in places:
                    chosen[number, pk].append((missed, point))
                met[missed] += 1
        if met >= enough:
            break
    return chosen


def _differences(result: Comparison) -> list[_Difference]:
    return [(True, p) for p in result.missed] + [(False, p) for p in result.false_marks]


def _crops(reading: Reading, number: int, points: list[_Difference]) -> Iterator[Disagreement]:
    """They are turned as the reader saw them."""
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
    if not (differing := [one for one in _judged(sitting) if one.given != one.right]):
        return []
    numbers = {pk: number for number, pk in enumerate(_last_passes(sitting), 1)}
    return [
        OtherAnswers(numbers[reading.pk], reading, list(answers))
        for reading, answers in groupby(differing, key=lambda one: one.reading)
    ]
