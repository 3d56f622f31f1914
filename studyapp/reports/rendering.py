"""Figures as SVG, PNG and PDF."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyapp.reports.figures.vega import VEGA_LITE, Figure, Spec

if TYPE_CHECKING:
    from studyapp.reports.document import Document

PNG_SCALE = 5  # a half-width figure is then 1,600 px wide: over 450 dpi in one column
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SEE_THROUGH = re.compile(r'(<(?:path|line) [^>]*) opacity=("0\.\d+"/>)')


def printable(text: str) -> str:
    """With a space for each character that XML, and so an SVG or a Word file, cannot hold."""
    return _NOT_IN_XML.sub(" ", text)


def figures_of(document: "Document") -> list[Figure]:
    return [figure for section in document["sections"] for figure in section["figures"]]


def figure_svg(figure: Figure) -> str:
    return spec_svg(figure["spec"])


def spec_svg(spec: Spec) -> str:
    import vl_convert  # Late, here and below: it is large, and the web process seldom draws.

    # A control character in a label raises no error there: it aborts the whole process.
    spec = _cleaned(spec)
    # A picture in a report is read as a whole, and a label on each mark would double its size.
    spec["config"] = spec.get("config", {}) | {"aria": False}
    svg = vl_convert.vegalite_to_svg(spec, vl_version=VEGA_LITE, allowed_base_urls=[])
    return _SEE_THROUGH.sub(_without_a_layer, svg)


def _cleaned(part: Any) -> Any:
    """A specification, with every text in it printable, and no tooltips to work out in vain."""
    if isinstance(part, dict):
        if "mark" in part and "encoding" in part:
            part = part | {"encoding": part["encoding"].copy()}
            part["encoding"].pop("tooltip", None)
        return {key: _cleaned(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_cleaned(value) for value in part]
    return printable(part) if isinstance(part, str) else part


def _without_a_layer(shape: re.Match[str]) -> str:
    """`opacity` costs a layer for each shape. That of its only paint looks the same."""
    start, value = shape.groups()
    paints = [paint for paint in ("fill", "stroke") if f' {paint}="' in start]
    if len(paints) != 1 or "-opacity=" in start:
        return shape[0]
    return f"{start} {paints[0]}-opacity={value}"


def figure_png(svg: str, scale: float = PNG_SCALE) -> bytes:
    return _png_of(figure_pdf(svg), scale)


def _png_of(pdf: bytes, scale: float) -> bytes:
    """From the PDF, which takes under half the time that the SVG would."""
    from studyapp.formats.png import png_of_pdf

    return png_of_pdf(pdf, scale)


def figure_pdf(svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_pdf(svg)


def write_figure(svg: str, *, stem: Path, scale: float) -> None:
    """In all three forms, with the suffix of each after `stem`."""
    stem.with_suffix(".svg").write_text(svg, encoding="utf-8")
    stem.with_suffix(".pdf").write_bytes(pdf := figure_pdf(svg))
    stem.with_suffix(".png").write_bytes(_png_of(pdf, scale))


def warm_up() -> None:
    """The library takes half a second longer over its first SVG."""
    x = {"field": "x", "type": "quantitative"}
    spec_svg({"data": {"values": [{"x": 1}]}, "mark": "bar", "encoding": {"x": x}})
