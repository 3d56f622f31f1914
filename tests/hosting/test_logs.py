import io
import json
import logging

import pytest
from django.http import HttpResponse
from django.test import Client
from django.urls import path

from studyapp.settings.logs import JsonLines, without_paths

SECRET = "swordfish"


def broken(request, code):
    raise ValueError("two\nlines")


def answer(request, code=None):
    return HttpResponse(status=int(request.GET.get("status", 200)))


urlpatterns = [
    path("broken/<code>", broken),
    path("readers/<code>", answer),
    path("read/api/events", answer),
]


@pytest.fixture
def logged(settings, caplog):
    """Gives the lines written since it was last called."""
    settings.ROOT_URLCONF = __name__
    settings.CSRF_FAILURE_VIEW = "django.views.csrf.csrf_failure"
    settings.TEMPLATES = []  # The site's error pages link to the site's addresses.
    caplog.set_level(logging.INFO, "studyapp")
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(JsonLines())
    handler.addFilter(without_paths)
    logging.root.addHandler(handler)

    def lines():
        text = handler.setStream(io.StringIO()).getvalue()
        assert SECRET not in text
        return [json.loads(line) for line in text.splitlines()]

    yield lines
    logging.root.removeHandler(handler)


def test_a_request_is_logged_by_its_route(client, logged):
    client.get(f"/readers/{SECRET}?token={SECRET}", headers={"Cookie": f"a={SECRET}"})
    [line] = logged()
    assert list(line) == ["time", "level", "logger", "message", "method", "route", "status", "ms"]
    assert (line["method"], line["route"], line["status"]) == ("GET", "/readers/<code>", 200)


def test_events_are_logged_only_when_they_fail(client, logged):
    client.post("/read/api/events")
    assert logged() == []
    client.post("/read/api/events?status=503")
    assert [(line["level"], line["status"]) for line in logged()] == [("ERROR", 503)]


def test_a_crash_keeps_its_traceback_on_one_line(logged):
    Client(raise_request_exception=False).get(f"/broken/{SECRET}?token={SECRET}")
    crash, request = logged()
    assert crash["message"] == "Failed: /broken/<code>"
    assert crash["traceback"].endswith("ValueError: two\nlines") and request["status"] == 500


def test_a_refusal_quotes_nothing_of_the_request(logged):
    client = Client(enforce_csrf_checks=True)
    client.post(f"/readers/{SECRET}", secure=True, headers={"Referer": f"https://a.test/{SECRET}"})
    client.get("/readers/1", headers={"Host": f"{SECRET}.test"})
    assert [line["logger"] for line in logged() if "status" not in line] == [
        "django.security.csrf",
        "django.security.DisallowedHost",
    ]


def test_the_web_servers_own_message_loses_its_path(logged):
    logging.getLogger("waitress").error(f"Exception while serving /readers/{SECRET}")
    assert [line["message"] for line in logged()] == ["Failed while answering"]
