import threading
from contextlib import suppress
from typing import Any

from django.core.management.base import CommandParser
from django.db import connection

from studyapp.management import background, base


class Command(base.Command):
    help = "Send mail and do the periodic upkeep. Needed when REDIS_URL is set; two do no harm."

    def add_arguments(self, parser: CommandParser) -> None:
        background.add_check_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["check"]:
            background.check(["scheduler"])
            return
        with suppress(KeyboardInterrupt):
            background.begin(["scheduler"])
            connection.close()
            threading.Event().wait()
