import base64
from io import BytesIO

import numpy as np
import pytest
import torch
from django.db import InterfaceError
from django.utils import timezone
from PIL import Image

from studyapp.ai.services import Found, detection_store
from studyapp.analysis.matching.scoring import Counts, compare
from studyapp.domain.errors import InputError, Refused
from studyapp.drawing.folder import draw_patch_set, draw_study_folder
from studyapp.governance.services.amendments import image_withdraw
from studyapp.imaging.pixels import turn
from studyapp.imaging.source import open_source
from studyapp.jobs.services.jobs import job_cancel, job_claim, job_enqueue, job_retry
from studyapp.jobs.tasks.run import run_job
from studyapp.models import Card, Detection, Job, Proposal, Reading
from studyapp.reading.services.room import room_open
from studyapp.reading.services.simulation import study_simulate
from studyapp.reading.services.sittings import stage_start
from studyapp.setup.services.study_create import study_create
from studyapp.studies.selectors.assistant import assistant_hash, assistant_is_complete
from studyapp.vision.bank import build_bank
from studyapp.vision.detector import Detection as Detected
from studyapp.vision.detector import Detector
from studyapp.vision.manifest import STARTER_MODEL, read_manifest
from tests.jobs.drawn import write_detector_study
from tests.support import bring_to, make_reader, make_study, read_csv, run_open_jobs, write_csv

pytestmark = pytest.mark.django_db(transaction=True)


def picture(data_url):
    return Image.open(BytesIO(base64.b64decode(data_url.split(",")[1])))


def test_the_aided_stage_waits_for_the_job_and_then_is_frozen(tmp_path, researcher, client_of):
    study = study_create(path=write_detector_study(tmp_path, images=2))
    assert study.protocol.ai.thresholds == read_manifest(STARTER_MODEL).thresholds
    reader = bring_to(make_reader(study), finished=True)
    assert "still being prepared" in client_of(reader).get("/read/status").text
    with pytest.raises(Refused, match="still being prepared"):
        stage_start(reader=reader, now=timezone.now())

    run_open_jobs()
    assert Job.objects.values_list("state", "done", "total").get() == ("done", 2, 2)
    assert Card.objects.count() == Proposal.objects.count() > 0
    assert "It freezes when" in researcher.get(f"/studies/{study}/ai").text
    assert "Its saliency" in researcher.get(f"/studies/{study}/images/1").text

    stage_start(reader=reader, now=timezone.now())
    assert study.assistants.get().frozen_hash == assistant_hash(study.assistants.get())
    late = job_claim(job_id=job_enqueue(study=study, kind="detect").pk)
    with pytest.raises(Refused, match="frozen"):
        detection_store(job=late, ai="ai", image=study.images.first(), found=Found())
    Card.objects.update(trust=0)
    assert study.assistants.get().frozen_hash != assistant_hash(study.assistants.get())


@pytest.mark.slow
def test_a_bad_image_fails_alone_and_a_retry_does_only_that_one(tmp_path, researcher):
    study = study_create(path=write_detector_study(tmp_path))
    bad = study.images.get(position=2)
    pixels = bad.master_path.read_bytes()
    bad.master_path.write_bytes(pixels[:1000])
    run_open_jobs()
    job = Job.objects.get(state="failed")
    assert bad.name in job.error and Detection.objects.filter(error="").count() == 2
    assert "Failed</span>" in researcher.get(f"/studies/{study}/ai").text
    kept = set(Proposal.objects.values_list("id", flat=True))

    bad.master_path.write_bytes(pixels)
    job_retry(job=job)
    run_open_jobs()
    assert Job.objects.last().state == "done" and not Detection.objects.exclude(error="").exists()
    assert set(Proposal.objects.exclude(image=bad).values_list("id", flat=True)) == kept


def test_an_image_with_too_many_proposals_to_prefill_fails(tmp_path, monkeypatch):
    design = {"conditions": [{"name": "filled", "ai": True, "prefill": True}]}
    path = write_detector_study(tmp_path, images=1, stages=[{"condition": "filled"}], **design)
    study = study_create(path=path)
    monkeypatch.setattr("studyapp.ai.tasks.MOST_PREFILLED", 0)
    run_open_jobs()
    assert "would start with over 0 marks" in Detection.objects.get().error
    assert not assistant_is_complete(study)
    monkeypatch.undo()
    job_retry(job=Job.objects.get(state="failed"))
    run_open_jobs()
    assert assistant_is_complete(study)


