"""A study's AIs: how far each has got, and all that it can show."""

import hashlib
import json

from django.db.models import Exists, OuterRef, QuerySet

from studyapp.domain.ai_settings import FIRST_AI
from studyapp.models import Advice, Assistant, Card, Detection, HotSpot, Image, Proposal, Study
from studyapp.studies.selectors.prepared import Prepared, Slot


def assistants_of(study: Study) -> list[Assistant]:
    """In the protocol's order. A draft's AI has no row until its source has been chosen."""
    rows = {assistant.name: assistant for assistant in study.assistants.all()}
    return [rows[name] for name in study.protocol.every_ai if name in rows]


def assistant_of(study: Study, name: str = "") -> Assistant | None:
    """That AI, or else the protocol's first."""
    return study.assistants.filter(name=name or first_ai_name(study)).first()


def first_ai_name(study: Study) -> str:
    return next(iter(study.protocol.every_ai), FIRST_AI)


def proposals_of(study: Study, name: str) -> QuerySet[Proposal]:
    return Proposal.objects.filter(image__study=study, ai=name)


def advice_of(study: Study, name: str) -> QuerySet[Advice]:
    return Advice.objects.filter(image__study=study, ai=name)


def images_awaiting_detection(assistant: Assistant) -> QuerySet[Image]:
    """The images that its detector, if it has one, has not reached or has failed on."""
    images = assistant.study.images.filter(~_is_detected(assistant.name), withdrawn=False)
    return images if assistant.model_hash else images.none()


def _is_detected(name: str | OuterRef) -> Exists:
    return Exists(Detection.objects.filter(image=OuterRef("pk"), ai=name, error=""))


_UNDETECTED = Image.objects.filter(
    ~_is_detected(OuterRef(OuterRef("name"))), study=Slot("study"), withdrawn=False
)
_BEHIND = Prepared(
    Assistant.objects.filter(
        Exists(_UNDETECTED), study=Slot("study"), model_hash__gt=""
    ).values_list("id")
)


def assistant_is_complete(study: Study) -> bool:
    """Whether each of the study's detectors has run on every image."""
    return not _BEHIND.all(study=study.pk)


def assistant_hash(assistant: Assistant) -> str:
    """The hash of everything that the AI can show a reader."""
    study, name = assistant.study, assistant.name
    sections = [study.protocol_data["ai"], *study.protocol_data.get("ais", ())]
    settings = next(section for section in sections if section.get("name", FIRST_AI) == name)
    header = [assistant.model_hash, assistant.bank_hash, settings]
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    proposals = proposals_of(study, name).order_by("image__position", "number")
    for proposal in proposals.values_list("image__name", "x", "y", "score", "level"):
        digest.update(json.dumps(proposal).encode())
    cards = Card.objects.filter(proposal__image__study=study, proposal__ai=name)
    for card in cards.order_by("proposal__image__position", "proposal__number").iterator():
        facts: list[object] = [card.probability, card.trust, card.subclasses, card.similar]
        # Only where they are given, so that any other card has the hash that it always had.
        facts += filter(None, [card.explanation, card.saliency_px])
        digest.update(json.dumps(facts, sort_keys=True).encode())
        digest.update(bytes(card.crop_png or b"") + bytes(card.saliency_png or b""))
    spots = HotSpot.objects.filter(image__study=study, ai=name).order_by("image__position", "rank")
    areas = spots.values_list("image__name", "x", "y", "width", "height", "count")
    for row in [*_rows(advice_of(study, name)), *areas]:
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()


def advice_rows(study: Study, name: str) -> list[tuple[str, str, str]]:
    """That AI's advice on the images in use, as image, question and value."""
    return _rows(advice_of(study, name).filter(image__withdrawn=False))


def _rows(advice: QuerySet[Advice]) -> list[tuple[str, str, str]]:
    return sorted(advice.values_list("image__name", "question", "value"))
