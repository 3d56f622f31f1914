"""Many readers at once, each on a connection of their own to the real database file."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy

import pytest
from django.db import connection
from django.db.utils import ConnectionHandler
from django.utils import timezone

from studyapp.models import Event, Mark, Reader
from studyapp.reading.services.readers import reader_consent, readers_add
from studyapp.reading.services.room import room_open
from studyapp.settings import DATABASES
from tests.support import added, bring_to, make_reader, make_study, numbered, send, shown, submit

pytestmark = pytest.mark.django_db(transaction=True)
ARMS = [{"name": "aided"}, {"name": "control", "ai": False}]


def at_once(work, items):
    def on_its_own_connection(item):
        try:
            return work(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(on_its_own_connection, items))


def test_arms_stay_balanced_under_concurrent_sign_ups_and_unused_links(tmp_path):
    study = make_study(tmp_path, arms=ARMS)
    invited = readers_add(study=study, count=60)
    coming = [reader.pk for reader in invited if reader.pk % 3]

    def enrol(pk):
        reader_consent(reader=Reader.objects.get(pk=pk), version=1, now=timezone.now())

    at_once(enrol, coming)
    assert Counter(study.readers.values_list("arm", flat=True)) == {
        "aided": 20,
        "control": 20,
        "": 20,
    }


def test_a_control_arm_never_gets_the_ai(tmp_path, client_of):
    study = make_study(tmp_path, arms=ARMS, images=1)
    readers = [bring_to(reader, stage=2) for reader in readers_add(study=study, count=4)]
    for reader in readers:
        state = room_open(reader=reader, now=timezone.now())[1]
        reading = state["readings"][0]
        cards = client_of(reader).get(f"/read/api/cards/{reading['id']}").json()
        offered = [reading["ai"], reading["boxes"], reading["cards"], cards]
        assert all(offered) if reader.arm == "aided" else not any(offered)
    assert {reader.arm for reader in readers} == {"aided", "control"}


def test_two_hundred_concurrent_writes_all_land_once(tmp_path):
    study = make_study(tmp_path, images=1)
    requests = []
    for _ in range(10):
        reader = bring_to(make_reader(study))
        load, state = room_open(reader=reader, now=timezone.now())
        marks = [added(f"m{n}", n, n) for n in range(8)]
        events = numbered(state["readings"][0]["id"], load, shown(), *marks, submit(*marks))
        requests += [(reader.pk, load, event) for event in events * 2]

    receipts = at_once(lambda r: send(Reader.objects.get(pk=r[0]), r[1], [r[2]]), requests)
    assert len(receipts) == 200 and not any(receipt.refused for receipt in receipts)
    assert (Event.objects.count(), Mark.objects.count()) == (100, 80)


def test_a_commit_survives_a_power_cut():
    settings = {
        "sqlite": {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2},
        "postgresql": {"SHOW synchronous_commit": "on"},
    }
    as_installed = ConnectionHandler(deepcopy(DATABASES))["default"]
    with closing(as_installed), as_installed.cursor() as cursor:
        for question, answer in settings[connection.vendor].items():
            cursor.execute(question)
            assert cursor.fetchone() == (answer,)
