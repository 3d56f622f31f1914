"""A researcher with a password, and the app on their phone."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.contrib.auth import get_user
from django.test import Client

from studyapp.models import AuditEntry

PASSWORD = "a long enough phrase"


class App:
    """Makes its codes with another library's RFC 6238."""

    def __init__(self, key):
        self.key = key.replace(" ", "")
        self.totp = TOTP(base64.b32decode(self.key), 6, SHA1(), 30)

    def code(self, steps_on=0):
        return self.totp.generate(time.time() + 30 * steps_on).decode()

    def wrong_code(self):
        good = {self.code(steps) for steps in range(-2, 3)}
        return next(code for n in range(6) if (code := f"{n:06}") not in good)


def give_password(username="ada", password=PASSWORD, client=None, **more):
    client = client or Client()
    client.answer = client.post("/login", {"username": username, "password": password}, **more)
    return client


def give_code(client, code):
    return client.post("/login/code", {"code": code})


def codes_in(page):
    return re.findall(r"<li><code>([\d-]+)</code>", page.text)


def enrol(client):
    """Returns the app, with the `recovery` codes. Its present code is spent."""
    app = App(re.search(r'id="totp-key">([^<]+)', client.get("/account/factor").text)[1])
    app.spent = app.code()
    app.recovery = codes_in(client.post("/account/factor", {"code": app.spent}))
    assert len(app.recovery) == 10
    return app


def signed_in_as(client):
    return get_user(client).username or None


def site_log():
    return list(AuditEntry.objects.filter(study=None).values_list("by", "action"))
