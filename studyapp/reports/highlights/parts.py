"""What a highlight is made of."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from studyapp.analysis.inference.interval import Interval
from studyapp.analysis.outcomes.types import LOG
from studyapp.analysis.results import Results
from studyapp.domain.endpoints import SECONDS
from studyapp.reports import outcome_wording as o
from studyapp.reports import wording as w
from studyapp.reports.figures.small_charts import change_chart, level_chart
from studyapp.reports.figures.vega import Spec

CELL_MEASURES = ("recall", "precision")
RELIANCE_LABELS = {"rair": "Good advice taken (RAIR)", "rsr": "Bad advice resisted (RSR)"}
# What a reader must know of a change from unaided to aided, by the study's design.
CAVEATS = {
    "sequential": "This design cannot tell the AI from practice.",
    "reveal": "This design cannot tell the AI from a second look.",
    "control": "The control arm's change is taken off.",
    "crossover": "The change is net of practice.",
}
THREE = "for three times the reading"
_UNBOUNDED = ("mae", "bias", SECONDS)


class Number(TypedDict):
    label: str
    large: str  # such as "62.0% → 80.7%"
    detail: str  # the change, or the interval
    chart: Spec
    # What the chart shows beyond the other fields, for those who cannot see it.
    in_words: NotRequired[str]


class Highlight(TypedDict):
    id: str
    question: str
    sides: str  # what the arrow leads from and to
    numbers: list[Number]
    sentence: str
    caveat: str
    wide: NotRequired[bool]


def highlight(
    key: str,
    question: str,
    sentence: str,
    sides: str,
    numbers: list[Number],
    caveats: Sequence[str] = (),
) -> Highlight:
    caveat = " ".join(filter(None, caveats))
    return Highlight(
        id=key, question=question, sides=sides, numbers=numbers, sentence=sentence, caveat=caveat
    )


def arrow(*sides: str) -> str:
    return " → ".join(sides)


def label_of(results: Results, measure: str) -> str:
    return {
        "recall": f"{w.capital(results.data.settings.targets)} found (recall)",
        "precision": "Marks that were right (precision)",
        **RELIANCE_LABELS,
    }.get(measure) or o.measure_label(measure)


def extent(measure: str, by_name: Mapping[str, Interval]) -> str:
    values = [one.value for one in by_name.values()]
    return " to ".join(dict.fromkeys(o.value_text(measure, end(values)) for end in (min, max)))


def _level_chart(measure: str, by_name: Mapping[str, Interval]) -> Spec:
    top = None if measure.removesuffix(LOG) in _UNBOUNDED else 1
    return level_chart(by_name, top=top, form=".0%" if o.is_share(measure) else "~r")


def levels(
    label: str, measure: str, by_name: Mapping[str, Interval], chart: Spec | None = None
) -> Number:
    """One level with its interval, two with an arrow, or the range of more."""
    values, only, detail = [one.value for one in by_name.values()], next(iter(by_name.values())), ""
    large = arrow(*(o.value_text(measure, value) for value in values))
    if len(values) > 2:
        large = extent(measure, by_name)
    elif len(values) == 1 and not pd.isna(only.low):
        detail = f"95% CI {o.value_text(measure, only.low)} to {o.value_text(measure, only.high)}"
    chart = chart or _level_chart(measure, by_name)
    return Number(label=label, large=large, detail=detail, chart=chart)


def change(
    label: str,
    measure: str,
    before: Interval,
    after: Interval,
    tested: Interval,
    *,
    margin: float | None = None,
) -> Number:
    """The chart is of `tested`, the difference or ratio; without its interval, of the levels."""
    definition, chart = o.definition(measure), None
    is_ratio, factor = definition.scale == "ratio", 100 if o.is_share(measure) else 1
    if np.isfinite(tested[:3]).all() and (tested.low > 0 or not is_ratio):
        moved = int(tested.low > is_ratio) - int(tested.high < is_ratio)
        chart = change_chart(
            Interval(factor * tested.value, factor * tested.low, factor * tested.high),
            moved * definition.good_sign,
            is_ratio=is_ratio,
            margin=margin and factor * margin,
        )
    number = levels(label, measure, {"before": before, "after": after}, chart)
    if w.known(tested):
        number["detail"] = w.capital(o.difference_text(measure, tested, in_sentence=True))
    return number
