"""What is said of named conditions is true of their design, and has the planted effects."""

import re
from io import BytesIO
from xml.etree import ElementTree

import docx
import pandas as pd
import pytest

from studyapp.analysis.results import analyze
from studyapp.formats.study_data import read_study_data
from studyapp.reports import build_document, data_tables
from studyapp.reports.manuscript.blocks import plain_text
from studyapp.reports.manuscript.methods_section import methods
from studyapp.reports.manuscript.word_file import write_docx
from studyapp.reports.mrmc_files import exported_ratings, write_mrmc_files
from studyapp.reports.rendering import figure_png, figures_of, spec_svg
from studyapp.reports.schedule import schedule_table
from tests.analysis.named_studies import DESIGNS, write_study
from tests.reports.manuscripts import html_of, manuscript_of
from tests.reports.named_reports import all_that_is_said, analysed, exported

SMALL = {"readers": 2, "images": 4}
CELLS_ONLY = DESIGNS["three"].with_toml(answers=[])


def assert_says(said, true, untrue=()):
    assert [text for text in true if text not in said] == []
    assert [text for text in untrue if re.search(text, said)] == []


@pytest.mark.slow
def test_three_levels_of_help_show_the_planted_effects(tmp_path):
    """Cards were planted to add 20 points of recall and 9 s, and boxes to take 6 s off."""
    results = analysed(tmp_path, CELLS_ONLY)
    assert_says(
        all_that_is_said(results),
        [
            "In “Boxes and cards”, against “Alone”, recall was higher",
            "the time for an image was longer in “Boxes and cards”, and shorter in “Boxes”",
            "workload was higher in “Boxes and cards”, and lower in “Boxes”",
            "| Recall | Boxes and cards against Boxes | Net of practice",
            "| Recall | Practice, stage 3 against stage 1",
            "6 Williams orders",
            "the form on workload after each block",
        ],
        ["With AI", "The AI's effect", "always came before", "two halves"],
    )
    chart = build_document(results)["highlights"][1]["numbers"][0]["chart"]
    drawn = pd.DataFrame(chart["layer"][-1]["data"]["values"]).set_index("name")
    # The planted recall in each condition, with the mean of the three stages' practice.
    planted = pd.Series({"Alone": 0.557, "Boxes": 0.637, "Boxes and cards": 0.757})
    assert ((drawn["low"] < planted) & (planted < drawn["high"])).all()


@pytest.mark.parametrize(
    ("design", "true", "untrue"),
    [
        (
            "marzahl",
            ["started as marks, which stood unless", "of the wrong marks", "always came before"],
            ["shown as boxes", "switch them on", "Use of the AI", "net of practice"],
        ),
        (
            "rosbach",
            [
                "“Hurried ai”: The image, with the AI, for at most 10 s.",
                "those in “Hurried” came again in “Hurried ai”",
                "“Hurried ai” against “Hurried”: mean absolute error",
                "It ran out in",
                "how far did readers lean on the AI?",
            ],
            ["[Pp]roposal", "marked", "“Hurried ai” against “Calm”"],
        ),
        (
            "tabata",
            [
                "These figures are of ln(1 + count).",
                "Except on glass",
                "typed the number of mitoses",
                "“scanner_b” of each field",
            ],
            [r"\bAI\b", "[Uu]naided", r"\| Recall \| \w against Glass"],
        ),
        (
            "ganz",
            ["“phh3” beside it", "Each mark had a class", "| Marked typical | Marked atypical"],
            [r"\bAI\b", "[Uu]naided"],
        ),
        (
            "two_ais",
            ["“Careful”: The image, with the AI “strict”.", "There were 2 AIs", "Each AI alone"],
            ["pairs of a reader and an image", "In a crossover"],
        ),
    ],
)
@pytest.mark.slow
def test_each_published_design_is_told_as_it_was(tmp_path, design, true, untrue):
    assert_says(all_that_is_said(analysed(tmp_path, DESIGNS[design], **SMALL)), true, untrue)


@pytest.mark.slow
def test_the_published_method_speaks_of_no_ai_in_a_study_without_one(tmp_path):
    data = read_study_data(exported(tmp_path, DESIGNS["ganz"], **SMALL))
    said = all_that_is_said(analyze(data, method="published"))
    assert_says(said, ["in three ways"], [r"\bAI\b(?! reliance in pathology)"])  # But for a title.


def test_a_study_under_way_says_what_is_not_read_yet(tmp_path):
    said = all_that_is_said(analysed(tmp_path, DESIGNS["tabata"], keep="stage == 1", **SMALL))
    waiting = "The data hold no reading in “A”, “B”, “C” or “D”"
    assert_says(said, [waiting, "cannot be made yet"], ["did the conditions differ", r"\bAI\b"])


