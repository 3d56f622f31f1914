"""readers.csv, consents.csv, displays.csv and stage_answers.csv."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import F

from studyapp.domain.questionnaires import Question
from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Table, Values
from studyapp.exports.tables.plain_records import PlainTable
from studyapp.exports.tables.shared import ARM, EXCLUDED, READER, SIMULATED, STAGE
from studyapp.models import Consent, DisplayCheck, Reader, StageAnswer


def _withdrawal_before_the_lock(reader: Reader) -> datetime | None:
    """A reader may withdraw while the tables of a frozen study wait to be written."""
    at, locked_at = reader.withdrawn_at, reader.study.locked_at
    return None if at and locked_at and at >= locked_at and not reader.erased_at else at


class Readers(Table):
    name = "readers"
    meaning = "A row for each reader who was given a link."
    # No question may take one of these names, so a new one also goes in `protocol.READER_COLUMNS`.
    columns = [
        READER,
        SIMULATED,
        ARM,
        Column("enrolled_at", datetime, "When they first consented."),
        Column("consent_version", int, "The newest version of the consent that they agreed to."),
        Column("consented_at", datetime, "When they agreed to it."),
        Column("withdrawn_at", datetime,
               "When they withdrew. A withdrawal after the data lock is in export.json instead.",
               _withdrawal_before_the_lock),
        Column("erased", bool,
               "1 if their answers, marks and events were erased when they withdrew.",
               lambda reader: reader.erased_at is not None),
        Column("excluded", str, "Why the analysis leaves them out. Empty if it does not.",
               "exclusion_reason"),
    ]  # fmt: skip
    optional_columns = [
        Column(
            "institution",
            str,
            "A code for their institution, the same for readers who named the same one.",
        )
    ]

    def records(self) -> Records:
        return self.study.readers.all()

    def computed(self, readers: Sequence[Reader]) -> Values:
        consents = Consent.objects.filter(reader__in=readers).order_by("text__version")
        versions = dict(consents.values_list("reader", "text__version"))
        times = dict(consents.values_list("reader", "given_at"))
        return {
            "consent_version": [versions.get(reader.pk) for reader in readers],
            "consented_at": [times.get(reader.pk) for reader in readers],
        }

    def extra_columns(self) -> list[Column]:
        return list(map(_answer, self.study.protocol.questions))


def _answer(question: Question) -> Column:
    name, kind = question.name, float if question.kind == "number" else str
    meaning = f'The answer to "{question.label}".'
    return Column(name, kind, meaning, lambda reader: (reader.answers or {}).get(name))


class Consents(PlainTable):
    name = "consents"
    meaning = "A row for each consent that was given."
    columns = [
        READER.via("reader"),
        Column(
            "version",
            int,
            "The version of the text, which is in consent-VERSION.txt.",
        ),
        Column("given_at", datetime, "When."),
    ]

    def records(self) -> Records:
        given = Consent.objects.filter(reader__study=self.study)
        return given.values("id", "reader_id", "given_at", version=F("text__version"))


class Displays(PlainTable):
    name = "displays"
    meaning = "A row for each display check: one for each reader, stage and browser."
    columns = [
        READER.via("sitting.reader"),
        STAGE,
        Column("checked_at", datetime, "When."),
        Column("screen_width", int, "In CSS pixels."),
        Column("screen_height", int, "In CSS pixels."),
        Column("pixel_ratio", float, "Device pixels for each CSS pixel."),
        Column("faint_spots_seen", bool, "1 if the reader counted the faint spots rightly."),
        Column("user_agent", str, "The browser, as it names itself."),
    ]

    def records(self) -> Records:
        return DisplayCheck.objects.filter(sitting__reader__study=self.study).values()


class StageAnswers(PlainTable):
    name = "stage_answers"
    meaning = "A row for each answer to a questionnaire before or after a stage."
    columns = [
        READER.via("sitting.reader"),
        STAGE,
        Column("when", str, "before or after the stage."),
        Column("question", str, "The question's name."),
        Column("answer", str, "The reader's answer."),
        SIMULATED.via("sitting.reader"),
        EXCLUDED.via("sitting.reader"),
        Column(
            "condition",
            str,
            "The condition of the block after which it was asked. Empty if it is about the whole "
            "stage.",
            only_with=uses.forms_after_blocks,
        ),
    ]

    def records(self) -> Records:
        return StageAnswer.objects.filter(sitting__reader__study=self.study).values()
