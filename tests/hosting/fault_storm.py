"""Kills each part of a hosted installation while readers read and jobs run, then takes stock.

The seed fixes the order of kills and jobs, and each reader's stream of choices. Where a kill lands
is left to the scheduler, so two runs with one seed are alike but not the same.
"""

import itertools
import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

import psutil
from redis import Redis

from tests.hosting.fault_readers import REQUEST_FAULTS, FaultyReader, Pace, readers_checks
from tests.hosting.installation import CHECKOUT, Installation
from tests.processes import has_ended
from tests.waiting import wait_for

WEB, WORKER, REDIS, POSTGRESQL = KILLS = (
    "the web process, with a request on its way",
    "a worker, in the middle of a job",
    "Redis, with a job ordered while it is down",
    "PostgreSQL, with a request on its way and a job running",
)
# These come on top, as they need PyTorch. A kill at random would mostly land while that loads.
SEARCH = "a worker, in the search of a slide"
MIDWAY = "a worker, partway through detecting, training or routing"
# Such a kill is made again, and is not counted above.
MISSED = "a worker that had just finished its job"
LEASE_SECONDS = 4
PATIENCE_SECONDS = 900
WORKERS = 2
# A third death at one point fails a job, as it should.
MOST_DEATHS_OF_A_JOB = 2


@dataclass
class Outcome:
    kills: Counter
    request_faults: Counter
    jobs: list
    # (claim, how many it was checked on, how many fail it)
    checks: list

    @property
    def broken(self):
        return [claim for claim, checked, failed in self.checks if failed or not checked]

    def __str__(self):
        kinds = Counter(job["kind"] for job in self.jobs)
        rows = [
            ("Killed with SIGKILL", self.kills.total(), ""),
            *((f"  {kind}", self.kills[kind], "") for kind in (*KILLS, SEARCH, MIDWAY, MISSED)),
            ("Requests", self.request_faults.total(), ""),
            *((f"  {kind}", self.request_faults[kind], "") for kind in REQUEST_FAULTS),
            ("Jobs", len(self.jobs), ""),
            *((f"  {kind}", number, "") for kind, number in sorted(kinds.items())),
            ("  attempts at them", sum(job["attempts"] for job in self.jobs), ""),
            ("", "", ""),
            ("Check", "Of", "Failed"),
            *self.checks,
        ]
        lines = [f"{name:60}{number:>8}{failed:>8}".rstrip() for name, number, failed in rows]
        return "\n".join([*lines, *(job["error"] for job in self.jobs if job["error"])])


