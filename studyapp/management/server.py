"""The web server, with the local worker beside it."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.management.base import CommandParser
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from waitress.server import create_server

from studyapp.collector import loading_code
from studyapp.domain.errors import InputError
from studyapp.management.installation import DEFAULT_PORT, base_url
from studyapp.management.lanes import THREADS, Lanes

# Browsers keep theirs open between requests.
CONNECTIONS = 1000
# For the database, pictures and uploads. A connection can need two files besides its own.
OTHER_FILES = 96
OPEN_FILES = 3 * CONNECTIONS + OTHER_FILES


def add_address_arguments(parser: CommandParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", metavar="H")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, metavar="N")


def listen(host: str, port: int) -> socket.socket:
    """Opens the port. Call it before any slow work, so that a port in use is reported at once."""
    if not finders.find("bundle/room.js"):
        raise InputError("The reading room is not built. In the clone, run: scripts/install")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Try another --port."
        ) from error


def serve(listener: socket.socket, announce: Callable[[str], None]) -> None:
    logging.captureWarnings(True)
    host, port = listener.getsockname()[:2]
    settings.ALLOWED_HOSTS.append(f"[{host}]" if ":" in host else host)
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        _dispatcher=Lanes(),  # type: ignore[arg-type]
        ident="",
        max_request_body_size=settings.MAX_REQUEST_BYTES,
        connection_limit=_connection_limit(),
        # What it has sent of a long download stays in memory until it reaches this size.
        outbuf_high_watermark=2**21,
        asyncore_use_poll=True,  # select() fails beyond 1,024 open files.
        **_proxy_options(host),
    )

    def stop(*_: object) -> None:
        listener.close()  # The proxy turns to another process at once.
        sys.exit()  # Waitress gives the requests in hand five seconds.

    signal.signal(signal.SIGTERM, stop)
    # So that the first visitor does not wait for the pages' code, nor every thread for a search of
    # it by the collector.
    with loading_code():
        reverse("studies")
    announce(base_url(host, port))
    sys.stdout.flush()
    if not settings.REDIS_URL:
        threading.Thread(target=_supervise_worker, daemon=True).start()
    # This thread's connection stays open: by it, `restore` sees that the database is in use.
    server.run()


def _connection_limit() -> int:
    """Raises the limit of open files, which on macOS starts at 256, and says how many fit in it."""
    if sys.platform == "win32":
        return 500  # There is only select(), which takes 512 sockets.
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    if (fit := max(THREADS, allowed - OTHER_FILES)) < CONNECTIONS:
        logging.getLogger(__name__).warning(
            "Only %s connections fit in this system's limit of %s open files, and further ones "
            "wait. Raise the hard limit to %s.",
            *(fit, hard, OPEN_FILES),
        )
    return min(CONNECTIONS, fit)


def _proxy_options(host: str) -> dict[str, Any]:
    """Sets up Waitress behind a proxy, which alone may name the client in X-Forwarded-For."""
    options: dict[str, Any] = {"url_scheme": "https" if settings.BEHIND_TLS else "http"}
    on_this_machine = "::1" if ":" in host else "127.0.0.1"
    if proxy := settings.TRUSTED_PROXY or (settings.BEHIND_TLS and on_this_machine):
        # The last address is the one that the proxy wrote; any before it are the client's claim.
        options |= {"trusted_proxy": proxy, "trusted_proxy_headers": "x-forwarded-for"}
    return options


def yield_to_readers() -> None:
    """Lowers the priority of a process that the server has started."""
    if hasattr(os, "nice"):
        os.nice(10)


def _supervise_worker() -> None:
    """Keeps a worker running in its own process, so that torch cannot take the server down."""
    command = [sys.executable, "-m", "studyapp", "worker", "--child-of-serve"]
    while True:
        # Its own session keeps Ctrl-C from it; it ends when the pipe to this process closes.
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
            worker.wait()
        time.sleep(5)
