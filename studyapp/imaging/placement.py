"""Where on a slide there is tissue, and regions placed at random in it."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image

from studyapp.imaging.colour import GLASS_BRIGHTNESS
from studyapp.imaging.extent import Size

MIN_TISSUE_SHARE = 0.75
# Stain is darker than glass and has a colour, which dust, black ink and a coverslip's edge lack.
_MIN_CHROMA = 12

Grid = NDArray[np.float32]


class Rectangle(NamedTuple):
    """A rectangle in the slide's image frame."""

    x: int
    y: int
    width: int
    height: int

    def overlaps(self, other: "Rectangle") -> bool:
        return (
            self.x < other.x + other.width
            and other.x < self.x + self.width
            and self.y < other.y + other.height
            and other.y < self.y + self.height
        )


def random_in_tissue(
    overview: Image.Image,
    slide: Size,
    region: Size,
    *,
    count: int,
    seed: int,
    taken: Sequence[Rectangle] = (),
) -> list[Rectangle]:
    """Places regions at random where there is mostly tissue. Fewer, if room runs out."""
    share = _window_means(is_stained(overview).astype(np.float32), slide, region)
    (rows, columns), (width, height), random = share.shape, region, Random(seed)
    xs = np.rint((np.arange(columns) + 0.5) * slide[0] / columns - width / 2).astype(int)
    ys = np.rint((np.arange(rows) + 0.5) * slide[1] / rows - height / 2).astype(int)
    inside = np.outer((ys >= 0) & (ys + height <= slide[1]), (xs >= 0) & (xs + width <= slide[0]))
    free = (share >= MIN_TISSUE_SHARE) & inside

    def keep_clear_of(other: Rectangle) -> None:
        across = (xs < other.x + other.width) & (other.x < xs + width)
        down = (ys < other.y + other.height) & (other.y < ys + height)
        free[np.ix_(down, across)] = False

    for other in taken:
        keep_clear_of(other)
    placed: list[Rectangle] = []
    while len(placed) < count and free.any():
        places = np.flatnonzero(free)
        row, column = divmod(int(places[random.randrange(len(places))]), columns)
        placed.append(Rectangle(int(xs[column]), int(ys[row]), width, height))
        keep_clear_of(placed[-1])
    return placed


def is_stained(overview: Image.Image) -> NDArray[np.bool_]:
    rgb = np.asarray(overview)
    darkest = rgb.min(axis=2)
    return np.asarray((darkest < GLASS_BRIGHTNESS) & (rgb.max(axis=2) - darkest >= _MIN_CHROMA))


def tissue_points(overview: Image.Image, slide: Size) -> NDArray[np.float64]:
    """The x and y in the slide of each stained pixel of its overview."""
    pixels = np.argwhere(is_stained(overview))[:, ::-1]
    return np.asarray((pixels + 0.5) * np.divide(slide, overview.size))


def _window_means(values: Grid, slide: Size, region: Size) -> Grid:
    """For each cell of a grid over the slide, the mean within a region that is centred on it."""
    rows, columns = values.shape
    cells = (region[1] * rows / slide[1], region[0] * columns / slide[0])
    odd = [max(1, 2 * int((side - 1) / 2) + 1) for side in cells]
    return scipy.ndimage.uniform_filter(values, odd, mode="constant")
