"""How a reader's key presses become the record of a routed stage."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet

from studyapp.domain.events import KeyPress
from studyapp.models import Ask, Decision, Queue, Reader
from studyapp.reading.selectors.consent import consent_lapsed_at
from studyapp.reading.services.notices import notices_add
from studyapp.reading.services.room import Ended, page_load_start, page_loads_recover
from studyapp.routing.selectors.decisions import answers_by_page_load
from studyapp.routing.services.cell_assignment import cells_share_out
from studyapp.studies.services.row_locks import lock_row

ANSWERS = {"yes": True, "no": False, "undo": None}
# A decision's load and seq.
Place = tuple[int, int]

# What the reader is told.
CLOSED = "Your latest decisions reached the server after the study closed, and do not count."
WITHDRAWN = "A cell that you decided has been taken out of the study, so it does not count."
OVERRULED = (
    "You decided some cells in two places, and differently. "
    "The answers from the page that you opened last count."
)
UNKNOWN = "The server did not know one of your cells. Please tell the study's team."


def _hold(reader: Reader) -> None:
    lock_row(study := reader.study)
    lock_row(reader)
    reader.study = study
    if reader.withdrawn_at or reader.erased_at:
        raise Ended("withdrawn")
    if study.is_locked:
        raise Ended("locked")


def _show_up(reader: Reader, now: datetime) -> bool:
    """Whether they had been idle."""
    queue = Queue.objects.filter(reader=reader)
    was_idle = queue.filter(idle=True).exists()
    queue.update(idle=False, active_at=now)
    return was_idle


@transaction.atomic
def queue_open(*, reader: Reader, now: datetime) -> int:
    """Numbers a new page load. A reader who was idle gets cells again."""
    _hold(reader)
    load = page_load_start(reader, now)
    if not reader.study.is_closed:
        # Decisions that were waiting for a new consent count from here.
        settled = [] if consent_lapsed_at(reader) else _settle(reader.asks.all(), now)
        if _show_up(reader, now) or settled:
            cells_share_out(study=reader.study, now=now)
    return load


@transaction.atomic
def decisions_record(
    *, reader: Reader, presses: Sequence[KeyPress], now: datetime
) -> list[KeyPress]:
    """Returns those that will never count. One that comes again is stored once."""
    _hold(reader)
    study, closed = reader.study, reader.study.is_closed
    page_loads_recover(reader, (press.load for press in presses), now)
    of_batch = reader.asks.filter(token__in={press.reading for press in presses})
    asks = {ask.token: ask for ask in of_batch.select_related("cell__image")}
    known: dict[int, dict[Place, Decision]] = {ask.pk: {} for ask in asks.values()}
    for decision in Decision.objects.filter(ask__in=known):
        known[decision.ask_id][decision.load, decision.seq] = decision

    fresh, lost, told = [], [], []
    for press in presses:
        ask, place = asks.get(press.reading), (press.load, press.seq)
        if ask is None or press.load > reader.load:
            lost.append(press)
            told.append(UNKNOWN)
            continue
        if place not in known[ask.pk]:
            known[ask.pk][place] = Decision(
                ask=ask,
                load=press.load,
                seq=press.seq,
                answer=ANSWERS[press.kind],
                seconds=round(press.seconds, 3),
                server_time=now,
                after_close=closed,
            )
            fresh.append(known[ask.pk][place])
        if known[ask.pk][place].after_close or ask.cell.image.withdrawn:
            lost.append(press)
            told.append(CLOSED if closed else WITHDRAWN)
        elif _is_overruled(press.load, known[ask.pk]):
            lost.append(press)
    Decision.objects.bulk_create(fresh)

    if fresh and not closed:
        decided = [known[decision.ask_id] for decision in fresh]
        if any(_is_overruled(load, own) for own in decided for load, _ in own):
            told.append(OVERRULED)
        if consent_lapsed_at(reader) is None:
            changed = _settle(of_batch, now)
            # A late decision uses room that may have been given to other cells.
            every_cell = _show_up(reader, now) or any(ask.gone for ask in changed)
            cells = None if every_cell else [ask.cell_id for ask in changed]
            cells_share_out(study=study, now=now, only=cells)
    notices_add(reader=reader, texts=told, now=now)
    return lost


def _is_overruled(load: int, decisions: dict[Place, Decision]) -> bool:
    """Whether a newer page's answer on the cell differs from the one that this page left."""
    answers = answers_by_page_load(decisions.values())
    return load in answers and answers[load] != answers[max(answers)]


def _settle(asks: QuerySet[Ask], now: datetime) -> list[Ask]:
    """Gives each the answer of the newest page that left one. Returns those that changed."""
    changed: list[Ask] = []
    # A queue may hold thousands that were answered once, or not yet.
    counted = asks.annotate(
        presses=Count("decisions"),
        agreeing=Count("decisions", filter=Q(decisions__answer=F("answer"))),
    )
    unsettled = counted.exclude(presses=0).exclude(presses=1, agreeing=1).order_by("id")
    for ask in unsettled.prefetch_related("decisions"):
        answers = answers_by_page_load(ask.decisions.all())
        if (answer := answers[max(answers)] if answers else None) != ask.answer:
            ask.answer, ask.answered_at = answer, None if answer is None else now
            changed.append(ask)
    Ask.objects.bulk_update(changed, ["answer", "answered_at"])
    return changed
