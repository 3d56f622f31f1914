"""Fills the study of `benchmarks.sizes` with simulated readings, by bulk inserts.

It runs inside an installation, and uses only what commit 1558896 has too. The first
reader goes through the real services, and the others' rows are copies with marks of their own.
"""

import json
import logging
import os
import sys
from datetime import timedelta
from itertools import repeat
from typing import Any

import numpy as np

SLUG, OWNER = "large", "owner"
STRAY_MARKS, LEVEL = 0.05, 3
_EVENTS = """
INSERT INTO studyapp_event (reading_id, load, seq, kind, client_ms, server_time, data, superseded)
SELECT r.id, 1, seq, kind, ms, r.completed_at, data, 0 FROM (
    SELECT id AS reading, 1 AS seq, 'shown' AS kind, 0 AS ms, json_object(
        'window_width', 1920, 'window_height', 969, 'pixel_ratio', 1,
        'ai_on', json(iif(ai_shown, 'true', 'false')), 'level', last_level) AS data
    FROM temp.just_read
    UNION ALL
    SELECT r.id, 1 + row_number() OVER (PARTITION BY r.id ORDER BY m.id), 'mark_added', 500,
        json_object('mark', 'm' || m.id, 'x', x, 'y', y, 'via', 'mouse')
    FROM temp.just_read r CROSS JOIN studyapp_mark m ON m.reading_id = r.id
    UNION ALL
    SELECT r.id, 2 + count(m.id), 'submit', 1000 * seconds, json_object(
        'marks', json_group_array(json_object('id', 'm' || m.id, 'x', x, 'y', y))
            FILTER (WHERE m.id IS NOT NULL),
        'unassessable', json('false'), 'reason', '')
    FROM temp.just_read r LEFT JOIN studyapp_mark m ON m.reading_id = r.id GROUP BY r.id
) CROSS JOIN studyapp_reading r ON r.id = reading ORDER BY 1, 3
"""


def _copy(row: Any, **changed: Any) -> Any:
    fields = (f.attname for f in row._meta.concrete_fields if not f.primary_key)
    return type(row).objects.create(**{name: getattr(row, name) for name in fields} | changed)


