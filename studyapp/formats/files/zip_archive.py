"""ZIP files: writing a folder, and unpacking one that cannot be trusted."""

import io
import re
import shutil
import stat
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from studyapp.domain.errors import InputError
from studyapp.formats.files.pieces import Files
from studyapp.formats.files.text import decode

MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 20 * 2**30
MAX_DEPTH = 8
# Tables shrink about twenty times. A small file may hold anything up to the allowance.
MAX_RATIO, ALLOWANCE_BYTES = 200, 64 * 2**20
_MAX_INDEX_BYTES = 16 * 2**20
_UNSAFE_PART = re.compile(r"[. ]*|.*[\x00-\x1f:].*", re.DOTALL)
_LITTER = re.compile(r"__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_UTF8_NAME = 0x800
_COMPRESSED = (".png", ".jpg", ".jpeg", ".xlsx", ".pdf")


def zip_files(files: Mapping[str, Path], top: str, out: IO[bytes]) -> None:
    """Zips the files into the folder `top`, each under the name that it is given."""
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in sorted(files):
            stored = name.lower().endswith(_COMPRESSED)
            archive.write(files[name], f"{top}/{name}", zipfile.ZIP_STORED if stored else None)


class _Buffer(io.RawIOBase):
    """Holds what was written until it is taken."""

    def __init__(self) -> None:
        self.waiting: list[bytes] = []

    def write(self, data: Any, /) -> int:
        self.waiting.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = b"".join(self.waiting), []
        return taken


def zip_stream(files: Files, top: str) -> Iterator[bytes]:
    """Yields an archive a piece at a time, while its files are still being made."""
    buffer = _Buffer()
    # However this ends, whatever `files` holds open is let go at once, and in this thread.
    with closing(files), zipfile.ZipFile(buffer, "w") as archive:
        for name, pieces in files:
            entry = zipfile.ZipInfo(f"{top}/{name}", time.localtime()[:6])
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            if name.lower().endswith(_COMPRESSED):
                # Not stored instead: some programs cannot find the end of such a file in a stream.
                entry._compresslevel = 0  # type: ignore[attr-defined]
            with archive.open(entry, "w", force_zip64=True) as packed:
                for piece in pieces:
                    packed.write(piece)
                    yield buffer.take()
    yield buffer.take()


class _SmallReads(io.FileIO):
    """A file that refuses huge reads: `zipfile` reads a whole index before it can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_INDEX_BYTES:
            raise InputError(f"The archive holds more than {MAX_FILES:,} files.")
        return super().read(size)


def unzip(path: Path, out: Path, most_bytes: int | None = None) -> None:
    """Unpacks into the empty folder `out`, after checking every name and size."""
    try:
        with _SmallReads(path) as file, zipfile.ZipFile(file) as archive:
            if most_bytes and sum(one.file_size for one in archive.infolist()) > most_bytes:
                raise InputError(f"The archive unpacks to more than {most_bytes // 10**6} MB.")
            members = _checked(archive.infolist(), path.stat().st_size, shutil.disk_usage(out).free)
            for name, member in members.items():
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                # No more than the declared size can be read from a member.
                with archive.open(member) as packed, (out / name).open("xb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise InputError("This is not a ZIP file, or it is damaged.") from error
    except OSError as error:
        raise InputError(f"The archive could not be unpacked ({error.strerror}).") from error


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A temporary folder with its files. An error names them as being in the archive."""
    with TemporaryDirectory() as scratch:
        try:
            unzip(archive, Path(scratch))
        except InputError as error:
            raise InputError(f"{archive}: {error}") from error
        try:
            yield Path(scratch)
        except InputError as error:
            error.args = (str(error).replace(scratch, str(archive)),)
            raise


def is_litter(name: str) -> bool:
    """Whether it is a hidden file that macOS or Windows adds to folders, such as .DS_Store."""
    return any(map(_LITTER.fullmatch, name.split("/")))


def _name_of(member: zipfile.ZipInfo) -> str:
    """Decodes a name. macOS writes UTF-8 without saying so, and Windows a DOS code page."""
    if member.flag_bits & _UTF8_NAME:
        return member.filename
    return decode(member.filename.encode("cp437"), "A name in the archive", "cp850")


def _checked(members: list[zipfile.ZipInfo], size: int, free: int) -> dict[str, zipfile.ZipInfo]:
    if len(members) > MAX_FILES:
        raise InputError(f"The archive holds more than {MAX_FILES:,} files.")
    unpacked = sum(member.file_size for member in members)
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(f"The archive unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB.")
    if unpacked > max(ALLOWANCE_BYTES, MAX_RATIO * size):
        raise InputError(f"The archive unpacks to more than {MAX_RATIO} times its own size.")
    if 2 * unpacked > free:
        raise InputError(f"The server needs {2 * unpacked >> 20:,} MB of free disk to import this.")
    files: dict[str, zipfile.ZipInfo] = {}
    for member in members:
        name = _name_of(member).replace("\\", "/")
        shown = repr(name[:200])
        parts = name.removesuffix("/").split("/")
        if any(map(_UNSAFE_PART.fullmatch, parts)) or stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(f"The archive's entry {shown} could lead outside it.")
        if len(parts) > MAX_DEPTH:
            raise InputError(f"The archive's entry {shown} is more than {MAX_DEPTH} folders deep.")
        if member.flag_bits & 1:
            raise InputError("The archive has a password. Unpack it, and zip it without one.")
        # Python unpacks the other methods with no bound on memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("The archive is compressed in an unusual way. Make a plain ZIP file.")
        if name in files:
            raise InputError(f"The archive holds {shown} twice.")
        if not name.endswith("/") and not is_litter(name):
            files[name] = member
    return files
