"""A draft's AIs. Each has proposals from a table, a detector that will make them, or only advice.

A service that takes an AI's settings acts on the AI of their `name`, and adds it if it is new.
"""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from uuid import uuid4

from django.conf import settings
from django.db import transaction

from studyapp.disk import flush_folder, move_into_place
from studyapp.domain.ai_settings import AiSettings
from studyapp.domain.errors import InputError, Refused
from studyapp.domain.hashing import json_hash
from studyapp.domain.sensitivity import level_of
from studyapp.formats.annotations.placing import PlacedPoint
from studyapp.formats.study.card_files import take_card_files
from studyapp.formats.study.points import PointReader
from studyapp.formats.study.proposal_folder import proposals_file
from studyapp.formats.study.study_file import PointOptions
from studyapp.models import Assistant, Card, Detection, Image, Proposal, Study
from studyapp.setup.selectors.imported_cards import ImportedCards, imported_cards
from studyapp.setup.services.draft_images import check_label
from studyapp.setup.services.drafts import draft_edit
from studyapp.studies.selectors.assistant import assistant_of, proposals_of
from studyapp.studies.services.bulk_changes import column_save
from studyapp.studies.services.draft_guard import lock_draft
from studyapp.studies.services.study_files import remove_once_unused, scratch_folder
from studyapp.vision.bank_manifest import read_bank_manifest
from studyapp.vision.install import require_ai
from studyapp.vision.manifest import read_manifest


class ThresholdsUnfit(InputError):
    """The thresholds do not go with the AI's scores."""


def require_a_detector() -> None:
    if not settings.REDIS_URL:
        require_ai()  # With a broker, the model runs on a worker that may have another install.


def settings_of(study: Study, name: str) -> AiSettings:
    if name not in study.protocol.every_ai:
        raise Refused(f'The study no longer has an AI called "{name}".')
    return study.protocol.every_ai[name]


def assistant_use_table(
    *, study: Study, table: Path, ai: AiSettings, section: str = "ai"
) -> list[str]:
    """Takes the proposals from a table, folder or ZIP file. Returns notes on what was not read."""
    target = study.protocol.target
    options = ai if isinstance(ai, PointOptions) else PointOptions()
    reader = PointReader(options, section, target.names, target.radius_um, ai.thresholds)
    images = list(study.images.all())
    with proposals_file(table) as path:
        file = reader.open(path, images)
        pictures = take_card_files(file, path)
        found = reader.place_proposals(file, path, images)
    if not found.points:
        raise InputError(
            " ".join(
                [
                    f"{table}: it holds no proposals. Add a row for each: image,x,y,score.",
                    *found.notes,
                ]
            )
        )
    cards = imported_cards(found.points, pictures, str(table))
    assistant_use_points(study=study, points=found.points, ai=ai, cards=cards)
    return found.notes


def assistant_use_points(
    *, study: Study, points: Sequence[PlacedPoint[Image]], ai: AiSettings, cards: ImportedCards
) -> None:
    """Takes these points as the proposals."""
    numbers: Counter[int] = Counter()
    proposals = []
    for image, x, y, _, score, _ in points:
        numbers[image.pk] += 1
        proposals.append(
            Proposal(image=image, ai=ai.name, number=numbers[image.pk], x=x, y=y, score=score)
        )
    _set_levels(proposals, ai.thresholds)
    # Their names are hashes of their pixels.
    bank_hash = json_hash(sorted(cards.examples)) if cards.examples else ""
    with scratch_folder(study) as scratch:
        for name, png in cards.examples.items():
            (scratch / name).write_bytes(png)
        flush_folder(scratch)
        with transaction.atomic():
            _show(study, ai, boxes=True)
            assistant = _replace_assistant(study, ai.name, bank_hash=bank_hash)
            Proposal.objects.bulk_create(proposals)
            for card, proposal in zip(cards.cards, proposals, strict=False):
                card.proposal = proposal
            Card.objects.bulk_create(cards.cards, batch_size=200)
            if cards.examples:
                move_into_place(scratch, assistant.bank_folder)


def assistant_use_model(
    *, study: Study, model: Path, ai: AiSettings, bank: Path | None = None
) -> None:
    """Takes a detector, which proposes after the launch, when the images are fixed."""
    require_a_detector()
    manifest = read_manifest(model)
    check_label(manifest.name, "model's name")
    ai = _with_thresholds_for(manifest.thresholds, ai)
    identity = {"model_name": manifest.name, "model_hash": manifest.sha256}
    if bank:
        examples = read_bank_manifest(bank)
        if examples.model_sha256 != manifest.sha256:
            raise InputError(
                f"{bank}: this bank was built with another model. "
                "Build it again with `metaphase detector bank`."
            )
        identity |= {"bank_hash": examples.sha256, "bank_credit": examples.credit}
    # Copies, so that neither an upgrade nor a retraining changes a running study.
    with scratch_folder(study) as scratch:
        shutil.copytree(model, scratch / "model", copy_function=shutil.copyfile)
        if bank:
            shutil.copytree(bank, scratch / "bank")
        flush_folder(scratch)  # Slow, so with no row locked.
        with transaction.atomic():
            _show(study, ai, boxes=True)
            assistant = _replace_assistant(study, ai.name, **identity)
            move_into_place(scratch / "model", assistant.model_folder)
            if bank:
                move_into_place(scratch / "bank", assistant.bank_folder)


