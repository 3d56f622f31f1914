"""Taking an erased reader out of teams and routed stages."""

from django.db import transaction
from django.utils import timezone

from studyapp.models import Decision, Queue, Reader, RoutedCell, RoutedStage, StudyKind
from studyapp.routing.services.cell_assignment import cells_share_out, erased_readers_forget
from studyapp.studies.services.row_locks import lock_row
from studyapp.studies.services.study_files import remove_after_commit


@transaction.atomic
def team_forget_reader(*, reader: Reader) -> None:
    """Deletes their decisions, and every version that learnt from them. Their cells move on."""
    study, now = reader.study, timezone.now()
    lock_row(study)
    for version in reader.team_versions.filter(erased_at=None).select_related("study"):
        version.erased_at, version.report = now, {"model": version.report["model"]}
        version.save(update_fields=["erased_at", "report"])
        remove_after_commit(version.folder)
    if study.kind != StudyKind.ROUTED:
        return
    Decision._base_manager.filter(ask__reader=reader).delete()
    reader.asks.update(answer=None, answered_at=None)
    cells = list(RoutedCell.objects.filter(image__study=study))
    stage = RoutedStage.objects.get(study=study)
    erased_readers_forget(stage=stage, cells=cells, also=reader)
    stage.save(update_fields=["policy"])
    # Each exists, so this only updates: many times as fast as `bulk_update`.
    RoutedCell.objects.bulk_create(
        cells,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["reader_chances", "scores"],
    )
    Queue.objects.filter(reader=reader).update(capacity=0, active_at=None)
    cells_share_out(study=study, now=now)
