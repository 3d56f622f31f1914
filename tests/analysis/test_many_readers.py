from hypothesis import given, settings
from hypothesis import strategies as st

from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import compare, outcomes_of
from studyapp.domain.counting_area import Area

POINTS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6)
SCOPES = st.sampled_from([Scope(), Scope(), Scope(Area("rectangle", 5, 5, 25, 20))])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 2), POINTS, SCOPES), max_size=5),
    st.lists(st.tuples(POINTS, POINTS), min_size=3, max_size=3),
)
def test_readings_of_many_images_score_as_each_does_alone(readings, cells):
    alone = [compare(own, cells[n][0], 10, cells[n][1], scope) for n, own, scope in readings]
    assert outcomes_of(readings, dict(enumerate(cells)), 10) == [one.outcome for one in alone]
