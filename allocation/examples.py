"""Instances with their labels and experts' answers: checked, and split without leaks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allocation.errors import AllocationError
from allocation.members import MISSING

MAX_CLASSES = 10_000


@dataclass(frozen=True)
class Examples:
    features: NDArray[np.float32]
    labels: NDArray[np.int64]
    answers: NDArray[np.int64]

    @classmethod
    def checked(cls, features: ArrayLike, labels: ArrayLike, answers: ArrayLike) -> Self:
        features = checked_features(features)
        labels = _class_numbers(labels, "Labels", lowest=0)
        if labels.shape != (len(features),):
            raise AllocationError(
                f"There are {len(features)} instances, but the labels' shape is {labels.shape}."
            )
        return cls(features, labels, checked_answers(answers, len(features)))

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Examples") -> "Examples":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return Examples(*map(np.concatenate, parts))

    def __getitem__(self, rows: NDArray[Any]) -> "Examples":
        return Examples(self.features[rows], self.labels[rows], self.answers[rows])


def checked_features(features: ArrayLike) -> NDArray[np.float32]:
    features = np.asarray(features, dtype=np.float32)
    if features.ndim != 2 or not features.shape[1]:
        raise AllocationError(f"Features need a row for each instance, not shape {features.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(features).all(axis=1))):
        raise AllocationError(f"The features of instance {bad[0]} are not all finite numbers.")
    return features


def checked_answers(
    answers: ArrayLike, instances: int, experts: int | None = None
) -> NDArray[np.int64]:
    answers = _class_numbers(answers, f"Answers (or {MISSING} for none)", lowest=MISSING)
    if answers.ndim != 2 or len(answers) != instances or not answers.shape[1]:
        raise AllocationError(
            f"Answers need a row for each of the {instances} instances and a column for each "
            f"expert, not shape {answers.shape}."
        )
    if experts not in (None, answers.shape[1]):
        raise AllocationError(f"The team has {experts} experts, not {answers.shape[1]}.")
    return answers


def _class_numbers(values: ArrayLike, what: str, lowest: int) -> NDArray[np.int64]:
    values = np.asarray(values)
    if values.dtype.kind not in "biuf" or not (
        ((values >= lowest) & (values < MAX_CLASSES)).all()
        and (values.dtype.kind != "f" or (values % 1 == 0).all())
    ):
        raise AllocationError(f"{what} must be class numbers from 0 to {MAX_CLASSES - 1}.")
    return values.astype(np.int64)


def deal_folds(
    strata: ArrayLike, folds: int, seed: int, groups: ArrayLike | None = None
) -> NDArray[np.int64]:
    """Gives each instance a fold. A group stays whole, and each stratum is spread evenly."""
    stratum = np.unique(strata, return_inverse=True)[1]
    if groups is not None and np.shape(groups) != stratum.shape:
        raise AllocationError(f"There are {len(stratum)} instances, but {np.size(groups)} groups.")
    random = np.random.default_rng(seed)
    fold = np.empty(len(stratum), np.int64)
    if groups is None:
        fold[np.lexsort((random.random(len(fold)), stratum))] = np.arange(len(fold)) % folds
        return fold
    group = np.unique(groups, return_inverse=True)[1]
    holds = np.zeros((group.max() + 1, stratum.max() + 1))
    np.add.at(holds, (group, stratum), 1)
    holds /= holds.sum(axis=0)
    # Large groups first, each to the fold that has least of what the group brings.
    filled, fold_of = np.zeros((folds, holds.shape[1])), np.empty(len(holds), np.int64)
    for next_group in np.argsort(-holds.sum(axis=1) * random.uniform(0.5, 1, len(holds))):
        fold_of[next_group] = np.lexsort((filled.sum(axis=1), filled @ holds[next_group]))[0]
        filled[fold_of[next_group]] += holds[next_group]
    return fold_of[group]


def hold_out(labels: ArrayLike, seed: int, groups: ArrayLike | None = None) -> NDArray[np.bool_]:
    """Marks about a fifth of the instances, in whole groups, and never the largest fold."""
    fold = deal_folds(labels, 5, seed, groups)
    sizes = np.bincount(fold)
    if len(sizes) < 2:
        unit = "instances" if groups is None else "groups"
        raise AllocationError(f"At least two {unit} are needed, so that one can be held out.")
    return fold == np.argsort(sizes, kind="stable")[(len(sizes) - 1) // 2]
