"""A study's scans, and the images that still lack one."""

from collections import defaultdict

from django.db.models import QuerySet

from studyapp.domain.protocol import Protocol
from studyapp.models import Image, Scan, Study


def scans_of(study: Study) -> QuerySet[Scan]:
    return Scan.objects.filter(image__study=study).select_related("image__study")


def shown_scans(study: Study) -> list[Scan]:
    """Those that a condition shows, by image and then by name."""
    scans = scans_of(study).filter(name__in=study.protocol.scan_names)
    return sorted(scans, key=lambda scan: (scan.image.position, scan.name))


def conditions_read(protocol: Protocol, stage: int, *, practice: bool) -> set[tuple[str, str]]:
    """Each arm, with each condition in which it may meet a practice or test image in that stage."""
    schedule = protocol.schedule
    assigned = schedule.practice_conditions if practice else schedule.conditions_of
    return {
        (arm.name, name)
        for arm in protocol.arms
        for condition in assigned(stage, arm.name)
        for name in schedule.passes(stage, arm.name, condition)
    }


def scans_read(protocol: Protocol, stage: int, *, practice: bool) -> set[str]:
    """The names of the scans in which a practice or test image may be shown in that stage."""
    read = conditions_read(protocol, stage, practice=practice)
    conditions = [protocol.schedule.condition(name) for _, name in read]
    return {name for c in conditions for name in (c.scan, c.companion) if name}


def images_lacking_scans(study: Study) -> dict[str, list[Image]]:
    """For each scan that readers are shown, the images that need one and have none."""
    protocol, have = study.protocol, defaultdict(set)
    for name, image in scans_of(study).values_list("name", "image"):
        have[name].add(image)
    in_practice = {
        name for n in protocol.stage_numbers for name in scans_read(protocol, n, practice=True)
    }
    images = study.images.filter(withdrawn=False)
    return {
        name: [
            image
            for image in images
            if image.pk not in have[name] and (name in in_practice or not image.practice)
        ]
        for name in protocol.scan_names
    }
