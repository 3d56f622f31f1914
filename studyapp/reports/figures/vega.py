"""What the Vega-Lite figures share: one look, safe for colour-blind readers and print."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil, floor
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from studyapp.analysis.results import Results
from studyapp.reports.conditions import label, names_of
from studyapp.reports.wording import notices

Spec = dict[str, Any]
VEGA_LITE = "6.4"

# From Okabe and Ito's palette.
BLUE, SKY, GREEN, ORANGE, RED, PINK = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
)
INK, GREY, PALE = "#1A1A1A", "#767676", "#D4D4D4"
_BUILT_IN_COLOURS = {"unaided": ORANGE, "aided": BLUE, "repeat": GREEN}
LEAST_FOR_BOX = 5
HALF, FULL, HEIGHT = 270, 620, 200
# A wide figure has about a pixel for each, and more would only swell the report.
MOST_IN_A_ROW = 600
# Each takes several marks in a figure.
MOST_READERS = 300

_TEXT = {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "labelColor": INK}
CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        "grid": False,
        "domainColor": INK,
        "tickColor": INK,
        "tickSize": 4,
        "titlePadding": 7,
        "labelLimit": 0,  # None: a long label is wrapped or given room, never cut.
    },
    "axisX": {"labelAngle": 0, "labelFlush": False},
    "axisY": {"tickCount": 6},
    "legend": {
        **_TEXT,
        "orient": "top",
        "title": None,
        "offset": 12,
        "columnPadding": 10,
        "symbolOpacity": 1,
        "labelLimit": 0,
    },
    "title": {"anchor": "start", "fontSize": 12, "fontWeight": "normal", "color": INK},
    "text": {"fontSize": 11, "color": INK},
}


class Figure(TypedDict):
    id: str
    title: str
    caption: str
    # Its counterpart in Gu et al., such as "7a", or "".
    paper: str
    wide: bool
    spec: Spec
    # The cases or images that it singles out, which the Results page also offers as links.
    units: NotRequired[list[str]]


def figure(
    results: Results,
    key: str,
    title: str,
    caption: str,
    spec: Spec,
    *,
    paper: str = "",
    wide: bool = False,
) -> Figure:
    size = (
        {}
        if spec.keys() & {"concat", "hconcat", "vconcat"}
        else {"width": FULL if wide else HALF, "height": HEIGHT}
    )
    whole = styled(size | spec, title, ". ".join(notices(results)))
    return Figure(id=key, title=title, caption=caption, paper=paper, wide=wide, spec=whole)


def styled(spec: Spec, description: str, notice: str) -> Spec:
    whole = {
        "$schema": f"https://vega.github.io/schema/vega-lite/v{VEGA_LITE}.json",
        "description": description,
        **spec,
        "config": CONFIG,
    }
    if notice:
        whole["title"] = {
            "text": notice,
            "orient": "bottom",
            "anchor": "end",
            "fontSize": 10,
            "color": GREY,
        }
    return whole


def values(table: pd.DataFrame | Sequence[Mapping[str, Any]] | Spec) -> Spec:
    """Given its own result it gives that back, so layers can share the work."""
    if isinstance(table, dict) and list(table) == ["values"]:
        return table
    frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    return {"values": json.loads(frame.to_json(orient="records", double_precision=6))}


def thinned(table: pd.DataFrame, most: int = MOST_IN_A_ROW) -> pd.DataFrame:
    """At most so many of its rows, at even steps from the first to the last."""
    return table.iloc[np.linspace(0, len(table) - 1, min(most, len(table))).round().astype(int)]


def of_some_readers(table: pd.DataFrame, column: str = "reader") -> tuple[pd.DataFrame, str]:
    """All rows of at most `MOST_READERS`, at even steps as they come, and a note for a caption."""
    if len(table) <= MOST_READERS:
        return table, ""
    every = table[[column]].drop_duplicates()
    some = thinned(every, MOST_READERS)[column]
    return table[table[column].isin(some)], thinned_note(len(some), len(every), " readers")


def thinned_note(drawn: int, whole: int, what: str = "") -> str:
    """For a caption."""
    return f" Of the {whole:,}{what}, {drawn:,} are drawn, at even steps." * (drawn < whole)


def layer(table: Any, mark: str, style: Spec | None = None, **encoding: Any) -> Spec:
    """With no table, the layer draws its parent's data."""
    data = {} if table is None else {"data": values(table)}
    return {**data, "mark": {"type": mark, **(style or {})}, "encoding": encoding}


