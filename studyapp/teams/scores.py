"""F1 and count error over cases, with intervals by the jackknife over cases."""

from collections.abc import Callable, Mapping
from typing import TypedDict

import numpy as np
from scipy.special import expit, logit, stdtrit

from studyapp.analysis.data import Array
from studyapp.analysis.inference.interval import LEVEL
from studyapp.analysis.inference.minimum_sizes import LEAST_CASES
from studyapp.analysis.matching.scoring import Counts
from studyapp.analysis.measures.rates import f_score

ByCase = Mapping[str, Counts]
# From rows of tp, fp, fn, absolute count error and cases, each a sum over some cases.
Measure = Callable[[Array], Array]


class Estimate(TypedDict):
    """A value with its interval. None where it is undefined, or no interval can be given."""

    value: float | None
    low: float | None
    high: float | None


def f1(sums: Array) -> Array:
    return f_score(sums[:, 0], sums[:, 1], sums[:, 2])


def count_error(sums: Array) -> Array:
    return sums[:, 3] / np.maximum(sums[:, 4], 1)


def _left_out(measure: Measure, counts: ByCase, cases: list[str]) -> Array:
    """The measure on all the cases, and then without each."""
    each = [counts[case] for case in cases]
    rows = np.reshape([(c.tp, c.fp, c.fn, abs(c.fp - c.fn), 1) for c in each], (-1, 5))
    return measure(np.vstack([rows.sum(axis=0), rows.sum(axis=0) - rows]).astype(float))


def _estimate(values: Array) -> Estimate:
    value, rest = float(values[0]), values[1:]
    if np.isnan(value):
        return {"value": None, "low": None, "high": None}
    # If all cases agree, the interval would have no width, so none is given.
    if len(rest) < LEAST_CASES or not np.ptp(rest) > 1e-12:
        return {"value": value, "low": None, "high": None}
    margin = float(stdtrit(len(rest) - 1, (1 + LEVEL) / 2) * np.sqrt((len(rest) - 1) * rest.var()))
    return {"value": value, "low": value - margin, "high": value + margin}


def estimate(measure: Measure, counts: ByCase) -> Estimate:
    """Estimates a measure. F1's interval is on the logit scale, to hold its level on few cases."""
    plain = _estimate(_left_out(measure, counts, sorted(counts)))
    value, low = plain["value"], plain["low"]
    if value is None or low is None:
        return plain
    if measure is not f1:
        return plain | {"low": max(low, 0)}
    margin = (value - low) / (value * (1 - value))
    low, high = expit(logit(value) + np.array([-margin, margin])).tolist()
    return {"value": value, "low": low, "high": high}


def difference(measure: Measure, first: ByCase, second: ByCase) -> Estimate:
    """Estimates the first less the second, on the cases that both have."""
    cases = sorted(first.keys() & second.keys())
    values = _left_out(measure, first, cases) - _left_out(measure, second, cases)
    return _estimate(values)
