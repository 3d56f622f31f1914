"""The AI by itself: its precision–recall curve, its operating point, and who beats it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.marks_to_truth import Rule, matched_pairs
from studyapp.analysis.matching.subset_counts import count_selections, pooled_scores
from studyapp.analysis.measures.rates import CountArrays, count_names
from studyapp.domain.sensitivity import SENSITIVITIES

_CURVE_POINTS = 200
_MEDIUM = SENSITIVITIES.index("medium")


@dataclass(frozen=True, eq=False)
class AiAlone:
    operating_point: str
    points: pd.DataFrame  # setting, threshold, tp, fp, fn, precision, recall, f1
    curve: pd.DataFrame  # the same by falling threshold; empty where there are no scores
    per_image: CountArrays  # at the operating point

    def score(self, metric: str) -> float:
        return float(self.points.set_index("setting").at[self.operating_point, metric])


def operating_threshold(data: StudyData) -> float:
    """The medium threshold, or else the one that readers saw most; never the best on this data."""
    if data.ai is None or data.ai["score"].isna().any():
        return -np.inf
    if data.settings.thresholds:
        return data.settings.thresholds[_MEDIUM]
    shown = data.readings_with_its_ai["ai_threshold"]
    shown = shown[shown < np.inf]
    return float(shown.mode().iloc[0]) if len(shown) else -np.inf


def setting_name(data: StudyData, threshold: float) -> str:
    if threshold in (data.settings.thresholds or ()):
        return SENSITIVITIES[(data.settings.thresholds or ()).index(threshold)]
    return {-np.inf: "all proposals", np.inf: "off"}.get(threshold, f"score ≥ {threshold:g}")


def ai_alone(data: StudyData, ai: pd.DataFrame, rule: Rule, read: Array) -> AiAlone:
    """Scores the AI on the images that `read` flags, wherever some reading of them is scored."""
    operating, score = operating_threshold(data), ai["score"].fillna(0).to_numpy()
    thresholds = data.settings.thresholds or ()
    named = list(thresholds) if operating in thresholds else [operating]
    steps = np.unique(ai["score"].dropna())[::-1]
    if len(steps) > _CURVE_POINTS:
        steps = steps[np.linspace(0, len(steps) - 1, _CURVE_POINTS).round().astype(int)]
    cutoffs = np.concatenate([named, np.unique([*steps, *named])[::-1] if len(steps) else []])
    within = data.scored_by(data.readings) if data.has_scopes else None
    counts = count_selections(data, ai, score >= cutoffs[:, None], rule, within)
    scores = pooled_scores({name: count[:, read] for name, count in counts.items()})
    scores.insert(0, "threshold", np.where(np.isfinite(cutoffs), cutoffs, np.nan))
    points = scores.iloc[: len(named)].copy()
    points.insert(0, "setting", [setting_name(data, cutoff) for cutoff in named])
    per_image = {name: count[named.index(operating)] for name, count in counts.items()}
    return AiAlone(setting_name(data, operating), points, scores.iloc[len(named) :], per_image)


def scored_sites(data: StudyData, rule: Rule) -> pd.DataFrame:
    """The AI's hits, misses and false proposals at its operating point: image, x, y and counts."""
    assert data.ai is not None
    ai, parts = data.ai[~(data.ai["score"] < operating_threshold(data))], []
    places = points_of(ai)
    images = zip(data.images["image"], data.rows_by_image(ai), data.references, strict=True)
    for name, rows, truth in images:
        xy = places[rows]
        proposal, cell = np.array(matched_pairs(xy, truth, rule), int).reshape(-1, 2).T
        first = np.unique(proposal, return_index=True)[1]
        hits, found = (np.bincount(c, minlength=len(truth.xy)) for c in (cell[first], cell))
        zeros, false = np.zeros(len(truth.xy)), np.delete(xy, proposal, axis=0)
        true = np.column_stack([truth.xy, hits, zeros, found > 0, found == 0])[truth.sure]
        wrong = np.column_stack([false, np.tile([0, 1, 0, 0], (len(false), 1))])
        sites = pd.DataFrame(np.vstack([true, wrong]), columns=["x", "y", *count_names(0)])
        parts.append(sites.assign(image=name))
    every = pd.concat(parts)
    return every[data.lies_in(data.scored_by(data.readings), every)]
