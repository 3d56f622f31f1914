"""What the truth's pages share."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from studyapp.domain.errors import InputError
from studyapp.imaging.srgb_tag import tagged
from studyapp.models import Image, PairedImage, Study
from studyapp.studies.pages.forms import on_disk
from studyapp.studies.pages.tile_response import staff_picture_response


def show(
    request: HttpRequest, study: Study, page: str, /, *, status: int = 200, **context: Any
) -> HttpResponse:
    target = study.protocol.target
    context = {"study": study, "tab": "truth", "target": target} | context
    return render(request, f"truth/{page}.html", context, status=status)


def take_uploads(request: HttpRequest, take: Callable[[Path], object]) -> int:
    """Passes each uploaded file to `take`, even after a bad one. Returns how many were taken."""
    taken, uploads = 0, request.FILES.getlist("files")
    for upload in uploads:
        try:
            with on_disk(upload) as path:
                take(path)
            taken += 1
        except InputError as error:
            messages.error(request, str(error))
    if not uploads:
        messages.error(request, "Choose at least one file.")
    return taken


def picture_response(request: HttpRequest, image: Image) -> HttpResponseBase:
    if "paired" in request.GET:
        jpeg = get_object_or_404(PairedImage, image=image).jpeg
        return FileResponse(BytesIO(tagged(bytes(jpeg))), content_type="image/jpeg")
    return staff_picture_response(request, image)
