"""Points on the tissue, for a version of the truth or for an import that is not yet kept."""

from collections import defaultdict
from collections.abc import Sequence

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from studyapp.models import Image, Study, TruthVersion
from studyapp.models.stored_pixels import THUMBNAIL
from studyapp.studies.pages.access import for_set_up
from studyapp.studies.pages.forms import numbers
from studyapp.studies.pages.picture_file import picture_file
from studyapp.truth.pages.common import picture_response, show
from studyapp.truth.pages.point_pictures import Field, close_up
from studyapp.truth.selectors.point_import import TRUTH, Cell, import_preview
from studyapp.truth.selectors.regions import extent_of, regions_of
from studyapp.truth.selectors.versions import truth_version


def version_named(study: Study, number: str) -> TruthVersion:
    return get_object_or_404(study.truth_versions, number__in=numbers([number]))


def version_cells(
    version: TruthVersion, only: Sequence[Image] | None = None
) -> dict[Image, list[Cell] | None]:
    """On those images, by default all that are in use. None is for one that is not labelled."""
    points, labelled = version.points.order_by("id"), version.labelled.all()
    if only is not None:
        points, labelled = (
            points.filter(image__in=only),
            labelled.filter(pk__in=[i.pk for i in only]),
        )
    cells = defaultdict(list)
    for image, x, y, equivocal, label in points.values_list(
        "image", "x", "y", "equivocal", "label"
    ):
        cells[image].append(Cell(x, y, equivocal, label=label))
    known = set(labelled.values_list("pk", flat=True))
    images = version.study.images.filter(withdrawn=False) if only is None else only
    return {image: cells[image.pk] if image.pk in known else None for image in images}


@require_safe
@for_set_up
def image_page(request: HttpRequest, study: Study, position: int) -> HttpResponse:
    image = get_object_or_404(study.images, position=position, withdrawn=False)
    if "version" in request.GET:
        version = version_named(study, request.GET["version"])
        cells, regions = version_cells(version, [image])[image], regions_of(version)
    else:
        version, preview = None, import_preview(study, TRUTH)
        cells, regions = preview.cells[image], extent_of(preview, truth_version(study)).regions
    field = Field(image, cells, regions=regions.get(image, ()))
    return show(
        request, study, "image", version=version, image_url="truth_image", **close_up(field)
    )


@require_safe
@for_set_up
def pixels(request: HttpRequest, study: Study, position: int) -> HttpResponseBase:
    image = get_object_or_404(study.images, position=position, withdrawn=False)
    if not image.has_pixels:
        raise Http404
    if "small" in request.GET:
        return picture_file(image.folder / THUMBNAIL)
    return picture_response(request, image)
