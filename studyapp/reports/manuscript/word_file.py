"""A manuscript as a Word file, with headings, captions, references and tables that Word knows."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import docx
from docx.document import Document
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.shape import CT_Inline
from docx.shared import Emu, Mm
from docx.text.paragraph import Paragraph as WordParagraph
from PIL import Image

from studyapp.reports.manuscript.blocks import Exhibit, Gap, Heading, Manuscript, Reference
from studyapp.reports.manuscript.lighter_pictures import MOST_BYTES, within
from studyapp.reports.manuscript.plate import PLATE, PLATE_SCALE
from studyapp.reports.manuscript.word_styles import TEXT_WIDTH, styled_document
from studyapp.reports.rendering import PNG_SCALE, printable
from studyapp.reports.tables.table import Table

_STYLES = {
    **{"body": "Normal", "headline": "Finding", "caution": "Caution"},
    **{"item": "List Bullet", "small": "Note"},
}
# A figure's pixel on paper, which makes its 11 px labels 8.7 points; and the tallest figure.
_PIXEL, _TALLEST = Mm(0.28), Mm(205)
# A table up to this long is kept on one page.
_SHORT_TABLE = 25
# At 8 points: a letter's width, a cell's margins, and the most letters that never wrap.
_LETTER, _MARGINS, _UNBROKEN = Mm(1.6), Mm(2.6), 14
# A narrow table is not pulled across the whole page.
_MOST_STRETCH = 1.4


def write_docx(manuscript: Manuscript, pngs: Iterable[tuple[str, bytes]], path: Path) -> None:
    """`pngs` has each figure's id and picture, in any order. They are asked for after the text."""
    document = styled_document()
    about = document.core_properties
    about.title, about.author, about.comments = printable(manuscript.title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    _add_paragraph(document, "Title", manuscript.title)
    summary = ". ".join([manuscript.summary, *manuscript.notices])
    _add_paragraph(document, "Subtitle", summary)
    footer = document.sections[0].footer.paragraphs[0]
    footer.add_run(printable("".join(f"{notice}. " for notice in manuscript.notices) + "Page "))
    _add_field(footer, "PAGE", "1")
    exhibits = [block for block in manuscript.blocks if isinstance(block, Exhibit)]
    bookmarks = {one.reference.anchor: number for number, one in enumerate(exhibits, 1)}
    places = {}
    for block in manuscript.blocks:
        if isinstance(block, Heading):
            heading = _add_paragraph(document, f"Heading {block.level}", block.text)
            heading.paragraph_format.page_break_before = block.id == "supplement" or None
        elif not isinstance(block, Exhibit):
            paragraph = _add_paragraph(document, _STYLES[block.style])
            for run in block.runs:
                if isinstance(run, Reference):
                    _add_field(
                        paragraph, f"REF _Ref{bookmarks[run.anchor]} \\h \\* CHARFORMAT", run
                    )
                else:
                    _add_text(paragraph, run)
        elif block.figure:
            places[block.figure["id"]] = _add_paragraph(document, "Figure"), block.figure["title"]
            _add_caption(document, block, bookmarks[block.reference.anchor])
        elif block.table:
            caption = _add_caption(document, block, bookmarks[block.reference.anchor])
            caption.paragraph_format.keep_with_next = True
            _add_table(document, block.table)
            _add_paragraph(document, "Note", ". ".join(manuscript.notices))
    _add_paragraph(document, "Note", manuscript.colophon)
    _add_pictures(places, {key: png for key, png in pngs if key in places})
    document.save(str(path))


def with_caution(content: bytes, text: str) -> bytes:
    """A finished Word file, with a caution above its title."""
    document, out = docx.Document(BytesIO(content)), BytesIO()
    _set_style(document.paragraphs[0].insert_paragraph_before(printable(text)), _STYLES["caution"])
    document.save(out)
    return out.getvalue()


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): text for name, text in attributes.items()})


def _set_style(paragraph: WordParagraph, name: str) -> None:
    """By its id. The library's search by name would take most of the time that the file takes."""
    paragraph._p.style = name.replace(" ", "")


def _add_paragraph(document: Document, style: str, text: str = "") -> WordParagraph:
    _set_style(paragraph := document.add_paragraph(printable(text)), style)
    return paragraph


def _add_text(paragraph: WordParagraph, text: str) -> None:
    run = paragraph.add_run(printable(text))
    if isinstance(text, Gap):
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW


