"""answers.csv, case_truth.csv and advice.csv: what readers, the truth and an AI say of an image."""

from django.db.models import QuerySet

from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Table
from studyapp.exports.tables.images import exported_images
from studyapp.exports.tables.of_readings import rows_of
from studyapp.exports.tables.plain_records import PlainTable
from studyapp.exports.tables.shared import AI, EXCLUDED, IMAGE, PASS, READER, SIMULATED, STAGE
from studyapp.models import Advice, Answer, TruthAnswer
from studyapp.truth.selectors.answers import truth_answers
from studyapp.truth.selectors.scores import scored_readings

_QUESTION = Column("question", str, "The name of the question, which study.toml may declare.")


class Answers(PlainTable):
    name = "answers"
    meaning = (
        "A row for each final answer that a reader gave on an image. A skipped question has none."
    )
    columns = [
        READER.via("reading.sitting.reader"),
        Column("condition", str, "The name of the condition in which it was read.").via("reading"),
        IMAGE.via("reading"),
        _QUESTION,
        Column("value", str, "The answer: a number without its unit, a choice, or text."),
        STAGE.via("reading"),
        PASS.via("reading"),
        SIMULATED.via("reading.sitting.reader"),
        EXCLUDED.via("reading.sitting.reader"),
    ]

    def records(self) -> Records:
        return rows_of(Answer, scored_readings(self.study)).values()

    def exists(self) -> bool:
        return uses.questions(self.study)


class CaseTruth(Table):
    name = "case_truth"
    meaning = "A row for each right answer to a question of answers.csv."
    columns = [IMAGE, _QUESTION, Column("value", str, "The right answer.")]

    def records(self) -> QuerySet[TruthAnswer]:
        answers = truth_answers(self.study, self.truth)
        return answers.filter(image__in=exported_images(self.study)).select_related("image")

    def exists(self) -> bool:
        return self.records().exists()


class Advices(Table):
    name = "advice"
    meaning = "A row for each of an AI's answers to a question of answers.csv."
    columns = [IMAGE, _QUESTION, Column("value", str, "The AI's answer."), AI]

    def records(self) -> QuerySet[Advice]:
        return Advice.objects.filter(image__in=exported_images(self.study)).select_related("image")

    def exists(self) -> bool:
        return self.records().exists()
