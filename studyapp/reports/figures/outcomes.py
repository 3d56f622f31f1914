"""Counts and other numbers case by case, Bland–Altman plots, and what became of the grades.

A datum with a `unit` leads, on the Results page, to its case.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from studyapp.analysis.outcomes.types import COUNT, TRUTH, Question
from studyapp.analysis.results import Results
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.across_conditions import is_by_name
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.conditions import condition_figures
from studyapp.reports.figures.vega import Figure, Spec
from studyapp.reports.outcome_answers import advice_across, question_across

_MOST_NAMES, _MOST_CROSSINGS = 45, 20
# Each unit takes three marks in each condition's panel.
_MOST_UNITS, _MOST_DOTS, _MOST_ANSWERS = 300, 1000, 2000
# A report with more panels of answers has fewer marks in each.
_FULL_PANELS = 32
_COUNT_TICKS = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def outcome_figures(results: Results) -> list[Figure]:
    figures: list[Figure] = []
    for question in results.outcomes.questions.values():
        if is_by_name(results):
            name = w.slug(question.name)
            figures += condition_figures(
                results, f"outcome-{name}", question_across(results, question)
            )
            figures += condition_figures(
                results, f"advice-{name}", advice_across(results, question)
            )
        if question.is_numeric:
            figures += [*_by_case(results, question), *_bland_altman(results, question)]
        else:
            figures += [*_confusion(results, question), *_crossings(results, question)]
    return figures


def _figure(
    results: Results, question: Question, kind: str, title: str, caption: str, spec: Spec
) -> Figure:
    key = f"{kind}-{w.slug(question.name)}"
    if results.design.kind == "control" and kind != "crossings" and not is_by_name(results):
        caption += " Both arms read unaided first; only the control arm read unaided again."
    return p.figure(results, key, f"{question.label}: {title}", caption, spec, wide=True)


def _of(table: pd.DataFrame, question: Question) -> pd.DataFrame:
    return table[table["question"] == question.name]


def _unit(question: Question) -> str:
    return "case" if question.by_case else "image"


def _room(results: Results) -> float:
    """The share of its usual marks that a panel may have."""
    numeric = sum(question.is_numeric for question in results.outcomes.questions.values())
    return min(1, _FULL_PANELS / (numeric * results.outcomes.units["condition"].nunique()))


def _colour(results: Results, condition: str) -> str:
    return p.condition_colours(results, [condition])[c.label(results, condition)]


def _panel(title: str, layers: list[Spec], width: int, height: int) -> Spec:
    heading = {"text": p.wrapped(title, width // 6), "fontWeight": "bold", "frame": "group"}
    return {"title": heading, "layer": layers, "width": width, "height": height}


def _in_rows(panels: Sequence[Spec], across: int) -> Spec:
    return {"concat": list(panels), "columns": across}


def _value_axis(question: Question, field: str, title: str, values: pd.Series) -> Spec:
    """Counts are spaced by ln(1 + count), as they are analysed."""
    low, high = min(values.min(), 0), values.max()
    if question.kind != "count":
        margin = 0.03 * (high - values.min()) or 1
        return p.amount(field, title, (values.min() - margin, high + margin), tickCount=6)
    ticks = [tick for tick in _COUNT_TICKS if tick <= 1.2 * high + 1]
    axis = p.amount(field, title, (low - 0.15, 1.2 * high + 1), values=ticks, format=",d")
    axis["scale"]["type"] = "symlog"
    return axis


def _quantity(question: Question) -> str:
    area = f" in {question.area_mm2:g} mm²" if question.area_mm2 else ""
    return f"Count{area}" if question.kind == "count" else "Answer"


def _by_case(results: Results, question: Question) -> Iterator[Figure]:
    answers, unit = _of(results.outcomes.units, question), _unit(question)
    units = answers.groupby("unit").agg({"truth": "first", "value": "median"})
    units = units.assign(rank=units["truth"].fillna(units["value"])).sort_values(["rank", "value"])
    room = _room(results)
    every, units = len(units), p.thinned(units, max(round(_MOST_UNITS * room), _MOST_NAMES))
    answers = answers[answers["unit"].isin(units.index)]
    names, named = list(units.index), every <= _MOST_NAMES
    different = answers.drop_duplicates(["condition", "unit", "value"])["condition"].value_counts()
    has_dots = named and different.max() <= _MOST_ANSWERS * room
    spread = pd.concat(
        [answers["value"], units["truth"], pd.Series(question.cut_offs, dtype=float)]
    )
    y = _value_axis(question, "value", _quantity(question), spread)
    conditions, panels = list(answers.groupby("condition", sort=False)), []
    # Panels of a few units stand side by side, and each then needs its own labels.
    across = int(np.clip(p.FULL // (30 * len(names) + 70), 1, len(conditions)))
    width = (p.FULL + 70) // across - 70
    step = width / len(names)
    upright = max(map(len, names)) * 6.5 + 6 <= step
    for condition, own in conditions:
        is_labelled = across > 1 or condition == conditions[-1][0]
        x = p.category(
            "unit",
            f"{w.capital(w.counted(every, unit))}, from low to high" if is_labelled else None,
            names,
            labels=named and is_labelled,
            ticks=named,
            labelAngle=0 if upright else -45,
            labelExpr=p.wrapping(40),
        )
        colour = _colour(results, condition)
        layers = _answers_on_each(own, x, y, colour, step, w.capital(unit), has_dots)
        if question.has_truth:
            style = {"color": p.INK, "size": min(0.8 * step, 26), "thickness": 2, "opacity": 1}
            truth = units.dropna(subset="truth").reset_index()[["unit", "truth"]]
            tooltip = p.tips(unit=w.capital(unit), truth=("Truth", ".3~r"))
            layers.append(
                p.layer(truth, "tick", style, x=x, y=y | {"field": "truth"}, tooltip=tooltip)
            )
        layers = [*_cut_offs(question), *layers]
        panels.append(_panel(c.label(results, condition), layers, width, 125))
    caption = "Pale bars run from the lowest reader to the highest. " + (
        "Dots are readers, and larger where several gave the same answer."
        if has_dots
        else "Dots are the readers' median."
    )
    caption += " Black bars are the truth." * question.has_truth
    if question.cut_offs:
        caption += " A grade starts at each dashed line."
    caption += " The scale is that of ln(1 + count)." * (question.kind == "count")
    caption += p.thinned_note(len(units), every)
    spec = _in_rows(panels, across)
    yield _figure(results, question, "by-case", f"each {unit}", caption, spec)


def _answers_on_each(
    answers: pd.DataFrame, x: Spec, y: Spec, colour: str, step: float, unit: str, has_dots: bool
) -> list[Spec]:
    """The readers' range on each unit, with their answers or, where those are many, the median."""
    summary = answers.groupby(["unit"])["value"].agg(["min", "median", "max"]).reset_index()
    tooltip = p.tips(
        unit=unit, min=("Lowest", ".3~r"), median=("Median", ".3~r"), max=("Highest", ".3~r")
    )
    bar = {"color": colour, "opacity": 0.25, "strokeWidth": float(np.clip(step / 2, 0.8, 12))}
    ranges = p.layer(
        summary, "rule", bar, x=x, y=y | {"field": "min"}, y2={"field": "max"}, tooltip=tooltip
    )
    if not has_dots:
        style = {"color": colour, "size": 8 if len(summary) > _MOST_NAMES else 30, "opacity": 1}
        median = y | {"field": "median"}
        return [ranges, p.layer(summary, "circle", style, x=x, y=median, tooltip=tooltip)]
    dots = answers.groupby(["unit", "value"]).size().reset_index(name="given_by")
    size = {"field": "area", "type": "quantitative", "scale": None}
    return [
        ranges,
        p.layer(
            dots.assign(area=np.minimum(8 + 12 * dots["given_by"], 150)),
            "circle",
            {"color": colour, "opacity": 0.85},
            x=x,
            y=y,
            size=size,
            tooltip=p.tips(unit=unit, value=("Answer", ".3~r"), given_by="Readers"),
        ),
    ]


