"""How readers used the AI, and how long they took (Gu et al., Figure 6)."""

import numpy as np
import pandas as pd

from studyapp.analysis.results import Results
from studyapp.domain.sensitivity import SENSITIVITIES
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.csv_tables import reader_minutes
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.vega import Figure, Spec

_MOST_NAMES, _MOST_BINS = 30, 20
_BLUES = ("#C6DBEF", "#9ECAE1", "#5BA3D0", "#2171B5", "#08306B")


def use_figures(results: Results) -> list[Figure]:
    if not (use := results.ai_use):
        return []
    readers = use.readers
    if results.method.is_published:
        analysed = results.participants.query("status == 'analysed'")["reader"]
        readers = readers[readers["reader"].isin(analysed)]
    found = [
        _bars(
            results,
            readers,
            "activation_rate",
            "6a",
            "AI activation rate",
            "Images with the AI switched on",
            "The share of their images on which each reader switched the AI on at least once.",
        ),
        _bars(
            results,
            readers,
            "active_time_share",
            "6b",
            "AI active time",
            "Reading time with the AI on",
            "The share of each reader's reading time during which the AI was on.",
        ),
        *_switching(results, readers, use.periods),
        _sensitivities(
            results, use.sensitivities[use.sensitivities["reader"].isin(readers["reader"])]
        ),
        _bars(
            results,
            readers,
            "card_rate",
            "6f",
            "Evidence card activation rate",
            "Boxes whose card was opened",
            "The share of the boxes shown to each reader whose evidence card they opened.",
        ),
        _card_times(results, use.cards[use.cards["reader"].isin(readers["reader"])]),
    ]
    figures = [one for one in found if one]
    for figure in figures if len(results.ai_use_by_condition) > 1 else ():
        figure["caption"] = (
            f"{w.capital(c.within(results, c.with_the_ai(results)))}. {figure['caption']}"
        )
    return figures


def _reader_axis(names: list[str], every: int) -> tuple[Spec, Spec]:
    """And the style of a bar. Names that would not fit are left to the tooltips."""
    named = len(names) <= _MOST_NAMES
    upright = len(names) * (max(map(len, names)) * 6.5 + 6) <= p.HALF
    x = p.category(
        "reader",
        "Reader" if named else f"Readers (n = {every})",
        names,
        labels=named,
        ticks=False,
        labelPadding=4,
        labelAngle=0 if upright else -90,
        labelFontSize=11 if len(names) <= 20 else 8,
    )
    return x, {"size": 34} if len(names) < 7 else {}


def _bars(
    results: Results,
    readers: pd.DataFrame,
    column: str,
    paper: str,
    title: str,
    axis: str,
    caption: str,
) -> Figure | None:
    table = readers[["reader", column]].dropna().sort_values(column, ascending=False, kind="stable")
    if table.empty:
        return None
    every, (table, note) = len(table), p.of_some_readers(table)
    # For a click to lead to those marks.
    table = table.assign(condition=c.label(results, c.with_the_ai(results)))
    x, style = _reader_axis(list(table["reader"]), every)
    y = p.amount(column, axis, (0, max(1, table[column].max())), format=".0%")
    bars = p.layer(
        table,
        "bar",
        {"color": p.BLUE, **style},
        x=x,
        y=y,
        tooltip=p.tips(reader="Reader", **{column: (axis, ".1%")}),
    )
    return p.figure(results, column.replace("_", "-"), title, caption + note, bars, paper=paper)


def _switching(results: Results, readers: pd.DataFrame, periods: pd.DataFrame) -> list[Figure]:
    ranked = readers[
        readers["reader"].isin(periods["reader"].unique()) & (readers["active_time_share"] > 0)
    ]
    ranked = ranked.sort_values("active_time_share", kind="stable")
    figures = []
    for row, paper, word in list(zip((-1, 0), ("6c", "6d"), ("most", "least"), strict=True))[
        : len(ranked)
    ]:
        reader, share = ranked[["reader", "active_time_share"]].iloc[row]
        own = _visible(periods[periods["reader"] == reader])
        table = own.assign(
            state=np.where(own["ai_on"], "On", "Off"), start=own["start"] / 60, end=own["end"] / 60
        )
        bars = p.layer(
            table,
            "bar",
            {"height": 22, "binSpacing": 0},
            x=p.amount("start", "Reading time (minutes)", (0, table["end"].max()), tickCount=6),
            x2={"field": "end"},
            y=p.category("state", "Show AI", ["On", "Off"], ticks=False, labelPadding=5),
            color=p.keyed("state", {"On": p.BLUE, "Off": p.GREY}, legend=False),
            tooltip=p.tips(
                image="Image",
                state="Show AI",
                start=("From minute", ".2f"),
                end=("To minute", ".2f"),
            ),
        )
        caption = (
            f"Reader {reader}, who of those who used the AI had it on {word}: {w.percent(share)} "
            "of the time."
        )
        title = f"The AI switch, where it was on {word}"
        figures.append(
            p.figure(
                results, f"ai-switch-{word}", title, caption, bars | {"height": 70}, paper=paper
            )
        )
    return figures


