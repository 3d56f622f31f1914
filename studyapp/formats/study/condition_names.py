"""The conditions that a study folder's tables name, and what each gave its readers."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from unicodedata import normalize

from studyapp.analysis.treatment import AIDED, REPEAT, UNAIDED, Treatment
from studyapp.domain.ai_settings import FIRST_AI
from studyapp.domain.people import one_line
from studyapp.domain.spellings import spelling_key
from studyapp.formats.study.plan import StudyPlan
from studyapp.formats.tables import row_values
from studyapp.formats.tables.reader import Row

_SYNONYMS = {
    **dict.fromkeys(("unaided", "unassisted", "manual", "without ai", "no ai"), False),
    **dict.fromkeys(("aided", "assisted", "ai", "with ai"), True),
}
# What the other conditions are compared with, whenever it was read.
_BASELINES = (
    *("unaided", "baseline", "microscope", "glass", "control"),
    *("manual", "conventional", "alone", "before", "pre"),
)
_USUAL = frozenset({"", REPEAT, *_SYNONYMS})
_AI_WORDS = frozenset({"ai", "aided", "assisted", "cad"})
_NO_WORDS = frozenset({"no", "non", "without"})
_MOST_CONDITIONS = 20
_DECLARE = "in a [[conditions]] section of study.toml"


@lru_cache(256)
def _key(name: str) -> str:
    return spelling_key(name.replace("_", " ").replace("-", " "))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.casefold()))


def is_aided(condition: str) -> bool | None:
    """None if the condition's name says neither."""
    return _SYNONYMS.get(condition.casefold().replace("_", " ").replace("-", " "))


def has_a_usual_condition(row: Row) -> bool:
    """Whether it names none, or one of unaided and aided."""
    return not (text := row.text("condition")) or _key(text) in _USUAL


def claim_as_baseline(condition: str) -> int:
    """Lowest for the best claim. Advice is never taken to have been hidden in "AI"."""
    if condition.casefold() in _BASELINES:
        return _BASELINES.index(condition.casefold())
    if not (words := _words(condition)) & _AI_WORDS:
        return len(_BASELINES) + 1
    return len(_BASELINES) + (0 if words & _NO_WORDS else 2)


