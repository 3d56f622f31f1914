"""The Obuchowski–Rockette test for random readers and cases, with Hillis's degrees of freedom."""

from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from studyapp.analysis.data import Array
from studyapp.analysis.inference.interval import LEVEL


class Test(NamedTuple):
    first: float
    second: float
    difference: float
    low: float
    high: float
    standard_error: float
    f: float
    ddf: float
    p: float
    error_variance: float
    cov1: float
    cov2: float
    cov3: float


def obuchowski_rockette(figures: Array, covariance: Array) -> Test:
    """Tests `figures`, which is 2 conditions × readers. `covariance` is of them, flattened."""
    readers = figures.shape[1]
    same_condition = np.kron(np.eye(2), np.ones((readers, readers))).astype(bool)
    same_reader = np.kron(np.ones((2, 2)), np.eye(readers)).astype(bool)
    error, cov1, cov2, cov3 = (
        float(covariance[(same_condition == condition) & (same_reader == reader)].mean())
        for condition, reader in ((True, True), (False, True), (True, False), (False, False))
    )
    first, second = map(float, figures.mean(axis=1))
    interaction = float(np.var(figures[1] - figures[0], ddof=1)) / 2
    denominator = interaction + readers * max(cov2 - cov3, 0)
    difference, spread = second - first, sqrt(2 * denominator / readers)
    if spread < 1e-10:
        spread = nan
    f = (difference / spread) ** 2
    ddf = denominator**2 * (readers - 1) / interaction**2 if interaction > 1e-20 else inf
    half = float(special.stdtrit(ddf, (1 + LEVEL) / 2)) * spread
    p = float(2 * special.stdtr(ddf, -sqrt(f)))
    low, high = difference - half, difference + half
    return Test(first, second, difference, low, high, spread, f, ddf, p, error, cov1, cov2, cov3)


def jackknife_covariance(without_case: Array) -> Array:
    """The figures' covariance, from condition × reader × the figure without each case."""
    cases = without_case.shape[-1]
    return np.cov(without_case.reshape(-1, cases), ddof=0) * (cases - 1)
