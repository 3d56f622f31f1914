"""Starting a routed stage."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from studyapp.jobs.selectors.jobs import unfinished_job
from studyapp.models import Job, Study, TeamVersion
from studyapp.reading.selectors.consent import current_consent
from studyapp.routing.selectors.team_versions import image_sources, offered_version, version_members
from studyapp.routing.services.start import RoutingPlan, routed_stage_start
from studyapp.studies.pages.access import for_owners, unaudited
from studyapp.studies.pages.forms import Form, StudyField, refusal_shown_in
from studyapp.teams import wording
from studyapp.teams.chart import address_of
from studyapp.teams.points import Part, point_of

MOST_CELLS = 100_000
USUAL_CAPACITY = 200
CONSENT = (
    "This is a further stage of the study. You will see single cells, and say of each whether it "
    "is what the study looks for. A program chooses your cells from what it has learnt of your "
    "earlier readings, and may learn from these answers too. The terms of the study, below, apply."
)


def chosen_point(request: HttpRequest, version: TeamVersion) -> Part:
    """The point of the version's curve that the request names, or else the usual one."""
    named = request.POST.get("budget") or request.GET.get("budget", "")
    try:
        return point_of(version.report, float(named))
    except ValueError:
        return point_of(version.report)


class StartForm(Form):
    version = forms.IntegerField(widget=forms.HiddenInput)
    images = StudyField(Study.objects.none(), label="Take the images of", empty_label=None)
    title = forms.CharField(label="Title, as readers see it", max_length=200)
    budget = forms.FloatField(widget=forms.HiddenInput, required=False)
    even_so = forms.BooleanField(
        label="Route with this team even so",
        error_messages={"required": "Tick this to go on, or choose another point of the curve."},
    )
    idle_days = forms.IntegerField(
        label="Move a reader's cells on after this many days without a visit",
        min_value=1,
        max_value=365,
        initial=RoutingPlan.idle_days,
    )
    consent = forms.CharField(
        label="Consent text", max_length=50_000, widget=forms.Textarea({"rows": 9})
    )

    def __init__(self, request: HttpRequest, version: TeamVersion) -> None:
        study = version.study
        initial = {
            "version": version.number,
            "title": f"New cases for: {study.protocol.title}"[:200],
            "consent": f"{CONSENT}\n\n{current_consent(study).text}",
        }
        super().__init__(request.POST or None, initial=initial)
        self.point = chosen_point(request, version)
        self.caution = wording.caution(self.point)
        if not self.caution:
            del self.fields["even_so"]
        self.sources = image_sources(request.user)
        self.fields["images"].queryset = self.sources  # type: ignore[attr-defined]
        self.codes = [reader.code for reader in version_members(version)]
        for code in self.codes:
            self.fields[f"capacity-{code}"] = forms.IntegerField(
                label=code, min_value=0, max_value=MOST_CELLS, initial=USUAL_CAPACITY
            )

    def capacities(self) -> list[Any]:
        return [self[f"capacity-{code}"] for code in self.codes]

    def plan(self) -> RoutingPlan:
        given = self.cleaned_data
        return RoutingPlan(
            title=given["title"],
            consent=given["consent"].replace("\r\n", "\n"),
            capacities={code: given[f"capacity-{code}"] for code in self.codes},
            budget=given["budget"],
            idle_days=given["idle_days"],
        )


def _page(request: HttpRequest, version: TeamVersion, form: StartForm) -> HttpResponse:
    context = {
        "study": version.study,
        "tab": "team",
        "version": version,
        "form": form,
        "most_cells": MOST_CELLS,
        "drawing": unfinished_job(version.study, Job.Kind.DEMO_CASES),
        "team": wording.table_rows(form.point["rows"])[0],
        "query": address_of(version.number, form.point),
    }
    return render(request, "routing/start.html", context, status=400 if form.errors else 200)


def _no_team(request: HttpRequest, study: Study) -> HttpResponse:
    messages.warning(request, "No team is on offer, so no routed stage can start.")
    return redirect("team", study.slug)


@require_safe
@for_owners
def start_page(request: HttpRequest, study: Study) -> HttpResponse:
    if (version := offered_version(study)) is None:
        return _no_team(request, study)
    return _page(request, version, StartForm(request, version))


@for_owners
@unaudited
def start_stage(request: HttpRequest, study: Study) -> HttpResponse:
    if (version := offered_version(study)) is None:
        return _no_team(request, study)
    form = StartForm(request, version)
    if form.is_valid() and form.cleaned_data["version"] != version.number:
        form.add_error(None, f"Version {version.number} is on offer now. Send again to use it.")
    if form.errors:
        return _page(request, version, form)
    assert isinstance(request.user, User)
    with refusal_shown_in(form):
        routed = routed_stage_start(
            version=version,
            images_of=form.cleaned_data["images"],
            plan=form.plan(),
            owner=request.user,
            now=timezone.now(),
        )
        return redirect("routing", routed.slug)
    return _page(request, version, form)
