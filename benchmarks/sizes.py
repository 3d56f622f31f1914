"""Makes an installation with one study of any size, read in two stages by simulated readers.

    python -m benchmarks.sizes 300x2000 FOLDER [--checkout OLDER_CHECKOUT]

The size is READERSxIMAGES or READERSxIMAGESxCELLS, with the true cells of an average image. It may
end in a shape: -grades (a question, advice, cut-offs and a second scan), -slides (tiled, with a
counting area and regions of truth) or -studies (ten empty drafts more for each reader).
The study is "large", on SQLite. FOLDER is a data folder for METAPHASE_DATA, and may be copied.
"""

import argparse
import csv
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
import tifffile
import tomli_w
from PIL import Image, ImageDraw

from benchmarks.hosted import python_of
from benchmarks.sizes_readings import SLUG
from studyapp.formats.study.images import MAX_IMAGES
from tests.hosting.installation import CHECKOUT
from tests.processes import environment

# As in the paper: 88 mitoses on 48 fields of 0.16 mm², from 19 cases.
USUAL_CELLS, SIDE_UM, IMAGES_A_CASE = 2, 400, 2.5
# For each true cell.
LOOK_ALIKES = 1.5
TISSUE, DOT_COLOUR = (236, 200, 222), (20, 10, 60)
THRESHOLDS = [0.9, 0.8, 0.6, 0.4, 0.2]
STAGES = [
    {"name": "Alone", "feedback": "after_stage"},
    {"name": "With AI", "ai": True, "wash_out_days": 0, "feedback": "after_stage"},
]


@dataclass(frozen=True)
class Size:
    readers: int
    images: int
    cells: int = USUAL_CELLS
    shape: str = ""

    @classmethod
    def of(cls, text: str) -> "Size":
        numbers, _, shape = text.partition("-")
        if shape not in SHAPES:
            raise ValueError(shape)
        return cls(*map(int, numbers.split("x")), shape=shape)

    def __str__(self) -> str:
        cells = f"x{self.cells}" * (self.cells != USUAL_CELLS)
        return f"{self.readers}x{self.images}{cells}-{self.shape}".removesuffix("-")


