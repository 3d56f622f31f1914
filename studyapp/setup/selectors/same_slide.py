"""Which images come from one slide, and which of them show the same tissue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import PurePath

from studyapp.formats.study.slide_place import SLIDE_HASH, place_of
from studyapp.imaging.placement import Rectangle
from studyapp.models import Image


def _place(image: Image) -> Rectangle | None:
    return place_of(image.extra, image.width, image.height) if image.extra.get("slide") else None


def _slide_keys(image: Image) -> list[tuple[str, ...]]:
    """Keys that identify the image's slide: its hash, and its name with its size."""
    if _place(image) is None:  # Regions may have been cut from the file that it shows whole.
        name = PurePath(image.name).name
        return [(image.pixel_hash,), (name, str(image.width), str(image.height))]
    named = tuple(image.extra.get(f"slide{end}", "") for end in ("", "_width", "_height"))
    return [(digest,), named] if (digest := image.extra.get(SLIDE_HASH)) else [named]


def pairs_on_one_slide(images: Sequence[Image]) -> list[tuple[Image, Image]]:
    """The pairs of images from one slide, of which at least one is a region."""
    if not any(image.extra.get("slide") for image in images):
        return []
    groups: defaultdict[tuple[str, ...], list[Image]] = defaultdict(list)
    for image in images:
        for key in _slide_keys(image):
            groups[key].append(image)
    pairs = (pair for group in groups.values() for pair in combinations(group, 2))
    return list(dict.fromkeys(pair for pair in pairs if _may_share_a_slide(*pair)))


def _may_share_a_slide(*pair: Image) -> bool:
    hashes = {image.extra.get(SLIDE_HASH) for image in pair} - {None, ""}
    return len(hashes) < 2 and any(image.extra.get("slide") for image in pair)


def shared_tissue(images: list[Image]) -> Iterator[tuple[Image, Image, str]]:
    """The pairs that show the same tissue, each with the words that say how."""
    by_hash: dict[str, Image] = {}
    for image in images:
        if (earlier := by_hash.setdefault(image.pixel_hash, image)) is not image:
            yield earlier, image, "has the same pixels as"
    for first, second in pairs_on_one_slide(images):
        here, there = (_place(i) or Rectangle(0, 0, i.width, i.height) for i in (first, second))
        if here.overlaps(there) and first.pixel_hash != second.pixel_hash:
            yield first, second, "overlaps"
