"""A study that was read elsewhere, brought in to be analysed and looked through."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from studyapp.analysis.data import StudyData
from studyapp.analysis.results import check_readers_are_people
from studyapp.disk import flush_folder
from studyapp.domain.errors import InputError
from studyapp.domain.people import one_line
from studyapp.domain.protocol import Protocol, Target
from studyapp.exports.coded_folder import note_readers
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
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.row_locks import lock_row
from studyapp.studies.services.slugs import require_slug_free, save_under_free_slug, save_under_slug
from studyapp.studies.services.study_files import SCRATCH, new_study_folder

_MAX_SIDE_PX = 2**31 - 1


class Unpacked(NamedTuple):
    """What an import has yet to save, once its files are in the study's folder."""

    slug: str
    images: list[Image]
    scans: list[Scan]
    earlier: list[AuditEntry]
    # On what was not read.
    notes: Sequence[str]


@contextmanager
def opened_and_checked(source: Path, inside: Path | None = None) -> Iterator[CheckedFolder]:
    """Opens and checks a study folder or an archive. A ZIP file is unpacked `inside` a folder."""
    if not source.is_file():
        yield check_folder(source)
        return
    with TemporaryDirectory(dir=inside or settings.DATA_DIR, prefix=SCRATCH) as scratch:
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

    `warn` is told of each image that cannot be read, and `note` of what else was not read.
    """
    study = Study(imported=True)
    with new_study_folder(study):
        unpacked = import_unpack(study, source, slug=slug, title=title, warn=warn)
        with transaction.atomic():
            import_keep(study, unpacked, by=by, now=now)
            if owner:
                study.memberships.create(user=owner)
    if note:
        for text in unpacked.notes:
            note(text)
    return study


def import_unpack(
    study: Study,
    source: Path,
    *,
    slug: str | None,
    title: str,
    warn: Warn,
    progress: Callable[[int], object] = int,
) -> Unpacked:
    """Checks the source, and fills the study's folder and fields. `progress` is in per cent."""
    with opened_and_checked(source, study.folder) as found:
        if (found.data / "routing.json").exists():
            raise InputError(
                "This is a routed stage. Its files are intact, but it has no readings of whole "
                "images to analyse. Its counts are in routed_counts.csv."
            )
        progress(10)
        data = read_study_data(found.data, stored=found.is_archive)
        check_readers_are_people(data)
        title = checked_title(title) if title else ""
        slug = checked_slug(slug or slugify(title)[:60] or _own_name(source, found))
        if study.pk is None:
            require_slug_free(slug)
        study.protocol_data = _protocol(data, title).model_dump(mode="json")
        study.protocol_hash, study.has_truth = data.digest, data.truth is not None
        if found.lock:
            study.locked_at, study.lock_hash = found.lock.locked_at, found.lock.hash
        earlier = [_earlier_entry(study, row) for row in found.audit]
        _copy_tables(found, study.imported_tables)
        progress(45)
        if not found.lock:
            note_readers(study.imported_tables)
        # A study of answers need not give its images' sizes. 0 stands for unknown.
        sizes = data.images[["image", "case", "width", "height", "mpp"]].fillna(0)
        rows = sizes.astype({"width": int, "height": int}).to_dict("records")
        images = [
            Image(study=study, position=position, name=row.pop("image"), **row)
            for position, row in enumerate(rows, 1)
        ]
        for image, row in zip(images, data.images.to_dict("records"), strict=True):
            progress(60 + 35 * image.position // len(images))
            _check_image(image)
            image.is_slide = str(row.get(WHOLE_SLIDE)).casefold() in YES
            image_pixels_copy(found, image, row.get(PIXEL_FILE), warn)
        scans = scans_copy(found, images, warn)
    flush_folder(study.folder)
    return Unpacked(slug, images, scans, earlier, data.notes)


def import_keep(study: Study, unpacked: Unpacked, *, by: str, now: datetime) -> None:
    """Saves the rows, in the caller's transaction."""
    study.launched_at = study.frozen_at = study.closed_at = now
    # An upload, which has a row already, takes the next free name and need not be sent again.
    (save_under_free_slug if study.pk else save_under_slug)(study, unpacked.slug)
    Image.objects.bulk_create(unpacked.images)
    Scan.objects.bulk_create(unpacked.scans)
    AuditEntry.objects.bulk_create(unpacked.earlier)
    audit_record(study=study, by=by, action="import", detail=study.lock_hash, now=now)


@transaction.atomic
def imported_study_rename(*, study: Study, title: str, by: str, now: datetime) -> None:
    """Changes an imported study's title. Its address and its tables stay as they are."""
    lock_row(study)
    before, title = study.protocol.title, checked_title(title)
    if title != before:
        study.protocol_data = study.protocol_data | {"title": title}
        study.save(update_fields=["protocol_data"])
        audit_record(study=study, by=by, action="rename", detail=f"{before} to {title}", now=now)


def checked_title(title: str) -> str:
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
