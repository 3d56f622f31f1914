"""An AI's proposals and advice against the truth, for the researcher to look through."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from django.db.models import Aggregate, Count, Max, QuerySet, Sum

from studyapp.analysis.matching.scoring import Counts
from studyapp.domain.image_questions import ImageQuestion
from studyapp.domain.sensitivity import SENSITIVITIES
from studyapp.models import Assistant, Detection, Image, Proposal, Study
from studyapp.studies.selectors.assistant import (
    advice_of,
    assistants_of,
    images_awaiting_detection,
)
from studyapp.studies.selectors.prepared import Prepared, Slot
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.answers import right_answers
from studyapp.truth.selectors.scores import Marked, Reference
from studyapp.vision.manifest import read_manifest


@dataclass(frozen=True)
class ImageReview:
    image: Image
    waiting: bool
    error: str
    # How many show at each sensitivity, whether or not the truth covers their place.
    boxes: list[int]
    # One for each sensitivity, or one in all where the proposals have no scores.
    by_level: list[Counts]


@dataclass(frozen=True)
class LevelReview:
    name: str
    threshold: float | None
    boxes: int
    counts: Counts


class AiChoice(NamedTuple):
    name: str
    # The images that its detector has still to do.
    waiting: int


class AdviceReview(NamedTuple):
    questions: list[ImageQuestion]
    # For each image and question, the advice and the true answer in words. Either may be empty.
    rows: list[tuple[Image, list[tuple[str, str]]]]


def ai_choices(study: Study) -> list[AiChoice]:
    return [AiChoice(a.name, images_awaiting_detection(a).count()) for a in assistants_of(study)]


def conditions_with(assistant: Assistant) -> list[str]:
    """The titles of the named conditions in which readers meet it."""
    protocol, schedule = assistant.study.protocol, assistant.study.protocol.schedule
    return [
        schedule.condition(name).title
        for name in (schedule.names if schedule.is_named else ())
        if (ai := protocol.ai_of(name)) and ai.name == assistant.name
    ]


def advice_review(assistant: Assistant, images: Sequence[Image]) -> AdviceReview:
    study = assistant.study
    given = advice_of(study, assistant.name)
    rows = given.filter(image__in=images).values_list("image", "question", "value")
    advice = {(image_id, question): value for image_id, question, value in rows}
    advised = set(given.values_list("question", flat=True).distinct())
    right = right_answers(study) if advised else {}
    questions = [question for question in study.protocol.answers if question.name in advised]

    def said(image: Image, question: ImageQuestion) -> tuple[str, str]:
        given = advice.get((image.pk, question.name))
        true = right.get(image.pk, {}).get(question.name)
        return question.in_words(given) if given else "", question.in_words(true) if true else ""

    return AdviceReview(questions, [(one, [said(one, q) for q in questions]) for one in images])


def image_reviews(assistant: Assistant, images: Sequence[Image]) -> list[ImageReview]:
    study, proposals, ids = assistant.study, defaultdict(list), [image.pk for image in images]
    showable = Proposal.objects.filter(image__in=ids, ai=assistant.name, level__isnull=False)
    for image_id, x, y, level in showable.order_by("id").values_list("image", "x", "y", "level"):
        proposals[image_id].append(((x, y), level or 1))
    levels = range(1, len(_levels(assistant)) + 1)
    detections = Detection.objects.filter(image__in=ids, ai=assistant.name)
    errors = dict(detections.values_list("image", "error"))
    waiting = set(images_awaiting_detection(assistant).values_list("id", flat=True))

    shown = {
        (image.pk, level): Marked(
            image.pk, image.mpp, None, [at for at, needed in proposals[image.pk] if needed <= level]
        )
        for image in images
        for level in levels
    }
    found = Reference(study, None, ids).outcomes(shown)
    return [
        ImageReview(
            image,
            image.pk in waiting,
            errors.get(image.pk, ""),
            [len(shown[image.pk, level].marks) for level in levels],
            [found[image.pk, level].counts for level in levels],
        )
        for image in images
    ]


def _levels(assistant: Assistant) -> list[tuple[str, float | None]]:
    thresholds = assistant.study.protocol.every_ai[assistant.name].thresholds
    return list(zip(SENSITIVITIES, thresholds, strict=True)) if thresholds else [("all", None)]


def level_reviews(assistant: Assistant) -> list[LevelReview]:
    """The AI's counts at each sensitivity, over the test images that have proposals."""
    totals = summary_of(StudyState(assistant.study), AI_SCORES)[0, 0][assistant.name]
    return [
        LevelReview(name, threshold, boxes, Counts(*counts))
        for (name, threshold), (boxes, *counts) in zip(_levels(assistant), totals, strict=True)
    ]


def _level_totals(study: Study, _: object) -> Parts:
    """For each AI and sensitivity, its boxes and its counts."""
    tests, totals = list(study.images.filter(withdrawn=False, practice=False)), {}
    for assistant in assistants_of(study):
        done = [review for review in image_reviews(assistant, tests) if not review.waiting]
        totals[assistant.name] = [
            [
                sum(review.boxes[n] for review in done),
                *astuple(sum((review.by_level[n] for review in done), Counts())),
            ]
            for n in range(len(_levels(assistant)))
        ]
    return {(0, 0): totals}


def _tally(rows: QuerySet[Any], **totals: Aggregate) -> Prepared[tuple[Any, ...]]:
    own = rows.filter(image__study=Slot("study")).order_by().values("image__study")
    return Prepared(own.annotate(**totals).values_list(*totals))


_STAMPS = (
    Prepared(Assistant.objects.filter(study=Slot("study")).values_list("id", "name", "model_hash")),
    _tally(Proposal.objects.all(), count=Count("id"), last=Max("id"), levels=Sum("level")),
    _tally(Detection.objects.filter(error=""), count=Count("id"), last=Max("id")),
)


def _proposals_stamp(study: Study) -> object:
    """No id is given twice, and a proposal changes only in its level."""
    return [stamp.all(study=study.pk) for stamp in _STAMPS]


AI_SCORES = Summary("AI scores", _level_totals, reads_truth=True, rests_on=_proposals_stamp)


def validation_cases(assistant: Assistant) -> list[str]:
    """The study's cases on which the model's thresholds were chosen."""
    if not assistant.model_hash:
        return []
    images = assistant.study.images.filter(practice=False, withdrawn=False)
    case_of = dict(images.values_list("pixel_hash", "case"))
    seen = read_manifest(assistant.model_folder).validation.among(case_of.values(), case_of)
    return sorted({case_of.get(item, item) for item in seen})
