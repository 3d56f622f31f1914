"""marks.csv: readers' final marks, and whether each is a hit."""

from collections import defaultdict
from collections.abc import Sequence

from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Values
from studyapp.exports.tables.of_readings import rows_of
from studyapp.exports.tables.plain_records import PlainTable
from studyapp.exports.tables.shared import CLASS, CONFIDENCE, EXCLUDED, SIMULATED, WHOSE, X, Y
from studyapp.models import Mark, Reading
from studyapp.truth.selectors.scores import outcomes, scored_readings


class Marks(PlainTable):
    name = "marks"
    meaning = "A row for each final mark of the readings in readings.csv."
    columns = [
        *(column.via("reading") for column in WHOSE),
        X,
        Y,
        CONFIDENCE,
        Column(
            "hit",
            bool,
            "1 if it was matched to a true cell, 0 if it is false. Empty if it is not scored.",
        ),
        Column("proposal", int, "The number of the visible AI box in which it was placed."),
        SIMULATED.via("reading.sitting.reader"),
        EXCLUDED.via("reading.sitting.reader"),
        Column(
            "origin",
            str,
            "reader, or ai if it was there from the start and was left to stand.",
            only_with=uses.prefill,
        ),
        CLASS,
        Column(
            "inside",
            bool,
            "0 if it lies outside the reader's counting area, where it is not counted.",
            only_with=uses.areas,
        ),
    ]

    def records(self) -> Records:
        return rows_of(Mark, scored_readings(self.study)).values()

    def computed(self, marks: Sequence[Mark]) -> Values:
        readings = Reading.objects.filter(pk__in={mark.reading_id for mark in marks})
        # Whether a mark hits depends on the others of its reading, which may be in another batch.
        ids = defaultdict(list)
        siblings = Mark.objects.filter(reading__in=readings).order_by("id")
        for reading, mark_id in siblings.values_list("reading", "id"):
            ids[reading].append(mark_id)
        hits = {
            mark_id: hit
            for reading, outcome in outcomes(self.study, readings, self.truth).items()
            for mark_id, hit in zip(ids[reading], outcome.hits, strict=True)
        }
        return {"hit": [hits.get(mark.id) if self.is_scored else None for mark in marks]}
