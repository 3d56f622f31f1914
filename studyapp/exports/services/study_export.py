"""Writing a study's export into a folder. See docs/exports.md."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image as Picture

from studyapp.domain.errors import InputError
from studyapp.exports.services.export_files import (
    database_contents,
    database_facts,
    export_files,
    write_contents,
)
from studyapp.exports.tables.dictionary import is_study_file
from studyapp.exports.tables.images import exported_images
from studyapp.exports.tables.scans import exported_scans
from studyapp.formats.files.checksums import files_in
from studyapp.formats.files.output_folder import replace_output
from studyapp.formats.files.pieces import watched
from studyapp.formats.study.data_lock import MANIFEST, read_json
from studyapp.formats.study.pixel_files import scan_file
from studyapp.formats.study.provenance import described_files
from studyapp.imaging.pixels import encode
from studyapp.models import Image, Scan, Study
from studyapp.studies.selectors.pixels import exact_pixels
from studyapp.studies.selectors.snapshot import snapshot
from studyapp.studies.services.pixel_files import png_write


def study_export(
    *, study: Study, out: Path, now: datetime, with_images: bool = False, truth_version: int = 0
) -> None:
    """Replaces an earlier export of the study in `out`, and leaves other files there alone."""
    pictures = _pictures(study) if with_images else []
    names = [name for name, _ in pictures]
    files = export_files(study=study, now=now, truth_version=truth_version, images=names)
    _check_is_ours(study, out)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".export-") as draft_name, closing(files):
        write_contents(files, draft := Path(draft_name))
        for name, picture in pictures:
            _write_pixels(picture, draft, name)
        earlier = _earlier_files(out, draft)
        _check_has_no_other_tables(out, earlier)
        replace_output(draft, out, earlier=earlier, manifest=MANIFEST, what="export")


def write_tables(
    study: Study, folder: Path, wrote: Callable[[bytes], object] = len
) -> dict[str, Any]:
    """Writes the files for a data lock, all of one moment, and returns the facts for its record."""
    with snapshot():
        current = Study.objects.get(pk=study.pk)
        contents = database_contents(current, None)
        write_contents(((name, watched(one, wrote)) for name, one in contents.items()), folder)
        return database_facts(current, None)


def _check_is_ours(study: Study, out: Path) -> None:
    """Refuses any other folder: the one that a study was made from would lose its truth."""
    manifest = out / MANIFEST
    if manifest.is_file() and f'"study": "{study.slug}"'.encode() in manifest.read_bytes():
        return
    if out.is_dir() and any(not file.name.startswith(".") for file in out.iterdir()):
        raise InputError(
            f"{out} holds files that are not an export of this study. Give an empty folder."
        )


def _earlier_files(out: Path, draft: Path) -> set[str]:
    if not (manifest := read_json(out / MANIFEST)):
        return set()
    if isinstance(listed := manifest.get("files"), list):
        return set(map(str, listed))
    # The first release named its tables only in the dictionary, and its images nowhere.
    return {*described_files(out), *files_in(draft)}


def _check_has_no_other_tables(out: Path, earlier: set[str]) -> None:
    for path in sorted(out.iterdir()):
        if is_study_file(path.name) and path.name not in earlier:
            raise InputError(
                f"{path} is not from an earlier export, and would be taken for a part of this "
                "one. Move it out of the folder."
            )


def _pictures(study: Study) -> list[tuple[str, Image | Scan]]:
    """The test images and their scans, each after the name of its file.

    Whole slides are left out, as their files hold the label and the scanner's tags.
    """
    images = [image for image in exported_images(study) if image.has_pixels]
    named: list[tuple[str, Image | Scan]] = [
        *((image.name, image) for image in images if not image.is_slide),
        *((scan_file(scan.image.name, scan.name), scan) for scan in exported_scans(study)),
    ]
    return [(PurePosixPath(name.replace("\\", "/")).as_posix(), one) for name, one in named]


def _write_pixels(image: Image | Scan, folder: Path, name: str) -> None:
    """Saves the image under its own name: as PNG, unless that name says JPEG, TIFF or BMP."""
    path = folder / name
    if path.exists() or not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f'The image "{image}" cannot be saved under its name; leave images out.')
    path.parent.mkdir(parents=True, exist_ok=True)
    kind = Picture.registered_extensions().get(path.suffix.lower())
    if kind not in ("JPEG", "TIFF", "BMP"):
        png_write(picture=image, path=path)
        return
    pixels = exact_pixels(image)
    if kind == "JPEG":
        path.write_bytes(encode(pixels, lossless=False))
    else:
        pixels.save(path, kind)