def _visible(periods: pd.DataFrame) -> pd.DataFrame:
    """Of too many to tell apart, those that hold evenly spaced moments, each until the next."""
    if len(periods) <= p.MOST_IN_A_ROW:
        return periods
    edges = np.linspace(0, periods["end"].max(), p.MOST_IN_A_ROW + 1)
    holding = periods.iloc[periods["end"].searchsorted((edges[:-1] + edges[1:]) / 2)]
    return holding.assign(start=edges[:-1], end=edges[1:])


def _sensitivities(results: Results, used: pd.DataFrame) -> Figure | None:
    bars = sorted(set(used["threshold"][np.isfinite(used["threshold"])]), reverse=True)
    if not 0 < len(bars) <= len(_BLUES):
        return None
    names = dict(zip(used["threshold"], used["sensitivity"], strict=True))
    levels = [names[bar] for bar in bars]
    levels = list(SENSITIVITIES) if set(levels) <= set(SENSITIVITIES) else levels
    colours = {"off": p.PALE} | dict(zip(levels, _BLUES[-len(levels) :], strict=True))
    table = used[used["sensitivity"].isin(colours)].drop(columns="threshold")
    rank = table["sensitivity"].map(list(colours).index)
    table = table.assign(rank=rank, condition=c.label(results, c.with_the_ai(results)))
    usual = (table["rank"] * table["images"]).groupby(table["reader"]).sum() / table.groupby(
        "reader"
    )["images"].sum()
    order, note = p.of_some_readers(
        usual.sort_values(ascending=False, kind="stable").reset_index(name="usual")
    )
    x, style = _reader_axis(list(order["reader"]), len(usual))
    stacked = p.layer(
        table[table["reader"].isin(order["reader"])],
        "bar",
        style,
        x=x,
        y=p.amount("images", "Images", tickMinStep=1),
        color=p.keyed(
            "sensitivity", colours, legend={"columnPadding": 5, "symbolSize": 70, "labelOffset": 2}
        ),
        order={"field": "rank", "sort": "descending"},
        tooltip=p.tips(reader="Reader", sensitivity="Sensitivity", images="Images"),
    )
    caption = "Each reader's images, by the highest sensitivity that they had while the AI was on."
    return p.figure(
        results, "ai-sensitivity", "AI sensitivity", caption + note, stacked, paper="6e"
    )


def _card_times(results: Results, cards: pd.DataFrame) -> Figure | None:
    if cards.empty:
        return None
    longest = cards["seconds"].max() + 1e-6
    # Every width that the chart may choose for its bars is a multiple of this.
    step = 10 ** np.floor(np.log10(longest / _MOST_BINS))
    middles = (np.floor(cards["seconds"] / step + 1e-9) + 0.5) * step
    openings = {
        "aggregate": "sum",
        "field": "openings",
        "type": "quantitative",
        "title": "Openings",
    }
    bars = p.layer(
        middles.value_counts().sort_index().reset_index(name="openings"),
        "bar",
        {"color": p.BLUE},
        x=p.amount(
            "seconds",
            "Time on the card (seconds)",
            format="~g",
            labelSeparation=8,
            labelOverlap="parity",
        )
        | {"bin": {"maxbins": _MOST_BINS, "extent": [0, longest]}},
        y=openings | {"axis": {"tickMinStep": 1}},
        tooltip=[openings],
    )
    caption = f"How long each of {w.counted(len(cards), 'opening')} of an evidence card lasted."
    return p.figure(
        results, "card-time", "Evidence card activation time", caption, bars, paper="6g"
    )


def time_figures(results: Results) -> list[Figure]:
    table = reader_minutes(results)
    if table.empty:
        return []
    keys = list(dict.fromkeys(table["condition"]))
    table["condition"] = table["condition"].map(c.labels_of(results.data))
    x = p.category("condition", None, [c.label(results, key) for key in keys])
    y = p.amount("minutes", "Time for all images (minutes)")
    boxes = pd.DataFrame(
        {"condition": key, **p.box(rows["minutes"])} for key, rows in table.groupby("condition")
    )
    layers = p.box_layers(
        boxes, x, y, p.by_condition(results, keys, legend=False), size=36, shift=-10
    )
    has_boxes = boxes["n"].max() >= p.LEAST_FOR_BOX
    dots = {"size": 22, "color": p.INK, "opacity": 0.5, "xOffset": 24 if has_boxes else 0}
    table, note = p.of_some_readers(table)
    layers.append(
        p.layer(
            table,
            "circle",
            dots,
            x=x,
            y=y,
            tooltip=p.tips(reader="Reader", minutes=("Minutes", ".1f")),
        )
    )
    caption = "Dots are readers." + (" Boxes span the quartiles." if has_boxes else "") + note
    return [
        p.figure(results, "reading-time", "Reading time", caption, {"layer": layers}, paper="6h")
    ]
