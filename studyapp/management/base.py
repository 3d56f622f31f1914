"""What every `metaphase` command shares."""

import gc
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from studyapp.domain.errors import InputError, Refused

Options = dict[str, Any]


class Command(BaseCommand):
    """Shows the user's own mistakes as a message, not a traceback. Needs no database."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        gc.enable()  # See cli.py.
        try:
            return super().execute(*args, **options)
        except (InputError, Refused, OSError) as error:
            raise CommandError(str(error)) from error


class Group(Command):
    """A command with subcommands: override `add_subcommands` and call `subcommand` for each."""

    def add_arguments(self, parser: CommandParser) -> None:
        self._subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
        self.add_subcommands()

    def add_subcommands(self) -> None:
        raise NotImplementedError

    def subcommand(self, name: str, run: Callable[[Options], None], summary: str) -> CommandParser:
        parser = self._subparsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(run=run)
        return parser

    def handle(self, *args: Any, **options: Any) -> None:
        options["run"](options)
