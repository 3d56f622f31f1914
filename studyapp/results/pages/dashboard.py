"""The dashboard: a study's answers, figures and tables, and the files behind them."""

from collections.abc import Callable
from functools import wraps
from html import unescape
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import strip_tags
from django.views.decorators.http import require_safe

from studyapp.analysis import METHODS
from studyapp.analysis.method import Method
from studyapp.jobs.services.jobs import job_cancel
from studyapp.models import Analysis, Study, StudyKind
from studyapp.reports.wording import listed
from studyapp.results.pages.tabs import SUMMARY, highlights_of, tabs_of
from studyapp.results.selectors import analyses
from studyapp.results.services.analyses import analysis_request
from studyapp.studies.pages.access import StudyView, for_analysts
from studyapp.studies.pages.downloads import TruthVersionForm, truth_suffix, zipped_as_sent
from studyapp.truth.selectors.versions import chosen_truth, usable_truth_versions


class SettingsForm(TruthVersionForm):
    method = forms.ChoiceField(
        choices=zip(METHODS, ("Recommended", "As published by Gu et al."), strict=True)
    )
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    field_order = ["method", "seed"]


def asked_settings(request: HttpRequest) -> tuple[Method, int]:
    """The method, and the version of the truth or 0 for the one in force."""
    form = SettingsForm(settings_of(Method()) | request.GET.dict())
    if not form.is_valid():
        raise Http404
    asked = form.cleaned_data
    return Method(asked["method"], asked["seed"]), asked["truth"] or 0


def settings_of(method: Method, truth_version: int = 0) -> dict[str, Any]:
    """As an address gives them."""
    truth = {"truth": truth_version} if truth_version else {}
    return {"method": method.name, "seed": method.seed, **truth}


def analysis_context(analysis: Analysis) -> dict[str, Any]:
    """What every page that shows a part of it needs, with the notice that it is out of date."""
    settings = settings_of(Method(analysis.method, analysis.seed), analysis.truth_version)
    return {
        "study": analysis.study,
        "tab": "results",
        "analysis": analysis,
        "analysis_settings": settings,
        "settings": urlencode(settings),
        "changes": listed(analyses.changes_since(analysis)),
    }


def for_analysis(view: Callable[..., HttpResponseBase]) -> StudyView:
    """Passes the view the analysis that the address names, or sends for it to be made."""

    @require_safe
    @for_analysts
    @wraps(view)
    def with_analysis(request: HttpRequest, study: Study, **kwargs: Any) -> HttpResponseBase:
        asked = asked_settings(request)
        if analysis := analyses.analysis_of(study, *asked):
            return view(request, analysis, **kwargs)
        return redirect(reverse("results", args=[study.slug], query=settings_of(*asked)))

    return with_analysis


def _settings_form(study: Study, initial: dict[str, Any]) -> SettingsForm:
    form, numbers = SettingsForm(initial=initial), usable_truth_versions(study)
    if len(numbers) > study.has_truth or "truth" in initial:
        versions = [(number, f"Version {number}") for number in reversed(numbers)]
        form.fields["truth"].widget.choices = [("", "The one in force"), *versions]
    else:
        del form.fields["truth"]
    return form


@for_analysts
def results_page(request: HttpRequest, study: Study) -> HttpResponse:
    if study.kind == StudyKind.ROUTED:  # It has no readings of whole images to analyse.
        return redirect("routing", study.slug)
    method, truth_version = asked = asked_settings(request)
    chosen_truth(study, truth_version)
    job = analyses.analysis_job(study, *asked)
    if request.method == "POST":
        if "cancel" not in request.POST:
            analysis_request(study=study, method=method, truth_version=truth_version)
        elif job:
            job_cancel(job=job)
        return redirect(request.get_full_path())
    analysis, has_data = analyses.analysis_of(study, *asked), analyses.has_data(study)
    # Later ones are asked for: while readers are at work, one would never be up to date.
    if has_data and analysis is None and job is None:
        job = analysis_request(study=study, method=method, truth_version=truth_version)
    context = {
        "study": study,
        "tab": "results",
        "form": _settings_form(study, settings_of(*asked)),
        "has_data": has_data,
        "job": job,
        **(_tab_context(request, analysis) if analysis else {}),
    }
    return render(request, "results/dashboard.html", context)


def _tab_context(request: HttpRequest, analysis: Analysis) -> dict[str, Any]:
    """A tab that this analysis lacks, as it may after an update, gives way to the summary."""
    document, files = analyses.analysis_document(analysis), analyses.analysis_files(analysis)
    tabs = tabs_of(document)
    shown = tabs.get(request.GET.get("tab", ""), tabs[SUMMARY])
    return analysis_context(analysis) | {
        "document": document,
        "result_tabs": tabs.values(),
        "shown": shown,
        "highlights": (highlights := highlights_of(document)),
        "has_condition_charts": any(
            "in_words" in n for h in highlights for n in h.get("numbers", ())
        ),
        "has_cells": "cells" in tabs,
        "has_manuscript": "report.docx" in files,
        "figure_kinds": ("svg", "pdf", "png"),
    }


def _download(
    request: HttpRequest, analysis: Analysis, respond: Callable[[str, str], HttpResponseBase]
) -> HttpResponseBase:
    """An outdated file is given only to one who has seen the notice, and then says what it is.

    `respond` gets a prefix for the file's name, and the notice as HTML. Both are empty as a rule.
    """
    context = analysis_context(analysis)
    if not context["changes"]:
        return respond("", "")
    if "outdated" not in request.GET:
        return render(request, "results/outdated_file.html", context, status=409)
    return respond("outdated-", render_to_string("results/outdated_words.html", context))


@for_analysis
def results_file(request: HttpRequest, analysis: Analysis, name: str) -> HttpResponseBase:
    if (path := analyses.analysis_files(analysis).get(name)) is None:
        raise Http404

    def respond(prefix: str, notice: str) -> FileResponse:
        content, is_report = path.read_bytes(), name == "report.html"
        if is_report and notice:
            content = content.replace(
                b"<body>", f'<body><p class="caution">{notice}</p>'.encode(), 1
            )
        elif name == "report.docx" and notice:
            # Late, so that the web process loads the library only for this.
            from studyapp.reports.manuscript.word_file import with_caution

            content = with_caution(content, " ".join(unescape(strip_tags(notice)).split()))
        return FileResponse(
            BytesIO(content), filename=prefix + path.name, as_attachment=not is_report
        )

    return _download(request, analysis, respond)


@for_analysis
def results_zip(request: HttpRequest, analysis: Analysis) -> HttpResponseBase:
    name = f"{analysis.study}-{analysis.method}{truth_suffix(analysis.truth_version)}"
    only = tuple(f"{one.name}/" for one in (analysis.data_folder, analysis.results_folder))
    return _download(
        request, analysis, lambda prefix, _: zipped_as_sent(analysis.folder, prefix + name, only)
    )
