"""What every reader counted or answered on one case or image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from studyapp.analysis.data import StudyData
from studyapp.analysis.outcomes.tables import Table, outcome_tables
from studyapp.domain.image_questions import ImageQuestion
from studyapp.results.selectors.excerpts import Excerpt


class Given(NamedTuple):
    reader: str
    text: str  # empty for no answer
    is_wrong: bool
    # Of the reading that it came from, where that is one reading of one image.
    stage: int | None


@dataclass(frozen=True)
class AnswerTable:
    title: str
    unit: str
    about: str  # how the numbers are scaled and graded
    truth: str
    # The unit's image, if it has just one, and each AI's advice on that.
    image: str
    advice: dict[str, str]
    readers: list[str]
    # For each condition, each reader's answer.
    rows: list[tuple[str, list[Given]]]


def answers_on(excerpt: Excerpt, name: str) -> list[AnswerTable]:
    """`name` is a case's or an image's. A count and the grade that follows share a table."""
    data = excerpt.data
    tables = outcome_tables(data, excerpt.design).values()
    grades = {table.question.graded_from: table for table in tables}
    cases = np.unique(data.images["case"].to_numpy())
    # An image that is only part of what was counted stands for its whole case.
    whole = data.images["case"][data.images["image"] == name].tolist()
    return [
        found
        for table in tables
        if not table.question.graded_from
        for unit in np.flatnonzero(
            np.isin(table.units, [name, *whole] if table.question.by_case else [name])
            | (cases[table.case_of_unit] == name)
        )
        if (found := _answers(excerpt, table, grades.get(table.question.name), int(unit))).rows
    ]


def advice_on(data: StudyData, image: str, question: ImageQuestion) -> dict[str, str]:
    """In words, by the name of the AI. That is empty where the study has only one."""
    rows = data.advice[(data.advice["image"] == image) & (data.advice["question"] == question.name)]
    return {
        row.get("ai", ""): question.in_words(
            question.categories[int(row["value"])] if question.categories else f"{row['value']:g}"
        )
        for row in rows.to_dict("records")
    }


def _number(value: float, cut_offs: tuple[float, ...]) -> str:
    """A scaled count just beside a cut-off must not read as on it."""
    rounded = round(value, 1 if value >= 1 else 2)
    return f"{value if rounded in cut_offs else rounded:g}"


def _answers(excerpt: Excerpt, table: Table, grades: Table | None, unit: int) -> AnswerTable:
    data, question, judged = excerpt.data, table.question, grades or table
    of_unit = data.images["case" if question.by_case else "image"] == table.units[unit]
    image = str(data.images["image"][of_unit].iat[0]) if of_unit.sum() == 1 else ""
    readings = data.all_readings[data.all_readings["image"] == image]
    readings = readings.drop_duplicates(["reader", "condition"], keep=False)
    stages = readings.set_index(["reader", "condition"])["stage"].to_dict()
    asked = next((one for one in data.settings.questions if one.name == question.name), None)

    def text(value: float, grade: float) -> str:
        if np.isnan(value):
            return ""
        if question.choices:
            return question.choices[int(value)]
        own = _number(value, question.cut_offs) if question.area_mm2 else f"{value:g}"
        return f"{own} ({grades.question.choices[int(grade)]})" if grades and grade >= 0 else own

    def given(condition: str, reader: int) -> Given:
        verdict = judged.values[condition][reader, unit]
        is_wrong = bool(judged.question.choices and abs(verdict - judged.truth[unit]) > 0)
        stage = stages.get((data.reader_names[reader], condition))
        return Given(
            data.reader_names[reader],
            text(table.values[condition][reader, unit], verdict),
            is_wrong,
            stage,
        )

    answered = {name: ~np.isnan(values[:, unit]) for name, values in table.values.items()}
    readers = np.flatnonzero(np.any(list(answered.values()), axis=0)).tolist()
    about = [
        f"Scaled to {question.area_mm2:g} mm²." if question.area_mm2 else "",
        f"Grades in brackets: {question.grading.in_words}." if grades else "",
    ]
    return AnswerTable(
        title=question.label,
        unit=str(table.units[unit]),
        about=" ".join(filter(None, about)),
        truth=text(table.truth[unit], judged.truth[unit]),
        image=image,
        advice=advice_on(data, image, asked) if asked else {},
        readers=[data.reader_names[reader] for reader in readers],
        rows=[
            (excerpt.outline.labels.get(name, name), [given(name, reader) for reader in readers])
            for name, some in answered.items()
            if some.any()
        ],
    )
