"""The storm's hand inside its installation: it orders jobs, and reports what is stored.

`take_orders` runs in a process of its own, so that no order waits for Django to start.
"""

import json
import sys
from functools import cache
from itertools import count
from pathlib import Path

from django.conf import settings
from django.db import close_old_connections, connection
from django.utils import timezone

from studyapp.analysis.method import Method
from studyapp.analysis.power.plan import plan_size
from studyapp.jobs.services.jobs import OPEN, job_enqueue
from studyapp.models import (
    Analysis,
    Ask,
    Card,
    Event,
    Job,
    PowerPlan,
    Reading,
    RoutedCell,
    RoutedStage,
    Study,
    TeamVersion,
)
from studyapp.reading.services.readers import readers_add
from studyapp.reading.services.simulation import study_simulate
from studyapp.reports.folder import MANIFEST
from studyapp.reports.power import plan_document
from studyapp.results.services.analyses import analysis_request
from studyapp.results.services.sample_size import power_request
from studyapp.routing.selectors.team_versions import team_model_folder
from studyapp.routing.services.team_versions import team_retrain
from studyapp.setup.services.launch import launch_request, study_return_to_draft
from studyapp.studies.selectors.assistant import assistant_hash
from studyapp.studies.services.study_files import SEARCH
from tests.hosting import fault_studies
from tests.hosting.inside import seat_readers
from tests.support import DOT, make_study
from tests.waiting import wait_for

SMALL = {"size": (320, 240), "proposals": [(*DOT, 0.95)]}
SIMULATED_READERS = 2
CALM_SECONDS = 900
PLAN = {"runs": 100, "cases": 12, "effect": 10}

# The database itself notes every change of a job's hands or state, and each making of a product,
# in the transaction that makes it. A product that was made twice cannot hide behind its last copy.
LEDGER = """
CREATE TABLE ledger (source text, new jsonb);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN INSERT INTO ledger VALUES (TG_ARGV[0], to_jsonb(NEW)); RETURN NULL; END';
CREATE TRIGGER note AFTER UPDATE ON studyapp_job FOR EACH ROW
  WHEN (OLD.state <> NEW.state OR OLD.lease IS DISTINCT FROM NEW.lease)
  EXECUTE FUNCTION note('job');
CREATE TRIGGER note AFTER INSERT ON studyapp_analysis FOR EACH ROW
  EXECUTE FUNCTION note('analyse');
CREATE TRIGGER note AFTER INSERT OR UPDATE ON studyapp_powerplan FOR EACH ROW
  EXECUTE FUNCTION note('power');
CREATE TRIGGER note AFTER INSERT OR UPDATE ON studyapp_detection FOR EACH ROW
  EXECUTE FUNCTION note('detect');
CREATE TRIGGER note AFTER UPDATE ON studyapp_study FOR EACH ROW
  WHEN (NEW.launched_at IS NOT NULL AND OLD.launched_at IS DISTINCT FROM NEW.launched_at)
  EXECUTE FUNCTION note('prepare');
"""

_numbers = count(1)
# By job: whether its product is there once, and is what comes of the same work with no faults.
_is_right = {}
_slide_jobs = set()


def take_orders():
    """A line of JSON, [function, arguments], is answered by a line of JSON."""
    for line in sys.stdin:
        name, arguments = json.loads(line)
        close_old_connections()
        print(json.dumps(globals()[name](**arguments)), flush=True)


def set_up(readers, images):
    seats = seat_readers(readers, images, **SMALL)
    with connection.cursor() as cursor:
        cursor.execute(LEDGER)
    return seats


def order(kind):
    job, _is_right[job.pk] = ORDERS[kind]()
    if kind == "slide":
        _slide_jobs.add(job.pk)
    return job.pk


def open_jobs():
    return list(Job.objects.filter(state__in=OPEN).values("id", "state", "worker", "done", "total"))


def _source():
    return Path(settings.DATA_DIR.parent, "sources", str(next(_numbers)))


def _study(**options):
    """They share a seed, so that the same work gives the same result in each."""
    study = make_study(_source(), **options)
    Study.objects.filter(pk=study.pk).update(seed="storm")
    return Study.objects.get(pk=study.pk)


def _noted(source, **fields):
    with connection.cursor() as cursor:
        query = "SELECT new::text FROM ledger WHERE source = %s AND new @> %s::jsonb"
        cursor.execute(query, [source, json.dumps(fields)])
        return [json.loads(new) for (new,) in cursor.fetchall()]


@cache
def _calmly_simulated():
    study = _study(**SMALL)
    study_simulate(study=study, count=SIMULATED_READERS, now=timezone.now())
    return study


def _log_of(study):
    of_reading = ["sitting__reader__code", "sitting__stage", "position"]
    where = [*(f"reading__{name}" for name in of_reading), "load", "seq"]
    events = Event.objects.filter(reading__image__study=study).order_by(*where)
    readings = Reading.objects.filter(image__study=study).order_by(*of_reading, "marks__x")
    return (
        list(events.values_list(*where, "kind", "data", "superseded")),
        list(readings.values_list(*of_reading, "seconds", "marks__x", "marks__y")),
    )


def _simulate():
    study = _study(**SMALL)
    readers_add(study=study, count=SIMULATED_READERS, simulated=True)
    job = job_enqueue(study=study, kind=Job.Kind.SIMULATE)
    return job, lambda: _log_of(study) == _log_of(_calmly_simulated()) != ([], [])


