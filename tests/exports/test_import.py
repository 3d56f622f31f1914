import shutil
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from PIL import Image

from studyapp.formats.study_data import read_study_data
from studyapp.models import Study
from studyapp.reading.services.simulation import study_simulate
from studyapp.results.selectors.replay import reading_film
from tests.exports.uploads import upload
from tests.shared_data import shared_data
from tests.support import make_study, run_open_jobs, write_csv

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def foreign(tmp_path):
    """Another tool's least folder, with no pixels."""
    folder = tmp_path / "Their Study"
    folder.mkdir()
    write_csv(folder / "images.csv", "image,case,width,height,mpp", [("../a b", "c", 99, 99, 0.25)])
    write_csv(folder / "marks.csv", "reader,stage,image,x,y", [("Dr <A>", 1, "../a b", 5, 5)])
    write_csv(folder / "links.csv", "reader,link", [("Dr <A>", "secret")])
    return folder


def test_an_export_comes_back_with_the_same_data_pixels_and_replays(tmp_path):
    original = make_study(tmp_path / "source", images=2)
    study_simulate(study=original, count=2, now=timezone.now())
    call_command("study", "export", original.slug, "--out", tmp_path / "first", "--images")
    call_command("study", "import", tmp_path / "first", "--slug", "copy")
    call_command("study", "export", "copy", "--out", tmp_path / "second", "--images")
    data, copy = read_study_data(tmp_path / "first"), Study.objects.get(slug="copy")
    assert read_study_data(tmp_path / "second").digest == data.digest
    for ours, theirs in zip(original.images.all(), copy.images.all(), strict=True):
        assert ours.pixel_hash == theirs.pixel_hash
        for reader in ("SIM01", "SIM02"):
            film = reading_film(data, ours, reader, 2)
            assert len(film["frames"]) > 5 and reading_film(data, theirs, reader, 2) == film


def test_a_folder_without_pixels_or_truth_can_be_looked_through(foreign, researcher):
    call_command("study", "import", foreign)
    base = "/studies/their-study"
    assert researcher.get(f"{base}/protocol").url == f"{base}/"
    assert researcher.get(f"{base}/").url == f"{base}/results"
    researcher.get(f"{base}/results")
    run_open_jobs()
    assert "1 reader, 1 image" in researcher.get(f"{base}/results").text
    where = {"image": "../a b", "x": 5, "y": 5, "reader": "R01", "stage": 1}
    for page in ("votes", "cell", "replay"):
        text = researcher.get(f"{base}/results/{page}", where).text
        assert "imported without" in text and "R01" in text and "Dr " not in text
    assert "Dr &lt;A&gt;" in researcher.get(f"{base}/governance").text
    assert researcher.get(f"{base}/results/replay", where | {"image": "\0"}).status_code == 404
    assert researcher.get(f"{base}/images/1/pixels").status_code == 404
    marks = researcher.get("/api/v1/studies/their-study/marks/").json()["results"]
    assert {mark["reader"] for mark in marks} == {"R01"}
    assert not (Study.objects.get().imported_tables / "links.csv").exists()


def test_the_page_lists_what_it_did_not_read(foreign, researcher):
    write_csv(foreign / "truth.csv", "image,x,y,stain", [("../a b", 5, 5, "PHH3")])
    zipped = Path(shutil.make_archive(foreign, "zip", foreign))
    page = upload(researcher, zipped.read_bytes())
    assert "truth.csv: Columns that were not read: stain." in page.text


def test_pixels_are_found_under_the_name_that_the_table_gives(foreign):
    Image.new("RGB", (99, 99), "pink").save(foreign / "001.png")
    row = ("../a b", "c", 99, 99, 0.25, "001.png")
    write_csv(foreign / "images.csv", "image,case,width,height,mpp,pixel_file", [row])
    call_command("study", "import", foreign)
    with Image.open(Study.objects.get().images.get().master_path) as kept:
        assert kept.getpixel((5, 5)) == (255, 192, 203)


def test_an_imported_study_cannot_be_changed_or_overwritten(foreign):
    call_command("study", "import", foreign)
    for command in (
        ["import", foreign],
        ["amend", "their-study", "--withdraw-image", "../a b", "--reason", "x"],
        ["links", "their-study", "--add", "1"],
    ):
        with pytest.raises(CommandError):
            call_command("study", *command)


def test_a_faulty_folder_names_the_row_and_leaves_nothing(foreign):
    write_csv(foreign / "marks.csv", "reader,stage,image,x,y", [("A", 1, "../a b", 500, 5)])
    with pytest.raises(CommandError, match=r"marks\.csv, row 2"):
        call_command("study", "import", foreign)
    assert not Study.objects.exists()


def test_a_real_study_from_another_tool(tmp_path):
    folder = shared_data("readers/marzahl2020")
    call_command("study", "import", folder)
    call_command("study", "export", "marzahl2020", "--out", tmp_path / "out")
    assert Study.objects.get().images.count() == 20
    assert (tmp_path / "out" / "marks.csv").read_bytes() == (folder / "marks.csv").read_bytes()
