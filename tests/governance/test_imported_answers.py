"""An imported study of answers, and grading an import's counts."""

import pytest

from studyapp.domain.count import Count
from studyapp.exports.coded_folder import codes_of
from studyapp.formats.study_data import read_study_data
from studyapp.models import Study
from studyapp.results.selectors.analyses import data_version
from tests.analysis.folders import write_folder
from tests.exports.uploads import run_queued_jobs
from tests.governance.support import at, exported, logged, staff
from tests.governance.test_imported import foreign, imported
from tests.setup.pages import picture

pytestmark = pytest.mark.django_db
ANSWERS = """reader,condition,image,question,value
Zarubin,unaided,a.png,mitoses,3 Okonkwo,unaided,a.png,mitoses,9 Okonkwo,aided,b,mitoses,0
Okonkwo,aided,b,comment,ask-Zarubin
"""


def answers_folder(folder, **more):
    one = "image,question,value a.png,mitoses,4"
    tables = {"images": "image,case a.png,P b,Q", "answers": ANSWERS, "case_truth": one}
    return write_folder(folder, advice=one, **tables | more)


def test_its_answers_are_exported_whole_and_under_codes(tmp_path):
    source = answers_folder(tmp_path / "in", toml='[count]\npreset = "gist"\n[about]\nstain = "HE"')
    picture(source / "a.png")
    study = imported(source)
    sizes = [(image.width, image.has_pixels) for image in study.images.all()]
    assert sizes == [(96, True), (0, False)]
    out = exported(study, tmp_path / "out")
    assert not any("Zarubin" in file.read_text() for file in out.iterdir())
    before, after = read_study_data(source), read_study_data(out)
    codes = codes_of(study.imported_tables, study.seed)
    expected = before.image_answers.assign(reader=lambda t: t["reader"].map(codes.code_of))
    columns = ["reader", "condition", "image", "value"]
    assert sorted(after.image_answers[columns].itertuples(index=False)) == sorted(
        expected[columns].itertuples(index=False)
    )
    assert after.case_truth.equals(before.case_truth) and len(after.advice) == 1
    assert (after.settings.count, after.settings.about.stain) == (Count(preset="gist"), "HE")
    assert "case_truth.csv,value,The right answer." in (out / "dictionary.csv").read_text()
    sent = staff(study, "analyst").get(f"/api/v1/studies/{study}/files/answers.csv")
    assert b"".join(sent.streaming_content) == (out / "answers.csv").read_bytes()


@pytest.mark.parametrize(
    ("readers", "truth"),
    [
        (("Low", "Okonkwo"), "image,question,value a.png,grade,Low"),
        (("R1", "R2"), "image,question,value a.png,grade,Low"),
        (("Low", "Okonkwo"), "image,grade,comment a.png,Low,secret"),
    ],
)
def test_free_text_stays_out_and_a_grade_is_no_readers_name(tmp_path, readers, truth):
    first, second = readers
    source = answers_folder(tmp_path / "in", case_truth=truth)
    (source / "answers.csv").write_text(
        f"""reader,condition,image,question,value,Notes
{first},unaided,a.png,grade,Low,secret margin
{second},unaided,a.png,grade,High,
{first},unaided,a.png,comment,secret,
{first},unaided,a.png,impression,a secret that I told my registrar,
{second},unaided,a.png,impression,my own secret,
{second},unaided,a.png,your_name,Secret,
"""
    )
    study = imported(source)
    out = exported(study, tmp_path / "out")
    assert not any("secret" in file.read_text().lower() for file in out.iterdir())
    sent = staff(study, "analyst").get(f"/api/v1/studies/{study}/files/answers.csv")
    assert b"secret" not in b"".join(sent.streaming_content).lower()
    for data in map(read_study_data, (source, out)):
        assert [question.choices for question in data.settings.questions] == [("Low", "High")]
        assert "secret" not in " ".join(data.notes).lower()


@pytest.mark.parametrize("folder", [foreign, answers_folder])
def test_an_import_is_given_cut_offs_and_its_export_follows(tmp_path, folder):
    study = imported(folder(tmp_path / "in"))
    owner, before = staff(study, "owner"), data_version(study)
    owner.post(at("set_imported_count", study), {"preset": "own", "cut_offs": "7"})
    run_queued_jobs()
    study = Study.objects.get()
    assert data_version(study) != before and "change count" in str(logged(study))
    assert read_study_data(exported(study, tmp_path / "out")).settings.count == Count(cut_offs=[7])
    owner.post(at("set_imported_count", study), {"preset": ""})
    run_queued_jobs()
    assert read_study_data(exported(Study.objects.get(), tmp_path / "out")).settings.count is None


def test_grades_that_its_primary_endpoint_needs_cannot_be_removed(tmp_path):
    toml = '[count]\ncut_offs = [7]\n[primary]\nendpoint = "grade.accuracy"'
    study = imported(answers_folder(tmp_path / "in", toml=toml))
    (owner := staff(study, "owner")).post(at("set_imported_count", study), {"preset": ""})
    run_queued_jobs()
    refused = owner.get(at("governance", study))
    assert "there are no grades" in refused.text
    assert str(study.folder) not in refused.text
    assert Study.objects.get().protocol.count == Count(cut_offs=[7])
