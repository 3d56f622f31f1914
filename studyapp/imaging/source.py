"""One interface to pictures and slides, and the choice of backend for a file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

from PIL import Image

from studyapp.domain.errors import InputError
from studyapp.imaging.extent import Box, Size
from studyapp.imaging.picture import is_plain_tiff, open_picture

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg"})
SLIDE_SUFFIXES = frozenset(
    {".avs", ".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn", ".svs", ".svslide", ".vms", ".vmu"}
)
IMAGE_SUFFIXES = PICTURE_SUFFIXES | TIFF_SUFFIXES | SLIDE_SUFFIXES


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

    def read(self, x: int, y: int, width: int, height: int) -> Image.Image:
        """A rectangle at full resolution. InputError if it is not wholly inside, or unreadable."""

    def shrunk(self, box: Box, size: Size) -> Image.Image:
        """The part within (left, top, right, bottom), at a size no larger than its own."""

    def thumbnail(self, max_side: int) -> Image.Image:
        """The whole image, shrunk to fit `max_side` and never enlarged."""

    def close(self) -> None: ...


@contextmanager
def open_source(path: Path | str) -> Iterator[PixelSource]:
    with closing(load_source(Path(path))) as source:
        yield source


def load_source(path: Path) -> PixelSource:
    """For a caller that keeps the file open."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    # An export writes a region as a picture under its name, which need not have a suffix.
    if suffix and suffix not in IMAGE_SUFFIXES:
        raise InputError(
            f"{path}: this kind of file is not supported. Use PNG, JPEG, TIFF or a slide "
            f"({', '.join(sorted(SLIDE_SUFFIXES))})."
        )
    if suffix in SLIDE_SUFFIXES or (suffix in TIFF_SUFFIXES and not is_plain_tiff(path)):
        # Imported here, so that pictures can be read where OpenSlide is not installed.
        from studyapp.imaging.slide import SlideSource, is_slide

        if suffix in SLIDE_SUFFIXES or is_slide(path):
            return SlideSource(path)
    return open_picture(path)
