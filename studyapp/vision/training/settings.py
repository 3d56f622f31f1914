"""What can be chosen about training. Imports no torch: the command's help reads it."""

from dataclasses import dataclass

from studyapp.domain.errors import InputError

MODEL_MPP = 0.25


@dataclass(frozen=True)
class Settings:
    steps: int = 3000
    rounds: int = 10
    """Hard negatives are mined, and a checkpoint is saved, between rounds."""
    batch_size: int = 64
    learning_rate: float = 5e-4
    hold_out: float = 0.2
    """The share of cases kept out of training."""
    window_px: int = 78
    input_px: int = 100
    frozen_stages: int = 0
    """How many of EfficientNet's seven stages, from the first, are left as they are."""
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {
            "steps": (1, 10**7),
            "rounds": (1, 1000),
            "batch_size": (4, 4096),
            "learning_rate": (1e-7, 0.1),
            "hold_out": (0, 0.9),
            "window_px": (48, 96),
            "input_px": (64, 320),
            "frozen_stages": (0, 7),
            "seed": (0, 2**31),
        }
        for name, (low, high) in limits.items():
            if not low <= (value := getattr(self, name)) <= high:
                option = name.replace("_", "-")
                raise InputError(f"--{option} is {value}. Give a value from {low:g} to {high:g}.")
