"""The guide "Run your first study", on a new installation. Nothing here touches the database."""

import re
from collections import Counter, defaultdict
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.browser import governance_steps, recruiting_steps, setup_steps, truth_steps
from tests.browser.designs_steps import read_stage
from tests.browser.steps import enrol_by_link, press
from tests.processes import METAPHASE, environment
from tests.recruiting.mail_server import MailServer
from tests.shared_data import shared_data
from tests.support import read_csv
from tests.waiting import wait_for

TITLE = "Counting mitoses with AI"
PASSWORD = "a long enough phrase"
ADDRESSES = ("first.reader@example.org", "second.reader@example.org")
SKIN = (2220, 2967)
# A mitosis of the public labels, in the one region of this size. Stage 1 shows it unturned.
REGION_4, MITOSIS = (1012, 1012), (333, 708)
FOUR_SECONDS = 0.00005
JOB_PATIENCE_MS = 300_000


@pytest.fixture
def mail():
    server = MailServer()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def site(processes, mail, tmp_path):
    """All that takes a terminal."""
    env = environment(METAPHASE_DATA=tmp_path / "data", METAPHASE_UPKEEP=1, **mail.environment)
    account = ("createsuperuser", "--noinput", "--username", "owner", "--email", "o@example.org")
    made = processes.start(*METAPHASE, *account, env=env | {"DJANGO_SUPERUSER_PASSWORD": PASSWORD})
    assert made.wait() == 0
    server = processes.start(*METAPHASE, "serve", "--port", 0, env=env)
    return wait_for(lambda: re.search(r"http://[\d.:]+", server.log.read_text()))[0]


def set_up(owner, breast, skin):
    owner.goto("/")
    owner.get_by_label("Username").fill("owner")
    owner.get_by_label("Password").fill(PASSWORD)
    press(owner, "Sign in")
    expect(owner.get_by_role("link", name="New study").first).to_be_visible()
    slug = setup_steps.start_study(owner, TITLE, "Crossover")

    setup_steps.upload(owner, skin, *sorted((breast / "regions").glob("*.jpg")))
    setup_steps.apply_table(owner, breast / "images.csv")
    setup_steps.open_slide(owner, skin.name, side_um=150)
    setup_steps.place_by_hand(owner, SKIN, 1100, 1000)
    setup_steps.place_at_random(owner, count=1, seed=1)
    setup_steps.wait_for_cutting(owner)
    expect(owner.get_by_role("heading", name="2 regions")).to_be_visible()

    setup_steps.use_starter_model(owner)
    setup_steps.set_wash_out(owner, FOUR_SECONDS)
    setup_steps.write_consent(owner, "You are asked to mark mitoses.")
    return slug


def make_truth(owner, annotator, slug, breast):
    link = governance_steps.invite_colleague(owner, "annotator@example.org", "Truth annotator")
    governance_steps.join_as_colleague(annotator, link, "adjudicator")
    truth_steps.preview_import(owner, breast / "annotations.csv")
    truth_steps.keep_import(owner)
    truth_steps.open_round(owner, "check", {"Adjudicator": "adjudicator"})
    truth_steps.open_desk(annotator, slug)
    truth_steps.judge_cells(annotator, [])
    truth_steps.hand_in(annotator)


def read_first_stage(page, link):
    sizes, seen = {}, []

    def note_sizes(response):
        if "/read/api/" in response.url and response.request.method == "POST":
            seen.append(response)

    def mark_the_mitosis(room, number):
        while seen:
            state = seen.pop().json().get("state") or {"readings": []}
            sizes.update({r["number"]: (r["width"], r["height"]) for r in state["readings"]})
        if sizes[number] == REGION_4:
            room.mark(*MITOSIS, REGION_4)

    enrol_by_link(page, link)
    page.on("response", note_sizes)
    read_stage(page, images=7, on_each=mark_the_mitosis)


@pytest.mark.slow
def test_from_slides_to_the_report_without_a_terminal(new_page, site, mail, tmp_path):
    breast = shared_data("images/midogpp-094")
    skin = shared_data("images/wsi/CMU-1-Small-Region.svs")
    owner, annotator, *readers = (new_page(base_url=site) for _ in range(4))
    slug = set_up(owner, breast, skin)
    make_truth(owner, annotator, slug, breast)

    setup_steps.launch(owner)
    recruiting_steps.check_list(owner, "\n".join(ADDRESSES))
    recruiting_steps.send_invitations(owner, 2)
    expect(owner.get_by_text("The AI is not complete")).to_be_hidden(timeout=JOB_PATIENCE_MS)

    for page, address in zip(readers, ADDRESSES, strict=True):
        read_first_stage(page, recruiting_steps.mailed_link(mail, address))
    for page, address in zip(readers, ADDRESSES, strict=True):
        page.goto(recruiting_steps.mailed_link(mail, address, "Stage 2 is open"))
        press(page, "Open the study")
        press(page, "Start stage 2")
        read_stage(page, images=7)
        expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
        assert mail.subjects(address) == ["Invitation", "Stage 2 is open"]

    lock_hash = governance_steps.lock_study(owner)
    report = governance_steps.download(owner, "report", tmp_path).read_text()
    assert TITLE in report and lock_hash in report
    with ZipFile(governance_steps.download(owner, "archive", tmp_path)) as archive:
        assert not any(b"reader@example" in archive.read(name) for name in archive.namelist())
        archive.extractall(tmp_path / "archive")

    def table(name):
        return read_csv(min((tmp_path / "archive").rglob(name), key=lambda path: len(path.parts)))

    assert len(table("truth.csv")) == 27
    conditions = defaultdict(Counter)
    for row in table("readings.csv"):
        conditions[row["reader"], row["image"]][row["condition"]] += 1
    assert list(conditions.values()) == [{"aided": 1, "unaided": 1}] * 14
    marks = [(row["reader"], row["image"], row["hit"]) for row in table("marks.csv")]
    assert marks == [("R01", "region-4.jpg", "1"), ("R02", "region-4.jpg", "1")]