class Clerk:
    """Calls the functions of `fault_clerk` in its process."""

    def __init__(self, installation):
        call = ["tests.hosting.call", "tests.hosting.fault_clerk", "take_orders", "{}"]
        self.process = subprocess.Popen(
            [sys.executable, "-m", *call],
            env=installation.env,
            cwd=CHECKOUT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, function, **arguments):
        print(json.dumps([function, arguments]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"The clerk failed at {function}"
        return json.loads(answer)


def _stretches_in(file):
    """How often a search has scored each, by the number of its first tile."""
    return Counter(re.findall(r"^\[(\d+), .*\]\]$", file.read_text(), re.MULTILINE))


def _went_on(file, at_the_kill):
    """Whether it scored more after the kill, and nothing that it had saved before."""
    at_the_end = _stretches_in(file)
    again = any(at_the_end[start] > times for start, times in at_the_kill.items())
    return len(at_the_end) > len(at_the_kill) > 0 and not again


class Storm:
    def __init__(self, processes, postgresql, *, seed, job_kinds, lease=LEASE_SECONDS):
        self.processes, self.postgresql, self.seed = processes, postgresql, seed
        self.random, self.job_kinds = Random(seed), itertools.cycle(job_kinds)
        self.redis = processes.redis()
        self.installation = Installation(
            processes,
            processes.folder / "data",
            DATABASE_URL=postgresql.new_database("storm"),
            REDIS_URL=self.redis.url,
            METAPHASE_JOB_LEASE=lease,
            OMP_NUM_THREADS=1,
        )
        self.pace, self.kills, self.deaths = Pace(), Counter(), Counter()
        self.outage_seconds = itertools.cycle((0.5, lease + 1, 0, 1))
        # For each killed search: a link to its saved tiles, and the stretches in it at the kill.
        self.searches = []
        self.midway_kinds = itertools.cycle(["detect", "team", "route"])

    def run(self, *, kills, readers, images, searches=0, teams=0, tell=lambda line: None):
        self.clerk = Clerk(self.installation)
        with self.clerk.process, ThreadPoolExecutor(readers) as threads:
            try:
                self._start(readers, images)
                self.reading = [threads.submit(reader.read_all) for reader in self.readers]
                self._rage(kills, [SEARCH] * searches + [MIDWAY] * 3 * teams, tell)
                return self._take_stock()
            finally:
                self.pace.abandoned.set()
                self.clerk.process.kill()

    def _start(self, readers, images):
        seats = self.clerk.ask("set_up", readers=readers, images=images)
        self.workers = [self._new_worker() for _ in range(WORKERS)]
        self.web = self.installation.serve()
        self.readers = [
            FaultyReader(seat, self.web.port, Random(f"{self.seed}/{n}"), self.pace, images)
            for n, seat in enumerate(seats)
        ]

    def _rage(self, kills, aimed, tell):
        acts = {
            WEB: self._kill_web,
            WORKER: self._kill_worker,
            REDIS: self._kill_redis,
            POSTGRESQL: self._kill_postgresql,
            SEARCH: self._kill_search,
            MIDWAY: self._kill_midway,
        }
        plan = list(itertools.islice(itertools.cycle(KILLS), kills)) + aimed
        self.random.shuffle(plan)
        for number, kind in enumerate(plan, 1):
            acts[kind]()
            self.kills[kind] += 1
            self.pace.share_over = number / (len(plan) + 1)
            tell(f"{number} of {len(plan)}: {kind}")
        # However short the storm, every kind of request fault has its turn.
        self._wait(
            lambda: self._all_have_read() or len(self._request_faults()) == len(REQUEST_FAULTS)
        )
        self.pace.share_over = 1

    def _take_stock(self):
        self._wait(self._all_have_read)
        for reading in self.reading:
            reading.result()
        self._wait(lambda: not self.clerk.ask("open_jobs"))
        # Else one worker could hide that the other has never come back to Redis.
        with Redis.from_url(self.redis.url) as redis:
            self._wait(lambda: redis.info("clients")["blocked_clients"] == WORKERS)
        jobs = self.clerk.ask("stored_jobs")
        checks = [
            *readers_checks(self.readers, self.clerk.ask("stored_readings")),
            (
                "Each job ended once, as done",
                len(jobs),
                sum(j["endings"] != ["done"] for j in jobs),
            ),
            (
                "Its product was made once, and is whole",
                len(jobs),
                sum(not j["right"] for j in jobs),
            ),
        ]
        if self.searches:
            failed = sum(not _went_on(*search) for search in self.searches)
            checks += [("A killed search went on from its saved tiles", len(self.searches), failed)]
        return Outcome(self.kills, self._request_faults(), jobs, checks)

    def _all_have_read(self):
        return all(reading.done() for reading in self.reading)

    def _request_faults(self):
        return sum((Counter(dict(reader.faults)) for reader in self.readers), Counter())

    def _wait(self, condition):
        """Nothing but the storm may end a process."""

        def checked():
            for process in (self.web, *self.workers):
                assert process.poll() is None, f"It ended by itself:\n{process.log.read_text()}"
            return condition()

        return wait_for(checked, PATIENCE_SECONDS)

    def _new_worker(self):
        return self.installation.start("worker")

    def _order_a_job(self):
        self.clerk.ask("order", kind=next(self.job_kinds))

    def _jobs_at_work(self):
        """Each running job with its worker, if that is alive."""
        alive = {str(worker.pid): worker for worker in self.workers}
        running = [job for job in self.clerk.ask("open_jobs") if job["state"] == "running"]
        held = {job["id"]: alive.get(job["worker"].rpartition(":")[2]) for job in running}
        return {job: worker for job, worker in held.items() if worker}

    def _may_be_killed(self):
        """The jobs at work whose worker holds none that must not lose another."""
        at_work = self._jobs_at_work()
        spared = [w for job, w in at_work.items() if self.deaths[job] >= MOST_DEATHS_OF_A_JOB]
        return {job: worker for job, worker in at_work.items() if worker not in spared}

    def _a_job_at_work(self):
        """One that may still lose its worker."""

        def look():
            if found := next(iter(self._may_be_killed().items()), None):
                return found
            if all(
                self.deaths[j["id"]] >= MOST_DEATHS_OF_A_JOB for j in self.clerk.ask("open_jobs")
            ):
                self._order_a_job()
            return None

        return self._wait(look)

    def _in_a_rush(self, kill, provided=lambda: True):
        self.pace.rush.set()
        time.sleep(self.random.uniform(0.05, 0.2))
        # Readers leave early only from a run that has already failed.
        self._wait(
            lambda: provided() and (any(r.in_flight for r in self.readers) or self._all_have_read())
        )
        kill()
        self.pace.rush.clear()

    def _kill_web(self):
        self._in_a_rush(self.web.kill)
        self.web.wait()
        self.web = self.installation.serve(self.web.port)

    def _kill(self, worker):
        """Gives the jobs that it held. Their processes must end with it."""
        runners = psutil.Process(worker.pid).children(recursive=True)
        worker.kill()
        worker.wait()
        wait_for(lambda: all(map(has_ended, runners)))
        # The database still has it as the holder of a running job.
        orphans = [job for job, holder in self._jobs_at_work().items() if holder is worker]
        self.deaths.update(orphans)
        self.workers[self.workers.index(worker)] = self._new_worker()
        return orphans

    def _kill_worker(self):
        job, worker = self._a_job_at_work()
        time.sleep(self.random.uniform(0, 0.4))
        # It may have gone on to a job that must not lose another worker.
        if self._may_be_killed().get(job) is not worker:
            self._kill_worker()
        elif not self._kill(worker):
            self.kills[MISSED] += 1
            self._kill_worker()

    def _open(self, job):
        return next((one for one in self.clerk.ask("open_jobs") if one["id"] == job), None)

    def _kill_midway(self, kind=None):
        kind = kind or next(self.midway_kinds)
        if kind == "route":  # It needs the team that was ordered before.
            self._wait(lambda: not self.clerk.ask("open_jobs"))
        job, share = self.clerk.ask("order", kind=kind), self.random.uniform(0.2, 0.7)

        def far_enough():
            now = self._open(job)
            return not now or (now["done"] > share * now["total"] and job in self._may_be_killed())

        self._wait(far_enough)
        worker = self._may_be_killed().get(job)
        if not (worker and job in self._kill(worker)):
            self.kills[MISSED] += bool(worker)
            self._kill_midway(kind)

    def _kill_search(self):
        job = self.clerk.ask("order", kind="slide")

        def midway():
            files = self.clerk.ask("saved_searches", job=job)
            worker = self._may_be_killed().get(job)
            if worker and files and len(_stretches_in(Path(files[0]))) >= enough:
                return worker, Path(files[0])
            assert self._open(job), "The search ended before its worker could be killed"
            return None

        enough = self.random.randint(1, 3)
        worker, file = self._wait(midway)
        # The job removes its own name for the file when it is done.
        (link := self.processes.folder / f"search-{job}").hardlink_to(file)
        self._kill(worker)
        self.searches.append((link, _stretches_in(link)))

    def _kill_redis(self):
        self.redis.kill()
        self.redis.wait()
        self._order_a_job()
        time.sleep(self.random.uniform(0, 1))
        self.redis = self.processes.redis(self.redis.port)

    def _kill_postgresql(self):
        self._a_job_at_work()
        self._in_a_rush(self.postgresql.kill, provided=self._a_job_at_work)
        time.sleep(next(self.outage_seconds))
        self.postgresql.start()
