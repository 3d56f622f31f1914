"""What a reader may learn and when, and the wash-out that follows."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from studyapp.domain.errors import Refused
from studyapp.governance.services.amendments import study_close
from studyapp.models import Reading
from studyapp.reading.selectors import feedback
from studyapp.reading.selectors.feedback import sitting_disagreements
from studyapp.reading.services.room import room_open
from studyapp.reading.services.sittings import report_open, stage_start
from tests.support import DOT, bring_to, make_reader, make_study, read_current

pytestmark = pytest.mark.django_db
DAY, MOMENT = timedelta(days=1), timedelta(seconds=1)
GU = [{"feedback": "after_stage"}, {"ai": True}]


def finished_stage_one(study, now=None):
    """Of three dots: one hit, one hit with a false mark beside it, and one missed."""
    reader = bring_to(make_reader(study), now=now)
    for marks in ([DOT], [DOT, (800, 500)], []):
        read_current(reader, marks, now)
    return reader


def test_the_wash_out_is_ninety_days_from_each_readers_own_finish(tmp_path):
    study, start = make_study(tmp_path, stages=GU), timezone.now()
    early, late = finished_stage_one(study, start), finished_stage_one(study, start + 5 * DAY)
    with pytest.raises(Refused, match="opens for you on"):
        stage_start(reader=early, now=start + 90 * DAY - MOMENT)
    assert stage_start(reader=early, now=start + 90 * DAY).stage == 2
    with pytest.raises(Refused):
        stage_start(reader=late, now=start + 94 * DAY)


def test_looking_at_the_report_starts_the_wash_out_again(tmp_path):
    start = timezone.now()
    reader = finished_stage_one(make_study(tmp_path, stages=GU), start)
    report_open(reader=reader, stage=1, now=start + 14 * DAY - MOMENT)
    with pytest.raises(Refused, match="not available"):
        report_open(reader=reader, stage=1, now=start + 14 * DAY)
    with pytest.raises(Refused):
        stage_start(reader=reader, now=start + 103 * DAY)
    assert stage_start(reader=reader, now=start + 104 * DAY).stage == 2


def test_no_request_gets_a_reader_past_the_wash_out(tmp_path, client_of):
    reader = finished_stage_one(make_study(tmp_path, stages=GU))
    client = client_of(reader)
    screen = {"spots": 3, "screen_width": 1, "screen_height": 1, "pixel_ratio": 1, "anyway": ""}
    for step in ("start", "display", "tutorial", "ready"):
        assert (
            client.post(f"/read/{step}", screen, follow=True).request["PATH_INFO"] == "/read/status"
        )
    opened = client.post("/read/api/open", {"reader": reader.key}, "application/json").json()
    assert opened["state"] == {"redirect": "/read/", "readings": []}
    assert reader.sittings.count() == 1
    tokens = Reading.objects.values_list("token", flat=True)
    assert {client.get(f"/read/image/{token}").status_code for token in tokens} == {404}


def test_the_status_and_report_show_the_readers_own_disagreements(large_study, client_of):
    reader = finished_stage_one(large_study)
    status = client_of(reader).get("/read/status").text
    assert "You found 2 of the 3 mitoses" in status and "2 of your 3 marks" in status
    crops = sitting_disagreements(reader.sittings.get())
    assert [(crop.image_number, crop.missed) for crop in crops] == [(2, False), (3, True)]
    assert client_of(reader).post("/read/report/1").text.count("data:image/jpeg") == 2


def test_a_long_report_has_pages_that_show_each_disagreement_once(
    large_study, client_of, monkeypatch
):
    monkeypatch.setattr(feedback, "PICTURES_A_PAGE", 2)
    monkeypatch.setattr(feedback, "_COMPARED_AT_ONCE", 1)
    reader = bring_to(make_reader(large_study))
    for marks in ([(20, 20)], [], []):
        read_current(reader, marks)
    client = client_of(bring_to(reader, finished=True))

    def images_on(page):
        text = client.post("/read/report/1", {"page": page}).text
        lists = text.split("Your marks that are not")
        return [re.findall(r"A cell on image (\d)", part) for part in lists], " ".join(text.split())

    shown, text = images_on(1)
    assert shown == [["1", "2"], ["1"]] and "1 to 2 of 3" in text and "Page 1 of 2" in text
    shown, text = images_on(2)
    assert shown == [["3"], []] and "3 to 3 of 3" in text and "on the earlier pages" in text
    assert images_on("junk")[0] == images_on(1)[0]


def test_the_report_closes_while_the_next_stage_is_read(study, client_of):
    reader = bring_to(finished_stage_one(study), stage=2)
    assert client_of(reader).post("/read/report/1").status_code == 302
    assert reader.sittings.get(stage=1).report_seen_at is None


@pytest.mark.parametrize(("policy", "shown_at_close"), [("after_study", True), ("never", False)])
def test_held_feedback_waits_for_the_close(tmp_path, client_of, policy, shown_at_close):
    study = make_study(tmp_path, stages=[{"feedback": policy}])
    client = client_of(finished_stage_one(study))

    def shown():
        return "You found" in client.get("/read/status").text, (
            client.post("/read/report/1").status_code == 200
        )

    assert shown() == (False, False)
    study_close(study=study, now=timezone.now())
    assert shown() == (shown_at_close, shown_at_close)


def test_only_a_finished_practice_image_gives_its_answer(large_study, client_of):
    reader = bring_to(make_reader(large_study), stage=2, practice=True)
    url = room_open(reader=reader, now=timezone.now())[1]["readings"][0]["feedback"]
    client = client_of(reader)
    assert client.get(url).status_code == 404
    view = read_current(reader, [(800, 500)]).view
    x, y = view.view_from_image(*DOT)
    answer = client.get(url).json()
    assert (answer["hits"], answer["missed"]) == ([], [{"x": x, "y": y}])
    assert len(answer["false_marks"]) == 1
    for reading in Reading.objects.filter(image__practice=False):
        assert client.get(f"/read/api/feedback/{reading.token}").status_code == 404


def test_a_study_without_truth_gives_no_feedback(tmp_path, client_of):
    study = make_study(tmp_path, truth=None, practice=1)
    reader = bring_to(make_reader(study), practice=True)
    assert room_open(reader=reader, now=timezone.now())[1]["readings"][0]["feedback"] is None
    status = client_of(bring_to(reader, finished=True)).get("/read/status").text
    assert "Your readings are saved." in status and "Recall" not in status
