"""A start checks the database, and any number of processes may start at once."""

import http.client
import json
from contextlib import ExitStack, closing

import psycopg
import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from studyapp.domain.errors import InputError
from studyapp.management.installation import migrate
from tests.hosting.entering import entered
from tests.hosting.installation import Installation
from tests.hosting.room_client import request_headers
from tests.waiting import free_port, wait_for


def test_a_database_of_a_newer_release_is_refused(db):
    migrate()
    MigrationRecorder(connection).record_applied("studyapp", "9999_from_the_future")
    with pytest.raises(InputError, match=r"newer release.*studyapp.9999_from_the_future"):
        migrate()


def test_a_second_data_folder_is_refused_once_the_first_is_in_use(db, settings, tmp_path):
    first = settings.DATA_DIR
    settings.DATA_DIR = tmp_path
    migrate()  # An empty database takes any, as a restore needs.
    settings.DATA_DIR = first
    migrate(to_stay=True)
    settings.DATA_DIR = tmp_path
    with pytest.raises(InputError, match="is not this database's data folder"):
        migrate()


def test_a_proxy_on_another_machine_must_be_named(settings):
    settings.BEHIND_TLS = True
    with pytest.raises(CommandError, match="Set METAPHASE_PROXY"):
        call_command("serve", "--host", "192.0.2.1")


def refusal(processes, tmp_path, url):
    done = Installation(processes, tmp_path, DATABASE_URL=url).run(
        "serve", "--port", 0, check=False
    )
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    return line


def test_a_database_that_is_not_there(processes, tmp_path):
    line = refusal(processes, tmp_path, f"postgres://ann:swordfish@127.0.0.1:{free_port()}/rows")
    assert "Start it, or correct DATABASE_URL" in line and "swordfish" not in line


def test_a_database_in_another_encoding(processes, tmp_path, postgresql):
    with psycopg.connect(postgresql.url(), autocommit=True) as admin:
        admin.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    assert "encoded as LATIN1" in refusal(processes, tmp_path, postgresql.url("latin"))


@pytest.mark.slow
def test_servers_that_start_at_once_on_a_new_sqlite_file(processes, tmp_path):
    behind = {"METAPHASE_URL": "https://study.example.org", "METAPHASE_PROXY": "127.0.0.2"}
    installation = Installation(
        processes, tmp_path / "data", REDIS_URL=processes.redis().url, **behind
    )
    ports = [free_port(), free_port()]
    servers = [installation.start("serve", "--port", port) for port in ports]
    wait_for(lambda: all("Serving" in one.log.read_text() or one.poll() for one in servers))
    assert [one.poll() for one in servers] == [None, None]

    with ExitStack() as open_lines:
        # Each stays open, as a browser's does. Waitress would stop at a hundred.
        for _ in range(400):
            line = http.client.HTTPConnection("127.0.0.1", ports[0], timeout=60)
            open_lines.enter_context(closing(line)).request("GET", "/healthz?only=disk,broker")
            assert line.getresponse().read()

    def wrong_link(number, source, claim):
        line = http.client.HTTPConnection("127.0.0.1", ports[1], source_address=(source, 0))
        headers = request_headers({"cookies": {}}, origin=behind["METAPHASE_URL"])
        headers |= {"Content-Type": "application/x-www-form-urlencoded", "X-Forwarded-For": claim}
        with closing(line):
            line.request("POST", "/read/enter", f"token={number}", headers)
            return line.getresponse().status

    # Only the named proxy is believed, and only for the last address, which is the one it wrote.
    assert any(wrong_link(n, "127.0.0.3", f"192.0.2.{n}") == 429 for n in range(100))
    assert wrong_link(200, "127.0.0.2", "192.0.2.1, 127.0.0.3") == 429
    assert wrong_link(201, "127.0.0.2", "127.0.0.3, 192.0.2.1") == 403


def shape_of_the_database():
    """Without the names of indexes and constraints, or the order of columns."""
    look, shape = connection.introspection, {}
    with connection.cursor() as cursor:
        for table in look.table_names(cursor, include_views=True):
            columns = look.get_table_description(cursor, table)
            rules = look.get_constraints(cursor, table).values()
            shape[table] = (
                {(c.name, c.type_code, c.null_ok, c.default) for c in columns},
                sorted(json.dumps(rule, sort_keys=True, default=sorted) for rule in rules),
            )
    applied = set(MigrationRecorder(connection).applied_migrations())
    return shape, applied, set(Permission.objects.values_list("codename", flat=True))


def test_a_new_database_is_as_its_migrations_would_have_made_it(
    transactional_db, tmp_path, request
):
    migrated, url = shape_of_the_database(), ""
    if connection.vendor == "postgresql":
        url = request.getfixturevalue("postgresql").new_database("at_once")
    with entered(tmp_path / "data", url):
        migrate()
        assert shape_of_the_database() == migrated
