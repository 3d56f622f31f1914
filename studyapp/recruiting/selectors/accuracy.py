"""Each reader's accuracy so far, by stage and condition. It is shown under codes alone."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from statistics import fmean

from django.db.models import QuerySet

from studyapp.analysis.matching.scoring import Counts
from studyapp.domain.conditions import Condition
from studyapp.models import Reader, Reading, Study
from studyapp.recruiting.selectors.monitor import ReaderProgress, readers_progress
from studyapp.studies.selectors.summaries import Key, Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.scores import counts_by_reading, scored

# Readings that a page matches with the truth itself, in a second or two. More wait for the upkeep.
MOST_SCORED_AT_ONCE = 30_000
# By reader, stage and condition.
CountsByPart = dict[tuple[int, int, str], Counts]


@dataclass(frozen=True)
class Mean:
    value: float | None
    # Readers whose rate is 0/0.
    left_out: int


@dataclass(frozen=True)
class StageSummary:
    """One condition of one stage, over those who finished it and are not excluded."""

    title: str
    condition: Condition
    finished: int
    simulated: int
    precision: Mean
    recall: Mean


@dataclass(frozen=True)
class AccuracyTable:
    parts: list[StageSummary]
    # With their counts in each of those parts.
    readers: list[tuple[Reader, list[Counts | None]]]


def accuracy_table(study: Study, now: datetime) -> AccuracyTable:
    """Raises NotSummedYet while a large study is being scored anew."""
    rows = readers_progress(study, now, state=(state := StudyState(study)))
    counts, parts = _counts(state, rows), _parts(study)
    readers = [(row.reader, [counts.get((row.reader.pk, *part)) for part in parts]) for row in rows]
    return AccuracyTable(
        stage_summaries(study, rows, counts),
        [line for line in readers if any(c is not None for c in line[1])],
    )


def _parts(study: Study) -> list[tuple[int, str]]:
    """Each stage with each condition in which someone marks in it."""
    protocol, schedule = study.protocol, study.protocol.schedule
    read = {
        (number, name)
        for number in protocol.stage_numbers
        for arm in protocol.arms
        for assigned in schedule.conditions_of(number, arm.name)
        for name in schedule.passes(number, arm.name, assigned)
    }
    marked = filter(protocol.takes_marks, schedule.names)
    return [part for part in product(protocol.stage_numbers, marked) if part in read]


def _scores(study: Study, readings: QuerySet[Reading]) -> Parts:
    """In each part, the hits, false marks and misses of each condition."""
    if not study.has_truth:
        return {}
    compared = counts_by_reading(study, readings := scored(readings))
    totals: dict[Key, dict[str, Counts]] = defaultdict(lambda: defaultdict(Counts))
    for reading, sitting, image, name in readings.values_list(
        "id", "sitting", "image", "condition"
    ):
        if reading in compared:
            totals[sitting, image // SCORES.images_a_part][name] += compared[reading]
    return {
        key: {name: [one.tp, one.fp, one.fn] for name, one in by_condition.items()}
        for key, by_condition in totals.items()
    }


SCORES = Summary("scores", _scores, by="sitting", images_a_part=250, reads_truth=True)


def _counts(state: StudyState, rows: list[ReaderProgress]) -> CountsByPart:
    own = defaultdict(list)
    for (sitting, _), by_condition in summary_of(state, SCORES, most=MOST_SCORED_AT_ONCE).items():
        for name, counts in by_condition.items():
            own[sitting, name].append(counts)
    sittings = {s.sitting.pk: s.sitting for row in rows for s in row.stages if s and s.sitting}
    return {
        (one.reader_id, one.stage, name): Counts(*map(sum, zip(*counts, strict=True)))
        for (sitting, name), counts in own.items()
        if (one := sittings.get(sitting))
    }


def _mean(rates: list[float | None]) -> Mean:
    defined = [rate for rate in rates if rate is not None]
    return Mean(fmean(defined) if defined else None, len(rates) - len(defined))


def stage_summaries(
    study: Study, rows: list[ReaderProgress], counts: CountsByPart | None = None
) -> list[StageSummary]:
    counts = _counts(StudyState(study), rows) if counts is None else counts
    summaries = []
    for number, name in _parts(study):
        finished = [
            (row.reader, own)
            for row in rows
            if (stage := row.stages[number - 1]) and stage.sitting and stage.sitting.finished_at
            if (own := counts.get((row.reader.pk, number, name))) is not None
            if not row.reader.exclusion_reason
        ]
        summaries.append(
            StageSummary(
                title=study.protocol.stage_title(number),
                condition=study.protocol.schedule.condition(name),
                finished=len(finished),
                simulated=sum(reader.simulated for reader, _ in finished),
                precision=_mean([own.precision for _, own in finished]),
                recall=_mean([own.recall for _, own in finished]),
            )
        )
    return summaries
