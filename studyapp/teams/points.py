"""The points of a team's curve: what it did at each budget of reads, as its report has them."""

from typing import Any

from allocation.goal import DEFAULT_BUDGET

Part = dict[str, Any]

BUDGETS = (0.0, 0.05, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0)
# It is fixed beforehand, since the best point of a held-out curve would flatter a team.
USUAL_BUDGET = DEFAULT_BUDGET
# Each read of a cell waits for the last, so without a cap one doubtful cell holds up its case.
MOST_READS_OF_A_CELL = 5


def budgets_of(report: Part) -> list[float]:
    """Empty for a team of release 0.1.0, whose one point has no budget."""
    return [point["budget"] for point in report.get("points", ()) if point["budget"] is not None]


def usual_budget(report: Part) -> float | None:
    return USUAL_BUDGET if budgets_of(report) else None


def point_of(report: Part, budget: float | None = None) -> Part:
    """The point at that budget, or else the usual one. Its first row is the team's."""
    points = {point["budget"]: point for point in report["points"]}
    return points.get(budget) or points[usual_budget(report)]


def row_of(point: Part, key: str) -> Part:
    return next(row for row in point["rows"] if row["key"] == key)


def trails_best_reader(point: Part) -> bool:
    return bool((row_of(point, "best_reader")["f1_lead"]["value"] or 0) < 0)
