"""A routed stage's cells in all: who decided how many, and how well."""

from dataclasses import astuple, replace
from typing import NamedTuple

from django.db.models import QuerySet

from studyapp.analysis.matching.scoring import Counts
from studyapp.models import Image, Study
from studyapp.routing.selectors.counts import case_counts
from studyapp.routing.selectors.stage import Reads
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of


class Totals(NamedTuple):
    by_classifier: int = 0
    by_readers: int = 0
    waiting: int = 0
    unanswered: int = 0
    fell_back: int = 0
    # Against the truth, where there is one and no cell waits.
    score: Counts | None = None


_TALLIES = Totals._fields[:-1]


def _totals_by_image(study: Study, images: QuerySet[Image]) -> Parts:
    """Each image's tallies and score, as if it were a case and the budget had reads left."""
    in_use = list(images.filter(withdrawn=False))
    for image in in_use:
        image.case = str(image.pk)
    found = [replace(verdict, budget_is_spent=False) for verdict in verdicts(study, in_use)]
    return {
        (0, count.images[0].pk): [
            *(getattr(count, name) for name in _TALLIES),
            *astuple(count.score or Counts()),
        ]
        for count in case_counts(study, found, only=in_use)
    }


CELL_TOTALS = Summary("cells", _totals_by_image, images_a_part=1, reads_truth=True, of_cells=True)


def cell_totals(study: Study, reads: Reads) -> Totals:
    rows = summary_of(StudyState(study), CELL_TOTALS).values()
    if not (sums := list(map(sum, zip(*rows, strict=True)))):
        return Totals()
    totals = Totals._make([*sums[: len(_TALLIES)], None])
    is_scored = study.has_truth and not totals.waiting
    return totals._replace(
        fell_back=0 if reads.are_spent else totals.fell_back,
        score=Counts(*sums[len(_TALLIES) :]) if is_scored else None,
    )
