"""Giving many images their cases, pixel sizes and glass labels at once, from a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from studyapp.domain.errors import InputError
from studyapp.formats.study.folder import WHOLE_SLIDE, ImageRow, read_images
from studyapp.models import Image, Material, Study
from studyapp.setup.services.draft_images import MAX_LABEL, check_new_cases, images_update
from studyapp.setup.services.materials import picture_size_give, slide_describe
from studyapp.studies.services.draft_guard import require_draft


@dataclass(frozen=True)
class Applied:
    matched: int
    not_listed: list[str]
    rows_unused: int


def image_table_apply(*, study: Study, table: Path) -> Applied:
    """Checks every row, then applies the table. An empty cell changes nothing."""
    require_draft(study)
    rows = read_images(table, tidy=True)
    things: list[Material | Image] = [*study.materials.all(), *study.images.all()]
    pairs = _paired(table, rows, things)
    if not pairs:
        raise InputError(
            f'{table}: no row names an image of this study. The first says "{rows[0].name}".'
        )
    if not any(row.mpp or row.extra or row.case != row.name for _, row in pairs):
        raise InputError(
            f'{table}: it gives no case or pixel size. Add a "case", "mpp" or "glass" column.'
        )
    for thing, row in pairs:
        _check_row(table, thing, row)
    check_new_cases(study, {thing: row.case for thing, row in pairs if row.case != row.name})
    listed = {thing for thing, _ in pairs}
    slides = {thing.name for thing in listed if isinstance(thing, Material)}
    others = [
        t for t in things if t not in listed and getattr(t, "extra", {}).get("slide") not in slides
    ]
    for thing, row in pairs:
        _apply(thing, row)
    return Applied(
        len(pairs), [t.name for t in others], len(rows) - len({r.line for _, r in pairs})
    )


def _spellings(name: str) -> tuple[str, str, str]:
    """A name as it is, in lower case without its folder, and also without its suffix."""
    path = PureWindowsPath(name.casefold())
    return name, path.name, path.stem


def _paired(
    table: Path, rows: Sequence[ImageRow], things: Sequence[Material | Image]
) -> list[tuple[Material | Image, ImageRow]]:
    exact = {row.name: [row] for row in rows}
    loose: defaultdict[str, list[ImageRow]] = defaultdict(list)
    for row in rows:
        loose[_spellings(row.name)[1]].append(row)
    pairs = []
    for thing in things:
        name, file, stem = _spellings(thing.name)
        found = exact.get(name) or loose[file] or loose[stem]
        if len(found) > 1:
            raise InputError(
                f'{table}: rows {found[0].line} and {found[1].line} could both be "{thing}". '
                "Delete one."
            )
        pairs += [(thing, row) for row in found]
    return pairs


def _check_row(table: Path, thing: Material | Image, row: ImageRow) -> None:
    if (row.width or thing.width, row.height or thing.height) != (thing.width, thing.height):
        raise InputError(
            f'{table}, row {row.line}: "{thing}" is {thing.width} × {thing.height} px, not '
            f"{row.width} × {row.height}. Check that the row is for this file."
        )
    if len(row.case) > MAX_LABEL:
        raise InputError(
            f"{table}, row {row.line}: the case is over {MAX_LABEL} characters. Shorten it."
        )


def _apply(thing: Material | Image, row: ImageRow) -> None:
    thing.refresh_from_db()  # A region has already been given its slide's row.
    case = thing.case if row.case == row.name else row.case
    extra = {column: text for column, text in row.extra.items() if text and column != WHOLE_SLIDE}
    if isinstance(thing, Image):
        # What was recorded when a region was cut is not the table's to change.
        cut_here = "picked_by" in thing.extra
        thing.case, thing.mpp = case, row.mpp or thing.mpp
        thing.extra = extra | thing.extra if cut_here else thing.extra | extra
        images_update(study=thing.study, images=[thing], fields=["case", "mpp", "extra"])
    elif row.mpp and not thing.is_slide:
        picture_size_give(picture=thing, mpp=row.mpp, case=case, extra=extra)
    else:
        slide_describe(slide=thing, case=case, mpp=row.mpp or thing.mpp)
