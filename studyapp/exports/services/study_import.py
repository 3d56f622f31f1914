"""A study that was read elsewhere, brought in to be analysed and looked through."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from studyapp.analysis.data import StudyData
from studyapp.analysis.results import check_readers_are_people
from studyapp.disk import flush_folder
from studyapp.domain.errors import InputError, errors_naming
from studyapp.domain.people import one_line
from studyapp.domain.protocol import Protocol, Target
from studyapp.exports.services.export_files import folder_on_disk
from studyapp.exports.services.imported_pixels import Warn, image_pixels_copy, scans_copy
from studyapp.exports.tables.dictionary import is_study_file
from studyapp.formats.files.checksums import is_inside
from studyapp.formats.files.zip_archive import unzip
from studyapp.formats.study.archive import CheckedFolder, check_folder, top_of
from studyapp.formats.study.data_lock import MANIFEST, read_json
from studyapp.formats.study.folder import PIXEL_FILE, WHOLE_SLIDE
from studyapp.formats.study.images import YES
from studyapp.formats.study.plan import read_study_plan
from studyapp.formats.study.study_file import checked_slug
from studyapp.formats.study_data import read_study_data
from studyapp.formats.tables.reader import Row
from studyapp.models import AuditEntry, Image, Scan, Study
from studyapp.setup.services.draft_images import check_label
from studyapp.setup.services.drafts import protocol_change
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.row_locks import lock_row
from studyapp.studies.services.slugs import require_slug_free, save_under_free_slug, save_under_slug
from studyapp.studies.services.study_files import new_study_folder

_MAX_SIDE_PX = 2**31 - 1


@contextmanager
def opened_and_checked(source: Path) -> Iterator[CheckedFolder]:
    """Opens and checks a study folder or an archive, zipped or not."""
    if not source.is_file():
        yield check_folder(source)
        return
    with TemporaryDirectory(dir=settings.DATA_DIR, prefix=".import-") as scratch:
        unzip(source, Path(scratch))
        top = top_of(Path(scratch))
        try:
            yield check_folder(top)
        except InputError as error:
            message = str(error).replace(f"{top}/", "").replace(str(top), "The ZIP file")
            raise InputError(message) from error


def study_import(
    *,
    source: Path,
    slug: str | None,
    by: str,
    now: datetime,
    warn: Warn,
    owner: User | None = None,
    title: str = "",
    note: Warn | None = None,
) -> Study:
    """Imports a study. Its tables are kept as they came, so no column or number can change.

    An `owner`, who has uploaded it, gets the next free name instead of having to upload it again.
    `warn` is told of each image that cannot be read, and `note` of what else was not read.
    """
    with opened_and_checked(source) as found:
        if (found.data / "routing.json").exists():
            raise InputError(
                "This is a routed stage. Its files are intact, but it has no readings of whole "
                "images to analyse. Its counts are in routed_counts.csv."
            )
        data = read_study_data(found.data, stored=found.is_archive)
        check_readers_are_people(data)
        title = _checked_title(title) if title else ""
        slug = checked_slug(slug or slugify(title)[:60] or _own_name(source, found))
        study = Study(
            imported=True,
            protocol_data=_protocol(data, title).model_dump(mode="json"),
            protocol_hash=data.digest,
            has_truth=data.truth is not None,
            launched_at=now,
            frozen_at=now,
            closed_at=now,
            locked_at=found.lock.locked_at if found.lock else None,
            lock_hash=found.lock.hash if found.lock else "",
        )
        if not owner:
            require_slug_free(slug)
        earlier = [_earlier_entry(study, row) for row in found.audit]
        with new_study_folder(study):
            _copy_tables(found, study.imported_tables)
            # A study of answers need not give its images' sizes. 0 stands for unknown.
            sizes = data.images[["image", "case", "width", "height", "mpp"]].fillna(0)
            rows = sizes.astype({"width": int, "height": int}).to_dict("records")
            images = [
                Image(study=study, position=position, name=row.pop("image"), **row)
                for position, row in enumerate(rows, 1)
            ]
            for image, row in zip(images, data.images.to_dict("records"), strict=True):
                _check_image(image)
                image.is_slide = str(row.get(WHOLE_SLIDE)).casefold() in YES
                image_pixels_copy(found, image, row.get(PIXEL_FILE), warn)
            scans = scans_copy(found, images, warn)
            flush_folder(study.folder)
            with transaction.atomic():
                (save_under_free_slug if owner else save_under_slug)(study, slug)
                Image.objects.bulk_create(images)
                Scan.objects.bulk_create(scans)
                AuditEntry.objects.bulk_create(earlier)
                audit_record(study=study, by=by, action="import", detail=study.lock_hash, now=now)
                if owner:
                    study.memberships.create(user=owner)
    if note:
        for text in data.notes:
            note(text)
    return study


@transaction.atomic
def imported_study_rename(*, study: Study, title: str, by: str, now: datetime) -> None:
    """Changes an imported study's title. Its address and its tables stay as they are."""
    lock_row(study)
    before, title = study.protocol.title, _checked_title(title)
    if title != before:
        study.protocol_data = study.protocol_data | {"title": title}
        study.save(update_fields=["protocol_data"])
        audit_record(study=study, by=by, action="rename", detail=f"{before} to {title}", now=now)


