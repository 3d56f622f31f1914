"""Truth that covers part of a slide: how it comes in, is kept, and limits what is scored."""

import json
import zipfile
from io import BytesIO

import pytest
from django.utils import timezone
from PIL import Image

from studyapp.analysis.matching.scope import Scope
from studyapp.domain.counting_area import Area
from studyapp.domain.errors import InputError
from studyapp.domain.hashing import json_hash
from studyapp.models import Role
from studyapp.setup.services.study_create import study_create
from studyapp.setup.services.study_download import study_file_write
from studyapp.truth.selectors.consensus import ReadingMarks, consensus, disputes
from studyapp.truth.selectors.regions import regions_of
from studyapp.truth.selectors.versions import truth_hash, truth_version, version_summaries
from studyapp.truth.services.versions import truth_restore
from tests.support import bring_to, make_reader, read_csv, write_csv
from tests.truth.on_slides import (
    AREA,
    BEYOND_AREA,
    BEYOND_REGION,
    FOUND,
    MISSED,
    REGION,
    count_current,
    slide_study,
)
from tests.truth.support import Staff, truth_of

ALONE = {"stages": [{"order": "fixed"}]}
POINTS = {"cells.csv": "image,x,y\nfield-1.tif,211,137\nfield-1.tif,800,500"}
HEADER = "image,x,y,width,height"


def regions(study):
    return {image.name: boxes for image, boxes in regions_of(truth_version(study)).items()}


@pytest.fixture
def owner(db, tmp_path):
    """Of a study whose truth has no regions."""
    return Staff(slide_study(tmp_path, regions=(), **ALONE), "owner", Role.OWNER)


def test_regions_enter_the_hash_only_where_there_are_some():
    cell = ("a", 1, 2, False, "")
    assert truth_hash([cell]) == json_hash([["a", 1.0, 2.0, False]])
    boxes = [[], [("a", (0, 0, 5, 5))], [("a", (0, 0, 5, 6))], [("b", (0, 0, 5, 5))]]
    assert len({truth_hash([cell], (), some) for some in boxes}) == 4


def test_points_on_a_slide_are_kept_only_once_it_is_said_how_far_they_hold(owner):
    owner.upload(POINTS)
    assert "Say whether all of field-1.tif was examined" in owner.keep().text
    owner.upload({"where.csv": f"{HEADER}\nfield-1,0,0,350,600"}, regions="1")
    assert "1 of these points lies outside" in owner.get("truth_preview").text
    owner.keep()
    assert regions(owner.study) == {"field-1.tif": [REGION]}
    partial = truth_version(owner.study)

    owner.upload(POINTS)
    owner.keep()
    assert truth_version(owner.study).digest == partial.digest
    owner.upload(POINTS)
    owner.keep(covers="whole")
    assert regions(owner.study) == {}
    assert "It covers all of field-1.tif" in owner.get("truth").text
    assert truth_restore(version=partial, by="", now=timezone.now()).digest == partial.digest
    assert all(summary.intact for summary in version_summaries(owner.study))


def test_regions_alone_keep_the_cells_and_come_back_from_qupath(owner):
    cells = truth_of(owner.study)
    owner.upload({"truth_regions.csv": f"{HEADER}\nfield-1.tif,0,0,350,600"})
    owner.keep()
    assert (truth_of(owner.study), regions(owner.study)) == (cells, {"field-1.tif": [REGION]})
    download = owner.get("download_annotations", of=2, format="qupath")
    with zipfile.ZipFile(BytesIO(b"".join(download.streaming_content))) as archive:
        document = json.loads(archive.read(archive.namelist()[0]))
    second = truth_version(owner.study).digest
    owner.post("restore_truth_version", version=1)
    assert regions(owner.study) == {}
    owner.upload({"field-1.tif.geojson": json.dumps(document)})
    owner.keep()
    assert truth_version(owner.study).digest == second


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("field-1.tif,0,0,0,600", "a width and a height above 0"),
        ("field-1.tif,9000,0,50,50", "is outside its image"),
        ("another.tif,0,0,50,50", "No region lands on an image"),
    ],
)
def test_a_region_that_cannot_be_is_refused(owner, row, said):
    answer = owner.upload({"where.csv": f"{HEADER}\n{row}"}, regions="1")
    assert said in (owner.keep() if answer.status_code == 302 else answer).text
    assert owner.study.truth_versions.count() == 1


