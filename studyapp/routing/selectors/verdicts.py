"""Who decided each cell of a routed stage, what, and why."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from studyapp.models import Ask, Image, Queue, Reader, RoutedCell, Study
from studyapp.routing.selectors.stage import (
    answered_asks,
    away_reason,
    cells_with_asks,
    for_the_rule,
    queues_of,
    reads_of,
    rule_of,
    waiting_asks,
)
from studyapp.teams.routing_rules import Route, Standing, majority

CLASSIFIER_NAME = "classifier"


@dataclass(frozen=True)
class Verdict:
    cell: RoutedCell
    standing: Standing
    closed_at: datetime | None
    queues: list[Queue]
    budget_is_spent: bool

    @cached_property
    def votes(self) -> list[Ask]:
        """The answers that count."""
        return answered_asks(self.cell)[: self.standing.counted]

    @cached_property
    def _open(self) -> list[Ask]:
        return waiting_asks(self.cell)

    @property
    def waits_for(self) -> list[Ask]:
        return [] if self.closed_at else self._open

    @property
    def unanswered(self) -> bool:
        """Whether the routed stage closed without an answer that the cell needed."""
        return bool(self.closed_at and self._open and self.standing.wanted)

    @property
    def fell_back(self) -> bool:
        """Whether the classifier decided only because no reader could take it."""
        wanting = self.standing.wanted and not (self._open or self.budget_is_spent)
        return bool(wanting and CLASSIFIER_NAME in self.decided_by)

    @property
    def _majority(self) -> bool | None:
        return majority([bool(ask.answer) for ask in self.votes])

    @property
    def result(self) -> bool | None:
        """Whether the cell is the target. None while a reader has yet to answer."""
        return None if self.waits_for else self.standing.result

    @property
    def decided_by(self) -> list[str]:
        """The readers who count, and the classifier unless most of them said the same."""
        if self.waits_for:
            return []
        tipped = self._majority != self.result
        return [ask.reader.code for ask in self.votes] + [CLASSIFIER_NAME] * tipped

    @property
    def why(self) -> str:
        asks = [self._ask_in_words(ask) for ask in self.cell.every_ask]
        if (weighed := self.standing.probability) is None:
            return " ".join(asks + self._by_chances())
        alone = f"The classifier made it {_percent(self.cell.probability)} likely"
        alone += f", and the answers {_percent(weighed)}." if self.votes else "."
        return " ".join([*asks, alone, *self._why_asking_stopped()])

    def _why_asking_stopped(self) -> list[str]:
        read = "further read" if self.votes else "read"
        if self._open:
            return []
        if self.standing.capped:
            return ["It has had the most reads that one cell may have."]
        if not self.standing.wanted:
            return [f"No {read} was worth its price."]
        if self.budget_is_spent:
            return [f"The budget left no {read} for it."]
        voters = {ask.reader_id for ask in self.votes}
        away = [
            f"{queue.reader} {self._why_not(queue)}"
            for queue in self.queues
            if queue.reader_id not in voters and self._was_away(queue)
        ]
        names = f" ({', '.join(away)})" if away else ""
        return [f"No reader who was worth a {read} could take it{names}."]

    def _was_away(self, queue: Queue) -> bool:
        return bool(away_reason(queue)) and not self._left_after_the_close(queue.reader)

    def _by_chances(self) -> list[str]:
        own = _percent(self.cell.classifier_chance)
        if self.cell.route == Route.CLASSIFIER:
            return [f"The classifier had the best chance of being right ({own})."]
        if self.waits_for or self._majority is not None:
            short = self.standing.wanted and not self._open
            more = [f"{self._why_no_other_reader()}."] if short else []
            return [f"The classifier's chance was {own}.", *more]
        so = "So" if self.unanswered else f"{self._why_no_other_reader()}, so"
        return [f"{so} the classifier ({own}) {'broke the tie' if self.votes else 'decided'}."]

    def _why_no_other_reader(self) -> str:
        cell, voters = self.cell, {ask.reader_id for ask in self.votes}
        to_beat = cell.classifier_chance if cell.route == Route.READER else -1
        reasons = [
            f"{queue.reader} {self._why_not(queue)}"
            for queue in self.queues
            if queue.reader_id not in voters
            and cell.reader_chances.get(queue.reader.code, -1) > to_beat
        ]
        nobody = "No other reader" if voters else "No reader"
        better = " with a better chance" * (cell.route == Route.READER)
        return f"{nobody}{better} could take it" + f" ({', '.join(reasons)})" * bool(reasons)

    def _why_not(self, queue: Queue) -> str:
        if queue.excluded:
            return "is excluded"
        if queue.reader.withdrawn_at and not self._left_after_the_close(queue.reader):
            return "withdrew"
        return "was away" if queue.absent or queue.idle else "had no room"

    def _left_after_the_close(self, reader: Reader) -> bool:
        return bool(self.closed_at and reader.withdrawn_at and reader.withdrawn_at > self.closed_at)

    def _ask_in_words(self, ask: Ask) -> str:
        chance = self.cell.reader_chances.get(ask.reader.code)
        words = f"{ask.reader} {ask.get_why_display()}"
        words += "" if chance is None else f" ({_percent(chance)})"
        if ask.gone:
            words += f", but {ask.get_gone_display()}"
        elif ask.reader.erased_at and self._left_after_the_close(ask.reader):
            words += ", but withdrew after the stage closed, and any answer was erased"
        elif ask.is_open and self.closed_at:
            words += ", but had not answered when the stage closed"
        if ask.answer is not None:
            words += f"{'; they then' if ask.gone else ', and'} said {_yes_or_no(ask.answer)}"
            words += "" if ask in self.votes else ", which does not count"
            words += ", as they are excluded" * ask.reader.queue.excluded
        return words + "."


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.995 else f"{chance:.0%}"


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"


def verdicts(study: Study, images: Collection[Image] | None = None) -> list[Verdict]:
    """Of the cells on those images, by default on all that are in use."""
    in_use = cells_with_asks(study).filter(image__withdrawn=False)
    cells = list(in_use if images is None else in_use.filter(image__in=images))
    queues, rule = list(queues_of(study)), rule_of(study)
    standings, spent = rule.standings(for_the_rule(cells, queues)), reads_of(study, rule).are_spent
    return [
        Verdict(cell, standing, study.closed_at, queues, spent)
        for cell, standing in zip(cells, standings, strict=True)
    ]
