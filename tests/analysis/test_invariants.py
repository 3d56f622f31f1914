"""What must hold of any vote and any score, on crowded images where cells and clicks overlap."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from studyapp.analysis.data import Settings, StudyData
from studyapp.analysis.matching.cell_map import map_cells
from studyapp.analysis.matching.mark_cluster import MarkCluster
from studyapp.analysis.matching.marks_to_cells import clusters, nearby_marks
from studyapp.analysis.matching.marks_to_truth import PointSets, match_points
from studyapp.analysis.matching.scoring import compare
from studyapp.analysis.measures.rates import correctness
from studyapp.analysis.measures.reliance_rair_rsr import reliance
from studyapp.analysis.voting.majority_vote import count_votes
from tests.analysis import reference

RADIUS = 60
quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
# A coarse grid, so that equal distances, equal places and exactly the radius are all common.
point = st.tuples(st.integers(0, 8), st.integers(0, 3)).map(lambda p: (20.0 * p[0], 20.0 * p[1]))
points = st.lists(point, max_size=4)
panels = st.lists(points, min_size=1, max_size=6).filter(any)


def flat(panel):
    owner = np.repeat(np.arange(len(panel)), [len(own) for own in panel])
    return np.array([at for own in panel for at in own]), owner


def voted(panel, members=None, needed=None):
    members = np.ones(len(panel), bool) if members is None else np.array(members)
    needed = np.array([needed or members.sum() // 2 + 1])
    xy, owner = flat(panel)
    parts = (MarkCluster(xy[part], owner[part], RADIUS) for part in nearby_marks(xy, owner, RADIUS))
    layers = (crowd.vote(members[None], needed) for crowd in parts)
    return sorted(tuple(at) for one in layers for at in one.xy[one.present].round(6).tolist())


def crowded_study(seed, readers=5):
    rng = np.random.default_rng(seed)
    names, images = [f"r{n}" for n in range(readers)], ["a", "b", "c"]
    cells = {image: rng.uniform(0, 260, (4, 2)) for image in images}

    def near(image, share, spread):
        chosen = np.tile(cells[image], (2, 1))[rng.random(8) < np.repeat([share, 0.1], 4)]
        return chosen + rng.normal(0, spread, chosen.shape)

    def table(share, spread):
        rows = [(image, *at) for image in images for at in near(image, share, spread)]
        return pd.DataFrame(rows, columns=["image", "x", "y"])

    bars = [0.2, 0.5, 0.8, np.inf]
    readings = pd.DataFrame(
        {"reader": name, "stage": stage, "image": image, "ai_threshold": rng.choice(bars)}
        for name in names
        for stage in (1, 2)
        for image in images
        if rng.random() < 0.97
    )
    marks = pd.DataFrame(
        [(n, *who, *at) for n, *who, _ in readings.itertuples() for at in near(who[2], 0.6, 15)],
        columns=["reading", "reader", "stage", "image", "x", "y"],
    )
    ai = table(0.6, 10)
    return StudyData(
        Settings(),
        pd.DataFrame({"image": images, "case": ["A", "A", "B"], "mpp": [0.25, 0.5, 0.25]}),
        table(0.5, 1),
        ai.assign(score=rng.random(len(ai))),
        pd.DataFrame({"reader": names}),
        readings,
        marks,
        pd.DataFrame(),
        pd.DataFrame(),
    )


def tally_groups(data, groups, rule, needed=None):
    sets = [data.readings[data.readings["stage"] == stage] for stage in (1, 2)]
    cell_map = map_cells(data, sets, data.grid(sets[1], sets[1]["ai_threshold"], np.inf))
    members = np.array([[name in group for name in data.reader_names] for group in groups])
    counts = count_votes(
        cell_map, members, data.case_of_image, rule, needed and np.full(len(groups), needed)
    )
    return {name: count.sum(axis=1) for name, count in counts.items()}


@quick
@given(
    st.integers(0, 10**6),
    st.sampled_from(["any", "one_to_one"]),
    st.sampled_from([None, None, 1, 2]),
)
def test_the_matrices_count_what_plain_loops_count(seed, rule, needed):
    data = crowded_study(seed)
    groups = [g for k in (1, 2, 3, 5) for g in combinations(data.reader_names, k)]
    counts, plain = tally_groups(data, groups, rule, needed), reference.PlainStudy(data)
    for number, group in enumerate(groups):
        ours = {name: count[number] for name, count in counts.items() if count[number]}
        assert ours == +plain.count_group(group, rule, needed)


def test_so_do_they_in_batches_and_with_more_marks_on_a_cell_than_bits_in_a_word(monkeypatch):
    monkeypatch.setattr("studyapp.analysis.voting.majority_vote._DISTANCES_AT_ONCE", 2**15)
    data = crowded_study(1, readers=90)
    groups = [data.reader_names[start::9] for start in range(9)] + [data.reader_names[:31]]
    counts, plain = tally_groups(data, groups, "one_to_one"), reference.PlainStudy(data)
    for number, group in enumerate(groups):
        ours = {name: count[number] for name, count in counts.items() if count[number]}
        assert ours == +plain.count_group(group, "one_to_one")


@settings(quick, max_examples=20)
@given(st.integers(0, 10**6))
def test_a_group_of_one_scores_as_that_reader_does(seed):
    data = crowded_study(seed)
    counts, plain = tally_groups(data, [["r0"]], "one_to_one"), reference.PlainStudy(data)
    scored = [
        compare(plain.marks["r0", 1, image], plain.truths[image], radius).counts
        for image, radius in plain.radius.items()
        if all(("r0", stage, image) in plain.threshold for stage in (1, 2))
    ]
    for name in ("tp", "fp", "fn"):
        assert counts[f"{name}0"][0] == sum(getattr(one, name) for one in scored)


@settings(quick, max_examples=300)
@given(panels, st.randoms(), st.sampled_from([None, 1]))
def test_a_vote_does_not_depend_on_names_or_order(panel, random, needed):
    shuffled = [random.sample(own, len(own)) for own in random.sample(panel, len(panel))]
    assert voted(shuffled, needed=needed) == voted(panel, needed=needed)


@quick
@given(panels, panels)
def test_a_vote_does_not_depend_on_anyone_outside_the_group(panel, others):
    assert voted(panel + others, [True] * len(panel) + [False] * len(others)) == voted(panel)


@quick
@given(panels)
def test_a_reader_has_one_vote_and_marks_do_not_chain(panel):
    xy, owner = flat(panel)
    found = clusters(xy, owner, RADIUS)
    assert sorted(np.concatenate(found)) == list(range(len(xy)))
    for cluster in found:
        assert len(set(owner[cluster])) == len(cluster)
        assert pdist(xy[cluster]).max(initial=0) <= RADIUS


@quick
@given(points.filter(lambda p: p and pdist(p).min(initial=99) > RADIUS / 3), st.integers(1, 4))
def test_more_than_half_win_and_a_tie_loses(marks, half):
    assert voted([marks] * half + [[]] * half) == []
    assert voted([marks] * (half + 1) + [[]] * half) == sorted(marks)


@quick
@given(st.lists(st.tuples(st.floats(0, 12), st.floats(0, 12)), min_size=4, max_size=12))
def test_a_double_click_does_not_split_a_cells_votes(clicks):
    panel = [clicks[:2], *([click] for click in clicks[2:])]
    assert len(voted(panel, needed=len(panel))) == 1


@settings(quick, max_examples=200)
@given(points, points)
def test_one_to_one_pairs_as_many_as_any_assignment_could(marks, truths):
    layers = [
        PointSets(np.reshape(p, (1, -1, 2)), np.ones((1, len(p)), bool)) for p in (marks, truths)
    ]
    hits, found = match_points(*layers, RADIUS, "one_to_one")
    assert hits.sum() == found.sum() == len(reference.match(marks, truths, RADIUS, "one_to_one")[0])


@quick
@given(
    st.floats(0.1, 1), st.sampled_from([(1, 0), (0.6, 0.8)]), st.sampled_from(["any", "one_to_one"])
)
def test_the_radius_is_inclusive_at_any_pixel_size(mpp, direction, rule):
    truth = PointSets(np.zeros((1, 1, 2)), np.ones((1, 1), bool))
    for micrometres, is_hit in ((15, True), (15.001, False)):
        mark = PointSets(np.array([[direction]]) * micrometres / mpp, truth.present)
        assert match_points(mark, truth, 15 / mpp, rule)[0].item() is is_hit


def test_a_mean_can_hit_a_truth_that_none_of_its_marks_is_near():
    data = crowded_study(0, readers=2)
    first = data.readings[(data.readings["stage"] == 1) & (data.readings["image"] == "a")]
    marks = first.reset_index(names="reading").assign(x=[71.0, 129.0], y=157.0)
    truth = pd.DataFrame({"image": ["a"], "x": [100.0], "y": [100.0]})
    data = StudyData(**{**vars(data), "marks": marks, "truth": truth})
    counts = tally_groups(data, [["r0"], ["r1"], ["r0", "r1"]], "one_to_one")
    assert list(counts["tp0"]) == [0, 0, 1]


@pytest.mark.parametrize("misses", [0, 2])
def test_nothing_over_nothing_is_undefined(misses):
    zero = np.zeros(1)
    scores = correctness({"tp0": zero, "fp0": zero, "found0": zero, "fn0": zero + misses}, 0)
    assert np.isnan(scores["precision"].value).all()
    for name in ("recall", "f1"):
        assert scores[name].value == pytest.approx([0 if misses else np.nan], nan_ok=True)
    rows = (
        f"{kind}_{side}" for kind in ("cair", "under", "csr", "over") for side in ("pos", "neg")
    )
    assert np.isnan([rate.value for rate in reliance(dict.fromkeys(rows, zero)).values()]).all()
