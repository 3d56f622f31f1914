"""What Windows and macOS refuse or need. Their calls are made to fail, or are stood in for."""

import errno
import http.client
import os
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection

from studyapp import disk
from studyapp.settings import stores
from studyapp.studies.services.upload_parts import part_append
from tests.migrated import migrated_folder
from tests.processes import METAPHASE, environment
from tests.support import make_study
from tests.waiting import free_port, wait_for


def refuse(*_, **__):
    raise OSError(errno.EPERM, "Operation not permitted")


def test_an_archive_needs_no_symbolic_link(db, tmp_path, monkeypatch):
    study = make_study(tmp_path / "source", images=2, size=(256, 192), proposals=[(9, 9, 0.95)])
    monkeypatch.setattr("studyapp.management.installation.migrate", lambda: None)
    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)
    call_command("study", "archive", study.slug, "--out", tmp_path / "archive.zip")
    call_command("study", "verify", tmp_path / "archive.zip")
    with zipfile.ZipFile(tmp_path / "archive.zip") as archive:
        assert (
            archive.read(f"{study}/images/0002.png") == study.images.last().master_path.read_bytes()
        )


def test_first_starts_agree_on_one_private_key_without_hard_links(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    together = threading.Barrier(6)

    def start(_):
        together.wait()
        return stores.open_data_folder(tmp_path)

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(start, range(6))) == {(tmp_path / "secret_key").read_text()}
    assert (tmp_path / "secret_key").stat().st_mode & 0o777 == 0o600


def test_sqlite_is_told_to_empty_the_drives_cache(db):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL has a setting of its own")
    assert connection.cursor().execute("PRAGMA fullfsync").fetchone() == (1,)


@pytest.fixture
def on_a_mac(monkeypatch):
    """The calls that reach the disk, each with its file's inode."""
    calls = []
    full = SimpleNamespace(
        F_FULLFSYNC="full", fcntl=lambda file, call: calls.append((call, os.fstat(file).st_ino))
    )
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", full)
    monkeypatch.setattr(os, "fsync", lambda file: calls.append(("plain", os.fstat(file).st_ino)))
    return calls


def test_on_a_mac_our_own_files_leave_the_drives_cache(tmp_path, on_a_mac):
    stores.open_data_folder(tmp_path)
    part_append(path=tmp_path / "upload", name="a", size=1, offset=0, part=b"a")
    with disk.atomic_write(tmp_path / "whole") as file:
        file.write(b"a")
    for name in ("secret_key", "upload", "whole", "."):
        assert ("full", (tmp_path / name).stat().st_ino) in on_a_mac, name
    on_a_mac.clear()
    disk.flush_folder(tmp_path)
    # One is enough, after all the others: it empties the whole drive's cache.
    assert [call for call, _ in on_a_mac] == ["plain"] * (len(on_a_mac) - 1) + ["full"]


def test_a_macs_network_disk_may_refuse_that_but_may_not_fail(tmp_path, on_a_mac):
    def answer(code):
        def fail(*_):
            raise OSError(code, os.strerror(code))

        sys.modules["fcntl"].fcntl = fail

    answer(errno.ENOTSUP)
    disk.flush_folder(tmp_path)
    answer(errno.EIO)
    with pytest.raises(OSError, match="Input/output"):
        disk.flush_folder(tmp_path)


def test_on_windows_files_are_flushed_through_a_handle_that_can_write(tmp_path, monkeypatch):
    flushed = []

    def fsync(file):
        os.write(file, b"")  # Fails on a folder, and on a file that was opened for reading.
        flushed.append(os.fstat(file).st_ino)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "fsync", fsync)
    with disk.atomic_write(tmp_path / "whole") as file:
        file.write(b"a")
    disk.flush_folder(tmp_path)
    assert flushed == [(tmp_path / "whole").stat().st_ino] * 2


@pytest.mark.slow
def test_the_server_takes_300_connections_when_started_with_a_macs_256_open_files(
    processes, tmp_path
):
    port, env = free_port(), environment(METAPHASE_DATA=migrated_folder(tmp_path / "data"))
    on_a_mac = ["sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh"]
    server = processes.start(*on_a_mac, *METAPHASE, "serve", "--port", port, env=env)
    wait_for(lambda: "Serving" in server.log.read_text())
    with ExitStack() as kept_open:
        for _ in range(300):
            line = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            kept_open.enter_context(closing(line)).request("GET", "/healthz?only=database")
            assert line.getresponse().status == 200
