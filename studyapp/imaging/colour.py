"""From whatever a file holds to opaque 8-bit sRGB. Failures are ValueErrors that give the cause."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

WHITE = (255, 255, 255)
# Bare glass is at least this bright in every channel.
GLASS_BRIGHTNESS = 225
_MODE_OF_SPACE = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}


def srgb_transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion that an ICC profile asks for, for pixels in `mode` ("RGB", "L" or "CMYK")."""
    if not profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        if _MODE_OF_SPACE.get(source.profile.xcolor_space.strip()) != mode:
            return None  # Left over from before a change of mode; browsers ignore it too.
        intent = ImageCms.Intent(ImageCms.getDefaultIntent(source))
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", intent)
    except (OSError, ValueError, ImageCms.PyCMSError) as error:
        raise ValueError("its ICC colour profile is damaged") from error


def flatten(
    colours: Image.Image,
    alpha: Image.Image | None,
    transform: ImageCms.ImageCmsTransform | None,
    background: tuple[int, int, int] = WHITE,
) -> Image.Image:
    """Pasted on a new canvas, so that none of the file's metadata comes along."""
    canvas = Image.new("RGB", colours.size, background)
    canvas.paste(transform.apply(colours) if transform else colours, mask=alpha)
    return canvas


def to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode == "F" or image.mode.startswith("I"):
        image = _eight_bit_grey(image)
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode != mode:
        image = image.convert(mode)
    return flatten(image, alpha, srgb_transform(profile, mode))


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit image white."""
    values = np.asarray(image, dtype=np.float32)
    darkest, brightest = float(values.min()), float(values.max())
    if not (darkest >= 0 and brightest <= 65535):
        raise ValueError("its values lie outside 0 to 65535")
    # Cameras store 12 bits in 16. Bright-field images are never that dark at the wider depth.
    white = next(level for level in (1, 255, 4095, 65535) if brightest <= level)
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
