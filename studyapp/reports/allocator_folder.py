"""An allocator experiment's output, as one folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from studyapp.domain.errors import InputError
from studyapp.formats.tables.writer import write_table
from studyapp.reports.figures.allocator import experiment_figures
from studyapp.reports.rendering import figure_png, spec_svg

MANIFEST = "benchmark.json"
_FILES = [
    *(f"{name}.csv" for name in ("results", "summary", "gains", "workload")),
    *(f"{name}.csv" for name in ("table2", "leads", "reads", "map")),
    *(
        f"figures/{name}.{kind}"
        for name in ("accuracy", "classifier_share", "workload", "reads", "map")
        for kind in ("svg", "png")
    ),
]


def prepare_folder(out: Path) -> None:
    """Called first, so that a long run does not end at a folder that it may not write to."""
    if not (out / MANIFEST).exists():
        for name in _FILES:
            if (out / name).exists():
                raise InputError(
                    f"{out / name} is not from an earlier benchmark, and would be overwritten. "
                    "Give another folder."
                )
    (out / "figures").mkdir(parents=True, exist_ok=True)


def write_experiment(
    out: Path, tables: Mapping[str, pd.DataFrame], note: str, run: Mapping[str, Any]
) -> None:
    """Replaces an earlier benchmark's files. `run` records what was asked for."""
    for name in _FILES:
        (out / name).unlink(missing_ok=True)
    (out / MANIFEST).write_text(json.dumps({**run, "note": note}, indent=2) + "\n", "utf-8")
    for name, table in tables.items():
        rows = table.round(6).to_numpy(object).tolist()
        write_table(out / f"{name}.csv", list(table.columns), rows)
    for name, spec in experiment_figures(tables, note).items():
        svg = spec_svg(spec)
        (out / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
        (out / "figures" / f"{name}.png").write_bytes(figure_png(svg, 2))
