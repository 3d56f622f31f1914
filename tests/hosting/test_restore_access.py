"""What was withdrawn or revoked after a backup stays so when it is restored."""

import json
import shutil
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from studyapp.accounts.selectors import invitation_for_token
from studyapp.accounts.services import staff
from studyapp.accounts.services.accounts import second_factor_reset
from studyapp.domain.people import Person
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.models import Analysis, Contact, Event, Mail, Reader, SignUp, Study
from studyapp.reading.selectors import links
from studyapp.reading.selectors.notices import unseen_notices
from studyapp.reading.services.readers import reader_reissue_link, reader_revoke_link
from studyapp.recruiting.selectors.monitor import readers_progress
from studyapp.recruiting.services import invitations, sign_ups
from studyapp.recruiting.services.mail import mails_send
from studyapp.site import upkeep as site_upkeep
from studyapp.studies.services.deletion import throwaway_study_delete
from tests.hosting.entering import any_database, command, entered, every_row  # noqa: F401
from tests.migrated import migrated_folder
from tests.recruiting.mail_server import mail_server_for
from tests.stored.releases import PEOPLE, SECRETS
from tests.support import reader_cookies, reader_link

pytestmark = pytest.mark.usefixtures("any_database")
STORED = json.loads((PEOPLE / SECRETS).read_text())


@pytest.fixture
def backup(tmp_path, any_database):  # noqa: F811
    """Where to put one. The test is inside the installation."""
    (tmp_path / "backups").mkdir()
    with entered(migrated_folder(tmp_path / "data", PEOPLE)):
        yield tmp_path / "backups" / "night.zip"


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new"


def restore(backup, folder, *options, url=""):
    with entered(folder, url):
        return command("restore", backup, *options)


def reader(code):
    return Reader.objects.get(study__slug="running", code=code)


def withdraw(code):
    reader_withdraw(reader=reader(code), by=None, now=timezone.now())


def opens(link):
    return links.reader_for_link_token(link.partition("#")[2]) is not None


def upkeep():
    site_upkeep.run_upkeep(timezone.now())


def as_user(name):
    client = Client()
    client.force_login(User.objects.get(username=name))
    return client


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_a_reader_who_withdrew_stays_erased(backup, new, database, request):
    url = "" if database == "sqlite" else request.getfixturevalue(database).new_database("erased")
    analysis = Analysis.objects.create(study=reader("R04").study, seed=1, data_as_of=timezone.now())
    analysis.folder.mkdir(parents=True)
    (analysis.folder / "theirs.csv").write_text("R04's marks")
    link, theirs = reader_link(reader("R04")), {"reading__sitting__reader": reader("R04").pk}
    assert Event.objects.filter(**theirs)
    command("backup", "--out", backup)
    withdraw("R04")
    when, events = reader("R04").withdrawn_at, Event.objects.count()

    assert "R04 of running has withdrawn" in command("restore", backup, "--check")
    assert "R04 of running has withdrawn" in restore(backup, new, url=url)
    for path in filter(lambda path: path.is_file(), new.rglob("*")):
        assert b"reader4@example.org" not in path.read_bytes() and path.name != "theirs.csv"
    with entered(new, url):
        assert not opens(link) and reader("R04").withdrawn_at == when
        assert not Event.objects.filter(**theirs) and Event.objects.count() == events
        assert opens(reader_link(reader("R01")))
        command("backup", "--out", backup.with_name("next.zip"))
        withdraw("R01")
    restore(backup, third := new.with_name("third"))
    with entered(third):
        assert reader("R04").erased_at and reader("R01").erased_at


