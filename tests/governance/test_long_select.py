import pytest
from django import forms
from pytest_django.asserts import assertHTMLEqual

from studyapp.studies.pages.long_select import LongSelect


@pytest.mark.parametrize("chosen", [None, 'b"><script>'])
def test_a_long_list_is_what_django_would_draw(chosen):
    choices = [("", "Choose…"), ("a", "A & B"), ('<"group">', [('b"><script>', "<i>")])]
    ours, djangos = (
        kind(choices=choices).render("image", chosen, {"id": "x", "required": True})
        for kind in (LongSelect, forms.Select)
    )
    assertHTMLEqual(ours, djangos)
