"""What stands between a draft and its launch, and what is only worth a second look."""

from collections import defaultdict
from collections.abc import Iterator

from studyapp.domain.image_questions import ImageQuestion
from studyapp.domain.protocol import Protocol, Target
from studyapp.domain.spellings import Spellings, case_clash
from studyapp.domain.wording import first_few
from studyapp.jobs.selectors.jobs import open_jobs
from studyapp.models import Image, Job, Study
from studyapp.reading.selectors.consent import current_consent
from studyapp.setup.selectors import launch_warnings
from studyapp.setup.selectors.case_grades import case_grades
from studyapp.setup.selectors.findings import Finding, Part
from studyapp.setup.selectors.launch_ai import ai_blockers, ai_warnings
from studyapp.setup.selectors.launch_areas import area_blockers, area_warnings
from studyapp.setup.selectors.launch_conditions import condition_blockers, condition_warnings
from studyapp.setup.selectors.same_slide import pairs_on_one_slide, shared_tissue
from studyapp.truth.selectors.answers import right_answers, unfit_answers
from studyapp.truth.selectors.versions import truth_gaps
from studyapp.vision.manifest import case_key

_SHORT_WASH_OUT_DAYS = 14


def images_in_use(study: Study) -> list[Image]:
    return list(study.images.filter(withdrawn=False))


def blockers(study: Study, images: list[Image] | None = None) -> list[Finding]:
    images = images or images_in_use(study)
    tests = [image for image in images if not image.practice]
    found = [
        *condition_blockers(study, tests),
        *_image_blockers(study, images, tests),
        *ai_blockers(study, images),
        *area_blockers(study, images),
        *(Finding("truth", text) for text in unfit_answers(study)),
    ]
    if not current_consent(study).text:
        found.append(Finding("consent", "There is no consent text."))
    return found


def _image_blockers(study: Study, images: list[Image], tests: list[Image]) -> Iterator[Finding]:
    if not tests:
        none = "Every image is for practice." if images else "There are no images."
        yield Finding("images", f"{none} Add some test images.")
    cases = Spellings("case")
    for clash in dict.fromkeys(case_clash(cases, image.case, image.name) for image in images):
        if clash:
            yield Finding("images", f"The {clash}")
    if waiting := study.materials.filter(is_slide=False):
        yield Finding("images", f"The pixel size of {first_few(waiting)} is still to be given.")
    if open_jobs(study, Job.Kind.HOT_SPOTS):
        yield Finding("images", "The detector is still looking for hot spots.")
    if open_jobs(study, Job.Kind.CUT_REGIONS):
        yield Finding("images", "Regions are still being cut.")
    if open_jobs(study, Job.Kind.ADD_SLIDE):
        yield Finding("images", "Slides are still being added.")
    if damaged := [image for image in images if image.damaged]:
        text = f"The files of {first_few(damaged)} have changed or are missing."
        yield Finding("images", f"{text} Remove the image, and add it again.")
    for first, second, how in shared_tissue(images):
        if first.practice != second.practice:
            practice, test = (first, second) if first.practice else (second, first)
            yield Finding(
                "images",
                f'The practice image "{practice}" {how} the test image "{test}", and its '
                "feedback would give answers away. Choose another.",
            )


def advice(study: Study, images: list[Image] | None = None) -> list[Finding]:
    images = images or images_in_use(study)
    tests = [image for image in images if not image.practice]
    return [
        *_unusual_numbers(study, images),
        *_image_advice(study, images),
        *ai_warnings(study, images),
        *area_warnings(study, images),
        *condition_warnings(study, images),
        *(Finding("truth", text) for text in _truth_advice(study, images)),
        *(Finding("count", text) for text in case_grades(study, tests).warnings()),
        *_design_advice(study),
    ]


def _truth_advice(study: Study, images: list[Image]) -> Iterator[str]:
    protocol, right = study.protocol, right_answers(study)
    yield from (gaps := truth_gaps(study))
    if not (gaps or right or (study.has_truth and protocol.target.marks)):
        yield (
            "There is no truth yet. It can be added later, but until then practice has no feedback."
        )
        return
    if protocol.target.marks and not (gaps or study.has_truth):
        yield f"The truth has no {protocol.target.plural} yet, so marks are not scored."
    for question in protocol.answers:
        lacking = [image for image in images if question.name not in right.get(image.pk, {})]
        if lacking and len(lacking) < len(images):
            yield (
                f"The truth has no {question.name} for {first_few(lacking)}, so answers there are "
                "not scored."
            )
        elif lacking and _is_tested_against_truth(protocol, question):
            yield f"The primary endpoint needs the true {question.name}, which is not given yet."


