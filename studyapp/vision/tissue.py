"""Where a slide is bare glass."""

import math

import numpy as np
from scipy.ndimage import binary_dilation

from studyapp.imaging.colour import GLASS_BRIGHTNESS
from studyapp.imaging.source import PixelSource

# Fine enough that one nucleus darkens its pixel, up to a size that keeps a slide's mask small.
_MASK_MPP = 8.0
_MAX_SIDE = 4096


class TissueMask:
    def __init__(self, source: PixelSource, mpp: float) -> None:
        side = min(_MAX_SIDE, math.ceil(max(source.width, source.height) * mpp / _MASK_MPP))
        stained = np.asarray(source.thumbnail(side)).min(axis=2) < GLASS_BRIGHTNESS
        self._mask = binary_dilation(stained, np.ones((3, 3), dtype=bool))
        self._x_scale = self._mask.shape[1] / source.width
        self._y_scale = self._mask.shape[0] / source.height

    def touches(self, left: float, top: float, right: float, bottom: float) -> bool:
        """Whether there is tissue in this rectangle of the image frame, its edges included."""
        height, width = self._mask.shape
        rows = _span(top * self._y_scale, bottom * self._y_scale, height)
        return bool(
            self._mask[rows, _span(left * self._x_scale, right * self._x_scale, width)].any()
        )


def _span(start: float, stop: float, size: int) -> slice:
    return slice(min(max(int(start), 0), size - 1), max(int(stop), 0) + 1)
