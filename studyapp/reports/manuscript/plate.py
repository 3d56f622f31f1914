"""A plate of the tissue behind the results, with scale bars, and a table of where each cell is."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from studyapp.analysis.data import StudyData, points_of
from studyapp.analysis.results import Results
from studyapp.domain.errors import InputError
from studyapp.imaging.around import read_around
from studyapp.imaging.pixels import data_url, encode
from studyapp.imaging.source import PixelSource, open_source
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.figures import vega as p
from studyapp.reports.figures.vega import Figure
from studyapp.reports.manuscript import sample
from studyapp.reports.manuscript.plate_cells import (
    CELLS_IN_A_ROW,
    ORDER,
    PlateRow,
    plate_rows,
    short_labels,
)
from studyapp.reports.tables.table import Table, printed

PLATE = "tissue"
# Its PNG has 300 dpi at a page's width. More would only enlarge the scanner's pixels, and slowly.
PLATE_SCALE = 3.2
# A panel's side and its bar. The wider is for targets whose match radius is larger than a cell.
_FIELDS_UM = ((50, 10), (200, 50))
_OWN_PIXELS = "Panels are cut from the image itself, whichever scan was read."
_LARGEST_CROP_PX = 600
_SIDE, _BETWEEN, _TITLE, _LABEL = 149, 8, 20, 40


@dataclass(frozen=True)
class Plate:
    # With those that have no cell to show.
    rows: list[PlateRow]
    figure: Figure
    places: list[Table]


def plate(results: Results, pixel_files: Mapping[str, Path]) -> Plate | None:
    """None without pixels or cells to show. InputError if a picture cannot be used."""
    data = results.data
    usable = set(pixel_files) & set(data.images["image"])
    kinds = plate_rows(results, usable) if usable and len(results.cells) else []
    if not (rows := [one for one in kinds if len(one.cells)]):
        return None
    side_um, bar_um = _FIELDS_UM[data.settings.radius_um > 25]
    panels = pd.concat(
        one.cells.assign(row=number, column=range(len(one.cells)))
        for number, one in enumerate(rows)
    ).reset_index(drop=True)
    panels["name"] = [f"{'ABC'[r]}{n + 1}" for r, n in panels[["row", "column"]].to_numpy()]
    panels["url"] = _crops(data, panels, pixel_files, side_um)
    rules = [
        f"{letter}: {one.rule} ({len(one.cells)} of {one.qualified:,})."
        for letter, one in zip("ABC", rows, strict=False)
    ]
    caption = [
        "Drawn tissue, not real." * sample.is_drawn(data),
        f"Each panel is {side_um} µm wide, with its cell in the ring and the number of readers who "
        f"marked it below. Bars are {bar_um} µm.",
        "Blank margins lie outside the image." * _passes_an_edge(data, panels, side_um),
        _OWN_PIXELS * any(one.scan for one in data.settings.treatments),
        *(
            f"{short} is {c.quoted(results, name)}."
            for name, short in short_labels(results).items()
        ),
        *rules,
        ORDER,
        f"Only {len(usable):,} of the {len(data.images):,} images had pixels to show."
        * (len(usable) < len(data.images)),
    ]
    spec = _spec(panels, rows, _SIDE * bar_um / side_um, f"{bar_um} µm")
    title = "Cells behind the results"
    figure = p.figure(results, PLATE, title, " ".join(filter(None, caption)), spec, wide=True)
    places = printed(
        "tissue-places",
        "Where the cells of the plate are",
        "In pixels of the unturned image.",
        ["Panel", "Image", "x", "y"],
        ([r.name, r.image, w.number(r.x, 0), w.number(r.y, 0)] for r in panels.itertuples()),
        file="cells",
        labels=2,
    )
    return Plate(kinds, figure, places)


def _passes_an_edge(data: StudyData, panels: pd.DataFrame, side_um: float) -> bool:
    images, xy = data.images.iloc[data.image_numbers(panels)], points_of(panels)
    room = np.minimum(xy, images[["width", "height"]].to_numpy(float) - xy).min(axis=1)
    return bool((room * images["mpp"].to_numpy(float) < side_um / 2).any())


def _crops(
    data: StudyData, panels: pd.DataFrame, files: Mapping[str, Path], side_um: float
) -> pd.Series:
    """One picture is open at a time, and each is opened once."""
    images = data.images.set_index("image")

    def of_image(name: str, cells: pd.DataFrame) -> pd.Series:
        width, height, mpp = images.loc[name, ["width", "height", "mpp"]]
        try:
            with open_source(files[name]) as source:
                if (source.width, source.height) != (width, height):
                    raise InputError("it has another size than images.csv gives.")
                urls = [_crop(source, x, y, round(side_um / mpp)) for x, y in points_of(cells)]
        except InputError as error:
            cause = str(error).removeprefix(f"{files[name]}: ")
            raise InputError(f'The picture of "{name}" cannot be used: {cause}') from error
        return pd.Series(urls, cells.index)

    return pd.concat(of_image(name, cells) for name, cells in panels.groupby("image"))


def _crop(source: PixelSource, x: float, y: float, side: int) -> str:
    crop = read_around(source, x, y, side)
    crop.thumbnail((_LARGEST_CROP_PX, _LARGEST_CROP_PX))
    return data_url("jpeg", encode(crop, lossless=False))


def _spec(panels: pd.DataFrame, rows: list[PlateRow], bar: float, bar_label: str) -> p.Spec:
    pitch = _TITLE + _SIDE + _LABEL
    places = panels[["name", "label", "url"]].assign(
        x=panels["column"] * (_SIDE + _BETWEEN), y=panels["row"] * pitch + _TITLE
    )
    titles = [
        {"x": 0, "y": number * pitch, "text": f"{'ABC'[number]}. {one.title}"}
        for number, one in enumerate(rows)
    ]
    corner = {
        axis: {"field": axis, "type": "quantitative", "scale": None, "axis": None} for axis in "xy"
    }

    def box(left: float, top: float, width: float, height: float, colour: str) -> p.Spec:
        """From each panel's top left corner."""
        x, y = places["x"] + left, places["y"] + top
        corners = pd.DataFrame({"x": x, "y": y, "x2": x + width, "y2": y + height})
        ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
        return p.layer(corners, "rect", {"fill": colour}, **corner, **ends)

    def text(table: Any, words: p.Spec, **style: Any) -> p.Spec:
        style = {"align": "left", "baseline": "top", "lineBreak": "\n"} | style
        return p.layer(table, "text", style, **corner, text=words)

    picture = {"width": _SIDE, "height": _SIDE, "align": "left", "baseline": "top"}
    words, backing = places.drop(columns="url"), max(bar, 32) + 8
    centres = places[["x", "y"]] + _SIDE / 2
    ring = {"size": (_SIDE * 0.42) ** 2, "stroke": "white", "strokeWidth": 1, "opacity": 1}
    layers = [
        p.layer(places, "image", picture, **corner, url={"field": "url"}),
        p.layer(centres, "point", ring, **corner),
        p.layer(centres, "point", ring | {"stroke": "black", "strokeDash": [4, 4]}, **corner),
        # Past the edge, or a row of the picture's pixels may show beyond it.
        box(-0.5, -0.5, 22.5, 16.5, "white"),
        text(words, {"field": "name"}, dx=3, dy=3, fontWeight="bold"),
        box(_SIDE - backing, _SIDE - 21, backing + 0.5, 21.5, "white"),
        box(_SIDE - 4 - bar, _SIDE - 6, bar, 3, "black"),
        text(words, {"value": bar_label}, dx=_SIDE - 4, dy=_SIDE - 18, fontSize=10, align="right"),
        text(words, {"field": "label"}, dy=_SIDE + 4),
        text(titles, {"field": "text"}, fontSize=12, fontWeight="bold", dy=3),
    ]
    width = CELLS_IN_A_ROW * (_SIDE + _BETWEEN) - _BETWEEN
    return {"layer": layers, "width": width, "height": len(rows) * pitch - 8}