def test_revoked_links_stay_dead_and_their_successors_work(backup, new):
    study, now = reader("R01").study, timezone.now()
    for name in ("approved", "declined"):
        study.sign_ups.create(name=name, email=f"{name}@example.org", made_at=now)
    old = [reader_link(reader(code)) for code in ("R01", "R04")]
    command("backup", "--out", backup)
    reader_revoke_link(reader=reader("R01"), now=now)
    reader_reissue_link(reader=reader("R04"))
    invitations.contact_change(reader=reader("R04"), name="", email="right@example.org", now=now)
    successor = reader_link(reader("R04"))
    sign_ups.sign_up_replace_link(study=study)
    sign_ups.sign_ups_approve(study=study, ids=[study.sign_ups.first().pk], now=now)
    sign_ups.sign_ups_decline(study=study, ids=[study.sign_ups.get().pk])
    upkeep()

    restore(backup, new)
    with entered(new):
        assert not any(map(opens, [*old, reader_link(reader("R01"))]))
        assert opens(successor)
        assert not links.recruitment_for_sign_up_token(STORED["sign_up_link"].partition("#")[2])
        # A reminder would take the new link to the wrong address.
        assert reader("R04").contact.email == ""
        assert reader("R01").contact.email == "reader1@example.org"
        assert SignUp.objects.get().name == "approved"


def test_staff_do_not_get_back_what_was_taken_from_them(backup, new, settings):
    study, now = reader("R01").study, timezone.now()
    owner = User.objects.get(username="owner")
    User.objects.create(username="former", is_superuser=True, is_staff=True)
    token = staff.colleague_invite(
        study=study, email="new@example.org", role="analyst", by=owner, now=now
    )
    command("backup", "--out", backup)
    members = {member.user.username: member for member in study.memberships.all()}
    staff.invitation_revoke(invitation=study.staff_invitations.get(), by="owner", now=now)
    staff.member_change(membership=members["annotator"], role=None, by="owner", now=now)
    staff.member_change(membership=members["analyst"], role="owner", by="owner", now=now)
    staff.member_change(membership=members["owner"], role="analyst", by="owner", now=now)
    members["analyst"].user.api_tokens.all().delete()
    second_factor_reset(username="analyst", by="owner", now=now)
    # As under Records, which calls no service.
    User.objects.filter(username="former").update(is_active=False, is_superuser=False)
    User.objects.filter(username="owner").update(password="another")
    upkeep()

    restore(backup, new)
    with entered(new):
        roles = dict(study.memberships.values_list("user__username", "role"))
        assert roles == {"analyst": "owner", "owner": "analyst"}
        bearer = {"Authorization": f"Bearer {STORED['api_token']}"}
        assert Client().get("/api/v1/studies/", headers=bearer).status_code == 401
        assert not invitation_for_token(token, now)
        assert User.objects.get(username="former", is_active=False, is_superuser=False)
        assert not Authenticator.objects.filter(type="totp")
        for user in User.objects.filter(username__in=roles):
            assert not user.check_password(STORED["password"]) and user.has_usable_password()


def test_nothing_else_is_taken_and_a_deleted_study_comes_back(backup, new):
    rows = every_row()
    command("backup", "--out", backup)
    throwaway_study_delete(study=Study.objects.get(slug="draft"))
    upkeep()
    assert "Nothing was withdrawn or revoked" in restore(backup, new)
    with entered(new):
        assert every_row() == rows


def test_the_record_names_nobody(backup):
    command("backup", "--out", backup)
    withdraw("R04")
    (record,) = backup.parent.glob("*.json")
    assert len(json.loads(text := record.read_text())["reader_links"]) == 2  # R03 left earlier.
    names = [*Contact.objects.values_list("name", flat=True), "@", "R04", "analyst", "running"]
    assert not [name for name in (*names, reader("R04").key.hex) if name and name in text]


def test_a_clock_set_back_after_the_backup_hides_no_withdrawal(backup, new, monkeypatch):
    command("backup", "--out", backup)
    earlier = timezone.now() - timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: earlier)
    withdraw("R04")
    assert "R04 of running has withdrawn" in restore(backup, new)


