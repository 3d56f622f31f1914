"""The time, memory and queries of every page, API table, form and command, at several sizes.

    python -m benchmarks.walk [--sizes 30x48 300x2000] [--beside OLDER_CHECKOUT] [--keep FOLDER]

It needs Linux. It exits with 1 if a page at the last size takes over 5 times as long as at the
first, if a request raises the process by over 100 MB, or if an address or command is not listed.
"""

import argparse
import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.hosted import tell
from benchmarks.sizes import Size, build, run_inside
from benchmarks.walk.commands import chosen_commands, run_commands
from benchmarks.walk.cost import Cost
from benchmarks.walk.report import Run, misses, print_report
from tests.governance.addresses import ROWS
from tests.hosting.installation import CHECKOUT

_NEEDS_AN_ANALYSIS = re.compile(r"/results|report\.html|archive\.zip")


def step(checkout: Path, data: Path, name: str, **orders: Any) -> Any:
    said = run_inside(checkout, data, ["-m", "benchmarks.walk.inside", name], json.dumps(orders))
    return json.loads(said.splitlines()[-1])


@contextmanager
def copy_of(data: Path) -> Iterator[tuple[Path, Path]]:
    """A copy of the data folder, and an empty folder. Stored pixels are never written to."""

    def copy(source: str, target: str) -> None:
        if "/images/" in source:
            Path(target).hardlink_to(source)
        else:
            shutil.copy2(source, target)

    with TemporaryDirectory(dir=data.parent) as scratch:
        (out := Path(scratch, "out")).mkdir()
        yield shutil.copytree(data, Path(scratch, "data"), copy_function=copy), out


def walk(checkout: Path, size: Size, data: Path, options: argparse.Namespace) -> dict[str, Cost]:
    def is_chosen(name: str) -> bool:
        return bool(re.search(options.only, name)) and not re.search(options.skip, name)

    if not (data / "made.json").exists():
        tell(f"Making {data}")
        shutil.rmtree(data, ignore_errors=True)
        build(data, size, checkout)
    tell(f"Preparing {data}")
    analysed = any(_NEEDS_AN_ANALYSIS.search(r.address) and is_chosen(r.address) for r in ROWS)
    step(checkout, data, "prepare", analysed=analysed, limit=options.analysis_limit)
    tell("Walking it")
    with copy_of(data) as (copy, _):
        rows = [(row.address, row.get, row.post) for row in ROWS]
        chosen = {"only": options.only, "skip": options.skip, "limit": options.limit}
        visited = step(checkout, copy, "visit", rows=rows, **chosen)
    costs = {name: Cost(*cost) for name, cost in visited.items()}
    if names := chosen_commands(is_chosen):
        with copy_of(data) as (copy, out):
            costs |= run_commands(names, checkout, copy, out, options.command_limit)
    return costs


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add, usual = parser.add_argument, [Size(30, 48), Size(300, 480), Size(300, 2000)]
    add("--sizes", type=Size.of, nargs="+", default=usual, help="as in benchmarks.sizes")
    add("--beside", type=Path, metavar="CHECKOUT", help="an older one, with its own .venv")
    add("--beside-sizes", type=Size.of, nargs="+", help="by default, the same")
    add("--keep", type=Path, metavar="FOLDER", help="where installations stay, for the next run")
    add("--only", default="", metavar="REGEX", help="such as '^metaphase', '^POST' or '/setup'")
    add("--skip", default="^$", metavar="REGEX")
    add("--limit", type=float, default=10, metavar="S", help="CPU seconds for one request")
    add("--command-limit", type=int, default=600, metavar="S")
    add("--analysis-limit", type=int, default=900, metavar="S", help="for the results' pages")
    add("--rows", type=int, default=15, metavar="N", help="of each table; 0 for all")
    return parser.parse_args()


def main() -> int:
    options, runs = arguments(), []
    plan = [("now", CHECKOUT, size) for size in options.sizes]
    if options.beside:
        older = options.beside.resolve()
        plan += [("before", older, size) for size in options.beside_sizes or options.sizes]
    with TemporaryDirectory(prefix="metaphase-walk-") as scratch:
        kept = (options.keep or Path(scratch)).resolve()
        for when, checkout, size in plan:
            costs = walk(checkout, size, kept / when / str(size), options)
            (kept / when / f"{size}.json").write_text(json.dumps(costs, indent=1))
            runs.append(Run(size, when == "now", costs))
        unlisted = step(CHECKOUT, kept / "now" / str(options.sizes[0]), "unlisted")
    print_report(runs, options.rows or None)
    faults = [*(f"{name} is not listed" for name in unlisted), *misses(runs)]
    print(*(f"Missed: {fault}." for fault in faults), sep="\n")
    first, last = options.sizes[0], options.sizes[-1]
    print(f"{len(faults)} missed, of what was measured at {last} against {first}.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
