"""Each sitting's hits, false marks and misses. Readers reach this only through their feedback."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import isnan
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from studyapp.analysis.matching.scoring import Counts
from studyapp.analysis.measures.rates import CORRECTNESS, f_score, share
from studyapp.models import Reading, Sitting, Study, TruthVersion
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.scores import outcomes, scored
from studyapp.truth.selectors.versions import scores_marks


class Scored(NamedTuple):
    """Some of a sitting's readings."""

    sitting: int
    condition: str
    # They are first passes, and the second has been read too.
    are_revised: bool
    pass_number: int


def _scores(
    study: Study, readings: QuerySet[Reading], version: TruthVersion | None = None
) -> Parts:
    """In each part, rows of condition, `are_revised`, pass, hits, false marks and misses."""
    if not scores_marks(study, version):
        return {}
    later = Reading.objects.filter(
        sitting=OuterRef("sitting"),
        image=OuterRef("image"),
        pass_number__gt=OuterRef("pass_number"),
        completed_at__isnull=False,
    )
    found = outcomes(study, readings := scored(readings), version)
    totals: dict[tuple[int, int, str, bool, int], Counts] = defaultdict(Counts)
    for reading, sitting, image, name, is_revised, number in readings.values_list(
        "id", "sitting", "image", "condition", Exists(later), "pass_number"
    ):
        if reading in found:
            part = image // SCORES.images_a_part
            totals[sitting, part, name, is_revised, number] += found[reading].counts
    parts = defaultdict(list)
    for key, one in sorted(totals.items()):
        parts[key[:2]].append([*key[2:], one.tp, one.fp, one.fn])
    return dict(parts)


SCORES = Summary("sums of scores", _scores, by="sitting", images_a_part=250, reads_truth=True)


def score_sums(
    state: StudyState,
    *,
    only: Sitting | None = None,
    most: int | None = None,
    version: TruthVersion | None = None,
) -> dict[Scored, Counts]:
    """By that version of the truth, or the one in force. For `most`, see `summary_of`."""
    not_kept = replace(SCORES, name="", compute=partial(_scores, version=version))
    sums: dict[tuple[int, str, bool, int], list[int]] = defaultdict(lambda: [0, 0, 0])
    parts = summary_of(
        state, not_kept if version else SCORES, only=only.pk if only else None, most=most
    )
    for (sitting, _), rows in parts.items():
        for name, are_revised, number, tp, fp, fn in rows:
            own = sums[sitting, name, are_revised, number]
            own[0] += tp
            own[1] += fp
            own[2] += fn
    return {Scored(*key): Counts(*own) for key, own in sums.items()}


def rates_of(counts: Sequence[Counts]) -> dict[str, list[float | None]]:
    """The precision, recall and F1 of each, many times as fast as asking them one by one."""
    tp, fp, fn = np.array([(one.tp, one.fp, one.fn) for one in counts], float).reshape(-1, 3).T
    rates = share(tp, fp).value, share(tp, fn).value, f_score(tp, fp, fn)
    return {
        name: [None if isnan(rate) else rate for rate in column.tolist()]
        for name, column in zip(CORRECTNESS, rates, strict=True)
    }


def counts_by_sitting(
    study: Study, only: Sitting | None = None, state: StudyState | None = None
) -> dict[int, Counts]:
    """Of an image's two passes, only the last counts."""
    totals: dict[int, Counts] = defaultdict(Counts)
    for scored_, counts in score_sums(state or StudyState(study), only=only).items():
        if not scored_.are_revised:
            totals[scored_.sitting] += counts
    return dict(totals)
