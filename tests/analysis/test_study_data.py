import subprocess
import sys

import numpy as np
import pytest

from studyapp.analysis.results import analyze
from studyapp.domain.errors import InputError
from studyapp.formats.study_data import read_study_data
from studyapp.formats.tables import reader as table
from tests.analysis.folders import write_folder

MARKS = "reader,stage,image,x,y R2,1,a,100,100 R2,2,a,100.5,100 R10,1,b,5,5"
READINGS = "reader,stage,image R2,1,a R2,2,a R10,1,b"
AI = "image,x,y,score a,100,100,0.9 a,500,500,0.4"
THRESHOLDS = "[ai]\nthresholds = [0.9, 0.8, 0.6, 0.5, 0.3]\n"


def read(tmp_path, **tables):
    return read_study_data(write_folder(tmp_path, **{"marks": MARKS} | tables))


def test_the_defaults_of_a_bare_folder(tmp_path):
    data = read(tmp_path, ai=AI)
    assert data.reader_names == ["R2", "R10"]
    assert list(data.radius_px) == [60, 60]
    assert data.truth is None
    rows = data.readings[["reader", "stage", "image", "aided", "ai_threshold"]].to_numpy().tolist()
    assert rows == [
        *(["R10", 1, image, False, np.inf] for image in "ab"),
        *(["R2", 1, image, False, np.inf] for image in "ab"),
        *(["R2", 2, image, True, -np.inf] for image in "ab"),
    ]


def test_a_spreadsheets_save_reads_like_a_clean_one(tmp_path):
    clean = read(tmp_path / "clean", truth="image,x,y a,100,100")
    saved = write_folder(tmp_path / "saved")
    (saved / "Truth.CSV").write_text("Image;X;Y\na;100;100\n")
    (saved / "marks.csv").write_bytes(
        "\ufeffOur marks;;;;\r\n\r\nReader;Stage;File name;X;Y\r\nR10;Stage 1;b;5;5\r\n;;;;\r\n"
        " R2 ;2,0;a;100,5;100\r\nR2;1;a;100;100\r\nTotal;;;205,5;205\r\n".encode()
    )
    assert read_study_data(saved).digest == clean.digest
    assert read(tmp_path / "other", truth="image,x,y a,100,101").digest != clean.digest


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"marks": MARKS + " R2,1,c,1,1"}, r'marks.csv, row 5: there is no image named "c"'),
        ({"marks": MARKS + " R2,1,a,1001,1"}, r"marks.csv, row 5: \(1001, 1\) is outside"),
        ({"marks": MARKS + " r2,1,a,1,1"}, r'row 5: reader "r2" is also written "R2"'),
        ({"marks": MARKS + " R2,1.5,a,1,1"}, r'row 5: stage is "1.5"'),
        ({"marks": MARKS + " ,1,a,1,1"}, r"row 5: reader is empty"),
        ({"marks": MARKS + " R2,3,a,1,1", "ai": AI}, r"row 5: nothing says whether stage 3"),
        ({"marks": "reader,stage,image,x,y"}, r"nobody has finished an image"),
        ({"marks": "reader,stage,image,x,y,confidence R,1,a,1,1,3 R,1,a,9,9,x"}, r"row 3: confid"),
        ({"truth": "image,x,y a,1,-1"}, r"truth.csv, row 2: \(1, -1\) is outside"),
        ({"images": "image,case,width,height,mpp a,A,9,9,0.25 b,B,9,9,"}, r'row 3: "b" has no mpp'),
        ({"images": "image,case,mpp a,A,0.25"}, r'row 2: "a" needs a width'),
        ({"readings": "reader,stage,image R2,1,a"}, r"marks.csv, row 3: readings.csv does not say"),
        ({"readings": READINGS + " R2,1,a"}, r"readings.csv, row 5: .* twice in stage 1"),
        (
            {"readings": "reader,stage,image,condition R2,1,a,maybe", "toml": "[[stages]]"},
            r'row 2: condition is "maybe"',
        ),
        ({"readings": "reader,stage,image,seconds R2,1,a,-4"}, r"row 2: seconds is -4"),
        (
            {"readings": "reader,stage,image,pass R2,1,a,1 R2,1,a,2"},
            r"marks.csv, row 2: .* two passes",
        ),
        (
            {"ai": "image,x,y a,1,1", "readings": "reader,stage,image,ai_threshold R2,2,a,0.5"},
            r"row 2: there is an AI threshold, but ai.csv has no scores",
        ),
        ({"toml": "[target]\nradius = 7.5"}, r"target.radius: there is no such setting"),
        ({"toml": "radius_um = 7.5"}, r"Write radius_um under \[target\]"),
        ({"toml": "[[stage]]\nai = true"}, r'Did you mean "stages"'),
        ({"toml": "[[stages]]"}, r"marks.csv, row 3: stage is 2, but study.toml lists 1"),
        ({"toml": "[target"}, r"study.toml: this is not valid TOML"),
        ({"toml": '[truth]\ntable = "../elsewhere.csv"'}, r"study.toml names .*elsewhere.csv"),
    ],
)
def test_what_cannot_be_right_is_named(tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **tables)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([f"R{n},1,a,1,1" for n in range(301)], "301 readers"),
        (
            [f"R{n % 200},1,a,{30 * (n // 200)},1" for n in range(3200)],
            "3,200 points .* run together",
        ),
    ],
)
def test_a_study_past_the_limits_is_refused(tmp_path, rows, message):
    data = read(tmp_path, marks=" ".join(["reader,stage,image,x,y", *rows]))
    with pytest.raises(InputError, match=message):
        analyze(data)


