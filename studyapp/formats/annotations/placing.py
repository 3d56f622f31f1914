"""A file's points on a study's images. Every page and command does this:

file = read_annotations(path)
places = all_places(images)
choices = suggest_choices(file, path.name, places, [target.name, target.plural])
placement = place_points(file, places, choices)

A page lets its user change the choices, shows the placement, and keeps nothing while
a question has no answer. A command refuses instead.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import PurePath
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from studyapp.domain.orientation import Point
from studyapp.formats.annotations.classes import EQUIVOCAL, suggest_classes
from studyapp.formats.annotations.places import ImageT, Piece, Place, StudyImage, match_places
from studyapp.formats.annotations.questions import Question, questions_about
from studyapp.formats.annotations.shapes import Annotation, AnnotationFile, Malformed
from studyapp.formats.study.slide_place import glass_in, is_whole_slide, place_of
from studyapp.imaging.glass import Glass

# In match radii. A wider shape is more likely a tumour's outline than a cell's.
WIDEST_CELL = 6
# They measure from the corner of the glass, where a whole slide starts at its scanned bounds.
_OPENSLIDE_VIEWERS = ("ASAP", "SlideRunner")
_MICRONS = {"um": 1, "mm": 1000}


@dataclass(frozen=True)
class Choices:
    """What the user decides about one file. Each part can be stored as JSON."""

    # From each class to SURE, EQUIVOCAL, or "" to leave it out.
    classes: Mapping[str, str]
    # From each of the file's image names to the key of a place.
    places: Mapping[str, str] = field(default_factory=dict)
    # From keys of `QUESTIONS` to answers. An answer also overrules what the file says.
    answers: Mapping[str, str] = field(default_factory=dict)


class PlacedPoint(NamedTuple, Generic[ImageT]):
    """x and y are pixels in the image frame. The score is on the thresholds' scale."""

    image: ImageT
    x: float
    y: float
    equivocal: bool
    score: float | None
    annotation: Annotation


@dataclass
class Source(Generic[ImageT]):
    """One image or slide that a file names."""

    name: str
    place: Place[ImageT] | None
    # Of the chosen classes, and those of them that land on no image.
    annotations: list[Annotation]
    outside: list[Annotation] = field(default_factory=list)
    # Sentences. A fault means that the points are probably misplaced, and stops a command.
    faults: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        return self.faults + self.cautions


@dataclass
class Placement(Generic[ImageT]):
    # In the file's order. A point of a slide is there once for each region that holds it.
    points: list[PlacedPoint[ImageT]]
    sources: list[Source[ImageT]]
    # While one is open, the points lie where the file's plainest reading puts them.
    questions: list[Question]


def suggest_choices(
    file: AnnotationFile,
    file_name: str,
    places: Mapping[str, Place[ImageT]],
    target: Collection[str],
) -> Choices:
    """Suggests classes and images by name. A file that names no image goes by its file name."""
    names = {name or PurePath(file_name).stem: name for name in file.images}
    matches = match_places(names, places.values(), from_bounds=file.from_bounds)
    return Choices(
        suggest_classes(file, file_name, target),
        {names[name]: key for name, key in matches.items()},
    )


def chosen_annotations(file: AnnotationFile, choices: Choices) -> list[Annotation]:
    skips_crowded = choices.answers.get("several") == "skip"
    chosen = [
        a
        for a in file.annotations
        if choices.classes.get(a.label) and not (skips_crowded and a.cells > 1)
    ]
    if choices.answers.get("parts") != "each":
        return chosen
    return [
        a._replace(x=x, y=y, span=span)
        for a in chosen
        for x, y, span in a.parts or [(a.x, a.y, a.span)]
    ]


def place_points(
    file: AnnotationFile,
    places: Mapping[str, Place[ImageT]],
    choices: Choices,
    *,
    radius_um: float | None = None,
    thresholds: Sequence[float] | None = None,
) -> Placement[ImageT]:
    """Puts the chosen points on images. It never raises: faults and doubts are in the result.

    With the match radius it warns of shapes too large for a cell, and with an AI's thresholds it
    asks about scores on another scale.
    """
    sources = {
        name: Source(name, places.get(choices.places.get(name, "")), [])
        for name in sorted(file.images)
    }
    chosen = [_without_image_size(a, sources[a.image]) for a in chosen_annotations(file, choices)]
    numbers = defaultdict(list)
    for number, annotation in enumerate(chosen):
        sources[annotation.image].annotations.append(annotation)
        numbers[annotation.image].append(number)
    landed: list[tuple[int, PlacedPoint[ImageT]]] = []
    for name, source in sources.items():
        if source.place is None:
            continue
        _check_size(source, source.place, file)
        try:
            found = _place_source(source, source.place, file, choices, radius_um)
        except Malformed as error:
            source.outside = source.annotations
            source.faults.append(str(error)[0].upper() + str(error)[1:])
        else:
            landed += [(numbers[name][index], point) for index, point in found]
    return Placement(
        [point for _, point in sorted(landed, key=itemgetter(0))],
        list(sources.values()),
        questions_about(file, chosen, choices.answers, thresholds),
    )


