"""Every TIFF that is not a scanner's own format, through tifffile and imagecodecs.

Two frames meet here. `stored` is the file's own rows and columns, and `image` is that turned
upright by the Orientation tag.
"""

import logging
import struct
import sys
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, product
from pathlib import Path

import numpy as np
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from studyapp.domain.errors import InputError
from studyapp.domain.pixel_size import mpp_from_metadata, unequal_sides
from studyapp.imaging.colour import (
    WHITE,
    UnreadableError,
    changes_colours,
    eight_bit,
    flatten,
    srgb_transform,
    white_level,
)
from studyapp.imaging.extent import MAX_PIXELS, Size, too_large
from studyapp.imaging.picture import PictureSource
from studyapp.imaging.pyramid import MAX_TILE_PIXELS, Pyramid, StoredLevel
from studyapp.imaging.tiff_layout import ONE_PICTURE, has_alpha, layout_of
from studyapp.imaging.tiff_tiles import TiffTiles, Values

# What it finds wrong with a file reaches the user as an InputError, in our own words.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

_DECODING_ERRORS = (
    *(OSError, EOFError, ValueError, TypeError, LookupError, ArithmeticError, struct.error),
    RuntimeError,  # Of every codec.
    MemoryError,  # A damaged header can claim a list of any length.
)
_MODES: dict[int, str] = {
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.PALETTE: "RGB",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.YCBCR: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "LAB",
}
# For each Orientation: whether rows become columns, then whether stored x and y run backwards.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_CACHE_BYTES = 32 * 2**20
# How much of a slide's largest and smallest level is looked at to learn how bright it is.
_SAMPLE_PIXELS = 4_000_000


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def may_be_scanner_format(path: Path) -> bool:
    """Whether to ask OpenSlide: the TIFF is tiled, or bends the format as Hamamatsu's do."""
    try:
        with TiffFile(path, is_ndpi=False, is_lsm=False, is_scanimage=False) as file:
            first = file.pages.first
            return first.is_tiled or first.is_ndpi or first.is_bif
    except _DECODING_ERRORS:
        return True


def tiled_pages(path: Path) -> list[TiffPage]:
    """The headers of a scanner's tiled pages, or none if tifffile cannot read them."""
    try:
        with TiffFile(path, is_ndpi=False, is_lsm=False, is_scanimage=False) as file:
            return [page for one in file.pages if (page := one.aspage()).is_tiled]
    except _DECODING_ERRORS:
        return []


def open_tiff(path: Path) -> "TiffSlide | PictureSource":
    if (tiff := tiff_header(path)).is_slide:
        return tiff
    with closing(tiff), _errors_named(path):
        pixels = tiff.read(0, 0, tiff.width, tiff.height)
        objection = tiff.objection or tiff.why_blank()
        return PictureSource(pixels, name=str(path), mpp=tiff.mpp, objection=objection)


def tiff_header(path: Path) -> "TiffSlide":
    """The file, not yet decoded, unless it is too large. The caller closes it."""
    with ExitStack() as closer, _errors_named(path):
        file = TiffFile(path, is_ndpi=False, is_lsm=False, is_scanimage=False)
        tiff = TiffSlide(path, closer.enter_context(file))
        closer.pop_all()
        return tiff


