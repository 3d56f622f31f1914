"""A routed stage's counts, its queues, and who decided each cell."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import InputError
from studyapp.imaging.around import read_around
from studyapp.imaging.pixels import encode
from studyapp.jobs.selectors.jobs import unfinished_jobs
from studyapp.models import Job, Role, RoutedCell, Study, StudyKind
from studyapp.reading.selectors.feedback import CROP_UM
from studyapp.reading.selectors.links import reader_link, readers_with_links
from studyapp.routing.pages.start import MOST_CELLS
from studyapp.routing.selectors.counts import case_counts, queues_progress
from studyapp.routing.selectors.stage import queues_of, reads_of, routed_stage, rule_of
from studyapp.routing.selectors.totals import cell_totals
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.routing.services.cell_assignment import queue_change
from studyapp.studies.pages.access import base_url, for_analysts, for_owners
from studyapp.studies.pages.paging import searched_page
from studyapp.studies.pages.stale_forms import outdated
from studyapp.studies.selectors.access import role_in, studies_of
from studyapp.studies.selectors.pixels import open_pixels

CELLS_A_PAGE = 60
CASES_A_PAGE = 25


class QueueForm(forms.Form):
    capacity = forms.IntegerField(min_value=0, max_value=MOST_CELLS, required=False)
    absent = forms.NullBooleanField()


@require_safe
@for_analysts
def counts_page(request: HttpRequest, study: Study) -> HttpResponse:
    if (stage := routed_stage(study)) is None:
        raise Http404
    cases = dict.fromkeys(study.images.filter(withdrawn=False).values_list("case", flat=True))
    page = searched_page(request, list(cases), lambda case: [case], CASES_A_PAGE)
    images = list(study.images.filter(withdrawn=False, case__in=list(page)))
    reads, queues = reads_of(study, rule_of(study)), queues_progress(study)
    totals = cell_totals(study, reads)
    context = {
        "study": study,
        "tab": "routing",
        "stage": stage,
        "may_see_team": studies_of(request.user).filter(pk=stage.version.study_id).exists(),
        "jobs": unfinished_jobs(study, Job.Kind.ROUTE),
        "page": page,
        "counts": case_counts(study, verdicts(study, images), only=images),
        "totals": totals,
        "score": totals.score,
        "reads": reads,
        "demo_links": _demo_links(request, study),
        "counted_though_excluded": [
            row for row in queues if row.counts_though_excluded and row.decided
        ],
        "queues": Paginator(queues, CASES_A_PAGE).get_page(request.GET.get("queues")),
        "most_cells": MOST_CELLS,
    }
    return render(request, "routing/counts.html", context)


def _demo_links(request: HttpRequest, study: Study) -> dict[str, str]:
    """In a demo, the owner is also whoever has cells waiting."""
    if not study.demo_source or study.is_closed or role_in(study, request.user) != Role.OWNER:
        return {}
    waiting = readers_with_links().filter(study=study, asks__answer=None, asks__gone="").distinct()
    return {reader.code: reader_link(reader, base_url(request)) for reader in waiting}


@require_safe
@for_analysts
def case_page(request: HttpRequest, study: Study) -> HttpResponse:
    case = request.GET.get("name", "")
    if study.kind != StudyKind.ROUTED or not (images := list(study.images.filter(case=case))):
        raise Http404
    found = verdicts(study, images)
    found.sort(key=lambda verdict: [True, None, False].index(verdict.result))
    context = {
        "study": study,
        "tab": "routing",
        "case": case,
        "page": Paginator(found, CELLS_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "routing/case.html", context)


@require_safe
@for_analysts
def cell_picture(request: HttpRequest, study: Study, cell_id: int) -> HttpResponse:
    cell = get_object_or_404(RoutedCell, pk=cell_id, image__study=study)
    with open_pixels(cell.image) as pixels:
        crop = read_around(pixels, cell.x, cell.y, round(CROP_UM / cell.image.mpp))
    return HttpResponse(encode(crop, lossless=False), content_type="image/jpeg")


@require_POST
@for_owners
def change_queue(request: HttpRequest, study: Study, reader: str) -> HttpResponse:
    queue, form = get_object_or_404(queues_of(study), reader__code=reader), QueueForm(request.POST)
    if not form.is_valid():
        raise InputError(f"A capacity is a whole number from 0 to {MOST_CELLS:,}.")
    back = redirect(reverse("routing", args=[study.slug], query=request.GET))
    if outdated(request, queue.capacity):
        return back
    queue_change(queue=queue, now=timezone.now(), **form.cleaned_data)
    messages.success(request, f"The queue of {reader} is changed, and the cells shared anew.")
    return back
