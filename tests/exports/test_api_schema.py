"""schemathesis, with all its checks, against the schema that the server itself gives."""

import re
from base64 import b64encode

import pytest
import schemathesis
from django.contrib.auth.models import User
from django.core.wsgi import get_wsgi_application
from django.test import Client
from hypothesis import HealthCheck, given, settings
from schemathesis import GenerationMode

from studyapp.accounts.services.api_tokens import api_token_create
from studyapp.exports.tables import TABLES
from studyapp.models import AuditEntry
from studyapp.setup.services.drafts import draft_from_template
from tests.governance.site import Site
from tests.governance.support import locked
from tests.support import STAGES, bring_to, make_reader, make_study
from tests.truth.on_slides import count_current, slide_study


@pytest.fixture
def member(transactional_db, tmp_path):
    """The headers of someone with a draft, and with a study that has rows in every table."""
    asking = {"before": {"questions": [{"name": "rested", "label": "How rested are you?"}]}}
    stages = [STAGES[0] | asking, STAGES[1]]
    study = make_study(tmp_path, slug="dots", images=1, practice=1, stages=stages)
    bring_to(make_reader(study), stage=2, finished=True)
    make_reader(study)
    user = User.objects.create_user("member")
    study.members.add(user)
    draft_from_template(template="default", title="Draft", owner=user)
    return {"Authorization": f"Bearer {api_token_create(user=user, name='test')}"}


@pytest.mark.slow
@pytest.mark.enough_on_postgresql
def test_no_answer_is_a_server_error_or_departs_from_the_schema(transactional_db, tmp_path):
    """PostgreSQL refuses more values than SQLite does, such as a NUL in text."""
    site = Site(tmp_path)
    on_slides = slide_study(tmp_path / "slides")
    count_current(bring_to(make_reader(on_slides)))
    on_slides.members.add(site.owner)
    member = {"Authorization": f"Bearer {api_token_create(user=site.owner, name='test')}"}
    application = get_wsgi_application()

    def from_loopback(environ, start_response):
        return application(environ | {"REMOTE_ADDR": "127.0.0.1"}, start_response)

    schema = schemathesis.openapi.from_wsgi("/api/schema/?format=json", from_loopback)
    schema.config.checks.update(included_check_names=["all"])
    operations = [result.ok() for result in schema.get_all_operations()]
    # Those that write need files that chance cannot make: test_writing.py has them.
    operations = [operation for operation in operations if operation.method.lower() == "get"]
    assert len(operations) == 4 + 2 * len(TABLES)
    for operation in operations:
        statuses, study = set(), site.routed if "routed" in operation.path else site.study
        if re.search(r"/(answers|case_truth|advice|scans)\b", operation.path):
            study = site.named
        if re.search(r"/(counting_areas|hot_spots|truth_regions)\b", operation.path):
            study = on_slides
        for mode in GenerationMode:
            for slug in (study.slug, None):
                statuses |= _try(operation, mode, slug, member)
        assert {200, 404} <= statuses, operation.label
    # Their tables come from files.
    locked(site.study)
    for operation in operations:
        for slug in (site.study.slug, site.imported.slug):
            _try(operation, GenerationMode.POSITIVE, slug, member, examples=2)


def _try(operation, mode, slug, headers, examples=8):
    statuses = set()
    takes_slug = "{slug}" in operation.path
    if (slug and not takes_slug) or (slug and mode.is_negative and not operation.query):
        return statuses
    file = {"name": "export.json"} if "{name}" in operation.path else {}
    fixed = {"path_parameters": {"slug": slug, **file}} if slug else {}

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(mode, **fixed))
    def check(case):
        statuses.add(case.call_and_validate(headers=headers).status_code)

    check()
    return statuses


def cursor(text):
    return {"cursor": b64encode(text.encode()).decode()}


def test_what_chance_would_seldom_try_gets_a_listed_error(member):
    client = Client(headers=member)
    positions = [cursor(f"p={position}") for position in ("x", "%00", "9" * 30, "1.5", "")]
    for address in (
        "studies/",
        "studies/dots/events/",
        "studies/dots/marks/",
        "studies/dots/scores/",
    ):
        for query in (*positions, cursor("o=-1"), {"cursor": "é"}):
            assert client.get(f"/api/v1/{address}", query).status_code == 404, query
        for size in ("0", "-1", "", "٣", "9" * 5000):
            assert client.get(f"/api/v1/{address}", {"page_size": size}).status_code == 400
    for address in (
        "a%00b/",
        "a%00b/events/",
        "a%00b/events.csv",
        "a.b/",
        "dots/files/a%00b",
        "dots/files/../db.sqlite3",
        "dots/routed_cells/",
    ):
        response = client.get(f"/api/v1/studies/{address}")
        assert response.status_code == 404 and response.json()["detail"]


def test_a_download_is_logged_once_whatever_its_query(member):
    client, logged = Client(headers=member), AuditEntry.objects.filter(action="download")
    client.get("/api/v1/studies/dots/events.csv?cursor=x").getvalue()
    page = client.get("/api/v1/studies/dots/events/?cursor=&page_size=2").json()
    assert logged.count() == 2
    assert client.get(page["next"]).json()["results"] and logged.count() == 2
