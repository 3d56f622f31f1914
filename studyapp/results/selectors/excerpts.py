"""What was analysed of a few images, with the little that their pages need of the whole study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from studyapp.analysis.candidates import has_two_passes, in_condition, stage_readings
from studyapp.analysis.data import StudyData
from studyapp.analysis.design import Design, Panel, ReadingSet, find_design
from studyapp.analysis.outcomes.analysis import design_of_answers
from studyapp.formats.study.by_image import StudyByImage
from studyapp.formats.study_data import read_study_data
from studyapp.models import Analysis
from studyapp.reports.conditions import labels_of


@dataclass(frozen=True)
class Poll:
    """Readings that can vote together: of one condition, and one for a reader and image."""

    # None where they are all that the analysis has of the condition, as in a crossover.
    stage: int | None
    condition: str
    # Those who have such a reading of any image.
    readers: list[str]
    # They are the first of two passes.
    is_locked: bool


@dataclass(frozen=True)
class Stage:
    number: int
    has_two_passes: bool
    # By condition, the baseline first.
    polls: dict[str, Poll]
    # The last of the conditions in which a final reading was made.
    last_condition: str


@dataclass(frozen=True)
class Outline:
    """Of the whole study."""

    # By each image's name.
    cases: dict[str, str]
    answers_only: bool
    has_marked_sets: bool
    # The heading of each condition.
    labels: dict[str, str]
    # Of those in which marks were taken.
    conditions: list[str]
    baseline: str
    stages: dict[int, Stage]
    all_stages: list[int]
    # What the figures show, by the name of its condition or "repeat", and the one that leads.
    analysed: dict[str, Poll]
    leading: str
    # Those of the readings that enter comparisons.
    counted: list[str]
    # The lowest score of a proposal that any reader was shown.
    lowest_shown: float | None


@dataclass(frozen=True, eq=False)
class Excerpt:
    outline: Outline
    # Of the chosen images alone.
    data: StudyData
    _sets: dict[str, list[int]]

    def analysed(self, name: str) -> pd.DataFrame:
        """Its readings in that one of `Outline.analysed`."""
        return self.data.all_readings.loc[self._sets[f"analysed {name}"]]

    @property
    def design(self) -> Design:
        """As much of the whole study's as `outcome_tables` asks about."""
        counted = tuple(
            ReadingSet(name, self.data.all_readings.loc[self._sets[f"counted {name}"]])
            for name in self.outline.counted
        )
        main = Panel((ReadingSet("", self.data.readings),) * self.outline.has_marked_sets, ())
        return Design("single", main, None, (), (), (), None, False, counted=counted)


@dataclass(frozen=True, eq=False)
class AnalysedStudy:
    outline: Outline
    _tables: StudyByImage

    @classmethod
    def of(cls, data: StudyData) -> "AnalysedStudy":
        return cls._around(StudyByImage.of(data, *outlined(data)))

    @classmethod
    def _around(cls, tables: StudyByImage) -> "AnalysedStudy":
        return cls(_outlines().validate_python(tables.contents["notes"]), tables)

    def excerpt(self, images: Sequence[str]) -> Excerpt:
        return Excerpt(self.outline, *self._tables.part(images))


@cache
def _outlines() -> TypeAdapter[Outline]:
    return TypeAdapter(Outline)


def by_image_folder(analysis: Analysis) -> Path:
    """Its name has the program's version, so that no other version reads it."""
    return analysis.folder / f"by-image-{version('metaphase')}"


def analysed_study(analysis: Analysis) -> AnalysedStudy:
    return _opened(by_image_folder(analysis), analysis.data_folder)


@lru_cache(maxsize=4)
def _opened(by_image: Path, data_folder: Path) -> AnalysedStudy:
    """An analysis's folder never changes, so this can be kept."""
    if by_image.is_dir():
        return AnalysedStudy._around(StudyByImage.read(by_image))
    return AnalysedStudy.of(read_study_data(data_folder, with_log=False, stored=True))


def conditions_in(data: StudyData, readings: pd.DataFrame) -> list[str]:
    """The baseline first."""
    read = set(readings["condition"].unique())
    return [name for name in data.condition_names if name in read]


def readers_in(data: StudyData, readings: pd.DataFrame) -> list[str]:
    read = set(readings["reader"].unique())
    return [name for name in data.reader_names if name in read]


def outlined(data: StudyData) -> tuple[dict[str, pd.Index], Any]:
    """The sets of readings that an `Excerpt` asks for, and the `Outline` as JSON."""
    design = design_of_answers(data) if data.answers_only else find_design(data)
    marked = [one for one in design.counted if one.readings.index.isin(data.readings.index).any()]
    shown = (*(marked if data.is_named else ()), *design.main.sets)
    analysed = {one.condition: one for one in shown if not data.answers_only}
    numbers = sorted(data.readings["stage"].unique().tolist())
    two_passes = {number for number in numbers if has_two_passes(data, number)}

    def poll(stage: int | None, readings: pd.DataFrame) -> Poll:
        is_locked = stage in two_passes and bool(readings["pass"].max() == 1)
        return Poll(stage, str(readings["condition"].iat[0]), readers_in(data, readings), is_locked)

    def stage(number: int) -> Stage:
        names = conditions_in(data, data.readings[data.readings["stage"] == number])
        polls = {name: poll(number, in_condition(data, number, name)) for name in names}
        last = conditions_in(data, stage_readings(data, number))[-1]
        return Stage(number, number in two_passes, polls, last)

    thresholds = data.readings_with_its_ai["ai_threshold"]
    lowest = thresholds[thresholds < float("inf")].min()
    outline = Outline(
        cases=dict(zip(data.images["image"], data.images["case"], strict=True)),
        answers_only=data.answers_only,
        has_marked_sets=bool(design.main.sets),
        labels=labels_of(data),
        conditions=conditions_in(data, data.readings),
        baseline="" if data.answers_only else data.pair_of_cells[0],
        stages={number: stage(number) for number in numbers},
        all_stages=sorted(data.all_readings["stage"].unique().tolist()),
        analysed={name: poll(one.stage, one.readings) for name, one in analysed.items()},
        leading=shown[-1].condition if analysed else "",
        counted=[one.condition for one in design.counted],
        lowest_shown=None if pd.isna(lowest) else float(lowest),
    )
    sets = {f"analysed {name}": one.readings.index for name, one in analysed.items()}
    sets |= {f"counted {one.condition}": one.readings.index for one in design.counted}
    return sets, asdict(outline)
