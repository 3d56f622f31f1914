"""What the figures of readers and groups draw from."""

import pandas as pd

from studyapp.analysis.results import Results
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.vega import Spec

K_AXIS = "Readers in the vote"


def last_runs(results: Results) -> pd.DataFrame:
    return results.runs[results.runs["condition"] == results.conditions[-1]]


def means_of(results: Results, metric: str, *, control: bool = False) -> pd.DataFrame:
    table = results.control_groups if control else results.groups
    return table.loc[table["metric"] == metric, ["k", "condition", "mean", "low", "high"]]


def in_last_condition(results: Results) -> str:
    return c.within(results, results.conditions[-1])


def rate_axis(metric: str, *columns: object) -> Spec:
    axis = p.amount(metric, w.METRICS[metric], p.rate_range(*columns), tickCount=6)
    axis["scale"]["padding"] = 6
    return axis
