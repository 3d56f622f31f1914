"""A lab's own words and pictures, from its folder to a reader's card."""

import hashlib
import json
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from PIL import Image

from studyapp.domain.errors import InputError
from studyapp.formats.annotations.reading import read_annotations
from studyapp.formats.study.card_files import take_card_files
from studyapp.imaging.card_pictures import read_saliency
from studyapp.models import Card, PointPicture, Reading
from studyapp.reading.services.room import room_open
from studyapp.setup.services.study_copy import study_clone
from studyapp.setup.services.study_create import study_create
from studyapp.setup.services.study_download import study_file_write
from studyapp.studies.selectors.assistant import assistant_hash
from studyapp.truth.services.point_import import point_import_set_thresholds
from tests.hosting.installation import Installation
from tests.migrated import migrated_folder
from tests.setup.own_cards import (
    BROWN,
    GREEN,
    SECRET,
    WORDS,
    study_with_own_cards,
    write_own_cards,
    zipped,
)
from tests.support import (
    DOT,
    DOT_COLOUR,
    SMALL,
    THRESHOLDS,
    TISSUE,
    bring_to,
    make_reader,
    make_study,
    write_study,
)
from tests.truth.support import Staff


def at_work(study, client_of):
    reader = bring_to(make_reader(study))
    token = room_open(reader=reader, now=timezone.now())[1]["readings"][0]["id"]
    return client_of(reader), token


def cards_sent(client, token):
    cards = client.get(reverse("reader:cards", args=[token])).json().values()
    return sorted(cards, key=lambda card: -card["probability"])


def content(address):
    return b64decode(address.partition(",")[2])


def pixels(file):
    return np.asarray(Image.open(BytesIO(file)).convert("RGBA")).astype(int)


def hash_of(study):
    return assistant_hash(study.assistants.get())


@pytest.mark.parametrize("table", ["lab/lab.csv", "lab", "lab.zip"])
def test_a_reader_gets_the_words_and_pixels_but_no_name_or_tag(tmp_path, client_of, table):
    client, token = at_work(study_with_own_cards(tmp_path, table), client_of)
    card, bare = cards_sent(client, token)
    assert card["explanation"] == WORDS
    assert [bare[part] for part in ("explanation", "saliency", "similar")] == [None] * 3
    crop = pixels(content(card["crop"]))
    assert crop.shape[:2] == (64, 64)
    assert np.allclose([crop[32, 32, :3], crop[5, 5, :3]], [DOT_COLOUR, TISSUE], atol=8)
    (like,) = card["similar"]
    assert like["label"] == "<i>Metaphase</i>"
    sent = [json.dumps(card).encode(), content(card["saliency"])]
    for stain, colour in (("image", GREEN), ("ihc", BROWN)):
        response = client.get(like[stain])
        sent += [str(response.headers).encode(), file := response.getvalue()]
        assert np.allclose(pixels(file)[9, 9, :3], colour, atol=3)
    assert not any(SECRET in one for one in sent)


@pytest.mark.parametrize("coloured", [False, True])
def test_saliency_turns_as_the_tissue_does(tmp_path, client_of, coloured):
    values = np.zeros((32, 32, 4), np.uint8)
    values[4:8, 20:24] = (255, 0, 0, 255) if coloured else 255
    (tmp_path / "lab").mkdir()
    Image.fromarray(values if coloured else values[..., 0]).save(tmp_path / "lab/spot.png")
    client, token = at_work(study_with_own_cards(tmp_path, saliency="spot.png"), client_of)
    for orientation in range(8):
        Reading.objects.filter(token=token).update(orientation=orientation)
        view = Reading.objects.get(token=token).view
        # The spot is 6 px right of the map's centre and 10 above, and one is two of the image's.
        moved = np.subtract(
            view.view_from_image(DOT[0] + 12, DOT[1] - 20), view.view_from_image(*DOT)
        )
        overlay = pixels(content(cards_sent(client, token)[0]["saliency"]))
        rows, columns = overlay[..., 3].nonzero()
        assert [columns.mean() - 15.5, rows.mean() - 15.5] == pytest.approx(moved / 2)
        assert (tuple(overlay[rows[0], columns[0], :3]) == (255, 0, 0)) == coloured


def test_none_of_it_is_sent_without_cards(tmp_path, client_of):
    client, token = at_work(study_with_own_cards(tmp_path, ai={"cards": False}), client_of)
    assert b"chromatin" not in client.get(reverse("reader:cards", args=[token])).content
    for box in (0, 1):
        address = reverse("reader:example", args=[token, box, 0, "image"])
        assert client.get(address).status_code == 404


def test_each_part_is_in_both_hashes(db, tmp_path):
    changes = [
        {},
        {"explanation": "Other words"},
        {"saliency": "likes/ihc.png"},
        {"saliency_px": 48},
        {"example_1": "likes/ihc.png"},
        {"example_1_label": "Anaphase"},
    ]
    studies = [
        study_with_own_cards(tmp_path / str(n), **one) for n, one in enumerate([{}, *changes])
    ]
    for hashes in ([one.protocol_hash for one in studies], list(map(hash_of, studies))):
        assert hashes[0] == hashes[1] and len(set(hashes)) == len(changes)


def test_a_card_of_numbers_is_hashed_as_before(db, tmp_path):
    study = make_study(tmp_path, images=1, size=SMALL["size"], proposals=[(30, 40, 0.65)])
    header = json.dumps(["", "", study.protocol_data["ai"]], sort_keys=True)
    text = header + '["field-1.png", 30.0, 40.0, 0.65, 3][0.65, null, null, null]'
    assert hash_of(study) == hashlib.sha256(text.encode()).hexdigest()


