import pytest

from studyapp.analysis.voting.reader_groups import group_sizes


@pytest.mark.parametrize(
    ("readers", "last"),
    [
        (2, [1]),
        (8, [1, 3, 5, 7]),
        (100, [93, 95, 97, 99]),
        (160, [97, 99, 149, 159]),
        (1000, [149, 199, 249, 299]),
    ],
)
def test_every_odd_size_is_voted_to_99_and_then_a_few(readers, last):
    assert group_sizes(readers)[-4:] == last