def test_withdrawing_the_bad_image_lets_the_stage_open(tmp_path):
    study = study_create(path=write_detector_study(tmp_path, images=2))
    study.images.first().master_path.unlink()
    run_open_jobs()
    image_withdraw(study=study, name="field-01.png", reason="lost", by="PI", now=timezone.now())
    assert bring_to(make_reader(study), stage=2).sittings.count() == 2


@pytest.mark.slow
@pytest.mark.enough_on_sqlite
def test_out_of_memory_halves_the_batch_until_it_fits(tmp_path, monkeypatch):
    study_create(path=write_detector_study(tmp_path, images=2))
    monkeypatch.setenv("METAPHASE_DEVICE", "cpu")
    tried, detect = [], Detector.detect

    def with_little_memory(detector, *args):
        tried.append(detector.batch_size)
        if detector.batch_size > 8:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return detect(detector, *args)

    monkeypatch.setattr(Detector, "detect", with_little_memory)
    run_open_jobs()
    assert tried == [32, 16, 8, 8]
    assert Job.objects.values_list("state", "device").get() == (
        "done",
        "CPU, in batches of 8 for want of memory",
    )


def test_an_outage_is_not_held_against_an_image(tmp_path, monkeypatch):
    def cut_off(*arguments):
        raise InterfaceError("connection already closed")

    study = study_create(path=write_detector_study(tmp_path, images=1))
    monkeypatch.setattr("studyapp.ai.tasks._detect_image", cut_off)
    run_job(study.jobs.get().pk)
    assert Job.objects.get().state == "queued" and not Detection.objects.exists()


def test_a_model_trained_on_one_of_the_cases_is_refused(tmp_path):
    path = write_detector_study(tmp_path, images=1)
    case = read_manifest(STARTER_MODEL).training.cases[0]
    write_csv(tmp_path / "images.csv", "image,case,mpp", [("field-01.png", case.upper(), 0.25)])
    with pytest.raises(
        InputError, match=f"trained on this study's images or cases .{case.upper()}"
    ):
        study_create(path=path)
    assert not Job.objects.exists()


def test_simulated_readers_take_the_aided_stage_when_the_job_ends(tmp_path):
    study = study_create(path=write_detector_study(tmp_path, images=1))
    (reader,) = study_simulate(study=study, count=1, now=timezone.now())
    assert reader.sittings.count() == 1
    run_open_jobs()
    assert reader.sittings.filter(finished_at__isnull=False).count() == 2