def test_a_clone_and_a_download_have_the_same_cards(db, tmp_path):
    study = study_with_own_cards(tmp_path / "source")
    (folder := tmp_path / "download").mkdir()
    study_file_write(study=study, folder=folder)
    again = study_create(path=folder / "study.toml", slug="again")
    clone = study_clone(study=study, title="A clone", owner=Staff(study, "owner", "owner").user)
    assert again.protocol_hash == study.protocol_hash
    assert hash_of(again) == hash_of(clone) == hash_of(study)
    assert examples_of(again) == examples_of(clone) == examples_of(study) != {}


def examples_of(study):
    files = study.assistants.get().bank_folder.iterdir()
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def kept_cards(study_file=None):
    from pathlib import Path

    from studyapp.management.installation import migrate
    from studyapp.models import Study

    if study_file:
        migrate()
        study_create(path=Path(study_file))
    return [hash_of(study := Study.objects.get()), examples_of(study)]


@pytest.mark.slow
def test_they_come_back_from_a_backup(processes, tmp_path):
    write_own_cards(tmp_path / "source" / "lab")
    path = write_study(tmp_path / "source", images=1, ai={"table": "lab"}, **SMALL)
    migrated_folder(tmp_path / "old")
    old, new = (Installation(processes, tmp_path / name) for name in ("old", "new"))
    before = old.call(kept_cards, study_file=str(path))
    old.run("backup", "--out", tmp_path / "backup.zip")
    new.run("restore", tmp_path / "backup.zip")
    assert new.call(kept_cards) == before and len(before[1]) == 2


def test_a_zip_goes_through_the_preview_to_the_same_cards(db, tmp_path):
    study = study_with_own_cards(tmp_path)
    owner = Staff(study, "owner", "owner")
    owner.study = study_clone(study=study, title="A draft", owner=owner.user)
    Card.objects.filter(proposal__image__study=owner.study).delete()
    alone = {"lab.csv": (tmp_path / "lab/lab.csv").read_bytes()}
    owner.upload(alone, to="upload_proposal_files")
    said = owner.get("edit_ai").text
    assert "lab.csv, row " in said and "Patient-Miller.jpg" in said and "one ZIP file" in said

    owner.upload({"lab.zip": zipped(tmp_path / "lab").read_bytes()}, to="upload_proposal_files")
    point_import_set_thresholds(study=owner.study, thresholds=THRESHOLDS)
    page = owner.get("proposals_preview")
    assert [each.file.name for each in page.context["preview"].files] == ["lab.zip"]
    assert "1 card with your own evidence" in page.text and "&lt;b&gt;Dense" in page.text
    owner.post("keep_imported_proposals", fingerprint=page.context["preview"].fingerprint)
    assert hash_of(type(study).objects.get(pk=owner.study.pk)) == hash_of(study)
    assert examples_of(owner.study) == examples_of(study) and not PointPicture.objects.exists()


def read(folder):
    file = read_annotations(folder / "lab.csv")
    return file, take_card_files(file, folder / "lab.csv")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"saliency": "maps/gone.png"}, 'saliency is "maps/gone.png", and there is no such file'),
        ({"example_1": "../beside.png"}, "outside the table's folder"),
        ({"example_1": "..\\beside.png"}, "outside the table's folder"),
        ({"example_1": "{beside}"}, "outside the table's folder"),
        ({"example_1": "link.png"}, "outside the table's folder"),
        ({"example_1": "lab.csv"}, "not a PNG or JPEG"),
        ({"example_1": "wide.png"}, "up to 1024 px"),
        ({"example_1": "heavy.png"}, "limit of 5 MB"),
        ({"saliency": "oblong.png"}, "20 × 10 px. A saliency picture is a square"),
        ({"saliency": "coarse.png", "saliency_px": ""}, "its map is 7 px wide"),
        ({"saliency_px": 5000}, "saliency_px is 5000"),
        ({"explanation": "a" * 1001}, "explanation has 1,001 characters"),
    ],
)
def test_what_cannot_be_shown_is_refused_by_its_row(tmp_path, changes, said):
    beside = tmp_path / "beside.png"
    changes = {column: str(value).format(beside=beside) for column, value in changes.items()}
    folder = write_own_cards(tmp_path / "lab", **changes)
    sizes = {"../beside": (20, 20), "wide": (1025, 1), "oblong": (20, 10), "coarse": (7, 7)}
    for name, size in sizes.items():
        Image.new("L", size).save(folder / f"{name}.png")
    (folder / "link.png").symlink_to(beside)
    (folder / "heavy.png").write_bytes(bytes(5 * 2**20 + 1))
    with pytest.raises(InputError, match=r"lab\.csv, row \d") as refusal:
        read(folder)
    assert said in str(refusal.value)


def test_a_map_without_its_side_is_said_to_be_taken_pixel_for_pixel(tmp_path):
    file, _ = read(write_own_cards(tmp_path, saliency_px=""))
    assert file.annotations[0].extra["saliency_px"] == "32" and "saliency_px" in file.notes[0]


def test_neither_a_saliency_of_numbers_nor_words_about_mitoses_mislead(tmp_path):
    rows = "a.png,1,2,0.7,mitosis\na.png,3,4,0.2,not mitosis\n"
    (tmp_path / "lab.csv").write_text(f"image,x,y,saliency,explanation\n{rows}")
    file, pictures = read(tmp_path)
    assert (file.unread_columns, file.has_classes, pictures) == (["saliency"], False, {})


def test_a_faint_map_of_16_bits_stays_faint(tmp_path):
    Image.fromarray(np.full((16, 16), 1028, np.uint16)).save(tmp_path / "map.png")
    assert pixels(read_saliency(tmp_path / "map.png").png)[0, 0, 0] == 4
