"""A list to choose from that may have thousands of entries."""

from collections.abc import Iterable
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe


class LongSelect(forms.Select):
    """Django's own renders a template for each option, which takes thirty times as long."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        given = flatatt(self.build_attrs(self.attrs, attrs) | {"name": name})
        return format_html("<select{}>{}</select>", given, options_of(self.choices, value or ""))


def options_of(choices: Iterable[tuple[Any, Any]], chosen: str = "") -> SafeString:
    return mark_safe(_options(choices, chosen))


def _options(choices: Iterable[tuple[Any, Any]], chosen: str) -> str:
    return "".join(
        f'<option value="{escape(key)}"{" selected" * (key == chosen)}>{escape(label)}</option>'
        if isinstance(label, str)
        else f'<optgroup label="{escape(key)}">{_options(label, chosen)}</optgroup>'
        for key, label in choices
    )
