"""Each reader's accuracy so far, by stage and condition. It is shown under codes alone."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from statistics import fmean

from studyapp.analysis.matching.scoring import Counts
from studyapp.domain.conditions import Condition
from studyapp.models import Reader, Sitting, Study
from studyapp.studies.selectors.summaries import StudyState
from studyapp.truth.selectors.score_sums import rates_of, score_sums

# Readings that a page matches with the truth itself, in a second or two. More wait for the upkeep.
MOST_SCORED_AT_ONCE = 30_000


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


def accuracy_table(study: Study) -> AccuracyTable:
    """Raises NotSummedYet while a large study is being scored anew."""
    sums = score_sums(StudyState(study), most=MOST_SCORED_AT_ONCE)
    sittings = Sitting.objects.filter(reader__study=study)
    whose = {row[0]: row[1:] for row in sittings.values_list("id", "reader", "stage")}
    finished = set(sittings.exclude(finished_at=None).values_list("reader", "stage"))
    counts: dict[tuple[int, int, str], Counts] = defaultdict(Counts)
    for (sitting, name, *_), own in sums.items():
        if sitting in whose:  # Else its reader has just been erased.
            counts[*whose[sitting], name] += own
    parts, readers = (
        _parts(study),
        study.readers.only("study", "code", "arm", "simulated", "exclusion_reason", "withdrawn_at"),
    )
    lines = [(reader, [counts.get((reader.pk, *part)) for part in parts]) for reader in readers]

    def counted(column: int, stage: int) -> list[tuple[Reader, Counts]]:
        return [
            (reader, own)
            for reader, row in lines
            if (own := row[column]) is not None
            if (reader.pk, stage) in finished and not reader.exclusion_reason
        ]

    return AccuracyTable(
        [_summary(study, *part, counted(column, part[0])) for column, part in enumerate(parts)],
        [line for line in lines if any(own is not None for own in line[1])],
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


def _mean(rates: list[float | None]) -> Mean:
    defined = [rate for rate in rates if rate is not None]
    return Mean(fmean(defined) if defined else None, len(rates) - len(defined))


def _summary(
    study: Study, stage: int, name: str, finished: list[tuple[Reader, Counts]]
) -> StageSummary:
    rates = rates_of([own for _, own in finished])
    return StageSummary(
        title=study.protocol.stage_title(stage),
        condition=study.protocol.schedule.condition(name),
        finished=len(finished),
        simulated=sum(reader.simulated for reader, _ in finished),
        precision=_mean(rates["precision"]),
        recall=_mean(rates["recall"]),
    )
