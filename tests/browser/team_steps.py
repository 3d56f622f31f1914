"""The team's pages and a reader's queue, worked as a person would."""

import numpy as np
from playwright.sync_api import expect

from studyapp.drawing.field import draw_field
from studyapp.drawing.look import MPP, case_look
from studyapp.drawing.lookalikes import LOOKALIKES
from studyapp.drawing.mitoses import MITOSES
from studyapp.models import Ask
from studyapp.setup.services.study_create import study_create
from tests.browser.room import until
from tests.browser.steps import press
from tests.support import write_csv, write_study

SIDE = 448
JOB_MS = 600_000


def drawn_study(folder, numbers, demo_source="", **settings):
    """A case for each number: a small field, crowded with mitoses and their look-alikes."""
    path = write_study(folder, images=0, stages=[{"name": "Alone"}], notice="Drawn", **settings)
    truth = []
    for number in numbers:
        rng = np.random.default_rng(number)
        kinds = [*rng.choice([*MITOSES], 4).tolist(), *rng.choice([*LOOKALIKES], 4).tolist()]
        field = draw_field(rng, case_look(rng, number), SIDE, kinds)
        field.image.save(folder / f"{number}.png")
        truth += [(f"{number}.png", cell.x, cell.y) for cell in field.figures if cell.is_mitosis]
    images = [(f"{number}.png", f"drawn-{number}", MPP) for number in numbers]
    write_csv(folder / "images.csv", "image,case,mpp", images)
    write_csv(folder / "truth.csv", "image,x,y", truth)
    return study_create(path=path, demo_source=demo_source)


def request_training(page):
    page.get_by_role("link", name="Team", exact=True).click()
    press(page, "Train the team")


def wait_for_jobs(page):
    """The page follows them by itself."""
    expect(page.locator("[data-live]")).to_have_count(0, timeout=JOB_MS)
    page.wait_for_load_state()
    assert page.locator(".note.error").all_inner_texts() == []


def fill_routed_stage(page, images_of, capacities):
    page.get_by_role("link", name="Route new images").click()
    page.get_by_label("Take the images of").select_option(str(images_of.pk))
    for code, capacity in capacities.items():
        page.get_by_label(code, exact=True).fill(str(capacity))
    if (even_so := page.get_by_label("even so")).count():
        even_so.check()


def open_queue(page, link):
    page.goto(link)
    press(page, "Open the study")
    page.get_by_label("I agree to take part").check()
    press(page, "Continue")


def cell_on_screen(page):
    expect(page.locator("#yes")).to_have_attribute("aria-disabled", "false")
    return Ask.objects.get(token=page.locator("#viewer").get_attribute("data-cell"))


def decide(page, answer_for):
    ask = cell_on_screen(page)
    page.keyboard.press("y" if answer_for(ask) else "n")
    return ask


def clear_queue(page, answer_for):
    cleared, ready = page.get_by_text("Your queue is clear"), page.locator("#yes")
    while until(page, lambda: cleared.is_visible() or ready.is_enabled()) and ready.is_enabled():
        decide(page, answer_for)
    expect(cleared).to_be_visible()
