"""Giving a study a unique slug."""

from contextlib import suppress
from itertools import chain, count

from django.db import IntegrityError, transaction
from django.utils.text import slugify

from studyapp.domain.errors import Refused
from studyapp.models import Study


class SlugTaken(Refused):
    def __init__(self, slug: str) -> None:
        super().__init__(f'There is already a study "{slug}". Give another name with --slug.')


def require_slug_free(slug: str) -> None:
    if Study.objects.filter(slug=slug).exists():
        raise SlugTaken(slug)


def save_under_slug(study: Study, slug: str) -> None:
    """Saves the study under this slug, or refuses if another has just taken it."""
    study.slug = slug
    try:
        with transaction.atomic():
            study.save()
    except IntegrityError:
        require_slug_free(slug)
        raise


def save_under_free_slug(study: Study, title: str) -> None:
    while True:
        with suppress(SlugTaken):
            return save_under_slug(study, _free_slug(title))


def _free_slug(title: str) -> str:
    stem = slugify(title)[:40].strip("-_") or "study"
    taken = {"demo", *Study.objects.filter(slug__startswith=stem).values_list("slug", flat=True)}
    return next(s for s in chain([stem], (f"{stem}-{n}" for n in count(2))) if s not in taken)
