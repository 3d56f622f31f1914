"""The set-up pages, worked as an owner would. The page is signed in."""

from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect

from tests.browser.steps import press


def sign_in_an_owner(page, url):
    """A new account called "owner", who agrees to whatever a page asks them to confirm."""
    client = Client()
    client.force_login(User.objects.create_user("owner"))
    cookies = [{"name": n, "value": c.value, "url": url} for n, c in client.cookies.items()]
    page.context.add_cookies(cookies)
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def go_to(page, part):
    page.get_by_role("navigation", name="Study").get_by_role("link", name="Set-up").click()
    page.get_by_role("navigation", name="Set-up").get_by_role("link", name=part, exact=True).click()


def open_more(page, part):
    """From a simple draft, whose menu does not have that part."""
    go_to(page, "Design")
    page.get_by_text("More designs: other conditions").click()
    page.get_by_role("link", name=part, exact=True).click()


def go_to_more(page, part):
    page.get_by_role("navigation", name="More designs").get_by_role("link", name=part).click()


def add_row(page, button, name):
    page.wait_for_load_state()
    press(page, button)
    return page.get_by_role("group", name=name, exact=True)


def save(page):
    with page.expect_navigation():
        press(page, "Save")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()


def start_study(page, title, design="Crossover"):
    """Returns its slug."""
    page.goto("/new-study")
    page.get_by_label("Title").fill(title)
    page.get_by_role("radio", name=design).check()
    press(page, "Start the study")
    page.wait_for_url("**/setup/title")
    return page.url.split("/")[-3]


def upload(page, *paths):
    go_to(page, "Images")
    choose_files(page, "Choose files", paths)


def choose_files(page, label, paths):
    page.wait_for_load_state()
    with page.expect_navigation():
        page.get_by_label(label).set_input_files(paths)


def apply_table(page, path):
    page.get_by_text("Fill in cases and pixel sizes from a table").click()
    page.get_by_label("Table of images").set_input_files(path)
    press(page, "Apply the table")
    expect(page.get_by_text("The table was applied")).to_be_visible()


def practise_on(page, name):
    go_to(page, "Images")
    page.get_by_label(f"Practise on {name}").check()
    save(page)


def viewer_of(page):
    page.locator("#slide[data-ready]").wait_for()
    return page.get_by_role("application", name="The slide")


def open_slide(page, name, side_um=None):
    go_to(page, "Images")
    page.get_by_role("link", name=f"Place regions on {name}").click()
    for side in ("Width", "Height") if side_um else ():
        page.get_by_label(f"{side} (µm)").fill(str(side_um))
    return viewer_of(page)


def click_slide(page, slide_size, x, y):
    """On that pixel of the slide, which must be in view whole."""
    viewer = viewer_of(page)
    box, (width, height) = viewer.bounding_box(), slide_size
    scale = min(box["width"] / width, box["height"] / height)
    across, down = (x - width / 2) * scale, (y - height / 2) * scale
    viewer.click(position={"x": box["width"] / 2 + across, "y": box["height"] / 2 + down})


def add_regions(page):
    with page.expect_navigation():
        press(page, "Add")


def wait_for_cutting(page):
    expect(page.get_by_text("Being cut")).to_have_count(0)


def place_by_hand(page, slide_size, x, y):
    page.get_by_label("By hand").check()
    click_slide(page, slide_size, x, y)
    add_regions(page)


def place_at_random(page, count, seed):
    page.get_by_label("At random in tissue").check()
    page.get_by_label("How many").fill(str(count))
    page.get_by_label("Seed").fill(str(seed))
    add_regions(page)


def use_proposals(page, table, thresholds="0.95, 0.9, 0.85, 0.6, 0.35"):
    go_to(page, "AI")
    page.get_by_label("Proposals from your own model").check()
    page.get_by_label("Files of proposals", exact=True).set_input_files(table)
    page.get_by_label("Thresholds", exact=True).fill(thresholds)
    press(page, "Save")
    press(page, "Keep the proposals")
    expect(page.get_by_text("Saved. The study has")).to_be_visible()


def use_starter_model(page):
    go_to(page, "AI")
    page.get_by_label("The starter model").check()
    save(page)


def set_wash_out(page, days):
    go_to(page, "Design")
    page.get_by_role("group", name="Stage 2").get_by_label("Wash-out").fill(str(days))
    save(page)


def write_consent(page, text):
    go_to(page, "Consent")
    page.get_by_label("Consent text").fill(text)
    save(page)


def launch(page, work=lambda: None):
    """`work` runs the job, where no worker does."""
    go_to(page, "Check and launch")
    press(page, "Launch the study")
    expect(page.locator("[data-live]").or_(page.get_by_text("Launched on"))).to_be_visible()
    work()
    expect(page.get_by_text("Launched on")).to_be_visible()
