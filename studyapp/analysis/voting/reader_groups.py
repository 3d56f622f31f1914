"""Which groups of readers are voted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import ceil, comb

import numpy as np

from studyapp.analysis.data import Array

PUBLISHED_RUNS = 100
FEW_GROUPS = 1000
# Groups vary less as k grows, so a fixed total of members keeps the sampling error about even.
MEMBERS_IN_ALL = 6000
LEAST_SAMPLE = 100
# Larger groups score nearly alike, and voting each size would be most of a large study's work.
EVERY_SIZE_TO, LARGEST_GROUP, _STEP_BEYOND = 99, 299, 50

Pool = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Draw:
    """Groups of k distinct readers, each from within one pool."""

    k: int
    pools: tuple[Pool, ...]
    members: Array  # group × reader
    pool_of_group: Array
    is_sample: bool

    @property
    def readers(self) -> Pool:
        return union(self.pools)


def group_sizes(readers: int) -> list[int]:
    """The odd sizes that are voted among so many readers, the largest always included."""
    odd = range(1, min(readers, LARGEST_GROUP) + 1, 2)
    beyond = range(EVERY_SIZE_TO, LARGEST_GROUP, _STEP_BEYOND)
    return [k for k in odd if k <= EVERY_SIZE_TO or k in beyond or k == odd[-1]]


def union(pools: Sequence[Pool]) -> Pool:
    return tuple(sorted(reader for pool in pools for reader in pool))


def draw_enough(pools: Sequence[Pool], k: int, readers: int, rng: np.random.Generator) -> Draw:
    """Every group where they are few, or else a sample in which all readers occur equally often."""
    wanted = max(MEMBERS_IN_ALL // k, LEAST_SAMPLE)
    chosen, is_sample = [], False
    for pool in pools:
        if k == 1 or comb(len(pool), k) <= max(wanted, FEW_GROUPS):
            chosen.append(np.array(list(combinations(pool, k))))
        else:
            per_shuffle = len(pool) // k
            shuffles = rng.permuted(np.tile(pool, (ceil(wanted / per_shuffle), 1)), axis=1)
            chosen.append(shuffles[:, : per_shuffle * k].reshape(-1, k))
            is_sample = True
    return _draw(pools, k, readers, chosen, is_sample)


def draw_singles(pool: Pool, readers: int) -> Draw:
    return _draw([pool], 1, readers, [np.array(pool)[:, None]], is_sample=False)


def draw_hundred(pools: Sequence[Pool], k: int, readers: int, rng: np.random.Generator) -> Draw:
    """As Gu et al.: 100 independent runs. A pool is chosen in proportion to its size."""
    if k == 1:
        return draw_enough(pools, k, readers, rng)
    sizes = np.array([len(pool) for pool in pools])
    runs = rng.multinomial(PUBLISHED_RUNS, sizes / sizes.sum())
    chosen = [
        rng.permuted(np.tile(pool, (count, 1)), axis=1)[:, :k]
        for pool, count in zip(pools, runs, strict=True)
    ]
    return _draw(pools, k, readers, chosen, is_sample=True)


def _draw(
    pools: Sequence[Pool], k: int, readers: int, chosen: list[Array], is_sample: bool
) -> Draw:
    groups_of_k = np.concatenate(chosen)
    members = np.zeros((len(groups_of_k), readers), bool)
    np.put_along_axis(members, groups_of_k, True, axis=1)
    pool_of_group = np.repeat(np.arange(len(pools)), [len(groups) for groups in chosen])
    return Draw(k, tuple(pools), members, pool_of_group, is_sample)
