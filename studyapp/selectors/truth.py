"""The truth that is in force, what it lacks, and the versions before it."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet

from studyapp.domain.wording import first_few
from studyapp.models import Image, Study, TruthPoint, TruthRound, TruthVersion


def truth_version(study: Study) -> TruthVersion | None:
    return study.truth_versions.last()


def _newest(study: Study) -> QuerySet[TruthVersion]:
    return study.truth_versions.order_by("-number")[:1]


def truth_points(study: Study) -> QuerySet[TruthPoint]:
    """Equivocal cells are among them."""
    return TruthPoint.objects.filter(version=_newest(study)).order_by("id")


def unlabelled_images(study: Study) -> QuerySet[Image]:
    """Those of which the truth says nothing, not even that they have no such cell."""
    labelled = TruthVersion.labelled.through.objects.filter(truthversion=_newest(study))
    return study.images.filter(withdrawn=False).exclude(pk__in=labelled.values("image"))


def open_round(study: Study) -> TruthRound | None:
    return study.truth_rounds.filter(closed_at=None).first()


def truth_gaps(study: Study) -> list[str]:
    """What was begun and is unfinished. A study that has not begun a truth has no gaps."""
    gaps = []
    if study.truth_files.exists():
        gaps.append("Imported truth is waiting in its preview. Keep it or discard it.")
    if open_round(study):
        gaps.append("The annotators have not finished their round.")
    if truth_version(study) and (names := [image.name for image in unlabelled_images(study)]):
        listed = first_few(names, 3)
        gaps.append(
            f"The truth says nothing of {listed}. Label them, or confirm that they have no "
            f"{study.protocol.target.plural}. Until then nothing is scored."
        )
    return gaps


@dataclass(frozen=True)
class VersionSummary:
    version: TruthVersion
    sure: int
    equivocal: int
    images: int
    # Against the version before.
    added: int
    removed: int
    recalled: int  # From sure to equivocal, or back.


def version_summaries(study: Study) -> list[VersionSummary]:
    """Newest first."""
    cells: dict[int, dict[tuple[int, float, float], bool]] = defaultdict(dict)
    points = TruthPoint.objects.filter(version__study=study).order_by("id")
    for number, image, x, y, equivocal in points.values_list(
        "version__number", "image", "x", "y", "equivocal"
    ):
        cells[number][image, x, y] = equivocal
    summaries = []
    for version in study.truth_versions.prefetch_related("labelled").reverse():
        now, before = cells[version.number], cells[version.number - 1]
        summaries.append(
            VersionSummary(
                version,
                sure=len(now) - sum(now.values()),
                equivocal=sum(now.values()),
                images=len(version.labelled.all()),
                added=len(now.keys() - before.keys()),
                removed=len(before.keys() - now.keys()),
                recalled=sum(now[cell] != before[cell] for cell in now.keys() & before.keys()),
            )
        )
    return summaries
