from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from studyapp.formats.backup_file import open_backup
from studyapp.management import base
from studyapp.management.backup.restoring import check_backup, restore_backup
from studyapp.management.backup.scratch import failures_explained
from studyapp.management.backup.wording import contents, losses


class Command(base.Command):
    help = (
        "Verify a backup, and restore it to the empty installation that METAPHASE_DATA and "
        "DATABASE_URL name. Either database can take a backup of the other."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--check", action="store_true", help="verify it, and restore nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"].expanduser()
        outcome = "It was not verified." if options["check"] else "Run the restore again."
        with failures_explained(outcome), open_backup(path) as backup:
            if options["check"]:
                check_backup(backup)
                lines = [f"{path} is intact, and this release can restore it."]
                lines += contents(backup.manifest)
            else:
                held = restore_backup(backup)
                lines = [f"Restored {path} to {settings.DATA_DIR}, on {connection.display_name}."]
                lines += [*contents(backup.manifest), *_what_next(held)]
        self.stdout.write("\n".join(lines))
        if backup.manifest.lost and options["check"]:
            raise CommandError(losses(backup.manifest))
        if backup.manifest.lost:
            self.stderr.write(losses(backup.manifest))


def _what_next(held: int) -> list[str]:
    mail = f"  Mail:     {held} held back, in case it has gone since. See each reader's page"
    return [mail] * bool(held) + ["Start the server. Readers' links work as before; staff sign in."]
