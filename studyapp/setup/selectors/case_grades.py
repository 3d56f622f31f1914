"""A study's cases as its [count] will meet them: their areas, and the grades of the truth."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from studyapp.domain.densest_areas import densest_areas
from studyapp.domain.grading import Grading
from studyapp.domain.orientation import Point
from studyapp.domain.wording import counted, first_few
from studyapp.models import Image, Study
from studyapp.studies.selectors.hot_spots import middle_area
from studyapp.truth.selectors.scores import scoring_truth

# With fewer, the intervals of accuracy and κ are unreliable.
FEWEST_CASES_A_GRADE = 5


class CaseGrade(NamedTuple):
    case: str
    area_mm2: float
    too_little_area: bool
    # These three are None without a truth, and the grade without cut-offs too.
    true_count: int | None
    scaled: float | None
    grade: str | None


class GradeSize(NamedTuple):
    grade: str
    band: str
    cases: int


@dataclass(frozen=True)
class CaseGrades:
    grading: Grading
    cases: list[CaseGrade]

    @property
    def sizes(self) -> list[GradeSize]:
        """How many cases the truth puts in each grade. Empty if no case has a true grade."""
        cases = Counter(case.grade for case in self.cases if case.grade)
        bands = zip(self.grading.grades, self.grading.bands, strict=True)
        return [GradeSize(grade, band, cases[grade]) for grade, band in bands] if cases else []

    def warnings(self) -> Iterator[str]:
        if small := [case for case in self.cases if case.too_little_area]:
            listed = first_few((f"{case.case} ({case.area_mm2:.3g} mm²)" for case in small), 3)
            yield (
                f"Less than the prescribed {self.grading.prescribed_area_mm2:g} mm² is read in "
                f"{counted(len(small), 'case')}: {listed}. Each cell then weighs more, so one more "
                "or less can change the grade. Add images of those cases."
            )
        if few := [size for size in self.sizes if size.cases < FEWEST_CASES_A_GRADE]:
            listed = ", ".join(f"“{size.grade}” has {size.cases}" for size in few)
            yield (
                f"By the truth, a grade has fewer than {FEWEST_CASES_A_GRADE} cases ({listed}), so "
                "accuracy and agreement will say little about it."
            )


def _counted(image: Image, truth: list[Point]) -> tuple[int, float]:
    """The true count and its mm². Where an area is placed, they are those of the densest."""
    if (area := middle_area(image)) is None:
        return len(truth), image.area_mm2
    densest = densest_areas(truth, area, (image.width, image.height))
    return densest[0].points if densest else 0, round(area.mm2(image.mpp), 9)


def case_grades(study: Study, images: Iterable[Image] | None = None) -> CaseGrades:
    """`images` are the test images, if the caller has them."""
    grading = study.protocol.grading
    truth, _ = scoring_truth(study)
    areas: dict[str, float] = {}
    counts = Counter[str]()
    tests = study.images.filter(withdrawn=False, practice=False)
    for image in (
        tests.only("study", "case", "width", "height", "mpp", "extra") if images is None else images
    ):
        count, area = _counted(image, truth[image.pk])
        areas[image.case] = areas.get(image.case, 0) + area
        counts[image.case] += count
    graded, cases = grading.apply([counts[case] for case in areas], list(areas.values())), []
    for (case, area), scaled, grade, too_little in zip(
        areas.items(), *(column.tolist() for column in graded), strict=True
    ):
        true = counts[case], scaled, grading.grades[int(grade)] if grading.cut_offs else None
        known = true if study.has_truth else (None, None, None)
        cases.append(CaseGrade(case, area, too_little, *known))
    return CaseGrades(grading, cases)
