"""A study's own folder, and its copies of its images."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from uuid import uuid4

from django.db import transaction
from PIL import Image as Picture

from studyapp.disk import written_whole
from studyapp.imaging.extent import fitted_size
from studyapp.imaging.pixels import encode, pixel_hash, turn
from studyapp.models import Image, Study
from studyapp.models.study import MASTER, THUMBNAIL
from studyapp.selectors.assistant import assistant_of
from studyapp.services.disk import folder_kept_with, remove

THUMBNAIL_PX = 240


def new_study_folder(study: Study) -> AbstractContextManager[None]:
    return folder_kept_with(Study.objects.filter(folder_name=study.folder_name), study.folder)


@contextmanager
def scratch_folder(study: Study) -> Iterator[Path]:
    """Slow work is done here, outside any lock, and then moved into place at once."""
    folder = study.folder / f".scratch-{uuid4().hex}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_once_unused(study: Study, paths: Iterable[Path]) -> None:
    """After the commit. These names are used again, so another request may have taken them."""
    doomed = set(paths)

    @transaction.atomic
    def remove_those_unused() -> None:
        if held := Study.objects.select_for_update(no_key=True).filter(pk=study.pk).first():
            remove(doomed - _paths_in_use(held))

    if doomed:
        transaction.on_commit(remove_those_unused)


def _paths_in_use(study: Study) -> set[Path]:
    used = {image.folder for image in study.images.all()} | videos_in_use(study)
    if assistant := assistant_of(study):
        used |= {assistant.model_folder} if assistant.model_hash else set()
        used |= {assistant.bank_folder} if assistant.bank_hash else set()
    return used


def videos_in_use(study: Study) -> set[Path]:
    return set(filter(None, map(study.video_path, study.protocol.stage_numbers)))


def thumbnail_of(pixels: Picture.Image) -> bytes:
    size = fitted_size(pixels.size, THUMBNAIL_PX)
    return encode(pixels.resize(size, reducing_gap=2), lossless=False)


def pixels_write(*, folder: Path, pixels: Picture.Image) -> str:
    """What staff need to see the image, however readers will be sent it. Returns its hash."""
    (folder / MASTER).write_bytes(encode(pixels, lossless=True))
    (folder / "0.jpg").write_bytes(encode(pixels, lossless=False))
    (folder / THUMBNAIL).write_bytes(thumbnail_of(pixels))
    return pixel_hash(pixels)


def orientations_encode(*, image: Image, orientations: Iterable[int]) -> None:
    """Those that are not there yet. Each appears whole, so a stopped run can go on."""
    with Picture.open(image.master_path) as pixels:
        for orientation in orientations:
            if not (path := image.turned_path(orientation)).exists():
                # Opened first: if the image is removed meanwhile, the part goes with its folder.
                with written_whole(path) as file:
                    file.write(encode(turn(pixels, orientation), lossless=image.study.lossless))
