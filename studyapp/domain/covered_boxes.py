"""Rectangles that do not overlap, cut from where regions or counting areas lie."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from studyapp.domain.counting_area import Area

# x, y, width and height.
PixelBox = tuple[int, int, int, int]
# Where a circle's box is cut, as shares of its side. The square inside it starts at .1464.
_CIRCLE_CUTS = (0.05, 0.15, 0.3, 0.7, 0.85, 0.95)


def covered_boxes(
    areas: Sequence[Area], least: int, size: tuple[int, int], least_side_px: float
) -> list[PixelBox]:
    """Fills what lies in `least` or more areas of an image, with the largest rectangles first.

    A rectangle with a side under `least_side_px` is left out.
    """
    if len(areas) >= least and set(areas) == {Area("rectangle", 0, 0, *size)}:
        return [(0, 0, *size)] * (min(size) >= least_side_px)  # A picture that is read whole.
    xs = _edges([(area.x, area.width, area.shape) for area in areas], size[0])
    ys = _edges([(area.y, area.height, area.shape) for area in areas], size[1])
    if min(len(xs), len(ys)) < 2:
        return []
    # The edges cut the image into pieces. Areas are convex, so a piece's corners tell if it is in.
    depth = np.zeros((len(ys) - 1, len(xs) - 1), int)
    for area in areas:
        corner = area.contains(xs[None], ys[:, None])
        depth += corner[:-1, :-1] & corner[1:, :-1] & corner[:-1, 1:] & corner[1:, 1:]
    parts, _ = scipy.ndimage.label(depth >= least)
    boxes = []
    for number, (rows, columns) in enumerate(scipy.ndimage.find_objects(parts), 1):
        free = parts[rows, columns] == number
        lefts, tops = xs[columns.start :].tolist(), ys[rows.start :].tolist()
        while fitting := [
            (width * height, top, bottom, left, right)
            for top, bottom, left, right in _rectangles(free)
            if min(width := lefts[right] - lefts[left], height := tops[bottom] - tops[top])
            >= least_side_px
        ]:
            _, top, bottom, left, right = max(fitting)
            free[top:bottom, left:right] = False
            x, y = lefts[left], tops[top]
            boxes.append((x, y, lefts[right] - x, tops[bottom] - y))
    return boxes


def _edges(spans: Sequence[tuple[float, float, str]], extent: int) -> NDArray[np.int_]:
    """Whole pixels along one axis, each rounded into its area."""
    edges: list[float] = []
    for start, length, shape in spans:
        edges += [np.ceil(start), np.floor(start + length)]
        if shape == "circle":
            edges += [round(start + length * share) for share in _CIRCLE_CUTS]
    return np.unique(np.clip(edges, 0, extent)).astype(int)


def _rectangles(free: NDArray[np.bool_]) -> Iterator[tuple[int, int, int, int]]:
    """Top, bottom, left and right of each free rectangle that can grow neither up nor sideways."""
    heights = np.zeros(free.shape[1], int)
    for bottom, row in enumerate(free, 1):
        heights = (heights + 1) * row
        rising: list[tuple[int, int]] = []
        for column, height in enumerate([*heights.tolist(), 0]):
            left = column
            while rising and rising[-1][1] > height:
                left, taller = rising.pop()
                yield bottom - taller, bottom, left, column
            if height > (rising[-1][1] if rising else 0):
                rising.append((left, height))
