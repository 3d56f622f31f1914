"""Agreement on each cell (Gu et al., Figure 9), and counts on each case."""

import json

import numpy as np
import pandas as pd

from studyapp.analysis.results import Results
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.vega import Figure

_AI = "Proposed by the AI"
_MOST_NAMES = 45


def cell_figures(results: Results) -> list[Figure]:
    """Every datum has `image`, `x` and `y`, so that a click can lead to the tissue."""
    cells, settings = results.cells, results.data.settings
    votes = cells[[f"votes_{key}" for key in results.conditions]].max(axis=1)
    is_true = cells["truth"].eq(True)
    shared = cells[~is_true & ~cells["equivocal"].astype(bool) & (votes >= 2)]
    if results.data.truth is None:
        found = [_cells(results, shared, "cells", "", "Cells marked by two readers or more")]
    else:
        found = [
            _cells(results, cells[is_true], "true-cells", "9a", f"True {settings.targets}"),
            _cells(
                results, shared, "false-cells", "9b", "Other cells marked by two readers or more"
            ),
        ]
    return [one for one in found if one]


def _cells(results: Results, cells: pd.DataFrame, key: str, paper: str, what: str) -> Figure | None:
    if cells.empty:
        return None
    keys = results.conditions
    shares = [f"share_{one}" for one in keys]
    table = cells.sort_values(shares[::-1], ascending=False, kind="stable")[
        ["image", "x", "y", "ai", *shares]
    ]
    table = p.thinned(table)
    rank = np.arange(len(table)) + 0.5
    half = 0.4 if len(table) <= 150 else 0.5
    table = table.assign(rank=rank, left=rank - half, right=rank + half)
    x = p.amount(
        "rank",
        f"{what} (n = {len(cells):,}), in order of agreement",
        (0, len(table)),
        labels=False,
        ticks=False,
    )
    has_ai = bool(table["ai"].any())
    y = p.amount(
        shares[-1],
        "Readers who marked it",
        (0, 1.09 if has_ai else 1),
        format=".0%",
        values=[0, 0.25, 0.5, 0.75, 1],
    )
    tooltip = p.tips(
        image="Image",
        x=("Pixels from the left", ".0f"),
        y=("Pixels from the top", ".0f"),
        **{share: (c.label(results, one), ".0%") for one, share in zip(keys, shares, strict=True)},
        **({"ai": _AI} if results.data.ai is not None else {}),
    )
    looks = {c.label(results, keys[-1]): (p.SKY, "square")}
    looks |= {c.label(results, keys[0]): (p.RED, "circle")} if len(keys) == 2 else {}
    looks |= {_AI: (p.INK, "diamond")} if has_ai else {}
    colour = p.keyed(
        "series", {name: look[0] for name, look in looks.items()}, legend={"symbolStrokeWidth": 0}
    )
    shape = p.keyed("series", {name: look[1] for name, look in looks.items()})

    def series(number: int, layer: p.Spec, *filters: p.Spec) -> p.Spec:
        return layer | {
            "transform": [{"calculate": json.dumps(list(looks)[number]), "as": "series"}, *filters]
        }

    size = float(np.clip((p.FULL / len(table)) ** 2 * 0.6, 8, 40))
    dots = {"filled": True, "size": size, "opacity": 1, "strokeWidth": 0}
    edge = {} if half < 0.5 else {"stroke": p.SKY, "strokeWidth": 0.4}
    bars = p.layer(
        None,
        "rect",
        edge,
        x=x | {"field": "left"},
        x2={"field": "right"},
        y=y,
        y2={"datum": 0},
        color=colour,
        tooltip=tooltip,
    )
    layers = [series(0, bars), p.guide("y", 0.5, p.INK)]
    if len(keys) == 2:
        layers.append(
            series(
                1,
                p.layer(
                    None,
                    "point",
                    dots,
                    x=x,
                    y=y | {"field": shares[0]},
                    color=colour,
                    shape=shape,
                    tooltip=tooltip,
                ),
            )
        )
    if has_ai:
        above = {"datum": 1.06, "type": "quantitative"}
        marks = p.layer(
            None, "point", dots, x=x, y=above, color=colour, shape=shape, tooltip=tooltip
        )
        layers.append(series(-1, marks, {"filter": "datum.ai"}))
    whose = "its" if results.why_no_votes or results.data.areas else "all"
    caption = (
        f"Each bar is one cell. Above the dashed line, the majority of {whose} readers calls it."
    )
    caption += p.thinned_note(len(table), len(cells))
    if has_ai:
        level = " at its highest sensitivity" if results.data.settings.thresholds else ""
        caption += f" Diamonds mark cells that {c.the_ai(results)} proposes{level}."
    spec = {"data": p.values(table), "layer": layers, "height": 170}
    spec |= {"width": min(p.FULL, max(330, 16 * len(table)))}
    title = f"Agreement on {what[0].lower()}{what[1:]}"
    return p.figure(results, f"agreement-{key}", title, caption, spec, paper=paper, wide=True)


def density_figures(results: Results) -> list[Figure]:
    key, has_truth = results.conditions[-1], results.data.truth is not None
    table = results.densities[results.densities["condition"] == key].dropna(subset="majority")
    if table.empty:
        return []
    table = table.sort_values(["truth" if has_truth else "majority", "majority"], kind="stable")
    cases, table = len(table), p.thinned(table)
    names = list(table["case"])
    named, upright = (
        len(names) <= _MOST_NAMES,
        len(names) * (max(map(len, names)) * 6.5 + 6) <= p.FULL,
    )
    x = p.category(
        "case",
        "Case" if named else f"Cases (n = {cases})",
        names,
        labels=named,
        ticks=named,
        labelAngle=0 if upright else -45,
        labelExpr=p.wrapping(40),
    )
    y = p.amount("density", f"{w.capital(results.data.settings.targets)} per mm²")
    series = (
        {"majority": "Majority of readers", "truth": "Truth"}
        if has_truth
        else {"majority": "Majority of readers"}
    )
    points = table.melt(["case"], list(series), "source", "density")
    points["source"] = points["source"].map(series)
    width = float(np.clip(p.FULL / len(names) * 0.5, 1, 12))
    tooltip = p.tips(
        case="Case",
        reader_lowest=("Lowest reader", ".1f"),
        reader_median=("Median reader", ".1f"),
        reader_highest=("Highest reader", ".1f"),
    )
    layers = [
        p.layer(
            table,
            "rule",
            {"color": p.PALE, "strokeWidth": width},
            x=x,
            y=y | {"field": "reader_lowest"},
            y2={"field": "reader_highest"},
            tooltip=tooltip,
        ),
        p.layer(
            points,
            "point",
            {"size": 50 if named else 12, "opacity": 1, "strokeWidth": 1.5 if named else 0.8},
            x=x,
            y=y,
            color=p.keyed("source", dict(zip(series.values(), (p.BLUE, p.INK), strict=False))),
            shape=p.keyed(
                "source", dict(zip(series.values(), ("circle", "M-1.4,0H1.4"), strict=False))
            ),
            tooltip=p.tips(case="Case", source="Source", density=("Per mm²", ".1f")),
        ),
    ]
    caption = f"{c.label(results, key)}. Grey bars run from the lowest reader to the highest."
    caption += p.thinned_note(len(table), cases)
    return [
        p.figure(results, "density", "Counts on each case", caption, {"layer": layers}, wide=True)
    ]
