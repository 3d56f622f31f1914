"""Means, differences and tests."""

from collections.abc import Sequence

import pandas as pd

from studyapp.analysis.inference.minimum_sizes import LARGEST_K
from studyapp.analysis.measures.reliance_rair_rsr import RELIANCE
from studyapp.analysis.results import Results
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.tables.table import (
    GROUP_SIZE,
    Table,
    by_metric,
    metric_names,
    printed,
    reasons,
)


def _left_out(results: Results, means: pd.DataFrame) -> str:
    parts = [
        f"{row.undefined} of {row.groups} for {w.metric_word(row.metric)} "
        f"({w.group_name(row.k).lower()}, {c.within(results, row.condition)})"
        for row in means[means["undefined"] > 0].itertuples()
    ]
    if len(parts) > 6:
        parts[6:] = ["others that the file lists"]
    return f" Left out of a mean as undefined (0/0): {w.listed(parts)}." if parts else ""


def means(results: Results, metrics: Sequence[str], *, control: bool = False) -> list[Table]:
    table = results.control_groups if control else results.groups
    table = table[table["metric"].isin(metrics)]
    rows = (
        [c.label(results, condition), k, found.readers, found.groups, *cells]
        for (condition, k), found, cells in by_metric(
            table.sort_values("condition", ascending=False, kind="stable"),
            ["condition", "k"],
            metrics,
        )
    )
    instead = "on reading without the AI instead" if results.design.main.is_aided else "as control"
    subject = "Reliance" if metrics == RELIANCE else "Correctness"
    return printed(
        subject.lower() + ("-control" if control else "-means"),
        f"{subject} " + (instead if control else "by group size"),
        f"Mean and {w.interval_note(results)}.{reasons(table)}{_left_out(results, table)}",
        ["Condition", GROUP_SIZE, "Readers in all", "Groups", *metric_names(metrics)],
        rows,
        file="control_groups" if control else "groups",
    )


_CONTRASTS = {
    "change": (
        "Change between conditions",
        "The second condition less the first, in the same readers",
    ),
    "vote": ("What a vote adds", "A group's majority less a single reader, in the same readers"),
    "control": (
        "Against the control arm",
        "The result or change with the AI, less the control arm's",
    ),
    "floor": ("Reliance against the floor", "Reliance less what reading again with no AI scores"),
}


def _named_caption(results: Results, kind: str) -> str:
    what = f"The {'change' if len(results.conditions) == 2 else 'result'} {c.step(results)}"
    return {
        "change": f"{what}, in the same readers and with practice left in",
        "control": f"{what}, less the control arm's",
    }.get(kind, "")


def differences(results: Results, kind: str, metrics: Sequence[str]) -> list[Table]:
    table = results.contrasts
    table = table[
        (table["contrast"] == kind) & table["metric"].isin(metrics) & (table["k"] <= LARGEST_K)
    ]
    table = table.sort_values("condition", ascending=False, kind="stable")
    title, caption = _CONTRASTS[kind]
    if results.data.is_named and results.has_marks:
        caption = _named_caption(results, kind) or caption
    shown = kind == "vote" and metrics != RELIANCE
    rows = (
        [*([c.label(results, condition)] if shown else []), k, *cells]
        for (condition, k), _, cells in by_metric(table, ["condition", "k"], metrics, signed=True)
    )
    return printed(
        f"{kind}-{metrics[0]}",
        title + (" to reliance" if kind == "vote" and not shown else ""),
        f"{caption}, with the {w.interval_note(results)}.{reasons(table)}",
        [*(["Condition"] if shown else []), GROUP_SIZE, *metric_names(metrics)],
        rows,
        file="differences",
    )


def obuchowski_rockette(results: Results) -> list[Table]:
    rows = (
        [
            *(w.METRICS[row.metric], row.readers, w.number(row.first), w.number(row.second)),
            w.with_interval(row.difference, row.low, row.high, signed=True),
            *(w.number(row.f, 2), w.number(row.ddf, 1), w.p_value(row.p)),
        ]
        for row in results.obuchowski_rockette.itertuples()
    )
    conditions = [c.label(results, key) for key in results.conditions]
    return printed(
        "obuchowski-rockette",
        "Obuchowski–Rockette tests",
        "Single readers, with readers and cases random and the case as the cluster. The test "
        "takes the covariance between cases as known, so with few cases its interval may be too "
        "narrow.",
        ["Measure", "Readers", *conditions, "Difference (95% CI)", "F", "Degrees of freedom", "p"],
        rows,
        file="obuchowski_rockette",
    )


def areas(results: Results) -> list[Table]:
    if results.areas.empty:
        return []
    means = results.areas.groupby("condition", sort=False)[["auc", "wafroc"]].mean()
    rows = ([c.label(results, key), *map(w.number, row)] for key, row in means.iterrows())
    caption = "Means over readers. An image is rated as its most confident mark."
    return printed(
        "areas",
        "Areas under the curve",
        caption,
        ["Condition", "AUC", "wAFROC"],
        rows,
        file="areas",
    )


def published_tests(results: Results, metrics: Sequence[str]) -> list[Table]:
    rows = (
        [
            w.METRICS[row.metric],
            row.test,
            row.sizes,
            w.number(row.h, 2),
            w.number(row.eta_squared),
            w.p_value(row.p),
        ]
        for row in results.published_tests.itertuples()
        if row.metric in metrics and row.sizes.startswith("1")
    )
    return printed(
        f"published-tests-{metrics[0]}",
        "The published tests",
        "They treat runs as independent, which they are not. The file has every pair of sizes.",
        ["Measure", "Test", "Sizes of vote", "H", "η²", "p"],
        rows,
        file="published_tests",
        labels=3,
    )


def sensitivity_analyses(results: Results) -> list[Table]:
    table = results.sensitivity_analyses
    if table.empty:
        return []
    table = table[table["condition"] == results.conditions[-1]]
    metrics = [name for name in ("precision", "recall", *RELIANCE) if name in set(table["metric"])]
    rows = (
        [who, k, found.readers, *cells]
        for (k, who), found, cells in by_metric(
            table.sort_values("k", kind="stable"), ["k", "who"], metrics
        )
    )
    non_user = " A non-user left the AI off on more than 45 in 48 images."
    non_user *= results.design.main.is_aided
    return printed(
        "sensitivity-analyses",
        "If other readers had counted",
        f"{c.label(results, results.conditions[-1])}.{non_user} Unfinished readers count on "
        f"the images that they read.{reasons(table)}",
        ["Who counts", GROUP_SIZE, "Readers in all", *metric_names(metrics)],
        rows,
        file="sensitivity_analyses",
    )


def subgroups(results: Results) -> list[Table]:
    if results.subgroups.empty:
        return []
    tables = []
    by_column = results.subgroups.groupby(["table", "column"], sort=False)
    for number, ((unit, column), table) in enumerate(by_column, 1):
        metrics = [
            name for name in ("precision", "recall", *RELIANCE) if name in set(table["metric"])
        ]
        rows = (
            [level, c.label(results, condition), getattr(found, unit), *cells]
            for (level, condition), found, cells in by_metric(
                table, ["level", "condition"], metrics
            )
        )
        tables += printed(
            f"subgroups-{number}",
            f"Results by {column.replace('_', ' ')}",
            f"Mean of single readers and {w.interval_note(results)}. These are "
            f"exploratory.{reasons(table)}",
            [
                w.capital(column.replace("_", " ")),
                "Condition",
                w.capital(unit),
                *metric_names(metrics),
            ],
            rows,
            file="subgroups",
            labels=2,
        )
    return tables
