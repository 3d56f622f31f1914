"""The dashboard: a study's answers, figures and tables, and the files behind them."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from studyapp.analysis.method import METHODS, Method
from studyapp.models import Analysis, Study
from studyapp.pages.forms import Form
from studyapp.pages.researcher.access import StudyView, for_analysts
from studyapp.pages.researcher.downloads import zipped
from studyapp.selectors import analyses
from studyapp.services.analyses import analysis_request
from studyapp.services.jobs import job_cancel


class MethodForm(Form):
    method = forms.ChoiceField(
        choices=zip(METHODS, ("Recommended", "As published by Gu et al."), strict=True)
    )
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1)


def _method(request: HttpRequest) -> Method:
    form = MethodForm(analyses.job_options(Method()) | request.GET.dict())
    if not form.is_valid():
        raise Http404
    return Method(form.cleaned_data["method"], form.cleaned_data["seed"])


def settings_query(method: str, seed: int) -> str:
    return urlencode({"method": method, "seed": seed})


def for_analysis(view: Callable[..., HttpResponseBase]) -> StudyView:
    """Passes the view the analysis that the address names, or sends for it to be made."""

    @require_safe
    @for_analysts
    @wraps(view)
    def with_analysis(request: HttpRequest, study: Study, **kwargs: Any) -> HttpResponseBase:
        method = _method(request)
        if analysis := analyses.analysis_of(study, method):
            return view(request, analysis, **kwargs)
        return redirect(reverse("results", args=[study.slug], query=analyses.job_options(method)))

    return with_analysis


@for_analysts
def results_page(request: HttpRequest, study: Study) -> HttpResponse:
    method = _method(request)
    job = analyses.analysis_job(study, method)
    if request.method == "POST":
        if "cancel" not in request.POST:
            analysis_request(study=study, method=method)
        elif job:
            job_cancel(job=job)
        return redirect(request.get_full_path())
    analysis, has_data = analyses.analysis_of(study, method), analyses.has_data(study)
    # Later ones are asked for: while readers are at work, one would never be up to date.
    if has_data and analysis is None and job is None:
        job = analysis_request(study=study, method=method)
    context = {
        "study": study,
        "tab": "results",
        "form": MethodForm(initial=analyses.job_options(method)),
        "settings": settings_query(method.name, method.seed),
        "has_data": has_data,
        "job": job,
        "analysis": analysis,
        "stale": analysis and analysis.data_version != analyses.data_version(study),
        "document": analysis and analyses.analysis_document(analysis),
        "figure_kinds": ("svg", "pdf", "png"),
    }
    return render(request, "researcher/results.html", context)


@for_analysis
def results_file(request: HttpRequest, analysis: Analysis, name: str) -> FileResponse:
    if (path := analyses.analysis_files(analysis).get(name)) is None:
        raise Http404
    return FileResponse(path.open("rb"), as_attachment=name != "report.html")


@for_analysis
def results_zip(request: HttpRequest, analysis: Analysis) -> FileResponse:
    return zipped(analysis.folder, f"{analysis.study}-{analysis.method}")
