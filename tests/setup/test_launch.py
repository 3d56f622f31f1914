import zipfile
from datetime import timedelta
from io import BytesIO

import numpy as np
import pytest
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from PIL import Image as Picture

from studyapp.models import Event, Job, Proposal, Reader, Study, TruthPoint
from studyapp.reading.pages import cookies
from studyapp.reading.selectors.links import reader_for_link_token
from studyapp.setup.selectors.launch_check import advice, blockers
from studyapp.setup.services.previews import previews_purge
from studyapp.studies.selectors.assistant import assistant_hash
from studyapp.studies.selectors.pixels import whole_picture
from studyapp.truth.selectors.versions import truth_version
from studyapp.truth.services.versions import truth_save
from studyapp.vision.manifest import STARTER_MODEL, read_manifest
from tests.imaging.files import noise, write_aperio
from tests.setup.pages import Owner, csv_file, picture, runs_jobs
from tests.setup.test_editors import MP4
from tests.support import bring_to, make_reader, make_study, reader_link, run_open_jobs


def test_the_check_names_what_is_missing_and_links_to_where_it_is_mended(owner, tmp_path):
    page = owner.post("launch")
    assert not Job.objects.exists() and "Launch the study" not in page.text
    assert [f.part for f in blockers(owner.study)] == ["images", "ai", "consent"]
    assert f'no consent text.</span> <a href="{owner.url("edit_consent")}"' in page.text

    owner.make_ready(tmp_path)
    owner.edit("edit_design", changes={"stages-1-wash_out_days": 1})
    assert blockers(owner.study) == [] and "Launch the study" in owner.get("setup").text
    said = " ".join(finding.text for finding in advice(owner.study))
    for words in ("case of its own", "No image is for practice", "no truth", "under two weeks"):
        assert words in said
    cases = "image,case\nfield-1.png,P\u00a07\nfield-2.png,P 7\nfield-3.png,p-07"
    owner.post("edit_images", action="table", table=csv_file(cases))
    assert "look alike: P 7 and p-07." in owner.get("setup").text


def test_what_would_spoil_a_study_blocks_its_launch(account, tmp_path):
    owner = Owner.starting(account, "crossover").make_ready(tmp_path)
    owner.upload(picture(tmp_path / "copy.png", seed=1))
    owner.edit("edit_ai", source="model")
    owner.study.images.update(case=read_manifest(STARTER_MODEL).training.cases[0])
    owner.study.images.filter(name="copy.png").update(practice=True)
    said = [finding.text for finding in blockers(owner.study)]
    assert "needs at least two" in said[0] and "same pixels" in said[1] and "trained on" in said[2]


@runs_jobs
def test_a_launch_is_a_job_during_which_nothing_changes_and_nobody_joins(ready):
    ready.post("launch")
    assert "is being launched" in ready.post("edit_consent", text="Late").text
    assert "is being launched" in ready.offer("late.png", 5)["refusals"][0]
    ready.post("cancel_launch")
    run_open_jobs()
    assert ready.study.launched_at is None

    ready.edit("edit_images", action="save", lossless="on")
    study = ready.launch().study
    image = study.images.first()
    assert len(study.protocol_hash) == 64
    assert np.array_equal(Picture.open(BytesIO(whole_picture(image))), noise(96, 64, 1))
    for page in ("edit_title", "edit_images", "edit_ai", "edit_design", "delete_draft", "launch"):
        assert "has been launched" in ready.post(page, title="Late").text
    assert ready.study.protocol.title == "Dots"


@runs_jobs
def test_a_study_goes_back_to_draft_only_until_someone_enrols(ready):
    link = reader_link(make_reader(ready.launch().study))
    first_hash = ready.study.protocol_hash
    ready.post("back_to_draft")
    assert ready.study.launched_at is None
    assert reader_for_link_token(link.partition("#")[2]) == ready.study.readers.get()
    ready.edit("edit_consent", text="Better words.")
    assert ready.launch().study.protocol_hash != first_hash

    bring_to(make_reader(ready.study))
    assert "nobody has enrolled" in ready.post("back_to_draft").text
    assert ready.study.launched_at and ready.study.readers.count() == 2


def test_a_draft_is_deleted_with_its_files_and_previews(ready, django_capture_on_commit_callbacks):
    ready.client.post(ready.url("preview_as_reader"))
    folders = [study.folder for study in Study.objects.all()]
    with django_capture_on_commit_callbacks(execute=True):
        ready.post("delete_draft")
    assert len(folders) == 2 and not any(folder.exists() for folder in folders)
    assert not Study.objects.exists()


def test_a_preview_is_short_labelled_and_leaves_nothing(researcher, tmp_path):
    stages = [{}, {"ai": True, "wash_out_days": 90}]
    arms = [{"name": "aided"}, {"name": "control", "ai": False}]
    study = make_study(tmp_path, images=5, stages=stages, arms=arms, size=(720, 520))
    owner = Owner(researcher, study)
    token = researcher.post(owner.url("preview_as_reader"), {"arm": "control"}).url.split("#")[1]
    page = researcher.post(reverse("reader:preview"), {"token": token}, follow=True)
    assert "Preview: nothing is kept" in page.text

    reader = bring_to(Reader.objects.get(), stage=2)
    first, second = reader.sittings.all()
    assert (reader.arm, first.readings.count()) == ("control", 4)
    assert second.started_at - first.finished_at < timedelta(minutes=1)
    assert owner.study.frozen_at is None and not study.readers.exists()
    assert owner.study.assistants.get().frozen_at is None
    assert "preview-" not in researcher.get("/").text

    previews_purge(now=timezone.now() + timedelta(hours=11))
    assert Event.objects.exists()
    previews_purge(now=timezone.now() + timedelta(hours=13))
    assert list(Study.objects.all()) == [study] and not Event.objects.exists()
    assert study.images.first().master_path.exists()


