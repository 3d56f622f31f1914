"""Assigns a routed stage's cells to readers, and reassigns them, under the study's row lock."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min, Q

from allocation.sequence.policy import Policy
from studyapp.domain.errors import Refused
from studyapp.domain.hashing import json_hash
from studyapp.jobs.services.jobs import job_step
from studyapp.models import Ask, Decision, Job, Queue, Reader, RoutedCell, RoutedStage, Study
from studyapp.routing.selectors.stage import (
    answered_asks,
    away_reason,
    cells_with_asks,
    for_the_rule,
    kept_asks,
    queues_of,
    reads_of,
    rule_of,
    waiting_asks,
)
from studyapp.studies.selectors.summaries import StudyState
from studyapp.studies.services.bulk_changes import column_save
from studyapp.studies.services.row_locks import lock_row, lock_to_change
from studyapp.teams.in_sequence import CLASS_SCORES, InSequence
from studyapp.teams.routing_rules import Route


@transaction.atomic
def cells_store(
    *,
    job: Job,
    stage: RoutedStage,
    cells: Sequence[RoutedCell],
    now: datetime,
    policy: Policy | None = None,
) -> None:
    """Stores and assigns all the cells at once, because capacities span all the images."""
    _lock_row_if_open(stage.study)
    with job_step(job=job):
        lock_row(stage)
        if stage.routed_at:
            return
        stage.routed_at, stage.policy = now, policy.to_json() if policy else {}
        erased_readers_forget(stage=stage, cells=cells)
        RoutedCell.objects.bulk_create(cells)
        stage.save(update_fields=["routed_at", "policy"])
        cells_share_out(study=job.study, now=now)


def erased_readers_forget(
    *, stage: RoutedStage, cells: Sequence[RoutedCell], also: Reader | None = None
) -> None:
    """Takes what the team learnt of them out of the stage and its cells. The caller saves those."""
    for column, queue in enumerate(queues_of(stage.study)):
        if not (queue.reader.erased_at or queue.reader == also):
            continue
        if stage.policy:
            rule = InSequence(Policy.from_json(stage.policy)).without(column)
            stage.policy = rule.policy.to_json()
        for cell in cells:
            cell.reader_chances.pop(queue.reader.code, None)
            if cell.scores:
                cell.scores[CLASS_SCORES + column] = 0


def _lock_row_if_open(study: Study) -> None:
    lock_to_change(study)
    if study.is_closed:
        raise Refused(f'"{study}" is closed, so its cells can no longer be moved.')


@transaction.atomic
def queue_change(
    *, queue: Queue, now: datetime, capacity: int | None = None, absent: bool | None = None
) -> None:
    _lock_row_if_open(queue.reader.study)
    lock_row(queue)
    queue.capacity = queue.capacity if capacity is None else capacity
    queue.absent = queue.absent if absent is None else absent
    queue.save(update_fields=["capacity", "absent"])
    cells_share_out(study=queue.reader.study, now=now)


@transaction.atomic
def routed_run_upkeep(*, stage: RoutedStage, now: datetime) -> None:
    """Reassigns the cells of readers who have left, or have let them wait too long."""
    study = stage.study
    lock_row(study)
    if study.is_closed:
        return
    limit = now - timedelta(days=stage.idle_days)
    still_open = Q(reader__asks__answer=None, reader__asks__gone="")
    queues = queues_of(study).annotate(since=Min("reader__asks__asked_at", filter=still_open))
    idle = queues.filter(Q(active_at=None) | Q(active_at__lt=limit), since__lt=limit)
    Queue.objects.filter(pk__in=[queue.pk for queue in idle]).update(idle=True)
    # An answer shares out what follows from it, so only these can leave something to do.
    rooms = [(queue.capacity, away_reason(queue)) for queue in queues_of(study)]
    facts = json_hash([StudyState(study).routing_basis, rooms])
    if (
        RoutedStage.objects.filter(pk=stage.pk)
        .exclude(shared_out_on=facts)
        .update(shared_out_on=facts)
    ):
        cells_share_out(study=study, now=now)


def cells_share_out(*, study: Study, now: datetime, only: Collection[int] | None = None) -> None:
    """Asks readers about the cells that need answers, and takes back what they cannot do.

    The caller holds the study's row. With `only`, just those cells are looked at.
    """
    if study.is_closed:
        return
    queues, rule = list(queues_of(study)), rule_of(study)
    for_readers = cells_with_asks(study).exclude(route=Route.CLASSIFIER)
    cells = list(for_readers if only is None else for_readers.filter(pk__in=only))
    standings = rule.standings(for_the_rule(cells, queues))
    wanted = {
        cell: 0 if cell.image.withdrawn else standing.wanted
        for cell, standing in zip(cells, standings, strict=True)
    }
    if _take_back_unwanted(wanted, queues) and only is not None:
        # The room and the reads that came back may be worth most on other cells.
        cells_share_out(study=study, now=now)
        return
    assigned = Counter(kept_asks(study).values_list("reader", flat=True))
    left = _take_back_excess(cells, queues, assigned, reads_of(study, rule).left)

    short = [cell for cell in cells if wanted[cell] > len(waiting_asks(cell))]
    room = [0 if away_reason(q) else max(q.capacity - assigned[q.reader_id], 0) for q in queues]
    asks = []
    for row, reader in rule.share_out(for_the_rule(short, queues), room, left):
        cell, queue = short[row], queues[reader]
        asks.append(Ask(cell=cell, reader=queue.reader, why=_why(cell, queue), asked_at=now))
    # A cell that comes back to a reader is the same ask again, so nobody can vote twice.
    Ask.objects.bulk_create(
        asks,
        update_conflicts=True,
        unique_fields=["cell", "reader"],
        update_fields=["why", "asked_at", "gone"],
    )


def _take_back_unwanted(wanted: dict[RoutedCell, int], queues: list[Queue]) -> bool:
    """Takes cells from readers who are away, or no longer needed. Tells whether there were any."""
    away = {queue.reader_id: away_reason(queue) for queue in queues}
    taken, surplus = [], []
    for cell, count in wanted.items():
        for ask in waiting_asks(cell):
            if reason := away[ask.reader_id]:
                ask.gone = reason
                taken.append(ask)
        surplus += sorted(waiting_asks(cell), key=lambda ask: ask.asked_at)[count:]
    # A reader who has undone an answer gets to give it again, whatever others have said since.
    undone = set(Decision.objects.filter(ask__in=surplus).values_list("ask", flat=True))
    for ask in surplus:
        if ask.pk not in undone or ask.cell.image.withdrawn:
            ask.gone = Ask.Gone.NEEDLESS
            taken.append(ask)
    column_save(taken, "gone")
    return bool(taken)


def _take_back_excess(
    cells: list[RoutedCell], queues: list[Queue], assigned: Counter[int], left: int | None
) -> int | None:
    """Takes back what passes a capacity or the budget, and returns the reads that are then left."""
    capacity = {queue.reader_id: queue.capacity for queue in queues}
    taken: list[Ask] = []
    # Cells that the classifier can best take over go first.
    surest_first = sorted(cells, key=lambda cell: -cell.classifier_chance)
    for why in (Ask.Gone.CAPACITY, Ask.Gone.BUDGET):
        for ask in [ask for cell in surest_first for ask in waiting_asks(cell)]:
            if (
                assigned[ask.reader_id] > capacity[ask.reader_id]
                if why == Ask.Gone.CAPACITY
                else left is not None and left + len(taken) < 0
            ):
                ask.gone = why
                assigned[ask.reader_id] -= 1
                taken.append(ask)
    column_save(taken, "gone")
    return None if left is None else left + len(taken)


def _why(cell: RoutedCell, queue: Queue) -> Ask.Why:
    if cell.route == Route.VOTE:
        return Ask.Why.VOTE
    if answered_asks(cell):
        return Ask.Why.FURTHER
    away = (Ask.Gone.ABSENT, Ask.Gone.IDLE, Ask.Gone.LEFT)
    if any(ask.gone in away and ask.reader_id != queue.reader_id for ask in cell.every_ask):
        return Ask.Why.MOVED
    if cell.scores:
        return Ask.Why.FIRST
    if cell.route == Route.SHARE:
        return Ask.Why.SHARE
    is_best = cell.reader_chances[queue.reader.code] == max(cell.reader_chances.values())
    return Ask.Why.BEST if is_best else Ask.Why.NEXT
