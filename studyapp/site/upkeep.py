"""Periodic work: mail, upkeep and heartbeats. Many processes may run it at once."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django.utils import timezone

from studyapp.ai.selectors import AI_SCORES
from studyapp.exports.services.arrivals import arrivals_purge
from studyapp.jobs.services.heartbeats import heartbeats_purge, heartbeats_write
from studyapp.models import Study
from studyapp.outages import describe, outage_of
from studyapp.recruiting.selectors.images_read import IMAGES_READ
from studyapp.recruiting.selectors.pace import TOO_FAST
from studyapp.recruiting.services.mail import handing_over, mails_queue_due, mails_send
from studyapp.recruiting.services.sign_ups import sign_ups_purge
from studyapp.results.selectors.analyses import READING_FACTS
from studyapp.routing.selectors.team_labels import LABELS, TRUE_CELLS
from studyapp.routing.selectors.totals import CELL_TOTALS
from studyapp.routing.services.team_upkeep import teams_run_upkeep
from studyapp.setup.services.previews import previews_purge
from studyapp.studies.services.access_record import access_record_update
from studyapp.studies.services.scrubbing import scrub_if_due
from studyapp.studies.services.sent_forms import sent_forms_purge
from studyapp.studies.services.slide_checks import slides_check
from studyapp.studies.services.study_files import searches_purge, turned_copies_clear
from studyapp.studies.services.summaries import summaries_keep
from studyapp.truth.selectors.consensus import CONDITIONS_MARKED
from studyapp.truth.selectors.score_sums import SCORES
from studyapp.truth.selectors.versions import VERSION_COUNTS

# Mail that an owner has asked for should not wait for the next upkeep.
MAIL_SECONDS = 5
MAIL_TIMEOUT_SECONDS = 10
# Those that take the longest come last.
SUMMARIES = (
    *(IMAGES_READ, TOO_FAST, VERSION_COUNTS, CONDITIONS_MARKED),
    *(TRUE_CELLS, LABELS, READING_FACTS, CELL_TOTALS, AI_SCORES, SCORES),
)

logger = logging.getLogger(__name__)


def run_upkeep(now: datetime) -> None:
    _attempt(lambda: mails_queue_due(now=now))
    _attempt(sign_ups_purge)
    _attempt(keep_summaries)
    _attempt(lambda: teams_run_upkeep(now=now))
    _attempt(lambda: previews_purge(now=now))
    _attempt(lambda: arrivals_purge(now=now))
    _attempt(lambda: searches_purge(now=now))
    _attempt(heartbeats_purge)
    _attempt(lambda: sent_forms_purge(now=now))
    _attempt(SessionStore.clear_expired)
    _attempt(scrub_if_due)
    _attempt(_keep_access_record)
    _attempt(turned_copies_clear)
    _attempt(lambda: slides_check(now=now))


def keep_summaries() -> None:
    for study in Study.objects.filter(imported=False, preview_of=None).order_by("-id"):
        _attempt(partial(summaries_keep, study=study, summaries=SUMMARIES))


def _keep_access_record() -> None:
    for path, error in access_record_update().items():
        logger.error("The access record %s cannot be written: %s", path, error.strerror)


def send_mail(now: datetime) -> None:
    _attempt(lambda: mails_send(now=now))


def _attempt(task: Callable[[], object]) -> None:
    """Runs one task and logs its failure, so that the others still run."""
    try:
        task()
    except Exception as error:
        if outage := outage_of(error):
            logger.warning("%s. Periodic work will be tried again.", describe(outage, error))
        else:
            logger.exception("Periodic work failed, and will be tried again")


def start() -> None:
    """Starts upkeep and mail, each in a thread, so that neither holds up the other."""
    periods = {
        run_upkeep: settings.UPKEEP_SECONDS,
        send_mail: min(MAIL_SECONDS, settings.UPKEEP_SECONDS),
    }
    for work, seconds in periods.items():
        threading.Thread(target=_repeat, args=(work, seconds), daemon=True).start()
    atexit.register(stop_mail)


def start_heartbeat(duties: Collection[str]) -> None:
    """Starts heartbeats in a thread, so that a busy worker does not look dead."""

    def beat(now: datetime) -> None:
        _attempt(lambda: heartbeats_write(duties=duties))

    seconds = settings.JOB_LEASE_SECONDS / 4
    threading.Thread(target=_repeat, args=(beat, seconds), daemon=True).start()


def _repeat(work: Callable[[datetime], None], seconds: float) -> None:
    while True:
        work(timezone.now())
        connection.close()
        time.sleep(seconds)


def stop_mail() -> None:
    """Lets the message that is being sent finish before the process ends."""
    handing_over.acquire(timeout=MAIL_TIMEOUT_SECONDS)
