"""Erased rows leave SQLite's file and its log, while the server goes on running."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.utils import timezone

from studyapp.governance.services.erasure import reader_withdraw
from studyapp.management.installation import migrate
from studyapp.models import Reader
from studyapp.recruiting.services.sign_ups import sign_ups_decline
from studyapp.site import upkeep
from tests.hosting.entering import any_database, entered  # noqa: F401
from tests.migrated import migrated_folder
from tests.stored.releases import PEOPLE


@pytest.mark.slow
def test_names_leave_the_file_and_its_log(any_database, tmp_path, monkeypatch):  # noqa: F811
    def on_disk(text):
        return any(text.encode() in path.read_bytes() for path in tmp_path.glob("*.sqlite3*"))

    def withdraw(code):
        reader = Reader.objects.get(study__slug="running", code=code)
        reader_withdraw(reader=reader, by=None, now=timezone.now())
        return reader.study

    with entered(migrated_folder(tmp_path, PEOPLE)):
        migrate()
        # As an earlier release erased, where SQLite is built without secure_delete.
        connection.cursor().execute("PRAGMA secure_delete=OFF")
        connection.cursor().execute("DELETE FROM studyapp_contact WHERE email LIKE 'reader2@%'")
        assert on_disk("reader2@example.org")
        upkeep.run_upkeep(timezone.now())
        assert not on_disk("reader2@example.org")

        study = withdraw("R04")
        assert not on_disk("reader4@example.org") and on_disk("reader1@example.org")
        asked = study.sign_ups.create(email="asked@example.org", made_at=timezone.now())
        sign_ups_decline(study=study, ids=[asked.pk])
        assert not on_disk("asked@example.org")

        # A backup holds on to the old rows. The withdrawal does not wait for it.
        with closing(sqlite3.connect(tmp_path / "metaphase.sqlite3")) as backup:
            backup.execute("BEGIN").execute("SELECT * FROM studyapp_contact").fetchone()
            withdraw("R01")
            upkeep.run_upkeep(timezone.now())
            assert not Reader.objects.filter(contact__email="reader1@example.org")
        upkeep.run_upkeep(timezone.now())
        assert not on_disk("reader1@example.org")

        # A large file is left to the upkeep.
        monkeypatch.setattr("studyapp.studies.services.scrubbing.MOST_BYTES_IN_A_REQUEST", 0)
        asked = study.sign_ups.create(email="later@example.org", made_at=timezone.now())
        sign_ups_decline(study=study, ids=[asked.pk])
        assert on_disk("later@example.org")
        upkeep.run_upkeep(timezone.now())
        assert not on_disk("later@example.org")
