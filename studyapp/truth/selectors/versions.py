"""The truth that is in force, what it lacks, and the versions before it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from studyapp.domain.errors import InputError
from studyapp.domain.hashing import json_hash
from studyapp.domain.orientation import Box
from studyapp.domain.wording import first_few
from studyapp.models import (
    Image,
    Study,
    StudyKind,
    TruthAnswer,
    TruthPoint,
    TruthRegion,
    TruthRound,
    TruthVersion,
)
from studyapp.studies.selectors.prepared import Prepared, Slot
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.answers import has_true_answers, unfit_answers
from studyapp.truth.selectors.point_import import ANSWERS, TRUTH

_VERSIONS = TruthVersion.objects.filter(study=Slot("study"))
_NEWEST = Prepared(_VERSIONS.order_by("-number")[:1])
_IN_USE = Q(labelled__withdrawn=False, labelled__removed=False)
_KNOWN = Prepared(
    _VERSIONS.annotate(known=Count("labelled", filter=_IN_USE)).values_list("number", "known")
)


def truth_hash(
    cells: Iterable[tuple[str, float, float, bool, str]],
    answers: Iterable[tuple[str, str, str]] = (),
    regions: Iterable[tuple[str, Box]] = (),
) -> str:
    """Hashes each cell (image name, x, y, equivocal, class), answer (image, question, value) and
    region (image, box).

    All but the cells enter only where there are some, so older versions keep their hashes.
    """
    listed = sorted(
        [name, float(x), float(y), doubt, *filter(None, [label])]
        for name, x, y, doubt, label in cells
    )
    given = sorted(map(list, answers))
    if covered := sorted([name, *map(float, box)] for name, box in regions):
        return json_hash([listed, given, covered])
    return json_hash([listed, given] if given else listed)


def truth_version(study: Study) -> TruthVersion | None:
    if version := _NEWEST.first(study=study.pk):
        version.study = study
    return version


def _version_subquery(study: Study, version: TruthVersion | None) -> QuerySet[TruthVersion]:
    """That version, or else the newest, as a part of another query."""
    versions = study.truth_versions.filter(pk=version.pk) if version else study.truth_versions
    return versions.order_by("-number")[:1]


def truth_points(study: Study, version: TruthVersion | None = None) -> QuerySet[TruthPoint]:
    """The cells of a version, by default the newest, equivocal ones included."""
    return TruthPoint.objects.filter(version=_version_subquery(study, version)).order_by("id")


def truth_regions(study: Study, version: TruthVersion | None = None) -> QuerySet[TruthRegion]:
    return TruthRegion.objects.filter(version=_version_subquery(study, version)).order_by("id")


def unlabelled_images(study: Study, version: TruthVersion | None = None) -> QuerySet[Image]:
    """The images of which the truth says nothing, not even that they have no such cell."""
    labelled = TruthVersion.labelled.through.objects.filter(
        truthversion=_version_subquery(study, version)
    )
    return study.images.filter(withdrawn=False).exclude(pk__in=labelled.values("image"))


def slides_without_regions(study: Study) -> QuerySet[Image]:
    slides = study.images.filter(withdrawn=False, is_slide=True)
    return slides.exclude(pk__in=truth_regions(study).values("image"))


def slides_covered_whole(study: Study) -> QuerySet[Image]:
    return slides_without_regions(study).exclude(pk__in=unlabelled_images(study))


def scores_marks(study: Study, version: TruthVersion | None = None) -> bool:
    """Whether that version, by default the newest, gives the cells of every image."""
    return not unlabelled_images(study, version).exists() if version else study.has_truth


def images_in_truth(study: Study) -> QuerySet[Image]:
    """Those of which any version says anything. Their rows stay when they are removed."""
    labelled = TruthVersion.labelled.through.objects.filter(truthversion__study=study)
    answered = TruthAnswer.objects.filter(version__study=study)
    return Image.with_removed.filter(
        Q(pk__in=labelled.values("image"))
        | Q(pk__in=answered.values("image"))
        | Q(pk__in=TruthRegion.objects.filter(version__study=study).values("image"))
    )


def usable_truth_versions(study: Study) -> list[int]:
    """The numbers of the versions that can score marks or answers."""
    in_use = study.images.filter(withdrawn=False).count()
    whole = [number for number, known in _KNOWN.all(study=study.pk) if known == in_use]
    answered = study.truth_versions.all() if study.protocol.answers else []
    return sorted({*whole, *(one.number for one in answered if _scores_answers(study, one))})


def _scores_answers(study: Study, version: TruthVersion) -> bool:
    return has_true_answers(study, version) and not unfit_answers(study, version)


def chosen_truth(study: Study, number: int) -> TruthVersion | None:
    """The version to score by. None for 0, which asks for whichever is in force.

    It may have only answers: see `scores_marks`.
    """
    if not number:
        return None
    if study.kind == StudyKind.IMPORTED:
        raise InputError(f'"{study}" was imported, and has only the truth that it came with.')
    if (version := study.truth_versions.filter(number=number).first()) is None:
        raise InputError(f'The truth of "{study}" has no version {number}.')
    if unfit := unfit_answers(study, version):
        raise InputError(f"Nothing can be scored by version {number}. {unfit[0]}")
    if (unlabelled := unlabelled_images(study, version)) and not has_true_answers(study, version):
        raise InputError(
            f"Version {number} of the truth says nothing of {first_few(unlabelled, 3)}, so nothing "
            "can be scored by it."
        )
    return version


def open_round(study: Study) -> TruthRound | None:
    return study.truth_rounds.filter(closed_at=None).first()


def truth_gaps(study: Study) -> list[str]:
    """Sentences on what is unfinished in the truth. A study that has begun none has no gaps."""
    gaps = []
    if study.point_files.filter(use__in=(TRUTH, ANSWERS)).exists():
        gaps.append("Imported truth is waiting in its preview. Keep it or discard it.")
    if open_round(study):
        gaps.append("The annotators have not finished their round.")
    if has_begun_cells(study) and (names := [image.name for image in unlabelled_images(study)]):
        listed = first_few(names, 3)
        gaps.append(
            f"The truth says nothing of {listed}. Label them, or confirm that they have no "
            f"{study.protocol.target.plural}. Until then nothing is scored."
        )
    labels = truth_points(study).exclude(label__in=["", *study.protocol.target.classes])
    if strays := sorted(set(labels.values_list("label", flat=True))):
        gaps.append(
            f"The truth has cells of classes that the study lacks ({first_few(strays, 3)}). "
            "They count as cells of no known class until you import them again."
        )
    return gaps


def has_begun_cells(study: Study) -> bool:
    """Whether readers mark, and the truth in force is more than answers."""
    if not study.protocol.target.marks or (version := truth_version(study)) is None:
        return False
    return version.labelled.exists() or not version.answers.exists()


def class_counts(study: Study) -> dict[str, int]:
    """The sure cells in force in each of the target's classes, and in no known class."""
    if not (classes := study.protocol.target.classes):
        return {}
    sure = truth_points(study).filter(equivocal=False).order_by()
    found = Counter(dict(sure.values_list("label").annotate(Count("id"))))
    counts = {name: found.pop(name, 0) for name in classes}
    return counts | ({"of no known class": found.total()} if found else {})


