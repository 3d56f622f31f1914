"""What larger groups gain and cost (Gu et al., Figures 8d–e, 10 and B.11)."""

import pandas as pd

from studyapp.analysis.measures.rates import CORRECTNESS
from studyapp.analysis.results import Results, sample_of_runs
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.runs import K_AXIS, in_last_condition, last_runs, means_of, rate_axis
from studyapp.reports.figures.vega import Figure, Spec

_MOST_GROUPS = 1500


def size_figures(results: Results) -> list[Figure]:
    if results.runs.empty:
        return []
    return [
        *_beating_ai(results, "precision", "8d"),
        *_beating_ai(results, "recall", "8e"),
        *_all_sizes(results, "precision", "B.11a"),
        *_all_sizes(results, "recall", "B.11b"),
    ]


def _k_axis(sizes: pd.Series) -> Spec:
    ticks = list(range(sizes.min(), sizes.max() + 1, 2))
    margin = max(1, ticks[-1] / 40)
    return p.amount(
        "k",
        K_AXIS,
        (1 - margin, ticks[-1] + margin),
        values=ticks[:: -(-len(ticks) // 11)],
        format="d",
    )


def _beating_ai(results: Results, metric: str, paper: str) -> list[Figure]:
    table = results.beating_ai
    if table.empty or (table := table[table["metric"] == metric]).empty:
        return []
    x, y = (
        _k_axis(table["k"]),
        p.amount("share", f"{w.METRICS[metric]} above the AI's", (0, 1), format=".0%"),
    )
    tooltip = p.tips(k=K_AXIS, share=("Share", ".1%"), groups="Groups")
    layers = [
        p.layer(None, "line", {"color": p.BLUE, "strokeWidth": 1.4}, x=x, y=y),
        p.layer(
            None,
            "circle",
            {"color": p.BLUE, "opacity": 1, "size": 36 if len(table) < 20 else 14},
            x=x,
            y=y,
            tooltip=tooltip,
        ),
    ]
    caption = (
        f"The share of single readers and of groups whose {metric}, "
        f"{in_last_condition(results)}, was "
        f"above that of {c.the_ai(results)} alone."
    )
    spec = {"data": p.values(table), "layer": layers}
    return [
        p.figure(
            results,
            f"beating-ai-{metric}",
            f"Beating the AI's {metric}",
            caption,
            spec,
            paper=paper,
        )
    ]


def _all_sizes(results: Results, metric: str, paper: str) -> list[Figure]:
    runs, keys = results.runs.dropna(subset=metric), results.conditions
    if runs["k"].nunique() < 2:
        return []
    spread = runs.groupby(["k", "condition"])[metric].quantile([0.05, 0.95]).unstack()
    table = means_of(results, metric).merge(spread.set_axis(["p5", "p95"], axis=1).reset_index())
    table["condition"] = table["condition"].map(c.labels_of(results.data))
    x, y = (
        _k_axis(table["k"]),
        p.amount("mean", w.METRICS[metric], p.rate_range(table[["p5", "p95", "mean"]])),
    )
    colour = p.by_condition(results, keys)
    shape = p.keyed(
        "condition",
        dict(zip((c.label(results, key) for key in keys), ("square", "circle"), strict=False)),
    )
    tooltip = p.tips(
        k=K_AXIS,
        condition="Condition",
        mean=("Mean", ".3f"),
        p5=("5th percentile", ".3f"),
        p95=("95th percentile", ".3f"),
    )
    layers = [
        p.layer(
            None,
            "area",
            {"opacity": 0.18},
            x=x,
            y=y | {"field": "p5"},
            y2={"field": "p95"},
            color=colour,
        ),
        p.layer(None, "line", {"strokeWidth": 1.4}, x=x, y=y, color=colour),
        p.layer(
            None,
            "point",
            {"filled": True, "opacity": 1, "size": 32 if table["k"].max() < 40 else 12},
            x=x,
            y=y,
            color=colour,
            shape=shape,
            tooltip=tooltip,
        ),
    ]
    caption = (
        "Means, in a band that holds the middle 90% of readers or groups. It is no confidence "
        "interval: it narrows as groups come to share their members."
    )
    spec = {"data": p.values(table), "layer": layers}
    return [
        p.figure(
            results,
            f"{metric}-all-sizes",
            f"{w.METRICS[metric]} at every group size",
            caption,
            spec,
            paper=paper,
        )
    ]


def cost_figures(results: Results) -> list[Figure]:
    if results.time_cost.empty:
        return []
    figures, runs = [], sample_of_runs(last_runs(results))
    for fit in results.time_cost.itertuples():
        table = runs[runs["k"] > 1][["k", "minutes", fit.metric]].dropna()
        ends = pd.DataFrame({"minutes": [table["minutes"].min(), table["minutes"].max()]})
        groups, table = len(table), p.thinned(table, _MOST_GROUPS)
        ends[fit.metric] = fit.intercept + fit.slope * ends["minutes"]
        x = p.amount("minutes", "Time of all members (minutes)", tickCount=6)
        y = rate_axis(fit.metric, table[fit.metric])
        dots = {
            "size": 12 if len(table) > 300 else 22,
            "color": p.BLUE,
            "opacity": 0.3 if len(table) > 300 else 0.6,
        }
        tooltip = p.tips(
            k=K_AXIS, minutes=("Minutes", ".1f"), **{fit.metric: (w.METRICS[fit.metric], ".3f")}
        )
        layers = [
            p.layer(table, "circle", dots, x=x, y=y, tooltip=tooltip),
            p.layer(ends, "line", {"color": p.INK, "strokeWidth": 1.4, "clip": True}, x=x, y=y),
        ]
        test = (
            "; groups share members, so no p is given"
            if pd.isna(fit.p)
            else f", {w.p_clause(fit.p)}"
        )
        caption = (
            f"{fit.groups:,} groups {in_last_condition(results)}, with the least-squares line. "
            "Pearson's "
            f"r = {w.number(fit.r, 2)}{test}.{p.thinned_note(len(table), groups)}"
        )
        title, paper = (
            f"{w.METRICS[fit.metric]} against time",
            "10a" if fit.metric == "precision" else "10b",
        )
        figures.append(
            p.figure(results, f"{fit.metric}-time", title, caption, {"layer": layers}, paper=paper)
        )
    return figures


def threshold_figures(results: Results) -> list[Figure]:
    if results.panel_rules.empty:
        return []
    key, readers = results.conditions[-1], len(results.design.main.readers)
    rules = results.panel_rules[results.panel_rules["condition"] == key].dropna(subset="needed")
    table = p.thinned(rules).melt(["needed"], list(CORRECTNESS), "metric", "score").dropna()
    table["metric"] = table["metric"].map(w.METRICS)
    names = [w.METRICS[metric] for metric in CORRECTNESS]
    ticks = {"values": list(range(1, readers + 1))} if readers <= 12 else {"tickCount": 6}
    lines = p.layer(
        table,
        "line",
        {"strokeWidth": 1.6},
        x=p.amount("needed", f"Votes needed, of {readers}", (1, readers), format="d", **ticks),
        y=p.amount("score", "Score", (0, 1)),
        color=p.keyed("metric", dict(zip(names, (p.BLUE, p.ORANGE, p.INK), strict=True))),
        strokeDash=p.keyed("metric", dict(zip(names, ([1, 0], [6, 2], [2, 2]), strict=True))),
        tooltip=p.tips(needed="Votes needed", metric="Measure", score=("Score", ".3f")),
    )
    caption = (
        f"The vote of all readers, {in_last_condition(results)}. The upright line is the majority."
    )
    spec = {"layer": [p.guide("x", readers // 2 + 1), lines]}
    return [p.figure(results, "vote-threshold", "Other thresholds for the vote", caption, spec)]
