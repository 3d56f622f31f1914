"""Reading time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from studyapp.analysis.data import Array, StudyData
from studyapp.analysis.design import Panel
from studyapp.analysis.inference.interval import Interval
from studyapp.analysis.measures.ai_use import reader_ratios
from studyapp.analysis.measures.rates import Rate
from studyapp.analysis.method import Method


@dataclass(frozen=True, eq=False)
class Timing:
    """Minutes for the whole set: a reader's mean for an image, times the number of images."""

    minutes: dict[str, Array]  # by condition, for every reader of the study
    means: dict[str, Interval]
    change: Interval | None


def timing(data: StudyData, panel: Panel, method: Method) -> Timing | None:
    readers = list(panel.readers)
    draw = method.draw([panel.readers], 1, len(data.readers))
    minutes, means = {}, {}
    for one in panel.sets:
        whole = np.full(len(one.readings), 60 / len(data.images))
        rate = reader_ratios(data, one.readings, seconds_to_finish(data, one.readings), whole)
        if np.isfinite(rate.value[readers, 0]).any():
            minutes[one.condition] = rate.value[:, 0]
            own = Rate(rate.value[readers], rate.base[readers])
            means[one.condition] = method.mean(own, draw, is_share=False)
    if not means:
        return None
    change = None
    if len(means) == 2:
        before, after = means.values()
        change = (after - before).interval()
        if method.is_published:
            samples = [values[readers][np.isfinite(values[readers])] for values in minutes.values()]
            change = change._replace(p=float(scipy.stats.ranksums(samples[0], samples[1]).pvalue))
    return Timing(minutes, {key: mean.interval() for key, mean in means.items()}, change)


def seconds_to_finish(data: StudyData, readings: pd.DataFrame) -> Array:
    """Each reading's seconds, with those of the pass before the reveal if there was one."""
    in_order = data.all_readings.sort_values("pass", kind="stable")
    so_far = in_order.groupby(["reader", "stage", "image"])["seconds"].cumsum(skipna=False)
    return so_far[readings.index].to_numpy()


def time_cost(runs: pd.DataFrame, *, with_p: bool) -> pd.DataFrame:
    """Pearson's r between a group's score and the time that its members took together."""
    rows = []
    for metric in ("precision", "recall"):
        known = runs[runs["k"] > 1][["minutes", metric]].dropna()
        if len(known) > 2 and (np.ptp(known.to_numpy(), axis=0) > 1e-6).all():
            x, y = known.to_numpy(float).T
            (of_x, of_both), (_, of_y) = np.cov(x, y)
            r, slope = of_both / np.sqrt(of_x * of_y), of_both / of_x
            # Only here, as scipy.stats takes a third of a second to load.
            p = scipy.stats.linregress(x, y).pvalue if with_p else np.nan
            rows.append((metric, len(known), r, p, slope, y.mean() - slope * x.mean()))
    return pd.DataFrame(rows, columns=["metric", "groups", "r", "p", "slope", "intercept"])