@transaction.atomic
def assistant_use_advice_only(*, study: Study, ai: AiSettings) -> None:
    """Makes it an AI that proposes no cells. Its proposals or its detector go."""
    _show(study, ai, boxes=False, thresholds=None)
    _replace_assistant(study, ai.name)


@transaction.atomic
def assistant_adjust(*, study: Study, ai: AiSettings) -> None:
    """Changes the settings of the model, the proposals or the advice that the AI already has."""
    lock_draft(study)
    if (assistant := assistant_of(study, ai.name)) is None:
        raise Refused("The study has no AI to adjust.")
    if not settings_of(study, ai.name).boxes:
        assistant_set_display(study=study, ai=ai)
        return
    if assistant.model_hash:
        ai = _with_thresholds_for(read_manifest(assistant.model_folder).thresholds, ai)
    elif proposals := list(proposals_of(study, ai.name)):
        _set_levels(proposals, ai.thresholds)
        column_save(proposals, "level")
    _show(study, ai, boxes=True)


@transaction.atomic
def assistant_set_display(*, study: Study, ai: AiSettings) -> None:
    """Changes how the AI is shown. The thresholds stay with the proposals in force."""
    lock_draft(study)
    now = study.protocol.every_ai.get(ai.name, AiSettings())
    _show(study, ai, thresholds=now.thresholds, boxes=now.boxes)


def proposals_delete(*, assistant: Assistant) -> None:
    for model in (Proposal, Detection):
        model._default_manager.filter(image__study=assistant.study, ai=assistant.name).delete()


def assistant_drop(*, assistant: Assistant) -> None:
    """Deletes its row, its proposals and its detector. Its advice and its settings stay."""
    proposals_delete(assistant=assistant)
    remove_once_unused(assistant.study, [assistant.model_folder, assistant.bank_folder])
    assistant.delete()


def _show(study: Study, ai: AiSettings, **fixed: object) -> None:
    """Puts these settings in the protocol. A draft that had no AI gets it in its last stage."""
    lock_draft(study)
    protocol = study.protocol
    stages = protocol.model_dump()["stages"]
    if protocol.ai is None:
        last = protocol.stages[-1]
        if last.condition or last.conditions or protocol.crossover or protocol.arms[0].conditions:
            raise Refused("No condition has an AI. Give one the AI first.")
        stages[-1]["ai"] = True
    ais = {name: one.model_dump() for name, one in protocol.every_ai.items()}
    ais[ai.name] = ai.model_dump(include=set(AiSettings.model_fields)) | fixed
    first, *others = ais.values()
    draft_edit(study=study, changes={"ai": first, "ais": others, "stages": stages})


def _replace_assistant(study: Study, name: str, **identity: str) -> Assistant:
    if old := assistant_of(study, name):
        assistant_drop(assistant=old)
    folder_name = uuid4().hex if study.assistants.filter(folder_name="").exists() else ""
    return study.assistants.create(name=name, folder_name=folder_name, **identity)


def _with_thresholds_for(own: tuple[float, ...], ai: AiSettings) -> AiSettings:
    thresholds = ai.thresholds or own
    if thresholds[-1] < own[-1]:
        raise ThresholdsUnfit(
            f"This model proposes nothing under {own[-1]:g}. Raise the last threshold, or remove "
            "them all to use the model's own."
        )
    if thresholds[0] > 1:
        raise ThresholdsUnfit("This model's scores run from 0 to 1. Give thresholds on that scale.")
    return ai.model_copy(update={"thresholds": thresholds})


def check_thresholds(given: Sequence[float | None], thresholds: Sequence[float] | None) -> None:
    """Refuses thresholds that do not fit the proposals' scores, which are `given`."""
    scores = [score for score in given if score is not None]
    if 0 < len(scores) < len(given):
        raise ThresholdsUnfit(
            f"Of {len(given)} proposals, {len(given) - len(scores)} have no score. Give every "
            "proposal a score, or none."
        )
    if thresholds and not scores:
        raise ThresholdsUnfit(
            "The table has no scores to apply thresholds to. Add a score column, or remove the "
            "thresholds to show every proposal with no slider."
        )
    if scores and not thresholds:
        raise ThresholdsUnfit(
            "The table has scores, so give the five at which the slider shows a box, such as "
            "0.9, 0.8, 0.7, 0.5, 0.3, chosen on other data."
        )
    # Such as per cent against shares: readers would see no box, or every box at every setting.
    if thresholds and (max(scores) < thresholds[-1] or thresholds[0] <= 1 < median(scores)):
        raise ThresholdsUnfit(
            f"The thresholds run from {thresholds[-1]:g} to {thresholds[0]:g}, but the table's "
            f"scores from {min(scores):g} to {max(scores):g}. Give thresholds on the scale of the "
            "scores."
        )


def _set_levels(proposals: Sequence[Proposal], thresholds: tuple[float, ...] | None) -> None:
    check_thresholds([proposal.score for proposal in proposals], thresholds)
    for proposal in proposals:
        scored = thresholds and proposal.score is not None
        proposal.level = level_of(proposal.score or 0, thresholds or ()) if scored else 1
