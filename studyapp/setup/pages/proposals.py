"""A draft's own proposals on the tissue: those that wait in the preview, and those in force."""

from collections.abc import Mapping, Sequence
from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from studyapp.domain.ai_settings import FIRST_AI
from studyapp.domain.sensitivity import level_of
from studyapp.domain.wording import counted
from studyapp.formats.annotations.placing import PlacedPoint
from studyapp.imaging.pixels import data_url
from studyapp.models import Image, Study
from studyapp.reading.selectors.cards import card_pictures
from studyapp.setup.pages.ai import ai_asked_for, ai_url, waiting_for
from studyapp.setup.pages.common import for_drafts, setup_page
from studyapp.setup.pages.fields import ThresholdsField
from studyapp.setup.selectors.imported_cards import (
    has_own_evidence,
    imported_cards,
    waiting_pictures,
)
from studyapp.setup.selectors.proposal_scores import proposal_cells, score_summary
from studyapp.setup.services.draft_ai import ThresholdsUnfit, check_thresholds
from studyapp.setup.services.proposal_import import proposal_import_keep
from studyapp.studies.pages.hot_spot_pictures import HotSpotPicture, hot_spot_pictures
from studyapp.studies.pages.paging import images_page
from studyapp.studies.selectors.assistant import assistant_of, proposals_of
from studyapp.studies.selectors.hot_spots import hot_spots_among
from studyapp.truth.pages.pictures import version_cells
from studyapp.truth.pages.point_import import Importer
from studyapp.truth.pages.point_pictures import IMAGES_A_PAGE, Field, ProposalField, close_up
from studyapp.truth.selectors.point_import import PROPOSALS, Cell, import_preview, waiting_files
from studyapp.truth.selectors.versions import truth_version
from studyapp.truth.services.point_import import point_import_set_thresholds

CARDS_SHOWN = 4
# Where images are crowded, fewer are on a page.
BOXES_A_PAGE, FEWEST_IMAGES_A_PAGE = 3000, 6


def _truth(study: Study, only: Sequence[Image]) -> Mapping[Image, list[Cell] | None]:
    return version_cells(version, only) if (version := truth_version(study)) else {}


def _fields(
    study: Study, cells: Mapping[Image, list[Cell]], thresholds: Sequence[float] | None
) -> list[Field]:
    truth = _truth(study, list(cells))
    return [ProposalField(i, truth.get(i), found, thresholds) for i, found in cells.items()]


def _thresholds(study: Study, name: str) -> tuple[float, ...] | None:
    ai = study.protocol.every_ai.get(name)
    return ai.thresholds if ai else None


def _hot_spots(field: ProposalField, name: str) -> list[HotSpotPicture]:
    """As a launch would store them."""
    if name not in field.image.study.protocol.every_ai:
        return []
    bars = field.thresholds
    proposals = [
        (cell.x, cell.y, level_of(cell.score, bars) if bars and cell.score is not None else 1)
        for cell in field.proposals
    ]
    found = hot_spots_among(field.image, name, proposals)
    return hot_spot_pictures(field.image, name, found, proposals)


def _sample_cards(study: Study, points: Sequence[PlacedPoint[Image]]) -> dict[str, object]:
    own = list(filter(has_own_evidence, points))
    first = own[:CARDS_SHOWN]
    cards, examples = imported_cards(first, waiting_pictures(study, first), "")
    shown = [
        {
            "point": point,
            "card": card,
            "pictures": card_pictures(card, 0),
            "examples": [
                (like["label"], data_url("png", examples[like["image"]]))
                for like in card.similar or ()
            ],
        }
        for point, card in zip(first, cards, strict=True)
    ]
    return {"count": len(own), "shown": shown}


