from hypothesis import given, settings
from hypothesis import strategies as st

from studyapp.analysis.matching.many_readers import count_each
from studyapp.analysis.matching.scope import Scope
from studyapp.analysis.matching.scoring import compare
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