def test_a_record_that_is_old_damaged_or_elsewhere(backup, new, tmp_path):
    command("backup", "--out", backup.with_name("first.zip"))
    (record,) = backup.parent.glob("*.json")
    stale = record.read_text()
    staff.member_add(
        study=Study.objects.get(slug="draft"),
        username="analyst",
        role="analyst",
        by="owner",
        now=timezone.now(),
    )
    command("backup", "--out", backup)
    withdraw("R04")
    record.write_text(stale[:-9])
    with pytest.raises(CommandError, match="is damaged"):
        restore(backup, new)
    record.write_text(stale)
    assert "No access record" in command("restore", backup, "--check")
    said = restore(backup, new, "--record", tmp_path / "data")
    assert "R04 of running has withdrawn" in said and "no longer works" not in said


def test_a_backup_disk_that_fails_stops_no_withdrawal_and_catches_up(backup, new, caplog):
    command("backup", "--out", backup)
    (record,) = backup.parent.glob("*.json")
    record.rename(aside := backup.with_name("aside"))
    record.mkdir()
    withdraw("R04")
    upkeep()
    assert reader("R04").erased_at and str(record) in caplog.text
    record.rmdir()
    aside.rename(record)
    upkeep()
    assert "R04 of running has withdrawn" in restore(backup, new)


def test_no_copy_and_no_emptied_database_writes_over_the_record(backup, new, tmp_path):
    command("backup", "--out", backup)
    (record,) = backup.parent.glob("*.json")
    before = record.read_text()
    restore(backup, new)
    connection.close()
    for practice in (new, shutil.copytree(tmp_path / "data", tmp_path / "copy")):
        with entered(practice):
            withdraw("R04")
            upkeep()
    assert record.read_text() == before


def test_mail_waits_until_an_administrator_resumes_it(backup, new, settings):
    command("backup", "--out", backup)
    assert "metaphase mail resume" in restore(backup, new)
    settings.PUBLIC_URL = "http://127.0.0.1:8000"
    with mail_server_for(settings) as server, entered(new):
        now, study = timezone.now(), reader("R01").study
        invitations.readers_invite(study=study, people=[Person("", "new@example.org")], now=now)
        asked = {"kind": Mail.Kind.PASSWORD, "queued_at": now, "next_try_at": now, "number": 0}
        Mail.objects.create(user=User.objects.get(username="analyst"), **asked)
        mails_send(now=timezone.now())
        # Only what somebody has just asked for, who may need it because of the restore.
        assert [message.recipients for message in server.messages] == [["analyst@example.org"]]

        annotator, owner = as_user("annotator"), as_user("owner")
        assert b"An administrator can resume mail" in annotator.get("/").content
        assert annotator.post(reverse("resume_mail")).status_code == 404
        page = owner.get(reverse("study", args=["running"])).content
        assert b"Resume mail" in page and b"on its way" not in page
        assert b"is paused" not in owner.post(reverse("resume_mail"), follow=True).content
        mails_send(now=timezone.now())
        assert server.to("new@example.org") and not Mail.objects.filter(state="waiting")
        assert "was not paused" in command("mail", "resume")


def test_a_reader_is_told_why_images_come_again(backup, new):
    def page_of(code):
        client = Client()
        client.cookies.load(reader_cookies(reader(code)))
        return client.get("/read/", follow=True).text

    with_link = links.readers_with_links().filter(study__slug="running")
    rows = readers_progress(reader("R01").study, timezone.now())
    owed = {row.reader.code: not row.finished for row in rows if row.reader in with_link}
    assert set(owed.values()) == {True, False}
    command("backup", "--out", backup)
    restore(backup, new)
    with entered(new):
        told = {
            code: any("restored" in n["text"] for n in unseen_notices(reader(code)))
            for code in owed
        }
        assert told == owed
        assert "restored from a backup" in page_of(next(code for code in owed if owed[code]))
