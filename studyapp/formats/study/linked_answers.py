"""Finds the reading that each row of answers.csv belongs to."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from studyapp.formats.study.folder import known_image
from studyapp.formats.study.folder_files import FolderFiles
from studyapp.formats.study.folder_readers import Readers, take_standing
from studyapp.formats.study.folder_readings import Details
from studyapp.formats.study.readings import Conditions, Key, pass_of
from studyapp.formats.tables import row_values
from studyapp.formats.tables.numbers import NO_VALUE
from studyapp.formats.tables.reader import Row


@dataclass
class LinkedAnswers:
    folder: FolderFiles
    # Unless readings.csv lists them, it gains those that only the answers tell of.
    readings: Details
    conditions: Conditions
    readers: Readers
    missing: pd.DataFrame

    def __post_init__(self) -> None:
        self.is_listed = self.folder.file("readings.csv").exists()
        self._missing = set(self.missing[["reader", "stage", "image"]].itertuples(index=False))
        self._keys: dict[tuple[str, str], list[Key]] = defaultdict(list)
        for key in self.readings:
            self._keys[key[0], key[3]].append(key)

    def reading_of(self, row: Row) -> tuple[Key, str] | None:
        """With its condition. None for an answer to an image that was left unfinished."""
        reader, image = self.folder.names.of(row), known_image(row, self.folder.image_names)
        stated = self.conditions.names.of(row)
        has_stage = row.text("stage").casefold() not in NO_VALUE
        stage = row_values.ordinal(row, "stage") if has_stage else None
        fitting = [
            key
            for key in self._keys[reader, image]
            if stage in (None, key[1])
            and (not row.text("pass") or key[2] == pass_of(row))
            and stated in (None, self.readings[key].condition)
        ]
        if len(fitting) == 1:
            return fitting[0], self.readings[fitting[0]].condition
        if fitting or not (stage or self.is_listed):
            raise row.error("it is not clear which reading this answers. Give its stage and pass.")
        if (reader, stage, image) in self._missing:
            return None
        key = reader, stage or 0, pass_of(row), image
        if self.is_listed or key in self.readings:
            raise row.error(
                f'no reading of "{image}" by reader "{reader}" has this stage, pass and condition. '
                "Correct one, or add the reading to readings.csv."
            )
        take_standing(standing := self.readers.setdefault(reader, {}), row)
        self.readings[key] = self.conditions.without_row(row, standing["arm"], stated)
        self._keys[reader, image].append(key)
        return key, self.readings[key].condition
