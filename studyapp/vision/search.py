"""Searching a slide a few tiles at a time: on every core, and on from where it was stopped."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch

from studyapp.domain.hashing import json_hash

# A stretch is scored apart from all others, so that neither the number of threads nor a stop can
# change which cells share a batch. It is long enough to fill batches.
_TILES_A_STRETCH = 16
# With fewer, most threads would stand idle while the last ones finish.
_STRETCHES_A_THREAD = 4

T = TypeVar("T")
Corner = tuple[int, int]
Scored = tuple[int, int, float]
"""A peak's place in the model frame, and its logit."""
Progress = Callable[[int, int], None]
"""Called with the work done and the work in all. It may raise, to cancel."""


@dataclass(frozen=True)
class SavedSearch:
    """Where the searches of one slide keep what they have found."""

    stem: Path
    slide: str
    """Anything that changes when the slide's pixels do."""

    def file_for(self, settings: object) -> Path:
        """Another slide or other settings give another file, so nothing stale is ever read."""
        return self.stem.with_name(f"{self.stem.name}.{json_hash([self.slide, settings])[:32]}")

    def remove(self) -> None:
        for path in self.stem.parent.glob(f"{self.stem.name}.*"):
            path.unlink(missing_ok=True)


def search(
    corners: Sequence[Corner],
    score: Callable[[Sequence[Corner]], list[Scored]],
    progress: Progress | None,
    saved: SavedSearch | None,
    settings: object,
) -> list[Scored]:
    """Scores the tiles at those corners. `settings` is all else that the scores depend on.

    `progress` is called in this thread, and only for tiles that were not saved before.
    """
    starts = range(0, len(corners), _TILES_A_STRETCH)
    stretches = {start: corners[start : start + starts.step] for start in starts}
    file = saved.file_for([settings, corners, starts.step]) if saved else None
    found = _read(file) if file else {}
    waiting = [start for start in starts if start not in found]
    done = len(corners) - sum(len(stretches[start]) for start in waiting)
    with _threads(len(starts)) as pool:
        results = (pool.map if pool else map)(score, [stretches[start] for start in waiting])
        for start, peaks in zip(waiting, results, strict=True):
            found[start] = peaks
            if file:
                _append(file, start, peaks)
            done += len(stretches[start])
            if progress:
                progress(done, len(corners))
    return [peak for start in starts for peak in found[start]]


def side_by_side(read: Callable[[Corner], T], corners: Sequence[Corner]) -> list[T]:
    """Reads tiles on the cores that this thread may use. A GPU would wait for one after another."""
    if (count := min(torch.get_num_threads(), len(corners))) < 2:
        return list(map(read, corners))
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(read, corners))


@contextmanager
def _threads(stretches: int) -> Iterator[ThreadPoolExecutor | None]:
    """Shares PyTorch's cores out among threads. By itself it leaves them idle while tiles load."""
    cores = torch.get_num_threads()
    if (count := min(cores, stretches // _STRETCHES_A_THREAD)) < 2:
        yield None
        return
    each = round(cores / count)
    pool = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(each,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _append(file: Path, start: int, peaks: list[Scored]) -> None:
    # The line break comes first, to end whatever a killed process had half written.
    with file.open("ab") as lines:
        lines.write(f"\n{json.dumps([start, peaks])}".encode())


def _read(file: Path) -> dict[int, list[Scored]]:
    found = {}
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError, TypeError):  # A damaged line's stretch is searched again.
            start, peaks = json.loads(line)
            found[start] = [(x, y, logit) for x, y, logit in peaks]
    return found
