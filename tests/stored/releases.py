"""Installations that releases made, one folder each. None is ever changed once it is released."""

import zipfile
from pathlib import Path

HOME = Path(__file__).parent
BACKUP, EXPORTS, SECRETS = "backup.zip", "exports.zip", "secrets.json"
RELEASES = sorted(path.parent for path in HOME.glob(f"*/{BACKUP}"))


def data_folder(release, folder):
    """As a user would have kept it: a backup, unzipped, is a data folder on SQLite."""
    with zipfile.ZipFile(release / BACKUP) as backup:
        backup.extractall(folder, [name for name in backup.namelist() if name != "backup.json"])
    return folder
