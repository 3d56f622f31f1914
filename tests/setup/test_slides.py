import zipfile
from io import BytesIO

import numpy as np
import openslide
import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from PIL import Image as Picture

from studyapp.domain.errors import InputError
from studyapp.drawing.field import draw_field
from studyapp.drawing.look import case_look
from studyapp.imaging.pixels import pixel_hash
from studyapp.imaging.tiles import tile_levels
from studyapp.models import Job, Material
from studyapp.setup.selectors.slide_folder import material_path
from studyapp.setup.services.regions import RegionSize
from studyapp.studies.selectors.pixels import exact_pixels
from studyapp.studies.services.pixel_files import loaded_write
from studyapp.vision.manifest import STARTER_MODEL, read_manifest
from tests.databases import on_each_in_turn
from tests.imaging.files import PATIENT, flat, noise, write_aperio, write_leica
from tests.imaging.tile_answers import tile_picture
from tests.setup.pages import fields_of, picture, run_cutting, runs_jobs, text_of
from tests.shared_data import shared_data
from tests.support import make_reader, run_open_jobs


def wsi(name):
    return shared_data(f"images/wsi/{name}")


def tile_of(owner, slide, address):
    return np.asarray(tile_picture(owner.get("slide_tiles", slide.pk, tiles=address)))


@pytest.fixture
def slide(owner, tmp_path):
    """900 × 600 px of noise at 0.252 µm, with a patient's name in its tags and a red label."""
    assert (
        owner.upload(write_aperio(tmp_path / "s.svs", noise(900, 600), label=flat((255, 0, 0))))
        == []
    )
    return owner.study.materials.get()


@pytest.mark.parametrize(
    ("names", "facts"),
    on_each_in_turn(
        [
            (["CMU-1-Small-Region.svs"], (2220, 2967, 0.499)),
            ([f"cmu-1-dicom/{n}.dcm" for n in (3, 1, 4, 2)], (2220, 2967, 0.499)),
            (["tcga-cr-7395-jpeg2000.svs"], (4443, 3567, None)),
            (["boxes.tiff"], (300, 250, None)),
            (["small.svs"], (16, 16, 0.499)),
        ]
    ),
    ids=["aperio", "dicom", "no-pixel-size", "print-resolution", "tiny"],
)
@pytest.mark.slow
def test_each_real_slide_opens_with_its_own_pixels(owner, names, facts):
    assert owner.upload(*map(wsi, names)) == []
    slide = owner.study.materials.get()
    assert (slide.width, slide.height, slide.mpp) == facts
    assert ("gives no pixel size" in owner.get("place_regions", slide.pk).text) == (not slide.mpp)

    owner.edit("place_regions", slide.pk, action="describe", mpp=slide.mpp or 1)
    with openslide.OpenSlide(wsi(names[0])) as original:
        if slide.width == 16:
            assert "larger than the slide, which is 8 × 8 µm" in owner.cut(slide).text
            owner.post("use_whole_slide", slide.pk)
            run_cutting()
            expected = original.read_region((0, 0), 0, (16, 16))
        else:
            side_um = 100 * (slide.mpp or 1)
            owner.cut(slide, width_um=side_um, height_um=side_um)
            corner = slide.width // 2 - 50, slide.height // 2 - 50
            expected = original.read_region(corner, 0, (100, 100))
    cut = np.asarray(Picture.open(owner.study.images.get().master_path), int)
    assert np.abs(cut - expected.convert("RGB")).max() <= 1  # The DICOM copy has an sRGB profile.
    assert tile_of(owner, slide, f"{len(tile_levels(material_path(slide))) - 1}.0.0").size


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unopenable.tiff", "its compression (number 52479) is not supported"),
        ("unreadable.svs", "cannot be read ("),
        ("cmu-1-dicom/2.dcm", "with any files that belong beside it"),
    ],
)
def test_a_broken_slide_is_named_with_its_cause(owner, name, cause):
    (said,) = owner.upload(wsi(name))
    assert said.startswith(f"{wsi(name).name}: ") and cause in said
    assert str(owner.study.folder.parent) not in said
    assert not owner.study.materials.exists()


