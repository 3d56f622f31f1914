"""A study's readers: where each stands, their accuracy under codes, and their links."""

from collections import Counter
from datetime import datetime
from itertools import chain
from typing import Any

from django.contrib import messages
from django.core.paginator import Page
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import InputError, Refused
from studyapp.formats.tables.writer import csv_lines
from studyapp.jobs.selectors.jobs import jobs_awaited_by_readers
from studyapp.models import Mail, Role, Study, StudyKind
from studyapp.reading.selectors.links import reader_link, readers_with_links
from studyapp.reading.services.readers import MAX_NEW_READERS, readers_add
from studyapp.recruiting.pages.common import added, mail_goes, readers_tab
from studyapp.recruiting.pages.forms import AddReadersForm
from studyapp.recruiting.selectors.accuracy import accuracy_table
from studyapp.recruiting.selectors.invitations import uninvited
from studyapp.recruiting.selectors.monitor import (
    STUCK_AFTER,
    ReaderProgress,
    contact_of,
    known_as,
    readers_progress,
)
from studyapp.recruiting.selectors.pace import fast_counts
from studyapp.recruiting.services.invitations import links_mail_unsent
from studyapp.studies.pages.access import base_url, for_analysts, for_owners, for_roles, note_site
from studyapp.studies.pages.downloads import attachment
from studyapp.studies.pages.paging import searched_page
from studyapp.studies.pages.tabs import study_tabs
from studyapp.studies.selectors.access import role_in
from studyapp.studies.selectors.assistant import assistant_is_complete
from studyapp.studies.selectors.mail import mail_is_set
from studyapp.studies.selectors.summaries import NotSummedYet, StudyState

_SHOWS = {
    "": "All readers",
    "stuck": "Stuck",
    "fast": "With fast readings",
    "not_started": "Not started",
    "under_way": "Under way",
    "waiting": "Waiting",
    "finished": "Finished",
    "left": "Withdrawn",
}


def _readers_page(
    request: HttpRequest, rows: list[ReaderProgress], fast: dict[int, int], *, by_name: bool
) -> Page:
    def texts(row: ReaderProgress) -> list[str]:
        return known_as(row.reader) if by_name else [row.reader.code]

    def kinds(row: ReaderProgress) -> list[str]:
        return [row.group, "stuck" * row.stuck, "fast" * (row.reader.pk in fast)]

    if show := request.GET.get("show"):
        rows = [row for row in rows if show in kinds(row)]
    return searched_page(request, rows, texts)


def _troubled(row: ReaderProgress, now: datetime) -> list[Mail]:
    return [mail for mail in row.mails if row.mailable and mail.needs_a_person(now)]


@require_safe
@for_roles(*Role)
def study_page(request: HttpRequest, study: Study) -> HttpResponse:
    role = role_in(study, request.user)
    if role == Role.ANNOTATOR or (study.is_draft and not study.readers.exists()):
        return redirect(study_tabs(study, role)[0].url_name, study.slug)
    if study.kind == StudyKind.IMPORTED:
        return redirect("results", study.slug)
    now, base, owner = timezone.now(), base_url(request), role == Role.OWNER
    # Real readers come first: they are the ones who need looking after.
    rows = readers_progress(study, now, state=(state := StudyState(study)))
    rows.sort(key=lambda row: row.reader.simulated)
    try:
        fast, pace_is_known = fast_counts(study, state), True
    except NotSummedYet:
        fast, pace_is_known = {}, False
    page = _readers_page(request, rows, fast, by_name=owner)
    lines: list[dict[str, Any]] = [{"row": row, "fast": fast.get(row.reader.pk)} for row in page]
    context: dict[str, Any] = {
        "has_readers": bool(rows),
        "pace_is_known": pace_is_known,
        "page": page,
        "shows": _SHOWS,
        "lines": lines,
        "groups": Counter(row.group for row in rows),
        "stuck": sum(row.stuck for row in rows),
        "stuck_days": STUCK_AFTER.days,
        "jobs": jobs_awaited_by_readers(study),
        "ai_complete": assistant_is_complete(study),
    }
    if owner:
        for line, row in zip(lines, page, strict=True):
            line["contact"] = contact_of(row.reader)
            line["link"] = row.has_link and reader_link(row.reader, base)
            troubled = _troubled(row, now)
            line["mail"] = next(reversed(troubled or row.mails), None)
            line["mail_trouble"] = bool(troubled)
        mails = chain.from_iterable(row.mails for row in rows if row.mails and row.mailable)
        waiting = [mail for mail in mails if mail.state == Mail.State.WAITING]
        context |= {
            "waiting": waiting,
            "delay": next((mail for mail in waiting if mail.error), None),
            "troubled": [row for row in rows if _troubled(row, now)],
            "uninvited": len(uninvited(rows)) if mail_is_set() else 0,
            "has_links": any(row.has_link for row in rows),
            "requests": study.sign_ups.count(),
            "add_form": AddReadersForm(),
        }
    return readers_tab(request, study, "recruiting/monitor.html", part="progress", **context)


@require_safe
@for_analysts
def accuracy_page(request: HttpRequest, study: Study) -> HttpResponse:
    if not (study.has_truth and study.protocol.target.marks and study.has_set_up):
        raise Refused("Readers are not scored here in this study.")
    context: dict[str, Any]
    try:
        table = accuracy_table(study)
        page = searched_page(request, table.readers, lambda line: [line[0].code])
        context = {"table": table, "page": page}
    except NotSummedYet:
        context = {"is_being_scored": True}
    return readers_tab(request, study, "recruiting/accuracy.html", part="accuracy", **context)


@require_POST
@for_owners
def add_readers(request: HttpRequest, study: Study) -> HttpResponse:
    form = AddReadersForm(request.POST)
    if not form.is_valid():
        raise InputError(f"Add between 1 and {MAX_NEW_READERS} readers at a time.")
    readers = readers_add(study=study, count=form.cleaned_data["count"])
    messages.success(request, added(readers, mailed=False))
    return redirect("study", study.slug)


@require_POST
@for_owners
def mail_links(request: HttpRequest, study: Study) -> HttpResponse:
    note_site(request, study)
    if not (count := links_mail_unsent(study=study, now=timezone.now())):
        raise Refused("There is no link to mail.")
    messages.success(request, f"Links to mail: {count}. {mail_goes()}")
    return redirect("study", study.slug)


@require_safe
@for_owners
def links_csv(request: HttpRequest, study: Study) -> HttpResponse:
    base, rows = base_url(request), []
    for reader in (
        readers_with_links().filter(study=study).select_related("contact", "origin__contact")
    ):
        contact = contact_of(reader)
        who = (contact.name, contact.email) if contact else ("", "")
        rows.append((reader.code, reader_link(reader, base), *who))
    return HttpResponse(
        # Without the byte order mark, Excel garbles accented names.
        ["\ufeff", *csv_lines(["reader", "link", "name", "email"], rows)],
        headers=attachment(f"{study}-links.csv"),
    )
