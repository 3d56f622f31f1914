from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from studyapp.governance.services.erasure import reader_withdraw
from studyapp.models import Ask, Decision, Queue, Reader, Reading, RoutedCell, Study
from studyapp.reading.services.readers import reader_consent, reader_revoke_link, readers_add
from studyapp.reading.services.sittings import stage_answer
from studyapp.recruiting.selectors.accuracy import accuracy_table
from studyapp.recruiting.selectors.monitor import readers_progress
from studyapp.recruiting.selectors.pace import fast_counts, fast_readings
from tests.recruiting.support import ANN, BO, a_round, invite, member, small_study
from tests.support import DOT, bring_to, make_reader, read_current

pytestmark = pytest.mark.django_db


def standing(study, **later):
    rows = readers_progress(study, timezone.now() + timedelta(**later))
    return [(row.state, row.stuck) for row in rows]


def test_who_is_stuck_where_and_since_when(study, researcher):
    start = timezone.now()
    _, consented, reading, resting, done, revoked, gone = invite(
        study, *(f"r{n}@example.org" for n in range(7))
    )
    make_reader(study)
    reader_consent(reader=consented, version=1, now=start)
    bring_to(reading, now=start + timedelta(days=2))
    bring_to(resting, finished=True, now=start)
    bring_to(done, stage=2, finished=True)
    reader_revoke_link(reader=revoked, now=start)
    reader_withdraw(reader=gone, by=None, now=start)
    Reader.objects.filter(pk=done.pk).update(exclusion_reason="Not a pathologist")

    assert not any(stuck for _, stuck in standing(study, days=2.9))
    assert standing(study, days=3.1) == [
        ("Not started", True),
        ("At the questionnaire", True),
        ("Reading", False),
        ("Wash-out", False),
        ("Finished", False),
        ("Not started", False),
        ("Withdrawn", False),
        ("Not started", False),
    ]
    rows = readers_progress(study, start + timedelta(days=33))
    assert [(row.state, row.stuck, row.since - start) for row in rows[2:4]] == [
        ("Reading", True, timedelta(days=2)),
        ("Due for stage 2", True, timedelta(days=30)),
    ]
    page = researcher.get(f"/studies/{study}/").text
    for words in ("Excluded", "Link revoked", "readings erased", f"/studies/{study}/governance"):
        assert words in page


def test_the_next_stage_waits_for_the_closing_questions(tmp_path):
    stages = [{"after": {"forms": ["workload"]}}, {"wash_out_days": 0}]
    reader = bring_to(make_reader(study := small_study(tmp_path, stages=stages)))
    read_current(reader)
    (row,) = readers_progress(study, timezone.now())
    assert (row.state, row.opened_stage) == ("At the closing questions", None)
    stage_answer(reader=reader, when="after", answers={}, now=timezone.now())
    assert readers_progress(study, timezone.now())[0].opened_stage == 2


def scores(study):
    table = accuracy_table(study)
    ((_, counts),) = table.readers
    return [
        (part.title, part.condition.ai, own and (own.tp, own.fp, own.fn))
        for part, own in zip(table.parts, counts, strict=True)
    ]


def test_a_crossover_is_scored_by_condition_not_by_sitting(tmp_path):
    study = small_study(tmp_path, images=4, crossover=True, stages=[{"ai": True}] * 2)
    reader = bring_to(make_reader(study))
    for reading in Reading.objects.order_by("position"):
        read_current(bring_to(reader), [DOT] if reading.aided else [(5, 5)])
    assert scores(study) == [
        ("Stage 1", False, (0, 2, 2)),
        ("Stage 1", True, (2, 0, 0)),
        ("Stage 2", False, None),
        ("Stage 2", True, None),
    ]


def test_lock_then_reveal_counts_an_image_once_and_times_its_first_pass(tmp_path):
    study = small_study(tmp_path, images=2, stages=[{"ai": True, "reveal": True}])
    reader = bring_to(make_reader(study))
    progress = []
    for points in ([], [DOT], []):
        read_current(reader, points)
        stage = readers_progress(study, timezone.now())[0].stages[0]
        progress.append((stage.read, stage.total))
    assert progress == [(0, 2), (1, 2), (1, 2)]
    assert scores(study) == [("Stage 1", False, (0, 0, 2)), ("Stage 1", True, (1, 0, 0))]
    Reading.objects.update(seconds=1)
    assert fast_counts(study) == {reader.pk: 2}


