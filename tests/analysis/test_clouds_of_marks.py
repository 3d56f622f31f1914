"""Many readers' marks on one cell or two near ones, with double clicks, against plain loops."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fclusterdata

from studyapp.analysis.matching import joining
from studyapp.analysis.matching.cell_map import map_cells
from studyapp.analysis.matching.mark_cluster import MarkCluster
from studyapp.analysis.matching.marks_to_cells import components, nearby_marks
from tests.analysis import reference
from tests.analysis.test_invariants import RADIUS, crowded_study, tally_groups


@pytest.mark.parametrize("apart_px", [0, 15, 45, 65, 300])
@pytest.mark.parametrize("limits", [{"FEW_PAIRS": 10**6}, {"FEW_PAIRS": 0, "_MOST_MARKS": 400}])
def test_each_groups_vote_on_two_clouds_is_that_of_plain_loops(apart_px, limits, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(joining, name, value)
    rng, readers = np.random.default_rng(apart_px), 16
    centres = np.array([[0, 0], [apart_px, 0], [0, 0]])
    cell, owner = np.nonzero(rng.random((3, readers)) < [[0.9], [0.4], [0.15]])
    xy = centres[cell] + rng.normal(0, 9, (len(cell), 2))
    members = rng.random((60, readers)) < rng.uniform(0.1, 1, (60, 1))
    needed = rng.integers(1, members.sum(axis=1) // 2 + 2)
    parts = [MarkCluster(xy[n], owner[n], RADIUS) for n in nearby_marks(xy, owner, RADIUS)]
    votes = [part.vote(members, needed) for part in parts]
    for group, chosen in enumerate(members):
        ours = [at for one in votes for at in one.xy[group, one.present[group]].tolist()]
        marks = [list(map(tuple, xy[owner == reader])) for reader in np.flatnonzero(chosen)]
        plain = reference.vote(marks, RADIUS, needed[group])
        np.testing.assert_allclose(sorted(ours), sorted(plain))


@pytest.mark.parametrize("seed", range(4))
def test_marks_at_equal_distances_join_alike_in_one_group_and_among_many(seed, monkeypatch):
    monkeypatch.setattr(joining, "FEW_PAIRS", 800)  # More than one group has.
    rng = np.random.default_rng(seed)
    cluster = MarkCluster(rng.integers(0, 9, (40, 2)) * 10.0, rng.integers(0, 25, 40), RADIUS)
    present = rng.random((50, 40)) < rng.uniform(0.2, 1, (50, 1))
    for own, labels in zip(present, cluster.labels(present), strict=True):
        alone = cluster.labels(own[None])[0]
        assert (pd.factorize(alone[own])[0] == pd.factorize(labels[own])[0]).all()


@pytest.mark.parametrize("rule", ["any", "one_to_one"])
@pytest.mark.parametrize("needed", [None, 1])
def test_double_clicks_on_lone_cells_count_as_in_plain_loops(rule, needed):
    data, rng = crowded_study(0, readers=4), np.random.default_rng(0)
    # Four cells an image: true or false, and proposed or not.
    cells = pd.DataFrame({"image": np.repeat(list("abc"), 4), "x": [0, 300, 600, 900] * 3, "y": 0})
    marks = data.readings.reset_index(names="reading").merge(cells)
    marks = marks.loc[marks.index.repeat(rng.integers(0, 4, len(marks)))]
    data = replace(
        data,
        truth=cells[cells["x"] < 500],
        ai=cells[cells["x"] % 600 == 0].assign(score=0.6),
        marks=marks.assign(y=rng.uniform(0, 9, len(marks))),
    )
    assert not map_cells(data, [data.readings[data.readings["stage"] == 1]]).ambiguous
    groups = [g for k in (1, 2, 3) for g in combinations(data.reader_names, k)]
    counts, plain = tally_groups(data, groups, rule, needed), reference.PlainStudy(data)
    for number, group in enumerate(groups):
        ours = {name: count[number] for name, count in counts.items() if count[number]}
        assert ours == +plain.count_group(group, rule, needed)


@pytest.mark.parametrize("side_px", [50, 400, 3000])
def test_points_fall_into_the_pieces_of_single_linkage(side_px):
    xy = np.random.default_rng(side_px).uniform(0, side_px, (60, 2))
    piece = fclusterdata(xy, RADIUS, "distance")
    expected = sorted(np.flatnonzero(piece == number).tolist() for number in set(piece))
    assert [part.tolist() for part in components(xy, RADIUS)] == expected
