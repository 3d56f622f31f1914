"""Visits addresses and measures each, inside an installation.

What a form changes in the database is undone, but not in the files, so this is for a copy.
"""

import ctypes
import gc
import re
import resource
import signal
from argparse import _SubParsersAction
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from uuid import uuid4

from django.apps import apps
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import get_commands, load_command_class
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from benchmarks.sizes_readings import OWNER
from benchmarks.walk.cost import DOWNLOAD, FORM, PAGE, STOPPED, Cost
from benchmarks.walk.site import Site, browser, of_this_checkout, product, session_of
from studyapp.models import Reader
from tests.support import added, numbered, reader_cookies, shown, submit

# A quick page is visited this often, and its least time counts.
VISITS, QUICK_SECONDS = 3, 0.5
PART_BYTES = 2**20
forms_of = of_this_checkout("tests/studies/forms/tabs.py", "forms_of")
UPKEEP = "The upkeep, each minute"
_FILE = re.compile(r"\.(csv|zip|html|json)$|/download")


class Stopped(BaseException):
    """Not an Exception, so that no handler in the product takes it for its own."""


def stop(*_: object) -> None:
    raise Stopped


def _cpu_seconds() -> float:
    """While a timer is set, `time.process_time` moves only in the kernel's ticks."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def _mb(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 10**6


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def measured(kind: str, work: Callable[[], str], limit: float) -> Cost:
    """`work` returns its fault."""
    queries = 0

    def count(execute: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal queries
        queries += 1
        return execute(*arguments)

    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = _mb("VmRSS"), _cpu_seconds()
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        with connection.execute_wrapper(count):
            fault = work()
    except Stopped:
        fault = STOPPED
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return Cost(kind, _cpu_seconds() - start, _mb("VmHWM") - before, queries, fault)


def _filled(form: Any, page: str) -> dict[str, Any]:
    values = dict(form.values)
    for field in (field for field in form.inputs if "required" in field and "name" in field):
        if not any(values.get(name := field["name"], ())) and field.get("type") != "file":
            asked = re.findall(rf'for="id_{name}">Type “(.*?)”', page)
            values[name] = asked or [field.get("value") or "1"]
    return values | {b["name"]: b.get("value", "") for b in form.buttons[:1] if "name" in b}


class Walk:
    def __init__(self, limit: float) -> None:
        self.limit, self.names = limit, Site().names()
        self.staff = {"O": session_of(OWNER), "T": session_of("annotator")}
        self.client = browser({})
        # The pages that were met, by their URL.
        self.seen: dict[str, str] = {}

    def url(self, address: str) -> str:
        names = self.names | ({"case": self.names["routed_case"]} if "{routed}" in address else {})
        address = address.replace("x=211&y=137", "x={x}&y={y}").replace("report/1", "report/2")
        return address.format(**{name: quote(str(value)) for name, value in names.items()})

    def reader(self, address: str) -> Any:
        step, at = address.split("/")[2], self.names["at"]
        pk = self.names["queued"] if "queue" in address else at.get(step, at["room"])
        return Reader.objects.get(pk=pk)

    def cookies(self, address: str, who: str) -> dict[str, str]:
        if address.startswith("/read/"):
            return dict(reader_cookies(self.reader(address)))
        return self.staff["O" if "O" in who else "T"]

    def visit(self, kind: str, address: str, who: str, method: str = "get", **sent: Any) -> Cost:
        url, cookies, pages = self.url(address), self.cookies(address, who), []

        def ask() -> str:
            self.client.cookies = SimpleCookie(cookies)
            with _undone() if method == "post" else nullcontext():
                response = getattr(self.client, method)(url, **sent)
                for _ in response if response.streaming else ():
                    pass
            if method == "get" and not response.streaming and "html" in response["Content-Type"]:
                pages.append(response.content)
            worked = response.status_code < (400 if method == "post" else 300)
            return "" if worked else str(response.status_code)

        # What earlier requests have left would hide this one's rise.
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        costs = [measured(kind, ask, self.limit)]
        again = kind == PAGE and not costs[0].fault
        while again and len(costs) < VISITS and costs[-1].cpu_seconds < QUICK_SECONDS:
            costs.append(measured(kind, ask, self.limit))
        if pages and not address.startswith("/admin/"):
            self.seen[url] = pages[0].decode()
        return min(costs)._replace(mb=max(cost.mb for cost in costs))

    def get(self, address: str, who: str) -> Cost:
        return self.visit(DOWNLOAD if _FILE.search(address) else PAGE, address, who)

    def post(self, address: str, who: str, forms: dict[str, Any]) -> Cost | None:
        """None if no page offered that form."""
        if address.startswith("/read/api/"):
            data = {"reader": self.reader(address).key, **self.batch(address.rpartition("/")[2])}
            return self.visit(
                PAGE, address, who, "post", data=data, content_type="application/json"
            )
        if address == "/import":
            return self.visit(FORM, address, who, "post", data=self.upload())
        if (values := forms.get(self.url(address))) is None:
            return None
        kind = PAGE if "/read/report" in address else FORM  # A button opens it.
        return self.visit(kind, address, who, "post", data=values)

    def upload(self) -> dict[str, str]:
        """Sends the study's images and marks as another tool's, and gives the form that follows."""
        content, form = Site().as_foreign_zip(), {"identity": uuid4().hex}
        self.client.cookies = SimpleCookie(self.staff["O"])
        for offset in range(0, len(content), PART_BYTES):
            part = SimpleUploadedFile("part", content[offset : offset + PART_BYTES])
            place = {"size": len(content), "offset": offset, "part": part}
            self.client.post("/import/part", form | place)
        return form

    def batch(self, name: str) -> dict[str, Any]:
        load, mark = self.names["load"], added("a", 9, 9)
        events = numbered(self.names["reading"], load, shown(), mark, submit(mark))
        sent = {"events": {"load": load, "events": events}, "decisions": {"events": []}}
        return (sent | {"seen": {"seen": []}}).get(name, {})

    def forms(self) -> dict[str, Any]:
        """The first form that goes to each path, as it was served, with its gaps filled in."""
        found: dict[str, Any] = {}
        for url, page in self.seen.items():
            for form in (form for form in forms_of(page) if form.buttons):
                found.setdefault(urlsplit(form.action or url).path, _filled(form, page))
        return found


def run_upkeep() -> str:
    product("(?:run_upkeep|tend)")(timezone.now())
    return ""


def admin_rows() -> Iterator[tuple[str, str, str]]:
    for model in filter(admin.site.is_registered, apps.get_models()):
        yield (
            reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"),
            "O",
            "-",
        )


def visit(orders: dict[str, Any]) -> dict[str, Cost]:
    walk, costs = Walk(orders["limit"]), {}
    rows = [*orders["rows"], ("/admin/", "O", "-"), *admin_rows()]

    def is_chosen(name: str) -> bool:
        return bool(re.search(orders["only"], name)) and not re.search(orders["skip"], name)

    walk.get("/", "O")  # Loads the code.
    gc.freeze()
    if is_chosen(UPKEEP):
        costs[UPKEEP] = min(measured(FORM, run_upkeep, walk.limit) for _ in range(2))
    for address, who, _ in rows:
        if who != "-" and is_chosen(address):
            costs[address] = walk.get(address, who)
    forms = walk.forms()
    for address, _, who in rows:
        if who != "-" and is_chosen(name := f"POST {address}"):
            costs[name] = walk.post(address, who, forms) or Cost(FORM, 0, 0, 0, "not offered")
    return costs


def prepare(orders: dict[str, Any]) -> None:
    product("migrate")()
    (site := Site()).prepare()
    if orders["analysed"]:
        measured(FORM, site.analyse, orders["limit"])
    run_upkeep()


def unlisted(orders: dict[str, Any]) -> list[str]:
    """The routes and commands that the walk does not know."""
    from benchmarks.walk.commands import COMMANDS
    from tests.governance.addresses import unlisted_routes

    names = []
    for name in (name for name, app in get_commands().items() if app == "studyapp"):
        parser = load_command_class("studyapp", name).create_parser("metaphase", name)
        groups = [a.choices for a in parser._actions if isinstance(a, _SubParsersAction)]
        names += [f"{name} {part}" for part in groups[0]] if groups else [name]
    return unlisted_routes(Site().names()) + [name for name in names if name not in COMMANDS]
