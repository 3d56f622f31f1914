"""The processes in which a worker runs its jobs. Memory goes back to the system when one ends."""

import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress

from studyapp.jobs.services.jobs import this_worker
from studyapp.jobs.tasks import runner_process

# An idle runner stays for the next job, which then starts at once. One that has loaded PyTorch or
# done a long job may hold a gigabyte, so it stays only for the job that follows from its own.
IDLE_SECONDS = 300
IDLE_SECONDS_IF_HEAVY = 15
# So that one which cannot start is not started without end.
REST_AFTER_DEATH_SECONDS = 3

logger = logging.getLogger(__name__)


class Runner:
    """Runs one job at a time, in a process that is started when needed. Sets `wake` after each."""

    def __init__(self, wake: threading.Event) -> None:
        self.job_id: int | None = None
        self.is_heavy = False
        self._wake, self._since, self._rests_until = wake, time.monotonic(), 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    def is_free(self) -> bool:
        return self.job_id is None and time.monotonic() >= self._rests_until

    def seconds_at_work(self) -> float:
        return time.monotonic() - self._since

    def take(self, job_id: int, *, is_heavy: bool) -> None:
        with self._lock:
            self._process = self._process or self._start()
            self.job_id, self._since = job_id, time.monotonic()
            self.is_heavy |= is_heavy
            assert self._process.stdin
            with suppress(OSError):  # It has just died, and `_listen` will find that.
                self._process.stdin.write(b"%d\n" % job_id)

    def end_if_idle(self) -> None:
        with self._lock:
            patience = IDLE_SECONDS_IF_HEAVY if self.is_heavy else IDLE_SECONDS
            if self.job_id is None and time.monotonic() - self._since > patience:
                self.end()

    def end(self) -> None:
        """Kills the process, whatever it is doing. Every job can bear that."""
        with self._lock:
            process, self._process, self.job_id, self.is_heavy = self._process, None, None, False
        if process and process.returncode is None:
            runner_process.kill_with_children(process.pid)
            process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        # Started afresh, as neither CUDA nor this process's threads would survive a fork.
        process = subprocess.Popen(
            [sys.executable, "-m", runner_process.__name__, this_worker()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            process_group=0,
        )
        threading.Thread(target=self._listen, args=[process], daemon=True).start()
        return process

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process:
            for _ in process.stdout:
                with self._lock:
                    if self._process is process:
                        self.job_id, self._since = None, time.monotonic()
                self._wake.set()
            with self._lock:
                if self._process is process:
                    self._mourn(process)

    def _mourn(self, process: subprocess.Popen[bytes]) -> None:
        """Its job is taken up again when the lease ends, as if the whole worker had died."""
        job_id, self._rests_until = self.job_id, time.monotonic() + REST_AFTER_DEATH_SECONDS
        self.end()
        which = f"The process of job {job_id}" if job_id else "An idle process for jobs"
        logger.error("%s has died (%s). Is memory short?", which, process.returncode)