def amount(
    field: str, title: str | None = None, domain: Sequence[float] | None = None, **axis: Any
) -> Spec:
    scale = {"scale": {"domain": list(domain), "nice": False, "zero": False}} if domain else {}
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        **scale,
        **({"axis": axis} if axis else {}),
    }


def ratios(field: str, title: str | None, reach: float) -> Spec:
    """A logarithmic axis from 1 / `reach` to `reach`, with 1 in its middle."""
    step = max((s for s in (1.02, 1.05, 1.1, 1.25, 1.5, 2, 4, 10) if s * s <= reach), default=1)
    ticks = [step**n for n in range(-2, 3) if step ** abs(n) <= reach]
    axis = amount(field, title, values=sorted(set(ticks)), format=".3~r", labelOverlap=False)
    return axis | {"scale": {"type": "log", "domain": [1 / reach, reach], "nice": False}}


def category(field: str, title: str | None, order: Sequence[Any], **axis: Any) -> Spec:
    scale = {"domain": list(order)}
    return {
        "field": field,
        "type": "nominal",
        "title": title,
        "scale": scale,
        **({"axis": axis} if axis else {}),
    }


def wrapping(letters: int) -> str:
    """A `labelExpr` that breaks a label into lines of at most so many letters."""
    pattern = json.dumps(_line(letters))
    return f"split(trim(replace(datum.label, regexp({pattern}, 'gu'), '$&\\n')), '\\n')"


def wrapped(text: str, letters: int) -> list[str]:
    """The lines that `wrapping` makes, for working out the room that they need."""
    return [line.strip() for line in re.findall(_line(letters), text)] or [""]


def rows_height(labels: Sequence[str], letters: int, least: int = 28) -> int:
    """The height of an axis of categories on which no wrapped label touches the next."""
    return len(labels) * max(least, 6 + 13 * max(len(wrapped(one, letters)) for one in labels))


def _line(letters: int) -> str:
    return rf".{{1,{letters}}}(?:\s+|$)|.{{{letters}}}"


def keyed(field: str, looks: Mapping[str, Any], *, legend: bool | Spec = True) -> Spec:
    """A colour or shape for each value of a field."""
    scale = {"domain": list(looks), "range": list(looks.values())}
    shown = {} if legend is True else {"legend": legend or None}
    return {"field": field, "type": "nominal", "title": None, "scale": scale, **shown}


def condition_colours(results: Results, names: Sequence[str]) -> dict[str, str]:
    """By label. A condition has the same colour in every figure of its study."""
    every = dict.fromkeys([*names_of(results.data), *names])
    taken = {_BUILT_IN_COLOURS.get(name) for name in every}
    free = cycle(one for one in (BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY) if one not in taken)
    colours = {name: _BUILT_IN_COLOURS.get(name) or next(free) for name in every}
    return {label(results, name): colours[name] for name in names}


def by_condition(results: Results, names: Sequence[str], *, legend: bool = True) -> Spec:
    return keyed("condition", condition_colours(results, names), legend=legend)


def tips(**fields: str | tuple[str, str]) -> list[Spec]:
    """Field names to titles, or to a title and a number format."""
    return [
        {"field": field, "title": about, "type": "nominal"}
        if isinstance(about, str)
        else {"field": field, "title": about[0], "format": about[1], "type": "quantitative"}
        for field, about in fields.items()
    ]


