"""`metaphase demo` as a new user runs it: from the wheel without the AI, and with the detector."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from playwright.sync_api import expect

from studyapp.drawing.folder import draw_study_folder
from tests.browser.room import FRONTEND, Room, accessibility_faults
from tests.browser.steps import check_display, enrol_by_link, press
from tests.processes import METAPHASE, environment
from tests.waiting import wait_for

pytestmark = pytest.mark.slow
CHECKOUT = FRONTEND.parent
JOBS_MS = 240_000


def start_demo(processes, command, *options):
    env = environment(METAPHASE_DATA=processes.folder / "data")
    demo = processes.start(*command, "demo", "--port", "0", *options, env=env)
    wait_for(lambda: "Researcher:" in demo.log.read_text() or demo.poll() is not None)
    reader_link, researcher_link = re.findall(r"http://\S+", demo.log.read_text())[:2]
    return demo, reader_link, researcher_link


def start_reading(page, link):
    enrol_by_link(page, link)
    check_display(page)
    press(page, "Start practising")
    Room(page).wait_for_image(1)


def open_as_researcher(page, link):
    page.goto(link)
    assert accessibility_faults(page) == []
    press(page, "Open the demo")
    page.wait_for_url("**/studies/demo/")


def finished_simulated_readers(page):
    return page.get_by_role("row").filter(has_text="simulated").filter(has_text="Finished")


def lend_requirements(site):
    """Links in what the wheel asks for, and nothing else. Installing it again takes a minute."""
    wanted, seen = [(next(metadata.distributions(path=[site])), "")], set()
    while wanted:
        package, extra = wanted.pop()
        for needed in map(Requirement, package.requires or []):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                new = {(needed.name, part) for part in ("", *needed.extras)} - seen
                wanted += [(metadata.distribution(name), part) for name, part in new]
                seen |= new
    packages = [metadata.distribution(name) for name, _ in seen]
    tops = {file.parts[0]: package for package in packages for file in package.files}
    for top in tops.keys() - {".."}:
        (site / top).symlink_to(tops[top].locate_file(top))


def test_the_wheel_runs_the_demo_without_the_ai_extra(processes, page, tmp_path):
    def run(*command):
        subprocess.run(command, check=True, env=environment(), cwd=tmp_path)

    run(sys.executable, "-m", "build", "--outdir", "dist", CHECKOUT)
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "-q"]
    wheel = next(Path(tmp_path, "dist").glob("*.whl"))
    run(*pip, "install", "--no-deps", wheel)
    lend_requirements(next(Path(tmp_path, "venv").glob("lib/*/site-packages")))
    run(*pip, "check")
    installed = [tmp_path / "venv/bin/metaphase"]

    demo, reader_link, researcher_link = start_demo(processes, installed)
    start_reading(page, reader_link)
    expect(page.get_by_text("Drawn tissue")).to_be_visible()
    open_as_researcher(page, researcher_link)
    expect(page.get_by_text("Drawn tissue")).to_be_visible()
    expect(finished_simulated_readers(page)).to_have_count(15, timeout=JOBS_MS)
    page.get_by_role("link", name="Team", exact=True).click()
    expect(page.locator("main")).to_contain_text("A team needs the detector")

    wait_for(lambda: "On a slide:" in demo.log.read_text())
    page.goto(page.url.split("/studies/")[0] + "/studies/demo-slide/")
    expect(finished_simulated_readers(page)).to_have_count(8)
    enrol_by_link(page, re.findall(r"http://\S+", demo.log.read_text())[2])
    check_display(page)
    expect(page.get_by_text("Drawn tissue")).to_be_visible()

    env = environment(METAPHASE_DATA=tmp_path / "data")
    for command in (
        ["detect", ".", "--out", "ai.csv"],
        ["demo", "--model", "starter", "--port", "0"],
    ):
        refused = processes.start(*installed, *command, env=env)
        assert refused.wait() == 1 and 'pip install ".[ai]"' in refused.log.read_text()
        assert "Traceback" not in refused.log.read_text()

    # Run again, it keeps what was done and gives a new reader a link.
    demo.terminate()
    _, second_link, researcher_link = start_demo(processes, installed)
    assert second_link.split("#")[1] != reader_link.split("#")[1]
    open_as_researcher(page, researcher_link)
    expect(page.get_by_role("row").filter(has_text="R01")).to_contain_text("At the practice")


def test_the_demo_computes_its_ai_while_a_reader_starts(processes, page, tmp_path):
    draw_study_folder(tmp_path / "tissue", test_images=2, practice_images=1, side=600)
    (tmp_path / "tissue" / "ai.csv").unlink()
    demo, reader_link, researcher_link = start_demo(processes, METAPHASE, "--images", "tissue")
    assert "You can start stage 1 now" in demo.log.read_text()
    start_reading(page, reader_link)
    open_as_researcher(page, researcher_link)
    # The page follows the jobs by itself.
    expect(finished_simulated_readers(page)).to_have_count(15, timeout=JOBS_MS)
    page.get_by_role("link", name="AI", exact=True).click()
    expect(page.locator("main")).to_contain_text("Drawn cells, not real tissue")
    page.get_by_role("link", name="Team", exact=True).click()
    expect(page.get_by_role("row").filter(has_text="Cases that they")).to_contain_text("more")
    assert "libtorch" not in Path(f"/proc/{demo.pid}/maps").read_text()
