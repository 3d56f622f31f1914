"""An analysis: its answers, tables and figures, as a notebook shows them."""

from collections.abc import Mapping
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from metaphase.named import Named
from studyapp.analysis.results import Results
from studyapp.domain.errors import InputError
from studyapp.reports import write_results
from studyapp.reports.csv_tables import data_tables
from studyapp.reports.document import build_document, summary_lines
from studyapp.reports.figures import vega
from studyapp.reports.rendering import figure_pdf, figure_png, figure_svg, figures_of


class Figure:
    """One of the report's figures. `spec` is its Vega-Lite specification, with its data."""

    def __init__(self, figure: vega.Figure) -> None:
        self._figure = figure
        self.title, self.caption, self.spec = figure["title"], figure["caption"], figure["spec"]

    def svg(self) -> str:
        return figure_svg(self._figure)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes SVG, PNG or PDF, as the name ends."""
        file = Path(path)
        kinds: dict[str, Any] = {".svg": str.encode, ".png": figure_png, ".pdf": figure_pdf}
        if (convert := kinds.get(file.suffix.lower())) is None:
            raise InputError(f"{file}: end its name in .svg, .png or .pdf.")
        file.write_bytes(convert(self.svg()))

    def __repr__(self) -> str:
        return f"{self.title}. {self.caption}"

    def _repr_mimebundle_(self, **wishes: object) -> dict[str, str]:
        return {"image/svg+xml": self.svg(), "text/plain": repr(self)}


class Analysis:
    """Get one from `Study.analyze`. Shown, it is the report's answers with their cautions."""

    def __init__(self, results: Results, pixel_files: Mapping[str, Path], source: object) -> None:
        # A downloaded study's files last only as long as it does.
        self._results, self._pixel_files, self._source = results, pixel_files, source
        self._document = build_document(results, pixel_files)
        tables = data_tables(results)
        figures = {figure["id"]: Figure(figure) for figure in figures_of(self._document)}
        # Copies, so that nothing done to a table can change the report that `save` writes.
        self.tables: Mapping[str, pd.DataFrame] = Named("table", tables, lambda n: tables[n].copy())
        self.figures: Mapping[str, Figure] = Named("figure", figures, figures.__getitem__)

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the report, its figures and its tables, as `metaphase analyze` does."""
        write_results(self._results, Path(folder), pixel_files=self._pixel_files)

    def __repr__(self) -> str:
        return "\n".join([self._document["title"], *summary_lines(self._document)])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in summary_lines(self._document))
        return f"<h3>{escape(self._document['title'])}</h3>{lines}"
