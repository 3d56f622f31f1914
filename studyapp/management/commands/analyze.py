import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from rich.console import Console
from rich.progress import Progress

from studyapp.analysis.method import METHODS
from studyapp.analysis.results import analyze
from studyapp.domain.errors import InputError
from studyapp.formats.study.pixel_files import pixel_files
from studyapp.formats.study_data import read_study_data
from studyapp.management import base
from studyapp.reports import write_results
from studyapp.reports.document import summary_lines
from studyapp.reports.studio import Studio

# Each takes some 150 MB, and with more the tables would be what one waits for.
_MOST_PAINTERS = 3


class Command(base.Command):
    help = "Turn a study folder into a report, figures and tables. Needs no server or pixels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folder", type=Path, metavar="FOLDER", help="a study folder, from any tool"
        )
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
        parser.add_argument(
            "--method",
            choices=METHODS,
            default=METHODS[0],
            help="published repeats Gu et al. (2024), whose intervals are too narrow",
        )
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="for sampling groups")

    def handle(self, *args: Any, **options: Any) -> None:
        out = options["out"]
        if out.is_file():
            raise InputError(f"{out}: this is a file. Give --out a folder.")
        console, spare_cores = Console(stderr=True), (os.cpu_count() or 1) - 1
        with (
            Studio(min(spare_cores, _MOST_PAINTERS)) as studio,
            Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
        ):
            data = read_study_data(options["folder"])
            task = bar.add_task("")

            def report(activity: str, done: int, total: int) -> None:
                bar.update(task, description=activity, completed=done, total=total)

            results = analyze(data, method=options["method"], seed=options["seed"], progress=report)
            files = pixel_files(options["folder"], data.images)
            document = write_results(
                results, out, pixel_files=files, progress=report, studio=studio
            )
        self.stdout.write("\n".join(summary_lines(document)))
        self.stdout.write(
            f"Wrote {out / 'report.html'}, with report.docx, figures and tables beside it."
        )
