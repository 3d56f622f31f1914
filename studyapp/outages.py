"""Telling a full disk or an absent database from a fault in our own work, and waiting one out."""

import errno
import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import TypeVar

import psycopg
from django.conf import settings
from django.db import InterfaceError, connection

RETRY_SECONDS = 1

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_SQLITE_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_SQLITE_FILE = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
# SQLSTATE: no connection; a deadlock or a clash; too many clients; a lock not had; a shutdown.
_POSTGRESQL_AWAY = ("08", "40", "53300", "55P03", "57P")
_NEXT_TO_NOTHING_BYTES = 2**20

logger = logging.getLogger(__name__)
Result = TypeVar("Result")


class Outage(Enum):
    DISK_FULL = "The server's disk is full"
    DATABASE = "The database is away or busy"


def outage_of(error: BaseException | None) -> Outage | None:
    """Looks behind the error too: libraries wrap it, and cleaning up after it may fail in turn."""
    found = set()
    while error:
        found.add(_named_by(error))
        error = error.__cause__ or error.__context__
    return next((outage for outage in Outage if outage in found), None)


def _named_by(error: BaseException) -> Outage | None:
    match error:
        case shutil.Error():  # A copied tree's errors are kept as text alone.
            full = any(f"[Errno {number}]" in str(error) for number in _NO_SPACE)
            return Outage.DISK_FULL if full else None
        case OSError() if error.errno in _NO_SPACE:
            return Outage.DISK_FULL
        case sqlite3.OperationalError():
            return _named_by_sqlite(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        case psycopg.errors.DiskFull():
            return Outage.DISK_FULL
        case psycopg.OperationalError() if (error.sqlstate or "08").startswith(_POSTGRESQL_AWAY):
            return Outage.DATABASE
        case InterfaceError():
            return Outage.DATABASE
    return None


def _named_by_sqlite(code: int) -> Outage | None:
    if code == sqlite3.SQLITE_FULL:
        return Outage.DISK_FULL
    if code in _SQLITE_FILE:
        # With no room for the index of its log, SQLite says only "disk I/O error".
        folder = Path(settings.DATABASES["default"]["NAME"]).parent
        full = folder.is_dir() and shutil.disk_usage(folder).free < _NEXT_TO_NOTHING_BYTES
        return Outage.DISK_FULL if full else Outage.DATABASE
    return Outage.DATABASE if code in _SQLITE_BUSY else None


def describe(outage: Outage, error: BaseException) -> str:
    """One line for the log."""
    detail = str(error).partition("\n")[0]
    return f"{outage.value} ({detail})"


def when_possible(action: Callable[[], Result]) -> Result:
    """Waits out any outage. For workers, outside a transaction, and for what may be done twice."""
    told = False
    while True:
        try:
            return action()
        except Exception as error:
            if (outage := outage_of(error)) is None:
                raise
            if not told:
                logger.warning("%s. Waiting.", describe(outage, error))
            told = True
        connection.close()
        time.sleep(RETRY_SECONDS)
