"""A routed stage as its staff see it: who decided each cell and why, and each case's count."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Prefetch, QuerySet

from studyapp.analysis.scoring import Counts, compare
from studyapp.models import Ask, Image, Queue, RoutedCell, RoutedStage, Study
from studyapp.selectors.scores import scoring_truth
from studyapp.teams.routing import Route, counted, majority

CLASSIFIER_NAME = "classifier"


def routed_stage(study: Study) -> RoutedStage | None:
    return RoutedStage.objects.select_related("version__study").filter(study=study).first()


def queues_of(study: Study) -> QuerySet[Queue]:
    return Queue.objects.filter(reader__study=study).select_related("reader")


def cells_with_asks(study: Study) -> QuerySet[RoutedCell]:
    asks = Prefetch("asks", Ask.objects.select_related("reader"))
    cells = RoutedCell.objects.filter(image__study=study)
    return cells.select_related("image").prefetch_related(asks)


def answered_asks(cell: RoutedCell) -> list[Ask]:
    """In order of arrival. An excluded reader's answers are kept, but are not among them."""
    asks = [ask for ask in cell.asks.all() if ask.answered_at and not ask.reader.exclusion_reason]
    return sorted(asks, key=lambda ask: (ask.answered_at, ask.pk))


def away_reason(queue: Queue) -> Ask.Gone | None:
    if queue.reader.withdrawn_at or queue.reader.erased_at or queue.reader.exclusion_reason:
        return Ask.Gone.LEFT
    return Ask.Gone.ABSENT if queue.absent else Ask.Gone.IDLE if queue.idle else None


@dataclass(frozen=True)
class Verdict:
    cell: RoutedCell

    @cached_property
    def votes(self) -> list[Ask]:
        """Those that count."""
        asks = answered_asks(self.cell)
        return asks[: len(counted([bool(ask.answer) for ask in asks], self.cell.route))]

    @cached_property
    def waits_for(self) -> list[Ask]:
        return [ask for ask in self.cell.asks.all() if ask.is_open]

    @property
    def _majority(self) -> bool | None:
        return majority([bool(ask.answer) for ask in self.votes])

    @property
    def result(self) -> bool | None:
        """None while a reader has yet to answer."""
        if self.waits_for:
            return None
        return self.cell.probability > 0.5 if self._majority is None else self._majority

    @property
    def decided_by(self) -> list[str]:
        if self.waits_for:
            return []
        return [ask.reader.code for ask in self.votes] + [CLASSIFIER_NAME] * (
            self._majority is None
        )

    @property
    def why(self) -> str:
        cell = self.cell
        own = _percent(cell.classifier_chance)
        if cell.route == Route.CLASSIFIER:
            return f"The classifier had the best chance of being right ({own})."
        sentences = [self._part_of(ask) for ask in cell.asks.all()]
        if self.waits_for or self._majority is not None:
            sentences.append(f"The classifier's chance was {own}.")
            if not self.waits_for and cell.route == Route.VOTE and len(self.votes) == 1:
                sentences.append("No other reader had room to vote.")
        elif self.votes:
            sentences.append(f"No other reader had room, so the classifier ({own}) broke the tie.")
        else:
            better = " with a better chance" * (cell.route == Route.READER)
            sentences.append(f"No reader{better} had room, so the classifier ({own}) decided.")
        return " ".join(sentences)

    def _part_of(self, ask: Ask) -> str:
        chance = self.cell.reader_chances.get(ask.reader.code)
        words = f"{ask.reader} {ask.get_why_display()}"
        words += "" if chance is None else f" ({_percent(chance)})"
        if ask.gone:
            words += f", but {ask.get_gone_display()}"
        if ask.answer is not None:
            words += f"{'; they then' if ask.gone else ', and'} said {_yes_or_no(ask.answer)}"
            words += "" if ask in self.votes else ", which does not count"
        return words + "."


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.995 else f"{chance:.0%}"


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"


def verdicts(study: Study, case: str | None = None) -> list[Verdict]:
    cells = cells_with_asks(study).filter(image__withdrawn=False)
    return [Verdict(cell) for cell in (cells if case is None else cells.filter(image__case=case))]


@dataclass(frozen=True)
class CaseCount:
    case: str
    images: list[Image]
    verdicts: list[Verdict]
    # Against the truth, where there is one and no cell waits.
    score: Counts | None

    @property
    def area_mm2(self) -> float:
        return sum(image.width * image.height * image.mpp**2 for image in self.images) / 1e6

    @property
    def count(self) -> int:
        """Final only once nothing is `waiting`."""
        return sum(verdict.result is True for verdict in self.verdicts)

    @property
    def waiting(self) -> int:
        return sum(verdict.result is None for verdict in self.verdicts)

    @property
    def by_classifier(self) -> int:
        return sum(CLASSIFIER_NAME in verdict.decided_by for verdict in self.verdicts)

    @property
    def fell_back(self) -> int:
        """Meant for readers, but left to the classifier."""
        meant = [verdict for verdict in self.verdicts if verdict.cell.route != Route.CLASSIFIER]
        return sum(CLASSIFIER_NAME in verdict.decided_by for verdict in meant)

    @property
    def by_readers(self) -> int:
        return len(self.verdicts) - self.waiting - self.by_classifier

    @property
    def true_count(self) -> int | None:
        return self.score.tp + self.score.fn if self.score else None


def case_counts(study: Study, found: list[Verdict]) -> list[CaseCount]:
    of_image: dict[int, list[Verdict]] = {}
    for verdict in found:
        of_image.setdefault(verdict.cell.image_id, []).append(verdict)
    of_case: dict[str, list[Image]] = {}
    for image in study.images.filter(withdrawn=False):
        of_case.setdefault(image.case, []).append(image)
    sure, equivocal = scoring_truth(study)

    def score(image: Image) -> Counts:
        points = [(v.cell.x, v.cell.y) for v in of_image.get(image.pk, []) if v.result]
        radius_px = study.protocol.target.radius_um / image.mpp
        return compare(points, sure[image.pk], radius_px, equivocal[image.pk]).counts

    counts = []
    for case, images in of_case.items():
        cells = [verdict for image in images for verdict in of_image.get(image.pk, [])]
        scored = study.has_truth and not any(verdict.waits_for for verdict in cells)
        total = sum(map(score, images), Counts()) if scored else None
        counts.append(CaseCount(case, images, cells, total))
    return counts


@dataclass(frozen=True)
class QueueProgress:
    queue: Queue
    decided: int
    waiting: int

    @property
    def state(self) -> str:
        reader = self.queue.reader
        if reader.withdrawn_at or reader.erased_at:
            return "Withdrawn"
        if reader.exclusion_reason:
            return "Excluded"
        if away := away_reason(self.queue):
            return away.name.capitalize()
        if not self.waiting:
            return "Finished" if self.decided else "No cells"
        return "Deciding" if self.queue.active_at else "Not started"


def queues_progress(study: Study) -> list[QueueProgress]:
    asks = Ask.objects.filter(reader__study=study)
    decided = Counter(asks.exclude(answer=None).values_list("reader", flat=True))
    waiting = Counter(asks.filter(answer=None, gone="").values_list("reader", flat=True))
    return [
        QueueProgress(queue, decided[queue.reader_id], waiting[queue.reader_id])
        for queue in queues_of(study)
    ]