@runs_jobs
def test_a_preview_never_signs_a_real_reader_out(ready, client_of):
    reader = make_reader(ready.launch().study)
    token = ready.client.post(ready.url("preview_as_reader")).url.split("#")[1]
    refused = client_of(reader).post(reverse("reader:preview"), {"token": token})
    assert refused.status_code == 409 and cookies.READER not in refused.cookies
    real_token = reader_link(reader).partition("#")[2]
    assert Client().post(reverse("reader:preview"), {"token": real_token}).status_code == 403


@pytest.fixture
def rich(account, tmp_path):
    """A draft with something of everything that a set-up can hold."""
    owner = Owner.starting(account, "crossover", 'A "rich" study')
    owner.upload(picture(tmp_path / "=photo, 1.jpg"), picture(tmp_path / "b.tiff", seed=2))
    owner.upload(write_aperio(tmp_path / "slide.v2.svs", noise(400, 300)))
    slide = owner.study.materials.get(is_slide=True)
    owner.edit("edit_images", action="sizes", changes={"size-all": "0.1234567"})
    region = {"how": "random", "count": 2, "width_um": 20, "height_um": 25, "seed": 1}
    owner.cut(slide, **region)
    images = list(owner.study.images.all())
    owner.edit("edit_images", action="save", changes={f"image-{images[2].pk}-practice": "on"})
    table = "image,x,y,score,trust,subclass_not_mitosis\nb.tiff,1.234,5,0.6,0.5,0.4\n"
    table += 'slide.v2-1.png,9,9,0.95,,\n"=photo, 1.jpg",3,4,0.1,0.2,\nb.tiff,50,5,0.9,,\n'
    thresholds = "0.9 0.8 0.7 0.5 0.3"
    owner.use_proposals(csv_file(table), thresholds)
    owner.edit("edit_consent", text='Para "one".\r\n\r\nµ \\ two.', on_withdrawal="keep")
    owner.edit("edit_tutorial", instructions='Mark """all""".\r\nThen rest.')
    owner.edit("edit_stage_questions", 2, "after", forms=["trust"])
    (tmp_path / "how.mp4").write_bytes(MP4)
    owner.upload(tmp_path / "how.mp4", stage=2)
    points = [TruthPoint(image=i, x=7.5, y=n, equivocal=n == 1) for n, i in enumerate(images)]
    truth_save(study=owner.study, points=points, source="A test", by="", now=timezone.now())
    assert (len(images), Proposal.objects.count()) == (4, 4)
    return owner


def all_about(study):
    columns = ["name", "case", "mpp", "practice", "pixel_hash", "extra"]
    proposals = Proposal.objects.filter(image__study=study).order_by("image__name", "number")
    evidence = ["card__probability", "card__trust", "card__subclasses"]
    return {
        "protocol": (study.protocol_data, study.protocol_hash),
        "consent": study.consent_texts.get().text,
        "images": list(study.images.order_by("practice", "position").values_list(*columns)),
        "truth": (truth_version(study).digest, study.has_truth),
        "ai": list(proposals.values_list("image__name", "x", "y", "score", "level", *evidence)),
        "video": study.video_path(2).read_bytes(),
    }


def made_from_its_download(owner, folder):
    zipfile.ZipFile(BytesIO(owner.get("download_study_file").getvalue())).extractall(folder)
    call_command("study", "create", str(next(folder.glob("*/study.toml"))), "--slug", "again")
    return Study.objects.get(slug="again")


@runs_jobs
def test_a_downloaded_study_file_makes_an_equal_study(rich, tmp_path):
    again = made_from_its_download(rich, tmp_path / "unzipped")
    assert all_about(again) == all_about(rich.launch().study)


def test_the_starter_model_travels_by_name(ready, tmp_path):
    ready.edit("edit_ai", source="model")
    again = made_from_its_download(ready, tmp_path / "unzipped")
    assert again.assistants.get().model_hash == ready.study.assistants.get().model_hash
    assert again.protocol == ready.study.protocol and not list(tmp_path.rglob("*.safetensors"))


@runs_jobs
def test_a_clone_is_an_equal_draft_with_files_of_its_own_and_no_readers(rich):
    study = rich.launch().study
    bring_to(make_reader(study), practice=True)
    rich.post("clone_study", title=study.protocol.title)
    clone = Owner(rich.client, Study.objects.latest("id"))
    assert (clone.study.launched_at, clone.study.assistants.get().frozen_at) == (None, None)
    assert clone.study.seed != study.seed and not clone.study.readers.exists()
    assert all_about(clone.launch().study) == all_about(study)
    assert assistant_hash(clone.study.assistants.get()) == rich.study.assistants.get().frozen_hash

    clone.post("back_to_draft")
    first = clone.study.images.first()
    clone.edit("edit_images", action="remove", changes={f"image-{first.pk}-ticked": "on"})
    assert not first.folder.exists() and study.images.first().master_path.exists()