def _cut_offs(question: Question) -> Iterator[Spec]:
    for cut_off in question.grading.cut_offs:
        yield p.guide("y", cut_off.value, p.RED)
        yield _margin_note(cut_off.value, str(cut_off), p.RED)


def _margin_note(height: float, text: str, colour: str) -> Spec:
    style = {"align": "left", "dx": 4, "color": colour, "text": text, "fontSize": 10}
    at = {"x": {"value": "width"}, "y": {"datum": height, "type": "quantitative"}}
    return p.layer([{"at": height}], "text", style, **at)


def _paired(answers: pd.DataFrame, condition: str, against: str) -> pd.DataFrame:
    """Each answer in a condition, with the truth or the same reader's other answer as `other`."""
    own, keys = answers[answers["condition"] == condition], ["reader", "unit"]
    if against == TRUTH:
        return own.assign(other=own["truth"]).dropna(subset="other")
    others = answers[answers["condition"] == against][[*keys, "value"]]
    return own.merge(others.rename(columns={"value": "other"}), on=keys)


def _bland_altman(results: Results, question: Question) -> Iterator[Figure]:
    """Against the truth or, with none, against each reader's answer in the first condition."""
    outcomes, is_count = results.outcomes, question.kind == "count"
    answers, limits = _of(outcomes.units, question), _of(outcomes.limits, question)
    against = TRUTH if question.has_truth else answers["condition"].iloc[0]
    limits = limits[(limits["against"] == against) & ((limits["scale"] != "") == is_count)]
    if limits.empty:
        return
    forth, back = (np.log1p, np.expm1) if is_count else (np.asarray, np.asarray)
    as_drawn = np.exp if is_count else np.asarray
    points = pd.concat(_paired(answers, condition, against) for condition in limits["condition"])
    own, other = (forth(points[column].astype(float)) for column in ("value", "other"))
    points = points.assign(middle=back((own + other) / 2), gap=as_drawn(own - other))
    lines = as_drawn(limits[["low", "mean", "high"]].astype(float))
    other_name = "the truth" if question.has_truth else f"the answer {c.within(results, against)}"
    x = _value_axis(
        question,
        "middle",
        f"Mean of the two {'counts' if is_count else 'values'}",
        points["middle"],
    )
    y = _gap_axis(np.concatenate([points["gap"], np.ravel(lines)]), is_count)
    tooltip = p.tips(
        unit=w.capital(_unit(question)),
        value=("Answer", ".3~r"),
        other=(w.capital(other_name), ".3~r"),
    )
    panels, is_crowded, room = [], False, _room(results)
    for condition, heights in zip(limits["condition"], np.asarray(lines), strict=True):
        every = points[points["condition"] == condition][
            ["unit", "value", "other", "middle", "gap"]
        ]
        shown, shades = every.drop_duplicates(), {}
        style = {"color": _colour(results, condition), "size": 22, "opacity": 0.55}
        if len(shown) > _MOST_DOTS * room:
            shown, is_crowded = _one_on_each_spot(every, is_count, room), True
            style["opacity"] = 1
            shades["fillOpacity"] = {"field": "shade", "type": "quantitative", "scale": None}
        layers = [p.layer(shown, "circle", style, x=x, y=y, tooltip=tooltip, **shades)]
        panels.append(
            _panel(c.label(results, condition), [*layers, *_limits(heights, is_count)], 245, 190)
        )
    gap = (
        f"1 + a reader's count, divided by 1 + {other_name}"
        if is_count
        else f"A reader's answer less {other_name}"
    )
    caption = (
        f"{gap}. The solid line is the mean, and the dashed lines are the 95% limits of agreement. "
    )
    alike = "Answers that lie close" if is_crowded else f"Equal answers on one {_unit(question)}"
    caption += f"{alike} share a dot{', which is darker for more' * is_crowded}."
    if question.name == COUNT and len(results.data.equivocal):
        caption += " The dots take the truth as its sure cells; the lines allow for equivocal ones."
    yield _figure(
        results, question, "bland-altman", "Bland–Altman plot", caption, _in_rows(panels, 2)
    )


