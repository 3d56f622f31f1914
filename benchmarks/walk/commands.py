"""Every command, with the arguments that put it to work on the study, and what it costs."""

import os
import re
import resource
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.sizes import inside
from benchmarks.walk.cost import COMMAND, STOPPED, Cost


class Use(NamedTuple):
    arguments: str
    # The command that makes what this one reads.
    after: str = ""


# Its work does not grow with a study, and has a benchmark of its own, so only its start is timed.
START = Use("--help")
# In the order in which they run. {out} is an empty folder, and {data} the data folder.
COMMANDS = {
    "serve": Use("--port 0"),
    "study init": Use("{out}/study.toml"),
    "study create": Use("{data}/source/study.toml --slug rehearsal"),
    "study simulate": Use("rehearsal --readers 1", "study create"),
    "study delete": Use("rehearsal --yes", "study simulate"),
    "study export": Use("large --out {out}/export"),
    "analyze": Use("{out}/export --out {out}/results", "study export"),
    "vote": Use("{out}/export --stage 2 --out {out}/votes.csv", "study export"),
    "power": Use("--pilot {out}/export", "study export"),
    "convert": Use("{data}/source/truth.csv --out {out}/truth.csv"),
    "study import": Use("{out}/export --slug again", "study export"),
    "study links": Use("large"),
    "study amend": Use("large --pixel-size 0.9 --reason Measured"),
    "study close": Use("large --yes"),
    "study lock": Use("large --yes"),
    "study archive": Use("large --out {out}/archive.zip"),
    "study verify": Use("{out}/archive.zip", "study archive"),
    "backup": Use("--out {out}/backup.zip"),
    "restore": Use("{out}/backup.zip", "backup"),
    "mail resume": Use(""),
    "account allow-slides": Use("annotator"),
    "account deny-slides": Use("annotator"),
    "account reset-factor": Use("forgetful"),
    "createsuperuser": Use("--noinput --username another --email a@b.example"),
    **dict.fromkeys(["demo", "worker", "scheduler", "detect"], START),
    **{
        f"detector {name}": START for name in ("train", "evaluate", "calibrate", "bank", "download")
    },
    **{f"allocator {name}": START for name in ("train", "benchmark")},
}
_SERVING = re.compile(rb"^Serving ")


def chosen_commands(is_chosen: Callable[[str], bool]) -> list[str]:
    """With those that they need."""
    wanted = {name for name in COMMANDS if is_chosen(f"metaphase {name}")}
    for name in reversed(COMMANDS):
        if name in wanted:
            wanted.add(COMMANDS[name].after)
    return [name for name in COMMANDS if name in wanted]


def run_commands(
    names: list[str], checkout: Path, data: Path, out: Path, limit: int
) -> Iterator[tuple[str, Cost]]:
    failed = set[str]()
    for name in names:
        use = COMMANDS[name]
        if use.after in failed:
            cost = Cost(COMMAND, 0, 0, 0, f"needs {use.after}")
        else:
            words = [*name.split(), *(w.format(out=out, data=data) for w in use.arguments.split())]
            cost = _run(
                words, checkout, out / "restored" if name == "restore" else data, out, limit
            )
        if cost.fault:
            failed.add(name)
        yield f"metaphase {name}" + " --help" * (use is START), cost


def _run(words: list[str], checkout: Path, data: Path, out: Path, limit: int) -> Cost:
    """A server is ended once it answers."""
    (count := out / "queries").write_text("0")
    with inside(
        checkout,
        data,
        ["-u", "-m", "benchmarks.walk.inside", "command", count, *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
    ) as process:
        assert process.stdout
        said, served = b"", False
        for said in process.stdout:
            if served := bool(_SERVING.match(said)):
                process.send_signal(signal.SIGINT)
                process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = code = os.waitstatus_to_exitcode(status)
    fault = said.decode().strip()[:80] if code and not served else ""
    seconds, mb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 10**6
    stopped = code == -signal.SIGKILL
    return Cost(COMMAND, seconds, mb, int(count.read_text()), STOPPED if stopped else fault)
