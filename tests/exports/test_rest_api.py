import csv
import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from studyapp.accounts.services.api_tokens import api_token_create
from studyapp.domain.questionnaires import READER_COLUMNS
from studyapp.exports.services.export_files import locked_tables
from studyapp.exports.tables.events import Events
from studyapp.exports.tables.marks import Marks
from studyapp.exports.tables.readers import Readers
from studyapp.exports.tables.readings import Readings
from studyapp.governance.services.amendments import image_withdraw
from studyapp.models import ApiToken
from studyapp.setup.services.study_copy import study_clone
from tests.governance.support import exported, files_of, locked, logged
from tests.governance.test_imported import foreign, imported, private_in
from tests.support import DOT, STAGES, bring_to, make_reader, make_study, read_csv, read_current

OF_A_DRAFT = ["readers", "readings", "marks", "events", "stage_answers"]
TABLES = [
    *(*OF_A_DRAFT, "images", "truth", "equivocal", "ai", "missing", "scores"),
    *("consents", "displays", "amendments"),
]


@pytest.fixture
def study(db, tmp_path):
    asking = {"before": {"questions": [{"name": "rested", "label": "How rested are you?"}]}}
    return make_study(
        tmp_path / "source", images=4, practice=1, stages=[STAGES[0] | asking, STAGES[1]]
    )


