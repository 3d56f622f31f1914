"""The one place that deletes readers' records."""

from datetime import datetime

from django.db import transaction

from studyapp.adapting.services.adaptations import adaptations_forget_reader
from studyapp.models import Contact, Job, Reader
from studyapp.routing.services.team_erasure import team_forget_reader
from studyapp.studies.selectors.withdrawal import Outcome, same_person, withdrawal_outcome
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.deletion import purge
from studyapp.studies.services.row_locks import lock_row
from studyapp.studies.services.scrubbing import scrub_after_commit
from studyapp.studies.services.study_files import SCRATCH, remove_after_commit


@transaction.atomic
def reader_withdraw(*, reader: Reader, by: str | None, now: datetime) -> None:
    """Withdraws a person from every study that they read in, each as its consent says.

    `by` is None when readers do it themselves. Doing it twice changes nothing.
    """
    # Copies are made under the first study's row, so none can be added after they are listed.
    lock_row((reader.origin or reader).study)
    family = same_person(reader)
    for one in family:
        lock_row(one.study)
    for one in family:
        study = one.study
        lock_row(one)
        if one.withdrawn_at:
            continue
        outcome = withdrawal_outcome(study)
        # Held against mail that is being queued to it, which would make the commit fail.
        for contact in Contact.objects.select_for_update().filter(reader=one):
            contact.delete()
        one.withdrawn_at = max(now, study.locked_at or now)
        one.link_counter += 1
        one.save(update_fields=["withdrawn_at", "link_counter"])
        if outcome == Outcome.ERASED:
            _erase(one, now)
        detail = f"{one}: {outcome}"
        audit_record(
            study=study, by=by or f"reader {one}", action="withdraw", detail=detail, now=now
        )
    scrub_after_commit()
    reader.refresh_from_db()


def _erase(reader: Reader, now: datetime) -> None:
    """Deletes a reader's work. Their code, arm and consent stay, for the flow of participants."""
    team_forget_reader(reader=reader)
    adaptations_forget_reader(reader=reader)
    purge(reader.sittings.all())
    reader.notices.all().delete()
    reader.answers, reader.cases, reader.exclusion_reason, reader.erased_at = None, None, "", now
    reader.save(update_fields=["answers", "cases", "exclusion_reason", "erased_at"])
    study = reader.study
    # Without its row, an analysis that is under way is thrown away instead of being stored.
    study.jobs.filter(kind=Job.Kind.ANALYSE).delete()
    study.analyses.all().delete()
    study.summaries.all().delete()
    # Folders that a killed process left behind have no row, and hold an export too.
    remove_after_commit(*study.folder.glob("analyses/*"), *study.folder.glob(f"{SCRATCH}*"))
