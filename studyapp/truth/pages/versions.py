"""The Truth page: the version in force, what it lacks, and those before it."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from studyapp.domain.errors import Refused
from studyapp.models import Study, TruthVersion
from studyapp.studies.pages.access import for_set_up
from studyapp.studies.pages.forms import numbers
from studyapp.studies.pages.paging import images_page
from studyapp.studies.pages.stale_forms import outdated
from studyapp.studies.selectors.summaries import StudyState
from studyapp.truth.pages.answer_grid import answer_grid, coverage
from studyapp.truth.pages.common import show
from studyapp.truth.pages.pictures import version_cells, version_named
from studyapp.truth.pages.point_pictures import IMAGES_A_PAGE, truth_fields
from studyapp.truth.selectors.answers import answers_of, unfit_answers
from studyapp.truth.selectors.consensus import vote_choices
from studyapp.truth.selectors.point_import import ANSWERS, TRUTH, waiting_files
from studyapp.truth.selectors.regions import regions_of
from studyapp.truth.selectors.rounds import annotators_of, paired_ids, seat_progress
from studyapp.truth.selectors.versions import (
    class_counts,
    has_begun_cells,
    open_round,
    slides_covered_whole,
    truth_version,
    unlabelled_images,
    usable_truth_versions,
    version_summaries,
)
from studyapp.truth.services.versions import truth_confirm_empty, truth_restore

KEPT = "Version {} of the truth is kept."


def overview(request: HttpRequest, study: Study, *, status: int = 200) -> HttpResponse:
    round_, state = open_round(study), StudyState(study)
    seats = list(round_.seats.select_related("user")) if round_ else []
    has_slides = study.images.filter(is_slide=True, withdrawn=False).exists()
    return show(
        request,
        study,
        "truth",
        status=status,
        versions=version_summaries(study, state),
        can_be_analysed=usable_truth_versions(study) if not study.is_draft else [],
        image_count=study.images.filter(withdrawn=False).count(),
        unlabelled=list(unlabelled_images(study)),
        waiting_files=waiting_files(study, TRUTH).count(),
        has_slides=has_slides,
        whole_slides=slides_covered_whole(study) if has_slides else [],
        has_cells=has_begun_cells(study),
        classes=class_counts(study),
        coverage=coverage(study, answers_of(truth_version(study))),
        unfit=unfit_answers(study),
        waiting_answers=waiting_files(study, ANSWERS).first(),
        round=round_,
        seats=[seat_progress(seat) for seat in seats],
        spare=[user for user in annotators_of(study) if user not in [s.user for s in seats]],
        paired=len(paired_ids(study)),
        votes=vote_choices(study, state),
    )


def refused(request: HttpRequest, study: Study, error: Refused) -> HttpResponse:
    messages.error(request, str(error))
    return overview(request, study, status=400)


def _save_version(request: HttpRequest, study: Study, save: partial[TruthVersion]) -> HttpResponse:
    try:
        version = save(by=str(request.user), now=timezone.now())
    except Refused as error:
        return refused(request, study, error)
    messages.success(request, KEPT.format(version.number))
    return redirect("truth", version.study.slug)


@require_safe
@for_set_up
def truth_page(request: HttpRequest, study: Study) -> HttpResponse:
    return overview(request, study)


@require_safe
@for_set_up
def version_page(request: HttpRequest, study: Study) -> HttpResponse:
    version = version_named(study, request.GET.get("version", str(study.truth_versions.count())))
    page = images_page(request, study.images.filter(withdrawn=False), IMAGES_A_PAGE)
    fields = truth_fields(version_cells(version, list(page)), regions_of(version))
    out_of_use = [
        (image, version.points.filter(image=image).count())
        for image in version.images_as_made().exclude(withdrawn=False, removed=False)
    ]
    answers = answers_of(version)
    return show(
        request,
        study,
        "version",
        version=version,
        has_fields=version.labelled.exists() or not answers,
        page=page,
        fields=fields,
        kept={"version": version.number},
        out_of_use=out_of_use,
        **(answer_grid(request, study, answers) if answers else {}),
    )


@require_POST
@for_set_up
def confirm_empty(request: HttpRequest, study: Study) -> HttpResponse:
    ids = numbers(request.POST.getlist("empty"))
    return _save_version(request, study, partial(truth_confirm_empty, study=study, image_ids=ids))


@require_POST
@for_set_up
def restore(request: HttpRequest, study: Study) -> HttpResponse:
    earlier = version_named(study, request.POST.get("version", ""))
    if outdated(request, study.truth_versions.count()):
        return redirect("truth", study.slug)
    return _save_version(request, study, partial(truth_restore, version=earlier))
