"""The walk's tables, worst first, and its verdict."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.hosted import print_table
from benchmarks.sizes import Size
from benchmarks.walk.cost import COMMAND, KINDS, PAGE, STOPPED, Cost

GOAL_TIMES_AS_SLOW, GOAL_MB = 5, 100


class Run(NamedTuple):
    size: Size
    is_current: bool
    costs: dict[str, Cost]


def _ran(cost: Cost | None) -> bool:
    return cost is not None and cost.fault in ("", STOPPED)


def _first_and_last(runs: list[Run]) -> tuple[dict[str, Cost], dict[str, Cost]]:
    current = [run.costs for run in runs if run.is_current]
    return current[0], current[-1]


def _times_as_slow(small: Cost, large: Cost) -> float:
    return large.cpu_seconds / small.cpu_seconds if _ran(small) and _ran(large) else 0


def _cell(cost: Cost | None) -> str:
    if cost is None or not _ran(cost):
        return "–"
    over = "over " * (cost.fault == STOPPED)
    return f"{over}{cost.cpu_seconds:.3g} s, {max(cost.mb, 0):.0f} MB, {cost.queries:,}"


def print_report(runs: list[Run], most_rows: int | None) -> None:
    small, large = _first_and_last(runs)
    titles = [f"{run.size}{'' if run.is_current else ', before'}" for run in runs]
    print("CPU seconds, memory and queries. Memory is a request's rise, or a command's peak.")
    for kind in KINDS:
        names = [name for name, cost in large.items() if cost.kind == kind and _ran(cost)]
        ratios = {name: _times_as_slow(small[name], large[name]) for name in names}
        names.sort(key=lambda n: ratios[n] if kind == PAGE else large[n].cpu_seconds, reverse=True)
        rows = (
            [f"`{name}`", f"{ratios[name]:.1f}", *(_cell(run.costs.get(name)) for run in runs)]
            for name in names[:most_rows]
        )
        if names:
            print_table([f"{kind}s: {len(names)}", "Times as slow", *titles], rows)
    unreached = defaultdict(list)
    for name, cost in large.items():
        if not _ran(cost):
            unreached[cost.fault].append(name)
    for fault, names in sorted(unreached.items()):
        print(f"Not measured ({fault}): {', '.join(names)}\n")


def misses(runs: list[Run]) -> Iterator[str]:
    """A file's time is not judged, since it grows with its rows. Nor is a form's or a command's."""
    small, large = _first_and_last(runs)
    for name, cost in large.items():
        if cost.fault.startswith("5") or (_ran(small[name]) and not _ran(cost)):
            yield f"{name} fails: {cost.fault}"
        if cost.kind == PAGE and cost.fault == STOPPED:
            yield f"{name} was stopped after {cost.cpu_seconds:.0f} s"
        elif (
            cost.kind == PAGE and (ratio := _times_as_slow(small[name], cost)) > GOAL_TIMES_AS_SLOW
        ):
            yield f"{name} is {ratio:.1f} times as slow"
        if cost.kind != COMMAND and cost.mb > GOAL_MB:
            yield f"{name} raises the process by {cost.mb:.0f} MB"
