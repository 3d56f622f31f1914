"""The part of an image in which a reading is scored: its counting area, where there is truth."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from studyapp.domain.counting_area import Area
from studyapp.domain.orientation import Box

# A region's edge is stored more coarsely than an area's, and such a sliver holds no cell.
_SLIVER_PX = 1


class Where(Protocol):
    def __call__(self, points: ArrayLike, /) -> NDArray[np.bool_]:
        """For each row of x and y: whether it lies in some part of an image."""


class Scope(NamedTuple):
    """Without an area the whole image was read, and without regions the truth covers it all."""

    area: Area | None = None
    regions: tuple[Area, ...] = ()

    @classmethod
    def of(cls, area: Area | None, regions: Iterable[Box]) -> Self:
        return cls(area, tuple(Area("rectangle", *box) for box in regions))

    def __call__(self, points: ArrayLike) -> NDArray[np.bool_]:
        """For each row of x and y: whether it lies in the scope, which is thus a `Where`."""
        x, y = np.asarray(points, float).reshape(-1, 2).T
        inside = np.full(len(x), not self.regions)
        for region in self.regions:
            inside |= region.contains(x, y)
        return inside & self.area.contains(x, y) if self.area else inside

    def widened(self, margin_px: float) -> "Scope":
        def wider(one: Area) -> Area:
            x, y, more = one.x - margin_px, one.y - margin_px, 2 * margin_px
            return Area(one.shape, x, y, one.width + more, one.height + more)

        return Scope(self.area and wider(self.area), tuple(map(wider, self.regions)))

    @property
    def has_all_its_truth(self) -> bool:
        """Whether the regions leave no part of the area out."""
        if not (self.regions and self.area):
            return not self.regions
        area, boxes = self.area, np.array([region[1:] for region in self.regions], float)
        low, high = np.array(area[1:3]), np.add(area[1:3], area[3:])
        starts, ends = boxes[:, :2].clip(low, high), (boxes[:, :2] + boxes[:, 2:]).clip(low, high)
        # All the edges cut the area's box into pieces, each wholly in a region or in none.
        xs, ys = map(np.unique, np.vstack([low, high, starts, ends]).T)
        bare = np.outer(np.diff(ys) > _SLIVER_PX, np.diff(xs) > _SLIVER_PX)
        for (left, top), (right, bottom) in zip(starts, ends, strict=True):
            rows, columns = ys.searchsorted([top, bottom]), xs.searchsorted([left, right])
            bare[slice(*rows), slice(*columns)] = False
        x, y = area.centre
        nearest = np.clip(x, xs[:-1], xs[1:])[None], np.clip(y, ys[:-1], ys[1:])[:, None]
        return not (bare & area.contains(*nearest)).any()


EVERYWHERE = Scope()


def in_at_least(least: int, scopes: Sequence[Scope]) -> Where:
    """With 1 their union, and with 2 where they overlap."""

    def contains(points: ArrayLike) -> NDArray[np.bool_]:
        xy = np.asarray(points, float).reshape(-1, 2)
        return sum((scope(xy) for scope in scopes), np.zeros(len(xy), int)) >= least

    return contains
