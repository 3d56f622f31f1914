"""What a reader is told of a stage before reading it: how to work, and never a condition's name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from studyapp.domain.ai_settings import ShownAi
from studyapp.domain.conditions import Condition
from studyapp.models import Sitting


@dataclass(frozen=True)
class Briefing:
    practice_count: int
    test_count: int
    # The scored images in order: how many are read in which way, such as "with the AI".
    runs: list[tuple[int, str]]
    # Those of all its readings, and the AIs as they show them.
    conditions: Sequence[Condition]
    ais: Sequence[ShownAi]
    takes_marks: bool
    asks_questions: bool
    locks: bool
    # Some scored images are read with an AI, and some never are.
    ai_comes_and_goes: bool

    @property
    def on_screen(self) -> bool:
        return not all(condition.glass for condition in self.conditions)

    @property
    def on_glass(self) -> bool:
        return any(condition.glass for condition in self.conditions)

    @property
    def timed(self) -> bool:
        return any(condition.time_limit_s for condition in self.conditions)

    @property
    def has_companion(self) -> bool:
        return any(condition.companion for condition in self.conditions)

    @property
    def has_boxes(self) -> bool:
        return any(ai.boxes for ai in self.ais)

    @property
    def has_slider(self) -> bool:
        return any(ai.slider for ai in self.ais)

    @property
    def has_prefill(self) -> bool:
        return any(ai.prefill for ai in self.ais)

    @property
    def has_values(self) -> bool:
        return any(ai.values for ai in self.ais)

    @property
    def ai_varies(self) -> bool:
        return len({(ai.boxes, ai.slider, ai.prefill, ai.values) for ai in self.ais}) > 1

    @property
    def switch_starts(self) -> str:
        """The word "on" or "off", if that holds wherever there are boxes."""
        return _shared(["on" if ai.starts_on else "off" for ai in self.ais if ai.boxes])

    @property
    def warning(self) -> str:
        """Empty if the conditions differ in it: each one's warning belongs to its own images."""
        return _shared([ai.warning for ai in self.ais])


def _shared(texts: list[str]) -> str:
    return texts[0] if len(set(texts)) == 1 else ""


def _way_of_reading(condition: Condition) -> str:
    helps = ["the AI"] * bool(condition.ai) + ["a second stain"] * bool(condition.companion)
    way = f"with {' and '.join(helps)}" if helps else "on your own"
    if condition.glass:
        return f"at the microscope {way}" if helps else "at the microscope"
    return f"{way} against the clock" if condition.time_limit_s else way


def sitting_briefing(sitting: Sitting) -> Briefing:
    protocol, arm = sitting.reader.study.protocol, sitting.reader.arm
    readings = sitting.readings.filter(image__withdrawn=False).order_by("position", "pass_number")
    rows = list(readings.values_list("position", "block", "condition"))
    conditions = {
        name: protocol.schedule.condition(name) for name in dict.fromkeys(row[2] for row in rows)
    }
    # By position, so that an image with two passes goes by its second.
    scored = {position: name for position, block, name in rows if block}
    practice = {position for position, block, _ in rows if not block}
    ways = {name: _way_of_reading(condition) for name, condition in conditions.items()}
    return Briefing(
        practice_count=len(practice),
        test_count=len(scored),
        runs=[
            (len(list(run)), way) for way, run in groupby(map(ways.__getitem__, scored.values()))
        ],
        conditions=list(conditions.values()),
        ais=[ai for name in conditions if (ai := protocol.ai_in(name, arm))],
        takes_marks=any(map(protocol.takes_marks, conditions)),
        asks_questions=any(map(protocol.questions_in, conditions)),
        locks=len(rows) > len(practice) + len(scored),
        ai_comes_and_goes=len({bool(conditions[name].ai) for name in set(scored.values())}) > 1,
    )