def test_a_region_by_hand_records_its_place_in_openslides_frame(owner, tmp_path):
    pixels = noise(512, 384)
    path = write_leica(tmp_path / "bounded.scn", [(640, 192, pixels)])
    owner.upload(path)
    slide = owner.study.materials.get()
    owner.edit("place_regions", slide.pk, action="describe", case="P7", mpp=0.25)
    owner.cut(slide, width_um=25, height_um=20, x=300, y=380)

    image = owner.study.images.get()
    assert (image.name, image.case, image.width, image.height) == ("bounded-1.png", "P7", 100, 80)
    assert image.extra == {
        **{"slide": "bounded.scn", "slide_x": "890", "slide_y": "496", "picked_by": "hand"},
        **{"slide_width": "512", "slide_height": "384"},
        **{"slide_bounds_x": "640", "slide_bounds_y": "192"},
        "slide_hash": pixel_hash(Picture.fromarray(pixels)),
    }
    original = openslide.OpenSlide(path).read_region((890, 496), 0, (100, 80)).convert("RGB")
    assert np.array_equal(Picture.open(image.master_path), original)
    assert np.array_equal(original, pixels[304:, 250:350])

    refused = owner.cut(slide, x=399, y=380)
    assert refused.status_code == 400 and "overlaps bounded-1.png" in refused.text
    assert fields_of(refused)["x"] == "399"
    assert owner.cut(slide, x=400, y=380).status_code == 200
    owner.edit("place_regions", slide.pk, action="describe", case="P8", mpp=0.5)
    assert set(owner.study.images.values_list("case", "mpp")) == {("P8", 0.5)}


def place(owner, slide, **form):
    return owner.edit("place_regions", slide.pk, action="add", width_um=30, height_um=30, **form)


def test_a_region_holds_its_place_and_its_slide_until_a_job_has_cut_it(ready, slide):
    page = place(ready, slide, x=100, y=100)
    assert "Being cut" in page.text and page.context["viewer"]["regions"][0]["x"] == 41
    assert "overlaps a region that is being cut" in place(ready, slide, x=150, y=100).text
    place(ready, slide, how="random", count=20, seed=1)
    assert "Regions are still being cut" in ready.get("setup").text
    assert "still being cut" in ready.post("remove_file", slide.pk).text
    assert "still being cut" in ready.post("read_whole", slide=slide.pk).text
    assert ready.study.images.count() == 3

    waiting = ready.get("place_regions", slide.pk)
    run_cutting()
    done = ready.get("place_regions", slide.pk)
    assert "Being cut" not in done.text and "data-live" not in done.text
    assert done.context["outlines"] == waiting.context["outlines"]
    assert ready.study.images.count() == 3 + len(done.context["viewer"]["regions"]) > 10


@runs_jobs
def test_cutting_goes_on_after_a_failure_and_takes_a_case_given_meanwhile(
    owner, slide, monkeypatch
):
    def second_fails(**arguments):
        if owner.study.images.exists():
            raise InputError("The slide is away.")
        Material.objects.update(case="P9")
        return loaded_write(**arguments)

    place(owner, slide, how="random", count=3, seed=1)
    with monkeypatch.context() as patch:
        patch.setattr("studyapp.setup.services.draft_images.loaded_write", second_fails)
        run_open_jobs()
    page = owner.get("place_regions", slide.pk)
    assert "The slide is away." in page.text and "Being cut" not in page.text
    owner.post("retry_job", Job.objects.get().pk)
    run_open_jobs()
    assert "The slide is away." not in owner.get("place_regions", slide.pk).text
    cut = list(owner.study.images.values_list("name", "case"))
    assert cut == [("s-1.png", "P9"), ("s-2.png", "P9"), ("s-3.png", "P9")]


def test_a_seed_gives_the_same_random_regions_again(owner, slide):
    def corners(seed):
        for image in owner.study.images.all():
            owner.post("remove_region", slide.pk, image.position)
        owner.cut(slide, how="random", count=3, seed=seed, width_um=30, height_um=30)
        return [image.extra for image in owner.study.images.all()]

    first = corners(7)
    assert [(e["picked_by"], e["picked_seed"]) for e in first] == [("random", "7")] * 3
    assert corners(7) == first and corners(8)[0]["slide_x"] != first[0]["slide_x"]


@runs_jobs
def test_a_very_large_picture_is_cut_like_a_slide_or_read_whole(owner, tmp_path):
    owner.upload(picture(tmp_path / "strip.png", size=(8200, 64)))
    strip = owner.study.materials.get()
    owner.cut(strip, width_um=16, height_um=16, x=8200)
    cut = Picture.open(owner.study.images.get().master_path)
    assert np.array_equal(cut, noise(8200, 64)[:, -64:])
    assert tile_of(owner, strip, "0.16.0").shape == (64, 8, 3)
    owner.post("read_whole", slide=strip.pk)
    run_open_jobs()
    whole = owner.study.images.get(name="strip.png")
    assert whole.tiles_path and not whole.is_slide
    assert np.array_equal(exact_pixels(whole), noise(8200, 64))


def test_a_region_can_have_the_usual_counting_area_but_not_any_size():
    slide = Material(width=100_000, height=80_000, mpp=0.23)
    assert RegionSize(1778, 1333).on(slide) == (7730, 5796)  # 2.37 mm²
    with pytest.raises(InputError, match="a region can have 80 megapixels"):
        RegionSize(3000, 3000).on(slide)


