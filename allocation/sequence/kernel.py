"""Kernel ridge regression, with out-of-fold scores for the price of about one fit.

The kernel is Gaussian plus linear, on standardised features. Landmarks stand in for the instances
(Nyström's method), so the cost grows in step with their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular

Floats = NDArray[np.floating[Any]]

_LANDMARKS, _LANDMARKS_IF_LARGE, _LARGE = 1000, 2000, 20_000
# Tried from the strongest, until the out-of-fold error rises.
_RIDGES = (64, 16, 4, 1, 1 / 4, 1 / 16)
_LINEAR_SHARE = 0.25
# In standard deviations. One wild value must not decide an instance.
_WILDEST = 6
_JITTER = 1e-3
_BATCH = 2048


@dataclass(frozen=True)
class Scorer:
    centre: Floats
    scale: Floats
    landmarks: Floats
    weights: Floats

    def scores(self, features: Floats) -> Floats:
        parts = np.split(features, range(_BATCH, len(features), _BATCH))
        standard = (_standard(part, self.centre, self.scale) for part in parts)
        return np.vstack([_kernel(part, self.landmarks) @ self.weights for part in standard])


class KernelRidge:
    """What all targets on the same instances and folds share."""

    def __init__(self, features: Floats, folds: NDArray[np.int64], seed: int) -> None:
        centre, spread = (of(features, axis=0, dtype=np.float64) for of in (np.mean, np.std))
        # A feature that hardly varied in training must not swamp the rest when it does.
        scale = np.where(spread > 1e-5 * np.abs(centre), spread, np.inf)
        self._centre, self._scale = np.asarray(centre, np.float32), scale.astype(np.float32)
        most = _LANDMARKS if len(features) < _LARGE else _LANDMARKS_IF_LARGE
        chosen = np.random.default_rng(seed).permutation(len(features))[:most]
        self._landmarks = _standard(features[chosen], self._centre, self._scale)
        if not self._landmarks.any():
            self._landmarks = self._landmarks[:1]
        exact = self._landmarks.astype(np.float64)
        self._root = _root(_kernel(exact, exact), _JITTER).astype(np.float32)
        self._rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self._bases = [self._basis(features[rows]) for rows in self._rows]
        self._grams = [basis.T @ basis for basis in self._bases]
        self._gram = reduce(np.add, self._grams)
        self._roots: dict[float, list[Floats]] = {}

    def fit(self, targets: Sequence[Floats]) -> tuple[Scorer, Floats]:
        """Fits each block of centred targets with its own ridge. Also gives out-of-fold scores."""
        together = np.hstack(targets, dtype=np.float32)
        block = np.repeat(np.arange(len(targets)), [part.shape[1] for part in targets])
        moments = [b.T @ together[rows] for b, rows in zip(self._bases, self._rows, strict=True)]
        moment, scores = np.sum(moments, axis=0), np.empty_like(together)
        least, best = np.full(len(targets), np.inf), np.zeros(len(targets))
        improving = np.ones(len(targets), bool)
        for ridge in _RIDGES:
            if not len(columns := np.flatnonzero(improving[block])):
                break
            tried = self._out_of_fold([(moment - own)[:, columns] for own in moments], ridge)
            squares = np.square(tried - together[:, columns]).sum(axis=0, dtype=np.float64)
            error = np.bincount(block[columns], squares, len(targets))
            improving &= error < least
            least[improving], best[improving] = error[improving], ridge
            scores[:, improving[block]] = tried[:, improving[block[columns]]]
        weights = np.empty_like(moment)
        for ridge in set(best.tolist()):
            own = best[block] == ridge
            weights[:, own] = _solve(_root(self._gram.copy(), ridge), moment[:, own])
        on_kernel = solve_triangular(self._root, weights, lower=True, trans="T")
        return Scorer(self._centre, self._scale, self._landmarks, on_kernel), scores

    def _basis(self, features: Floats) -> Floats:
        kernel = _kernel(_standard(features, self._centre, self._scale), self._landmarks)
        return solve_triangular(
            self._root, kernel.T, lower=True, overwrite_b=True, check_finite=False
        ).T

    def _out_of_fold(self, moments: Sequence[Floats], ridge: float) -> Floats:
        """`moments` has, for each fold, those of all the others."""
        if ridge not in self._roots:
            self._roots[ridge] = [_root(self._gram - gram, ridge) for gram in self._grams]
        scores = np.empty((sum(map(len, self._rows)), moments[0].shape[1]), np.float32)
        for fold, root in enumerate(self._roots[ridge]):
            scores[self._rows[fold]] = self._bases[fold] @ _solve(root, moments[fold])
        return scores


def _standard(features: Floats, centre: Floats, scale: Floats) -> Floats:
    """Standardises, and shortens so that a row's squared length is about 1."""
    varying = max(int(np.isfinite(scale).sum()), 1)
    return ((features - centre) / scale).clip(-_WILDEST, _WILDEST) / varying**0.5


def _kernel(rows: Floats, landmarks: Floats) -> Floats:
    products = rows @ landmarks.T
    kernel = products - np.square(rows).sum(axis=1)[:, None] / 2
    kernel -= np.square(landmarks).sum(axis=1) / 2
    products *= _LINEAR_SHARE
    products += np.exp(kernel, out=kernel)
    return products


def _root(matrix: Floats, ridge: float) -> Floats:
    """Cholesky's factor of the matrix with a ridge added. It overwrites the matrix."""
    # In single precision, a ridge that is tiny beside the matrix would be rounded away.
    matrix.flat[:: len(matrix) + 1] += max(ridge, 1e-6 * float(matrix.diagonal().max()))
    return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def _solve(root: Floats, values: Floats) -> Floats:
    return cho_solve((root, True), values, check_finite=False)
