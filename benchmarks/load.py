"""Many readers at a real pace, through locust on loopback. No event may be lost or doubled.

    python -m benchmarks.load [--database sqlite|postgresql] [--readers N] [--seconds N]

It needs the built front end and the `dev` extra. It exits with 1 on any error.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from typing import Any

from benchmarks.hosted import DATABASES, installation, percentile, print_table, tell
from benchmarks.load_study import seat_before_tissue
from tests.hosting.inside import stored_events
from tests.hosting.installation import CHECKOUT

READERS = {"postgresql": 300, "sqlite": 50}
WEB_PROCESSES = {"postgresql": 2, "sqlite": 1}
SECONDS_AN_IMAGE = 30
KINDS = ("Events", "Submit, with the next state", "Image", "Cards")


def run(database: str, readers: int, seconds: int) -> tuple[dict[str, Any], list[list[Any]]]:
    """What the readers saw, and what is stored."""
    with installation(database) as site:
        tell(f"Seating {readers} readers on {DATABASES[database]}")
        images = seconds // SECONDS_AN_IMAGE + 5
        seats = site.call(seat_before_tissue, readers=readers, images=images)
        urls = [site.serve().url for _ in range(WEB_PROCESSES[database])]
        if database == "postgresql":
            site.start("worker", "--queue", "cpu")
            site.start("scheduler")
        plan, seen = site.processes.folder / "plan.json", site.processes.folder / "seen.json"
        pace = {"seconds": seconds, "seconds_an_image": SECONDS_AN_IMAGE}
        plan.write_text(json.dumps({"seats": seats, "urls": urls, "out": str(seen), **pace}))
        tell(f"Reading for {SECONDS_AN_IMAGE} + {seconds} s")
        # In a process of its own, as importing locust changes Python's sockets and threads.
        subprocess.run(
            [sys.executable, "-m", "benchmarks.load_readers", plan],
            cwd=CHECKOUT,
            check=True,
            timeout=SECONDS_AN_IMAGE + seconds + 180,
        )
        return json.loads(seen.read_text()), site.call(stored_events)


def report(database: str, readers: int, seconds: int) -> bool:
    seen, stored = run(database, readers, seconds)
    acknowledged, kept = Counter(map(tuple, seen["acknowledged"])), Counter(map(tuple, stored))
    lost, extra = (acknowledged - kept).total(), (kept - acknowledged).total()
    times = seen["ms"]
    print(
        f"{readers} readers on {DATABASES[database]}, web processes: {WEB_PROCESSES[database]}. "
        f"{sum(map(len, times.values())) / seconds:.0f} requests a second for {seconds} s."
    )
    print_table(
        ["Request", "Count", "p50 (ms)", "p95 (ms)", "p99 (ms)"],
        (
            [kind, f"{len(ms):,}", *(f"{percentile(ms, p):.0f}" for p in (50, 95, 99))]
            for kind in KINDS
            if (ms := times.get(kind))
        ),
    )
    print(
        f"Errors: {len(seen['errors'])}. Events acknowledged: {acknowledged.total():,}, "
        f"lost: {lost}, doubled or never acknowledged: {extra}, refused: {seen['refused']}. "
        f"Readers who read to the end: {seen['finished']}.\n"
    )
    for error, count in Counter(seen["errors"]).most_common(5):
        tell(f"{count} × {error}")
    faults = seen["errors"] or lost or extra or seen["refused"]
    return not faults and seen["finished"] == readers and set(KINDS) <= set(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, help="by default, both")
    parser.add_argument("--readers", type=int, metavar="N", help="by default, 300 and 50")
    parser.add_argument("--seconds", type=int, default=120, metavar="N", help="after the ramp-up")
    options = parser.parse_args()
    databases = [options.database] if options.database else list(READERS)
    passed = [report(d, options.readers or READERS[d], options.seconds) for d in databases]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
