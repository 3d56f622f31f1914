"""A draft's images: adding, describing and removing them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.db.models import F, Max, Q

from studyapp.disk import flush_folder, move_into_place
from studyapp.domain.errors import InputError, Refused
from studyapp.domain.people import one_line
from studyapp.domain.pixel_size import MPP_RANGE, plausible_mpp
from studyapp.domain.spellings import Spellings, case_clash
from studyapp.formats.study.images import MAX_IMAGES, LoadedImage, check_name
from studyapp.imaging.tiles import release_open_slides
from studyapp.jobs.selectors.jobs import jobs_with
from studyapp.jobs.services.jobs import Within
from studyapp.models import (
    Advice,
    Detection,
    Image,
    Job,
    Material,
    PairedImage,
    Proposal,
    Scan,
    Study,
)
from studyapp.setup.selectors.drafts import places_being_cut, regions_of
from studyapp.studies.services.draft_guard import lock_draft
from studyapp.studies.services.pixel_files import Written, loaded_write
from studyapp.studies.services.study_files import (
    remove_after_commit,
    remove_once_unused,
    scratch_folder,
)
from studyapp.truth.selectors.versions import (
    images_in_truth,
    open_round,
    truth_version,
    unlabelled_images,
)
from studyapp.truth.services.versions import truth_leave_out

MAX_LABEL = 200


def check_label(text: str, what: str) -> None:
    if len(text) > MAX_LABEL or "\0" in text:
        raise InputError(
            f"The {what} {text[:40]!r} must be plain text of up to {MAX_LABEL} characters."
        )


def clean_case(case: str) -> str:
    """Tidies a case's name, so that an unseen space cannot split a patient in two."""
    check_label(case := one_line(case), "case")
    return case


def check_new_cases(study: Study, given: Mapping[Image | Material, str]) -> None:
    """Refuses a case that would be a second spelling, once all of these have been given.

    Spellings that are there already are left to the launch check, so that they can be mended
    one at a time.
    """
    slides = list(study.materials.filter(is_slide=True))
    before: dict[Image | Material, str] = {thing: thing.case for thing in slides}
    before |= {image: image.case for image in study.images.all()}
    after = dict(before)
    for slide in slides:
        if slide in given and given[slide] != slide.case:
            after |= {image: clean_case(given[slide]) for image, _ in regions_of(slide)}
    after |= {thing: clean_case(case) for thing, case in given.items()}
    cases, known = Spellings("case"), set(before.values())
    for thing, case in sorted(after.items(), key=lambda pair: pair[1] not in known):
        if (clash := case_clash(cases, case, thing.name)) and case not in known:
            raise InputError(f'"{thing}": {clash}')


def check_mpp(mpp: float | None) -> None:
    if not plausible_mpp(mpp):
        raise InputError(f"A pixel size must be {MPP_RANGE}. A 40× scan has about 0.25.")


def image_add(
    *,
    study: Study,
    loaded: LoadedImage,
    within: Within = transaction.atomic,
    in_place_of: Material | None = None,
    settle: Callable[[LoadedImage], LoadedImage] = lambda loaded: loaded,
) -> Image:
    """`in_place_of` is the upload or slide that it was made from, which goes as it comes.

    `settle` may refuse or rename it once its files are written, while the draft cannot change.
    """
    check_name(loaded.name)
    check_label(loaded.name, "image's name")
    check_mpp(loaded.mpp)
    with scratch_folder(study) as scratch:
        written = loaded_write(folder=scratch, loaded=loaded)
        flush_folder(scratch)  # Slow for a slide, so with no row locked.
        with transaction.atomic():
            lock_draft(study)  # Before a job's row, as whoever deletes a job takes them.
            with within():
                image = _new_image(study, settle(as_now(loaded, in_place_of)), written)
                if in_place_of:
                    material_remove(material=in_place_of)
                move_into_place(scratch, image.folder)
    return image


def as_now(loaded: LoadedImage, material: Material | None) -> LoadedImage:
    """A slide may have been removed, or given another case or pixel size, while it was copied."""
    if material is None:
        return loaded
    if (now := Material.objects.filter(pk=material.pk).first()) is None:
        raise InputError(f"{material} has just been added or removed.")
    return replace(loaded, case=now.case, mpp=now.mpp or loaded.mpp) if now.is_slide else loaded


