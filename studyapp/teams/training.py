"""Fits the teams of a cross-validation. Only workers import this."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from allocation.members import CLASSIFIER, MISSING
from allocation.sequence.policy import Policy
from allocation.team import Team
from studyapp.analysis.data import Array
from studyapp.teams.cross_validation import BASELINES, TEAM, CrossValidation, Routing
from studyapp.teams.in_sequence import CLASS_SCORES
from studyapp.teams.instances import FOLDS
from studyapp.teams.points import BUDGETS, MOST_READS_OF_A_CELL, USUAL_BUDGET
from studyapp.teams.report import Trial
from studyapp.vision.devices import choose_device

STEPS = FOLDS + 1 + len(BUDGETS)
BASELINE_STEPS = FOLDS * len(BASELINES)
Step = Callable[[], None]


def _fold_folder(folder: Path, fold: int) -> Path:
    return folder / f"fold-{fold}"


def load_team(folder: Path) -> Team:
    return Team.load(folder / "whole", choose_device())


def _fit(cv: CrossValidation, method: str, rows: Array, after: Step) -> Team:
    if method == TEAM:
        # With no least price, the budget alone says how much is asked.
        team = Team(classes=2, aim="f1", target=1, price=0, cap=MOST_READS_OF_A_CELL)
    else:
        team = Team(method, classes=2, device=choose_device())
    cells = cv.instances
    team.fit(cells.features[rows], cells.labels[rows], cells.answers[rows], groups=cv.cases[rows])
    after()
    return team


def _fit_folds(cv: CrossValidation, method: str, after_each: Step) -> list[Team]:
    return [_fit(cv, method, cv.folds != fold, after_each) for fold in range(FOLDS)]


def train(cv: CrossValidation, folder: Path, after_each: Step) -> Trial:
    """Cross-validates the team at each budget, and saves that of all the cases and of each fold.

    The next version and the baselines are compared with the folds' teams.
    """
    teams = _fit_folds(cv, TEAM, after_each)
    for fold, team in enumerate(teams):
        team.save(_fold_folder(folder, fold))
    _fit(cv, TEAM, np.ones(len(cv.folds), bool), after_each).save(folder / "whole")
    cv.save(folder)
    answers, curve = cv.instances.answers, dict[float, Routing]()
    scores = np.zeros((len(answers), CLASS_SCORES + answers.shape[1]), np.float32)
    classified = np.zeros(len(answers), np.int64)
    chances = np.zeros((len(answers), 1 + answers.shape[1]))
    for fold, team in enumerate(teams):
        if (tested := cv.tested(fold)).any():
            scores[tested] = own = team.scores(cv.instances.features[tested])
            classified[tested] = team.policy.decide(own)
            chances[tested] = team.policy.model.chances(own)
    for budget in BUDGETS:
        policies = [team.policy.with_budget(budget) for team in teams]
        routing = _held_out(cv, policies, scores, answers)
        after_each()
        repeats = bool(curve) and np.array_equal(routing.reads, curve[max(curve)].reads)
        if budget == USUAL_BUDGET or not repeats:
            curve[budget] = routing
    return Trial(curve, classified, chances)


def try_baselines(cv: CrossValidation, after_each: Step) -> dict[str, Routing]:
    cells = cv.instances
    return {
        method: _held_out(cv, _fit_folds(cv, method, after_each), cells.features, cells.answers)
        for method in BASELINES
    }


def score_saved(
    cv: CrossValidation, folder: Path, columns: Sequence[int | None] | None = None
) -> Routing:
    """Routes the cases by a version's folds. `columns` are its members' in `cv`, if they differ."""
    answers = cv.instances.answers
    if columns is not None:
        nobody = np.full(len(answers), MISSING)
        answers = np.column_stack([nobody if n is None else answers[:, n] for n in columns])
    teams = [Team.load(_fold_folder(folder, fold), choose_device()) for fold in range(FOLDS)]
    return _held_out(cv, teams, cv.instances.features, answers)


def _held_out(
    cv: CrossValidation, teams: Sequence[Team | Policy], inputs: Array, answers: Array
) -> Routing:
    """The `inputs` of teams are features, and those of policies are scores."""
    members, reads = np.full(len(answers), CLASSIFIER), np.zeros(len(answers), np.int64)
    said_yes = np.zeros(len(answers), bool)
    for fold, team in enumerate(teams):
        if (tested := cv.tested(fold)).any():
            given = answers[tested]
            asked = team.consult(inputs[tested], given, allowed=given != MISSING)
            members[tested], reads[tested] = asked.first, asked.reads
            said_yes[tested] = asked.decided == 1
    return Routing(members, reads, said_yes)
