"""The paper-sized analysis against plain loops with the same results, and on ten times the images.

Run from the project's root: python -m benchmarks.analysis_loops
Times are CPU seconds, so that other work on the machine hardly moves them.
"""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.memory import peak_mb
from studyapp.analysis.matching.cell_map import map_cells
from studyapp.analysis.measures.ai_advice import advice_in
from studyapp.analysis.measures.reliance_rair_rsr import EVENT_KINDS
from studyapp.analysis.results import Results, analyze
from studyapp.analysis.voting.scores_by_group_size import vote_groups
from studyapp.formats.study_data import read_study_data
from tests.analysis.folders import simulate_folder
from tests.analysis.reference import PlainStudy


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def plain_loops(results: Results) -> int:
    """Votes every run again, in both stages, and checks the product's numbers against its own."""
    plain, rule = PlainStudy(results.data), results.method.rule
    before, after = (rows for _, rows in results.runs.groupby("condition", sort=False))
    for pair in zip(before.itertuples(), after.itertuples(), strict=True):
        counts = plain.count_group(pair[0].readers.split(), rule)
        for number, run in enumerate(pair):
            tp, fp, found, fn = (counts[f"{name}{number}"] for name in ("tp", "fp", "found", "fn"))
            np.testing.assert_allclose(
                [run.precision, run.recall], [tp / (tp + fp), found / (found + fn)]
            )
    for run in results.reliance_runs.to_dict("records"):
        counts = plain.count_group(run["readers"].split(), rule)
        np.testing.assert_equal(
            [run[row] for row in EVENT_KINDS], [counts[row] for row in EVENT_KINDS]
        )
    return len(before) + len(results.reliance_runs)


def voting_alone(results: Results) -> None:
    """The part of the analysis that the plain loops repeat, with its intervals besides."""
    data, panel = results.data, results.design.main
    sets = [one.readings for one in panel.sets]
    cell_map = map_cells(data, sets, advice_in(data, sets[1]).shown)
    sizes = range(1, len(panel.readers) + 1, 2)
    vote_groups(cell_map, data.case_of_image, results.method, panel.readers, results.pools, sizes)


def from_files(folder: Path, method: str) -> tuple[float, float]:
    """Seconds, and the peak memory of this process in MB."""
    seconds, _ = timed(lambda: analyze(read_study_data(folder), method=method))
    return seconds, peak_mb()


def main() -> None:
    with TemporaryDirectory() as scratch:
        paper = simulate_folder(Path(scratch, "paper"))
        tenfold = simulate_folder(Path(scratch, "tenfold"), images=480, cases=190, mitoses=880)
        for method in ("published", "recommended"):
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
                (small, _), (large, memory) = process.map(
                    from_files, (paper, tenfold), [method] * 2
                )
            print(
                f"{method}, from the files: {small:.1f} s; ten times the images: {large:.1f} s "
                f"({large / small:.1f}×), {memory:.0f} MB",
                flush=True,
            )
        data = read_study_data(paper)
        fast, results = timed(lambda: analyze(data, method="published"), repeats=2)
        voting, _ = timed(lambda: voting_alone(results), repeats=2)
        slow, groups = timed(lambda: plain_loops(results))
        print(
            f"{groups} groups in both stages, with the same numbers: plain loops {slow:.1f} s; "
            f"the same work here {voting:.2f} s ({slow / voting:.0f}× faster); "
            f"the whole analysis {fast:.2f} s ({slow / fast:.0f}×)"
        )


if __name__ == "__main__":
    main()
