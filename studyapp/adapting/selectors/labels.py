"""A study's labels, by its truth or its readers' majority, as fields for the detector."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from studyapp.domain.counting_area import Area
from studyapp.domain.covered_boxes import PixelBox, covered_boxes
from studyapp.domain.errors import Refused
from studyapp.domain.orientation import Point
from studyapp.imaging.cropped import CroppedSource
from studyapp.imaging.source import PixelSource
from studyapp.models import Image, Study
from studyapp.studies.selectors.pixels import open_pixels
from studyapp.studies.selectors.snapshot import snapshot
from studyapp.truth.selectors.consensus import candidates, vote_choices, voting_readings
from studyapp.truth.selectors.versions import truth_version
from studyapp.vision.case_split import Field
from studyapp.vision.evaluation import MIDOG_RADIUS_UM
from studyapp.vision.image_folders import Cell
from studyapp.vision.labels import ANY_MITOSIS, LOOK_ALIKE, read_label

# No stage or condition can have this name.
TRUTH = "(truth)"
# A card's crop. A narrower rectangle is all edge.
_LEAST_SIDE_UM = 24


@dataclass(frozen=True, kw_only=True)
class StudyField(Field):
    image: Image = field(repr=False)
    box: PixelBox

    @contextmanager
    def open(self, last_resort_mpp: float | None = None) -> Iterator[tuple[PixelSource, float]]:
        with open_pixels(self.image) as whole:
            yield CroppedSource(whole, *self.box), self.image.mpp


class Labels(NamedTuple):
    words: str
    fields: list[Field]
    # The ids of the readers who voted.
    readers: list[int]
    # What about them is not real, such as that the readers are simulated.
    caveat: str


def label_choices(study: Study) -> dict[str, str]:
    choices = {}
    if (version := truth_version(study)) and version.labelled.exists():
        choices[TRUTH] = f"The truth, version {version.number}"
    votes = vote_choices(study)
    return choices | {key: f"The readers' majority, {name}" for key, name in votes.items()}


def labels_of(study: Study, choice: str) -> Labels:
    with snapshot():
        if (words := label_choices(study).get(choice)) is None:
            raise Refused("The study no longer has those labels. Choose others.")
        fields, readers = (_by_truth(study), []) if choice == TRUTH else _by_vote(study, choice)
        simulated = study.readers.filter(pk__in=readers, simulated=True).exists()
    if not fields:
        raise Refused(
            "No part of any image is labelled. On a slide only the truth's regions count, or "
            "where the areas of two readers overlap."
        )
    caveats = [study.demo_source, "Labelled by simulated readers." * simulated]
    return Labels(words, fields, readers, " ".join(filter(None, caveats)))


def _by_truth(study: Study) -> list[Field]:
    version = truth_version(study)
    assert version is not None
    cells: dict[int, list[Cell]] = defaultdict(list)
    equivocal: dict[int, list[Point]] = defaultdict(list)
    regions: dict[int, list[Area | None]] = defaultdict(list)
    for point in version.points.order_by("id"):
        if point.equivocal:
            equivocal[point.image_id].append((point.x, point.y))
        else:
            # Its class may name a phase. Whatever it is called, a cell of the truth is a target.
            named = read_label({"label": point.label})
            label = named if named and named.is_mitosis else ANY_MITOSIS
            cells[point.image_id].append(Cell(point.x, point.y, label))
    for one in version.regions.order_by("id"):
        regions[one.image_id].append(Area("rectangle", one.x, one.y, one.width, one.height))
    return [
        part
        for image in version.labelled.filter(withdrawn=False).prefetch_related("study")
        for part in _fields(
            image, regions[image.pk] or [None], 1, cells[image.pk], equivocal[image.pk]
        )
    ]


def _by_vote(study: Study, choice: str) -> tuple[list[Field], list[int]]:
    """Over half of those who counted there make a mitosis, and under a third a look-alike."""
    fields: list[Field] = []
    voting = voting_readings(study, choice)
    for image, last in voting.items():
        cells, equivocal = [], []
        for cell in candidates(last, study.protocol.target.radius_um / image.mpp):
            if 2 * cell.votes > cell.voters:
                cells.append(Cell(cell.x, cell.y, ANY_MITOSIS))
            elif 3 * cell.votes < cell.voters:
                cells.append(Cell(cell.x, cell.y, LOOK_ALIKE))
            else:
                equivocal.append((cell.x, cell.y))
        areas = [reading.scope.area for reading in last]
        fields += _fields(image, areas, min(2, len(last)), cells, equivocal)
    return fields, sorted({reading.reader for last in voting.values() for reading in last})


def _fields(
    image: Image,
    areas: Sequence[Area | None],
    least: int,
    cells: Sequence[Cell],
    equivocal: Sequence[Point],
) -> Iterator[Field]:
    """The rectangles that `least` of the areas cover. None is all of a picture, but of no slide."""
    size = image.width, image.height
    whole = None if image.is_slide else Area("rectangle", 0, 0, *size)
    known = [shape for area in areas if (shape := area or whole)]
    reach = MIDOG_RADIUS_UM / image.mpp
    for box in covered_boxes(known, least, size, _LEAST_SIDE_UM / image.mpp):
        left, top, width, height = box
        around = Area("rectangle", left - reach, top - reach, width + 2 * reach, height + 2 * reach)
        # A cell on the line between two rectangles belongs to one.
        inside = [c for c in cells if 0 <= c.x - left < width and 0 <= c.y - top < height]
        # A mitosis just outside shows at the edge, where a proposal on it is no false alarm.
        cut = [(c.x, c.y) for c in cells if c.label.is_mitosis and c not in inside]
        yield StudyField(
            name=image.name,
            path=image.master_path,
            case=image.case,
            mpp=image.mpp,
            cells=tuple(Cell(c.x - left, c.y - top, c.label) for c in inside),
            fully_labelled=True,
            equivocal=tuple(
                (x - left, y - top) for x, y in (*equivocal, *cut) if around.contains(x, y)
            ),
            image_hash=image.pixel_hash,
            image=image,
            box=box,
        )
