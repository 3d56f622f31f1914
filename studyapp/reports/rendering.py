"""A document's figures, and each as SVG."""

from studyapp.reports.document import Document
from studyapp.reports.figures.vega import Figure
from studyapp.reports.painter import spec_svg


def figures_of(document: Document) -> list[Figure]:
    return [figure for section in document["sections"] for figure in section["figures"]]


def figure_svg(figure: Figure) -> str:
    return spec_svg(figure["spec"])