@runs_jobs
def test_the_detector_picks_the_part_with_the_mitoses(owner, tmp_path):
    random = np.random.default_rng(0)
    field = draw_field(random, case_look(random, 0), 512, ["metaphase"] * 3)
    pixels = flat((245, 245, 245), 1600, 640)
    pixels[64:576, 1024:1536] = field.image
    owner.upload(write_aperio(tmp_path / "drawn.svs", pixels))
    slide = owner.study.materials.get()
    asked = owner.cut(slide, how="hot_spot", count=1, width_um=120, height_um=120)
    assert "Finding hot spots" in asked.text and "still looking" in owner.get("setup").text
    run_open_jobs()

    extra = owner.study.images.get().extra
    assert Job.objects.get().state == "done"
    assert extra["picked_by"] == "hot_spot"
    assert extra["picked_model"] == read_manifest(STARTER_MODEL).sha256
    left, top = int(extra["slide_x"]) - 1024, int(extra["slide_y"]) - 64
    assert sum(0 < m.x - left < 476 and 0 < m.y - top < 476 for m in field.figures) >= 2


@runs_jobs
def test_only_owners_get_tiles_and_no_tag_or_label_leaves(ready, slide, client_of):
    ready.cut(slide, width_um=30, height_um=30)
    study = ready.launch().study
    tile = ready.url("slide_tiles", slide.pk) + "?tiles=0.0.0"
    assert ready.client.get(tile).status_code == 200
    assert client_of(make_reader(study)).get(tile).url.startswith("/login")
    for role in ("analyst", "annotator", None):
        user, client = User.objects.create_user(str(role)), Client()
        if role:
            study.memberships.create(user=user, role=role)
        client.force_login(user)
        assert client.get(tile).status_code == 404

    handed_out = [ready.client.get(tile).content]
    handed_out += [path.read_bytes() for path in (study.folder / "images").glob("*/*")]
    for download in ("download_study_file", "export"):
        archive = zipfile.ZipFile(BytesIO(ready.get(download).getvalue()))
        assert not any(name.endswith(".svs") for name in archive.namelist())
        handed_out += map(archive.read, archive.namelist())
    assert PATIENT.encode() in (slide.folder / slide.file).read_bytes()
    assert not any(PATIENT.encode() in content or b"Aperio" in content for content in handed_out)


@pytest.fixture
def folder(settings, tmp_path, account):
    """The operator's folder, with a slide in it, and links that lead to one that is outside."""
    call_command("account", "allow-slides", "owner")
    settings.SLIDES_DIR = tmp_path / "allowed"
    for name in ("allowed/2024", "allowed-not"):
        (tmp_path / name).mkdir(parents=True)
        write_aperio(tmp_path / name / "s.svs", noise(300, 200))
    (tmp_path / "allowed/link.svs").symlink_to(tmp_path / "allowed-not/s.svs")
    (tmp_path / "allowed/door").symlink_to(tmp_path / "allowed-not")
    (tmp_path / "allowed/1.dcm").touch()
    return settings.SLIDES_DIR


def test_a_slide_is_picked_from_the_operators_folder_and_stays_there(owner, folder):
    top = owner.get("pick_slides").text
    assert "2024/" in top and "link.svs" not in top and "door" not in top
    assert 'value="2024/s.svs"' in owner.get("pick_slides", folder="2024").text
    owner.post("pick_slides", file="2024/s.svs")
    slide = owner.study.materials.get()
    assert tile_of(owner, slide, "0.0.0").shape == (200, 300, 3)

    (folder / "2024/s.svs").rename(folder / "moved.svs")
    (folder / "2024/s.svs").symlink_to(folder.parent / "allowed-not/s.svs")
    assert owner.get("slide_tiles", slide.pk, tiles="0.0.0").status_code == 422
    owner.post("remove_file", slide.pk)
    assert (folder / "2024/s.svs").exists() and not owner.study.materials.exists()


def test_no_path_or_link_leaves_the_operators_folder(owner, folder, settings):
    outside = str(folder.parent / "allowed-not/s.svs")
    for path in ("../allowed-not/s.svs", outside, "link.svs", "door/s.svs", "1.dcm", "a\0.svs"):
        assert "server's folder of slides" in text_of(owner.post("pick_slides", file=path))
    for path in ("..", "door", str(folder.parent)):
        assert owner.get("pick_slides", folder=path).status_code == 302
    assert not owner.study.materials.exists()
    settings.SLIDES_DIR = None
    assert owner.post("pick_slides", file="2024/s.svs").status_code == 404
