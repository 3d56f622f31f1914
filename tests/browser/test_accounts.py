"""Signing in on a hosted server: a second factor, and a provider on another host."""

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from playwright.sync_api import expect

from studyapp.services.staff import colleague_invite
from tests.accounts.provider import provider_for
from tests.accounts.support import PASSWORD, App
from tests.browser.steps import inspect, press
from tests.support import make_study


@pytest.fixture
def provider(settings):
    yield from provider_for(settings)


def test_a_researcher_enrols_links_and_invites(new_page, provider, settings, tmp_path):
    settings.SECOND_FACTOR_REQUIRED = True
    page = new_page()
    ada = User.objects.create_superuser("ada", password=PASSWORD)
    page.goto("/admin/")
    inspect(page, "sign-in")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    inspect(page, "Set up a second factor")
    assert page.get_by_alt_text("QR code").evaluate("image => image.naturalWidth") > 0
    app = App(page.locator("#totp-key").inner_text())
    page.get_by_label("Code from the app").fill(app.code())
    press(page, "Turn it on")
    inspect(page, "recovery codes")
    recovery_code = page.get_by_role("listitem").first.inner_text()
    page.get_by_role("link", name="I have kept them").click()
    page.get_by_role("link", name="your account").click()
    press(page, "Link")
    expect(page.get_by_text("You can now sign in with Hospital login")).to_be_visible()
    inspect(page, "Your account")

    press(page, "Sign out")
    press(page, "Continue with Hospital login")
    inspect(page, "Enter your code")
    page.get_by_label("Code").fill(recovery_code)
    press(page, "Sign in")
    expect(page.get_by_role("link", name="Records")).to_be_visible()

    study, now = make_study(tmp_path, images=1), timezone.now()
    token = colleague_invite(study=study, email="bo@x.example", role="analyst", by=ada, now=now)
    provider.claims["sub"] = "staff-18"
    page = new_page()
    page.goto(f"/colleague#{token}")
    press(page, "Continue")
    page.get_by_label("Username").fill("bo")
    inspect(page, "Make your account")
    press(page, "Continue with Hospital login")
    page.wait_for_url(f"**/studies/{study}/")
    assert provider.referers == [None] * 3
