"""scores.csv: precision, recall and F1 for each reader."""

from collections import defaultdict
from typing import NamedTuple

from studyapp.analysis.matching.scoring import Counts
from studyapp.exports.tables.base import Column, Records, Table
from studyapp.exports.tables.shared import (
    CONDITION,
    COUNTS,
    EXCLUDED,
    PASS,
    READER,
    SIMULATED,
    STAGE,
)
from studyapp.models import Sitting
from studyapp.studies.selectors.summaries import StudyState
from studyapp.truth.selectors.score_sums import score_sums


class Score(NamedTuple):
    sitting: Sitting
    pass_number: int
    condition: str
    counts: Counts


class Scores(Table):
    name = "scores"
    meaning = (
        "A row for each reader, stage, pass and condition, with counts pooled over its images."
    )
    columns = [
        READER.via("sitting.reader"),
        STAGE,
        PASS,
        CONDITION,
        SIMULATED.via("sitting.reader"),
        *(column.via("counts") for column in COUNTS),
        Column("precision", float, "tp / (tp + fp).", "counts.precision"),
        Column("recall", float, "tp / (tp + fn).", "counts.recall"),
        Column("f1", float, "2 tp / (2 tp + fp + fn).", "counts.f1"),
        EXCLUDED.via("sitting.reader"),
    ]

    def records(self) -> Records:
        pooled: dict[tuple[int, int, str], Counts] = defaultdict(Counts)
        for some, counts in score_sums(StudyState(self.study), version=self.truth).items():
            pooled[some.sitting, some.pass_number, some.condition] += counts
        sittings = (
            Sitting.objects.filter(reader__study=self.study).select_related("reader").in_bulk()
        )
        scores = [Score(sittings[pk], n, name, counts) for (pk, n, name), counts in pooled.items()]
        return sorted(scores, key=lambda s: (s.sitting.reader.code, s.sitting.stage, *s[1:3]))

    def exists(self) -> bool:
        return self.is_scored and self.study.protocol.target.marks
