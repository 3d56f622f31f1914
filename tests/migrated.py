"""Data folders on SQLite whose migrations have run, which otherwise takes each test six seconds.

Each is made once and kept until a migration or a package changes. Tests of a first start, and
those in `tests/stored`, run the migrations themselves.
"""

import hashlib
import shutil
import subprocess
from pathlib import Path

from studyapp.disk import file_lock
from studyapp.formats.hosting.backup_file import KEY
from tests.processes import METAPHASE, environment
from tests.stored.releases import data_folder

CHECKOUT = Path(__file__).resolve().parents[1]
KEPT = CHECKOUT / ".pytest_cache" / "migrated"


def migrated_folder(folder, release=None):
    """Fills it with an empty installation, or that release's."""
    sources = [CHECKOUT / "requirements.txt", *sorted(CHECKOUT.glob("studyapp/migrations/*.py"))]
    version = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    kept = KEPT / version / ("-".join(release.parts[-2:]) if release else "empty")
    kept.parent.mkdir(parents=True, exist_ok=True)
    with file_lock(kept):
        if not kept.exists():
            _make(kept.with_name(f"{kept.name}-unfinished"), release).rename(kept)
    return shutil.copytree(kept, folder, dirs_exist_ok=True)


def _make(folder, release):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    if release:
        data_folder(release, folder)
    command = [*METAPHASE, "migrate", "--skip-checks", "--verbosity=0"]
    subprocess.run(command, env=environment(METAPHASE_DATA=folder), check=True)
    if not release:
        (folder / KEY).unlink()  # Each installation makes its own.
    return folder