def rate_range(*columns: Any) -> tuple[float, float]:
    """The twentieths that enclose these rates with a little room, within 0 to 1."""
    known = np.concatenate([np.asarray(column, float).ravel() for column in columns])
    known = known[np.isfinite(known)]
    if not len(known):
        return 0, 1
    return max(floor(known.min() * 20 - 0.2) / 20, 0), min(ceil(known.max() * 20 + 0.2) / 20, 1)


def padded_range(table: pd.DataFrame) -> tuple[float, float]:
    """What encloses each `value`, `low` and `high`, with a little room.

    Where no interval gives the scale it reaches zero, or the least difference would look large.
    """
    ends = table[["value", "low", "high"]].to_numpy(float)
    ends = np.append(ends, [0] if np.isnan(ends[:, 1]).all() else [])
    low, high = float(ends[np.isfinite(ends)].min()), float(ends[np.isfinite(ends)].max())
    room = 0.08 * (high - low) or 0.1 * abs(high) or 0.1
    return low - room * (low != 0), high + room * (high != 0 or low == 0)


def box(sample: pd.Series) -> dict[str, float]:
    """Tukey's: whiskers reach the furthest values within 1.5 interquartile ranges."""
    known = sample.to_numpy(float)
    known = known[~np.isnan(known)]
    q1, median, q3 = np.quantile(known, [0.25, 0.5, 0.75])
    inside = known[
        (known >= q1 - 1.5 * (q3 - q1) - 1e-12) & (known <= q3 + 1.5 * (q3 - q1) + 1e-12)
    ]
    whiskers = {"bottom": min(inside.min(), q1), "top": max(inside.max(), q3)}
    return {"q1": q1, "median": median, "q3": q3, "n": len(sample), **whiskers}


def box_layers(
    boxes: pd.DataFrame, x: Spec, y: Spec, colour: Spec, *, size: float = 20, shift: float = 0
) -> list[Spec]:
    tooltip = tips(
        n="Values",
        median=("Median", ".3f"),
        q1=("Lower quartile", ".3f"),
        q3=("Upper quartile", ".3f"),
    )
    at, data = {"xOffset": shift}, values(boxes[boxes["n"] >= LEAST_FOR_BOX])
    return [
        layer(
            data, "rule", {"color": INK, **at}, x=x, y=y | {"field": "bottom"}, y2={"field": "top"}
        ),
        layer(
            data,
            "bar",
            {"size": size, "stroke": INK, "strokeWidth": 0.8, **at},
            x=x,
            y=y | {"field": "q1"},
            y2={"field": "q3"},
            color=colour,
            tooltip=tooltip,
        ),
        layer(
            data,
            "tick",
            {"size": size, "color": INK, "thickness": 1.8, "opacity": 1, **at},
            x=x,
            y=y | {"field": "median"},
        ),
    ]


def mean_layers(means: pd.DataFrame, x: Spec, y: Spec, *, shift: float = 0) -> list[Spec]:
    """A diamond for each `mean`, on a line from `low` to `high` where there is one."""
    tooltip = tips(mean=("Mean", ".3f"), low=("95% interval from", ".3f"), high=("to", ".3f"))
    diamond = {
        "shape": "diamond",
        "filled": True,
        "size": 60,
        "color": INK,
        "opacity": 1,
        "xOffset": shift,
    }
    line = {"color": INK, "strokeWidth": 1.6, "xOffset": shift}
    return [
        layer(
            means.dropna(subset="low"),
            "rule",
            line,
            x=x,
            y=y | {"field": "low"},
            y2={"field": "high"},
        ),
        layer(
            means.dropna(subset="mean"),
            "point",
            diamond,
            x=x,
            y=y | {"field": "mean"},
            tooltip=tooltip,
        ),
    ]


def guide(channel: str, value: float, colour: str = GREY) -> Spec:
    style = {"color": colour, "strokeDash": [4, 3], "strokeWidth": 1.2}
    return layer(
        [{"at": value}], "rule", style, **{channel: {"datum": value, "type": "quantitative"}}
    )
