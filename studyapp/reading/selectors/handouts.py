"""What the reading room is told: each reading in hand, with what its condition allows."""

from django.urls import reverse

from studyapp.domain.ai_settings import ShownAi
from studyapp.domain.counting_area import Area
from studyapp.domain.image_questions import ImageQuestion
from studyapp.domain.orientation import View
from studyapp.domain.payloads import (
    AiSettings,
    AskedQuestion,
    BoxGrid,
    Counting,
    Handout,
    LeaveRoom,
    Mark,
    Pixels,
    Point,
    Rect,
    RoomState,
    TimeLimit,
)
from studyapp.domain.replay import PlacedMark, Replay
from studyapp.models import Reading, Sitting, Study
from studyapp.reading.selectors.areas import area_to_place
from studyapp.reading.selectors.boxes import box_squares, boxes_as_sent, few_boxes
from studyapp.reading.selectors.cards import has_cards
from studyapp.reading.selectors.layers import (
    companion_file,
    image_file,
    reading_ai,
    reading_condition,
    reading_hot_spots,
    reading_values,
)
from studyapp.reading.selectors.order import Order, level_left_before, order_around
from studyapp.reading.selectors.room import reading_log
from studyapp.studies.selectors.pixel_levels import ShownFile, pixels_payload


def room_state(sitting: Sitting, readings: list[Reading]) -> RoomState:
    protocol = sitting.reader.study.protocol
    target = protocol.target
    practice = sitting.test_started_at is None
    order = order_around(sitting, readings, practice=practice)
    return {
        "redirect": None,
        "practice": practice,
        "stage": protocol.stage_title(sitting.stage),
        "total": order.total,
        "target": {
            "name": target.name,
            "plural": target.plural,
            "instructions": target.instructions,
            "classes": list(target.classes),
        },
        "confidence": protocol.confidence,
        "readings": [_handout(sitting, reading, order) for reading in readings],
    }


def leave_room_state() -> LeaveRoom:
    return {"redirect": reverse("reader:home"), "readings": []}


def _handout(sitting: Sitting, reading: Reading, order: Order) -> Handout:
    study, view, image = sitting.reader.study, reading.view, reading.image
    protocol, condition, ai = study.protocol, reading_condition(reading), reading_ai(reading)
    log = reading_log(reading)
    so_far = log.replay()

    def url(name: str, wanted: object) -> str | None:
        return reverse(f"reader:{name}", args=[reading.token]) if wanted else None

    revises = None
    if reading.pass_number > 1:
        revises = sitting.readings.get(image=image, pass_number=1).token
    previous = order.previous(reading)
    # The reader locks their answer before the help is revealed in a second pass.
    locking = reading.pass_number != order.last_pass(reading)
    is_split = len(protocol.schedule.conditions_of(sitting.stage, reading.arm)) > 1
    opens_block = is_split and not revises and reading.block > (previous.block if previous else 0)
    time_limit = _time_limit(condition.time_limit_s, so_far)
    in_sight = not condition.glass and (time_limit is None or time_limit["left"] > 0)
    boxes = few_boxes(reading) if in_sight else {}
    # Its size would tell which picture of another stage shows this slide.
    width, height, mpp = (1, 1, 1) if condition.glass else (*view.size, image.mpp)
    return {
        "id": reading.token,
        "number": order.number(reading),
        "opens_block": opens_block,
        "locking": locking,
        "revises": revises,
        "image": _pixels(reading, "image", image_file(reading)) if in_sight else None,
        "companion": _pixels(reading, "companion", companion_file(reading)) if in_sight else None,
        "glass": str(image.extra.get("glass", "")) if condition.glass else None,
        "width": width,
        "height": height,
        "mpp": mpp,
        "time_limit": time_limit,
        "takes_marks": protocol.takes_marks(reading.condition),
        "marks": [_mark(view, id_, mark) for id_, mark in so_far.marks.items()],
        "questions": [_question(asked) for asked in protocol.questions_in(reading.condition)],
        "answers": so_far.answers,
        "locked_answers": log.locked().answers,
        "ai": _ai_settings(sitting, reading, ai, so_far, order) if ai else None,
        "ai_on": so_far.ai_on if ai else None,
        "counting": _counting(reading, so_far),
        "hot_spots": [_rect(view, area) for area in reading_hot_spots(reading)] if in_sight else [],
        "heat_map": url("heat_map", in_sight and ai and ai.heat_map),
        "boxes": boxes_as_sent(reading, boxes or {}),
        "box_grid": _box_grid(reading) if boxes is None else None,
        "cards": url("cards", (boxes is None or boxes) and has_cards(reading)),
        "feedback": url("feedback", image.practice and not locking and _may_have_feedback(study)),
    }


