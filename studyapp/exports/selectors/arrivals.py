"""The imports that an account has asked for in the browser."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet

from studyapp.models import Job, Role


def imports_of(user: AbstractBaseUser | AnonymousUser) -> QuerySet[Job]:
    """Until one is done, its sender is its study's only member."""
    return Job.objects.filter(
        kind=Job.Kind.IMPORT, study__memberships__user=user.pk, study__memberships__role=Role.OWNER
    )


def unfinished_imports(user: AbstractBaseUser | AnonymousUser) -> QuerySet[Job]:
    return imports_of(user).exclude(state=Job.State.DONE)
