import re
import time

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from studyapp.accounts.pages import gate
from studyapp.accounts.selectors import DEMO_ACCOUNT, demo_researcher_link
from studyapp.accounts.services.staff import colleague_invite
from studyapp.models import ApiToken
from tests.accounts.support import (
    PASSWORD,
    codes_in,
    enrol,
    give_code,
    give_password,
    signed_in_as,
    site_log,
)
from tests.governance.addresses import routes
from tests.support import make_reader, reader_cookies


def test_once_enrolled_a_password_alone_signs_nobody_in(ada):
    before = give_password()
    assert before.answer.url == "/"
    here = give_password()
    app = enrol(here)
    assert (signed_in_as(here), signed_in_as(before)) == ("ada", None)

    client = Client()
    sent = {"username": "ada", "password": PASSWORD, "next": "/tokens"}
    assert client.post("/login", sent).url == "/login/code"
    assert client.get("/tokens").url.startswith("/login")
    assert client.get("/api/v1/studies/").status_code == 401
    assert "That code is wrong" in give_code(client, app.wrong_code()).text
    assert client.post("/login/code").status_code == 400 and signed_in_as(client) is None
    code = app.code(1)
    assert give_code(client, f"{code[:3]} {code[3:]}").url == "/tokens"
    assert signed_in_as(client) == "ada"
    assert site_log() == [("ada", "set up second factor"), ("ada", "give a wrong code")]


def test_a_wrong_code_enrols_nothing(ada):
    client = give_password()
    key = re.search(r'id="totp-key">([^<]+)', client.get("/account/factor").text)[1]
    assert key in client.post("/account/factor", {"code": "12345"}).text
    assert not Authenticator.objects.exists()


def test_a_code_works_once_even_in_another_process(ada):
    app = enrol(give_password())
    code = app.code(1)
    assert give_code(give_password(), code).status_code == 302
    cache.clear()
    for again in (app.spent, code, f"{code[:2]}-{code[2:]}"):
        assert give_code(give_password(), again).status_code == 200


def test_recovery_codes_work_once_are_shown_once_and_can_be_renewed(ada):
    here = give_password()
    first, second, *_ = enrol(here).recovery
    assert [give_code(give_password(), first).status_code for _ in range(2)] == [302, 200]
    page = here.get("/account/factor", follow=True).text
    assert "9 recovery codes left" in page and second not in page
    new = codes_in(here.post("/account/factor/codes"))
    assert [give_code(give_password(), one).status_code for one in (second, new[0])] == [200, 302]
    assert ("ada", "renew recovery codes") in site_log()


def test_the_database_alone_makes_no_codes(ada, settings):
    app = enrol(give_password())
    sessions = [session.get_decoded() for session in Session.objects.all()]
    assert app.key not in f"{list(Authenticator.objects.values())}{sessions}"
    settings.SECRET_KEY = "another installation's key"
    for code in (app.code(1), app.recovery[0]):
        assert "secret key has changed" in give_code(give_password(), code).text


@pytest.mark.slow
def test_a_hosted_account_reaches_no_address_until_it_has_enrolled(ada, hosted):
    client, reached = give_password(), set()
    for route in routes(get_resolver().url_patterns):
        url = re.sub(r"<uuid:\w+>", "00000000-0000-0000-0000-000000000000", route)
        url = "/" + re.sub(r"\(\?P<.*?\)|<.*?>", "1", url).removesuffix("$").replace("\\", "")
        if url.startswith("/read/") or url == "/logout":
            continue
        for answer in (client.get(url), client.post(url, {"name": "A script"})):
            refused = url.startswith("/api/") and answer.status_code == 403
            if answer.get("Location") != "/account/factor" and not refused:
                reached.add(url)
    assert reached == {"/login", "/login/oidc", "/login/oidc/callback", "/account/factor"}
    assert not ApiToken.objects.exists()
    enrol(client)
    for url in ("/", "/admin/", "/api/v1/studies/"):
        assert client.get(url).status_code == 200


