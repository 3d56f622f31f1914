import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from studyapp.analysis.matching.marks_to_truth import match_one_to_one
from studyapp.domain.errors import InputError
from studyapp.imaging.picture import PictureSource
from studyapp.vision.detector import Detector
from studyapp.vision.peaks import suppress
from studyapp.vision.resampling import Resampled

# From MIDOG++, moved into the frame of `real_region`.
EXPERTS_MITOSES = [(186, 213), (1709, 201), (860, 92)]


def places(detections, level=5):
    return [(d.x, d.y) for d in detections if d.level <= level]


def assert_same(found, expected, tolerance=1e-3):
    assert sorted(places(found)) == sorted(places(expected))
    assert [d.score for d in found] == pytest.approx([d.score for d in expected], abs=tolerance)


def test_it_finds_the_mitoses_that_experts_marked(detector, real_region):
    found = detector.detect(real_region, 0.23)
    assert len(match_one_to_one(places(found), EXPERTS_MITOSES, 7.5 / 0.23)) == 3
    assert len(places(found, level=3)) <= 6


def test_a_level_is_the_lowest_sensitivity_that_shows_the_score(detector, detections):
    bars = (1.0, *detector.manifest.thresholds)
    for detection in detections:
        assert bars[detection.level] <= detection.score < bars[detection.level - 1]


@pytest.mark.parametrize("mpp", [0.25, 0.23])
@pytest.mark.slow
def test_tiles_and_batches_do_not_change_the_result(field, mpp):
    whole = Detector(device="cpu", tile_px=4096).detect(field, mpp)
    assert whole
    assert_same(Detector(device="cpu", tile_px=72, batch_size=1).detect(field, mpp), whole, 0.01)


def test_the_tuned_path_agrees_with_plain_pytorch(rescored, field, detections):
    plain = Detector(device="cpu", tuned=False).detect(field, 0.25)
    assert_same(rescored(bfloat16=False).detect(field, 0.25), plain)
    assert_same(detections, plain, tolerance=0.02)


def test_a_cut_cell_loses_logits_and_the_proposers_are_added(rescored, real_region):
    def best_logit(left, **scoring):
        detector = rescored(**{"edge_penalty": 0, "proposer_weight": 0} | scoring)
        found = detector.candidates(PictureSource(real_region.read(left, y - 75, 150, 150)), 0.23)
        return min(found, key=lambda cell: math.dist((cell.x, cell.y), (x - left, 75))).logit

    x, y = EXPERTS_MITOSES[1]
    halved, whole = best_logit(x), best_logit(x - 75)
    assert best_logit(x, edge_penalty=2) == pytest.approx(halved - 2, abs=0.15)
    assert best_logit(x - 75, edge_penalty=2) == whole
    assert best_logit(x - 75, proposer_weight=1) > whole + 0.5


def test_points_are_in_the_pixels_of_a_finer_scan(detector, field, detections):
    finer = field.read(0, 0, field.width, field.height).resize((2 * field.width, 2 * field.height))
    found = detector.detect(PictureSource(finer), 0.125)
    assert match_one_to_one(places(found), [(2 * detections[0].x, 2 * detections[0].y)], 16)


def test_a_window_scores_the_same_anywhere_in_a_tile(detector):
    """Neither padding nor squeeze-and-excitation may let a tile's extent into a score."""
    tile = torch.rand(1, 3, 160, 200, generator=torch.Generator().manual_seed(0))
    dense = detector.networks.proposer(tile)[0]
    for row, column in [(0, 0), (5, 9), (12, 17)]:
        alone = detector.networks.proposer(tile[..., 8 * row :, 8 * column :][..., :64, :64])
        assert alone.item() == pytest.approx(dense[row, column].item(), abs=1e-3)


def test_a_mitosis_is_found_at_each_edge_and_inside_the_image(detector, real_region):
    x, y = EXPERTS_MITOSES[1]
    for left, top in [(x - 14, y - 75), (x - 136, y - 75), (x - 75, y - 14), (x - 75, y - 136)]:
        found = places(detector.detect(PictureSource(real_region.read(left, top, 150, 150)), 0.23))
        assert match_one_to_one(found, [(x - left, y - top)], 7.5 / 0.23)
        assert all(0 <= value < 150 for point in found for value in point)


