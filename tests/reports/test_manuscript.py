"""The manuscript says what a folder records of its study, and leaves a gap for the rest."""

import json
from dataclasses import replace
from io import BytesIO

import docx
import pytest
import tomli_w
from PIL import Image

from studyapp.analysis.results import analyze
from studyapp.domain.about import About
from studyapp.formats.study_data import read_study_data
from studyapp.reports.manuscript.blocks import (
    Exhibit,
    Heading,
    Paragraph,
    Reference,
    gaps_in,
    part_of,
    plain_text,
)
from studyapp.reports.manuscript.html_page import manuscript_html
from studyapp.reports.manuscript.sample_tables import case_flow
from studyapp.reports.manuscript.word_file import write_docx
from studyapp.reports.rendering import figure_png, figure_svg
from tests.analysis.folders import write_folder
from tests.reports.manuscripts import manuscript_of

# The days of March on which each reader finished images a and b, in stage 1 and in stage 2.
DAYS = {"P": (1, 2, 16, 17), "Q": (1, 1, 21, 28), "R": (3, 1, 20, 19)}
PROTOCOL = {
    "title": "Ours",
    "stages": [{"feedback": "after_stage"}, {"ai": True, "wash_out_days": 14}],
    "ai": {},
}
AMENDMENTS = (
    "made_at,kind,subject,reason 2026-03-02T10:00,withdraw_image,x,blurred "
    "2026-03-02T10:00,withdraw_image,y,blurred"
)


def study(folder, *, ours=True):
    """An export of three readers. If not `ours`, it is of a study that was only imported."""
    keys = [(1, "a"), (1, "b"), (2, "a"), (2, "b")]
    readings = [
        f"{reader},{stage},{image},{3 + (image == 'b')},2026-03-{day:02}T09:00:00+00:00"
        for reader, days in DAYS.items()
        for (stage, image), day in zip(keys, days, strict=True)
    ]
    write_folder(
        folder,
        images="image,case,width,height,mpp,scanner a,A,2000,1000,0.5,S1 b,A,1000,1000,0.5,S1 "
        "c,C,1000,1000,0.5,S2",
        truth="image,x,y a,100,100 b,100,100",
        ai="image,x,y a,100,100",
        marks="reader,stage,image,x,y P,1,a,100,100 Q,2,a,100,100",
        readings=" ".join(["reader,stage,image,position,completed_at", *readings]),
        readers="reader,experience,years,consented_at P,Resident,2,1 Q,resident,4,1 R,Other,30,1",
        toml=tomli_w.dumps(PROTOCOL),
        **({"displays": "reader", "amendments": AMENDMENTS} if ours else {}),
    )
    (folder / "export.json").write_text(json.dumps({"protocol_hash": "abc"}))
    return analyze(read_study_data(folder))


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return study(tmp_path_factory.mktemp("ours"))


@pytest.fixture(scope="module")
def manuscript(ours):
    return manuscript_of(ours)


def said(manuscript, heading):
    return plain_text(part_of(manuscript.blocks, heading))


def table_of(manuscript, key):
    exhibits = (block for block in manuscript.blocks if isinstance(block, Exhibit))
    return next(one.table["rows"] for one in exhibits if one.content["id"] == key)


def with_settings(results, **changes):
    data = results.data
    return replace(results, data=replace(data, settings=replace(data.settings, **changes)))


def test_the_wash_out_is_given_as_planned_and_as_it_was(manuscript):
    """From the last image of stage 1 to the first of stage 2: 14, 20 and 16 days."""
    text = said(manuscript, "methods-wash-out")
    assert "at least 14 days" in text and "a median of 16 days (range 14 to 20)" in text


def test_a_study_that_was_run_here_is_described_from_its_protocol(manuscript):
    text = said(manuscript, "methods")
    for fact in (
        "Scanner: S1 (2 images).",
        "from 2026-03-01 to 2026-03-28",
        "a report with the truth on the test images",
        "Image withdrawn: x, y. Reason: blurred.",
        "consented online",
    ):
        assert fact in text
    assert "not amended" not in text


def test_nothing_is_claimed_of_how_another_tool_ran_its_study(tmp_path):
    manuscript = manuscript_of(study(tmp_path, ours=False))
    text = said(manuscript, "methods")
    for claim in ("in Metaphase", "frozen", "not amended", "consented online", "no reader another"):
        assert claim not in text
    assert "[Authors: say whether readers worked independently" in text


def test_the_tables_and_the_flow_count_readers_and_cases(ours, manuscript):
    assert case_flow(ours) == [
        ("Test images", 5),
        ("Left out: withdrawn, blurred", 2),
        ("Left out: no reading to analyse", 1),
        ("Analysed", 2),
    ]
    cases, readers = (dict(table_of(manuscript, f"sample-{key}")) for key in ("cases", "readers"))
    assert (cases["Cases"], cases["Area of a case, mm²"]) == ("1", "0.75")
    assert readers["Experience: Resident"] == "2 (67%)"
    assert readers["Years of experience"] == "4 (2 to 30)"
    assert "12 readings of 2 images (1 case) by 3 readers" in said(manuscript, "results-flow")


