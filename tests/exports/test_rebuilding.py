"""The manual's script rebuilds a study folder over REST, and it gives the dashboard's numbers."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.utils import timezone

from studyapp.accounts.services.api_tokens import api_token_create
from studyapp.formats.files.checksums import files_in
from studyapp.reading.services.simulation import study_simulate
from tests.databases import on_each_in_turn
from tests.governance.support import at, exported, locked, staff
from tests.governance.test_imported import imported
from tests.hosting.entering import command
from tests.setup.designs import EVERYTHING
from tests.support import make_study, run_open_jobs

MANUAL = Path(__file__).parents[2] / "docs" / "exports.md"


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern)}


@pytest.mark.slow
@pytest.mark.parametrize("kind", on_each_in_turn(["ordinary", "locked", "imported", "conditions"]))
def test_the_manuals_script_gives_the_dashboards_numbers(live_server, study, tmp_path, kind):
    if kind == "conditions":
        study = make_study(tmp_path / "named", **EVERYTHING)
    study_simulate(study=study, count=3, now=timezone.now())
    if kind == "locked":
        locked(study)
    if kind == "imported":
        for table in exported(study, tmp_path / "theirs").glob("*.csv"):
            table.write_text(table.read_text().replace("SIM01", "Zarubin"))
        study = imported(tmp_path / "theirs")
    analyst = staff(study, "analyst")
    analyst.get(at("results", study))
    run_open_jobs()
    analysis, folder, results = study.analyses.get(), tmp_path / "rebuilt", tmp_path / "results"

    [script] = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    token = api_token_create(user=analyst.user, name="script")
    subprocess.run(
        [sys.executable, "-I", "-S", "-c", script, live_server.url, study.slug, folder],
        env=os.environ | {"METAPHASE_TOKEN": token, "no_proxy": "*"},
        check=True,
    )
    command("analyze", folder, "--out", results)

    assert files_in(folder) == files_in(analysis.data_folder)
    assert not any(b"Zarubin" in content for content in contents(folder, "*").values())
    assert bool(json.loads((folder / "export.json").read_bytes())["lock"]) == (kind == "locked")
    for pattern in ("*.csv", "report.json"):
        assert contents(results, pattern) == contents(analysis.results_folder, pattern) != {}
