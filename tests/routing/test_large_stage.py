import pytest
from django.utils import timezone

from studyapp.models import Ask, Image, RoutedCell
from studyapp.routing.services.cell_assignment import queue_change
from tests.routing.stages import make_stage

pytestmark = pytest.mark.django_db


def test_cells_on_over_a_thousand_images_are_shared_out_and_taken_back(tmp_path):
    study = make_stage(tmp_path, [(0.6, 0.9, 0.8, 0.7)], capacities=(9, 600, 9))
    sizes = {"width": 9, "height": 9, "mpp": 0.25}
    images = Image.objects.bulk_create(
        Image(study=study, position=n, name=n, case=n, **sizes) for n in range(10, 1110)
    )
    like = RoutedCell.objects.values().get() | {"id": None}
    RoutedCell.objects.bulk_create(RoutedCell(**like | {"image_id": one.pk}) for one in images)
    queue, asks = study.readers.get(code="R01").queue, Ask.objects.filter(gone="")
    queue_change(queue=queue, capacity=2000, now=timezone.now())
    assert asks.filter(reader__code="R01").count() == 1101
    queue_change(queue=queue, absent=True, now=timezone.now())
    assert [asks.filter(reader__code=code).count() for code in ("R01", "R02")] == [0, 600]
