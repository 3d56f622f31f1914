from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studyapp.analysis.power.assumptions import DESIGNS, Assumptions, default_in_words
from studyapp.analysis.power.endpoints import ENDPOINTS, endpoints_with
from studyapp.analysis.power.plan import Plan, plan_size
from studyapp.domain.count_presets import PRESETS
from studyapp.domain.errors import InputError
from studyapp.formats.study_data import read_study_data
from studyapp.formats.tables.writer import write_table
from studyapp.management import base
from studyapp.management.progress import progress_bars
from studyapp.reports.power import PlanDocument, plan_document
from studyapp.reports.rendering import figure_png, figure_svg

_CHOICES = {"design": list(DESIGNS), "endpoint": list(ENDPOINTS)}
_TYPED = {name: field for name, field in Assumptions.model_fields.items() if name != "count"}
_UNITS = (
    "The effect, the margin and the SDs are in percentage points, and for count.mae in units of "
    "ln(1 + count). A gain is a rise, or for count.mae a fall."
)


def number(text: str) -> float:
    return float(text.strip().removesuffix("%").replace(",", "."))


class Command(base.Command):
    help = f"Simulate how many readers and cases a study needs. Needs no server. {_UNITS}"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--pilot", type=Path, metavar="FOLDER", help="a study folder to take assumptions from"
        )
        for name, field in _TYPED.items():
            about = ". ".join(filter(None, [field.title, field.description]))
            about += "" if field.default is None else f" (default {_defaults(name)})"
            kind: dict[str, Any] = (
                {"choices": _CHOICES[name], "type": str.lower}
                if name in _CHOICES
                else {
                    "type": number if field.annotation in (float, float | None) else int,
                    "metavar": "N",
                }
            )
            parser.add_argument(
                f"--{name.replace('_', '-')}", help=about.replace("%", "%%"), **kind
            )
        parser.add_argument("--preset", help=f"how counts are graded: {', '.join(PRESETS)}")
        parser.add_argument(
            "--cut-offs", nargs="+", metavar="N", help='or where higher grades start: 2 "> 20"'
        )
        parser.add_argument(
            "--area-mm2", type=number, metavar="N", help="and the area that counts are scaled to"
        )
        parser.add_argument(
            "--out", type=Path, metavar="DIR", help="write power.txt, .csv, .svg and .png here"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        out = options["out"]
        if out and out.is_file():
            raise InputError(f"{out}: this is a file. Give --out a folder.")
        typed = {key: options[key] for key in _TYPED if options[key] is not None}
        count = {
            k: options[k] for k in ("preset", "cut_offs", "area_mm2") if options[k] is not None
        }
        typed |= {"count": count} if count else {}
        pilot = options["pilot"] and read_study_data(options["pilot"])
        with progress_bars() as report:
            plan = plan_size(typed, pilot, partial(report, "Simulating studies"))
        document = plan_document(plan)
        text = _in_text(document)
        self.stdout.write(text)
        if out:
            _write(plan, document, text, out)
            self.stdout.write(f"\nWrote the curve, its numbers and this text to {out}.")


def _defaults(name: str) -> str:
    by_default: dict[str, list[str]] = {}
    for endpoint in ENDPOINTS if name == "effect" else endpoints_with(name):
        by_default.setdefault(default_in_words(name, endpoint), []).append(endpoint)
    each = (f"for {', '.join(endpoints)}: {text}" for text, endpoints in by_default.items())
    return "; ".join(each) or str(_TYPED[name].default)


def _in_text(document: PlanDocument) -> str:
    def table(rows: list[list[str]]) -> str:
        header = ["Cases", "Readers", "Power ± Monte Carlo error"]
        return "\n".join("{:>7}{:>10}   {}".format(*row) for row in [header, *rows])

    assumptions = ("  {:<52}{:>7}  {}".format(*row) for row in document["assumptions"])
    parts = [
        document["headline"],
        "The fewest readers that are enough:\n" + table(document["needed"]),
        "The curve:\n" + table(document["points"]),
        "\n".join(["Assumptions:", *assumptions]),
        *(f"Note: {note}" for note in document["notes"]),
        "For an ethics board:\n" + document["paragraph"],
    ]
    return "\n\n".join(parts)


def _write(plan: Plan, document: PlanDocument, text: str, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows = [(p.cases, plan.assumed.arms * p.readers, p.power, p.error) for p in plan.points]
    write_table(out / "power.csv", ["cases", "readers", "power", "monte_carlo_error"], rows)
    (out / "power.txt").write_text(text + "\n", encoding="utf-8")
    svg = figure_svg(document["figure"])
    (out / "power.svg").write_text(svg, encoding="utf-8")
    (out / "power.png").write_bytes(figure_png(svg))
