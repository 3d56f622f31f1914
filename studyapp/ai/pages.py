"""Each of a study's AIs: its score against the truth, its advice, and its proposals on tissue."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from studyapp.ai import selectors as ai_review
from studyapp.analysis.matching.scoring import compare
from studyapp.domain.densest_areas import DenseArea
from studyapp.domain.sensitivity import SENSITIVITIES
from studyapp.jobs.selectors.jobs import jobs_awaited_by_readers
from studyapp.models import Assistant, Card, Study
from studyapp.reading.selectors.areas import hot_spots
from studyapp.reading.selectors.cards import card_pictures
from studyapp.studies.pages.access import for_analysts
from studyapp.studies.pages.hot_spot_pictures import hot_spot_pictures
from studyapp.studies.pages.paging import images_page
from studyapp.studies.pages.tile_response import staff_picture_response
from studyapp.studies.selectors.assistant import assistant_of, images_awaiting_detection
from studyapp.studies.selectors.pixel_levels import shown_file
from studyapp.truth.selectors.scores import Scopes, scoring_truth

# On one image's page, those with the highest scores.
MOST_LISTED, MOST_DRAWN = 120, 1000


def _chosen(request: HttpRequest, study: Study) -> tuple[Assistant, dict[str, Any]]:
    """The AI that ?ai= names, or else the first, and what both pages show of that choice."""
    if (assistant := assistant_of(study, request.GET.get("ai", "").replace("\0", ""))) is None:
        raise Http404
    return assistant, {
        "study": study,
        "tab": "ai",
        "assistant": assistant,
        "ai": study.protocol.every_ai[assistant.name],
        "choices": ai_review.ai_choices(study) if study.protocol.ais else [],
        "query": f"?ai={assistant.name}" if study.protocol.ais else "",
    }


@require_safe
@for_analysts
def ai_page(request: HttpRequest, study: Study) -> HttpResponse:
    assistant, context = _chosen(request, study)
    ai, page = context["ai"], images_page(request, study.images.filter(withdrawn=False))
    images = ai_review.image_reviews(assistant, list(page))
    start = ai.default_level - 1 if ai.thresholds else 0
    context |= {
        "jobs": jobs_awaited_by_readers(study),
        "levels": ai_review.level_reviews(assistant),
        "page": page,
        "kept": {"ai": assistant.name} if study.protocol.ais else {},
        "images": [(review, review.by_level[start]) for review in images],
        "waiting": images_awaiting_detection(assistant).count(),
        "validation_cases": ai_review.validation_cases(assistant),
        "conditions": ai_review.conditions_with(assistant),
        "advice": ai_review.advice_review(assistant, list(page)),
    }
    return render(request, "ai/ai.html", context)


@require_safe
@for_analysts
def image_page(request: HttpRequest, study: Study, position: int) -> HttpResponse:
    assistant, context = _chosen(request, study)
    ai, images = context["ai"], study.images.filter(withdrawn=False)
    image = get_object_or_404(images, position=position)
    box_px = ai.box_um / image.mpp
    shown = list(image.proposals.filter(ai=ai.name, level__isnull=False))
    truth, equivocal = (by_image[image.pk] for by_image in scoring_truth(study, images=[image.pk]))
    shown.sort(key=lambda proposal: (-(proposal.score or 0), proposal.number))
    radius_px = study.protocol.target.radius_um / image.mpp
    scope, points = Scopes(study).of(image.pk), [(p.x, p.y) for p in shown]
    compared = compare(points, truth, radius_px, equivocal, scope=scope)
    covered = scope(points)
    own_cards = Card.objects.filter(proposal__in=shown[:MOST_LISTED])
    cards = {card.proposal_id: card for card in own_cards}
    spots = [DenseArea(*spot) for spot in hot_spots(image, ai.name)]
    proposals = [
        {
            "proposal": proposal,
            "hit": index in compared.truth_of_mark,
            "equivocal": index in compared.set_aside,
            "covered": covered[index],
            "left": proposal.x - box_px / 2,
            "top": proposal.y - box_px / 2,
            "sensitivity": SENSITIVITIES[(proposal.level or 1) - 1] if ai.thresholds else None,
            "card": (card := cards.get(proposal.pk)),
            "pictures": card and card_pictures(card, 0),
        }
        for index, proposal in enumerate(shown[:MOST_DRAWN])
    ]
    context |= {
        "image": image,
        "advice": ai_review.advice_review(assistant, [image]),
        "previous": images.filter(position__lt=position).last(),
        "next": images.filter(position__gt=position).first(),
        "proposals": proposals,
        "listed": proposals[:MOST_LISTED],
        "total": len(shown),
        "hot_spots": hot_spot_pictures(image, ai.name, spots, [(p.x, p.y, p.level) for p in shown]),
        "is_tiled": not shown_file(image).whole,
        "truth": truth[:MOST_DRAWN],
        "box_px": box_px,
    }
    return render(request, "ai/image.html", context)


@require_safe
@for_analysts
def image_pixels(request: HttpRequest, study: Study, position: int) -> HttpResponseBase:
    image = get_object_or_404(study.images.exclude(pixel_hash=""), position=position)
    if (name := request.GET.get("scan")) is None:
        return staff_picture_response(request, image)
    if (scan := next((one for one in image.scans.all() if one.name == name), None)) is None:
        raise Http404
    return staff_picture_response(request, scan)
