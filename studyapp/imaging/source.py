"""One interface to pictures and slides, and the choice of backend for a file."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

from PIL import Image

from studyapp.domain.errors import InputError, cannot_open
from studyapp.imaging.extent import Box, Size
from studyapp.imaging.kinds import IMAGE_SUFFIXES, SLIDE_SUFFIXES, TIFF_SUFFIXES, WHAT_IS_READ
from studyapp.imaging.picture import open_picture, picture_header
from studyapp.imaging.tiff import is_tiff, may_be_scanner_format, open_tiff, tiff_header


class PixelSource(Protocol):
    """Pixels in the image frame: a picture upright, a slide from the corner of its bounds.

    Every image that it returns is 8-bit sRGB in mode "RGB", and carries no metadata.
    """

    width: int
    height: int
    mpp: float | None
    """µm per pixel; None when the file gives none, or one that no microscope has."""
    bounds: tuple[int, int]
    """Where the image frame starts in OpenSlide's level 0; (0, 0) for a picture."""
    objection: str
    """Why readers must not be shown it, such as that it is a z-stack; empty if they may."""

    def read(self, x: int, y: int, width: int, height: int) -> Image.Image:
        """Reads a rectangle at full resolution. InputError if not wholly inside, or unreadable."""

    def shrunk(self, box: Box, size: Size) -> Image.Image:
        """The part within (left, top, right, bottom), at a size no larger than its own."""

    def thumbnail(self, max_side: int) -> Image.Image:
        """The whole image, shrunk to fit `max_side` and never enlarged."""

    def close(self) -> None: ...


@contextmanager
def open_source(path: Path | str) -> Iterator[PixelSource]:
    with closing(open_unchecked(Path(path))) as source:
        if source.objection:
            raise InputError(f"{path}: {source.objection}")
        yield source


def open_unchecked(path: Path) -> PixelSource:
    """Opens a file that a study already holds, whatever `objection` there is to it."""
    return _backend(path)(path)


def check_header(path: Path) -> None:
    """Refuses a file that is missing, of no known kind or too large, without decoding it."""
    if (backend := _backend(path)) is open_picture:
        with picture_header(path):
            return
    (tiff_header if backend is open_tiff else backend)(path).close()


def _backend(path: Path) -> Callable[[Path], PixelSource]:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    # An export writes a region as a picture under its name, which need not have a suffix.
    if suffix and suffix not in IMAGE_SUFFIXES:
        raise InputError(f"{path}: this kind of file is not supported. {WHAT_IS_READ}")
    try:
        in_tiff = is_tiff(path)
    except OSError as error:
        raise cannot_open(path, error) from error
    if suffix in SLIDE_SUFFIXES or (
        suffix in TIFF_SUFFIXES and in_tiff and may_be_scanner_format(path)
    ):
        # Imported here, so that pictures can be read where OpenSlide is not installed.
        from studyapp.imaging.slide import SlideSource, is_generic_tiff, is_scanner_format

        if is_scanner_format(path) or (suffix in SLIDE_SUFFIXES and not is_generic_tiff(path)):
            return SlideSource
    return open_tiff if in_tiff else open_picture
