"""scores.csv: precision, recall and F1 for each reader."""

from collections.abc import Sequence
from typing import Any

from studyapp.analysis.matching.scoring import Counts
from studyapp.exports.tables.base import Column, Records, Values
from studyapp.exports.tables.plain_records import PlainTable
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
from studyapp.truth.selectors.score_sums import rates_of, score_sums


class Scores(PlainTable):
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
        *COUNTS,
        Column("precision", float, "tp / (tp + fp)."),
        Column("recall", float, "tp / (tp + fn)."),
        Column("f1", float, "2 tp / (2 tp + fp + fn)."),
        EXCLUDED.via("sitting.reader"),
    ]

    def records(self) -> Records:
        pooled: dict[tuple[int, int, str], Counts] = {}
        for some, counts in score_sums(StudyState(self.study), version=self.truth).items():
            key = some.sitting, some.pass_number, some.condition
            pooled[key] = pooled[key] + counts if key in pooled else counts
        sittings = Sitting.objects.filter(reader__study=self.study)
        whose = {row[0]: row[1:] for row in sittings.values_list("id", "reader__code", "stage")}
        return [
            {"sitting_id": key[0], "pass_number": key[1], "condition": key[2], **vars(pooled[key])}
            for key in sorted(pooled, key=lambda key: (whose[key[0]], key[1:]))
        ]

    def computed(self, scores: Sequence[Any]) -> Values:
        return rates_of(scores)

    def exists(self) -> bool:
        return self.is_scored and self.study.protocol.target.marks
