"""Files that a row will name must outlast a power cut, as the row does."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

PARTS = ".*.part"


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """The file appears complete or not at all. Only a killed process leaves one of `PARTS`."""
    part = path.with_name(f".{uuid4().hex}.part")
    try:
        with part.open("wb") as file:
            yield file
        _sync(part)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    _sync(path.parent)


def flush_folder(folder: Path) -> None:
    """Waits until the disk has all that is in it, and its name."""
    for path in (*folder.rglob("*"), folder, folder.parent):
        _sync(path)


def _sync(path: Path) -> None:
    if os.name == "posix":  # Windows can open no folder, and flushes nothing opened for reading.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
