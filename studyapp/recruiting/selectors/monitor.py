"""Where every reader of a study stands and since when, in a fixed number of queries."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from django.db.models import Count, Max, Min, Q, QuerySet

from studyapp.models import Ask, Consent, Contact, Job, Mail, Reader, Sitting, Study, StudyKind
from studyapp.reading.selectors.consent import current_consent
from studyapp.reading.selectors.steps import Progress, Step
from studyapp.reading.selectors.wash_out import wash_out_end
from studyapp.recruiting.selectors.images_read import images_by_sitting
from studyapp.studies.selectors.assistant import assistant_is_complete
from studyapp.studies.selectors.summaries import StudyState

STUCK_AFTER = timedelta(days=3)

Group = Literal["not_started", "under_way", "waiting", "finished", "left"]
# By sitting, the numbers of the blocks that have been read to the end.
BlocksRead = dict[int, set[int]]
# At any other step the reader is about to start a stage, and their state says what they wait for.
_STATES = {
    Step.QUESTIONNAIRE: "At the questionnaire",
    Step.BEFORE: "At the opening questions",
    Step.TUTORIAL: "In the tutorial",
    Step.BLOCK: "At a block's questions",
    Step.ROOM: "Reading",
    Step.AFTER: "At the closing questions",
}


@dataclass(frozen=True)
class StageProgress:
    """How much of a stage is read: in test images, or in a routed study in cells."""

    sitting: Sitting | None
    read: int = 0
    total: int = 0
    unassessable: int = 0
    active_at: datetime | None = None
    # When the oldest cell still in their queue was put there.
    asked_at: datetime | None = None


@dataclass
class ReaderProgress:
    reader: Reader
    stages: list[StageProgress | None]
    mails: list[Mail] = field(default_factory=list)
    state: str = ""
    group: Group = "under_way"
    # The stage being read or waited for.
    stage: int | None = None
    # The last thing that they did.
    active_at: datetime | None = None
    # Since when the study has been waiting for them. None for an unused link with no contact.
    since: datetime | None = None
    opens_at: datetime | None = None
    # A stage that they had to wait for, and may now start.
    opened_stage: int | None = None
    their_turn: bool = False
    stuck: bool = False

    @property
    def finished(self) -> bool:
        return self.group == "finished"

    @property
    def revoked(self) -> bool:
        return hasattr(self.reader, "revocation")

    @property
    def has_link(self) -> bool:
        return not (self.reader.simulated or self.reader.withdrawn_at or self.revoked)

    @property
    def mailable(self) -> bool:
        reader, contact = self.reader, contact_of(self.reader)
        ended = (
            reader.exclusion_reason
            or reader.study.is_closed
            or reader.study.kind == StudyKind.PREVIEW
        )
        return bool(self.has_link and contact and contact.email and not ended)


@dataclass(frozen=True)
class _Ai:
    complete: bool
    completed_at: datetime | None


class _WithoutQueries(Progress):
    """A reader's steps with no queries. The monitor checks consents and the AI for all at once."""

    def __init__(self, reader: Reader, latest: Sitting | None, blocks: BlocksRead) -> None:
        self.blocks = blocks
        super().__init__(reader, latest)

    def blocks_read(self, sitting: Sitting) -> set[int]:
        return self.blocks.get(sitting.pk, set())

    def has_consent(self) -> bool:
        return self.reader.enrolled_at is not None

    def waits_for_ai(self) -> bool:
        return False

    def has_just_practised(self, sitting: Sitting) -> bool:
        return False


def contact_of(reader: Reader) -> Contact | None:
    return getattr(reader.origin or reader, "contact", None)


def known_as(reader: Reader) -> list[str]:
    """What an owner may search for them by."""
    contact = contact_of(reader)
    return [reader.code, *([contact.name, contact.email] if contact else [])]


def readers_progress(
    study: Study, now: datetime, *, only: Reader | None = None, state: StudyState | None = None
) -> list[ReaderProgress]:
    readers = study.readers.filter(pk=only.pk) if only else study.readers.all()
    known = readers.select_related("contact", "origin__contact", "revocation", "queue")
    rows = {reader.pk: ReaderProgress(reader, []) for reader in known.defer("cases")}
    if not rows:
        return []
    for mail in Mail.objects.filter(reader__in=readers):
        if mail.reader_id in rows:
            mail.reader = rows[mail.reader_id].reader
            rows[mail.reader_id].mails.append(mail)
    if study.kind == StudyKind.ROUTED:
        cells = _cells_by_reader(readers)
        for pk, row in rows.items():
            _place_in_queue(row, StageProgress(None, *cells.get(pk, ())))
    else:
        _place_all(
            rows, list(Sitting.objects.filter(reader__in=readers)), state or StudyState(study), now
        )
    in_force = Consent.objects.filter(reader__in=readers, text=current_consent(study))
    agreed = set(in_force.values_list("reader", flat=True))
    for pk, row in rows.items():
        if row.group == "under_way" and pk not in agreed:
            row.state = "At the revised consent"
        _set_turn(row, now)
    return list(rows.values())


