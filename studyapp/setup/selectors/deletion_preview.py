"""What would go with a deletion, counted for the person who is about to choose it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db.models import Count

from studyapp.domain.wording import counted
from studyapp.formats.files.checksums import files_in
from studyapp.models import (
    Adaptation,
    Advice,
    Image,
    PairedImage,
    Proposal,
    Reading,
    RoundCell,
    Scan,
    SeatMark,
    Study,
    StudyKind,
)
from studyapp.studies.selectors.scans import scans_of
from studyapp.truth.selectors.answers import truth_answers
from studyapp.truth.selectors.point_import import ANSWERS, PROPOSALS, TRUTH, waiting_files
from studyapp.truth.selectors.versions import truth_points


def _in_words(*counts: tuple[int, str, str]) -> str:
    return ", ".join(counted(*count) for count in counts if count[0])


def added_work(study: Study) -> str:
    """Lists, in words, what people have added that no study file would bring back."""
    marks = SeatMark.objects.filter(seat__round__study=study, removed=False)
    verdicts = RoundCell.objects.filter(round__study=study, disputed=True).exclude(verdict="")
    return _in_words(
        (
            max(study.truth_versions.count() - 1, 0),
            "earlier version of the truth",
            "earlier versions of the truth",
        ),
        (marks.count(), "annotator's mark", "annotators' marks"),
        (verdicts.count(), "adjudicator's verdict", "adjudicators' verdicts"),
        (waiting_files(study, TRUTH).count(), "imported file of truth", "imported files of truth"),
        (
            waiting_files(study, PROPOSALS).count(),
            "imported file of proposals",
            "imported files of proposals",
        ),
        (
            waiting_files(study, ANSWERS).count(),
            "imported table of answers",
            "imported tables of answers",
        ),
        (PairedImage.objects.filter(image__study=study).count(), "PHH3 image", ""),
        (
            study.materials.filter(picked=False).count(),
            "uploaded slide or picture",
            "uploaded slides and pictures",
        ),
        (
            study.adaptations.exclude(kind=Adaptation.Kind.EVALUATION).count(),
            "model or bank of examples",
            "models and banks of examples",
        ),
        (study.readers.filter(simulated=False).count(), "invited reader", ""),
        (study.sign_ups.count(), "request to take part", "requests to take part"),
    )


def _imported(study: Study) -> str:
    tables = files_in(study.imported_tables)
    lock = ", its data lock" * bool(study.lock_hash)
    return (
        f"{counted(study.images.count(), 'image')}, {counted(len(tables), 'file')} "
        f"({', '.join(tables)}){lock}, its analyses and its audit log"
    )


def study_contents(study: Study) -> str:
    if study.kind == StudyKind.IMPORTED:
        return _imported(study)
    readings = Reading.objects.filter(image__study=study).exclude(completed_at=None)
    set_up = _in_words(
        (study.images.count(), "image", ""),
        (truth_points(study).count(), "cell of truth", "cells of truth"),
        (Proposal.objects.filter(image__study=study).count(), "proposal", ""),
        (truth_answers(study).count(), "true answer", ""),
        (Advice.objects.filter(image__study=study).count(), "piece of advice", "pieces of advice"),
        (scans_of(study).count(), "scan", ""),
        (readings.count(), "simulated reading", ""),
    )
    return ", ".join(filter(None, [set_up, added_work(study)]))


def contents_by_image(study: Study, images: Iterable[Image]) -> dict[int, str]:
    """Lists, in words, what hangs on each of those images, by its id."""
    ids = [image.pk for image in images]
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for what, rows in (
        ("truth", truth_points(study).order_by()),
        ("proposals", Proposal.objects.filter(image__study=study)),
        ("answers", truth_answers(study).order_by()),
        ("advice", Advice.objects.filter(image__study=study)),
        ("scans", Scan.objects.filter(image__study=study)),
        ("paired", PairedImage.objects.filter(image__study=study)),
    ):
        for image, count in (
            rows.filter(image__in=ids).values_list("image").annotate(count=Count("id"))
        ):
            counts[image][what] = count
    return {
        image: _in_words(
            (has["truth"], "cell of truth", "cells of truth"),
            (has["proposals"], "proposal", ""),
            (has["answers"], "true answer", ""),
            (has["advice"], "piece of advice", "pieces of advice"),
            (has["scans"], "scan", ""),
            (has["paired"], "PHH3 image", ""),
        )
        for image, has in counts.items()
    }
