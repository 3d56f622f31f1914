"""events.csv. It may have millions of rows, so it is built a column at a time, without models."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Table, Use, Values
from studyapp.exports.tables.of_readings import rows_of
from studyapp.exports.tables.shared import CLASS, CONFIDENCE, SIMULATED, WHOSE
from studyapp.models import Event, Reading

_FIELDS = (
    *("id", "reading", "load", "seq", "kind", "client_ms", "server_time"),
    *("arrived_in_load", "superseded", "text"),
)
_FIELDS_OF_READING = {
    "reader": "sitting__reader__code",
    "stage": "sitting__stage",
    "image": "image__name",
    "pass": "pass_number",
    "simulated": "sitting__reader__simulated",
}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _or_area(what: str) -> tuple[Use, str]:
    return uses.areas, f"{what} of the viewport or counting area, in pixels of the unturned image."


class Events(Table):
    name = "events"
    meaning = (
        "The log from which readings and marks are derived, in the order in which it arrived. "
        "Sort by load, then seq, to replay a reading."
    )
    # The keys of an event's data that have a column of their own. The rest go under "detail".
    data_columns = [
        Column("mark", str, "The mark's id."),
        Column("x", float,
               "The mark's place, or the viewport's left edge, in pixels of the unturned image.",
               meaning_with=_or_area("The mark's place, or the left edge")),
        Column("y", float,
               "The mark's place, or the viewport's top edge, in pixels of the unturned image.",
               meaning_with=_or_area("The mark's place, or the top edge")),
        Column("width", float, "The viewport's width, in pixels of the unturned image.",
               meaning_with=_or_area("The width")),
        Column("height", float, "The viewport's height, in pixels of the unturned image.",
               meaning_with=_or_area("The height")),
        Column("via", str, "How the mark was made.", meaning_with=(
               uses.prefill, "How the mark was made: prefill if the reading started with it.")),
        CONFIDENCE,
        Column("proposal", int, "The number of the AI's box."),
        Column("ai_on", bool, "1 if Show AI was on."),
        Column("level", int, "The sensitivity, from 1 to 5."),
        Column("question", str, "The name of the question answered.", only_with=uses.questions),
        Column("value", str, "The answer as it then stood. Empty if it was taken back.",
               only_with=uses.questions),
        CLASS,
        Column("magnification", float,
               "Of a viewport: 10 µm divided by the µm that one CSS pixel showed.",
               only_with=uses.search_paths),
        Column("sharp", bool, "Of a viewport: 1 if its tiles had come.",
               only_with=uses.search_paths),
    ]  # fmt: skip
    columns = [
        *WHOSE,
        Column("load", int, "The reader's page load. A later load has a higher number."),
        Column("seq", int, "The event's place in that load and reading."),
        Column("kind", str,
               "What happened, such as shown, mark_added, mark_removed, ai, sensitivity, viewport "
               "or submit."),
        Column("client_ms", float,
               "The browser's monotonic clock, in milliseconds. It restarts with each load."),
        Column("server_time", datetime, "When the server got it."),
        *data_columns,
        Column("detail", str,
               "Other fields, as JSON: the window at shown, and the final marks at submit.",
               meaning_with=(uses.questions, "Other fields, as JSON: the window at shown, and the "
                             "final marks and answers at submit.")),
        Column("unscored", str,
               "Empty, or why it counts for nothing: superseded (it came too late: another page's "
               "answer stood, or the study had closed), practice, withdrawn, unassessable or "
               "unfinished."),
        SIMULATED,
        Column("arrived_in_load", int,
               "Set if it came late: the reader's newest load by then. Other pages up to that "
               "load did not have it, so their submit does not list its effect."),
    ]  # fmt: skip

    def records(self) -> Records:
        events = rows_of(Event, Reading.objects.filter(image__study=self.study))
        return events.annotate(text=Cast("data", TextField())).values_list(*_FIELDS, named=True)

    def computed(self, events: Sequence[Any]) -> Values:
        own = dict(zip(_FIELDS, zip(*events, strict=True), strict=True))
        readings = _readings(set(own["reading"]))
        *whose, reasons = zip(*map(readings.__getitem__, own["reading"]), strict=True)
        data = json.loads(f"[{','.join(own['text'])}]")
        for kind, fields in zip(own["kind"], data, strict=True):
            if kind == "ai":
                fields["ai_on"] = fields.pop("on")
            elif "label" in fields:
                fields["class"] = fields.pop("label")
        names = [column.name for column in self.data_columns if column in self.own_columns]
        return {
            **own,
            **dict(zip(_FIELDS_OF_READING, whose, strict=True)),
            **{name: [fields.pop(name, None) for fields in data] for name in names},
            "detail": [_as_json(rest) if rest else None for rest in data],
            "unscored": [
                "superseded" if superseded else reason
                for superseded, reason in zip(own["superseded"], reasons, strict=True)
            ],
        }


def _readings(ids: set[int]) -> dict[int, tuple[Any, ...]]:
    """For each reading, its `_FIELDS_OF_READING` and then why it is not scored."""
    standing = ("image__practice", "image__withdrawn", "unassessable", "completed_at")
    fields = ("id", *_FIELDS_OF_READING.values(), *standing)
    rows, found = Reading.objects.filter(pk__in=ids).values_list(*fields), {}
    for pk, *whose, practice, withdrawn, unassessable, completed_at in rows:
        reasons = {
            "practice": practice,
            "withdrawn": withdrawn,
            "unassessable": unassessable,
            "unfinished": completed_at is None,
        }
        found[pk] = (*whose, next((reason for reason, holds in reasons.items() if holds), None))
    return found
