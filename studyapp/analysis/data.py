"""A study as tidy tables: all that the analysis knows, whichever tool collected it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from studyapp.analysis.conduct import Conduct
from studyapp.analysis.matching.scope import Scope, Where, in_at_least
from studyapp.analysis.treatment import AIDED, UNAIDED, Treatment
from studyapp.domain.about import About
from studyapp.domain.ai_settings import FIRST_AI
from studyapp.domain.amendments import Change
from studyapp.domain.count import Count
from studyapp.domain.counting_area import Area
from studyapp.domain.coverage import Viewport
from studyapp.domain.densest_areas import densest_areas
from studyapp.domain.grading import Grading, image_area_mm2
from studyapp.domain.image_questions import ImageQuestion
from studyapp.domain.primary import Primary
from studyapp.domain.stages import Arm

Array = NDArray[Any]
ANSWER_COLUMNS = ["reader", "stage", "when", "question", "answer"]
IMAGE_ANSWER_COLUMNS = ["reader", "condition", "stage", "image", "question", "value"]
IMAGE_VALUE_COLUMNS = ["image", "question", "value"]
# Of a reading. A study of unaided and aided alone says nothing by them that `aided` does not.
OF_CONDITIONS = ["condition", "timed_out", "ai_start"]


def empty_table(columns: list[str]) -> Callable[[], pd.DataFrame]:
    return lambda: pd.DataFrame(columns=columns)


@dataclass(frozen=True)
class Settings:
    title: str = "Reader study"
    notice: str = ""
    target: str = "mitosis"
    targets: str = "mitoses"
    radius_um: float = 15
    # The AI's five sensitivities, from the lowest to the highest, and where its slider starts.
    thresholds: tuple[float, ...] | None = None
    default_level: int = 3
    # As planned, which the readings so far may not show yet.
    shows_ai: bool = False
    crossover: bool = False
    arms: tuple[Arm, ...] = ()
    primary: Primary | None = None
    # `digest` covers the repr, so later fields stay out of it and are hashed only when used.
    # How a case's marks are scaled and graded.
    count: Count | None = field(default=None, repr=False)
    # Every question of `image_answers`, declared or inferred, and with its choices.
    questions: tuple[ImageQuestion, ...] = field(default=(), repr=False)
    # Every condition of `image_answers`, the baseline first.
    conditions: tuple[str, ...] = field(default=(), repr=False)
    about: About = field(default=About(), repr=False)
    # Every condition, the baseline first. Empty where there are just unaided and aided.
    treatments: tuple[Treatment, ...] = field(default=(), repr=False)
    # Those of them that are read in several orders.
    rotated: tuple[str, ...] = field(default=(), repr=False)
    cases_per_reader: int | None = field(default=None, repr=False)
    # What a mark can be, such as typical or atypical.
    classes: tuple[str, ...] = field(default=(), repr=False)

    def condition(self, name: str) -> Treatment:
        usual = Treatment.usual(name, FIRST_AI if name == AIDED else "")
        return next((one for one in self.treatments if one.name == name), usual)

    @property
    def grading(self) -> Grading:
        """That of the marks. Without [count] it scales and grades nothing."""
        return self.count.grading if self.count else Grading()


@dataclass(frozen=True)
class Provenance:
    """What this product's export says of itself. Empty where the folder does not say."""

    is_export: bool = False
    truth_version: str = ""
    truth_hash: str = ""
    truth_source: str = ""
    # The version that was in force, which is another if an earlier one was asked for.
    newest_truth_version: str = ""
    # The folder's truth is not the one that was exported, so no version is named.
    truth_differs: bool = False
    model_hash: str = ""
    # The cases on which the AI's thresholds were chosen.
    thresholds_chosen_on: tuple[str, ...] = ()
    lock_hash: str = ""
    locked_on: str = ""
    # Why a lock that the folder claims does not hold.
    lock_fault: str = ""
    amendments: tuple[Change, ...] = ()
    # The study's lock, where the folder has another truth and so cannot match it.
    other_lock_hash: str = ""


class Ai(NamedTuple):
    """One of several AIs, as `StudyData.ai` and `Settings` would have it."""

    proposals: pd.DataFrame | None
    thresholds: tuple[float, ...] | None
    default_level: int