@contextmanager
def _errors_named(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnreadableError as error:
        raise InputError(f"{path}: the TIFF cannot be opened, since {error}.") from error
    except _DECODING_ERRORS as error:
        raise InputError(
            f"{path}: the TIFF cannot be read, since it is damaged or cut off. "
            "Copy or export it again."
        ) from error


class TiffSlide(Pyramid):
    """Reads any TIFF in parts. One that is not `is_slide` is read whole, and closed."""

    def __init__(self, path: Path, file: TiffFile) -> None:
        self.path, self._file, self.bounds = path, file, (0, 0)
        file.filehandle.set_lock(True)
        layout = layout_of(file)
        self._levels = [[TiffTiles(page) for page in level] for level in layout.levels]
        self._channel_order = layout.channel_order
        self._cache: OrderedDict[tuple[int, int, int], Values | None] = OrderedDict()
        full = self._levels[0][0]
        self._page = page = full.page
        orientation = page.tags.valueof("Orientation", 1)
        self._turn = _ORIENTATIONS.get(orientation, (False, False, False))
        self.width, self.height = self._upright((full.width, full.height))
        self._downsamples = tuple(
            (full.width / level.width + full.height / level.height) / 2
            for level, *_ in self._levels
        )
        self.stored_levels = [
            StoredLevel(
                *self._upright((level.width, level.height)),
                *self._upright((level.tile_width, level.tile_height)),
            )
            for level, *_ in self._levels
        ]
        self._cache_bytes = _CACHE_BYTES
        self._largest_tile_pixels = max(
            tiles.tile_width * tiles.tile_height for level in self._levels for tiles in level
        )
        is_deep = full.dtype.itemsize > 1 and not isinstance(page.bitspersample, tuple)
        is_large, has_levels = self.width * self.height > MAX_PIXELS, len(self._levels) > 1
        if page.is_tiled:
            self.is_slide = has_levels or is_large or not is_deep
        else:
            self.is_slide = is_large and has_levels and self._largest_tile_pixels <= MAX_TILE_PIXELS
        if is_large and not self.is_slide:
            raise too_large(path)
        self.is_plain_slide = not (is_deep or any(self._turn) or self._channel_order)

        if page.photometric not in _MODES:
            raise UnreadableError(
                "it holds a camera's raw data or a mask, not colours. Export it as 8-bit RGB"
            )
        if page.photometric == PHOTOMETRIC.CIELAB and is_deep:
            raise UnreadableError("it holds Lab colours of 16 bits. Export it as 8-bit RGB")
        if full.hides_ycbcr():
            for tiles in chain(*self._levels):
                tiles.is_ycbcr = True
        self._mode = "RGB" if self._channel_order else _MODES[page.photometric]
        self._transform = srgb_transform(page.iccprofile, self._mode.replace("LAB", "RGB"))
        sides = layout.description.pixel_size or (None, None)
        self.mpp = mpp_from_metadata(*sides)
        self.objection = layout.objection or unequal_sides(*sides)
        bits = page.bitspersample
        self._white = 255 if isinstance(bits, tuple) else 2**bits - 1
        self._opaque = 1 if full.dtype.kind == "f" else self._white
        # Packed values, such as of 12 bits, fill their range. A camera's in 16 bits need not.
        self._has_palette = page.photometric == PHOTOMETRIC.PALETTE and not self._channel_order
        if is_deep and bits >= 16 and not self._has_palette:
            self._white = self._white_level(layout.description.bits)
        if self._channel_order and not self.objection and self._is_dark():
            self.objection = (
                f"this TIFF's three channels are mostly dark, as in fluorescence. {ONE_PICTURE}"
            )

    def close(self) -> None:
        self._file.close()

    def __del__(self) -> None:
        """Closes the file, since the viewer's cache drops slides without closing them."""
        self.close()

    def limit_cache(self, max_bytes: int) -> None:
        # One tile at least, or a large one would be decoded again for each of its parts.
        self._cache_bytes = max(max_bytes, 3 * self._largest_tile_pixels)

    def unaltered_pages(self) -> dict[int, TiffPage]:
        if not self.is_plain_slide or self._mode != "RGB" or changes_colours(self._transform):
            return {}
        return {number: level.page for number, (level, *_) in enumerate(self._levels)}

    def check_can_be_browsed(self) -> None:
        super().check_can_be_browsed()
        with _errors_named(self.path):
            if any(tiles.is_cut_off() for level in self._levels for tiles in level):
                raise EOFError

    def why_blank(self) -> str:
        """Why a picture that holds colours would look all white or all black, or ""."""
        tiles = (self._values(0, *at) for at in self._levels[0][0].sample_tiles(sys.maxsize))
        present = (values for values in tiles if values is not None)
        if has_alpha(self._page) and not self._channel_order:
            if all(self._alpha(values).max() <= 1 for values in present):
                return "its alpha channel makes all of it transparent. Export it as RGB."
        elif self._white > 4095 and self._mode == "RGB" and not self._has_palette:
            # The white level is the brightest value's, and a scale bar may be far above the rest.
            above = [(values[..., :3].max(axis=2) > self._white >> 4).mean() for values in present]
            if above and 0 < np.mean(above) < 0.02:
                return (
                    "it would look nearly black, since a few pixels, such as of a scale bar, are "
                    "far brighter than the rest. Export it as 8-bit RGB."
                )
        return ""

    def _upright(self, size: Size) -> Size:
        return (size[1], size[0]) if self._turn[0] else size

    def _sample(self) -> Iterator[Values]:
        """Yields colour values: all of a picture's, or those of tiles spread over a slide."""
        for level in {0, len(self._levels) - 1} if self.is_slide else {0}:
            pixels = _SAMPLE_PIXELS if self.is_slide else sys.maxsize
            for column, row in self._levels[level][0].sample_tiles(pixels):
                if (values := self._values(level, column, row)) is not None:
                    yield values[..., : len(self._mode)]

    def _white_level(self, stated_bits: int) -> int:
        page = self._page
        if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR):
            return self._white
        most = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
        # Writers state 16 bits without looking, so only a smaller number is believed.
        stated = [2**bits - 1 for bits in (stated_bits, most.bit_length()) if 8 <= bits < 16]
        ends = np.array([(values.min(), values.max()) for values in self._sample()] or [(0, 0)])
        return max([white_level(ends), *stated])

    def _is_dark(self) -> bool:
        """Whether it is too dark for bright field. Black (unscanned) tiles do not count."""
        bright = [
            (values[::4, ::4].mean(axis=2) > 0.4 * self._white).ravel()
            for values in self._sample()
            if values.any()
        ]
        return bool(bright) and bool(np.concatenate(bright).mean() < 0.1)

    def _values(self, level: int, column: int, row: int) -> Values | None:
        planes = []
        for tiles in self._levels[level]:
            if (values := tiles.tile(column, row)) is None:
                return None
            planes.append(values)
        values = np.dstack(planes) if len(planes) > 1 else planes[0]
        return values[..., self._channel_order] if self._channel_order else values

    def _tile(self, level: int, column: int, row: int) -> Values | None:
        """Reads a tile as 8-bit sRGB. Neighbouring reads share tiles, so the latest are cached."""
        key = level, column, row
        with self._file.filehandle.lock:
            if key not in self._cache:
                values = self._values(*key)
                self._cache[key] = None if values is None else self._srgb(values)
            self._cache.move_to_end(key)
            tile = self._cache[key]
            while len(self._cache) * self._largest_tile_pixels * 3 > self._cache_bytes:
                self._cache.popitem(last=False)
        return tile

    def _alpha(self, values: Values) -> Values:
        alpha = values[..., 1 if self._has_palette else len(self._mode)]
        # Beside colours of 12 bits in 16, opaque is the top of either range.
        return eight_bit(alpha, self._white if alpha.max() <= self._white else self._opaque)

    def _srgb(self, values: Values) -> Values:
        page, mode = self._page, self._mode
        alpha = self._alpha(values) if has_alpha(page) and not self._channel_order else None
        if self._has_palette:
            palette = np.asarray(page.colormap).T
            palette = palette >> 8 if palette.max() > 255 else palette
            colours = palette.astype(np.uint8).take(values[..., 0], axis=0)
        else:
            colours = eight_bit(values[..., : len(mode)], self._white)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            colours = 255 - colours
        if alpha is not None and alpha.min() == 255:
            alpha = None
        if mode == "RGB" and alpha is None and not self._transform:
            return colours
        if alpha is not None and page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
            straight = colours.astype(np.uint16) * 255 // alpha.clip(1)[..., None]
            colours = straight.clip(0, 255).astype(np.uint8)
        image = Image.frombytes(mode, colours.shape[1::-1], colours.tobytes())
        if mode == "LAB" or not self._transform:
            image = image.convert("RGB")
        mask = None if alpha is None else Image.fromarray(alpha)
        return np.asarray(flatten(image, mask, self._transform))

    def _read_level(self, image_x: int, image_y: int, level: int, level_size: Size) -> Image.Image:
        tiles, downsample = self._levels[level][0], self._downsamples[level]
        swaps, flips_x, flips_y = self._turn
        x, y = self._upright((round(image_x / downsample), round(image_y / downsample)))
        width, height = self._upright(level_size)
        x = tiles.width - x - width if flips_x else x
        y = tiles.height - y - height if flips_y else y
        stored = np.full((height, width, 3), WHITE[0], np.uint8)
        wide, high = tiles.tile_width, tiles.tile_height
        rows = range(max(0, y // high), min(tiles.down, -(-(y + height) // high)))
        columns = range(max(0, x // wide), min(tiles.across, -(-(x + width) // wide)))
        with _errors_named(self.path):
            for row, column in product(rows, columns):
                if (tile := self._tile(level, column, row)) is None:
                    continue
                left, top = column * wide - x, row * high - y
                part = tile[max(0, -top) : height - top, max(0, -left) : width - left]
                stored[max(0, top) :, max(0, left) :][: part.shape[0], : part.shape[1]] = part
        stored = stored[:: -1 if flips_y else 1, :: -1 if flips_x else 1]
        return Image.fromarray(stored.swapaxes(0, 1) if swaps else stored)
