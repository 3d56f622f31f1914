"""No label in a figure or table is cut short, or is the name of a column."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest

from studyapp.analysis.results import analyze
from studyapp.formats.study_data import read_study_data
from studyapp.reports import build_document, data_tables
from studyapp.reports import wording as w
from studyapp.reports.figures.vega import wrapped
from studyapp.reports.rendering import figures_of, spec_svg
from tests.analysis.folders import simulate_folder, write_folder

LONG = "as it was written out in full by somebody who does not care for short names at all"
# Names of columns that are no words, and that have no underscore to give them away.
TERSE = {"k", "n", "x", "y", "tp", "fp", "fn", "df", "ddf", "mpp", "value", "unit", "metric"}


def marked_study(folder):
    simulate_folder(folder, readers=6, images=4, cases=4, mitoses=16, control=2)
    longer = {"images": ("case", "scanner"), "readers": ("institution",)}
    for name, columns in longer.items():
        table = pd.read_csv(folder / f"{name}.csv")
        table = table.assign(**{column: table[column] + f" {LONG}" for column in columns})
        table.rename(columns={"scanner": "scanner_model"}).to_csv(
            folder / f"{name}.csv", index=False
        )
    with (folder / "study.toml").open("a") as plan:
        plan.write(f'[count]\ncut_offs = [4]\ngrades = ["low, {LONG}", "high"]\n')
    data = read_study_data(folder)
    results = analyze(data)
    flow = pd.DataFrame(
        {"step": ["Enrolled", f"Left out: {LONG}", "Analysed"], "readers": [7, 1, 6]}
    )
    return replace(results, flow=flow)


def answered_study(folder):
    conditions = [f"{n}-{LONG.replace(' ', '-')}" for n in range(3)]
    rows = [
        f"R{reader},{condition},i{image},tumour_percent,{10 * image + reader * (n + 1)}"
        for n, condition in enumerate(conditions)
        for reader in range(3)
        for image in range(3)
    ]
    answers = " ".join(["reader,condition,image,question,value", *rows])
    write_folder(folder, images="image,case i0,a i1,b i2,c", answers=answers)
    return analyze(read_study_data(folder))


def titles_in(spec):
    """Of axes, legends and tooltips. Vega-Lite puts the field's name where there is none."""
    if isinstance(spec, list):
        return [title for part in spec for title in titles_in(part)]
    if not isinstance(spec, dict):
        return []
    tips = spec.get("tooltip", [])
    return [tip.get("title", tip.get("field")) for tip in tips] + titles_in(
        [part for key, part in spec.items() if key != "data"]
    )


@pytest.mark.parametrize(
    "make", [pytest.param(marked_study, marks=pytest.mark.slow), answered_study]
)
def test_labels_are_whole_and_in_words(tmp_path, make):
    results = make(tmp_path)
    document = build_document(results)
    specs = [figure["spec"] for figure in figures_of(document)]
    specs += [number["chart"] for one in document["highlights"] for number in one["numbers"]]
    labels = [figure["title"] for figure in figures_of(document)] + titles_in(specs)
    for spec in specs:
        drawn = ElementTree.fromstring(spec_svg(spec)).findall(".//{*}text")
        labels += [" ".join(text.itertext()) for text in drawn]
    for table in (table for section in document["sections"] for table in section["tables"]):
        labels += [table["title"], *table["columns"]]
        labels += [cell for row in table["rows"] for cell in row[: table["labels"]]]
    assert "short names at all" in " ".join(labels).replace("- ", "-").replace("-", " ")
    assert [label for label in labels if re.search(r"…|\w_\w", label)] == []
    columns = {name for table in data_tables(results).values() for name in table} & TERSE
    assert columns and not (columns | {"TP", "FP", "FN"}) & set(labels)


def test_wrapping_loses_no_letter_even_of_one_long_word():
    assert wrapped("a long label abcdefghijklmno", 6) == [
        "a long",
        "label",
        "abcdef",
        "ghijkl",
        "mno",
    ]


def test_two_questions_never_share_a_figures_id():
    names = ["a_b", "a-b", "a b", "a.b", "ä", "å", "A", "a"]
    assert len({w.slug(name) for name in names}) == len(names)
    assert all(re.fullmatch("[a-z0-9-]+", w.slug(name)) for name in names)
