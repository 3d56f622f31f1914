"""Queues: no decision is lost or doubled, cells move on, and no capacity is passed."""

import json
from datetime import timedelta
from random import Random

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from studyapp.analysis.matching.scoring import Counts
from studyapp.exports.services.study_export import study_export
from studyapp.governance.services.amendments import study_close
from studyapp.governance.services.data_lock import data_lock_take
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.governance.services.exclusions import reader_exclusion_set
from studyapp.models import Ask, Decision
from studyapp.routing.selectors.counts import case_counts, queues_progress
from studyapp.routing.selectors.stage import queues_of, reads_of, rule_of
from studyapp.routing.selectors.totals import CELL_TOTALS, Totals, cell_totals
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.routing.services.cell_assignment import cells_share_out, queue_change
from studyapp.routing.services.decisions import decisions_record, queue_open
from studyapp.routing.services.team_upkeep import teams_run_upkeep
from studyapp.studies.services.summaries import summaries_keep
from tests.routing.stages import key_press, make_sequence, make_stage, press
from tests.support import read_csv

pytestmark = pytest.mark.django_db
SURE, FIRST_BEST, DOUBTFUL = (0.99, 0.9, 0.9, 0.9), (0.6, 0.95, 0.9, 0.5), (0.6, 0.8, 0.75, 0.7)


def ask_of(code, cell=1):
    return Ask.objects.get(reader__code=code, cell__number=cell)


def waiting(study):
    return [row.waiting for row in queues_progress(study)]


def outcome(study):
    return [(verdict.result, verdict.decided_by) for verdict in verdicts(study)]


def change(study, code, **what):
    queue_change(queue=queues_of(study).get(reader__code=code), now=timezone.now(), **what)


def post(client, path, reader, *presses):
    events = {"events": [json.loads(p.model_dump_json()) for p in presses]}
    body = {"reader": str(reader.key), **(events if path == "decisions" else {})}
    return client.post(f"/read/api/queue/{path}", body, content_type="application/json")


def test_retries_are_harmless_and_the_newest_press_stands_in_any_order_of_arrival(tmp_path):
    study = make_stage(tmp_path, [FIRST_BEST])
    ask, now = ask_of("R01"), timezone.now()
    queue_open(reader=ask.reader, now=now)
    yes, undo, no = (key_press(ask, a, seq=n) for n, a in enumerate((True, None, False), 1))
    for presses, result in (([yes, yes], True), ([no], False), ([yes, undo, no], False)):
        assert decisions_record(reader=ask.reader, presses=presses, now=now) == []
        assert outcome(study) == [(result, ["R01"])]
    assert Decision.objects.count() == 3
    for alter in (Decision.objects.all().delete, Decision.objects.first().save):
        with pytest.raises(TypeError):
            alter()


def test_an_absent_readers_cells_move_on_within_capacities_and_then_to_the_classifier(
    researcher, tmp_path
):
    study = make_stage(tmp_path, [FIRST_BEST] * 4 + [SURE], capacities=(3, 2, 9))
    assert waiting(study) == [3, 1, 0]
    researcher.post(f"/studies/{study}/counts/queues/R01", {"absent": "true"})
    # R03 has room, but would do worse than the classifier.
    assert waiting(study) == [0, 2, 0]
    assert outcome(study).count((False, ["classifier"])) == 3
    assert "decided 2 cells that were meant for" in researcher.get(f"/studies/{study}/counts").text
    page = researcher.get(f"/studies/{study}/counts/case?name=case-field-2").text
    assert "but was marked absent. R02 took it over from a reader who was away (90%)" in page
    assert "could take it (R01 was away, R02 had no room), so the classifier (60%) decided." in page
    assert "The classifier had the best chance of being right (99%)." in page
    researcher.post(f"/studies/{study}/counts/queues/R01", {"absent": "false"})
    assert waiting(study) == [2, 2, 0]
    for capacity in (1, -1):
        researcher.post(f"/studies/{study}/counts/queues/R02", {"capacity": capacity})
        assert waiting(study) == [3, 1, 0]


