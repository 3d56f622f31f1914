"""Saved answers a second, and the time to save one and get the next image, beside Label Studio.

    python -m benchmarks.label_studio --label-studio PATH_TO_ITS_EXECUTABLE

Install Label Studio in an environment of its own. Both run with their default database and server,
on loopback, and no image is fetched. It exits with 1 on a miss.
"""

import argparse
import itertools
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import requests

from benchmarks.hosted import installation, percentile, print_table, scratch_processes, tell
from tests.hosting.inside import seat_readers, stored_events
from tests.hosting.room_client import RoomClient, request_headers
from tests.processes import Processes
from tests.waiting import free_port, wait_for

CLIENTS, POINTS, IMAGES_A_READER = (16, 1), 3, 100
WAYS = {False: "Once", True: "After each point too"}
# Enough work is laid out for these many answers a second.
MOST_A_SECOND = {"Metaphase": 300, "Label Studio": 40}
GOAL_TIMES_AS_MANY, GOAL_SHARE_OF_TIME = 10, 1 / 3
PASSWORD = "only-for-this-benchmark-1"
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}
LABELS = """<View><Image name="image" value="$image"/>
<KeyPointLabels name="cell" toName="image"><Label value="Mitosis"/></KeyPointLabels></View>"""

# Saves one answer and gets the next image. It gives the seconds, or None after an error.
Answer = Callable[[], float | None]


@dataclass(frozen=True)
class Run:
    tool: str
    each_point: bool
    clients: int
    a_second: float
    ms: list[float]
    errors: int

    @property
    def median_ms(self) -> float:
        return median(self.ms) if self.ms else math.inf


def race(
    tool: str, each_point: bool, answers: list[Answer], seconds: int, saved: Callable[[], int]
) -> Run:
    """Each client answers again as soon as it has its next image."""
    tell(f"{tool}. Saved: {WAYS[each_point]}. Clients: {len(answers)}.")
    before, start = saved(), time.monotonic()

    def keep_answering(answer: Answer) -> list[float | None]:
        times = []
        while time.monotonic() < start + seconds:
            times.append(answer())
        return times

    with ThreadPoolExecutor(len(answers)) as pool:
        times = list(itertools.chain(*pool.map(keep_answering, answers)))
    elapsed, ms = time.monotonic() - start, [1000 * t for t in times if t is not None]
    a_second = (saved() - before) / elapsed
    return Run(tool, each_point, len(answers), a_second, ms, errors=len(times) - len(ms))


def browser() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    return session


def send(
    session: requests.Session, url: str, body: object, method: str = "POST", **headers: str
) -> Any:
    if headers.get("Connection") == "close":
        session.close()  # Its server does not say that it has closed the last one.
    with suppress(requests.RequestException):
        if (response := session.request(method, url, json=body, headers=headers, timeout=60)).ok:
            return response.json()
    return None


def seconds_until_it_serves(start: Callable[[], Any], url: str) -> float:
    began, process = time.monotonic(), start()

    def serves() -> bool:
        assert process.poll() is None, "The server has stopped."
        with suppress(requests.ConnectionError):
            return browser().get(url, timeout=120).ok
        return False

    wait_for(serves, 900)
    return time.monotonic() - began


def metaphase_client(url: str, seats: Iterator[dict[str, Any]], each_point: bool) -> Answer:
    session = browser()

    def next_reader() -> RoomClient:
        seat = next(seats, None)
        assert seat, "Metaphase ran out of images."
        headers = request_headers(seat)
        room = RoomClient(seat, lambda p, body: send(session, url + p, body, **headers), Random(0))
        assert room.open()
        return room

    room = next_reader()

    def answer() -> float | None:
        nonlocal room
        if not room.readings:
            room = next_reader()
        start, sent = time.monotonic(), []
        room.show()
        for _ in range(POINTS):
            room.mark()
            if each_point:
                sent.append(room.send())
        room.submit()
        sent.append(room.send())
        return time.monotonic() - start if all(sent) and not room.refused else None

    return answer


