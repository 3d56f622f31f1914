"""The truth's answers to the questions on each image."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from django.db.models import QuerySet

from studyapp.domain.wording import first_few
from studyapp.models import Image, Study, TruthAnswer, TruthVersion
from studyapp.studies.selectors.prepared import Prepared, Slot

# By the image and the question's name.
Answers = Mapping[tuple[Image, str], str]
_ANSWERS = Prepared(
    TruthAnswer.objects.filter(version=Slot("version"), image__removed=False)
    .select_related("image")
    .order_by("id")
)


def truth_answers(study: Study, version: TruthVersion | None = None) -> QuerySet[TruthAnswer]:
    """Those of a version, by default the newest, to the questions that the study asks."""
    versions = study.truth_versions.filter(pk=version.pk) if version else study.truth_versions
    return TruthAnswer.objects.filter(
        version=versions.order_by("-number")[:1],
        question__in=[question.name for question in study.protocol.answers],
    ).order_by("id")


def has_true_answers(study: Study, version: TruthVersion | None = None) -> bool:
    return bool(study.protocol.answers) and truth_answers(study, version).exists()


def answers_of(version: TruthVersion | None) -> dict[tuple[Image, str], str]:
    """All of a version's answers on the images that the study still has."""
    if version is None:
        return {}
    return {(row.image, row.question): row.value for row in _ANSWERS.all(version=version.pk)}


def right_answers(study: Study, images: Iterable[int] | None = None) -> dict[int, dict[str, str]]:
    """What answers are judged by: each value in force, by the image's id and the question."""
    right: dict[int, dict[str, str]] = defaultdict(dict)
    questions = {question.name: question for question in study.protocol.answers}
    rows = truth_answers(study) if images is None else truth_answers(study).filter(image__in=images)
    for image, name, value in rows.values_list("image", "question", "value") if questions else ():
        with suppress(ValueError):  # `unfit_answers` reports these.
            right[image][name] = questions[name].parse(value)
    return right


def unfit_answers(study: Study, version: TruthVersion | None = None) -> list[str]:
    """A sentence for each question that was changed in the draft after its truth was given."""
    sentences = []
    for question in study.protocol.answers:
        rows = truth_answers(study, version).filter(question=question.name, image__removed=False)
        unfit = []
        for value in dict.fromkeys(rows.values_list("value", flat=True)):
            try:
                question.parse(value)
            except ValueError:
                unfit.append(f'"{value[:60]}"')
        if unfit:
            sentences.append(
                f"The truth of {question.name} has {first_few(unfit, 3)}, which the question no "
                "longer allows. Upload its true answers again, or change the question back."
            )
    return sentences
