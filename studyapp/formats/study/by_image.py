"""A study's tables sorted by image, so that a few images' rows can be read without the rest.

A folder has one NumPy file of records for each table, and `contents.json` for all else.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from studyapp.analysis.data import Ai, Array, Provenance, Settings, StudyData
from studyapp.domain.about import About
from studyapp.domain.counting_area import Area

CONTENTS = "contents.json"
_TABLES = (
    *("images", "truth", "equivocal", "ai", "readers", "readings", "unmarked", "marks"),
    *("image_answers", "case_truth", "advice"),
)
_AREA = list(Area._fields)

Heading = tuple[Settings, Provenance]


@cache
def _headings() -> TypeAdapter[Heading]:
    return TypeAdapter(Heading)


def _heading(data: StudyData) -> Heading:
    """Without what is only about the whole study."""
    return replace(data.settings, arms=(), primary=None, about=About()), data.provenance


@dataclass(frozen=True)
class StudyByImage:
    heading: Heading
    contents: dict[str, Any]
    # Each table's records, or the file that holds them.
    records: Mapping[str, Array | Path]

    @classmethod
    def of(cls, data: StudyData, sets: Mapping[str, pd.Index], notes: Any) -> Self:
        """`sets` names some sets of readings, and `notes` is any JSON to keep with it."""
        contents, records = _contents(data, notes), {}
        for name, table in _tables(data, sets):
            contents["tables"][name], records[name] = _encoded(table, data)
        return cls(_heading(data), contents, records)

    @classmethod
    def read(cls, folder: Path) -> Self:
        contents = json.loads((folder / CONTENTS).read_bytes())
        heading = _headings().validate_python(contents["heading"])
        return cls(heading, contents, {name: folder / f"{name}.npy" for name in contents["tables"]})

    @staticmethod
    def write(folder: Path, data: StudyData, sets: Mapping[str, pd.Index], notes: Any) -> None:
        """As `of`, with one table in memory at a time.

        It writes nothing if the settings would not be read back as they are: those inferred from
        another tool's tables need not meet a study file's rules.
        """
        written = _headings().dump_python(_heading(data), mode="json", warnings=False)
        try:
            if _headings().validate_python(written) != _heading(data):
                return
        except ValidationError:
            return
        folder.mkdir()
        contents = _contents(data, notes) | {"heading": written}
        for name, table in _tables(data, sets):
            contents["tables"][name], records = _encoded(table, data)
            np.save(folder / f"{name}.npy", records, allow_pickle=False)
        (folder / CONTENTS).write_text(json.dumps(contents), "utf-8")

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.contents["images"])}

    def part(self, images: Sequence[str]) -> tuple[StudyData, dict[str, list[int]]]:
        """The study of these images alone, with no log, and their readings in each set."""
        numbers = sorted({self._numbers[name] for name in images})
        tables = {name: self._rows(name, numbers) for name in self.records}
        ais = {
            name: Ai(tables.get(table), thresholds and tuple(thresholds), level)
            for name, (table, thresholds, level) in self.contents["ais"].items()
        }
        regions: dict[str, tuple[Area, ...]] = {}
        for image, *region in tables["regions"].itertuples(index=False):
            regions[image] = (*regions.get(image, ()), Area(*region))
        own: dict[str, Any] = {name: tables.get(name) for name in _TABLES}
        data = StudyData(
            settings=self.heading[0],
            provenance=self.heading[1],
            missing=pd.DataFrame(),
            events=pd.DataFrame(),
            ais=ais,
            areas={n: Area(*area) for n, _, *area in tables["areas"].itertuples()},
            regions=regions,
            **own,
        )
        sets = tables["sets"].drop(columns="image")
        return data, {str(name): sets.index[inside].tolist() for name, inside in sets.items()}

    def _rows(self, name: str, images: list[int]) -> pd.DataFrame:
        about, records = self.contents["tables"][name], self.records[name]
        rows = np.load(records, mmap_mode="r") if isinstance(records, Path) else records
        if starts := about["starts"]:
            rows = np.concatenate([rows[:0], *(rows[starts[n] : starts[n + 1]] for n in images)])
        columns = {
            column: np.array(rows[f"c{n}"])
            if values is None
            else pd.array([values[code] for code in rows[f"c{n}"].tolist()], kind)
            for n, (column, kind, values) in enumerate(about["columns"])
        }
        return pd.DataFrame(columns, np.array(rows["index"]))


def _contents(data: StudyData, notes: Any) -> dict[str, Any]:
    return {
        "notes": notes,
        "images": data.images["image"].tolist(),
        "ais": {name: [_table_of(data, name), *one[1:]] for name, one in data.ais.items()},
        "tables": {},
    }


def _table_of(data: StudyData, ai: str) -> str:
    """The name of the table with that AI's proposals. One of them has `data.ai` itself."""
    return "ai" if data.ais[ai].proposals is data.ai else f"ai-{list(data.ais).index(ai)}"


def _tables(data: StudyData, sets: Mapping[str, pd.Index]) -> Iterator[tuple[str, pd.DataFrame]]:
    tables = {name: getattr(data, name) for name in _TABLES}
    tables |= {_table_of(data, name): one.proposals for name, one in data.ais.items()}
    yield from ((name, table) for name, table in tables.items() if table is not None)
    images = data.all_readings["image"]
    areas = [(images[n], *area) for n, area in data.areas.items()]
    yield "areas", pd.DataFrame(areas, list(data.areas), ["image", *_AREA])
    regions = [(image, *one) for image, own in data.regions.items() for one in own]
    yield "regions", pd.DataFrame(regions, columns=["image", *_AREA])
    inside = {name: images.index.isin(readings) for name, readings in sets.items()}
    yield "sets", pd.DataFrame({"image": images, **inside})


def _encoded(table: pd.DataFrame, data: StudyData) -> tuple[dict[str, Any], Array]:
    """Numbers stay as they are. Anything else becomes a place in a list of its values."""
    order, starts = np.arange(len(table)), []
    if "image" in table and table is not data.readers:
        numbers = data.image_numbers(table)
        order = np.argsort(numbers, kind="stable")
        starts = numbers[order].searchsorted(np.arange(len(data.images) + 1)).tolist()
    fields, columns = {"index": table.index.to_numpy(int)}, []
    for n, (name, column) in enumerate(table.items()):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            fields[f"c{n}"], values = column.to_numpy(), None
        else:
            codes, uniques = pd.factorize(column)
            # The code of a missing value is -1.
            fields[f"c{n}"], values = codes.astype(np.int32), [*uniques.tolist(), None]
        columns.append([name, str(column.dtype), values])
    records = np.empty(len(table), [(name, field.dtype) for name, field in fields.items()])
    for name, field in fields.items():
        records[name] = field[order]
    return {"columns": columns, "starts": starts}, records