class Reference(NamedTuple):
    """One image's truth, the sure cells first, and the match radius in its pixels."""

    xy: Array
    sure: Array
    radius_px: float


@dataclass(frozen=True, eq=False)
class StudyData:
    """A study's tables. x and y are in pixels of the unturned image. An unknown number is NaN.

    images    image, case, width, height, mpp, then the folder's other columns as text
    truth     image, x, y, and class if marks have classes; the sure cells
    equivocal image, x, y; cells that score neither way
    ai        image, x, y, score; of several AIs, that of `pair_of_cells`. `ais` has them all.
    readers   reader, arm, simulated, excluded (the reason, or ""), withdrawn, erased, then the
              folder's other columns as text. An excluded reader is in no other table.
    readings  reader, stage, pass, image, aided, seconds, position, ai_shown, ai_threshold,
              ai_seconds, cards_opened, card_seconds, condition, timed_out, ai_start. Only those
              that take marks. The index numbers the readings.
              `ai_threshold` is -inf where every proposal was shown and +inf where none was.
              `ai_shown` is 1, 0, or NaN where the folder does not record it.
              `ai_start` is the threshold of the starting sensitivity, even if no box was shown.
    unmarked  the readings that take no marks, such as on glass, numbered on from the others. In a
              study with marks, their `count` is the one that the reader typed.
    marks     reading, reader, stage, pass, image, x, y, confidence; origin and class if known
    missing   reader, stage, image, why ("unassessable" or "not read"), reason
    events    reading, load, seq, kind, client_ms, ai_on, arrived_in_load; of aided readings only
    answers   reader, stage, when, question, answer, and condition if known; to the ready forms
    image_answers
              reader, condition, stage (NaN if not given), image, question, value; answers.csv.
              `value` is the number, or the position among the question's choices, from 0.
              No row means no answer. Text answers are left out. With a column pass, each row
              belongs to one of the readings.
    case_truth, advice
              image, question, value; the right answer and the AI's, with values as above.
              Advice also has a column ai where there are several.
    areas     each counting area, by its reading. `marks` also has the marks outside them.
    regions   by the image's name, where its truth covers only these
    views     by reading, what was on screen, where the log tells. Only with areas or slides.

    A study of answers alone has no readings or marks, and its images may have no size.
    """

    settings: Settings
    images: pd.DataFrame
    truth: pd.DataFrame | None
    ai: pd.DataFrame | None
    readers: pd.DataFrame
    readings: pd.DataFrame
    marks: pd.DataFrame
    missing: pd.DataFrame
    events: pd.DataFrame
    # What had to be assumed in reading the folder. The report repeats it.
    notes: tuple[str, ...] = ()
    equivocal: pd.DataFrame = field(default_factory=empty_table(["image", "x", "y"]))
    answers: pd.DataFrame = field(default_factory=empty_table(ANSWER_COLUMNS))
    provenance: Provenance = Provenance()
    conduct: Conduct = field(default_factory=Conduct)
    # False where the readings had to be inferred from the marks.
    lists_readings: bool = True
    image_answers: pd.DataFrame = field(default_factory=empty_table(IMAGE_ANSWER_COLUMNS))
    case_truth: pd.DataFrame = field(default_factory=empty_table(IMAGE_VALUE_COLUMNS))
    advice: pd.DataFrame = field(default_factory=empty_table(IMAGE_VALUE_COLUMNS))
    unmarked: pd.DataFrame = field(default_factory=pd.DataFrame)
    ais: dict[str, Ai] = field(default_factory=dict)
    areas: dict[int, Area] = field(default_factory=dict)
    regions: dict[str, tuple[Area, ...]] = field(default_factory=dict)
    views: dict[int, list[Viewport]] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """A hash of the values, so saving the same tables in another way does not change it.

        Reports quote it, and the names of `Settings` and its parts enter it: rename none.
        """
        sha = hashlib.sha256(repr(self.settings).encode())
        readings = self.readings.drop(columns=[] if self.is_named else OF_CONDITIONS)
        for table in (
            *(self.images, self.truth, self.equivocal, self.ai, self.readers),
            *(readings, self.marks, self.missing, self.events, self.answers),
        ):
            text = "absent" if table is None else table.to_csv(index=False, lineterminator="\n")
            sha.update(text.encode() + b"\0")
        settings, of_answers = self.settings, (self.image_answers, self.case_truth, self.advice)
        if settings.count or len(self.image_answers):
            sha.update(repr((settings.count, settings.questions, settings.conditions)).encode())
            for table in of_answers:
                sha.update(table.to_csv(index=False, lineterminator="\n").encode() + b"\0")
        later = settings.treatments, settings.rotated, settings.cases_per_reader, settings.classes
        if any(later) or len(self.unmarked):
            sha.update(repr((later, {name: ai[1:] for name, ai in self.ais.items()})).encode())
            for table in (self.unmarked, self.advice, *(ai.proposals for ai in self.ais.values())):
                text = "absent" if table is None else table.to_csv(index=False, lineterminator="\n")
                sha.update(text.encode() + b"\0")
        if self.has_scopes or self.views:
            for places in (self.areas, self.regions, self.views):
                sha.update(repr(sorted(places.items())).encode())
        return sha.hexdigest()

    @property
    def answers_only(self) -> bool:
        """Whether readers answered questions and marked nothing."""
        return self.readings.empty and not (self.image_answers.empty and self.unmarked.empty)

    @property
    def is_named(self) -> bool:
        """Whether the readings have conditions other than plain unaided and aided."""
        return bool(self.settings.treatments)

    @cached_property
    def all_readings(self) -> pd.DataFrame:
        some = [table for table in (self.readings, self.unmarked) if len(table)]
        return pd.concat(some) if some else self.readings

    @property
    def condition_names(self) -> list[str]:
        """Those of the readings as planned, the baseline first."""
        return [one.name for one in self.settings.treatments] or [UNAIDED, AIDED]

    @cached_property
    def main_pair(self) -> tuple[str, str]:
        """The two conditions that lead every comparison: the primary's, or baseline and last."""
        return self._pair_among(self.condition_names if self.is_named else [])

    @cached_property
    def pair_of_cells(self) -> tuple[str, str]:
        """Likewise among those that take marks. With only one, the first is ""."""
        if not self.is_named:
            return UNAIDED, AIDED
        return self._pair_among([one.name for one in self.settings.treatments if not one.glass])

    def _pair_among(self, names: list[str]) -> tuple[str, str]:
        planned = self.settings.primary.conditions if self.settings.primary else ()
        if planned and (not names or set(planned) <= set(names)):
            return planned[0], planned[1]
        if not names:
            return UNAIDED, AIDED
        # A primary comparison with glass still says which of the others matters most.
        names = [names[0], *sorted(names[1:], key=lambda name: name in planned)]
        # Where cases are split between blocks, a reader has none in both the first and the last.
        readings = self.all_readings[["reader", "image", "condition"]]
        last = readings[readings["condition"] == names[-1]].drop(columns="condition")
        shared = set(readings.merge(last)["condition"])
        others = sorted(names[:-1], key=lambda name: name not in shared)
        return others[0] if others else "", names[-1]

    def has_parts(self, *conditions: str) -> bool:
        """Whether readers were given different images in one of these conditions, by design."""
        if (cases := self.settings.cases_per_reader) and cases <= self.case_of_image.max():
            return True
        if not self.is_named or self.settings.crossover:
            return False
        readings = self.all_readings
        stage = readings.groupby(["reader", "stage", "pass"])["condition"].transform("nunique")
        blocks = set(readings["condition"][stage > 1]) - set(self.settings.rotated)
        return bool(blocks & set(conditions))

    def with_ai(self, name: str) -> "StudyData":
        """The study with that one of several AIs as its `ai`."""
        if name not in self.ais:
            return self
        proposals, thresholds, level = self.ais[name]
        settings = replace(self.settings, thresholds=thresholds, default_level=level)
        return replace(self, ai=proposals, settings=settings)

    @property
    def readings_with_its_ai(self) -> pd.DataFrame:
        """Those whose `ai_threshold` is to be held against the scores of `ai`."""
        own = [name for name, one in self.ais.items() if one.proposals is self.ai]
        others = [one.name for one in self.settings.treatments if self.ais and one.ai not in own]
        return self.readings[~self.readings["condition"].isin(others)]

    @cached_property
    def area_mm2(self) -> Array:
        """Each image's area: a column area_mm2 if it has one, else from its size, else NaN."""
        sizes = self.images.reindex(columns=["width", "height", "mpp", "area_mm2"])
        return np.array([image_area_mm2(*size) for size in sizes.itertuples(index=False)], float)

    @property
    def has_scopes(self) -> bool:
        """Whether any reading is scored on only a part of its image."""
        return bool(self.areas or self.regions)

    @cached_property
    def scopes(self) -> dict[int, Scope]:
        """Where each reading is scored."""
        images = zip(self.readings.index, self.readings["image"], strict=True)
        return {n: Scope(self.areas.get(n), self.regions.get(image, ())) for n, image in images}

    def frame_of(self, image: int) -> Area:
        """The whole image, as an area."""
        width, height = (float(self.images[side].iat[image]) for side in ("width", "height"))
        return Area("rectangle", 0, 0, width, height)

    def scored_by(self, readings: pd.DataFrame, least: int = 1, radii: float = 0) -> list[Where]:
        """For each image: where so many of these readings are scored, or all if they are fewer.

        `radii` widens each by that many match radii.
        """
        found = []
        for rows, radius_px in zip(self.rows_by_image(readings), self.radius_px, strict=True):
            scopes = [self.scopes[n].widened(radii * radius_px) for n in readings.index[rows]]
            if least == 1:
                scopes = list(dict.fromkeys(scopes))
            found.append(in_at_least(min(least, len(scopes)), scopes))
        return found

    def lies_in(self, where: list[Where], points: pd.DataFrame) -> Array:
        """For each row of image, x and y. `where` is by image."""
        inside, xy = np.ones(len(points), bool), points_of(points)
        for contains, rows in zip(where, self.rows_by_image(points), strict=True):
            inside[rows] = contains(xy[rows])
        return inside

    def in_regions(self, points: pd.DataFrame) -> Array:
        """For each row of image, x and y: whether the truth covers it."""
        names = self.images["image"]
        return self.lies_in([Scope(None, self.regions.get(name, ())) for name in names], points)

    def read_at(self, readings: pd.DataFrame, points: pd.DataFrame) -> Array:
        """Reader × point: whether one of these readings is of its image, with it in the area."""
        read = self.read_grid(readings)[:, self.image_numbers(points)]
        if self.areas:
            xy, rows_of = points_of(points), self.rows_by_image(points)
            whose = self.reader_numbers(readings), self.image_numbers(readings)
            for reading, reader, image in zip(readings.index, *whose, strict=True):
                if area := self.areas.get(reading):
                    read[reader, rows_of[image]] = area.contains(*xy[rows_of[image]].T)
        return read

    @cached_property
    def counted_marks(self) -> pd.DataFrame:
        """Those inside their reading's area."""
        if not self.areas:
            return self.marks
        inside, xy = np.ones(len(self.marks), bool), points_of(self.marks)
        for reading, rows in self.marks.groupby("reading").indices.items():
            inside[rows] = Scope(self.areas.get(reading))(xy[rows])
        return self.marks[inside]

    @cached_property
    def usual_areas(self) -> list[list[Area]]:
        """For each image, its area of the median size; and the same turned, if anyone had that."""
        found = []
        for rows in self.rows_by_image(self.readings):
            own = [self.areas[n] for n in self.readings.index[rows] if n in self.areas]
            own.sort(key=lambda area: (round(area.mm2(1), 6), area.shape, area.height))
            usual = [own[(len(own) - 1) // 2]] if own else []
            turned = (one for one in own if one.shape == usual[0].shape and one[3:] != usual[0][3:])
            found.append(usual + [a for a in turned if np.allclose(a[3:], usual[0][:2:-1])][:1])
        return found

    @cached_property
    def counted_mm2(self) -> Array:
        """What a count on each image is of: its usual counting area, or else all of it."""
        count = self.settings.count
        placed = count.grading.prescribed_area_mm2 if count and count.placed_by else None
        each = zip(self.usual_areas, self.images["mpp"], self.area_mm2, strict=True)
        return np.array([a[0].mm2(mpp) if a else placed or whole for a, mpp, whole in each], float)

    def densest(self, image: int, xy: Array) -> Area:
        """The usual area, where it holds the most of these points. Without areas, the image."""
        frame, usual = self.frame_of(image), self.usual_areas[image]
        found = [one for like in usual for one in densest_areas(xy, like, frame[3:])]
        return max(found, key=lambda one: one.points).area if found else frame

    @cached_property
    def reference_areas(self) -> list[Area | None]:
        """What each image's true count is of. None where the truth covers only a part."""
        return [
            self.densest(image, truth.xy[truth.sure])
            if Scope(self.frame_of(image), self.regions.get(name, ())).has_all_its_truth
            else None
            for image, (name, truth) in enumerate(
                zip(self.images["image"], self.references, strict=True)
            )
        ]

    @cached_property
    def reader_names(self) -> list[str]:
        return list(self.readers["reader"])

    @cached_property
    def readers_by_arm(self) -> dict[str, set[int]]:
        """Each arm's reader numbers, with the arms in the protocol's order and spelling."""
        names = {arm.name.casefold(): arm.name for arm in self.settings.arms}
        arms: dict[str, set[int]] = {name: set() for name in names.values()}
        for arm, reader in sorted((arm, n) for n, arm in enumerate(self.readers["arm"]) if arm):
            arms.setdefault(names.setdefault(arm.casefold(), arm), set()).add(reader)
        return arms

    @cached_property
    def references(self) -> list[Reference]:
        """The truth of each image."""
        truth = self.equivocal.iloc[:0] if self.truth is None else self.truth
        xy = np.vstack([points_of(truth), points_of(self.equivocal)])
        rows_of = self.rows_by_image(pd.concat([truth[["image"]], self.equivocal[["image"]]]))
        return [
            Reference(xy[rows], rows < len(truth), radius_px)
            for rows, radius_px in zip(rows_of, self.radius_px, strict=True)
        ]

    @cached_property
    def radius_px(self) -> Array:
        return self.settings.radius_um / self.images["mpp"].to_numpy(float)

    @cached_property
    def case_of_image(self) -> Array:
        return pd.factorize(self.images["case"], sort=True)[0]

    def image_numbers(self, table: pd.DataFrame) -> Array:
        return _positions(table["image"], self.images["image"])

    def reader_numbers(self, table: pd.DataFrame) -> Array:
        return _positions(table["reader"], self.readers["reader"])

    def grid(self, readings: pd.DataFrame, values: Any, absent: Any) -> Array:
        """A reader × image matrix, from at most one reading of each image by each reader."""
        matrix = np.full((len(self.readers), len(self.images)), absent)
        matrix[self.reader_numbers(readings), self.image_numbers(readings)] = values
        return matrix

    def read_grid(self, readings: pd.DataFrame) -> Array:
        """Reader × image: whether it is among these readings."""
        return self.grid(readings, True, False)

    def marks_in(self, readings: pd.DataFrame) -> pd.DataFrame:
        return self.marks[self.marks["reading"].isin(readings.index)]

    def by_case(self, per_image: Array) -> Array:
        """Sums the last axis, which runs over images, within each case."""
        order = np.argsort(self.case_of_image, kind="stable")
        starts = np.flatnonzero(np.diff(self.case_of_image[order], prepend=-1))
        return np.add.reduceat(np.asarray(per_image, float)[..., order], starts, axis=-1)

    def rows_by_image(self, table: pd.DataFrame) -> list[Array]:
        """For each image, the positions of its rows in the table."""
        numbers = self.image_numbers(table)
        ends = np.cumsum(np.bincount(numbers, minlength=len(self.images)))
        return np.split(np.argsort(numbers, kind="stable"), ends[:-1])


def _positions(names: pd.Series, among: pd.Series) -> Array:
    """-1 for a name that is not there. Each different name is looked up once."""
    codes, different = names.factorize(use_na_sentinel=False)
    return pd.Index(among).get_indexer(different)[codes]


def points_of(table: pd.DataFrame) -> Array:
    return table[["x", "y"]].to_numpy(float)
