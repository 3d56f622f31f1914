"""The one place where the bytes of a user's file become text."""

import codecs
from pathlib import Path

from charset_normalizer import from_bytes

from studyapp.domain.errors import InputError, cannot_open
from studyapp.formats.files.pieces import pieces_of


def decode(content: bytes, name: Path | str, code_page: str = "cp1252") -> str:
    """Decodes UTF-8, UTF-16 with its byte order mark, or else the code page (Excel's CSV's)."""
    # With no sample to weigh, the first that fits wins. Weighed, a short table's "µ" is taken for
    # Japanese, and some valid UTF-8 for Windows-1252.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", code_page],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{name}: this is not text that can be read. Save it as UTF-8 (in a spreadsheet, "
            '"CSV UTF-8").'
        )
    return str(match)


def read_text(path: Path, max_bytes: int = 2**20) -> str:
    """Reads a file of limited size as text. Line endings are left as they are."""
    try:
        check_size(path, max_bytes)
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise cannot_open(path, error) from error


def is_utf8(path: Path) -> bool:
    """Whether all of it is, so that any run of its lines decodes as it would in the whole."""
    try:
        for _ in codecs.iterdecode(pieces_of(path), "utf-8"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def check_size(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: the file is over the limit of {max_bytes >> 20} MB.")