def bearing(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def member(study):
    user = User.objects.create_user("member")
    study.members.add(user)
    return bearing(api_token_create(user=user, name="script"))


def pages_of(client, url, link="next"):
    while url:
        yield (page := client.get(url).json())
        url = page[link]


def rows_of(client, study, table, page_size=2):
    pages = pages_of(client, f"/api/v1/studies/{study}/{table}/?page_size={page_size}")
    return [row for page in pages for row in page["results"]]


@pytest.fixture
def read(study):
    for _ in range(3):
        reader = bring_to(make_reader(study))
        read_current(reader, [(DOT[0] + 9, DOT[1]), DOT, (5.125, 5)])
    read_current(reader, unassessable=True, reason='=a "fold",\nand\r\na blur')
    image_withdraw(study=study, name="field-4.png", reason="blur", by="PI", now=timezone.now())
    return study


def test_pages_and_stream_both_equal_the_export(read, member, tmp_path):
    out = exported(read, tmp_path / "out")
    assert sorted(path.stem for path in out.glob("*.csv")) == sorted([*TABLES, "dictionary"])
    for table in TABLES:
        file = out / f"{table}.csv"
        streamed = member.get(f"/api/v1/studies/{read}/{table}.csv", headers={"Accept": "text/csv"})
        assert streamed.streaming and streamed.getvalue() == file.read_bytes()
        for row, expected in zip(rows_of(member, read, table), read_csv(file), strict=True):
            assert row.keys() == expected.keys()
            for column, value in row.items():
                if not column.endswith(("_at", "_time")):
                    written = int(value) if isinstance(value, bool) else value
                    assert ("" if value is None else str(written)) == expected[column].lstrip("'")
    zipped = files_of("", member.get(f"/api/v1/studies/{read}/export.zip").getvalue())
    assert zipped[f"/{read}/truth.csv"] == (out / "truth.csv").read_bytes()


def test_a_locked_study_gives_the_same_rows_from_its_locked_files(read, member, monkeypatch):
    monkeypatch.setattr("studyapp.exports.services.file_rows.BATCH", 3)
    url = f"/api/v1/studies/{read}/"
    before = {table: rows_of(member, read, table, 900) for table in TABLES}
    second_page = member.get(f"{url}marks/?page_size=2").json()["next"]
    locked(read)
    read.readers.update(exclusion_reason="changed behind the lock")

    assert {table: rows_of(member, read, table) for table in TABLES} == before
    assert member.get(second_page).status_code == 404
    *earlier, last = pages_of(member, f"{url}marks/?page_size=2")
    backwards = [page["results"] for page in pages_of(member, last["previous"], "previous")]
    assert len(earlier) == 4 and backwards[::-1] == [page["results"] for page in earlier]
    file = locked_tables(read) / "readers.csv"
    assert member.get(f"{url}readers.csv").getvalue() == file.read_bytes()

    file.write_text(file.read_text().replace("R01", "R09"))
    for address in ("readers/", "readers.csv", "files/study.toml", "export.zip"):
        answer = member.get(url + address)
        assert answer.status_code == 409 and "no longer match" in answer.json()["detail"]


def test_an_imported_study_is_given_as_its_export_has_it_and_names_nobody(db, tmp_path):
    source = foreign(tmp_path / "in", "qz@clinic.example", "Sum", "Lindqvist")
    (source / "truth.csv").rename(source / "Truth.csv")
    study = imported(source, owner=User.objects.create_user("owner"))
    owner = bearing(api_token_create(user=User.objects.get(), name="script"))
    url, out = f"/api/v1/studies/{study}/", exported(study, tmp_path / "out")

    listed = json.loads(owner.get(f"{url}files/export.json").getvalue())["files"]
    assert listed == sorted(path.name for path in out.iterdir())
    for name in set(listed) - {"export.json"}:
        assert owner.get(f"{url}files/{name}").getvalue() == (out / name).read_bytes()
    for address in (f"{table}{form}" for table in TABLES for form in ("/", ".csv")):
        assert private_in(owner.get(url + address).getvalue()) == []
    # Another tool's log cannot be put under codes, so the export leaves it out.
    assert {owner.get(url + a).status_code for a in ("events/", "files/events.csv")} == {404}
    marks = rows_of(owner, study, "marks", 4)
    assert [(m["stage"], m["x"], m["hit"]) for m in marks[:2]] == [
        (1, 100.5, None),
        (1, 500.5, None),
    ]
    assert len(marks) == 6 and {mark["reader"] for mark in marks} < {"R01", "R02", "R03"}
    assert rows_of(owner, study, "truth")[0] == {"image": "a", "x": 100, "y": 100}
    assert not list(study.folder.glob(".scratch*"))


def test_a_draft_gives_neither_its_truth_nor_its_ai(study, member):
    draft = study_clone(study=study, title="Copy", owner=User.objects.get())
    assert draft.truth_versions.exists()
    forms = ("{}/", "{}.csv", "files/{}.csv")
    for table, address in ((table, form.format(table)) for table in TABLES for form in forms):
        status = member.get(f"/api/v1/studies/{draft}/{address}").status_code
        assert status == (200 if table in OF_A_DRAFT else 404), address
    for address in ("export.zip", "files/export.json", "files/Truth.csv"):
        assert member.get(f"/api/v1/studies/{draft}/{address}").status_code == 404


def test_each_download_is_logged_but_not_a_missing_file(study, member):
    url, earlier = f"/api/v1/studies/{study}/", len(logged(study))
    assert len(list(pages_of(member, f"{url}images/?page_size=1"))) == 4
    for address in ("truth.csv", "files/study.toml", "files/routing.json", "export.zip"):
        member.get(url + address).getvalue()
    wanted = ("images/", "truth.csv", "files/study.toml", "export.zip")
    assert logged(study)[earlier:] == [("member", "download", url + name) for name in wanted]


def test_no_question_can_take_the_name_of_a_column_of_readers():
    assert {column.name for column in Readers.columns} == set(READER_COLUMNS)


def test_the_log_is_the_studys_own_in_order_of_arrival_whatever_the_batch(
    study, member, tmp_path, monkeypatch
):
    readers = [bring_to(make_reader(study)), bring_to(make_reader(study))]
    stranger = bring_to(make_reader(make_study(tmp_path / "other")))
    for reader in (*readers, stranger, readers[0]):
        read_current(reader)
    monkeypatch.setattr("studyapp.exports.tables.base.BATCH", 4)
    log = member.get(f"/api/v1/studies/{study}/events.csv").getvalue().decode()
    whose = [row["reader"] for row in csv.DictReader(log.splitlines())]
    assert whose == [code for code in ("R01", "R02", "R01", "R02", "R01") for _ in range(3)]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by its statistics")
@pytest.mark.parametrize("table", [Events, Readings, Marks])
def test_a_page_of_a_long_table_needs_no_sort(study, table, monkeypatch):
    read_current(bring_to(make_reader(study)))
    few = list(table(study).csv())
    monkeypatch.setattr("studyapp.exports.tables.of_readings.FEW", 0)
    assert list(table(study).csv()) == few and len(few) == 2
    assert "TEMP B-TREE" not in table(study).records().filter(id__gt=9).order_by("id")[:9].explain()


def test_only_a_member_gets_anything(study, member, client_of):
    outsider = bearing(api_token_create(user=User.objects.create_user("outsider"), name="x"))
    assert [s["slug"] for s in member.get("/api/v1/studies/").json()["results"]] == [study.slug]
    assert outsider.get("/api/v1/studies/").json()["results"] == []
    strangers = (Client(), bearing("mp_wrong"), client_of(make_reader(study)))
    for path in [
        "",
        "export.zip",
        "files/study.toml",
        *(f"{t}/" for t in TABLES),
        *(f"{t}.csv" for t in TABLES),
    ]:
        url = f"/api/v1/studies/{study}/{path}"
        assert (member.get(url).status_code, outsider.get(url).status_code) == (200, 404)
        assert {client.get(url).status_code for client in strangers} == {401}
        assert member.post(url).status_code == member.delete(url).status_code == 405


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(researcher):
    token = re.search(r"mp_\w+", researcher.post("/tokens", {"name": "laptop"}).text)[0]
    assert token not in researcher.get("/tokens").text + str(ApiToken.objects.values())
    assert bearing(token).get("/api/v1/studies/").status_code == 200
    researcher.post(f"/tokens/{ApiToken.objects.get().pk}/revoke")
    assert bearing(token).get("/api/v1/studies/").status_code == 401


def test_the_schema_is_valid_and_lists_every_table(db, client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    schema = client.get("/api/schema/?format=json").json()
    for table in TABLES:
        assert "text/csv" in str(schema["paths"][f"/api/v1/studies/{{slug}}/{table}.csv"])
        assert "cursor" in str(schema["paths"][f"/api/v1/studies/{{slug}}/{table}/"])
    hit = schema["components"]["schemas"]["Mark"]["properties"]["hit"]
    assert hit["type"] == "boolean" and hit["description"].startswith("1 if it was matched")


def test_health(db, client):
    assert client.get("/healthz?only=database").json() == {"status": "ok"}


def test_a_page_has_fewer_readings_where_each_has_many_cells(study, member, monkeypatch):
    bring_to(make_reader(study), finished=True)
    whole = member.get(f"/api/v1/studies/{study}/readings/").json()["results"]
    monkeypatch.setattr("studyapp.exports.tables.readings.CELLS_AT_ONCE", 2)  # An image has one.
    first = member.get(f"/api/v1/studies/{study}/readings/?page_size=900").json()
    second = member.get(first["next"]).json()
    assert len(first["results"]) == 3 and first["results"] + second["results"] == whole
