"""A study with 5 million events: the memory of its exports, and the speed of its page.

    python -m benchmarks.large_study [--database postgresql] [--images N]

The small study is the same one when a hundredth of it has been read. It needs Linux, the built
front end and 3 GB of disk. It exits with 1 on a miss.
"""

import argparse
import hashlib
import json
import os
import re
import sys
import time
import zipfile
from pathlib import Path
from statistics import median
from typing import IO
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.hosted import DATABASES, installation, print_table, tell
from benchmarks.large_study_data import EVENTS_A_READING, SLUG, begin, read_until
from tests.hosting.installation import Installation

READERS, STAGES, TIMES_SMALLER, VISITS = 100, 2, 100, 15
GOAL_MB, GOAL_TIMES_AS_SLOW = 300, 2
PAGE, API = f"/studies/{SLUG}/", f"/api/v1/studies/{SLUG}/events"

Headers = dict[str, str]
fetch = build_opener(ProxyHandler({})).open


def fingerprint(file: IO[bytes]) -> tuple[int, str]:
    """Its rows, and its hash."""
    lines, digest = 0, hashlib.sha256()
    while piece := file.read(2**20):
        lines += piece.count(b"\n")
        digest.update(piece)
    return lines - 1, digest.hexdigest()


def export_by_command(site: Installation) -> tuple[float, float, float | None, tuple[int, str]]:
    """Seconds, peak MB, the longest silence of a download, and what its events.csv holds."""
    out, start = site.processes.folder / "export", time.monotonic()
    command = site.start("study", "export", SLUG, "--out", out)
    _, status, usage = os.wait4(command.pid, 0)
    seconds = time.monotonic() - start
    assert status == 0
    with (out / "events.csv").open("rb") as file:
        return seconds, usage.ru_maxrss * 1024 / 10**6, None, fingerprint(file)


def download(
    site: Installation, path: str, headers: Headers
) -> tuple[float, float, float | None, tuple[int, str]]:
    """From a server that has done nothing else."""
    server, saved = site.serve(), site.processes.folder / "download"
    start = heard = time.monotonic()
    silence = 0.0
    request = Request(server.url + path, headers=headers)
    with fetch(request, timeout=600) as response, saved.open("wb") as file:
        while piece := response.read1(2**20):
            silence, heard = max(silence, time.monotonic() - heard), time.monotonic()
            file.write(piece)
    peak_kb = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
    server.kill()
    log = zipfile.Path(saved, f"{SLUG}/events.csv") if path.endswith(".zip") else saved
    with log.open("rb") as file:
        return heard - start, int(peak_kb) * 1024 / 10**6, silence, fingerprint(file)


def visit_ms(url: str, headers: Headers) -> float:
    start = time.monotonic()
    with fetch(Request(url, headers=headers), timeout=600) as response:
        assert response.url == url and response.read()
    return 1000 * (time.monotonic() - start)


def page_times(sites: list[tuple[Installation, Headers]]) -> dict[str, list[float]]:
    """The median for each site, over visits that take turns between them."""
    servers = [(site.serve(), headers) for site, headers in sites]

    def second_page(url: str, headers: Headers) -> str:
        with fetch(Request(f"{url}{API}/", headers=headers), timeout=600) as response:
            return json.load(response)["next"]

    addresses = {
        "The study's page": [(server.url + PAGE, headers) for server, headers in servers],
        "500 events from the API": [
            (second_page(s.url, headers), headers) for s, headers in servers
        ],
    }
    times = {}
    for name, visits in addresses.items():
        rounds = [[visit_ms(*visit) for visit in visits] for _ in range(VISITS)]
        times[name] = [median(of_one_site) for of_one_site in zip(*rounds, strict=True)]
    for server, _ in servers:
        server.kill()
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--images", type=int, default=125, metavar="N", help="40,000 events each")
    options = parser.parse_args()
    events = READERS * STAGES * options.images * EVENTS_A_READING
    sizes = (events // TIMES_SMALLER, events)
    with installation(options.database) as small, installation(options.database) as large:
        sites, readings = [], []
        for site, size in zip((small, large), sizes, strict=True):
            tell(f"Writing {size:,} events")
            sites.append((site, site.call(begin, readers=READERS, images=options.images)))
            readings.append(site.call(read_until, events=size))
        tell("Visiting and exporting")
        pages, owner = page_times(sites), sites[1][1]
        exports = {
            "`study export`": export_by_command(large),
            "The study's download": download(large, f"{PAGE}export.zip", owner),
            "The API's `events.csv`": download(large, f"{API}.csv", owner),
        }
    print(f"{DATABASES[options.database]}, {READERS} readers, {options.images} images, two stages.")
    print_table(
        [f"Export of {events:,} events", "Seconds", "Events a second", "Peak MB", "Silent for (s)"],
        (
            [name, f"{s:.0f}", f"{events / s:,.0f}", f"{mb:.0f}", f"{quiet:.1f}" if quiet else ""]
            for name, (s, mb, quiet, _) in exports.items()
        ),
    )
    titles = [f"{n:,} events, {r:,} readings" for n, r in zip(sizes, readings, strict=True)]
    print_table(
        ["Median (ms)", *titles, "Times as slow"],
        ([name, f"{a:.0f}", f"{b:.0f}", f"{b / a:.2f}"] for name, (a, b) in pages.items()),
    )
    logs = {log for *_, log in exports.values()}
    goals = {
        "the three exports hold the same, whole log": [rows for rows, _ in logs] == [events],
        f"each takes under {GOAL_MB} MB": all(mb < GOAL_MB for _, mb, *_ in exports.values()),
        f"pages are at most {GOAL_TIMES_AS_SLOW} times as slow": all(
            b <= GOAL_TIMES_AS_SLOW * a for a, b in pages.values()
        ),
    }
    for goal, met in goals.items():
        print(f"{'Met' if met else 'Missed'}: {goal}.")
    return int(not all(goals.values()))


if __name__ == "__main__":
    sys.exit(main())
