"""The frozen protocol, its amendments, and closing the study."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import Refused
from studyapp.governance.pages.amendment_forms import AmendmentForm, amendment_forms
from studyapp.governance.selectors import close_cautions
from studyapp.governance.services.amendments import study_close
from studyapp.models import Study
from studyapp.reading.selectors.consent import current_consent
from studyapp.routing.selectors.removal_effects import image_withdrawal_effects
from studyapp.setup.pages.schedule_grid import schedule_grid
from studyapp.studies.pages.access import for_analysts, for_owners, unaudited
from studyapp.studies.pages.forms import refusal_shown_in
from studyapp.studies.pages.stale_forms import outdated
from studyapp.studies.selectors.amendments import as_changes, changes_since_launch
from studyapp.studies.services.audit import audit_record


@require_safe
@for_analysts
def protocol_page(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.is_launched_here:
        return redirect("study", study.slug)
    return _page(request, study, amendment_forms(study))


@require_POST
@for_owners
@unaudited
def amend(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.is_launched_here:
        raise Refused("Only a study that was launched here can be amended.")
    forms = amendment_forms(study, request.POST)
    for form in forms:
        if not form.is_valid():
            continue
        with refusal_shown_in(form):
            reason = form.cleaned_data["reason"]
            form.record(study=study, reason=reason, by=str(request.user), now=timezone.now())
            effect = changes_since_launch(study)[-1].effect
            messages.success(request, f"The amendment is recorded, and in force. {effect}".strip())
            return redirect("protocol", study.slug)
        study.refresh_from_db()  # The refused change may have reached the instance.
    return _page(request, study, forms)


def _page(request: HttpRequest, study: Study, forms: list[AmendmentForm]) -> HttpResponse:
    consent, images = current_consent(study), study.images.filter(withdrawn=False)
    protocol = study.protocol
    tests = list(images.filter(practice=False).values_list("case", flat=True))
    context = {
        "study": study,
        "tab": "protocol",
        "stages": [
            (protocol.stage_title(n), protocol.stage(n), protocol.turns(n))
            for n in protocol.stage_numbers
        ],
        "grid": schedule_grid(protocol),
        "test_count": len(tests),
        "case_count": len(set(tests)),
        "practice_count": images.filter(practice=True).count(),
        "consent": consent,
        "amendments": changes_since_launch(study),
        "earlier_amendments": as_changes(study.amendments.filter(earlier_launch=True)),
        "forms": forms,
        "team_losses": list(image_withdrawal_effects(study)),
        "close_cautions": close_cautions(study),
        "requests": study.sign_ups.count(),
    }
    status = 400 if request.method == "POST" else 200
    return render(request, "governance/protocol.html", context, status=status)


@require_POST
@for_owners
@unaudited
def close(request: HttpRequest, study: Study) -> HttpResponse:
    # Their number, not their words, which change with every cell that a reader decides.
    if outdated(request, len(close_cautions(study))):
        return redirect("protocol", study.slug)
    if request.POST.get("slug", "").strip() != study.slug:
        messages.error(request, f'The study is still open. To close it, type "{study}".')
    else:
        study_close(study=study, now=timezone.now())
        audit_record(study=study, by=str(request.user), action="close", now=timezone.now())
        messages.success(request, "The study is closed.")
    return redirect("protocol", study.slug)
