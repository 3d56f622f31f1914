"""What keeps the files of a large study small, whole and quick to write."""

import json
import os
import re
import threading
import time
from dataclasses import replace
from functools import partial
from io import BytesIO
from multiprocessing import active_children
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook

from studyapp.cores import SpareCores
from studyapp.formats.tables.workbook import write_workbook
from studyapp.reports.figures.agreement import cell_figures
from studyapp.reports.figures.ai_use import use_figures
from studyapp.reports.figures.outcomes import _bland_altman, _by_case
from studyapp.reports.figures.votes import change_figures
from studyapp.reports.manuscript.html_page import manuscript_html
from studyapp.reports.manuscript.word_file import write_docx
from studyapp.reports.mrmc_files import exported_ratings, write_mrmc_files
from studyapp.reports.rendering import figure_png
from studyapp.reports.tables.readers import reader_scores
from tests.reports.manuscripts import manuscript_of


def sheets_of(path):
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


def test_a_figure_of_very_many_cells_draws_some_from_every_level_and_says_so(results):
    shares = np.linspace(0, 1, 20_000)
    cells = results.cells[results.cells["truth"].eq(True)].sample(20_000, replace=True)
    (figure,) = cell_figures(replace(results, cells=cells.assign(share_aided=shares)))
    drawn = pd.DataFrame(figure["spec"]["data"]["values"])["share_aided"]
    np.testing.assert_allclose(drawn, np.linspace(1, 0, 600), atol=1e-4)
    assert "Of the 20,000, 600 are drawn" in figure["caption"]


def test_rows_that_a_sheet_cannot_hold_go_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr("studyapp.formats.tables.workbook.MOST_ROWS", 2)
    table = pd.DataFrame({"n": [1, 2, 3]})
    write_workbook(tmp_path / "a.xlsx", {"a": table, "b": table[:2]})
    sheets = sheets_of(tmp_path / "a.xlsx")
    assert sheets == {"a": [["n"], [1], [2]], "a (2)": [["n"], [3]], "b": [["n"], [1], [2]]}


def test_rjafroc_gets_no_file_rather_than_a_part_of_the_marks(results, tmp_path, monkeypatch):
    write_mrmc_files(rated := exported_ratings(results), tmp_path / "whole", "")
    monkeypatch.setattr("studyapp.formats.mrmc.rjafroc.MOST_ROWS", 10)
    write_mrmc_files(rated, tmp_path / "cut", "")
    assert [path.parent.name for path in tmp_path.rglob("rjafroc.xlsx")] == ["whole"]


def die_in_another_process(path):
    if os.getpid() != int(path.read_text()):
        path.unlink()
        os._exit(1)
    return "done here"


@pytest.mark.slow
def test_work_survives_the_death_of_its_process_and_none_is_left(tmp_path):
    (sign := tmp_path / "pid").write_text(str(os.getpid()))
    before = set(active_children())
    with SpareCores(1) as cores:
        elsewhere, failing = cores.begin(os.getpid), cores.begin(int, "x")
        joined = cores.then(cores.send(os.getpid), str)
        dying = cores.begin(die_in_another_process, sign)
        for process in set(active_children()) - before:
            process.join(60)
        assert not sign.exists()
        sign.write_text(str(os.getpid()))
        assert elsewhere() != os.getpid() and joined() == str(elsewhere())
        assert cores.send(os.getpid)() == os.getpid()
        with pytest.raises(ValueError, match="invalid literal"):
            failing()
        assert dying() == cores.begin(str, "done here")() == "done here"
    assert set(active_children()) == before


@pytest.mark.timeout(60)
def test_cores_can_be_given_up_in_the_middle_of_a_message():
    """It also fails if the pool's queues, which are not public, change their names."""
    before = set(threading.enumerate())
    with SpareCores(1, partial(time.sleep, 600)) as cores:
        cores.send(len, bytes(10**7))
        time.sleep(0.2)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_a_cell_holds_what_the_csv_file_does(tmp_path):
    table = pd.DataFrame(
        {
            "text": ["007", "=1+1", "x" * 40_000],
            "ratio": [-np.inf, np.nan, 0.1 + 0.2],
            "yes": [True, False, True],
            "known": [True, None, np.False_],
        }
    )
    write_workbook(tmp_path / "a.xlsx", {"a": table}, "Simulated <readers>")
    assert sheets_of(tmp_path / "a.xlsx")["a"][1:] == [
        ["007", "-inf", 1, 1],
        ["=1+1", "", 0, ""],
        ["x" * 32_767, 0.1 + 0.2, 1, 0],
    ]
    with ZipFile(tmp_path / "a.xlsx") as parts:
        assert b't="b"' not in parts.read("xl/worksheets/sheet1.xml")
        assert b"description>Simulated &lt;readers&gt;<" in parts.read("docProps/core.xml")


