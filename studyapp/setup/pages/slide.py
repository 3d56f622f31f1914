"""A slide in the deep-zoom viewer, and the regions that are cut from it."""

import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import InputError
from studyapp.domain.hashing import json_hash
from studyapp.formats.study.images import fits_a_picture
from studyapp.jobs.selectors.jobs import wanted_job
from studyapp.jobs.services.jobs import job_cancel
from studyapp.models import Job, Material, Study
from studyapp.setup.pages.common import errors_shown, for_drafts, posted, saved, setup_page
from studyapp.setup.pages.fields import PixelSizeField
from studyapp.setup.selectors.deletion_preview import contents_by_image
from studyapp.setup.selectors.drafts import cutting_jobs, places_being_cut, regions_of
from studyapp.setup.selectors.slide_folder import material_path
from studyapp.setup.services import regions
from studyapp.setup.services.draft_images import check_new_cases, images_remove
from studyapp.setup.services.materials import slide_describe
from studyapp.studies.pages.access import for_set_up
from studyapp.studies.pages.forms import Form
from studyapp.studies.pages.stale_forms import EditForm, outdated
from studyapp.studies.pages.tile_response import tile_response
from studyapp.studies.selectors.pixel_levels import ShownFile, pixels_payload

# 1600 px at 40×, as in Gu et al.
DEFAULT_SIDE_UM = 400


class SlideForm(EditForm):
    case = forms.CharField(max_length=200, help_text="Slides from one patient share a case.")
    mpp = PixelSizeField()


class RegionForm(Form):
    width_um = forms.FloatField(label="Width (µm)", min_value=1, max_value=100_000)
    height_um = forms.FloatField(label="Height (µm)", min_value=1, max_value=100_000)
    how = forms.ChoiceField(
        label="Place",
        widget=forms.RadioSelect,
        choices=[
            ("hand", "By hand"),
            ("random", "At random in tissue"),
            ("hot_spot", "At the detector's hot spots"),
        ],
    )
    x = forms.IntegerField(label="Centre x (px)", min_value=0)
    y = forms.IntegerField(label="Centre y (px)", min_value=0)
    count = forms.IntegerField(label="How many", min_value=1, max_value=regions.MAX_AT_ONCE)
    seed = forms.IntegerField(min_value=0, max_value=2**32)


def _slide_of(study: Study, material_id: int) -> Material:
    return get_object_or_404(study.materials, pk=material_id, is_slide=True)


@for_drafts
def slide_page(request: HttpRequest, study: Study, material_id: int) -> HttpResponse:
    slide = _slide_of(study, material_id)
    about = SlideForm(posted(request, "describe"), initial=vars(slide))
    if about.is_valid():
        with errors_shown(about, "case"):
            check_new_cases(study, {slide: about.cleaned_data["case"]})
    if about.is_valid():
        with errors_shown(about, "mpp"):
            slide_describe(slide=slide, **about.cleaned_data)
            return saved(request)
    form = RegionForm(posted(request, "add"), initial=_region_defaults(request, slide))
    if form.is_valid():
        with errors_shown(form):
            return _add_regions(request, slide, form.cleaned_data)
    # In this order, so that a region that is finished meanwhile is listed once.
    jobs = [wanted_job(study, Job.Kind.HOT_SPOTS, slide=slide.pk), *cutting_jobs(slide)]
    being_cut = places_being_cut(slide)
    placed = regions_of(slide)
    contents = contents_by_image(study, (image for image, _ in placed))
    listed = [(image, contents.get(image.pk)) for image, _ in placed]
    places = list(dict.fromkeys([place for _, place in placed] + being_cut))
    url = reverse("slide_tiles", args=[study.slug, slide.pk])
    viewer = {
        "width": slide.width,
        "height": slide.height,
        "mpp": slide.mpp,
        "pixels": pixels_payload(_shown(slide), url),
        "regions": [place._asdict() for place in places],
    }
    return setup_page(
        request,
        study,
        "slide",
        "images",
        slide=slide,
        about=about,
        form=form,
        viewer=viewer,
        regions=listed + [(None, None)] * (len(places) - len(placed)),
        outlines=json_hash(places),
        fits_whole=slide.mpp and not places and fits_a_picture(slide.width, slide.height),
        search=jobs[0],
        cutting=jobs[1:],
        at_work=any(job and job.is_open for job in jobs),
    )


def _region_defaults(request: HttpRequest, slide: Material) -> dict[str, Any]:
    """The form's initial values, which repeat the size that was last used."""
    last = request.session.get("regions", {})
    defaults = {
        "width_um": DEFAULT_SIDE_UM,
        "height_um": DEFAULT_SIDE_UM,
        "how": "hand",
        "count": 3,
    }
    place = {"x": slide.width // 2, "y": slide.height // 2, "seed": secrets.randbelow(10**6)}
    return defaults | last | place


def _add_regions(request: HttpRequest, slide: Material, data: dict[str, Any]) -> HttpResponse:
    size, count = regions.RegionSize(data["width_um"], data["height_um"]), data["count"]
    if data["how"] == "hand":
        regions.region_place_by_hand(slide=slide, size=size, x=data["x"], y=data["y"])
        messages.success(request, "1 region placed.")
    elif data["how"] == "random":
        fit = regions.regions_place_at_random(
            slide=slide, size=size, count=count, seed=data["seed"]
        )
        short = " The tissue has no room for more." * (fit < count)
        messages.success(request, f"{fit} region{pluralize(fit)} placed.{short}")
    else:
        regions.hot_spots_request(slide=slide, size=size, count=count)
    remembered = ("width_um", "height_um", "how", "count")
    request.session["regions"] = {name: request.POST[name] for name in remembered}
    return redirect("place_regions", slide.study.slug, slide.pk)


@require_POST
@for_drafts
def use_whole(request: HttpRequest, study: Study, material_id: int) -> HttpResponse:
    regions.region_of_whole_slide(slide=_slide_of(study, material_id))
    return redirect("place_regions", study.slug, material_id)


@require_POST
@for_drafts
def remove_region(
    request: HttpRequest, study: Study, material_id: int, position: int
) -> HttpResponse:
    image = get_object_or_404(study.images, position=position)
    # A new image takes the position of a last one that was removed.
    if outdated(request, image.pk):
        return redirect("place_regions", study.slug, material_id)
    images_remove(study=study, ids=[image.pk], by=request.user.get_username(), now=timezone.now())
    messages.success(request, f"{image} removed.")
    return redirect("place_regions", study.slug, material_id)


@require_POST
@for_drafts
def cancel_search(request: HttpRequest, study: Study, material_id: int) -> HttpResponse:
    if (job := wanted_job(study, Job.Kind.HOT_SPOTS, slide=material_id)) and job.is_open:
        job_cancel(job=job)
    return redirect("place_regions", study.slug, material_id)


@require_safe
@for_set_up
def tiles(request: HttpRequest, study: Study, material_id: int) -> HttpResponseBase:
    return tile_response(request, _shown(_slide_of(study, material_id)))


def _shown(slide: Material) -> ShownFile:
    size = slide.width, slide.height
    try:
        return ShownFile(material_path(slide), size)
    except InputError:  # It has left the operator's folder.
        return ShownFile(None, size)
