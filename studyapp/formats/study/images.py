"""The images that a study file names, in whichever of its three ways, and their pixels."""

import difflib
import glob
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from PIL import Image

from studyapp.domain.errors import InputError
from studyapp.domain.people import one_line
from studyapp.domain.spellings import Spellings, case_clash
from studyapp.domain.wording import first_few
from studyapp.formats.study.folder import PIXEL_FILE, WHOLE_SLIDE, ImageRow, read_images
from studyapp.formats.study.scans import scans_in_folder
from studyapp.formats.study.slide_place import place_columns, whole_slide_columns
from studyapp.formats.study.study_file import Region, StudyFile
from studyapp.imaging.extent import MAX_PIXELS
from studyapp.imaging.identity import slide_hash
from studyapp.imaging.pyramid import Pyramid
from studyapp.imaging.slide_files import slide_files
from studyapp.imaging.source import PixelSource, check_header, open_source

MAX_IMAGES = 2000
# Columns of images.csv that say how to read the file, and are not kept with the image.
_OWN = (PIXEL_FILE, WHOLE_SLIDE)
YES, _NO = ("yes", "true", "1", "y"), ("no", "false", "0", "n", "")
PICTURE_LIMIT = f"{MAX_PIXELS // 10**6} megapixels"


def fits_a_picture(width: int, height: int) -> bool:
    return width * height <= MAX_PIXELS


def check_name(name: str) -> None:
    """An export writes each image under its name."""
    as_path = PurePosixPath(name.replace("\\", "/"))
    if as_path.is_absolute() or ".." in as_path.parts or not name.isprintable():
        raise InputError(f"{name!r} is not a name inside the images' folder.")


@dataclass(frozen=True)
class ImageEntry:
    name: str
    case: str
    path: Path
    origin: str  # the file and row or field that named it
    mpp: float | None = None
    stated_size: tuple[int | None, int | None] = (None, None)
    region: Region | None = None
    extra: dict[str, str] = field(default_factory=dict)
    practice: bool = False
    pixel_file: str = ""  # as its row gives it
    is_slide: bool = False

    def error(self, message: str) -> InputError:
        return InputError(f"{self.origin}: {message}")


@dataclass(frozen=True)
class LoadedImage:
    name: str
    case: str
    # None for a whole slide, which is kept as its files.
    pixels: Image.Image | None
    mpp: float
    practice: bool = False
    extra: dict[str, str] = field(default_factory=dict)
    # The file that it is the whole of. A region has none.
    source: Path | None = None


def list_images(study: StudyFile, path: Path) -> list[ImageEntry]:
    folder = path.parent / study.images.folder
    entries = _from_table(study, path, folder)
    entries += _matching(study.images.files, folder, f"{path}: images.files")
    entries = _with_slides(entries, study, path, folder)
    entries += _from_regions(study, path, folder)
    if not entries:
        raise InputError(
            f"{path}: it has no images. Give images.table, images.files, images.slides or regions."
        )
    if len(entries) > MAX_IMAGES:
        raise InputError(f"{path}: {len(entries)} images are over the limit of {MAX_IMAGES}.")
    _check_names(entries)
    return _mark_practice(entries, study.tutorial.images, path)


def _from_table(study: StudyFile, path: Path, folder: Path) -> list[ImageEntry]:
    if study.images.table is None:
        return []
    table = path.parent / study.images.table
    return [
        ImageEntry(
            name=row.name,
            case=row.case,
            path=folder / row.file,
            origin=f"{table}, row {row.line}",
            mpp=row.mpp,
            stated_size=(row.width, row.height),
            extra={name: text for name, text in row.extra.items() if text and name not in _OWN},
            pixel_file=row.file,
            is_slide=_says_slide(row, table),
        )
        for row in read_images(table, tidy=True)
    ]


def _says_slide(row: ImageRow, table: Path) -> bool:
    if (said := row.extra.get(WHOLE_SLIDE, "").casefold()) not in (*YES, *_NO):
        raise InputError(f'{table}, row {row.line}: {WHOLE_SLIDE} is "{said}". Give yes or no.')
    return said in YES


def _matching(patterns: tuple[str, ...], folder: Path, origin: str) -> list[ImageEntry]:
    entries = []
    for pattern in patterns:
        names = sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207 - skips hidden files
        if not names:
            raise InputError(f'{origin}: nothing in {folder} matches "{pattern}".')
        entries += [ImageEntry(name, name, folder / name, origin) for name in names]
    return entries


def _with_slides(
    entries: list[ImageEntry], study: StudyFile, path: Path, folder: Path
) -> list[ImageEntry]:
    """A slide that the table lists too takes its name, case and pixel size from there."""
    slides = _matching(study.images.slides, folder, f"{path}: images.slides")
    matched, listed = {one.path for one in slides}, {one.path for one in entries}
    entries = [replace(one, is_slide=one.is_slide or one.path in matched) for one in entries]
    for slide in slides:
        if slide.path not in listed:
            entries.append(replace(slide, is_slide=True))
            try:  # A DICOM slide is one image, however many of its files the pattern matches.
                listed.update(slide_files(slide.path).values())
            except InputError as error:
                raise slide.error(str(error)) from error
    return entries


def _from_regions(study: StudyFile, path: Path, folder: Path) -> Iterator[ImageEntry]:
    """A copy of a slide under another name is no new case."""
    first_named: dict[str, str] = {}
    for number, region in enumerate(study.regions, 1):
        slide, origin = folder / region.slide, f"{path}: regions[{number}]"
        try:
            stem = first_named.setdefault(slide_hash(slide), slide.stem)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from error
        yield ImageEntry(region.name, region.case or stem, slide, origin, region.mpp, region=region)


