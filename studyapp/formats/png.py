"""A PDF's page as a PNG file that states its resolution."""

import ctypes
import struct
import zlib
from contextlib import closing
from threading import Lock
from typing import Any

import imagecodecs
from pypdfium2 import PdfBitmap, PdfDocument

_POINTS_IN_A_METRE = 72 / 0.0254
_ONE_THREAD = Lock()  # PDFium bears no more.


def png_of_pdf(pdf: bytes, scale: float) -> bytes:
    """With `scale` pixels to a point.

    Pillow takes ten times as long to pack it, since it tries every filter on every row.
    """
    with (
        _ONE_THREAD,
        PdfDocument(pdf) as document,
        closing(document[0].render(scale, bitmap_maker=_scanlines, rev_byteorder=True)) as page,
    ):
        packed = imagecodecs.zlibng_encode(page.scanlines, level=2)
    in_a_metre = round(scale * _POINTS_IN_A_METRE)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", page.width, page.height, 8, 2, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", in_a_metre, in_a_metre, 1),
        b"IDAT" + packed,
        b"IEND",
    )
    framed = ((len(one) - 4).to_bytes(4) + one + zlib.crc32(one).to_bytes(4) for one in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])


def _scanlines(width: int, height: int, **kind: Any) -> Any:
    """A bitmap in RGB with a zero before each row, which to PNG means that it has no filter."""
    stride = 1 + 3 * width
    memory = bytearray(1 + stride * height)
    pixels = (ctypes.c_ubyte * (stride * height)).from_buffer(memory, 1)
    bitmap = PdfBitmap.new_native(width, height, **kind, buffer=pixels, stride=stride)
    bitmap.scanlines = memoryview(memory)[:-1]
    return bitmap
