"""All that can be done to a frozen study: recorded amendments, and closing it."""

import difflib
from datetime import datetime

from django.db import transaction

from studyapp.domain.errors import InputError, Refused
from studyapp.models import Amendment, ConsentText, Sitting, Study
from studyapp.selectors.progress import current_consent
from studyapp.services.audit import audit_record
from studyapp.services.drafts import consent_text
from studyapp.services.locks import lock, lock_readers, lock_to_change
from studyapp.services.reasons import checked_reason
from studyapp.services.sittings import sitting_finish_if_read


def _lock_to_amend(study: Study) -> None:
    lock_to_change(study)
    if study.imported:
        raise Refused(f'"{study}" was imported. Change its folder, and import that.')
    if study.launched_at is None:
        raise Refused(f'"{study}" is a draft. Change it on its Set-up page.')


def _record(study: Study, kind: str, subject: str, reason: str, by: str, now: datetime) -> None:
    reason = checked_reason(study, reason, "An amendment")
    study.amendments.create(kind=kind, subject=subject, reason=reason, made_by=by, made_at=now)
    action, detail = kind.replace("_", " "), f"{subject}: {reason}"
    audit_record(study=study, by=by, action=action, detail=detail, now=now)


@transaction.atomic
def image_withdraw(*, study: Study, name: str, reason: str, by: str, now: datetime) -> None:
    """Nobody is shown it again and it leaves every score. Its events stay in the record."""
    _lock_to_amend(study)
    if (image := study.images.filter(name=name).first()) is None:
        near = difflib.get_close_matches(name, study.images.values_list("name", flat=True), n=1)
        hint = f' Did you mean "{near[0]}"?' if near else ""
        raise InputError(f'"{study}" has no image "{name}".{hint}')
    if image.withdrawn:
        raise Refused(f'"{name}" is already withdrawn.')
    if not image.practice and study.images.filter(practice=False, withdrawn=False).count() == 1:
        raise Refused("That is the last test image. Close the study instead.")
    _record(study, Amendment.Kind.WITHDRAW_IMAGE, name, reason, by, now)
    # Readers are held, so that none completes their other last image unseen by the check below.
    lock_readers(study)
    image.withdrawn = True
    image.save(update_fields=["withdrawn"])
    for sitting in Sitting.objects.filter(reader__study=study, finished_at=None):
        sitting_finish_if_read(sitting=sitting, now=now)


@transaction.atomic
def consent_revise(*, study: Study, text: str, reason: str, by: str, now: datetime) -> None:
    """Readers with reading left to do are asked again before they get another image."""
    _lock_to_amend(study)
    current, text = current_consent(study), consent_text(text)
    if text == current.text:
        raise InputError("That is the consent text that is already in force.")
    version = current.version + 1
    _record(study, Amendment.Kind.REVISE_CONSENT, f"version {version}", reason, by, now)
    ConsentText.objects.create(study=study, version=version, text=text)


@transaction.atomic
def study_close(*, study: Study, now: datetime) -> None:
    """Ends all reading for good, and releases the feedback that was held until then."""
    lock(study)
    if study.closed_at:
        raise Refused(f'"{study}" is already closed.')
    if study.launched_at is None:
        raise Refused(f'"{study}" is a draft, and has not been launched.')
    # Nothing that is scored may be stored once the answers can be out.
    lock_readers(study)
    study.closed_at = now
    study.frozen_at = study.frozen_at or now
    study.save(update_fields=["closed_at", "frozen_at"])
