"""The monitor, accuracy, pace and teams in studies with named conditions."""

import pytest
from django.utils import timezone

from studyapp.models import Reading
from studyapp.recruiting.selectors.accuracy import accuracy_table
from studyapp.recruiting.selectors.monitor import readers_progress
from studyapp.recruiting.selectors.pace import fast_readings
from studyapp.routing.selectors.team_labels import team_obstacle, training_labels
from tests.exports.many_conditions import read_in_every_condition
from tests.exports.test_export import export, pick
from tests.setup.designs import ONLY_ANSWERS
from tests.support import SMALL, bring_to, make_reader, make_study, read_current

pytestmark = pytest.mark.django_db


def test_accuracy_and_pace_leave_glass_out_and_allow_for_a_limit(tmp_path):
    study = read_in_every_condition(tmp_path)
    table = accuracy_table(study)
    [(_, counts)] = table.readers
    assert [(p.condition.name, c.tp, c.fp) for p, c in zip(table.parts, counts, strict=True)] == [
        ("hurried", 1, 0), ("suggested", 1, 1), ("strict", 0, 0)
    ]  # fmt: skip
    for seconds, stages in ((2.5, [3, 4]), (1.9, [2, 3, 4])):
        Reading.objects.update(seconds=seconds)
        assert [reading.stage for reading in fast_readings(study)] == stages
    assert "Nobody reads in such a condition" in team_obstacle(study)


def test_a_subset_and_the_questions_after_a_block(tmp_path):
    stage = {"conditions": ["unaided", "aided"], "after": {"forms": ["workload"]}}
    study = make_study(tmp_path / "in", images=8, cases_per_reader=4, stages=[stage], **SMALL)
    reader, seen = bring_to(make_reader(study)), []
    for _ in range(2):
        read_current(reader)
        [row] = readers_progress(study, timezone.now())
        seen.append((row.state, row.stages[0].read, row.stages[0].total))
    assert seen == [("Reading", 1, 4), ("At a block's questions", 2, 4)]
    assert len(export(study, tmp_path / "out")["missing"]) == 2

    bring_to(reader, finished=True)
    assert readers_progress(study, timezone.now())[0].state == "Finished"
    tables = export(study, tmp_path / "out")
    assert [row["block"] for row in tables["readings"]] == list("1122")
    assert set(pick(tables["stage_answers"], "condition")) == {("unaided",), ("aided",)}


def test_a_team_learns_only_from_marks_made_without_help_or_hurry(tmp_path):
    conditions = [{"name": "hurried", "time_limit_s": 10}, {"name": "alone"}]
    stages = [{"condition": c["name"], "wash_out_days": 0} for c in conditions]
    study = make_study(tmp_path, images=5, conditions=conditions, stages=stages, **SMALL)
    bring_to(make_reader(study), stage=2, finished=True)
    used = Reading.objects.filter(pk__in=[row[0] for row in training_labels(study).readings])
    assert [reading.condition for reading in used] == ["alone"] * 5


def test_a_study_without_marks_has_no_team_and_no_accuracy_page(tmp_path, researcher):
    study = make_study(tmp_path, **ONLY_ANSWERS)
    assert "they only answer questions" in researcher.get(f"/studies/{study}/team").text
    assert "/accuracy" not in researcher.get(f"/studies/{study}/").text
