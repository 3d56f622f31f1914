"""The two methods of analysis, and all that differs between them in the numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from studyapp.analysis import METHODS
from studyapp.analysis.inference.bootstrap import bootstrap_mean
from studyapp.analysis.inference.interval import Estimate
from studyapp.analysis.inference.jackknife import jackknife_mean
from studyapp.analysis.inference.minimum_sizes import LARGEST_K, READERS_NEEDED
from studyapp.analysis.matching.marks_to_truth import Rule
from studyapp.analysis.measures.rates import Rate
from studyapp.analysis.voting.reader_groups import Draw, Pool, draw_enough, draw_hundred
from studyapp.domain.errors import InputError


@dataclass(frozen=True)
class Method:
    name: str = "recommended"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise InputError(f'There is no method "{self.name}". Use {" or ".join(METHODS)}.')
        if self.seed < 0:
            raise InputError(f"The seed is {self.seed}. Give a whole number from 0 up.")

    @property
    def is_published(self) -> bool:
        return self.name == "published"

    @property
    def rule(self) -> Rule:
        return "any" if self.is_published else "one_to_one"

    def draw(self, pools: Sequence[Pool], k: int, readers: int) -> Draw:
        choose = draw_hundred if self.is_published else draw_enough
        return choose(pools, k, readers, np.random.default_rng([self.seed, k]))

    def pools_for(self, pools: Sequence[Pool], k: int) -> tuple[Pool, ...]:
        """The pools to draw from. One too small for an interval goes if the others then get one."""
        usable = tuple(pool for pool in pools if len(pool) >= k)
        if self.is_published or k not in READERS_NEEDED:
            return usable
        return tuple(pool for pool in usable if len(pool) >= READERS_NEEDED[k]) or usable

    def needs_cases(self, k: int) -> bool:
        """Whether the interval of a mean over groups of k takes each case's counts."""
        return not self.is_published and k <= LARGEST_K

    def mean(self, rate: Rate, draw: Draw, *, is_share: bool = True) -> Estimate:
        if self.is_published:
            return bootstrap_mean(rate.value[:, 0], self.seed, (draw.k, *draw.readers))
        return jackknife_mean(rate, draw, is_share=is_share)
