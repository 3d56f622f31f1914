"""From bringing in a colleague to the archive on another's account, with no terminal."""

import pytest
from playwright.sync_api import expect

from studyapp.jobs.tasks.run import run_job
from tests.browser import governance_steps as steps
from tests.browser.steps import inspect, press
from tests.governance.support import named_reader, staff
from tests.support import bring_to, make_study, reader_link, run_open_jobs

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.slow
def test_a_study_is_governed_locked_archived_and_imported(new_page, live_server, tmp_path):
    study = make_study(tmp_path / "source", images=2, stages=[{}], contact="The study team")
    names = ("Ada Quill", "Bo Lindqvist", "Cy Okafor")
    readers = [named_reader(study, name, f"{name[:2].lower()}@clinic.example") for name in names]
    for reader in readers:
        bring_to(reader, finished=True)
    owner, colleague, leaving = new_page(), new_page(), new_page()
    session = staff(study, "owner").cookies["metaphase_session"]
    owner.context.add_cookies(
        [{"name": session.key, "value": session.value, "url": live_server.url}]
    )

    owner.goto(f"/studies/{study}/protocol")
    link = steps.invite_colleague(owner, "new@clinic.example", "Analyst")
    inspect(owner, "A study of dots")
    steps.join_as_colleague(colleague, link, "newcomer")
    assert "#" not in colleague.url
    expect(colleague.get_by_role("link", name="Results")).to_be_visible()
    expect(colleague.get_by_role("link", name="Governance")).to_have_count(0)

    leaving.goto(reader_link(readers[0]))
    press(leaving, "Open the study")
    leaving.get_by_role("link", name="Withdraw from the study").click()
    inspect(leaving, "Withdraw from the study")
    leaving.get_by_label("I understand").check()
    press(leaving, "Withdraw")
    expect(leaving.get_by_role("heading", name="You have withdrawn")).to_be_visible()

    steps.open_governance(owner)
    expect(owner.get_by_role("row", name="R01")).to_contain_text(["Withdrawn, data erased"])
    owner.get_by_role("link", name="Exclude or withdraw : R02").click()
    owner.get_by_label("Reason").fill("Read on a phone")
    press(owner, "Exclude the reader")
    expect(owner.get_by_role("status")).to_contain_text("R02 is left out")

    def write_the_tables():
        expect(owner.get_by_role("heading", name="Frozen on")).to_be_visible()
        run_job(study.jobs.get(kind="lock").pk)

    lock_hash = steps.lock_study(owner, meanwhile=write_the_tables)
    expect(owner.get_by_text("waiting for a worker")).to_be_visible()
    run_open_jobs()
    report = steps.download(owner, "report", tmp_path).read_text()
    assert lock_hash in report and "Read on a phone" in report

    steps.import_study(colleague, steps.download(owner, "archive", tmp_path))
    run_open_jobs()
    expect(colleague.get_by_role("status").first).to_contain_text(lock_hash)
    colleague.get_by_role("link", name="Open the study").click()
    steps.open_governance(colleague)
    colleague.get_by_role("link", name="See all entries").click()
    expect(colleague.get_by_role("cell", name="R02: Read on a phone")).to_be_visible()
