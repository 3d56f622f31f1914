"""A study folder's events.csv, as far as it tells how the AI was used and what was on screen."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from sys import intern
from typing import Any
from unicodedata import normalize

from studyapp.domain.coverage import Viewport, viewports
from studyapp.domain.errors import InputError
from studyapp.formats.study.readings import Key, pass_of
from studyapp.formats.tables import row_values
from studyapp.formats.tables.reader import Row, stream_table

EVENT_COLUMNS = ["reading", "load", "seq", "kind", "client_ms", "ai_on", "arrived_in_load"]
_EVENT = ["reader", "stage", "image", "load", "seq", "kind", "client_ms"]
_PLACE = itemgetter(0, 1, 2)


def read_log(path: Path, aided: dict[Key, int], notes: list[str]) -> list[tuple[Any, ...]]:
    """Rows of EVENT_COLUMNS for these readings, which come with their numbers."""
    if not (aided and path.exists()):
        return []
    try:
        return sorted(_of_readings(stream_table(path, _EVENT), aided), key=_PLACE)
    except InputError as error:
        # Other tools keep logs of their own kind, and no score depends on this one.
        cause = str(error).replace(str(path), path.name)
        notes.append(
            "The log cannot be read, so the figures of the AI switch and of single "
            f"evidence cards are left out. {cause}"
        )
        return []


def read_views(
    path: Path, readings: dict[Key, int], mpp: Mapping[str, float], notes: list[str]
) -> dict[int, list[Viewport]]:
    """What was on screen, in the order of the rows, for those readings whose log tells."""
    if not (readings and path.exists()):
        return {}
    logs: dict[int, list[tuple[str, dict[str, Any]]]] = {n: [] for n in readings.values()}
    reading_of = _scored_in(readings)
    try:
        for row in stream_table(path, ["reader", "stage", "image", "kind"]):
            kind = row.text("kind").lower()
            if kind in ("shown", "viewport") and (reading := reading_of(row)) is not None:
                logs[reading].append((kind, _screen(row, kind)))
    except InputError as error:
        cause = str(error).replace(str(path), path.name)
        notes.append(f"The log cannot be read, so nothing is said of what was on screen. {cause}")
        return {}
    found = ((n, viewports(logs[n], mpp[key[3]])) for key, n in readings.items())
    return {reading: views for reading, views in found if views}


def _screen(row: Row, kind: str) -> dict[str, Any]:
    if kind == "shown":
        return {side: row.optional_number(side) for side in ("window_width", "window_height")}
    box = {name: row.number(name) for name in ("x", "y", "width", "height")}
    magnification, sharp = row.optional_number("magnification"), row_values.flag(row, "sharp")
    return box | {"magnification": magnification, "sharp": sharp}


def _scored_in(readings: dict[Key, int]) -> Callable[[Row], int | None]:
    """Gives a row's reading, or None if it is of another or was not scored."""
    by_stage = {(reader, stage, image): n for (reader, stage, _, image), n in readings.items()}
    latest: list[Any] = [None, None]

    def look_up(row: Row) -> int | None:
        reader, image = normalize("NFC", row.text("reader")), row.text("image")
        stage = row_values.ordinal(row, "stage")
        if (reading := by_stage.get((reader, stage, image))) is None or not row.text("pass"):
            return reading
        return readings.get((reader, stage, pass_of(row), image))

    def reading_of(row: Row) -> int | None:
        if row.text("unscored"):
            return None
        written = row.text("reader"), row.text("stage"), row.text("pass"), row.text("image")
        if written != latest[0]:
            latest[:] = written, look_up(row)
        return latest[1]

    return reading_of


def _of_readings(log: Iterable[Row], aided: dict[Key, int]) -> Iterator[tuple[Any, ...]]:
    """The scored events of these readings. There may be millions, so no row is kept."""
    reading_of = _scored_in(aided)
    for row in log:
        if (reading := reading_of(row)) is not None:
            place = reading, row.number("load"), row.number("seq")
            kind = intern(row.text("kind").lower())
            late = row.optional_number("arrived_in_load") or 0
            yield *place, kind, row.number("client_ms"), row_values.flag(row, "ai_on"), late
