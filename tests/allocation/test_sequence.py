import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from allocation.assignment import Limits
from allocation.errors import AllocationError
from allocation.goal import Goal
from allocation.members import CLASSIFIER, MISSING
from allocation.scoring import f1_of
from allocation.sequence.answer_model import AnswerModel
from allocation.sequence.kernel import KernelRidge
from allocation.sequence.planning import worth_of_asking
from allocation.sequence.policy import Policy
from allocation.team import Team

TRAINED = 400


def votes(instances, experts, classes=2, signal=1.0, seed=0):
    """The last class is rare. Later experts are worse, and all err more on hard instances."""
    random = np.random.default_rng(seed)
    shares = np.r_[np.full(classes - 1, 4.0), 1]
    labels = random.choice(classes, instances, p=shares / shares.sum())
    features = random.normal(size=(instances, classes + 2))
    features[np.arange(instances), labels] += signal
    odds = np.linspace(2.6, 1.6, experts) + random.normal(size=(instances, 1))
    wrong = (labels[:, None] + random.integers(1, classes, (instances, experts))) % classes
    answers = np.where(random.random(odds.shape) < expit(odds), labels[:, None], wrong)
    return features, labels, answers


@cache
def trained(experts, classes, signal=1.0):
    """A team, and instances that it has not seen."""
    data = votes(TRAINED + 2000, experts, classes, signal)
    return Team().fit(*(part[:TRAINED] for part in data)), [part[TRAINED:] for part in data]


@st.composite
def situations(draw):
    experts, classes = draw(st.sampled_from([(3, 2), (4, 8)]))
    team, (features, _, answers) = trained(experts, classes)
    random = np.random.default_rng(draw(st.integers(0, 999)))
    rows = random.choice(len(features), draw(st.integers(1, 25)))
    hidden = random.random((len(rows), experts)) < draw(st.sampled_from([0, 0.4]))
    each = {"min_size": experts, "max_size": experts}
    limits = Limits(
        capacity=draw(st.lists(st.none() | st.integers(0, 9), **each)),
        cost=draw(st.lists(st.sampled_from([0, 0.05]), **each)),
        absent=draw(st.sets(st.integers(0, experts - 1), max_size=1)),
    )
    team = team.with_budget(draw(st.sampled_from([0, 0.3, 1, 1.7, 4])), price=0)
    return team, features[rows], np.where(hidden, MISSING, answers[rows]), limits


def assert_within(asked, team, limits):
    assert asked.sum() <= team.goal.budget * len(asked) + 1e-9
    assert not asked[:, list(limits.absent)].any()
    for count, capacity in zip(asked.sum(axis=0), limits.capacity, strict=True):
        assert capacity is None or count <= capacity


@settings(max_examples=25, deadline=None)
@given(situations())
def test_the_budget_capacities_and_absences_hold(situation):
    team, features, answers, limits = situation
    asked = team.consult(features, answers, limits).asked
    assert_within(asked, team, limits)
    assert not (asked & (answers == MISSING)).any()
    members = team.route(features, limits)
    assert_within(members[:, None] == 1 + np.arange(answers.shape[1]), team, limits)


@settings(max_examples=20, deadline=None)
@given(situations())
def test_no_decision_depends_on_an_answer_that_was_not_asked_for(situation):
    team, features, answers, limits = situation
    done = team.consult(features, answers, limits)
    others = np.where(answers == MISSING, MISSING, (answers + 1) % team.classes)
    for unasked in (others, MISSING):
        again = team.consult(features, np.where(done.asked, answers, unasked), limits)
        assert (again.decided == done.decided).all()
        assert (again.asked == done.asked).all()


def test_asking_step_by_step_comes_to_what_predict_decides():
    team, (features, _, answers) = trained(3, 2)
    features, answers, limits = features[:300], answers[:300], Limits(capacity=[120, None, None])
    known, members = np.full_like(answers, MISSING), team.route(features, limits)
    done = team.consult(features, answers, limits)
    assert (members == done.first).all()
    while members.any():
        known = np.where(members[:, None] == [1, 2, 3], answers, known)
        members = team.ask_next(features, known, limits)
    assert ((known != MISSING) == done.asked).all()
    assert done.asked[:, 0].sum() == 120
    assert done.reads.max() > 1
    assert (team.predict(features, known, limits) == done.decided).all()


def independent_experts(accuracies, prior):
    coefficients = np.zeros((5, len(accuracies), 2))
    coefficients[0] = np.log(np.divide(accuracies, np.subtract(1, accuracies)))[:, None]
    return AnswerModel(np.log([1 - prior, prior]), np.zeros(2), coefficients, 1 - np.eye(2))


