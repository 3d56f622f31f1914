"""Every address of the site, by GET and POST, as everyone. A new one goes into addresses.py.

Building the site takes longer than walking it, so one test makes all the checks.
"""

import csv
import io
import os
import re
from dataclasses import dataclass
from itertools import product
from urllib.parse import quote

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver

from studyapp.accounts.services.api_tokens import api_token_create
from studyapp.reading.services.readers import reader_answer, reader_consent
from tests.governance.addresses import ROWS, Row, routes, unlisted_routes
from tests.governance.site import Site
from tests.governance.support import files_of, locked, named_reader
from tests.studies.forms.walk import form_faults
from tests.support import bring_to, read_current, reader_cookies

# No session writes through the API. These are whose tokens do, if they were made to write.
WITH_A_TOKEN = {
    "{api}/new-readers/": "O",
    "/api/v1/study-files/": "OATX",
    "/api/v1/study-files/parts/": "OATX",
}
BATCHES = {"events": {"load": 1, "events": []}, "decisions": {"events": []}, "seen": {"seen": []}}
APIS = {"api", "routed_api", "named_api", "slides_api"}
STUDIES = {"study", "draft", "routed", "imported", *APIS}
READERS_NAMES = (b"[name]", b"[hospital]", b"[volunteer]", b"@clinic.example")
ADMIN_REDIRECTS = {"admin/login/", "admin/password_change/"}
BOOKKEEPING = {"django_session", "studyapp_guess"}
_WRITE = re.compile(r'(?:INSERT (?:OR IGNORE )?INTO|UPDATE|DELETE FROM) "(\w+)"')


@dataclass
class Answer:
    url: str
    status: int
    headers: dict
    body: bytes
    tables_written: set

    @property
    def shut_out(self):
        to_login = self.headers.get("Location", "").startswith(("/login", "/admin/login"))
        return to_login or self.status in (401, 403, 404, 405)