class ConditionNames:
    """As study.toml declares them, or else as the `rows` of readings, marks and answers tell."""

    def __init__(
        self, plan: StudyPlan, rows: Iterable[Row], ais: Sequence[str], notes: list[str]
    ) -> None:
        """`ais` are those that have proposals or advice. `notes` gets what had to be assumed."""
        self._plan, self._ais, self._notes = plan, ais, notes
        self._treatments = {one.name: one for one in plan.treatments()}
        self._names = {_key(name): name for name in self._treatments}
        written: dict[str, list[Row]] = {}
        for row in rows:
            if text := row.text("condition"):
                written.setdefault(text, []).append(row)
        others: dict[str, list[Row]] = {}
        for text, own in written.items():
            if _key(text) not in self._names:
                others.setdefault(_key(text), []).extend(own)
        others.pop(REPEAT, None)
        strange = [own for key, own in others.items() if key not in _SYNONYMS]
        if strange and (plan.stages or plan.crossover or plan.conditions):
            raise strange[0][0].error(
                f'condition is "{strange[0][0].text("condition")[:60]}". Write '
                f"{' or '.join(plan.condition_names)}, or declare it {_DECLARE}."
            )
        self.is_named = plan.is_named or bool(strange)
        self.order = list(plan.condition_names)
        if strange:
            usual = {text: own for text, own in written.items() if _key(text) in self._names}
            self._infer({self._names[_key(text)]: own for text, own in usual.items()}, others)
        for key, aided in _SYNONYMS.items():
            self._names.setdefault(key, AIDED if aided else UNAIDED)
        self._names[REPEAT] = self.order[0]

    def of(self, row: Row) -> str | None:
        """The row's own condition. None if it has none."""
        return self._names[_key(text)] if (text := row.text("condition")) else None

    def as_written(self, row: Row) -> str:
        """Likewise for a table that may name others too, and "" for none."""
        return self._names.get(_key(text := row.text("condition")), text)

    def treatment(self, name: str) -> Treatment:
        return self._treatments[name]

    def described(self, read: Collection[str], glass: Collection[str]) -> tuple[Treatment, ...]:
        """For `Settings`: those that are planned or were `read`. None if they are the usual two."""
        planned = self.order if self._plan.schedule.stages else [n for n in self.order if n in read]
        names = dict.fromkeys([*planned, *sorted(read)]) if self.is_named else {}
        found = [replace(self._treatments[n], glass=True) if n in glass else self._treatments[n]
                 for n in names]  # fmt: skip
        return tuple(sorted(found, key=lambda one: one.aided))

    def _infer(self, usual: Mapping[str, list[Row]], others: Mapping[str, list[Row]]) -> None:
        rows = dict(usual)
        for key, own in others.items():
            name = self._names[key] = one_line(normalize("NFC", own[0].text("condition")))
            rows[name] = own
            if not 0 < len(name) <= 200 or len(rows) > _MOST_CONDITIONS:
                raise own[0].error(
                    f"condition is too long, or one of more than {_MOST_CONDITIONS}. Give a short "
                    "name for what the reader had, such as unaided."
                )

        def place(name: str) -> tuple[int, str]:
            stages = [row_values.ordinal(row, "stage") for row in rows[name] if row.text("stage")]
            return min(stages, default=0), row_values.natural(name)

        names = sorted(rows, key=place)
        baseline = min(names, key=lambda name: (not _sounds_unaided(name), claim_as_baseline(name)))
        self.order = list(dict.fromkeys([baseline, *names]))
        said = {name: _stated_aided(name, own) for name, own in rows.items()}
        used = {name for name, own in rows.items() if any(map(_used_an_ai, own))}
        guessed = False
        for name in (name for name in self.order if name not in usual):
            if (aided := said[name]) is None:
                aided = name in used if used else self._sounds_aided(name)
                guessed |= bool(self._ais)
            ai = self._ai_of(name, rows[name][0]) if aided else ""
            self._treatments[name] = Treatment.usual(name, ai)
        if guessed:
            ways = [f'"{n}" {"with" if self._treatments[n].aided else "without"}' for n in names]
            self._notes.append(
                f"Nothing says which conditions had the AI, so they are taken as: {', '.join(ways)}"
                f". Say otherwise in an aided column of readings.csv, or {_DECLARE}."
            )

    def _sounds_aided(self, name: str) -> bool:
        if not self._ais or _sounds_unaided(name):
            return False
        return name != self.order[0] or bool(_words(name) & _AI_WORDS) or name in self._ais

    def _ai_of(self, name: str, row: Row) -> str:
        if len(self._ais) < 2:
            return next(iter(self._ais), FIRST_AI)
        if named := [ai for ai in self._ais if _key(ai) in (_key(name), _key(row.text("ai")))]:
            return named[0]
        raise row.error(
            f'nothing says which AI the condition "{name}" had. Name one of '
            f"{', '.join(self._ais)} in an ai column of readings.csv, or {_DECLARE}."
        )


def _sounds_unaided(name: str) -> bool:
    """Such as "alone, hurried" or "no_ai", but not "glass with AI" or "AI, no cards"."""
    words = re.findall(r"[a-z]+", name.casefold())
    if with_ai := [place for place, word in enumerate(words) if word in _AI_WORDS]:
        return with_ai[0] > 0 and words[with_ai[0] - 1] in _NO_WORDS
    return bool(words) and (words[0] in _NO_WORDS or bool({*words} & {*_BASELINES, "unassisted"}))


def _stated_aided(name: str, rows: Sequence[Row]) -> bool | None:
    flags = {flag: row for row in rows if (flag := row_values.flag(row, "aided")) is not None}
    if len(flags) > 1:
        raise flags[False].error(
            f'"{name}" is not aided here, but is in row {flags[True].line}. Correct one, or give '
            "two conditions two names."
        )
    return next(iter(flags), is_aided(name))


def _used_an_ai(row: Row) -> bool:
    threshold = row.optional_number("ai_threshold")
    return bool(row_values.flag(row, "ai_shown")) or threshold is not None
