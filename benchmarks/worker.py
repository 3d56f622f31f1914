"""A worker's memory around a detector job, and its time for a small job, beside an older one's.

python -m benchmarks.worker OLDER_CHECKOUT
"""

import argparse
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from benchmarks.hosted import print_table, python_of, scratch_processes
from studyapp.drawing.folder import draw_study_folder
from tests.hosting.installation import CHECKOUT
from tests.processes import environment
from tests.waiting import wait_for

IDLE_SECONDS = 20
STUDY = """
slug = "drawn"
title = "Drawn tissue"
images = { table = "images.csv" }
ai = { model = "starter" }
consent = { text = "Nobody reads this." }
stages = [{ name = "With AI", ai = true }]
"""
MEASURES = (
    "MB when it has started",
    "MB at the end of a detector job",
    f"MB {IDLE_SECONDS} s later",
    "Seconds for a first job that has nothing to do",
    "Seconds for each of the next five, median",
    "MB after those",
)


def megabytes(pid: int) -> float:
    """Resident, with its children."""
    worker = psutil.Process(pid)
    return sum(int(p.memory_info().rss) for p in (worker, *worker.children(recursive=True))) / 1e6


def measure(checkout: Path, *, with_redis: bool) -> list[float]:
    with scratch_processes() as processes:
        data, url = processes.folder / "data", processes.redis().url if with_redis else ""
        env = environment(METAPHASE_DATA=data, PYTHONPATH=checkout, REDIS_URL=url)
        command = [python_of(checkout), "-m", "studyapp"]
        worker = processes.start(*command, "worker", env=env)
        wait_for(lambda: "Started" in worker.log.read_text())
        time.sleep(3)
        figures = [megabytes(worker.pid)]
        draw_study_folder(source := processes.folder / "source", test_images=2, practice_images=0)
        (file := source / "study.toml").write_text(STUDY)
        assert processes.start(*command, "study", "create", file, env=env).wait() == 0
        with closing(sqlite3.connect(data / "metaphase.sqlite3", isolation_level=None)) as rows:

            def wait_until_done() -> None:
                wait_for(
                    lambda: rows.execute("SELECT state FROM studyapp_job").fetchone()[0] == "done"
                )

            def small_job() -> float:
                began = time.monotonic()
                again = "kind = 'simulate', state = 'queued', claims_without_progress = 0"
                rows.execute(f"UPDATE studyapp_job SET {again}")
                wait_until_done()
                return time.monotonic() - began

            wait_until_done()
            figures.append(megabytes(worker.pid))
            time.sleep(IDLE_SECONDS)
            figures.append(megabytes(worker.pid))
            if not with_redis:  # A row that is changed from here sends no message.
                first, *others = (small_job() for _ in range(6))
                figures += [first, median(others), megabytes(worker.pid)]
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, metavar="OLDER_CHECKOUT", help="with its own .venv")
    checkouts = (parser.parse_args().older.resolve(), CHECKOUT)
    for with_redis in (False, True):
        columns = [measure(checkout, with_redis=with_redis) for checkout in checkouts]
        print_table(
            ["With Celery" if with_redis else "Without Redis", "Older", "This"],
            (
                [name, *(f"{one:.{0 if name.startswith('MB') else 1}f}" for one in figures)]
                for name, *figures in zip(MEASURES, *columns, strict=False)
            ),
        )


if __name__ == "__main__":
    main()
