"""What keeps the files of a large study small, whole and quick to write."""

import os
from dataclasses import replace
from multiprocessing import active_children

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from studyapp.cores import SpareCores
from studyapp.formats.tables.workbook import write_workbook
from studyapp.reports.figures.agreement import cell_figures
from studyapp.reports.mrmc_files import exported_ratings, write_mrmc_files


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
    book = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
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
        dying = cores.begin(die_in_another_process, sign)
        for process in set(active_children()) - before:
            process.join(60)
        assert not sign.exists()
        sign.write_text(str(os.getpid()))
        assert elsewhere() != os.getpid()
        with pytest.raises(ValueError, match="invalid literal"):
            failing()
        assert dying() == cores.begin(str, "done here")() == "done here"
    assert set(active_children()) == before
