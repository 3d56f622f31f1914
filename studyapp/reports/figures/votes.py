"""Readers and small groups (Gu et al., Figures 7 and 8a–c)."""

import pandas as pd

from studyapp.analysis.inference.minimum_sizes import LARGEST_K
from studyapp.analysis.measures.rates import CORRECTNESS
from studyapp.analysis.measures.reliance_rair_rsr import RELIANCE
from studyapp.analysis.results import Results, sample_of_runs
from studyapp.analysis.voting.summaries import TESTED_SIZES
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.runs import K_AXIS, in_last_condition, last_runs, means_of, rate_axis
from studyapp.reports.figures.vega import Figure, Spec

_SIZE_COLOURS = dict(zip(TESTED_SIZES, (p.INK, p.ORANGE, p.SKY, p.GREEN, p.PINK), strict=True))
_SIZE_SHAPES = dict(
    zip(TESTED_SIZES, ("circle", "square", "triangle-up", "diamond", "triangle-down"), strict=True)
)
_RED_CROSS = {
    **{"shape": "cross", "filled": True, "color": p.RED, "opacity": 1},
    **{"stroke": "white", "strokeWidth": 0.8},
}


def change_figures(results: Results) -> list[Figure]:
    keys = results.conditions
    if len(keys) < 2 or results.runs.empty:
        return []
    readers = results.runs[results.runs["k"] == 1][["readers", "condition", *CORRECTNESS]]
    readers = readers.assign(condition=readers["condition"].map(c.labels_of(results.data)))
    wrapped = {"labelExpr": p.wrapping(13)} if results.data.is_named else {}
    x = p.category("condition", None, [c.label(results, key) for key in keys], **wrapped)
    single = results.groups[(results.groups["k"] == 1) & results.groups["metric"].isin(CORRECTNESS)]
    domain = p.rate_range(readers[list(CORRECTNESS)], single[["low", "high"]])
    readers, note = p.of_some_readers(readers, "readers")
    faint = 0.55 if len(readers) <= 60 else 0.25
    panels = []
    for metric in CORRECTNESS:
        y = p.amount(metric, w.METRICS[metric], domain)
        table = p.values(readers.dropna(subset=metric))
        tooltip = p.tips(readers="Reader", **{metric: (w.METRICS[metric], ".3f")})
        layers = [
            p.layer(
                table,
                "line",
                {"color": p.GREY, "strokeWidth": 0.8, "opacity": faint},
                x=x,
                y=y,
                detail={"field": "readers"},
            ),
            p.layer(
                table,
                "circle",
                {"size": 26, "opacity": faint + 0.3},
                x=x,
                y=y,
                color=p.by_condition(results, keys, legend=False),
                tooltip=tooltip,
            ),
        ]
        means = means_of(results, metric)
        for key, shift in zip(keys, (-16, 16), strict=True):
            mean = means[(means["k"] == 1) & (means["condition"] == key)]
            mean = mean.assign(condition=c.label(results, key))
            layers += p.mean_layers(mean, x, y, shift=shift)
        panels.append({"layer": layers, "width": 160, "height": p.HEIGHT})
    caption = (
        f"Each line is a reader. Diamonds are means, with the {w.interval_note(results)} where "
        f"one is given.{note}"
    )
    return [
        p.figure(
            results,
            "change",
            f"Single readers in {'two conditions' if results.data.is_named else 'each condition'}",
            caption,
            {"hconcat": panels},
            wide=True,
        )
    ]


def _boxes(results: Results, runs: pd.DataFrame, metric: str, paper: str) -> list[Figure]:
    runs = runs[runs["k"].isin(TESTED_SIZES)].dropna(subset=metric)
    if runs.empty:
        return []
    key, sizes = results.conditions[-1], sorted(set(runs["k"]))
    boxes = pd.DataFrame({"k": k, **p.box(rows[metric])} for k, rows in runs.groupby("k"))
    reach = runs[["k", "readers", metric]].merge(boxes[["k", "n", "bottom", "top"]])
    too_few = reach["n"] < p.LEAST_FOR_BOX
    beyond = reach[too_few | ~reach[metric].between(reach["bottom"], reach["top"])]
    beyond = beyond[~beyond.round(3).duplicated(["k", metric])]
    means = means_of(results, metric)
    means = means[means["k"].isin(sizes) & (means["condition"] == key)]
    floor = means_of(results, metric, control=True) if metric in RELIANCE else means.iloc[:0]
    floor = floor[floor["k"].isin(sizes)].dropna(subset="mean")
    ai = [results.ai.score(metric)] if results.ai and metric not in RELIANCE else []
    ai = [score for score in ai if not pd.isna(score)]

    x = p.category("k", K_AXIS, sizes)
    y = p.amount(
        metric,
        w.METRICS[metric],
        p.rate_range(runs[metric], means[["low", "high"]], floor["mean"], ai),
    )
    layers = [p.guide("y", score, p.RED) for score in ai]
    layers += p.box_layers(boxes, x, y, {"value": p.SKY}, shift=-7)
    dots = {"size": 14, "color": p.BLUE, "strokeWidth": 1, "opacity": 1, "xOffset": -7}
    layers.append(
        p.layer(
            beyond,
            "point",
            dots,
            x=x,
            y=y,
            tooltip=p.tips(readers="Readers", **{metric: (w.METRICS[metric], ".3f")}),
        )
    )
    layers += p.mean_layers(means, x, y, shift=13)
    caption = (
        f"{w.METRICS[metric]} of single readers and of groups, {in_last_condition(results)}. "
        "Boxes span "
        "the quartiles, and rings are values beyond the whiskers or too few for a box. Diamonds "
        f"are means, with the {w.interval_note(results)} where one is given."
    )
    if len(floor):
        style = {"color": p.RED, "thickness": 2.2, "size": 40, "opacity": 1}
        layers.append(
            p.layer(
                floor,
                "tick",
                style,
                x=x,
                y=y | {"field": "mean"},
                tooltip=p.tips(mean=("Floor", ".3f")),
            )
        )
        caption += " Red bars are the floor: what reading again with no AI scores."
    caption += f" The dashed line is {c.the_ai(results)} alone." if ai else ""
    return [
        p.figure(
            results,
            metric,
            f"{w.METRICS[metric]} by group size",
            caption,
            {"layer": layers},
            paper=paper,
        )
    ]


