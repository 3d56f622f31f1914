"""One reading as a film: what was on the reader's screen after each event."""

import json
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from studyapp.analysis.data import StudyData
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.treatment import Treatment
from studyapp.domain.count import COUNT
from studyapp.domain.errors import InputError
from studyapp.domain.payloads import ReplayData, ReplayFrame
from studyapp.domain.replay import SAME_CELL_UM, Logged, Replay, replay_steps
from studyapp.domain.sensitivity import level_of
from studyapp.exports.selectors.imported import as_written
from studyapp.formats.tables.reader import Row, stream_table
from studyapp.models import Event, Image, Reading, StudyKind
from studyapp.reading.selectors.layers import reading_values
from studyapp.results.selectors.case_answers import advice_on

_NUMBERS = ("x", "y", "width", "height")
_WHOLE_NUMBERS = ("level", "proposal", "confidence")
# By the column of events.csv, the key in the event.
_WORDS = {"via": "via", "question": "question", "value": "value", "class": "label"}

# An event, after the number of its pass.
Passed = tuple[int, Logged]


def passes_of(data: StudyData, image: Image, reader: str, stage: int) -> list[Treatment]:
    """The condition of each of the reader's passes over the image in that stage."""
    readings = data.all_readings[data.all_readings["image"] == image.name]
    own = readings[(readings["reader"] == reader) & (readings["stage"] == stage)]
    return list(map(data.settings.condition, own.sort_values("pass")["condition"]))


def values_shown(data: StudyData, image: Image, reader: str, stage: int) -> list[tuple[str, str]]:
    """What the AI's values were called and what they said, in the last pass."""
    own = Reading.objects.filter(image=image, sitting__reader__code=reader, sitting__stage=stage)
    if stored := own.order_by("pass_number").last():
        return [(value["label"], value["value"]) for value in reading_values(stored)]
    # An import tells only its advice.
    last = passes_of(data, image, reader, stage)[-1]
    return [
        (question.title, words)
        for question in data.settings.questions
        for name, words in advice_on(data, image.name, question).items()
        if last.shows_value(question.name) and name in ("", last.ai)
    ]


def reading_film(data: StudyData, image: Image, reader: str, stage: int) -> ReplayData | None:
    """In the unturned image, on a clock that leaves out pauses. None if there is no log."""
    is_imported = image.study.kind == StudyKind.IMPORTED
    source = _imported_events if is_imported else _stored_events
    # An import's free text may name its writer, and is shown nowhere.
    analysed = {COUNT, *(one.name for one in data.settings.questions if one.scale != "text")}
    frames: list[ReplayFrame] = []
    viewport, card = None, None
    events = source(image, reader, stage)
    for number, event, state, seconds in _pass_after_pass(events, image):
        if event.kind == "viewport":
            viewport = itemgetter(*_NUMBERS)(event.data)
        if event.kind in ("shown", "card_opened", "card_closed"):
            card = event.data["proposal"] if event.kind == "card_opened" else None
        places = [(mark.x, mark.y) for mark in state.marks.values()]
        frames.append(
            {
                "area": state.area,
                "count": int(Scope(state.area)(places).sum()),
                "seconds": seconds,
                "kind": event.kind,
                "viewport": viewport,
                "marks": [(m.x, m.y, m.label, m.origin == "ai") for m in state.marks.values()],
                "answers": {
                    q: v for q, v in state.answers.items() if q in analysed or not is_imported
                },
                "timed_out": state.timed_out,
                "pass_number": number,
                "ai_on": bool(state.ai_on),
                "level": state.level,
                "card_open": card is not None,
            }
        )
    if not frames:
        return None
    shown = [one for one in passes_of(data, image, reader, stage) if one.boxes]
    boxes = _boxes(data.with_ai(shown[0].ai), image) if shown else []
    return {"size": (image.width, image.height), "frames": frames, "boxes": boxes}


def _pass_after_pass(
    events: Iterable[Passed], image: Image
) -> Iterator[tuple[int, Logged, Replay, float]]:
    """A lock and its reveal make one film, on one clock."""
    listed, state, before = list(events), Replay(), 0.0
    for number in sorted({number for number, _ in listed}):
        own = (event for n, event in listed if n == number)
        steps = replay_steps(own, state, SAME_CELL_UM / image.mpp)
        for event, state in steps:
            yield number, event, state, before + state.seconds
        before += state.seconds


def _boxes(data: StudyData, image: Image) -> list[tuple[float, float, int]]:
    """x, y and the level from which each shows."""
    if data.ai is None:
        return []
    thresholds = data.settings.thresholds
    proposals = data.ai[data.ai["image"] == image.name][["x", "y", "score"]].to_numpy().tolist()
    levels = [level_of(score, thresholds) if thresholds else 1 for *_, score in proposals]
    return [(x, y, level) for (x, y, _), level in zip(proposals, levels, strict=True) if level]


def _stored_events(image: Image, reader: str, stage: int) -> list[Passed]:
    events = Event.objects.filter(
        reading__image=image,
        reading__sitting__reader__code=reader,
        reading__sitting__stage=stage,
        superseded=False,
    )
    rows = events.values_list("reading__pass_number", *Logged._fields)
    return [(number, Logged(*fields)) for number, *fields in rows]


def _imported_events(image: Image, reader: str, stage: int) -> list[Passed]:
    """Only a log that Metaphase exported can be played."""
    columns = ["reader", "stage", "image", "load", "seq", "kind", "client_ms", "detail", "unscored"]
    wanted = [as_written(image.study, reader), str(stage), image.name, ""]
    try:
        rows = [
            row
            for row in stream_table(image.study.imported_tables / "events.csv", columns)
            if [row.text(name) for name in ("reader", "stage", "image", "unscored")] == wanted
        ]
    except InputError:
        return []
    return [(int(row.optional_number("pass") or 1), _logged(row)) for row in rows]


def _logged(row: Row) -> Logged:
    data: dict[str, Any] = json.loads(row.text("detail") or "{}")
    data |= {name: row.number(name) for name in _NUMBERS if row.text(name)}
    data |= {name: int(row.number(name)) for name in _WHOLE_NUMBERS if row.text(name)}
    data |= {"mark": row.text("mark")}
    data |= {key: row.text(column) for column, key in _WORDS.items() if row.text(column)}
    data |= {"ai_on": row.text("ai_on") == "1"} if row.text("ai_on") else {}
    load, seq = int(row.number("load")), int(row.number("seq"))
    arrived_in_load = int(row.optional_number("arrived_in_load") or 0) or None
    return Logged(load, seq, row.number("client_ms"), row.text("kind"), data, arrived_in_load)
