"""What can go wrong in a backup or a restore, on copies of the newest stored installation."""

import errno
import hashlib
import json
import os
import shutil
import signal
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psycopg
import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from studyapp.domain.errors import InputError
from studyapp.formats.hosting import backup_file
from studyapp.formats.hosting.backup_file import DATABASE, KEY, MANIFEST, open_backup
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.jobs.services.heartbeats import heartbeats_write
from studyapp.jobs.services.jobs import claimable_jobs
from studyapp.management.backup import postgresql as on_postgresql
from studyapp.management.backup import restoring, sqlite, taking
from studyapp.management.installation import migrate
from studyapp.models import (
    Card,
    Contact,
    Heartbeat,
    Job,
    Mail,
    Mark,
    Notice,
    Reader,
    Reading,
    Recruitment,
    Study,
)
from studyapp.studies.services.deletion import throwaway_study_delete
from tests.hosting.entering import any_database, command, entered, every_row  # noqa: F401
from tests.migrated import migrated_folder
from tests.stored.releases import BACKUP, PEOPLE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("any_database")]


@pytest.fixture(scope="module")
def current(tmp_path_factory, django_db_blocker):
    """The stored installation at today's migrations, as a data folder and as a backup."""
    folder = tmp_path_factory.mktemp("current")
    with django_db_blocker.unblock(), entered(migrated_folder(folder / "data", PEOPLE)):
        migrate()
        command("backup", "--out", folder / BACKUP)
    return folder


@pytest.fixture
def good(current):
    return current / BACKUP


@pytest.fixture
def data(current, tmp_path, monkeypatch, any_database):  # noqa: F811
    """The test is inside this installation."""
    monkeypatch.setattr(taking, "PAUSE_SECONDS", 0)
    with entered(folder := shutil.copytree(current / "data", tmp_path / "data")):
        yield folder


@pytest.fixture
def out(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "new.zip"


@pytest.fixture(scope="module")
def template(postgresql, tmp_path_factory, django_db_blocker):
    with (
        django_db_blocker.unblock(),
        entered(tmp_path_factory.mktemp("empty"), postgresql.new_database("migrated")),
    ):
        migrate()


@pytest.fixture
def url(postgresql, template, tmp_path):
    """Of a database that has its tables, and nothing in them."""
    with psycopg.connect(postgresql.url(), autocommit=True) as server:
        server.execute(f'CREATE DATABASE "{tmp_path.name}" TEMPLATE "migrated"')
    return postgresql.url(tmp_path.name)


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request, tmp_path):
    return tmp_path / "new", request.getfixturevalue("url") if request.param != "sqlite" else ""


def restore(path, folder, url=""):
    with entered(folder, url):
        return command("restore", path)


def refused(*arguments):
    with pytest.raises(CommandError) as refusal:
        command(*arguments)
    return str(refusal.value)


def manifest_of(path):
    with open_backup(path) as backup:
        return backup.manifest


def after_first_call(monkeypatch, module, name, action):
    real, due = getattr(module, name), [action]

    def call(*arguments):
        result = real(*arguments)
        if due:
            due.pop()()
        return result

    monkeypatch.setattr(module, name, call)


