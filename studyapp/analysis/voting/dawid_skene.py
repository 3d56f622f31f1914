"""Dawid and Skene's (1979) vote for two classes: each reader's errors are learned without truth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from studyapp.analysis.data import Array

_TINY = 1e-10


@dataclass(frozen=True)
class DawidSkene:
    prevalence: float
    sensitivity: Array
    specificity: Array

    def probability(self, marked: Array, read: Array) -> Array:
        """Each candidate's chance of being true. Both arguments are reader × candidate."""
        return self._from_calls(marked, read & ~marked)

    def _from_calls(self, yes: Array, no: Array) -> Array:
        sensitivity, specificity, prevalence = (
            np.clip(share, _TINY, 1 - _TINY)
            for share in (self.sensitivity, self.specificity, self.prevalence)
        )
        for_it = np.log(sensitivity / (1 - specificity)) @ yes
        against = np.log(specificity / (1 - sensitivity)) @ no
        return expit(np.log(prevalence / (1 - prevalence)) + for_it - against)


def fit_dawid_skene(
    marked: Array, read: Array, *, prior_count: float = 0.5, steps: int = 100
) -> DawidSkene:
    """Fits by EM. `prior_count` keeps a reader who has not erred yet from holding a veto."""

    def share(yes: Array, whole: Array) -> Array:
        return (yes + prior_count + _TINY) / (whole + 2 * (prior_count + _TINY))

    belief = marked.sum(axis=0) / read.sum(axis=0)
    yes, no = marked.astype(float), (read & ~marked).astype(float)
    for _ in range(steps):
        hits, misses = yes @ belief, no @ belief
        false, rejections = yes @ (1 - belief), no @ (1 - belief)
        model = DawidSkene(
            float(share(belief.sum(), np.array(len(belief)))),
            share(hits, hits + misses),
            share(rejections, rejections + false),
        )
        before, belief = belief, model._from_calls(yes, no)
        if np.abs(belief - before).max(initial=0) < 1e-8:
            break
    return model
