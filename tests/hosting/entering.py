"""Working inside another installation from this process, which is quicker than starting one."""

import io
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from django.apps import apps
from django.conf import global_settings
from django.contrib.contenttypes.models import ContentType
from django.core.cache import cache
from django.core.management import call_command
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from studyapp.exports.services.study_export import study_export
from studyapp.formats.files.checksums import files_in
from studyapp.models import AccessRecordCopy, MailPause, Notice, Study
from studyapp.reading.services.notices import RESTORED
from studyapp.settings import stores
from studyapp.studies.selectors.prepared import Prepared

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def any_database(django_db_blocker):
    """Lets a test connect, without making Django's test database."""
    with django_db_blocker.unblock():
        yield


@contextmanager
def entered(data, url=""):
    """With the settings that METAPHASE_DATA and DATABASE_URL would give. Needs `any_database`."""
    own = {"SECRET_KEY": stores.open_data_folder(data), "DATA_DIR": data}
    earlier = connections["default"]
    _switch_to(ConnectionHandler({"default": stores.database(url, data)})["default"])
    try:
        with override_settings(**own, PASSWORD_HASHERS=global_settings.PASSWORD_HASHERS):
            yield
    finally:
        connections["default"].close()
        _switch_to(earlier)


def _switch_to(database):
    """Also drops what a process keeps because it has one database for life."""
    if database.vendor != connections["default"].vendor:
        ours = [module for name, module in sys.modules.items() if name.startswith("studyapp.")]
        for query in [one for own in ours for one in vars(own).values() if type(one) is Prepared]:
            vars(query).pop("_compiled", None)
    connections["default"] = database
    ContentType.objects.clear_cache()
    cache.clear()


def command(*arguments):
    """What it printed."""
    call_command(*map(str, arguments), stdout=(printed := io.StringIO()), stderr=printed)
    return printed.getvalue()


def exports():
    """Each file of each study's export, as "slug/name". They all say that they are of one day."""
    with TemporaryDirectory() as name:
        for study in Study.objects.exclude(launched_at=None):
            study_export(study=study, out=Path(name, study.slug), now=LONG_AGO)
        return {file: Path(name, file).read_bytes() for file in files_in(Path(name))}


def every_row():
    """As Django reads it, of every model but those that a backup or a restore itself writes."""

    def rows_of(model):
        rows = model._base_manager.order_by("pk")
        return rows.exclude(text__startswith=RESTORED) if model is Notice else rows

    return {
        model._meta.label: [
            tuple(bytes(value) if isinstance(value, memoryview) else value for value in row)
            for row in rows_of(model).values_list()
        ]
        for model in apps.get_models(include_auto_created=True)
        if model not in (AccessRecordCopy, MailPause)
    }
