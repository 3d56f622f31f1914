from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from django.core.management import call_command
from PIL import Image
from safetensors.torch import load_file

from studyapp.domain.errors import InputError
from studyapp.imaging.pixels import pixel_hash
from studyapp.vision.image_folders import Cell, ImageFile, read_labelled
from studyapp.vision.labels import ANY_MITOSIS, LOOK_ALIKE
from studyapp.vision.manifest import STARTER_MODEL, WEIGHTS_FILE, Seen, read_manifest
from studyapp.vision.network import load_networks
from studyapp.vision.training.batches import Batches
from studyapp.vision.training.hard_negatives import mine
from studyapp.vision.training.pasting import pasted
from studyapp.vision.training.pixel_pool import CLEARANCE_PX, Pool
from studyapp.vision.training.settings import Settings
from studyapp.vision.training.shortcuts import spare_depthwise_gradients
from studyapp.vision.training.split import apart_from, hold_out
from studyapp.vision.training.train import train
from studyapp.vision.training.windows import plain_windows

CPU = torch.device("cpu")
BRIEF = Settings(steps=2, rounds=2, batch_size=4, learning_rate=1e-5, frozen_stages=3)


def image_of(case, *, mitoses=1):
    return ImageFile("", Path(), case, 0.25, (Cell(0, 0, ANY_MITOSIS),) * mitoses)


