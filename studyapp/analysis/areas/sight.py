"""Tells a cell that was never on screen at high power from one that was seen and passed over."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.marks_to_truth import near_pairs
from studyapp.analysis.matching.scope import Scope, Where
from studyapp.domain.coverage import Viewport, share_seen, were_seen


def views_so_far(data: StudyData) -> dict[int, list[Viewport]]:
    """By reading. After a reveal, what was seen before the lock has been seen."""
    found = {}
    passes = data.readings.sort_values("pass", kind="stable").groupby(["reader", "stage", "image"])
    for readings in passes.groups.values() if data.views else ():
        views: list[Viewport] = []
        for reading in readings:
            if not (views := views + data.views.get(reading, [])):
                break
            found[reading] = views
    return found


def coverage(data: StudyData) -> pd.Series:
    """By reading: the share of its area, or else of its image, that was seen at high power."""
    image_of = dict(zip(data.readings.index, data.image_numbers(data.readings), strict=True))
    shares = {
        reading: share_seen(data.areas.get(reading) or data.frame_of(image_of[reading]), views)
        for reading, views in views_so_far(data).items()
    }
    return pd.Series(shares, dtype=float).sort_index()


def seen_parts(data: StudyData, views: dict[int, list[Viewport]]) -> dict[int, Where]:
    """By reading: what of its scope was seen. Whatever bears a mark was, at any power."""
    xy, marks_of = points_of(data.marks), data.marks.groupby("reading").indices
    radii = data.radius_px[data.image_numbers(data.readings)]
    return {
        n: partial(_is_seen, data.scopes[n], views[n], xy[marks_of.get(n, [])], radius_px)
        for n, radius_px in zip(data.readings.index, radii, strict=True)
        if n in views
    }


def _is_seen(
    scope: Scope, views: Sequence[Viewport], marks: Array, radius_px: float, points: ArrayLike
) -> Array:
    xy = np.asarray(points, float).reshape(-1, 2)
    if not (inside := scope(xy)).any():
        return inside
    seen = were_seen(xy[inside], views)
    seen[near_pairs(xy[inside], marks, radius_px)[:, 0]] = True
    inside[inside] = seen
    return inside
