"""The analyses that a study has, and whether they still describe its data."""

import json
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.db.models import Aggregate, Count, FloatField, Max, Q, QuerySet, Sum
from django.db.models.functions import Cast, Round

from studyapp.analysis.method import Method
from studyapp.domain.hashing import json_hash
from studyapp.jobs.selectors.jobs import unfinished_job
from studyapp.models import (
    Advice,
    Analysis,
    Answer,
    Event,
    HotSpot,
    Job,
    Mark,
    Proposal,
    Reading,
    Scan,
    StageAnswer,
    Study,
    StudyKind,
)
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.truth.selectors.scores import scored_readings

# Ids are never used again, so rows that are replaced by as many others are noticed too.
_ROWS = {"count": Count("id"), "last": Max("id")}
_READINGS, _AREAS = "readings", "counting areas"
_ANSWERS, _TIMED_OUT = "answers on images", "which readings ran out of time"


def job_options(method: Method, truth_version: int = 0) -> dict[str, Any]:
    return {"method": method.name, "seed": method.seed, "truth_version": truth_version}


def analysis_of(study: Study, method: Method, truth_version: int = 0) -> Analysis | None:
    return study.analyses.filter(**job_options(method, truth_version)).first()


def analysis_job(study: Study, method: Method, truth_version: int = 0) -> Job | None:
    return unfinished_job(study, Job.Kind.ANALYSE, **job_options(method, truth_version))


def has_data(study: Study) -> bool:
    return study.kind == StudyKind.IMPORTED or scored_readings(study).exists()


def data_version(study: Study) -> str:
    """Changes with anything that an analysis reads: a hash of each part, under its name."""
    return json.dumps({name: json_hash(facts) for name, facts in _parts(study).items()})


def changes_since(analysis: Analysis) -> list[str]:
    """What it rests on that is no longer so, in words. Empty if it is current."""
    if not analysis.data_version.startswith("{"):  # The first release kept one hash of it all.
        return ["the version of Metaphase, and perhaps the data"]
    then, now = map(json.loads, (analysis.data_version, data_version(analysis.study)))
    # A part that an earlier version did not know had no value then.
    return [name for name in now if now[name] != then.get(name, json_hash(None))]


def _reading_facts(study: Study, readings: QuerySet[Reading]) -> Parts:
    """By sitting, a hash under the name of each of those `_parts` that it has a share in."""
    tests = readings.filter(image__practice=False)
    # Late work changes these in a finished reading. Whole numbers have one sum in any order.
    derived = ("seconds", "ai_seconds", "card_seconds", "cards_opened", "highest_level_shown")
    sums = [Sum(Round(Cast(name, FloatField()) * 1000)) for name in derived]
    counts = Count("id"), Count("completed_at"), Count("id", filter=Q(unassessable=True))
    # Late work can move an area, or add to what was seen, and leave the marks as they are.
    placed = tests.filter(area__isnull=False)

    def of_readings(some: QuerySet[Reading], *tallies: Aggregate) -> QuerySet[Any, Any]:
        named = {f"tally_{n}": tally for n, tally in enumerate(tallies)}
        return some.values_list("sitting").annotate(**named)

    def hanging_on(some: QuerySet[Reading], rows: QuerySet[Any]) -> QuerySet[Any, Any]:
        return rows.filter(reading__in=some).values_list("reading__sitting").annotate(**_ROWS)

    tables = [
        (_READINGS, of_readings(tests, *counts, *sums)),
        (_READINGS, hanging_on(tests, Mark.objects.all())),
        (_AREAS, placed.order_by("id").values_list("sitting", "id", "area")),
        (_AREAS, hanging_on(placed, Event.objects.all())),
        (_ANSWERS, hanging_on(tests, Answer.objects.all())),
        (_TIMED_OUT, of_readings(tests.filter(timed_out=True), Count("id"), Sum("id"))),
    ]
    facts: Parts = defaultdict(lambda: defaultdict(list))
    for name, rows in tables:
        for sitting, *row in rows:
            facts[sitting, 0][name].append(row)
    return {
        key: {name: json_hash(rows) for name, rows in own.items()} for key, own in facts.items()
    }


READING_FACTS = Summary("facts of readings", _reading_facts, by="sitting")


def _parts(study: Study) -> dict[str, object]:
    readers, rows = study.readers, _ROWS
    of_sittings = sorted(summary_of(StudyState(study), READING_FACTS).items())

    def of_readings(name: str) -> list[tuple[int, str]] | None:
        return [(sitting, own[name]) for (sitting, _), own in of_sittings if name in own] or None

    return {
        "exclusions": list(
            readers.exclude(exclusion_reason="").values_list("code", "exclusion_reason")
        ),
        "withdrawals": list(
            readers.exclude(withdrawn_at=None).values_list("code", "withdrawn_at", "erased_at")
        ),
        "the truth": [study.has_truth, list(study.truth_versions.values_list("number", "digest"))],
        "the images": list(study.images.values_list("name", "case", "mpp", "withdrawn", "extra")),
        "the protocol": [
            study.protocol_hash,
            {name: part for name, part in study.protocol_data.items() if name != "about"},
            study.amendments.aggregate(**rows),
        ],
        "the facts for the paper": study.protocol_data.get("about"),
        "the AI's proposals": Proposal.objects.filter(image__study=study).aggregate(**rows),
        "the AI's advice": _if_any(Advice.objects.filter(image__study=study).aggregate(**rows)),
        "the AI's hot spots": _if_any(HotSpot.objects.filter(image__study=study).aggregate(**rows)),
        "the scans": _if_any(Scan.objects.filter(image__study=study).aggregate(**rows)),
        **{name: of_readings(name) for name in (_AREAS, _ANSWERS, _TIMED_OUT, _READINGS)},
        "readers or their answers": [
            list(readers.values_list("code", "arm", "answers")),
            readers.aggregate(last_consent=Max("consents__id")),
            StageAnswer.objects.filter(sitting__reader__study=study).aggregate(**rows),
        ],
        "the data lock": study.lock_hash,
        "the version of Metaphase": version("metaphase"),
    }


def _if_any(tally: dict[str, Any]) -> dict[str, Any] | None:
    """None for what a study does not have, which is how an earlier analysis takes it."""
    return tally if tally["count"] else None


def study_pictures(study: Study) -> dict[str, Path]:
    """Each image's file by its name, for the report's plate. An analysis's export has none."""
    return {image.name: image.master_path for image in study.images.exclude(pixel_hash="")}


def analysis_document(analysis: Analysis) -> dict[str, Any]:
    return json.loads((analysis.results_folder / "report.json").read_bytes())


def analysis_files(analysis: Analysis) -> dict[str, Path]:
    folder = analysis.results_folder
    return {f.relative_to(folder).as_posix(): f for f in sorted(folder.rglob("*")) if f.is_file()}