def _scatter(runs: pd.DataFrame, x: Spec, y: Spec) -> Spec:
    fields = [x["field"], y["field"]]
    table = sample_of_runs(runs[runs["k"].isin(TESTED_SIZES)].dropna(subset=fields))[
        ["k", "readers", *fields]
    ]
    if (single := table["k"] == 1).sum() > p.MOST_READERS:
        table = pd.concat([p.thinned(table[single], p.MOST_READERS), table[~single]])
    sizes = sorted(set(table["k"]))
    # Single readers are drawn last, on top.
    table = table.assign(group=table["k"].map(w.group_name)).sort_values(
        "k", key=lambda k: k.replace(1, 99), kind="stable"
    )
    legend = {"columns": 3, "labelOffset": 2, "symbolSize": 50}
    return p.layer(
        table,
        "point",
        {"filled": True} | ({"size": 26, "opacity": 0.65} if len(table) > 40 else {"size": 45}),
        x=x,
        y=y,
        color=p.keyed("group", {w.group_name(k): _SIZE_COLOURS[k] for k in sizes}, legend=legend),
        shape=p.keyed("group", {w.group_name(k): _SIZE_SHAPES[k] for k in sizes}, legend=legend),
        tooltip=p.tips(readers="Readers", **{name: (w.METRICS[name], ".3f") for name in fields}),
    )


def _points(runs: pd.DataFrame) -> str:
    many = (runs["k"] == 1).sum() > p.MOST_READERS
    readers = f" (up to {p.MOST_READERS})" * int(many)
    return f"Each point is a reader{readers} or a group (up to 100 of each size)"


def reliance_figures(results: Results) -> list[Figure]:
    runs = results.reliance_runs
    if runs.empty:
        return []
    figures = [*_boxes(results, runs, "rair", "7a"), *_boxes(results, runs, "rsr", "7b")]
    if runs[list(RELIANCE)].dropna().empty:
        return figures
    floor = {m: one.value for m in RELIANCE if (one := results.mean(m, "repeat", control=True))}
    x, y = (
        rate_axis(m, runs[runs["k"] <= LARGEST_K][m], [floor.get(m, float("nan"))])
        for m in RELIANCE
    )
    layers = [_scatter(runs, x, y)]
    caption = f"{_points(runs)}. Up and to the right is more appropriate."
    caption += f" They read {in_last_condition(results)}." * results.data.is_named
    if len(floor) == 2:
        cross = _RED_CROSS | {"size": 130}
        layers.append(
            p.layer(
                [floor],
                "point",
                cross,
                x=x,
                y=y,
                tooltip=p.tips(rair=("Floor of RAIR", ".3f"), rsr=("Floor of RSR", ".3f")),
            )
        )
        caption += " The red cross is the floor: single readers reading again with no AI."
    spec = {"layer": layers, "height": 240}
    return [
        *figures,
        p.figure(
            results, "appropriateness", "Appropriateness of reliance", caption, spec, paper="7c"
        ),
    ]


def correctness_figures(results: Results) -> list[Figure]:
    if results.runs.empty:
        return []
    runs = last_runs(results)
    return [
        *_boxes(results, runs, "precision", "8a"),
        *_boxes(results, runs, "recall", "8b"),
        *_precision_recall(results, runs[runs["k"] <= LARGEST_K]),
    ]


def _precision_recall(results: Results, runs: pd.DataFrame) -> list[Figure]:
    if runs[["precision", "recall"]].dropna().empty:
        return []
    ai = results.ai
    x, y = (rate_axis(m, runs[m], [ai.score(m)] if ai else []) for m in ("recall", "precision"))
    layers = [_scatter(runs, x, y)]
    caption = f"{_points(runs)}, {in_last_condition(results)}."
    if ai:
        tooltip = p.tips(
            threshold=("AI threshold", ".3f"),
            precision=("Precision", ".3f"),
            recall=("Recall", ".3f"),
        )
        if len(ai.curve) > 1:
            line = {"color": p.RED, "strokeWidth": 1.4, "clip": True}
            layers.append(
                p.layer(
                    ai.curve.dropna(),
                    "line",
                    line,
                    x=x,
                    y=y,
                    order={"field": "threshold"},
                    tooltip=tooltip,
                )
            )
            caption += " The red line is the AI's curve."
        cross = _RED_CROSS | {"size": 150, "angle": 45}
        layers.append(
            p.layer(
                ai.points[ai.points["setting"] == ai.operating_point],
                "point",
                cross,
                x=x,
                y=y,
                tooltip=tooltip,
            )
        )
        caption += f" The × is {c.the_ai(results)} at its operating point ({ai.operating_point})."
    spec = {"layer": layers, "height": 240}
    return [
        p.figure(results, "precision-recall", "Precision against recall", caption, spec, paper="8c")
    ]
