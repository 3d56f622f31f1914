"""From a study file to a launched study: all of it, or nothing."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from studyapp.domain.ai_settings import FIRST_AI
from studyapp.domain.errors import InputError, Refused
from studyapp.domain.orientation import Box
from studyapp.domain.wording import first_few
from studyapp.formats.annotations.classes import target_class
from studyapp.formats.annotations.placing import PlacedPoint
from studyapp.formats.study.images import (
    ImageEntry,
    check_sizes,
    list_images,
    list_scans,
    load_image,
)
from studyapp.formats.study.points import PointReader, Points, where
from studyapp.formats.study.study_file import (
    STARTER,
    AiSource,
    StudyFile,
    Truth,
    read_study_file,
    read_text,
)
from studyapp.formats.study.truth_regions import TRUTH_REGIONS, read_truth_regions
from studyapp.formats.study.value_tables import read_value_table
from studyapp.models import Image, Phase, Study, TruthPoint
from studyapp.setup.services.draft_advice import advice_use_table
from studyapp.setup.services.draft_ai import (
    ThresholdsUnfit,
    assistant_use_advice_only,
    assistant_use_model,
    assistant_use_table,
)
from studyapp.setup.services.draft_images import image_add
from studyapp.setup.services.draft_scans import scan_store
from studyapp.setup.services.drafts import (
    consent_text,
    draft_set_video,
    draft_start,
    draft_undone_on_error,
)
from studyapp.setup.services.launch import NotReady, image_prepare, require_ready, study_launch
from studyapp.setup.services.study_replace import study_replace
from studyapp.setup.services.truth_replace import FROM_THE_FILE
from studyapp.studies.services.row_locks import for_update
from studyapp.studies.services.slugs import save_under_slug
from studyapp.truth.services.versions import truth_save
from studyapp.vision.manifest import STARTER_MODEL, read_manifest

Track = Callable[[Sequence[ImageEntry]], Iterable[ImageEntry]]


def study_create(
    *,
    path: Path,
    slug: str | None = None,
    replace: bool = False,
    demo_source: str = "",
    owner: User | None = None,
    track: Track = iter,
    tell: Callable[[str], object] = str,
) -> Study:
    """Makes and launches a study. With `replace`, it overwrites one that nobody has joined."""
    file = read_study_file(path, slug=slug)
    _study_to_replace(file.slug, replace)
    consent = consent_text(file.consent.text or read_text(path.parent / str(file.consent.file)))
    entries = list_images(file, path)
    scans, unused = list_scans(file, path, entries)
    for entry in entries:
        check_sizes(entry, scans[entry.name].values())
    # It takes its own slug last, so that nothing is replaced until all of it has been checked.
    draft = draft_start(
        slug=f"unfinished-{uuid4().hex[:12]}",
        protocol=file.protocol({ai.name: _thresholds(ai, path) for ai in file.ai_sources}),
        consent=consent,
        lossless=file.images.lossless,
        demo_source=demo_source,
        owner=owner,
    )
    with draft_undone_on_error(draft):
        for entry in track(entries):
            image = image_add(study=draft, loaded=load_image(entry, file.images.mpp))
            for name, scan in scans[entry.name].items():
                scan_store(image=image, name=name, path=scan)
            image_prepare(image=image)
        unread = _add_the_rest(draft, file, path)
        study, notes = _launch_as(draft, file.slug, replace)
    for note in [*unused, *unread, *notes]:
        tell(note)
    return study


def _study_to_replace(slug: str, replace: bool) -> Study | None:
    existing = Study.objects.filter(slug=slug).first()
    if existing and (not existing.has_set_up or existing.is_rehearsal):
        raise Refused(f'"{slug}" already holds readings. Give this study another name with --slug.')
    if existing and existing.phase not in (Phase.DRAFT, Phase.LAUNCHED):
        raise Refused(
            f'The protocol of "{slug}" froze when its first reader enrolled. Amend it with '
            "`metaphase study amend`, or give this study another slug."
        )
    if existing and not replace:
        raise Refused(f'There is already a study "{slug}". Add --replace, or use another slug.')
    return existing


def _model_folder(source: AiSource, path: Path) -> Path:
    return STARTER_MODEL if source.model == STARTER else path.parent / str(source.model)


def _thresholds(source: AiSource, path: Path) -> tuple[float, ...] | None:
    if source.thresholds or not source.model:
        return source.thresholds
    return read_manifest(_model_folder(source, path)).thresholds


def _add_the_rest(draft: Study, file: StudyFile, path: Path) -> list[str]:
    """Adds the truth, videos and AIs. Returns notes on what was not read."""
    notes = _add_truth(draft, file.truth, path) if file.truth else []
    for number, stage in enumerate(file.stages, 1):
        if stage.video:
            video = path.parent / stage.video
            try:
                draft_set_video(study=draft, stage=number, file=video, name=video.name)
            except InputError as error:
                raise InputError(f"{path}: stages[{number}].video: {error}") from error
    for ai in file.ai_sources:
        notes += _add_ai(draft, ai, path, is_only=not file.ais)
    try:
        require_ready(draft)
    except NotReady as error:
        raise InputError("\n".join(f"{path}: {f.text}" for f in error.findings)) from error
    return notes


def _add_ai(draft: Study, ai: AiSource, path: Path, *, is_only: bool) -> list[str]:
    notes = []
    try:
        if ai.table:
            section = "ai" if ai.name == FIRST_AI else "[ais]"
            notes = assistant_use_table(
                study=draft, table=path.parent / ai.table, ai=ai, section=section
            )
        elif ai.model:
            bank = path.parent / ai.bank if ai.bank else None
            assistant_use_model(study=draft, model=_model_folder(ai, path), ai=ai, bank=bank)
        else:
            assistant_use_advice_only(study=draft, ai=ai)
    except ThresholdsUnfit as error:
        key = "ai.thresholds" if is_only else f'thresholds of the AI "{ai.name}"'
        raise InputError(f"{path}: {key}: {error}") from error
    if ai.advice:
        notes += advice_use_table(study=draft, name=ai.name, table=path.parent / ai.advice)
    return notes


def _add_truth(draft: Study, truth: Truth, path: Path) -> list[str]:
    images = {image.name: image for image in draft.images.all()}
    points, notes = _true_cells(draft, truth, path) if truth.table else ([], [])
    answers = {}
    if truth.answers_table:
        found = read_value_table(path.parent / truth.answers_table, draft.protocol.answers, images)
        answers = {(images[name], asked): value for (name, asked), value in found.values.items()}
        notes += found.notes
    regions = _true_regions(images, truth, path)
    truth_save(
        study=draft,
        points=points,
        answers=answers,
        regions=regions,
        source=FROM_THE_FILE,
        by="",
        now=timezone.now(),
    )
    if points and (whole := [i for i in images.values() if i.is_slide and i not in regions]):
        notes.append(
            f"The truth is taken to cover all of {first_few(whole, 3)}, so a mark anywhere else "
            "than on its cells is false. If only parts were examined, give them as regions under "
            "[truth]."
        )
    return notes


def _true_regions(images: dict[str, Image], truth: Truth, path: Path) -> dict[Image, list[Box]]:
    """The analysis finds truth_regions.csv by its name, so the study must not pass it over."""
    table = path.parent / (truth.regions or TRUTH_REGIONS)
    if not (truth.regions or (truth.table and table.is_file())):
        return {}
    sizes = {name: (image.width, image.height) for name, image in images.items()}
    return {images[name]: boxes for name, boxes in read_truth_regions(table, sizes).items()}


def _true_cells(draft: Study, truth: Truth, path: Path) -> tuple[list[TruthPoint], list[str]]:
    images, target = list(draft.images.all()), draft.protocol.target
    reader = PointReader(truth, "truth", target.names, target.radius_um)
    points: list[TruthPoint] = []
    notes = []
    for name, read in ((truth.table, reader.read_truth), (truth.equivocal, reader.read_equivocal)):
        if name:
            found = read(path.parent / name, images)
            _refuse_repeats(path.parent / name, found)
            notes += found.notes
            points += [
                TruthPoint(
                    image=p.image,
                    x=p.x,
                    y=p.y,
                    equivocal=p.equivocal,
                    label="" if p.equivocal else target_class(p.annotation.label, target.classes),
                )
                for p in found.points
            ]
    if not points:
        empty = "it holds no points. Add them, or remove the [truth] section."
        raise InputError(" ".join([f"{path.parent / str(truth.table)}: {empty}", *notes]))
    return points, notes


def _refuse_repeats(table: Path, found: Points[Image]) -> None:
    """Refuses a true cell that is listed twice: every reader would miss one of the two."""
    first_at: dict[tuple[Image, float, float], PlacedPoint[Image]] = {}
    for point in found.points:
        if (first := first_at.setdefault((point.image, point.x, point.y), point)) is not point:
            line, spot = first.annotation.line, f"({point.x:g}, {point.y:g})"
            repeated = f"row {line}" if line else f'{spot} on "{point.image.name}"'
            raise InputError(
                f"{where(table, point.annotation)}: it repeats {repeated}. Delete one."
            )


@transaction.atomic
def _launch_as(draft: Study, slug: str, replace: bool) -> tuple[Study, list[str]]:
    # Asked again under a lock: someone may have enrolled while the pixels were written.
    for_update(Study.objects.filter(slug=slug)).first()
    study = Study.objects.get(pk=draft.pk)
    if old := _study_to_replace(slug, replace):
        return old, study_replace(study=old, draft=study, now=timezone.now())
    save_under_slug(study, slug)
    study_launch(study=study, now=timezone.now())
    return study, []
