"""The AI's five sensitivities: nested thresholds on a proposal's score."""

from collections.abc import Sequence
from typing import Literal, get_args

Sensitivity = Literal["lowest", "low", "medium", "high", "highest"]
# A level is a position in this tuple, counted from 1.
SENSITIVITIES: tuple[str, ...] = get_args(Sensitivity)


def level_of(score: float, thresholds: Sequence[float]) -> int | None:
    """The lowest sensitivity that shows this score. Thresholds fall from lowest to highest."""
    return next((level for level, bar in enumerate(thresholds, 1) if score >= bar), None)
