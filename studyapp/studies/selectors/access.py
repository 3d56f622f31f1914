"""Which studies a researcher may see. Every page and endpoint of theirs starts here."""

from collections.abc import Collection

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet

from studyapp.models import Membership, Role, Study
from studyapp.models.staff import RESEARCHERS
from studyapp.models.study import ARRIVING
from studyapp.studies.selectors.prepared import Prepared, Slot

_ROLE = Prepared(
    Membership.objects.filter(study=Slot("study"), user=Slot("user")).values_list("role")
)


def studies_of(
    user: AbstractBaseUser | AnonymousUser, roles: Collection[str] = RESEARCHERS
) -> QuerySet[Study]:
    """The studies in which the user has one of these roles. An administrator owns all."""
    if not isinstance(user, User):
        return Study.objects.none()
    listed = Study.objects.filter(~ARRIVING, preview_of=None)
    if user.is_superuser:
        return listed if Role.OWNER in roles else listed.none()
    return listed.filter(memberships__user=user, memberships__role__in=roles)


def role_in(study: Study, user: AbstractBaseUser | AnonymousUser) -> str | None:
    if not isinstance(user, User):
        return None
    if user.is_superuser:
        return Role.OWNER
    return next((role for (role,) in _ROLE.all(study=study.pk, user=user.pk)), None)
