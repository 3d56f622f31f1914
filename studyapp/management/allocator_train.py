"""`metaphase allocator train`: compares a method with the baselines, then fits it on everything."""

import json
from collections.abc import Mapping

import numpy as np
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from allocation.examples import Examples
from allocation.experiments.outcomes import BEST_BY_F1, Lineup, Outcome, difference
from allocation.experiments.trial import BUDGETS, Plan, cross_validate
from allocation.fitted import DESCRIPTION_FILE
from allocation.goal import Goal, rarest_class
from allocation.members import MISSING
from allocation.methods import COMPARED
from allocation.scoring import accuracy_by_share
from allocation.team import Team
from allocation.workload import workload_curve
from studyapp.domain.errors import InputError
from studyapp.formats.tables.allocator_tables import TeamTables, read_team_tables
from studyapp.formats.tables.writer import write_table
from studyapp.management.base import Options
from studyapp.reports.allocator_tables import METHOD_NAMES
from studyapp.vision.devices import choose_device

NAMES_FILE, COMPARISON_FILE = "names.json", "comparison.csv"
FOLDS = 5
_LISTED_EXPERTS = 20


def train_team(options: Options, console: Console) -> None:
    out, seed, device = options["out"], options["seed"], choose_device(options["device"])
    if (out / DESCRIPTION_FILE).exists():
        raise InputError(f"{out}: there is already a team here. Choose another --out.")
    data = read_team_tables(options["features"], options["labels"], options["answers"])
    target = None if options["target"] is None else data.class_number(options["target"])
    spending = {name: options[name] for name in ("aim", "budget", "price", "cap")}
    team = Team(options["method"], seed, device, target=target, **spending)
    examples = Examples.checked(data.features, data.labels, data.answers)
    out.mkdir(parents=True, exist_ok=True)
    # A misspelt label is a class of its own, and shows here.
    counts = zip(data.class_names, np.bincount(data.labels), strict=True)
    console.print(escape("Classes: " + ", ".join(f"{name} ({count})" for name, count in counts)))
    if data.left_out:
        left_out = ", ".join(data.left_out)
        console.print(escape(f"Not learnt from, as row numbers, identifiers or labels: {left_out}"))
    _warn_of_copies(console, data)
    everyone = Lineup(tuple(range(len(data.expert_names))))
    goal = team.goal.settled(data.labels)
    budgets = [budget for budget in BUDGETS if budget <= len(everyone.columns)]
    plan = Plan(device, list(dict.fromkeys([*COMPARED, team.method])), goal=goal, budgets=budgets)
    outcomes = cross_validate(examples, data.cases, data.labels, everyone, plan, seed, folds=FOLDS)
    # Where no expert answered, a team without a classifier could only be wrong.
    answered = (outcomes[0].answers != MISSING).any(axis=1)
    of = {outcome.method: outcome.on(answered) for outcome in outcomes}
    scored = rarest_class(data.labels) if target is None else target
    _print_comparison(console, data, of, team.method, goal, scored)
    _print_work(console, data, of[team.method], scored)
    write_table(
        out / COMPARISON_FILE,
        ["method", "accuracy", "f1", "reads"],
        [
            [name, *(round(float(v), 6) for v in (one.accuracy, one.f1(scored), one.reads.mean()))]
            for name, one in of.items()
        ],
    )
    team.fit(data.features, data.labels, data.answers, groups=data.cases).save(out)
    names = {
        "classes": data.class_names,
        "experts": data.expert_names,
        "features": data.feature_names,
    }
    (out / NAMES_FILE).write_text(json.dumps(names, indent=2) + "\n", encoding="utf-8")
    console.print(
        f"Wrote the team, trained on all the data, to {escape(str(out))}.", soft_wrap=True
    )


def _warn_of_copies(console: Console, data: TeamTables) -> None:
    """A copy of the labels among the features or experts would make any team look perfect."""
    features = data.feature_names or [f"column {n}" for n in range(data.features.shape[1])]
    columns = zip([*features, *data.expert_names], [*data.features.T, *data.answers.T], strict=True)
    # Of two classes, either may have been numbered first.
    labels = [data.labels, 1 - data.labels] if len(data.class_names) == 2 else [data.labels]
    if copies := [name for name, column in columns if (column == labels).all(axis=1).any()]:
        console.print(
            escape(f"These give the label in every row: {', '.join(copies)}. ")
            + "Delete any that is a copy of it, or the figures below mean nothing."
        )


