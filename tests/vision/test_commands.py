import csv
import shutil

import pytest
from django.core.management import CommandError, call_command

from studyapp.vision.manifest import STARTER_MODEL, read_manifest
from tests.shared_data import shared_data


def run(*words):
    call_command(*map(str, words))


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def plain_folder(field, tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    field.read(0, 0, field.width, field.height).save(folder / "field.PNG")
    return folder


def test_detect_writes_every_proposal(plain_folder, detections, tmp_path):
    run("detect", plain_folder / "field.PNG", "--out", tmp_path / "ai.csv", "--mpp", 0.25)
    written = rows(tmp_path / "ai.csv")
    assert list(written[0]) == ["image", "x", "y", "score", "level"]
    assert [(r["image"], float(r["x"]), float(r["y"]), int(r["level"])) for r in written] == [
        ("field.PNG", d.x, d.y, d.level) for d in detections
    ]


def test_a_missing_pixel_size_is_asked_for_and_nothing_is_overwritten(plain_folder, tmp_path):
    (tmp_path / "ai.csv").write_text("earlier")
    with pytest.raises(CommandError, match="--mpp"):
        run("detect", plain_folder, "--out", tmp_path / "ai.csv")
    assert (tmp_path / "ai.csv").read_text() == "earlier"


def test_a_bad_image_fails_alone(plain_folder, detections, tmp_path):
    (plain_folder / "broken.jpg").write_text("not an image")
    with pytest.raises(CommandError, match=r"1 of 2 images were left out:\n.*broken\.jpg"):
        run("detect", plain_folder, "--out", tmp_path / "ai.csv", "--mpp", 0.25)
    assert len(rows(tmp_path / "ai.csv")) == len(detections)


@pytest.mark.slow
def test_detect_reads_a_slide_at_its_own_pixel_size(tmp_path, capsys):
    run("detect", shared_data("images/wsi/CMU-1-Small-Region.svs"), "--out", tmp_path / "ai.csv")
    assert "on 1 of 1 images" in capsys.readouterr().out
    proposals = rows(tmp_path / "ai.csv")
    assert proposals and all(float(row["x"]) < 2220 and float(row["y"]) < 2967 for row in proposals)
    # Normal skin has hardly any mitoses.
    assert sum(int(row["level"]) <= 3 for row in proposals) < 10


@pytest.mark.slow
def test_the_starter_model_scores_as_its_model_card_says(tmp_path, capsys):
    from benchmarks.detector_tiles import write_tiles

    write_tiles(shared_data("images/midogpp-094"), tmp_path / "tiles")
    run("detector", "evaluate", tmp_path / "tiles", "--out", tmp_path)
    medium = rows(tmp_path / "scores.csv")[2]
    assert (medium["radius_um"], medium["level"]) == ("7.5", "3")
    assert int(medium["tp"]) + int(medium["fn"]) == 57
    assert float(medium["f1_low"]) < float(medium["f1"]) < float(medium["f1_high"])
    assert float(medium["f1"]) == pytest.approx(0.83, abs=0.02)
    assert "validation figures" in capsys.readouterr().out
    assert {row["radius_um"] for row in rows(tmp_path / "curve.csv")} == {"7.5", "15.0"}


@pytest.mark.parametrize("command", ["evaluate", "calibrate"])
def test_a_model_is_not_measured_on_its_training_cases(plain_folder, tmp_path, command):
    case = read_manifest(STARTER_MODEL).training.cases[0]
    (plain_folder / "images.csv").write_text(f"image,case,mpp\nfield.PNG,{case},0.25\n")
    (plain_folder / "truth.csv").write_text("image,x,y\n")
    with pytest.raises(CommandError, match=f"was trained on.*{case}"):
        run("detector", command, plain_folder, "--out", tmp_path / "out")


def test_calibrate_changes_the_thresholds_and_not_the_weights(drawn_study, tmp_path):
    run("detector", "calibrate", drawn_study, "--out", tmp_path / "local")
    local, starter = read_manifest(tmp_path / "local"), read_manifest(STARTER_MODEL)
    assert (local.weights_sha256, local.training) == (starter.weights_sha256, starter.training)
    assert local.thresholds != starter.thresholds
    assert set(local.validation.cases) > set(starter.validation.cases)


def test_a_model_is_never_overwritten(drawn_study, tmp_path):
    model = shutil.copytree(STARTER_MODEL, tmp_path / "model")
    for command in ("train", "calibrate"):
        with pytest.raises(CommandError, match="already a model here"):
            run("detector", command, drawn_study, "--out", model)
