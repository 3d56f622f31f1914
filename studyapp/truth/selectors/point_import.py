"""What the files of truth or of proposals that wait to be kept would put on each image."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from scipy.spatial import KDTree

from studyapp.analysis.matching.marks_to_cells import SAME_SPOT
from studyapp.domain.hashing import json_hash
from studyapp.domain.orientation import Box
from studyapp.domain.wording import counted, first_few
from studyapp.formats.annotations.classes import target_class, unsure_classes
from studyapp.formats.annotations.places import Place, all_places
from studyapp.formats.annotations.placing import Choices, PlacedPoint, Placement, place_points
from studyapp.formats.annotations.questions import Question
from studyapp.formats.annotations.shapes import Annotation, AnnotationFile
from studyapp.formats.study.truth_regions import REGIONS_FORMAT, region_fault
from studyapp.models import Image, PointFile, Study

TRUTH, PROPOSALS, ANSWERS = PointFile.Use.TRUTH, PointFile.Use.PROPOSALS, PointFile.Use.ANSWERS
# These questions are always offered, for an owner who sees the points miss their cells.
_ALWAYS_OFFERED = ("unit", "y_axis", "order")


class Cell(NamedTuple):
    x: float
    y: float
    equivocal: bool = False
    score: float | None = None
    # Of the truth: which of the target's classes it has, if that is known.
    label: str = ""


class WaitingFile(NamedTuple):
    file: PointFile
    content: AnnotationFile
    choices: Choices
    placement: Placement[Image]


class ClassRow(NamedTuple):
    label: str
    points: int
    # What it is taken as. None while it may be the target, and nobody has chosen.
    use: str | None


@dataclass
class Source:
    """A row of the preview's table of images: one image or slide that a file names."""

    file: PointFile
    name: str
    place: Place[Image] | None
    # Of the chosen classes.
    points: int
    outside: int
    faults: list[str]
    warnings: list[str]

    @property
    def token(self) -> str:
        return json_hash([self.file.pk, self.name])[:16]

    def __str__(self) -> str:
        return self.name or self.file.name


@dataclass
class SharedQuestion:
    """One question, for all the files of one format that have the same answer to it so far."""

    question: Question
    files: list[WaitingFile]

    @property
    def token(self) -> str:
        return json_hash([self.question.key, [each.file.pk for each in self.files]])[:16]

    @property
    def names(self) -> str:
        return first_few((each.file for each in self.files), 3)

    @property
    def is_optional(self) -> bool:
        return self.question.key in _ALWAYS_OFFERED and not self.question.why


