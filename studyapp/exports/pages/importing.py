"""Importing an archive, or a zipped study folder, in the browser."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from studyapp.domain.errors import InputError, Refused
from studyapp.exports.selectors.arrivals import imports_of, unfinished_imports
from studyapp.exports.services.archive_upload import archive_append
from studyapp.exports.services.arrivals import arrival_discard, arrival_request
from studyapp.formats.files.zip_archive import MAX_FILES, MAX_UNPACKED_BYTES
from studyapp.models import Job
from studyapp.setup.services.drafts import require_may_start_studies
from studyapp.studies.pages.double_submit import repeatable
from studyapp.studies.services.upload_parts import PART_BYTES


class PartForm(forms.Form):
    identity = forms.CharField(max_length=1000)
    size = forms.IntegerField(min_value=1)
    offset = forms.IntegerField(min_value=0)
    part = forms.FileField(allow_empty_file=True)


class JobForm(forms.Form):
    job = forms.IntegerField(min_value=1, max_value=2**31 - 1)


@repeatable
@require_POST
@login_required
def import_part(request: HttpRequest) -> JsonResponse:
    if not (form := PartForm(request.POST, request.FILES)).is_valid():
        return JsonResponse({"detail": "The file is empty, or did not arrive whole."}, status=400)
    user, sent = cast(User, request.user), form.cleaned_data
    sent["part"] = sent["part"].read()
    try:
        require_may_start_studies(user)
        received = archive_append(user_id=user.pk, now=timezone.now(), **sent)
    except (InputError, Refused) as error:
        return JsonResponse({"detail": str(error)}, status=400)
    return JsonResponse({"received": received})


@login_required
def import_study(request: HttpRequest) -> HttpResponse:
    """The form, or with ?job= how that import stands."""
    user, asked = cast(User, request.user), JobForm(request.GET)
    job = imports_of(user).filter(pk=asked.cleaned_data["job"] if asked.is_valid() else 0).first()
    if request.method != "POST":
        if job is None and "job" in request.GET:
            messages.info(request, "That import has been cancelled or discarded.")
            return redirect("import_study")
        return _page(request, job)
    if "cancel" in request.POST:
        if job and not arrival_discard(job=job):
            return redirect(request.get_full_path())
        messages.success(request, "Nothing of that import is kept.")
        return redirect("import_study")
    identity, title = (request.POST.get(name, "") for name in ("identity", "title"))
    try:
        job = arrival_request(owner=user, identity=identity, title=title.strip())
    except (InputError, Refused) as error:
        return _page(request, None, str(error))
    return redirect(f"{request.path}?job={job.pk}")


def _page(request: HttpRequest, job: Job | None, error: str = "") -> HttpResponse:
    if job and job.state != Job.State.FAILED:
        return render(request, "exports/import_job.html", {"job": job})
    context = {
        "max_gb": MAX_UNPACKED_BYTES >> 30,
        "max_files": f"{MAX_FILES:,}",
        "part_bytes": PART_BYTES,
        "failed": job,
        "error": job.error if job else error,
        "title": job.options["title"] if job else request.POST.get("title", ""),
        "imports": unfinished_imports(request.user).exclude(pk=job.pk if job else 0),
    }
    return render(request, "exports/import.html", context, status=400 if error else 200)