def _place_all(
    rows: dict[int, ReaderProgress], sittings: list[Sitting], state: StudyState, now: datetime
) -> None:
    detected = state.study.jobs.filter(kind=Job.Kind.DETECT).aggregate(last=Max("finished_at"))
    ai = _Ai(assistant_is_complete(state.study), detected["last"])
    tallies = images_by_sitting(state)
    blocks = {sitting: set(tally.blocks_read) for sitting, tally in tallies.items()}
    begun = defaultdict(list)
    for sitting in sittings:
        if row := rows.get(sitting.reader_id):
            sitting.reader = row.reader
            begun[row.reader.pk].append(StageProgress(sitting, *tallies.get(sitting.pk, ())[:4]))
    for pk, row in rows.items():
        _place(row, begun[pk], ai, blocks, now)


# The fields of a `StageProgress` after its sitting.
Tally = tuple[int, int, int, datetime | None, datetime | None]


def _cells_by_reader(readers: QuerySet[Reader]) -> dict[int, Tally]:
    waiting = Q(answer__isnull=True)
    tallies = (
        Ask.objects.filter(reader__in=readers, gone="")
        .order_by()
        .values_list("reader")
        .annotate(
            total=Count("id"),
            left=Count("id", filter=waiting),
            last=Max("answered_at"),
            oldest=Min("asked_at", filter=waiting),
        )
    )
    return {
        reader: (total - left, total, 0, last, oldest)
        for reader, total, left, last, oldest in tallies
    }


def _latest(*moments: datetime | None) -> datetime | None:
    return max(filter(None, moments), default=None)


def _place(
    row: ReaderProgress, begun: list[StageProgress], ai: _Ai, blocks: BlocksRead, now: datetime
) -> None:
    reader, study = row.reader, row.reader.study
    sittings = [progress.sitting for progress in begun if progress.sitting]
    row.stages = [*begun, *[None] * (len(study.protocol.stages) - len(begun))]
    row.since = row.active_at = _latest(
        reader.enrolled_at, *(stage.active_at for stage in begun), *map(_last_step, sittings)
    )
    position = _WithoutQueries(reader, sittings[-1] if sittings else None, blocks).position()
    if position.stage is None:
        row.state, row.group = "Finished", "finished"
        return
    if position.step == Step.CONSENT:
        row.state, row.group = "Not started", "not_started"
        return
    row.stage = number = position.stage
    end, needs_ai = wash_out_end(study, number, sittings), study.protocol.needs_ai(number)
    if position.step in _STATES:
        practising = position.step == Step.ROOM and not sittings[-1].test_started_at
        row.state = "At the practice" if practising else _STATES[position.step]
    elif end and now < end:
        row.state, row.group, row.opens_at = "Wash-out", "waiting", end
    elif needs_ai and not ai.complete:
        row.state, row.group = "Waiting for the AI", "waiting"
    else:
        row.since = _latest(row.active_at, end, ai.completed_at if needs_ai else None)
        waited = number > 1 or row.since != row.active_at
        row.opened_stage = number if waited else None
        is_due = waited or position.step == Step.STATUS
        row.state = f"Due for stage {number}" if is_due else "At the display check"


def _last_step(sitting: Sitting) -> datetime | None:
    return _latest(
        sitting.started_at,
        sitting.before_answered_at,
        sitting.practice_started_at,
        sitting.test_started_at,
        sitting.finished_at,
        sitting.after_answered_at,
    )


def _place_in_queue(row: ReaderProgress, cells: StageProgress) -> None:
    queue = getattr(row.reader, "queue", None)
    row.stages, row.stage = [cells], 1
    row.active_at = _latest(row.reader.enrolled_at, cells.active_at)
    row.since = _latest(row.active_at, cells.asked_at)
    if queue and (queue.absent or queue.idle) and cells.read == cells.total:
        row.state, row.group = "Absent" if queue.absent else "Idle: cells passed on", "waiting"
    elif not cells.total:
        row.state, row.group = "No cells to judge", "waiting"
    elif cells.read == cells.total:
        row.state, row.group = "Finished", "finished"
    elif row.reader.enrolled_at is None:
        row.state, row.group = "Not started", "not_started"
    else:
        row.state = "Reading"


def _set_turn(row: ReaderProgress, now: datetime) -> None:
    reader = row.reader
    if reader.withdrawn_at:
        row.state, row.group, row.opens_at = "Withdrawn", "left", None
    if reader.study.is_closed:
        row.opens_at = None
    stopped = not row.has_link or reader.exclusion_reason or reader.study.is_closed
    row.their_turn = row.group in ("not_started", "under_way") and not stopped
    if row.group == "not_started":
        contact = None if reader.origin_id else contact_of(reader)
        invited = (mail.sent_at for mail in row.mails if mail.kind == Mail.Kind.INVITATION)
        row.since = _latest(row.since, contact.added_at if contact else None, *invited)
    if not row.their_turn:
        row.since = row.opened_stage = None
    row.stuck = row.since is not None and now - row.since >= STUCK_AFTER
