"""counting_areas.csv and hot_spots.csv."""

from collections.abc import Sequence

from django.db.models import Count

from studyapp.domain.counting_area import Area
from studyapp.exports.tables import uses
from studyapp.exports.tables.base import Column, Records, Table, Values, by_column
from studyapp.exports.tables.images import exported_images
from studyapp.exports.tables.of_readings import rows_of
from studyapp.exports.tables.shared import AI, BOX, EXCLUDED, IMAGE, SIMULATED, WHOSE
from studyapp.models import HotSpot, Mark, Reading
from studyapp.truth.selectors.scores import scored_readings

_SHAPE = Column("shape", str, "rectangle, or the circle that fills this box.")


class CountingAreas(Table):
    name = "counting_areas"
    meaning = (
        "A row for each reading in readings.csv that was counted in an area: the area's bounding "
        "box, as it stood at the end. Nothing outside the area is counted or scored."
    )
    columns = [
        *WHOSE,
        _SHAPE,
        *BOX,
        Column("area_mm2", float,
               "Its size. It is below the protocol's only where the image is too small."),
        Column("placed_by", str,
               "reader; suggested if the AI offered a place that the reader could change; or "
               "fixed if the AI decided."),
        Column("count", int, "The reader's marks inside it."),
        SIMULATED.via("sitting.reader"),
        EXCLUDED.via("sitting.reader"),
    ]  # fmt: skip

    def records(self) -> Records:
        placed = scored_readings(self.study).filter(area__isnull=False)
        return rows_of(Reading, placed).select_related("sitting__reader", "image")

    def computed(self, readings: Sequence[Reading]) -> Values:
        inside = Mark.objects.filter(reading__in=readings, inside=True)
        counts = dict(inside.values_list("reading").annotate(Count("id")).order_by())
        return by_column(
            [
                reading.area
                | {
                    "area_mm2": round(Area.of(reading.area).mm2(reading.image.mpp), 4),
                    "placed_by": self.study.protocol.area_in(reading.condition),
                    "count": counts.get(reading.pk, 0),
                }
                for reading in readings
            ]
        )

    def exists(self) -> bool:
        return uses.areas(self.study)


class HotSpots(Table):
    name = "hot_spots"
    meaning = (
        "A row for each of the areas in which the AI's proposals lie densest. A routed stage has "
        "one on each image, and decides and counts only the cells in it."
    )
    columns = [
        IMAGE,
        Column("rank", int, "From 1, the densest. The areas of one image and AI do not overlap."),
        _SHAPE,
        *BOX,
        Column("count", int, "The proposals inside it, at the starting sensitivity."),
        AI,
    ]

    def records(self) -> Records:
        images = exported_images(self.study)
        return HotSpot.objects.filter(image__in=images).select_related("image")

    def computed(self, spots: Sequence[HotSpot]) -> Values:
        count = self.study.protocol.count
        return {"shape": [count.shape if count else "rectangle"] * len(spots)}

    def exists(self) -> bool:
        has_proposals = any(ai.boxes for ai in self.study.protocol.every_ai.values())
        return (uses.areas(self.study) and has_proposals) or uses.routed_areas(self.study)
