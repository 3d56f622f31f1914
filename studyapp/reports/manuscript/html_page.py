"""A manuscript as one HTML file that needs nothing else."""

import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from studyapp.reports.manuscript.blocks import Gap, Heading, Manuscript, Paragraph, Reference
from studyapp.reports.manuscript.lighter_pictures import MOST_BYTES, within
from studyapp.reports.rendering import printable

_WIDTH = re.compile(r'^<svg [^>]*?width="([\d.]+)"')
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests.update(
    gap=lambda text: isinstance(text, Gap),
    reference=lambda text: isinstance(text, Reference),
    heading=lambda block: isinstance(block, Heading),
    paragraph=lambda block: isinstance(block, Paragraph),
)


def manuscript_html(
    manuscript: Manuscript, svgs: Mapping[str, str], pngs: Mapping[str, bytes] | None = None
) -> str:
    """`pngs` stand in for the largest `svgs` where those would make the file too large."""
    drawn = {one["id"]: svgs[one["id"]].encode() for one in manuscript.figures}
    pictures = {}
    # In base64, three bytes take four.
    for key, content in within(MOST_BYTES * 3 / 4, drawn, pngs or {}).items():
        is_svg = content == drawn[key]
        width = None if is_svg else _WIDTH.findall(svgs[key])[0]
        pictures[key] = "svg+xml" if is_svg else "png", b64encode(content).decode(), width
    template = _TEMPLATES.get_template("report.html")
    return printable(template.render(**vars(manuscript), pictures=pictures))
