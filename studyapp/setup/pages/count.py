"""The editor for how a case's count is scaled and graded, and for where readers count."""

import re
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from studyapp.domain.count import Count
from studyapp.domain.count_presets import CONFIRM_PRESET, PRESETS
from studyapp.domain.grading import CutOff
from studyapp.models import Study
from studyapp.setup.pages.common import errors_shown, for_drafts, posted, saved, setup_page
from studyapp.setup.pages.fields import NumberField
from studyapp.setup.selectors.case_grades import case_grades
from studyapp.setup.services.draft_design import design_edit
from studyapp.studies.pages.paging import searched_page
from studyapp.studies.pages.stale_forms import EditForm

_OWN = "own"
_TYPED = ("area_mm2", "cut_offs", "grades")


class CountFields(EditForm):
    """The fields of [count], which `setup/count_fields.html` shows."""

    preset = forms.ChoiceField(
        label="Grades",
        required=False,
        choices=[
            ("", "None: counts stand as they are"),
            ("Presets, by mitotic count", [(name, one.title) for name, one in PRESETS.items()]),
            (_OWN, "My own area and cut-offs"),
        ],
    )
    area_mm2 = NumberField(
        label="Reference area (mm²)",
        unit="mm[²2]",
        required=False,
        help_text="Each case's count is scaled to this area. Leave it empty to scale nothing.",
    )
    cut_offs = forms.CharField(
        label="Cut-offs",
        required=False,
        max_length=200,
        help_text="Where each higher grade starts: 7 means “at least 7”, and > 20 “more than 20”. "
        "Put a semicolon between several.",
    )
    grades = forms.CharField(
        label="Names of the grades",
        required=False,
        max_length=2000,
        help_text="From the lowest, such as low; high. Left empty, they are 1, 2, 3 and so on.",
    )
    presets, caution = PRESETS, CONFIRM_PRESET

    # Who places the area, and its shape. Only a draft's form can change them.
    placing: dict[str, str] = {}

    def start_from(self, count: Count | None) -> None:
        if count is None:
            return
        self.placing = count.model_dump(include={"placed_by", "shape"})
        self.initial = {
            "preset": count.preset or _OWN,
            "area_mm2": count.area_mm2 and f"{count.area_mm2:.12g}",
            "cut_offs": "; ".join(str(cut_off).removeprefix("≥ ") for cut_off in count.cut_offs),
            "grades": "; ".join(count.grades),
        }

    def clean_cut_offs(self) -> list[float | str]:
        text = self.cleaned_data["cut_offs"]
        if ";" not in text and (found := re.search(r"(\d+),(\d+)", text)):
            raise forms.ValidationError(
                f"{found[0]} may be one cut-off or two. Write {found[1]}.{found[2]} or "
                f"{found[1]}; {found[2]}."
            )
        try:
            return [CutOff.parse(part.replace(",", ".")).in_a_file for part in _listed(text)]
        except ValueError:
            raise forms.ValidationError("Give numbers, such as 7, or 2; > 20.") from None

    def clean_grades(self) -> list[str]:
        return _listed(self.cleaned_data["grades"])

    def clean(self) -> None:
        """What was typed does not matter, even if faulty, once it is hidden."""
        if self.cleaned_data.get("preset") != _OWN:
            for name in _TYPED:
                self.errors.pop(name, None)

    def count(self) -> dict[str, Any] | None:
        if (chosen := self.cleaned_data["preset"]) == _OWN:
            return {name: self.cleaned_data[name] for name in _TYPED} | self.placing
        return {"preset": chosen} | self.placing if chosen else None


class CountForm(CountFields):
    placed_by = forms.ChoiceField(
        label="Readers count",
        required=False,
        choices=[
            ("", "In all of each image"),
            ("reader", "In an area that they place"),
            ("ai", "In the AI's densest area"),
        ],
        help_text="The area has the size that is set above. A condition can have its own AI "
        "suggest or fix it.",
    )
    shape = forms.ChoiceField(
        label="Shape of the area",
        required=False,
        choices=[("rectangle", "Rectangle, 4 to 3"), ("circle", "Circle")],
    )

    def __init__(self, data: Any, count: Count | None) -> None:
        super().__init__(data, initial={})
        self.start_from(count)
        self.initial = {**self.initial, "shape": "rectangle", **self.placing}

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        chosen = {name: data[name] for name in ("placed_by", "shape") if data.get(name)}
        self.placing = chosen if data.get("placed_by") else {}
        if self.placing and data.get("preset") == "":
            self.add_error("preset", "An area needs a size. Choose a preset, or give your own.")


def _listed(text: str) -> list[str]:
    """Split at semicolons, or at commas if there are none."""
    return [part.strip() for part in text.split(";" if ";" in text else ",") if part.strip()]


@for_drafts
def count(request: HttpRequest, study: Study) -> HttpResponse:
    form = CountForm(posted(request), study.protocol.count)
    if form.is_valid():
        with errors_shown(form):
            design_edit(study=study, changes={"count": form.count()})
            return saved(request)
    slides = (rows.filter(is_slide=True) for rows in (study.images, study.materials))
    asks_where = bool(form["placed_by"].value()) or any(rows.exists() for rows in slides)
    page = searched_page(request, (graded := case_grades(study)).cases, lambda row: [row.case])
    context = {"form": form, "graded": graded, "page": page, "asks_where": asks_where}
    return setup_page(request, study, "count", "count", **context)
