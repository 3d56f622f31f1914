"""An owner uploads the PHH3 images that annotators see beside the tissue."""

from pathlib import Path

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from studyapp.domain.wording import counted
from studyapp.imaging.kinds import ACCEPT_PICTURES, PICTURE_NAMES
from studyapp.models import Study
from studyapp.studies.pages.access import for_set_up
from studyapp.studies.pages.forms import numbers
from studyapp.studies.pages.paging import images_page
from studyapp.studies.pages.stale_forms import outdated
from studyapp.truth.pages.common import show, take_uploads
from studyapp.truth.pages.point_pictures import IMAGES_A_PAGE
from studyapp.truth.selectors.rounds import paired_ids
from studyapp.truth.services.pairs import image_paired_with, pair_remove, pair_store


@require_http_methods(["GET", "HEAD", "POST"])
@for_set_up
def pairs_page(request: HttpRequest, study: Study) -> HttpResponse:
    images, status = study.images.filter(withdrawn=False), 200
    if request.method == "POST":
        chosen = images.filter(pk__in=numbers([request.POST.get("image", "")])).first()

        def take(path: Path) -> None:
            pair_store(image=chosen or image_paired_with(study, path.name), path=path)

        if chosen and len(request.FILES.getlist("files")) > 1:
            messages.error(request, "Choose one file for one image, or match several by name.")
        elif taken := take_uploads(request, take):
            messages.success(request, f"Paired {counted(taken, 'image')}.")
            return redirect("paired_images", study.slug)
        status = 400
    context = {
        "paired": paired_ids(study),
        "accepted": ACCEPT_PICTURES,
        "picture_names": PICTURE_NAMES,
    }
    return show(
        request,
        study,
        "pairs",
        status=status,
        page=images_page(request, images, IMAGES_A_PAGE),
        **context,
    )


@require_POST
@for_set_up
def remove(request: HttpRequest, study: Study, position: int) -> HttpResponse:
    image = get_object_or_404(study.images, position=position)
    if not outdated(request, image.pk):
        pair_remove(image=image)
    return redirect("paired_images", study.slug)
