"""Sending an image's tiles, to readers and to staff alike."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from PIL import Image as Picture

from studyapp.domain.errors import InputError
from studyapp.imaging.colour import WHITE
from studyapp.imaging.pixels import encode
from studyapp.imaging.tile_set import Address, NoSuchTileError
from studyapp.imaging.tiles import only_tile, read_tiles
from studyapp.models import Image, Scan
from studyapp.models.stored_pixels import THUMBNAIL
from studyapp.studies.pages.picture_file import picture_bytes, picture_file
from studyapp.studies.pages.right_of_way import PATIENCE_SECONDS, give_way
from studyapp.studies.selectors.pixel_levels import ShownFile, shown_file
from studyapp.studies.selectors.pixels import open_pixels

MAX_TILES = 64
PART_PX = 1200
_ADDRESS = re.compile(r"([0-9]{1,2})\.([0-9]{1,6})\.([0-9]{1,6})")

logger = logging.getLogger(__name__)


def tile_response(request: HttpRequest, file: ShownFile) -> HttpResponseBase:
    """Answers `?tiles=level.column.row,...`, with 4 bytes of length before each tile.

    Without `tiles`, it sends a picture of one tile as a plain image.
    """
    try:
        if "tiles" in request.GET:
            return _tiles(request.GET["tiles"], file)
        if file.whole:
            return picture_bytes(file.whole())
        return picture_bytes(only_tile(_slide(file), lossless=file.lossless))
    except NoSuchTileError:
        return _text("The image has no such tile.", 400)
    except InputError:
        # A slide's own name may be a patient's, so not even the log has it.
        is_ours = file.path and file.path.is_relative_to(settings.DATA_DIR)
        place = file.path.parent if file.path and is_ours else "(not named)"
        logger.warning("A tile cannot be read. Its folder: %s", place)
        return _text("This part of the image cannot be read.", 422)


def _tiles(asked: str, file: ShownFile) -> HttpResponse:
    if (addresses := _addresses(asked)) is None:
        return _text(f"Ask for 1 to {MAX_TILES} different tiles, as level.column.row.", 400)
    if not file.whole:
        tiles: Iterable[bytes] = read_tiles(_slide(file), addresses, lossless=file.lossless)
    elif addresses != [(0, 0, 0)]:
        raise NoSuchTileError(*max(addresses))
    else:
        tiles = [file.whole()]
    parts, patience = [], PATIENCE_SECONDS
    for tile in tiles:
        parts += [len(tile).to_bytes(4), tile]
        patience = give_way(patience)
    return HttpResponse(b"".join(parts), "application/octet-stream")


def _slide(file: ShownFile) -> Path:
    if file.path is None:
        raise InputError("the slide's files have changed or are missing")
    return file.path


def staff_picture_response(request: HttpRequest, picture: Image | Scan) -> HttpResponseBase:
    """The same for an image or scan. As a plain image, one of many tiles gives its thumbnail.

    `?part=x,y,width,height` gives that rectangle, shrunk if it is large. Past the image's edge it
    is white, so that a cell there stays in the middle.
    """
    if "part" in request.GET:
        return _part(request.GET["part"], picture)
    file = shown_file(picture)
    if "tiles" not in request.GET and not file.whole:
        return picture_file(picture.folder / THUMBNAIL)
    return tile_response(request, file)


def _part(asked: str, picture: Image | Scan) -> HttpResponseBase:
    longer = max(picture.width, picture.height)
    try:
        x, y, width, height = (round(float(number)) for number in asked.split(","))
        if not (0 < width <= longer and 0 < height <= longer):
            raise ValueError
    except (ValueError, OverflowError):
        return _text("Ask for a part of the image, as x,y,width,height.", 400)
    scale = min(PART_PX / max(width, height), 1)

    def scaled(across: int, down: int) -> tuple[int, int]:
        return max(round(across * scale), 1), max(round(down * scale), 1)

    part = Picture.new("RGB", scaled(width, height), WHITE)
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + width, picture.width), min(y + height, picture.height)
    try:
        if left < right and top < bottom:
            with open_pixels(picture) as source:
                inside = source.shrunk(
                    (left, top, right, bottom), scaled(right - left, bottom - top)
                )
            part.paste(inside, (round((left - x) * scale), round((top - y) * scale)))
    except InputError:
        return _text("This part of the image cannot be read.", 422)
    return picture_bytes(encode(part, lossless=False))


def _addresses(text: str) -> list[Address] | None:
    asked = text.split(",")
    matches = [match for one in asked[:MAX_TILES] if (match := _ADDRESS.fullmatch(one))]
    addresses = [(int(match[1]), int(match[2]), int(match[3])) for match in matches]
    return addresses if len(set(addresses)) == len(asked) else None


def _text(message: str, status: int) -> HttpResponse:
    return HttpResponse(message, "text/plain; charset=utf-8", status=status)