def worth(model, price, cap=None):
    none, everyone = np.full((1, model.experts), MISSING), np.ones((1, model.experts), bool)
    scores, prices = np.zeros((1, 4 + model.experts)), np.full(model.experts, price)
    return worth_of_asking(model, np.ones(2), scores, none, prices, everyone, ~everyone[0], cap)[0]


def test_a_read_is_valued_with_the_reads_that_may_follow_it():
    # At 9 to 1, no one answer that is 80% right changes the call. Two that agree do: they gain
    # .1 × .64 − .9 × .04, and the second is asked after the .1 × .8 + .9 × .2 of first yeses.
    assert worth(independent_experts([0.8], 0.1), 0.01) == pytest.approx([-0.01], abs=1e-6)
    expected = 0.028 - 0.01 * 1.26
    assert worth(independent_experts([0.8] * 2, 0.1), 0.01) == pytest.approx([expected] * 2, 1e-4)
    # At evens, the majority of three is right .896 of the time, in 2 + 2 × .8 × .2 reads.
    expected = 0.896 - 0.5 - 0.01 * 2.32
    assert worth(independent_experts([0.8] * 3, 0.5), 0.01) == pytest.approx([expected] * 3, 1e-4)


def test_no_plan_counts_on_a_read_past_the_cap():
    # At evens, a second answer can only tie with the first, so two reads are worth just one.
    for cap in (1, 2):
        found = worth(independent_experts([0.8] * 3, 0.5), 0.01, cap)
        assert found == pytest.approx([0.8 - 0.5 - 0.01] * 3, 1e-4)


def test_no_instance_gets_more_reads_than_the_cap():
    team, (features, _, answers) = trained(3, 2)
    policy, scores = team.policy.with_budget(3, price=0), team.scores(features)
    assert policy.consult(scores, answers).reads.max() == 3
    capped = replace(policy, goal=replace(policy.goal, cap=2))
    assert Policy.from_json(capped.to_json()).consult(scores, answers).reads.max() == 2


def test_answers_are_combined_by_bayes_rule():
    beliefs = independent_experts([0.8, 0.9, 0.6], 0.25).beliefs(
        np.zeros((1, 7)), np.array([[1, MISSING, 0]])
    )
    yes, no = 0.25 * 0.8 * 0.4, 0.75 * 0.2 * 0.6
    assert beliefs.sum(axis=0)[1, 0] == pytest.approx(yes / (yes + no))


def test_experts_who_err_together_count_for_less_than_independent_ones():
    random = np.random.default_rng(0)
    labels, scores, agreed = (
        random.integers(2, size=2000),
        np.zeros((2000, 7)),
        np.ones((1, 3), int),
    )

    def after_three_yeses(draws):
        answers = labels[:, None] ^ (random.random((2000, draws)) < np.full(3, 0.2))
        return AnswerModel.fit(scores, labels, answers, 2).beliefs(scores[:1], agreed).sum(0)[1, 0]

    assert after_three_yeses(draws=3) == pytest.approx(0.8**3 / (0.8**3 + 0.2**3), abs=0.01)
    assert after_three_yeses(draws=1) == pytest.approx(0.8, abs=0.04)


def test_a_folds_scores_are_a_plain_kernel_ridge_of_the_other_folds(monkeypatch):
    monkeypatch.setattr("allocation.sequence.kernel._RIDGES", [2])
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(60, 4)), random.normal(size=(60, 2))
    folds = np.arange(60) % 3
    scorer, scores = KernelRidge(features.astype(np.float32), folds, 0).fit([targets])
    z = (features - features.mean(axis=0)) / features.std(axis=0) / 2
    kernel = np.exp(-np.square(z[:, None] - z).sum(axis=2) / 2) + z @ z.T / 4
    for seen, found in ((folds != 1, scores), (folds >= 0, scorer.scores(features))):
        weights = np.linalg.solve(kernel[seen][:, seen] + 2 * np.eye(seen.sum()), targets[seen])
        np.testing.assert_allclose(found[1::3], kernel[1::3, seen] @ weights, atol=0.005)


def test_features_that_only_name_the_case_teach_nothing():
    random, cases = np.random.default_rng(0), np.arange(300) // 10
    features = random.normal(size=(60, 40)).repeat(10, axis=0)
    labels = (cases % 2).astype(int)
    team = Team().fit(features[:300], labels, labels[:, None], groups=cases)
    assert np.mean(team.route(features[300:]) == CLASSIFIER) == 0
    assert abs(team.class_probabilities(features[300:]) - 0.5).mean() < 0.15


@pytest.mark.parametrize(("signal", "least_lead"), [(0, -0.005), (1.5, 0.03)])
def test_the_team_matches_the_best_expert_without_features_and_beats_them_with(signal, least_lead):
    team, (features, labels, answers) = trained(3, 2, signal)
    best = max(f1_of(column, labels, 1) for column in answers.T)
    assert f1_of(team.predict(features, answers), labels, 1) > best + least_lead