def _add_field(paragraph: WordParagraph, code: str, shown: str, *, bold: bool = False) -> None:
    """Something that Word keeps up to date, with its value for now."""

    def add_mark(kind: str) -> None:
        paragraph.add_run()._r.append(_element("fldChar", fldCharType=kind))

    add_mark("begin")
    paragraph.add_run()._r.append(instruction := _element("instrText"))
    instruction.text = code
    add_mark("separate")
    paragraph.add_run(shown).bold = bold or None
    add_mark("end")


def _add_caption(document: Document, exhibit: Exhibit, bookmark: int) -> WordParagraph:
    caption = _add_paragraph(document, "Caption")
    caption._p.append(_element("bookmarkStart", id=str(bookmark), name=f"_Ref{bookmark}"))
    caption.add_run(exhibit.prefix).bold = True
    sequence = exhibit.prefix.replace(" ", "")
    _add_field(caption, f"SEQ {sequence} \\* ARABIC", str(exhibit.number), bold=True)
    caption._p.append(_element("bookmarkEnd", id=str(bookmark)))
    caption.add_run(printable(f". {exhibit.content['title']}.")).bold = True
    caption.add_run(printable(f" {exhibit.content['caption']}"))
    return caption


def _add_pictures(places: Mapping[str, tuple[WordParagraph, str]], pngs: dict[str, bytes]) -> None:
    """`places` has each figure's empty paragraph and its title."""
    contents = pngs | ({PLATE: _as_jpeg(pngs[PLATE])} if PLATE in pngs else {})
    for number, (key, content) in enumerate(within(MOST_BYTES, contents, pngs).items(), 1):
        (paragraph, title), scale = places[key], PLATE_SCALE if key == PLATE else PNG_SCALE
        with Image.open(BytesIO(pngs[key])) as picture:
            width, height = (side / scale * _PIXEL for side in picture.size)
        shrink = min(1, TEXT_WIDTH / width, _TALLEST / height)
        # `add_picture` would search the whole document for a free number, for each.
        link, image = paragraph.part.get_or_add_image(BytesIO(content))
        size = Emu(round(width * shrink)), Emu(round(height * shrink))
        shape = CT_Inline.new_pic_inline(number, link, image.filename, *size)
        shape.docPr.set("descr", printable(title))
        paragraph.add_run()._r.add_drawing(shape)


def _as_jpeg(png: bytes) -> bytes:
    """As PNG, a photograph is ten times the size."""
    with Image.open(BytesIO(png)) as picture:
        picture.convert("RGB").save(content := BytesIO(), "JPEG", quality=92, subsampling=0)
    return content.getvalue()


def _column_widths(table: Table) -> list[int]:
    """Each gets its longest word, and what is left goes to those whose lines would wrap."""
    least, most = [], []
    for heading, *cells in zip(table["columns"], *table["rows"], strict=True):
        words = [len(word) for text in (heading, *cells) for word in text.split()]
        least.append(_MARGINS + _LETTER * min(max(words, default=1) + 1, _UNBROKEN))
        most.append(max(least[-1], _MARGINS + _LETTER * min(max(map(len, cells)), 70)))
    wanted, left = sum(most) - sum(least), TEXT_WIDTH - sum(least)
    share = min(max(left, 0) / wanted, 1) if wanted else 0
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    stretch = min(TEXT_WIDTH / sum(widths), _MOST_STRETCH)
    return [round(width * stretch) for width in widths]


def _add_table(document: Document, table: Table) -> None:
    made = document.add_table(1, len(table["columns"]), "Journal Table")
    made.autofit = False
    pattern = made.rows[0]._tr
    for number, (cell, width) in enumerate(
        zip(made.rows[0].cells, _column_widths(table), strict=True)
    ):
        made.columns[number].width = cell.width = Emu(width)
        _set_style(cell.paragraphs[0], "Table Text" if number < table["labels"] else "Table Number")
    pattern.get_or_add_trPr().append(_element("cantSplit"))
    rows = [table["columns"], *table["rows"]]
    for element in pattern.iter(qn("w:p")):
        WordParagraph(element, made).add_run(" ")
    staying = deepcopy(pattern)
    for element in staying.iter(qn("w:p")):
        WordParagraph(element, made).paragraph_format.keep_with_next = True
    # Rows are copies, since the library takes far longer to find a cell and add its text.
    for number, texts in enumerate(rows):
        stays = not number or len(rows) <= _SHORT_TABLE
        pattern.addprevious(row := deepcopy(staying if stays else pattern))
        if not number:
            row.get_or_add_trPr().append(_element("tblHeader"))
        for element, text in zip(list(row.iter(qn("w:t"))), texts, strict=True):
            element.text = printable(text)
            if isinstance(text, Gap):
                element.getparent().get_or_add_rPr().highlight_val = WD_COLOR_INDEX.YELLOW
    pattern.getparent().remove(pattern)