def no_room(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def constraints():
    with connection.cursor() as cursor:
        cursor.execute("SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint")
        return set(cursor.fetchall())


def has_nothing(folder, url):
    with entered(folder, url):
        made = Study._meta.db_table in connection.introspection.table_names()
        return not (made and Study.objects.exists()) and not list(folder.glob(".restore-*"))


# Taking a backup


def test_a_backup_is_private_and_leaves_only_its_record_beside_it(data, out):
    assert "Studies:  draft, imported, locked, routed, running," in command("backup", "--out", out)
    (record,) = out.parent.glob("metaphase-access-*.json")
    assert {path: path.stat().st_mode & 0o777 for path in out.parent.iterdir()} == {
        out: 0o600,
        record: 0o600,
    }
    assert "is intact" in command("restore", out, "--check")


def test_places_that_are_refused(data, out, tmp_path):
    out.write_text("last night's")
    (tmp_path / "link").symlink_to(data)
    assert "overwrites nothing" in refused("backup", "--out", out)
    assert "is a folder" in refused("backup", "--out", out.parent)
    assert "no folder" in refused("backup", "--out", tmp_path / "unmounted" / "new.zip")
    assert "inside the data folder" in refused("backup", "--out", tmp_path / "link" / "new.zip")
    assert out.read_text() == "last night's"


def test_the_wrong_data_folder_is_not_backed_up(data, out, tmp_path):
    (data / KEY).write_text("another")
    assert "not this database's data folder" in refused("backup", "--out", out)
    with entered(tmp_path / "mistyped"):
        assert "nothing to back up" in refused("backup", "--out", out)
    assert not list(out.parent.iterdir())


def test_a_full_disk_leaves_no_backup(data, out, monkeypatch):
    after_first_call(monkeypatch, backup_file, "add_file", no_room)
    assert refused("backup", "--out", out) == "A disk is full. No backup was written."
    # Enough for the backup, but not for readers' clicks beside it.
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    assert "on another disk" in refused("backup", "--out", out)
    assert not list(out.parent.iterdir())


def test_a_request_to_stop_leaves_no_backup(data, out, monkeypatch):
    after_first_call(monkeypatch, sqlite, "copy_out", lambda: signal.raise_signal(signal.SIGTERM))
    assert refused("backup", "--out", out) == "Stopped. No backup was written."
    assert not list(out.parent.iterdir())


def test_scratch_and_files_without_rows_are_left_out(data, out, good):
    study = Study.objects.get(slug="draft")
    upload = study.uploads.create(name="half.svs", size=9, modified=1)
    litter = [".scratch-1/a.png", "images/1/.1.part", "images/99/master.png", "analyses/x/a.csv"]
    for path in [*(study.folder / n for n in litter), upload.path, data / "studies/gone/a.png"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("litter")
    (Study.objects.get(slug="imported").imported_tables / ".theirs").write_text("kept")
    command("backup", "--out", out)
    (added,) = manifest_of(out).files.keys() - manifest_of(good).files.keys()
    assert added.endswith("/tables/.theirs")
    assert manifest_of(out).rows["studyapp_upload"] == 0


@pytest.mark.parametrize("moment", [(sqlite, "copy_out"), (backup_file, "add_file")])
def test_a_study_deleted_meanwhile_makes_it_start_over(data, out, monkeypatch, moment):
    def delete():
        throwaway_study_delete(study=Study.objects.get(slug="draft"))

    after_first_call(monkeypatch, *moment, delete)
    command("backup", "--out", out)
    assert "draft" not in manifest_of(out).studies
    assert not manifest_of(out).lost


@pytest.mark.parametrize("moment", [(sqlite, "copy_out"), (backup_file, "add_file")])
def test_a_file_replaced_meanwhile_is_not_put_with_the_old_rows(data, out, monkeypatch, moment):
    image = Study.objects.get(slug="draft").images.first()

    def replace():
        image.master_path.write_bytes(b"other pixels")
        type(image).objects.filter(pk=image.pk).update(name="other.png")

    after_first_call(monkeypatch, *moment, replace)
    command("backup", "--out", out)
    with zipfile.ZipFile(out) as archive:
        assert archive.read(image.master_path.relative_to(data).as_posix()) == b"other pixels"
        assert b"other.png" in archive.read(DATABASE)


def test_files_that_never_rest_give_no_backup(data, out, monkeypatch):
    path, real = Study.objects.get(slug="draft").images.first().master_path, sqlite.copy_out
    monkeypatch.setattr(
        sqlite, "copy_out", lambda to: (real(to), path.write_bytes(path.read_bytes() + b"."))
    )
    assert str(path) in refused("backup", "--out", out)
    assert not list(out.parent.iterdir())


def test_a_file_lost_for_good_fails_the_command_but_the_rest_is_saved(data, out, tmp_path):
    missing, emptied = (i.master_path for i in Study.objects.get(slug="draft").images.all())
    missing.unlink()
    emptied.write_bytes(b"")
    assert f"All else is in {out}" in refused("backup", "--out", out)
    assert {data / name for name in manifest_of(out).lost} == {missing, emptied}
    assert "had lost files" in refused("restore", out, "--check")
    assert "had lost files" in restore(out, tmp_path / "new")


def test_picked_slides_are_named_as_left_out(data, out):
    slide = Study.objects.get(slug="draft").materials.create(
        name="a.svs", file="2026/a.svs", picked=True, is_slide=True, width=1, height=1
    )
    slide.folder.mkdir(parents=True)
    slide.overview_path.write_text("its overview")
    assert "METAPHASE_SLIDES (2026/a.svs)" in command("backup", "--out", out)


def test_no_session_and_no_erased_name_is_in_its_bytes(data, out):
    connection.cursor().execute("PRAGMA secure_delete=OFF")
    reader = Reader.objects.get(study__slug="running", code="R04")
    Contact.objects.filter(reader=reader).update(institution="Unforgettable " * 2000)
    reader_withdraw(reader=reader, by=None, now=timezone.now())
    (session := SessionStore()).create()
    command("backup", "--out", out)
    with zipfile.ZipFile(out) as archive:
        content = archive.read(DATABASE)
    assert b"reader1@example.org" in content
    for secret in ("Unforgettable", "reader4@example.org", session.session_key):
        assert secret.encode() not in content


def test_postgresql_is_copied_as_of_one_moment_and_holds_up_no_writer(
    good, out, tmp_path, url, monkeypatch
):
    restore(good, tmp_path / "live", url)

    def write():
        with psycopg.connect(url, options="-c lock_timeout=1s") as other:
            assert other.execute("DELETE FROM studyapp_mark").rowcount

    after_first_call(monkeypatch, on_postgresql, "_table_out", write)
    with entered(tmp_path / "live", url):
        command("backup", "--out", out)
        assert not Mark.objects.exists()
        told_of_the_restore = {Notice._meta.db_table: Notice.objects.count()}
    assert manifest_of(out).rows == manifest_of(good).rows | told_of_the_restore


def test_an_older_database_is_backed_up_as_it_is_and_upgraded_by_a_restore(
    good, out, tmp_path, target
):
    restore(good, *target)
    with entered(*target):
        rows = every_row()
        call_command("migrate", "mfa", "0002", verbosity=0)
        applied = set(MigrationRecorder(connection).applied_migrations())
        command("backup", "--out", out)
        assert set(MigrationRecorder(connection).applied_migrations()) == applied
    assert manifest_of(out).migrations == sorted(map(".".join, applied))
    restore(out, tmp_path / "later")
    with entered(tmp_path / "later"):
        assert every_row() == rows


def test_every_kind_of_column_can_leave_postgresql(tmp_path, url):
    with entered(tmp_path / "data", url):
        tables = {model._meta.db_table for model in apps.get_models() if model._meta.managed}
        kinds = {c.type for table in tables for c in on_postgresql._columns(table).values()}
    assert kinds <= on_postgresql.FOR_SQLITE.keys()


# What a restore brings back


def test_awkward_values_and_spent_ids_survive_both_moves(data, out, tmp_path, url):
    floats = [0.1 + 0.2, 1 / 3, 5e-324, 1.7976931348623157e308, 1e22, 2.0**53 + 2, -1e-7, 7.0]
    Mark.objects.bulk_create(Mark(reading=Reading.objects.first(), x=x, y=-x) for x in floats)
    noon = datetime(2026, 3, 29, 12, tzinfo=UTC)
    for reading, microseconds in zip(Reading.objects.all(), (0, 1, 100_000, 999_999), strict=False):
        reading.handed_out_at = noon + timedelta(microseconds=microseconds)
        reading.reason = "\\N\t\\.\r\n\\.\n'\"; 🔬 e\u0301 \x01 %s  "
        reading.save()
    Card.objects.update(crop_png=bytes(range(256)), saliency_png=b"", similar={"b": 1.0, "a": 1e-7})
    spent = Recruitment.objects.create(pk=41, study=Study.objects.get(slug="draft"))
    spent.delete()
    rows = every_row()
    connection.cursor().execute("CREATE TABLE an_operators_notes (note text)")
    with entered(tmp_path / "second", url):
        rules = constraints()

    command("backup", "--out", out)
    restore(out, tmp_path / "second", url)
    with entered(tmp_path / "second", url):
        assert every_row() == rows
        assert constraints() == rules
        spent = Recruitment.objects.create(study=Study.objects.get(slug="draft"))
        assert spent.pk == 42
        spent.delete()
        command("backup", "--out", tmp_path / "second.zip")
    restore(tmp_path / "second.zip", tmp_path / "third")
    with entered(tmp_path / "third"):
        assert every_row() == rows
        # SQLite compares times and keys as text, so they must be spelled as Django spells them.
        reading = Reading.objects.get(handed_out_at=noon)
        assert Reading.objects.get(token=reading.token) == reading
        assert Recruitment.objects.create(study=Study.objects.get(slug="draft")).pk == 43
    assert (tmp_path / "third" / KEY).stat().st_mode & 0o777 == 0o600


def test_work_in_hand_resumes_but_mail_waits_for_a_person(data, out, tmp_path):
    now, contact = timezone.now(), Contact.objects.first()
    Mail.objects.create(
        contact=contact, reader=contact.reader, number=1, queued_at=now, next_try_at=now
    )
    job = Job.objects.create(study=contact.reader.study, state="running", lease_until=now)
    heartbeats_write(duties=["cpu"])
    SessionStore().create()
    command("backup", "--out", out)
    assert "1 held back" in restore(out, tmp_path / "new")
    with entered(tmp_path / "new"):
        assert list(claimable_jobs()) == [job]
        assert Mail.objects.get().needs_a_person(now)
        assert not Heartbeat.objects.exists()
        assert not Session.objects.exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"reason": "a\0b"}, '"reason" of row 2 in studyapp_reading holds a NUL'),
        ({"arm": "x" + " " * 40}, '"arm" of row 2 in studyapp_reading holds more than 40'),
        ({"orientation": 10**6}, "out of range.*studyapp_reading"),
        ({"image_id": 999}, "image_id.=.999"),
    ],
)
def test_what_postgresql_refuses_is_named(data, out, tmp_path, url, change, words):
    with connection.constraint_checks_disabled():
        Reading.objects.filter(pk=2).update(**change)
    command("backup", "--out", out)
    with pytest.raises(CommandError, match=words):
        restore(out, tmp_path / "new", url)
    assert has_nothing(tmp_path / "new", url)
    assert not (tmp_path / "new" / "studies").exists()


