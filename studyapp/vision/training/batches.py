"""Augmented training batches: mitoses first, then negatives."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from studyapp.domain.errors import InputError
from studyapp.vision.training.colour_augmentation import Recolour
from studyapp.vision.training.drawn_negatives import draw_lookalikes
from studyapp.vision.training.hard_negatives import Negatives
from studyapp.vision.training.pasting import pasted
from studyapp.vision.training.pixel_pool import Pool, Spots
from studyapp.vision.training.windows import margins, uniform, warped_windows

_SHARE_OF_MITOSES = 0.35
_SHARE_OF_DRAWN = 0.06
_LEAST_LOOK_ALIKE_WEIGHT = 0.005
_RANDOM_NEGATIVES = 200_000
_NEGATIVE_JITTER_PX = 4


@dataclass(frozen=True)
class Batch:
    rgb: Tensor
    mitoses: Tensor
    """Which of the pool's mitoses the first windows show."""
    shifts: Tensor
    """The x and y of each of those from the middle of its window."""


class Batches:
    def __init__(self, pool: Pool, mined: Negatives | None, share_of_random: float) -> None:
        self._pool = pool
        self._recolour = Recolour(pool.device)
        anywhere, look_alikes = pool.random_negatives(_RANDOM_NEGATIVES), pool.look_alikes
        if not len(anywhere):
            raise InputError(
                "The images show no tissue away from their mitoses, so there are no negatives. "
                "Use patches at least 25 µm wide, or add tissue with --unlabelled."
            )
        # Labelled look-alikes are the best negatives, but a handful must not be learnt by heart,
        # and those that deceive nobody teach little.
        deceptive = torch.full_like(look_alikes.piece, _LEAST_LOOK_ALIKE_WEIGHT, dtype=torch.float)
        if mined:
            deceptive += mined.look_alike_weights
        groups = [
            (anywhere, torch.ones_like(anywhere.piece), share_of_random),
            (look_alikes, deceptive, min(0.4, float(deceptive.sum()) / 500)),
        ]
        if mined:
            groups.append((mined.spots, mined.weights, 1 - share_of_random))
        self._negatives = Spots.join(*(spots for spots, _, _ in groups))
        weights = torch.cat([share * weight / weight.sum() for _, weight, share in groups])
        self._cumulative = (weights.double() / weights.sum()).cumsum(0)

    def draw(self, size: int, side: int, jitter_px: float) -> Batch:
        pool = self._pool
        count = math.ceil(size * _SHARE_OF_MITOSES)
        mitoses = torch.randint(len(pool.mitoses), (count,), device=pool.device)
        spots = Spots.join(pool.mitoses[mitoses], self._draw_negatives(size - count))
        distance = uniform(0, 1, 1, like=spots.xy)
        distance[:count] *= jitter_px
        distance[count:] *= _NEGATIVE_JITTER_PX
        angle = uniform(0, 2 * math.pi, 1, like=spots.xy)
        shifts = (distance * torch.cat([angle.cos(), angle.sin()], dim=1)).round()

        # A patch's negatives lie near its edge and its mitosis never does. So that the mirrored
        # edge gives nothing away, windows with room to spare take the edges of a negative.
        edges = margins(pool, spots)
        borrowed = torch.minimum(edges, margins(pool, self._draw_negatives(size)))
        edges = torch.where(edges.amin(1, keepdim=True) > 0.7 * side, borrowed, edges)

        rgb = warped_windows(pool, spots, shifts, edges, side)
        elsewhere = torch.randint(count, size, (size,), device=pool.device)
        rgb = pasted(rgb, shifts, rgb[elsewhere])
        if drawn := int(size * _SHARE_OF_DRAWN):
            rgb[-drawn:] = draw_lookalikes(rgb[-drawn:])
        return Batch(self._recolour(rgb), mitoses, shifts[:count])

    def _draw_negatives(self, count: int) -> Spots:
        draws = torch.rand(count, dtype=torch.double, device=self._pool.device)
        index = torch.searchsorted(self._cumulative, draws)
        return self._negatives[index.clamp(max=len(self._negatives) - 1)]
