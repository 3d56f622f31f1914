"""Page loads and events: how clicks become the record. See docs/reading-protocol.md."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal
from uuid import UUID

from studyapp.domain.errors import Refused
from studyapp.domain.events import ClientEvent, Impossible
from studyapp.models import Event, Mark, Reader, Reading, Study
from studyapp.selectors.prepared import Prepared, Slot
from studyapp.selectors.progress import Step, next_readings, reader_position
from studyapp.selectors.room import (
    handed_out_reading,
    leave_room_state,
    reading_ai,
    reading_boxes,
    reading_replay,
    room_state,
    stored_kinds,
)
from studyapp.services.locks import held, in_turn
from studyapp.services.sittings import sitting_finish_if_read

_HELD_READER = Prepared(held(Reader.objects.filter(pk=Slot("reader"))))
_STUDY = Prepared(Study.objects.filter(pk=Slot("study")))


@dataclass(frozen=True)
class Receipt:
    superseded: bool
    refused: list[ClientEvent]
    state: dict[str, Any] | None


class Ended(Refused):
    """Nothing that this reader sends will ever be stored again, so their browser may give up."""

    def __init__(self, cause: Literal["withdrawn", "locked"]) -> None:
        super().__init__(
            "You have withdrawn from the study, so nothing more is recorded."
            if cause == "withdrawn"
            else "The study has ended and its data are locked, so nothing more is recorded."
        )
        self.cause = cause


def _lock_taking_part(named: Reader) -> Reader:
    """The reader and their study as they are now. Whatever stops a reader waits for this row."""
    reader = _HELD_READER.one(reader=named.pk)
    if reader.withdrawn_at or reader.erased_at:
        raise Ended("withdrawn")
    # Not joined to the query above, which would give the study as it was before any wait.
    reader.study = _STUDY.one(study=reader.study_id)
    return reader


@in_turn()
def room_open(*, reader: Reader, now: datetime) -> tuple[int, dict[str, Any]]:
    """Numbers a new page load, which takes over from any other, and gives it its state."""
    reader = _lock_taking_part(reader)
    reader.load += 1
    reader.save(update_fields=["load"])
    return reader.load, _hand_out(reader, now)


@in_turn()
def events_record(
    *, reader: Reader, load: int | None, events: list[ClientEvent], now: datetime
) -> Receipt:
    reader = _lock_taking_part(reader)
    if reader.study.locked_at:
        raise Ended("locked")
    # Answers may be out once a study has closed, so nothing that arrives then is scored.
    closed = reader.study.closed_at is not None
    tokens = dict.fromkeys(event.reading for event in events)
    readings = {token: r for token in tokens if (r := handed_out_reading(reader, token))}
    kinds = _already_stored(readings, events)

    @cache
    def proposal_numbers(reading: Reading) -> list[int]:
        return [proposal.number for proposal in reading_boxes(reading)]

    fresh: list[Event] = []
    refused: list[ClientEvent] = []
    for event in events:
        reading = readings.get(event.reading)
        if reading and (reading.pk, event.load, event.seq) in kinds:
            continue
        superseded = closed or event.load < reader.load
        if not reading or event.load > reader.load or (reading.completed_at and not superseded):
            refused.append(event)
            continue
        try:
            names_a_box = getattr(event, "box", None) is not None
            data = event.stored(reading.view, proposal_numbers(reading) if names_a_box else [])
            data = _as_offered(reading, event.kind, data)
        except Impossible:
            refused.append(event)
            continue
        kinds[reading.pk, event.load, event.seq] = event.kind
        fresh.append(
            Event(
                reading=reading,
                load=event.load,
                seq=event.seq,
                kind=event.kind,
                client_ms=event.ms,
                server_time=now,
                data=data,
                superseded=superseded,
            )
        )
    Event.objects.bulk_create(fresh)

    submitted = {r for (r, n, _), kind in kinds.items() if kind == "submit" and n == reader.load}
    for reading in readings.values():
        if reading.pk in submitted and reading.completed_at is None:
            _complete_if_whole(reading, now)
    holds = load == reader.load
    state = _hand_out(reader, now) if holds and (submitted or closed) else None
    return Receipt(superseded=load is not None and not holds, refused=refused, state=state)


def _already_stored(
    readings: dict[UUID, Reading], events: list[ClientEvent]
) -> dict[tuple[int, int, int], str]:
    """Kinds by (reading, load, seq): of all that these events could repeat, and of any submit."""
    lowest: dict[tuple[Reading, int], int] = {}
    for event in sorted(events, key=lambda event: event.seq):
        if reading := readings.get(event.reading):
            lowest.setdefault((reading, event.load), event.seq)
    return {
        (reading.pk, load, seq): kind
        for (reading, load), from_seq in lowest.items()
        for seq, kind in stored_kinds(reading, load, from_seq=from_seq).items()
    }


def _as_offered(reading: Reading, kind: str, data: dict[str, Any]) -> dict[str, Any]:
    """The design says what a reader had, whatever their browser reports."""
    if kind == "confidence" and not reading.image.study.protocol.confidence:
        raise Impossible
    if kind in ("card_opened", "shown", "sensitivity") and (ai := reading_ai(reading)):
        if kind == "card_opened" and not ai.cards:
            raise Impossible
        if kind != "card_opened" and ai.fixed_level:
            return data | {"level": ai.fixed_level}
    return data


def _complete_if_whole(reading: Reading, now: datetime) -> None:
    record = reading_replay(reading)
    if record.submit is None:
        return
    reading.completed_at = now
    reading.unassessable = record.submit["unassessable"]
    reading.reason = record.submit["reason"] or ""
    reading.seconds = round(record.seconds, 3)
    reading.hidden_seconds = round(record.hidden_seconds, 3)
    reading.paused_seconds = round(record.paused_seconds, 3)
    if reading.aided:
        reading.ai_shown = record.ai_shown
        reading.ai_seconds = round(record.ai_seconds, 3)
        reading.highest_level_shown = record.highest_level_shown
        reading.last_level = record.level
        reading.cards_opened = len(record.cards_opened)
        reading.card_seconds = round(record.card_seconds, 3)
    reading.save()
    Mark.objects.bulk_create(Mark(reading=reading, **m._asdict()) for m in record.marks.values())
    if reading.unassessable:
        # There is nothing to revise, and so the AI is never revealed.
        later = reading.sitting.readings.filter(position=reading.position, completed_at=None)
        later.update(completed_at=now, unassessable=True, reason=reading.reason)
    sitting_finish_if_read(sitting=reading.sitting, now=now)


def _hand_out(reader: Reader, now: datetime) -> dict[str, Any]:
    position = reader_position(reader)
    if position.step != Step.ROOM or (sitting := position.sitting) is None:
        return leave_room_state()
    readings = next_readings(sitting, practice=sitting.test_started_at is None)
    for reading in readings:
        reading.image.study = reader.study
    # A second pass, and the proposals that come with it, wait until the first is stored.
    unlocked = {reading.position for reading in readings if reading.pass_number == 1}
    readings = [r for r in readings if r.pass_number == 1 or r.position not in unlocked]
    if new := [reading.pk for reading in readings if reading.handed_out_at is None]:
        Reading.objects.filter(pk__in=new).update(handed_out_at=now)
    return room_state(sitting, readings)
