"""What the server tells the reading room, the queue, the annotator's desk and the replay.

The browser's types are generated from these by frontend/generate_protocol.py.
"""

from typing import Literal, NotRequired
from uuid import UUID

from typing_extensions import TypedDict  # Before Python 3.12, pydantic reads only this one.

Stop = Literal["closed", "consent", "outdated"]
Ending = Literal["withdrawn", "locked"]


class Point(TypedDict):
    x: float
    y: float


class PixelLevel(TypedDict):
    width: int
    height: int
    tile_width: int
    tile_height: int


class Pixels(TypedDict):
    """An image's tiles, unturned. Each level is stretched over the frame, whatever its size.

    `{url}?tiles=level.column.row,...` answers for up to 64: 4 bytes of length (big-endian), then a
    JPEG or PNG. Length 0 is white glass. An edge tile may reach past its level.
    """

    url: str
    levels: list[PixelLevel]  # Largest first. The last is one tile.
    orientation: int  # In which the browser draws it: see orientation.py.


class Rect(Point):
    """`x` and `y` are its top left corner."""

    width: float
    height: float


class Mark(Point):
    id: str
    confidence: NotRequired[int]
    label: NotRequired[str]  # Its class.
    prefilled: NotRequired[bool]


class Box(Point):
    """One of the AI's proposals. It shows at its level of sensitivity and above."""

    id: int
    level: int


class BoxGrid(TypedDict):
    """Where to fetch boxes that are too many to send at once.

    `url?squares=column.row,...` gives `Boxes`, and the plain `url` a `BoxSummary`.
    """

    url: str
    side: int  # Of a square. Square 0.0 is at the top left of the view.


class Boxes(TypedDict):
    boxes: list[Box]


class BoxSquare(TypedDict):
    column: int
    row: int
    counts: list[int]  # How many of its boxes show at each level, from 1 to 5.


class BoxSummary(TypedDict):
    squares: list[BoxSquare]  # Those that have any box.


class HeatMap(TypedDict):
    """How dense the AI's proposals are, in squares from the top left of the view."""

    side: int
    columns: int
    rows: int
    values: list[int]  # Row by row, from 0 to 255 for the densest.


class Counting(TypedDict):
    """The area to count in. The width and height are as the reader sees them."""

    shape: Literal["rectangle", "circle"]
    width: float
    height: float
    fixed: bool
    area: Rect | None  # Where an earlier load, the lock or the AI left it. None until it is placed.


class AiValue(TypedDict):
    """The AI's own answer to a question, or its count or grade."""

    question: str
    label: str
    value: str  # In words, with its unit.


class AiSettings(TypedDict):
    boxes: bool  # Without boxes, hot spots or a heat map, it has no switch.
    prefill: bool
    values: list[AiValue]
    starts_on: bool
    slider: bool
    level: int  # At which the reading starts, unless this page carries one over.
    default_level: int
    carry_over: bool  # It starts where this page last left a slider, if the page has had one.
    box_um: float
    warning: str


class AskedQuestion(TypedDict):
    name: str
    label: str
    kind: str
    required: bool
    choices: list[str]
    min: float | None
    max: float | None
    unit: str | None


class TimeLimit(TypedDict):
    seconds: float
    left: float  # After earlier page loads. At 0 the tissue stays covered.
    final: list[str]  # The questions whose answers stand, since the time is up.


class Handout(TypedDict):
    """A reading that the room has been given. Coordinates are in view pixels."""

    id: UUID
    number: int
    opens_block: bool  # It is the first image of one of a stage's several blocks.
    locking: bool  # After its submit, the same image comes again with the AI.
    revises: UUID | None  # The reading whose marks it starts from.
    image: Pixels | None  # None on glass, and once the time is up.
    companion: Pixels | None  # The same field in another stain.
    glass: str | None  # Which slide to put under the microscope.
    time_limit: TimeLimit | None
    takes_marks: bool
    questions: list[AskedQuestion]
    answers: dict[str, str]  # By question, from earlier loads or the lock.
    locked_answers: dict[str, str]  # As the first pass left them.
    ai: AiSettings | None
    width: int
    height: int
    mpp: float
    marks: list[Mark]
    ai_on: bool | None  # Where an earlier page left the switch.
    counting: Counting | None
    hot_spots: list[Rect]  # From the densest, in the shape of the counting area.
    heat_map: str | None  # Gives a `HeatMap`.
    boxes: list[Box]  # Empty if there is a grid.
    box_grid: BoxGrid | None
    cards: str | None  # With a grid, add `?boxes=id,...`. A box may have no card.
    feedback: str | None


