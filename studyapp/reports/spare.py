"""The other cores' part in an analysis. It loads little, so that they can start first."""

from studyapp.collector import loading_code
from studyapp.cores import SpareCores, spare_cores

# Each takes some 300 MB, and there is seldom work for more.
_MOST = 2


def cores_for_analysis() -> SpareCores:
    return SpareCores(spare_cores(_MOST), _prepare)


def _prepare() -> None:
    with loading_code():
        from studyapp.reports.rendering import warm_up

    warm_up()
