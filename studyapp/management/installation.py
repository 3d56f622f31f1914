"""What the commands that use the database share."""

import getpass

from django.conf import settings

from studyapp.domain.errors import InputError
from studyapp.management import database
from studyapp.models import Study
from studyapp.models.study import ARRIVING

DEFAULT_PORT = 8000


def migrate(*, to_stay: bool = False) -> None:
    """Migrates the database, and checks that the data folder is its own.

    A database with no study is tied to the folder only by a server or worker (`to_stay`).
    """
    database.bring_up_to_date()
    database.check_data_folder(claim=to_stay or Study.objects.exists())


def study_named(slug: str) -> Study:
    migrate()
    studies = Study.objects.exclude(ARRIVING)
    if (study := studies.filter(slug=slug).first()) is None:
        known = ", ".join(studies.values_list("slug", flat=True)) or "none"
        raise InputError(f'There is no study "{slug}" in {settings.DATA_DIR}. It holds: {known}.')
    return study


def base_url(host: str = "127.0.0.1", port: int = DEFAULT_PORT) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"


def operator() -> str:
    """Names the user at the terminal, for the audit log."""
    return f"{getpass.getuser()} (command line)"
