from hypothesis import given, settings
from hypothesis import strategies as st

from studyapp.analysis.matching.many_readers import count_each
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import compare, whole_image_outcomes
from studyapp.domain.counting_area import Area

POINTS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.integers(0, 9), POINTS, max_size=4),
    POINTS,
    POINTS,
    st.sampled_from([Scope(), Scope(Area("rectangle", 5, 5, 25, 20))]),
)
def test_readers_scored_together_score_as_each_does_alone(marks, truths, equivocal, scope):
    alone = {n: compare(own, truths, 10, equivocal, scope).counts for n, own in marks.items()}
    assert count_each(marks, truths, 10, equivocal, scope) == alone


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 2), POINTS), max_size=5),
    st.lists(st.tuples(POINTS, POINTS), min_size=3, max_size=3),
)
def test_readings_of_many_images_score_as_each_does_alone(readings, cells):
    alone = [compare(own, cells[n][0], 10, cells[n][1]).outcome for n, own in readings]
    assert whole_image_outcomes(readings, dict(enumerate(cells)), 10) == alone
