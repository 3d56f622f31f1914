"""A PostgreSQL server of a test's own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg

from tests.waiting import free_port, wait_for

# PostgreSQL refuses to run as root.
AS_USER = {"user": "nobody"} if os.geteuid() == 0 else {}


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = debian[-1] if debian else shutil.which(name)
    assert found, "This test needs PostgreSQL's server on PATH: apt-get install postgresql"
    return str(found)


class PostgreSQL:
    """Unless it is `durable`, it does not wait for the disk: only a power cut could tell."""

    def __init__(self, port=None, *, durable=False):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="metaphase-postgresql-"))
        self.options = [] if durable else ["--fsync=off", "--full-page-writes=off"]
        if AS_USER:
            shutil.chown(self.folder, **AS_USER)
        # Sorted as a real server sorts, which is not as SQLite does.
        locale = ["--locale=C", "--encoding=UTF8", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run(
            [_program("initdb"), "data", "--username=metaphase", "--auth=trust", "-N", *locale],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **AS_USER,
        )
        self.start()

    def url(self, name="postgres"):
        return f"postgres://metaphase@127.0.0.1:{self.port}/{name}"

    def new_database(self, name):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return self.url(name)

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [_program("postgres"), "-D", "data", *address, *self.options],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **AS_USER,
            )
        wait_for(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def kill(self):
        """Every one of its processes, with no warning. `start` then recovers from the crash."""
        self.process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.process.pid).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.process.kill()
        self.process.wait()
        wait_for(lambda: all(map(_has_ended, children)))

    def end(self):
        # A clean exit gives its shared memory back.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
