"""How far each sitting has got."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet

from studyapp.models import Reading, Study
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of


class ImagesRead(NamedTuple):
    """Of test images. One with two passes is read when both are."""

    read: int
    total: int
    unassessable: int
    last_at: datetime | None
    # The blocks that have been read to the end, where a stage has several.
    blocks_read: list[int]


def _tallies(study: Study, readings: QuerySet[Reading]) -> Parts:
    test = Q(image__practice=False, image__withdrawn=False)

    def images(which: Q) -> Count:
        return Count("image", distinct=True, filter=which)

    tallies = readings.values_list("sitting").annotate(
        total=Count("image", filter=test & Q(pass_number=1)),
        left=images(test & Q(completed_at=None)),
        flagged=images(test & Q(unassessable=True)),
        last=Max("completed_at"),
    )
    blocks = _blocks_read(readings) if study.protocol.schedule.parts > 1 else {}
    return {
        (pk, 0): [total - left, total, flagged, last and last.isoformat(), blocks.get(pk, [])]
        for pk, total, left, flagged, last in tallies
    }


def _blocks_read(readings: QuerySet[Reading]) -> dict[int, list[int]]:
    unread = Q(completed_at=None, image__withdrawn=False)
    blocks = (
        readings.filter(block__gt=0)
        .values_list("sitting", "block")
        .annotate(done=Count("completed_at"), left=Count("id", filter=unread))
        .order_by("sitting", "block")
    )
    read = defaultdict(list)
    for sitting, block, done, left in blocks:
        if done and not left:
            read[sitting].append(block)
    return read


IMAGES_READ = Summary("images read", _tallies, by="sitting")


def images_by_sitting(state: StudyState) -> dict[int, ImagesRead]:
    tallies = summary_of(state, IMAGES_READ)
    return {
        sitting: ImagesRead(read, total, flagged, last and datetime.fromisoformat(last), blocks)
        for (sitting, _), (read, total, flagged, last, blocks) in tallies.items()
    }