def test_cells_leave_an_idle_reader_and_a_late_decision_is_kept(tmp_path):
    study = make_stage(tmp_path, [FIRST_BEST] * 2, idle_days=3)
    start = timezone.now()
    queue_open(reader=ask_of("R01").reader, now=start + timedelta(days=2))
    for days, queues in ((4, [2, 0, 0]), (6, [0, 2, 0]), (8, [0, 2, 0])):
        teams_run_upkeep(now=start + timedelta(days=days))
        assert waiting(study) == queues
    now = start + timedelta(days=8)
    press(ask_of("R02", 1), False, now)
    for cell in (1, 2):
        press(ask_of("R01", cell), True, now + timedelta(hours=1))
    # Whoever answered first counts, and R02 is spared the other cell.
    assert outcome(study) == [(False, ["R02"]), (True, ["R01"])] and waiting(study) == [0, 0, 0]
    assert "they then said yes, which does not count" in verdicts(study)[0].why
    assert Decision.objects.count() == 3


def test_a_stage_that_was_launched_with_votes_finishes_by_them(tmp_path):
    study = make_stage(tmp_path, [DOUBTFUL], vote_below=0.9)
    assert waiting(study) == [1, 1, 0]
    press(ask_of("R01"), True)
    press(ask_of("R02"), False)
    assert waiting(study) == [0, 0, 1] and outcome(study) == [(None, [])]
    press(ask_of("R02"), None)
    press(ask_of("R02"), True)
    assert waiting(study) == [0, 0, 0] and outcome(study) == [(True, ["R01", "R02"])]
    press(ask_of("R02"), False)
    change(study, "R03", absent=True)
    assert outcome(study) == [(False, ["R01", "R02", "classifier"])]
    change(study, "R03", absent=False)
    press(ask_of("R03"), True)
    assert outcome(study) == [(True, ["R01", "R02", "R03"])]


def test_those_who_withdraw_or_are_excluded_leave_the_counts(tmp_path):
    study = make_stage(tmp_path, [FIRST_BEST] * 2)
    press(ask_of("R01"), True)
    reader_withdraw(reader=ask_of("R01").reader.origin, by=None, now=timezone.now())
    assert waiting(study) == [0, 2, 0] and not Decision.objects.exists()
    assert "95%" not in verdicts(study)[0].why
    press(ask_of("R02"), True)
    hurried, now = ask_of("R02").reader, timezone.now()
    reader_exclusion_set(reader=hurried, excluded=True, reason="Hurried", by="", now=now)
    assert outcome(study) == [(False, ["classifier"])] * 2 and Decision.objects.count() == 1


def assert_the_upkeep_can_rest(study):
    """It goes through all the cells only when a queue or an image changes, not after an answer."""
    before = list(Ask.objects.values_list("id", "gone"))
    cells_share_out(study=study, now=timezone.now())
    assert list(Ask.objects.values_list("id", "gone")) == before


def assert_totals_are_current(study, *, keep):
    counts = case_counts(study, verdicts(study))
    plain = [sum(getattr(count, name) for count in counts) for name in Totals._fields[:-1]]
    scores = [count.score for count in counts]
    score = sum(scores, Counts()) if all(scores) else None
    assert cell_totals(study, reads_of(study, rule_of(study))) == Totals(*plain, score)
    if keep:
        summaries_keep(study=study, summaries=[CELL_TOTALS])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_whatever_happens_no_limit_is_passed_and_every_cell_ends_decided(tmp_path, seed):
    random = Random(seed)
    if seed:
        likely = [round(random.uniform(0.1, 0.9), 2) for _ in range(12)]
        study = make_sequence(tmp_path, likely, capacities=(3, 5, 7), budget=0.6 * seed)
    else:
        chances = [[round(random.uniform(0.5, 1), 2) for _ in range(4)] for _ in range(12)]
        study = make_stage(tmp_path, chances, capacities=(3, 5, 7), vote_below=0.9)
    asks, presses = Ask.objects.filter(gone=""), 0
    for step in range(80):
        code, still_open = f"R0{random.randint(1, 3)}", list(asks.filter(answer=None))
        if step < 25 and random.random() < 0.4:
            what = {"absent": random.random() < 0.5}, {"capacity": random.randint(0, 8)}
            change(study, code, **random.choice(what))
        elif choices := (list(asks.all()) if step < 25 else still_open):
            press(random.choice(choices), random.choice([True, False, None][: 2 + (step < 25)]))
            presses += 1
        else:
            continue
        assert not seed or asks.count() <= 0.6 * seed * 12
        for row in queues_progress(study):
            assert not row.waiting or row.decided + row.waiting <= row.queue.capacity
            assert not (row.waiting and row.queue.absent)
        if step < 25:
            assert_the_upkeep_can_rest(study)
            assert_totals_are_current(study, keep=step % 3 != 1)
    assert_totals_are_current(study, keep=True)
    reader_exclusion_set(
        reader=study.readers.last(), excluded=True, reason="Hurried", by="", now=timezone.now()
    )
    assert_totals_are_current(study, keep=False)
    reader_exclusion_set(
        reader=study.readers.last(), excluded=False, reason="Not so", by="", now=timezone.now()
    )
    while ask := asks.filter(answer=None).first():
        press(ask, True)
        presses += 1
    assert Decision.objects.count() == presses
    assert all(result is not None and who for result, who in outcome(study))


