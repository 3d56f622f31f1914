import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from celery.signals import setup_logging
from django.conf import settings
from django.core.management.base import CommandParser

from studyapp.broker import RUN_JOB, app
from studyapp.jobs.tasks.dispatcher import Dispatcher
from studyapp.management import background, base
from studyapp.management.server import yield_to_readers

QUEUES = ("gpu", "cpu")
POLL_SECONDS = 1
# For a message that was lost, or that went to a busy worker.
POLL_SECONDS_WITH_REDIS = 3
STOP_SECONDS = 5


class Command(base.Command):
    help = (
        "Run jobs: through Celery if REDIS_URL is set, else from the database. "
        "Without Redis it also does the scheduler's work."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--queue",
            choices=QUEUES,
            action="append",
            help="take only this queue's jobs; gpu is the detector's, with a GPU or without",
        )
        background.add_check_argument(parser)
        parser.add_argument("--child-of-serve", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        queues = list(dict.fromkeys(options["queue"] or QUEUES))
        if options["check"]:
            background.check(queues)
            return
        # PyTorch's threads spin while they wait, which is many times slower on shared cores.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        dispatcher = Dispatcher(queues)
        if options["child_of_serve"]:
            threading.Thread(target=_exit_with_parent, args=[dispatcher], daemon=True).start()
            yield_to_readers()
        background.begin(queues if settings.REDIS_URL else [*queues, "scheduler"])
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        seconds = POLL_SECONDS_WITH_REDIS if settings.REDIS_URL else POLL_SECONDS
        threading.Thread(target=dispatcher.work_forever, args=[seconds], daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                if settings.REDIS_URL:
                    _run_celery(queues, dispatcher)
                else:
                    while True:
                        time.sleep(60)  # Ctrl-C interrupts this on every system.
        finally:
            _stop(dispatcher)


def _run_celery(queues: Sequence[str], dispatcher: Dispatcher) -> None:
    @app.task(name=RUN_JOB)
    def wake(job_id: int) -> None:
        """The table says which job is next."""
        dispatcher.wake.set()

    # Celery leaves logging alone if anyone listens for this signal.
    setup_logging.connect(lambda **_: None, weak=False)
    name = f"--hostname={'-'.join(queues)}-{os.getpid()}@%h"
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={','.join(queues)}", name, *alone])


def _stop(dispatcher: Dispatcher) -> None:
    """In a thread, as a database whose machine has vanished would hold it up."""
    (stopping := threading.Thread(target=dispatcher.stop, daemon=True)).start()
    stopping.join(STOP_SECONDS)


def _exit_with_parent(dispatcher: Dispatcher) -> None:
    """Ends the worker when the pipe from the server closes, however the server ended."""
    os.read(sys.stdin.fileno(), 1)
    _stop(dispatcher)
    background.end()