def test_a_cell_that_lies_mostly_outside_the_image_is_no_candidate(detector, real_region):
    x, y = EXPERTS_MITOSES[1]
    at_corner, at_edge = (
        detector.candidates(PictureSource(real_region.read(x, top, 150, 150)), 0.23)
        for top in (y, y - 75)
    )
    assert not [cell for cell in at_corner if max(cell.x, cell.y) < 7]
    assert [cell for cell in at_edge if math.dist((cell.x, cell.y), (0, 75)) < 15]


class MostlyGlass:
    """A slide of 40,000 px a side with one field on it, which counts the pixels read."""

    width = height = 40_000
    mpp = 0.25
    CORNER = 20_000

    def __init__(self, field):
        self.picture, self.pixels_read = field.read(0, 0, field.width, field.height), 0

    def read(self, x, y, width, height):
        self.pixels_read += width * height
        region = Image.new("RGB", (width, height), (243, 241, 244))
        region.paste(self.picture, (self.CORNER - x, self.CORNER - y))
        return region

    def thumbnail(self, max_side):
        scale = max_side / self.width
        small = Image.new("RGB", (max_side, max_side), (243, 241, 244))
        side, corner = round(self.picture.width * scale), round(self.CORNER * scale)
        small.paste(self.picture.resize((side, side)), (corner, corner))
        return small


def test_glass_is_never_read(detector, field, detections):
    slide, reports = MostlyGlass(field), []
    found = detector.detect(slide, 0.25, lambda *report: reports.append(report))
    assert slide.pixels_read < slide.width * slide.height / 300
    assert (detections[0].x + slide.CORNER, detections[0].y + slide.CORNER) in places(found)
    assert reports[-1][0] == reports[-1][1] and reports == sorted(set(reports))


@pytest.mark.parametrize("size", [(1, 1), (3, 400), (300, 300)])
@pytest.mark.parametrize("colour", ["white", "black", "pink"])
def test_blank_and_tiny_images_have_no_mitoses(detector, size, colour):
    assert detector.detect(PictureSource(Image.new("RGB", size, colour)), 0.23) == []


def test_no_batch_is_larger_than_asked(field):
    small, sizes = Detector(device="cpu", batch_size=2), []
    stem = small.networks.classifier.backbone.conv_stem
    stem.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    small.detect(field, 0.25)
    assert max(sizes) == 2


def test_a_print_resolution_is_not_a_pixel_size(detector, field):
    with pytest.raises(InputError, match=r"pixel size is 352\.8"):
        detector.detect(field, 352.8)


@pytest.mark.slow
def test_importing_does_not_start_cuda():
    script = """
import torch
def refuse(*_): raise SystemExit("CUDA was touched")
torch.cuda._lazy_init = refuse
import studyapp.vision.cards, studyapp.vision.training.train
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    mpp=st.sampled_from([0.12, 0.23, 0.25, 0.499]),
    corner=st.tuples(st.integers(-40, 80), st.integers(-40, 80)),
    size=st.tuples(st.integers(1, 60), st.integers(1, 60)),
)
def test_any_rectangle_is_a_cut_of_the_whole_resampled_image(mpp, corner, size):
    noise = np.random.default_rng(0).integers(0, 256, (90, 110, 3), dtype=np.uint8)
    picture = Image.fromarray(noise)
    view = Resampled(PictureSource(picture), mpp, 0.25)
    whole = view.read(0, 0, view.width, view.height)
    box = (0, 0, view.width * 0.25 / mpp, view.height * 0.25 / mpp)
    by_pillow = np.asarray(picture.resize((view.width, view.height), Image.Resampling.BICUBIC, box))
    assert np.abs(whole - by_pillow.astype(int)).mean() < 0.5
    mirrored = np.pad(whole, ((150, 150), (150, 150), (0, 0)), mode="symmetric").astype(int)
    expected = mirrored[150 + corner[1] :, 150 + corner[0] :][: size[1], : size[0]]
    assert np.abs(view.read(*corner, *size) - expected).max() <= 1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(0, 5)), unique=True))
def test_suppression_keeps_one_point_a_cell_whatever_the_order(rows):
    def kept(rows):
        return {rows[i] for i in suppress([r[:2] for r in rows], [r[2] for r in rows], 30)}

    survivors = kept(rows)
    assert survivors == kept(rows[::-1])
    for row in rows:
        near = [other for other in survivors if math.dist(row[:2], other[:2]) <= 30]
        assert near == [row] if row in survivors else any(other[2] >= row[2] for other in near)
