"""The Team page: how the team does beside the other ways of deciding, and its versions."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from studyapp.domain.errors import Refused
from studyapp.jobs.selectors.jobs import unfinished_jobs, wanted_job
from studyapp.models import Job, Study, TeamVersion
from studyapp.routing.pages.start import chosen_point, start_stage
from studyapp.routing.selectors.team_labels import only_on_request, team_obstacle, training_labels
from studyapp.routing.selectors.team_versions import offered_version, usable_versions
from studyapp.routing.services.team_versions import baselines_request, is_up_to_date, team_retrain
from studyapp.studies.pages.access import for_analysts, for_owners, unaudited
from studyapp.studies.selectors.access import studies_of
from studyapp.studies.services.audit import audit_record
from studyapp.teams import wording
from studyapp.teams.chart import address_of, curve_chart
from studyapp.teams.most_asked import most_asked
from studyapp.teams.points import Part, point_of, row_of, trails_best_reader


@require_http_methods(["GET", "HEAD", "POST"])
def team(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Shows the page, or takes a form. None changes data, so all work after a data lock."""
    if request.method != "POST":
        return _team_page(request, slug)
    if "baselines" in request.POST:
        return _open_baselines(request, slug)
    return (start_stage if "version" in request.POST else _retrain)(request, slug)


@for_owners
@unaudited
def _retrain(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        team_retrain(study=study)
    except Refused as refusal:
        messages.warning(request, str(refusal))
    else:
        audit_record(study=study, by=str(request.user), action="train team", now=timezone.now())
    return redirect("team", study.slug)


@for_analysts
@unaudited
def _open_baselines(request: HttpRequest, study: Study) -> HttpResponse:
    version = _version_numbered(study, request.POST["baselines"])
    if baselines_request(version=version):
        audit_record(study=study, by=str(request.user), action="fit baselines", now=timezone.now())
    query = address_of(version.number, chosen_point(request, version))
    return redirect(f"{reverse('team', args=[study.slug])}{query}#baselines")


def _version_numbered(study: Study, number: str) -> TeamVersion:
    if not (number.isdecimal() and len(number) < 10):
        raise Http404
    return get_object_or_404(study.team_versions, number=number, erased_at=None)


@for_analysts
def _team_page(request: HttpRequest, study: Study) -> HttpResponse:
    versions, offered = list(study.team_versions.reverse()), offered_version(study)
    number = request.GET.get("version")
    shown = _version_numbered(study, number) if number else offered
    obstacle = team_obstacle(study)
    labels = None if obstacle else training_labels(study)
    usable = set(usable_versions(study))
    context = {
        "study": study,
        "tab": "team",
        "obstacle": obstacle,
        "needs": labels.needs if labels and not labels.is_enough else [],
        "jobs": unfinished_jobs(study, Job.Kind.RETRAIN),
        "can_train": labels and labels.is_enough and not is_up_to_date(labels),
        "only_on_request": only_on_request(study),
        "offered": offered,
        "versions": [_version_row(version, offered, usable) for version in versions],
        "stages": studies_of(request.user)
        .filter(routed_stage__version__study=study)
        .order_by("id"),
        **(_findings(shown, chosen_point(request, shown)) if shown else {}),
    }
    return render(request, "routing/team.html", context)


def _version_row(
    version: TeamVersion, offered: TeamVersion | None, usable: set[TeamVersion]
) -> dict[str, Any]:
    if version.erased_at:
        return {"version": version, "state": "Deleted with the data of a reader who withdrew"}
    if version not in usable:
        state = "Retired: it learnt from a reader or image that has been taken out or resized"
    elif not version.accepted:
        state = f"Not offered: worse than version {version.report['rival']}"
    else:
        state = "On offer" if version == offered else "Replaced"
    earlier, point = version.report["earlier"], point_of(version.report)
    return {
        "version": version,
        "state": state,
        "f1": wording.figures(point["rows"][0]["f1"]),
        "trails": trails_best_reader(point),
        "lead": earlier and wording.figures(earlier["f1_lead"], signed=True),
    }


def _findings(version: TeamVersion, point: Part) -> dict[str, Any]:
    report = version.report | most_asked(version.report)
    for group in report["examples"]:
        for cell in group["examples"]:
            cell["jpeg"] = version.example_path(cell["instance"]).read_bytes()
    return {
        "version": version,
        "report": report,
        "point": point,
        "conclusion": wording.conclusion(point),
        "caution": wording.caution(point),
        "rows": wording.table_rows(point["rows"]),
        "chart": curve_chart(version.number, report, point),
        "points": [_point_row(version, each) for each in report["points"]],
        "baselines": "baselines" in report
        and wording.table_rows([point_of(report)["rows"][0], *report["baselines"]]),
        "baselines_job": wanted_job(version.study, Job.Kind.BASELINES, version=version.number),
    }


def _point_row(version: TeamVersion, point: Part) -> dict[str, Any]:
    return {
        "budget": point["budget"],
        "address": address_of(version.number, point),
        "team": point["rows"][0],
        "lead": wording.figures(row_of(point, "best_reader")["f1_lead"], signed=True),
    }