def test_the_rule_for_fast_readings(study):
    readers = [bring_to(reader, finished=True) for reader in readers_add(study=study, count=5)]

    def flagged(*seconds):
        for reader, taken in zip(readers, seconds, strict=True):
            Reading.objects.filter(sitting__reader=reader).update(seconds=taken)
        return [reading.seconds for reading in fast_readings(study)]

    assert flagged(2.9, 3, 4, 5, 6) == [2.9]
    assert flagged(9.9, 10, 50, 60, 70) == [9.9]
    Reading.objects.filter(sitting__reader=readers[0]).update(unassessable=True)
    assert flagged(1, 4, 50, 60, 70) == [], "four readings give no median"


def test_a_routed_study_counts_cells_and_mails_its_readers_origins(
    study, tmp_path, researcher, mail_server
):
    now, origins = timezone.now(), invite(study, ANN, BO, name="Quist")
    a_round()
    routed = small_study(tmp_path / "routed", title="New cases")
    Study.objects.filter(pk=routed.pk).update(routed=True)
    routed.refresh_from_db()
    for origin in origins:
        reader = routed.readers.create(code=origin.code, origin=origin)
        Queue.objects.create(reader=reader, capacity=9)
    first = routed.readers.first()
    reader_consent(reader=first, version=1, now=now)
    chances = {"detector_score": 1, "probability": 1, "classifier_chance": 1, "reader_chances": {}}
    for number, seconds in enumerate([0.4, 2, None]):
        cell = RoutedCell.objects.create(
            image=routed.images.get(), number=number, x=1, y=1, **chances
        )
        done = {"answer": False, "answered_at": now} if seconds else {}
        ask = Ask.objects.create(cell=cell, reader=first, asked_at=now, **done)
        if seconds:
            press = Decision(ask=ask, load=1, seq=1, answer=False, seconds=seconds, server_time=now)
            Decision.objects.bulk_create([press])
    assert standing(routed, days=4) == [("Reading", True), ("No cells to judge", False)]
    page = researcher.get(f"/studies/{routed}/").text
    assert all(words in page for words in ("2/3", "1 fast", "Quist")) and "Add readers" not in page

    researcher.post(f"/studies/{routed}/links/mail")
    a_round()
    assert mail_server.to(BO)[-1]["Subject"] == "Invitation: New cases"
    assert routed.readers.last().key.hex in mail_server.link(BO)
    researcher.post(f"/studies/{routed}/readers", {"count": 1})
    assert routed.readers.count() == 2


def test_names_are_for_owners_and_never_beside_scores(study, mail_server):
    mail_server.refusals = {ANN: f"550 {ANN} is unknown"}
    (reader,) = invite(study, ANN, name="Annika Quist")
    a_round()
    bring_to(reader, finished=True)
    owner, analyst, base = member(study, "owner"), member(study, "analyst"), f"/studies/{study}/"
    private = ("Quist", ANN, "A hospital", "/read/enter#")

    for path in ("", "readers/R01"):
        page = owner.get(base + path).text
        assert "Quist" in page and "/read/enter#" in page and "100%" not in page
    for client, path in ((analyst, ""), (analyst, "accuracy"), (owner, "accuracy")):
        page = client.get(base + path).text
        assert "R01" in page and not any(words in page for words in private)
    assert "100%" in analyst.get(f"{base}accuracy").text
    for path in ("readers/R01", "links.csv", "recruit"):
        assert analyst.get(base + path).status_code == 404
    assert "annotate" in member(study, "annotator").get(base).url


def test_queries_do_not_grow_with_the_study(study, researcher, mail_server):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for path in ("", "accuracy", "recruit", "readers/R01", "links.csv"):
                assert researcher.get(f"/studies/{study}/{path}").status_code == 200
            a_round()
        return len(made)

    counts = []
    for numbers in (range(1), range(1, 4)):
        for reader in invite(study, *(f"r{n}@example.org" for n in numbers)):
            bring_to(reader, stage=2)
        a_round()
        counts.append(queries())
    assert counts[0] == counts[1]


def test_many_readers_are_paged_and_only_an_owner_can_seek_one_by_name(study, researcher):
    readers_add(study=study, count=60)
    (named,) = invite(study, ANN, name="Quist")
    reader_consent(reader=study.readers.get(code="R07"), version=1, now=timezone.now())

    def listed(client, **query):
        lines = client.get(f"/studies/{study}/", query).context["lines"]
        return [line["row"].reader.code for line in lines]

    assert len(listed(researcher)) == 50
    assert listed(researcher, page=2) == [f"R{n}" for n in range(51, 62)]
    assert listed(researcher, show="under_way") == ["R07"]
    assert listed(researcher, q="quis") == listed(researcher, q=ANN) == [named.code]
    analyst = member(study, "analyst")
    assert listed(analyst, q="quis") == [] and listed(analyst, q="r61") == [named.code]
