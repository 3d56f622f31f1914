"""Values in a table's row that name a reader, number a stage, or say yes or no."""

import re
import unicodedata
from functools import lru_cache
from math import nan

from studyapp.domain.spellings import Spellings
from studyapp.formats.tables.numbers import NO_VALUE
from studyapp.formats.tables.reader import Row

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "on"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "off"), False),
    # As Excel and people write them in German and French.
    **dict.fromkeys(("wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("falsch", "nein", "faux", "non"), False),
}
_ORDINAL = re.compile(r"(?:stage|pass)?[ _]*(\d{1,3})(?:[.,]0+)?(?:e\+?0+)?", re.IGNORECASE)


def flag(row: Row, column: str) -> bool | None:
    text = row.text(column).casefold()
    if text in NO_VALUE:
        return None
    if text not in _FLAGS:
        raise row.error(f'{column} is "{row.text(column)[:60]}". Write 1 for yes or 0 for no.')
    return _FLAGS[text]


def is_flag(text: str) -> bool:
    return text.casefold() in _FLAGS or text.casefold() in NO_VALUE


def says_yes(text: str) -> bool:
    """Whether a cell means yes. Any text that is not a no, such as a date or a reason, does."""
    return text.casefold() not in NO_VALUE and _FLAGS.get(text.casefold(), True)


def ordinal(row: Row, column: str) -> int:
    if (number := _ordinal(row.text(column))) < 1:
        raise row.error(f'{column} is "{row.text(column)[:60]}". Write a whole number from 1 up.')
    return number


@lru_cache(64)
def _ordinal(text: str) -> int:
    return int(match[1]) if (match := _ORDINAL.fullmatch(text)) else 0


def number(row: Row, column: str) -> float:
    value = row.optional_number(column)
    return nan if value is None else value


def amount(row: Row, column: str) -> float:
    if (value := row.optional_number(column)) is None:
        return nan
    if value < 0:
        raise row.error(f"{column} is {value:g}. It cannot be below 0; correct it or leave it out.")
    return value


class ReaderNames:
    """Refuses two spellings of one name, which would count one person as two.

    The names of a `stored` study were accepted when it came in.
    """

    def __init__(self, *, stored: bool = False) -> None:
        self._stored = stored
        self._spellings = Spellings("reader")
        self._seen: set[str] = set()

    def of(self, row: Row) -> str:
        name = unicodedata.normalize("NFC", row.text("reader"))
        if name in self._seen:
            return name
        if not name:
            raise row.error("reader is empty. Fill in the reader's name, or delete the row.")
        if not self._stored and (clash := self._spellings.clash(name)):
            raise row.error(f"{clash} Use one spelling.")
        self._seen.add(name)
        return name

    def in_order(self) -> list[str]:
        return sorted(self._seen, key=lambda name: (natural(name), name))


def natural(name: str) -> str:
    """A sort key by which R2 comes before R10."""
    return re.sub(r"\d+", lambda digits: digits[0].rjust(20, "0"), name)
