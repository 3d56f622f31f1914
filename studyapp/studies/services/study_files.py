"""A study's own folder, and its copies of its images."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.db import transaction

from studyapp.disk import flush_folder, link_or_copy, move_into_place, remove_path
from studyapp.models import Adaptation, Analysis, Study, TeamVersion
from studyapp.outages import when_possible
from studyapp.studies.selectors.assistant import assistants_of
from studyapp.studies.selectors.scans import scans_of
from studyapp.studies.services.row_locks import for_update

SCRATCH = ".scratch-"
# The saved progress of a slide's search.
SEARCH = f"{SCRATCH}search-"
_SEARCH_WAITS = timedelta(days=30)


@contextmanager
def new_study_folder(study: Study) -> Iterator[None]:
    """Makes a study's folder before its row, and removes it if no row follows."""
    study.folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if not Study.objects.filter(folder_name=study.folder_name).exists():
            shutil.rmtree(study.folder, ignore_errors=True)


@contextmanager
def folder_for(product: Adaptation | Analysis | TeamVersion) -> Iterator[None]:
    """Removes the folder of an analysis, a team or a model, if its job fails to store the row."""
    try:
        yield
    except BaseException:
        # The database is asked, as a commit may have held even though its answer was lost.
        row = type(product).objects.filter(folder_name=product.folder_name)
        if not when_possible(row.exists):
            shutil.rmtree(product.folder, ignore_errors=True)
        raise


@contextmanager
def scratch_folder(study: Study, name: str = "") -> Iterator[Path]:
    """A temporary folder for slow work, done with no row locked and then moved into place."""
    folder = study.folder / (name or f"{SCRATCH}{uuid4().hex}")
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def searches_purge(*, now: datetime) -> None:
    """Deletes what cancelled and failed searches saved, if nobody has tried them again."""
    for path in (settings.DATA_DIR / "studies").glob(f"*/{SEARCH}*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < (now - _SEARCH_WAITS).timestamp():
                path.unlink()


def remove_after_commit(*paths: Path) -> None:
    """Removes files after the commit, so that a rollback leaves no row without its file."""
    transaction.on_commit(lambda: _remove(paths))


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        remove_path(path)


def remove_once_unused(study: Study, paths: Iterable[Path]) -> None:
    """As `remove_after_commit`, for names that another request may have taken again by then."""
    to_remove = set(paths)

    @transaction.atomic
    def remove_those_unused() -> None:
        if current := for_update(Study.objects.filter(pk=study.pk)).first():
            _remove(to_remove - _paths_in_use(current))

    if to_remove:
        transaction.on_commit(remove_those_unused)


def _paths_in_use(study: Study) -> set[Path]:
    used = {image.folder for image in study.images.all()} | videos_in_use(study)
    used |= {scan.folder for scan in scans_of(study)}
    for assistant in assistants_of(study):
        used |= {assistant.model_folder} if assistant.model_hash else set()
        used |= {assistant.bank_folder} if assistant.bank_hash else set()
    return used


def files_merge(*, source: Path, target: Path) -> None:
    """Moves a folder's files into one that holds the same pixels, over any of the same name."""
    for file in [path for path in source.rglob("*") if path.is_file()]:
        (place := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        move_into_place(file, place)
    flush_folder(target)


def files_share(*, source: Path, target: Path, without: Iterable[str] = ()) -> None:
    """Copies an image's or a scan's folder, taking no room where the disk can link files."""
    ignore = shutil.ignore_patterns(".*", *without)
    shutil.copytree(source, target, ignore=ignore, copy_function=_share, dirs_exist_ok=True)


def _share(source: str, target: str) -> None:
    if not Path(target).exists():  # Two scans may have the same pixels, and so one folder.
        link_or_copy(source, target)


def videos_in_use(study: Study) -> set[Path]:
    return set(filter(None, map(study.video_path, study.protocol.stage_numbers)))


@cache
def turned_copies_clear() -> None:
    """Deletes the turned copies of each picture that older releases stored. Once a process."""
    for folder in ("*/images/*", "*/images/*/scans/*"):
        for path in (settings.DATA_DIR / "studies").glob(f"{folder}/[1-7].[jp][pn]g"):
            path.unlink(missing_ok=True)
