import shutil
import tomllib
from importlib.resources import files
from io import BytesIO

import numpy as np
import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils import timezone
from PIL import Image as Picture

from studyapp.domain.errors import InputError, Refused
from studyapp.exports.services.study_export import study_export
from studyapp.imaging.pixels import pixel_hash
from studyapp.imaging.source import open_source
from studyapp.models import Image, Proposal, Study, TruthPoint
from studyapp.setup.services.study_create import study_create
from studyapp.studies.selectors.pixels import whole_picture
from tests.shared_data import shared_data
from tests.support import DOT, STAGES, bring_to, make_reader, make_study, write_csv, write_study

pytestmark = pytest.mark.django_db


def stored_files():
    return set((settings.DATA_DIR / "studies").rglob("*"))


def refusal(path):
    before = stored_files()
    with pytest.raises(InputError) as caught:
        study_create(path=path)
    assert not Study.objects.exists() and not Image.objects.exists()
    assert stored_files() == before
    return str(caught.value)


def test_a_study_keeps_its_images_truth_and_levelled_proposals(study):
    assert [(i.name, i.practice) for i in study.images.all()][:2] == [
        ("practice-1.png", True),
        ("field-1.png", False),
    ]
    assert list(TruthPoint.objects.values_list("x", "y")) == [DOT] * 4
    levels = Proposal.objects.filter(image__name="field-1.png").values_list("score", "level")
    assert list(levels) == [(0.95, 1), (0.65, 3), (0.25, 5), (0.05, None)]


def test_defaults_are_the_safe_ones(tmp_path):
    protocol = make_study(tmp_path, stages=[{}, {"ai": True}]).protocol
    first, second = protocol.stages
    assert (first.order, first.feedback, second.feedback) == ("random", *["after_study"] * 2)
    assert (second.wash_out_days, first.report_days, protocol.target.radius_um) == (90, 14, 15)
    assert (protocol.turns(1), protocol.turns(2)) == (False, True)
    assert (protocol.ai.starts_on, protocol.ai.sensitivity) == (False, "medium")
    assert [question.name for question in protocol.questions] == [
        "experience",
        "institution",
        "years",
    ]


@pytest.mark.parametrize(
    ("template", "first_stage"),
    [("default", ("random", "after_study")), ("gu2024", ("fixed", "after_stage"))],
)
def test_each_template_makes_a_study_as_it_stands(tmp_path, template, first_stage):
    write_study(tmp_path, practice=3).unlink()
    (tmp_path / "consent.txt").write_text("Please take part.")
    call_command("study", "init", str(tmp_path), "--template", template)
    call_command("study", "create", str(tmp_path / "study.toml"))
    first, second = Study.objects.get().protocol.stages
    assert (first.order, first.feedback) == first_stage
    assert (second.ai, second.wash_out_days, second.turn) == (True, 90, True)
    with pytest.raises(CommandError, match="already exists"):
        call_command("study", "init", str(tmp_path))


def test_a_template_holds_no_consent_text_to_forget_to_replace():
    for template in (files("studyapp") / "study_templates").iterdir():
        assert "text" not in tomllib.loads(template.read_text("utf-8"))["consent"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"titel": "x"}, 'titel is not a setting. Did you mean "title"?'),
        ({"consent": None}, "consent is missing"),
        ({"consent": {"file": "none.txt"}}, "none.txt: the file cannot be opened"),
        ({"slug": "My Study"}, "slug is 'My Study'. Use lower-case"),
        (
            {"stages": [{}, {"ai": True, "washout_days": 7}]},
            'stages[2].washout_days is not a setting. Did you mean "wash_out_days"?',
        ),
        (
            {"stages": [{"order": "shuffled", "ai": True}]},
            "stages[1].order is 'shuffled'. It should be 'random' or 'fixed'",
        ),
        ({"stages": [{"ai": True, "wash_out_days": -1}]}, "stages[1].wash_out_days is '-1'"),
        ({"stages": [{"ai": True, "video": "gone.mp4"}]}, "stages[1].video"),
        ({"ai": None}, "add an [ai] section"),
        ({"ai": {"thresholds": [0.1, 0.2, 0.3, 0.4, 0.5]}}, "ai.thresholds: give five falling"),
        ({"ai": {"thresholds": [90, 80, 70, 60, 50]}}, "on the scale of the scores"),
        ({"ai": {"bank": "bank"}}, "one model never explains another's boxes"),
        ({"proposals": [DOT], "ai": {"thresholds": [5, 4, 3, 2, 1]}}, "has no scores"),
        ({"tutorial": {"images": ["feild-1.png"]}}, 'Did you mean "field-1.png"?'),
        ({"tutorial": {"images": [f"field-{n}.png" for n in (1, 2, 3)]}}, "Add some test images"),
        ({"target": {"name": "lymphocyte"}}, "needs its own plural and instructions"),
        ({"questions": [{"name": "arm", "label": "?"}]}, "already a column"),
        ({"questions": [{"name": "a", "label": "?", "kind": "choice"}]}, "questions[1]"),
    ],
)
def test_a_faulty_setting_is_named_with_its_fix(tmp_path, change, message):
    said = refusal(write_study(tmp_path, **change))
    assert message in said and str(tmp_path) in said and "\n" not in said


