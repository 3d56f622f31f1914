"""One reader, for an owner: who they are, their link and their mail. No score is shown here."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import InputError
from studyapp.models import Reader, Study
from studyapp.reading.selectors.links import reader_link
from studyapp.reading.services.readers import reader_revoke_link
from studyapp.recruiting.pages.common import mail_goes, readers_tab
from studyapp.recruiting.pages.forms import ContactForm
from studyapp.recruiting.selectors.invitations import can_be_reminded
from studyapp.recruiting.selectors.monitor import contact_of, readers_progress
from studyapp.recruiting.selectors.pace import fast_readings
from studyapp.recruiting.services.invitations import contact_change, link_replace, reader_remind
from studyapp.recruiting.services.mail import mails_retry
from studyapp.studies.pages.access import base_url, for_owners, note_site
from studyapp.studies.pages.paging import ROWS_A_PAGE
from studyapp.studies.pages.stale_forms import outdated
from studyapp.studies.selectors.summaries import NotSummedYet, StudyState


def _reader(study: Study, code: str) -> Reader:
    return get_object_or_404(study.readers, code=code, simulated=False)


def _done(request: HttpRequest, reader: Reader, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("one_reader", reader.study.slug, reader.code)


def _contact_form(reader: Reader, data: QueryDict | None) -> ContactForm:
    contact = contact_of(reader)
    return ContactForm(data, initial=vars(contact) if contact else {})


def _page(request: HttpRequest, reader: Reader, form: ContactForm | None = None) -> HttpResponse:
    study, now = reader.study, timezone.now()
    (row,) = readers_progress(study, now, only=reader, state=(state := StudyState(study)))
    contact = contact_of(row.reader)
    try:
        fast, pace_is_known = fast_readings(study, reader, state), True
    except NotSummedYet:
        fast, pace_is_known = [], False
    return readers_tab(
        request,
        study,
        "recruiting/reader.html",
        status=400 if form else 200,
        row=row,
        contact=contact,
        form=form or _contact_form(row.reader, None),
        link=row.has_link and reader_link(row.reader, base_url(request)),
        mails=[(mail, mail.needs_a_person(now)) for mail in row.mails],
        mail_trouble=any(mail.needs_a_person(now) for mail in row.mails),
        can_remind=can_be_reminded(row),
        fast=Paginator(fast, ROWS_A_PAGE).get_page(request.GET.get("page")),
        pace_is_known=pace_is_known,
    )


@require_safe
@for_owners
def reader_page(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    return _page(request, _reader(study, code))


@require_POST
@for_owners
def change_contact(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    reader = _reader(study, code)
    form = _contact_form(reader, request.POST)
    if form.is_valid():
        note_site(request, study)
        try:
            replaced = contact_change(reader=reader, **form.cleaned_data, now=timezone.now())
        except InputError as error:
            form.add_error("email", str(error))
        else:
            more = " The link that went to the old address no longer works." if replaced else ""
            return _done(request, reader, f"Saved.{more}")
    return _page(request, reader, form)


@require_POST
@for_owners
def reissue_link(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    reader = _reader(study, code)
    if outdated(request, reader.link_counter):
        return redirect("one_reader", study.slug, code)
    note_site(request, study)
    mailed = link_replace(reader=reader, now=timezone.now())
    how = mail_goes() if mailed else "Copy it, and send it yourself."
    return _done(request, reader, f"{code} has a new link, and no earlier one works. {how}")


@require_POST
@for_owners
def revoke_link(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    reader = _reader(study, code)
    if outdated(request, reader.link_counter):
        return redirect("one_reader", study.slug, code)
    reader_revoke_link(reader=reader, now=timezone.now())
    return _done(request, reader, f"No link of {code} works now. Their work is kept.")


@require_POST
@for_owners
def remind(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    note_site(request, study)
    reader_remind(reader=(reader := _reader(study, code)), now=timezone.now())
    return _done(request, reader, mail_goes())


@require_POST
@for_owners
def retry_mail(request: HttpRequest, study: Study, code: str) -> HttpResponse:
    mails_retry(reader=(reader := _reader(study, code)), now=timezone.now())
    return _done(request, reader, mail_goes())
