"""What taking a reader or an image out would do to a team, in sentences to show beforehand."""

from collections.abc import Iterator

from studyapp.domain.wording import first_few
from studyapp.models import Reader, Study, StudyKind, TeamVersion
from studyapp.routing.selectors.team_versions import usable_versions
from studyapp.studies.selectors.withdrawal import Outcome, same_person, withdrawal_outcome


def _versions(versions: list[TeamVersion]) -> str:
    numbers = first_few(version.number for version in versions)
    title = versions[0].study.protocol.title
    return f"version{'s' * (len(versions) > 1)} {numbers} of the team of “{title}”"


def _offer_without(lost: list[TeamVersion]) -> str:
    others = usable_versions(lost[0].study).exclude(pk__in=[version.pk for version in lost])
    if left := others.filter(accepted=True).last():
        return f"Version {left.number} will be on offer."
    return "No team will be on offer until a new one is trained."


def _versions_trained_on(readers: list[Reader]) -> list[TeamVersion]:
    study = (readers[0].origin or readers[0]).study
    return list(usable_versions(study).filter(readers__in=readers).distinct())


def exclusion_effects(reader: Reader) -> Iterator[str]:
    """Describes what excluding the reader would do, or undoing that if they are excluded."""
    study = reader.study
    if study.kind == StudyKind.ROUTED and study.is_closed:
        yield "The stage is closed, so its counts stay as they are."
    elif study.kind == StudyKind.ROUTED and not reader.exclusion_reason:
        yield "Their answers stop counting, and their cells go to other readers or the classifier."
    if reader.exclusion_reason:
        return
    if lost := _versions_trained_on([reader]):
        yield (
            f"This retires {_versions(lost)}, which learnt from them, until it is undone. "
            f"{_offer_without(lost)}"
        )
    copies = Reader.objects.filter(origin=reader, study__closed_at=None, exclusion_reason="")
    for copy in copies.filter(withdrawn_at=None).select_related("study").order_by("id"):
        yield (
            f"They go on reading in the routed stage “{copy.study.protocol.title}”, unless they "
            "are excluded there too."
        )


def withdrawal_effects(reader: Reader) -> Iterator[str]:
    copies = [one for one in same_person(reader) if one.withdrawn_at is None]
    erased = [one for one in copies if withdrawal_outcome(one.study) == Outcome.ERASED]
    deleted = list(TeamVersion.objects.filter(readers__in=erased, erased_at=None).distinct())
    lost = _versions_trained_on(copies) if copies else []
    retired = [version for version in lost if version not in deleted]
    for verb, versions in (("deletes", deleted), ("retires", retired)):
        if versions:
            yield f"This {verb} {_versions(versions)}, which learnt from them."
    if lost:
        yield _offer_without(lost)
    for one in erased:
        if (
            one.study.kind == StudyKind.ROUTED
            and one.study.is_closed
            and one.asks.exclude(answer=None).exists()
        ):
            yield (
                f"Their answers leave “{one.study.protocol.title}”, so the counts of this closed "
                "stage change."
            )


def image_withdrawal_effects(study: Study) -> Iterator[str]:
    source = study.routed_stage.version.study if study.kind == StudyKind.ROUTED else study
    learnt = TeamVersion.objects.filter(images__study=study)
    if lost := list(usable_versions(source).filter(pk__in=learnt).defer("report", "folds")):
        yield f"Withdrawing an image that it learnt from retires {_versions(lost)}, for good."
