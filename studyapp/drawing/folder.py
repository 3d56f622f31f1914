"""Drawn tissue as a study folder and as a patch set. The same seed gives the same files."""

import math
from functools import partial
from itertools import starmap
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from studyapp.domain.errors import InputError
from studyapp.drawing.field import Figure, draw_field
from studyapp.drawing.look import MPP, case_look
from studyapp.drawing.lookalikes import LOOKALIKES
from studyapp.drawing.mitoses import MITOSES
from studyapp.drawing.noise import Rng
from studyapp.formats.tables.writer import write_table
from studyapp.imaging.pixels import crop_around, encode

MIN_SIDE, MAX_SIDE = 320, 4000
PATCH_SIDE = 128
LOOKALIKE_LABEL = "look-alike"

_PATCHES_PER_CASE = 15
MITOSIS_SHARES = (0.3, 0.35, 0.15, 0.2)
# Separate random streams, so that asking for more of one leaves the others as they were.
_TEST, _PRACTICE, _PATCHES = range(3)


def draw_study_folder(
    out: Path,
    *,
    seed: int = 0,
    test_images: int = 12,
    practice_images: int = 3,
    side: int = 1200,
    lossless: bool = True,
    processes: int = 1,
) -> None:
    """Writes the images, images.csv, truth.csv, lookalikes.csv and a made-up ai.csv."""
    if not MIN_SIDE <= side <= MAX_SIDE:
        raise InputError(f"A drawn field's side must be {MIN_SIDE} to {MAX_SIDE} px, not {side}.")
    out.mkdir(parents=True, exist_ok=True)
    # Each field is a case of its own: the analysis gives no interval on fewer than ten.
    suffix = "png" if lossless else "jpg"
    plans = [(f"field-{n + 1:02}.{suffix}", _TEST, n) for n in range(test_images)]
    plans += [(f"practice-{n + 1}.{suffix}", _PRACTICE, n) for n in range(practice_images)]
    images, truth, lookalikes, proposals = [], [], [], []
    draw = partial(_draw_image, out, seed, side)
    if processes > 1:
        with Pool(processes) as pool:
            drawn = pool.starmap(draw, plans, chunksize=1)
    else:
        drawn = list(starmap(draw, plans))
    for (name, stream, number), (figures, proposed) in zip(plans, drawn, strict=True):
        case_name = f"drawn-{'practice' if stream == _PRACTICE else 'case'}-{number + 1}"
        images.append((name, case_name, side, side, MPP))
        for figure in figures:
            if figure.is_mitosis:
                truth.append((name, figure.x, figure.y, figure.kind))
            else:
                lookalikes.append((name, figure.x, figure.y))
        # In order of position, since the order of drawing would give the truth away.
        proposals += sorted((name, *made) for made in proposed)
    write_table(out / "truth.csv", ("image", "x", "y", "label"), truth)
    write_table(out / "lookalikes.csv", ("image", "x", "y"), lookalikes)
    write_table(out / "ai.csv", ("image", "x", "y", "score"), proposals)
    write_table(out / "images.csv", ("image", "case", "width", "height", "mpp"), images)


def _draw_image(
    out: Path, seed: int, side: int, name: str, stream: int, number: int
) -> tuple[list[Figure], list[tuple[int, int, float]]]:
    look = case_look(np.random.default_rng([seed, stream, 0, number]), seed + number + 6 * stream)
    rng = np.random.default_rng([seed, stream, 1, number])
    field = draw_field(rng, look, side, _kinds(rng, number, practice=stream == _PRACTICE))
    (out / name).write_bytes(encode(field.image, lossless=name.endswith(".png")))
    return field.figures, made_up_proposals(rng, field.figures)


def draw_patch_set(out: Path, *, seed: int, count: int = 150) -> None:
    """Writes patches, each centred on one figure, and patches.csv. Labels are equally common."""
    out.mkdir(parents=True, exist_ok=True)
    labels = [*MITOSES, LOOKALIKE_LABEL]
    rows: list[tuple[str, str, str]] = []
    case = 0
    while len(rows) < count:
        rng = np.random.default_rng([seed, _PATCHES, case])
        numbers = range(len(rows), min(count, len(rows) + _PATCHES_PER_CASE))
        wanted = [labels[number % len(labels)] for number in numbers]
        kinds = [label if label in MITOSES else str(rng.choice([*LOOKALIKES])) for label in wanted]
        field = draw_field(rng, case_look(rng, case), 760, kinds)
        case += 1
        for figure, label in zip(field.figures, wanted, strict=False):
            name = f"patch-{len(rows) + 1:03}.png"
            patch = crop_around(field.image, figure.x, figure.y, PATCH_SIDE)
            (out / name).write_bytes(encode(patch, lossless=True))
            rows.append((name, f"drawn-example-{case}", label))
    write_table(out / "patches.csv", ("file", "case", "label"), rows)


def _kinds(rng: Rng, number: int, *, practice: bool) -> list[str]:
    if practice:
        # Between them, the practice images show every kind.
        mitoses = [[*MITOSES][(3 * number + step) % len(MITOSES)] for step in range(3)]
    else:
        # One field in twelve has none, but never the first ones that a visitor sees.
        count = 0 if number % 12 == 6 else rng.integers(2 if number < 2 else 1, 6)
        mitoses = rng.choice([*MITOSES], count, p=MITOSIS_SHARES).tolist()
    return mitoses + rng.choice([*LOOKALIKES], rng.integers(3, 7)).tolist()


def made_up_proposals(rng: Rng, figures: list[Figure]) -> list[tuple[int, int, float]]:
    """Invents proposals without a model. A score is the figure's strength plus noise."""
    proposals = []
    for figure in figures:
        log_odds = (-0.3 if figure.is_mitosis else -2.8) + 3 * figure.strength + rng.normal(0, 1.2)
        score = round(1 / (1 + math.exp(-log_odds)), 3)
        right, down = rng.integers(-3, 4, 2).tolist()
        if score >= 0.1 and rng.random() > 0.06:
            proposals.append((figure.x + right, figure.y + down, score))
    return proposals
