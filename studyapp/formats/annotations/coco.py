"""COCO's JSON, whose boxes are x, y, width, height, and MIDOG's, whose are x1, y1, x2, y2."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from studyapp.formats.annotations.shapes import (
    AnnotationFile,
    Malformed,
    Outline,
    Sheet,
    centre_on_image,
)


class _Box(NamedTuple):
    x: float
    y: float
    third: float
    fourth: float
    area: float | None
    image_size: Sequence[float] | None


def read_coco(document: dict[str, Any]) -> AnnotationFile:
    names = {image["id"]: str(image["file_name"]) for image in document["images"]}
    sizes = {str(image["file_name"]): _size(image) for image in document["images"]}
    if not len(document["images"]) == len(names) == len(sizes):
        raise Malformed("two of its images have the same id or the same file_name.")
    labels = {category["id"]: str(category["name"]) for category in document.get("categories", [])}
    entries = document["annotations"]
    if orphan := next((entry for entry in entries if entry["image_id"] not in names), None):
        raise Malformed(f"an annotation is of image {orphan['image_id']}, which is not listed.")
    boxes = {
        number: _box(entry, sizes[names[entry["image_id"]]])
        for number, entry in enumerate(entries)
        if entry.get("bbox")
    }
    corners = _are_corners(list(boxes.values()), "MIDOG" in str(document.get("info")).upper())
    file = AnnotationFile("MIDOG's COCO" if corners else "COCO", images=dict(sizes))
    if boxes:
        order = "x1, y1, x2, y2" if corners else "x, y, width, height"
        file.notes.append(f"Boxes were read as {order}.")
    for number, entry in enumerate(entries):
        label = labels.get(entry["category_id"], f"category {entry['category_id']}")
        outlines = [_outline(boxes[number], corners)] if number in boxes else _polygons(entry)
        file.add(names[entry["image_id"]], label, *outlines)
    return file


def _size(image: dict[str, Any]) -> tuple[float, float] | None:
    width, height = float(image.get("width") or 0), float(image.get("height") or 0)
    return (width, height) if 0 < width < math.inf and 0 < height < math.inf else None


def _box(entry: dict[str, Any], image_size: Sequence[float] | None) -> _Box:
    x, y, third, fourth = map(float, entry["bbox"])
    return _Box(x, y, third, fourth, float(entry.get("area") or 0) or None, image_size)


def _are_corners(boxes: list[_Box], names_midog: bool) -> bool:
    """Read the wrong way, every point would be far from its cell, so this is never a guess."""
    if not any(box.x or box.y for box in boxes):  # At the origin, both ways give the same.
        return False
    distinct = {box[:4] for box in boxes}
    for_sizes = next(filter(None, map(_sign_of_sizes, boxes)), None)
    for_corners = next(filter(None, map(_sign_of_corners, boxes)), None)
    if _mostly_equal([(third, fourth) for _, _, third, fourth in distinct]):
        for_sizes = for_sizes or "read as sizes, most boxes are equal"
    spans = [(round(x2 - x1, 2), round(y2 - y1, 2)) for x1, y1, x2, y2 in distinct]
    if _mostly_equal(spans) and min(Counter(spans).most_common(1)[0][0]) > 0:
        for_corners = for_corners or "read as corners, most boxes are equal"
    if for_sizes and for_corners:
        raise Malformed(
            "some of its boxes are x, y, width, height and others x1, y1, x2, y2: "
            f"{for_sizes}, but {for_corners}. Write them all in one way."
        )
    if not (for_sizes or for_corners or names_midog):
        raise Malformed(
            f"nothing tells whether a box such as {_shown(boxes[0])} is x, y, width, height (COCO) "
            'or x1, y1, x2, y2 (MIDOG). Give each annotation its "area", or use a table of points.'
        )
    return not for_sizes


def _sign_of_sizes(box: _Box) -> str | None:
    if box.third <= box.x or box.fourth <= box.y:
        return f"{_shown(box)} has no second corner"
    if _has_area(box, box.third * box.fourth) and not _has_area(box, _area_as_corners(box)):
        return f"the area of {_shown(box)} is its width times its height"
    return None


def _sign_of_corners(box: _Box) -> str | None:
    if box.third <= box.x or box.fourth <= box.y:
        return None
    if _has_area(box, box.third * box.fourth):
        return None
    if _has_area(box, _area_as_corners(box)):
        return f"the area of {_shown(box)} is that between two corners"
    width, height = box.image_size or (math.inf, math.inf)
    if box.x + box.third / 2 > width or box.y + box.fourth / 2 > height:
        return f"with that width and height, {_shown(box)} would lie off its image"
    return None


def _area_as_corners(box: _Box) -> float:
    return (box.third - box.x) * (box.fourth - box.y)


def _has_area(box: _Box, area: float) -> bool:
    return box.area is not None and math.isclose(box.area, area, rel_tol=0.001)


def _mostly_equal(sizes: list[tuple[float, float]]) -> bool:
    return Counter(sizes).most_common(1)[0][1] > max(1, len(sizes) / 2)


def _shown(box: _Box) -> str:
    return f"[{', '.join(f'{value:g}' for value in box[:4])}]"


def _outline(box: _Box, corners: bool) -> Outline:
    right, bottom = (box.third, box.fourth) if corners else (box.x + box.third, box.y + box.fourth)
    width, height = size = box.image_size or (math.inf, math.inf)
    outline = [(box.x, box.y), (right, bottom)]
    touches = right > 0 and bottom > 0 and box.x < width and box.y < height
    centre = centre_on_image(outline[0], outline[1], size)
    moved = centre != ((box.x + right) / 2, (box.y + bottom) / 2)
    return [centre] if touches and moved else outline


def _polygons(entry: dict[str, Any]) -> list[Outline]:
    if not isinstance(parts := entry.get("segmentation", []), list):
        raise Malformed("an annotation has a mask but no bbox. Export it with boxes.")
    return [list(zip(map(float, p[::2]), map(float, p[1::2]), strict=True)) for p in parts]


def coco_document(sheets: Sequence[Sheet], description: str) -> dict[str, Any]:
    """Each cell is the centre of a square box, which is not cut at the image's edge."""
    labels = list(dict.fromkeys(cell[0] for sheet in sheets for cell in sheet.cells))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, sheet in enumerate(sheets, 1):
        image: dict[str, Any] = {"id": number, "file_name": sheet.name}
        if sheet.size:
            image["width"], image["height"] = sheet.size
        if sheet.regions:
            image["regions"] = [{"name": name, "bbox": box} for name, *box in sheet.regions]
        images.append(image)
        side = max(2, 2 * round(sheet.cell_side_px / 2))
        for label, x, y, votes in sheet.cells:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": labels.index(label) + 1,
                    "bbox": [round(x - side / 2, 2), round(y - side / 2, 2), side, side],
                    "area": side * side,
                    "iscrowd": 0,
                    **({} if votes is None else {"votes": votes}),
                }
            )
    return {
        "info": {"description": description},
        "licenses": [],
        "images": images,
        "categories": [{"id": number, "name": name} for number, name in enumerate(labels, 1)],
        "annotations": annotations,
    }
