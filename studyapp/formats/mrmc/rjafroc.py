"""Marks in RJafroc's FROC workbook layout. Readers, images and conditions are numbered from 1."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from studyapp.analysis.measures.roc_ratings import Ratings
from studyapp.formats.tables.workbook import MOST_ROWS, write_workbook

_WHOSE = ["ReaderID", "ModalityID", "CaseID"]
_OF_TRUTH = ["CaseID", "LesionID", "Weight", "ReaderID", "ModalityID", "Paradigm"]


def fits_rjafroc(rated: Ratings) -> bool:
    """It needs every reader on every image in every condition, and each table on one sheet."""
    rows = np.isfinite(rated.of_lesions).sum(), len(rated.false_marks)
    return not np.isnan(rated.of_images).any() and max(rows) <= MOST_ROWS


def write_rjafroc(path: Path, rated: Ratings, notice: str = "") -> None:
    image_of = rated.image_of_lesion
    number_in_image = np.arange(len(image_of)) - np.searchsorted(image_of, image_of) + 1
    condition, reader, lesion = found = np.nonzero(np.isfinite(rated.of_lesions))
    numbers = reader + 1, condition + 1, image_of[lesion] + 1, number_in_image[lesion]
    hits = dict(zip([*_WHOSE, "LesionID"], numbers, strict=True))
    false = pd.DataFrame(rated.false_marks, columns=["ModalityID", "ReaderID", "CaseID", "rating"])
    everyone = [
        ",".join(map(str, range(1, len(some) + 1))) for some in (rated.readers, rated.conditions)
    ]
    counts = list(enumerate(rated.images["lesions"], 1))
    truth: list[list[Any]] = [
        [image, 0, 0, *everyone, None] for image, count in counts if not count
    ]
    truth += [
        [image, lesion, 1 / count, *everyone, None]
        for image, count in counts
        for lesion in range(1, count + 1)
    ]
    for row, word in zip(truth, ("FROC", "FCTRL"), strict=False):
        row[-1] = word
    sheets = {
        "TP": pd.DataFrame(hits | {"TP_Rating": rated.of_lesions[found]}),
        "FP": (false[_WHOSE] + 1).assign(FP_Rating=false["rating"]),
        "Truth": pd.DataFrame(truth, columns=_OF_TRUTH),
    }
    write_workbook(path, sheets, notice)
