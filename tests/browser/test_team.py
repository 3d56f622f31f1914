"""From readers with blind spots to counts on new cases, with the real detector and worker."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from studyapp.analysis.matching.scoring import Counts
from studyapp.models import Ask, Decision, Study
from studyapp.reading.services.readers import readers_add
from studyapp.routing.selectors.counts import case_counts
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.routing.services.team_simulation import (
    blind_readers_simulate,
    queues_simulate,
    simulated_decision,
)
from studyapp.truth.selectors.score_sums import counts_by_sitting
from tests.browser import team_steps as steps
from tests.browser.room import sign_in, until
from tests.browser.steps import inspect, press
from tests.processes import METAPHASE, this_installation
from tests.routing.stages import make_sequence, make_stage
from tests.support import reader_link

pytestmark = pytest.mark.slow


def read_by_three(study):
    """The same three people in any study, each blind to another shape. R01 can sign in."""
    study.seed = "three people"
    study.save()
    readers = readers_add(study=study, count=2, simulated=True) + readers_add(study=study, count=1)
    blind_readers_simulate(readers=readers, now=timezone.now())


def test_a_routed_team_beats_its_best_reader_on_new_cases(
    new_page, researcher, live_server, processes, tmp_path
):
    # As a demo, it may have simulated readers beside one who signs in.
    study = steps.drawn_study(tmp_path / "old", range(10), "drawn tissue", title="Blind spots")
    new = steps.drawn_study(tmp_path / "new", range(10, 15), title="This week's cases")
    read_by_three(study)
    page = new_page()
    session = {"name": "metaphase_session", "value": researcher.session.session_key}
    page.context.add_cookies([session | {"url": live_server.url}])
    page.goto(f"/studies/{study}/")
    steps.request_training(page)
    processes.start(*METAPHASE, "worker", env=this_installation())
    steps.wait_for_jobs(page)
    expect(page.get_by_text("2 simulated readers")).to_be_visible()
    page.get_by_text("What readers' time buys").scroll_into_view_if_needed()
    expect(page.locator(".chart svg")).to_have_count(1)
    # The last layer of the chart is the team's points, and the first has no reads.
    page.locator(".chart .mark-symbol").last.locator("path").first.click(force=True)
    page.wait_for_url("**budget=*")
    page.get_by_role("link", name="1", exact=True).click()
    inspect(page, "Blind spots")

    capacities = {"SIM01": 3, "SIM02": 3, "R01": 3}
    steps.fill_routed_stage(page, new, capacities)
    inspect(page, "Blind spots")
    press(page, "Start the routed stage")
    page.wait_for_url("**/counts")
    steps.wait_for_jobs(page)
    expect(page.get_by_text("not final").first).to_be_visible()

    routed, desks = Study.objects.get(routed=True), {}
    # A further read may go to anyone, and each round spends at least one of the reads.
    for _ in range(sum(capacities.values())):
        waiting = {ask.reader for verdict in verdicts(routed) for ask in verdict.waits_for}
        for person in (reader for reader in waiting if not reader.simulated):
            if desk := desks.get(person):
                desk.reload()
            else:
                desk = desks[person] = new_page()
                steps.open_queue(desk, reader_link(person))
                steps.cell_on_screen(desk)
                inspect(desk, "Mitosis in the ring?")
            steps.clear_queue(desk, simulated_decision)
            expect(desk.locator("#save")).to_have_text("Saved")
        queues_simulate(study=routed, now=timezone.now())
    assert desks and not any(verdict.waits_for for verdict in verdicts(routed))

    page.reload()
    expect(page.get_by_text("F1 against the truth")).to_be_visible()
    inspect(page, "New cases for")
    page.get_by_role("link", name="drawn-10").click()
    inspect(page, "New cases for")
    counts = case_counts(routed, verdicts(routed))
    assert 0 < sum(count.by_readers for count in counts) <= 9
    team = sum((count.score for count in counts), Counts())
    new.demo_source = study.demo_source
    read_by_three(new)
    alone = counts_by_sitting(new).values()
    assert len(alone) == 3 and team.f1 > max(reader.f1 for reader in alone)


def test_a_doubtful_answer_sends_the_cell_on_and_a_correction_takes_it_back(
    new_page, transactional_db, live_server, tmp_path
):
    study = make_sequence(tmp_path, [0.3])
    first, second = new_page(), new_page()
    for page, reader in zip((first, second), study.readers.all(), strict=False):
        sign_in(page.context, reader, live_server.url)
        page.goto("/read/")
    expect(second.get_by_text("no cells for you now")).to_be_visible()
    ask = steps.decide(first, lambda _: True)
    until(first, lambda: Ask.objects.count() == 2)
    second.reload()
    assert steps.cell_on_screen(second).cell == ask.cell

    first.keyboard.press("u")
    steps.decide(first, lambda _: False)
    until(first, lambda: verdicts(study)[0].result is False)
    # The second reader was already looking, and their answer is not wasted.
    second.keyboard.press("n")
    until(second, lambda: verdicts(study)[0].decided_by == ["R01", "R02"])
    assert verdicts(study)[0].standing.probability == pytest.approx(0.0045 / 0.54, abs=1e-4)


def test_no_decision_is_lost_or_doubled_by_an_undo_a_dead_line_or_a_second_window(
    page, transactional_db, live_server, tmp_path
):
    study = make_stage(tmp_path, [(0.6, 0.95, 0.5, 0.5)] * 4)
    sign_in(page.context, study.readers.first(), live_server.url)
    page.goto("/read/")
    first = steps.decide(page, lambda _: True)
    page.keyboard.press("n")  # Too soon to be meant for the next cell.
    page.keyboard.press("u")
    expect(page.get_by_text("4 cells to go")).to_be_visible()
    assert steps.decide(page, lambda _: False) == first
    expect(page.locator("#save")).to_have_text("Saved")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/api/queue/decisions", lose_the_answer)
    second = steps.decide(page, lambda _: True)
    expect(page.get_by_role("alert")).to_contain_text("kept in this browser")
    page.route("**/api/queue/decisions", lambda route: route.abort())
    third = steps.decide(page, lambda _: True)
    last = steps.cell_on_screen(page)
    assert not third.decisions.exists()

    other = page.context.new_page()
    other.goto("/read/")
    assert steps.cell_on_screen(other) == last
    expect(page.get_by_text("open in another window")).to_be_visible()
    page.unroute_all()
    page.keyboard.press("u")
    steps.clear_queue(other, lambda _: False)
    expect(other.get_by_text("you have decided 4 cells")).to_be_visible()
    expect(page.locator("#save")).to_have_text("Saved")
    assert list(Decision.objects.order_by("load", "seq").values_list("ask", "answer")) == [
        *((first.pk, answer) for answer in (True, None, False)),
        *((second.pk, True), (third.pk, True), (last.pk, False)),
    ]