def test_any_number_of_people_may_read(tmp_path):
    rows = [f"R{n},1,{image},1,1" for n in range(301) for image in "ab"]
    data = read(tmp_path, marks=" ".join(["reader,stage,image,x,y", *rows]))
    assert len(analyze(data, exploratory=False).design.main.readers) == 301


def test_an_accent_is_one_letter_however_it_was_saved(tmp_path):
    marks, readings = "reader,stage,image,x,y Zo\u00eb,1,a,1,1", "reader,stage,image Zoe\u0308,1,a"
    assert read(tmp_path, marks=marks, readings=readings).reader_names == ["Zoë"]


def test_a_researchers_study_file(tmp_path):
    toml = """
        slug = "mine"
        notice = "Drawn tissue"
        [target]
        radius_um = 7.5
        [images]
        mpp = 0.5
        [truth]
        table = "answers.csv"
        [tutorial]
        images = ["b"]
        [consent]
        text = "I agree."
        [ai]
        table = "ai.csv"
        thresholds = [0.9, 0.8, 0.6, 0.5, 0.3]
        sensitivity = "high"
        [[stages]]
        ai = true
        [[stages]]
    """
    images = "image,width,height a,900,900 b,900,900"
    data = read(tmp_path, toml=toml, images=images, ai=AI, answers="image,x,y a,1,1 b,2,2")
    assert (list(data.radius_px), len(data.truth), data.settings.notice) == (
        [15],
        1,
        "Drawn tissue",
    )
    own = data.readings[data.readings["reader"] == "R2"]
    assert own[["aided", "ai_threshold"]].to_numpy().tolist() == [[True, 0.5], [False, np.inf]]
    assert any("starting sensitivity" in note for note in data.notes)


def test_an_empty_threshold_among_others_means_that_the_ai_was_off(tmp_path):
    readings = "reader,stage,image,ai_threshold R2,1,a, R10,1,b, R2,2,a,0.3 R2,2,b,"
    aided = read(tmp_path, ai=AI, readings=readings, toml=THRESHOLDS).readings.query("aided")
    assert aided[["ai_shown", "ai_threshold"]].to_numpy().tolist() == [[1, 0.3], [0, np.inf]]


def test_a_log_too_long_to_hold_is_still_read(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 1000)
    monkeypatch.setattr(table, "_SETTLING_ROWS", 10)
    ticks = [f"R2,2,a,1,{seq},tick,{seq}.125" for seq in range(100, 0, -1)]
    data = read(
        tmp_path, ai=AI, events=" ".join(["reader,stage,image,load,seq,kind,client_ms", *ticks])
    )
    assert list(data.events["client_ms"]) == [seq + 0.125 for seq in range(1, 101)]


def test_another_tools_log_is_passed_over_with_a_note(tmp_path):
    data = read(tmp_path, ai=AI, events="when,what 1,click")
    assert data.events.empty and any("events.csv" in note for note in data.notes)


def test_the_analysis_needs_neither_torch_nor_django(tmp_path):
    folder = write_folder(tmp_path, marks=MARKS, truth="image,x,y a,1,1", ai=AI)
    code = f"""
import sys
from studyapp.analysis.results import analyze
from studyapp.formats.study_data import read_study_data
from studyapp.reports import build_document
build_document(analyze(read_study_data({str(folder)!r})))
assert not {{"torch", "django"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_name_whose_accent_was_saved_apart_is_the_same_reader(tmp_path):
    marks = "reader,stage,image,x,y Jos\u00e9,1,a,100,100 Zo,1,a,900,900"
    data = read(
        tmp_path, marks=marks, readers="reader,years Jose\u0301,3 Zo,4", truth="image,x,y a,100,100"
    )
    scores = analyze(data).scores[["reader", "tp", "fp"]].to_numpy().tolist()
    assert scores == [["Jos\u00e9", 1, 0], ["Zo", 0, 1]]