def in_pixels(
    annotation: Annotation,
    file: AnnotationFile,
    answers: Mapping[str, str],
    size: Sequence[float] | None,
    mpp: float | None,
) -> Point:
    """Converts its centre to pixels from the top left corner of an image or slide."""
    x, y = annotation.x, annotation.y
    # TUPAC's rows have been turned round already.
    if answers.get("order") == ("xy" if file.format == "TUPAC" else "yx"):
        x, y = y, x
    if annotation.box and answers.get("box") == "corner":
        x, y = x + annotation.box[0] / 2, y + annotation.box[1] / 2
    across, down = _pixels_a_unit(answers.get("unit", file.unit), size, mpp)
    x, y = x * across, y * down
    if answers.get("y_axis", "up" if file.y_up else "down") == "up":
        if not size:
            raise Malformed("its y runs upwards, so the image's height is needed.")
        y = size[1] - y
    return (x, y) if (x, y) == (annotation.x, annotation.y) else (round(x, 3), round(y, 3))


def score_of(annotation: Annotation, answers: Mapping[str, str]) -> float | None:
    if (score := annotation.score) is None:
        return None
    if answers.get("scores") == "logits":
        return float(expit(score))
    return round(score / 100, 12) if answers.get("scores") == "percent" else score


def _pixels_a_unit(unit: str, size: Sequence[float] | None, mpp: float | None) -> Point:
    if unit == "px":
        return 1, 1
    if unit == "fraction":
        if not size:
            raise Malformed("its coordinates are fractions, so the image's size is needed.")
        return size[0], size[1]
    if not mpp:
        raise Malformed(
            f"its coordinates are in {unit.replace('u', 'µ')}, so the pixel size is needed."
        )
    return _MICRONS[unit] / mpp, _MICRONS[unit] / mpp


def _without_image_size(annotation: Annotation, source: Source[ImageT]) -> Annotation:
    """Drops a box of the image's size: the table's width and height were then the image's."""
    if annotation.box and source.place and tuple(annotation.box) == source.place.size:
        return annotation._replace(box=None, span=0)
    return annotation


def _pieces(place: Place[ImageT], file: AnnotationFile) -> list[Piece[ImageT]]:
    """Lists a place's images, each with its corner in the file's coordinates."""
    first = place.pieces[0].image
    whole = is_whole_slide(first.extra, first.width, first.height)
    on_slide = file.on_slide or (whole and file.format in _OPENSLIDE_VIEWERS)
    if not (file.from_centre or (on_slide and place.is_image)):
        return place.pieces
    pieces = []
    for image, _, _ in place.pieces:
        if (at := place_of(image.extra, image.width, image.height)) is None:
            raise Malformed(
                f'its coordinates are on a slide, but "{image.name}" does not say where it was '
                "cut. Give its slide_x and slide_y in images.csv."
            )
        left, top = at.x, at.y
        if not file.from_bounds:
            left, top = int(image.extra["slide_x"]), int(image.extra["slide_y"])
        if file.from_centre:
            glass = _glass(image)
            left, top = left - glass.centre_x, top - glass.centre_y
        pieces.append(Piece(image, left, top))
    return pieces


def _glass(image: StudyImage) -> Glass:
    if (glass := glass_in(image.extra)) is None:
        raise Malformed(
            f'NDPA measures from the centre of the glass, and "{image.name}" does not say where '
            "that is. Cut the region from the NDPI slide itself."
        )
    return glass


def _lying_on(piece: Piece[ImageT], xy: NDArray[np.float64]) -> list[int]:
    image, left, top = piece
    fits = ((left, top) <= xy) & (xy <= (left + image.width, top + image.height))
    return (fits[:, 0] & fits[:, 1]).nonzero()[0].tolist()


def _place_source(
    source: Source[ImageT],
    place: Place[ImageT],
    file: AnnotationFile,
    choices: Choices,
    radius_um: float | None,
) -> list[tuple[int, PlacedPoint[ImageT]]]:
    """Places one source's points, each with the index of its annotation in the source."""
    if not (annotations := source.annotations):
        return []
    answers, mpp = choices.answers, place.pieces[0].image.mpp
    centres = [in_pixels(a, file, answers, place.size, mpp) for a in annotations]
    if file.from_centre:
        glass = _glass(place.pieces[0].image)
        centres = [(x * mpp / glass.mpp_x, y * mpp / glass.mpp_y) for x, y in centres]
    xy, pieces, found = np.array(centres), _pieces(place, file), []
    for piece in pieces:
        image, left, top = piece
        for index in _lying_on(piece, xy):
            annotation, (x, y) = annotations[index], centres[index]
            if left or top:
                x, y = round(x - left, 3), round(y - top, 3)
            equivocal = annotation.equivocal or choices.classes[annotation.label] == EQUIVOCAL
            score = score_of(annotation, answers)
            found.append((index, PlacedPoint(image, x, y, equivocal, score, annotation)))
    inside = {index for index, _ in found}
    source.outside = [one for index, one in enumerate(annotations) if index not in inside]
    if source.outside and len(xy) == len({n for p in pieces for n in _lying_on(p, xy[:, ::-1])}):
        source.cautions.append("With x and y swapped, every point would fit. Are they?")
    if radius_um:
        scale = max(_pixels_a_unit(answers.get("unit", file.unit), place.size, mpp))
        if large := sum(a.span * scale * mpp > WIDEST_CELL * radius_um for a in annotations):
            source.cautions.append(
                f"Shapes too large to be a cell: {large}. Each becomes one point, at its centre."
            )
    return found


def _check_size(source: Source[ImageT], place: Place[ImageT], file: AnnotationFile) -> None:
    stated, actual = file.images[source.name], place.size
    if stated and actual and place.from_bounds is None and (stated[0], stated[1]) != actual:
        source.faults.append(
            f"The file is for an image of {stated[0]:g} × {stated[1]:g} px, but this one is "
            f"{actual[0]} × {actual[1]}. The points are probably in the wrong places."
        )
