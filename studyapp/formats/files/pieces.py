"""A file's content in pieces, so that none has to fit in memory."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path

# Names, each with its content. Read each in full before the next.
Files = Generator[tuple[str, Iterable[bytes]], None, None]


def pieces_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 2**20), b"")


def watched(pieces: Iterable[bytes], see: Callable[[bytes], object]) -> Iterator[bytes]:
    for piece in pieces:
        see(piece)
        yield piece
