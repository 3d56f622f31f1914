"""Draws figures while the caller does other work.

The library that draws holds Python's lock, so that takes processes. They are plain programs:
those of `multiprocessing` would load the whole project, or run a user's script again.
"""

import json
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from studyapp.reports import painter
from studyapp.reports.figures.vega import Spec


class Studio:
    """With no processes, or once one has failed, a figure is drawn in this one."""

    def __init__(self, processes: int = 0) -> None:
        command, pipe = [sys.executable, "-P", painter.__file__], subprocess.PIPE
        self._processes = [
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            for _ in range(processes)
        ]
        self._idle = SimpleQueue[subprocess.Popen[bytes] | None]()
        for process in self._processes or [None]:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(max(processes, 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Gives up the figures that are not begun. Nothing is written once it returns."""
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(OSError), process:
                process.kill()

    def draw(self, spec: Spec, stem: Path, scale: float) -> Future[None]:
        return self._threads.submit(self._draw, spec, str(stem), scale)

    def _draw(self, spec: Spec, stem: str, scale: float) -> None:
        process = self._idle.get()
        try:
            if not (process and _has_drawn(process, json.dumps([spec, stem, scale]))):
                painter.paint(spec, stem, scale)
        finally:
            self._idle.put(process)


def _has_drawn(process: subprocess.Popen[bytes], order: str) -> bool:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(order.encode() + b"\n")
        process.stdin.flush()
        return bool(process.stdout.readline())
    except OSError:
        return False
