"""Periodic work: retraining teams as labels come in, and reassigning absent readers' cells."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from studyapp.domain.errors import Refused
from studyapp.jobs.selectors.jobs import latest_job
from studyapp.jobs.services.jobs import OPEN
from studyapp.models import Job, RoutedStage, Study
from studyapp.routing.selectors.team_labels import only_on_request, team_obstacle, training_labels
from studyapp.routing.selectors.team_versions import offered_version
from studyapp.routing.services.cell_assignment import routed_run_upkeep
from studyapp.routing.services.team_simulation import queues_simulate
from studyapp.routing.services.team_versions import is_up_to_date, team_retrain

PAUSE = timedelta(minutes=15)
PAUSE_AFTER_FAILURE = timedelta(hours=6)
# Fewer new labels than this wait until readers have been quiet for a while.
GROWTH = 1.1
QUIET = timedelta(hours=1)

logger = logging.getLogger(__name__)


def teams_run_upkeep(*, now: datetime) -> None:
    stages = RoutedStage.objects.filter(study__closed_at=None, routed_at__isnull=False)
    for stage in stages.select_related("study"):
        with _errors_logged(stage.study):
            routed_run_upkeep(stage=stage, now=now)
            queues_simulate(study=stage.study, now=now)
    # Jobs that readers or staff wait for go first.
    launched = Study.objects.filter(has_truth=True, routed=False, launched_at__isnull=False)
    for study in launched.exclude(jobs__state__in=OPEN):
        with _errors_logged(study):
            if _retraining_is_due(study, now):
                team_retrain(study=study)


@contextmanager
def _errors_logged(study: Study) -> Iterator[None]:
    """Logs an error and goes on, so that one study does not hold up the others."""
    try:
        yield
    except Refused:
        pass  # Another worker, or an owner, got there first.
    except Exception:
        logger.exception("The upkeep of the team of %s failed", study)


def _retraining_is_due(study: Study, now: datetime) -> bool:
    if only_on_request(study) or team_obstacle(study):
        return False
    last = latest_job(study, Job.Kind.RETRAIN)
    failed = last is not None and last.state != Job.State.DONE
    if last and now - (last.finished_at or now) < (PAUSE_AFTER_FAILURE if failed else PAUSE):
        return False
    labels = training_labels(study)
    if not labels.is_enough or is_up_to_date(labels):
        return False
    if last and failed and last.options.get("labels") == labels.digest:
        return False
    if offered_version(study) is None:
        return True
    grown = labels.size >= GROWTH * study.team_versions.latest("number").size
    return grown or now - (labels.newest_at or now) >= QUIET
