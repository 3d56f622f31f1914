"""The whole output of an analysis, as one folder."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from studyapp.analysis.results import Progress, Results
from studyapp.cores import SpareCores
from studyapp.domain.errors import InputError
from studyapp.formats.files.checksums import files_in
from studyapp.formats.files.output_folder import replace_output
from studyapp.formats.tables.frames import write_frames
from studyapp.formats.tables.workbook import write_workbook
from studyapp.reports.csv_tables import data_tables
from studyapp.reports.document import Document, build_document
from studyapp.reports.figures.vega import Figure
from studyapp.reports.manuscript.blocks import Manuscript, part_of, plain_text
from studyapp.reports.manuscript.html_page import manuscript_html
from studyapp.reports.manuscript.outline import build_manuscript
from studyapp.reports.manuscript.plate import PLATE, PLATE_SCALE
from studyapp.reports.mrmc_files import exported_ratings, write_mrmc_files
from studyapp.reports.rendering import PNG_SCALE, spec_svg, write_figure

# Lists what was written, so that a later run can take away results that no longer apply.
MANIFEST = "analysis.json"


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
        document = build_document(results, pixel_files, pictures.begin_svgs)
        manuscript = build_manuscript(results, document, pixel_files)
        pictures.begin_svgs(manuscript.figures)
        pictures.begin_files()
        notice, tables = "; ".join(document["notices"]), data_tables(results)
        work = [
            spare.begin(write_workbook, draft / "tables.xlsx", tables),
            spare.begin(write_frames, tables, draft),
            spare.begin(write_mrmc_files, exported_ratings(results), draft / "mrmc", notice),
        ]
        _write_report(document, manuscript, draft, pictures)
        # Other cores start with the first of these, so this one starts with the last.
        for finish in reversed(work):
            finish()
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


class _Pictures:
    """Draws figures into a folder. Other cores make the SVGs, and any core the files."""

    def __init__(self, cores: SpareCores, folder: Path, progress: Progress | None) -> None:
        folder.mkdir()
        self._cores, self._folder, self._progress = cores, folder, progress
        self._svgs: dict[str, Callable[[], str]] = {}
        self._files: dict[str, Callable[[], None]] = {}
        self.pngs: dict[str, bytes] = {}

    def begin_svgs(self, figures: Iterable[Figure]) -> None:
        for figure in figures:
            if figure["id"] not in self._svgs:
                self._svgs[figure["id"]] = self._cores.send(spec_svg, figure["spec"])

    def begin_files(self) -> None:
        """From the last, since this core will ask for them from the first."""
        for key, svg in reversed(self._svgs.items()):
            scale = PLATE_SCALE if key == PLATE else PNG_SCALE
            write = partial(write_figure, stem=self._folder / key, scale=scale)
            self._files[key] = self._cores.then(svg, write)

    def finish(self) -> Iterator[tuple[str, bytes]]:
        """Each figure's id and PNG, once its files are written."""
        for number, key in enumerate(self._svgs, 1):
            self._files[key]()
            if self._progress:
                self._progress("Drawing figures", number, len(self._svgs))
            self.pngs[key] = (self._folder / f"{key}.png").read_bytes()
            yield key, self.pngs[key]

    def svgs(self) -> dict[str, str]:
        return {key: svg() for key, svg in self._svgs.items()}


def _write_report(
    document: Document, manuscript: Manuscript, folder: Path, pictures: _Pictures
) -> None:
    # Late, so that the web process and other commands do not load the library.
    from studyapp.reports.manuscript.word_file import write_docx

    write_docx(manuscript, pictures.finish(), folder / "report.docx")
    texts = {
        "report.html": manuscript_html(manuscript, pictures.svgs(), pictures.pngs),
        "report.json": json.dumps(document, allow_nan=False),
        "methods.txt": plain_text(part_of(manuscript.blocks, "methods")[1:]),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
