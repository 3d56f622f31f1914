from typing import Any

from django.core.management.base import CommandParser

from studyapp.management import base
from studyapp.management.analyze_folder import HELP, add_arguments, analyze_folder


class Command(base.Command):
    """For `help` and `call_command`. `metaphase analyze` goes there without Django."""

    help = HELP

    def add_arguments(self, parser: CommandParser) -> None:
        add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> str:
        return analyze_folder(options["folder"], options["out"], options["method"], options["seed"])
