"""A wrong setting is corrected after the first consent, on the record."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from studyapp.ai.services import Found, detection_store
from studyapp.formats.study_data import read_study_data
from studyapp.jobs.services.jobs import LeaseLost, job_claim
from studyapp.models import Detection, Job, Proposal
from studyapp.reports.provenance import amendments
from studyapp.results.selectors.analyses import data_version
from studyapp.routing.selectors.team_versions import offered_version
from studyapp.setup.services.study_create import study_create
from studyapp.studies.selectors.assistant import assistant_hash, assistant_is_complete
from studyapp.truth.selectors.score_sums import counts_by_sitting
from tests.recruiting.mail_server import mail_server_for
from tests.recruiting.support import ANN, a_round, invite
from tests.routing.stages import make_stage
from tests.setup.keeping import owner_of, study_command, tiny_file
from tests.setup.pages import text_of
from tests.support import DOT, bring_to, make_reader, read_csv, read_current


@pytest.fixture
def owner(db, tmp_path):
    return owner_of(study_create(path=tiny_file(tmp_path / "source", images=2)))


def correct(owner, setting, value, reason="a slip", **more):
    fields = {"value": value, "reason": reason} | more
    return owner.post("amend", amend=setting, **{f"{setting}-{k}": v for k, v in fields.items()})


def amend(*words):
    return study_command("amend", "trial", *words, "--reason", "a slip")


def test_each_correction_reaches_readers_the_export_and_the_report(owner, tmp_path, client_of):
    reader = bring_to(make_reader(owner.study))
    launch_hash, versions = owner.study.protocol_hash, {data_version(owner.study)}
    for setting, value, more in (
        ("title", "Spots", {}),
        ("contact", "=the desk", {}),
        ("instructions", "Mark spots.\r\nAll of them.", {}),
        ("wash_out", "14", {"where": "2"}),
        ("pixel_size", "0,5", {"where": "image:field-2.png"}),
    ):
        assert "is recorded" in correct(owner, setting, value, **more).text
        versions.add(data_version(owner.study))
    assert len(versions) == 6
    page = client_of(bring_to(reader, finished=True)).get("/read/", follow=True).text
    assert "Spots" in page and "=the desk" in page
    assert owner.study.protocol.target.instructions == "Mark spots.\nAll of them."

    out = tmp_path / "out"
    study_command("export", "trial", "--out", out)
    rows = read_csv(out / "amendments.csv")
    assert [(row["kind"], row["subject"], row["old"], row["new"]) for row in rows[::2]] == [
        ("title", "", "A study of dots", "Spots"),
        ("instructions", "", rows[2]["old"], "Mark spots.\nAll of them."),
        ("pixel_size", "field-2.png", "0.25", "0.5"),
    ]
    assert [row["mpp"] for row in read_csv(out / "images.csv")] == ["0.25", "0.5"]
    listed = amendments(read_study_data(out))
    assert "Contact, from nothing to “=the desk”" in listed[1]
    assert "Wash-out (stage 2), from 30 to 14 days. Reason: a slip." in listed[3]
    assert owner.study.protocol_hash == launch_hash


def test_the_report_itself_lists_a_correction(owner, tmp_path):
    bring_to(make_reader(owner.study), finished=True)
    amend("--pixel-size", "0.5")
    study_command("export", "trial", "--out", tmp_path / "out")
    call_command("analyze", tmp_path / "out", "--out", tmp_path / "results")
    report = (tmp_path / "results/report.html").read_text()
    assert "Pixel size (field-1.png, field-2.png), from 0.25 to 0.5 µm" in report


def test_scores_follow_a_corrected_pixel_size(owner):
    """A mark 40 px away is 10 µm off at 0.25 µm a pixel, and 20 µm off at 0.5. The radius is 15."""
    reader = bring_to(make_reader(owner.study))
    read_current(reader, [(DOT[0] - 40, DOT[1])])

    def hits():
        return counts_by_sitting(owner.study).popitem()[1].tp

    assert hits() == 1
    assert "1 reading had been made" in amend("--pixel-size", "0.5", "--image", "field-1.png")
    assert hits() == 0
    with pytest.raises(CommandError, match="different pixel sizes"):
        amend("--pixel-size", "0.3")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--title", " "), "at least 1 character"),
        (("--title", "A study of dots"), "already in force"),
        (("--pixel-size", "250"), "A pixel size must be"),
        (("--pixel-size", "nan"), "A pixel size must be"),
        (("--pixel-size", "0.5", "--image", "field-1.png", "field-9.png"), "has no image"),
        (("--wash-out", "-1"), "greater than or equal to 0"),
        (("--wash-out", "3", "--stage", "1"), "no wash-out before stage 1"),
        (("--title", "Spots", "--stage", "2"), "goes with --wash-out"),
    ],
)
def test_a_correction_that_cannot_be_made_changes_nothing(owner, words, said):
    before = owner.study
    with pytest.raises(CommandError, match=said):
        amend(*words)
    assert owner.study.protocol_data == before.protocol_data and not before.amendments.exists()
    assert {image.mpp for image in before.images.all()} == {0.25}


def test_a_team_that_learnt_at_the_old_size_is_retired(researcher, tmp_path):
    stage = make_stage(tmp_path, [(0.3, 0.9, 0.5, 0.5)])
    version = stage.routed_stage.version
    version.images.set(version.study.images.all())
    assert "retires version 1" in researcher.get(f"/studies/{version.study}/protocol").text
    said = study_command("amend", stage, "--pixel-size", "0.3", "--reason", "a slip")
    assert "shared out at the old size" in said and offered_version(version.study) == version
    study_command("amend", version.study, "--pixel-size", "0.3", "--reason", "a slip")
    assert offered_version(version.study) is None
    version.made_at = timezone.now()
    version.save()
    assert offered_version(version.study) == version


def test_a_closed_study_takes_no_rule_that_no_reader_met(owner, tmp_path):
    (tmp_path / "new.txt").write_text("Mark spots. " * 50)
    assert "Instructions reworded" in amend("--instructions", tmp_path / "new.txt")
    study_command("close", "trial")
    for words in (("--wash-out", "3"), ("--instructions", tmp_path / "source/study.toml")):
        with pytest.raises(CommandError, match="is closed"):
            amend(*words)
    amend("--title", "Spots")
    study_command("lock", "trial")
    with pytest.raises(CommandError, match="locked"):
        amend("--pixel-size", "0.5")


def test_a_refused_correction_keeps_what_was_typed(owner):
    page = correct(owner, "instructions", "Long new words.", reason="")
    assert page.status_code == 400 and "Long new words." in page.text
    assert not owner.study.amendments.exists()


def test_waiting_readers_and_their_mail_follow_a_corrected_wash_out(owner, settings, client_of):
    with mail_server_for(settings) as server:
        (reader,) = invite(owner.study, ANN)
        bring_to(reader, finished=True, now=timezone.now() - timedelta(days=10))

        def may_start():
            return "Start stage 2" in client_of(reader).get("/read/", follow=True).text

        a_round()
        assert not may_start()
        amend("--wash-out", "7")
        a_round()
        assert may_start() and server.subjects(ANN).count("Stage 2 is open") == 1

        assert "1 reader had been free to start stage 2, and had to wait" in amend(
            "--wash-out", "20"
        )
        a_round(days=9)
        assert not may_start() and server.subjects(ANN).count("Stage 2 is open") == 1
        a_round(days=11)
        assert server.subjects(ANN).count("Stage 2 is open") == 2


def test_the_detector_runs_again_at_a_corrected_size_unless_readers_have_met_it(db, tmp_path):
    stages = [{}, {"ai": True, "turn": False, "wash_out_days": 0}]
    path = tiny_file(tmp_path, images=2, stages=stages, ai={"model": "starter"})
    owner = owner_of(study := study_create(path=path))

    def detect(job, image):
        Detection.objects.filter(image=image).delete()
        detection_store(job=job, ai="ai", image=image, found=Found())
        Proposal.objects.create(image=image, number=1, x=5, y=5, score=0.9, level=1)

    first, second = study.images.all()
    under_way = job_claim(job_id=Job.objects.get().pk)
    detect(under_way, first)
    amend("--pixel-size", "0.5")
    assert not Proposal.objects.exists() and not assistant_is_complete(study)
    with pytest.raises(LeaseLost):
        detect(under_way, second)

    again = job_claim(job_id=Job.objects.get(state="queued").pk)
    detect(again, first), detect(again, second)
    bring_to(make_reader(study), stage=2)
    page = correct(owner, "pixel_size", "0.3", where="size:0.5")
    assert "stay as made at the old size" in text_of(page)
    assert Proposal.objects.count() == 2
    assert assistant_hash(owner.study.assistants.get()) == owner.study.assistants.get().frozen_hash


def test_a_study_under_way_gets_grades_and_the_report_says_when(owner, tmp_path):
    bring_to(make_reader(owner.study), stage=2)
    before = data_version(owner.study)
    typed = {"preset": "own", "cut_offs": "7; 3", "grades": "", "area_mm2": "2,37"}
    assert "lowest to the highest" in correct(owner, "count", "", **typed).text
    assert "is recorded" in correct(owner, "count", "", **typed | {"cut_offs": "7"}).text
    assert "already in force" in correct(owner, "count", "", **typed | {"cut_offs": "7"}).text
    assert data_version(owner.study) != before
    amend("--cut-offs", "2", "> 20", "--area-mm2", "2")

    study_command("export", "trial", "--out", tmp_path / "out")
    data = read_study_data(tmp_path / "out")
    assert [str(cut_off) for cut_off in data.settings.grading.cut_offs] == ["≥ 2", "> 20"]
    first, second = amendments(data)
    assert "from nothing to “1: < 7; 2: ≥ 7 in 2.37 mm²”" in first
    assert "2 readings had been made before" in first and "> 20 in 2 mm²" in second
    with pytest.raises(CommandError, match="no preset"):
        amend("--preset", "glioma")
