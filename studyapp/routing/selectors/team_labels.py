"""The labels that a study's team may learn from."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Max, Q, QuerySet, Sum

from studyapp.domain.counting_area import Area
from studyapp.domain.coverage import Viewport, viewports
from studyapp.domain.hashing import json_hash
from studyapp.domain.orientation import Box, Point
from studyapp.models import (
    Ask,
    Assistant,
    Event,
    Image,
    Mark,
    Reader,
    Reading,
    Sitting,
    Study,
    StudyKind,
)
from studyapp.studies.selectors.assistant import assistants_of
from studyapp.studies.selectors.summaries import Parts, StudyState, Summary, summary_of
from studyapp.teams.instances import LabelledField, case_name
from studyapp.teams.minimum_data import CASES_A_READER, LEAST_READERS, Need, label_needs
from studyapp.truth.selectors.scores import Scopes, points_by_owner, scored, scoring_truth
from studyapp.truth.selectors.versions import truth_points, truth_regions
from studyapp.vision.install import ai_installed

PointsOf = dict[int, list[Point]]


def usable_readers() -> QuerySet[Reader]:
    return Reader.objects.filter(withdrawn_at=None, erased_at=None, exclusion_reason="")


def own_model(study: Study) -> Assistant | None:
    """The first of the study's AIs that is a detector."""
    return next((one for one in assistants_of(study) if one.model_hash), None)


def only_on_request(study: Study) -> str:
    """Says why the study's team is never trained by itself. Empty if it is."""
    if study.is_closed:
        return "A closed study's team is trained only on request."
    if study.is_rehearsal:
        return "A rehearsal's team is trained only on request."
    if assistants_of(study) and not own_model(study):
        return (
            "This study's AI is a table, so its team is trained only on request. It will use the "
            "starter model, which must first search every image."
        )
    return ""


def plain_conditions(study: Study) -> list[str]:
    """Those that show what a routed stage will: the image itself, with no help and no hurry."""
    return [
        name
        for name, condition in study.protocol.schedule.conditions.items()
        if study.protocol.takes_marks(name)
        and not (condition.has_help or condition.scan or condition.time_limit_s)
    ]


def team_obstacle(study: Study) -> str:
    """Says why more readings alone would not give this study a team. Empty if they would."""
    if study.kind != StudyKind.STANDARD or study.is_draft:
        return "A team is trained on a launched study whose readers read whole images here."
    if not study.protocol.target.marks:
        return "A team learns from readers' marks, and in this study they only answer questions."
    if set(plain_conditions(study)).isdisjoint(study.protocol.schedule.names):
        return (
            "A team learns from marks made on the image itself, with no AI, companion stain or "
            "time limit. Nobody reads in such a condition in this study."
        )
    if not ai_installed():
        return (
            "A team needs the detector, which is not installed on this server. In a clone of "
            'Metaphase, run: pip install ".[ai]"'
        )
    if not study.has_truth:
        return "A team learns who is right where, so it needs the truth of every image."
    target = study.protocol.target
    if not target.name.lower().startswith("mito") and not own_model(study):
        return f"The starter model finds mitoses. For {target.plural}, a study needs its own model."
    return ""


class _Label(NamedTuple):
    reading: int
    reader: int
    image: int
    # As it is stored.
    area: dict[str, Any] | None


def _first_unaided(study: Study, readings: QuerySet[Reading]) -> list[_Label]:
    """Each reader's first unaided reading of each image, in order of id."""
    unaided = scored(readings).filter(condition__in=plain_conditions(study))
    in_order = unaided.order_by("sitting__stage", "pass_number", "id")
    first: dict[tuple[int, int], _Label] = {}
    for row in in_order.values_list("id", "sitting__reader", "image", "area"):
        first.setdefault(row[1:3], _Label(*row))
    return sorted(first.values())


