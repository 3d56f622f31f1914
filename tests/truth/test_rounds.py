"""Annotators' rounds, through their pages. The match radius is 60 px."""

import json
from io import BytesIO
from uuid import uuid4

import pytest
from django.utils import timezone
from PIL import Image

from studyapp.ai.selectors import image_reviews
from studyapp.analysis.matching.scoring import Counts
from studyapp.models import Role, TruthPoint
from studyapp.truth.selectors.consensus import ReadingMarks, disputes
from studyapp.truth.selectors.score_sums import counts_by_sitting
from studyapp.truth.selectors.versions import truth_gaps, truth_version
from studyapp.truth.services.versions import truth_save
from tests.support import DOT, bring_to, make_reader, read_current
from tests.truth.support import Staff, finish, mark, small_study, truth_of


@pytest.fixture
def staff(db, tmp_path):
    study = small_study(tmp_path)
    return Staff(study, "owner", Role.OWNER), *(Staff(study, n) for n in ("ann", "bob", "cat"))


def test_two_mark_and_a_third_settles_their_differences(staff):
    owner, ann, bob, cat = staff
    assert owner.open_round("two", first=ann, second=bob, judge=ann).status_code == 400
    assert owner.open_round("two", first=ann, second=bob, judge=owner).status_code == 400
    assert owner.open_round("two", first=ann, second=bob, judge=cat).status_code == 302
    assert "not finished their round" in truth_gaps(owner.study)[0]
    ann.mark_all([(50, 50), (300, 50)], [(100, 200)])
    assert [item["marks"] for item in bob.task()["items"]] == [[], []]
    assert "task" not in cat.get("annotate_desk").context
    bob.mark_all([(56, 58), (300, 250)], [])

    items = cat.task()["items"]
    assert {tuple(item) for item in items} == {("id", "image", "done", "cell", "verdict", "agreed")}
    assert items[0]["agreed"] == [{"x": 53, "y": 54}]
    cat.judge_all({(300, 50): "no", (300, 250): "yes", (100, 200): "equivocal"})
    assert truth_of(owner.study) == [
        ("field-1.png", 53, 54, False),
        ("field-1.png", 300, 250, False),
        ("field-2.png", 100, 200, True),
    ]
    version = truth_version(owner.study)
    assert (version.number, version.made_by) == (2, "ann, bob, cat")
    assert version.source.endswith("1 accepted, 1 rejected, 1 equivocal")
    assert truth_gaps(owner.study) == []


def test_full_agreement_needs_no_adjudicator(staff):
    owner, ann, bob, cat = staff
    owner.open_round("two", first=ann, second=bob, judge=cat)
    ann.mark_all([(50, 50)], [])
    bob.mark_all([(50, 52)], [])
    assert truth_of(owner.study) == [("field-1.png", 50, 51, False)]
    assert truth_gaps(owner.study) == []


def test_a_second_opinion_on_an_imported_truth(staff):
    owner, ann, _, cat = staff
    owner.open_round("second", second=ann, judge=cat)
    assert [item["marks"] for item in ann.task()["items"]] == [[], []]
    ann.mark_all([(215, 130)], [(20, 20)])
    cat.judge_all({DOT: "no", (20, 20): "yes"})
    assert truth_of(owner.study) == [("field-1.png", *DOT, False), ("field-2.png", 20, 20, False)]


def test_clicks_may_come_twice_or_late_but_not_after_the_hand_in(staff):
    owner, ann, bob, cat = staff
    owner.open_round("second", second=ann, judge=cat)
    seat, (item, other) = ann.task()["seat"], ann.task()["items"]
    kept, gone = mark(item, "kept", 10, 10), mark(item, "gone", 100, 10)
    ann.send(seat, kept, gone, gone | {"kind": "mark_removed"}, finish(item))
    ann.send(seat, kept, gone)
    assert ann.task()["items"][0]["marks"] == [{"id": "kept", "x": 10, "y": 10}]
    assert len(ann.send(seat, mark(item, "off", 401, 10)).json()["refused"]) == 1
    assert ann.send(seat, kept | {"x": "left"}).status_code == 400
    assert bob.send(seat, kept).status_code == 403
    assert ann.post("hand_in_annotations", seat=seat).status_code == 400
    ann.send(seat, finish(other))
    assert ann.post("hand_in_annotations", seat=seat).status_code == 302
    assert len(ann.send(seat, mark(item, "late", 200, 200)).json()["refused"]) == 1

    seat, cell = cat.task()["seat"], cat.task()["items"][0]
    cat.send(seat, finish(cell, verdict="no", ms=2e12), finish(cell, verdict="yes", ms=1e12))
    assert cat.task()["items"][0]["verdict"] == "no"


