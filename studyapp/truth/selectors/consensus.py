"""Readers' marks as cells: their consensus, and where they and the truth differ."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from scipy.spatial import KDTree

from studyapp.analysis.matching.marks_to_cells import clusters
from studyapp.analysis.matching.marks_to_truth import SLACK_PX, match_one_to_one
from studyapp.analysis.matching.scope import EVERYWHERE, Scope
from studyapp.domain.conditions import AIDED, UNAIDED
from studyapp.domain.counting_area import Area
from studyapp.domain.orientation import Point
from studyapp.models import Image, Mark, Reading, Sitting, Study
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.scores import marked_readings, points_by_owner, scored, taking_marks


class ReadingMarks(NamedTuple):
    reader: int
    marks: list[Point]
    # Where they counted. They have said nothing of the rest.
    scope: Scope = EVERYWHERE


class Candidate(NamedTuple):
    x: float
    y: float
    votes: int
    readers: int
    # The readings that could have marked it.
    voters: int


def counted_readings(study: Study) -> QuerySet[Reading]:
    return marked_readings(study).filter(sitting__reader__exclusion_reason="")


def readings_by_image(readings: QuerySet[Reading]) -> dict[int, list[ReadingMarks]]:
    """The marks of each image's readings, in the order in which each reader read."""
    ordered = readings.order_by("sitting__stage", "pass_number", "id")
    listed = list(ordered.values_list("id", "image", "sitting__reader", "area"))
    marks = Mark.objects.filter(reading__in=readings, inside=True).order_by("id")
    marks_of = points_by_owner(marks.values_list("reading", "x", "y"))
    marked: dict[int, list[ReadingMarks]] = defaultdict(list)
    for reading, image, reader, area in listed:
        scope = Scope(Area.of(area) if area else None)
        marked[image].append(ReadingMarks(reader, marks_of[reading], scope))
    return marked


def candidates(marked: Sequence[ReadingMarks], radius_px: float) -> list[Candidate]:
    xy = np.reshape([mark for reading in marked for mark in reading.marks], (-1, 2))
    owner = np.repeat(range(len(marked)), [len(reading.marks) for reading in marked])
    found = []
    for marks in clusters(xy, owner, radius_px) if len(xy) else []:
        x, y = xy[marks].mean(axis=0).tolist()
        voters = set(owner[marks].tolist())
        could = voters.union(_covering(marked, (x, y)))
        found.append(
            Candidate(x, y, len(voters), len({marked[n].reader for n in voters}), len(could))
        )
    return found


def _covering(marked: Sequence[ReadingMarks], point: Point) -> list[int]:
    return [n for n, one in enumerate(marked) if not one.scope.area or one.scope(point)[0]]


def _conditions_marked(study: Study, readings: QuerySet[Reading]) -> Parts:
    found = defaultdict(list)
    marked = taking_marks(study, scored(readings)).values_list("sitting", "condition").distinct()
    for sitting, condition in sorted(marked):
        found[sitting, 0].append(condition)
    return dict(found)


CONDITIONS_MARKED = Summary("conditions marked", _conditions_marked, by="sitting")


def vote_choices(study: Study, state: StudyState | None = None) -> dict[str, str]:
    """The sets of readings that can vote, with their names."""
    marked = summary_of(state or StudyState(study), CONDITIONS_MARKED)
    counted = Sitting.objects.filter(reader__study=study, reader__exclusion_reason="")
    read = {
        (stage, condition)
        for sitting, stage in counted.values_list("id", "stage")
        for condition in marked.get((sitting, 0), ())
    }
    choices = {f"stage-{stage}": f"stage {stage}" for stage, _ in sorted(read)}
    # Where arms or passes differ, a stage is not a condition.
    if len(read) > len(choices):
        schedule, used = study.protocol.schedule, {condition for _, condition in read}
        usual = {} if schedule.is_named else {UNAIDED: "without AI", AIDED: "with AI"}
        choices |= {
            name: usual.get(name, f"condition “{schedule.condition(name).title}”")
            for name in schedule.names
            if name in used
        }
    return choices


def voting_readings(study: Study, choice: str) -> dict[Image, list[ReadingMarks]]:
    """Each reader's last reading of each image, among those of one of `vote_choices`."""
    readings = counted_readings(study)
    if choice.startswith("stage-"):
        readings = readings.filter(sitting__stage=int(choice.removeprefix("stage-")))
    else:
        readings = readings.filter(condition=choice)
    marked = readings_by_image(readings)
    return {
        image: list({reading.reader: reading for reading in marked[image.pk]}.values())
        for image in study.images.filter(pk__in=list(marked))
    }


def consensus(study: Study, choice: str) -> dict[Image, list[Candidate]]:
    """Finds the cells that over half of an image's readers marked, each in their last reading.

    Only those whose areas hold a cell vote on it, and one reader of several is no majority.
    """
    won = {}
    for image, last in voting_readings(study, choice).items():
        found = candidates(last, study.protocol.target.radius_um / image.mpp)
        won[image] = [
            cell for cell in found if 2 * cell.votes > max(cell.voters, min(2, len(last)))
        ]
    return won


def disputes(
    marked: Sequence[ReadingMarks], truth: Sequence[Point], radius_px: float, percent: int
) -> tuple[list[Point], set[int]]:
    """Returns the cells that readers marked and the truth lacks, and the indices of missed ones.

    Every reading counts alike, so the choice of cells favours no condition. One reader alone,
    however often they read the image, disputes nothing.
    """

    def many(readings: int, readers: int, voters: int) -> bool:
        return readers > 1 and 100 * readings >= percent * voters

    tree = KDTree(np.reshape(truth, (-1, 2)))
    lacking = [
        (cell.x, cell.y)
        for cell in candidates(marked, radius_px)
        if many(cell.votes, cell.readers, cell.voters)
        and not tree.query_ball_point((cell.x, cell.y), radius_px + SLACK_PX)
    ]
    missed_by: dict[int, Counter[int]] = defaultdict(Counter)
    for reader, marks, scope in marked:
        hit = {cell for _, cell in match_one_to_one(marks, truth, radius_px)}
        for index in set(np.flatnonzero(scope(truth)).tolist()) - hit:
            missed_by[index][reader] += 1
    return lacking, {
        index
        for index, by in missed_by.items()
        if many(by.total(), len(by), len(_covering(marked, truth[index])))
    }