class ProposalImporter(Importer):
    use = PROPOSALS
    home_url = "edit_ai"
    preview_url = "proposals_preview"
    files_url = "upload_proposal_files"
    choices_url = "match_proposal_files"
    discard_url = "discard_proposal_files"
    keep_url = "keep_imported_proposals"
    image_url = "proposals_image"

    def show(self, request: HttpRequest, study: Study) -> HttpResponse:
        if not (preview := import_preview(study, PROPOSALS)).files:
            return redirect("edit_ai", study.slug)
        obstacles = preview.obstacles
        if not obstacles:
            try:
                check_thresholds([point.score for point in preview.points], preview.thresholds)
            except ThresholdsUnfit as error:
                obstacles = [str(error)]
        to_fields = partial(_fields, study, thresholds=preview.thresholds)
        return setup_page(
            request,
            study,
            "proposals_import",
            "ai",
            **self.context(request, study, preview, to_fields)
            | {"obstacles": obstacles, "image_query": "?preview"},
            target=study.protocol.target,
            with_truth=truth_version(study) is not None,
            cards=_sample_cards(study, preview.points),
            also_takes=".zip",
            scores=score_summary((point.score for point in preview.points), preview.thresholds),
            thresholds=ThresholdsField().prepare_value(preview.thresholds),
            bare=[image for image, cells in preview.cells.items() if not cells],
            ais=[
                (name, assistant_of(study, name), proposals_of(study, name).count())
                for name in study.protocol.every_ai or [FIRST_AI]
            ],
            chosen=waiting_for(request, study),
            newest=self.to_replace(study),
        )

    def take_further_choices(self, request: HttpRequest, study: Study) -> None:
        if (typed := request.POST.get("thresholds")) is None:
            return
        try:
            point_import_set_thresholds(study=study, thresholds=ThresholdsField().to_python(typed))
        except forms.ValidationError as error:
            said = f"The thresholds “{typed[:100]}” were not taken. {error.messages[0]}"
            messages.error(request, said)

    def to_replace(self, study: Study) -> int:
        return max(study.assistants.values_list("pk", flat=True), default=0)

    def keep(self, request: HttpRequest, study: Study) -> HttpResponse:
        response, name = super().keep(request, study), request.POST.get("ai", "")
        is_kept = not waiting_files(study, PROPOSALS).exists()
        return (
            redirect(ai_url(study, name))
            if is_kept and name in study.protocol.every_ai
            else response
        )

    def save(self, request: HttpRequest, study: Study, fingerprint: str, regardless: bool) -> str:
        name = request.POST.get("ai", "")
        count = proposal_import_keep(
            study=study, name=name, fingerprint=fingerprint, regardless=regardless
        )
        holder = f"The AI “{name}”" if name else "The study"
        return f"Saved. {holder} has {counted(count, 'proposal')}."


@require_safe
@for_drafts
def on_tissue(request: HttpRequest, study: Study) -> HttpResponse:
    name = ai_asked_for(request, study)
    in_use = proposals_of(study, name).filter(image__withdrawn=False)
    scores = list(in_use.values_list("score", flat=True))
    every = study.images.filter(withdrawn=False)
    fitting = BOXES_A_PAGE * every.count() // max(len(scores), 1)
    page = images_page(request, every, min(max(fitting, FEWEST_IMAGES_A_PAGE), IMAGES_A_PAGE))
    images, thresholds = list(page), _thresholds(study, name)
    page.object_list = _fields(study, proposal_cells(name, images), thresholds)
    return setup_page(
        request,
        study,
        "proposals",
        "ai",
        name=name,
        ai_url=ai_url(study, name),
        image_query=f"?ai={name}" if study.protocol.ais else "",
        kept={"ai": name} if study.protocol.ais else {},
        total=len(scores),
        scores=score_summary(scores, thresholds),
        fields=page,
        with_truth=truth_version(study) is not None,
        image_url=ProposalImporter.image_url,
    )


@require_safe
@for_drafts
def image_page(request: HttpRequest, study: Study, position: int) -> HttpResponse:
    image = get_object_or_404(study.images, position=position, withdrawn=False)
    name = ai_asked_for(request, study)
    if in_preview := "preview" in request.GET:
        preview = import_preview(study, PROPOSALS)
        cells, thresholds = preview.cells, preview.thresholds
    else:
        cells, thresholds = proposal_cells(name, [image]), _thresholds(study, name)
    field = ProposalField(image, _truth(study, [image]).get(image), cells[image], thresholds)
    return setup_page(
        request,
        study,
        "proposals_image",
        "ai",
        in_preview=in_preview,
        hot_spots=_hot_spots(field, name),
        back=ai_url(
            study, name, ProposalImporter.preview_url if in_preview else "proposals_on_tissue"
        ),
        image_url=ProposalImporter.image_url,
        **close_up(field),
    )
