"""A study folder's truth, proposals and marks, read by what its study.toml says of each."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from math import nan
from pathlib import Path
from typing import NamedTuple

from studyapp.domain.errors import InputError
from studyapp.formats.annotations.classes import target_class
from studyapp.formats.annotations.places import StudyImage, image_place, match_places
from studyapp.formats.annotations.placing import PlacedPoint
from studyapp.formats.annotations.point_table.reading import open_point_table, table_points
from studyapp.formats.annotations.shapes import AnnotationFile, Malformed
from studyapp.formats.study.folder import known_image
from studyapp.formats.study.plan import PlannedAi, StudyPlan
from studyapp.formats.study.points import FolderImage, PointReader, Points
from studyapp.formats.study.readings import Key
from studyapp.formats.study.study_file import PointOptions
from studyapp.formats.tables.reader import Row, Table, read_table

# The columns of marks.csv that are about the reading, and the rating.
_OF_A_MARK = ("reader", "stage", "pass", "condition", "confidence")
_OF_A_READER = ("arm", "simulated")
# What an export adds to them, and the analysis works out again or finds in another table.
_EXPORTED = ("hit", "proposal", "inside", "excluded", *_OF_A_READER)
_PLAIN = {"image", "x", "y", "score", "equivocal"}
_ORIGINS = {"reader", "ai"}


class MarkRow(NamedTuple):
    row: Row
    key: Key
    # NaN if it marks something other than the target.
    x: float
    y: float
    # Its origin and its class, where the table gives them.
    more: Mapping[str, str]


@dataclass(frozen=True)
class _TableReader(PointReader):
    """Reads rows that are already open, whose column `elsewhere` is not the class of a point."""

    table: Table = field(kw_only=True)
    elsewhere: str = field(kw_only=True)

    def open(self, path: Path, images: Sequence[StudyImage]) -> AnnotationFile:
        try:
            return table_points(self.table, [self.elsewhere])
        except Malformed as error:
            raise InputError(f"{path}: {error}") from error


class _PlainReader(PointReader):
    """Takes every row as a point at its x and y."""

    def open(self, path: Path, images: Sequence[StudyImage]) -> AnnotationFile:
        return _plain_points(open_point_table(path, images={image.name for image in images}))


def _plain_points(table: Table) -> AnnotationFile:
    return table_points(table, set(table.columns) - _PLAIN)


@dataclass
class FolderPoints:
    plan: StudyPlan
    images: list[FolderImage]
    # Gets what was left out or not read.
    notes: list[str]
    plainly: bool

    def truth(self, path: Path, apart: Path) -> list[tuple[PlacedPoint[FolderImage], str]]:
        """With the equivocal cells of the file `apart`, and classes. Either file may be absent."""
        found = []
        for file in filter(Path.exists, (path, apart)):
            reader, classes = self._reader("truth", self.plan.truth), None
            table = self._with_column(file, "class") if self.plan.target.classes else None
            if table and (classes := self._classes(table)) is not None:
                reader = _TableReader(**vars(reader), table=table, elsewhere="class")
            read = reader.read_truth if file is path else reader.read_equivocal
            points = self._noted(read(file, self.images))
            found += [(point, self._class_of(point, classes)) for point in points]
        return found

    def ai(
        self, path: Path, ai: PlannedAi, thresholds: Sequence[float], rows: Table | None = None
    ) -> list[PlacedPoint[FolderImage]]:
        """`rows` are that AI's, where the file holds several."""
        reader = self._reader("ai", ai, thresholds)
        if rows is not None:
            reader = _TableReader(**vars(reader), table=rows, elsewhere="ai")
        return self._noted(reader.read_proposals(path, self.images))

    def rows_by_ai(self, path: Path) -> dict[str, Table]:
        """Empty unless the file has a column that names each row's AI."""
        found: dict[str, Table] = {}
        if table := self._with_column(path, "ai"):
            for row in table:
                if not (name := row.text("ai").casefold()):
                    raise row.error("ai is empty. Name the AI that proposed it.")
                if name not in found:
                    found[name] = copy(table)
                    found[name].rows = []
                found[name].rows.append(row)
        return found

    def _with_column(self, path: Path, column: str) -> Table | None:
        if self.plainly or path.suffix.lower() != ".csv" or not path.exists():
            return None
        if column not in read_table(path, []).columns:
            return None
        return open_point_table(path, images={image.name for image in self.images})

    def _classes(self, table: Table) -> dict[int, str] | None:
        """By line. None unless the column class holds nothing but the target's classes."""
        known = self.plan.target.classes
        if not (known and "class" in table.columns):
            return None
        named = {text: target_class(text, known) for text in {row.text("class") for row in table}}
        if not all(name for text, name in named.items() if text):
            return None
        return {row.line: named[row.text("class")] for row in table}

    def _class_of(self, point: PlacedPoint[FolderImage], classes: dict[int, str] | None) -> str:
        if classes is not None:
            return classes[point.annotation.line]
        known = self.plan.target.classes
        return target_class(point.annotation.label, known) if known else ""

    def marks(
        self,
        path: Path,
        aliases: Mapping[str, str],
        lists_readings: bool,
        key_of: Callable[[Row, str], Key],
    ) -> list[MarkRow]:
        names = {image.name for image in self.images}
        table = open_point_table(path, ["reader", "stage", "image"], aliases=aliases, images=names)
        own = [*_OF_A_MARK, *(() if lists_readings else _OF_A_READER)]
        if {"hit", "proposal"} <= set(table.columns):
            own += _EXPORTED
        classes = self._classes(table)
        has_origins = "origin" in table.columns and any(c.prefill for c in self.plan.conditions)
        own += ["class"] * (classes is not None) + ["origin"] * has_origins
        try:
            file = _plain_points(table) if self.plainly else table_points(table, own, scored=False)
        except Malformed as error:
            raise InputError(f"{path}: {error}") from error
        # A mark belongs to one reading, so its row must name an image, not a slide.
        places = {place.key: place for place in map(image_place, self.images)}
        keys = match_places(file.images, places.values(), from_bounds=False)
        images = [
            places[keys[name]].name
            if (name := row.text("image")) in keys
            else known_image(row, names)
            for row in table
        ]
        found = self._reader("marks", self.plan.marks).place(file, path, self.images, keys)
        self._noted(found)
        has_classes = bool(self.plan.target.classes) and (classes is not None or file.has_classes)
        # Points are in the order of their rows, and each is let go once it is used.
        points, marks, alike = found.points[::-1], [], dict[tuple[str, ...], dict[str, str]]()
        del file, found
        for row, image in zip(table, images, strict=True):
            x, y, more = nan, nan, {"origin": _origin(row)} if has_origins else {}
            while points and points[-1].annotation.line == row.line:
                point = points.pop()
                x, y = point.x, point.y
                if has_classes:
                    more["class"] = self._class_of(point, classes)
            more = alike.setdefault(tuple(more.values()), more)
            marks.append(MarkRow(row, key_of(row, image), x, y, more))
        return marks

    def _reader(
        self, section: str, options: PointOptions, thresholds: Sequence[float] = ()
    ) -> PointReader:
        settings = self.plan.settings()
        if self.plainly:
            return _PlainReader(PointOptions(unit="px", y_axis="down"), section)
        target = settings.target, settings.targets, *settings.classes
        return PointReader(options, section, target, settings.radius_um, thresholds)

    def _noted(self, found: Points[FolderImage]) -> list[PlacedPoint[FolderImage]]:
        self.notes += found.notes
        return found.points


def _origin(row: Row) -> str:
    if (origin := row.text("origin").casefold() or "reader") not in _ORIGINS:
        raise row.error(f'origin is "{row.text("origin")[:60]}". Write reader or ai.')
    return origin
