"""A CSV or XLSX table of points or boxes: a plain one, or QuPath's, ImageJ's or Cytomine's."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from studyapp.domain.errors import InputError
from studyapp.formats.annotations.point_table import headings
from studyapp.formats.annotations.point_table.boxes import read_shapes
from studyapp.formats.annotations.point_table.columns import EXTRA, PointTable
from studyapp.formats.annotations.point_table.headings import (
    all_axes,
    columns_named,
    compact,
)
from studyapp.formats.annotations.point_table.labels import images_and_labels
from studyapp.formats.annotations.point_table.units import (
    read_unit,
    refuse_other_frames,
    refuse_places_in_tiles,
)
from studyapp.formats.annotations.shapes import MAX_ANNOTATIONS, AnnotationFile, Malformed
from studyapp.formats.annotations.unread import refuse_by_headings
from studyapp.formats.study.folder import names_a_sum
from studyapp.formats.tables import row_values
from studyapp.formats.tables.numbers import is_number, parse_number
from studyapp.formats.tables.reader import Row, Table, read_bare_numbers, read_table

_IMAGEJ_SUMMARY = {"Mean", "SD", "Min", "Max"}
# What merging shapes gives, and the brush and wand too.
_QUPATH_COMPOUNDS = {"Geometry", "Area (AWT)"}


def read_point_table(
    path: Path, *, images: Collection[str] = (), max_rows: int | None = MAX_ANNOTATIONS
) -> AnnotationFile:
    """Reads a table of points. A last row that names one of `images` is no row of totals."""
    if path.suffix.lower() != ".xlsx" and (file := _read_three_numbers(path)):
        return file
    return table_points(open_point_table(path, images=images, max_rows=max_rows))


def open_point_table(
    path: Path,
    required: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    images: Collection[str] = (),
    max_rows: int | None = None,
) -> Table:
    """Reads the rows, and names the columns of place and image x, y and image."""

    def own_names(names: Sequence[str]) -> dict[str, str]:
        found = dict.fromkeys(columns_named(names, headings.IMAGE)[:1], "image")
        if axes := all_axes(names):
            found |= {axes[0].x: "x", axes[0].y: "y"}
        else:
            refuse_by_headings(set(map(compact, names)))
        return {**found, **(aliases or {})}

    try:
        table = read_table(path, [*required, "x", "y"], aliases=own_names, max_rows=max_rows)
    except Malformed as error:
        raise InputError(f"{path}: {error}") from error
    rows = table.rows
    while rows and rows[-1].text("image") not in images and _is_summary(rows[-1], rows[0]):
        rows.pop()
    return table


def table_points(
    source: Table, read_elsewhere: Collection[str] = (), *, scored: bool = True
) -> AnnotationFile:
    """Turns each row into an annotation. Only the AI's points are `scored`, not readers' marks."""
    table = PointTable(source, read_elsewhere)
    file = table.file
    file.y_up = file.format == "Cytomine"
    file.from_bounds = file.format.startswith("QuPath")
    file.on_slide = table.axes.kind == "slide"
    if deleted := table.take(("deleted", "isdeleted")):
        table.skip_rows("deleted rows", lambda row: row_values.flag(row, deleted))
    if file.from_bounds:
        table.skip_rows("straight lines and arrows", lambda row: row.text("roi") == "Line")
    refuse_other_frames(table)
    read_unit(table)
    images, labels = images_and_labels(table)
    refuse_places_in_tiles(table, images)
    shapes, details = read_shapes(table, images), _details(table)
    scores = _scores(table) if scored else [None] * len(table.rows)
    for image, label, (outline, box), score, more in zip(
        images, labels, shapes, scores, details, strict=True
    ):
        file.add(image, label, outline, score=score, box=box, **more)
    file.unread_columns = list(table.unread)
    return file


def _is_summary(row: Row, first: Row) -> bool:
    if row.text("label") in _IMAGEJ_SUMMARY:
        return True
    if row.text("image"):
        return names_a_sum(row.text("image"))
    # A column may hold such a word all the way down, as a method called "mean".
    return any(names_a_sum(text) and text != first.text(c) for c, text in row.cells.items())


def _read_three_numbers(path: Path) -> AnnotationFile | None:
    """Reads x, y and a confidence without a header. MITOS-ATYPIA puts the class in the name."""
    table = read_bare_numbers(path, ["x", "y", "score"], max_rows=MAX_ANNOTATIONS)
    if table is None:
        return None
    if not all(0 <= row.number("score") <= 1 for row in table):
        raise InputError(
            f"{path}: it has three numbers a row and no header. Add one, such as x,y,score."
        )
    named = re.fullmatch(r"(.+?)_((?:not_)?mitosis)", path.stem, re.IGNORECASE)
    file = AnnotationFile("MITOS-ATYPIA" if named else "table", images={}, has_classes=bool(named))
    if not named:
        file.doubts["order"] = "It has no header, and its rows may start with x or with y."
    image, label = named.groups() if named else ("", "")
    for row in table:
        point = row.number("x"), row.number("y")
        file.add(image, label, [point], score=row.number("score"), line=row.line)
    return file


def _scores(table: PointTable) -> list[float | None]:
    for column in table.find((*headings.SCORE, *headings.SCORE_IN_PERCENT)):
        # A rater's confidence may be in words.
        if column == "score" or any(map(is_number, table.values(column))):
            table.use(column)
            return [_score(row, column) for row in table.rows]
    return [None] * len(table.rows)


def _score(row: Row, column: str) -> float | None:
    text = row.text(column)
    if text.endswith("%") and is_number(number := text.removesuffix("%").strip()):
        return round(float(parse_number(number.replace(",", "."), ".") or 0) / 100, 12)
    return row.optional_number(column)


def _is_extra(table: PointTable, column: str) -> bool:
    # A saliency that is a measure, and not the name of a picture, has no place on a card.
    if column == "saliency" and any(map(is_number, table.values(column))):
        return False
    return bool(EXTRA.fullmatch(column))


def _details(table: PointTable) -> Iterator[dict[str, Any]]:
    """The further fields of each row's `Annotation`."""
    equivocal, count = table.take(("equivocal",)), table.take(("numpoints",))
    extra = [table.use(c) for c in list(table.unread.values()) if _is_extra(table, c)]
    # Each of these shapes may hold any number of cells.
    several = _QUPATH_COMPOUNDS if count else {*_QUPATH_COMPOUNDS, "Points"}
    return (
        {
            "line": row.line,
            "cells": 2
            if table.file.from_bounds and row.text("roi") in several
            else int((count and row.optional_number(count)) or 1),
            "equivocal": bool(equivocal) and row_values.says_yes(row.text(equivocal)),
            "extra": {column: row.text(column) for column in extra} if extra else None,
        }
        for row in table.rows
    )
