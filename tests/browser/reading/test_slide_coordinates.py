"""A cell is found on the screen by its looks, as another library reads it from the slide."""

import shutil

import numpy as np
import openslide
import pytest
import tifffile

from studyapp.domain.orientation import View
from tests.browser.reading.test_blinding import wire  # noqa: F401
from tests.browser.room import COME_TO_REST, near, points_of, sign_in
from tests.browser.slide_screens import find_on_screen, seated, study_of, turned
from tests.shared_data import shared_data

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("transactional_db")]

SIZE, MPP = (2220, 2967), 0.499
# In the epidermis. The patch around it lies on four of the slide's tiles of 240 px.
SPOT, REACH = (1190, 1925), 32
# Its name here, and what the three files hold: scanner, name, user, date, DICOM IDs and OME.
TAGS = ["skin.", "1.dcm", "CPAPERIOCS", "CMU-1", "b414003d", "20091229", "1.2.826.0", "<OME"]
WINDOWS = [{"width": 1011, "height": 655}, {"width": 853, "height": 701}]


def skin():
    with openslide.OpenSlide(shared_data("images/wsi/CMU-1-Small-Region.svs")) as slide:
        return np.asarray(slide.read_region((0, 0), 0, SIZE).convert("RGB"))


def aperio(folder):
    return shutil.copy(shared_data("images/wsi/CMU-1-Small-Region.svs"), folder / "skin.svs").name


def dicom(folder):
    shutil.copytree(shared_data("images/wsi/cmu-1-dicom"), folder / "skin")
    return "skin/1.dcm"


def ome_tiff(folder):
    pixels, sizes = skin(), {"PhysicalSizeX": MPP, "PhysicalSizeY": MPP}
    options = {"tile": (256, 256), "compression": "zlib", "compressionargs": {"level": 1}}
    with tifffile.TiffWriter(folder / "skin.ome.tif", ome=True) as tiff:
        tiff.write(pixels, subifds=1, metadata=sizes, **options)
        tiff.write(pixels[2::4, 2::4], subfiletype=1, **options)
    return "skin.ome.tif"


# The browser does the turning, whatever the file's format.
@pytest.mark.parametrize(
    ("write", "ratio", "orientations"),
    [(aperio, 1.5, range(8)), (dicom, 1, (3, 4, 5)), (ome_tiff, 2, (0, 1, 7))],
)
def test_a_click_on_a_cell_is_stored_on_it_in_every_orientation(
    tmp_path,
    room_for,
    live_server,
    wire,  # noqa: F811
    write,
    ratio,
    orientations,
):
    study = study_of(tmp_path, write(tmp_path))
    x, y = SPOT
    patch = skin()[y - REACH : y + REACH, x - REACH : x + REACH]
    readers = [seated(study, orientation) for orientation in orientations]
    room = room_for(readers[0], device_scale_factor=ratio, viewport=WINDOWS[0])

    for orientation, reader in zip(orientations, readers, strict=True):
        sign_in(room.page.context, reader, live_server.url)
        room.reader = reader
        room.open()
        view = View(*SIZE, orientation)
        start = room.screen_point(*view.view_from_image(*SPOT), view.size)  # Only to steer by.
        room.page.mouse.move(start[0] + 3, start[1] - 2)
        power, key = (40, "Digit4") if orientation % 3 else (20, "Digit3")
        room.press(f"Shift+{key}")
        room.page.evaluate(COME_TO_REST)
        room.drag(start, (300.5, 250.25))
        if (orientation + 2 * ratio) % 2:
            room.page.set_viewport_size(WINDOWS[room.page.viewport_size == WINDOWS[0]])

        place, match, tint = find_on_screen(room.page, turned(patch, orientation), MPP * power / 10)
        assert match > 0.93, f"the cell is not on screen in orientation {orientation}"
        assert np.abs(tint).max() < 2
        assert np.hypot(*np.subtract(place, start)) > 50, "it was not panned"
        room.click(*place)
        room.next()
        reading = room.completed()
        assert (reading.orientation, points_of(reading)) == (orientation, near(SPOT))

    assert sum(sent.path.startswith("/read/image/") for sent in wire) >= len(readers)
    assert [(sent.path, tag) for sent in wire for tag in TAGS if tag.encode() in sent.body] == []