def _check_names(entries: list[ImageEntry]) -> None:
    seen: dict[str, ImageEntry] = {}
    cases = Spellings("case")
    for entry in entries:
        try:
            check_name(entry.name)
        except InputError as error:
            raise entry.error(f"{error} Set images.folder, and name it from there.") from error
        if max(len(entry.name), len(entry.case)) > 200:
            raise entry.error("its name or case is over 200 characters. Shorten it.")
        if (first := seen.setdefault(entry.name, entry)) is not entry:
            raise entry.error(f'"{entry.name}" is also named by {first.origin}. Name it once.')
        if clash := case_clash(cases, one_line(entry.case), one_line(entry.name)):
            raise entry.error(clash)


def _mark_practice(
    entries: list[ImageEntry], names: tuple[str, ...], path: Path
) -> list[ImageEntry]:
    """Practice images come first, in the tutorial's order."""
    tests = {entry.name: entry for entry in entries}
    practice = []
    for name in dict.fromkeys(names):
        if name not in tests:
            near = difflib.get_close_matches(name, tests, n=1)
            fix = f'Did you mean "{near[0]}"?' if near else "List it with the other images."
            raise InputError(f'{path}: tutorial.images: there is no image named "{name}". {fix}')
        practice.append(replace(tests.pop(name), practice=True))
    return practice + list(tests.values())


def list_scans(
    study: StudyFile, path: Path, entries: list[ImageEntry]
) -> tuple[dict[str, dict[str, Path]], list[str]]:
    """Each image's scans by their names, and notes on the files that belong to no image."""
    scans: dict[str, dict[str, Path]] = {entry.name: {} for entry in entries}
    pixel_files = {entry.name: entry.pixel_file or entry.name for entry in entries}
    own = {entry.name: entry.path.resolve() for entry in entries}
    notes = []
    for number, source in enumerate(study.scans, 1):
        origin, folder = f"{path}: scans[{number}].folder", path.parent / source.folder
        if not folder.is_dir():
            raise InputError(f"{origin}: there is no folder {folder}.")
        found, others = scans_in_folder(folder, pixel_files, source.name)
        # The folder may be the images' own, in which a.png is not the scan of a.png.
        if not (found := {name: f for name, f in found.items() if f.resolve() != own[name]}):
            raise InputError(
                f"{origin}: no other picture in {folder} is named after an image, such as "
                f'"{entries[0].name}". Rename the files, or correct the folder.'
            )
        for name, file in found.items():
            scans[name][source.name] = file
        if others := [file for file in others if (folder / file).resolve() not in own.values()]:
            notes.append(
                f"{source.folder}: Left out, as no single image has their name: "
                f"{first_few(others)}."
            )
    return scans, notes


def check_sizes(entry: ImageEntry, scans: Iterable[Path]) -> None:
    """Refuses what headers show to be missing or too large. It is quick, so all come first."""
    try:
        if (region := entry.region) and not fits_a_picture(region.width, region.height):
            raise InputError(
                f'"{entry.name}" is {region.width} × {region.height} px, and a region can have '
                f"{PICTURE_LIMIT}. Make it smaller, or list the whole slide in images.slides."
            )
        if entry.is_slide:
            with open_source(entry.path) as source:
                _check_slide(entry.path, source)
        else:
            check_header(entry.path)
    except InputError as error:
        raise entry.error(str(error)) from error
    for scan in scans:
        check_header(scan)


def load_image(entry: ImageEntry, default_mpp: float | None) -> LoadedImage:
    try:
        with open_source(entry.path) as source:
            mpp = entry.mpp or _pixel_size(entry, source, default_mpp)
            rectangle, region = _rectangle(entry, source), entry.region
            pixels, extra = None, entry.extra
            if entry.is_slide or not (region or fits_a_picture(source.width, source.height)):
                _check_slide(entry.path, source)
                extra = extra | whole_slide_columns(entry.path, source)
            else:
                pixels = source.read(*rectangle)
            if region:
                extra = place_columns(entry.path.name, entry.path, source, region.x, region.y)
            whole = None if region else entry.path
            return LoadedImage(entry.name, entry.case, pixels, mpp, entry.practice, extra, whole)
    except InputError as error:
        raise entry.error(str(error)) from error


def _check_slide(path: Path, source: PixelSource) -> None:
    if not isinstance(source, Pyramid):
        raise InputError(f"{path}: this is a picture, not a tiled slide. List it in images.files.")
    source.check_can_be_browsed()


def _pixel_size(entry: ImageEntry, source: PixelSource, default_mpp: float | None) -> float:
    if source.mpp and default_mpp and abs(source.mpp / default_mpp - 1) > 0.05:
        raise InputError(
            f'the file of "{entry.name}" gives {source.mpp:g} µm per pixel, but images.mpp is '
            f"{default_mpp:g}. Remove images.mpp, or give this image an mpp of its own."
        )
    if (mpp := source.mpp or default_mpp) is None:
        raise InputError(
            f'"{entry.name}" has no usable pixel size. Give it an mpp (µm per pixel, about 0.25 '
            "at 40×), or set images.mpp for all."
        )
    return mpp


def _rectangle(entry: ImageEntry, source: PixelSource) -> tuple[int, int, int, int]:
    x, y, width, height = 0, 0, source.width, source.height
    if region := entry.region:
        x, y, width, height = region.x, region.y, region.width, region.height
    stated_width, stated_height = entry.stated_size
    if (stated_width or width, stated_height or height) != (width, height):
        raise InputError(
            f'"{entry.name}" is {width} × {height} px when upright, not {stated_width} × '
            f"{stated_height}. Correct the row, and check that its points are for this file."
        )
    return x, y, width, height
