"""Scores for many selections from one set of points: the AI by threshold, candidates by rule."""

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, Reference, StudyData, points_of
from studyapp.analysis.matching.joining import distinct_rows
from studyapp.analysis.matching.marks_to_truth import (
    PointSets,
    Rule,
    held_to_scope,
    match_truth,
    pairs_and_crowds,
)
from studyapp.analysis.matching.scope import EVERYWHERE, Where
from studyapp.analysis.measures.rates import CountArrays, correctness, count_names


def count_selections(
    data: StudyData,
    points: pd.DataFrame,
    selected: Array,
    rule: Rule,
    within: list[Where] | None = None,
) -> CountArrays:
    """Counts hits and errors as selection × image. `selected` is selection × point.

    `within` says where each image is scored.
    """
    counts, xy = np.zeros((4, len(selected), len(data.images)), int), points_of(points)
    for image, rows in enumerate(data.rows_by_image(points)):
        contains = within[image] if within else EVERYWHERE
        reference = data.references[image]
        counts[..., image] = _on_one_image(xy[rows], selected[:, rows], reference, rule, contains)
    return dict(zip(count_names(0), counts, strict=True))


def _on_one_image(
    xy: Array, selected: Array, reference: Reference, rule: Rule, contains: Where
) -> list[Array]:
    truths, sure, radius_px = reference
    is_inside, is_in_scope = contains(xy), contains(truths)
    alone, crowds = pairs_and_crowds(xy, truths, radius_px)
    tp = found = selected[:, alone[(sure & is_in_scope)[alone[:, 1]], 0]].sum(axis=1)
    far = np.ones(len(xy), bool)
    far[np.concatenate([alone[:, 0], *(rows for rows, _ in crowds)])] = False
    fp = selected[:, far & is_inside].sum(axis=1)
    for rows, columns in crowds:
        if not (is_inside[rows].any() or is_in_scope[columns].any()):
            continue
        first, version = distinct_rows(selected[:, rows])
        versions = selected[np.ix_(first, rows)]
        chosen = PointSets(xy[rows][None], versions)
        near = PointSets(truths[columns][None], np.ones((len(versions), len(columns)), bool))
        match = match_truth(chosen, near, sure[columns], radius_px, rule)
        match = held_to_scope(match, near, lambda at: contains(at)[None], chosen, radius_px, rule)
        tp, found = tp + match.hits.sum(axis=1)[version], found + match.found.sum(axis=1)[version]
        fp = fp + match.false.present.sum(axis=1)[version]
    return [tp, fp, found, (sure & is_in_scope).sum() - found]


def pooled_scores(counts: CountArrays, number: int = 0) -> pd.DataFrame:
    totals = {name: count.sum(axis=1) for name, count in counts.items()}
    scores = {name: rate.value for name, rate in correctness(totals, number).items()}
    return pd.DataFrame({name: totals[f"{name}{number}"] for name in ("tp", "fp", "fn")} | scores)