@pytest.mark.slow
def test_cards_turn_with_the_image_and_hold_no_case_of_the_study(tmp_path, client_of):
    draw_patch_set(tmp_path / "patches", seed=1, count=30)
    path = write_detector_study(tmp_path / "study", images=1, bank=tmp_path / "bank")
    own_case = read_csv(tmp_path / "study" / "images.csv")[0]["case"]
    # Half the bank is the study's own patient, and it alone is labelled atypical.
    patches = [
        (row["file"], *((own_case, "atypical") if n % 2 else ("other", "metaphase")), row["file"])
        for n, row in enumerate(read_csv(tmp_path / "patches" / "patches.csv"))
    ]
    write_csv(tmp_path / "patches" / "patches.csv", "file,case,label,ihc", patches)
    build_bank(Detector(), [tmp_path / "patches"], tmp_path / "bank", credit="Drawn", mpp=0.25)
    study = study_create(path=path)
    run_open_jobs()
    reader = bring_to(make_reader(study), stage=2)
    client, saliency = client_of(reader), {}

    for orientation in (0, 1, 4):
        Reading.objects.filter(completed_at=None).update(orientation=orientation)
        reading = room_open(reader=reader, now=timezone.now())[1]["readings"][0]
        cards = client.get(reading["cards"]).json()
        box = max(reading["boxes"], key=lambda box: cards[str(box["id"])]["probability"])
        card = cards[str(box["id"])]
        unturned = Image.open(BytesIO(client.get(reading["image"]["url"]).getvalue()))
        crop, on_screen = picture(card["crop"]), turn(unturned, reading["image"]["orientation"])
        middle = np.asarray(
            crop.crop((crop.width // 2 - 16,) * 2 + (crop.width // 2 + 16,) * 2), float
        )
        x, y = round(box["x"]), round(box["y"])
        under_box = np.asarray(on_screen.crop((x - 16, y - 16, x + 16, y + 16)), float)
        likeness = [
            np.corrcoef(np.rot90(side, n).ravel(), under_box.ravel())[0, 1]
            for side in (middle, np.fliplr(middle))
            for n in range(4)
        ]
        assert np.argmax(likeness) == 0
        saliency[orientation] = np.asarray(picture(card["saliency"]))
    assert np.array_equal(saliency[1], np.rot90(saliency[0], -1))
    assert np.array_equal(saliency[4], np.fliplr(saliency[0]))
    assert not np.array_equal(saliency[4], saliency[0])

    assert [example["label"] for example in card["similar"]] == ["Metaphase"] * 10
    assert card["subclasses"][-1]["probability"] == pytest.approx(1 - card["probability"])
    for url in (card["similar"][0]["image"], card["similar"][0]["ihc"]):
        assert Image.open(BytesIO(client.get(url).getvalue())).width > 0
        assert client_of(make_reader(study)).get(url).status_code == 404


@pytest.mark.slow
@pytest.mark.enough_on_sqlite
def test_the_starter_model_finds_most_drawn_mitoses_and_makes_mistakes(tmp_path):
    draw_study_folder(tmp_path, test_images=6, practice_images=0)
    truth, detector, total = read_csv(tmp_path / "truth.csv"), Detector(), Counts()
    for path in tmp_path.glob("*.png"):
        with open_source(path) as source:
            at_medium = [(d.x, d.y) for d in detector.detect(source, 0.25) if d.level <= 3]
        drawn = [(float(row["x"]), float(row["y"])) for row in truth if row["image"] == path.name]
        total += compare(at_medium, drawn, 30).counts
    assert total.recall > 0.7 and total.precision > 0.5 and total.fp + total.fn > 0


def on_a_slide(folder, area, shows=("boxes", "cards")):
    """With an area of 200 × 150 px."""
    conditions = [{"name": "helped", "ai": True, "area": area, "shows": list(shows)}]
    design = {"conditions": conditions, "stages": [{"condition": "helped"}]}
    count = {"area_mm2": 0.001875, "placed_by": "reader"}
    return make_study(folder, images=1, slides=True, ai={"model": "starter"}, count=count, **design)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("area", "shows", "full", "plain"),
    [
        ("fixed", ["boxes", "cards"], [700, 780], [740]),
        ("suggested", ["boxes", "cards"], [700, 780], [100, 740]),
        ("reader", ["boxes"], [], []),
    ],
)
def test_a_slide_gets_hot_spots_and_cards_where_they_can_be_reached(
    tmp_path, monkeypatch, area, shows, full, plain
):
    cells = [(100, 500, 0.99), (700, 100, 0.98), (780, 150, 0.97), (740, 200, 0.96)]
    monkeypatch.setattr(Detector, "detect", lambda *_: [Detected(*cell, 1) for cell in cells])
    monkeypatch.setattr("studyapp.domain.card_reach.MOST_FULL_CARDS", 2)
    image = on_a_slide(tmp_path, area, shows).images.get()
    assert not image.hot_spots.exists()
    run_open_jobs()
    spots = image.hot_spots.order_by("rank").values_list("x", "y", "count")
    assert list(spots) == [(640, 75, 3), (0, 425, 1)]
    places = Card.objects.order_by("proposal__x").values_list("proposal__x", flat=True)
    assert [list(places.exclude(crop_png=None)), list(places.filter(crop_png=None))] == [
        full,
        plain,
    ]


@pytest.mark.slow
def test_a_cancelled_job_stops_within_a_slide(tmp_path, monkeypatch):
    on_a_slide(tmp_path, "fixed")
    detect, ended = Detector.detect, []

    def cancelled_meanwhile(*args):
        job_cancel(job=Job.objects.get())
        ended.append(detect(*args))

    monkeypatch.setattr(Detector, "detect", cancelled_meanwhile)
    monkeypatch.setattr("studyapp.jobs.tasks.searches._SECONDS_BETWEEN_CHECKS", 0)
    run_open_jobs()
    assert (ended, Job.objects.get().state, Detection.objects.count()) == ([], "cancelled", 0)
