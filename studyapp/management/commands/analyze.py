from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studyapp.analysis import METHODS
from studyapp.collector import loading_code
from studyapp.cores import SpareCores, spare_cores
from studyapp.domain.errors import InputError
from studyapp.management import base

# Each takes some 300 MB, and there is seldom work for more.
_MOST_SPARE_CORES = 2


def _analyze(folder: Path, out: Path, method: str, seed: int, cores: SpareCores) -> list[str]:
    # Late, so that the other cores load their code meanwhile.
    with loading_code():
        from rich.console import Console
        from rich.progress import Progress

        from studyapp.analysis.results import analyze
        from studyapp.formats.study.pixel_files import pixel_files
        from studyapp.formats.study_data import read_study_data
        from studyapp.reports import write_results
        from studyapp.reports.document import summary_lines

    data, console = read_study_data(folder), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("")

        def report(activity: str, done: int, total: int) -> None:
            bar.update(task, description=activity, completed=done, total=total)

        results = analyze(data, method=method, seed=seed, progress=report, cores=cores)
        files = pixel_files(folder, data.images)
        return summary_lines(
            write_results(results, out, pixel_files=files, progress=report, cores=cores)
        )


def _prepare() -> None:
    with loading_code():
        from studyapp.reports.rendering import warm_up

    warm_up()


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
        with SpareCores(spare_cores(_MOST_SPARE_CORES), _prepare) as cores:
            lines = _analyze(options["folder"], out, options["method"], options["seed"], cores)
        self.stdout.write("\n".join(lines))
        self.stdout.write(
            f"Wrote {out / 'report.html'}, with report.docx, figures and tables beside it."
        )