# Where it restores to


def test_an_installation_with_an_account_or_in_use_is_left_alone(good, target):
    if not target[1]:
        migrated_folder(target[0])
    with entered(*target):
        migrate(to_stay=True)
        key = (target[0] / KEY).read_text()
        Study.objects.exists()  # This connection stands for an idle server's.
        with entered(*target):
            assert "is in use" in refused("restore", good)
        User.objects.create_user("first")
    with entered(*target):
        assert "already holds studies or accounts" in refused("restore", good)
        User.objects.get().delete()
    assert (target[0] / KEY).read_text() == key
    restore(good, *target)
    with entered(*target):
        migrate(to_stay=True)


def test_a_data_folder_that_belongs_to_another_database_is_left_alone(good, data, url):
    with entered(data, url):
        assert f"such as {DATABASE}" in refused("restore", good)
    (Study.objects.get(slug="draft").folder / "newer.png").write_text("made since")
    connection.close()
    (data / DATABASE).unlink()
    assert "newer.png" in refused("restore", good)


def test_a_restore_that_is_cut_short_can_be_repeated(good, target, monkeypatch):
    after_first_call(monkeypatch, restoring, "_put_files_in_place", no_room)
    with pytest.raises(CommandError, match="A disk is full"):
        restore(good, *target)
    assert has_nothing(*target)
    (target[0] / ".restore-killed").mkdir()
    restore(good, *target)
    assert not list(target[0].glob(".restore-*"))
    with entered(*target):
        assert Study.objects.count() == manifest_of(good).rows["studyapp_study"]


