"""Work that other cores take on while this one is busy."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from multiprocessing import active_children, get_context, parent_process
from operator import call
from threading import Thread
from typing import Any, ParamSpec, Self, TypeVar

P = ParamSpec("P")
A = TypeVar("A")
T = TypeVar("T")


class SpareCores:
    """A process for each, which first runs `prepare`. With none, all work waits to be asked for.

    Only a program whose main module can be imported again may have any.
    """

    def __init__(self, count: int = 0, prepare: Callable[[], object] = int) -> None:
        self._count, others = count, set(active_children())
        if count:
            self._pool = ProcessPoolExecutor(count, get_context("spawn"), _end_with_parent)
            # Work waits in these threads' queue, since the pool's does not give it back.
            self._queue = ThreadPoolExecutor(count)
            for preparing in [self._pool.submit(prepare) for _ in range(count)]:
                self._queue.submit(preparing.result)
        self._processes = set(active_children()) - others if count else set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Gives up what is unfinished. Once it returns, no process writes anything more."""
        if self._count:
            self._count = 0
            self._queue.shutdown(wait=False, cancel_futures=True)
            # The pool keeps the processes' ends of its pipes open, and so would wait for ever on a
            # half-sent message. Before the kill, as it closes one itself when it sees a death.
            pool: Any = self._pool
            pool._result_queue._writer.close()
            pool._call_queue._reader.close()
            for process in self._processes:
                process.kill()
            self._pool.shutdown()

    def begin(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Callable[[], T]:
        """Gives a function for the result. It does the work itself if no process has, or could."""
        return self.then(lambda: partial(work, *args, **kwargs), call)

    def then(self, earlier: Callable[[], A], work: Callable[[A], T]) -> Callable[[], T]:
        """As `begin`, for work on an earlier result."""

        def here() -> T:
            return work(earlier())

        if not self._count:
            return cache(here)
        future = self._queue.submit(lambda: self._pool.submit(work, earlier()).result())
        return cache(lambda: here() if future.cancel() else _result(future, here))

    def send(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Callable[[], T]:
        """As `begin`, for work that is quicker after `prepare`: this process waits for it."""
        task = partial(work, *args, **kwargs)
        with suppress(BrokenExecutor):
            if self._count:
                return cache(partial(_result, self._pool.submit(task), task))
        return cache(task)


def _result(future: Future[T], instead: Callable[[], T]) -> T:
    with suppress(BrokenExecutor):
        return future.result()
    return instead()


def spare_cores(most: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min((cores or 1) - 1, most)


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()