@transaction.atomic
def material_remove(*, material: Material) -> None:
    """Removes a slide or a waiting picture. Its regions and the operator's file stay."""
    lock_draft(material.study)
    require_cutting_done(material)
    for kind in (Job.Kind.HOT_SPOTS, Job.Kind.CUT_REGIONS):
        for job in jobs_with(material.study, kind, slide=material.pk):
            job.delete()
    material.delete()
    release_open_slides()
    remove_after_commit(material.folder)


def require_cutting_done(slide: Material) -> None:
    if places_being_cut(slide):
        raise Refused(f"Regions are still being cut from {slide}. Wait, or cancel that.")


def require_room_for_images(study: Study, more: int) -> None:
    if study.images.count() + more > MAX_IMAGES:
        raise InputError(f"That would pass the limit of {MAX_IMAGES} images in a study.")


def _new_image(study: Study, loaded: LoadedImage, written: Written) -> Image:
    if study.images.filter(name=loaded.name).exists():
        raise InputError(f'There is already an image called "{loaded.name}".')
    require_room_for_images(study, 1)
    image = image_row(study, loaded.name, written.pixel_hash)
    image.position = image.position or last_position(study) + 1
    image.removed = image.withdrawn = image.damaged = False
    image.case, image.mpp, image.practice = clean_case(loaded.case), loaded.mpp, loaded.practice
    image.extra, image.is_slide = loaded.extra, loaded.pixels is None
    written.set_on(image)
    image.save()
    note_whether_labelled(study)
    return image


def image_row(study: Study, name: str, digest: str) -> Image:
    """The row that this image has or had, and with it its place in the versions of the truth.

    Otherwise a new one, at position 0. The caller fills it in and saves it.
    """
    same = Q(pixel_hash=digest) | Q(removed_pixel_hash=digest)
    known = Image.with_removed.filter(same, study=study, name=name).first()
    image = known or Image(name=name, position=0)
    image.study, image.pixel_hash, image.removed_pixel_hash = study, digest, ""
    return image


def last_position(study: Study) -> int:
    return Image.with_removed.filter(study=study).aggregate(last=Max("position"))["last"] or 0


@transaction.atomic
def images_update(*, study: Study, images: Iterable[Image], fields: list[str]) -> None:
    """Saves those fields of the study's images, as the caller has set them."""
    lock_draft(study)
    images = list(images)
    for image in images:
        check_mpp(image.mpp)
        image.case = clean_case(image.case)
    study.images.bulk_update(images, fields, batch_size=200)


@transaction.atomic
def images_remove(*, study: Study, ids: Collection[int], by: str, now: datetime) -> int:
    """Removes images with their proposals, advice and scans, in a new version of the truth.

    Earlier versions and annotators' work stay whole.
    """
    lock_draft(study)
    to_remove = list(study.images.filter(pk__in=ids))
    if (round_ := open_round(study)) and round_.images.filter(pk__in=ids).exists():
        raise Refused("Annotators are at work on that image. Call off their round first.")
    truth_leave_out(study=study, images=to_remove, by=by, now=now)
    _remove_rows(study, to_remove)
    note_whether_labelled(study)
    remove_once_unused(study, [image.folder for image in to_remove])
    return len(to_remove)


def _remove_rows(study: Study, images: list[Image]) -> None:
    rows = Image.with_removed.filter(pk__in=[image.pk for image in images])
    for model in (Proposal, Detection, Advice, Scan, PairedImage):
        model._default_manager.filter(image__in=images).delete()
    rows.update(removed=True, removed_pixel_hash=F("pixel_hash"), pixel_hash="")
    in_versions = images_in_truth(study).values("pk")
    in_rounds = study.truth_rounds.filter(images__isnull=False).values("images")
    rows.exclude(pk__in=in_versions).exclude(pk__in=in_rounds).delete()


@transaction.atomic
def image_put_back(*, image: Image) -> None:
    """Undoes an image's withdrawal, which only a draft can."""
    lock_draft(image.study)
    if open_round(image.study):
        raise Refused("Annotators are at work. Wait for their round to end, or call it off.")
    Image.objects.filter(pk=image.pk).update(withdrawn=False)
    note_whether_labelled(image.study)


def note_whether_labelled(study: Study) -> None:
    """Sets `has_truth` only if the truth covers every image, or marks would count as false."""
    whole = truth_version(study) is not None and not unlabelled_images(study).exists()
    if whole != study.has_truth:
        study.has_truth = whole
        study.save(update_fields=["has_truth"])