def _pixels(reading: Reading, page: str, file: ShownFile | None) -> Pixels | None:
    url = reverse(f"reader:{page}", args=[reading.token])
    return pixels_payload(file, url, reading.orientation) if file else None


def _may_have_feedback(study: Study) -> bool:
    """Whether it has any truth. Only the feedback itself looks at what that says."""
    return study.has_truth or (bool(study.protocol.answers) and study.truth_versions.exists())


def _in_view(view: View, image_x: float, image_y: float) -> Point:
    view_x, view_y = view.view_from_image(image_x, image_y)
    return {"x": round(view_x, 2), "y": round(view_y, 2)}


def _rect(view: View, area: Area) -> Rect:
    _, x, y, width, height = area.in_view(view)
    return {"x": x, "y": y, "width": width, "height": height}


def _counting(reading: Reading, so_far: Replay) -> Counting | None:
    if (placing := reading.image.study.protocol.area_in(reading.condition)) is None:
        return None
    area = area_to_place(reading, so_far)
    rect = _rect(reading.view, area)
    return {
        "shape": area.shape,
        "width": rect["width"],
        "height": rect["height"],
        "fixed": placing == "fixed",
        "area": rect if so_far.area else None,
    }


def _box_grid(reading: Reading) -> BoxGrid:
    return {"url": reverse("reader:boxes", args=[reading.token]), "side": box_squares(reading).side}


def _mark(view: View, id_: str, placed: PlacedMark) -> Mark:
    mark: Mark = {"id": id_, **_in_view(view, placed.x, placed.y)}
    if placed.confidence:
        mark["confidence"] = placed.confidence
    if placed.label:
        mark["label"] = placed.label
    if placed.origin == "ai":
        mark["prefilled"] = True
    return mark


def _question(question: ImageQuestion) -> AskedQuestion:
    return {
        "name": question.name,
        "label": question.title,
        "kind": question.kind,
        "required": question.required,
        "choices": list(question.categories),
        "min": question.lowest,
        "max": question.max,
        "unit": question.unit or None,
    }


def _time_limit(seconds: float | None, so_far: Replay) -> TimeLimit | None:
    if seconds is None:
        return None
    left = so_far.seconds_left(seconds)
    final = so_far.final_answers if so_far.timed_out or left else so_far.answers
    return {"seconds": seconds, "left": left, "final": sorted(final)}


def _ai_settings(
    sitting: Sitting, reading: Reading, ai: ShownAi, so_far: Replay, order: Order
) -> AiSettings:
    left_at, previous = ai.carry_over and level_left_before(reading), order.previous(reading)
    reveal = sitting.reader.study.protocol.stage(sitting.stage).reveal
    # The page knows better only of a reading that is handed out ahead, which a reveal never is.
    follows_on = not reveal and previous is not None and previous.condition == reading.condition
    return {
        "boxes": ai.boxes,
        "prefill": ai.prefill,
        "values": reading_values(reading),
        "starts_on": ai.starts_on or reveal,
        "slider": ai.slider,
        "level": so_far.level or left_at or ai.default_level,
        "default_level": ai.default_level,
        "carry_over": ai.carry_over and follows_on and so_far.level is None,
        "box_um": ai.box_um,
        "warning": ai.warning,
    }
