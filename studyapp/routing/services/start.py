"""Starts a routed stage: a study of its own, with a team's readers and new images."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from studyapp.disk import flush_folder
from studyapp.domain.counting_area import central_area
from studyapp.domain.errors import InputError, Refused
from studyapp.domain.protocol import Protocol
from studyapp.domain.stages import Arm, Stage
from studyapp.domain.wording import first_few
from studyapp.jobs.services.jobs import job_enqueue
from studyapp.models import (
    Contact,
    HotSpot,
    Image,
    Job,
    Queue,
    Reader,
    RoutedStage,
    Study,
    TeamVersion,
)
from studyapp.recruiting.selectors.invitations import truth_makers_addresses
from studyapp.routing.selectors.team_versions import (
    images_to_route,
    known_cases,
    offered_version,
    version_members,
)
from studyapp.setup.services.drafts import draft_start, draft_undone_on_error
from studyapp.setup.services.launch import study_launch
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.row_locks import lock_row
from studyapp.studies.services.study_files import files_share
from studyapp.teams.points import budgets_of, usual_budget
from studyapp.truth.services.versions import truth_copy


@dataclass(frozen=True)
class RoutingPlan:
    title: str
    consent: str
    # By reader's code. One who is left out, or given 0, takes no part.
    capacities: Mapping[str, int]
    # The most reads a cell, of those that the version was tried at. None is the usual one.
    budget: float | None = None
    idle_days: int = 7


def routed_stage_start(
    *, version: TeamVersion, images_of: Study, plan: RoutingPlan, owner: User, now: datetime
) -> Study:
    """Creates and launches the study, with copies of the images and of any truth."""
    source, images = version.study, list(images_to_route(images_of))
    readers = [reader for reader in version_members(version) if plan.capacities.get(reader.code)]
    _check_plan(plan, version, readers)
    _check_images(version, images)
    _check_none_made_the_truth(readers, images_of)
    count = images_of.protocol.count
    protocol = Protocol(
        title=plan.title,
        contact=source.protocol.contact,
        notice=images_of.protocol.notice or source.protocol.notice,
        target=source.protocol.target,
        questions=(),
        arms=(Arm(name="all"),),
        stages=(Stage(name="Single cells", feedback="never"),),
        # No reader places an area here: see `_central_areas`.
        count=count and count.model_copy(update={"placed_by": None, "shape": "rectangle"}),
        on_withdrawal=source.protocol.on_withdrawal,
    )
    study = draft_start(
        protocol=protocol,
        consent=plan.consent,
        owner=owner,
        lossless=source.lossless,
        seed=source.seed,
        demo_source=source.demo_source,
    )
    with draft_undone_on_error(study):
        copies = [_copy_image(image, study) for image in images]
        flush_folder(study.folder)
        with transaction.atomic():
            lock_row(source)
            if offered_version(source) != version:
                raise Refused("The team on offer has just changed. Look at the new one first.")
            _check_not_under_way(source, images)
            Image.objects.bulk_create(copies)
            HotSpot.objects.bulk_create(_central_areas(images_of.protocol, copies))
            truth_copy(source=images_of, target=study)
            _launch(study, version, plan, now)
            for reader in readers:
                _copy_reader(reader, study, plan.capacities[reader.code])
            job_enqueue(study=study, kind=Job.Kind.ROUTE)
            if images_of.demo_source:  # They are used up now.
                job_enqueue(study=source, kind=Job.Kind.DEMO_CASES)
            detail = f"{study}, with version {version.number} of the team of {source}"
            for log in (source, study):
                audit_record(
                    study=log, by=str(owner), action="start routed stage", detail=detail, now=now
                )
    return study


def _check_plan(plan: RoutingPlan, version: TeamVersion, readers: list[Reader]) -> None:
    if not readers:
        raise InputError("Give at least one reader a capacity above 0.")
    if plan.budget not in (None, *budgets_of(version.report)):
        raise InputError(f"This team was not tried at {plan.budget:g} reads a cell.")


def _check_images(version: TeamVersion, images: list[Image]) -> None:
    if not images:
        raise InputError("That study has no test images. Add some to it first.")
    if known := known_cases(version, images):
        raise InputError(
            f"The team or its readers have already met the cases {first_few(known)}, by "
            "name, pixels or slide, so its counts there would flatter it. Remove those images, "
            "or rename cases that only share a name."
        )


def _check_none_made_the_truth(readers: list[Reader], images_of: Study) -> None:
    makers = Contact.objects.filter(reader__in=readers, email__in=truth_makers_addresses(images_of))
    if codes := sorted(makers.values_list("reader__code", flat=True)):
        raise InputError(
            f"{first_few(codes)} worked on the truth of those images, and so cannot read them. "
            "Give them a capacity of 0."
        )


def _check_not_under_way(source: Study, images: list[Image]) -> None:
    copy = Image.objects.filter(
        study__routed_stage__version__study=source,
        study__closed_at=None,
        pixel_hash__in=[image.pixel_hash for image in images],
    ).first()
    if copy:
        raise Refused(
            f'"{copy}" is already in the routed stage "{copy.study.protocol.title}". Close that '
            "stage first, or choose other images."
        )


def _copy_image(image: Image, study: Study) -> Image:
    kept = ("position", "name", "case", "width", "height", "mpp", "pixel_hash", "extra")
    files = ("is_slide", "damaged", "master_file", "tiles_file")
    copy = Image(study=study, **{name: getattr(image, name) for name in kept + files})
    files_share(source=image.folder, target=copy.folder, without=["scans"])
    return copy


def _central_areas(protocol: Protocol, images: list[Image]) -> list[HotSpot]:
    """Where those images are counted in an area, one that routing moves to the densest place."""
    if not (protocol.count and protocol.count.placed_by):
        return []
    size, spots = protocol.grading.prescribed_area_mm2 or 0, []
    for image in images:
        area = central_area("rectangle", size, image.mpp, (image.width, image.height))
        _, x, y, width, height = area.rounded()
        spots.append(HotSpot(image=image, rank=1, x=x, y=y, width=width, height=height, count=0))
    return spots


def _launch(study: Study, version: TeamVersion, plan: RoutingPlan, now: datetime) -> None:
    budget = usual_budget(version.report) if plan.budget is None else plan.budget
    RoutedStage.objects.create(
        study=study, version=version, budget=budget, idle_days=plan.idle_days
    )
    Study.objects.filter(pk=study.pk).update(routed=True)
    study_launch(study=study, now=now)


def _copy_reader(origin: Reader, study: Study, capacity: int) -> None:
    reader = study.readers.create(code=origin.code, simulated=origin.simulated, origin=origin)
    Queue.objects.create(reader=reader, capacity=capacity)
    if contact := Contact.objects.filter(reader=origin).first():
        Contact.objects.create(reader=reader, name=contact.name, email=contact.email)
