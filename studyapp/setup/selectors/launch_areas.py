"""What a launch checks of whole slides and of the counting area."""

from collections.abc import Iterator

from studyapp.domain.ai_settings import AiSettings
from studyapp.domain.wording import first_few
from studyapp.models import Image, Study
from studyapp.setup.selectors.findings import Finding
from studyapp.studies.selectors.assistant import assistant_of, proposals_of
from studyapp.studies.selectors.hot_spots import middle_area

# An area within this share of another is as good as the same.
_ALIKE = 0.99


def area_blockers(study: Study, images: list[Image]) -> Iterator[Finding]:
    tests = [image for image in images if not image.practice]
    for ai in _ais_that_place(study):
        if tests and _without_hot_spot(study, ai, tests) == tests:
            yield Finding(
                "ai",
                f"{_called(study, ai)} is to place the counting area, but has no proposal on any "
                f"test image at {ai.sensitivity} sensitivity. Raise that, or check the table.",
            )


def area_warnings(study: Study, images: list[Image]) -> Iterator[Finding]:
    protocol, slides = study.protocol, [image for image in images if image.is_slide]
    prescribed = protocol.grading.prescribed_area_mm2
    if not (protocol.count and protocol.count.placed_by and prescribed):
        if slides and any(map(protocol.takes_marks, protocol.schedule.names)):
            yield Finding(
                "count",
                f"There is no counting area, so readers are to mark all of {first_few(slides)}. "
                "Say who places an area, and how large it is.",
            )
        return
    sizes = {image: area.mm2(image.mpp) for image in images if (area := middle_area(image))}
    if small := [f"{i} ({mm2:.3g} mm²)" for i, mm2 in sizes.items() if mm2 < _ALIKE * prescribed]:
        yield Finding(
            "count",
            f"An area of {prescribed:g} mm² does not fit on {first_few(small, 3)}. Readers count "
            "in the largest that does, and the count is scaled. Check the pixel size.",
        )
    for ai in _ais_that_place(study):
        if bare := _without_hot_spot(study, ai, images):
            yield Finding(
                "ai",
                f"{_called(study, ai)} has no hot spot on {first_few(bare)}. Its area there goes "
                "by its fainter proposals, or else lies in the tissue.",
            )


def _ais_that_place(study: Study) -> list[AiSettings]:
    protocol = study.protocol
    placing = map(protocol.area_ai, protocol.schedule.names)
    return list({ai.name: ai for ai in placing if ai}.values())


def _called(study: Study, ai: AiSettings) -> str:
    return f'The AI "{ai.name}"' if study.protocol.ais else "The AI"


def _without_hot_spot(study: Study, ai: AiSettings, images: list[Image]) -> list[Image]:
    """As far as is known: a detector has yet to run, and a missing table is told elsewhere."""
    assistant, proposals = assistant_of(study, ai.name), proposals_of(study, ai.name)
    if assistant is None or assistant.model_hash or not proposals.exists():
        return []
    shown = set(proposals.filter(level__lte=ai.default_level).values_list("image", flat=True))
    return [image for image in images if image.pk not in shown]