def _is_tested_against_truth(protocol: Protocol, question: ImageQuestion) -> bool:
    if (primary := protocol.primary) is None:
        return False
    return primary.definition.needs_truth and primary.question in (
        question.name,
        question.grade_name,
    )


def _unusual_numbers(study: Study, images: list[Image]) -> list[Finding]:
    protocol = study.protocol
    by_part: dict[Part, Iterator[str]] = {
        "images": launch_warnings.unusual_pixel_sizes(protocol, images),
        "design": launch_warnings.unusual_wash_outs(protocol),
        "about": launch_warnings.unusual_radius(protocol),
        "ai": launch_warnings.unusual_box(protocol),
    }
    return [Finding(part, text) for part, texts in by_part.items() for text in texts]


def _image_advice(study: Study, images: list[Image]) -> Iterator[Finding]:
    tests = [image for image in images if not image.practice]
    if unfinished := study.uploads.all():
        yield Finding(
            "images",
            f"The upload of {first_few(unfinished)} did not finish, and a launch discards it.",
        )
    cut = {image.extra.get("slide") for image in images}
    slides = [slide for slide in study.materials.filter(is_slide=True) if slide.name not in cut]
    if unsized := [slide for slide in slides if slide.mpp is None]:
        yield Finding(
            "images", f"Nobody can read {first_few(unsized)} until its pixel size is given."
        )
    if unused := [slide for slide in slides if slide.mpp is not None]:
        yield Finding(
            "images", f"No region has been placed on {first_few(unused)}, nor is it read whole."
        )
    if len(tests) > 1 and all(image.case == image.name for image in tests):
        yield Finding(
            "images",
            "Each image counts as a case of its own. Give images from one patient the same case, "
            "or the results will look more certain than they are.",
        )
    spellings = defaultdict(set)
    for image in tests:
        spellings[case_key(image.case)].add(image.case)
    if alike := [" and ".join(sorted(cases)) for cases in spellings.values() if len(cases) > 1]:
        yield Finding(
            "images", f"These count as different cases, but look alike: {first_few(alike)}."
        )
    if split := [f"{a} and {b}" for a, b in pairs_on_one_slide(tests) if a.case != b.case]:
        yield Finding(
            "images",
            f"These come from one slide, but count as different cases: {first_few(split)}.",
        )
    twice = [f"{a} and {b}" for a, b, _ in shared_tissue(tests)]
    if twice:
        yield Finding("images", f"Some tissue would be read twice, in {first_few(twice)}.")
    if images and len(tests) == len(images):
        yield Finding("tutorial", "No image is for practice, so readers learn on scored ones.")
    if any(image.extra.get("picked_by") == "hot_spot" for image in tests) and study.protocol.ai:
        yield Finding(
            "images",
            "A detector picked some regions. If it is also the AI under test they favour it, "
            "and the report will say so.",
        )


def _design_advice(study: Study) -> Iterator[Finding]:
    protocol = study.protocol
    if protocol.primary is None:
        yield Finding("design", "There is no primary endpoint, so all results will be exploratory.")
    for number, stage in enumerate(protocol.stages, 1):
        if number > 1 and stage.wash_out_days < _SHORT_WASH_OUT_DAYS:
            yield Finding(
                "design",
                f"The wash-out before stage {number} is under two weeks, so readers may remember "
                "the images.",
            )
        if stage.feedback == "after_stage" and number < len(protocol.stages):
            yield Finding(
                "design", f"Readers see the answers after stage {number}, and then read again."
            )
    target = protocol.target
    if target.name.lower() != "mitosis" and target.instructions == Target().instructions:
        yield Finding("tutorial", f"The instructions speak of mitoses, not of {target.plural}.")
    if not protocol.contact:
        yield Finding("about", "Readers are not told whom to ask about the study.")
