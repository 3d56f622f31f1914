"""Moves cells into other tissue, so that their surroundings do not tell a mitosis."""

import torch
from torch import Tensor

from studyapp.vision.training.colour_augmentation import density, from_density
from studyapp.vision.training.windows import sometimes, uniform

_SHARE_PASTED = 0.4
_RADIUS_PX = (24, 34)
_FEATHER_PX = 2


def pasted(rgb: Tensor, shifts: Tensor, surroundings: Tensor) -> Tensor:
    """Gives some windows new surroundings, outside a disc `shifts` pixels off their middle.

    Negatives must be pasted as often as mitoses, or the seam would tell them apart.
    """
    steps = torch.arange(rgb.shape[-1], device=rgb.device) - (rgb.shape[-1] - 1) / 2
    x, y = shifts[:, :, None, None, None].unbind(1)
    from_cell = torch.hypot(steps - x, steps[:, None] - y)
    kept = ((uniform(*_RADIUS_PX, 1, 1, 1, like=rgb) - from_cell) / _FEATHER_PX).sigmoid()
    cell, tissue = density(rgb), density(surroundings)
    own, other = (each.mean((2, 3), keepdim=True).clamp(min=0.05) for each in (cell, tissue))
    # The cell takes on some of its new tissue's stain.
    cell = cell * (other / own).clamp(0.5, 2) ** uniform(0, 1, 1, 1, 1, like=rgb)
    moved = from_density(torch.lerp(tissue, cell, kept))
    return torch.where(sometimes(_SHARE_PASTED, 1, 1, 1, like=rgb), moved, rgb)
