"""A list of files and their SHA-256 hashes, in the form that `sha256sum` writes and checks."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from studyapp.domain.errors import InputError
from studyapp.formats.files.text import read_text

MAX_LIST_BYTES = 16 * 2**20
_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def is_inside(folder: Path, name: str) -> bool:
    """Whether the name is of a file in the folder, not one reached by ".." or from the root."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        return False
    return os.path.isfile(folder / name)  # noqa: PTH113 - Path.is_file raises on a long name


def write_checksums(path: Path, names: Iterable[str]) -> None:
    path.write_bytes(checksum_list({name: file_hash(path.parent / name) for name in names}))


def checksum_list(hashes: Mapping[str, str]) -> bytes:
    return "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes)).encode()


def check_checksums(path: Path) -> list[str]:
    """Returns the names that are listed, once every file has been found unchanged."""
    if not is_inside(path.parent, path.name):
        raise InputError(f"{path}: this list of hashes is missing.")
    listed: dict[str, str] = {}
    for number, line in enumerate(read_text(path, MAX_LIST_BYTES).splitlines(), 1):
        if not line.strip():
            continue
        if (match := _LINE.fullmatch(line)) is None or match[2] in listed:
            raise InputError(f"{path}, line {number}: this is not a hash and one file's name.")
        listed[match[2]] = match[1]
    for name, expected in listed.items():
        if not is_inside(path.parent, name):
            raise InputError(f'{path} lists "{name[:200]}", which is not in its folder.')
        if file_hash(path.parent / name) != expected:
            raise InputError(
                f"{path.parent / name} has been changed or damaged: its hash is not the one in "
                f"{path.name}. Saving a file again in a spreadsheet or an editor is enough."
            )
    return list(listed)