def _files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _prepare():
    study = _study(images=6, slides=True)
    calm = _files_of(study.folder)
    study_return_to_draft(study=study)
    for image in study.images.all():
        (image.folder / "checked.json").unlink()
    launches = len(_noted("prepare", id=study.pk))

    def is_right():
        once = len(_noted("prepare", id=study.pk)) == launches + 1
        return once and _files_of(study.folder) == calm

    return launch_request(study=study), is_right


@cache
def _calm_plan():
    return json.loads(json.dumps(plan_document(plan_size(PLAN))))


def _power():
    study = _study(images=1, **SMALL)

    def is_right():
        once = len(_noted("power", study_id=study.pk)) == 1
        return once and PowerPlan.objects.get(study=study).document == _calm_plan()

    return power_request(study=study, typed=PLAN, pilot=None), is_right


def _analyse():
    study, seed = _calmly_simulated(), next(_numbers)

    def is_right():
        if len(_noted("analyse", study_id=study.pk, seed=seed)) != 1:
            return False
        results = Analysis.objects.get(study=study, seed=seed).results_folder
        named = json.loads((results / MANIFEST).read_bytes())["files"]
        folders = {analysis.folder for analysis in study.analyses.all()}
        no_strays = set((study.folder / "analyses").iterdir()) == folders
        return no_strays and bool(named) and all((results / n).stat().st_size for n in named)

    return analysis_request(study=study, method=Method(seed=seed)), is_right


def _done_calmly(ordered):
    """Call it after the storm. The workers do it, so that this process needs no PyTorch."""
    wait_for(lambda: not Job.objects.get(pk=ordered.pk).is_open, CALM_SECONDS)
    return Job.objects.get(pk=ordered.pk, state="done").study


@cache
def _calmly_detected(draw):
    return _done_calmly(draw(_source()).jobs.get())


def _detect(draw=fault_studies.fields):
    job = draw(_source()).jobs.get()

    def is_right():
        study, calm = job.study, _calmly_detected(draw)
        once = all(len(_noted("detect", image_id=image.pk)) == 1 for image in study.images.all())
        same = assistant_hash(study.assistants.get()) == assistant_hash(calm.assistants.get())
        whole = Card.objects.filter(proposal__image__study=study).exists()
        return once and same and whole and not list(study.folder.glob(f"{SEARCH}*"))

    return job, is_right


def saved_searches(job):
    return [str(file) for file in Job.objects.get(pk=job).study.folder.glob(f"{SEARCH}*")]


def _team_ordered():
    return team_retrain(study=fault_studies.read_by_three(_source()))


@cache
def _calm_team():
    return _done_calmly(_team_ordered())


def _team():
    job = _team_ordered()

    def is_right():
        versions, calm = job.study.team_versions.all(), _calm_team().team_versions.get()
        if len(versions) != 1:
            return False
        model = team_model_folder(job.study)
        no_strays = set(model.parent.iterdir()) == {model, versions[0].folder}
        return no_strays and versions[0].report["points"] == calm.report["points"]

    return job, is_right


def _route_ordered(version):
    return fault_studies.routed_by(version, _source()).jobs.get()


def _decisions_of(study):
    where = ["image__position", "number"]
    cells = RoutedCell.objects.filter(image__study=study).order_by(*where)
    asks = Ask.objects.filter(cell__in=cells).order_by(*(f"cell__{n}" for n in where), "pk")
    return (
        list(cells.values_list(*where, "x", "y", "probability", "route")),
        list(asks.values_list(*(f"cell__{n}" for n in where), "reader__code", "answer", "gone")),
    )


@cache
def _calm_decisions():
    return _decisions_of(_done_calmly(_route_ordered(_calm_team().team_versions.get())))


def _route():
    """By a team that has not routed yet. If there is none, one is trained instead."""
    used = RoutedStage.objects.values("version")
    if (version := TeamVersion.objects.exclude(pk__in=used).first()) is None:
        return _team()
    job = _route_ordered(version)
    return job, lambda: _decisions_of(job.study) == _calm_decisions() and all(_calm_decisions())


ORDERS = {
    "simulate": _simulate,
    "prepare": _prepare,
    "power": _power,
    "analyse": _analyse,
    "detect": _detect,
    "slide": lambda: _detect(fault_studies.slide),
    "team": _team,
    "route": _route,
}


def stored_jobs():
    def report(job):
        changes = _noted("job", id=job.pk)
        return {
            "kind": job.kind + ", on a slide" * (job.pk in _slide_jobs),
            "error": job.error,
            "endings": [row["state"] for row in changes if row["state"] not in OPEN],
            "attempts": sum(row["state"] == "running" for row in changes),
            "right": job.state == "done" and _is_right[job.pk](),
        }

    return [report(job) for job in Job.objects.all()]


def stored_readings():
    readings = Reading.objects.filter(image__study__slug="load").prefetch_related("marks")
    tokens = {reading.pk: str(reading.token) for reading in readings}
    events = Event.objects.filter(reading__in=list(tokens))
    return {
        "readings": [
            {
                "id": tokens[reading.pk],
                "complete": reading.completed_at is not None,
                "marks": sorted([mark.x, mark.y] for mark in reading.marks.all()),
            }
            for reading in readings
        ],
        "events": [
            event.data
            | {"reading": tokens[event.reading_id], "load": event.load, "seq": event.seq}
            | {"kind": event.kind, "ms": event.client_ms, "superseded": event.superseded}
            for event in events
        ],
    }
