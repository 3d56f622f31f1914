"""Making sure that erased rows leave SQLite's files.

`secure_delete` zeroes a deleted row, but neither its copies in the write-ahead log nor those that
stayed behind when pages were split. So the file is rewritten, and the log emptied.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection, transaction

from studyapp.settings.stores import SQLITE_DURABLE
from studyapp.studies.services.upload_parts import DISK_RESERVE_BYTES

# Kept as the file's `user_version`, which is committed with an erasure. A file starts with 0, so
# what was erased before an upgrade goes too.
_DUE, _RUNNING, _DONE = 0, 1, 2
# Readers' clicks wait while the log is being emptied, so this does not wait long for others.
_TIMEOUT_SECONDS = 0.5
# Rewriting so much takes about a second. A larger file is left to the upkeep.
MOST_BYTES_IN_A_REQUEST = 100 * 10**6


def scrub_after_commit() -> None:
    """Asks for a scrub. Call it in the transaction that erases something personal."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute(f"PRAGMA user_version={_DUE}")
        transaction.on_commit(_scrub_if_quick, robust=True)


def _scrub_if_quick() -> None:
    if Path(connection.settings_dict["NAME"]).stat().st_size <= MOST_BYTES_IN_A_REQUEST:
        scrub_if_due()


def scrub_if_due() -> None:
    """Scrubs the files if that was asked for, unless the database is busy or the disk full."""
    if connection.vendor != "sqlite":
        return
    path = Path(connection.settings_dict["NAME"])
    with closing(sqlite3.connect(path, _TIMEOUT_SECONDS, isolation_level=None)) as database:
        try:
            if _state(database) != _DONE and _log_emptied(database) and _has_room(path):
                _rewrite(database)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise


def _rewrite(database: sqlite3.Connection) -> None:
    database.executescript(f"{SQLITE_DURABLE}; PRAGMA user_version={_RUNNING}; VACUUM")
    if _log_emptied(database):
        database.execute("BEGIN IMMEDIATE")
        if _state(database) == _RUNNING:  # Else more has been erased meanwhile.
            database.execute(f"PRAGMA user_version={_DONE}")
        database.execute("COMMIT")


def _state(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _log_emptied(database: sqlite3.Connection) -> bool:
    busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def _has_room(path: Path) -> bool:
    return shutil.disk_usage(path.parent).free > 2 * path.stat().st_size + DISK_RESERVE_BYTES
