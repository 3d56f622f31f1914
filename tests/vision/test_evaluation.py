import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binom

from studyapp.analysis.matching.marks_to_truth import match_one_to_one
from studyapp.vision.calibration import fit_platt, fit_scale
from studyapp.vision.evaluation import Evaluation, ScoredImage

points = st.tuples(st.integers(0, 100), st.integers(0, 100))


def test_a_worked_example():
    # At 0.25 µm per pixel the radii are 30 and 60 px. Two proposals share the first mitosis, the
    # third is 40 px from the second, and nothing is near the last.
    proposals = [(0, 30, 0.9), (5, 0, 0.8), (240, 0, 0.7), (900, 900, 0.2)]
    images = [ScoredImage("a", 0.25, proposals, [(0, 0), (200, 0), (500, 500)])]
    near, far = Evaluation(images, 7.5).at(0.7), Evaluation(images, 15).at(0.2)
    assert (near.tp, near.fp, near.fn, near.f1.value) == (1, 2, 2, pytest.approx(1 / 3))
    assert (far.precision.value, far.recall.value) == (0.5, pytest.approx(2 / 3))
    assert far.f1.low is None, "one image gives no interval"


def test_nothing_over_nothing_is_undefined():
    scores = Evaluation([ScoredImage("a", 0.25, [], [(1, 1)])], 7.5).at(0.5)
    assert (scores.precision.value, scores.recall.value) == (None, 0)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(points, st.integers(1, 4)), max_size=8), st.lists(points, max_size=6))
def test_each_point_of_the_curve_is_a_fresh_match(proposals, truths):
    image = ScoredImage("a", 0.25, [(*xy, score) for xy, score in proposals], truths)
    curve = Evaluation([image], 7.5).curve()
    assert set(curve[0]) == {score for _, score in proposals}
    for threshold, tp, fp in zip(*curve, strict=True):
        shown = [xy for xy, score in proposals if score >= threshold]
        assert (tp, tp + fp) == (len(match_one_to_one(shown, truths, 30)), len(shown))


def test_the_interval_resamples_cases_and_not_their_images():
    images = [
        ScoredImage(f"case {case}", 0.25, [(0, 0, 1)] * (case < 20), [(0, 0)])
        for case in range(40)
        for _ in range(10)
    ]
    recall = Evaluation(images, 7.5).at(0.5).recall
    expected = binom.ppf([0.025, 0.975], 40, 0.5) / 40
    assert [recall.low, recall.high] == pytest.approx(expected, abs=0.026)


def test_a_proposal_on_an_equivocal_cell_is_neither_a_hit_nor_a_false_alarm():
    # A cell takes one proposal, so the second on the equivocal cell is false.
    proposals = [(200, 0, 0.9), (0, 0, 0.8), (205, 0, 0.7), (900, 0, 0.6)]
    evaluation = Evaluation([ScoredImage("a", 0.25, proposals, [(0, 0)], [(200, 0)])], 7.5)
    counts = [(s.tp, s.fp, s.fn) for s in map(evaluation.at, (0.9, 0.8, 0.7, 0.6))]
    assert counts == [(0, 0, 1), (1, 0, 0), (1, 1, 0), (1, 2, 0)]


def simulated(random, count):
    """Logits, and hits whose probability follows a known line."""
    logits = random.normal(-2, 3, count)
    return logits, random.random(count) < expit(0.9 * logits - 1)


def field_of(logits, hits, **options):
    places = [(100.0 * index, 0.0) for index in range(len(logits))]
    proposals = [(*place, value) for place, value in zip(places, logits, strict=True)]
    truths = [place for place, hit in zip(places, hits, strict=True) if hit]
    return ScoredImage("a", 0.25, proposals, truths, **options)


def fields_of(logits, hits):
    return [field_of(logits[at : at + 10], hits[at : at + 10]) for at in range(0, len(hits), 10)]


def raw_thresholds(images):
    (slope, offset), thresholds = fit_scale(images)
    return (logit(thresholds) - offset) / slope


def f1_at(bars, logits, hits):
    shown = logits >= np.reshape(bars, (-1, 1))
    return 2 * (hits & shown).sum(1) / (hits.sum() + shown.sum(1))


def test_calibration_recovers_a_known_line_and_medium_is_at_the_top_of_f1():
    logits, hits = simulated(np.random.default_rng(0), 3000)
    assert fit_platt(logits, hits) == pytest.approx((0.9, -1), abs=0.1)
    bars = raw_thresholds(fields_of(logits, hits))
    assert f1_at(bars[2], logits, hits) > f1_at(logits, logits, hits).max() - 0.01
    assert (np.diff(bars) < 0).all()


def test_medium_moves_less_between_samples_than_the_peak_of_f1_does():
    random, medium, peak = np.random.default_rng(0), [], []
    for _ in range(25):
        logits, hits = simulated(random, 200)
        medium.append(raw_thresholds(fields_of(logits, hits))[2])
        peak.append(logits[f1_at(logits, logits, hits).argmax()])
    assert np.std(medium) < 0.7 * np.std(peak)


def test_the_highest_sensitivity_has_room_for_mitoses_that_score_lower():
    logits, hits = simulated(np.random.default_rng(0), 1000)
    highest = raw_thresholds(fields_of(logits, hits))[4]
    assert (logits[hits] >= highest).mean() >= 0.97
    assert (logits[hits] - 3.9 >= highest).mean() >= 0.9


def test_the_highest_sensitivity_follows_a_few_very_hard_mitoses():
    logits, hits = np.array([4.0] * 19 + [-3] + [-2] * 100), [True] * 20 + [False] * 100
    assert -4 < raw_thresholds([field_of(logits, hits)])[4] < -3


def test_beside_fields_patches_move_the_highest_sensitivity_alone():
    fields = fields_of(*simulated(np.random.default_rng(0), 300))
    patches = [field_of([-3.0], [True], is_patch=True)] * 50
    alone, together = raw_thresholds(fields), raw_thresholds(fields + patches)
    assert together[:4] == pytest.approx(alone[:4]) and together[4] < min(alone[4], -3)


def test_thresholds_stay_apart_when_validation_is_perfect():
    thresholds = fit_scale([field_of([4.0, -4.0], [True, False])]).thresholds
    assert 0.45 < thresholds[2] < 0.5
    assert (np.diff(thresholds) < -0.05).all()
