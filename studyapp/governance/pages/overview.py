"""The Governance page: people, withdrawals and exclusions, the data lock and the archive."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from studyapp.accounts.selectors import DEMO_ACCOUNT
from studyapp.analysis.method import Method
from studyapp.exports.selectors.imported import named_readers
from studyapp.governance.pages.forms import ConfirmForm, InvitationForm, MemberForm, TitleForm
from studyapp.governance.selectors import current_analysis, data_lock_cautions, needs_report
from studyapp.jobs.selectors.jobs import wanted_job
from studyapp.models import Job, Role, Study, StudyKind
from studyapp.recruiting.selectors.monitor import known_as
from studyapp.results.selectors.analyses import analysis_job
from studyapp.setup.pages.count import CountForm
from studyapp.setup.selectors.deletion_preview import study_contents
from studyapp.studies.pages.access import for_owners
from studyapp.studies.pages.paging import searched_page
from studyapp.studies.selectors.mail import mail_is_set

LATEST_ENTRIES = 5


@require_safe
@for_owners
def governance(request: HttpRequest, study: Study) -> HttpResponse:
    return governance_page(request, study)


def governance_page(
    request: HttpRequest, study: Study, status: int = 200, **instead: Any
) -> HttpResponse:
    now = timezone.now()
    lock_job = wanted_job(study, Job.Kind.LOCK) if study.is_locked and not study.lock_hash else None
    is_locking = bool(lock_job and lock_job.is_open)
    can_lock = study.is_launched_here and not (study.lock_hash or is_locking)
    readers = study.readers.select_related("contact", "origin__contact")
    has_report = needs_report(study)
    context = {
        "study": study,
        "tab": "governance",
        "members": study.memberships.select_related("user"),
        "roles": Role.choices,
        "invitations": study.staff_invitations.filter(expires_at__gt=now),
        "mail_is_set": mail_is_set(),
        "member_form": MemberForm(),
        "invitation_form": str(request.user) != DEMO_ACCOUNT and InvitationForm(),
        "page": searched_page(request, readers, known_as),
        "lock_form": can_lock and ConfirmForm(study.slug, prefix="lock"),
        "cautions": can_lock and data_lock_cautions(study),
        "has_report": has_report,
        "lock_job": lock_job,
        "report_is_due": (is_due := has_report and not is_locking and not current_analysis(study)),
        "job": is_due and analysis_job(study, Method()),
        "delete_form": study.is_rehearsal and ConfirmForm(study.slug, prefix="delete"),
        "contents": study.is_rehearsal and study_contents(study),
        "entries": study.audit.order_by("-id")[:LATEST_ENTRIES],
    }
    if study.kind == StudyKind.IMPORTED:
        context |= {
            "title_form": TitleForm(None, initial={"title": study.protocol.title}),
            "count_form": CountForm(None, study.protocol.count),
            "grades_job": wanted_job(study, Job.Kind.GRADES),
            "named_readers": named_readers(study),
            "contents": study_contents(study),
            "delete_form": ConfirmForm(study.slug, prefix="delete"),
        }
    return render(request, "governance/overview.html", context | instead, status=status)
