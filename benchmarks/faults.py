"""Kills the web process, workers, Redis and PostgreSQL under readers on a bad network.

Then it compares what the readers were told with what is stored, and checks every job.

python -m benchmarks.faults [--seed N] [--faults N] [--searches N] [--teams N]
"""

import argparse
import shutil
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from tests.hosting.fault_storm import Storm
from tests.postgresql import PostgreSQL
from tests.processes import Processes

READERS = 4
# Each of the last four takes as long as many of the others. Aimed kills order their own jobs.
JOBS = [*["simulate", "prepare"] * 4, "power", "analyse", "detect", "team"]
# Loading PyTorch can keep a job from renewing its lease for some seconds.
LEASE_SECONDS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument(
        "--faults",
        type=int,
        default=200,
        metavar="N",
        help="how many processes to kill; the faults of requests come on top",
    )
    parser.add_argument(
        "--searches", type=int, default=3, metavar="N", help="how many searches of a slide to kill"
    )
    parser.add_argument(
        "--teams",
        type=int,
        default=3,
        metavar="N",
        help="how often to kill each of a detection, a team's training and its routing partway",
    )
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="metaphase-faults-"))
    print(f"Seed {options.seed}. If a check fails, the logs stay in {folder}", file=sys.stderr)
    processes = Processes(folder)

    def end_processes() -> None:
        with redirect_stdout(None):
            processes.end()

    with ExitStack() as stack:
        postgresql = PostgreSQL(durable=True)
        stack.callback(postgresql.end)
        stack.callback(end_processes)
        storm = Storm(processes, postgresql, seed=options.seed, job_kinds=JOBS, lease=LEASE_SECONDS)
        outcome = storm.run(
            teams=options.teams,
            searches=options.searches,
            kills=options.faults,
            readers=READERS,
            images=min(4 + options.faults // 4, 60),
            tell=lambda line: print(line, file=sys.stderr),
        )
    print(outcome)
    if outcome.broken:
        raise SystemExit(f"Not so: {'; '.join(outcome.broken)}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
