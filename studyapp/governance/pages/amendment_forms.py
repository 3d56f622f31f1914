"""A form for each kind of amendment. The prefix of each is also its button's value."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from studyapp.domain.count import COUNT
from studyapp.domain.wording import counted
from studyapp.governance.services.amendments import consent_revise, image_withdraw
from studyapp.governance.services.corrections import (
    count_correct,
    pixel_size_correct,
    text_correct,
    wash_out_correct,
)
from studyapp.models import Amendment, Study
from studyapp.reading.selectors.consent import current_consent
from studyapp.setup.pages.count import CountFields
from studyapp.setup.pages.fields import PixelSizeField, ProseField
from studyapp.studies.pages.long_select import LongSelect
from studyapp.studies.pages.stale_forms import CHANGED, EditForm
from studyapp.studies.selectors.amendments import changes_since_launch
from studyapp.studies.services.reasons import MAX_REASON_LENGTH

Kind = Amendment.Kind
_CHOOSE = ("", "Choose…")
_GONE = {"invalid_choice": f"What you chose has been amended {CHANGED}. Choose again."}


def _one_of(label: str, choices: Iterable[Any]) -> forms.ChoiceField:
    every = [_CHOOSE, *choices]
    return forms.ChoiceField(label=label, choices=every, error_messages=_GONE, widget=LongSelect)


class AmendmentForm(EditForm):
    summary: str
    about: str
    button = "Record the correction"

    def __init__(self, study: Study, posted: QueryDict | None) -> None:
        self.study = study
        sent = posted if posted and posted.get("amend") == self.prefix else None
        super().__init__(sent, initial={})
        self.fields |= self.own_fields()
        self.fields["reason"] = forms.CharField(max_length=MAX_REASON_LENGTH)

    @property
    def is_offered(self) -> bool:
        return True

    def own_fields(self) -> dict[str, forms.Field]:
        raise NotImplementedError

    def record(self, **signed: Any) -> None:
        """`signed` is the study, the reason, who and when."""
        raise NotImplementedError


class WithdrawForm(AmendmentForm):
    prefix, summary, button = "image", "Withdraw an image", "Withdraw the image"
    about = "Nobody will be shown it again, and it leaves every score. Its events stay in the log."

    def own_fields(self) -> dict[str, forms.Field]:
        names = self.study.images.filter(withdrawn=False).values_list("name", "name")
        return {"name": _one_of("Image", names)}

    def record(self, **signed: Any) -> None:
        image_withdraw(name=self.cleaned_data["name"], **signed)


class ConsentForm(AmendmentForm):
    prefix, summary, button = "consent", "Revise the consent", "Put the new text in force"
    about = "Readers who have reading left to do are asked again before they go on."

    def own_fields(self) -> dict[str, forms.Field]:
        now = current_consent(self.study).text
        return {"text": ProseField(label="Consent text", rows=10, max_length=50_000, initial=now)}

    def record(self, **signed: Any) -> None:
        consent_revise(text=self.cleaned_data["text"], **signed)


class _NumberForm(AmendmentForm):
    """Corrects a number. Its field starts empty, since the old value depends on a choice."""

    def in_force(self) -> object:
        raise NotImplementedError

    def replaces(self) -> dict[str, tuple[object, str]]:
        alike = [one for one in changes_since_launch(self.study) if one.kind == self.prefix]
        newest = f" The newest amendment: {alike[-1].what}." if alike else ""
        return {"value": (self.in_force(), f"The value in force has changed {CHANGED}.{newest}")}


class PixelSizeForm(_NumberForm):
    prefix, summary = Kind.PIXEL_SIZE.value, "Correct a pixel size"
    about = (
        "Marks and truth stay on their pixels, and every reading is scored again at the new size. "
        "A detector makes its proposals again, unless readers have already met them. A team that "
        "learnt from these images is retired, and a new one trained."
    )

    def own_fields(self) -> dict[str, forms.Field]:
        images = list(self.study.images.values_list("name", "case", "mpp"))
        sizes = Counter(mpp for *_, mpp in images)
        cases = Counter((case, mpp) for _, case, mpp in images)
        self.names: dict[str, list[str]] = {}
        choices: dict[str, dict[str, str]] = {"By size": {}, "By case": {}, "One image": {}}
        for name, case, mpp in images:
            for group, key, label, count in (
                ("By size", f"size:{mpp}", f"All {counted(sizes[mpp], 'image')}", sizes[mpp]),
                ("By case", f"case:{mpp}:{case}", f"All of {case}", cases[case, mpp]),
                ("One image", f"image:{name}", name, 0),
            ):
                if count != 1:
                    choices[group][key] = f"{label} at {mpp:g} µm"
                    self.names.setdefault(key, []).append(name)
        groups = [(group, [*options.items()]) for group, options in choices.items() if options]
        return {
            "where": _one_of("Images", groups),
            "value": PixelSizeField("Their true pixel size (µm)"),
        }

    def in_force(self) -> object:
        return list(self.study.images.values_list("name", "mpp"))

    def record(self, **signed: Any) -> None:
        data = self.cleaned_data
        pixel_size_correct(names=self.names[data["where"]], mpp=data["value"], **signed)


class WashOutForm(_NumberForm):
    prefix, summary = Kind.WASH_OUT.value, "Correct a wash-out"
    about = (
        "It holds at once for every reader who has not started that stage, counted from the end "
        "of their last. Those with an address are mailed when it opens for them."
    )

    @property
    def is_offered(self) -> bool:
        return len(self.study.protocol.stages) > 1 and not self.study.is_closed

    def own_fields(self) -> dict[str, forms.Field]:
        protocol = self.study.protocol
        stages = [
            (n, f"{protocol.stage_title(n)} (now {protocol.stage(n).wash_out_days:g} days)")
            for n in protocol.stage_numbers[1:]
        ]
        return {
            "where": forms.TypedChoiceField(label="Before", choices=stages, coerce=int),
            "value": forms.FloatField(label="Days", min_value=0, max_value=3650),
        }

    def in_force(self) -> object:
        return [stage.wash_out_days for stage in self.study.protocol.stages]

    def record(self, **signed: Any) -> None:
        data = self.cleaned_data
        wash_out_correct(stage=data["where"], days=data["value"], **signed)


class GradesForm(AmendmentForm, CountFields):
    prefix, summary, button = Kind.COUNT.value, "Change the grades", "Record the change"
    about = (
        "Every count is scaled and graded again. Choose cut-offs for a clinical reason, not by the "
        "results: the report says how many readings had been made by then."
    )

    @property
    def is_offered(self) -> bool:
        return COUNT in self.study.protocol.question_kinds

    def own_fields(self) -> dict[str, forms.Field]:
        self.start_from(self.study.protocol.count)
        return {}

    def record(self, **signed: Any) -> None:
        count_correct(count=self.count(), **signed)


class _TextForm(AmendmentForm):
    def record(self, **signed: Any) -> None:
        text_correct(kind=str(self.prefix), value=self.cleaned_data["value"], **signed)


class TitleForm(_TextForm):
    prefix, summary = Kind.TITLE.value, "Correct the title"
    about = "Pages, mail and reports take the new one. The study's address and its links stay."

    def own_fields(self) -> dict[str, forms.Field]:
        now = self.study.protocol.title
        return {"value": forms.CharField(label="Title", max_length=200, initial=now)}


class ContactForm(_TextForm):
    prefix, summary = Kind.CONTACT.value, "Correct the contact"
    about = "It stands at the foot of readers' pages, and in their mail."

    def own_fields(self) -> dict[str, forms.Field]:
        now, label = self.study.protocol.contact, "Whom readers can ask"
        return {"value": forms.CharField(label=label, max_length=500, required=False, initial=now)}


class InstructionsForm(_TextForm):
    prefix, summary = Kind.INSTRUCTIONS.value, "Correct the instructions"
    about = (
        "Readers see them before their next stage, and in the reading room's help. Nobody is "
        "interrupted, so tell those in the middle of a stage yourself."
    )

    @property
    def is_offered(self) -> bool:
        return not self.study.is_closed

    def own_fields(self) -> dict[str, forms.Field]:
        now = self.study.protocol.target.instructions
        return {"value": ProseField(label="Instructions", rows=6, max_length=50_000, initial=now)}


def amendment_forms(study: Study, posted: QueryDict | None = None) -> list[AmendmentForm]:
    kinds = WithdrawForm, ConsentForm, PixelSizeForm, WashOutForm, GradesForm, TitleForm
    every = [kind(study, posted) for kind in (*kinds, ContactForm, InstructionsForm)]
    return [form for form in every if form.is_offered or form.is_bound]
