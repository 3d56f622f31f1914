"""Real servers, readers who never stop, and the commands as an operator types them."""

import csv
import io
import json
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import pairwise
from random import Random

from django.test import Client

from studyapp.models import Reader
from tests.hosting import inside
from tests.hosting.entering import any_database, entered, exports  # noqa: F401
from tests.hosting.installation import Installation
from tests.hosting.room_client import RoomClient, request_headers
from tests.migrated import migrated_folder
from tests.stored.people_contents import SMALL
from tests.stored.releases import PEOPLE
from tests.support import reader_link
from tests.waiting import wait_for

READERS, IMAGES = 3, 30
UNFINISHED = {"unscored": "unfinished"}


class Busy:
    """Sends without a pause, but keeps images back for the backups that are to come."""

    def __init__(self, seat, port):
        self.headers, self.port = request_headers(seat), port
        self.client = RoomClient(seat, self.post, Random(seat["key"]))
        self.stop, self.finished = threading.Event(), False

    def post(self, path, body):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("POST", path, json.dumps(body), self.headers)
            answer = connection.getresponse()
            return json.load(answer) if answer.status == 200 else None

    def read(self):
        client, batches = self.client, 1
        assert client.open()
        while not self.stop.is_set():
            client.show()
            for _ in range(batches := int(batches * 1.6 + 1)):
                client.pan()
                assert client.send()
                if self.stop.wait(0.05):
                    break
            client.mark()
            client.submit()
            assert client.send()
        self.finished = not client.refused


@contextmanager
def reading(seats, port):
    readers = [Busy(seat, port) for seat in seats]
    threads = [threading.Thread(target=reader.read) for reader in readers]
    for thread in threads:
        thread.start()
    try:
        clients = [reader.client for reader in readers]
        wait_for(lambda: all(len(client.submitted) > 1 for client in clients))
        yield clients
    finally:
        for reader, thread in zip(readers, threads, strict=True):
            reader.stop.set()
            thread.join()
    assert all(reader.finished for reader in readers), "a request failed, or an event was refused"


def acknowledged(clients):
    return {event for client in clients for event in list(client.acknowledged)}


def table(export, name):
    return list(csv.DictReader(io.StringIO(export[f"load/{name}"].decode(), newline="")))


def assert_is_one_moment_of(source, restored):
    """The source has gone on since, but only by adding rows."""
    assert restored.keys() == source.keys()
    moving = ("events", "readings", "marks", "missing", "scores", "readers")
    for name in restored.keys() - {f"load/{name}.csv" for name in moving}:
        assert restored[name] == source[name], name
    events = table(restored, "events.csv")
    submitted = {(e["reader"], e["image"]) for e in events if e["kind"] == "submit"}
    as_of_then = [
        event if (event["reader"], event["image"]) in submitted else event | UNFINISHED
        for event in table(source, "events.csv")
    ]
    for code in {event["reader"] for event in as_of_then}:
        own = [event for event in events if event["reader"] == code]
        assert own == [event for event in as_of_then if event["reader"] == code][: len(own)]
    for name in ("readings.csv", "marks.csv"):
        then = [row for row in table(source, name) if (row["reader"], row["image"]) in submitted]
        assert table(restored, name) == then
        assert len(then) == len(submitted)
    assert len(table(restored, "missing.csv")) == READERS * IMAGES - len(submitted)
    scores = table(restored, "scores.csv")
    assert sum(int(row["tp"]) + int(row["fp"]) for row in scores) == len(submitted)


def test_from_sqlite_to_postgresql_and_back(any_database, tmp_path, processes, postgresql):  # noqa: F811
    places = [
        (migrated_folder(tmp_path / "first", PEOPLE), ""),
        (tmp_path / "second", postgresql.new_database("under-load")),
        (tmp_path / "third", ""),
    ]
    with entered(*places[0]):
        seats = inside.seat_readers(READERS, IMAGES, **SMALL)
        link = reader_link(Reader.objects.get(key=seats[0]["key"]))

    for number, (source, target) in enumerate(pairwise(places)):
        old, new = (
            Installation(processes, data, DATABASE_URL=url) for data, url in (source, target)
        )
        server, out = old.serve(), tmp_path / f"{number}.zip"
        # In the second round, these cookies are those that the first installation signed.
        with reading(seats, server.port) as clients:
            before = acknowledged(clients)
            old.run("backup", "--out", out)
            after = acknowledged(clients)
            wait_for(lambda clients=clients, after=after: len(acknowledged(clients) - after) > 9)
        server.kill()
        assert "Restored" in new.run("restore", out).stdout

        with entered(*source):
            of_source = exports()
        with entered(*target):
            assert_is_one_moment_of(of_source, exports())
            stored = {tuple(event) for event in inside.stored_events()}
            address, _, token = link.partition("#")
            assert Client().post(address, {"token": token}).status_code == 302
        assert before < stored
        assert acknowledged(clients) - stored, "the readers were not sending during the backup"
