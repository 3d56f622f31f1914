"""The analysis of counting areas, with few and with very many true cells and proposals a slide.

Run from the project's root: python -m benchmarks.analysis_slides
Times are CPU seconds, without drawing the figures.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.analysis_loops import timed
from benchmarks.memory import peak_mb
from studyapp.analysis.results import analyze
from studyapp.formats.study_data import read_study_data
from tests.analysis.slide_studies import simulate_slides


def measure(cells: int) -> None:
    with TemporaryDirectory() as scratch:
        folder = simulate_slides(Path(scratch), readers=8, slides=4, cells=cells)
        reading, data = timed(lambda: read_study_data(folder))
    analysing, _ = timed(lambda: analyze(data))
    print(
        f"{cells:,} true cells and as many proposals a slide, {len(data.marks):,} marks in all: "
        f"read in {reading:.1f} s, analysed in {analysing:.1f} s, {peak_mb():.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    for number in (2000, 20_000):
        measure(number)
