"""A PDF's page as a PNG file that states its resolution."""

import struct
from contextlib import closing
from io import BytesIO
from threading import Lock

import imagecodecs
from PIL.PngImagePlugin import putchunk
from pypdfium2 import PdfDocument

_POINTS_IN_A_METRE = 72 / 0.0254
_HEADER_BYTES = 33
_ONE_THREAD = Lock()  # PDFium bears no more.


def png_of_pdf(pdf: bytes, scale: float) -> bytes:
    """With `scale` pixels to a point."""
    with (
        _ONE_THREAD,
        PdfDocument(pdf) as document,
        closing(document[0].render(scale, rev_byteorder=True)) as page,
    ):
        # Pillow would write the resolution too, but takes four times as long.
        png = imagecodecs.png_encode(page.to_numpy(), level=1, filter=imagecodecs.PNG.FILTER.UP)
    in_a_metre, resolution = round(scale * _POINTS_IN_A_METRE), BytesIO()
    putchunk(resolution, b"pHYs", struct.pack(">IIB", in_a_metre, in_a_metre, 1))
    return b"".join([png[:_HEADER_BYTES], resolution.getvalue(), png[_HEADER_BYTES:]])
