"""The end of a study: its data lock, report and archive, or its deletion."""

from django.contrib import messages
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    StreamingHttpResponse,
)
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.governance.pages.forms import ConfirmForm
from studyapp.governance.pages.overview import governance_page
from studyapp.governance.selectors import current_analysis, data_lock_cautions, report_is_due
from studyapp.governance.services.archive import archive_stream, report_request
from studyapp.governance.services.data_lock import data_lock_request
from studyapp.models import Study, StudyKind
from studyapp.setup.selectors.deletion_preview import study_contents
from studyapp.studies.pages.access import for_owners, unaudited
from studyapp.studies.pages.downloads import attachment
from studyapp.studies.pages.forms import refusal_shown_in
from studyapp.studies.pages.stale_forms import outdated
from studyapp.studies.services.deletion import throwaway_study_delete


def _to_the_archive(study: Study) -> HttpResponse:
    return redirect(reverse("governance", args=[study.slug], fragment="lock"))


def _report_is_due(request: HttpRequest, study: Study) -> HttpResponse:
    messages.warning(request, "The report is not up to date. Prepare it, then download again.")
    return redirect("governance", study.slug)


@require_POST
@for_owners
@unaudited
def lock(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.is_locked and outdated(request, len(data_lock_cautions(study))):
        # Or the browser would keep the form's "#lock", and scroll past the message.
        return redirect(reverse("governance", args=[study.slug], fragment="top"))
    form = ConfirmForm(study.slug, request.POST, prefix="lock")
    if form.is_valid():
        with refusal_shown_in(form):
            data_lock_request(study=study, by=str(request.user), now=timezone.now())
            return _to_the_archive(study)
    if study.lock_hash:  # The button was pressed twice.
        return _to_the_archive(study)
    return governance_page(request, study, 400, lock_form=form)


@require_POST
@for_owners
def prepare_report(request: HttpRequest, study: Study) -> HttpResponse:
    report_request(study=study)
    return _to_the_archive(study)


@require_safe
@for_owners
def report(request: HttpRequest, study: Study) -> HttpResponseBase:
    if (analysis := current_analysis(study)) is None:
        return _report_is_due(request, study)
    page = (analysis.results_folder / "report.html").open("rb")
    return FileResponse(page, as_attachment=True, filename=f"{study}-report.html")


@require_safe
@for_owners
def archive(request: HttpRequest, study: Study) -> HttpResponseBase:
    if report_is_due(study):
        return _report_is_due(request, study)
    pieces = archive_stream(study=study, now=timezone.now())
    return StreamingHttpResponse(pieces, headers=attachment(f"{study}-archive.zip"))


@require_POST
@for_owners
def delete(request: HttpRequest, study: Study, imported: bool = False) -> HttpResponse:
    if imported and study.kind != StudyKind.IMPORTED:
        raise Http404
    if outdated(request, study_contents(study)):
        return redirect("governance", study.slug)
    form = ConfirmForm(study.slug, request.POST, prefix="delete")
    if form.is_valid():
        with refusal_shown_in(form):
            throwaway_study_delete(study=study)
            what = "imported study" if imported else "rehearsal"
            messages.success(request, f'The {what} "{study}" is deleted.')
            return redirect("studies")
    return governance_page(request, study, 400, delete_form=form)