def test_the_researchers_words_close_gaps_and_the_checklist_follows(ours, manuscript):
    about = About(**{name: f"Our {name}" for name in About.model_fields})
    filled = manuscript_of(with_settings(ours, about=about))
    for name in About.model_fields:
        assert f"Our {name}." in said(filled, "methods")
    before, after = (len(list(gaps_in(one.blocks))) for one in (manuscript, filled))
    assert before - after == len(About.model_fields) - 1  # images.csv had named the scanner.
    assert [table_of(one, "grras")[5][3] for one in (manuscript, filled)] == ["1 gap", "No gap"]
    assert [row[0] for row in table_of(filled, "grras")] == [str(n) for n in range(1, 16)]
    assert "Nowhere yet" not in [row[2] for row in table_of(filled, "grras")]


def test_the_main_text_cites_its_few_figures_and_the_supplement_has_the_rest(results):
    blocks = manuscript_of(results).blocks
    exhibits = [block for block in blocks if isinstance(block, Exhibit)]
    runs = [run for block in blocks if isinstance(block, Paragraph) for run in block.runs]
    main = [one for one in exhibits if not one.in_supplement]
    assert {one.reference for one in main} <= {run for run in runs if isinstance(run, Reference)}
    assert 4 <= sum(bool(one.figure) for one in main) <= 6 < len(exhibits) - len(main)
    anchors = [one.reference.anchor for one in exhibits]
    anchors += [block.id for block in blocks if isinstance(block, Heading)]
    assert len(set(anchors)) == len(anchors)


def test_word_gets_the_same_text_with_styles_captions_and_tables(ours, tmp_path):
    odd = "<b>&amp;\x01{ PAGE }\x0b\ufffe"
    changed = with_settings(ours, title=odd * 30, notice=odd, about=About(ethics=odd))
    manuscript, png = manuscript_of(changed), BytesIO()
    Image.new("RGB", (5000, 1000)).save(png, "PNG")
    pictures = {figure["id"]: png.getvalue() for figure in manuscript.figures}
    write_docx(manuscript, pictures.items(), tmp_path / "report.docx")

    word = docx.Document(tmp_path / "report.docx")
    by_style = {}
    for one in word.paragraphs:
        by_style.setdefault(one._p.style, []).append(one.text)
    assert by_style["Heading1"][:4] == ["Summary", "Introduction", "Methods", "Results"]
    assert by_style["Caption"][0].startswith("Figure 1. Flow of readers and cases.")
    assert "<b>&amp; { PAGE }  ." in " ".join(by_style["Normal"])
    assert set(by_style) <= {style.style_id for style in word.styles}
    marked = [run.text for one in word.paragraphs for run in one.runs if run.font.highlight_color]
    assert marked == list(gaps_in(manuscript.blocks))
    rows = [[cell.text for cell in row.cells] for row in word.tables[0].rows]
    assert rows[1:] == table_of(manuscript, "sample-readers")
    assert [round(shape.width.mm) for shape in word.inline_shapes] == [170] * len(pictures)

    html = manuscript_html(manuscript, dict.fromkeys(pictures, ""))
    assert "&lt;b&gt;&amp;amp; { PAGE }" in html and html.count("<mark>[") == len(marked)
    assert figure_png(figure_svg(manuscript.figures[0]), 1)


def test_a_study_of_answers_has_no_word_on_cells_and_states_its_cut_off_and_margin(tmp_path):
    answers = [
        f"{reader},{condition},i{image},count,{(image * 5 + reader * shift) % 11}"
        for reader in range(5)
        for condition, shift in (("unaided", 2), ("aided", 1))
        for image in range(20)
    ]
    write_folder(
        tmp_path,
        images=" ".join(["image,case", *(f"i{n},c{n}" for n in range(20))]),
        answers=" ".join(["reader,condition,image,question,value", *answers]),
        case_truth=" ".join(["image,question,value", *(f"i{n},count,{n}" for n in range(20))]),
        toml='[count]\ncut_offs = ["> 5"]\n[primary]\nendpoint = "grade.accuracy"\nmargin = 0.05',
    )
    manuscript = manuscript_of(analyze(read_study_data(tmp_path)))
    text = said(manuscript, "methods")
    for fact in ("1: ≤ 5; 2: > 5", "not scaled", "ln(1 + count)", "the margin, −5.0 points"):
        assert fact in text
    for untrue in ("ark", "cell", "Krippendorff", "weight of advice", "two-sided", "The order was"):
        assert untrue not in text
    assert dict(table_of(manuscript, "sample-cases"))["Cases whose true grade is 2"] == "14 (70%)"
    shown = [b for b in part_of(manuscript.blocks, "answer-primary") if isinstance(b, Exhibit)]
    assert {"confusion-grade", "outcomes-measures-grade"} <= {one.content["id"] for one in shown}
