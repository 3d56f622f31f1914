"""What a draft's conditions show in place of an image or beside it: scans, and labels of glass."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from studyapp.domain.wording import counted, first_few
from studyapp.formats.study.folder import GLASS
from studyapp.imaging.kinds import ACCEPT_UPLOADS
from studyapp.models import Image, Scan, Study, Upload
from studyapp.setup.pages.common import errors_shown, for_drafts, posted, saved, setup_page
from studyapp.setup.pages.fields import identifier
from studyapp.setup.pages.images import ROWS_A_PAGE
from studyapp.setup.services.draft_images import MAX_LABEL, images_update
from studyapp.setup.services.draft_scans import scans_remove, scans_rename
from studyapp.studies.pages.forms import Form, numbers
from studyapp.studies.pages.stale_forms import CHANGED, EditForm, outdated
from studyapp.studies.selectors.scans import images_lacking_scans, scans_of

_NAMES_SHOWN = 40


class GlassForm(EditForm):
    label = forms.CharField(max_length=MAX_LABEL, required=False)

    def __init__(self, data: Any, image: Image) -> None:
        prefix = f"glass-{image.pk}"
        # One that was added since the page was opened is not in the form, and is left alone.
        sent = data if data and f"{prefix}-label" in data else None
        super().__init__(sent, initial={"label": image.extra.get(GLASS, "")}, prefix=prefix)
        self.image = image
        self.fields["label"].widget.attrs["aria-label"] = f"On glass, {image} is"


class RenameForm(Form):
    name = forms.CharField(max_length=40)


class ScanCard(NamedTuple):
    name: str
    shown_in: list[str]
    # The hash of each of its pictures.
    held: list[str]
    lacking: str
    needed: int
    unfinished: list[Upload]
    rename: RenameForm


def _cards(request: HttpRequest, study: Study) -> list[ScanCard]:
    """One for each scan that a condition names, and for any whose pictures are left over."""
    shown_in: dict[str, list[str]] = defaultdict(list)
    for condition in study.protocol.conditions:
        for name in filter(None, (condition.scan, condition.companion)):
            shown_in[name].append(condition.title)
    held: dict[str, list[Scan]] = defaultdict(list)
    for scan in scans_of(study).order_by("id"):
        held[scan.name].append(scan)
    uploads, lacking_by_name = study.uploads.exclude(scan=""), images_lacking_scans(study)
    images, cards = study.images.filter(withdrawn=False), []
    for name in dict.fromkeys([*shown_in, *held, *(upload.scan for upload in uploads)]):
        have = {scan.image_id for scan in held[name]}
        lacking = lacking_by_name.get(name, [image for image in images if image.pk not in have])
        sent = posted(request, "rename") if request.POST.get("scan") == name else None
        cards.append(
            ScanCard(
                name,
                shown_in[name],
                [scan.pixel_hash for scan in held[name]],
                first_few(lacking, _NAMES_SHOWN),
                len(have) + len(lacking),
                [upload for upload in uploads if upload.scan == name],
                RenameForm(sent, initial={"name": name}, prefix=f"rename-{name}"),
            )
        )
    return cards


def _save_labels(study: Study, rows: Sequence[GlassForm]) -> None:
    for row in rows:
        row.image.extra.pop(GLASS, None)
        if label := row.cleaned_data["label"]:
            row.image.extra[GLASS] = label
    images_update(study=study, images=[row.image for row in rows], fields=["extra"])


@for_drafts
def scans(request: HttpRequest, study: Study) -> HttpResponse:
    cards = _cards(request, study)
    for card in cards:
        if card.rename.is_valid():
            with errors_shown(card.rename, "name"):
                new = identifier(card.rename.cleaned_data["name"], "scan")
                scans_rename(study=study, old=card.name, new=new)
                return saved(request)
        if posted(request, "remove") and request.POST.get("scan") == card.name:
            if not outdated(request, card.held):
                gone = scans_remove(study=study, name=card.name)
                messages.success(request, f"{counted(gone, 'picture')} removed.")
            return redirect("edit_scans", study.slug)
    if request.POST.get("scan") not in (None, *(card.name for card in cards)):
        messages.error(request, f"That scan has been renamed or removed {CHANGED}.")
        return redirect("edit_scans", study.slug)

    # Nobody practises on glass.
    tests = study.images.filter(practice=False, withdrawn=False)
    page = Paginator(tests, ROWS_A_PAGE).get_page(request.GET.get("page"))
    data = posted(request, "labels")
    # One that was shown here may have moved to another page since.
    shown = numbers(name.removeprefix("glass-").removesuffix("-label") for name in data or ())
    has_glass = any(condition.glass for condition in study.protocol.conditions)
    listed = shown | {image.pk for image in page if has_glass}
    rows = [GlassForm(data, image) for image in tests.filter(pk__in=listed)]
    if data and not any(row.errors for row in rows):
        _save_labels(study, [row for row in rows if row.is_bound])
        return saved(request)
    return setup_page(
        request,
        study,
        "scans",
        "scans",
        cards=cards,
        accepted=ACCEPT_UPLOADS,
        has_glass=has_glass,
        page=page,
        rows=rows,
        label_errors=dict.fromkeys(error for row in rows for error in row.non_field_errors()),
    )
