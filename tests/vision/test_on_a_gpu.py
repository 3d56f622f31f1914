"""Detection, cards, training and a full card on a real GPU, held to what the CPU gives."""

import gc
from dataclasses import replace

import numpy as np
import pytest
import torch

from studyapp.analysis.matching.marks_to_truth import match_one_to_one
from studyapp.domain.errors import InputError
from studyapp.vision.bank import build_bank
from studyapp.vision.cards import explain
from studyapp.vision.detector import Detector
from studyapp.vision.devices import run_on_device, try_device
from studyapp.vision.image_folders import read_labelled
from studyapp.vision.training.settings import Settings
from studyapp.vision.training.train import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_alike(found, expected):
    """Rounding may move a peak by a pixel or two, and hide a cell at the lowest threshold."""
    shown = [cell for cell in expected if cell.level <= 4]
    assert shown
    for cell in shown:
        (twin,) = [
            other
            for other in found
            if match_one_to_one([(other.x, other.y)], [(cell.x, cell.y)], 3)
        ]
        assert twin.score == pytest.approx(cell.score, abs=0.05)


def test_the_gpu_is_chosen_and_named():
    assert str(try_device()) == f"{torch.cuda.get_device_name()} (cuda)"
    with pytest.raises(InputError, match="Use cuda:0"):
        try_device("cuda:99")


@pytest.mark.parametrize("options", [{}, {"tuned": False}, {"tile_px": 128, "batch_size": 1}])
def test_it_finds_what_the_cpu_finds(real_region, options):
    expected = Detector(device="cpu", tuned=False).detect(real_region, 0.23)
    assert_alike(Detector(device="cuda", **options).detect(real_region, 0.23), expected)


def test_its_cards_are_the_cpus_whichever_made_the_bank(field, detections, drawn_patches, tmp_path):
    cpu, gpu = Detector(device="cpu", tuned=False), Detector(device="cuda")
    bank = build_bank(gpu, [drawn_patches], tmp_path / "bank")
    expected, found = (
        explain(detector, field, 0.25, detections, bank=bank, exclude_cases=(), seed=0)
        for detector in (cpu, gpu)
    )
    for card, other in zip(found, expected, strict=True):
        assert card.crop == other.crop
        assert card.subclasses == pytest.approx(other.subclasses, abs=0.02)
        assert card.trust == pytest.approx(other.trust, abs=0.05)
        assert np.abs(np.subtract(card.saliency, other.saliency, dtype=int)).max() <= 8
        assert sum(example in other.similar for example in card.similar) >= len(other.similar) - 1


def test_its_training_goes_on_after_a_stop_and_serves_a_cpu(drawn_study, field, tmp_path):
    def interrupt(line):
        if line.startswith("Round 1"):
            raise KeyboardInterrupt

    images, lines = read_labelled(drawn_study), []
    settings = Settings(steps=20, rounds=2, batch_size=16, learning_rate=1e-4)
    with pytest.raises(KeyboardInterrupt):
        train(images, tmp_path, settings=settings, device="cuda", log=interrupt)
    train(images, tmp_path, settings=settings, device="cuda", log=lines.append)
    assert "on cuda" in lines[0] and [line[:7] for line in lines[1:]] == ["Round 2"]
    found, expected = (
        Detector(tmp_path, device=device, tuned=device == "cuda").detect(field, 0.25)
        for device in ("cuda", "cpu")
    )
    assert_alike(found, expected)
    with pytest.raises(InputError, match="already a model"):
        train(images, tmp_path, settings=replace(settings, steps=1), device="cuda")


@pytest.fixture
def leave_free():
    """Holds this process to that many more bytes of the card. Other programs are not affected."""

    def hold(room):
        gc.collect()
        torch.cuda.empty_cache()
        whole = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + room) / whole)

    yield hold
    torch.cuda.set_per_process_memory_fraction(1.0)


def test_a_full_card_gives_smaller_batches_and_then_the_cpu(real_region, leave_free):
    def search():
        found[:] = Detector().detect(real_region, 0.23)

    found, expected = [], Detector(device="cpu", tuned=False).detect(real_region, 0.23)
    search()
    devices = set()
    for megabytes in (256, 128, 64, 32, 0):
        leave_free(megabytes * 2**20)
        found.clear()
        said = []
        run_on_device(search, said.append)
        assert_alike(found, expected)
        devices.add(said[-1])
    assert any("(cuda), in batches of" in device for device in devices)
    assert any(device.startswith("CPU. The GPU's memory is full") for device in devices)
