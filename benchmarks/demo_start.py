"""How soon a first `metaphase demo` gives links that work, beside an older checkout's.

python -m benchmarks.demo_start OLDER_CHECKOUT [--runs N]
"""

import argparse
import re
import sqlite3
import time
from contextlib import closing
from http.cookiejar import CookieJar
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

import psutil

from benchmarks.hosted import print_table, python_of, scratch_processes, tell
from tests.hosting.installation import CHECKOUT
from tests.processes import environment
from tests.waiting import wait_for

MEASURES = ("Links printed", "CPU seconds until then", "Both links opened", "Stage 2 ready")


def follow(link: str) -> str:
    """Presses the link's button, as a browser would, and gives the page that follows."""
    address, _, token = link.partition("#")
    browser = build_opener(HTTPCookieProcessor(CookieJar()))
    csrf = re.findall(r'csrfmiddlewaretoken" value="(\w+)', browser.open(address).read().decode())
    form = urlencode({"token": token, "csrfmiddlewaretoken": csrf[0]})
    return str(browser.open(address, form.encode()).read().decode())


def detector_is_done(data: Path) -> bool:
    with closing(sqlite3.connect(data / "metaphase.sqlite3")) as rows:
        done = "SELECT 1 FROM studyapp_job WHERE kind = 'detect' AND state = 'done'"
        return bool(rows.execute(done).fetchone())


def first_demo(checkout: Path) -> list[float]:
    with scratch_processes() as processes:
        data = processes.folder / "data"
        env = environment(METAPHASE_DATA=data, PYTHONPATH=checkout)
        command = [python_of(checkout), "-m", "studyapp", "demo"]
        processes.start(*command, "--help", env=env).wait()  # So that both are compiled.
        began = time.monotonic()
        demo = processes.start(*command, "--port", 0, env=env)
        wait_for(lambda: "Researcher:" in demo.log.read_text() or demo.poll() is not None, 900)
        figures = [time.monotonic() - began, sum(psutil.Process(demo.pid).cpu_times()[:4])]
        reader, researcher = re.findall(r"http://\S+", demo.log.read_text())[:2]
        assert "I agree to take part" in follow(reader) and "SIM15" in follow(researcher)
        figures.append(time.monotonic() - began)
        wait_for(lambda: detector_is_done(data) or time.sleep(0.2), 900)
        figures.append(time.monotonic() - began)
        started = psutil.Process(demo.pid).children()
        demo.terminate()
        psutil.wait_procs(started, timeout=20)
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, metavar="OLDER_CHECKOUT", help="with its own .venv")
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    options = parser.parse_args()
    runs: dict[Path, list[list[float]]] = {options.older.resolve(): [], CHECKOUT: []}
    for _ in range(options.runs):
        for checkout, figures in runs.items():
            figures.append(first_demo(checkout))
            tell(f"{checkout}: {', '.join(f'{one:.1f}' for one in figures[-1])}")
    older, now = ([median(column) for column in zip(*rows, strict=True)] for rows in runs.values())
    print_table(
        ["Median seconds from the start", "Older", "This", "Ratio"],
        (
            [name, f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}"]
            for name, before, after in zip(MEASURES, older, now, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
