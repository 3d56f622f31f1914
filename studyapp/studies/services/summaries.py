"""Keeping a study's summaries, so that pages have only the latest changes to compute."""

from collections.abc import Iterable

from django.db import transaction

from studyapp.models import KeptSummary, Study, StudyKind
from studyapp.studies.selectors.prepared import Prepared, Slot
from studyapp.studies.selectors.snapshot import snapshot
from studyapp.studies.selectors.summaries import Computation, StudyState, Summary
from studyapp.studies.services.row_locks import for_update

# What has been computed is stored after about so many readings, so that a restart loses little.
READINGS_A_STEP = 300_000
_COMPLETE_AT = Prepared(
    KeptSummary.objects.filter(study=Slot("study")).values_list("name", "complete_at")
)


def summaries_keep(*, study: Study, summaries: Iterable[Summary]) -> None:
    state, kept = StudyState(study), dict(_COMPLETE_AT.all(study=study.pk))
    for summary in summaries:
        applies = study.kind == StudyKind.ROUTED or not summary.of_cells
        goes_on = applies and kept.get(summary.name) != state.stamp(summary)
        while goes_on:
            row = _computed_further(study, summary)
            goes_on = row is not None and _store(row, summary) and not row.complete_at


def _computed_further(study: Study, summary: Summary) -> KeptSummary | None:
    # Else a setting that is changed and changed back meanwhile would leave its trace in the parts.
    with snapshot():
        if (current := Study.objects.filter(pk=study.pk).first()) is None:
            return None
        work = Computation(state := StudyState(current), summary)
        batches, done = work.batches(), 0
        while batches and done < READINGS_A_STEP:
            firsts, seconds, size = batches.pop()
            work.compute(firsts, seconds)
            done += size
        return KeptSummary(
            study=current,
            name=summary.name,
            basis=state.basis(summary),
            revisions=state.revisions(summary),
            parts=[[*key, value] for key, value in work.parts.items()],
            complete_at="" if batches else state.stamp(summary),
        )


@transaction.atomic
def _store(row: KeptSummary, summary: Summary) -> bool:
    """Stores nothing of a study that has been deleted, or a reader who has been erased, since."""
    if not for_update(Study.objects.filter(pk=row.study_id)).values_list("id"):
        return False
    state = StudyState(row.study)
    present = dict(state.revisions(summary))
    if row.basis != state.basis(summary) or not dict(row.revisions).keys() <= present.keys():
        return False
    KeptSummary.objects.filter(study=row.study_id, name=row.name).delete()
    row.save()
    return True
