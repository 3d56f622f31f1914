"""Python's collector of cycles, which slows down work that makes millions of lasting objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collector() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def loading_code() -> Iterator[None]:
    """What a command imports stays to its end, so the collector need never look through it."""
    with without_collector():
        yield
        gc.freeze()
