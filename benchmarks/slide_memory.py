"""The server's memory while a slide of 100,000 × 100,000 px is uploaded, panned and cut.

    python -m benchmarks.slide_memory

It needs Linux, the built front end and the `dev` extra. It exits with 1 on a miss.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from benchmarks.local_server import install_in, server
from benchmarks.memory import peak_mb_of
from studyapp.domain.payloads import PixelLevel
from studyapp.imaging.tiles import tile_levels
from tests.waiting import wait_for

SIDE, VIEWS, AT_ONCE = 100_000, 40, 6
GOAL_MB = 500


def start_a_draft(folder: Path) -> tuple[str, dict[str, str]]:
    """Returns its slug, and the headers of its signed-in owner."""
    install_in(folder)
    from django.contrib.auth.models import User
    from django.test import Client

    from studyapp.setup.services.drafts import draft_from_template

    owner, client, csrf = User.objects.create_user("owner"), Client(), "a" * 32
    client.force_login(owner)
    cookie = f"metaphase_session={client.session.session_key}; metaphase_csrf={csrf}"
    study = draft_from_template(template="default", title="Huge", owner=owner)
    return study.slug, {"Cookie": cookie, "X-CSRFToken": csrf}


def tiles_of_views(levels: list[PixelLevel]) -> list[str]:
    """Windows of 3 × 2 tiles at random places, at every level that has as many in turn."""
    random, views = Random(0), []
    widths = [-(-level["width"] // level["tile_width"]) for level in levels]
    for view in range(VIEWS):
        level = view % sum(across > 2 for across in widths)
        left, up = random.randrange(widths[level] - 2), random.randrange(widths[level] - 1)
        views.append(",".join(f"{level}.{left + x}.{up + y}" for x in range(3) for y in range(2)))
    return views


def work(url: str, slug: str, headers: dict[str, str], slide: Path) -> int:
    def call(path: str, data: dict[str, Any] | bytes | None = None) -> bytes:
        kind = {"Content-Type": "application/octet-stream"} if isinstance(data, bytes) else {}
        body = urlencode(data).encode() if isinstance(data, dict) else data
        with urlopen(Request(url + path, body, headers | kind)) as response:
            return response.read()

    setup, content = f"/studies/{slug}/setup", slide.read_bytes()
    offer = {"name": slide.name, "size": len(content), "modified": 0, "stage": 0}
    begun = json.loads(call(f"{setup}/uploads", offer))
    call(f"{begun['url']}?offset=0", content)
    assert not json.loads(call(f"{setup}/uploads/finish", {"key": begun["key"]}))["refusals"]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        asked = (f"{setup}/files/1/tiles?tiles={v}" for v in tiles_of_views(tile_levels(slide)))
        views = list(pool.map(call, asked))
    size = {"width_um": 400, "height_um": 400, "count": 2, "seed": 0, "x": 0, "y": 0}
    assert b"2 regions" in call(f"{setup}/files/1", size | {"action": "add", "how": "random"})
    wait_for(lambda: b"Being cut" not in call(f"{setup}/files/1"))
    return len(views)


def main() -> int:
    from tests.imaging.files import noise, write_huge_slide

    with tempfile.TemporaryDirectory() as folder:
        slug, headers = start_a_draft(Path(folder))
        tissue = noise(512, 512) // 4 + bytearray([160, 80, 140])
        slide = write_huge_slide(Path(folder, "huge.tiff"), SIDE, tissue=tissue)
        with server() as (url, pid):
            urlopen(f"{url}/login").close()
            idle = peak_mb_of(pid)
            views = work(url, slug, headers, slide)
            peak = peak_mb_of(pid)
            lists = Path(f"/proc/{pid}/task").glob("*/children")
            workers = [
                peak_mb_of(int(child)) for file in lists for child in file.read_text().split()
            ]
    decoded_mb = SIDE**2 * 3 / 10**6
    print(f"Web server before the upload: {idle:.0f} MB")
    print(f"At its peak, over {views} views and 2 regions: {peak:.0f} MB (goal: {GOAL_MB} MB)")
    print(f"That is {peak / idle:.1f} times as much, and {peak / decoded_mb:.1%} of the pixels")
    print(f"Its worker, another process, which cut them: {sum(workers):.0f} MB")
    return int(peak >= GOAL_MB)


if __name__ == "__main__":
    sys.exit(main())
