from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from studyapp.domain.errors import InputError
from studyapp.management import base
from studyapp.management.installation import migrate
from studyapp.management.server import add_address_arguments, listen, serve
from studyapp.settings.variables import is_loopback


class Command(base.Command):
    help = "Bring the database up to date, and serve every study in it."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.SLIDES_DIR and not settings.SLIDES_DIR.is_dir():
            raise InputError(
                f"METAPHASE_SLIDES names {settings.SLIDES_DIR}, which is not a folder."
            )
        if settings.BEHIND_TLS and not (settings.TRUSTED_PROXY or is_loopback(options["host"])):
            raise InputError(
                "Set METAPHASE_PROXY to the IP address from which the proxy connects. Otherwise "
                "all readers would seem to come from there, and one could lock out the rest."
            )
        listener = listen(options["host"], options["port"])
        migrate(to_stay=True)
        if options["host"] in ("0.0.0.0", "::") and not settings.PUBLIC_URL:
            self.stderr.write("Other computers are refused until METAPHASE_URL names this server.")

        def announce(url: str) -> None:
            self.stdout.write(f"Serving {settings.DATA_DIR} at {url}/")
            for subject, advice in _how_it_is_set_up():
                self.stdout.write(f"  {subject + ':':<9} {advice}")

        serve(listener, announce)


def _how_it_is_set_up() -> Iterator[tuple[str, str]]:
    if not User.objects.filter(is_superuser=True).exists():
        yield "Account", "none yet. In another terminal, run: metaphase createsuperuser"
    if settings.EMAIL_HOST:
        server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
        yield "Mail", f"through {server}, from {settings.DEFAULT_FROM_EMAIL}"
    else:
        yield "Mail", "off. Set EMAIL_URL=smtp+tls://USER:PASSWORD@HOST:587 and EMAIL_FROM=ADDRESS"
    if settings.SLIDES_DIR:
        yield "Slides", f"uploaded, or picked from {settings.SLIDES_DIR}"
    else:
        yield "Slides", "uploaded only. To offer a folder of them, set METAPHASE_SLIDES=FOLDER"
    if not settings.PUBLIC_URL:
        yield "Address", "none for readers elsewhere. Set METAPHASE_URL to that of a proxy with TLS"
    if settings.REDIS_URL:
        yield "Workers", "jobs wait for `metaphase worker`, and mail for `metaphase scheduler`"