class Filler:
    def __init__(self, study: Any) -> None:
        from django.db import connection
        from django.utils import timezone

        from studyapp.models import Proposal, TruthPoint

        self.study, self.rng, self.now = study, np.random.default_rng(0), timezone.now()
        self.db = connection.connection
        truth = set(TruthPoint.objects.filter(image__study=study).values_list("image", "x", "y"))
        proposals = Proposal.objects.filter(image__study=study).order_by("id")
        cells = list(proposals.values_list("image", "x", "y", "level"))
        self.image, self.places = np.array([c[0] for c in cells]), np.array([c[1:3] for c in cells])
        self.shown = np.array([(c[3] or LEVEL + 1) <= LEVEL for c in cells])
        self.real = np.array([c[:3] in truth for c in cells])
        self.difficulty = self.rng.normal(0, 1.3, len(cells))
        self.side = study.images.last().width

    def marks(self, images: list[int], aided: bool, persona: Any) -> tuple[Any, Any]:
        """The image and place of each: on cells, by chances that the AI sways, or anywhere."""
        rng, (skill, eagerness) = self.rng, persona
        odds = np.where(self.real, 0.8 + skill, -2.2 - skill) + eagerness + self.difficulty
        odds += np.where(self.shown, 1.2, -0.8) * aided
        chosen = (rng.logistic(size=len(odds)) < odds) & np.isin(self.image, images)
        strays = rng.choice(images, rng.poisson(STRAY_MARKS * len(images)))
        near = self.places[chosen] + rng.normal(0, 1, (chosen.sum(), 2))
        places = np.vstack([near, rng.uniform(0, self.side, (len(strays), 2))])
        return np.concatenate([self.image[chosen], strays]), places.round(2)

    def read(self, sitting: Any, persona: Any, leave: int = 0) -> None:
        """Completes all but the last `leave` of the sitting's open readings, with their events."""
        from studyapp.models import Mark

        unread = sitting.readings.filter(completed_at=None).order_by("position")
        rows = list(unread.values_list("image", "id"))
        reading_of = dict(rows[: len(rows) - leave])
        seconds = self.rng.lognormal(3.2, 0.4, len(reading_of)).clip(1, 59).round(3)
        start = np.datetime64(sitting.started_at.replace(tzinfo=None))
        ends = np.char.replace((start + seconds.cumsum().astype("m8[s]")).astype(str), "T", " ")
        level = LEVEL if sitting.aided else "NULL"
        self.db.executemany(
            "UPDATE studyapp_reading SET handed_out_at = ?1, completed_at = ?1, seconds = ?2, "
            f"ai_shown = {sitting.aided}, ai_seconds = {sitting.aided} * ?2, "
            f"last_level = {level}, highest_level_shown = {level} WHERE id = ?3",
            zip(ends.tolist(), seconds.tolist(), reading_of.values(), strict=True),
        )
        images, places = self.marks(list(reading_of), sitting.aided, persona)
        readings = [reading_of[image] for image in images.tolist()]
        rest = {f.column: f.get_default() for f in Mark._meta.concrete_fields if f.has_default()}
        self.db.executemany(
            f"INSERT INTO studyapp_mark ({', '.join(['reading_id', 'x', 'y', *rest])}) "
            f"VALUES ({', '.join('?' * (3 + len(rest)))})",
            sorted(zip(readings, *places.T.tolist(), *map(repeat, rest.values()), strict=False)),
        )
        self.db.execute(
            "CREATE TEMP TABLE just_read AS SELECT id, ai_shown, last_level, seconds "
            "FROM studyapp_reading WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(reading_of.values()))],
        )
        self.db.execute(_EVENTS)
        self.answer_and_place(list(reading_of.values()))
        self.db.execute("DROP TABLE temp.just_read")
        if not leave:
            sitting.finished_at = sitting.started_at + timedelta(seconds=seconds.sum())
            sitting.save()

    def answer_and_place(self, readings: list[int]) -> None:
        """Any answers are at random, and any counting area is in the middle. Neither is logged."""
        protocol, just_read = self.study.protocol, "(SELECT id FROM temp.just_read)"
        for question in getattr(protocol, "answers", ()):
            self.db.executemany(
                "INSERT INTO studyapp_answer (reading_id, question, value) VALUES (?, ?, ?)",
                zip(
                    readings,
                    repeat(question.name),
                    self.rng.choice(question.choices, len(readings)).tolist(),
                ),
            )
        if getattr(protocol, "count", None) and (
            area := protocol.central_area(1, (self.side,) * 2)
        ):
            self.db.execute(
                f"UPDATE studyapp_reading SET area = ? WHERE id IN {just_read}",
                [json.dumps(area._asdict())],
            )
            self.db.execute(
                "UPDATE studyapp_mark SET inside = x - ? BETWEEN 0 AND ? AND y - ? BETWEEN 0 AND ? "
                f"WHERE reading_id IN {just_read}",
                [area.x, area.width, area.y, area.height],
            )

    def copy_sitting(self, model: Any, reader: Any) -> Any:
        from studyapp.models import Reading

        sitting = _copy(model, reader_id=reader.pk)
        for row in (*model.display_checks.all(), *model.answers.all()):
            _copy(row, sitting_id=sitting.pk)
        columns = {f.column: f'"{f.column}"' for f in Reading._meta.concrete_fields[1:]}
        columns |= {"token": "printf('%016x%016x', ?1, id)", "sitting_id": "?1"}
        columns["completed_at"] = "NULL"
        self.db.execute(
            f"INSERT INTO studyapp_reading ({', '.join(columns)}) "
            f"SELECT {', '.join(columns.values())} "
            "FROM studyapp_reading WHERE sitting_id = ?2 ORDER BY id",
            [sitting.pk, model.pk],
        )
        return sitting

    def fill(self, readers: int) -> Any:
        """All finish but the first, who is returned: they are at the last image of stage 2."""
        from tests.support import bring_to, make_reader

        first, persona = make_reader(self.study), self.rng.normal(0, 0.5, 2)
        for stage, days_ago in ((1, 30), (2, 10)):
            bring_to(first, stage=stage, now=self.now - timedelta(days=days_ago))
            self.read(first.sittings.get(stage=stage), persona, leave=stage - 1)
        first.refresh_from_db()
        levels = next(q.choices for q in self.study.protocol.questions if q.name == "experience")
        for number in range(1, readers):
            reader, persona = make_reader(self.study), self.rng.normal(0, 0.5, 2)
            reader.enrolled_at, reader.arm = first.enrolled_at, first.arm
            reader.answers = first.answers | {"experience": levels[number % len(levels)]}
            reader.save()
            _copy(first.consents.get(), reader_id=reader.pk)
            for model in first.sittings.all():
                self.read(self.copy_sitting(model, reader), persona)
        return first


def main(readers: int, drafts: int) -> dict[str, Any]:
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.db import connection, transaction
    from django.test import Client

    from studyapp.models import Event, Mark, Reading, Study
    from tests.support import reader_cookies

    study = Study.objects.get(slug=SLUG)
    connection.cursor().execute("PRAGMA journal_mode = DELETE")  # Half the writing.
    connection.cursor().execute("PRAGMA cache_size = -500000")
    with transaction.atomic():
        first = Filler(study).fill(readers)
    connection.cursor().execute("PRAGMA journal_mode = WAL")
    owner, client = User.objects.create_superuser(OWNER), Client()
    study.members.add(owner, through_defaults={"role": "owner"})
    client.force_login(owner)
    for number in range(drafts):
        draft = {"title": f"Draft {number}", "template": "default"}
        assert client.post("/new-study", draft, headers={"Host": "127.0.0.1"}).status_code == 302
    return {
        "rows": {model.__name__: model.objects.count() for model in (Reading, Mark, Event)},
        "owner": {settings.SESSION_COOKIE_NAME: client.session.session_key},
        "reader": reader_cookies(first),
    }


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.settings"
    django.setup()
    logging.disable(logging.INFO)
    print(json.dumps(main(*map(int, sys.argv[1:]))))
