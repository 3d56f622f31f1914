"""Random textures, and the small pieces of array arithmetic that all the drawing shares."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

Plane = NDArray[np.float32]
Rng = np.random.Generator

_SHEET_SIDE = 509  # A prime, so that no pattern lines up with the repeat.


def enlarge(plane: NDArray, side: int) -> Plane:
    image = Image.fromarray(plane.astype(np.float32))
    return np.array(image.resize((side, side), Image.Resampling.BICUBIC))


def clouds(rng: Rng, side: int, scale: float) -> Plane:
    """Smooth noise of about unit variance, with features `scale` pixels across."""
    cells = round(2 * side / scale) + 2
    coarse = ndimage.gaussian_filter(
        rng.standard_normal((cells, cells), np.float32), 1, mode="wrap"
    )
    return enlarge(coarse * 3.5, side)


@cache
def _sheet(blur: float) -> Plane:
    white = np.random.default_rng(round(blur * 100)).standard_normal((_SHEET_SIDE,) * 2, np.float32)
    sheet = ndimage.gaussian_filter(white, blur, mode="wrap")
    sheet = np.tile(sheet / sheet.std(), (2, 2))
    sheet.flags.writeable = False
    return sheet


def grain(rng: Rng, shape: tuple[int, ...], blur: float) -> Plane:
    """Fine noise of unit variance, cut from one sheet because filtering it afresh is slow."""
    top, left = rng.integers(_SHEET_SIDE), rng.integers(_SHEET_SIDE)  # Quicker than size=2.
    height, width = shape
    if max(shape) <= _SHEET_SIDE:
        return _sheet(blur)[top : top + height, left : left + width]
    tile = _sheet(blur)[top : top + _SHEET_SIDE, left : left + _SHEET_SIDE]
    spare = [(0, max(0, length - _SHEET_SIDE)) for length in shape]
    return np.pad(tile, spare, mode="wrap")[:height, :width]


def ramp(values: NDArray, low: float, high: float) -> Plane:
    """0 at `low`, 1 at `high`, and straight between."""
    share = values - float(low)
    share *= float(1 / (high - low))
    return share.clip(0, 1, out=share)
