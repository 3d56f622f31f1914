"""NDP.view's annotations of an uploaded slide become the truth of the regions cut from it."""

import pytest

from studyapp.models import Role
from tests.inputs.hamamatsu import ndpa, nm, write_ndpi
from tests.truth.support import Staff, truth_of


def test_a_pin_lands_in_its_region(owner, tmp_path):
    path = write_ndpi(tmp_path / "s.ndpi")
    assert owner.upload(path) == []
    slide = owner.study.materials.get()
    owner.cut(slide, width_um=50, height_um=40, x=300, y=180)
    region = owner.study.images.get()
    left, top = int(region.extra["slide_x"]), int(region.extra["slide_y"])
    assert left > 100 and top > 50

    staff = Staff(owner.study, "second", Role.OWNER)
    staff.upload({"s.ndpi.ndpa": ndpa(f'<annotation type="pin">{nm(310, 160)}</annotation>')})
    assert staff.keep().status_code == 302
    [(name, x, y, _)] = truth_of(owner.study)
    assert name == region.name and (left + x, top + y) == pytest.approx((310, 160), abs=0.5)
