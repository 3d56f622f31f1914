"""`metaphase analyze`. It needs no Django, and starts sooner without."""

import gc
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from studyapp.analysis import METHODS
from studyapp.collector import loading_code
from studyapp.domain.errors import InputError, Refused
from studyapp.reports.spare import cores_for_analysis

HELP = "Turn a study folder into a report, figures and tables. Needs no server or pixels."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a study folder, from any tool")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument(
        "--method",
        choices=METHODS,
        default=METHODS[0],
        help="published repeats Gu et al. (2024), whose intervals are too narrow",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for sampling groups")


def main(arguments: list[str]) -> None:
    add_arguments(parser := ArgumentParser("metaphase analyze", description=HELP))
    try:
        print(analyze_folder(**vars(parser.parse_args(arguments))))
    except (InputError, Refused, OSError) as error:
        sys.exit(f"CommandError: {error}")
    gc.freeze()  # Or Python would look through all that is left before it ends.


def analyze_folder(folder: Path, out: Path, method: str, seed: int) -> str:
    """Writes the results, and gives what to tell the user."""
    if out.is_file():
        raise InputError(f"{out}: this is a file. Give --out a folder.")
    with cores_for_analysis() as cores:
        # Late, so that the other cores load their code meanwhile.
        with loading_code():
            from studyapp.analysis.results import analyze
            from studyapp.formats.study.pixel_files import pixel_files
            from studyapp.formats.study_data import read_study_data
            from studyapp.reports.document import summary_lines
            from studyapp.reports.folder import write_results

        data = read_study_data(folder)
        with _progress_bar() as report:
            results = analyze(data, method=method, seed=seed, progress=report, cores=cores)
            files = pixel_files(folder, data.images)
            document = write_results(results, out, pixel_files=files, progress=report, cores=cores)
    wrote = f"Wrote {out / 'report.html'}, with report.docx, figures and tables beside it."
    return "\n".join([*summary_lines(document), wrote])


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        yield lambda step, done, total: bar.update(
            task, description=step, completed=done, total=total
        )
