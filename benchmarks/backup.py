"""5 million events, moved from SQLite to PostgreSQL and back: the time and memory of each step.

    python -m benchmarks.backup [--images N]

It needs Linux and 8 GB of disk. It exits with 1 if an event has changed, or memory is not flat.
"""

import argparse
import os
import sqlite3
import sys
import time
from contextlib import closing

from benchmarks.hosted import installation, print_table, tell
from benchmarks.large_study import GOAL_MB, READERS, STAGES
from benchmarks.large_study_data import EVENTS_A_READING, begin, read_until
from tests.hosting.installation import Installation


def measured(site: Installation, *arguments: object) -> tuple[float, float, float]:
    """Seconds, the command's own seconds of processor time, and its peak MB."""
    tell(" ".join(map(str, arguments)))
    start, command = time.monotonic(), site.start(*arguments)
    _, status, usage = os.wait4(command.pid, 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 976.5625


def events_in_both(first: Installation, last: Installation) -> int:
    with closing(sqlite3.connect(first.data / "metaphase.sqlite3")) as database:
        database.execute("ATTACH ? AS last", [str(last.data / "metaphase.sqlite3")])
        same_in_every_column = "main.studyapp_event NATURAL JOIN last.studyapp_event"
        return database.execute(f"SELECT count(*) FROM {same_in_every_column}").fetchone()[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=125, metavar="N", help="40,000 events each")
    images = parser.parse_args().images
    events = READERS * STAGES * images * EVENTS_A_READING
    with (
        installation("sqlite") as first,
        installation("postgresql") as second,
        installation("sqlite") as last,
    ):
        tell(f"Writing {events:,} events")
        first.call(begin, readers=READERS, images=images)
        first.call(read_until, events=events)
        there, back = (first.processes.folder / name for name in ("there.zip", "back.zip"))
        steps = {
            "Backup of SQLite": measured(first, "backup", "--out", there),
            "Restore to PostgreSQL": measured(second, "restore", there),
            "Backup of PostgreSQL": measured(second, "backup", "--out", back),
            "Restore to SQLite": measured(last, "restore", back),
        }
        same = events_in_both(first, last)
        sizes = [path.stat().st_size / 10**6 for path in (first.data / "metaphase.sqlite3", there)]
    print_table(
        [f"{events:,} events", "Seconds", "Its processor seconds", "Peak MB"],
        ([name, *(f"{figure:.0f}" for figure in figures)] for name, figures in steps.items()),
    )
    print(f"A database of {sizes[0]:,.0f} MB gave a backup of {sizes[1]:,.0f} MB.")
    print(f"{same:,} events came back the same in every column.")
    return int(same != events or any(mb > GOAL_MB for *_, mb in steps.values()))


if __name__ == "__main__":
    sys.exit(main())
