"""Making sure that the database is this installation's, and bringing it up to date."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from studyapp.disk import file_lock
from studyapp.domain.errors import InputError
from studyapp.models import KeyFingerprint
from studyapp.settings.secret_key import secret_key

MIGRATION_LOCK = int.from_bytes(b"metaphas")


class Unreachable(InputError):
    """The database server does not answer. Waiting may cure this fault, unlike the others."""


def connect() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        reason = str(error).splitlines()[0].rstrip(".")
        if connection.vendor == "sqlite":
            file = connection.settings_dict["NAME"]
            raise InputError(
                f"{file} cannot be opened ({reason}). Check its owner and its disk, "
                "or restore a backup."
            ) from error
        raise Unreachable(
            f"The database cannot be reached ({reason}). Start it, or correct DATABASE_URL."
        ) from error
    if connection.vendor == "postgresql":
        encoding = connection.connection.info.parameter_status("server_encoding")
        if encoding != "UTF8":
            raise InputError(
                f"The database in DATABASE_URL is encoded as {encoding}, which would damage names "
                "and answers. Make one with: createdb --encoding=UTF8 --template=template0 NAME"
            )


def bring_up_to_date() -> None:
    """Runs any migrations. Of several processes that start at once, the others wait."""
    if connection.vendor == "sqlite":
        # Opening is locked too: two processes cannot switch a new file to WAL at once.
        with file_lock(Path(connection.settings_dict["NAME"])):
            connect()
            if is_behind():
                _migrate()
    else:
        connect()
        if is_behind():
            with _advisory_lock():
                _migrate()


def _migrate() -> None:
    try:
        if not connection.introspection.table_names():
            _create_as_migrated()
        call_command("migrate", verbosity=0, skip_checks=True)
    except DatabaseError as error:
        raise InputError(
            f"The database's tables cannot be made ({str(error).splitlines()[0]}). "
            "The user in DATABASE_URL must own the database, and its disk must have room."
        ) from error


def _create_as_migrated() -> None:
    """Gives an empty database the tables that the migrations end with, many times faster.

    So a migration may change tables and the rows that they have, but can add nothing else.
    """
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    with connection.schema_editor() as editor:
        editor.create_model(executor.recorder.Migration)
        for model in executor.loader.project_state().apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for migration, _ in plan:
            executor.record_migration(migration)


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    known = {*loader.disk_migrations}
    known.update(old for each in loader.disk_migrations.values() for old in each.replaces)
    applied = {key for key in loader.applied_migrations if key[0] in loader.migrated_apps}
    if unknown := applied - known:
        raise InputError(
            f"The database was made by a newer release of Metaphase (it has "
            f"{'.'.join(max(unknown))}). Install that release, or restore an older backup."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


@contextmanager
def _advisory_lock() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()


def check_data_folder(*, claim: bool) -> None:
    """Refuses another database's data folder. With `claim`, a new database takes this one."""
    digest = hashlib.sha256(secret_key(settings.DATA_DIR).encode()).hexdigest()
    if claim:
        KeyFingerprint.objects.get_or_create(pk=1, defaults={"digest": digest})
    if KeyFingerprint.objects.exclude(digest=digest).exists():
        raise InputError(
            f"{settings.DATA_DIR} is not this database's data folder: its secret_key is another, "
            "so no link would work. Set METAPHASE_DATA to the folder that the other processes "
            "use, or put that secret_key back."
        )
