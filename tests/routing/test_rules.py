"""The parts that need no database: votes, sharing out, instances, scores and words."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyapp.analysis.matching.scoring import Counts
from studyapp.teams import comparators, scores, wording
from studyapp.teams.cross_validation import CrossValidation
from studyapp.teams.instances import Candidates, Instances, LabelledField, assign_folds
from studyapp.teams.one_member import OneMember
from studyapp.teams.routing_rules import Cell, Route

Y, N = True, False


@pytest.mark.parametrize(
    ("answers", "route", "wanted", "counts", "result"),
    [
        ([], Route.CLASSIFIER, 0, 0, N),
        ([], Route.READER, 1, 0, N),
        ([N, Y], Route.READER, 0, 1, N),
        ([], Route.VOTE, 2, 0, N),
        ([Y], Route.VOTE, 1, 1, Y),
        ([Y, N], Route.VOTE, 1, 2, N),
        ([Y, N, N], Route.VOTE, 0, 3, N),
        ([Y, Y, N, N], Route.VOTE, 0, 2, Y),
    ],
)
def test_a_cell_is_settled_by_one_answer_or_by_two_that_agree(
    answers, route, wanted, counts, result
):
    cell = Cell(route, 0.4, (), (), dict(enumerate(answers)))
    assert OneMember().standings([cell]) == [(result, counts, wanted, None, False)]


def need(route, chances, waits_for=frozenset()):
    return Cell(route, 0.4, chances, (), {}, waits_for)


def test_scarce_room_goes_where_it_gains_most_and_to_first_opinions():
    share_out = OneMember().share_out
    needs = [need("reader", [0.8, 0.9, 0]), need("reader", [0.5, 0.8, 0])]
    assert share_out(needs, [1, 5], None) == [(1, 0)]
    assert share_out([need("share", [0.99, 0.98, 0]), needs[0]], [1, 0], None) == [(1, 0)]
    votes = [need("vote", [0.6, 0.8, 0.7])] * 2
    assert sorted(row for row, _ in share_out(votes, [1, 1], None)) == [0, 1]


chance = st.floats(0.01, 1)
chances_of_all = st.tuples(chance, chance, chance, chance)
any_need = st.one_of(
    st.builds(need, st.sampled_from([Route.READER, Route.SHARE]), chances_of_all),
    st.builds(
        need, st.just(Route.VOTE), chances_of_all, st.frozensets(st.integers(0, 2), max_size=1)
    ),
)


@settings(max_examples=60)
@given(st.lists(any_need, max_size=8), st.lists(st.integers(0, 5), min_size=3, max_size=3))
def test_nobody_gets_more_than_their_room_or_a_cell_twice(needs, room):
    pairs = OneMember().share_out(needs, room, None)
    load = Counter(reader for _, reader in pairs)
    assert len(set(pairs)) == len(pairs) and all(load[n] <= room[n] for n in range(3))
    for row, cell in enumerate(needs):
        asked = {reader for own, reader in pairs if own == row}
        wanted = 1 + (cell.route == Route.VOTE) - len(cell.waits_for)
        assert len(asked) <= wanted and not asked & cell.waits_for
        free = {n for n in range(3) if load[n] < room[n]} - asked - cell.waits_for
        assert cell.route == Route.READER or len(asked) == wanted or not free


def field(case="a", truth=(), equivocal=(), marks=None, decisions=None):
    return LabelledField(0, case, 60, truth, equivocal, marks or {}, decisions or {})


def candidates(*xy, scores=None):
    scores = np.full(len(xy), 0.5) if scores is None else np.array(scores)
    return Candidates(np.reshape(xy, (-1, 2)).astype(float), scores, np.zeros((len(xy), 2)))


def test_instances_are_candidates_with_labels_and_only_the_answers_that_were_given():
    one = field(
        truth=[(100, 100), (900, 900)],
        equivocal=[(500, 100)],
        marks={0: [(105, 100), (500, 100), (900, 900)], 1: []},
        decisions={2: {(300.0, 100.0): True}},
    )
    found = candidates((100, 110), (140, 100), (300, 100), (500, 100))
    cells = Instances.of([one, field()], [found, candidates()], 4)
    assert cells.xy.tolist() == [[100, 110], [140, 100], [300, 100]]
    assert cells.labels.tolist() == [1, 0, 0]
    assert cells.answers.tolist() == [[1, 0, -1, -1], [0, 0, -1, -1], [0, 0, 1, -1]]


def test_the_best_reader_and_the_threshold_are_chosen_without_the_case_that_they_are_tried_on():
    cell, dust = (100, 100), (400, 100)
    fields = [
        field("a", [cell], marks={0: [cell], 1: [dust]}),
        field("b", [cell], marks={0: [dust], 1: [cell]}),
    ]
    found = [candidates(cell, dust, scores=[0.9, 0.7]), candidates(cell, dust, scores=[0.4, 0.2])]
    trial = CrossValidation(fields, Instances.of(fields, found, 2), {"a": 0, "b": 1})
    assert trial.best_reader() == {"a": Counts(0, 1, 1), "b": Counts(0, 1, 1)}
    assert trial.detector_alone() == {"a": Counts(1, 1, 0), "b": Counts(0, 0, 1)}
    assert trial.majority_of_three() == {}


def test_a_majority_needs_two_different_readers():
    marks = {0: [(100, 100), (400, 100), (402, 100)], 1: [(110, 100)], 2: [(700, 100)]}
    assert comparators.majority_marks(field(marks=marks), [0, 1, 2]) == [(105, 100)]
    assert comparators.majority_marks(field(marks={0: [], 1: [], 2: []}), [0, 1, 2]) == []


def test_cases_keep_their_folds_as_others_join():
    fields = [field(str(n), truth=[(0, 0)] * (n % 4)) for n in range(23)]
    before = assign_folds(fields[:10], {})
    after = assign_folds(fields, before)
    assert Counter(before.values()).keys() == set(range(5)) and before.items() <= after.items()


def test_the_interval_of_a_mean_is_students():
    errors = [0, 1, 2, 1, 0, 3, 1, 2, 0, 0]  # Mean 1, s² = 10/9, and t is 2.262.
    counts = {str(n): Counts(5, error + 1, 1) for n, error in enumerate(errors)}
    expected = {"value": 1, "low": 1 - 2.262 / 3, "high": 1 + 2.262 / 3}
    assert scores.estimate(scores.count_error, counts) == pytest.approx(expected, abs=1e-3)
    assert scores.estimate(scores.f1, counts)["value"] == pytest.approx(100 / 130)
    assert scores.difference(scores.f1, counts, counts) == {"value": 0, "low": None, "high": None}
    del counts["0"]
    assert scores.estimate(scores.f1, counts)["low"] is None


def test_intervals_of_f1_and_of_a_lead_hold_their_level_on_twelve_cases():
    random, covered = np.random.default_rng(0), []
    # Four true cells a case; recall .8 against .6, varying by case; one false mark in two cases.
    first, second = 6.4 / 7.7, 4.8 / 6.9
    for _ in range(1000):
        true, ease = random.poisson(4, 12), random.uniform(-0.2, 0.2, 12)
        ours, theirs = (
            {
                str(n): Counts(hits, random.poisson(0.5), true[n] - hits)
                for n, hits in enumerate(random.binomial(true, recall + ease))
            }
            for recall in (0.8, 0.6)
        )
        alone, lead = scores.estimate(scores.f1, ours), scores.difference(scores.f1, ours, theirs)
        covered.append(
            [alone["low"] <= first <= alone["high"], lead["low"] <= first - second <= lead["high"]]
        )
    assert all(0.92 <= share <= 0.98 for share in np.mean(covered, axis=0))


@pytest.mark.parametrize(
    ("detector", "headline"),
    [
        ((0.1, 0.02, 0.2), "The team beats the best single reader and the detector alone."),
        ((0.1, -0.02, 0.2), "The team is ahead, but has not been shown to win."),
        ((0, None, None), "The team does not win: the detector alone did at least as well."),
        ((-0.1, -0.3, 0.1), "The team does not win: the detector alone did at least as well."),
    ],
)
def test_the_page_says_plainly_when_the_team_does_not_win(detector, headline):
    leads = {"best_reader": (0.2, 0.1, 0.3), "detector": detector}
    rows = [
        {"key": key, "f1_lead": dict(zip(("value", "low", "high"), lead, strict=True))}
        for key, lead in leads.items()
    ]
    said = wording.conclusion({"rows": rows})
    assert said["headline"] == headline
