"""A panel that asks another reader only while the vote is open. It decides like a full vote."""

import numpy as np
import pandas as pd

from studyapp.analysis.candidates import Candidates
from studyapp.analysis.data import Array

_PANELS = 500
SIZES = (3, 5, 7, 9)


def reads_until_settled(votes: Array) -> Array:
    """How many votes, in order along the last axis, it takes to give either side a majority."""
    k = votes.shape[-1]
    yes, asked = np.zeros(votes.shape[:-1], np.int8), np.ones(votes.shape[:-1], np.int8)
    for turn in range(1, k):
        yes += votes[..., turn - 1]
        asked += (yes <= k // 2) & (turn - yes <= k // 2)
    return asked


def sequential_panels(found: Candidates, seed: int) -> pd.DataFrame:
    """The reads that are saved if a further reader reads only images with an undecided cell."""
    readers, rows = len(found.marked), []
    for k in (k for k in SIZES if k <= readers):
        rng = np.random.default_rng([seed, k])
        panels = rng.permuted(np.tile(np.arange(readers), (_PANELS, 1)), axis=1)[:, :k]
        least = k // 2 + 1
        reads = images = referred = raised = 0
        for image in range(found.read_images.shape[1]):
            able = panels[found.read_images[panels, image].all(axis=1)]
            cells = found.image == image
            votes = found.marked[:, cells][able.T].T  # cell × panel × turn
            if found.in_area is not None:
                votes &= found.in_area[:, cells][able.T].T.all(-1, keepdims=True)
            asked = reads_until_settled(votes)
            reads += asked.max(axis=0, initial=least).sum()
            images += len(able)
            referred += (asked > least).sum()
            raised += votes[..., :least].any(axis=-1).sum()
        if images:
            share = referred / raised if raised else np.nan
            rows.append((k, reads / images, 1 - reads / images / k, share))
    return pd.DataFrame(rows, columns=["k", "reads_per_image", "reads_saved", "cells_referred"])
