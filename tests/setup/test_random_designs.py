"""Edits drawn at random from what the pages offer."""

from random import Random

import pytest
from django import forms

from tests.databases import on_each_in_turn
from tests.setup.pages import Owner
from tests.setup.test_more_designs import is_saved

ROUNDS = 4
TYPED = ["", "", "2", "12", "b", "boxes", "aided", "count", "1\n2"]


def random_change(page, random):
    """Another value for one field of the page, as a browser would send it."""
    lists = [page.context[key] for key in ("rows", "stages", "arms") if key in page.context]
    every_form = [page.context["form"], *(row for rows in lists for row in rows)]
    field = random.choice(
        [f for form in every_form for f in form if f.name not in ("shown", "was", "ORDER")]
    )
    name, kind = field.html_name, field.field
    if select := getattr(kind.widget, "select", None):
        return {
            f"{name}_{n}": random.choice(select.choices)[0] for n in range(random.randint(1, 4))
        }
    if isinstance(kind, forms.BooleanField):
        return {name: None if field.value() else "on"}
    if isinstance(kind, forms.ChoiceField):
        return {name: random.choice(field.subwidgets).data["value"]}
    return {name: random.choice(TYPED)}


@pytest.mark.slow
@pytest.mark.parametrize("template", on_each_in_turn(["help_levels", "time_pressure", "scanners"]))
def test_an_edit_is_saved_for_good_or_refused_whole_and_the_ai_can_always_go(account, template):
    owner, random = Owner.starting(account, template), Random(template)
    for _ in range(ROUNDS):
        name = random.choice(["edit_design", "edit_design", "edit_conditions", "edit_answers"])
        page, before = owner.get(name), owner.study.protocol_data
        changes = random_change(page, random) | random_change(page, random)
        if is_saved(sent := owner.edit(name, changes=changes)):
            before = owner.study.protocol_data
            assert is_saved(owner.edit(name)), changes
        else:
            says_why = "errorlist" in sent.text or " fault" in sent.text
            assert (sent.status_code, says_why) == (400, True), changes
        assert owner.study.protocol_data == before, changes
    assert owner.get("setup").status_code == 200
    assert is_saved(owner.edit("edit_ai", source="none"))
