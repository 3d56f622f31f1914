"""An annotator's own pages."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST, require_safe
from pydantic import ValidationError

from studyapp.domain.errors import Refused
from studyapp.domain.events import Clicks, event_keys
from studyapp.domain.payloads import AnnotationTask, Receipt, TaskImage
from studyapp.models import Image, Seat, Study
from studyapp.studies.pages.access import for_annotators, unaudited
from studyapp.studies.pages.double_submit import repeatable
from studyapp.studies.selectors.pixel_levels import (
    ShownFile,
    one_tile_payload,
    pixels_payload,
    shown_file,
)
from studyapp.truth.pages.common import picture_response, show
from studyapp.truth.selectors.regions import Regions, regions_of
from studyapp.truth.selectors.rounds import (
    agreed_cells,
    can_work,
    cells_to_judge,
    current_seat,
    images_to_mark,
    paired_ids,
    round_images,
    seat_progress,
)
from studyapp.truth.selectors.versions import truth_version
from studyapp.truth.services.annotation_work import clicks_record
from studyapp.truth.services.rounds import seat_hand_in


def _seats(request: HttpRequest, study: Study) -> QuerySet[Seat]:
    return Seat.objects.filter(round__study=study, user=request.user.pk)


def _status(request: HttpRequest, study: Study, status: int = 200) -> HttpResponse:
    seat = current_seat(study, request.user.pk)
    progress = seat and seat_progress(seat)
    # The browser may still hold clicks of a part that has since ended.
    seats = _seats(request, study).values_list("key", flat=True)
    return show(
        request, study, "annotate", status=status, tab="annotate", progress=progress, seats=seats
    )


@require_safe
@ensure_csrf_cookie
@for_annotators
def annotate_page(request: HttpRequest, study: Study) -> HttpResponse:
    return _status(request, study)


def _forms_and_images(
    study: Study, images: QuerySet[Image], regions: Regions
) -> tuple[list[TaskImage], dict[int, tuple[int, int]]]:
    """Those parts of an `AnnotationTask`. Only images with tiles are loaded whole."""
    tiled = images.exclude(tiles_file="").prefetch_related("study").in_bulk()
    paired, boxes = paired_ids(study), {image.pk: own for image, own in regions.items()}

    def form_of(pk: int, size: tuple[int, int], mpp: float) -> TaskImage:
        file = shown_file(tiled[pk]) if pk in tiled else ShownFile(None, size)
        return {
            "pixels": pixels_payload(file, ""),
            "paired": one_tile_payload(size, "?paired") if pk in paired else None,
            "width": size[0],
            "height": size[1],
            "mpp": mpp,
            "regions": list(boxes.get(pk, ())),
        }

    forms: list[TaskImage] = []
    numbers: dict[object, int] = {}
    found: dict[int, tuple[int, int]] = {}
    for pk, position, width, height, mpp in images.values_list(
        "id", "position", "width", "height", "mpp"
    ):
        alike = pk if pk in tiled or pk in boxes else (width, height, mpp, pk in paired)
        if alike not in numbers:
            numbers[alike] = len(forms)
            forms.append(form_of(pk, (width, height), mpp))
        found[pk] = position, numbers[alike]
    return forms, found


@require_safe
@for_annotators
def desk_page(request: HttpRequest, study: Study) -> HttpResponse:
    seat = current_seat(study, request.user.pk)
    if seat is None or study.is_locked or not can_work(seat):
        return _status(request, study)
    regions = regions_of(truth_version(study))
    forms, images = _forms_and_images(study, round_images(seat.round), regions)
    task: AnnotationTask = {
        "seat": seat.key,
        "judges": seat.judges,
        "now_ms": timezone.now().timestamp() * 1000,
        "clicks_url": reverse("annotate_clicks", args=[study.slug]),
        "pixels_url": reverse("annotate_pixels", args=[study.slug, 0]).removesuffix("0"),
        "forms": forms,
        "images": images,
        "items": [] if seat.judges else images_to_mark(seat),
        "cells": cells_to_judge(seat.round) if seat.judges else [],
        "agreed": agreed_cells(seat.round) if seat.judges else {},
    }
    return show(request, study, "desk", has_regions=bool(regions), seat=seat, task=task)


@require_safe
@for_annotators
def pixels(request: HttpRequest, study: Study, position: int) -> HttpResponseBase:
    if (seat := current_seat(study, request.user.pk)) is None:
        raise Http404
    return picture_response(request, get_object_or_404(round_images(seat.round), position=position))


@repeatable
@require_POST
@for_annotators
@unaudited
def clicks(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        batch = Clicks.model_validate_json(request.body)
    except ValidationError:
        return JsonResponse({"detail": "This is not a batch of an annotator's clicks."}, status=400)
    # If another person has signed in on this browser, it must keep the clicks for their owner.
    if (seat := _seats(request, study).filter(key=batch.seat).first()) is None:
        return JsonResponse({"detail": "This part is another annotator's."}, status=403)
    refused = clicks_record(seat=seat, clicks=batch.events)
    return JsonResponse(Receipt(refused=event_keys(refused)))


@require_POST
@for_annotators
def hand_in(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        seat = current_seat(study, request.user.pk)
        if seat is None or str(seat.key) != request.POST.get("seat"):
            raise Refused("This part is not open.")
        seat_hand_in(seat=seat, now=timezone.now())
    except Refused as error:
        messages.error(request, str(error))
        return _status(request, study, 400)
    messages.success(request, "Your work is handed in. Thank you.")
    return redirect("annotate", study.slug)
