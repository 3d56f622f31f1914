"""A runner's own side: it reads a job's id a line, and answers each with an empty line."""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

import django

from studyapp.collector import loading_code


def kill_with_children(pid: int) -> None:
    """A runner leads a group of processes, so that none that a job has started outlives it."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def main(worker: str) -> None:
    # Copies, so that nothing which a job prints or starts can get at them.
    orders, answers = os.dup(0), os.dup(1)
    os.dup2(2, 1)
    job_ids = SimpleQueue[int]()
    threading.Thread(target=_read_orders, args=[orders, job_ids], daemon=True).start()
    with loading_code():
        django.setup()
        logging.captureWarnings(True)
        from django.db import connection

        from studyapp.jobs.tasks.run import run_job

    while True:
        run_job(job_ids.get(), worker)
        connection.close()
        os.write(answers, b"\n")


def _read_orders(orders: int, job_ids: SimpleQueue[int]) -> None:
    """The pipe closes when the worker ends, however it does."""
    for line in os.fdopen(orders, "rb", buffering=0):
        job_ids.put(int(line))
    kill_with_children(os.getpid())


if __name__ == "__main__":
    main(sys.argv[1])
