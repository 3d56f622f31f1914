"""What kind of question a table's values answer, and what each value means."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from studyapp.domain.answer_kinds.number import without_unit, written
from studyapp.domain.count import COUNT, GRADE
from studyapp.domain.hashing import json_hash
from studyapp.domain.image_questions import MAX_CHOICES, ImageQuestion
from studyapp.domain.spellings import spelling_key
from studyapp.domain.wording import first_few
from studyapp.formats.tables.numbers import NO_VALUE, is_number
from studyapp.formats.tables.reader import Row

DECLARE = "in an [[answers]] section of study.toml"
_COUNT_NAME = re.compile(rf"(\w+_)?{COUNT}|mitoses")
_GRADE_NAME = re.compile(rf"(\w+_)?{GRADE}\d*")
_CHOICE_NAME = re.compile(r"(\w+_)?(diagnosis|category|class|subtype)")
TEXT_NAME = re.compile(
    r"(\w+_)?((comment|note|remark|explanation|description)s?|feedback|text|e_?mail|initials)"
    r"|(reader_|your_|full_|first_|last_|sur)?name"
)
_KNOWN_ORDERS = (
    ("low", "intermediate", "high"),
    ("low", "medium", "high"),
    ("low", "moderate", "high"),
    ("none", "mild", "moderate", "severe"),
    ("i", "ii", "iii", "iv", "v"),
    ("g1", "g2", "g3", "g4"),
    tuple(f"grade {n}" for n in range(6)),
    tuple(f"grade {n}" for n in ("i", "ii", "iii", "iv", "v")),
    ("0", "1+", "2+", "3+"),
)
_LONGEST_CHOICE = 200


def completed(question: ImageQuestion, rows: Sequence[Row]) -> ImageQuestion:
    """The question with its kind and choices, taken from its name and values where not declared."""
    texts = {row.text("value") for row in rows}
    # "None" and "-" are also findings, as in none/mild/severe and +/-.
    blank = NO_VALUE - {"none"} - ({"-"} if "+" in texts else set())
    given = [row for row in rows if row.text("value").casefold() not in blank]
    said = question.model_fields_set
    is_numeric = question.count or question.grading.cut_offs or said & {"min", "max", "unit"}
    if not ("kind" in said or is_numeric):
        question = question.model_copy(update={"kind": _kind(question.name, given)})
    scale = question.scale
    changes: dict[str, Any] = {"choices": question.categories}
    if scale == "number" and "count" not in said and _COUNT_NAME.fullmatch(question.name):
        changes["count"] = question.name != COUNT
    if scale in ("ordinal", "choice") and not question.categories and given:
        changes["choices"] = _choices(question.name, given, ordered=scale == "ordinal")
    return question.model_copy(update=changes)


def _kind(name: str, rows: Sequence[Row]) -> str:
    texts = [row.text("value") for row in rows]
    if TEXT_NAME.fullmatch(name) and not (texts and all(map(is_number, texts))):
        return "text"
    if _GRADE_NAME.fullmatch(name):
        return "ordinal"
    # A stray word among numbers is a slip to be named, and no reason to take all for categories.
    mostly_numbers = 2 * sum(map(is_number, texts)) > len(texts)
    if _COUNT_NAME.fullmatch(name) or (mostly_numbers and not _CHOICE_NAME.fullmatch(name)):
        return "ordinal" if _known_order({spelling_key(text) for text in texts}) else "number"
    distinct = set(map(spelling_key, texts))
    if len(distinct) > MAX_CHOICES or max(map(len, distinct), default=0) > _LONGEST_CHOICE:
        return "text"
    # Categories recur. Phrases that are each given once are a reader's own words.
    own_words = sum(" " in key for key, n in Counter(map(spelling_key, texts)).items() if n == 1)
    if 2 * own_words > len(texts) and not (_CHOICE_NAME.fullmatch(name) or _known_order(distinct)):
        return "text"
    return "ordinal" if len(distinct) > 2 and _known_order(distinct) else "choice"


def _known_order(keys: set[str]) -> Sequence[str]:
    has_words = not all(map(is_number, keys))
    return next((order for order in _KNOWN_ORDERS if has_words and keys <= set(order)), ())


def _choices(name: str, rows: Sequence[Row], *, ordered: bool) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for text in sorted({row.text("value") for row in rows}):
        key = spelling_key(text)
        names.setdefault(key, key if key.isdecimal() else text[:_LONGEST_CHOICE])
    if all(key.isdecimal() and len(key) < 10 for key in names):
        used = sorted(map(int, names))
        # A grade that nobody gave still lies between its neighbours.
        numbers = range(used[0], used[-1] + 1) if ordered else used
        if len(numbers) > 2 * len(used):
            odd = next(row for row in rows if spelling_key(row.text("value")) == str(used[-1]))
            raise odd.error(
                f"{name} is {used[-1]}, and most grades from {used[0]} up to that are never given. "
                f"Correct a slip, or list its choices {DECLARE}."
            )
        choices = tuple(map(str, numbers))
    elif not ordered:
        choices = tuple(names[key] for key in sorted(names))
    elif order := _known_order(set(names)):
        keys: Sequence[str] = [key for key in order if key in names]
        # Here too an unused grade keeps its place, though low and high alone are a scale of two.
        if len(keys) > 2:
            keys = order[order.index(keys[0]) : order.index(keys[-1]) + 1]
        choices = tuple(names.get(key) or _spelt_like(key, names[keys[-1]]) for key in keys)
    else:
        odd = next(row for row in rows if not spelling_key(row.text("value")).isdecimal())
        raise odd.error(
            f'{name} is "{odd.text("value")[:60]}", and the order of its values '
            f"({first_few(names.values(), 8)[:200]}) is not known. Correct a slip, or list its "
            f"choices from the lowest {DECLARE}."
        )
    if len(choices) > MAX_CHOICES:
        raise rows[0].error(
            f"{name} would have more than {MAX_CHOICES} choices. Look for a slip, or declare it "
            f"as a number or as text {DECLARE}."
        )
    return choices


def _spelt_like(key: str, other: str) -> str:
    if other.isupper():
        return key.upper()
    if not other[0].isupper():
        return key
    first, space, rest = key.partition(" ")
    return first.capitalize() + space + rest.upper()


def question_name(text: str) -> str:
    """As a study file writes it: "Ki-67 (%)" is ki_67."""
    plain = normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    # A name in another script keeps nothing here, so it goes by its hash.
    words = re.findall(r"[a-z0-9]+", plain) or ["", json_hash(text.casefold())[:6]]
    return re.sub(r"^(?![a-z])", "q", "_".join(words))[:40]


def values_of(question: ImageQuestion, rows: Sequence[Row]) -> list[float | None]:
    """Each row's number, or its position among the choices. None where there is no answer."""
    numbers: dict[str, float | None] = {}
    for row in rows:
        if (text := row.text("value")) in numbers:
            continue
        value = value_of(question, row, otherwise=f" If it is right, allow it {DECLARE}.")
        if value is None:
            numbers[text] = None
        else:
            is_plain = question.scale == "number"
            numbers[text] = float(value if is_plain else question.categories.index(value))
    return [numbers[row.text("value")] for row in rows]


def value_of(
    question: ImageQuestion, row: Row, column: str = "value", *, otherwise: str = ""
) -> str | None:
    """A cell as `ImageQuestion.parse` spells it, or None if it gives no answer."""
    if not (text := row.text(column)):
        return None
    if question.scale == "number":
        if text.casefold() == "none":
            raise row.error(f'{question.title} is "{text}". Write 0, or leave it empty.')
        if is_number(bare := without_unit(question, text)):
            # The rest of the table may settle what 1,234 means.
            text = written(row.with_cells({column: bare}).number(column))
    try:
        return question.parse(text)
    except ValueError as error:
        if text.casefold() in NO_VALUE - {"none"}:
            return None
        raise row.error(f"{error} Leave it empty for no answer.{otherwise}") from error
