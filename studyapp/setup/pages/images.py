"""A draft's images: adding them, and giving them their cases and pixel sizes."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.accounts.selectors import may_pick_slides
from studyapp.domain.errors import InputError
from studyapp.domain.wording import first_few
from studyapp.imaging.extent import MAX_PIXELS, MAX_SLIDE_SIDE_PX
from studyapp.imaging.kinds import ACCEPT_UPLOADS, PICTURE_NAMES
from studyapp.models import Image, Job, Material, Study
from studyapp.models.stored_pixels import THUMBNAIL
from studyapp.setup.pages.common import errors_shown, for_drafts, posted, saved, setup_page
from studyapp.setup.pages.fields import PixelSizeField, TableField
from studyapp.setup.selectors.deletion_preview import contents_by_image
from studyapp.setup.selectors.drafts import region_counts
from studyapp.setup.selectors.slide_folder import folder_entries
from studyapp.setup.services import uploads
from studyapp.setup.services.draft_images import (
    check_new_cases,
    images_remove,
    images_update,
    material_remove,
)
from studyapp.setup.services.drafts import draft_set_lossless
from studyapp.setup.services.image_table import image_table_apply
from studyapp.setup.services.materials import materials_pick, picture_size_give
from studyapp.setup.services.whole_slides import whole_slides_request
from studyapp.studies.pages.access import for_set_up
from studyapp.studies.pages.forms import Form, numbers, on_disk
from studyapp.studies.pages.picture_file import picture_file
from studyapp.studies.pages.stale_forms import EditForm

# Django takes a thousand fields in one form.
ROWS_A_PAGE = 100
LIMITS = {
    "slide_gb": uploads.MAX_SLIDE_BYTES // uploads.GB,
    "slide_px": f"{MAX_SLIDE_SIDE_PX:,}",
    "picture_gb": uploads.MAX_PICTURE_BYTES // uploads.GB,
    "picture_megapixels": MAX_PIXELS // 10**6,
}


class ImageForm(EditForm):
    case = forms.CharField(max_length=200)
    mpp = PixelSizeField()
    practice = forms.BooleanField(required=False)
    ticked = forms.BooleanField(required=False)

    def __init__(self, data: Any, image: Image) -> None:
        prefix = f"image-{image.pk}"
        # One that was added since the page was opened is not in the form, and is left alone.
        sent = data if data and f"{prefix}-case" in data else None
        super().__init__(sent, initial=vars(image), prefix=prefix)
        self.image = image
        words = {
            "case": "Case of",
            "mpp": "Pixel size of",
            "practice": "Practise on",
            "ticked": "Tick",
        }
        for name, label in words.items():
            self.fields[name].widget.attrs["aria-label"] = f"{label} {image}"


class ListForm(EditForm):
    case = forms.CharField(label="Case for the ticked images", max_length=200, required=False)
    lossless = forms.BooleanField(
        label="Send images to readers without loss. They load more slowly than the "
        "usual JPEG at quality 95",
        required=False,
    )


class SizesForm(Form):
    all = PixelSizeField(label="Pixel size of all of these (µm)", required=False)

    def __init__(self, data: Any, pictures: Sequence[Material]) -> None:
        super().__init__(data, prefix="size")
        self.pictures = pictures
        for picture in pictures:
            self.fields[str(picture.pk)] = PixelSizeField(
                f"Pixel size of {picture}", required=False
            )

    def rows(self) -> list[tuple[Material, forms.BoundField]]:
        return [(picture, self[str(picture.pk)]) for picture in self.pictures]

    def sizes(self) -> list[tuple[Material, float]]:
        data = self.cleaned_data
        # "All" means those that were on the page, not one that has arrived since.
        shown = [p for p in self.pictures if self.add_prefix(str(p.pk)) in self.data]
        return [(p, mpp) for p in shown if (mpp := data[str(p.pk)] or data["all"])]


class TableForm(Form):
    table = TableField(
        label="Table of images",
        help_text="A column image, with the names below, and columns case or mpp (µm per pixel). "
        "A column glass says where to find an image at the microscope. Other columns are kept for "
        "the export.",
    )


@for_drafts
def images(request: HttpRequest, study: Study) -> HttpResponse:
    page = Paginator(study.images.all(), ROWS_A_PAGE).get_page(request.GET.get("page"))
    action = request.POST.get("action")
    edits = request.POST if action in ("save", "case", "remove") else None
    # One that was shown here may have moved to another page since.
    shown = numbers(name.removeprefix("image-").removesuffix("-case") for name in edits or ())
    listed = study.images.filter(pk__in=shown | {image.pk for image in page})
    rows = [ImageForm(edits, image) for image in listed]
    listing = ListForm(edits, initial={"lossless": study.lossless})
    waiting = study.materials.filter(is_slide=False)
    sizes = SizesForm(posted(request, "sizes"), list(waiting[:ROWS_A_PAGE]))
    table = TableForm(posted(request, "table"), request.FILES if action == "table" else None)

    if edits and not any(form.errors for form in (listing, *rows)):
        with errors_shown(listing):
            return _save_list(request, study, listing, [row for row in rows if row.is_bound])
    if sizes.is_valid():
        with errors_shown(sizes, "all"):
            if not (given := sizes.sizes()):
                raise InputError("Give a pixel size, for all or for some.")
            for picture, mpp in given:
                picture_size_give(picture=picture, mpp=mpp)
            return saved(request, f"{len(given)} image{pluralize(given)} added.")
    if table.is_valid():
        with errors_shown(table, "table"), on_disk(table.cleaned_data["table"]) as path:
            return _apply_table(request, study, path)

    regions, contents = region_counts(study), contents_by_image(study, listed)
    jobs = {job.options["slide"]: job for job in study.jobs.filter(kind=Job.Kind.ADD_SLIDE)}
    slides = [
        (slide, regions[slide.name], jobs.get(slide.pk))
        for slide in study.materials.filter(is_slide=True)
    ]
    return setup_page(
        request,
        study,
        "images",
        "images",
        page=page,
        rows=[(row, contents.get(row.image.pk)) for row in rows],
        listing=listing,
        list_errors=dict.fromkeys(e for form in (listing, *rows) for e in form.non_field_errors()),
        sizes=sizes,
        table=table,
        waiting=waiting.count(),
        slides=slides,
        adding=any(job and job.is_open for _, _, job in slides),
        unfinished=study.uploads.filter(stage=0, scan="", is_model=False),
        accepted=ACCEPT_UPLOADS,
        picture_names=PICTURE_NAMES,
        has_folder=bool(settings.SLIDES_DIR),
        may_pick=may_pick_slides(request.user),
        limits=LIMITS,
    )


def _save_list(
    request: HttpRequest, study: Study, listing: ListForm, rows: list[ImageForm]
) -> HttpResponse:
    action, case = request.POST["action"], listing.cleaned_data["case"]
    ticked = [row.image for row in rows if row.cleaned_data["ticked"]]
    if action != "save" and not ticked:
        raise InputError("Tick the images first.")
    if action == "case" and not case:
        raise InputError("Type the case to give to the ticked images.")
    fields = ["case", "mpp", "practice"]
    for row in rows:
        for name in fields:
            setattr(row.image, name, row.cleaned_data[name])
    for image in ticked if case else []:
        image.case = case
    check_new_cases(study, {row.image: row.image.case for row in rows})
    images_update(study=study, images=[row.image for row in rows], fields=fields)
    draft_set_lossless(study=study, lossless=listing.cleaned_data["lossless"])
    if action != "remove":
        return saved(request)
    ids, by = [image.pk for image in ticked], request.user.get_username()
    gone = images_remove(study=study, ids=ids, by=by, now=timezone.now())
    return saved(request, f"{gone} image{pluralize(gone)} removed.")


def _apply_table(request: HttpRequest, study: Study, path: Path) -> HttpResponse:
    applied = image_table_apply(study=study, table=path)
    text = f"The table was applied to {applied.matched} of the study's images and slides."
    if unused := applied.rows_unused:
        text += f" {unused} of its rows {pluralize(unused, 'names,name')} something else."
    if applied.not_listed:
        messages.warning(request, f"The table has no row for {first_few(applied.not_listed, 10)}.")
    return saved(request, text)


@for_drafts
def pick(request: HttpRequest, study: Study) -> HttpResponse:
    if not settings.SLIDES_DIR:
        raise Http404
    if not may_pick_slides(request.user):
        messages.error(request, "Your account may not open the server's folder of slides.")
        return redirect("edit_images", study.slug)
    ticked, error = request.POST.getlist("file"), ""
    if request.method == "POST":
        try:
            for refusal in materials_pick(study=study, files=ticked):
                messages.error(request, refusal)
            return redirect("edit_images", study.slug)
        except InputError as refusal:
            error = str(refusal)
    folder = PurePosixPath(request.GET.get("folder", ""))
    entries = Paginator(folder_entries(str(folder)), 500).get_page(request.GET.get("page"))
    trail = [above for above in [*reversed(folder.parents), folder] if above.name]
    context = {"page": entries, "trail": trail, "ticked": ticked, "error": error}
    return setup_page(request, study, "pick", "images", **context)


@require_POST
@for_drafts
def remove_material(request: HttpRequest, study: Study, material_id: int) -> HttpResponse:
    material = get_object_or_404(study.materials, pk=material_id)
    material_remove(material=material)
    messages.success(request, f"{material} has been removed.")
    return redirect("edit_images", study.slug)


@require_POST
@for_drafts
def read_whole(request: HttpRequest, study: Study) -> HttpResponse:
    slides = study.materials.filter(is_slide=True, pk__in=numbers(request.POST.getlist("slide")))
    whole_slides_request(study=study, slides=list(slides))
    return redirect("edit_images", study.slug)


@require_safe
@for_set_up
def image_thumbnail(request: HttpRequest, study: Study, position: int) -> FileResponse:
    image = get_object_or_404(study.images, position=position)
    return picture_file(image.folder / THUMBNAIL)


@require_safe
@for_set_up
def material_thumbnail(request: HttpRequest, study: Study, material_id: int) -> FileResponse:
    material = get_object_or_404(study.materials, pk=material_id)
    return picture_file(material.thumbnail_path)
