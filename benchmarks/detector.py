"""The detector's speed, as ratios within one run.

    python -m benchmarks.detector bcss/regions/1008.jpg [--device cuda]

The field is 1600 px of that real tissue, searched down to the highest sensitivity.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.memory import peak_mb
from studyapp.imaging.picture import PictureSource
from studyapp.vision.detector import Detector
from studyapp.vision.manifest import STARTER_MODEL

FIELD_PX, WINDOW_PX, STRIDE_PX = 1600, 128, 32


def sliding_b3(field: Image.Image, device: torch.device) -> Callable[[], object]:
    """The baseline. Its weights are random, which does not change its speed."""
    network = timm.create_model("efficientnet_b3", num_classes=2).eval().to(device)
    batch_size = 256 if device.type == "cuda" else 32

    @torch.inference_mode()
    def run() -> torch.Tensor:
        rgb = torch.from_numpy(np.array(field)).to(device).permute(2, 0, 1) / 255
        windows = rgb.unfold(1, WINDOW_PX, STRIDE_PX).unfold(2, WINDOW_PX, STRIDE_PX)
        windows = windows.permute(1, 2, 0, 3, 4).flatten(0, 1)
        return torch.cat([network(batch.contiguous()) for batch in windows.split(batch_size)]).cpu()

    return run


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()  # Each kind ends by fetching its result, so a GPU has finished.
    return clock() - start


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--mpp", type=float, default=0.25)
    parser.add_argument("--model", type=Path, default=STARTER_MODEL)
    parser.add_argument("--device")
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--cpu-time", action="store_true", help="one thread's CPU time, for a machine that is busy"
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.cpu_time:
        torch.set_num_threads(1)

    # An image that is too small is repeated to fill the field.
    tissue = np.asarray(Image.open(options.image).convert("RGB"))[:FIELD_PX, :FIELD_PX]
    missing = [(0, FIELD_PX - side) for side in tissue.shape[:2]]
    pixels = np.pad(tissue, [*missing, (0, 0)], mode="wrap")
    field = PictureSource(Image.fromarray(pixels))
    ten_fields = PictureSource(Image.fromarray(np.tile(pixels, (2, 5, 1))))
    tuned = Detector(options.model, device=options.device, batch_size=options.batch_size)
    plain = Detector(options.model, device=options.device, tuned=False)

    tuned.detect(ten_fields, options.mpp)
    peak = peak_mb()
    work = {
        "baseline": sliding_b3(Image.fromarray(pixels), tuned.device),
        "detector": lambda: tuned.detect(field, options.mpp),
        "detector, untuned": lambda: plain.detect(field, options.mpp),
        "ten fields": lambda: tuned.detect(ten_fields, options.mpp),
    }
    times: dict[str, list[float]] = {name: [] for name in work}
    for name in list(work)[: 3 if tuned.device.type == "cuda" else 0]:
        work[name]()
    for _ in range(options.repeats):
        for name, job in work.items():
            short = name == "detector"
            times[name].append(
                statistics.median(seconds(job, clock) for _ in range(3 if short else 1))
            )

    on_gpu = tuned.device.type == "cuda"
    print(torch.cuda.get_device_name() if on_gpu else f"CPU, {torch.get_num_threads()} threads")
    candidates, proposals = tuned.candidates(field, options.mpp), tuned.detect(field, options.mpp)
    print(f"{len(candidates)} candidates, {len(proposals)} proposals. Median (range):")
    for name, values in times.items():
        ratios = [value / own for value, own in zip(values, times["detector"], strict=True)]
        print(f"{name:18} {spread(values):28} s   {spread(ratios)} × the detector")
    print(f"Peak memory of the process on ten fields: {peak:.0f} MB")


if __name__ == "__main__":
    main()
