"""A study before its launch. The study file and the set-up pages both come through here."""

import filecmp
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from studyapp.accounts.selectors import DEMO_ACCOUNT
from studyapp.disk import flush_folder, move_into_place
from studyapp.domain.errors import InputError, Refused
from studyapp.domain.protocol import Protocol
from studyapp.domain.sections import Identifier
from studyapp.formats.study.study_file import explain, problems_of
from studyapp.formats.study.templates import template_protocol
from studyapp.models import Study
from studyapp.reading.selectors.consent import current_consent
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.deletion import throwaway_study_delete
from studyapp.studies.services.draft_guard import lock_draft
from studyapp.studies.services.slugs import save_under_free_slug, save_under_slug
from studyapp.studies.services.study_files import (
    new_study_folder,
    remove_once_unused,
    scratch_folder,
    videos_in_use,
)

VIDEO_SUFFIXES = (".mp4", ".webm")


class ProtocolFaults(InputError):
    """Faults in a protocol, each with its place, so that a page can show it at its field."""

    def __init__(self, problems: list[ErrorDetails]) -> None:
        super().__init__("\n".join(map(explain, problems)))
        self.problems = problems


def check_identifier(name: str, of_what: str) -> None:
    try:
        TypeAdapter(Identifier).validate_python(name)
    except ValidationError as error:
        raise InputError(
            f'"{name[:60]}" cannot name {of_what}. Use up to 40 lower-case letters, digits and '
            "underscores, starting with a letter."
        ) from error


def require_may_start_studies(user: User) -> None:
    if user.username == DEMO_ACCOUNT:
        raise Refused("The demo's account cannot start a study. Sign in with one of your own.")


@transaction.atomic
def draft_start(
    *,
    protocol: Protocol,
    consent: str = "",
    owner: User | None = None,
    slug: str | None = None,
    **fields: Any,
) -> Study:
    """Makes an empty draft. `fields` are further columns of the study's row."""
    if owner and not fields.get("demo_source"):
        require_may_start_studies(owner)
    study = Study(protocol_data=protocol.model_dump(mode="json"), has_truth=False, **fields)
    if slug:
        save_under_slug(study, slug)
    else:
        save_under_free_slug(study, protocol.title)
    study.consent_texts.create(version=1, text=consent)
    if owner:
        study.memberships.create(user=owner)
        audit_record(study=study, by=str(owner), action="create", now=study.created_at)
    study.folder.mkdir(parents=True)
    flush_folder(study.folder)
    return study


@contextmanager
def draft_undone_on_error(study: Study) -> Iterator[None]:
    """Deletes the draft if the block fails. Filling one is too slow for a transaction."""
    with new_study_folder(study):
        try:
            yield
        except BaseException:
            throwaway_study_delete(study=study)
            raise


def draft_from_template(*, template: str, title: str, owner: User) -> Study:
    protocol = _checked(template_protocol(template).model_dump() | {"title": title})
    return draft_start(protocol=protocol, owner=owner)


def _checked(data: Mapping[str, Any]) -> Protocol:
    try:
        return Protocol.model_validate(data)
    except ValidationError as error:
        raise ProtocolFaults(problems_of(error)) from error


def protocol_with(study: Study, changes: Mapping[str, Any]) -> Protocol:
    return _checked(study.protocol_data | dict(changes))


def protocol_change(*, study: Study, changes: Mapping[str, Any]) -> None:
    """Replaces those top-level settings, if the whole holds together. The caller holds the row."""
    study.protocol = protocol_with(study, changes)
    study.protocol_data = study.protocol.model_dump(mode="json")
    study.save(update_fields=["protocol_data"])


@transaction.atomic
def draft_edit(*, study: Study, changes: Mapping[str, Any]) -> None:
    lock_draft(study)
    protocol_change(study=study, changes=changes)
    remove_once_unused(study, set(study.video_folder.glob("*")) - videos_in_use(study))


@transaction.atomic
def draft_edit_stage(*, study: Study, stage: int, changes: Mapping[str, Any]) -> None:
    lock_draft(study)
    stages = list(study.protocol_data["stages"])
    if not 1 <= stage <= len(stages):
        raise Refused(f"The study no longer has a stage {stage}.")
    stages[stage - 1] = stages[stage - 1] | dict(changes)
    draft_edit(study=study, changes={"stages": stages})


def consent_text(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise InputError("The consent text is empty, or is not plain text.")
    return text.replace("\r\n", "\n").strip()


@transaction.atomic
def draft_set_consent(*, study: Study, text: str, on_withdrawal: str) -> None:
    draft_edit(study=study, changes={"on_withdrawal": on_withdrawal})
    study.consent_texts.filter(pk=current_consent(study).pk).update(text=consent_text(text))


@transaction.atomic
def draft_set_lossless(*, study: Study, lossless: bool) -> None:
    lock_draft(study)
    study.lossless = lossless
    study.save(update_fields=["lossless"])


def draft_set_video(*, study: Study, stage: int, file: Path, name: str) -> None:
    if Path(name).suffix.lower() not in VIDEO_SUFFIXES or not file.is_file():
        raise InputError(f"{file} is not an MP4 or WebM file on this machine.")
    with scratch_folder(study) as scratch:
        copy = shutil.copyfile(file, scratch / "video")
        flush_folder(scratch)  # Slow, so with no row locked.
        with transaction.atomic():
            lock_draft(study)
            others = [s.video for n, s in enumerate(study.protocol.stages, 1) if n != stage]
            shared = study.video_folder / name
            if name in others and shared.exists() and not filecmp.cmp(shared, copy, shallow=False):
                name = f"stage-{stage}-{name}"[-200:]
            draft_edit_stage(study=study, stage=stage, changes={"video": name})
            move_into_place(copy, study.video_folder / name)


@transaction.atomic
def draft_delete(*, study: Study) -> None:
    lock_draft(study)
    throwaway_study_delete(study=study)