def test_a_part_can_be_passed_on_and_a_round_called_off(staff):
    owner, ann, bob, cat = staff
    owner.open_round("second", second=ann, judge=cat)
    ann.send(ann.task()["seat"], mark(ann.task()["items"][0], "a", 10, 10))
    assert "Pass on" in owner.get("truth").text
    assert owner.post("reassign_annotator", part="second", user=cat.user.pk).status_code == 400
    owner.post("reassign_annotator", part="second", user=bob.user.pk)
    assert len(bob.task()["items"][0]["marks"]) == 1
    assert ann.get("annotate_pixels", 1).status_code == 404
    assert owner.post("restore_truth_version", version=1).status_code == 400
    owner.post("call_off_truth_round")
    assert truth_gaps(owner.study) == [] and truth_version(owner.study).number == 1
    assert "Nothing to do" in bob.get("annotate").text


def test_cells_that_readers_dispute_are_judged_blind(staff):
    owner, _, _, cat = staff
    for first_image in ([DOT, (50, 50)], [DOT, (51, 52)], [DOT, (350, 250)]):
        reader = bring_to(make_reader(owner.study))
        read_current(reader, first_image)
        read_current(reader, [])
    assert owner.open_round("readers", judge=cat).status_code == 302
    # The one that the truth lacks and the one that it has differ in nothing but their place.
    shapes = {
        json.dumps({k: v for k, v in item.items() if k not in ("id", "image", "cell")})
        for item in cat.task()["items"]
    }
    assert shapes == {'{"done": false, "verdict": "", "agreed": []}'}
    cat.judge_all({(50, 51): "yes", DOT: "equivocal"})
    assert truth_of(owner.study) == [
        ("field-1.png", 50.5, 51, False),
        ("field-1.png", *DOT, False),
        ("field-2.png", *DOT, True),
    ]
    refusal = owner.open_round("readers", judge=cat)
    assert refusal.status_code == 400 and "no cell on which 50%" in refusal.text
    assert truth_gaps(owner.study) == []


def test_one_reader_alone_disputes_nothing():
    twice = [
        ReadingMarks(1, [(10, 10)]),
        ReadingMarks(1, [(10, 10)]),
        ReadingMarks(2, [(300, 300)]),
    ]
    assert disputes(twice, [(300, 300)], 60, 50) == ([], set())
    two = [ReadingMarks(1, [(10, 10)]), ReadingMarks(3, [(12, 10)]), ReadingMarks(2, [(300, 300)])]
    assert disputes(two, [(300, 300)], 60, 66) == ([(11, 10)], {0})
    assert disputes(two, [(300, 300)], 60, 67) == ([], set())
    assert disputes(two, [], 60, 50) == ([(11, 10)], set())


def test_an_equivocal_cell_scores_neither_way(db, tmp_path):
    proposals = [(*DOT, 0.95), (50, 50, 0.95), (350, 50, 0.95)]
    stages = [{"order": "fixed", "ai": True}]
    study = small_study(tmp_path, images=1, stages=stages, proposals=proposals)
    image = study.images.get()
    cells = [(*DOT, False), (50, 50, True), (50, 250, True), (350, 250, False)]
    points = [TruthPoint(image=image, x=x, y=y, equivocal=doubt) for x, y, doubt in cells]
    truth_save(study=study, points=points, source="A test", by="", now=timezone.now())
    read_current(bring_to(make_reader(study)), [proposal[:2] for proposal in proposals])
    [read] = counts_by_sitting(study).values()
    [review] = image_reviews(study.assistants.get(), [image])
    assert read == review.by_level[0] == Counts(tp=1, fp=1, fn=1)


def test_only_the_last_pass_over_an_image_is_counted(db, tmp_path):
    study = small_study(tmp_path, images=1)
    reading = read_current(bring_to(make_reader(study)), [(20, 20)])
    reading.pk, reading.token, reading.pass_number = None, uuid4(), 2
    reading.save()
    reading.marks.create(x=DOT[0], y=DOT[1])
    assert counts_by_sitting(study) == {reading.sitting_id: Counts(tp=1)}


def test_a_paired_image_must_be_of_the_same_field(staff):
    def png(size):
        Image.new("RGB", size, (120, 80, 40)).save(file := BytesIO(), "PNG")
        return file.getvalue()

    owner, ann, _, cat = staff
    files = {"Field-1_PHH3.png": png((200, 150)), "field-2.png": png((300, 400)), "c.png": b""}
    owner.upload(files, to="paired_images")
    text = owner.get("paired_images").text
    assert "Paired 1 image." in text and "Crop it to the same field" in text
    assert "c.png: no single image" in text
    owner.open_round("second", second=ann, judge=cat)
    first, second = ann.task()["images"].values()
    assert second["paired"] is None
    assert Image.open(BytesIO(ann.client.get(first["paired"]["url"]).getvalue())).size == (400, 300)
