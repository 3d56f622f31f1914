"""Which files of the data folder belong with the rows of a backup."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from studyapp.exports.services.export_files import locked_tables
from studyapp.formats.hosting.backup_file import STUDIES
from studyapp.formats.study.data_lock import LOCK_LIST
from studyapp.models import (
    Adaptation,
    Analysis,
    Assistant,
    Image,
    Material,
    Scan,
    Study,
    StudyKind,
    TeamVersion,
)
from studyapp.models.stored_pixels import MASTER, SLIDE_FOLDER
from studyapp.models.study import ARRIVING
from studyapp.routing.selectors.team_versions import team_model_folder

# In these folders of a study, what has no row is unfinished, or was left by a killed worker.
_ONE_FOR_EACH_ROW = ("images", "material", "analyses", "team", "uploads", "adapted")
# These come from a user under any names. Elsewhere a hidden name is scratch.
_AS_GIVEN = ("tables", "model", "bank", "ais", "videos")


class Stamp(NamedTuple):
    """A file's inode, size and time, which differ once it has been written to or replaced."""

    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


# By their names inside the data folder. A folder has no stamp.
Listing = dict[str, Stamp | None]


def listing() -> Listing:
    return dict(_walk(STUDIES))


def _walk(folder: str) -> Iterator[tuple[str, Stamp | None]]:
    """Lists a folder, following links: an operator may have moved a study to another disk."""
    try:
        with os.scandir(settings.DATA_DIR / folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except FileNotFoundError:
        return
    yield folder, None
    as_given = any(part in _AS_GIVEN for part in folder.split("/")[2:3])
    for entry in entries:
        if entry.name.startswith(".") and not as_given:
            continue
        try:
            if entry.is_dir():
                yield from _walk(f"{folder}/{entry.name}")
            elif entry.is_file():
                yield f"{folder}/{entry.name}", Stamp.of(entry.stat())
        except FileNotFoundError:
            continue


def _name(path: Path) -> str:
    return path.relative_to(settings.DATA_DIR).as_posix()


def _file_columns() -> list[str]:
    """They came with whole slides. Until then, every master was a PNG."""
    with connection.cursor() as cursor:
        columns = connection.introspection.get_table_description(cursor, Image._meta.db_table)
    return [column.name for column in columns if column.name in ("master_file", "tiles_file")]


class RequiredFiles:
    """The files and folders that the database's rows refer to.

    It reads only the columns that it must, since the database may be an older release's.
    """

    def __init__(self) -> None:
        columns = ("slug", "folder_name", "imported", "lock_hash", "protocol_data", "preview_of")
        self._studies = Study.objects.exclude(ARRIVING).only(*columns, "launched_at").in_bulk()
        self.slugs = sorted(s.slug for s in self._studies.values() if s.kind != StudyKind.PREVIEW)
        # The table came with the release in which a study could first have several AIs.
        self._has_scans = Scan._meta.db_table in (tables := connection.introspection.table_names())
        self._has_adaptations = Adaptation._meta.db_table in tables
        self._file_columns = _file_columns()
        self._left_out: set[str] = set()
        self.picked: list[str] = []
        self._owned: set[str] = set()
        self._required = {_name(path) for path in self._paths()}

    def _rows(self, model: type, *columns: str) -> Iterator:
        for row in model._base_manager.only("study", *columns):  # type: ignore[attr-defined]
            row.study = self._studies[row.study_id]
            yield row

    def _scans(self, images: dict[int, Image]) -> Iterator[Scan]:
        scans = Scan.objects.only("image", "pixel_hash", *self._file_columns)
        for scan in scans if self._has_scans else ():
            scan.image = images[scan.image_id]
            self._own(scan.image.folder)
            yield scan

    def _pixel_files(self, picture: Image | Scan) -> Iterator[Path]:
        if not self._file_columns:
            yield picture.folder / MASTER
        elif picture.study.preview_of_id and picture.master_file.startswith(f"{SLIDE_FOLDER}/"):
            # A preview shares its study's slides on the disk, but a backup would hold them twice.
            self._left_out.add(_name(picture.folder / SLIDE_FOLDER))
        else:
            yield from filter(None, (picture.master_path, picture.tiles_path))

    def _own(self, folder: Path) -> Path:
        self._owned.add(_name(folder))
        return folder

    def _paths(self) -> Iterator[Path]:
        for study in self._studies.values():
            yield self._own(study.folder)
            self._own(team_model_folder(study))
            if study.kind == StudyKind.IMPORTED:
                yield study.imported_tables
            if study.lock_hash:
                yield locked_tables(study) / LOCK_LIST
            videos = filter(None, (stage.get("video") for stage in study.protocol_data["stages"]))
            yield from (study.video_folder / Path(video).name for video in videos)
        rows = self._rows(Image, "position", "pixel_hash", *self._file_columns)
        images = {image.pk: image for image in rows}
        for image in images.values():
            if image.has_pixels:
                self._own(image.folder)
                yield from self._pixel_files(image)
        for scan in self._scans(images):
            yield from self._pixel_files(scan)
        for material in self._rows(Material, "key", "file", "picked"):
            self._own(material.folder)
            yield material.overview_path
            if material.picked:
                self.picked.append(material.file)
            else:
                yield material.folder / material.file
        newer = ["folder_name"] * self._has_scans
        for assistant in self._rows(Assistant, "model_hash", "bank_hash", *newer):
            if not newer:
                assistant.folder_name = ""
            if assistant.model_hash:
                yield assistant.model_folder
            if assistant.bank_hash:
                yield assistant.bank_folder
        for made in self._rows(Adaptation, "kind", "folder_name") if self._has_adaptations else ():
            self._own(made.folder)
            yield from [made.model_folder] * made.has_model + [made.bank_folder] * made.has_bank
        for analysis in self._rows(Analysis, "folder_name"):
            yield self._own(analysis.folder)
        for version in self._rows(TeamVersion, "folder_name", "erased_at"):
            if not version.erased_at:
                yield self._own(version.folder)

    def among(self, found: Listing) -> Listing:
        return {name: stamp for name, stamp in found.items() if self._belongs(name.split("/"))}

    def _belongs(self, parts: list[str]) -> bool:
        depth = 4 if len(parts) > 3 and parts[2] in _ONE_FOR_EACH_ROW else 2
        return "/".join(parts[:depth]) in self._owned and "/".join(parts[:5]) not in self._left_out

    def lacking_in(self, found: Listing) -> set[str]:
        """Finds the required files that are missing, or are empty as after a power cut."""
        empty = {name for name, stamp in found.items() if stamp and not stamp.size}
        return self._required - (found.keys() - empty)
