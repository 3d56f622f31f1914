"""A routed stage's queues, cells and reads, and the rule by which its team asks."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Prefetch, Q, QuerySet

from allocation.sequence.policy import Policy
from studyapp.models import Ask, Queue, RoutedCell, RoutedStage, Study, StudyKind
from studyapp.teams.in_sequence import InSequence
from studyapp.teams.one_member import OneMember
from studyapp.teams.routing_rules import Cell, Rule


def routed_stage(study: Study) -> RoutedStage | None:
    if study.kind != StudyKind.ROUTED:
        return None
    return RoutedStage.objects.select_related("version__study").filter(study=study).first()


def rule_of(study: Study) -> Rule:
    policy = RoutedStage.objects.filter(study=study).values_list("policy", flat=True).first()
    return InSequence(Policy.from_json(policy)) if policy else OneMember()


def queues_of(study: Study) -> QuerySet[Queue]:
    return Queue.objects.filter(reader__study=study).select_related("reader")


def away_reason(queue: Queue) -> Ask.Gone | None:
    if queue.reader.withdrawn_at or queue.reader.erased_at or queue.excluded:
        return Ask.Gone.LEFT
    return Ask.Gone.ABSENT if queue.absent else Ask.Gone.IDLE if queue.idle else None


def cells_with_asks(study: Study) -> QuerySet[RoutedCell]:
    """A reader is loaded once. Not so an image: on SQLite, Django cannot prefetch over 1,000."""
    asks = Prefetch("asks", Ask.objects.prefetch_related("reader__queue"), to_attr="every_ask")
    cells = RoutedCell.objects.filter(image__study=study)
    # The model declares `every_ask` for those who are handed a cell.
    return cells.select_related("image").prefetch_related(asks)  # type: ignore[no-redef]


def answered_asks(cell: RoutedCell) -> list[Ask]:
    """Lists a cell's answers in order of arrival, without those of excluded readers."""
    asks = [ask for ask in cell.every_ask if ask.answered_at and not ask.reader.queue.excluded]
    return sorted(asks, key=lambda ask: (ask.answered_at, ask.pk))


def waiting_asks(cell: RoutedCell) -> list[Ask]:
    return [ask for ask in cell.every_ask if ask.is_open]


def for_the_rule(cells: Sequence[RoutedCell], queues: Sequence[Queue]) -> list[Cell]:
    column = {queue.reader_id: n for n, queue in enumerate(queues)}
    codes = [queue.reader.code for queue in queues]
    return [
        Cell(
            cell.route,
            cell.probability,
            [cell.classifier_chance, *(cell.reader_chances.get(code, 0) for code in codes)],
            cell.scores,
            {column[ask.reader_id]: bool(ask.answer) for ask in answered_asks(cell)},
            frozenset(column[ask.reader_id] for ask in waiting_asks(cell)),
        )
        for cell in cells
    ]


def kept_asks(study: Study) -> QuerySet[Ask]:
    """Those that wait or are answered."""
    return Ask.objects.filter(Q(gone="") | Q(answer__isnull=False), reader__study=study)


class Reads(NamedTuple):
    # Waiting or answered. Those that cannot count are given back to the budget.
    spent: int
    most: int | None

    @property
    def left(self) -> int | None:
        return None if self.most is None else self.most - self.spent

    @property
    def are_spent(self) -> bool:
        return self.most is not None and self.spent >= self.most


def reads_of(study: Study, rule: Rule) -> Reads:
    asks = kept_asks(study).filter(cell__image__withdrawn=False, reader__queue__excluded=False)
    cells = RoutedCell.objects.filter(image__study=study, image__withdrawn=False)
    return Reads(asks.count(), rule.most_reads(cells.count()))
