"""A page that reads only its images' rows says what the whole study would."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from pandas.testing import assert_frame_equal

from studyapp.analysis.cell_table import cell_table
from studyapp.analysis.design import find_design
from studyapp.analysis.outcomes.analysis import design_of_answers
from studyapp.formats.study.by_image import StudyByImage
from studyapp.formats.study_data import read_study_data
from studyapp.results.selectors import excerpts, tissue
from studyapp.results.selectors.case_answers import answers_on
from tests.analysis.folders import simulate_folder
from tests.analysis.named_studies import DESIGNS, write_study
from tests.analysis.slide_studies import simulate_slides


def assert_excerpts_agree(data, folder):
    StudyByImage.write(folder, data, *excerpts.outlined(data))
    study = excerpts._opened(folder, None)
    everything = study.excerpt(list(study.outline.cases)).data
    assert everything.settings == replace(data.settings, arms=(), primary=None)
    assert (everything.areas, everything.regions) == (data.areas, data.regions)
    for name in ("readings", "marks", "readers", "images", "image_answers"):
        if len(table := getattr(data, name)):
            assert_frame_equal(getattr(everything, name).sort_index(), table.sort_index())

    design = design_of_answers(data) if data.answers_only else find_design(data)
    whole = SimpleNamespace(data=data, design=design, outline=study.outline)
    name, case = list(study.outline.cases.items())[1]
    of_case = study.excerpt([one for one, its in study.outline.cases.items() if its == case])
    assert answers_on(of_case, case) == answers_on(whole, case) != []
    if data.answers_only:
        return

    excerpt, image = study.excerpt([name]), SimpleNamespace(name=name)
    leading = tissue.analysed_ballots(excerpt, study.outline.leading)
    in_the_whole = replace(leading, readings=design.main.sets[-1].readings)
    assert tissue.group_vote(excerpt.data, image, leading, data.reader_names) == tissue.group_vote(
        data, image, in_the_whole, data.reader_names
    )
    cells = cell_table(data)
    for cell in cells[cells["image"] == name].head(3).to_dict("records"):
        found = tissue.nearest_cell(excerpt, (cell["x"], cell["y"]))
        assert found | {"ai_score": 0} == {key: cell[key] for key in found} | {"ai_score": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    "write",
    [
        lambda folder: simulate_folder(folder, readers=4, images=6, cases=3, mitoses=20, control=2),
        lambda folder: write_study(folder, DESIGNS["three"], readers=3, images=6),
        lambda folder: simulate_slides(folder, readers=3, slides=2, cells=600),
    ],
    ids=["control arm", "named conditions", "counting areas"],
)
def test_an_excerpt_agrees_with_the_whole_study(tmp_path, write):
    write(tmp_path / "study")
    assert_excerpts_agree(read_study_data(tmp_path / "study"), tmp_path / "by-image")
