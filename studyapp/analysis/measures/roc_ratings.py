"""Marks as the ratings that ROC and FROC analysis take, on the images that everyone read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, Reference, StudyData, points_of
from studyapp.analysis.design import Panel
from studyapp.analysis.matching.marks_to_truth import near_pairs
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.measures.auc import Area, area


@dataclass(frozen=True, eq=False)
class Ratings:
    """A mark rates as its confidence. If any lacks one, each rates 1, and an image their sum."""

    has_confidence: bool
    conditions: list[str]
    readers: list[str]
    images: pd.DataFrame  # image, case, lesions
    image_of_lesion: Array
    of_images: Array  # condition × reader × image; -inf where nothing was marked
    of_lesions: Array  # condition × reader × lesion; -inf where it was missed
    false_marks: list[tuple[int, int, int, float]]  # condition, reader, image, rating

    @property
    def has_both_kinds(self) -> bool:
        return 0 < (self.images["lesions"] > 0).sum() < len(self.images)

    def roc(self) -> Area:
        case, has = self.images["case"].to_numpy(), self.images["lesions"].to_numpy() > 0
        return area(self.of_images[..., has], self.of_images[..., ~has], case[has], case[~has])

    def wafroc(self) -> Area:
        """The weighted AFROC area, in which an image's lesions share its weight equally."""
        case, lesions = self.images["case"].to_numpy(), self.images["lesions"].to_numpy()
        free, image = lesions == 0, self.image_of_lesion
        negatives = self.of_images[..., free]
        return area(self.of_lesions, negatives, case[image], case[free], 1 / lesions[image])


def _nearest_truth(xy: Array, reference: Reference, scored: Array) -> Array:
    """For each mark its index, or -1 if none is in reach. One that is `scored` wins a tie."""
    mark, truth = near_pairs(xy, reference.xy, reference.radius_px).T
    distance = np.sqrt(((xy[mark] - reference.xy[truth]) ** 2).sum(axis=1))
    order = np.lexsort((~scored[truth], distance, mark))
    first = order[np.unique(mark[order], return_index=True)[1]]
    nearest = np.full(len(xy), -1)
    nearest[mark[first]] = truth[first]
    return nearest


def ratings(data: StudyData, panel: Panel, *, partial: bool = False) -> Ratings:
    """`partial` takes every image that anyone read, with NaN where one was not. It has no areas.

    An image with counting areas is left out, as each reader met other lesions on it.
    """
    readers = list(panel.readers)
    read = np.array([data.read_grid(one.readings)[readers] for one in panel.sets])
    is_whole = np.array([not usual for usual in data.usual_areas])
    complete = np.flatnonzero((read.any if partial else read.all)(axis=(0, 1)) & is_whole)
    scopes = [
        Scope(None, data.regions.get(name, ())) for name in data.images["image"].iloc[complete]
    ]
    scored = [
        data.references[image].sure & scope(data.references[image].xy)
        for image, scope in zip(complete, scopes, strict=True)
    ]
    lesions = np.array([some.sum() for some in scored], int)
    first_lesion = np.cumsum(lesions) - lesions
    has_confidence = len(data.marks) > 0 and bool(data.marks["confidence"].notna().all())
    of_images = np.full((len(panel.sets), len(readers), len(complete)), -np.inf)
    of_lesions = np.full((*of_images.shape[:2], lesions.sum()), -np.inf)
    of_images[~read[..., complete]] = np.nan
    whose = np.full((data.readings.index.max() + 1, 3), -1)
    for condition, one in enumerate(panel.sets):
        reading = data.grid(one.readings, one.readings.index, -1)[readers][:, complete]
        places = np.argwhere(reading >= 0)
        whose[reading[reading >= 0]] = np.column_stack([np.full(len(places), condition), places])
    xy, whose = points_of(data.marks), whose[data.marks["reading"].to_numpy(int)]
    confidence = data.marks["confidence"].to_numpy() if has_confidence else np.ones(len(xy))
    kept, lesion, rows_of = (
        np.zeros(len(xy), bool),
        np.full(len(xy), -1),
        data.rows_by_image(data.marks),
    )
    for at, image in enumerate(complete):
        rows = rows_of[image][whose[rows_of[image], 0] >= 0]
        nearest = _nearest_truth(xy[rows], data.references[image], scored[at])
        is_hit = np.append(scored[at], False)[nearest]
        kept[rows] = is_hit | ((nearest < 0) & scopes[at](xy[rows]))
        lesion[rows[is_hit]] = first_lesion[at] + np.cumsum(scored[at])[nearest[is_hit]] - 1
    if has_confidence:
        np.maximum.at(of_images, tuple(whose[kept].T), confidence[kept])
    else:
        of_images[*whose[kept].T] = 0
        np.add.at(of_images, tuple(whose[kept].T), 1)
    # As in FROC studies, a mark goes to its nearest lesion, which keeps its best rating.
    hits = lesion >= 0
    np.maximum.at(of_lesions, (*whose[hits, :2].T, lesion[hits]), confidence[hits])
    false = np.flatnonzero(kept & ~hits)
    false = false[np.lexsort(whose[false].T[::-1])]
    false_marks = list(zip(*whose[false].T.tolist(), confidence[false].tolist(), strict=True))
    return Ratings(
        has_confidence,
        panel.conditions,
        [data.reader_names[reader] for reader in readers],
        data.images.iloc[complete][["image", "case"]].assign(lesions=lesions),
        np.repeat(np.arange(len(complete)), lesions),
        of_images,
        of_lesions,
        false_marks,
    )
