"""Kept summaries give what computing from all the readings gives, whatever has happened since."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest
from django.db import connection
from django.utils import timezone

from studyapp.analysis.matching.scoring import Counts
from studyapp.domain.errors import InputError, Refused
from studyapp.governance.services.amendments import image_withdraw
from studyapp.governance.services.corrections import pixel_size_correct
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.models import KeptSummary, Reading, Study, TruthPoint
from studyapp.reading.selectors.steps import Step, reader_position
from studyapp.reading.services.readers import readers_add
from studyapp.reading.services.room import room_open
from studyapp.recruiting.selectors import accuracy, pace
from studyapp.recruiting.selectors.images_read import IMAGES_READ
from studyapp.routing.selectors import team_labels
from studyapp.site import upkeep
from studyapp.studies.selectors import summaries
from studyapp.studies.selectors.summaries import Computation, StudyState, summary_of
from studyapp.studies.services import summaries as keeping
from studyapp.truth.selectors import score_sums
from studyapp.truth.selectors.scores import comparisons, marked_readings
from studyapp.truth.services.versions import truth_save
from tests.support import (
    DOT,
    DotMarker,
    added,
    bring_to,
    make_study,
    numbered,
    read_current,
    send,
    shown,
    submit,
)

pytestmark = pytest.mark.django_db

SMALL = {"size": (240, 160), "proposals": [(211, 137, 0.95)]}
# 50 px are within the radius at 0.25 µm a pixel, and not at 0.4.
PLACES = [DOT, (DOT[0] - 50, DOT[1]), (20, 20), (20, 120)]


@pytest.fixture
def in_small_parts(monkeypatch):
    """A small study then has many parts, batches and steps, and medians and members too."""
    scores = replace(score_sums.SCORES, images_a_part=2)
    others = [one for one in upkeep.SUMMARIES if one is not score_sums.SCORES]
    monkeypatch.setattr(upkeep, "SUMMARIES", [*others, scores])
    monkeypatch.setattr(score_sums, "SCORES", scores)
    monkeypatch.setattr(summaries, "BATCH", 12)
    monkeypatch.setattr(keeping, "READINGS_A_STEP", 12)
    monkeypatch.setattr(pace, "READINGS_FOR_A_MEDIAN", 2)
    monkeypatch.setattr(team_labels, "CASES_A_READER", 2)


class Life:
    """What can happen to a study, each through its own service."""

    def __init__(self, study, random):
        self.study, self.random, self.unsent = study, random, []
        self.readers = readers_add(study=study, count=4)

    @property
    def signed(self):
        return {"study": self.study, "by": "me", "now": timezone.now()}

    def _someone_in_the_room(self):
        reader = self.random.choice(self.readers)
        reader.refresh_from_db()
        walker = DotMarker(reader, timezone.now())
        while (position := reader_position(reader, browser=reader.key)).step != Step.ROOM:
            if position.stage is None or not walker.take_step(position):
                return None
        return reader

    def read(self):
        if reader := self._someone_in_the_room():
            places = self.random.sample(PLACES, self.random.randrange(4))
            blurred = {"unassessable": True, "reason": "Blurred"}
            read_current(reader, places, **(blurred if self.random.random() < 0.15 else {}))

    def read_in_two_tabs(self):
        if reader := self._someone_in_the_room():
            old, state = room_open(reader=reader, now=timezone.now())
            token, mark = state["readings"][0]["id"], added("a", 100, 100)
            gone = {"kind": "mark_removed", "mark": "a", "via": "mouse", "ms": 2000}
            *early, late = numbered(token, old, shown(), mark, gone)
            send(reader, old, early)
            new, _ = room_open(reader=reader, now=timezone.now())
            send(reader, new, numbered(token, new, shown(), submit(mark)))
            self.unsent.append((reader, old, [late]))

    def send_late_work(self):
        if self.unsent:
            send(*self.unsent.pop())

    def edit_truth(self):
        images = list(self.study.images.filter(withdrawn=False))
        points = [
            TruthPoint(image=image, x=x, y=y, equivocal=self.random.random() < 0.2)
            for image in images
            for x, y in self.random.sample(PLACES, 2)
        ]
        truth_save(points=points, labelled=images, source="Drawn by lot", **self.signed)

    def _an_image(self):
        return self.random.choice(self.study.images.filter(withdrawn=False)).name

    def withdraw_image(self):
        image_withdraw(name=self._an_image(), reason="Folded", **self.signed)

    def resize(self):
        mpp = self.random.choice([0.25, 0.4])
        pixel_size_correct(names=[self._an_image()], mpp=mpp, reason="Mistyped", **self.signed)

    def erase(self):
        reader_withdraw(reader=self.readers.pop(0), by=None, now=timezone.now())
        self.readers += readers_add(study=self.study, count=1)


def plain_accuracy(study):
    readings, totals = marked_readings(study), defaultdict(Counts)
    compared = comparisons(study, readings)
    for reading in readings:
        part = reading.sitting.reader.code, reading.sitting.stage, reading.condition
        totals[part] += compared[reading.pk].counts
    return totals


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "stages"),
    [
        (1, [{"wash_out_days": 0}, {"ai": True, "wash_out_days": 0}]),
        (2, [{"ai": True, "reveal": True}]),
    ],
)
def test_summaries_follow_a_random_life(tmp_path, in_small_parts, seed, stages):
    random = Random(seed)
    life = Life(make_study(tmp_path, images=5, stages=stages, **SMALL), random)
    rare = [life.edit_truth, life.resize, life.withdraw_image, life.erase] * 2
    acts = [life.read] * 24 + [life.read_in_two_tabs, life.send_late_work] * 6 + rare
    random.shuffle(acts)
    reused = 0
    for act in acts:
        with suppress(Refused, InputError):
            act()
        study = life.study = Study.objects.get()
        state, readings = StudyState(study), Reading.objects.all()
        for summary in (one for one in upkeep.SUMMARIES if not one.of_cells):
            reused += bool(Computation(state, summary).parts)
            assert summary_of(state, summary) == summary.compute(study, readings), summary.name
        if random.random() < 0.7:
            upkeep.keep_summaries()
    assert reused > len(acts) * len(upkeep.SUMMARIES) / 2, "kept parts were hardly used"
    table = accuracy.accuracy_table(study)
    assert plain_accuracy(study) == {
        (reader.code, *part): counts
        for reader, own in table.readers
        for part, counts in zip(accuracy._parts(study), own, strict=True)
        if counts
    }


@pytest.fixture
def read_study(tmp_path):
    study = make_study(tmp_path, images=2, **SMALL)
    first, second = readers_add(study=study, count=2)
    bring_to(first, finished=True)
    read_current(bring_to(second))
    study.refresh_from_db()
    return study


def test_once_summaries_are_kept_no_page_and_no_upkeep_reads_the_readings(read_study, researcher):
    def touching_readings(act):
        queries = []

        def note(execute, sql, *rest):
            queries.append(sql)
            return execute(sql, *rest)

        with connection.execute_wrapper(note):
            act()
        tables = ('FROM "studyapp_reading"', 'FROM "studyapp_mark"')
        # Each sitting's revision is one step in an index, as is whether any reading exists.
        return [
            sql for sql in queries if any(table in sql for table in tables) and "LIMIT 1" not in sql
        ]

    def visit():
        for page in ("", "accuracy", "readers/R01", "truth", "team"):
            assert researcher.get(f"/studies/{read_study}/{page}").status_code == 200

    assert touching_readings(visit)
    upkeep.keep_summaries()
    assert touching_readings(visit) == touching_readings(upkeep.keep_summaries) == []


def test_a_new_reading_costs_only_its_own_parts(read_study):
    upkeep.keep_summaries()
    reading = read_current(read_study.readers.last())
    state = StudyState(read_study)
    for summary, key in (
        (IMAGES_READ, ((reading.sitting_id,), (0,))),
        (pace.TOO_FAST, ((0,), (reading.image_id,))),
    ):
        batches = Computation(state, summary).batches()
        assert [(tuple(firsts), tuple(seconds)) for firsts, seconds, _ in batches] == [key]


def test_what_another_version_of_the_program_kept_is_not_used(read_study, monkeypatch):
    upkeep.keep_summaries()
    assert Computation(StudyState(read_study), IMAGES_READ).parts
    monkeypatch.setattr(summaries, "_program", lambda: "99.0")
    assert not Computation(StudyState(read_study), IMAGES_READ).parts


def test_nothing_is_kept_of_a_reader_who_is_erased_even_while_it_is_computed(read_study):
    upkeep.keep_summaries()
    read_current(reader := read_study.readers.last())
    computed = keeping._computed_further(read_study, IMAGES_READ)
    reader_withdraw(reader=reader, by=None, now=timezone.now())
    assert not keeping._store(computed, IMAGES_READ) and not KeptSummary.objects.exists()


def test_too_much_to_score_waits_for_the_upkeep_and_shows_no_old_score(
    read_study, researcher, monkeypatch
):
    monkeypatch.setattr(accuracy, "MOST_SCORED_AT_ONCE", 1)
    address = f"/studies/{read_study}/accuracy"
    upkeep.keep_summaries()
    assert ">100%<" in researcher.get(address).text
    images = list(read_study.images.all())
    elsewhere = [TruthPoint(image=image, x=5, y=5) for image in images]
    signed = {"source": "Moved", "by": "me", "now": timezone.now()}
    truth_save(study=read_study, points=elsewhere, labelled=images, **signed)
    waiting = researcher.get(address).text
    assert "being scored anew" in waiting and "%<" not in waiting
    upkeep.keep_summaries()
    page = researcher.get(address).text
    assert ">0%<" in page and ">100%<" not in page


def test_a_pace_that_is_not_known_yet_is_not_shown_as_fine(read_study, researcher, monkeypatch):
    monkeypatch.setattr(pace, "MOST_TIMED_AT_ONCE", 1)
    Reading.objects.update(seconds=1)

    def pages():
        return [researcher.get(f"/studies/{read_study}/{one}").text for one in ("", "readers/R01")]

    assert all("not shown yet" in page for page in pages())
    upkeep.keep_summaries()
    study_page, own_page = pages()
    assert "2 fast" in study_page and "<h3>Fast readings" in own_page
    assert "not shown yet" not in study_page + own_page
