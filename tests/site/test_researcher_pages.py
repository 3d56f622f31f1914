import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.utils import timezone

from studyapp.ai.selectors import level_reviews
from studyapp.analysis.matching.scoring import Counts
from studyapp.models import Contact, Event, Proposal
from studyapp.reading.services.readers import readers_add
from studyapp.recruiting.selectors.accuracy import accuracy_table
from studyapp.recruiting.selectors.monitor import readers_progress
from studyapp.site.upkeep import keep_summaries
from tests.support import DOT, bring_to, make_reader, make_study, read_current, reader_link


def test_progress_and_means_worked_by_hand(db, tmp_path):
    study = make_study(tmp_path, stages=[{}, {"ai": True}])
    for marks in ([[DOT], [DOT, (5, 5)], [DOT]], [[DOT], [], []], [[], [], []], [[DOT]]):
        reader = bring_to(make_reader(study))
        for points in marks:
            read_current(reader, points)
    make_reader(study)
    rows = readers_progress(study, timezone.now())
    assert [row.state for row in rows] == ["Wash-out"] * 3 + ["Reading", "Not started"]
    assert (rows[3].stages[0].read, rows[3].stages[0].total, rows[3].stages[1]) == (1, 3, None)

    first, second = accuracy_table(study).parts
    assert (first.finished, second.finished, second.recall.value) == (3, 0, None)
    assert (first.precision.value, first.precision.left_out) == ((3 / 4 + 1) / 2, 1)
    assert first.recall.value == pytest.approx((1 + 1 / 3 + 0) / 3)


def test_the_ais_score_at_each_sensitivity(study):
    assistant = study.assistants.get()
    levels = level_reviews(assistant)
    assert [level.boxes for level in levels] == [3, 3, 6, 6, 9]
    assert [(level.counts.tp, level.counts.fp) for level in levels] == [
        (3, 0), (3, 0), (3, 3), (3, 3), (3, 6)
    ]  # fmt: skip


def test_the_ais_kept_score_follows_its_proposals(study):
    keep_summaries()
    assistant = study.assistants.get()
    Proposal.objects.filter(level=1).last().delete()
    assert level_reviews(assistant)[0].counts == Counts(tp=2, fn=1)
    keep_summaries()
    Proposal.objects.filter(level=3).update(level=1)
    assert level_reviews(assistant)[0].counts == Counts(tp=2, fp=3, fn=1)


def test_the_ais_images_and_the_readers_under_governance_can_be_searched(study, researcher):
    page = researcher.get(f"/studies/{study}/ai", {"q": "FIELD-2"})
    assert "field-2.png" in page.text and "field-1.png" not in page.text
    assert page.context["levels"][0].boxes == 3

    readers_add(study=study, count=51)
    first, second, found = (
        researcher.get(f"/studies/{study}/governance", query).text
        for query in ({}, {"page": 2}, {"q": "r51"})
    )
    assert ["readers/R51" in text for text in (first, second, found)] == [False, True, True]
    assert "readers/R50" in first and "readers/R50" not in found


def test_adding_readers_gives_links(study, researcher):
    page = researcher.post(f"/studies/{study}/readers", {"count": 2}, follow=True).text
    listed = researcher.get(f"/studies/{study}/links.csv").text
    assert study.readers.count() == 2
    for reader in study.readers.all():
        link = reader_link(reader, "http://testserver")
        assert link in page and f"{reader.code},{link}" in listed
    page = researcher.post(f"/studies/{study}/readers", {"count": 501}, follow=True).text
    assert "between 1 and 500" in page and study.readers.count() == 2


def test_amending_and_closing_from_the_page(study, researcher):
    url = f"/studies/{study}/protocol/amend"
    revision = {"amend": "consent", "consent-text": "New <b>text</b>", "consent-reason": " "}
    assert "New &lt;b&gt;text" in researcher.post(url, revision).text
    researcher.post(url, revision | {"consent-reason": "The board asked"})
    researcher.post(url, {"amend": "image", "image-name": "field-2.png", "image-reason": "Blur"})
    assert list(study.amendments.values_list("subject", "made_by")) == [
        ("version 2", "researcher"),
        ("field-2.png", "researcher"),
    ]
    for typed, closed in (("yes", False), (study.slug, True)):
        researcher.post(f"/studies/{study}/close", {"slug": typed})
        study.refresh_from_db()
        assert bool(study.closed_at) == closed


def test_the_admin_shows_the_records_and_changes_none(study, researcher):
    bring_to(make_reader(study), finished=True)
    ours = [m for m in apps.get_app_config("studyapp").get_models() if admin.site.is_registered(m)]
    assert Event in ours
    for model in ours:
        base = f"/admin/studyapp/{model._meta.model_name}/"
        assert researcher.get(base).status_code == 200
        assert researcher.get(f"{base}add/").status_code == 403
        if row := model.objects.first():
            assert researcher.get(f"{base}{row.pk}/change/").status_code == 200
            assert researcher.post(f"{base}{row.pk}/delete/", {"post": "yes"}).status_code == 403
    event = f"/admin/studyapp/event/{Event.objects.first().pk}/change/"
    assert researcher.post(event, {"kind": "tick"}).status_code == 403
    assert researcher.post(f"/admin/studyapp/study/{study.pk}/change/").status_code == 403
    assert Contact not in ours
    researcher.force_login(User.objects.create_user("not an administrator", is_staff=True))
    assert researcher.get("/admin/studyapp/truthpoint/").status_code == 403


def test_guessing_passwords_locks_the_account(researcher, client):
    def attempt(password):
        return client.post("/login", {"username": "researcher", "password": password}).status_code

    assert attempt("correct horse") == 302
    assert [attempt("wrong") for _ in range(10)][-2:] == [200, 429]
    assert attempt("correct horse") == 429


def test_the_address_of_a_forms_answer_leads_back_to_the_study(researcher, study):
    response = researcher.get(f"/studies/{study.slug}/governance/invitations")
    assert (response.status_code, response["Allow"]) == (405, "POST")
    assert f'href="/studies/{study.slug}/">Go to the study' in response.text
