import json
import subprocess
import sys
from base64 import b64decode
from html.parser import HTMLParser
from io import StringIO
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from python_calamine import CalamineWorkbook

from studyapp.analysis.results import analyze
from studyapp.formats.study_data import read_study_data
from studyapp.reports import build_document
from studyapp.reports.rendering import figure_svg, figures_of
from tests.analysis.folders import write_folder
from tests.support import read_csv

ODD = "=1+<script>'x'</script>"
MARKS = f"""
    reader,stage,image,x,y
    {ODD},1,a,100,100 {ODD},1,a,104,100 {ODD},2,a,100,100
    q,1,a,110,100 q,1,b,500,500 q,2,a,100,100
    r,1,b,900,900 r,2,a,100,100
"""


def run(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_folder(
        tmp_path_factory.mktemp("small"),
        marks=MARKS,
        truth="image,x,y a,100,100",
        ai="image,x,y a,100,100",
        toml='title = "<i>Ours</i>"\nnotice = "Drawn <b>tissue"',
    )


@pytest.fixture(scope="module")
def out(small, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    (out / "mine.txt").write_text("kept")
    (out / "stale.csv").write_text("from the earlier analysis")
    (out / "analysis.json").write_text('{"files": ["stale.csv"]}')
    assert "Drawn <b>tissue" in run("analyze", small, "--out", out, "--seed", 3)
    return out


def test_the_fixed_files_and_columns(out):
    headers = {
        "scores": "reader,stage,tp,fp,fn,precision,recall,f1",
        "reliance": "reader,cair,under,csr,over,rair,rsr",
        "groups": "k,stage,metric,mean,low,high",
    }
    for name, header in headers.items():
        assert (out / f"{name}.csv").read_text().startswith(header + ",")
    scores = [list(row.values())[:7] for row in read_csv(out / "scores.csv")]
    assert scores[0] == [f"'{ODD}", "1", "1", "1", "0", "0.5", "1.0"]
    reliance = read_csv(out / "reliance.csv")[2]
    assert [reliance[name] for name in ("reader", "cair", "rair", "rsr")] == ["r", "2", "1.0", ""]


def test_an_earlier_analysis_is_replaced_and_nothing_else(out):
    assert (out / "mine.txt").exists() and not (out / "stale.csv").exists()


def test_the_command_writes_the_document_that_the_library_gives(small, out):
    data = read_study_data(small)
    document = build_document(analyze(data, seed=3))
    assert json.loads((out / "report.json").read_text()) == document
    assert data.digest in (out / "report.html").read_text()
    for figure in figures_of(document):
        for suffix, start in (("svg", b"<svg"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
            assert (out / "figures" / f"{figure['id']}.{suffix}").read_bytes().startswith(start)


def test_the_report_needs_no_other_file_and_keeps_text_as_text(out):
    tags, links, text = set(), [], []

    class Page(HTMLParser):
        handle_data = text.append

        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

    Page().feed((out / "report.html").read_text())
    assert not tags & {"script", "link", "i"} and {ODD, "<i>Ours</i>"} <= set(text)
    pictures = [link for link in links if not link.startswith("#")]
    assert pictures and all(link.startswith("data:image/svg+xml;base64,") for link in pictures)
    for link in pictures:
        assert "Drawn <b>tissue" in ElementTree.fromstring(b64decode(link.split(",")[1])).itertext()


def test_the_workbook_holds_text_and_numbers_but_no_formula(out):
    book = CalamineWorkbook.from_path(out / "tables.xlsx")
    assert book.get_sheet_by_name("scores", load_merged_cells=False).to_python()[1][:6] == [
        ODD,
        1,
        1,
        1,
        0,
        0.5,
    ]
    with ZipFile(out / "tables.xlsx") as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())


def test_a_file_that_is_not_from_an_analysis_is_not_overwritten(small, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(CommandError, match="would be overwritten"):
        run("analyze", small, "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command_starts_without_django_and_names_a_mistake(small):
    command = [sys.executable, "-X", "importtime", "-m", "studyapp", "analyze", small, "--out"]
    done = subprocess.run([*command, small / "marks.csv"], capture_output=True, text=True)
    assert done.returncode == 1 and "this is a file. Give --out a folder.\n" in done.stderr
    assert "studyapp.cli" in done.stderr and " django" not in done.stderr


def test_every_figure_can_be_drawn(results):
    for figure in figures_of(build_document(results)):
        svg = figure_svg(figure)
        assert "role-mark" in svg and "NaN" not in svg and "undefined" not in svg, figure["id"]


def test_vote(small, tmp_path):
    run("vote", small, "--stage", 1, "--out", tmp_path / "votes.csv")
    assert read_csv(tmp_path / "votes.csv") == [
        {"image": "a", "x": "105.0", "y": "100.0", "votes": "2"}
    ]
    with pytest.raises(CommandError, match="Choose 1 or 2"):
        run("vote", small, "--stage", 3, "--out", tmp_path / "votes.csv")
    with pytest.raises(CommandError, match="own tables"):
        run("vote", small, "--stage", 1, "--out", small / "truth.csv")
