"""Agreement between readers, on cells and on counts. None of it needs a truth."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pandas as pd

from studyapp.analysis.candidates import Candidates
from studyapp.analysis.counts import marks_in_each, size_factors, true_counts
from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.measures.ai_alone import operating_threshold
from studyapp.analysis.measures.rates import ratio


def pairwise_dice(marked: Array, read: Array) -> Array:
    """For each pair of readers, 2 × cells that both marked / their marks, where both read."""
    marks = marked.astype(float)
    own = marks @ read.T
    return ratio(2 * marks @ marks.T, own + own.T)[np.triu_indices(len(marked), 1)]


def fleiss_kappa(marked: Array) -> float:
    readers, share = len(marked), marked.mean() if marked.size else 0
    if readers < 2 or share in (0, 1):
        return nan
    yes = marked.sum(axis=0)
    disagreement = (yes * (readers - yes)).mean() / (readers * (readers - 1))
    return float(1 - disagreement / (share * (1 - share)))


def intraclass_correlation(counts: Array) -> float:
    """ICC(2,1) of Shrout and Fleiss, absolute agreement of single readers, from reader × image."""
    readers, images = counts.shape
    if min(readers, images) < 2 or np.ptp(counts) == 0:
        return nan
    of_images = readers * counts.mean(axis=0).var(ddof=1)
    of_readers = images * counts.mean(axis=1).var(ddof=1)
    residual = counts - counts.mean(axis=0) - counts.mean(axis=1, keepdims=True) + counts.mean()
    error = (residual**2).sum() / ((readers - 1) * (images - 1))
    whole = of_images + (readers - 1) * error + readers * (of_readers - error) / images
    return float((of_images - error) / whole) if whole > 0 else nan


def counts_of(data: StudyData, readings: pd.DataFrame, readers: Sequence[int]) -> Array:
    """Reader × image: the marks in the area, as if that had the image's usual size."""
    counts = marks_in_each(data, data.counted_marks) * size_factors(data)
    return data.grid(readings, counts[readings.index], 0.0)[list(readers)]


def agreement(found: Candidates, counts: Array) -> dict[str, float]:
    dice = pd.Series(pairwise_dice(found.marked, found.read), dtype=float)
    complete = np.asarray(found.read_images.all(axis=0))
    return {
        "readers": len(found.marked),
        "candidates": len(found.image),
        "consensus": int(found.majority.sum()),
        "dice": dice.mean(),
        "dice_lowest": dice.min(),
        "dice_highest": dice.max(),
        "kappa": fleiss_kappa(found.marked[:, found.read.all(axis=0)]),
        "icc": intraclass_correlation(counts[:, complete]),
    }


def densities(data: StudyData, found: Candidates, counts: Array) -> pd.DataFrame:
    """Per mm² of each case, over the images that were read.

    With counting areas, the truth's and the AI's are of their densest, and no majority has one.
    """
    images, has_areas = data.images, np.array([bool(usual) for usual in data.usual_areas])
    mm2 = (images["width"] * images["height"] * images["mpp"] ** 2 / 1e6).to_numpy(float)
    mm2 = np.where(has_areas, data.counted_mm2, mm2)
    seen = found.read_images.any(axis=0)
    area = data.by_case(mm2 * seen)
    own_area = data.by_case(mm2 * found.read_images)
    readers = pd.DataFrame(ratio(data.by_case(counts), own_area))

    def of(count: Array | float) -> Array:
        return ratio(data.by_case(np.where(seen, count, 0)), area)

    won = np.bincount(found.image[found.majority], minlength=len(images))
    return pd.DataFrame(
        {
            "case": pd.factorize(images["case"], sort=True)[1],
            "area_mm2": area,
            "truth": of(nan if data.truth is None else true_counts(data, data.truth)),
            "ai": of(nan if data.ai is None else _proposed(data, data.ai)),
            "majority": of(np.where(has_areas, nan, won)),
            "reader_median": readers.median(),
            "reader_lowest": readers.min(),
            "reader_highest": readers.max(),
        }
    )


def _proposed(data: StudyData, ai: pd.DataFrame) -> Array:
    ai = ai[~(ai["score"] < operating_threshold(data))]
    places = points_of(ai)
    each = [places[rows] for rows in data.rows_by_image(ai)]
    return np.array(
        [
            data.densest(image, xy).contains(*xy.T).sum() if data.usual_areas[image] else len(xy)
            for image, xy in enumerate(each)
        ]
    )