# Files that are not what they should be


def rewritten(good, path, change):
    """`change` is given the members and the manifest."""
    with zipfile.ZipFile(good) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop(MANIFEST))
    change(members, manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {MANIFEST: json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path


def listing(name, content=b"x"):
    def change(members, manifest):
        members[name] = content
        manifest["files"][name] = {
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }

    return change


def with_a_later_migration(members, manifest):
    with closing(sqlite3.connect(":memory:")) as copy:
        copy.deserialize(members[DATABASE][:18] + b"\1\1" + members[DATABASE][20:])
        copy.execute(
            "INSERT INTO django_migrations VALUES (999, 'studyapp', '9999_x', '2099-01-01')"
        )
        copy.commit()
        listing(DATABASE, copy.serialize())(members, manifest)
    manifest["rows"]["django_migrations"] += 1


CHANGES = {
    "another hash": lambda members, _: members.update({KEY: members[KEY][::-1]}),
    "another size": lambda members, _: members.update({KEY: b"short"}),
    "lacks secret_key": lambda members, _: members.pop(KEY),
    "rows that it should": lambda _, manifest: manifest["rows"].update(studyapp_event=1),
    "database cannot be read": listing(DATABASE, b"no database" * 100),
    "not as Metaphase writes it": lambda _, manifest: manifest.pop("files"),
    "newer release": with_a_later_migration,
    r"newer release of Metaphase \(9\.0": lambda _, m: m.update(format=2, release="9.0", files=0),
    r"'studies/\.\./\.\./x' would lie outside": listing("studies/../../x"),
    "'/studies/x' would lie outside": listing("/studies/x"),
    "-wal' would lie outside": listing(f"{DATABASE}-wal"),
    r"'\.\./x' would lie outside": lambda _, manifest: manifest["folders"].append("../x"),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_changed_backup_is_refused_and_changes_nothing(good, tmp_path, words):
    bad = rewritten(good, tmp_path / "bad.zip", CHANGES[words])
    with entered(tmp_path / "new"):
        key = (tmp_path / "new" / KEY).read_text()
        for check in (["--check"], []):
            with pytest.raises(CommandError, match=words):
                command("restore", bad, *check)
    assert {path.name for path in tmp_path.rglob("*")} <= {
        "bad.zip",
        "new",
        KEY,
        f"{KEY}-lock",
        DATABASE,
    }
    assert (tmp_path / "new" / KEY).read_text() == key


def test_other_files_are_told_from_backups(good, tmp_path):
    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:-1000])
    assert "cut short" in refused("restore", tmp_path / "cut.zip")
    assert "study import" in refused("restore", PEOPLE / "exports.zip")
    assert "is a folder" in refused("restore", tmp_path)
    assert "does not exist" in refused("restore", tmp_path / "none.zip")


def test_a_link_in_a_backup_becomes_a_plain_file(good, tmp_path):
    path = rewritten(good, tmp_path / "link.zip", listing("studies/link", b"../secret_key"))
    with zipfile.ZipFile(path, "a") as archive:
        archive.getinfo("studies/link").external_attr = 0o120777 << 16
        archive.comment = b"so that its index is written again"
    restore(path, tmp_path / "new")
    assert (tmp_path / "new/studies/link").read_bytes() == b"../secret_key"


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_does_not_matter(good, tmp_path, place, bit):
    content = bytearray(good.read_bytes())
    content[int(place * len(content))] ^= 1 << bit
    (path := tmp_path / "flipped.zip").write_bytes(content)
    try:
        with open_backup(path) as backup:
            for name in backup.manifest.files:
                backup.unpack(name, None)
    except InputError:
        return
    with zipfile.ZipFile(path) as flipped, zipfile.ZipFile(good) as archive:
        for name in [MANIFEST, *backup.manifest.files]:
            assert flipped.read(name) == archive.read(name)