def measure_metaphase(seconds: int) -> tuple[float, list[Run]]:
    with installation("sqlite") as site:
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        first_start = seconds_until_it_serves(lambda: site.start("serve", "--port", port), url)
        a_run = math.ceil(MOST_A_SECOND["Metaphase"] * seconds / IMAGES_A_READER)
        readers = sum(len(WAYS) * (clients + a_run) for clients in CLIENTS)
        study = {"images": IMAGES_A_READER, "aided": False, "size": [300, 200]}
        seats = iter(site.call(seat_readers, readers=readers, **study))

        def saved() -> int:
            return sum(kind == "submit" for *_, kind in site.call(stored_events))

        runs = []
        for clients, each_point in itertools.product(CLIENTS, WAYS):
            answers = [metaphase_client(url, seats, each_point) for _ in range(clients)]
            runs.append(race("Metaphase", each_point, answers, seconds, saved))
    return first_start, runs


def start_label_studio(processes: Processes, executable: Path, port: int) -> Any:
    env = {f"LABEL_STUDIO_{name}": value for name, value in OFFLINE.items()}
    env |= {"HOME": str(processes.folder), "PATH": os.defpath}
    address = ["--internal-host", "127.0.0.1", "--port", port]
    data = ["--data-dir", processes.folder / "data"]
    return processes.start(executable, "start", "--no-browser", *address, *data, env=env)


def signed_up(url: str, number: int) -> requests.Session:
    """An account of its own, known by its session cookie as in a browser."""
    session = browser()
    session.get(f"{url}/user/signup/", timeout=120)
    form = {"email": f"reader{number}@example.org", "password": PASSWORD, "how_find_us": "Other"}
    form["csrfmiddlewaretoken"] = session.cookies["csrftoken"]
    session.post(f"{url}/user/signup/", form, allow_redirects=False, timeout=120)
    session.get(f"{url}/api/current-user/whoami", timeout=120).raise_for_status()
    return session


def label_studio_client(
    url: str, session: requests.Session, project: int, each_point: bool, **headers: str
) -> Answer:
    """The requests of its label stream, whose editor saves a draft 5 s after any change."""
    random = Random(0)

    def next_task() -> Any:
        action = f"{url}/api/dm/actions?id=next_task&project={project}"
        return send(session, action, {}, **headers)

    def point() -> dict[str, Any]:
        place = {"x": random.uniform(0, 100), "y": random.uniform(0, 100), "width": 1}
        return {
            **{"id": f"{random.getrandbits(40):x}", "from_name": "cell", "to_name": "image"},
            **{"type": "keypointlabels", "original_width": 300, "original_height": 200},
            "value": {**place, "keypointlabels": ["Mitosis"]},
        }

    task = next_task()
    assert task, "Label Studio gave no task."

    def save(task: dict[str, Any]) -> bool:
        points, address = [point() for _ in range(POINTS)], f"{url}/api/tasks/{task['id']}"
        draft: dict[str, Any] = {}
        for count in range(1, POINTS + 1) if each_point else ():
            to = f"{url}/api/drafts/{draft['id']}" if draft else f"{address}/drafts"
            body = {"result": points[:count], "lead_time": 5 * count}
            if not (draft := send(session, to, body, "PATCH" if draft else "POST", **headers)):
                return False
        body = {"result": points, "lead_time": 30, "draft_id": draft.get("id", 0)}
        body |= {"unique_id": task["unique_lock_id"]} if task.get("unique_lock_id") else {}
        return bool(send(session, f"{address}/annotations?project={project}", body, **headers))

    def answer() -> float | None:
        nonlocal task
        start = time.monotonic()
        saved = task and save(task)
        task = next_task()
        return time.monotonic() - start if saved and task else None

    return answer


