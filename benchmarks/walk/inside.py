"""The walk's far end, in the checkout that is measured. Orders come on standard input, as JSON.

python -m benchmarks.walk.inside prepare|visit|unlisted, or: command COUNT_FILE ARGUMENT…
"""

import atexit
import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import django
from django.db.backends.signals import connection_created


def run_command(count_file: str, *arguments: str) -> None:
    """As `metaphase` does, and counts its queries."""
    from studyapp.cli import main

    queries = 0

    def count(execute: Callable[..., Any], *sent: Any) -> Any:
        nonlocal queries
        queries += 1
        return execute(*sent)

    def watch(connection: Any, **_: Any) -> None:
        if count not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, count)

    connection_created.connect(watch, weak=False)
    atexit.register(lambda: Path(count_file).write_text(str(queries)))
    sys.argv = ["metaphase", *arguments]
    main()


def run_step(name: str) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.settings"
    django.setup()
    from benchmarks.walk import pages

    logging.disable(logging.WARNING)
    signal.signal(signal.SIGPROF, pages.stop)
    print(json.dumps(getattr(pages, name)(json.load(sys.stdin))))


if __name__ == "__main__":
    run_command(*sys.argv[2:]) if sys.argv[1] == "command" else run_step(sys.argv[1])