@transaction.atomic
def imported_count_set(
    *, study: Study, count: Mapping[str, Any] | None, by: str, now: datetime
) -> None:
    """Says how its counts are graded, in place of the [count] that it came with."""
    lock_row(study)
    before = study.protocol.count
    protocol_change(study=study, changes={"count": count})
    with folder_on_disk(study) as folder, errors_naming(folder / "study.toml", "study.toml"):
        read_study_data(folder, with_log=False, stored=True)  # Refuses a count that does not fit.
    if (after := study.protocol.count) != before:
        detail = " to ".join(one.in_words if one else "none" for one in (before, after))
        audit_record(study=study, by=by, action="change count", detail=detail, now=now)


def _checked_title(title: str) -> str:
    check_label(title := one_line(title), "title")
    return title


def _own_name(source: Path, found: CheckedFolder) -> str:
    if source.is_dir() and not found.is_archive:
        return slugify(source.resolve().name)[:60]
    stated = read_json(found.data / MANIFEST).get("study")
    folder = "" if found.data.name.startswith(".") else found.data.name
    return slugify(str(stated or folder))[:60] or "imported"


def _check_image(image: Image) -> None:
    check_label(image.name, "image's name")
    check_label(image.case, "case")
    if max(image.width, image.height) > _MAX_SIDE_PX:
        raise InputError(f'"{image}" cannot be {image.width} × {image.height} px. Check its row.')


def _earlier_entry(study: Study, row: Row) -> AuditEntry:
    """Makes an audit entry from the archive's, marked so that it cannot pass for a local one."""
    try:
        at = datetime.fromisoformat(row.text("at"))
        if timezone.is_naive(at):
            raise row.error("its time has no time zone.")
        at = at.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise row.error("its time cannot be read.") from error
    if "\0" in "".join(row.cells.values()):
        raise row.error("it is not plain text.")
    by = row.text("by").removesuffix(" (imported)")[:180] + " (imported)"
    action, detail = row.text("action")[:100], row.text("detail")
    return AuditEntry(study=study, at=at, by=by, action=action, detail=detail)


def _protocol(data: StudyData, title: str) -> Protocol:
    """Makes a protocol for the pages to show. The analysis reads the folder's own study.toml."""
    settings = data.settings
    target = Target(
        name=settings.target,
        plural=settings.targets,
        radius_um=settings.radius_um,
        instructions="Read with another tool.",
    )
    notice = settings.notice[:60]
    shown = {"title": title or settings.title, "notice": notice, "target": target, "stages": [{}]}
    return Protocol.model_validate(shown | {"count": settings.count, "about": settings.about})


def _copy_tables(found: CheckedFolder, target: Path) -> None:
    source = found.data
    names = [file.name for file in source.iterdir() if is_study_file(file.name)]
    for toml in [name for name in names if name.lower() == "study.toml"]:
        plan = read_study_plan(source / toml)
        named = (
            plan.images.table,
            plan.truth.table,
            plan.truth.equivocal,
            plan.truth.regions,
            plan.ai.table,
        )
        names += filter(None, named)
    for name in {*names, *(found.lock.files if found.lock else ())}:
        if is_inside(source, name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, target / name)
