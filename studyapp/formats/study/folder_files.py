"""A study folder that is being read: its files, plan and images, and the notes taken so far."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from studyapp.domain.errors import InputError
from studyapp.domain.spellings import Spellings
from studyapp.formats.study.answer_tables import (
    ANSWERS,
)
from studyapp.formats.study.folder import (
    IMAGE_ALIASES,
    ImageRow,
    known_image,
    names_a_sum,
    read_images,
)
from studyapp.formats.study.folder_points import FolderPoints
from studyapp.formats.study.plan import read_study_plan
from studyapp.formats.study.points import FolderImage, read_folder_images
from studyapp.formats.study.readings import (
    Key,
    pass_of,
)
from studyapp.formats.tables import row_values
from studyapp.formats.tables.reader import Aliases, Row, read_table

ALIASES = IMAGE_ALIASES | {"reader_id": "reader", "rating": "confidence"}
ANSWER_ALIASES = ALIASES | {"answer": "value"}
_TYPES = {
    **dict.fromkeys(("reading", "stage", "pass", "load", "seq", "arrived_in_load"), int),
    **dict.fromkeys(("x", "y", "score", "confidence", "client_ms", "ai_on"), float),
    **dict.fromkeys(("reader", "image"), str),
}


class FolderFiles:
    def __init__(self, path: Path, stored: bool, plainly: bool = False) -> None:
        self.path, self.stored = path, stored
        self.plan = read_study_plan(self.file("study.toml"), stored=stored)
        self.names = row_values.ReaderNames(stored=stored)
        # What was assumed, left out or not read.
        self.notes: list[str] = []
        # Each listed reading's reader, stage and `completed_at`.
        self.finished: list[tuple[str, int, str]] = []
        self.conditions_assumed = False
        self._whose: dict[tuple[str, str, str], tuple[str, int, int]] = {}
        has_table = self.file("marks.csv").exists() or not self.file(ANSWERS).exists()
        self.has_marks = has_table and self.plan.target.marks
        images = self._images()
        self.images = [
            {"image": i.name, "case": i.case, "width": i.width, "height": i.height, "mpp": i.mpp}
            | dict(i.extra)
            for i in images
        ]
        self.image_names = {image.name: None for image in images}.keys()
        sized = [image for image in images if isinstance(image, FolderImage)]
        self.points = FolderPoints(self.plan, sized, self.notes, plainly)

    def file(self, name: str, named_in_plan: str | None = None) -> Path:
        """In any letter case, lest Truth.csv be passed over on one system and read on another."""
        if named_in_plan:
            path = self.path / named_in_plan
            if path.resolve().is_relative_to(self.path.resolve()) and path.is_file():
                return path
        found = sorted(path for path in self.path.iterdir() if path.name.lower() == name)
        if named_in_plan and not found:
            raise InputError(
                f'{self.path}: study.toml names "{named_in_plan}", which is not in this folder. '
                f"Copy it here as {name}."
            )
        if len(found) > 1:
            raise InputError(
                f"{self.path}: both {found[0].name} and {found[1].name} exist. Keep one."
            )
        if not found and (book := self.path / f"{Path(name).stem}.xlsx").exists():
            raise InputError(f'{book}: save this table as "CSV UTF-8", named {name}.')
        return found[0] if found else self.path / name

    def rows(
        self, file: str | Path, required: Sequence[str], aliases: Aliases = ALIASES
    ) -> list[Row]:
        path = self.file(file) if isinstance(file, str) else file
        rows = read_table(path, required, aliases=aliases).rows
        while rows and rows[-1].text("image") not in self.image_names:
            if not any(map(names_a_sum, rows[-1].cells.values())):
                break
            rows.pop()
        return rows

    def key(self, row: Row, image: str = "") -> Key:
        image = image or known_image(row, self.image_names)
        written = row.text("reader"), row.text("stage"), row.text("pass")
        if (whose := self._whose.get(written)) is None:
            whose = self.names.of(row), row_values.ordinal(row, "stage"), pass_of(row)
            self._whose[written] = whose
        return (*whose, image)

    def _images(self) -> Sequence[FolderImage | ImageRow]:
        """Only marks need each image's size."""
        path, mpp = self.file("images.csv", self.plan.images.table), self.plan.images.mpp
        images: Sequence[FolderImage | ImageRow] = (
            read_folder_images(path, mpp, stored=self.stored)
            if self.has_marks
            else [replace(i, mpp=i.mpp or mpp) for i in read_images(path, stored=self.stored)]
        )
        cases = Spellings("case")
        for image in images:
            if image.case != image.name and (clash := cases.clash(image.case)):
                note = f"The {clash} They count as two cases."
                self.notes += [note] * (note not in self.notes)
        return images


def of_images(table: pd.DataFrame, images: set[str]) -> pd.DataFrame:
    return table[table["image"].isin(images)].sort_values(list(table.columns), ignore_index=True)


def frame(rows: Sequence[Sequence[Any]], *columns: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(columns))
    return table.astype({name: _TYPES[name] for name in columns if name in _TYPES})


def with_sorted_extras(rows: list[dict[str, Any]], fixed: int) -> pd.DataFrame:
    table = pd.DataFrame(rows).fillna("")
    return table[[*table.columns[:fixed], *sorted(table.columns[fixed:])]]