@pytest.mark.parametrize(
    ("table", "header", "rows", "message"),
    [
        (
            "truth.csv",
            "image,x,y",
            [("field-1.png", 5, 5), ("field-9.png", 5, 5)],
            "truth.csv, row 3",
        ),
        ("truth.csv", "image,x,y", [("field-1.png", 5, 800)], "swapped"),
        ("truth.csv", "image,x,y", [], "holds no points"),
        ("ai.csv", "image,x,y,score", [("field-1.png", 5, 5, 85)], "on the scale of the scores"),
        ("truth.csv", "image,x,y", [("field-1.png", 5, 5)] * 2, "row 3: it repeats row 2"),
        ("ai.csv", "image,x,y,score", [("field-1.png", 5, 5, "high")], "ai.csv, row 2"),
        (
            "images.csv",
            "image,mpp",
            [("field-1.png", 0.25), ("gone.png", 0.25)],
            "images.csv, row 3",
        ),
        ("images.csv", "image,mpp", [("field-1.png", "")], "no usable pixel size"),
        ("images.csv", "image,mpp", [("field-1.png", 352.8)], "print resolution"),
        ("images.csv", "image,mpp,width,height", [("field-1.png", 0.25, 600, 900)], "900 × 600 px"),
        ("images.csv", "image,mpp", [("../field-1.png", 0.25)], "inside the images' folder"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_left(tmp_path, table, header, rows, message):
    path = write_study(tmp_path)
    write_csv(tmp_path / table, header, rows)
    assert message in refusal(path)


@pytest.mark.parametrize("vast", ["field-3.png", "later/field-3.png"])
def test_an_oversized_picture_is_refused_before_any_other_is_read(tmp_path, vast):
    conditions = [{"name": "rescanned", "scan": "later"}]
    stages = [{"conditions": ["rescanned"]}]
    path = write_study(tmp_path, size=(256, 192), conditions=conditions, stages=stages)
    Picture.new("1", (9000, 9000)).save(tmp_path / vast)
    first = tmp_path / "field-1.png"
    first.write_bytes(first.read_bytes()[:200])  # Only decoding it would show this.
    assert f"{vast}: the picture is over the limit of 80 megapixels" in refusal(path)


def test_a_column_of_the_truth_can_set_a_cell_apart(tmp_path):
    path = write_study(tmp_path)
    rows = [("field-1.png", 10, 10, "Yes"), ("field-1.png", 300, 300, "")]
    write_csv(tmp_path / "truth.csv", "image,x,y,Equivocal", rows)
    study_create(path=path)
    assert dict(TruthPoint.objects.values_list("x", "equivocal")) == {10: True, 300: False}


def test_scores_need_thresholds_from_the_file(tmp_path):
    path = write_study(tmp_path)
    text = path.read_text()
    start = text.index("thresholds")
    path.write_text(text[:start] + text[text.index("]", start) + 1 :])
    assert "ai.thresholds: The table has scores" in refusal(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [("title = “Curly”", "line 1"), ("a = " + "[" * 5000, "nest"), ("#" * 2**21, "1 MB")],
    ids=["quotes", "nesting", "size"],
)
def test_a_file_that_is_not_toml(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text, "utf-8")
    assert message in refusal(tmp_path / "study.toml")


def test_a_file_saved_by_notepad_makes_the_same_study(tmp_path):
    path = write_study(tmp_path)
    clean = study_create(path=path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert study_create(path=path, slug="again").protocol_hash == clean.protocol_hash


def test_keywords_are_read_in_any_case(tmp_path):
    study = make_study(
        tmp_path, stages=[{"order": "Fixed ", "ai": True}], ai={"sensitivity": "HIGH"}
    )
    assert (study.protocol.stages[0].order, study.protocol.ai.default_level) == ("fixed", 4)


def test_a_copy_of_a_test_image_cannot_be_practised_on(tmp_path):
    path = write_study(tmp_path, practice=1)
    shutil.copy(tmp_path / "field-2.png", tmp_path / "practice-1.png")
    assert 'same pixels as the test image "field-2.png"' in refusal(path)


def write_slide_study(folder, *corners, **more):
    slide = shared_data("images/wsi/CMU-1-Small-Region.svs")
    regions = [
        {"name": f"r{n}.png", "slide": str(slide), "x": x, "y": y, "width": 300, "height": 200}
        for n, (x, y) in enumerate(corners)
    ]
    path = write_study(folder, stages=[{}], truth=None, regions=regions, **more)
    path.write_text(path.read_text().replace('table = "images.csv"', ""))
    return path, slide


def test_a_region_has_the_slides_own_pixels_and_pixel_size(tmp_path):
    import openslide

    path, slide = write_slide_study(tmp_path, (1000, 900))
    image = study_create(path=path).images.get()
    assert (image.width, image.height, image.mpp) == (300, 200, 0.499)
    expected = openslide.OpenSlide(slide).read_region((1000, 900), 0, (300, 200)).convert("RGB")
    assert np.array_equal(Picture.open(image.master_path), expected)
    for file in image.master_path.parent.iterdir():
        assert b"Aperio" not in file.read_bytes()


def test_a_region_named_without_a_suffix_can_be_read_from_an_export(tmp_path):
    path, _ = write_slide_study(tmp_path, (1000, 900))
    path.write_text(path.read_text().replace("r0.png", "skin a"))
    study = study_create(path=path)
    study_export(study=study, out=tmp_path / "out", now=timezone.now(), with_images=True)
    with open_source(tmp_path / "out" / "skin a") as source:
        assert pixel_hash(source.read(0, 0, 300, 200)) == study.images.get().pixel_hash


def test_regions_are_checked(tmp_path):
    path, _ = write_slide_study(tmp_path, (2100, 0))
    assert "regions[1]" in refusal(path)
    path, _ = write_slide_study(tmp_path, (0, 0), (299, 199), tutorial={"images": ["r0.png"]})
    assert "overlaps the test image" in refusal(path)
    path, _ = write_slide_study(tmp_path, (0, 0))
    path.write_text(path.read_text().replace("[images]", "[images]\nmpp = 0.25"))
    assert "gives 0.499 µm per pixel, but images.mpp is 0.25" in refusal(path)


def test_images_can_be_named_by_pattern_and_sent_losslessly(tmp_path):
    path = write_study(tmp_path)
    by_pattern = 'files = ["field-*.png"]\nmpp = 0.5\nlossless = true'
    path.write_text(path.read_text().replace('table = "images.csv"', by_pattern))
    image = study_create(path=path).images.last()
    assert (image.name, image.mpp) == ("field-3.png", 0.5)
    assert np.array_equal(
        Picture.open(BytesIO(whole_picture(image))), Picture.open(tmp_path / image.name)
    )


def test_the_protocol_can_be_replaced_until_the_first_enrolment(
    tmp_path, django_capture_on_commit_callbacks
):
    first = study_create(path=write_study(tmp_path / "a", slug="trial"))
    reader = make_reader(first)
    revised = write_study(tmp_path / "b", slug="trial", images=2, stages=STAGES[:1])
    with pytest.raises(Refused, match="--replace"):
        study_create(path=revised)
    with django_capture_on_commit_callbacks(execute=True):
        second = study_create(path=revised, replace=True)
    assert (second.readers.get(), second.images.filter(withdrawn=False).count()) == (reader, 2)
    assert second.protocol_hash != first.protocol_hash

    bring_to(second.readers.get())
    with pytest.raises(Refused, match="froze when its first reader enrolled"):
        study_create(path=revised, replace=True)
