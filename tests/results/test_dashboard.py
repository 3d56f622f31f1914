import io
import re
import subprocess
import zipfile

import pytest
from django.utils import timezone

from studyapp.analysis.method import Method
from studyapp.analysis.results import analyze
from studyapp.exports.services.study_export import study_export
from studyapp.formats.study_data import read_study_data
from studyapp.governance.services.amendments import image_withdraw
from studyapp.models import Analysis, Job
from studyapp.reading.services.room import room_open
from studyapp.reading.services.simulation import study_simulate
from studyapp.results.selectors.analyses import data_version
from studyapp.results.selectors.excerpts import AnalysedStudy
from studyapp.results.selectors.tissue import group_vote, stage_ballots
from studyapp.results.services.analyses import analysis_request
from tests.databases import on_each_in_turn
from tests.processes import METAPHASE, environment
from tests.results.support import every_tab
from tests.support import (
    DOT,
    bring_to,
    make_reader,
    make_study,
    numbered,
    read_current,
    run_open_jobs,
    send,
    shown,
)

pytestmark = pytest.mark.django_db(transaction=True)


def unzip(response, folder):
    zipfile.ZipFile(io.BytesIO(response.getvalue())).extractall(folder)
    return next(folder.iterdir())


@pytest.mark.parametrize(
    ("method", "seed"), on_each_in_turn([("recommended", 0), ("published", 7)])
)
@pytest.mark.slow
def test_the_export_on_the_command_line_gives_the_dashboards_numbers(
    tmp_path, researcher, method, seed
):
    study = make_study(tmp_path / "source", images=4)
    study_simulate(study=study, count=5, now=timezone.now())
    base, query = f"/studies/{study}", f"?method={method}&seed={seed}"
    assert "Waiting for a worker" in researcher.get(f"{base}/results{query}").text
    run_open_jobs()
    page = "".join(every_tab(researcher, study, query).values())
    assert "Simulated readers" in page and f"--method {method} --seed {seed}" in page
    for link in set(re.findall(r'href="([^"]*/results/files/[^"]*)"', page)):
        response = researcher.get(link.replace("&amp;", "&"))
        assert response.status_code == 200 and response.getvalue(), link
    shown_here = unzip(researcher.get(f"{base}/results.zip{query}"), tmp_path / "a") / "results"

    exported = unzip(researcher.get(f"{base}/export.zip"), tmp_path / "b")
    command = [
        "analyze",
        exported,
        "--out",
        tmp_path / "c",
        "--method",
        method,
        "--seed",
        str(seed),
    ]
    subprocess.run(
        [*METAPHASE, *command], check=True, env=environment(METAPHASE_DATA=tmp_path / "d")
    )
    names = [path.name for path in (tmp_path / "c").glob("*.csv")]
    assert {"scores.csv", "reliance.csv", "groups.csv"} <= set(names)
    for name in [*names, "report.json"]:
        assert (shown_here / name).read_bytes() == (tmp_path / "c" / name).read_bytes(), name
    assert researcher.get(f"{base}/results/files/../data/truth.csv{query}").status_code == 404


@pytest.mark.slow
def test_results_are_kept_until_the_data_change(study, researcher):
    url = f"/studies/{study}/results"
    assert "no results yet" in researcher.get(url).text and not Job.objects.exists()
    reader = bring_to(make_reader(study))
    read_current(reader)
    researcher.get(url), researcher.get(url)
    run_open_jobs()
    assert "has changed" not in researcher.get(url).text and Job.objects.count() == 1
    first = Analysis.objects.get()

    read_current(reader)
    assert "has changed" in researcher.get(url).text and Job.objects.count() == 1
    researcher.post(url)
    run_open_jobs()
    page = researcher.get(url).text
    assert "has changed" not in page and "1 reader, 2 images" in page
    assert Analysis.objects.get() != first and not first.folder.exists()


def test_the_data_version_changes_whenever_the_analysed_tables_do(study, tmp_path):
    def state():
        study_export(study=study, out=tmp_path / "out", now=timezone.now())
        return read_study_data(tmp_path / "out").digest, data_version(study)

    reader = bring_to(make_reader(study))
    read_current(reader)
    before = state()
    load, opened = room_open(reader=reader, now=timezone.now())
    send(reader, load, numbered(opened["readings"][0]["id"], load, shown()))
    assert state() == before
    for change in (
        lambda: read_current(reader, unassessable=True),
        lambda: make_reader(study),
        lambda: bring_to(study.readers.last(), practice=True),
        lambda: bring_to(reader, stage=2),
        lambda: image_withdraw(
            study=study, name="field-3.png", reason="x", by="y", now=timezone.now()
        ),
    ):
        change()
        after = state()
        assert after[1] != before[1]
        before = after


def test_a_failed_analysis_says_why_and_leaves_nothing(study, researcher):
    bring_to(make_reader(study), stage=2, finished=True)
    analysis_request(study=study, method=Method("published"))
    run_open_jobs()
    page = researcher.get(f"/studies/{study}/results?method=published").text
    assert "kept the AI off" in page and "Try again" in page
    assert Job.objects.count() == 1 and not list(study.folder.glob("analyses/*"))


def test_a_groups_vote_worked_by_hand(large_study, tmp_path):
    decoy = (700, 400)
    for marks in ([DOT, decoy], [(705, 400)], [DOT]):
        read_current(bring_to(make_reader(large_study)), marks)
    study_export(study=large_study, out=tmp_path / "out", now=timezone.now())
    data, image = read_study_data(tmp_path / "out"), large_study.images.get(name="field-1.png")

    def outcome(*group):
        excerpt = AnalysedStudy.of(data).excerpt([image.name])
        vote = group_vote(excerpt.data, image, stage_ballots(excerpt, 1, "unaided", group), group)
        return vote.counts and (vote.counts.tp, vote.counts.fp, vote.counts.fn)

    assert outcome("R01", "R02", "R03") == (1, 1, 0)
    assert outcome("R01", "R02") == (0, 1, 1)  # A tie loses.
    assert outcome("R03") == (1, 0, 0)
    assert outcome() is None


def test_an_unused_link_is_not_an_enrolment(study, tmp_path):
    bring_to(make_reader(study), finished=True)
    bring_to(make_reader(study), practice=True)
    make_reader(study)
    study_export(study=study, out=tmp_path / "out", now=timezone.now())
    assert analyze(read_study_data(tmp_path / "out")).flow.to_numpy().tolist() == [
        ["Invited", 3],
        ["Left out: did not consent", 1],
        ["Left out: did not start", 1],
        ["Analysed", 1],
    ]
