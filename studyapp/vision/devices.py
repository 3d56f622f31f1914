"""Where the networks run: trying a GPU before it is trusted, and what to do when it is full."""

import gc
import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch.nn import functional

from studyapp.domain.device_names import AUTO, DEVICE_VARIABLE, asked_device
from studyapp.domain.errors import InputError

# Windows in a batch. A GPU takes about as long over a few as over a few hundred.
USUAL_BATCH = {"cpu": 32, "cuda": 256}
_CPU = torch.device("cpu")
# The oldest NVIDIA driver for each major version of CUDA.
_DRIVERS = {"12": 525, "13": 580}
_FULL = "memory is full. Is another program using it?"

logger = logging.getLogger(__name__)


class Tried(NamedTuple):
    device: torch.device
    why_no_gpu: str = ""
    """Empty unless the machine has a GPU that would have been used."""

    def __str__(self) -> str:
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)} ({self.device})"
        return f"CPU. {self.why_no_gpu}" if self.why_no_gpu else "CPU"


@dataclass
class _Attempt:
    tried: Tried
    halvings: int = 0
    used_batches: bool = False

    @property
    def batch_size(self) -> int:
        return USUAL_BATCH[self.tried.device.type] // 2**self.halvings


_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


def choose_device(name: str | None = None) -> torch.device:
    """The named device, else that of the `run_on_device` around it, else the environment's."""
    if name is None and (attempt := _attempt.get()):
        return attempt.tried.device
    return try_device(name).device


def usual_batch_size(device: torch.device) -> int:
    """Smaller once the `run_on_device` around it has met a full card."""
    if (attempt := _attempt.get()) is None:
        return USUAL_BATCH[device.type]
    attempt.used_batches = True
    return attempt.batch_size


def try_device(name: str | None = None) -> Tried:
    """Gives a device that computes correctly. Only "auto" may fall back to the CPU."""
    asked = asked_device(name)
    if asked == "cpu":
        return Tried(_CPU)
    gpu = torch.device("cuda" if asked == AUTO else asked)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's own, about the faults that are named here.
        cards = torch.cuda.device_count()
        if asked == AUTO and not cards:
            return Tried(_CPU)
        fault = _fault_of(gpu) if (gpu.index or 0) < cards else _why_absent(cards)
    return _instead_of_gpu(name, fault) if fault else Tried(gpu)


def is_full_card(error: BaseException) -> bool:
    """CUDA's libraries report it in their own words, and not as an `OutOfMemoryError`."""
    signs = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def run_on_device(work: Callable[[], object], announce: Callable[[str], object]) -> None:
    """Does work that can be begun again, on the environment's device, which it announces.

    On a full card it begins again with half the batch. If there is none left to halve, the device
    has failed, as in `try_device`.
    """
    attempt = _Attempt(try_device())
    while True:
        smaller = f", in batches of {attempt.batch_size} for want of memory"
        announce(str(attempt.tried) + (smaller if attempt.halvings else ""))
        token = _attempt.set(attempt)
        try:
            work()
            return
        except RuntimeError as error:
            if not is_full_card(error):
                raise
        finally:
            _attempt.reset(token)
        if attempt.tried.device != _CPU:
            _free_the_card()
        if attempt.used_batches and attempt.batch_size > 1:
            attempt = _Attempt(attempt.tried, attempt.halvings + 1)
            logger.warning("Out of memory; trying batches of %s", attempt.batch_size)
        elif attempt.tried.device == _CPU:
            raise InputError(f"The machine's {_FULL}")
        else:
            attempt = _Attempt(_instead_of_gpu(None, f"The GPU's {_FULL}"))


def _free_the_card() -> None:
    """Call it outside the handler, whose traceback would keep the failed batch's tensors alive."""
    gc.collect()
    with suppress(RuntimeError):
        torch.cuda.empty_cache()


def _instead_of_gpu(name: str | None, fault: str) -> Tried:
    if (asked := asked_device(name)) != AUTO:
        advice = "Or use the device cpu." if name else f"Or set {DEVICE_VARIABLE}=cpu."
        raise InputError(f'There is no device "{asked}" that works here. {fault} {advice}')
    logger.warning("Using the CPU. %s", fault)
    return Tried(_CPU, fault)


def _why_absent(cards: int) -> str:
    if cards:
        return f"Use {' or '.join(f'cuda:{index}' for index in range(cards))}."
    if torch.version.cuda is None:
        return "This PyTorch was built without CUDA. Install one that has it."
    return "No NVIDIA GPU was found. Check that `nvidia-smi` lists it for this user."


def _trial(device: torch.device) -> torch.Tensor:
    """A convolution and a product of matrices, as each has a library of its own on a GPU."""
    values = torch.linspace(-1, 1, 4 * 16 * 16, device=_CPU).reshape(1, 4, 16, 16).to(device)
    maps = functional.conv2d(values, values.reshape(16, 4, 4, 4)).flatten(2)[0]
    return (maps @ maps.T).cpu()


def _fault_of(gpu: torch.device) -> str:
    try:
        found = _trial(gpu)
    except Exception as error:  # PyTorch raises several unrelated kinds while CUDA starts.
        return _in_plain_words(error, gpu)
    expected = _trial(_CPU)
    # Loose, since a GPU may round a convolution's inputs to 10 bits.
    if (found - expected).norm() <= 0.01 * expected.norm():
        return ""
    return "The GPU got a test computation wrong. Have the card and its driver checked."


def _in_plain_words(error: Exception, gpu: torch.device) -> str:
    said = str(error).strip().partition("\n")[0].rstrip(".")
    if is_full_card(error):
        return f"The GPU's {_FULL}"
    if "driver" in said and ("too old" in said or "insufficient" in said):
        driver = _DRIVERS.get(str(torch.version.cuda).partition(".")[0])
        needs = f"version {driver} or later" if driver else f"one for CUDA {torch.version.cuda}"
        return f"The NVIDIA driver is too old for this PyTorch. Install {needs}."
    with suppress(Exception):  # A GPU that failed may not answer these either.
        major, minor = torch.cuda.get_device_capability(gpu)
        built = [name[3:].rstrip("af") for name in torch.cuda.get_arch_list() if name[:3] == "sm_"]
        if 10 * major + minor < (oldest := min(map(int, built))):
            return (
                f"The {torch.cuda.get_device_name(gpu)} is too old for this PyTorch: its compute "
                f"capability is {major}.{minor}, and {oldest / 10} is needed. Use a newer card, "
                "or a PyTorch built for this one."
            )
    return f"The GPU failed a test computation ({said}). Check its driver."
