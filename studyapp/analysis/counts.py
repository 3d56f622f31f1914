"""A reading's count and an image's true one, where readers may count in different places."""

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, StudyData, points_of
from studyapp.analysis.matching.scope import EVERYWHERE
from studyapp.domain.grading import Grading


def marks_in_each(data: StudyData, marks: pd.DataFrame) -> pd.Series:
    """By reading."""
    return marks["reading"].value_counts().reindex(data.readings.index, fill_value=0).astype(float)


def read_mm2(data: StudyData) -> pd.Series:
    """By reading: the size of its counting area, or else of its image."""
    images, mpp = data.image_numbers(data.readings), data.images["mpp"].to_numpy(float)
    sizes = [
        data.areas[reading].mm2(mpp[image]) if reading in data.areas else data.area_mm2[image]
        for reading, image in zip(data.readings.index, images, strict=True)
    ]
    return pd.Series(sizes, data.readings.index, float)


def size_factors(data: StudyData) -> pd.Series:
    """By reading: what scales its count to the image's usual area. Nearly always 1."""
    if not data.areas:
        return pd.Series(1.0, data.readings.index)
    usual = data.counted_mm2[data.image_numbers(data.readings)]
    grading = data.settings.grading
    if grading.area_mm2:
        own = grading.apply(1, read_mm2(data)).scaled / grading.apply(1, usual).scaled
    else:
        own = Grading(area_mm2=1).apply(1, read_mm2(data) / usual).scaled
    return pd.Series(own, data.readings.index)


def true_counts(data: StudyData, points: pd.DataFrame) -> Array:
    """For each image, how many of these true cells are in its reference area; NaN without one."""
    counts = np.bincount(data.image_numbers(points), minlength=len(data.images)).astype(float)
    if data.has_scopes:
        xy, rows = points_of(points), data.rows_by_image(points)
        for image, area in enumerate(data.reference_areas):
            counts[image] = area.contains(*xy[rows[image]].T).sum() if area else np.nan
    return counts


def true_cells_met(data: StudyData, truth: pd.DataFrame) -> Array:
    """For each image, how many true cells a reading of it is scored on, on average."""
    xy, met = points_of(truth), []
    for cells, rows in zip(
        data.rows_by_image(truth), data.rows_by_image(data.readings), strict=True
    ):
        scopes = [data.scopes[reading] for reading in data.readings.index[rows]] or [EVERYWHERE]
        met.append(np.mean([scope(xy[cells]).sum() for scope in scopes]))
    return np.array(met)
