"""Each form in which pixels are stored comes back from a backup."""

import hashlib
from pathlib import Path

import pytest

from tests.hosting.installation import Installation
from tests.imaging.slides import aperio_rgb, stained
from tests.imaging.tile_answers import addresses
from tests.migrated import migrated_folder

STUDY = """slug = "pixels"
title = "Pixels"
stages = [{}]
consent.text = "Yes."
images = {table = "images.csv", slides = ["aperio.svs"]}
"""


def sent_to_readers(study_file=None):
    """For each image, its master and a hash of all that a browser can get of it."""
    from django.utils import timezone

    from studyapp.imaging.tiles import read_tiles, tile_levels
    from studyapp.management.installation import migrate
    from studyapp.models import Image
    from studyapp.setup.services.study_create import study_create
    from studyapp.studies.selectors.pixel_levels import shown_file
    from studyapp.studies.services.slide_checks import slides_check

    def sent(file):
        if file.whole:
            return file.whole()
        places = addresses(tile_levels(file.path), 0)
        return b"".join(read_tiles(file.path, places, lossless=False))

    if study_file:
        migrate()
        study_create(path=Path(study_file))
    slides_check(now=timezone.now())
    return [
        [image.master_file, image.damaged, hashlib.sha256(sent(shown_file(image))).hexdigest()]
        for image in Image.objects.order_by("name")
    ]


@pytest.mark.slow
def test_slides_and_pictures_of_each_size_are_restored(processes, tmp_path):
    (source := tmp_path / "source").mkdir()
    names = [aperio_rgb(source, stained()).name, "large.jpg", "small.jpg", "small.png"]
    for seed, name in enumerate(names[1:], 1):
        size = (8200, 80) if "large" in name else (200, 120)
        stained(size, seed).save(source / name)
    (source / "images.csv").write_text("image,mpp\n" + "".join(f"{n},0.252\n" for n in names))
    (source / "study.toml").write_text(STUDY)
    migrated_folder(tmp_path / "old")
    old, new = (Installation(processes, tmp_path / name) for name in ("old", "new"))
    before = old.call(sent_to_readers, study_file=str(source / "study.toml"))
    assert [Path(master).suffix for master, *_ in before] == [".svs", ".jpg", ".jpg", ".png"]

    old.run("backup", "--out", tmp_path / "backup.zip")
    new.run("restore", tmp_path / "backup.zip")
    assert new.call(sent_to_readers) == before
    assert not any(damaged for _, damaged, _ in before)
