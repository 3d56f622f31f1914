"""A routed stage as its staff see it: each case's count, and each queue's progress."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count

from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import Counts, compare
from studyapp.domain.counting_area import Area
from studyapp.domain.grading import Grading
from studyapp.domain.wording import first_few
from studyapp.models import Ask, Image, Queue, RoutedStage, Study, TruthVersion
from studyapp.routing.selectors.areas import routed_areas
from studyapp.routing.selectors.stage import away_reason, queues_of
from studyapp.routing.selectors.verdicts import CLASSIFIER_NAME, Verdict
from studyapp.truth.selectors.scores import Scopes, scoring_truth


def waiting_caution(stage: RoutedStage) -> list[str]:
    """Warns of what closing the routed stage now would leave undone, if anything."""
    if stage.study.is_closed:
        return []
    if stage.routed_at is None:
        return ["The cells have not been found yet. If it closes now, no case will get a count."]
    waiting = Ask.objects.filter(
        reader__study=stage.study, answer=None, gone="", cell__image__withdrawn=False
    ).order_by()
    cells, cases = (waiting.values(by).distinct().count() for by in ("cell", "cell__image__case"))
    if not cells:
        return []
    readers, one = sorted(waiting.values_list("reader__code", flat=True).distinct()), cells == 1
    return [
        f"{cells} cell{'s' * (not one)} of {cases} case{'s' * (cases > 1)} still "
        f"wait{'s' * one} for {first_few(readers)}. If the stage closes now, answers so far and "
        f"the classifier will decide {'it' if one else 'them'}, and the counts will say so."
    ]


@dataclass(frozen=True)
class CaseCount:
    case: str
    images: list[Image]
    verdicts: list[Verdict]
    # Against the truth, where there is one and no cell waits.
    score: Counts | None
    grading: Grading
    # Of the images, or of their counting areas.
    area_mm2: float
    # Whether the truth covers all that was counted in.
    is_covered: bool

    @property
    def count(self) -> int:
        """The cells decided to be the target. It is final only once nothing is `waiting`."""
        return sum(verdict.result is True for verdict in self.verdicts)

    @property
    def density(self) -> float:
        """The count in one mm²."""
        return self.count / self.area_mm2

    @property
    def too_little_area(self) -> bool:
        return bool(self.grading.apply(self.count, self.area_mm2).too_little_area)

    @property
    def grade(self) -> str | None:
        return self.grading.grade_of(self.count, self.area_mm2)

    @property
    def open_grades(self) -> tuple[str | None, ...]:
        """The lowest and the highest grade that undecided cells allow, if those differ."""
        ends = (self.count_least, self.count_most)
        least, most = (self.grading.grade_of(count, self.area_mm2) for count in ends)
        return () if least == most else (least, most)

    @property
    def true_grade(self) -> str | None:
        if self.true_count is None:
            return None
        return self.grading.grade_of(self.true_count, self.area_mm2)

    @property
    def waiting(self) -> int:
        return sum(verdict.result is None for verdict in self.verdicts)

    @property
    def unanswered(self) -> int:
        return sum(verdict.unanswered for verdict in self.verdicts)

    @property
    def count_least(self) -> int:
        """The count if readers said no to every cell that waits, or was left unanswered."""
        return sum(verdict.result is True and not verdict.unanswered for verdict in self.verdicts)

    @property
    def count_most(self) -> int:
        return self.count_least + self.waiting + self.unanswered

    @property
    def by_classifier(self) -> int:
        return sum(CLASSIFIER_NAME in verdict.decided_by for verdict in self.verdicts)

    @property
    def fell_back(self) -> int:
        """How many cells went to the classifier only because no reader could take them."""
        return sum(verdict.fell_back for verdict in self.verdicts)

    @property
    def by_readers(self) -> int:
        return len(self.verdicts) - self.waiting - self.by_classifier

    @property
    def true_count(self) -> int | None:
        return self.score.tp + self.score.fn if self.score and self.is_covered else None


def _is_covered(image: Image, scope: Scope) -> bool:
    area = scope.area or Area("rectangle", 0, 0, image.width, image.height)
    return Scope(area, scope.regions).has_all_its_truth


def case_counts(
    study: Study,
    found: list[Verdict],
    truth: TruthVersion | None = None,
    *,
    only: Sequence[Image] | None = None,
) -> list[CaseCount]:
    """`only` keeps to some of the images in use."""
    of_image: dict[int, list[Verdict]] = {}
    for verdict in found:
        of_image.setdefault(verdict.cell.image_id, []).append(verdict)
    of_case: dict[str, list[Image]] = {}
    for image in study.images.filter(withdrawn=False) if only is None else only:
        of_case.setdefault(image.case, []).append(image)
    sure, equivocal = scoring_truth(
        study, truth, None if only is None else [image.pk for image in only]
    )
    areas, regions = routed_areas(study), Scopes(study, truth).regions
    scopes = {
        i.pk: Scope.of(areas.get(i.pk), regions[i.pk]) for own in of_case.values() for i in own
    }

    def score(image: Image) -> Counts:
        points = [(v.cell.x, v.cell.y) for v in of_image.get(image.pk, []) if v.result]
        radius_px = study.protocol.target.radius_um / image.mpp
        return compare(
            points, sure[image.pk], radius_px, equivocal[image.pk], scopes[image.pk]
        ).counts

    counts = []
    for case, images in of_case.items():
        cells = [verdict for image in images for verdict in of_image.get(image.pk, [])]
        scored = (truth or study.has_truth) and not any(verdict.waits_for for verdict in cells)
        total = sum(map(score, images), Counts()) if scored else None
        area = sum(areas[i.pk].mm2(i.mpp) if i.pk in areas else i.area_mm2 for i in images)
        covered = all(_is_covered(image, scopes[image.pk]) for image in images)
        counts.append(CaseCount(case, images, cells, total, study.protocol.grading, area, covered))
    return counts


@dataclass(frozen=True)
class QueueProgress:
    queue: Queue
    decided: int
    # Once the stage has closed, those that they left unanswered.
    waiting: int
    closed: bool

    @property
    def counts_though_excluded(self) -> bool:
        return bool(self.queue.reader.exclusion_reason and not self.queue.excluded)

    @property
    def state(self) -> str:
        reader = self.queue.reader
        if reader.withdrawn_at or reader.erased_at:
            return "Withdrawn"
        if self.counts_though_excluded:
            return "Excluded after the close"
        if self.queue.excluded:
            return "Excluded" if reader.exclusion_reason else "Excluded until after the close"
        if away := away_reason(self.queue):
            return away.name.capitalize()
        if not self.waiting:
            return "Finished" if self.decided else "No cells"
        if self.closed:
            return "Did not finish"
        return "Deciding" if self.queue.active_at else "Not started"


def queues_progress(study: Study) -> list[QueueProgress]:
    asks = Ask.objects.filter(reader__study=study)
    decided, waiting = (
        Counter(dict(some.order_by().values_list("reader").annotate(Count("id"))))
        for some in (asks.exclude(answer=None), asks.filter(answer=None, gone=""))
    )
    closed = study.is_closed
    return [
        QueueProgress(queue, decided[queue.reader_id], waiting[queue.reader_id], closed)
        for queue in queues_of(study)
    ]