def test_a_folder_that_metaphase_did_not_run_leaves_the_conditions_to_its_authors(tmp_path):
    results = analyze(read_study_data(write_study(tmp_path, DESIGNS["marzahl"], **SMALL)))
    assert_says(plain_text(methods(results)), ["describe each condition"], ["protocol had"])


def test_the_schedule_counts_each_reader_on_the_order_that_they_read_in(tmp_path):
    results = analysed(tmp_path, CELLS_ONLY, readers=4, images=3, keep="stage == 1")
    rows = schedule_table(results)[0]["rows"]
    labels = {"alone": "Alone", "boxes": "Boxes", "cards": "Boxes and cards"}
    read = pd.read_csv(tmp_path / "readings.csv").replace(labels)
    orders = read.groupby("reader")["condition"].agg(" → ".join).value_counts()
    assert len({row[1] for row in rows}) == len(rows) == 6
    assert {row[1]: int(row[-1]) for row in rows if row[-1] != "0"} == orders.to_dict()


@pytest.mark.slow
def test_a_label_stays_text_and_two_alike_stay_two(tmp_path):
    odd = "<b>O'Neil's</b> \"own\" \\ {0} datum.x"
    conditions = [one | {"label": odd} for one in DESIGNS["ganz"].toml["conditions"]]
    results = analysed(tmp_path, DESIGNS["ganz"].with_toml(conditions=conditions), **SMALL)
    document, manuscript = build_document(results), manuscript_of(results)
    specs = {figure["id"]: figure["spec"] for figure in figures_of(document)}
    card = document["highlights"][1]["numbers"][0]["chart"]
    for spec in (card, specs["conditions-cells"], specs["agreement-true-cells"]):
        texts = ElementTree.fromstring(svg := spec_svg(spec)).findall(".//{*}text")
        drawn = "".join(part for text in texts for part in text.itertext()).replace(" ", "")
        assert all(f"{odd}({name})".replace(" ", "") in drawn for name in ("he", "phh3"))
    assert "<b>O" not in html_of(results)
    pictures = dict.fromkeys((one["id"] for one in manuscript.figures), figure_png(svg, 0.2))
    write_docx(manuscript, pictures.items(), tmp_path / "report.docx")
    schedule = docx.Document(BytesIO((tmp_path / "report.docx").read_bytes())).tables[0]
    assert [cell.text for cell in schedule.rows[1].cells] == [f"{odd} (he)", f"{odd} (phh3)", "2"]


def mrmc_files(tmp_path, design, **sizes):
    write_study(tmp_path / "study", design, **sizes)
    truth = pd.read_csv(path := tmp_path / "study" / "truth.csv")
    truth[truth["image"] != "field-000"].to_csv(path, index=False)  # iMRMC needs a negative.
    results = analyze(read_study_data(tmp_path / "study"))
    write_mrmc_files(exported_ratings(results), tmp_path / "mrmc", "")
    key = pd.read_csv(tmp_path / "mrmc" / "key.csv").set_index(["kind", "number"])["name"]
    lines = (tmp_path / "mrmc" / "study.imrmc").read_text().split("BEGIN DATA:")[1].split()
    scores = {
        (key["reader", int(reader)], key["case", int(case)], key["modality", int(mode)]): int(score)
        for reader, case, mode, score in (line.split(",") for line in lines if "truth" not in line)
    }
    return results, scores


@pytest.mark.parametrize(
    ("design", "is_crossed"),
    [(DESIGNS["tabata"], True), (CELLS_ONLY.with_toml(cases_per_reader=3), False)],
)
@pytest.mark.slow
def test_imrmc_has_each_reading_with_marks_and_no_other(tmp_path, design, is_crossed):
    results, scores = mrmc_files(tmp_path, design, readers=2, images=6)
    read, marks = (pd.read_csv(tmp_path / "study" / f"{n}.csv") for n in ("readings", "marks"))
    counts = marks.groupby(["reader", "stage", "image"]).size()
    assert scores == {
        (row.reader, row.image, row.condition): counts.get((row.reader, row.stage, row.image), 0)
        for row in read[read["condition"] != "glass"].itertuples()
    }
    assert (tmp_path / "mrmc" / "rjafroc.xlsx").exists() == is_crossed
    files = {f"{name}.csv" for name in data_tables(results)} | {""}
    tables = [table for part in build_document(results)["sections"] for table in part["tables"]]
    assert {table["file"] for table in tables} <= files
