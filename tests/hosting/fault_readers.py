"""Readers behind a bad network, and what they were told the server had."""

import itertools
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from tests.hosting.room_client import RoomClient, request_headers

LOST, UNANSWERED, CUT, REPEATED, LATE, REORDERED = REQUEST_FAULTS = (
    "dropped before the server saw it",
    "dropped after the server had acted",
    "cut off while the server was at work",
    "sent twice at once",
    "sent again after later ones",
    "overtaken by later events",
)
FAULTY_SHARE = 0.4
THINKING_SECONDS = 0.5


class Pace:
    """How the storm steers its readers."""

    def __init__(self):
        self.share_over = 0.0
        # While it is set nobody pauses, so that a kill meets requests on their way.
        self.rush = threading.Event()
        self.abandoned = threading.Event()


class FaultyReader:
    def __init__(self, seat, port, random, pace, images):
        self.port, self.random, self.pace, self.images = port, random, pace, images
        self.headers, self.client = request_headers(seat), RoomClient(seat, self._post, random)
        self.faults, self.statuses, self.sent, self.surprises = Counter(), Counter(), {}, []
        self.in_flight = False
        self._deck = itertools.cycle(random.sample(REQUEST_FAULTS, len(REQUEST_FAULTS)))
        self._fault, self._held = None, []

    def read_all(self):
        """Spreads its images over the storm. It never waits for an answer before marking on."""
        client = self.client
        self._open()
        for number in range(1, self.images + 1):
            client.show()
            while True:
                for _ in range(self.random.randint(1, 3)):
                    self.random.choice([client.pan, client.mark])()
                self._send()
                if self.random.random() < 0.03:
                    self._reload()
                if self.pace.share_over >= number / self.images:
                    break
                self._pause(THINKING_SECONDS)
            client.mark()
            client.submit()
            self._until(self._send)
            if client.readings and client.readings[0]["id"] == client.reading["id"]:
                self.surprises.append("A reading is still open, though all of it was acknowledged")
                return

    def _open(self):
        def attempt():
            # Not repeated or delayed: a second opening rightly takes over from the first.
            self._fault = self.random.choice([None, None, LOST, UNANSWERED])
            return self.client.open()

        self._until(attempt)

    def _reload(self):
        self._until(self._send)
        on_screen = self.client.marks
        self._open()
        self.client.show()
        if sorted(self.client.marks, key=str) != sorted(on_screen, key=str):
            self.surprises.append("A reload did not bring back the marks that were on screen")

    def _until(self, attempt):
        while not attempt():
            self._pause(0.2)

    def _pause(self, seconds):
        assert not self.pace.abandoned.is_set(), "The storm ended before this reader could finish"
        time.sleep(0.01)
        self.pace.rush.wait(seconds)

    def _send(self):
        """True once the outbox is empty."""
        outbox = self.client.outbox
        self.sent |= {(e["reading"], e["load"], e["seq"]): e for e in outbox}
        if not outbox:
            return True
        self._fault = next(self._deck) if self.random.random() < FAULTY_SHARE else None
        if self._fault == REORDERED and len(outbox) > 1:
            self.faults[REORDERED] += self.client.send(outbox[len(outbox) // 2 :][-400:])
        elif self.client.send(outbox[:400]) and self._held and self.random.random() < 0.3:
            self.faults[LATE] += bool(self._request(*self._held.pop(0)))
        return not outbox

    def _post(self, path, content):
        """A fault is counted only if it took place: not, say, while the server was down."""
        fault, request = self._fault, (path, json.dumps(content))
        if fault == LOST:
            self.faults[LOST] += 1
        elif fault == UNANSWERED:
            self.faults[UNANSWERED] += bool(self._request(*request))
        elif fault == CUT:
            self.faults[CUT] += bool(self._request(*request, hang_up=True))
        elif fault == REPEATED:
            with ThreadPoolExecutor(2) as pool:
                first, second = pool.map(lambda _: self._request(*request), range(2))
            self.faults[REPEATED] += bool(first and second)
            return first or second
        else:
            answer = self._request(*request)
            if fault == LATE and answer:
                self._held.append(request)
            return answer
        return None

    def _request(self, path, body, hang_up=False):
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as line:
                line.request("POST", path, body.encode(), self.headers)
                if hang_up:
                    time.sleep(0.002)
                    return True
                self.in_flight = True
                response = line.getresponse()
                text = response.read()
        except (OSError, HTTPException):
            return None
        finally:
            self.in_flight = False
        self.statuses[response.status] += 1
        return json.loads(text) if response.status == 200 else None


def readers_checks(readers, stored):
    """Rows of (claim, how many it was checked on, how many fail it). `stored` is the clerk's."""
    sent = {name: event for reader in readers for name, event in reader.sent.items()}
    told = {tuple(event[:3]) for reader in readers for event in reader.client.acknowledged}
    copies = Counter((e["reading"], e["load"], e["seq"]) for e in stored["events"])
    altered = sum(
        _differs(event, sent.get((event["reading"], event["load"], event["seq"])))
        for event in stored["events"]
    )
    on_screen = {
        reading: sorted([mark["x"], mark["y"]] for mark in marks)
        for reader in readers
        for reading, marks in reader.client.submitted.items()
    }
    readings = stored["readings"]
    statuses = sum((reader.statuses for reader in readers), Counter())
    return [
        ("Each event sent was acknowledged", len(sent), len(sent.keys() - told)),
        ("Each acknowledged event is stored once", len(told), sum(copies[n] != 1 for n in told)),
        ("Each stored event is as it was sent, and counts", len(stored["events"]), altered),
        ("Each reading is complete", len(readings), sum(not r["complete"] for r in readings)),
        (
            "Its final marks are those that were on screen",
            len(readings),
            sum(r["marks"] != on_screen.get(r["id"]) for r in readings),
        ),
        (
            "No reader met a lost mark or a reading left open",
            len(readers),
            sum(bool(reader.surprises) for reader in readers),
        ),
        (
            "Each answer is 200, or 503 for the database",
            statuses.total(),
            statuses.total() - statuses[200] - statuses[503],
        ),
    ]


def _differs(stored, sent):
    """The images are unturned. A viewport is kept to a tenth of a pixel."""
    if sent is None or stored["superseded"]:
        return True
    if sent["kind"] == "viewport" and stored["kind"] == "viewport":
        sides = ("x", "y", "width", "height")
        near = all(abs(stored[side] - sent[side]) < 0.051 for side in sides)
        return not near or stored["ms"] != sent["ms"]
    return any(stored.get(field) != value for field, value in sent.items())
