"""`study create --replace` takes the file's set-up, and keeps all that people have added."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from PIL import Image as Picture

from studyapp.models import PairedImage, SeatMark, Study
from studyapp.studies.selectors.pixels import whole_picture
from tests.imaging.files import noise, write_aperio
from tests.recruiting.support import ANN, invite
from tests.setup.keeping import annotate, downloaded, owner_of, study_command, tiny_file
from tests.setup.pages import picture, runs_jobs
from tests.support import DOT, write_csv
from tests.truth.support import Staff, truth_of


@pytest.fixture
def launched(db, tmp_path):
    study_command("create", tiny_file(tmp_path / "source"))
    return owner_of(Study.objects.get())


def replace(path):
    return study_command("create", path, "--replace")


def test_a_new_title_costs_no_round_version_pair_or_person(launched, tmp_path):
    annotate(launched, [(10, 20)], [], [])
    invite(launched.study, ANN)
    stain = SimpleUploadedFile("field-1-phh3.png", (tmp_path / "source/field-2.png").read_bytes())
    launched.post("paired_images", files=[stain])
    versions = [downloaded(launched, number) for number in (1, 2)]

    replace(tiny_file(tmp_path / "source", title="Better"))
    study = launched.study
    assert study.protocol.title == "Better" and study.launched_at
    assert study.truth_rounds.get().outcome.number == study.truth_versions.count() == 2
    assert [downloaded(launched, number) for number in (1, 2)] == versions
    assert truth_of(study) == [("field-1.png", 10, 20, False)] and study.has_truth
    assert SeatMark.objects.filter(image__in=study.images.all()).count() == 2
    assert PairedImage.objects.get().image == study.images.first()
    assert (study.readers.get().contact.email, study.memberships.count()) == (ANN, 4)
    assert all(image.master_path.exists() for image in study.images.all())


def test_the_files_truth_prevails_only_where_it_has_changed(launched, tmp_path):
    annotate(launched, [(10, 20)], [(30, 40)], [])
    path = tiny_file(tmp_path / "source", images=4)
    cells = [("field-1.png", *DOT), ("field-2.png", 5, 6), ("field-3.png", *DOT)]
    write_csv(tmp_path / "source/truth.csv", "image,x,y", [*cells, ("field-4.png", 7, 8)])
    said = replace(path)
    assert "The file's truth on field-2.png, field-4.png is in force, in version 4" in said
    assert "The truth on field-1.png, field-3.png was revised here, and stays" in said
    expected = [("field-1.png", 10, 20), ("field-2.png", 5, 6), ("field-4.png", 7, 8)]
    assert [cell[:3] for cell in truth_of(launched.study)] == expected
    assert downloaded(launched, 2)["field-2.png"] == [(30, 40, False)]
    replace(path)
    assert launched.study.truth_versions.count() == 4 and launched.study.has_truth


def test_an_image_that_the_file_drops_is_withdrawn_until_it_lists_it_again(launched, tmp_path):
    assert "does not list them: field-3.png" in replace(tiny_file(tmp_path / "two", images=2))
    kept = launched.study.images.get(withdrawn=True)
    assert kept.name == "field-3.png" and kept.master_path.exists()
    assert "No longer withdrawn" in replace(tiny_file(tmp_path / "source"))
    assert not launched.study.images.filter(withdrawn=True).exists()
    assert launched.study.has_truth and launched.study.truth_versions.count() == 1


@runs_jobs
def test_a_replaced_study_is_the_study_that_the_file_makes(launched, tmp_path):
    stages = [{"order": "fixed", "video": "a.mp4"}, {"ai": True}]
    path = tiny_file(tmp_path / "new", images=4, stages=stages, proposals=[(9, 9, 0.5)])
    (tmp_path / "new/a.mp4").write_bytes(b"a video")
    order = [f"field-{n}.png" for n in (2, 4, 1, 3)]
    write_csv(tmp_path / "new/images.csv", "image,case,mpp", [(n, n[:7], 0.5) for n in order])
    replace(path)
    study_command("create", path, "--slug", "fresh")
    study, fresh = launched.study, Study.objects.get(slug="fresh")
    assert [image.name for image in study.images.all()] == order
    assert study.protocol_hash == fresh.protocol_hash
    assert study.truth_versions.last().digest == fresh.truth_versions.get().digest
    assert study.video_path(1).read_bytes() == b"a video"
    for image, twin in zip(study.images.all(), fresh.images.all(), strict=True):
        assert whole_picture(image) == whole_picture(twin)
    assert len(list((study.folder / "images").iterdir())) == 4


def test_other_pixels_under_an_annotated_images_name_are_refused(launched, tmp_path):
    path = tiny_file(tmp_path / "source")
    Picture.fromarray(noise(256, 192)).save(tmp_path / "source/field-1.png")
    replace(path)
    annotate(launched, [(10, 20)], [], [])
    before = launched.study.protocol_hash
    with pytest.raises(CommandError, match=r"field-1\.png.*another name"):
        replace(tiny_file(tmp_path / "source", title="Better"))
    assert Study.objects.get().protocol_hash == before


def test_an_open_round_goes_on_unless_the_file_changes_its_truth(launched, tmp_path):
    judge = Staff(launched.study, "judge")
    launched.client.post(launched.url("open_truth_round") + "?kind=check", {"judge": judge.user.pk})
    replace(tiny_file(tmp_path / "source", title="Better"))
    assert len(judge.task()["items"]) == 3
    with pytest.raises(CommandError, match="Annotators are at work"):
        replace(tiny_file(tmp_path / "four", images=4))
    assert len(judge.task()["items"]) == 3
    assert all(image.master_path.exists() for image in launched.study.images.all())


@runs_jobs
def test_slides_regions_and_uploads_from_the_pages_stay(launched, tmp_path):
    launched.post("back_to_draft")
    launched.upload(write_aperio(tmp_path / "slide.svs", noise(400, 300)))
    launched.upload(picture(tmp_path / "own.png"))
    slide = launched.study.materials.get()
    launched.cut(slide, width_um=20, height_um=20)
    replace(tiny_file(tmp_path / "source"))
    kept = launched.study.images.filter(withdrawn=True)
    assert [image.name for image in kept] == ["own.png", "slide-1.png"]
    assert all(image.master_path.exists() for image in kept)
    assert launched.study.materials.get().overview_path.exists()

    study_command("create", tiny_file(tmp_path / "source"), "--slug", "fresh")
    assert Study.objects.get(slug="fresh").protocol_hash == launched.study.protocol_hash


def test_a_rehearsal_with_annotators_work_is_not_deleted_unseen(launched):
    annotate(launched, [(10, 20)], [], [])
    study_command("simulate", "trial", "--readers", 1)
    assert "1 earlier version of the truth" in launched.get("governance").text
    with pytest.raises(CommandError, match=r"2 annotators' marks.*--yes"):
        study_command("delete", "trial")
    study_command("delete", "trial", "--yes")
    assert not Study.objects.exists()
