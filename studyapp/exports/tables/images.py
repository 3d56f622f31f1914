"""images.csv: the test images."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Table
from studyapp.formats.study.folder import WHOLE_SLIDE
from studyapp.models import Image, Study


def exported_images(study: Study) -> QuerySet[Image]:
    return study.images.filter(practice=False, withdrawn=False)


class Images(Table):
    name = "images"
    meaning = "A row for each test image that was not withdrawn."
    columns = [
        Column("image", str, "The image's name.", "name"),
        Column("case", str, "The case that it comes from. The analysis resamples whole cases."),
        Column("width", int, "In pixels."),
        Column("height", int, "In pixels."),
        Column("mpp", float, "The size of a pixel, in µm."),
        Column(WHOLE_SLIDE, bool, "1 for a slide that was read whole. Its file is never exported.",
               "is_slide", only_with=uses.slides),
    ]  # fmt: skip
    optional_columns = [
        Column("slide", str, "The slide from which the region was cut."),
        Column("slide_x", str,
               "The region's left edge on its slide, in level-0 pixels of OpenSlide's frame."),
        Column("slide_y", str,
               "The region's top edge on its slide, in level-0 pixels of OpenSlide's frame."),
        Column("slide_width", str, "The width of the slide's scanned area, in level-0 pixels."),
        Column("slide_height", str, "The height of the slide's scanned area, in level-0 pixels."),
        Column("slide_bounds_x", str,
               "The left edge of the scanned area. Subtract it to get QuPath's frame."),
        Column("slide_bounds_y", str,
               "The top edge of the scanned area. Subtract it to get QuPath's frame."),
        Column("slide_centre_x", str,
               "On a Hamamatsu slide, the x of the glass's centre, in level-0 pixels. NDPA "
               "measures from it."),
        Column("slide_centre_y", str,
               "On a Hamamatsu slide, the y of the glass's centre, in level-0 pixels."),
        Column("slide_mpp_x", str, "On a Hamamatsu slide, the width of a pixel, in µm."),
        Column("slide_mpp_y", str, "On a Hamamatsu slide, the height of a pixel, in µm."),
        Column("slide_hash", str,
               "A hash of the slide's pixels. Regions with one hash come from one slide."),
        Column("picked_by", str, "How the region was placed: hand, random or hot_spot."),
        Column("picked_model", str, "The hash of the model that found the hot spot."),
    ]  # fmt: skip

    def records(self) -> Records:
        return list(exported_images(self.study).values_list("id", flat=True))

    def loaded(self, ids: Sequence[int]) -> Sequence[Any]:
        fields = ("name", "case", "width", "height", "mpp", "is_slide", "extra")
        return list(
            Image.objects.filter(pk__in=ids).order_by("position").values_list(*fields, named=True)
        )

    def extra_columns(self) -> list[Column]:
        given = (
            exported_images(self.study).alias(text=Cast("extra", TextField())).exclude(text="{}")
        )
        extras = given.values_list("extra", flat=True)
        return list(map(_extra, dict.fromkeys(name for extra in extras for name in extra)))


def _extra(name: str) -> Column:
    meaning = "Given with the image when the study was set up."
    return Column(name, str, meaning, lambda image: image.extra.get(name))