@dataclass
class Preview:
    use: str
    files: list[WaitingFile]
    places: list[Place[Image]]
    thresholds: tuple[float, ...] | None
    cells: dict[Image, list[Cell]]
    # Points of truth that lay on the same spot as another, and were dropped.
    repeats: int

    @property
    def points(self) -> list[PlacedPoint[Image]]:
        return [point for each in self.files for point in each.placement.points]

    @cached_property
    def sources(self) -> list[Source]:
        return [
            Source(file, s.name, s.place, len(s.annotations), len(s.outside), s.faults, s.warnings)
            for file, _, _, placement in self.files
            for s in placement.sources
        ]

    @cached_property
    def _regions_found(self) -> list[tuple[str, Image | None, Box]]:
        """The files' regions, each with the name that it came under and its image, if it has one.

        QuPath's regions also say where pictures were cut, so they count only on whole slides.
        """
        found = []
        for file, content, _, placement in self.files if self.use == TRUTH else ():
            for name, place in ((source.name, source.place) for source in placement.sources):
                image = place.pieces[0].image if place and place.is_image else None
                if content.format == REGIONS_FORMAT or (image and image.is_slide):
                    boxes = content.regions.get(name, ())
                    found += [(name or file.name, image, (x, y, w, h)) for x, y, w, h in boxes]
        return found

    @cached_property
    def regions(self) -> dict[Image, list[Box]]:
        regions = defaultdict(list)
        for _, image, box in self._regions_found:
            if image:
                regions[image].append(box)
        return dict(regions)

    @cached_property
    def classes(self) -> list[ClassRow]:
        counts: Counter[str] = sum((each.content.classes for each in self.files), Counter())
        stored = {label: use for each in self.files for label, use in each.file.classes.items()}
        taken = {label: use or "" for label, use in stored.items()}
        unsure = {label for each in self.files for label in unsure_classes(each.content, taken)}
        return [
            ClassRow(label, count, stored[label] if label in unsure else taken[label])
            for label, count in counts.most_common()
        ]

    @cached_property
    def questions(self) -> list[SharedQuestion]:
        """The questions that the files raise, and the optional ones."""
        # A file whose few logits happen to lie between 0 and 1 raises no doubt by itself.
        scales = {
            each.content.format: question.why
            for each in self.files
            for question in each.placement.questions
            if question.key == "scores" and question.why
        }
        groups: dict[tuple[object, ...], SharedQuestion] = {}
        for each in (each for each in self.files if each.content.format != REGIONS_FORMAT):
            raised = {question.key: question for question in each.placement.questions}
            has_scores = any(point.score is not None for point in each.placement.points)
            if has_scores and (why := scales.get(each.content.format)):
                raised["scores"] = Question("scores", why, each.choices.answers.get("scores"))
            optional = {key: Question(key, "", None) for key in _ALWAYS_OFFERED}
            for question in (optional | raised).values():
                alike = question.key, each.content.format, question.answer, bool(question.why)
                groups.setdefault(alike, SharedQuestion(question, [])).files.append(each)
        return list(groups.values())

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """Notes on the reading, such as of unread columns, each with the files that it is about."""
        about = defaultdict(list)
        for each in self.files:
            for remark in each.content.remarks:
                about[remark].append(each.file)
            if each.choices.answers.get("several") == "skip":
                taken = (a for a in each.content.annotations if each.choices.classes[a.label])
                crowded = sum(a.cells > 1 for a in taken)
                about[f"Left out: shapes of several cells ({crowded})."].append(each.file)
        return [(first_few(files, 3), remark) for remark, files in about.items()]

    @property
    def placed(self) -> int:
        return sum(map(len, self.cells.values()))

    @property
    def outside(self) -> int:
        return sum(source.outside for source in self.sources)

    @property
    def unmatched(self) -> int:
        return sum(source.points for source in self.sources if source.place is None)

    @property
    def obstacles(self) -> list[str]:
        """Why it cannot be kept yet."""
        unanswered = [a for a in self.questions if not (a.is_optional or a.question.answer)]
        found = [f"Answer for {asked.names}: {asked.question.text}" for asked in unanswered]
        if unsure := [f"“{row.label}”" for row in self.classes if row.use is None]:
            found.append(f"Choose whether to take or leave out {first_few(unsure)}.")
        if faults := [
            f"On {image}, {fault}"
            for image, boxes in self.regions.items()
            for box in boxes
            if (fault := region_fault(box, (image.width, image.height)))
        ]:
            found.append(faults[0])
        has_points = any(each.content.format != REGIONS_FORMAT for each in self.files)
        if not (self.placed or unanswered or self.regions or has_points):
            found.append("No region lands on an image. Match the images.")
        elif not (
            self.placed or unanswered or (self.regions and not any(s.points for s in self.sources))
        ):
            found.append("No point lands on an image. Choose a class, and match the images.")
        return found

    @property
    def warnings(self) -> list[str]:
        """Signs of a wrong file or a wrong match, which the owner must confirm before keeping."""
        found, used = [], [source for source in self.sources if source.points]
        bare = [image for image, cells in self.cells.items() if not cells]
        if bare and (strays := [source for source in used if source.place is None]):
            found.append(
                f"Matched to no image, and left out: {first_few(strays, 3)}. Yet no point is on "
                f"{first_few(bare, 3)}."
            )
        if lost := dict.fromkeys(name for name, image, _ in self._regions_found if not image):
            found.append(f"Matched to no image, and left out: the regions of {first_few(lost, 3)}.")
        # Most of a slide lies outside its regions, but a picture's points belong on it.
        if beyond := [s for s in used if s.outside and s.place and s.place.is_image]:
            found.append(
                f"Outside the image, and left out: "
                f"{counted(sum(s.outside for s in beyond), 'point')} of {first_few(beyond, 3)}."
            )
        if faulty := [source for source in used if source.faults]:
            found.append(f"The file does not fit the image: see {first_few(faulty, 3)} above.")
        # Truth takes a cell once, but readers would meet a box from each file.
        files_on = Counter(
            image
            for each in self.files
            for image in dict.fromkeys(p.image for p in each.placement.points)
        )
        if self.use == PROPOSALS and (twice := [i for i, n in files_on.items() if n > 1]):
            found.append(
                f"Several files put proposals on {first_few(twice, 3)}, and all would be shown. "
                "Remove a file that another replaces."
            )
        return found

    @property
    def fingerprint(self) -> str:
        """A hash of the preview, which ensures that what is kept is what was looked at."""
        facts = [[image.pk, cells, self.regions.get(image)] for image, cells in self.cells.items()]
        return json_hash([facts, self.thresholds, [each.file.pk for each in self.files]])

    def points_by_answer(self, asked: SharedQuestion) -> dict[str, list[PlacedPoint[Image]]]:
        """Where each answer would put the points of one image or slide that the question is of."""
        places = {place.key: place for place in self.places}
        examples = [
            (each, source)
            for each in asked.files
            for source in each.placement.sources
            if source.place
        ]
        if not examples:
            return {}

        def concerns(annotations: Sequence[Annotation]) -> tuple[int, int]:
            return sum(a.cells > 1 or bool(a.box or a.parts) for a in annotations), len(annotations)

        each, source = max(examples, key=lambda pair: concerns(pair[1].annotations))
        content = replace(
            each.content,
            images={source.name: None},
            annotations=[a for a in each.content.annotations if a.image == source.name],
        )
        points_by_answer = {}
        for option in asked.question.options:
            answers = {**each.choices.answers, asked.question.key: option}
            choices = replace(each.choices, answers=answers)
            points_by_answer[option] = place_points(content, places, choices).points
        return points_by_answer


