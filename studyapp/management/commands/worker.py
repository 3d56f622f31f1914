import argparse
import os
import signal
import sys
import threading
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from studyapp.broker import app
from studyapp.management import base
from studyapp.tasks import periodic
from studyapp.tasks.local_worker import work_forever

QUEUES = ("gpu", "cpu")


class Command(base.Command):
    help = "Send mail and run jobs: through Celery if REDIS_URL is set, else from the database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--queue",
            choices=QUEUES,
            action="append",
            help="take only this queue's jobs; gpu is the detector's, with a GPU or without",
        )
        parser.add_argument("--child-of-serve", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        queues = options["queue"] or QUEUES
        # PyTorch's threads spin while they wait, which is many times slower on shared cores.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        if options["child_of_serve"]:
            threading.Thread(target=_exit_with_parent, daemon=True).start()
            if hasattr(os, "nice"):
                os.nice(10)  # Readers come first.
        periodic.start()
        if settings.REDIS_URL:
            name = f"--hostname={'-'.join(queues)}-{os.getpid()}@%h"
            quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
            app.worker_main(["worker", f"--queues={','.join(queues)}", name, *quiet])
        else:
            signal.signal(signal.SIGTERM, lambda *_: _exit())
            work_forever(queues)


def _exit_with_parent() -> None:
    """The pipe closes however the server ends."""
    os.read(sys.stdin.fileno(), 1)
    _exit()


def _exit() -> None:
    """A job cut short is picked up again."""
    periodic.stop_mail()
    os._exit(0)
