"""Pictures, which are decoded whole, once: any in memory, and through Pillow those not in TIFF."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from studyapp.domain.errors import InputError
from studyapp.domain.pixel_size import mpp_from_metadata, unequal_sides
from studyapp.imaging.colour import UnreadableError, eight_bit, to_srgb, white_level
from studyapp.imaging.extent import MAX_PIXELS, Box, Size, check_rectangle, fitted_size, too_large
from studyapp.imaging.kinds import PICTURE_NAMES, PICTURES

_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)
_MICRONS_PER_INCH = 25_400


class PictureSource:
    """A picture in memory, turned upright by its EXIF tag and converted to sRGB."""

    def __init__(
        self,
        image: Image.Image,
        *,
        name: str = "image",
        mpp: float | None = None,
        objection: str = "",
    ) -> None:
        self._name = name
        self._pixels = to_srgb(ImageOps.exif_transpose(image))
        self.width, self.height = self._pixels.size
        self.mpp, self.objection = mpp, objection
        self.bounds = (0, 0)

    def close(self) -> None:
        """Does nothing: the file was closed when it was decoded."""

    def read(self, x: int, y: int, width: int, height: int) -> Image.Image:
        check_rectangle(self._name, self._pixels.size, x, y, width, height)
        return self._pixels.crop((x, y, x + width, y + height))

    def shrunk(self, box: Box, size: Size) -> Image.Image:
        return self._pixels.resize(size, Image.Resampling.LANCZOS, box=box, reducing_gap=3)

    def thumbnail(self, max_side: int) -> Image.Image:
        return self.shrunk((0, 0, *self._pixels.size), fitted_size(self._pixels.size, max_side))


def open_picture(path: Path) -> PictureSource:
    with picture_header(path) as image:
        dpi = image.info.get("dpi", (0, 0))
        sides = [_MICRONS_PER_INCH / float(pixels) if pixels else None for pixels in dpi]
        return PictureSource(
            _from_deep_png(path, image) if _is_deep_colour(image) else image,
            name=str(path),
            mpp=mpp_from_metadata(*sides),
            objection=unequal_sides(*sides),
        )


@contextmanager
def picture_header(path: Path) -> Iterator[ImageFile.ImageFile]:
    """The file, not yet decoded, unless it is too large."""
    try:
        with Image.open(path, formats=[kind.name for kind in PICTURES]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large(path)
            yield image
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: this is not a {PICTURE_NAMES} image that can be read. "
            "Copy it again, or export it as an 8-bit RGB PNG."
        ) from None
    except UnreadableError as error:
        raise InputError(f"{path}: the image cannot be read, since {error}.") from error
    except _DECODING_ERRORS as error:
        raise InputError(
            f"{path}: the image cannot be read, since it is damaged or cut off. "
            "Copy it again, or export it as an 8-bit RGB PNG."
        ) from error


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether it is a 16-bit colour PNG. Pillow tells only before decoding it to 8 bits."""
    is_colour = image.format == "PNG" and image.mode in ("RGB", "RGBA")
    return is_colour and any(";16" in str(tile.args) for tile in image.tile)


def _from_deep_png(path: Path, image: Image.Image) -> Image.Image:
    """Reads all 16 bits. Pillow gives the low bytes if told that the byte order is the other."""
    with Image.open(path, formats=["PNG"]) as other:
        low = np.zeros((1, 1, 3), np.uint8)
        if (order := str(other.tile[0].args)).startswith("RGB"):
            other.tile = [other.tile[0]._replace(args=order.replace(";16B", ";16L"))]
            low = np.asarray(other)[..., :3]
    high = np.asarray(image)
    values = high[..., :3].astype(np.uint16) << 8 | low
    picture = Image.fromarray(np.dstack([eight_bit(values, white_level(values)), high[..., 3:]]))
    picture.info = image.info
    return picture