def test_a_study_file_gives_and_replaces_regions_and_gets_them_back(db, tmp_path):
    study = slide_study(source := tmp_path / "source", regions=(), **ALONE)
    told, path = [], source / "study.toml"
    study_create(path=path, slug="whole", tell=told.append)
    assert any("cover all of field-1.tif" in note for note in told)
    write_csv(source / "truth_regions.csv", HEADER, [("field-2.tif", *REGION)])
    with pytest.raises(InputError, match=r"row 2: there is no image named"):
        study_create(path=path, replace=True)
    write_csv(source / "truth_regions.csv", HEADER, [("field-1.tif", *REGION)])
    study = study_create(path=path, replace=True)
    assert regions(study) == {"field-1.tif": [REGION]}
    (out := tmp_path / "out").mkdir()
    study_file_write(study=study, folder=out)
    assert read_csv(out / "truth_regions.csv")[0]["width"] == "350.0"


def test_annotators_work_in_the_regions_and_the_cells_outside_stay(db, tmp_path):
    study = slide_study(tmp_path, **ALONE)
    owner, second, judge = Staff(study, "owner", Role.OWNER), Staff(study, "b"), Staff(study, "c")
    owner.open_round("second", second=second, judge=judge)
    assert [image["regions"] for image in second.task()["images"].values()] == [[REGION]]
    second.mark_all([FOUND, BEYOND_AREA, (800, 500)])
    judge.judge_all({MISSED: "no"})
    assert {cell[1:3] for cell in truth_of(study)} == {FOUND, BEYOND_AREA, BEYOND_REGION}
    assert regions(study) == {"field-1.tif": [REGION]}


def test_a_cell_is_voted_on_by_those_whose_areas_hold_it(db, tmp_path):
    study, elsewhere = slide_study(tmp_path, **ALONE), AREA._replace(x=500, y=300)
    for points, area in [([FOUND], AREA)] * 2 + [([(800, 500), FOUND], elsewhere), ([], elsewhere)]:
        count_current(bring_to(make_reader(study)), points, area)
    (won,) = consensus(study, "stage-1").values()
    assert [(cell.x, cell.y, cell.votes, cell.voters) for cell in won] == [(*FOUND, 2, 2)]


def test_only_those_who_counted_there_can_have_missed_a_cell():
    left, right = Scope(Area("rectangle", 0, 0, 100, 100)), Scope(Area("rectangle", 200, 0, 99, 99))
    marked = [ReadingMarks(n, [(50, 50)], left) for n in (1, 2)]
    marked += [ReadingMarks(n, [], right) for n in (3, 4, 5)]
    assert disputes(marked, [(50, 50), (90, 90), (500, 500)], 10, 100) == ([], {1})


def test_a_cell_on_a_slide_is_shown_close_up_and_in_the_middle_even_at_the_edge(owner):
    def close_up(part):
        return Image.open(BytesIO(owner.get("truth_pixels", 1, part=part).getvalue())).convert("L")

    assert "?part=131.0,57.0,160,160" in owner.get("truth_image", 1, version=1).text
    crop = close_up("131.0,57.0,160,160")
    assert crop.size == (160, 160)
    assert crop.getpixel((80, 80)) < 80 < crop.getpixel((20, 20))
    # The dot is at 211, 137, so this square reaches past the left edge and the top.
    wide = close_up("-39,-113,500,500")
    assert wide.size == (500, 500) and wide.getpixel((250, 250)) < 80
    assert wide.getpixel((20, 250)) == wide.getpixel((250, 90)) == 255 > wide.getpixel((60, 130))
