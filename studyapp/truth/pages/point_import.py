"""The preview that truth and proposals share: upload, choose, answer, look, and only then keep."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import InputError, Refused
from studyapp.formats.annotations.placing import PlacedPoint
from studyapp.models import Image, Study
from studyapp.studies.pages.access import StudyView, unaudited
from studyapp.studies.pages.forms import numbers
from studyapp.studies.pages.stale_forms import outdated
from studyapp.truth.pages.common import take_uploads
from studyapp.truth.pages.point_pictures import Field, ToFields, fields_page
from studyapp.truth.selectors.point_import import (
    Preview,
    SharedQuestion,
    cells_by_image,
    waiting_files,
)
from studyapp.truth.services import point_import

SOURCES_A_PAGE = 40
# With more, the page has them once, and its script fills a row's list when that is opened.
PLACES_IN_EACH_LIST = 100
# The value of a class's list while nothing is chosen.
UNDECIDED = "?"


class Option(NamedTuple):
    """An answer, and what it would do to one image."""

    value: str
    label: str
    field: Field | None
    scores: tuple[float, float] | None


def _choices(study: Study, use: str) -> list[object]:
    chosen = ("id", "classes", "places", "answers", "thresholds")
    return list(waiting_files(study, use).values_list(*chosen))


def _options(preview: Preview, asked: SharedQuestion, to_fields: ToFields) -> list[Option]:
    points_by_answer = preview.points_by_answer(asked)
    landed = cells_by_image(
        [point for points in points_by_answer.values() for point in points], preview.use
    )
    image = max(landed, key=lambda image: len(landed[image]), default=None)

    def option(value: str, label: str, points: Sequence[PlacedPoint[Image]]) -> Option:
        if image is None:
            return Option(value, label, None, None)
        cells = cells_by_image(points, preview.use).get(image, [])
        scores = [cell.score for cell in cells if cell.score is not None]
        span = (min(scores), max(scores)) if scores and asked.question.key == "scores" else None
        return Option(value, label, to_fields({image: cells})[0], span)

    options = asked.question.options.items()
    return [option(value, label, points_by_answer.get(value, [])) for value, label in options]


class Importer(ABC):
    """The five views of an import. A subclass says how its preview is shown and kept."""

    use: str
    # The names of its addresses. An import starts and ends at `home_url`.
    home_url: str
    preview_url: str
    files_url: str
    choices_url: str
    discard_url: str
    keep_url: str
    image_url: str

    @abstractmethod
    def show(self, request: HttpRequest, study: Study) -> HttpResponse:
        """Shows the preview or, if no file waits, the page where an import starts."""

    @abstractmethod
    def to_replace(self, study: Study) -> int:
        """A number for what is in force, which tells whether it changed since the page loaded."""

    @abstractmethod
    def save(self, request: HttpRequest, study: Study, fingerprint: str, regardless: bool) -> str:
        """Keeps the preview, and returns the message for the owner."""

    def take_further_choices(self, request: HttpRequest, study: Study) -> None:
        """Stores any fields that a subclass adds to the form of choices."""
        return

    def paths(self, prefix: str, guard: Callable[[StudyView], StudyView]) -> list[URLPattern]:
        return [
            path(prefix, require_safe(guard(self.show)), name=self.preview_url),
            path(f"{prefix}/files", require_POST(guard(self.add_files)), name=self.files_url),
            path(f"{prefix}/choices", require_POST(guard(self.choose)), name=self.choices_url),
            path(f"{prefix}/discard", require_POST(guard(self.discard)), name=self.discard_url),
            path(f"{prefix}/keep", require_POST(guard(self.keep)), name=self.keep_url),
        ]

    def context(
        self, request: HttpRequest, study: Study, preview: Preview, to_fields: ToFields
    ) -> dict[str, Any]:
        """The context of points/import.html."""
        # What needs a look comes first, as a file may name hundreds of slides that the study lacks.
        sources = sorted(
            preview.sources, key=lambda s: (s.place is None, not s.warnings, not s.points)
        )
        optional = [asked for asked in preview.questions if asked.is_optional]
        with_points = {
            image: cells
            for image, cells in preview.cells.items()
            if cells or image in preview.regions
        }
        return {
            "importer": self,
            "image_url": self.image_url,
            "preview": preview,
            "obstacles": preview.obstacles,
            "questions": [
                (asked, _options(preview, asked, to_fields))
                for asked in preview.questions
                if not asked.is_optional
            ],
            "optional": optional,
            "overruled": any(asked.question.answer for asked in optional),
            "undecided": UNDECIDED,
            "sources": Paginator(sources, SOURCES_A_PAGE).get_page(request.GET.get("names")),
            "places": [(place.key, place.label) for place in preview.places],
            "has_many_places": len(preview.places) > PLACES_IN_EACH_LIST,
            "fields": fields_page(request, with_points, to_fields),
            "choices": _choices(study, self.use),
        }

    def add_files(self, request: HttpRequest, study: Study) -> HttpResponse:
        add = partial(point_import.point_file_add, of_regions="regions" in request.POST)
        taken = take_uploads(request, lambda file: add(study=study, use=self.use, path=file))
        return redirect(self.preview_url, study.slug) if taken else self.show(request, study)

    @unaudited
    def choose(self, request: HttpRequest, study: Study) -> HttpResponse:
        if outdated(request, _choices(study, self.use)):
            return redirect(self.preview_url, study.slug)
        posted = request.POST
        classes = zip(posted.getlist("class"), posted.getlist("use"), strict=False)
        try:
            point_import.point_import_choose(
                study=study,
                use=self.use,
                classes={label: use for label, use in classes if use != UNDECIDED},
                places=dict(zip(posted.getlist("source"), posted.getlist("place"), strict=False)),
                answers={t: str(posted.get(f"answer-{t}", "")) for t in posted.getlist("question")},
            )
        except Refused as error:
            messages.error(request, str(error))
            return self.show(request, study)
        self.take_further_choices(request, study)
        page = min(numbers(posted.getlist("names")), default=1)
        return redirect(reverse(self.preview_url, args=[study.slug], query={"names": page}))

    def discard(self, request: HttpRequest, study: Study) -> HttpResponse:
        if not outdated(request, _choices(study, self.use)):
            name = request.POST.get("name")
            point_import.point_import_discard(study=study, use=self.use, name=name)
        left = waiting_files(study, self.use).exists()
        return redirect(self.preview_url if left else self.home_url, study.slug)

    def keep(self, request: HttpRequest, study: Study) -> HttpResponse:
        if outdated(request, self.to_replace(study)):
            return self.show(request, study)
        fingerprint, regardless = request.POST.get("fingerprint", ""), "regardless" in request.POST
        try:
            messages.success(request, self.save(request, study, fingerprint, regardless))
        except (InputError, Refused) as error:
            study.refresh_from_db()
            messages.error(request, str(error))
            return self.show(request, study)
        return redirect(self.home_url, study.slug)
