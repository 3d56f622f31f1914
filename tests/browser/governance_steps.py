"""The Governance tab, worked as an owner would. Each step starts on any page of the study."""

from playwright.sync_api import expect

from tests.browser.steps import press

# The report is drawn by a worker, which may be busy.
REPORT_PATIENCE_MS = 240_000


def open_governance(page):
    page.get_by_role("navigation", name="Study").get_by_role("link", name="Governance").click()
    expect(page.get_by_role("heading", name="People")).to_be_visible()


def invite_colleague(page, email, role):
    """Returns the link that the owner would send."""
    open_governance(page)
    page.get_by_text("Invite a colleague who has none").click()
    page.get_by_label("Their e-mail address").fill(email)
    page.get_by_label("Their role").select_option(label=role)
    press(page, "Make their link")
    return page.locator("#new-link").inner_text()


def join_as_colleague(page, link, username, password="a long enough phrase"):
    """In the colleague's own browser, which is then signed in."""
    page.goto(link)
    press(page, "Continue")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(password)
    page.get_by_label("Password again").fill(password)
    press(page, "Make the account")
    page.wait_for_url("**/studies/**")


def lock_study(page, meanwhile=lambda: None):
    """Returns the hash, once a worker has written the tables."""
    open_governance(page)
    slug = page.url.split("/studies/")[1].split("/")[0]
    page.get_by_role("region", name="Data lock").get_by_label("to confirm").fill(slug)
    press(page, "Lock the data")
    meanwhile()
    return page.locator("#lock-hash").inner_text(timeout=REPORT_PATIENCE_MS)


def download(page, what, folder):
    """`what` is "report" or "archive". Waits until a worker has made the report."""
    link = page.get_by_role("link", name=f"Download the {what}")
    expect(link).to_be_visible(timeout=REPORT_PATIENCE_MS)
    with page.expect_download() as started:
        link.click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def import_study(page, path):
    page.goto("/")
    page.get_by_role("link", name="Import a study").click()
    page.get_by_label("ZIP file").set_input_files(path)
    press(page, "Import")
    expect(page.get_by_role("heading", name="Checking and importing")).to_be_visible()
