"""Withdrawals, by readers themselves or recorded for them, and exclusions."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.governance.pages.forms import ConfirmForm, ReasonForm
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.governance.services.exclusions import reader_exclusion_set
from studyapp.models import Reader, Study, StudyKind
from studyapp.reading.pages import cookies
from studyapp.reading.pages.access import for_readers, reader_page
from studyapp.recruiting.selectors.monitor import contact_of
from studyapp.routing.selectors.removal_effects import exclusion_effects, withdrawal_effects
from studyapp.studies.pages.access import for_owners, unaudited
from studyapp.studies.pages.forms import refusal_shown_in
from studyapp.studies.selectors.withdrawal import same_person, withdrawal_outcome


def _outcomes(reader: Reader) -> list[tuple[Study, str]]:
    return [
        (one.study, withdrawal_outcome(one.study).name.lower())
        for one in same_person(reader)
        if one.withdrawn_at is None
    ]


@for_readers
def withdraw(request: HttpRequest, reader: Reader) -> HttpResponse:
    outcomes = _outcomes(reader)
    # Their key, so that a page left open cannot withdraw whoever signed in on this browser next.
    if request.method != "POST" or request.POST.get("sure") != reader.key.hex:
        return reader_page(request, reader, "withdraw", outcomes=outcomes)
    reader_withdraw(reader=reader, by=None, now=timezone.now())
    context = {"outcomes": outcomes, "protocol": reader.study.protocol}
    response = render(request, "reading/withdrawn.html", context)
    cookies.sign_out(response)
    return response


@require_safe
@for_owners
def reader_record(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    return _record_page(request, study, get_object_or_404(study.readers, code=code))


def _record_page(request: HttpRequest, study: Study, reader: Reader, **sent: Any) -> HttpResponse:
    context = {
        "study": study,
        "tab": "governance",
        "reader": reader,
        "contact": contact_of(reader),
        "consents": reader.consents.select_related("text").order_by("given_at"),
        "outcome": withdrawal_outcome(study).name.lower(),
        "linked": len(same_person(reader)) > 1,
        "exclusion_effects": exclusion_effects(reader),
        "withdrawal_effects": withdrawal_effects(reader),
        "reason_form": ReasonForm(),
        "withdraw_form": ConfirmForm(reader.code),
        "entries": study.audit.filter(detail__startswith=f"{reader}: ").order_by("-id"),
    }
    return render(request, "governance/reader.html", context | sent, status=400 if sent else 200)


@require_POST
@for_owners
@unaudited
def set_exclusion(request: HttpRequest, study: Study, code: str, excluded: bool) -> HttpResponse:
    reader, form = get_object_or_404(study.readers, code=code), ReasonForm(request.POST)
    if form.is_valid():
        with refusal_shown_in(form):
            by, now, reason = str(request.user), timezone.now(), form.cleaned_data["reason"]
            reader_exclusion_set(reader=reader, excluded=excluded, reason=reason, by=by, now=now)
            said = f"{reader} is {'left out of' if excluded else 'back in'} the analysis."
            if study.kind == StudyKind.ROUTED and study.is_closed:
                said = "It is recorded. The counts of the closed stage have not changed."
            messages.success(request, said)
            return redirect("reader_record", study.slug, code)
    return _record_page(request, study, reader, reason_form=form)


@require_POST
@for_owners
@unaudited
def record_withdrawal(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    reader = get_object_or_404(study.readers, code=code)
    if not (form := ConfirmForm(reader.code, request.POST)).is_valid():
        return _record_page(request, study, reader, withdraw_form=form)
    reader_withdraw(reader=reader, by=str(request.user), now=timezone.now())
    messages.success(request, f"{reader} has withdrawn, and their link no longer works.")
    return redirect("reader_record", study.slug, code)
