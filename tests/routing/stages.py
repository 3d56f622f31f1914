"""Routed stages with chances that a test gives, so that nothing is trained."""

import itertools

import numpy as np
from django.utils import timezone
from scipy.special import logit

from allocation.goal import Goal
from allocation.sequence.answer_model import AnswerModel
from allocation.sequence.policy import Policy
from studyapp.domain.events import KeyPress
from studyapp.jobs.services.jobs import job_claim, job_finish
from studyapp.models import RoutedCell, RoutedStage
from studyapp.reading.services.readers import readers_add
from studyapp.routing.services.cell_assignment import cells_store
from studyapp.routing.services.decisions import decisions_record, queue_open
from studyapp.routing.services.start import RoutingPlan, routed_stage_start
from studyapp.teams.routing_rules import Route
from tests.routing.made_up_team import made_up_team
from tests.routing.world import PLACES, make_world, owner
from tests.support import bring_to

CODES = ("R01", "R02", "R03")
_seq = itertools.count(1)


def make_stage(folder, chances, *, capacities=(9, 9, 9), vote_below=None, **plan):
    """A stage as 0.1.0 stored it, in which a cell goes to one member or to a vote.

    A row of `chances` is the classifier's and three readers'. The classifier would say no.
    """

    def route(row):
        if vote_below and max(row) < vote_below:
            return Route.VOTE
        return Route.READER if np.argmax(row) else Route.CLASSIFIER

    cells = [
        {"probability": round(1 - row[0], 6), "route": route(row), **_chances(row)}
        for row in chances
    ]
    return _stage(folder, cells, capacities, plan, None, vote_below=vote_below)


def make_sequence(folder, probabilities, *, budget=3, cap=None, capacities=(99, 99, 99), **plan):
    """A stage that asks in sequence, for accuracy, at a price of 0.05.

    Its readers are right 90%, 85% and 80% of the time, and independently.
    """
    right, coefficients = (0.9, 0.85, 0.8), np.zeros((5, 3, 2))
    coefficients[0] = logit(right)[:, None]
    model = AnswerModel(np.zeros(2), np.array([1.0, 0]), coefficients, 1 - np.eye(2))
    goal, tried = Goal("accuracy", None, budget, 0.05, cap), np.zeros((1, 1))
    policy = Policy(model, goal, np.ones(2), np.ones(3, int), np.array([0.05]), tried, tried)
    cells = [
        {
            "probability": p,
            "scores": [0, float(logit(p)), 0, 0, 0.1, 0.2, 0.3],
            "route": Route.READER if 0.05 < p < 0.95 else Route.CLASSIFIER,
            **_chances((max(p, 1 - p), *right)),
        }
        for p in probabilities
    ]
    return _stage(folder, cells, capacities, plan, policy, budget=budget)


def _chances(row):
    return {"classifier_chance": row[0], "reader_chances": dict(zip(CODES, row[1:], strict=True))}


def _stage(folder, cells, capacities, plan, policy, **rules):
    now, source = timezone.now(), make_world(folder / "old", images=1)
    version = made_up_team(source, readers_add(study=source, count=3), now)
    plan = RoutingPlan("Cells", "Decide cells.", dict(zip(CODES, capacities, strict=True)), **plan)
    images_of = make_world(folder / "new", images=1, first=2)
    study = routed_stage_start(
        version=version, images_of=images_of, plan=plan, owner=owner(), now=now
    )
    RoutedStage.objects.filter(study=study).update(**rules)
    image = study.images.get()
    cells = [
        RoutedCell(image=image, number=n + 1, x=x, y=y, detector_score=0.4321, **cell)
        for n, (cell, (x, y)) in enumerate(zip(cells, PLACES, strict=False))
    ]
    job = job_claim(job_id=study.jobs.get().pk)
    cells_store(job=job, stage=study.routed_stage, cells=cells, policy=policy, now=now)
    job_finish(job=job)
    for reader in study.readers.all():
        bring_to(reader)
    return study


def key_press(ask, answer, load=1, seq=None):
    kind = {True: "yes", False: "no", None: "undo"}[answer]
    return KeyPress(reading=ask.token, load=load, seq=seq or next(_seq), kind=kind, seconds=2)


def press(ask, answer, now=None):
    now, reader = now or timezone.now(), ask.reader
    reader.refresh_from_db()
    load = reader.load or queue_open(reader=reader, now=now)
    assert not decisions_record(reader=reader, presses=[key_press(ask, answer, load)], now=now)
