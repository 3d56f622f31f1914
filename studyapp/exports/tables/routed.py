"""The tables of a routed stage, routed_*.csv. See docs/team.md."""

from collections.abc import Sequence
from datetime import datetime

from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Table, Values
from studyapp.exports.tables.shared import IMAGE, READER, X, Y
from studyapp.models import Ask, Decision, RoutedCell
from studyapp.routing.selectors.counts import CaseCount, case_counts, queues_progress
from studyapp.routing.selectors.decisions import asks_decided_twice
from studyapp.routing.selectors.stage import routed_stage
from studyapp.routing.selectors.verdicts import Verdict, verdicts

# Of a candidate cell.
_CELL = [IMAGE, Column("cell", int, "The cell's number within its image.", "number")]


class _OfRoutedStage(Table):
    def exists(self) -> bool:
        return routed_stage(self.study) is not None

    def verdicts_near(self, ids: Sequence[tuple[int, int]]) -> list[Verdict]:
        """On the images whose ids come first in these pairs."""
        images = self.study.images.filter(pk__in={image for image, _ in ids})
        return verdicts(self.study, list(images))


class Counts(_OfRoutedStage):
    name = "routed_counts"
    meaning = "In a routed stage, a row for each case."
    most_at_once = 50
    columns = [
        Column("case", str, "The case."),
        Column("area_mm2", float, "The area of its images.", lambda case: round(case.area_mm2, 4),
               meaning_with=(uses.routed_areas, "The size of its areas in hot_spots.csv.")),
        Column("count", int,
               "The cells that were decided to be the target. Empty until all are decided."),
        Column("cells", int, "The candidate cells that the detector found.",
               lambda case: len(case.verdicts)),
        Column("by_classifier", int, "How many of them the classifier decided."),
        Column("by_readers", int, "How many of them readers decided."),
        Column("waiting", int,
               "How many still wait for a reader. None does once the stage has closed."),
        Column("unanswered", int,
               "How many lacked a reader's answer at the close, so that the votes so far or the "
               "classifier decided."),
        Column("count_least", int,
               "The count if readers said no to every waiting or unanswered cell."),
        Column("count_most", int, "The count if they said yes to every one."),
    ]  # fmt: skip

    def records(self) -> Records:
        in_use = self.study.images.filter(withdrawn=False)
        return list(dict.fromkeys(in_use.values_list("case", flat=True)))

    def loaded(self, cases: Sequence[str]) -> Sequence[CaseCount]:
        images = list(self.study.images.filter(withdrawn=False, case__in=cases))
        return case_counts(self.study, verdicts(self.study, images), self.truth, only=images)

    def computed(self, cases: Sequence[CaseCount]) -> Values:
        # A count is empty until it is final, so that nobody takes a part for the whole.
        if self.study.routed_stage.routed_at is None:
            return dict.fromkeys(("count", "count_least", "count_most"), [None] * len(cases))
        return {"count": [None if case.waiting else case.count for case in cases]}


class Cells(_OfRoutedStage):
    name = "routed_cells"
    meaning = "In a routed stage, a row for each candidate cell."
    columns = [
        *(column.via("cell") for column in (*_CELL, X, Y)),
        Column("result", bool, "1 if it is the target, 0 if not. Empty while it waits."),
        Column("decided_by", str, "The readers' codes, or classifier, separated by spaces.",
               lambda verdict: " ".join(verdict.decided_by)),
        Column("why", str, "How it came to be decided, in words."),
        Column("route", str,
               "Where the team first sent it: classifier or reader. In a stage of release 0.1.0 "
               "also share or vote.", "cell.route"),
        Column("detector_score", float, "The detector's score.", "cell.detector_score"),
        Column("probability", float, "That it is the target, according to the team's classifier.",
               "cell.probability"),
        Column("classifier_chance", float,
               "The classifier's estimated chance of being right on it.", "cell.classifier_chance"),
    ]  # fmt: skip

    def records(self) -> Records:
        cells = RoutedCell.objects.filter(image__study=self.study, image__withdrawn=False)
        return list(cells.values_list("image", "id"))

    def loaded(self, ids: Sequence[tuple[int, int]]) -> Sequence[Verdict]:
        found = {verdict.cell.pk: verdict for verdict in self.verdicts_near(ids)}
        return [found[pk] for _, pk in ids]


class Asks(_OfRoutedStage):
    name = "routed_asks"
    meaning = "In a routed stage, a row for each cell that was put to a reader."
    columns = [
        *(column.via("cell") for column in _CELL),
        READER.via("reader"),
        Column("chance", float, "The reader's estimated chance of being right on it.",
               lambda ask: ask.cell.reader_chances.get(ask.reader.code)),
        Column("why", str,
               "Why this reader: first, further or moved. With a team of release 0.1.0: best, "
               "next, share, vote or moved."),
        Column("asked_at", datetime, "When it joined their queue."),
        Column("taken_back", str,
               "Empty, or why it left their queue: absent, idle, left, capacity, budget or "
               "needless.",
               "gone"),
        Column("answer", bool, "1 if they said that it is the target, 0 if not."),
        Column("answered_at", datetime, "When."),
        Column("counted", bool, "1 if the answer went into the result."),
        Column("second_look", bool,
               "1 if they decided the cell again, while their first decision was still unsent on "
               "another computer."),
    ]  # fmt: skip

    def records(self) -> Records:
        asks = Ask.objects.filter(cell__image__study=self.study, cell__image__withdrawn=False)
        return list(asks.order_by("cell", "id").values_list("cell__image", "id"))

    def loaded(self, ids: Sequence[tuple[int, int]]) -> Sequence[Ask]:
        found = self.verdicts_near(ids)
        self._votes = {ask for verdict in found for ask in verdict.votes}
        asks = {ask.pk: ask for verdict in found for ask in verdict.cell.every_ask}
        return [asks[pk] for _, pk in ids]

    def computed(self, asks: Sequence[Ask]) -> Values:
        twice = asks_decided_twice(self.study)
        return {
            "counted": [ask in self._votes for ask in asks],
            "second_look": [ask.pk in twice for ask in asks],
        }


class Decisions(_OfRoutedStage):
    name = "routed_decisions"
    meaning = (
        "In a routed stage, the log of readers' decisions, from which their answers are derived."
    )
    columns = [
        *(column.via("ask.cell") for column in _CELL),
        READER.via("ask.reader"),
        Column("load", int, "The reader's page load."),
        Column("seq", int, "The decision's place in that load."),
        Column("answer", bool, "1 for yes, 0 for no. Empty undoes the one before."),
        Column("seconds", float, "For how long the cell had been in sight."),
        Column("server_time", datetime, "When the server got it."),
        Column(
            "after_close", bool, "1 if it arrived after the study had closed, and changed no count."
        ),
    ]

    def records(self) -> Records:
        own = Decision.objects.filter(
            ask__reader__study=self.study, ask__cell__image__withdrawn=False
        )
        return own.select_related("ask__cell__image", "ask__reader")


class Queues(_OfRoutedStage):
    name = "routed_queues"
    meaning = "In a routed stage, a row for each reader."
    columns = [
        READER.via("queue.reader"),
        Column("capacity", int, "The most cells that they could be given.", "queue.capacity"),
        Column("decided", int, "The cells that they decided."),
        Column(
            "waiting",
            int,
            "The cells that wait for them, or that they left unanswered at the close.",
        ),
        Column("state", str, "Where they stood at the export."),
    ]

    def records(self) -> Records:
        return queues_progress(self.study)