def _labels_by_reader(study: Study, readings: QuerySet[Reading]) -> Parts:
    """Of those who have read enough to join: how many labels, their hash, and the newest's time."""
    case_of, own = dict(study.images.values_list("id", "case")), defaultdict(list)
    for label in _first_unaided(study, readings):
        own[label.reader].append(label)
    unaided = scored(readings).filter(condition__in=plain_conditions(study))
    newest = dict(unaided.values_list("sitting__reader").annotate(Max("completed_at")))
    return {
        (reader, 0): [len(labels), json_hash(labels), newest[reader].isoformat()]
        for reader, labels in own.items()
        if reader in newest and len({case_of[label.image] for label in labels}) >= CASES_A_READER
    }


def _cells_hash(study: Study, _: object) -> Parts:
    tests = {"image__practice": False, "image__withdrawn": False}
    cells = truth_points(study).filter(**tests).values_list("image", "x", "y", "equivocal")
    regions = truth_regions(study).filter(**tests).values_list("image", "x", "y", "width", "height")
    return {(0, 0): json_hash([sorted(cells), sorted(regions)])}


LABELS = Summary("labels", _labels_by_reader, by="reader")
TRUE_CELLS = Summary("true cells", _cells_hash, reads_truth=True)


@dataclass(frozen=True)
class TrainingLabels:
    """The labels themselves are loaded when they are first asked for."""

    study: Study
    members: list[Reader]
    # The number of labelled pairs of a reader and an image.
    size: int
    newest_at: datetime | None
    # A hash that changes with anything that a team would learn.
    digest: str
    # If given, only the labels on these images.
    only: list[int] | None = None

    @cached_property
    def readings(self) -> list[_Label]:
        """Each member's first unaided reading of each image."""
        own = Reading.objects.filter(sitting__in=Sitting.objects.filter(reader__in=self.members))
        return _first_unaided(self.study, own.filter(image__in=self.only) if self.only else own)

    @cached_property
    def asks(self) -> list[Ask]:
        return [] if self.only else list(_answered(self.members).select_related("cell", "reader"))

    @cached_property
    def images(self) -> list[Image]:
        used = {label.image for label in self.readings} | {ask.cell.image_id for ask in self.asks}
        return list(Image.objects.filter(pk__in=used).prefetch_related("study").order_by("id"))

    @cached_property
    def truths(self) -> tuple[PointsOf, PointsOf]:
        """The sure cells and the equivocal ones, in this study and its routed stages."""
        sure: PointsOf = defaultdict(list)
        equivocal: PointsOf = defaultdict(list)
        for study in {image.study for image in self.images}:
            own, doubted = scoring_truth(study, images=self.only)
            sure |= own
            equivocal |= doubted
        return sure, equivocal

    @cached_property
    def regions(self) -> dict[int, list[Box]]:
        studies = {image.study for image in self.images}
        return {pk: boxes for study in studies for pk, boxes in Scopes(study).regions.items()}

    @cached_property
    def areas(self) -> dict[int, Area]:
        """By reading."""
        return {label.reading: Area.of(label.area) for label in self.readings if label.area}

    @cached_property
    def needs(self) -> list[Need]:
        read = [image for image in self.images if image.study_id == self.study.pk]
        return label_needs(
            readers=len(self.members),
            cases=len({case_name(image.case) for image in read}),
            targets=sum(self._bare_field(image).targets for image in read),
            plural=self.study.protocol.target.plural,
        )

    @cached_property
    def is_enough(self) -> bool:
        """Where a part of the labels is enough, the rest is not loaded."""
        images = list(self.study.images.values_list("id", flat=True))
        parts = (
            replace(self, members=self.members[:count], only=images[: 16 * count])
            for count in (LEAST_READERS, 8, 32)
            if 16 * count < len(images)
        )
        return len(self.members) >= LEAST_READERS and any(
            not any(need.missing for need in one.needs) for one in (*parts, self)
        )

    @property
    def reader_ids(self) -> set[int]:
        return {reader.pk for reader in self.members} | {ask.reader_id for ask in self.asks}

    @cached_property
    def _columns(self) -> dict[int | None, int]:
        return {reader.pk: n for n, reader in enumerate(self.members)}

    @cached_property
    def _readings_of(self) -> dict[int, dict[int, int]]:
        """By image and member's column."""
        readings: dict[int, dict[int, int]] = defaultdict(dict)
        for reading, reader, image_id, _ in self.readings:
            readings[image_id][self._columns[reader]] = reading
        return readings

    def _bare_field(self, image: Image) -> LabelledField:
        """Its truth and areas, without anyone's answers."""
        read = self._readings_of[image.pk]
        return LabelledField(
            image_id=image.pk,
            case=case_name(image.case),
            radius_px=self.study.protocol.target.radius_um / image.mpp,
            truth=self.truths[0][image.pk],
            equivocal=self.truths[1][image.pk],
            marks={},
            decisions={},
            regions=self.regions.get(image.pk, ()),
            areas={n: self.areas[reading] for n, reading in read.items() if reading in self.areas},
        )

    def _views(self, image: Image) -> dict[int, list[Viewport]]:
        """A picture that is read whole is small enough to have been seen whole."""
        views = {}
        for column, reading in self._readings_of[image.pk].items():
            if image.is_slide or reading in self.areas:
                log = Event.objects.filter(
                    reading=reading, superseded=False, kind__in=("shown", "viewport")
                ).order_by("load", "seq")
                if seen := viewports(log.values_list("kind", "data"), image.mpp):
                    views[column] = seen
        return views

    def fields(self) -> list[LabelledField]:
        """Gathers the truth and the readers' answers for each of `images`."""
        every_mark = Mark.objects.filter(reading__image__study=self.study).order_by("id")
        marks_of = points_by_owner(every_mark.values_list("reading", "x", "y"))
        decided: dict[int, dict[int, dict[Point, bool]]] = defaultdict(dict)
        for ask in self.asks:
            cells = decided[ask.cell.image_id].setdefault(self._columns[ask.reader.origin_id], {})
            cells[ask.cell.x, ask.cell.y] = bool(ask.answer)
        return [
            replace(
                self._bare_field(image),
                marks={n: marks_of[reading] for n, reading in self._readings_of[image.pk].items()},
                decisions=decided[image.pk],
                views=self._views(image),
            )
            for image in self.images
        ]


