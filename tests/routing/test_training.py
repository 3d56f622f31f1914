"""From labels to versions, with the real allocator, and from a version to a routed stage."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from allocation.team import Team
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.models import Ask, Contact, Role, Study
from studyapp.routing.selectors.queue import open_asks
from studyapp.routing.selectors.team_versions import offered_version
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.routing.services.team_upkeep import teams_run_upkeep
from studyapp.routing.tasks import retrain
from studyapp.teams import training
from studyapp.teams.cross_validation import BASELINES, CrossValidation
from studyapp.teams.points import point_of
from tests.routing import world
from tests.routing.stages import press
from tests.support import run_open_jobs

FORM = {"version": 1, "title": "New cases", "budget": 1, "idle_days": 7}
FORM |= {"consent": "Decide cells.", "capacity-R01": 50, "capacity-R02": 50, "capacity-R03": 0}


@pytest.mark.slow
def test_a_team_learns_who_is_right_where_and_is_scored_on_cases_it_never_saw(
    researcher, tmp_path, monkeypatch
):
    study = world.read_world(tmp_path, images=12)
    world.set_truth(study, equivocal=world.PLACES[:1])
    world.fill_cache(study)
    seen, fit, route = {}, Team.fit, Team.scores

    def watched_fit(team, features, *args, **options):
        fit(team, features, *args, **options)
        learnt = frozenset(row.tobytes() for row in features)
        seen[id(getattr(team.fitted, "scorer", team))] = learnt, team

    def watched_route(team, features, *args, **options):
        assert not seen[id(getattr(team.fitted, "scorer", team))][0] & {
            row.tobytes() for row in features
        }
        return route(team, features, *args, **options)

    monkeypatch.setattr(Team, "fit", watched_fit)
    monkeypatch.setattr(Team, "scores", watched_route)
    version = world.train(study)
    found = version.report
    assert len(seen) == 6
    monkeypatch.setattr(Team, "scores", route)

    cells = [(image, place) for image in study.images.all() for place in world.PLACES[1:]]
    true = sum(world.is_true(*cell) for cell in cells)
    counts = [found["data"][name] for name in ("candidates", "targets", "missed", "shown_answers")]
    assert counts == [132, true + 12, 12, 0]
    rows = {row["key"]: row for row in point_of(found)["rows"]}
    assert rows.keys() == {"default", "best_reader", "majority", "detector"}
    # The right member is right on every candidate, which leaves one missed cell a case.
    assert rows["default"]["f1"]["value"] == pytest.approx(2 * true / (2 * true + 12), abs=0.02)
    assert rows["default"]["count_error"]["value"] == pytest.approx(1, abs=0.2)
    assert all(rows[key]["f1_lead"]["low"] > 0 for key in ("best_reader", "majority", "detector"))
    # Two cells in three need a reader, so fewer reads must cost F1.
    curve = {point["budget"]: point["rows"][0] for point in found["points"]}
    assert all(row["reads"] <= budget for budget, row in curve.items())
    assert curve[0]["f1"]["value"] < curve[0.5]["f1"]["value"] < curve[1]["f1"]["value"]
    # With no reads, the team is exactly its classifier, here from the folds' saved teams.
    cv, tp, called = CrossValidation.load(version.folder, version.folds), 0, 0
    for fold in range(5):
        team, tested = Team.load(version.folder / f"fold-{fold}"), cv.folds == fold
        said = team.classify(cv.instances.features[tested])
        tp, called = tp + said @ cv.instances.labels[tested], called + said.sum()
    assert (curve[0]["reads"], curve[0]["f1"]["value"]) == (0, 2 * tp / (called + true + 12))
    shares = found["shares"]
    assert shares["members"][:3] == ["Classifier", "R01", "R02"]
    assert [np.argmax(row["accuracy"]) for row in shares["rows"][:3]] == [0, 1, 2]
    for kind, group in enumerate(found["examples"][:3]):
        assert {world.kind_of(tuple(cell["xy"])) for cell in group["examples"]} == {kind}

    Contact.objects.update_or_create(reader=study.readers.first(), defaults={"name": "A Name"})
    analyst = Client()
    analyst.force_login(user := User.objects.create_user("analyst"))
    study.memberships.create(user=user, role=Role.ANALYST)
    url = f"/studies/{study.slug}/team"
    page = analyst.get(url).text
    assert "The team beats the best single reader, the majority of three and the" in page
    assert "R01" in page and "A Name" not in page and "Route new images" not in page
    assert analyst.post(url).status_code == analyst.post(url, FORM).status_code == 404
    assert researcher.get(f"{url}?version=x").status_code == 404
    assert "already learnt from all" in researcher.post(url, follow=True).text
    teams_run_upkeep(now=timezone.now() + timedelta(days=1))
    assert study.jobs.count() == 1

    # The baselines are fitted for whoever opens them, once, and on the labels of that version.
    assert "Open the table" in page and "baselines" not in found
    world.set_truth(study, is_true=lambda *_: False)
    for _ in range(2):
        assert analyst.post(url, {"baselines": 1}).url == f"{url}?version=1&budget=1#baselines"
    run_open_jobs()
    analyst.post(url, {"baselines": 1})
    assert study.jobs.count() == 2 and "A reader at random" in analyst.get(url).text
    version.refresh_from_db()
    baselines = {row["key"]: row["f1"]["value"] for row in version.report["baselines"]}
    assert tuple(baselines) == BASELINES
    # R01 is right on their third of the cells and guesses the rest, whoever calls them best.
    assert baselines["best_expert"] == pytest.approx(rows["best_reader"]["f1"]["value"], abs=0.1)


def test_a_worse_version_is_kept_but_not_offered_and_an_erased_readers_are_deleted(
    researcher, tmp_path, monkeypatch, django_capture_on_commit_callbacks
):
    study = world.read_world(tmp_path, images=12, read_images=11)
    world.fill_cache(study)
    first = world.train(study)
    world.read(study.readers.first())

    # One reading is too few to train again for, until readers have been quiet for an hour.
    for minutes, jobs in ((30, 1), (61, 2)):
        teams_run_upkeep(now=timezone.now() + timedelta(minutes=minutes))
        assert study.jobs.count() == jobs

    def train_on_noise(trial, *args):
        noise = np.random.default_rng(0).permutation(trial.instances.features)
        spoilt = replace(trial, instances=replace(trial.instances, features=noise))
        return training.train(spoilt, *args)

    monkeypatch.setattr(retrain, "train", train_on_noise)
    run_open_jobs()
    second = study.team_versions.get(number=2)
    assert first.folds.items() < second.folds.items() and second.report["earlier"]["cases"] == 12
    assert not second.accepted and offered_version(study) == first
    assert "Not offered: worse than version 1" in researcher.get(f"/studies/{study}/team").text

    study.images.filter(position=1).update(withdrawn=True)
    assert offered_version(study) is None
    with django_capture_on_commit_callbacks(execute=True):
        reader_withdraw(reader=study.readers.last(), by=None, now=timezone.now())
    for version in study.team_versions.all():
        assert not version.folder.exists() and "R03" not in str(version.report)
    assert "Deleted with the data" in researcher.get(f"/studies/{study}/team").text


@pytest.mark.slow
def test_a_routed_stage_starts_on_new_cases_only_and_its_decisions_are_learnt_from(
    researcher, tmp_path
):
    study = world.read_world(tmp_path / "old", images=12)
    world.fill_cache(study)
    world.train(study)
    Study.objects.filter(pk=study.pk).update(locked_at=timezone.now(), closed_at=timezone.now())
    mixed = world.make_world(tmp_path / "mixed", images=2, first=12)
    new = world.make_world(tmp_path / "new", images=2, first=13)
    url = f"/studies/{study.slug}/team"
    # Whatever the curve came to, its first point is now worse than the best reader.
    version = study.team_versions.get()
    version.report["points"][0]["rows"][1]["f1_lead"]["value"] = -0.1
    version.save()
    for page in (url, f"{url}/route"):
        assert "worse than the best single reader" in researcher.get(page, {"budget": 0}).text
        assert "worse than the best single reader" not in researcher.get(page).text
    for change, message in (
        ({"budget": 0}, "Tick this to go on"),
        ({"images": mixed.pk}, "already met the cases case-field-12,"),
        ({"images": study.pk}, "Select a valid choice"),
        ({"capacity-R01": 0, "capacity-R02": 0}, "at least one reader"),
        ({"budget": 0.7}, "not tried at 0.7 reads"),
        ({"capacity-R02": "many"}, "whole number"),
        ({"version": 7}, "Version 1 is on offer now"),
    ):
        refused = researcher.post(url, FORM | {"images": new.pk} | change)
        assert refused.status_code == 400 and message in refused.text
        assert "Decide cells." in refused.text
    assert researcher.post(url, FORM | {"images": new.pk}).url == "/studies/new-cases/counts"
    assert "already in the routed stage" in researcher.post(url, FORM | {"images": new.pk}).text
    assert Study.objects.count() == 4

    routed = Study.objects.get(routed=True)
    assert [(r.code, r.origin.study) for r in routed.readers.all()] == [
        ("R01", study),
        ("R02", study),
    ]
    world.fill_cache(routed)
    run_open_jobs()
    while asks := [ask for reader in routed.readers.all() for ask in open_asks(reader)]:
        for ask in asks:
            press(ask, world.answer(ask.reader.code, ask.cell.image, (ask.cell.x, ask.cell.y)))
    reads = Ask.objects.exclude(answer=None).count()
    assert 16 <= reads <= 24
    assert "No cell gets more than 5 reads" in researcher.get(f"/studies/{routed}/counts").text
    found = verdicts(routed)
    assert len(found) == 24
    for verdict in found:
        place = verdict.cell.x, verdict.cell.y
        assert not (kind := world.kind_of(place)) or verdict.decided_by[0] == f"R0{kind}"
        assert verdict.result == world.is_true(verdict.cell.image, place)

    data = world.train(study).report["data"]
    assert (data["shown_answers"], data["unaided_answers"], data["cases"]) == (reads, 432, 12)
    page = researcher.get(f"{url}?version=2").text
    assert f"{reads} are decisions on cells that a reader was shown" in page