def waiting_files(study: Study, use: str) -> QuerySet[PointFile]:
    return study.point_files.filter(use=use).order_by("id")


def waiting_thresholds(study: Study) -> tuple[float, ...] | None:
    thresholds = waiting_files(study, PROPOSALS).values_list("thresholds", flat=True).first()
    return tuple(thresholds) if thresholds else None


def import_preview(study: Study, use: str) -> Preview:
    images = list(study.images.filter(withdrawn=False))
    places, radius_um = all_places(images), study.protocol.target.radius_um
    thresholds = waiting_thresholds(study) if use == PROPOSALS else None
    files = []
    # Sorted here: the order goes into exports, and databases differ on the order of names.
    for file in sorted(waiting_files(study, use), key=lambda file: file.name):
        content = AnnotationFile.from_json(file.content)
        classes = {label: taken or "" for label, taken in file.classes.items()}
        choices = Choices(classes, file.places, file.answers)
        placement = place_points(
            content, places, choices, radius_um=radius_um, thresholds=thresholds
        )
        files.append(WaitingFile(file, content, choices, placement))
    points = [point for each in files for point in each.placement.points]
    landed = cells_by_image(points, use, study.protocol.target.classes)
    cells = {image: landed.get(image, []) for image in images}
    if use == TRUTH:
        cells = {
            image: _without_repeats(found, SAME_SPOT * radius_um / image.mpp)
            for image, found in cells.items()
        }
    repeats = len(points) - sum(map(len, cells.values()))
    return Preview(use, files, list(places.values()), thresholds, cells, repeats)


def cells_by_image(
    points: Sequence[PlacedPoint[Image]], use: str, classes: Sequence[str] = ()
) -> dict[Image, list[Cell]]:
    """Groups the points by image. Truth drops their scores, and proposals their doubt."""
    cells = defaultdict(list)
    labels = {name: target_class(name, classes) for name in {p.annotation.label for p in points}}
    for image, x, y, equivocal, score, annotation in points:
        label = "" if equivocal else labels[annotation.label]
        cells[image].append(
            Cell(x, y, equivocal, label=label) if use == TRUTH else Cell(x, y, score=score)
        )
    return dict(cells)


def _without_repeats(cells: list[Cell], same_spot_px: float) -> list[Cell]:
    """Keeps one of the cells on each spot, since every reader would miss a second copy."""
    if not cells:
        return []
    # Where one file is sure of a cell and another is not, it is equivocal.
    cells = sorted(set(cells), key=lambda cell: (not cell.equivocal, cell.y, cell.x, cell.label))
    ys = sorted(cell.y for cell in cells)
    if all(below - above > same_spot_px for above, below in pairwise(ys)):
        return [cell._replace(label="") if cell.equivocal else cell for cell in cells]
    tree = KDTree([cell[:2] for cell in cells])
    kept, taken = [], np.zeros(len(cells), bool)
    for index, cell in enumerate(cells):
        if not taken[index]:
            taken[same := tree.query_ball_point(cell[:2], same_spot_px)] = True
            # Where they differ in its class, that is not known.
            labels = {cells[other].label for other in same if not cell.equivocal} - {""}
            kept.append(cell._replace(label=labels.pop() if len(labels) == 1 else ""))
    return kept