def _one_on_each_spot(dots: pd.DataFrame, is_count: bool, room: float) -> pd.DataFrame:
    """A spot is about as wide as a dot, so the cloud keeps its shape and every outlier."""
    places = dots[["middle", "gap"]].astype(float)
    if is_count:
        places = np.log(places + np.array([1, 0]))
    grid = np.array([50, 40]) * room**0.5
    spots = ((places - places.min()) / np.ptp(places, axis=0).clip(1e-9) * grid).round()
    many = spots.groupby(["middle", "gap"])["gap"].transform("size").to_numpy()
    shade = 0.15 + 0.85 * np.sqrt((many - 1) / many.max())
    return dots.assign(shade=shade)[~spots.duplicated().to_numpy()]


def _gap_axis(gaps: np.ndarray, is_ratio: bool) -> Spec:
    """Centred on no difference."""
    if not is_ratio:
        reach = 1.08 * float(np.nanmax(np.abs(gaps))) or 1
        return p.amount("gap", "Difference", (-reach, reach))
    return p.ratios("gap", "Ratio", 1.15 * float(np.exp(np.nanmax(np.abs(np.log(gaps))))))


def _limits(heights: Sequence[float], is_ratio: bool) -> Iterator[Spec]:
    digits = 1 if np.nanmax(np.abs(heights)) > 5 else 2
    for height, is_mean in zip(map(float, heights), (False, True, False), strict=True):
        if np.isfinite(height):
            line = p.guide("y", height, p.INK)
            line["mark"] |= {"strokeDash": [1, 0]} if is_mean else {}
            text = f"× {w.number(height, 2)}" if is_ratio else w.number(height, digits, signed=True)
            yield from (line, _margin_note(height, text, p.INK))


