"""Stores an installation for this release, which later ones must open: python -m tests.stored.make

Its key, password and tokens are made here, and open nothing else.
"""

import json
import os
import shutil
import zipfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import django

from tests.stored.releases import BACKUP, EXPORTS, HOME, SECRETS


def main():
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for variable in list(os.environ):
            if variable.startswith(("METAPHASE_", "DATABASE_URL", "REDIS_URL", "EMAIL_")):
                del os.environ[variable]
        os.environ["METAPHASE_DATA"] = str(scratch / "data")
        os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.settings"
        django.setup()
        made = _make(scratch)
        for path in made.glob("*.zip"):
            with zipfile.ZipFile(path) as archive:
                for member in archive.namelist():
                    assert name.encode() not in archive.read(member), f"{member} holds a path"
        shutil.copytree(made, HOME / version("metaphase"), dirs_exist_ok=True)


def _make(scratch):
    from django.core.management import call_command

    from studyapp.management.installation import migrate
    from tests.hosting.entering import exports
    from tests.stored.contents import fill

    (made := scratch / "made").mkdir()
    migrate(to_stay=True)
    (made / SECRETS).write_text(json.dumps(fill(scratch), indent=2) + "\n")
    with zipfile.ZipFile(made / EXPORTS, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in exports().items():
            archive.writestr(name, content)
    call_command("backup", out=made / BACKUP)
    (made / BACKUP).chmod(0o644)
    return made


if __name__ == "__main__":
    main()
