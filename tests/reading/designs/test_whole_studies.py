"""Simulated readers take each design through the real services, and its export is analysed."""

from collections import defaultdict

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from studyapp.analysis.results import analyze
from studyapp.exports.services.study_export import study_export
from studyapp.formats.study_data import read_study_data
from studyapp.reading.services.readers import readers_add
from studyapp.reading.services.simulation import study_simulate
from tests.databases import on_each_in_turn
from tests.reading.designs.studies import AIDED, DESIGNS, Tab, pick, tiny_study
from tests.support import DOT, added, bring_to, read_csv, shown, submit

pytestmark = pytest.mark.django_db
ASKED = {"after": {"forms": ["workload", "trust"]}}
SHOWING = [{"name": "full"}, {"name": "bare", "cards": False, "fixed_sensitivity": "low"}]


def simulated(tmp_path, design):
    *earlier, last = design["stages"]
    settings = design | {"stages": [*earlier, last | ASKED]}
    study = tiny_study(tmp_path, images=4, confidence=True, **settings)
    study.seed = "fixed"
    study.save()
    study_simulate(study=study, count=4, now=timezone.now())
    study_export(study=study, out=tmp_path / "out", now=timezone.now())
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("design", "kind", "aided_readings"),
    on_each_in_turn(
        [
            (DESIGNS["crossover"], "crossover", 16),
            (DESIGNS["control"], "control", 8),
            (DESIGNS["reveal"], "reveal", 16),
            ({"arms": SHOWING, "stages": [{}, AIDED]}, "sequential", 16),
        ]
    ),
)
@pytest.mark.slow
def test_the_analysis_recognises_the_design(tmp_path, design, kind, aided_readings):
    folder = simulated(tmp_path, design)
    readings, marks, answers = (
        read_csv(folder / f"{name}.csv") for name in ("readings", "marks", "stage_answers")
    )
    aided = [row for row in readings if row["condition"] == "aided"]
    assert (len(readings), len(aided)) == (4 * 4 * 2, aided_readings)
    assert {mark["confidence"] for mark in marks} <= set("12345") and marks
    trusting = {row["reader"] for row in answers if row["question"] == "trust_use"}
    assert trusting == {row["reader"] for row in aided}
    assert analyze(read_study_data(folder)).design.kind == kind
    if kind == "reveal":
        assert_revisions_start_from_the_lock(folder)


def assert_revisions_start_from_the_lock(folder):
    """Replays both passes of the exported log as one, which must end at the second's marks."""
    placed = defaultdict(dict)
    for event in read_csv(folder / "events.csv"):
        marks = placed[event["reader"], event["image"]]
        if event["kind"] == "mark_added":
            marks[event["mark"]] = (event["reader"], event["image"], event["x"], event["pass"])
        elif event["kind"] == "mark_removed":
            del marks[event["mark"]]
    left = [mark for marks in placed.values() for mark in marks.values()]
    revised = [mark for mark in read_csv(folder / "marks.csv") if mark["pass"] == "2"]
    assert sorted(mark[:3] for mark in left) == sorted(pick(revised, "reader", "image", "x"))
    assert {mark[3] for mark in left} == {"1", "2"}


@pytest.mark.parametrize("design", ["crossover", "reveal"])
def test_a_readers_queries_do_not_grow_with_the_study(tmp_path, design):
    def counts(folder, readers, images):
        study = tiny_study(folder, design, images=images, stratify_by="experience")
        study.seed = "fixed"
        study.save()
        reader, *others = readers_add(study=study, count=readers)
        mark, counted = added("a", *DOT), []
        with CaptureQueriesContext(connection) as queries:
            bring_to(reader)
            counted.append(len(queries))
        for other in others:
            bring_to(other)
        tab = Tab(reader)
        for _ in range(2):
            with CaptureQueriesContext(connection) as queries:
                tab.do(shown(), mark, submit(mark))
                counted.append(len(queries))
        return counted

    assert counts(tmp_path / "small", 1, 8) == counts(tmp_path / "large", 4, 14)
