"""Real processes for tests: Redis, workers and servers, each ended when its test is."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
from django.conf import settings

from tests.waiting import free_port, wait_for

METAPHASE = [sys.executable, "-m", "studyapp"]


def environment(**variables):
    """That of a user's shell, which knows nothing of the test run."""
    ours = ("DJANGO_", "METAPHASE_", "PYTHONPATH", "DATABASE_URL", "REDIS_URL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {name: str(value) for name, value in variables.items()}


def this_installation(**variables):
    """For a process that shares the test's database and data folder."""
    database = os.environ.get("DATABASE_URL", "")
    return environment(METAPHASE_DATA=settings.DATA_DIR, DATABASE_URL=database, **variables)


def has_ended(process):
    """Of psutil's. An orphan stays a zombie where nothing collects it, as in some containers."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Processes:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *command, env=None):
        log = self.folder / f"process-{len(self.started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [str(part) for part in command],
                env=env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        process.log = log
        self.started.append(process)
        return process

    def redis(self, port=None):
        """The process, with its `port` and `url`. It keeps nothing across a restart."""
        assert shutil.which("redis-server"), "This test needs Redis: apt-get install redis-server"
        port = port or free_port()
        server = self.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
        wait_for(lambda: "Ready to accept" in server.log.read_text())
        server.port, server.url = port, f"redis://127.0.0.1:{port}/0"
        return server

    def end(self):
        for process in reversed(self.started):
            process.send_signal(signal.SIGKILL)
            process.wait()
            print(process.args, process.log.read_text(), sep="\n")  # shown if the test failed