@pytest.mark.parametrize("kind", ["str", object])
def test_text_stays_the_same_text_in_a_workbook(tmp_path, kind):
    texts = ["=1+1", "{=A1}", "007", "1e3", "2024-01-01", "true", "https://example.org", " a "]
    texts += ["a\x01\nb", "_x0041_", "<&>"]
    write_workbook(tmp_path / "a.xlsx", {"a": pd.DataFrame({"=A2": pd.Series(texts, dtype=kind)})})
    assert sheets_of(tmp_path / "a.xlsx")["a"] == [[text] for text in ["=A2", *texts]]
    with ZipFile(tmp_path / "a.xlsx") as parts:
        assert not re.search(b"<f>|<v>|hyperlink", parts.read("xl/worksheets/sheet1.xml"))


def test_a_png_has_the_drawings_colours_and_states_its_resolution():
    shapes = '<rect width="7" height="2" fill="#0072B2"/><rect x="6" width="1" height="4"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="4">{shapes}</svg>'
    expected = np.full((20, 35, 3), 255)
    expected[:10], expected[:, 30:] = (0x00, 0x72, 0xB2), 0
    picture = Image.open(BytesIO(figure_png(svg)))
    np.testing.assert_array_equal(picture, expected)
    assert picture.info["dpi"] == pytest.approx((360, 360), abs=0.02)


def test_thousands_of_readers_are_drawn_and_listed_in_part_and_it_says_so(results):
    runs = results.runs[results.runs["k"] == 1]
    runs = pd.concat(runs.assign(readers=runs["readers"] + f"-{n}") for n in range(200))
    scores = pd.concat([results.scores] * 200)
    many = replace(results, runs=runs, scores=scores)
    (figure,), (table,) = change_figures(many), reader_scores(many)
    lines = pd.DataFrame(figure["spec"]["hconcat"][1]["layer"][0]["data"]["values"])
    assert list(lines.groupby("readers").size()) == [2] * 300
    assert "Of the 1,800 readers, 300 are drawn" in figure["caption"]
    assert len(table["rows"]) == 1000 and "first 1,000 of 3,600 rows" in table["caption"]


def test_very_many_openings_of_cards_keep_their_bars_in_little_room(results):
    seconds = np.random.default_rng(0).integers(0, 37_000, 100_000) / 1000
    cards = pd.DataFrame({"reader": results.ai_use.readers["reader"].iat[0], "seconds": seconds})
    figures = use_figures(replace(results, ai_use=replace(results.ai_use, cards=cards)))
    drawn = pd.DataFrame(figures[-1]["spec"]["data"]["values"])
    bars = np.arange(0, 40, 2)
    counted = np.histogram(drawn["seconds"], bars, weights=drawn["openings"])[0]
    assert len(drawn) <= 200 and list(counted) == list(np.histogram(seconds, bars)[0])


def test_figures_too_heavy_for_a_report_are_lightened_and_keep_their_size(
    results, tmp_path, monkeypatch
):
    manuscript, rng = manuscript_of(results), np.random.default_rng(0)
    manuscript = replace(
        manuscript, blocks=[x for x in manuscript.blocks if getattr(x, "figure", 0)][:3]
    )
    pngs, svgs = {}, {}
    for figure, side in zip(manuscript.figures, (100, 20, 80), strict=True):
        noise = Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8))
        noise.save(png := BytesIO(), "PNG")
        pngs[figure["id"]] = png.getvalue()
        svgs[figure["id"]] = f'<svg version="1.1" width="{side // 5}">' + " " * 3 * side**2
    for module in ("word_file", "html_page"):
        monkeypatch.setattr(f"studyapp.reports.manuscript.{module}.MOST_BYTES", 12_000)
    write_docx(manuscript, pngs.items(), tmp_path / "a.docx")
    word = docx.Document(tmp_path / "a.docx")
    assert 4000 < sum(len(part.blob) for part in word.part.package.image_parts) <= 12_000
    assert [round(shape.width.mm / 0.28) for shape in word.inline_shapes] == [20, 4, 16]
    found = re.findall(
        r'image/png;base64,(\S+)" width="(\d+)"', manuscript_html(manuscript, svgs, pngs)
    )
    assert sum(len(content) for content, _ in found) <= 12_000
    assert [width for _, width in found][:: len(found) - 1] == ["20", "16"]


def test_the_more_questions_and_answers_the_fewer_marks_in_a_panel(results):
    units = results.outcomes.units
    units = pd.concat(units.assign(reader=units["reader"] + f"-{n}") for n in range(40))
    units["value"] = np.random.default_rng(0).uniform(0, 20, len(units))
    count = results.outcomes.questions["count"]

    def first_two(questions):
        named = {f"q{n}": replace(count, name=f"q{n}") for n in range(1, questions)}
        outcomes = replace(results.outcomes, units=units, questions={"count": count} | named)
        many = replace(results, outcomes=outcomes)
        return [next(make(many, count)) for make in (_by_case, _bland_altman)]

    (cases, alone), (_, among_many) = first_two(1), first_two(160)
    assert "Dots are the readers' median" in cases["caption"] and len(json.dumps(cases)) < 20_000
    dots = [len(x["spec"]["concat"][0]["layer"][0]["data"]["values"]) for x in (alone, among_many)]
    # Ten times too many panels leave each side of the grid a third of its spots.
    assert dots[0] / 10 < dots[1] < dots[0] / 2
