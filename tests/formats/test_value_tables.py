"""Tables of true answers and of advice, as people save them."""

import pandas as pd
import pytest

from studyapp.domain.errors import InputError
from studyapp.domain.image_questions import ImageQuestion
from studyapp.formats.study.value_tables import read_value_table
from studyapp.formats.tables.workbook import write_workbook

QUESTIONS = [
    ImageQuestion(name="ki67", label="Ki-67 index", min=0, max=100, unit="%"),
    ImageQuestion(name="atypia", kind="ordinal", choices=["None", "Mild", "Severe"]),
    ImageQuestion(name="size"),
]
VALUES = {("a.png", "ki67"): "12.5", ("a.png", "atypia"): "None", ("b.png", "ki67"): "40"}


def read(tmp_path, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    return read_value_table(path, QUESTIONS, ["a.png", "b.png"])


@pytest.mark.parametrize(
    "text",
    [
        "image,question,value\na.png,ki67,12.5\na.png,atypia,None\nb.png,ki67,40\nb.png,atypia,NA",
        "\ufeffOur truth;;\r\nFile name;Question;Answer\r\nA;KI67;12,5 %\r\nA;Atypia;none\r\n"
        "b.PNG;Ki-67 index;40,0\r\n;;\r\n",
        "image,ki67,atypia\na.png,12.5,NONE\nb.png,40%,",
        "Atypia\tImage\tKi-67 index (%)\nnone\ta\t12,5\n-\tb\t40\n",
    ],
)
def test_long_and_wide_tables_mean_the_same(tmp_path, text):
    table = read(tmp_path, text)
    assert (table.values, table.notes) == (VALUES, [])


def test_the_rest_of_a_table_settles_its_decimal_mark(tmp_path):
    table = read(tmp_path, "image;size\na;1.234\nb;0,5")
    assert list(table.values.values()) == ["1234", "0.5"]


def test_what_the_study_does_not_ask_is_left_out_with_a_note(tmp_path):
    for text in ("image,size,Stain\na,1,HE", "image,question,value\na,size,1\na,Stain,HE"):
        table = read(tmp_path, text)
        assert table.values == {("a.png", "size"): "1"}
        assert table.notes == ["t.csv: Left out, as the study does not ask it: Stain."]


def test_percentages_that_may_be_fractions_are_not_taken_in_silence(tmp_path):
    assert "For 40%, write 40" in read(tmp_path, "image,ki67\na,0.4\nb,0").notes[0]
    assert not read(tmp_path, "image,ki67\na,0.4%\nb,0").notes
    table = pd.DataFrame({"image": ["a", "b"], "ki67": [0.4, 1]})
    write_workbook(tmp_path / "t.xlsx", {"Truth": table})
    with pytest.raises(InputError, match=r"stores 40% as 0\.4"):
        read_value_table(tmp_path / "t.xlsx", QUESTIONS, ["a", "b"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,ki67\na,5\nb,140", 'row 3: Ki-67 index is "140"; give a number from 0 to 100'),
        ("image,atypia\na,moderate", r"row 2: .* one of its choices \(None, Mild, Severe\)"),
        ("image,size\na,1\na,2", 'row 3: size for "a.png" is also in row 2'),
        ("image,size\nc.png,1", 'row 2: there is no image named "c.png"'),
        ("image;size\na;1.234", "may be 1234 or a number with decimals"),
        ("image,ki67,Ki-67 index\na,1,2", "are both for ki67"),
        ("image,question,value\na,size,1\nb,sizes,2", 'row 3: .* Write "size" if you mean that'),
        ("image,question,value\na,,1", "row 2: question is empty"),
        ("image,x,y\na,1,2", "gives no value for ki67, atypia, size"),
        ("case,size\na,1", "no column named image"),
    ],
)
def test_what_cannot_be_right_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
