"""readings.csv and missing.csv."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from django.db.models import Q

from studyapp.analysis.matching.scoring import Counts
from studyapp.domain.ai_settings import ShownAi
from studyapp.domain.count import COUNT, GRADE
from studyapp.exports.tables import uses
from studyapp.exports.tables.base import BATCH, Column, Records, Row, Values, by_column
from studyapp.exports.tables.images import exported_images
from studyapp.exports.tables.of_readings import rows_of
from studyapp.exports.tables.plain_records import PlainTable
from studyapp.exports.tables.shared import ARM, CONDITION, COUNTS, EXCLUDED, SIMULATED, WHOSE
from studyapp.models import Proposal, Reading
from studyapp.truth.selectors.scores import outcomes, scored_readings
from studyapp.truth.selectors.versions import truth_points

_UNUSED = ("token", "handed_out_at", "area")
_FIELDS = [field.attname for field in Reading._meta.concrete_fields if field.name not in _UNUSED]
# Every reading is matched with its image's true cells. This many take about 0.2 s.
CELLS_AT_ONCE = 25_000


class Readings(PlainTable):
    name = "readings"
    meaning = (
        "A row for each pass over a test image that a reader finished and could assess. A row "
        "with no marks means that nothing was found."
    )
    columns = [
        *WHOSE,
        CONDITION,
        ARM,
        Column("seconds", float, "From first paint to submit, summed over page loads.",
               meaning_with=(uses.readings_without_marks, "From first paint to submit, summed over "
                             "page loads. Empty on glass, which the room cannot time.")),
        Column("ai_threshold", float, "The lowest score that this sensitivity shows."),
        SIMULATED.via("sitting.reader"),
        Column("sequence", str,
               "In a crossover, the reader's order: the half of the cases (a or b) that opens "
               "both stages, and its condition in stage 1.", "sitting.sequence",
               meaning_with=(uses.named_conditions, "Where the cases are split, the reader's "
                             "order: the part (a to d) that opens each stage, and the conditions "
                             "of the first split stage's blocks but the last.")),
        Column("position", int, "The image's place in the reader's stage, practice included."),
        Column("orientation", int,
               "How it was turned: 0 to 3 are clockwise quarter turns; 4 to 7 mirror left to "
               "right first."),
        Column("completed_at", datetime, "When the server had all of the reading."),
        Column("hidden_seconds", float,
               "Time left out of seconds because the tab was hidden or the computer slept."),
        Column("paused_seconds", float, "Time left out of seconds because the tissue was covered."),
        Column("ai_shown", bool, "1 if Show AI was ever on.", meaning_with=(
               uses.named_conditions, "1 if Show AI was ever on, or the reading began with the "
               "AI's marks or values.")),
        Column("ai_seconds", float, "The part of seconds for which it was on."),
        Column("ai_level", int, "The highest sensitivity, from 1 to 5, while it was on."),
        Column("ai_boxes", int, "The number of boxes that this sensitivity shows."),
        Column("last_level", int, "The sensitivity at submit."),
        Column("cards_opened", int, "The number of boxes whose evidence card was opened."),
        Column("card_seconds", float, "The time for which cards were open."),
        *COUNTS,
        EXCLUDED.via("sitting.reader"),
        Column("second_look", bool,
               "1 if the reader was shown the image again without their earlier work on it, which "
               "was still unsent on another computer. Its marks and times may come from both "
               "looks."),
        Column("aided", bool, "1 if its condition has an AI.", only_with=uses.named_conditions),
        Column("block", int, "Its run of readings in one condition, from 1 within the stage.",
               only_with=uses.named_conditions),
        Column("timed_out", bool, "1 if the time limit was reached. Empty if there was none.",
               only_with=uses.time_limits),
        Column("takes_marks", bool,
               "0 if the reader could only answer, as on glass. It then has no marks and no score.",
               only_with=uses.readings_without_marks),
    ]  # fmt: skip

    def records(self) -> Records:
        return rows_of(Reading, scored_readings(self.study)).values(*_FIELDS)

    @cached_property
    def most_at_once(self) -> int:
        cells, images = truth_points(self.study, self.truth).count(), self.study.images.count()
        return min(BATCH, 1 + CELLS_AT_ONCE * images // max(cells, 1))

    def meanings(self) -> dict[str, str]:
        unless = (
            uses.readings_without_marks(self.study) * " That does not hold if takes_marks is 0."
        )
        return super().meanings() | {"": self.meaning + unless}

    def computed(self, readings: Sequence[Reading]) -> Values:
        protocol, counts = self.study.protocol, self._counts(readings) if self.is_scored else {}
        conditions, ai_in = protocol.schedule.conditions, cache(protocol.ai_in)
        takes_marks, unscored = cache(protocol.takes_marks), dict.fromkeys(vars(Counts()))

        def row(reading: Reading) -> Row:
            condition, ai = conditions[reading.condition], ai_in(reading.condition, reading.arm)
            return {
                "seconds": None if condition.glass else reading.seconds,
                "timed_out": reading.timed_out if condition.time_limit_s else None,
                "takes_marks": takes_marks(reading.condition),
                **(vars(counts[reading.id]) if reading.id in counts else unscored),
                **_ai_use(reading, ai, self._levels[reading.image_id, ai.name] if ai else []),
            }

        return by_column(list(map(row, readings)))

    @cached_property
    def _levels(self) -> dict[tuple[int, str], list[Any]]:
        """By image and AI, the lowest sensitivity that shows each proposal."""
        levels = defaultdict(list)
        showable = Proposal.objects.filter(image__study=self.study, level__isnull=False)
        for image, ai, level in showable.values_list("image", "ai", "level"):
            levels[image, ai].append(level)
        return levels

    def _counts(self, readings: Sequence[Reading]) -> dict[int, Counts]:
        """By id, for those that take marks."""
        batch = Reading.objects.filter(pk__in=[reading.id for reading in readings])
        return {pk: one.counts for pk, one in outcomes(self.study, batch, self.truth).items()}


def _ai_use(reading: Reading, ai: ShownAi | None, levels_of_boxes: list[int]) -> Row:
    """The columns that are empty for a reading without an AI."""
    level = reading.highest_level_shown if ai and ai.thresholds else None
    boxes = sum(needed <= (level or 1) for needed in levels_of_boxes)
    # Where there are marks, values or an area, `ai_shown` holds even if the boxes stayed off.
    has_more = ai and (ai.prefill or ai.values or ai.places_area)
    was_on = ai and ai.boxes and (reading.ai_seconds if has_more else reading.ai_shown)
    if ai and ai.thresholds and {COUNT, GRADE}.intersection(ai.values):
        # The AI's count is that of the starting sensitivity.
        level = max(level or 0, ai.default_level)
    use = {
        "ai_threshold": ai.thresholds[level - 1] if ai and ai.thresholds and level else None,
        "ai_shown": reading.ai_shown,
        "ai_seconds": reading.ai_seconds,
        "ai_level": level,
        "ai_boxes": boxes if was_on else 0,
        "last_level": reading.last_level,
        "cards_opened": reading.cards_opened,
        "card_seconds": reading.card_seconds,
    }
    return use if ai else dict.fromkeys(use)


class Missing(PlainTable):
    name = "missing"
    meaning = "A row for each other test image of a stage that a reader began."
    columns = [
        *WHOSE,
        CONDITION,
        Column(
            "why",
            str,
            "unassessable, or not read.",
            lambda reading: "unassessable" if reading.unassessable else "not read",
        ),
        Column("reason", str, "What the reader gave as the reason."),
        EXCLUDED.via("sitting.reader"),
    ]

    def records(self) -> Records:
        unscored = Reading.objects.filter(
            Q(completed_at=None) | Q(unassessable=True), image__in=exported_images(self.study)
        )
        return rows_of(Reading, unscored).values(*_FIELDS)