def test_no_other_door_skips_the_code(ada, hosted):
    enrol(give_password())
    client = Client()
    answer = client.post("/admin/login/?next=/admin/", {"username": "ada", "password": PASSWORD})
    assert answer.url == "/login?next=/admin/" and signed_in_as(client) is None
    for url in ("/admin/", "/account/factor"):
        # As a view would that forgot the second factor.
        client.force_login(ada)
        assert client.get(url, follow=True).request["PATH_INFO"] == "/login"
        assert signed_in_as(client) is None


def test_one_accounts_code_does_not_count_for_the_next_in_that_browser(ada, hosted):
    client = give_password()
    enrol(client)
    User.objects.create_user("bo", password=PASSWORD)
    assert give_password("bo", client=client).get("/").url == "/account/factor"


def test_an_invited_colleague_enrols_before_seeing_the_study(ada, study, hosted, client):
    now = timezone.now()
    token = colleague_invite(study=study, email="bo@x.example", role="owner", by=ada, now=now)
    sent = {"token": token, "username": "bo", "password1": PASSWORD, "password2": PASSWORD}
    assert client.post("/colleague", sent, follow=True).request["PATH_INFO"] == "/account/factor"
    enrol(client)
    assert client.get(f"/studies/{study}/").status_code == 200


def test_the_demos_account_needs_no_factor_and_can_add_no_way_in(study, hosted, provider, client):
    User.objects.create_user(DEMO_ACCOUNT)
    client.post("/demo", {"token": demo_researcher_link("").partition("#")[2]})
    assert client.get("/").status_code == 200
    assert client.get(f"/studies/{study}/").status_code == 404
    assert client.get("/account/factor").url == client.post("/account/oidc").url == "/account"


def test_the_gate_costs_a_reader_no_query(ada, study, hosted, django_assert_num_queries):
    client = give_password()
    client.cookies.load(reader_cookies(make_reader(study)))
    with django_assert_num_queries(0):
        answer = client.post("/read/api/events", "not JSON", content_type="application/json")
    assert answer.status_code == 400


def test_moving_to_another_app(ada, hosted):
    here = give_password()
    old = enrol(here)
    elsewhere = give_password()
    give_code(elsewhere, old.recovery[0])
    here.post("/account/factor/remove")
    assert here.get("/").url == "/account/factor"
    assert signed_in_as(elsewhere) is None
    new = enrol(here)
    codes = (old.recovery[1], new.code(1))
    assert [give_code(give_password(), code).status_code for code in codes] == [200, 302]
    assert ("ada", "remove second factor") in site_log()


def test_changing_a_way_in_takes_a_recent_sign_in(ada, provider):
    client = give_password()
    app = enrol(client)
    session = client.session
    session[gate.SIGNED_IN_AT] = time.time() - 16 * 60
    session.save()
    for change in ("factor", "factor/codes", "factor/remove", "oidc", "oidc/remove"):
        assert client.post(f"/account/{change}").url == "/login?next=/account"
    give_code(give_password(client=client), app.code(1))
    assert codes_in(client.post("/account/factor/codes"))


def test_the_operator_resets_a_lost_factor(ada, hosted, monkeypatch):
    monkeypatch.setattr("studyapp.management.commands.account.migrate", lambda: None)
    lost = give_password()
    enrol(lost)
    call_command("account", "reset-factor", "ada")
    assert signed_in_as(lost) is None and not Authenticator.objects.exists()
    assert give_password().get("/").url == "/account/factor"
    by, action = site_log()[-1]
    assert by.endswith("(command line)") and action == "reset second factor"
    for name, why in (("ada", "has no second factor"), ("adda", "No account")):
        with pytest.raises(CommandError, match=why):
            call_command("account", "reset-factor", name)


def test_the_admin_has_no_form_for_factors_or_identities(researcher):
    for model in ("mfa/authenticator", "socialaccount/socialaccount", "socialaccount/socialapp"):
        assert researcher.get(f"/admin/{model}/").status_code == 404
