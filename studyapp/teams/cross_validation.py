"""Cross-validation by case: each way of deciding is scored on cases that it never learnt from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from studyapp.analysis.data import Array
from studyapp.analysis.matching.scoring import Counts
from studyapp.teams import comparators
from studyapp.teams.instances import FOLDS, Instances, LabelledField, points

TEAM = "default"
BASELINES = (
    "hemmer",
    "jsf",
    "one_classifier",
    "classifier_team",
    "expert_team",
    "best_expert",
    "random_expert",
)
_FIELDS = TypeAdapter(list[LabelledField])


@dataclass(frozen=True)
class CrossValidation:
    fields: Sequence[LabelledField]
    instances: Instances
    fold_of_case: Mapping[str, int]

    @cached_property
    def cases(self) -> Array:
        """Each instance's case."""
        return np.array([field.case for field in self.fields])[self.instances.field]

    @cached_property
    def folds(self) -> Array:
        return np.array([self.fold_of_case[f.case] for f in self.fields])[self.instances.field]

    @cached_property
    def scored(self) -> Array:
        """Which instances are scored. A routed image's have too few answers, and only train."""
        return np.array([bool(field.marks) for field in self.fields])[self.instances.field]

    @cached_property
    def scored_fields(self) -> dict[int, LabelledField]:
        return {number: field for number, field in enumerate(self.fields) if field.marks}

    def tested(self, fold: int) -> Array:
        return self.scored & (self.folds == fold)

    def save(self, folder: Path) -> None:
        """Keeps what it takes to score further methods, whatever becomes of the study's labels."""
        fields = [replace(field, decisions={}, views={}) for field in self.fields]
        (folder / "fields.json").write_bytes(_FIELDS.dump_json(fields))
        np.savez(folder / "instances.npz", **vars(self.instances))

    @classmethod
    def load(cls, folder: Path, fold_of_case: Mapping[str, int]) -> Self:
        fields = _FIELDS.validate_json((folder / "fields.json").read_bytes())
        with np.load(folder / "instances.npz") as columns:
            return cls(fields, Instances(**columns), fold_of_case)

    def by_case(self, said_yes: Array) -> dict[str, Counts]:
        """Scores the decisions by case. True cells that are no candidates count as missed.

        Where readers chose areas, every way of deciding is scored in the best reader's.
        """
        xy, field_of = self.instances.xy[said_yes], self.instances.field[said_yes]
        by_field = np.split(xy, np.searchsorted(field_of, np.arange(1, len(self.fields))))
        return _per_case(
            (field, field.score(points(by_field[number]), self._best(field, 1)[0]))
            for number, field in self.scored_fields.items()
        )

    def detector_alone(self) -> dict[str, Counts]:
        scores, labels = self.instances.scores, self.instances.labels
        said_yes = np.zeros(len(scores), bool)
        for fold in range(FOLDS):
            training, tested = self.folds != fold, self.tested(fold)
            targets = sum(f.targets for f in self.fields if self.fold_of_case[f.case] != fold)
            threshold = comparators.best_threshold(scores[training], labels[training], targets)
            said_yes[tested] = scores[tested] >= threshold
        return self.by_case(said_yes)

    @cached_property
    def _readers_alone(self) -> dict[int, dict[int, Counts]]:
        return {number: field.readers_scored() for number, field in self.scored_fields.items()}

    @cached_property
    def _rankings(self) -> list[list[int]]:
        """For each fold, the readers ranked on the other folds."""
        alone, readers = self._readers_alone, self.instances.answers.shape[1]
        fold_of = {number: self.fold_of_case[self.fields[number].case] for number in alone}
        return [
            comparators.ranking(
                (alone[number] for number in alone if fold_of[number] != fold), readers
            )
            for fold in range(FOLDS)
        ]

    def _best(self, field: LabelledField, count: int) -> list[int]:
        return comparators.best_of(field, self._rankings[self.fold_of_case[field.case]], count)

    def best_reader(self) -> dict[str, Counts]:
        return _per_case(
            (field, self._readers_alone[number][self._best(field, 1)[0]])
            for number, field in self.scored_fields.items()
        )

    def majority_of_three(self) -> dict[str, Counts]:
        """Scores the three best readers' majority, on cases whose every image three have read.

        They must have counted in one area, or they would not be voting on the same cells.
        """
        fields = self.scored_fields.values()
        groups = [(field, self._best(field, comparators.GROUP)) for field in fields]
        short = {
            field.case
            for field, group in groups
            if len(group) < comparators.GROUP or len(set(map(field.areas.get, group))) > 1
        }
        return _per_case(
            (field, field.score(comparators.majority_marks(field, group), group[0]))
            for field, group in groups
            if field.case not in short
        )


def _per_case(scores: Iterable[tuple[LabelledField, Counts]]) -> dict[str, Counts]:
    totals: dict[str, Counts] = defaultdict(Counts)
    for field, counts in scores:
        totals[field.case] += counts
    return dict(totals)


@dataclass(frozen=True)
class Routing:
    """What one method did with each instance, when its fold was held out."""

    # The member who was asked first, and how many readers were asked in all.
    members: Array
    reads: Array
    said_yes: Array
