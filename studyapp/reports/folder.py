"""The whole output of an analysis, as one folder."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from studyapp.analysis.results import Progress, Results
from studyapp.cores import SpareCores
from studyapp.domain.errors import InputError
from studyapp.formats.files.checksums import files_in
from studyapp.formats.files.output_folder import replace_output
from studyapp.formats.tables.workbook import write_workbook
from studyapp.formats.tables.writer import csv_block, csv_lines
from studyapp.reports.csv_tables import data_tables
from studyapp.reports.document import Document, build_document
from studyapp.reports.figures.vega import Figure
from studyapp.reports.manuscript.blocks import Manuscript, part_of, plain_text
from studyapp.reports.manuscript.html_page import manuscript_html
from studyapp.reports.manuscript.outline import build_manuscript
from studyapp.reports.manuscript.plate import PLATE, PLATE_SCALE
from studyapp.reports.mrmc_files import exported_ratings, write_mrmc_files
from studyapp.reports.rendering import PNG_SCALE, write_figure

# Lists what was written, so that a later run can take away results that no longer apply.
MANIFEST = "analysis.json"
_ROWS_AT_ONCE = 50_000


def write_results(
    results: Results,
    out: Path | str,
    *,
    pixel_files: Mapping[str, Path] | None = None,
    progress: Progress | None = None,
    cores: SpareCores | None = None,
) -> Document:
    """Replaces an earlier analysis in `out`, and nothing else. Returns the document.

    `pixel_files` has the pictures of images, by their names, for the figures of tissue.
    The `cores` are given up afterwards, so that none writes into a draft that has gone.
    """
    (out := Path(out)).mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(dir=out, prefix=".analysis-") as draft_name,
        cores or SpareCores() as spare,
    ):
        draft = Path(draft_name)
        pictures = _Pictures(spare, draft / "figures", progress)
        document = build_document(results, pixel_files, pictures.begin)
        manuscript = build_manuscript(results, document, pixel_files)
        pictures.begin(manuscript.figures)
        notice = "; ".join(document["notices"])
        exports = spare.begin(write_mrmc_files, exported_ratings(results), draft / "mrmc", notice)
        _write_tables(results, draft)
        _write_report(document, manuscript, draft, pictures)
        exports()
        files = files_in(draft)
        manifest = {**document["provenance"], "notices": document["notices"], "files": files}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        replace_output(draft, out, earlier=_earlier_files(out), manifest=MANIFEST, what="analysis")
    return document


def _earlier_files(out: Path) -> set[str]:
    if not (out / MANIFEST).exists():
        return set()
    try:
        return set(json.loads((out / MANIFEST).read_bytes())["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{out / MANIFEST} is not from an earlier analysis. Give another folder."
        ) from error


def _write_tables(results: Results, folder: Path) -> None:
    tables = data_tables(results)
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            file.writelines(csv_lines(list(table), []))
            for start in range(0, len(table), _ROWS_AT_ONCE):
                rows = table.iloc[start : start + _ROWS_AT_ONCE]
                file.write(csv_block(rows.to_numpy(object, na_value=None).T.tolist()))
    write_workbook(folder / "tables.xlsx", tables)


class _Pictures(Mapping[str, bytes]):
    """The figures' PNG files, by id. Asking for one waits until it is drawn."""

    def __init__(self, cores: SpareCores, folder: Path, progress: Progress | None) -> None:
        folder.mkdir()
        self._cores, self._folder, self._progress = cores, folder, progress
        self._drawn: dict[str, Callable[[], None]] = {}
        self._done: set[str] = set()

    def begin(self, figures: Iterable[Figure]) -> None:
        for figure in figures:
            if (key := figure["id"]) not in self._drawn:
                scale = PLATE_SCALE if key == PLATE else PNG_SCALE
                self._drawn[key] = self._cores.begin(
                    write_figure, figure["spec"], self._folder / key, scale
                )

    def file(self, key: str, suffix: str) -> Path:
        self._drawn[key]()
        if self._progress and key not in self._done:
            self._done.add(key)
            self._progress("Drawing figures", len(self._done), len(self))
        return self._folder / f"{key}{suffix}"

    def __getitem__(self, key: str) -> bytes:
        return self.file(key, ".png").read_bytes()

    def __iter__(self) -> Iterator[str]:
        return iter(self._drawn)

    def __len__(self) -> int:
        return len(self._drawn)


def _write_report(
    document: Document, manuscript: Manuscript, folder: Path, pictures: _Pictures
) -> None:
    # Late, so that the web process and other commands do not load the library.
    from studyapp.reports.manuscript.word_file import write_docx

    write_docx(manuscript, pictures, folder / "report.docx")
    svgs = {key: pictures.file(key, ".svg").read_text(encoding="utf-8") for key in pictures}
    texts = {
        "report.html": manuscript_html(manuscript, svgs),
        "report.json": json.dumps(document, allow_nan=False),
        "methods.txt": plain_text(part_of(manuscript.blocks, "methods")[1:]),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