class Target(TypedDict):
    name: str
    plural: str
    instructions: str
    classes: list[str]


class RoomState(TypedDict):
    """The current reading and the next, and what holds for all of the practice or the test."""

    redirect: None
    practice: bool
    stage: str
    total: int
    target: Target
    confidence: bool
    readings: list[Handout]


class LeaveRoom(TypedDict):
    redirect: str
    readings: list[Handout]  # Always empty.


class Opened(TypedDict):
    load: int
    state: RoomState | LeaveRoom


class EventKey(TypedDict):
    reading: str
    load: int
    seq: int


class Receipt(TypedDict):
    """The answer to any batch of events. All are stored but for the refused."""

    refused: list[EventKey]


class RoomReceipt(Receipt):
    superseded: bool
    uncounted: bool  # Some of the work will never be scored.
    stop: Stop | None  # Why the page must show no more tissue.
    state: RoomState | LeaveRoom | None


class WorkNotice(TypedDict):
    id: int
    text: str


class Feedback(TypedDict):
    hits: list[Point]
    missed: list[Point]
    false_marks: list[Point]
    # Marks that are neither: outside the area or the truth, or on a cell that is equivocal.
    set_aside: NotRequired[list[Point]]
    # Set if marks were not taken or have no truth. The three lists are then empty, and say nothing.
    marks_unscored: NotRequired[bool]
    answers: NotRequired[dict[str, str]]  # The right ones, by question.


class Subclass(TypedDict):
    name: str
    probability: float


class Example(TypedDict):
    label: str
    image: str
    ihc: str | None


class CardPictures(TypedDict):
    crop: str | None
    saliency: str | None


class CardData(CardPictures):
    probability: float | None
    explanation: str | None
    trust: float | None
    subclasses: list[Subclass] | None
    similar: list[Example] | None
    credit: str | None


class QueuedCell(TypedDict):
    id: UUID
    side: int  # Of its square picture, in pixels. The cell is at the centre.
    mpp: float


class QueueState(TypedDict):
    load: int  # The newest page load, which has the queue.
    leave: bool
    preparing: bool
    decided: int
    waiting: int
    cells: list[QueuedCell]  # The first few of those waiting.


class QueueOpened(TypedDict):
    load: int
    queue: QueueState


class QueueReceipt(Receipt):
    queue: QueueState


class TaskImage(TypedDict):
    pixels: Pixels
    paired: Pixels | None
    width: int
    height: int
    mpp: float
    # The only parts to work in, if there are any: x, y, width and height.
    regions: list[tuple[float, float, float, float]]


class TaskItem(TypedDict):
    """An image to mark, or a cell to judge. Coordinates are in the image's own pixels."""

    id: str
    image: int
    done: bool
    marks: NotRequired[list[Mark]]
    cell: NotRequired[Point]
    verdict: NotRequired[str]
    agreed: NotRequired[list[Point]]  # Cells of the same image that need no verdict.


class AnnotationTask(TypedDict):
    """It may list thousands of images and cells, so each takes only a short row."""

    seat: UUID
    judges: bool
    now_ms: float
    clicks_url: str
    pixels_url: str  # An image's position follows it, and then the `url` in its form.
    forms: list[TaskImage]  # Images that are alike share one.
    images: dict[int, tuple[int, int]]  # The position, and the number of the form.
    items: list[TaskItem]  # The images to mark.
    cells: list[tuple[str, int, int, int, str]]  # Those to judge: id, image, x, y and verdict.
    agreed: dict[int, list[Point]]  # By image.


class ReplayFrame(TypedDict):
    count: int  # Of the marks in the area, or of all if there is none.
    seconds: float
    kind: str
    viewport: tuple[float, float, float, float] | None  # x, y, width and height.
    marks: list[tuple[float, float, str, bool]]  # x, y, the class, and whether it was prefilled.
    area: tuple[str, float, float, float, float] | None  # Its shape, then as the viewport.
    answers: dict[str, str]
    timed_out: bool
    pass_number: int
    ai_on: bool
    level: int | None
    card_open: bool


class ReplayData(TypedDict):
    """What was on a reader's screen after each event, in the unturned image."""

    size: tuple[int, int]
    frames: list[ReplayFrame]
    boxes: list[tuple[float, float, int]]  # x, y and the level from which it shows.
