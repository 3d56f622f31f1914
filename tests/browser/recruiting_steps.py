"""Inviting readers as an owner would, and what reaches their mailboxes."""

from datetime import timedelta

from django.db.models import F
from playwright.sync_api import expect

from studyapp.models import Sitting
from tests.browser.steps import press
from tests.processes import this_installation
from tests.waiting import wait_for


def mailing_installation(mail_server, **variables):
    """The environment of a worker or server that sends the test's mail without delay."""
    return this_installation(METAPHASE_UPKEEP=1, **mail_server.environment, **variables)


def check_list(page, pasted):
    """From any page of a launched study."""
    page.get_by_role("navigation", name="Study").get_by_role("link", name="Readers").click()
    page.get_by_role("link", name="Invite by name").click()
    page.get_by_label("Paste names and addresses").fill(pasted)
    press(page, "Check the list")


def send_invitations(page, count):
    press(page, f"Send {count} invitation{'s' * (count > 1)}")
    expect(page.get_by_role("status")).to_contain_text("Added R")


def mailed_link(mail_server, address, subject="Invitation"):
    wait_for(lambda: subject in mail_server.subjects(address))
    return mail_server.link(address)


def pass_wash_out(study):
    """Moves the readers' last sight of the images back by the longest wash-out."""
    back = timedelta(days=max(stage.wash_out_days for stage in study.protocol.stages))
    Sitting.objects.filter(reader__study=study).update(
        finished_at=F("finished_at") - back, report_seen_at=F("report_seen_at") - back
    )
