from collections import Counter

import pytest
from django.utils import timezone

from studyapp.domain.errors import Refused
from studyapp.drawing.folder import draw_study_folder
from studyapp.exports.services.study_export import study_export
from studyapp.reading.selectors.links import reader_for_link_token
from studyapp.reading.services.readers import readers_add
from studyapp.reading.services.simulation import study_simulate
from studyapp.setup.services.study_create import study_create
from tests.support import make_reader, make_study, read_csv, reader_link, write_study

pytestmark = pytest.mark.django_db


@pytest.mark.slow
@pytest.mark.enough_on_sqlite
def test_simulated_readers_differ_and_share_some_errors(tmp_path):
    path = write_study(tmp_path, stages=[{}, {"ai": True}])
    draw_study_folder(tmp_path, test_images=5, practice_images=0, side=600)
    study = study_create(path=path)
    study.seed = "fixed"
    study.save()
    study_simulate(study=study, count=8, now=timezone.now())
    study_export(study=study, out=tmp_path / "out", now=timezone.now())
    readers, readings, marks, scores = (
        read_csv(tmp_path / "out" / f"{name}.csv")
        for name in ("readers", "readings", "marks", "scores")
    )

    assert {row["simulated"] for row in readers + readings + marks + scores} == {"1"}
    assert len(readings) == 8 * 2 * 5
    assert max(row["completed_at"] for row in readings) < timezone.now().isoformat()
    assert len({row["recall"] for row in scores}) > 3
    assert len({row["ai_level"] for row in readings if row["ai_shown"] == "1"}) > 1
    seconds = Counter()
    for row in readings:
        seconds[row["reader"]] += float(row["seconds"])
    assert max(seconds.values()) > 1.3 * min(seconds.values())
    false = [m for m in marks if (m["hit"], m["stage"]) == ("0", "1")]
    spots = Counter((m["image"], float(m["x"]) // 50, float(m["y"]) // 50) for m in false)
    assert max(spots.values()) >= 2
    for reader in study.readers.all():
        first, second = reader.sittings.all()
        assert (second.started_at - first.finished_at).days == 90


def test_simulated_and_real_readers_never_share_a_study(tmp_path):
    real, rehearsal = make_study(tmp_path / "a", images=1), make_study(tmp_path / "b", images=1)
    make_reader(real)
    with pytest.raises(Refused, match="has real readers"):
        study_simulate(study=real, count=1, now=timezone.now())
    (simulated,) = study_simulate(study=rehearsal, count=1, now=timezone.now())
    with pytest.raises(Refused, match="has simulated readers"):
        readers_add(study=rehearsal, count=1)
    assert reader_for_link_token(reader_link(simulated).split("#")[1]) is None
