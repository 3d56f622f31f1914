"""A manuscript as one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from studyapp.reports.manuscript.blocks import Gap, Heading, Manuscript, Paragraph, Reference
from studyapp.reports.rendering import printable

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


def manuscript_html(manuscript: Manuscript, svgs: Mapping[str, str]) -> str:
    pictures = {key: b64encode(svg.encode()).decode() for key, svg in svgs.items()}
    template = _TEMPLATES.get_template("report.html")
    return printable(template.render(**vars(manuscript), pictures=pictures))
