from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django import forms
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from studyapp.formats.files.checksums import files_in
from studyapp.formats.files.pieces import pieces_of
from studyapp.formats.files.zip_archive import zip_files, zip_stream
from studyapp.studies.pages.forms import Form

_TYPES = {".csv": "text/csv; charset=utf-8", ".json": "application/json", ".zip": "application/zip"}


class TruthVersionForm(Form):
    """The version of the truth that an address asks for."""

    truth = forms.IntegerField(
        required=False, min_value=1, max_value=2**31 - 1, widget=forms.Select
    )


def attachment(filename: str) -> dict[str, Any]:
    """The headers of a download."""
    return {
        "Content-Type": _TYPES.get(Path(filename).suffix.lower(), "application/octet-stream"),
        "Content-Disposition": content_disposition_header(True, filename),
    }


def zipped_as_sent(folder: Path, name: str, only: tuple[str, ...] = ("",)) -> StreamingHttpResponse:
    """For a folder that stays. `only` keeps to the files whose paths in it start so."""
    files = ((one, pieces_of(folder / one)) for one in files_in(folder) if one.startswith(only))
    return StreamingHttpResponse(zip_stream(files, name), headers=attachment(f"{name}.zip"))


def zipped(folder: Path, name: str) -> FileResponse:
    """Packs the folder at once, so that it can be deleted."""
    archive = TemporaryFile()  # noqa: SIM115 - the response closes it
    zip_files({file: folder / file for file in files_in(folder)}, name, archive)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{name}.zip")


def truth_suffix(truth_version: int) -> str:
    """The end of a download's name that says which version of the truth was asked for."""
    return f"-truth-v{truth_version}" if truth_version else ""
