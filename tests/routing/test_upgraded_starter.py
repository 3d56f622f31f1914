"""A study that took the starter model goes on with it when an upgrade brings another."""

import shutil
from dataclasses import replace

import pytest

from studyapp.drawing.folder import draw_patch_set
from studyapp.models import Card, Proposal, Study
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.routing.tasks import retrain
from studyapp.setup.services import study_create as creating
from studyapp.setup.services.study_download import study_file_write
from studyapp.vision.bank import build_bank
from studyapp.vision.detector import Detector
from studyapp.vision.image_folders import read_labelled
from studyapp.vision.manifest import STARTER_MODEL, Scoring, read_manifest, write_manifest
from tests.jobs.drawn import write_detector_study
from tests.routing import world
from tests.routing.test_training import FORM
from tests.support import run_open_jobs

pytestmark = [pytest.mark.slow, pytest.mark.django_db]


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """Another starter, which is built in until `upgrade`."""
    folder = shutil.copytree(STARTER_MODEL, tmp_path / "earlier")
    other = {"calibration": (0.7, -0.5), "thresholds": (0.9, 0.7, 0.5, 0.4, 0.3), "window_px": 64}
    write_manifest(folder, replace(read_manifest(folder), scoring=Scoring(), **other))
    for module in (creating, retrain):
        monkeypatch.setattr(module, "STARTER_MODEL", folder)
    return folder


def upgrade(earlier, monkeypatch):
    shutil.rmtree(earlier)
    for module in (creating, retrain):
        monkeypatch.setattr(module, "STARTER_MODEL", STARTER_MODEL)


def test_later_proposals_and_cards_are_the_earlier_starters(earlier, tmp_path, monkeypatch):
    detector = Detector(earlier)
    draw_patch_set(tmp_path / "patches", seed=1, count=12)
    build_bank(detector, [tmp_path / "patches"], tmp_path / "bank", mpp=0.25)
    path = write_detector_study(tmp_path / "study", images=1, bank=tmp_path / "bank")
    with read_labelled(path.parent)[0].open() as (source, mpp):
        expected = [found.score for found in detector.detect(source, mpp)]
    study = creating.study_create(path=path)

    upgrade(earlier, monkeypatch)
    run_open_jobs()
    assert study.assistants.get().model_hash == detector.manifest.sha256
    scores = Proposal.objects.order_by("number").values_list("score", flat=True)
    assert expected and list(scores) == pytest.approx(expected)
    assert [len(card.similar) for card in Card.objects.all()] == [10] * len(expected)
    (download := tmp_path / "download").mkdir()
    study_file_write(study=study, folder=download)
    assert read_manifest(download / "model") == detector.manifest


def test_a_team_routes_and_retrains_with_the_earlier_starter(
    earlier, researcher, tmp_path, monkeypatch
):
    kept = shutil.copytree(earlier, tmp_path / "kept")
    study = world.read_world(tmp_path / "old", images=12, read_images=11)
    # Only that model has candidates in the cache. The images themselves show no cell.
    world.fill_cache(study, kept)
    world.train(study)

    upgrade(earlier, monkeypatch)
    new = world.make_world(tmp_path / "new", images=2, first=13)
    researcher.post(f"/studies/{study.slug}/team", FORM | {"images": new.pk})
    world.fill_cache(routed := Study.objects.get(routed=True), kept)
    run_open_jobs()
    assert len(verdicts(routed)) == 2 * len(world.PLACES)
    world.read(study.readers.first())
    second = world.train(study)
    assert (second.number, second.report["model"]["hash"]) == (2, read_manifest(kept).sha256)
