"""Rules other than the simple majority: other thresholds, skill weights and Dawid–Skene."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from studyapp.analysis.candidates import Candidates
from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.cell_map import CellMap
from studyapp.analysis.matching.marks_to_truth import SLACK_PX, Rule, truths_in_reach
from studyapp.analysis.matching.scope import Where
from studyapp.analysis.matching.subset_counts import count_selections, pooled_scores
from studyapp.analysis.measures.rates import CORRECTNESS
from studyapp.analysis.method import Method
from studyapp.analysis.voting.dawid_skene import fit_dawid_skene
from studyapp.analysis.voting.majority_vote import count_votes
from studyapp.analysis.voting.reader_groups import Pool
from studyapp.analysis.voting.skill_weighted import fit_weights, weighted_majority

FOLDS = 10
SMALL_GROUPS = (3, 5)


def learned_votes(found: Candidates, case: Array, is_true: Array) -> dict[str, Array]:
    """Decides each fold of cases by weights that were learned on the other folds.

    `is_true` is NaN for an equivocal cell, which says nothing of anyone's skill.
    """
    marked, read = found.marked, found.read
    weighted, latent = np.zeros((2, len(case)), bool)
    for fold in np.unique(case % FOLDS):
        held = case % FOLDS == fold
        known = ~held & ~np.isnan(is_true)
        weights = fit_weights(marked[:, known], read[:, known], is_true[known])
        weighted[held] = weighted_majority(marked[:, held], read[:, held], weights)
        model = fit_dawid_skene(marked[:, ~held], read[:, ~held])
        latent[held] = model.probability(marked[:, held], read[:, held]) > 0.5
    return {"Skill-weighted": weighted, "Dawid–Skene": latent}


def whole_panel_rules(
    data: StudyData, found: Candidates, rule: Rule, within: list[Where] | None = None
) -> pd.DataFrame:
    """Scores each rule. `needed` is votes of all the readers, or that share where fewer read."""
    readers, case = len(found.marked), data.case_of_image[found.image]
    rules = {"Majority": found.majority}
    if len(np.unique(case % FOLDS)) > 1:
        rules |= learned_votes(found, case, _is_true(data, found))
    needed = [np.nan] * len(rules) + list(range(1, readers + 1))
    for count in range(1, readers + 1):
        rules[f"{count} of {readers}"] = found.votes * readers >= count * found.read.sum(axis=0)
    counts = count_selections(data, found.table, np.array(list(rules.values())), rule, within)
    seen = found.read_images.any(axis=0)
    scores = pooled_scores({name: count[:, seen] for name, count in counts.items()})
    return pd.concat([pd.DataFrame({"rule": list(rules), "needed": needed}), scores], axis=1)


def _is_true(data: StudyData, found: Candidates) -> Array:
    """1 or 0 for each candidate by the nearest truth in the radius, or NaN if that is not known."""
    is_true, xy = np.zeros(len(found.image)), points_of(found.table)
    for image, reference in enumerate(data.references):
        own = found.image == image
        if len(reached := truths_in_reach(xy[own], reference)):
            distance = cdist(xy[own], reference.xy[reached])
            near = distance.min(axis=1) <= reference.radius_px + SLACK_PX
            nearest = np.where(reference.sure[reached], 1, np.nan)[distance.argmin(axis=1)]
            is_true[own] = np.where(near, nearest, 0)
    return np.where(data.in_regions(found.table), is_true, np.nan)


def small_group_thresholds(
    cell_map: CellMap, readers: Pool, conditions: list[str], method: Method
) -> pd.DataFrame:
    """Mean scores when any number of a small group's members is enough."""
    rows = []
    for k in (k for k in SMALL_GROUPS if k <= len(readers)):
        members = method.draw([readers], k, len(cell_map.read)).members
        needed = np.repeat(np.arange(1, k + 1), len(members))
        pooled = np.zeros(cell_map.read.shape[1], int)
        each = np.tile(members, (k, 1))
        counts = count_votes(cell_map, each, pooled, method.rule, needed, with_reliance=False)
        for number, key in enumerate(conditions):
            means = pooled_scores(counts, number).groupby(needed)[list(CORRECTNESS)].mean()
            rows += [(key, k, *scores) for scores in means.itertuples()]
    return pd.DataFrame(rows, columns=["condition", "k", "needed", *CORRECTNESS])
