"""A drawing as a PNG file that states its resolution."""

import struct
import zlib

import imagecodecs
import numpy as np
from numpy.typing import NDArray

_METRES_IN_AN_INCH = 0.0254
_FROM_ABOVE = 2  # PNG's filter "Up"


def drawing_png(rgb: NDArray[np.uint8], dpi: float) -> bytes:
    """Pillow takes eight times as long, since it tries every filter on every row."""
    height, width, _ = rgb.shape
    rows, filtered = rgb.reshape(height, -1), np.empty((height, 1 + 3 * width), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FROM_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    in_a_metre = round(dpi / _METRES_IN_AN_INCH)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", in_a_metre, in_a_metre, 1),
        b"IDAT" + imagecodecs.zlibng_encode(filtered, level=2),
        b"IEND",
    )
    framed = ((len(one) - 4).to_bytes(4) + one + zlib.crc32(one).to_bytes(4) for one in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])
