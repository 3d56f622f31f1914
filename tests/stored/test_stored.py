"""Every release opens what earlier ones made, whole."""

import csv
import io
import json
import time
import tomllib
import zipfile

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.test import Client
from django.urls import reverse
from PIL import Image as Picture

from studyapp.formats.backup_file import open_backup
from studyapp.formats.data_lock import check_lock
from studyapp.imaging.pixels import pixel_hash
from studyapp.management.installation import migrate
from studyapp.models import Card, Image, Membership, PairedImage, Reader, Study
from studyapp.pages.researcher.tabs import study_tabs
from tests.governance.support import exported
from tests.hosting.entering import command, entered, exports
from tests.stored.releases import BACKUP, EXPORTS, RELEASES, SECRETS, data_folder
from tests.support import bring_to

pytestmark = pytest.mark.usefixtures("any_database")
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_one_is_stored():
    assert RELEASES


@each_release
def test_the_data_folder_that_a_user_kept(release, tmp_path):
    with entered(data_folder(release, tmp_path / "data")):
        # As on the morning of an upgrade, before the first start.
        command("backup", "--out", tmp_path / "before.zip")
        with open_backup(tmp_path / "before.zip") as new, open_backup(release / BACKUP) as old:
            assert new.manifest.migrations == old.manifest.migrations
            assert new.manifest.rows == old.manifest.rows
            assert new.manifest.files.keys() == old.manifest.files.keys()
        check_whole(release, tmp_path)


@each_release
def test_its_backup_restored_to_postgresql(release, tmp_path, postgresql):
    place = tmp_path / "data", postgresql.new_database(f"stored-{release.name}")
    with entered(*place):
        command("restore", release / BACKUP)
    with entered(*place):
        check_whole(release, tmp_path)


def check_whole(release, scratch):
    migrate(to_stay=True)
    secrets = json.loads((release / SECRETS).read_text())
    check_exports(release)
    for study in Study.objects.filter(slug__in=["locked", "imported"]):
        assert check_lock(exported(study, scratch / study.slug)).hash == study.lock_hash
    check_pictures()
    check_staff(secrets)
    check_reader(secrets)


def check_exports(release):
    now = exports()
    with zipfile.ZipFile(release / EXPORTS) as archive:
        stored = {name: archive.read(name) for name in archive.namelist()}
    assert {"running/events.csv", "locked/lock.sha256", "routed/routing.json"} <= stored.keys()
    for name, then in stored.items():
        if name.startswith("locked/") and not name.endswith("export.json"):
            assert now[name] == then, name
        elif not name.endswith("dictionary.csv"):  # Its wording may improve.
            assert_holds(parsed(name, now[name]), parsed(name, then), name)


def parsed(name, content):
    text = content.decode()
    if name.endswith(".csv"):
        rows = csv.DictReader(io.StringIO(text, newline=""))
        return {"columns": dict.fromkeys(rows.fieldnames), "rows": list(rows)}
    if name.endswith(".json"):
        return json.loads(text) | {"metaphase": None, "format": None}
    return tomllib.loads(text) if name.endswith(".toml") else text


def assert_holds(now, then, where):
    """A later release may add columns and keys, but no rows."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}: {key}")
    elif isinstance(then, list):
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}: {number}")
    else:
        assert now == then, where


def check_pictures():
    images = Image.objects.exclude(pixel_hash="")
    assert images.count() >= 8
    for image in images:
        with Picture.open(image.master_path) as pixels:
            assert pixel_hash(pixels) == image.pixel_hash
        turned = image.study.slug in ("running", "locked")
        for orientation in range(8 if turned else 1):
            with Picture.open(image.turned_path(orientation)) as pixels:
                assert sorted(pixels.convert("RGB").size) == sorted((image.width, image.height))
    cards = Card.objects.filter(proposal__image__study__slug="running")
    crops = cards.values_list("crop_png", flat=True)
    assert {Picture.open(io.BytesIO(png)).getpixel((0, 0)) for png in crops} == {(128, 0, 128)}
    assert Picture.open(io.BytesIO(PairedImage.objects.get().jpeg)).convert("L").size == (256, 192)


def signed_in(username, password):
    client = Client()
    client.post(reverse("account_login"), {"username": username, "password": password})
    return client


def check_staff(secrets):
    roles = Membership.objects.filter(study__slug="running").values_list("user__username", "role")
    assert dict(roles) == {role: role for role in ("owner", "analyst", "annotator")}
    owner = signed_in("owner", secrets["password"])
    for study in Study.objects.all():
        for tab in study_tabs(study, "owner"):
            address = reverse(tab.url_name, args=[study.slug])
            page = owner.get(address, follow=True)
            assert page.status_code == 200, address
            assert page.request["PATH_INFO"].startswith(f"/studies/{study}/"), address

    analyst, address = signed_in("analyst", secrets["password"]), reverse("study", args=["running"])
    assert analyst.get(address).status_code == 302
    code = format_hotp_value(hotp_value(secrets["totp_secret"], int(time.time()) // 30))
    analyst.post(reverse("mfa_authenticate"), {"code": code})
    assert analyst.get(address).status_code == 200

    bearer = {"Authorization": f"Bearer {secrets['api_token']}"}
    assert Client().get("/api/v1/studies/running/", headers=bearer).json()["slug"] == "running"


def check_reader(secrets):
    assert Client().get(secrets["sign_up_link"]).status_code == 200
    address, _, token = secrets["reader_link"].partition("#")
    assert Client().post(address, {"token": token}).url == reverse("reader:home")
    midway = Reader.objects.get(study__slug="running", code="R04")
    assert midway.contact.name == "Made-up Zoë 4"
    bring_to(midway, stage=2, finished=True)
    assert midway.sittings.get(stage=2).finished_at
