"""What the benchmarks of a running server share: an installation that clears up, and tables."""

import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

from tests.hosting.installation import CHECKOUT, Installation
from tests.postgresql import PostgreSQL
from tests.processes import Processes

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


@contextmanager
def scratch_processes() -> Iterator[Processes]:
    """Their logs are shown if the benchmark breaks."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="metaphase-benchmark-") as folder:
        processes = Processes(Path(folder))
        try:
            yield processes
        except Exception:
            for process in processes.started:
                print(process.args, process.log.read_text()[-3000:], sep="\n", file=sys.stderr)
            raise
        finally:
            with redirect_stdout(None):
                processes.end()


@contextmanager
def installation(database: str) -> Iterator[Installation]:
    """Empty, and with no process of its own yet. On PostgreSQL it has Redis too."""
    with ExitStack() as stack:
        if database == "postgresql":
            server = PostgreSQL(durable=True)
            stack.callback(server.end)
        processes, variables = stack.enter_context(scratch_processes()), {}
        if database == "postgresql":
            url = server.new_database("metaphase")
            variables = {"DATABASE_URL": url, "REDIS_URL": processes.redis().url}
        yield Installation(processes, processes.folder / "data", **variables)


def python_of(checkout: Path) -> str:
    return sys.executable if checkout == CHECKOUT else str(checkout / ".venv/bin/python")


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank."""
    return sorted(values)[-(-len(values) * percent // 100) - 1]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    print("", lines[0], "|" + "---|" * len(header), *lines[1:], "", sep="\n", flush=True)


def tell(news: str) -> None:
    print(news, file=sys.stderr, flush=True)
