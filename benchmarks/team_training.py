"""Training a study's team, against release 0.1.0 in the same run.

    python -m benchmarks.team_training [--readers 100] [--images 480] [--checkout OLDER_CHECKOUT]

Each side runs in a process of its own, on the same simulated marks and candidates. CPU time is
taken from the marks in memory to the finished report. The detector's search and reading the
database are left out, as both sides share them. Without a checkout of that release, it is taken
from this repository's history.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import time
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

RELEASE = "1558896"
ROOT = Path(__file__).resolve().parent.parent
CELLS, FEATURES, IMAGES_A_CASE = 10, 512, 4


def simulated(readers: int, images: int, field: Any, candidates: Any) -> tuple[Any, Any]:
    """Three cells in ten are true. Each reader is weak on one of three kinds of cell."""
    random, fields, found = np.random.default_rng(0), [], []
    looks = random.normal(size=(4, FEATURES))
    xy = np.column_stack([100.0 + 150 * np.arange(CELLS), np.full(CELLS, 100.0)])
    for image in range(images):
        true, kind = random.random(CELLS) < 0.3, random.integers(3, size=CELLS)
        seems = true + random.normal(0, 0.4, CELLS)
        features = looks[kind] + seems[:, None] * looks[3] + random.normal(size=(CELLS, FEATURES))
        right = np.where(kind == np.arange(readers)[:, None] % 3, 0.6, 0.9)
        said = true == (random.random(right.shape) < right)
        marks = {n: [*map(tuple, xy[row].tolist())] for n, row in enumerate(said)}
        truth = [*map(tuple, xy[true].tolist())]
        fields.append(field(image, f"case {image // IMAGES_A_CASE}", 30, truth, [], marks, {}))
        found.append(candidates(xy, 1 / (1 + np.exp(2 - 4 * seems)), features.astype(np.float32)))
    return fields, found


def train(codes: list[str], images: int, folder: Path, *, released: bool) -> tuple[Any, float]:
    """The report and the seconds of whichever `studyapp` is on the path."""
    names = ("material", "trial") if released else ("instances", "cross_validation")
    cells, folds, training, report = (
        import_module(f"studyapp.teams.{name}") for name in (*names, "training", "report")
    )
    field, deal, validation = (
        (cells.Field, cells.deal_cases, folds.Trial)
        if released
        else (cells.LabelledField, cells.assign_folds, folds.CrossValidation)
    )
    fields, found = simulated(len(codes), images, field, cells.Candidates)
    start = time.process_time()
    cv = validation(fields, cells.Instances.of(fields, found, len(codes)), deal(fields, {}))
    made = report.build_report(cv, training.train(cv, folder, lambda: None), codes, None)
    return made, time.process_time() - start


def measure(readers: int, images: int, *, released: bool) -> None:
    """Prints the seconds and the F1."""
    with TemporaryDirectory() as folder:
        codes = [f"R{n}" for n in range(readers)]
        made, seconds = train(codes, images, Path(folder), released=released)
    if not released:
        made = import_module("studyapp.teams.points").point_of(made)
    print(seconds, made["rows"][0]["f1"]["value"])


def run_side(name: str, source: Path, *options: str) -> float:
    # -P keeps this checkout off the path, so that only `source` gives the code.
    command = [sys.executable, "-P", __file__, *sys.argv[1:], *options]
    env = os.environ | {"PYTHONPATH": str(source), "CUDA_VISIBLE_DEVICES": ""}
    seconds, f1 = map(float, subprocess.check_output(command, env=env).split())
    print(f"{name}: {seconds:.1f} s of CPU, and a held-out F1 of {f1:.3f}", flush=True)
    return seconds


def unpack_release(folder: Path) -> Path:
    command = ["git", "archive", RELEASE, "studyapp", "allocation"]
    with tarfile.open(fileobj=BytesIO(subprocess.check_output(command, cwd=ROOT))) as files:
        files.extractall(folder, filter="data")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readers", type=int, default=100)
    parser.add_argument("--images", type=int, default=480)
    parser.add_argument("--side", choices=("released", "now"), help="measure only this side, here")
    parser.add_argument("--checkout", type=Path, help="of release 0.1.0")
    given = parser.parse_args()
    if given.side:
        measure(given.readers, given.images, released=given.side == "released")
        return
    now = run_side("Now", ROOT, "--side=now")
    with TemporaryDirectory() as folder:
        source = given.checkout.resolve() if given.checkout else unpack_release(Path(folder))
        then = run_side("0.1.0", source, "--side=released")
    print(f"{then / now:.1f} times faster")


if __name__ == "__main__":
    main()