def ask(client, cookies, method, url, **sent):
    """Whatever the request changes in the database is noted, and undone."""
    written = set()

    def note(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.startswith("INSERT") or context["cursor"].rowcount > 0:
            written.update(_WRITE.findall(sql))
        return result

    client.cookies.clear()
    client.cookies.load(cookies)
    with transaction.atomic(), connection.execute_wrapper(note):
        response = getattr(client, method)(url, **sent)
        body = response.getvalue()
        transaction.set_rollback(True)
    return Answer(url, response.status_code, response.headers, body, written - BOOKKEEPING)


class Walk:
    def __init__(self, site):
        self.site, self.names, self.seen = site, site.names(), []
        self.client = Client(raise_request_exception=False)

    def ask(self, who, method, row, names=None, reader=None):
        site, url = self.site, row.url(self.names | (names or {}))
        reader = reader or (site.queued if "queue" in row.address else site.reader)
        # Enough for a POST to name things that exist.
        sent = {"data": {"version": 1, "part": "judge", "user": site.staff["T"].user.pk}}
        if url.startswith("/read/api/"):
            batch = BATCHES.get(url.rpartition("/")[2], {})
            sent = {"data": {"reader": reader.key, **batch}, "content_type": "application/json"}
        if url in ("/sign-up", "/login/code"):
            sent = {"data": {"token": self.names["sign_up"], "code": "123456"}}
        if method == "get":
            sent = {}
        return ask(self.client, site.visitors(reader)[who], method, url, **sent)

    def unknown_addresses(self):
        return (f"{route} is not in the table" for route in unlisted_routes(self.names))

    def roles(self):
        # Every GET first: undoing a POST does not bring back a file that it deleted.
        for method in ("get", "post"):
            for row in ROWS:
                for who in "OATRXS":
                    answer, wanted = self.ask(who, method, row), who in getattr(row, method)
                    case = f"{method} {row.address} as {who} ({answer.status})"
                    if answer.status >= 500 or answer.shut_out == wanted:
                        yield f"{case} should {'work' if wanted else 'be refused'}"
                    changed = answer.tables_written - {"studyapp_auditentry"}
                    if changed and (method == "get" or not wanted):
                        yield f"{case} wrote to {changed}"
                    yield from (f"{case} shows {what}" for what in self.secrets(who, row, answer))
                    yield from (f"{case} {fault}" for fault in loose_headers(answer))
                    self.seen.append(answer)

    def with_token(self, who, row, can_write):
        token = api_token_create(user=self.site.staff[who].user, name="walk", can_write=can_write)
        sent = {"data": {"count": 1}, "headers": {"Authorization": f"Bearer {token}"}}
        sent |= {"content_type": "application/json"} if row.gaps else {}
        return ask(self.client, {}, "post", row.url(self.names), **sent)

    def tokens(self):
        for row in (row for row in ROWS if "api" in row.address and "/read/" not in row.address):
            writers = WITH_A_TOKEN.get(row.address, "")
            for who, can_write in product("OATX" if writers else "O", (False, True)):
                answer, wanted = self.with_token(who, row, can_write), can_write and who in writers
                wrote_unasked = answer.tables_written and not wanted
                if answer.status >= 500 or answer.shut_out == wanted or wrote_unasked:
                    yield f"post {row.address} by {who}, {can_write=}, gives {answer.status}"

    def secrets(self, who, row, answer):
        shown = b"".join(files_of("", answer.body).values())
        is_data = answer.body.startswith(b"PK") or row.address.endswith("audit.csv")
        if who != "O" or is_data or row.gaps & APIS:
            yield from (name for name in READERS_NAMES if name in shown)
        if who in "XS" and row.address != "/sign-up" and b"[title]" in shown:
            yield "the study"

    def the_admin(self):
        for route in routes(get_resolver().url_patterns):
            if route.startswith("admin/") and route not in ADMIN_REDIRECTS:
                url = "/" + re.sub(r"\(\?P<.*?\)|<.*?>", "1", route).removesuffix("$")
                for who in "OATRXS":
                    for method in ("get", "post"):
                        answer = self.ask(who, method, Row(url, "-", "-"))
                        if not (answer.shut_out or answer.headers.get("Location") == "/admin/"):
                            yield f"{method} {url} lets {who} in"

    def the_data_folder(self):
        """Static files need no sign-in, so no way of spelling a path may lead from them to data."""
        data = settings.DATA_DIR
        assert ask(self.client, {}, "get", "/static/pages.css").status == 200
        for file in (data / "secret_key", self.site.study.images.first().master_path):
            climb = os.path.relpath(file, settings.STATICFILES_DIRS[0])
            for name in (file.relative_to(data), file, climb, quote(climb, safe="")):
                for url in (f"/static/{name}", f"/media/{name}"):
                    if ask(self.client, {}, "get", url).status != 404:
                        yield f"{url} is served"

    def through_another_study(self):
        """Its owner and its reader try our objects under their own slug and cookie."""
        site = self.site
        theirs = {
            "study": f"/studies/{site.other}",
            "routed": f"/studies/{site.other}",
            "draft": f"/studies/{site.other_draft}",
        }
        for row in ROWS:
            if not (row.gaps - STUDIES):
                continue
            for method in ("get", "post"):
                who = "R" if row.address.startswith("/read") else "X"
                answer = self.ask(who, method, row, theirs, site.other_reader)
                # Those two rows are their own study's. A redirect that did nothing tells nothing.
                changed = answer.tables_written - {"studyapp_auditentry", "studyapp_recruitment"}
                if changed or not (answer.shut_out or answer.status == 302):
                    yield f"{method} {answer.url} reaches our study ({answer.status}, {changed})"

    def a_readers_pages(self):
        """The table meets the reader in the room. Here each other step is shown."""
        site, reader = self.site, named_reader(self.site.study, "Late", "late@other.example")

        def look(step, method="get"):
            answer = ask(self.client, reader_cookies(reader), method, f"/read/{step}")
            self.seen.append(answer)
            return [f"/read/{step} was not shown"] * (answer.status != 200)

        yield from look("consent")
        reader_consent(reader=reader, version=1, now=site.now)
        yield from look("questionnaire")
        reader_answer(reader=reader, answers={})
        yield from look("display")
        sitting = bring_to(reader).sittings.get()
        for step, field in (("ready", "test_started_at"), ("tutorial", "practice_started_at")):
            with transaction.atomic():
                reader.sittings.update(**{field: None})
                yield from look(step)
                transaction.set_rollback(True)
        for _ in sitting.readings.filter(completed_at=None):
            read_current(reader, [(40, 40)])
        yield from look("after")
        bring_to(reader, finished=True)
        yield from look("status") + look("report/1", "post")

    def text_stays_text(self):
        everything = set()
        for answer in {(a.url, len(a.body)): a for a in self.seen}.values():
            kind = answer.headers.get("Content-Type", "").partition(";")[0].rpartition("/")[2]
            for name, content in files_of(f"{answer.url}.{kind}", answer.body).items():
                everything.update(re.findall(rb"\[([a-z-]+)\]", content))
                if fault := live_text(name, content):
                    yield f"{name}: {fault}"
        for field in self.site.planted - {field.decode() for field in everything}:
            yield f"the planted {field} was shown nowhere, so nothing was tested"

    def the_forms(self):
        jars = self.site.visitors(self.site.reader)
        return form_faults(self.seen, lambda url: jars["T" if "/annotate" in url else "O"])

    def the_dictionary(self):
        exports = {a.url: a for a in self.seen if a.url.endswith("export.zip") and a.status == 200}
        assert len(exports) == 3
        for answer in exports.values():
            files = {n.rpartition("/")[2]: data for n, data in files_of("", answer.body).items()}
            described = {tuple(row[:2]) for row in cells_of(files["dictionary.csv"]) if row[2]}
            for name, content in files.items():
                for column in ["", *columns_of(name, content)]:
                    if (name, column) not in described:
                        yield f"the dictionary lacks {name} {column}"

    def after_the_lock(self):
        locked(self.site.study)
        answer = self.with_token("O", Row("{api}/new-readers/", "-", "-"), can_write=True)
        if answer.status != 409 or answer.tables_written:
            yield f"adding readers by token after the lock gives {answer.status}"
        one_study = dict.fromkeys(("draft", "routed", "imported"), self.names["study"])
        for row in ROWS:
            if row.gaps & STUDIES and row.post != "-":
                answer = self.ask(row.post[0], "post", row, one_study)
                refused = answer.status == 409 and not answer.tables_written
                if answer.status >= 500 or refused == bool(row.after_lock):
                    yield f"post {row.address} after the lock gives {answer.status}"


def loose_headers(answer):
    policy = answer.headers.get("Content-Security-Policy", "")
    if "default-src 'none'" not in policy or ("unsafe" in policy and "sandbox;" not in policy):
        yield f"has the policy {policy!r}"
    is_page = "text/html" in answer.headers.get("Content-Type", "")
    is_page &= "Content-Disposition" not in answer.headers
    if is_page and re.search(rb"<style|<[^<>]+ style=", answer.body):
        yield "has an inline style, which the browser would drop"
    if answer.headers.get("Referrer-Policy") != "same-origin":
        yield "may tell other sites its address"


def cells_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def columns_of(name, content):
    if name.endswith(".json"):
        return re.findall(r'^  "(\w+)":', content.decode(), re.MULTILINE)
    return cells_of(content)[0] if name.endswith(".csv") else []


def live_text(name, content):
    """Our own script tags all have attributes."""
    if name.endswith((".html", ".svg", ".xml")) and b"<script>" in content:
        return "a script tag got through"
    if ".xlsx/" in name and re.search(rb"<f[ >]", content):
        return "a cell is a formula"
    if name.endswith(".csv"):
        return next((c for row in cells_of(content) for c in row if c.startswith("=")), None)
    return None


@pytest.mark.slow
def test_every_address_admits_only_whom_it_should_and_keeps_text_as_text(db, tmp_path, settings):
    settings.SLIDES_DIR = tmp_path
    settings.WHITENOISE_AUTOREFRESH = False  # As in the product.
    walk = Walk(Site(tmp_path))
    for letter in "OATX":
        call_command("account", "allow-slides", walk.site.staff[letter].user.username)
    checks = (
        walk.unknown_addresses,
        walk.through_another_study,
        walk.roles,
        walk.tokens,
        walk.the_admin,
        walk.the_data_folder,
        walk.a_readers_pages,
        walk.text_stays_text,
        walk.the_dictionary,
        walk.the_forms,
        walk.after_the_lock,
    )
    faults = [fault for check in checks for fault in check()]
    assert not faults, "\n".join(faults)