def _confusion(results: Results, question: Question) -> Iterator[Figure]:
    table, choices = _of(results.outcomes.confusion, question), question.choices
    if table.empty:
        return
    in_row = table.groupby(["condition", "truth"])["n"].transform("sum")
    table = table.assign(share=(table["n"] / in_row).fillna(0))
    table["shade"] = np.where(table["n"] > 0, 0.12 + 0.68 * table["share"], 0)
    table["verdict"] = np.where(table["truth"] == table["given"], "Right", "Wrong")
    side = int(np.clip(170 / len(choices), 30, 64))
    upright = max(len(word) for choice in choices for word in choice.split()) * 6.5 <= side
    across = {
        "labelExpr": p.wrapping(side // 6 if upright else 30),
        "labelAngle": 0 if upright else -45,
    }
    place = {
        "x": p.category("given", "Readers' answer", choices, ticks=False, labelPadding=5, **across),
        "y": p.category(
            "truth", "Truth", choices, ticks=False, labelPadding=5, labelExpr=p.wrapping(20)
        ),
        "tooltip": p.tips(
            truth="Truth", given="Answer", n="Answers", share=("Share of the row", ".0%")
        ),
    }
    fill = {
        "fill": p.keyed("verdict", {"Right": p.SKY, "Wrong": p.RED}, legend=False),
        "fillOpacity": {"field": "shade", "type": "quantitative", "scale": None},
    }
    panels = []
    for condition, own in table.groupby("condition", sort=False):
        layers = [
            p.layer(own, "rect", {"stroke": p.PALE}, **place, **fill),
            p.layer(own, "text", {"fontSize": 13}, **place, text={"field": "n", "format": ","}),
        ]
        height = p.rows_height(choices, 20, side)
        panels.append(_panel(c.label(results, str(condition)), layers, side * len(choices), height))
    caption = (
        "Numbers of answers, over all readers. The diagonal is right, and a darker cell holds more "
        "of its row."
    )
    spec = _in_rows(panels, max(p.FULL // (side * len(choices) + 50), 1))
    yield _figure(results, question, "confusion", "answers against the truth", caption, spec)


def _crossings(results: Results, question: Question) -> Iterator[Figure]:
    """For the main pair of conditions."""
    table, unit = _of(results.outcomes.crossings, question), _unit(question)
    if table.empty or question.kind != "grade":
        return
    first, second = table[["first", "second"]].iloc[0]
    table = table[(table["first"] == first) & (table["second"] == second)]
    shown = table.head(_MOST_CROSSINGS)
    labels = [
        f"{row.unit} (truth: {row.truth})" if row.truth else row.unit for row in shown.itertuples()
    ]
    bars = _crossing_bars(shown.assign(label=labels), results, question, first, second)
    looks = {"Became right": p.BLUE, "Became wrong": p.RED, "Changed": p.GREY}
    reach = int(shown[["up", "down"]].max().max())
    spec = p.layer(
        bars,
        "bar",
        {"height": 13},
        x=p.amount(
            "moved",
            "Readers who graded lower (left) or higher (right)",
            (-reach, reach),
            tickMinStep=1,
            labelExpr="abs(datum.value)",
        ),
        y=p.category(
            "label",
            None,
            labels,
            ticks=False,
            domain=False,
            labelPadding=8,
            labelExpr=p.wrapping(44),
        ),
        color=p.keyed(
            "outcome", {k: look for k, look in looks.items() if k in set(bars["outcome"])}
        ),
        tooltip=p.tips(unit=w.capital(unit), outcome="The grade", how_many="Readers"),
    )
    after, before = c.within(results, second), c.within(results, first)
    caption = f"Readers who gave another grade {after} than {before}."
    if len(table) > len(shown):
        caption += f" These are the {len(shown)} {unit}s, of {len(table):,}, with the most."
    size = {"width": 440, "height": p.rows_height(labels, 44, 19)}
    crossed = "that crossed a cut-off" if question.graded_from else "whose grade changed"
    middle = p.layer([{"at": 0}], "rule", {"color": p.INK}, x={"datum": 0, "type": "quantitative"})
    figure = _figure(
        results,
        question,
        "crossings",
        f"{unit}s {crossed}",
        caption,
        {"layer": [spec, middle], **size},
    )
    figure["units"] = list(shown["unit"])
    yield figure


def _crossing_bars(
    crossings: pd.DataFrame, results: Results, question: Question, first: str, second: str
) -> pd.DataFrame:
    """The readers of each unit, by which way their grade moved and what that made of it."""
    pairs = _paired(_of(results.outcomes.units, question), second, first)
    pairs = pairs[pairs["value"] != pairs["other"]].merge(crossings[["unit", "label"]])
    became = [pairs["value"] == pairs["truth"], pairs["other"] == pairs["truth"]]
    pairs = pairs.assign(
        way=np.sign(pairs["value"] - pairs["other"]),
        outcome=np.select(became, ["Became right", "Became wrong"], "Changed"),
    )
    bars = pairs.groupby(["unit", "label", "way", "outcome"]).size().reset_index(name="how_many")
    return bars.assign(moved=bars["way"] * bars["how_many"])
