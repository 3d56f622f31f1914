"""What a request is told when the database or the disk fails under it."""

import json

import psycopg
import pytest
from django.db import OperationalError, connection
from django.test import Client

from tests.support import bring_to, make_reader


def failing_with(cause):
    def fail(execute, *query):
        raise OperationalError(f"{cause}\nDETAIL: more") from cause

    return connection.execute_wrapper(fail)


def has_a_traceback(caplog):
    return any(record.exc_info for record in caplog.records)


def asks_the_database(get_response):
    return lambda request: request.user.is_staff and get_response(request)


@pytest.mark.parametrize(
    ("cause", "status", "words"),
    [
        (psycopg.errors.DiskFull("no space"), 507, "disk is full"),
        (psycopg.OperationalError("refused"), 503, "database is away"),
    ],
)
def test_pages_and_endpoints_name_the_outage_with_no_database(
    study, researcher, client_of, caplog, cause, status, words
):
    reader = bring_to(make_reader(study))
    room, body = client_of(reader), json.dumps({"reader": str(reader.key)})
    room.raise_request_exception = researcher.raise_request_exception = False
    with failing_with(cause):
        pages = [researcher.get(f"/studies/{study}/"), room.get("/read/")]
        endpoints = [
            room.post("/read/api/open", body, "application/json"),
            room.post("/read/api/queue/open", body, "application/json"),
            researcher.get("/api/v1/studies/"),
        ]
    assert [answer.status_code for answer in pages + endpoints] == [status] * 5
    assert all("<h1>" in page.text and words in page.text for page in pages)
    assert all(words in answer.json()["detail"] for answer in endpoints)
    lines = [line for line in caplog.messages if words in line and "\n" not in line]
    assert len(lines) == 5 and not has_a_traceback(caplog)


def test_an_outage_in_other_middleware_is_named_too(researcher, settings, caplog):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.asks_the_database"]
    client = Client(raise_request_exception=False)
    client.cookies = researcher.cookies
    with failing_with(psycopg.OperationalError("refused")):
        assert client.get("/").status_code == 503
    assert "database is away" in caplog.text and not has_a_traceback(caplog)


def test_any_other_error_is_still_a_500_with_its_traceback(researcher, caplog):
    researcher.raise_request_exception = False
    with failing_with(psycopg.errors.ProgramLimitExceeded("too long")):
        assert researcher.get("/").status_code == 500
    assert has_a_traceback(caplog)
