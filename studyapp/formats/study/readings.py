"""A study folder's readings: who read what, in which condition, and what the AI showed them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf, isnan, nan
from typing import NamedTuple

from studyapp.analysis.treatment import AIDED, UNAIDED
from studyapp.domain.ai_settings import ShownAi
from studyapp.domain.schedule import EVERYONE
from studyapp.formats.study.condition_names import ConditionNames
from studyapp.formats.study.plan import StudyPlan
from studyapp.formats.tables import row_values
from studyapp.formats.tables.reader import Row

READING = ["reader", "stage", "pass", "image"]
_PASSES = {"": 1, "before": 1, "after": 2}
_AMOUNTS = ("seconds", "position", "ai_seconds", "cards_opened", "card_seconds")


class Detail(NamedTuple):
    """What `StudyData.readings` says of one reading, besides whose it is."""

    aided: bool
    seconds: float = nan
    position: float = nan
    ai_seconds: float = nan
    cards_opened: float = nan
    card_seconds: float = nan
    ai_shown: float = nan
    ai_threshold: float = inf
    condition: str = ""
    timed_out: float = nan
    ai_start: float = inf


DETAILS = Detail._fields


def pass_of(row: Row) -> int:
    return _PASSES.get(row.text("pass").casefold()) or row_values.ordinal(row, "pass")


Key = tuple[str, int, int, str]


class MarkedConditions:
    """What a condition column of marks.csv says of readings, which go by their keys."""

    def __init__(self, marks: Iterable[tuple[Key, Row]], names: ConditionNames) -> None:
        self._readings: dict[Key, tuple[str, Row]] = {}
        self._stages: dict[tuple[str, int, int], set[str]] = defaultdict(set)
        for key, row in marks:
            if (name := names.of(row)) is not None:
                before, first = self._readings.setdefault(key, (name, row))
                if before != name:
                    raise row.error(
                        f"its condition is not that of row {first.line}, a mark of the same "
                        "reading. Correct one, or tell them apart by stage or pass."
                    )
                self._stages[key[:3]].add(name)

    def of(self, key: Key, row: Row, listed: str | None = None) -> str | None:
        """`listed` is what readings.csv says. A reading without marks follows its stage."""
        if key in self._readings:
            name, mark = self._readings[key]
            if listed not in (None, name):
                raise mark.error(
                    f"its condition is not that of row {row.line} of readings.csv. Correct one."
                )
            return name
        if listed is not None or not (said := self._stages.get(key[:3])):
            return listed
        if len(said) > 1:
            raise row.error(
                f'reader "{key[0]}" has marks of several conditions in stage {key[1]}, and none on '
                f'"{key[3]}". Give each reading\'s condition in readings.csv.'
            )
        return next(iter(said))


@dataclass
class Conditions:
    """Fills in what a row of readings.csv leaves unsaid, or all of it where there is no row."""

    plan: StudyPlan
    names: ConditionNames
    # For each AI that has proposals, whether they have scores.
    has_scores: Mapping[str, bool]
    rows: Sequence[Row]
    assumed_sensitivity: bool = False
    assumed_conditions: bool = False

    def __post_init__(self) -> None:
        self._has_passes = {
            row_values.ordinal(row, "stage") for row in self.rows if pass_of(row) > 1
        }
        self._with_use = {
            self._group(self.names.of(row))
            for row in self.rows
            for column in ("ai_threshold", "ai_level")
            if row.optional_number(column) is not None
        }
        self._shown, self._by_arm = cache(self._shown_in), cache(self._planned_by_arm)
        self._bare, self._planned_before = cache(self._from_condition), dict[tuple[str, ...], str]()

    def of_row(self, row: Row, arm: str, stated: str | None) -> Detail:
        bare = self._bare(name := stated or self._planned(row, arm), arm)
        amounts = [row_values.amount(row, column) for column in _AMOUNTS]
        seconds, _, ai_seconds, _, _ = amounts
        if ai_seconds > seconds + 0.01:
            raise row.error("ai_seconds is more than seconds. Give both in seconds.")
        is_up = row_values.flag(row, "timed_out") if self.names.is_named else None
        shown, threshold, timed_out = nan, bare.ai_threshold, nan if is_up is None else float(is_up)
        if bare.aided and (condition := self.names.treatment(name)).boxes:
            threshold = self._threshold(row, name, arm)
            was_on = threshold < inf
            if condition.prefill:
                threshold = min(threshold, bare.ai_start)
                was_on = was_on and ai_seconds != 0
            if self._records_use(name) or row_values.flag(row, "ai_shown") is not None:
                shown = float(was_on)
        return Detail._make(
            (bare.aided, *amounts, shown, threshold, name, timed_out, bare.ai_start)
        )

    def without_row(self, mark: Row, arm: str, stated: str | None) -> Detail:
        bare = self._bare(name := stated or self._planned(mark, arm), arm)
        if self.names.treatment(name).boxes:
            return bare._replace(ai_threshold=self._default_threshold(name, arm))
        return bare

    def _from_condition(self, name: str, arm: str) -> Detail:
        """All that follows from the condition, with any boxes still off."""
        condition = self.names.treatment(name)
        start = self._start(name, arm) if condition.aided else inf
        threshold = start if condition.prefill else inf
        return Detail(condition.aided, ai_threshold=threshold, condition=name, ai_start=start)

    def _planned(self, row: Row, arm: str) -> str:
        if (written := (row.text("stage"), row.text("pass"), arm)) not in self._planned_before:
            self._planned_before[written] = self._from_plan(row, arm)
        return self._planned_before[written]

    def _from_plan(self, row: Row, arm: str) -> str:
        stage, stages = row_values.ordinal(row, "stage"), self.plan.stages
        if stage in self._has_passes and not (self.plan.is_named and stages):
            return AIDED if pass_of(row) > 1 else UNAIDED
        if stage > len(stages) > 0:
            raise row.error(f"stage is {stage}, but study.toml lists {len(stages)} stages.")
        is_split = stages and len(stages[stage - 1].conditions) > 1
        if self.plan.crossover or is_split or (self.names.is_named and not stages):
            why = "a crossover" if self.plan.crossover else "several conditions"
            raise row.error(
                f"the study has {why}, so each reading needs its own condition. Give "
                f"{' or '.join(self.names.order)} in a condition column of readings.csv."
            )
        if not stages:
            if stage > 2 and self.has_scores:
                raise row.error(
                    f"nothing says whether stage {stage} showed the AI. Add a condition column to "
                    "readings.csv, or list the [[stages]] in study.toml."
                )
            aided = stage == 2 and bool(self.has_scores)
            self.assumed_conditions |= aided
            return AIDED if aided else UNAIDED
        by_arm = self._by_arm(stage)
        if len(set(by_arm.values())) > 1 and arm.casefold() not in by_arm:
            has = "arms that differ" if all(one.ai for one in self.plan.arms) else "a control arm"
            raise row.error(
                f'study.toml has {has}, but this reader\'s arm is "{arm}". '
                f"Give one of {', '.join(by_arm)} in an arm column of readers.csv."
            )
        passes = by_arm.get(arm.casefold()) or next(iter(by_arm.values()))
        return passes[0 if stage in self._has_passes and pass_of(row) == 1 else -1]

    def _planned_by_arm(self, stage: int) -> dict[str, tuple[str, ...]]:
        """For each arm, the conditions of its passes."""
        schedule = self.plan.schedule
        return {
            name.casefold(): schedule.passes(stage, name, schedule.conditions_of(stage, name)[0])
            for name in (arm.name for arm in schedule.arms)
        }

    def _group(self, name: str | None) -> str | None:
        """One AI may have thresholds to record, and another none."""
        return self.names.treatment(name).ai if name and len(self.has_scores) > 1 else None

    def _records_use(self, name: str) -> bool:
        return self._group(name) in self._with_use or None in self._with_use

    def _shown_in(self, name: str, arm: str) -> ShownAi:
        """A condition that study.toml does not know meets its AI as `aided` would."""
        known = self.plan.schedule.conditions
        if name in known and (shown := self.plan.ai_in(name, arm)):
            return shown
        ai = self.plan.every_ai.get(self.names.treatment(name).ai, self.plan.ai)
        return known[AIDED].shown(ai, EVERYONE, ())

    def _threshold(self, row: Row, name: str, arm: str) -> float:
        shown, threshold = row_values.flag(row, "ai_shown"), row_values.number(row, "ai_threshold")
        thresholds, condition = self._shown(name, arm).thresholds, self.names.treatment(name)
        if isnan(threshold) and thresholds and row.optional_number("ai_level") is not None:
            if (level := row_values.ordinal(row, "ai_level")) > len(thresholds):
                raise row.error(f"ai_level is {level}. Give 1 (lowest) to 5 (highest).")
            threshold = thresholds[level - 1]
        if shown is False:
            return inf
        if isnan(threshold):
            # `ai_shown` may stand for a value or a place that was shown, with the boxes left off.
            at_once = condition.shows_at_once or self._shown(name, arm).places_area
            if at_once and row.optional_number("ai_seconds") == 0:
                return inf
            is_off = self._records_use(name) and not shown
            return inf if is_off else self._default_threshold(name, arm)
        if self.has_scores.get(condition.ai) is False:
            raise row.error(
                "there is an AI threshold, but ai.csv has no scores to hold it against. "
                "Add a score column there, or leave the threshold out."
            )
        return threshold

    def _start(self, name: str, arm: str) -> float:
        shown = self._shown(name, arm)
        if not (shown.thresholds and self.has_scores.get(self.names.treatment(name).ai)):
            return -inf
        return shown.thresholds[shown.default_level - 1]

    def _default_threshold(self, name: str, arm: str) -> float:
        start = self._start(name, arm)
        self.assumed_sensitivity |= start > -inf and not self._shown(name, arm).fixed_level
        return start
