"""A figure's specification as SVG, PNG and PDF.

Run as a program, it draws one figure for each line of its input. It imports nothing of the
project, so that it starts quickly.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

VEGA_LITE = "6.4"
PNG_SCALE = 5  # a half-width figure is then 1,600 px wide: over 450 dpi in one column
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SEE_THROUGH = re.compile(r'(<(?:path|line) [^>]*) opacity=("0\.\d+"/>)')


def printable(text: str) -> str:
    """With a space for each character that XML, and so an SVG or a Word file, cannot hold."""
    return _NOT_IN_XML.sub(" ", text)


def spec_svg(spec: dict[str, Any]) -> str:
    import vl_convert  # Late, here and below: it is large, and the web process seldom draws.

    # A control character in a label raises no error there: it aborts the whole process.
    spec = _cleaned(spec)
    # A picture in a report is read as a whole, and a label on each mark would double its size.
    spec["config"] = spec.get("config", {}) | {"aria": False}
    svg = vl_convert.vegalite_to_svg(spec, vl_version=VEGA_LITE, allowed_base_urls=[])
    return _SEE_THROUGH.sub(_without_a_layer, svg)


def _cleaned(part: Any) -> Any:
    """A specification, with every text in it printable."""
    if isinstance(part, dict):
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
    import vl_convert

    return vl_convert.svg_to_png(svg, ppi=72 * scale)


def figure_pdf(svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_pdf(svg)


def paint(spec: dict[str, Any], stem: str, scale: float) -> None:
    """Writes the three files whose paths start so."""
    svg = spec_svg(spec)
    Path(f"{stem}.svg").write_text(svg, encoding="utf-8")
    Path(f"{stem}.pdf").write_bytes(figure_pdf(svg))
    Path(f"{stem}.png").write_bytes(figure_png(svg, scale))


def _serve() -> None:
    # The library takes half a second over its first figure, which nobody is waiting for yet.
    x = {"field": "x", "type": "quantitative"}
    figure_png(spec_svg({"data": {"values": [{"x": 1}]}, "mark": "bar", "encoding": {"x": x}}), 1)
    for line in sys.stdin:
        paint(*json.loads(line))
        print(flush=True)


if __name__ == "__main__":
    _serve()
