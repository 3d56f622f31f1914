"""What keeps a report of very many figures small enough to send by mail."""

from collections.abc import Mapping
from io import BytesIO

from PIL import Image

from studyapp.reports.manuscript.plate import PLATE

# Of a report's 10 MB. Its text and tables have the rest.
MOST_BYTES = 7_000_000


def within(
    room: float, pictures: Mapping[str, bytes], pngs: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The pictures, of which the largest give way to lighter copies of their `pngs` until all fit.

    A copy has 256 colours and half the resolution, or less if need be. Tissue stays as it is.
    """
    fitted = dict(pictures)
    for factor in (2, 3, 5):
        for key in sorted(
            pngs.keys() & fitted.keys() - {PLATE}, key=lambda key: (-len(fitted[key]), key)
        ):
            if sum(map(len, fitted.values())) <= room:
                return fitted
            fitted[key] = min(fitted[key], _lighter(pngs[key], factor), key=len)
    return fitted


def _lighter(png: bytes, factor: int) -> bytes:
    with Image.open(BytesIO(png)) as picture:
        # The quickest method would turn white to grey.
        few = picture.reduce(factor).quantize(method=Image.Quantize.MAXCOVERAGE)
    few.save(content := BytesIO(), "PNG")
    return content.getvalue()