def label_studio_run(
    url: str, sessions: list[requests.Session], each_point: bool, connection: str, seconds: int
) -> Run:
    owner, count = sessions[0], MOST_A_SECOND["Label Studio"] * seconds + len(sessions)
    project = send(owner, f"{url}/api/projects", {"title": "Dots", "label_config": LABELS})["id"]
    tasks = [{"image": f"/data/{number}.jpg"} for number in range(count)]
    assert send(owner, f"{url}/api/projects/{project}/import", tasks)

    def saved() -> int:
        owner.close()
        answer = owner.get(f"{url}/api/projects/{project}", timeout=120).json()
        assert answer["num_tasks_with_annotations"] < count - len(sessions), "Its tasks ran out."
        return answer["total_annotations_number"]

    answers = [
        label_studio_client(url, session, project, each_point, Connection=connection)
        for session in sessions
    ]
    return race(f"Label Studio, `Connection: {connection}`", each_point, answers, seconds, saved)


def measure_label_studio(executable: Path, seconds: int) -> tuple[float, list[Run]]:
    with scratch_processes() as processes:
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        first_start = seconds_until_it_serves(
            lambda: start_label_studio(processes, executable, port), url
        )
        sessions = [signed_up(url, number) for number in range(max(CLIENTS))]
        # On a kept connection its server can stall for TCP's delayed acknowledgement.
        return first_start, [
            label_studio_run(url, sessions[:clients], *way, seconds)
            for clients, *way in itertools.product(CLIENTS, WAYS, ("keep-alive", "close"))
        ]


def compare(ours: Run, theirs: list[Run], each_point: bool) -> tuple[float, float]:
    """Against the best that Label Studio did with as many clients, saving in that way."""
    alike = [run for run in theirs if (run.clients, run.each_point) == (ours.clients, each_point)]
    most, quickest = max(r.a_second for r in alike), min(r.median_ms for r in alike)
    assert quickest < math.inf, "Label Studio saved no answer without an error."
    return ours.a_second / most, ours.median_ms / quickest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--label-studio", type=Path, required=True, metavar="EXECUTABLE")
    parser.add_argument("--seconds", type=int, default=12, metavar="N", help="of each run")
    options = parser.parse_args()
    their_start, theirs = measure_label_studio(options.label_studio.absolute(), options.seconds)
    our_start, ours = measure_metaphase(options.seconds)

    def row(run: Run) -> list[object]:
        times = [f"{ms:.0f}" for ms in (run.median_ms, percentile(run.ms or [math.inf], 95))]
        what = [run.clients, WAYS[run.each_point], run.tool]
        return [*what, f"{run.a_second:.1f}", *times, run.errors]

    print_table(
        ["Clients", "Saved", "Tool", "Answers a second", "Median (ms)", "p95 (ms)", "Errors"],
        map(row, sorted(ours + theirs, key=lambda run: (-run.clients, run.each_point))),
    )
    # The room always saves each point, so it is also set beside Label Studio with no drafts.
    pairs = [(run, way) for run in ours for way in WAYS if way <= run.each_point]
    print_table(
        [
            "Clients",
            "Metaphase saves",
            "Label Studio saves",
            "Times the answers",
            "Share of the time",
        ],
        (
            [run.clients, WAYS[run.each_point], WAYS[way], f"{times:.1f}", f"{share:.2f}"]
            for run, way in pairs
            for times, share in [compare(run, theirs, way)]
        ),
    )
    print(f"First start: Metaphase {our_start:.1f} s, Label Studio {their_start:.1f} s.")
    judged = [compare(run, theirs, run.each_point) for run in ours if run.clients == max(CLIENTS)]
    met = all(
        times >= GOAL_TIMES_AS_MANY and share <= GOAL_SHARE_OF_TIME for times, share in judged
    )
    print(
        f"{'Met' if met else 'Missed'}: with {max(CLIENTS)} clients that save alike, "
        f"{GOAL_TIMES_AS_MANY} times the answers, each in {GOAL_SHARE_OF_TIME:.2f} of the time."
    )
    return int(not met or any(run.errors for run in ours))


if __name__ == "__main__":
    sys.exit(main())
