"""A slide is known by its pixels, however it comes and whatever it is called."""

import shutil

import pytest
from PIL import Image as Picture

from studyapp.domain.errors import InputError
from studyapp.models import Study
from studyapp.setup.selectors.launch_check import advice
from studyapp.setup.services.study_create import study_create
from tests.imaging.files import noise, write_aperio, write_huge_slide
from tests.setup.pages import Owner, text_of
from tests.support import write_study


def cut(owner, slide, x):
    return text_of(owner.cut(slide, width_um=25, height_um=25, x=x, y=100))


@pytest.fixture
def first(owner, tmp_path):
    """Of the patient P7, with one region. `copy.svs` lies beside its file."""
    owner.upload(write_aperio(tmp_path / "s.svs", noise(400, 300)))
    shutil.copy(tmp_path / "s.svs", tmp_path / "copy.svs")
    slide = owner.study.materials.get()
    owner.edit("place_regions", slide.pk, action="describe", case="P7")
    cut(owner, slide, 100)
    return slide


def test_a_slide_is_not_taken_twice(owner, first, tmp_path, settings):
    assert owner.upload(tmp_path / "s.svs") == []
    (said,) = owner.upload(tmp_path / "copy.svs")
    assert 'already has this slide, as "s.svs"' in said
    settings.SLIDES_DIR = tmp_path
    owner.study.members.update(is_superuser=True)
    assert "already has this slide" in text_of(owner.post("pick_slides", file="copy.svs"))
    assert owner.upload(write_aperio(tmp_path / "other.svs", noise(400, 300, seed=1))) == []
    assert [slide.case for slide in owner.study.materials.all()] == ["P7", "other"]


def test_a_large_slide_is_known_by_its_overview(owner, tmp_path):
    for name, seed in (("a.tif", 1), ("b.tif", 2), ("c.tif", 1)):
        tissue = noise(512, 512, seed)
        write_huge_slide(tmp_path / name, 8192, tissue=tissue, shrinks=(1, 8))
    (said,) = owner.upload(*(tmp_path / f"{name}.tif" for name in "abc"))
    assert said.startswith('c.tif: the study already has this slide, as "a.tif"')


@pytest.mark.parametrize("has_hash", [True, False])
@pytest.mark.parametrize("name", ["s.svs", "copy.svs"])
def test_a_slide_comes_back_to_its_regions_in_a_clone(owner, first, tmp_path, name, has_hash):
    if not has_hash:
        region = owner.study.images.get()
        region.extra.pop("slide_hash", None)
        region.save()
    owner.post("clone_study", title="Again")
    clone = Owner(owner.client, Study.objects.latest("pk"))
    assert clone.upload(tmp_path / name) == []
    slide = clone.study.materials.get()
    assert (slide.name, slide.case) == ("s.svs", "P7")
    assert "That overlaps s-1.png" in cut(clone, slide, 150)


def study_of_regions(folder, *regions, **more):
    listed = [
        {"name": f"r{n}.png", "y": 0, "width": 100, "height": 100, **region}
        for n, region in enumerate(regions)
    ]
    options = {"images": 0, "stages": [{}], "truth": None, "regions": listed} | more
    path = write_study(folder, **options)
    pixels = noise(400, 300)
    for name in ("s.svs", "copy.svs"):
        write_aperio(folder / name, pixels)
    Picture.fromarray(pixels).save(folder / "whole.png", dpi=(101_600,) * 2)
    path.write_text(path.read_text().replace('table = "images.csv"', ""))
    return path


def test_a_study_file_knows_a_copy_of_a_slide(db, tmp_path):
    first, practice = {"slide": "s.svs", "x": 0}, {"tutorial": {"images": ["r0.png"]}}
    path = study_of_regions(tmp_path, first, {"slide": "copy.svs", "x": 50}, **practice)
    with pytest.raises(InputError, match=r'"r0\.png" overlaps the test image "r1\.png"'):
        study_create(path=path)

    path = study_of_regions(tmp_path, first, **practice)
    path.write_text(path.read_text().replace("[images]", '[images]\nfiles = ["whole.png"]'))
    with pytest.raises(InputError, match=r'overlaps the test image "whole\.png"'):
        study_create(path=path)

    apart = {"slide": "copy.svs", "x": 100}, {"slide": "copy.svs", "x": 200, "case": "P9"}
    study = study_create(path=study_of_regions(tmp_path, first, *apart))
    assert [image.case for image in study.images.all()] == ["s", "s", "P9"]
    said = " ".join(finding.text for finding in advice(study))
    assert "one slide, but count as different cases: r0.png and r2.png, r1.png and r2.png" in said
