"""A study's archive: its data, images, report and audit trail in one file, with their hashes."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO

from studyapp.analysis.method import Method
from studyapp.analysis.results import analyze
from studyapp.disk import link_or_copy
from studyapp.domain.errors import Refused
from studyapp.exports.services.export_files import export_files
from studyapp.exports.services.study_export import study_export
from studyapp.formats.files.checksums import checksum_list, files_in
from studyapp.formats.files.pieces import Files, pieces_of, watched
from studyapp.formats.files.zip_archive import zip_stream
from studyapp.formats.study import archive as layout
from studyapp.formats.tables.writer import csv_lines, write_table
from studyapp.governance.selectors import current_analysis, needs_report, report_is_due
from studyapp.models import Image, Scan, Study
from studyapp.models.stored_pixels import MASTER
from studyapp.reports import write_results
from studyapp.results.selectors.analyses import study_pictures
from studyapp.results.services.analyses import analysis_request, exported_data
from studyapp.studies.selectors.pixels import slide_rows
from studyapp.studies.services.pixel_files import png_write
from studyapp.studies.services.study_files import scratch_folder


def report_request(*, study: Study) -> None:
    if report_is_due(study):
        analysis_request(study=study, method=Method())


def archive_stream(*, study: Study, now: datetime) -> Iterator[bytes]:
    """The archive, made as it is read, with the stored report. That has to be current."""
    tables = export_files(study=study, now=now)

    def files() -> Files:
        with scratch_folder(study) as folder, closing(tables):
            # The export's moment begins with its first file, and the report must be of that one.
            first = next(tables)
            if needs_report(study) and not _copy_stored_report(study, folder):
                raise Refused("The data have changed since the report was made.")
            for name, pieces in chain([first], tables):
                yield f"{layout.DATA}/{name}", pieces
            yield from _with_the_rest(study, folder)

    return zip_stream(_with_checksums(files()), study.slug)


def archive_write(*, study: Study, out: IO[bytes], now: datetime) -> None:
    """Writes the archive from a fresh export. It reuses a stored report that is current."""
    with scratch_folder(study) as folder:
        study_export(study=study, out=folder / layout.DATA, now=now)
        if needs_report(study) and not _copy_stored_report(study, folder):
            method, data = Method(), exported_data(study, folder / layout.DATA)
            results = analyze(data, method=method.name, seed=method.seed)
            write_results(results, folder / layout.REPORT, pixel_files=study_pictures(study))
        out.writelines(zip_stream(_with_checksums(_with_the_rest(study, folder)), study.slug))


def _copy_stored_report(study: Study, folder: Path) -> bool:
    """Returns whether there is one that is current."""
    if analysis := current_analysis(study):
        shutil.copytree(analysis.results_folder, folder / layout.REPORT, copy_function=link_or_copy)
    return analysis is not None


def _with_the_rest(study: Study, folder: Path) -> Files:
    """What the folder holds, and all of the archive that is neither data nor report."""
    pictures = _list_images(study, folder)
    (folder / layout.AUDIT).write_bytes("".join(audit_lines(study)).encode())
    readme = layout.README + layout.NO_SLIDES * _list_slides(study, folder)
    (folder / "README.txt").write_text(readme, encoding="utf-8")
    for name in files_in(folder):
        yield name, pieces_of(folder / name)
    for name, picture in pictures.items():
        yield name, pieces_of(_as_png(picture, folder / name))


def _with_checksums(files: Files) -> Files:
    hashes = {}
    with closing(files):
        for name, pieces in files:
            hashes[name] = sha256()
            yield name, watched(pieces, hashes[name].update)
    yield layout.CHECKSUMS, [checksum_list({name: one.hexdigest() for name, one in hashes.items()})]


def audit_lines(study: Study) -> Iterator[str]:
    return csv_lines(layout.AUDIT_COLUMNS, study.audit.values_list(*layout.AUDIT_COLUMNS))


def _list_images(study: Study, folder: Path) -> dict[str, Image | Scan]:
    """Writes the indexes of images and scans, and returns each by its name in the archive.

    They are numbered, since an image's own name may not be one that a file can have.
    """
    (folder / layout.IMAGES).mkdir()
    files: dict[str, Image | Scan] = {}
    rows = []
    for image in study.images.filter(is_slide=False).exclude(pixel_hash=""):
        file = f"{image.position:04}.png"
        files[f"{layout.IMAGES}/{file}"] = image
        rows.append([file, image.name, image.practice, image.withdrawn, image.pixel_hash])
    write_table(folder / layout.IMAGE_INDEX, layout.IMAGE_COLUMNS, rows)
    rows = []
    scans = Scan.objects.filter(image__in=study.images.all()).select_related("image")
    for scan in scans.order_by("id"):
        file = f"{scan.image.position:04}-{scan.name}.png"
        files[f"{layout.IMAGES}/{file}"] = scan
        rows.append([file, scan.image.name, scan.name, scan.pixel_hash])
    if rows:
        write_table(folder / layout.SCAN_INDEX, layout.SCAN_COLUMNS, rows)
    return files


def _as_png(picture: Image | Scan, spare: Path) -> Path:
    if picture.master_file == MASTER:
        return picture.master_path
    png_write(picture=picture, path=spare)
    return spare


def _list_slides(study: Study, folder: Path) -> bool:
    """Lists the whole slides, which are left out. Returns whether there are any."""
    if rows := slide_rows(study.images.all()):
        write_table(folder / layout.SLIDE_INDEX, layout.SLIDE_COLUMNS, rows)
    return bool(rows)
