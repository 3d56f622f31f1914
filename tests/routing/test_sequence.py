"""A stage that asks in sequence. Every probability here is worked out by Bayes' rule."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from studyapp.governance.services.erasure import reader_withdraw
from studyapp.models import Ask, RoutedCell, RoutedStage, Study
from studyapp.routing.selectors.verdicts import verdicts
from studyapp.routing.services.team_simulation import demo_queue_hand_over
from tests.routing.stages import make_sequence, press
from tests.routing.test_ending import close, exclude
from tests.routing.test_routed_stage import ask_of, change, outcome, waiting
from tests.setup.pages import text_of


def test_a_further_reader_is_asked_only_while_the_answers_leave_doubt(db, tmp_path):
    study = make_sequence(tmp_path, [0.3, 0.3, 0.01])
    assert waiting(study) == [2, 0, 0]
    press(ask_of("R01", 2), False)  # .03 against .63
    press(ask_of("R01"), True)  # .27 against .07
    assert waiting(study) == [0, 1, 0]
    press(ask_of("R02"), False)  # .0405 against .0595
    press(ask_of("R03"), True)  # .0324 against .0119
    assert outcome(study) == [
        (True, ["R01", "R02", "R03"]),
        (False, ["R01"]),
        (False, ["classifier"]),
    ]
    assert [verdict.why for verdict in verdicts(study)][::2] == [
        "R01 was asked first (90%), and said yes. R02 was asked next (85%), and said no. "
        "R03 was asked next (80%), and said yes. The classifier made it 30% likely, and the "
        "answers 73%. No further read was worth its price.",
        "The classifier made it 1% likely. No read was worth its price.",
    ]


def test_a_cell_that_stays_in_doubt_is_decided_at_the_cap(researcher, tmp_path):
    study = make_sequence(tmp_path, [0.3], cap=2)
    press(ask_of("R01"), True)
    press(ask_of("R02"), False)  # .0405 against .0595
    [verdict] = verdicts(study)
    assert verdict.result is False and waiting(study) == [0, 0, 0]
    assert verdict.standing.probability == pytest.approx(0.405, abs=1e-4)
    assert verdict.why.endswith("It has had the most reads that one cell may have.")
    assert "No cell waits" in text_of(researcher.get(f"/studies/{study}/counts"))


def test_an_undo_takes_back_the_read_that_it_led_to_but_never_loses_its_own_cell(db, tmp_path):
    study = make_sequence(tmp_path, [0.3])
    for answer, queues in ((True, [0, 1, 0]), (None, [1, 0, 0]), (False, [0, 0, 0])):
        press(ask_of("R01"), answer)
        assert waiting(study) == queues
    press(ask_of("R01"), True)
    press(ask_of("R02"), False)
    # R02's no alone (.045 against .595) would settle it.
    press(ask_of("R01"), None)
    assert waiting(study) == [1, 0, 0]


def test_the_budget_goes_to_the_most_doubtful_cells_and_a_late_answer_is_paid_from_it(
    researcher, tmp_path
):
    study = make_sequence(tmp_path, [0.2, 0.5, 0.4, 0.01], budget=0.5)
    assert {ask.cell.number for ask in Ask.objects.all()} == {2, 3}
    assert verdicts(study)[0].why.endswith("The budget left no read for it.")
    change(study, "R01", absent=True)
    press(ask_of("R02", 2), True)
    press(ask_of("R01", 2), True)
    assert waiting(study) == [0, 0, 0] and ask_of("R02", 3).gone == "budget"
    page = text_of(researcher.get(f"/studies/{study}/counts"))
    assert "of at most 2" in page and "meant for" not in page
    exclude(study, "R01")
    assert ask_of("R02", 3).is_open


def test_a_cell_that_nobody_can_take_goes_by_its_answers_so_far(db, tmp_path):
    study = make_sequence(tmp_path, [0.3], capacities=(1, 1, 1))
    press(ask_of("R01"), True)
    press(ask_of("R02"), False)
    change(study, "R03", absent=True)
    [verdict] = verdicts(study)
    assert outcome(study) == [(False, ["R01", "R02", "classifier"])] and verdict.fell_back
    assert verdict.why.endswith("could take it (R03 was away).")
    change(study, "R03", absent=False)
    close(study)
    assert verdicts(study)[0].unanswered and not verdicts(study)[0].fell_back


def test_an_erased_reader_leaves_the_stages_own_copy_of_the_team(db, tmp_path):
    study = make_sequence(tmp_path, [0.3])
    press(ask_of("R01"), True)
    reader_withdraw(reader=ask_of("R01").reader, by=None, now=timezone.now())
    assert "2.197" not in json.dumps(RoutedStage.objects.get().policy)  # The log-odds of 90%.
    assert "1.734" in json.dumps(RoutedStage.objects.get().policy)
    assert RoutedCell.objects.get().scores[4:] == [0, 0.2, 0.3]
    press(ask_of("R02"), False)
    assert outcome(study) == [(False, ["R02"])]


def test_only_a_demo_hands_a_simulated_queue_to_its_visitor(researcher, tmp_path):
    study = make_sequence(tmp_path, [0.3])
    study.readers.update(simulated=True)
    for source, people in (("", []), ("drawn tissue", ["R01"])):
        Study.objects.filter(pk=study.pk).update(demo_source=source)
        demo_queue_hand_over(study=Study.objects.get(pk=study.pk))
        assert [reader.code for reader in study.readers.filter(simulated=False)] == people
    assert "Decide the cells of R01" in researcher.get(f"/studies/{study}/counts").text


@pytest.mark.slow
def test_answers_that_arrive_together_share_the_last_read_of_the_budget(transactional_db, tmp_path):
    study = make_sequence(tmp_path, [0.3] * 4, budget=1.25, capacities=(2, 9, 9))
    first = list(Ask.objects.select_related("reader"))
    assert len(first) == 4 and len({ask.reader for ask in first}) > 1

    def say_yes(reader):
        try:
            for ask in first:
                if ask.reader == reader:
                    press(ask, True)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(say_yes, {ask.reader for ask in first}))
    assert Ask.objects.count() == 5 and sum(waiting(study)) == 1
