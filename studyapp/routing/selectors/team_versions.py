"""Which version of a study's team is on offer, and which images it may route."""

from pathlib import Path

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db.models import Exists, OuterRef, Q, QuerySet

from studyapp.models import Amendment, Image, Reader, Role, Study, TeamVersion
from studyapp.routing.selectors.team_labels import usable_readers
from studyapp.setup.selectors.same_slide import pairs_on_one_slide
from studyapp.studies.selectors.access import studies_of
from studyapp.studies.selectors.prepared import Prepared, Slot
from studyapp.vision.manifest import Seen


def team_model_folder(study: Study) -> Path:
    """The team's own copy of the detector, which an upgrade of the starter model leaves alone."""
    return study.folder / "team" / "model"


def candidates_folder(study: Study) -> Path:
    return study.folder / "candidates"


def _usable(study: Slot) -> QuerySet[TeamVersion]:
    barred = Reader.objects.filter(Q(study=study) | Q(origin__study=study)).exclude(
        pk__in=usable_readers()
    )
    resized = Amendment.objects.filter(
        kind=Amendment.Kind.PIXEL_SIZE,
        study=OuterRef("image__study"),
        subject=OuterRef("image__name"),
        made_at__gte=OuterRef("teamversion__made_at"),
    )
    misled = TeamVersion.images.through.objects.filter(Exists(resized), teamversion__study=study)
    versions = TeamVersion.objects.filter(study=study, erased_at=None).exclude(
        pk__in=misled.values("teamversion")
    )
    return versions.exclude(readers__in=barred).exclude(images__withdrawn=True)


_USABLE = Prepared(_usable(Slot("study")).values_list("id"))


def usable_versions(study: Study) -> QuerySet[TeamVersion]:
    """The versions that, as of this call, learnt from no reader or image taken out or resized."""
    return study.team_versions.filter(pk__in=[pk for (pk,) in _USABLE.all(study=study.pk)])


def offered_version(study: Study) -> TeamVersion | None:
    return usable_versions(study).filter(accepted=True).last()


def version_members(version: TeamVersion) -> list[Reader]:
    readers = Reader.objects.defer("cases").in_bulk(version.members)
    return [readers[pk] for pk in version.members]


def images_to_route(study: Study) -> QuerySet[Image]:
    return study.images.filter(practice=False, withdrawn=False).exclude(pixel_hash="")


def image_sources(user: AbstractBaseUser | AnonymousUser) -> QuerySet[Study]:
    """The owner's studies whose images can be routed: those with no readers to unblind."""
    images = Image.objects.filter(study=OuterRef("pk")).exclude(pixel_hash="")
    owned = studies_of(user, [Role.OWNER])
    return owned.filter(Exists(images), routed=False, readers=None).order_by("-id")


def known_cases(version: TeamVersion, images: list[Image]) -> list[str]:
    """Finds the cases that the team or its readers have seen: by name, pixels or slide."""
    met = [*version.images.all(), *version.study.images.all()]
    seen = Seen(tuple(image.case for image in met), tuple(image.pixel_hash for image in met))
    found = set(seen.among([i.case for i in images], [i.pixel_hash for i in images]))
    new, old = set(images), set(met)
    pairs = pairs_on_one_slide([*old, *new])
    found |= {second.case for first, second in pairs if first in old and second in new}
    return list(dict.fromkeys(i.case for i in images if found & {i.case, i.pixel_hash}))
