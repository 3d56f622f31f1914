from io import BytesIO

import numpy as np
import pytest
from PIL import Image as Picture
from playwright.sync_api import expect

from studyapp.models import Image, Material, Study, Upload
from studyapp.studies.services import upload_parts
from tests.browser import setup_steps as steps
from tests.browser.steps import inspect, press
from tests.imaging.files import noise, write_huge_slide
from tests.setup.pages import picture
from tests.shared_data import shared_data
from tests.support import run_open_jobs, write_csv
from tests.waiting import wait_for

TITLE = "Mitoses <b>with</b> AI"
SKIN = (2220, 2967)


@pytest.fixture
def page(page, live_server, transactional_db):
    """An owner's, in a new crossover draft."""
    steps.sign_in_an_owner(page, live_server.url)
    steps.start_study(page, TITLE)
    return page


@pytest.mark.slow
def test_a_region_lies_where_the_slide_was_clicked_and_a_broken_slide_is_named(page):
    broken, skin = (
        shared_data(f"images/wsi/{n}") for n in ("unreadable.svs", "CMU-1-Small-Region.svs")
    )
    steps.upload(page, skin, broken)
    expect(page.get_by_role("alert")).to_contain_text("unreadable.svs: the pixels at")
    inspect(page, TITLE)

    steps.open_slide(page, skin.name, side_um=150)
    steps.place_by_hand(page, SKIN, 1100, 1000)
    expect(page.get_by_text("Being cut")).to_be_visible()
    inspect(page, TITLE)
    page.get_by_label("Centre x").fill("7")
    run_open_jobs()
    steps.wait_for_cutting(page)
    expect(page.get_by_label("Centre x")).to_have_value("7")  # The page was not loaded again.
    by_hand = Image.objects.get()
    assert (by_hand.width, by_hand.height, by_hand.mpp) == (301, 301, 0.499)
    centre = [int(by_hand.extra[f"slide_{axis}"]) + 150 for axis in "xy"]
    assert np.allclose(centre, (1100, 1000), atol=8)  # A pixel of the screen is 7 of the slide.
    steps.viewer_of(page)
    inspect(page, TITLE)

    steps.practise_on(page, by_hand.name)
    steps.go_to(page, "Check and launch")
    expect(page.get_by_text("Every image is for practice")).to_be_visible()
    inspect(page, TITLE)
    page.get_by_role("listitem").filter(has_text="no consent text").get_by_role("link").click()
    expect(page.get_by_label("Consent text")).to_be_visible()


def test_an_upload_goes_on_after_a_dropped_connection_and_after_a_reload(
    page, tmp_path, monkeypatch
):
    monkeypatch.setattr(upload_parts, "PART_BYTES", 4000)
    path, offsets = picture(tmp_path / "field.png"), []

    def unreliable(route):
        offsets.append(int(route.request.url.split("=")[1]))
        if len(offsets) == 2:
            route.fetch()  # It arrives, but its answer is lost.
        route.abort() if len(offsets) == 2 or (
            offsets[-1] == 12_000 and down
        ) else route.continue_()

    down = True
    page.route("**/uploads/*?offset=*", unreliable)
    steps.go_to(page, "Images")
    page.wait_for_load_state()
    page.get_by_label("Choose files").set_input_files(path)
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "12000")
    expect(page.get_by_text("No connection")).to_be_visible()
    page.reload()
    expect(page.get_by_text("field.png stopped at 6")).to_be_visible()

    down = False
    steps.upload(page, path)
    assert [offset for offset in offsets if offset != 12_000] == [0, 4000, 4000, 8000, 16_000]
    assert np.array_equal(Picture.open(Image.objects.get().master_path), noise(96, 64))
    assert not Upload.objects.exists()


@pytest.mark.slow
def test_a_slide_of_ten_gigapixels_opens_pans_and_is_cut_by_keyboard(page, tmp_path):
    # One green tile, which is only there at full size. Its middle is at (80128, 20224).
    steps.upload(page, write_huge_slide(tmp_path / "huge.tiff", marked=[(80_128, 20_224)]))
    assert Material.objects.values_list("width", "height", "mpp").get() == (100_000, 100_000, 0.25)
    viewer = steps.open_slide(page, "huge.tiff", side_um=50)

    def middle_turns(colour):
        def is_there():
            shot = Picture.open(BytesIO(viewer.screenshot())).convert("RGB")
            middle = shot.getpixel((shot.width // 2 + 30, shot.height // 2 + 30))
            return np.allclose(middle, colour, atol=6)

        wait_for(is_there)

    middle_turns((200, 120, 180))
    page.get_by_label("Centre x").fill("80128")
    page.get_by_label("Centre y").fill("20224")
    press(page, "To the frame")
    middle_turns((0, 200, 0))
    box = viewer.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 620, box["y"] + 200, steps=3)
    page.mouse.up()
    middle_turns((200, 120, 180))

    viewer.press("Shift+ArrowDown")
    with page.expect_navigation():
        viewer.press("Enter")
    run_open_jobs()
    image = Image.objects.get()
    assert image.extra["slide_x"] == "80028" and 20_124 < int(image.extra["slide_y"]) < 20_140
    assert np.unique(
        np.asarray(Picture.open(image.master_path)).reshape(-1, 3), axis=0
    ).tolist() == [[0, 200, 0]]
    expect(steps.viewer_of(page)).to_be_focused()
    middle_turns((0, 200, 0))


@pytest.mark.slow
def test_rows_are_added_moved_and_removed_and_the_result_is_previewed(page, tmp_path):
    steps.go_to(page, "Questions")
    press(page, "Add a question")
    new = page.get_by_role("group", name="Question 4")
    new.get_by_label("Question", exact=True).fill("Your usual scanner")
    new.get_by_label("Answer", exact=True).select_option("choice")
    new.get_by_role("button", name="Move up").click()
    page.get_by_role("group", name="Question 4").get_by_role("button", name="Remove").click()
    press(page, "Save")
    moved = page.get_by_role("group", name="Question 3")
    expect(moved).to_contain_text("Give the choices")
    inspect(page, TITLE)
    moved.get_by_label("Choices").fill("Aperio\nHamamatsu")
    steps.save(page)
    names = [question.name for question in Study.objects.get().protocol.questions]
    assert names == ["experience", "institution", "your_usual_scanner"]

    steps.upload(page, *(picture(tmp_path / f"{n}.png", seed=n) for n in (1, 2)))
    write_csv(tmp_path / "ai.csv", "image,x,y", [("1.png", 5, 5)])
    steps.use_proposals(page, tmp_path / "ai.csv", thresholds="")
    steps.write_consent(page, "Please take part.")
    steps.go_to(page, "Check and launch")
    with page.expect_popup() as opened:
        press(page, "Preview in a new tab")
    preview = opened.value
    press(preview, "Start the preview")
    preview.get_by_label("I agree to take part").check()
    press(preview, "Continue")
    expect(preview.get_by_label("Hamamatsu")).to_be_visible()
    expect(preview.get_by_text("Preview: nothing is kept")).to_be_visible()
