"""Telling which tool wrote a file of annotations, and which of its classes are wanted."""

import re
from collections.abc import Collection
from pathlib import Path
from unicodedata import normalize

from studyapp.domain.errors import InputError, cannot_open
from studyapp.formats.annotations.aperio import read_aperio
from studyapp.formats.annotations.asap import read_asap
from studyapp.formats.annotations.coco import read_coco
from studyapp.formats.annotations.documents import load_json, load_xml
from studyapp.formats.annotations.point_table import read_point_table
from studyapp.formats.annotations.qupath import read_qupath
from studyapp.formats.annotations.shapes import AnnotationFile, Malformed
from studyapp.formats.annotations.sliderunner import read_sliderunner
from studyapp.formats.annotations.tupac import read_tupac

MAX_BYTES = 30 * 2**20
EQUIVOCAL = "equivocal"
_MITOSIS = {"mitosis", "mitoses", "mitotic", "mitotic figure", "mitotic figures", "mitotic cell"}
_INSTEAD = {
    ".zip": "Unpack it, and use the files inside.",
    ".gz": "Unpack it, and use the file inside.",
    ".qpdata": "In QuPath, choose File, Export objects as GeoJSON.",
    ".qpproj": "In QuPath, choose File, Export objects as GeoJSON.",
    ".xls": "Save it as XLSX or CSV.",
    ".ods": "Save it as XLSX or CSV.",
}


def read_annotations(path: Path) -> AnnotationFile:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Malformed(f"it is over the limit of {MAX_BYTES >> 20} MB.")
        file = _read(path)
        _check_points(file)
    except Malformed as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise cannot_open(path, error) from error
    except KeyError as error:
        raise InputError(f"{path}: an entry lacks its {error}. Export the file again.") from error
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path}: an entry is not as its format has it ({str(error)[:100]}). "
            "Export the file again."
        ) from error
    return file


def _read(path: Path) -> AnnotationFile:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith(b"SQLite format 3\0"):
        return read_sliderunner(path)
    if suffix in _INSTEAD:
        raise Malformed(f"this kind of file is not read. {_INSTEAD[suffix]}")
    if suffix == ".xlsx":
        return read_point_table(path)
    if suffix not in (".csv", ".tsv"):
        if suffix == ".xml" or start.startswith(b"<"):
            return _read_xml(path)
        if suffix in (".json", ".geojson") or start.startswith((b"{", b"[")):
            return _read_json(path)
        if b"\0" in start and suffix != ".txt":
            raise Malformed(
                "this is not a table, COCO, QuPath GeoJSON, ASAP or Aperio XML, or a SlideRunner "
                "database."
            )
    return read_tupac(path) or read_point_table(path)


def _read_xml(path: Path) -> AnnotationFile:
    root = load_xml(path)
    if (
        reader := {"ASAP_Annotations": read_asap, "Annotations": read_aperio}.get(root.tag)
    ) is None:
        raise Malformed(
            f"this XML starts with <{root.tag[:60]}>, so is neither ASAP's nor Aperio's."
        )
    return reader(root)


def _read_json(path: Path) -> AnnotationFile:
    match document := load_json(path):
        case {"annotations": _}:
            return read_coco(document)
        case {"type": _} | [{"type": _}, *_] | []:
            return read_qupath(document)
    raise Malformed('this JSON is neither COCO, which has "annotations", nor GeoJSON.')


def _check_points(file: AnnotationFile) -> None:
    if not file.annotations:
        raise Malformed(" ".join(["it holds no annotations.", *file.remarks]))
    if all(0 < a.x < 1 and 0 < a.y < 1 for a in file.annotations):
        raise Malformed("its coordinates are fractions of the image. Give them in pixels.")
    if "\0" in "".join([*file.images, *file.classes]):
        raise Malformed("a name in it is not plain text. Export it again.")


def classes_named(file: AnnotationFile, names: Collection[str]) -> list[str]:
    """The file's classes that go by one of these names. Mitosis has several."""
    wanted = set(map(_plain, names))
    if wanted & _MITOSIS:
        wanted |= _MITOSIS
    return [label for label in file.classes if _plain(label) in wanted]


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", " ", normalize("NFKC", name)).strip(" .").casefold()