def write_csv(path: Path, header: str, rows: list[Any]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def _with_grades(folder: Path, names: list[str]) -> dict[str, Any]:
    rng, grades = np.random.default_rng(1), ["low", "middle", "high"]
    for table in ("case_truth.csv", "advice.csv"):
        rows = [(name, "severity", rng.choice(grades)) for name in names]
        write_csv(folder / table, "image,question,value", rows)
    (folder / "later").mkdir()
    for name in names:
        (folder / "later" / name).hardlink_to(folder / name)
    return {
        "answers": [{"name": "severity", "kind": "choice", "choices": grades}],
        "count": {"cut_offs": [4]},
        "truth": {"answers": "case_truth.csv"},
        "ai": {"advice": "advice.csv"},
        "scans": [{"name": "later", "folder": "later"}],
        "conditions": [{"name": "rescanned", "scan": "later"}],
        "stages": [STAGES[0] | {"condition": "rescanned"}, STAGES[1]],
    }


def _as_slides(folder: Path, names: list[str]) -> dict[str, Any]:
    regions = [(name, 0, 0, 0.9 * SIDE_UM, SIDE_UM) for name in names]
    write_csv(folder / "truth_regions.csv", "image,x,y,width,height", regions)
    count = {"area_mm2": 0.1, "cut_offs": [4], "placed_by": "reader"}
    return {"images": {"slides": ["*.tif"]}, "count": count}


# What each adds to the study file.
SHAPES: dict[str, Callable[[Path, list[str]], dict[str, Any]]] = {
    "grades": _with_grades,
    "slides": _as_slides,
    **dict.fromkeys(("", "studies"), lambda folder, names: {}),
}


def write_study(folder: Path, size: Size) -> Path:
    """Drawn dots at 1 µm a pixel, with truth and scored proposals. One more is for practice."""
    folder.mkdir(parents=True)
    rng, side = np.random.default_rng(0), max(SIDE_UM, round(90 * size.cells**0.5))
    suffix = ".tif" if size.shape == "slides" else ".png"
    names = [f"field-{n:04}{suffix}" for n in range(min(size.images + 1, MAX_IMAGES))]
    truth, proposals = [], []
    for number, name in enumerate(names):
        real = rng.poisson(size.cells)
        places = rng.uniform(10, side - 10, (real + rng.poisson(LOOK_ALIKES * size.cells), 2))
        picture = Image.new("RGB", (side, side), TISSUE)
        picture.putpixel((0, 0), (0, *divmod(number, 256)))
        for index, (x, y) in enumerate(places.round(2).tolist()):
            ImageDraw.Draw(picture).circle((x, y), 4 if index < real else 3, DOT_COLOUR)
            score = rng.beta(5, 1.5) if index < real else rng.beta(2, 3)
            proposals.append((name, x, y, round(score, 3)))
            truth += [(name, x, y)] * (index < real)
        if size.shape == "slides":
            tifffile.imwrite(
                folder / name, np.asarray(picture), tile=(128, 128), compression="jpeg"
            )
        else:
            picture.save(folder / name, compress_level=1)
    cases = [f"case-{n // IMAGES_A_CASE:.0f}" for n in range(len(names) - 1)]
    rows = [(name, case, 1) for name, case in zip(names, ["practice", *cases], strict=True)]
    write_csv(folder / "images.csv", "image,case,mpp", rows)
    write_csv(folder / "truth.csv", "image,x,y", truth)
    write_csv(folder / "ai.csv", "image,x,y,score", proposals)
    study = {
        "slug": SLUG,
        "title": "Simulated readers on drawn dots",
        "images": {"table": "images.csv"},
        "tutorial": {"images": names[:1]},
        "consent": {"text": "You are asked to mark dots."},
        "truth": {"table": "truth.csv"},
        "ai": {"table": "ai.csv", "thresholds": THRESHOLDS},
        "stages": STAGES,
    }
    for key, more in SHAPES[size.shape](folder, names).items():
        study[key] = study.get(key, {}) | more if isinstance(more, dict) else more
    (path := folder / "study.toml").write_text(tomli_w.dumps(study), "utf-8")
    return path


def inside(checkout: Path, data: Path, arguments: list[Any], **pipes: Any) -> Popen[bytes]:
    """Starts that checkout's Python on the data folder, with this checkout's benchmarks."""
    env = environment(METAPHASE_DATA=data, PYTHONPATH=f"{checkout}{os.pathsep}{CHECKOUT}")
    return Popen([python_of(checkout), *map(str, arguments)], env=env, cwd=checkout, **pipes)


def run_inside(checkout: Path, data: Path, arguments: list[Any], sent: str = "") -> str:
    process = inside(checkout, data, arguments, stdin=PIPE, stdout=PIPE)
    said = process.communicate(sent.encode())[0].decode()
    assert process.returncode == 0, said
    return said


def build(data: Path, size: Size, checkout: Path = CHECKOUT) -> None:
    """The study's source files stay in `data`/source."""
    file = write_study(data / "source", size)
    run_inside(checkout, data, ["-m", "studyapp", "study", "create", file])
    drafts = 10 * size.readers * (size.shape == "studies")
    made = run_inside(checkout, data, ["-m", "benchmarks.sizes_readings", size.readers, drafts])
    (data / "made.json").write_text(made)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=Size.of)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--checkout", type=Path, default=CHECKOUT, help="with its own .venv")
    options = parser.parse_args()
    build(options.folder.resolve(), options.size, options.checkout.resolve())
    print(json.loads((options.folder / "made.json").read_text()))


if __name__ == "__main__":
    main()