@dataclass(frozen=True)
class VersionSummary:
    version: TruthVersion
    sure: int
    equivocal: int
    images: int
    # Its cells give its hash. The first release deleted those on an image that was removed.
    intact: bool
    # Against the version before.
    added: int
    removed: int
    reclassified: int  # From sure to equivocal, or back.
    other_class: int
    answers: int
    answers_changed: int  # Given, taken away or given another value.
    regions: int
    regions_changed: int  # Added or taken away.

    @property
    def changes_cells(self) -> bool:
        return any(
            (self.added, self.removed, self.reclassified, self.other_class, self.regions_changed)
        )


def version_summaries(study: Study, state: StudyState | None = None) -> list[VersionSummary]:
    """Counts each version's cells, answers and changes, newest first."""
    versions = list(study.truth_versions.reverse())
    counts = summary_of(state or StudyState(study), VERSION_COUNTS)[0, 0]
    return [
        VersionSummary(one, **counts[key]) for one in versions if (key := str(one.pk)) in counts
    ]


def _version_counts(study: Study, _: object) -> Parts:
    versions = list(study.truth_versions.annotate(image_count=Count("labelled")))
    cells: dict[int, dict[tuple[int, float, float], bool]] = defaultdict(dict)
    labels: dict[int, dict[tuple[int, float, float], str]] = defaultdict(dict)
    named = defaultdict(list)
    points = TruthPoint.objects.filter(version__study=study).order_by("id")
    for number, image, name, x, y, equivocal, label in points.values_list(
        "version__number", "image", "image__name", "x", "y", "equivocal", "label"
    ):
        cells[number][image, x, y] = equivocal
        labels[number][image, x, y] = label
        named[number].append((name, x, y, equivocal, label))
    answers: dict[int, set[tuple[str, str, str]]] = defaultdict(set)
    for number, name, question, value in TruthAnswer.objects.filter(
        version__study=study
    ).values_list("version__number", "image__name", "question", "value"):
        answers[number].add((name, question, value))
    regions: dict[int, list[tuple[str, Box]]] = defaultdict(list)
    for number, name, x, y, width, height in TruthRegion.objects.filter(
        version__study=study
    ).values_list("version__number", "image__name", "x", "y", "width", "height"):
        regions[number].append((name, (x, y, width, height)))
    counts = {}
    for version in versions:
        number = version.number
        now, before = cells[number], cells[number - 1]
        kept = now.keys() & before.keys()
        counts[str(version.pk)] = {
            "sure": len(now) - sum(now.values()),
            "equivocal": sum(now.values()),
            "images": version.image_count,
            "intact": truth_hash(named[number], answers[number], regions[number]) == version.digest,
            "added": len(now.keys() - before.keys()),
            "removed": len(before.keys() - now.keys()),
            "reclassified": sum(now[cell] != before[cell] for cell in kept),
            "other_class": sum(labels[number][cell] != labels[number - 1][cell] for cell in kept),
            "answers": len(answers[number]),
            "answers_changed": len({row[:2] for row in answers[number] ^ answers[number - 1]}),
            "regions": len(regions[number]),
            "regions_changed": len({*regions[number]} ^ {*regions[number - 1]}),
        }
    return {(0, 0): counts}


VERSION_COUNTS = Summary("truth versions", _version_counts, reads_truth=True)