def _answered(members: list[Reader]) -> QuerySet[Ask]:
    """Members' answers in routed stages that have a truth."""
    return Ask.objects.filter(
        reader__in=usable_readers().filter(origin__in=members, study__has_truth=True),
        answer__isnull=False,
        cell__image__withdrawn=False,
    )


def training_labels(study: Study) -> TrainingLabels:
    tallies = summary_of(state := StudyState(study), LABELS)
    usable = study.readers.filter(pk__in=usable_readers().filter(study=study)).defer("cases")
    members = [reader for reader in usable if (reader.pk, 0) in tallies]
    own = [tallies[reader.pk, 0] for reader in members]
    asks = _answered(members).order_by()
    answers = asks.aggregate(
        all=Sum("id"), yes=Sum("id", filter=Q(answer=True)), last=Max("answered_at")
    )
    stages = Study.objects.filter(pk__in=asks.values("reader__study")).order_by("id")
    cells = [summary_of(one, TRUE_CELLS)[0, 0] for one in (state, *map(StudyState, stages))]
    times = [datetime.fromisoformat(newest) for *_, newest in own]
    return TrainingLabels(
        study,
        members,
        size=sum(size for size, *_ in own)
        + asks.values("reader", "cell__image").distinct().count(),
        newest_at=max(filter(None, [*times, answers["last"]]), default=None),
        digest=json_hash([[digest for _, digest, _ in own], answers, cells]),
    )
