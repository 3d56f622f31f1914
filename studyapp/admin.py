"""The records, to look at. They change only through the services, which keep the study's rules."""

from typing import Any

from allauth.account.admin import EmailAddress
from allauth.mfa.admin import Authenticator
from allauth.socialaccount.admin import SocialAccount, SocialApp, SocialToken
from django.contrib import admin
from django.http import HttpRequest

from studyapp import models
from studyapp.models import AuditEntry

admin.site.site_header = admin.site.site_title = "Metaphase records"
# Their forms would let a way into an account be added or removed with no entry in the audit log.
admin.site.unregister([Authenticator, EmailAddress, SocialAccount, SocialApp, SocialToken])


class Records(admin.ModelAdmin):
    list_per_page = 100
    show_full_result_count = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # These lists span every study, and hold the truth.
        return bool(getattr(request.user, "is_superuser", False))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(models.Study)
class StudyRecords(Records):
    list_display = ["slug", "created_at", "launched_at", "closed_at", "locked_at"]
    fields = ["slug", "frozen_at", "locked_at", "lock_hash", "protocol_hash", "protocol_data"]


# Contacts, sign-ups and mail are left out: readers' names show only on their own study's pages.
_READING = ["reading__sitting__reader", "reading__image"]
for model, columns, study, related in [
    (models.Image, ["name", "case", "mpp", "practice", "withdrawn"], "study", []),
    (models.TruthPoint, ["image", "x", "y"], "image__study", ["image"]),
    (models.Proposal, ["image", "number", "x", "y", "score", "level"], "image__study", ["image"]),
    (models.Membership, ["study", "user", "role"], "study", ["study", "user"]),
    (AuditEntry, ["at", "study", "by", "action", "detail"], "study", ["study"]),
    (models.Amendment, ["made_at", "kind", "subject", "made_by"], "study", []),
    (models.Reader, ["code", "simulated", "arm", "enrolled_at", "withdrawn_at"], "study", []),
    (models.Consent, ["reader", "text", "given_at"], "reader__study", ["reader", "text__study"]),
    (models.Sitting, ["reader", "stage", "aided", "finished_at"], "reader__study", ["reader"]),
    (
        models.Reading,
        ["sitting", "image", "condition", "seconds", "completed_at"],
        "image__study",
        ["sitting__reader", "image"],
    ),
    (models.Mark, ["reading", "x", "y"], "reading__image__study", _READING),
    (
        models.Event,
        ["reading", "load", "seq", "kind", "server_time", "superseded"],
        "reading__image__study",
        _READING,
    ),
    (models.Job, ["kind", "state", "done", "total", "created_at"], "study", []),
]:
    admin.site.register(
        model, Records, list_display=columns, list_filter=[study], list_select_related=related
    )
