"""Readings that were implausibly fast. A flag is for a person to look at, and excludes nobody."""

from collections import Counter, defaultdict
from math import inf
from statistics import median
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from studyapp.models import Ask, Reader, Reading, Sitting, Study, StudyKind
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.scores import scored

LEAST_SECONDS = 3
# Faster by this factor than a short time limit, or than a median of enough readings.
TIMES_FASTER = 5
READINGS_FOR_A_MEDIAN = 5
LEAST_SECONDS_A_CELL = 0.5
# Readings that a page goes through itself, in about half a second. More wait for the upkeep.
MOST_TIMED_AT_ONCE = 120_000


class FastReading(NamedTuple):
    reader: int
    stage: int
    image: str
    seconds: float
    usual_seconds: float | None


def _too_fast(study: Study, readings: QuerySet[Reading]) -> Parts:
    """By image, rows of sitting, position, seconds and the usual seconds."""
    conditions = study.protocol.schedule.conditions
    on_screen = [name for name, condition in conditions.items() if not condition.glass]
    # A second pass only revises the first, and on glass only the typing is timed.
    first_passes = scored(readings).filter(pass_number=1, condition__in=on_screen)
    alike = defaultdict(list)
    for row in first_passes.values_list(
        "image", "sitting__stage", "condition", "sitting", "position", "seconds"
    ):
        alike[row[:3]].append(row[3:])
    fast: Parts = defaultdict(list)
    for (image, _, name), group in alike.items():
        usual = median(row[2] for row in group) if len(group) >= READINGS_FOR_A_MEDIAN else None
        limit = conditions[name].time_limit_s or inf
        least = max(min(LEAST_SECONDS, limit / TIMES_FASTER), (usual or 0) / TIMES_FASTER)
        fast[0, image] += [[*row, usual] for row in group if row[2] < least]
    return {key: sorted(rows) for key, rows in fast.items() if rows}


TOO_FAST = Summary("too fast", _too_fast, images_a_part=1)


def fast_readings(
    study: Study, only: Reader | None = None, state: StudyState | None = None
) -> list[FastReading]:
    """The implausibly fast readings, in the order in which they were read.

    Raises NotSummedYet while a large study is being gone through anew.
    """
    state = state or StudyState(study)
    sittings = only.sittings.all() if only else Sitting.objects.filter(reader__study=study)
    whose = {row[0]: row[1:] for row in sittings.values_list("id", "reader", "stage")}
    fast = {
        (sitting, position): FastReading(*whose[sitting], state.images[image], seconds, usual)
        for (_, image), rows in summary_of(state, TOO_FAST, most=MOST_TIMED_AT_ONCE).items()
        for sitting, position, seconds, usual in rows
        if sitting in whose
    }
    return [fast[place] for place in sorted(fast)]


def fast_counts(study: Study, state: StudyState | None = None) -> dict[int, int]:
    """By reader, how many images were read too fast, or in a routed study how many cells."""
    if study.kind == StudyKind.ROUTED:
        answered = Ask.objects.filter(reader__study=study, answer__isnull=False)
        # A cell that was undone and judged again has been in sight for all of those times.
        timed = answered.annotate(seconds=Sum("decisions__seconds"))
        fast = timed.filter(seconds__lt=LEAST_SECONDS_A_CELL).values_list("id", "reader")
        return dict(Counter(reader for _, reader in fast))
    return dict(Counter(reading.reader for reading in fast_readings(study, state=state)))
