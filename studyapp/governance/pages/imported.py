"""An imported study: naming it, grading its counts, and taking its tables as they came."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.exports.services.imported_count import imported_count_request
from studyapp.exports.services.study_import import imported_study_rename
from studyapp.governance.pages.forms import TitleForm
from studyapp.governance.pages.overview import governance_page
from studyapp.models import Study, StudyKind
from studyapp.setup.pages.common import errors_shown
from studyapp.setup.pages.count import CountForm
from studyapp.studies.pages.access import for_owners, unaudited
from studyapp.studies.pages.downloads import zipped_as_sent
from studyapp.studies.pages.forms import refusal_shown_in


def _require_imported(study: Study) -> None:
    if study.kind != StudyKind.IMPORTED:
        raise Http404


@require_POST
@for_owners
@unaudited
def rename(request: HttpRequest, study: Study) -> HttpResponse:
    _require_imported(study)
    form = TitleForm(request.POST, initial={"title": study.protocol.title})
    if form.is_valid():
        with refusal_shown_in(form):
            title, by = form.cleaned_data["title"], str(request.user)
            imported_study_rename(study=study, title=title, by=by, now=timezone.now())
            messages.success(request, "The study has its new title.")
            return redirect("governance", study.slug)
    return governance_page(request, study, 400, title_form=form)


@require_POST
@for_owners
@unaudited
def set_count(request: HttpRequest, study: Study) -> HttpResponse:
    _require_imported(study)
    form = CountForm(request.POST, study.protocol.count)
    if form.is_valid():
        with errors_shown(form):
            imported_count_request(study=study, count=form.count(), by=str(request.user))
            messages.success(request, "The grades are saved once they are found to fit the tables.")
            return redirect("governance", study.slug)
    return governance_page(request, study, 400, count_form=form)


@require_safe
@for_owners
def tables(request: HttpRequest, study: Study) -> HttpResponseBase:
    _require_imported(study)
    return zipped_as_sent(study.imported_tables, f"{study}-as-imported")
