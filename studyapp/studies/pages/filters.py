"""Template filters."""

from datetime import datetime

from django import template
from django.utils.html import format_html

from studyapp.domain.counting_area import Area
from studyapp.formats.readable import FORMAT_NAMES, POINT_SUFFIXES
from studyapp.imaging.pixels import data_url
from studyapp.models import Image, MailPause, Study
from studyapp.studies.pages.long_select import options_of
from studyapp.studies.pages.stale_forms import shown_input
from studyapp.studies.pages.tabs import study_tabs
from studyapp.studies.selectors.prepared import Prepared, Slot

register = template.Library()

_MAIL_PAUSE = Prepared(MailPause.objects.order_by("id"))
_DAMAGED = Prepared(
    Image.objects.filter(study=Slot("study"), damaged=True, withdrawn=False).values_list("name")
)


@register.simple_tag
def point_formats() -> str:
    return FORMAT_NAMES


@register.simple_tag
def point_suffixes() -> str:
    """For the `accept` of a file picker."""
    return ",".join(POINT_SUFFIXES)


@register.filter
def percent(rate: object) -> str:
    """A rate in per cent, or a dash where it is undefined."""
    return f"{rate:.0%}" if isinstance(rate, int | float) else "–"


@register.filter
def moment(when: datetime) -> str:
    """A time in UTC, which the page's script turns into the visitor's own."""
    text = f"{when.day} {when:%b %Y, %H:%M} UTC"
    return format_html('<time datetime="{}">{}</time>', when.isoformat(timespec="seconds"), text)


@register.filter
def times(value: float, factor: float) -> float:
    return round(value * factor, 2)


@register.filter
def label_px(image: Image | Area) -> int:
    """A font size, in the image's pixels, that can be read when the whole image fits a page."""
    return round(max(image.width / 60, image.height / 36))


@register.filter
def jpeg_url(jpeg: bytes) -> str:
    return data_url("jpeg", jpeg)


@register.simple_tag
def mail_pause() -> MailPause | None:
    return _MAIL_PAUSE.first()


@register.filter
def damaged_slides(study: Study) -> list[str]:
    return [name for (name,) in _DAMAGED.all(study=study.pk)]


register.filter("tabs_for", study_tabs)
register.filter("options", options_of)
register.filter("shown", shown_input)
