"""Between stages and after them: performance, the personal report, and the next stage."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from studyapp.analysis.matching.scoring import Counts
from studyapp.models import Reader
from studyapp.reading.pages.access import for_readers, reader_page
from studyapp.reading.pages.steps import at_step
from studyapp.reading.selectors import feedback
from studyapp.reading.selectors.steps import Position, Step, waits_for_ai
from studyapp.reading.selectors.wash_out import wash_out_end
from studyapp.reading.services.sittings import report_open, stage_start
from studyapp.studies.pages.double_submit import repeatable
from studyapp.studies.selectors.summaries import StudyState


@at_step(Step.STATUS)
def status(request: HttpRequest, reader: Reader, position: Position) -> HttpResponse:
    now, protocol = timezone.now(), reader.study.protocol
    sittings = list(reader.sittings.filter(finished_at__isnull=False))
    state = StudyState(reader.study) if sittings else None
    finished = [
        {
            "sitting": sitting,
            "title": protocol.stage_title(sitting.stage),
            "settings": protocol.stage(sitting.stage),
            "performance": feedback.sitting_performance(sitting, state),
            "report_until": feedback.report_open_until(sitting, now),
        }
        for sitting in sittings
    ]
    upcoming = None
    if position.stage:
        opens_at = wash_out_end(reader.study, position.stage, sittings)
        upcoming = {
            "number": position.stage,
            "title": protocol.stage_title(position.stage),
            "opens_at": opens_at if opens_at and now < opens_at else None,
            "wash_out_days": protocol.stage(position.stage).wash_out_days,
            "preparing": waits_for_ai(reader, position.stage),
        }
    return reader_page(
        request,
        reader,
        "status",
        finished=finished,
        upcoming=upcoming,
        gives_feedback=feedback.gives_feedback(reader.study),
    )


@require_POST
@at_step(Step.STATUS)
def start_stage(request: HttpRequest, reader: Reader, position: Position) -> HttpResponse:
    stage_start(reader=reader, now=timezone.now())
    return redirect("reader:home")


@repeatable
@for_readers
def report(request: HttpRequest, reader: Reader, stage: int) -> HttpResponse:
    """Shows the personal report. The crops are in the page itself, so each viewing is recorded."""
    if request.method != "POST":
        return redirect("reader:home")
    sitting = report_open(reader=reader, stage=stage, now=timezone.now())
    performance = feedback.sitting_performance(sitting, state := StudyState(reader.study))
    other_answers = feedback.sitting_other_answers(sitting)
    counts = performance.counts if performance and performance.counts else Counts()
    longest = range(max(counts.fn, counts.fp, len(other_answers or ())))
    page = Paginator(longest, feedback.PICTURES_A_PAGE).get_page(request.POST.get("page"))
    places = range(max(page.start_index() - 1, 0), page.end_index())
    crops = feedback.sitting_disagreements(sitting, places, state)
    return reader_page(
        request,
        reader,
        "report",
        title=reader.study.protocol.stage_title(stage),
        performance=performance,
        page=page,
        other_answers=other_answers,
        answers_shown=(other_answers or [])[places.start : places.stop],
        missed=[crop for crop in crops if crop.missed],
        false_marks=[crop for crop in crops if not crop.missed],
        crop_um=feedback.CROP_UM,
    )