def _print_comparison(
    console: Console,
    data: TeamTables,
    of: Mapping[str, Outcome],
    method: str,
    goal: Goal,
    scored: int,
) -> None:
    """`scored` is the class whose F1 is shown. Leads are in the goal's aim."""
    ours, aim = of[method], "accuracy" if goal.target is None else "F1"
    title = f"{FOLDS}-fold cross-validation: {len(ours.labels)} instances"
    title += f" of {len(np.unique(ours.cases))} cases"
    leads = f"{METHOD_NAMES[method]}'s lead in {aim} (95%)"
    table = _table(title, "Method", "Accuracy", "F1", "Reads", "Classifier's share", leads)
    best = "best_expert" if goal.target is None else BEST_BY_F1
    unbeaten, behind = [], 0.0
    for other in (other for other in METHOD_NAMES if other in of):
        lead, low, high = (100 * v for v in difference([ours], [of[other]], goal.target))
        table.add_row(
            METHOD_NAMES[other],
            *_measures(of[other], scored),
            f"{of[other].classifier_share:.0%}",
            "" if other == method else f"{lead:+.1f} ({low:+.1f} to {high:+.1f})",
        )
        if other != method and other in (best, "one_classifier") and not low > 0:
            unbeaten.append(METHOD_NAMES["best_expert" if other == best else other])
        if other in (best, "best_expert"):
            behind = max(behind, -lead)
    console.print(table)
    console.print(escape(f'F1 is that of "{data.class_names[scored]}". Reads are per instance.'))
    if behind > 0:
        console.print(
            f"The team did worse than the best single expert, by {behind:.2g} points of {aim}. "
            "That expert alone may serve you better."
        )
    if unbeaten:
        console.print(f"These data do not show that the team beats {' or '.join(unbeaten)}.")
    if (data.answers == MISSING).any():
        console.print("Each instance was routed among the members who had answered it.")
    if left_out := len(data.labels) - len(ours.labels):
        console.print(f"{left_out} instances that no expert answered are trained on, not scored.")


def _print_work(console: Console, data: TeamTables, ours: Outcome, scored: int) -> None:
    shares = accuracy_by_share(ours.members, ours.classified, ours.answers, ours.labels)
    table = _table("Who gets what first", "Member", "Share", "Right", "Classifier would be")
    names = ["classifier", *data.expert_names]
    first = (ours.members[:, None] == np.arange(len(names))).mean(axis=0)
    busiest = 1 + np.argsort(-first[1:], kind="stable")[:_LISTED_EXPERTS]
    for member in [0, *sorted(busiest)]:
        rates = first[member], shares[member, member], shares[member, 0]
        table.add_row(escape(names[member]), *("" if np.isnan(r) else f"{r:.1%}" for r in rates))
    console.print(table)
    if unlisted := len(data.expert_names) - len(busiest):
        console.print(f"{unlisted} further experts, each with no larger a share, are not listed.")

    if ours.by_budget:
        table = _table("Workload", "Budget", "Accuracy", "F1", "Reads")
        for budget, outcome in ours.by_budget.items():
            table.add_row(f"{budget:g}", *_measures(outcome, scored))
        console.print(table)
    elif ours.method in ("one_member", "hemmer", "jsf"):
        allowed = np.column_stack([ours.classified, ours.answers]) != MISSING
        table = _table("Workload", "Experts' share", "Accuracy")
        for point in workload_curve(ours.chances, (0, 0.1, 0.25, 0.5, 0.75, 1), allowed=allowed):
            accuracy = point.accuracy(ours.classified, ours.answers, ours.labels)
            table.add_row(f"{point.share:.0%}", f"{accuracy:.1%}")
        console.print(table)


def _measures(outcome: Outcome, scored: int) -> list[str]:
    return [f"{outcome.accuracy:.1%}", f"{outcome.f1(scored):.3f}", f"{outcome.reads.mean():.2f}"]


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=f"\n{title}", title_justify="left", box=None)