def test_a_larger_budget_buys_a_higher_f1():
    team, (features, labels, answers) = trained(3, 2)
    scores = [
        f1_of(team.with_budget(budget).predict(features, answers), labels, 1)
        for budget in (0, 0.5, 1.5)
    ]
    assert scores[0] + 0.1 < scores[1] < scores[2] - 0.03


def test_a_costly_expert_is_passed_over():
    team, (features, _, answers) = trained(3, 2)
    usual, dear = (
        team.consult(features, answers, Limits(cost=[cost, 0, 0])).asked.mean(axis=0)
        for cost in (0, 2)
    )
    assert usual[0] > 0.3
    assert dear[0] == 0
    assert dear[1:].sum() > usual[1:].sum()


@pytest.mark.parametrize(
    ("counts", "goal", "expected"),
    [
        ([10, 90], Goal(), ("f1", 0)),
        ([55, 45], Goal(), ("accuracy", None)),
        ([55, 45], Goal("f1"), ("f1", 1)),
        ([10, 90], Goal("accuracy"), ("accuracy", None)),
        ([10, 90], Goal(target=1), ("f1", 1)),
        ([80, 10, 11], Goal(), ("accuracy", None)),
        ([80, 5, 0, 30], Goal(), ("f1", 1)),
        ([9], Goal("f1", 1), ("accuracy", None)),
    ],
)
def test_the_aim_is_f1_where_one_class_is_rare(counts, goal, expected):
    settled = goal.settled(np.repeat(np.arange(len(counts)), counts))
    assert (settled.aim, settled.target) == expected


def test_the_rare_class_is_called_from_half_the_teams_f1_or_for_accuracy_from_a_half():
    by_f1, (features, _, _) = trained(3, 2)
    seen, labels, answers = (part[:TRAINED] for part in votes(TRAINED + 2000, 3))
    by_accuracy = Team(aim="accuracy").fit(seen, labels, answers)
    half = f1_of(by_f1.predict(seen, answers), labels, 1) / 2
    for team, cut in ((by_f1, half), (by_accuracy, 0.5)):
        called = team.class_probabilities(features)[team.classify(features) == 1, 1]
        assert called.min() == pytest.approx(cut, abs=0.025)


@pytest.mark.slow
def test_thirty_experts_who_each_answered_a_tenth_make_a_team():
    features, labels, answers = votes(3000, 30, classes=3)
    sparse = np.where(np.random.default_rng(1).random(answers.shape) < 0.1, answers, MISSING)
    team = Team(aim="accuracy").fit(features[:1000], labels[:1000], sparse[:1000])
    right = team.predict(features[1000:], answers[1000:]) == labels[1000:]
    assert right.mean() > (answers == labels[:, None]).mean()


@pytest.mark.slow
def test_a_stored_policy_asks_the_same_without_pytorch():
    team, (features, _, _) = trained(3, 2)
    scores = team.scores(features[:50])
    program = (
        "import json, sys; from allocation.sequence.policy import Policy;"
        "policy, scores = json.load(sys.stdin);"
        "print(Policy.from_json(policy).next_reads(scores).tolist(), 'torch' in sys.modules)"
    )
    stored = json.dumps([team.policy.to_json(), scores.tolist()])
    printed = subprocess.check_output([sys.executable, "-c", program], input=stored, text=True)
    assert printed.strip() == f"{team.policy.next_reads(scores).tolist()} False"


def test_a_saved_team_keeps_its_goal_and_its_decisions(tmp_path):
    team, (features, _, answers) = trained(3, 2)
    team = team.with_budget(np.int64(2), price=0.05)
    team.save(tmp_path)
    loaded = Team.load(tmp_path)
    assert loaded.goal == Goal("f1", 1, 2, 0.05)
    assert (loaded.consult(features, answers).asked == team.consult(features, answers).asked).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda _: Team(aim="auc"), 'no aim "auc"'),
        (lambda _: Team(budget=-1), "budget must be a number from 0"),
        (lambda _: Team(price=np.nan), "price must be a number from 0"),
        (lambda _: Team(cap=1.5), "cap must be a whole number from 1"),
        (lambda _: Team("hemmer", budget=2), "Only the default"),
        (lambda _: Team(target=2).fit([[0], [1]], [0, 1], [[0], [1]]), "class from 0 to 1"),
        (lambda team: team.predict(np.zeros((1, 4)), [[0, 0]]), "3 experts, not 2"),
        (lambda team: team.predict(np.zeros((1, 4)), [[0, 2, 0]]), "Class 2 occurs"),
        (lambda team: Policy.decide(team.policy, [[0, 0]]), "needs the 7 scores"),
    ],
)
def test_a_mistaken_goal_or_answer_is_refused(attempt, message):
    with pytest.raises(AllocationError, match=message):
        attempt(trained(3, 2)[0])
