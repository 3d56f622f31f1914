"""`metaphase analyze` with all its files, beside an earlier commit's, on simulated studies.

Run from the project's root: python -m benchmarks.analysis_speed [--checkout FOLDER] [SIZE ...]
A size is readers x images, or readers x images x cells an image. FOLDER has its own .venv.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import psutil

from tests.analysis.folders import simulate_folder
from tests.analysis.population import LOOKALIKES_PER_MITOSIS

REPORTS = ("report.html", "report.docx", "report.json")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    # Of all its processes together.
    peak_mb: float
    report_mb: float

    def __str__(self) -> str:
        return "{:.1f} s, {:.1f} s of CPU, {:,.0f} MB, largest report {:.1f} MB".format(*self)


def simulate(size: str, folder: Path) -> Path:
    """With the paper's share of cases, and unless the size says otherwise its share of mitoses."""
    readers, images, *cells = map(int, size.split("x"))
    each = cells[0] / (1 + LOOKALIKES_PER_MITOSIS) if cells else 88 / 48
    cases, mitoses = max(round(images * 19 / 48), 1), round(images * each)
    return simulate_folder(folder, readers=readers, images=images, cases=cases, mitoses=mitoses)


def run(program: Path, study: Path, out: Path) -> Run:
    start, before, peak = time.monotonic(), os.times(), 0
    with psutil.Popen([program, "analyze", study, "--out", out], stdout=subprocess.DEVNULL) as main:
        processes = (main,)
        for tick in takewhile(lambda _: main.poll() is None, count()):
            with suppress(psutil.Error):
                # Seldom, since looking for them takes CPU time from the run.
                if not tick % 25:
                    processes = main, *main.children()
                peak = max(peak, sum(one.memory_info().rss for one in processes))
            time.sleep(0.02)
    seconds, after = time.monotonic() - start, os.times()
    if main.returncode:
        sys.exit(f"{program} failed.")
    report = max((out / name).stat().st_size for name in REPORTS if (out / name).exists())
    return Run(seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e6, report / 1e6)


def compare(earlier: Path, now: Path) -> int:
    """Fails unless every table of the earlier analysis is the same to ten digits. Counts them."""
    for path in (tables := sorted(earlier.glob("*.csv"))):
        both = pd.read_csv(path), pd.read_csv(now / path.name)
        pd.testing.assert_frame_equal(*both, rtol=1e-10, atol=1e-12, obj=path.name)
    return len(tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["29x48", "100x480"], metavar="SIZE")
    parser.add_argument("--checkout", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    for size in options.sizes:
        with TemporaryDirectory() as scratch:
            study, now, earlier = (Path(scratch, name) for name in ("study", "now", "earlier"))
            own = run(Path(sys.executable).with_name("metaphase"), simulate(size, study), now)
            print(f"{size}: {own}", flush=True)
            if options.checkout:
                other = run(options.checkout / ".venv/bin/metaphase", study, earlier)
                print(
                    f"  The checkout: {other}\n"
                    f"  {other.seconds / own.seconds:.1f} times as fast, and "
                    f"{other.cpu_seconds / own.cpu_seconds:.1f} by CPU time. "
                    f"All {compare(earlier, now)} tables have the same numbers.",
                    flush=True,
                )


if __name__ == "__main__":
    main()
