import gc
import shutil

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from hypothesis import settings

from studyapp.settings import DATA_DIR
from tests.migrated import migrated_folder
from tests.postgresql import PostgreSQL
from tests.processes import Processes
from tests.support import SMALL, make_study, reader_cookies

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks by which `scripts/test` chooses what to run, and on which database."""
    for item in items:
        fixtures = {"db", "transactional_db", "django_db_setup"}.intersection(item.fixturenames)
        if fixtures or item.get_closest_marker("django_db"):
            item.add_marker("database")
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if "postgresql" in item.fixturenames:
            item.add_marker("slow")
        marks = {mark.name for mark in item.iter_markers()}
        if "enough_on_postgresql" in marks and ("browser" in marks or "database" not in marks):
            raise pytest.UsageError(f"{item.nodeid} is left to PostgreSQL, which would not run it")


def pytest_collection_finish():
    # Or each full collection would search all the code that is now loaded, PyTorch's included.
    gc.freeze()


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django must use the tables that it finds. No database outlives its process anyway."""
    return True


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Puts SQLite's tables in place, or starts PostgreSQL."""
    if connection.vendor == "sqlite":
        migrated_folder(connection.settings_dict["NAME"].parent)
        yield
        return
    server = PostgreSQL(connection.settings_dict["PORT"])
    yield
    server.end()


@pytest.fixture(autouse=True)
def no_studies_left():
    """Their rows go after each test. Their files would pile up for all that lists the folder."""
    yield
    for folder in DATA_DIR.glob("studies/*"):
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def postgresql():
    """A server for the tests that make an installation of their own. Each adds a database."""
    server = PostgreSQL()
    yield server
    server.end()


@pytest.fixture
def study(db, tmp_path):
    """Two stages of three small dot images, with one for practice."""
    return make_study(tmp_path / "source", practice=1, **SMALL)


@pytest.fixture
def large_study(db, tmp_path):
    """The same, with room for marks that are far apart."""
    return make_study(tmp_path / "source", practice=1)


@pytest.fixture
def client_of(db):
    def signed_in(reader, **options):
        client = Client(**options)
        client.cookies.load(reader_cookies(reader))
        return client

    return signed_in


@pytest.fixture
def researcher(db):
    client = Client()
    client.force_login(User.objects.create_superuser("researcher", password="correct horse"))
    return client


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path)
    yield started
    started.end()
