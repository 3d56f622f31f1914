"""The votes page shows the marks that were asked for, of one condition at a time."""

import re

import pytest
from django.utils import timezone

from studyapp.exports.services.study_export import study_export
from studyapp.models import Analysis, Reading
from studyapp.reading.selectors.steps import reader_position
from tests.databases import on_each_in_turn
from tests.hosting.entering import command
from tests.reading.designs.studies import AIDED, tiny_study
from tests.support import DOT, bring_to, make_reader, read_csv, read_current

pytestmark = pytest.mark.django_db
FOUND, MISSED = "found 1, missed 0", "found 0, missed 1"


def read_with_the_ai_alone(study, count):
    """Readers who find the dot with the AI, and never without it."""
    for reader in [make_reader(study) for _ in range(count)]:
        for stage in study.protocol.stage_numbers:
            bring_to(reader, stage=stage)
            left = Reading.objects.filter(sitting__reader=reader, completed_at=None)
            while reading := left.order_by("position", "pass_number").first():
                read_current(reader, [DOT] * reading.aided)
        assert reader_position(reader, browser=reader.key).stage is None


def read_by(study, count):
    """With an analysis's data, which is all that the page needs."""
    read_with_the_ai_alone(study, count)
    analysis = Analysis.objects.create(
        study=study, method="recommended", seed=0, data_as_of=timezone.now()
    )
    study_export(study=study, out=analysis.data_folder, now=timezone.now())
    return analysis


def status(client, study, **query):
    page = client.get(f"/studies/{study}/results/votes", query).text
    said = re.search(r'<p role="status">(.*?)</p>', " ".join(page.split()))[1]
    return re.sub("<[^>]+>", "", said)


@pytest.mark.parametrize(
    "design",
    on_each_in_turn(
        [
            {"stages": [{}, AIDED]},
            {"stages": [{}, AIDED, {"wash_out_days": 0}]},
            {"design": "reveal"},
            {"design": "crossover"},
        ]
    ),
)
@pytest.mark.slow
def test_a_readers_dot_opens_their_marks_in_its_condition(tmp_path, researcher, design):
    study = tiny_study(tmp_path, images=2, **design)
    read_by(study, 2)
    for image in ("field-1.png", "field-2.png"):
        asked = {"group": "R01", "image": image}
        assert MISSED in status(researcher, study, condition="Unaided", **asked)
        assert FOUND in status(researcher, study, condition="With AI", **asked)
        # The points of groups name no condition, and are of the reading with the AI.
        assert FOUND in status(researcher, study, **asked)


@pytest.mark.slow
def test_a_crossovers_conditions_never_share_a_vote(tmp_path, researcher, capsys):
    study = tiny_study(tmp_path, "crossover", images=2)
    analysis = read_by(study, 4)
    for query, voters in (({}, 4), ({"stage": 1}, 2), ({"stage": 2}, 2)):
        for condition, outcome in (("aided", FOUND), ("unaided", MISSED)):
            said = status(researcher, study, condition=condition, **query)
            assert f"majority of {voters} {outcome}" in said
        assert f"majority of {voters} {FOUND}" in status(researcher, study, **query)

    # A replay links back by stage and reader alone, and each voter's link leads to a reading.
    for reading in Reading.objects.filter(sitting__reader__code="R01", image__name="field-1.png"):
        said = status(researcher, study, stage=reading.sitting.stage, reader="R01")
        assert (FOUND if reading.aided else MISSED) in said
    page = researcher.get(f"/studies/{study}/results/votes?condition=unaided").text
    links = re.findall(r'href="([^"]*/replay[^"]*)"', page)
    replays = [researcher.get(link.replace("&amp;", "&")) for link in links]
    assert [replay.context["label"] for replay in replays] == ["Unaided"] * 4

    out = tmp_path / "votes.csv"
    for options, votes in ((["--condition", "aided"], "22"), (["--condition", "unaided"], "")):
        command("vote", analysis.data_folder, "--stage", "1", "--out", out, *options)
        assert [row["votes"] for row in read_csv(out)] == list(votes)