def test_a_reader_is_told_nothing_but_pictures_of_their_own_cells(client_of, tmp_path):
    study = make_sequence(tmp_path, [0.3, 0.01])
    press(theirs := ask_of("R01"), True)
    mine = ask_of("R02")
    client, reader = client_of(mine.reader), mine.reader
    assert client.get("/read/", follow=True).redirect_chain == [("/read/queue", 302)]
    assert post(client, "open", reader).json()["queue"] == {
        **{
            "load": Ask.objects.get(pk=mine.pk).reader.load,
            "leave": False,
            "preparing": False,
            "decided": 0,
            "waiting": 1,
        },
        "cells": [{"id": str(mine.token), "side": 800, "mpp": 0.25}],
    }
    assert client.get(f"/read/queue/{mine.token}")["Content-Type"] == "image/jpeg"
    assert client.get(f"/read/queue/{theirs.token}").status_code == 404
    strays = key_press(theirs, False), key_press(mine, False, load=10**6)
    assert len(post(client, "decisions", reader, *strays).json()["refused"]) == 2
    assert Decision.objects.count() == 1
    assert client.get(f"/studies/{study}/counts").status_code == 302
    reader.consents.all().delete()
    assert client.get(f"/read/queue/{mine.token}").status_code == 404


def test_the_export_has_each_count_and_who_decided_and_none_moves_after_the_close(
    client_of, tmp_path
):
    study = make_stage(tmp_path, [FIRST_BEST, FIRST_BEST, SURE, (0.3, 0.2, 0.2, 0.2)])
    now, late = timezone.now(), ask_of("R01", 2)
    press(ask_of("R01"), True)

    def table(name):
        study_export(study=study, out=tmp_path / "out", now=now)
        return read_csv(tmp_path / "out" / f"routed_{name}.csv")

    assert [(row["count"], row["waiting"]) for row in table("counts")] == [("", "1")]
    press(late, False)
    study_close(study=study, now=now)
    assert decisions_record(reader=late.reader, presses=[key_press(late, True)], now=now)
    [count] = table("counts")
    assert [count[name] for name in ("count", "by_classifier", "by_readers")] == ["2", "2", "2"]
    assert float(count["area_mm2"]) == 0.013 and case_counts(study, verdicts(study))[0].score
    cells = table("cells")
    assert [row["decided_by"] for row in cells] == ["R01", "R01", "classifier", "classifier"]
    assert cells[0]["why"].startswith("R01 had the best chance (95%), and said yes.")
    decisions = [(row["answer"], row["after_close"]) for row in table("decisions")]
    assert decisions == [("1", "0"), ("0", "0"), ("1", "1")]

    data_lock_take(study=study, by="", now=now)
    ended = post(client_of(late.reader), "decisions", late.reader, key_press(late, True))
    assert (ended.status_code, ended.json()["ended"]) == (410, "locked")


def test_the_command_line_adds_no_reader_to_a_routed_stage(tmp_path):
    study = make_stage(tmp_path, [SURE])
    with pytest.raises(CommandError, match="and nobody else"):
        call_command("study", "links", study.slug, "--add", "1")
