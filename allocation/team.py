"""A classifier, some experts, and what has been learnt about whom to ask."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from allocation.assignment import Limits, assign, capacities
from allocation.errors import AllocationError
from allocation.examples import Examples, checked_answers, checked_features, hold_out
from allocation.fitted import Fitted, read_fitted, write_fitted
from allocation.fitting import Entry, as_tensor, fit_together
from allocation.goal import DEFAULT_BUDGET, DEFAULT_PRICE, Goal
from allocation.members import CLASSIFIER, MISSING
from allocation.methods import DEFAULT, METHODS
from allocation.scoring import Consultation, team_answers
from allocation.sequence.kernel import Floats
from allocation.sequence.learning import FittedSequence
from allocation.sequence.policy import Policy
from allocation.settings import Settings

Device = str | torch.device | None


def choose_device(device: Device) -> torch.device:
    return torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))


class Team:
    """Trains a team, and routes instances to its members, numbered as in `allocation.members`.

    Classes are numbered from 0. Without `classes`, they are counted in the labels and answers.
    The default method asks in sequence, for the `Goal` that `aim` to `cap` make.
    The others give each instance to one member, by networks that are trained with `settings`.
    """

    def __init__(
        self,
        method: str = DEFAULT,
        seed: int = 0,
        device: Device = None,
        *,
        settings: Settings | None = None,
        classes: int | None = None,
        aim: str | None = None,
        target: int | None = None,
        budget: float = DEFAULT_BUDGET,
        price: float = DEFAULT_PRICE,
        cap: int | None = None,
    ) -> None:
        if method not in METHODS:
            raise AllocationError(f'There is no method "{method}". Choose: {", ".join(METHODS)}.')
        self.method, self.seed, self.device = method, int(seed), choose_device(device)
        self.settings, self.classes = settings, classes
        self.goal = Goal(aim, target, budget, price, cap)
        if method != DEFAULT and self.goal != Goal():
            raise AllocationError(
                f'Only the default method has an aim and a budget, not "{method}".'
            )
        self._fitted: Fitted | FittedSequence | None = None

    @property
    def fitted(self) -> Fitted | FittedSequence:
        if self._fitted is None:
            raise AllocationError("This team is not trained yet. Call `fit` first.")
        return self._fitted

    @property
    def policy(self) -> Policy:
        """How the default method asks and decides, given `scores`. It needs no PyTorch."""
        return self._sequence.policy

    def fit(
        self,
        features: ArrayLike,
        labels: ArrayLike,
        answers: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """Trains the team. Whatever it holds out, it holds out in whole `groups`."""
        training = Examples.checked(features, labels, answers)
        group = None if groups is None else np.unique(groups, return_inverse=True)[1]
        if validation is None:
            held = hold_out(training.labels, self.seed, groups)
            training, held_out = training[~held], training[held]
            group = None if group is None else np.r_[group[~held], group[held]]
        else:
            held_out = Examples.checked(*validation)
            group = None if group is None else np.r_[group, np.full(len(held_out), -1)]
        columns = tuple(range(training.answers.shape[1]))
        [self._fitted] = fit_together(
            [Entry(self.method, columns, self.settings, self.goal)],
            training,
            held_out,
            seed=self.seed,
            device=self.device,
            classes=self.classes,
            groups=group,
        )
        return self

    def with_budget(self, budget: float, price: float | None = None) -> Self:
        """The same team with another budget of reads an instance. Nothing is trained again."""
        return self.of(replace(self._sequence, policy=self.policy.with_budget(budget, price)))

    def scores(self, features: ArrayLike) -> Floats:
        """All that `policy` needs to know of each instance (a row)."""
        scorer = self._sequence.scorer
        return scorer.scores(_checked(features, len(scorer.centre)))

    def chances(self, features: ArrayLike) -> NDArray[np.float64]:
        """Scores each member (a column). For `default`, it is their probability of being right."""
        if isinstance(fitted := self.fitted, FittedSequence):
            return fitted.policy.model.chances(self.scores(features)).astype(np.float64)
        tensor = self._tensor(fitted, features)
        return fitted.method.chances(fitted.outputs(tensor), len(tensor)).T.double().cpu().numpy()

    def class_probabilities(self, features: ArrayLike) -> NDArray[np.float64]:
        """Gives the classifier's probabilities or, without one, the classes' shares in training."""
        if isinstance(fitted := self.fitted, FittedSequence):
            return fitted.policy.probabilities(self.scores(features)).astype(np.float64)
        tensor = self._tensor(fitted, features)
        if fitted.method.has_classifier:
            probabilities = fitted.method.class_probabilities(fitted.outputs(tensor)).T
        else:
            probabilities = fitted.class_shares.repeat(len(tensor), 1)
        return probabilities.double().cpu().numpy()

    def classify(self, features: ArrayLike) -> NDArray[np.int64]:
        """Gives what the classifier decides alone, for the team's aim."""
        if isinstance(self.fitted, FittedSequence):
            return self.policy.decide(self.scores(features))
        return self.class_probabilities(features).argmax(axis=1)

    def route(
        self, features: ArrayLike, limits: Limits | None = None, *, answers: ArrayLike | None = None
    ) -> NDArray[np.int64]:
        """Chooses the first member for each instance. With `answers`, only one who answered it."""
        if answers is not None:
            return self.consult(features, answers, limits).first
        if isinstance(fitted := self.fitted, FittedSequence):
            scores = self.scores(features)
            most = fitted.policy.most_reads(len(scores))
            return fitted.policy.next_reads(scores, None, limits, most=most)
        return self._one_member(fitted, features, limits, np.True_)

    def ask_next(
        self, features: ArrayLike, answers: ArrayLike, limits: Limits | None = None
    ) -> NDArray[np.int64]:
        """Chooses whom to ask after the `answers` so far, which count against budget and limits."""
        policy, scores, limits = self.policy, self.scores(features), limits or Limits()
        answers = checked_answers(answers, len(scores), policy.model.experts)
        used = (answers != MISSING).sum(axis=0)
        room = np.maximum(capacities(limits, len(used))[1:] - used, 0)
        limits = replace(limits, capacity=[None if np.isinf(n) else int(n) for n in room])
        most = policy.most_reads(len(scores)) - int(used.sum())
        return policy.next_reads(scores, answers, limits, most=most)

    def consult(
        self,
        features: ArrayLike,
        answers: ArrayLike,
        limits: Limits | None = None,
        *,
        allowed: ArrayLike | None = None,
    ) -> Consultation:
        """Decides each instance, and tells whose `answers` that took.

        `allowed` (instances × experts) says beforehand who may be asked about what.
        """
        if isinstance(fitted := self.fitted, FittedSequence):
            return fitted.policy.consult(self.scores(features), answers, limits, allowed=allowed)
        classified, experts = self.classify(features), fitted.method.experts
        answers = checked_answers(answers, len(classified), experts)
        present = (answers != MISSING) & (allowed is None or np.asarray(allowed, bool))
        members = self._one_member(fitted, features, limits, present)
        asked = members[:, None] == 1 + np.arange(experts)
        return Consultation(team_answers(members, classified, answers), members, asked)

    def predict(
        self, features: ArrayLike, answers: ArrayLike, limits: Limits | None = None
    ) -> NDArray[np.int64]:
        """Gives the team's decision, from the answers that it asks for. MISSING if it has none."""
        return self.consult(features, answers, limits).decided

    def save(self, folder: Path | str) -> None:
        write_fitted(self.fitted, Path(folder))

    @classmethod
    def load(cls, folder: Path | str, device: Device = None) -> Self:
        return cls.of(read_fitted(Path(folder), choose_device(device)))

    @classmethod
    def of(cls, fitted: Fitted | FittedSequence) -> Self:
        """Makes a team from one result of `fit_together`."""
        if isinstance(fitted, FittedSequence):
            policy = fitted.policy
            team = cls(DEFAULT, fitted.seed, classes=policy.model.classes, **vars(policy.goal))
        else:
            method, device = fitted.method, fitted.centre.device
            team = cls(
                fitted.name, method.seed, device, settings=fitted.settings, classes=method.classes
            )
        team._fitted = fitted
        return team

    @property
    def _sequence(self) -> FittedSequence:
        if not isinstance(self.fitted, FittedSequence):
            raise AllocationError(f'Only the default method asks in sequence, not "{self.method}".')
        return self.fitted

    def _one_member(
        self, fitted: Fitted, features: ArrayLike, limits: Limits | None, present: ArrayLike
    ) -> NDArray[np.int64]:
        chances, method = self.chances(features), fitted.method
        allowed = np.empty(chances.shape, bool)
        allowed[:, CLASSIFIER] = method.has_classifier
        # Nothing is known of an expert who never answered.
        allowed[:, 1:] = method.has_experts & (fitted.answered > 0).cpu().numpy() & present
        return assign(chances, limits, allowed=allowed)

    def _tensor(self, fitted: Fitted, features: ArrayLike) -> torch.Tensor:
        return as_tensor(_checked(features, len(fitted.centre)), self.device)


def _checked(features: ArrayLike, expected: int) -> NDArray[np.float32]:
    features = checked_features(features)
    if features.shape[1] != expected:
        raise AllocationError(
            f"The team was trained on {expected} features, not {features.shape[1]}."
        )
    return features
