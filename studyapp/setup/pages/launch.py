"""The check before launch, and all that is done to a set-up as a whole."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from studyapp.jobs.selectors.jobs import wanted_job
from studyapp.jobs.services.jobs import job_cancel
from studyapp.models import Job, Study
from studyapp.setup.pages.common import MORE_PARTS, PARTS, Part, for_drafts, setup_page
from studyapp.setup.pages.schedule_grid import schedule_grid
from studyapp.setup.selectors.deletion_preview import study_contents
from studyapp.setup.selectors.findings import Finding
from studyapp.setup.selectors.launch_check import advice, blockers, images_in_use
from studyapp.setup.services import previews
from studyapp.setup.services.draft_images import image_put_back
from studyapp.setup.services.drafts import draft_delete
from studyapp.setup.services.launch import launch_request, study_return_to_draft
from studyapp.setup.services.study_download import study_file_write
from studyapp.studies.pages.access import for_set_up
from studyapp.studies.pages.downloads import zipped
from studyapp.studies.pages.stale_forms import outdated
from studyapp.studies.selectors.assistant import assistant_of
from studyapp.truth.selectors.answers import has_true_answers
from studyapp.truth.selectors.versions import truth_regions

_MENDED_AT = PARTS | MORE_PARTS | {"truth": Part("truth", "Truth", "truth")}


def _with_links(findings: list[Finding]) -> list[tuple[str, Part]]:
    return [(finding.text, _MENDED_AT[finding.part]) for finding in findings]


@require_safe
@for_set_up
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    images = study.images.filter(withdrawn=False)
    tests, is_draft = images.filter(practice=False), study.is_draft
    checked = images_in_use(study) if is_draft else []
    return setup_page(
        request,
        study,
        "launch",
        "launch",
        job=is_draft and wanted_job(study, Job.Kind.PREPARE),
        blockers=_with_links(blockers(study, checked)) if is_draft else [],
        advice=_with_links(advice(study, checked)) if is_draft else [],
        test_count=tests.count(),
        case_count=len(set(tests.values_list("case", flat=True))),
        practice_count=images.filter(practice=True).count(),
        ais=[(ai, assistant_of(study, name)) for name, ai in study.protocol.every_ai.items()],
        has_detector=study.assistants.exclude(model_hash="").exists(),
        has_true_answers=has_true_answers(study),
        truth_has_regions=truth_regions(study).exists(),
        grid=schedule_grid(study.protocol),
        can_return=study.can_return_to_draft,
        invited=study.readers.count(),
        withdrawn_count=study.images.filter(withdrawn=True).count(),
        contents=is_draft and study_contents(study),
        preview_images=previews.TEST_IMAGES,
    )


@require_POST
@for_set_up
def launch(request: HttpRequest, study: Study) -> HttpResponse:
    launch_request(study=study)
    return redirect("setup", study.slug)


@require_POST
@for_set_up
def cancel_launch(request: HttpRequest, study: Study) -> HttpResponse:
    launches = study.jobs.filter(kind=Job.Kind.PREPARE).order_by("-id")[:1]
    job_cancel(job=get_object_or_404(launches))
    return redirect("setup", study.slug)


@require_POST
@for_set_up
def back_to_draft(request: HttpRequest, study: Study) -> HttpResponse:
    study_return_to_draft(study=study)
    messages.success(request, "The study is a draft again.")
    return redirect("setup", study.slug)


@require_POST
@for_drafts
def put_back_image(request: HttpRequest, study: Study, position: int) -> HttpResponse:
    image_put_back(image=(image := get_object_or_404(study.images, position=position)))
    messages.success(request, f"{image} is back in the study.")
    return redirect("edit_images", study.slug)


@require_POST
@for_set_up
def delete(request: HttpRequest, study: Study) -> HttpResponse:
    if outdated(request, study_contents(study)):
        return redirect("setup", study.slug)
    draft_delete(study=study)
    messages.success(request, f"The draft “{study.protocol.title}” has been deleted.")
    return redirect("studies")


@require_safe
@for_set_up
def download(request: HttpRequest, study: Study) -> FileResponse:
    with TemporaryDirectory() as folder:
        study_file_write(study=study, folder=Path(folder))
        return zipped(Path(folder), f"{study.slug}-study-file")