@pytest.fixture(scope="module")
def trained(drawn_study, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "ours"
    options = "--steps 2 --rounds 2 --batch-size 4 --learning-rate 1e-5 --frozen-stages 3"
    options += " --device cpu"
    call_command("detector", "train", str(drawn_study), "--out", str(out), *options.split())
    return out


def test_training_records_what_it_saw_and_what_it_inherited(trained, drawn_study):
    ours, starter = read_manifest(trained), read_manifest(STARTER_MODEL)
    assert {file.name for file in trained.iterdir()} == {"manifest.json", "weights.safetensors"}
    assert ours.weights_sha256 != starter.weights_sha256
    assert set(ours.training.cases) > set(starter.training.cases)
    assert len(ours.validation.cases) == 1
    for image in read_labelled(drawn_study):
        seen = [image.case], [pixel_hash(Image.open(image.path))]
        assert sorted(map(len, (ours.training.among(*seen), ours.validation.among(*seen)))) == [
            0,
            2,
        ]


def test_frozen_stages_keep_their_weights_and_statistics(trained):
    ours, starter = (load_file(model / WEIGHTS_FILE) for model in (trained, STARTER_MODEL))
    changed = [name for name in ours if not torch.equal(ours[name], starter[name])]
    assert {name.split(".")[3] for name in changed if ".blocks." in name} == set("3456")


def test_an_interrupted_run_goes_on_to_the_same_weights(trained, drawn_study, tmp_path):
    def interrupt(line):
        if line.startswith("Round 1"):
            raise KeyboardInterrupt

    images, lines = read_labelled(drawn_study), []
    with pytest.raises(KeyboardInterrupt):
        train(images, tmp_path, settings=BRIEF, device="cpu", log=interrupt)
    with pytest.raises(InputError, match="not a model folder"):
        read_manifest(tmp_path)
    with pytest.raises(InputError, match="other data or settings"):
        train(images, tmp_path, settings=replace(BRIEF, steps=3), device="cpu")
    resumed = train(images, tmp_path, settings=BRIEF, device="cpu", log=lines.append)
    assert [line[:7] for line in lines if line.startswith("Round")] == ["Round 2"]
    assert resumed.weights_sha256 == read_manifest(trained).weights_sha256


@pytest.mark.slow
def test_an_averaged_model_lies_halfway_between_its_start_and_its_training(drawn_study, tmp_path):
    images, wider = read_labelled(drawn_study), replace(BRIEF, window_px=86, learning_rate=0.01)
    with pytest.raises(InputError, match="--average needs"):
        train(images, tmp_path, settings=wider, start_from="scratch", average=True)
    wider = replace(wider, steps=1, frozen_stages=7)
    train(images, tmp_path / "plain", settings=wider, device="cpu")
    averaged = train(images, tmp_path / "mean", settings=wider, device="cpu", average=True)
    start, plain, mean = (
        load_file(model / WEIGHTS_FILE)["classifier.head.weight"][0].float()
        for model in (STARTER_MODEL, tmp_path / "plain", tmp_path / "mean")
    )
    assert (plain - start).abs().max() > 0.002
    assert torch.allclose(mean, (start + plain) / 2, atol=2e-4)
    assert averaged.window_px == (86 + read_manifest(STARTER_MODEL).window_px) / 2


def test_one_case_cannot_both_train_and_validate(drawn_study, tmp_path):
    images = [replace(image, case="the same") for image in read_labelled(drawn_study)]
    with pytest.raises(InputError, match="at least two cases"):
        train(images, tmp_path, settings=BRIEF)
    with pytest.raises(InputError, match="none is left to learn from"):
        train(images[1:], tmp_path, validation=images[:1], settings=BRIEF)


def test_whole_cases_are_held_out_whatever_the_order():
    images = [image_of(f"{word} {n}") for n in range(10) for word in ("case", "CASE")]
    held = hold_out([*images, image_of("")], 0.2, 0, Seen())
    assert len(held) == 4
    assert len({image.case.lower() for image in held}) == 2
    assert set(held) == set(hold_out(images[::-1], 0.2, 0, Seen()))


def test_cases_that_the_starting_model_knows_are_not_held_out():
    held = hold_out([image_of(case) for case in "abc"], 0.5, 0, Seen(("A", "b")))
    assert [image.case for image in held] == ["c"]


def test_a_renamed_copy_of_a_validation_image_takes_its_case_out_of_training():
    images = [image_of(case) for case in ("V", "renamed", "renamed", "other", "", "")]
    hashes = [["1"], ["copy"], ["2"], ["3"], ["copy"], ["4"]]
    assert apart_from(images, hashes, Seen(("v",), ("copy",))) == [3, 5]


@pytest.fixture
def dot_patches(tmp_path):
    """White patches with one black dot, the mitosis, in the middle."""
    rows, columns = np.ogrid[:128, :128]
    dot = np.where(np.hypot(rows - 63.5, columns - 63.5) < 6, 0, 255).astype(np.uint8)
    Image.fromarray(dot).save(tmp_path / "a.png")
    (tmp_path / "patches.csv").write_text("file,case,label,mpp\na.png,1,mitosis,0.25\n")
    return Pool(read_labelled(tmp_path), 0.25, CPU, seed=0)


def test_augmentation_keeps_mitoses_in_the_middle_and_negatives_off_it(dot_patches):
    torch.manual_seed(0)
    batch = Batches(dot_patches, None, 1).draw(100, 64, jitter_px=0)
    darkness = 1 - batch.rgb[..., 30:34, 30:34].mean((1, 2, 3))
    assert darkness[:35].min() > 0.6
    assert darkness[35:94].max() < 0.4  # The last six are drawn decoys.


def test_pasting_keeps_the_cell_and_changes_what_lies_around_it():
    torch.manual_seed(0)
    rgb, other = torch.full((200, 3, 80, 80), 0.5), torch.full((200, 3, 80, 80), 0.6)
    rgb[..., 38:42, 58:62] = 0
    mixed = pasted(rgb, torch.tensor([[20.0, 0]]).expand(200, -1), other)
    moved = (mixed[:, 0, 40, 5] - 0.6).abs() < 0.01
    assert 60 < moved.sum() < 100 and torch.equal(mixed[~moved], rgb[~moved])
    assert mixed[..., 38:42, 58:62].max() < 0.05


def test_negatives_keep_clear_of_mitoses(dot_patches):
    spots = dot_patches.random_negatives(2000)
    assert (spots.xy - 64).norm(dim=1).min() > CLEARANCE_PX - 1.5


def test_an_equivocal_cell_is_no_negative_even_if_listed_as_a_look_alike(tmp_path):
    Image.new("RGB", (200, 200), "pink").save(tmp_path / "a.png")
    cells = Cell(40, 40, ANY_MITOSIS), Cell(150, 150, LOOK_ALIKE), Cell(40, 150, LOOK_ALIKE)
    image = ImageFile("a", tmp_path / "a.png", "1", 0.25, cells, equivocal=((152, 150),))
    pool = Pool([image], 0.25, CPU, seed=0)
    distance = (pool.random_negatives(2000).xy - torch.tensor([152, 150])).norm(dim=1)
    assert CLEARANCE_PX - 1.5 < distance.min() < CLEARANCE_PX + 5
    assert (len(pool.mitoses), len(pool.look_alikes)) == (1, 1)


def test_sparing_the_depthwise_gradients_does_not_change_a_score(detector):
    classifier = load_networks(STARTER_MODEL, detector.manifest).classifier
    rgb = torch.rand(1, 3, 80, 80, generator=torch.Generator().manual_seed(0))
    before = classifier(rgb)
    spare_depthwise_gradients(classifier)
    assert torch.allclose(classifier(rgb), before, atol=1e-4)


def test_without_examples_of_every_subclass_a_model_claims_none(dot_patches, drawn_patches):
    assert dot_patches.subclasses == ("Mitosis",)
    assert len(Pool(read_labelled(drawn_patches, 0.25), 0.25, CPU, seed=0).subclasses) == 4


def test_training_cuts_the_windows_that_detection_does(detector, drawn_study):
    image = replace(read_labelled(drawn_study)[0], mpp=0.23)
    pool = Pool([image], 0.25, CPU, seed=0)
    with image.open() as (source, mpp):
        view = detector.resample(source, mpp)
        expected = view.square(*view.model_from_image(*image.mitoses[0]), 64)
    window = plain_windows(pool, pool.mitoses[:1], 64)[0].permute(1, 2, 0) * 255
    assert np.abs(window.numpy() - expected).max() <= 2


@pytest.mark.parametrize("fully_labelled", [True, False])
def test_an_unmarked_mitosis_is_a_hard_negative_only_where_labels_are_complete(
    drawn_study, detector, fully_labelled
):
    image = max(read_labelled(drawn_study), key=lambda image: len(image.mitoses))
    with image.open() as (source, mpp):
        best = detector.detect(source, mpp)[0]
    others = [cell for cell in image.cells if np.hypot(cell.x - best.x, cell.y - best.y) > 60]
    pool = Pool([replace(image, cells=tuple(others), fully_labelled=fully_labelled)], 0.25, CPU, 0)
    networks = load_networks(STARTER_MODEL, detector.manifest)
    mined = mine(
        networks, pool, detector.manifest.window_px, 32, most_classified=32, limit_suspects=True
    )
    distance = (mined.spots.xy - torch.tensor([best.x, best.y])).norm(dim=1)
    if fully_labelled:
        assert distance[mined.weights.argmax()] < 3
    else:
        assert distance.min() > 20
