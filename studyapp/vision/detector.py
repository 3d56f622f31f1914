"""Finds mitoses in a region or a whole slide."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, TypeVar

import torch
from scipy.special import expit, logit
from torch import Tensor

from studyapp.domain.errors import InputError
from studyapp.domain.pixel_size import MPP_RANGE, plausible_mpp
from studyapp.domain.sensitivity import level_of
from studyapp.imaging.source import PixelSource
from studyapp.vision.batch_norm_folding import folded
from studyapp.vision.devices import choose_device, usual_batch_size
from studyapp.vision.manifest import STARTER_MODEL, read_manifest
from studyapp.vision.network import (
    PROPOSER_STRIDE_PX,
    as_rgb,
    cpu_has_bfloat16,
    load_networks,
    turned,
)
from studyapp.vision.peaks import HALO_PX, find_peaks, padded, suppress
from studyapp.vision.resampling import Pixels, Resampled
from studyapp.vision.search import Corner, Progress, SavedSearch, Scored, search, side_by_side
from studyapp.vision.tissue import TissueMask

DEFAULT_TILE_PX = 512
# The classifier's logit is the mean over the first few of these views (see `turned`).
VIEWS = (0, 5, 2, 7)
# Two proposals nearer than this are one cell.
SEPARATION_UM = 7.5
# The side of the square that stands for a cell, where an image's edge may cut it.
_CELL_UM = 8.0
# A candidate whose first view is this many logits under the floor is not scored in other views.
_HOPELESS_MARGIN = 1.0
# A tile takes about as much memory in the proposer as this many windows in the classifier.
_WINDOWS_PER_TILE = 4
_BATCH_SIZES = 4

T = TypeVar("T")


@dataclass(frozen=True)
class Detection:
    """A proposal in the image frame. `level` is the lowest sensitivity that shows it, 1 to 5."""

    x: float
    y: float
    score: float
    level: int


@dataclass(frozen=True)
class Candidate:
    """A cell in the image frame, with its logit before calibration."""

    x: float
    y: float
    logit: float


class _Peak(NamedTuple):
    model_xy: tuple[int, int]
    window: Pixels
    head_start: float
    """What is added to the classifier's logit."""


def batches(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


def with_progress(items: Sequence[T], progress: Progress | None) -> Iterator[T]:
    """Yields the items, and reports each once the caller has dealt with it."""
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(done, len(items))


class Detector:
    """Runs a model. `tuned=False` is the reference: plain fp32, and every view of every cell."""

    def __init__(
        self,
        folder: Path = STARTER_MODEL,
        *,
        device: str | None = None,
        batch_size: int | None = None,
        tile_px: int = DEFAULT_TILE_PX,
        tuned: bool = True,
    ) -> None:
        self.device = choose_device(device)
        batch_size = usual_batch_size(self.device) if batch_size is None else batch_size
        if batch_size < 1:
            raise InputError(f"The batch size is {batch_size}. It must be at least 1.")
        self.manifest = read_manifest(folder)
        # A search's threads read tiles side by side, but a GPU has room for one batch.
        self._turn = threading.Lock() if self.device.type == "cuda" else nullcontext()
        self.batch_size = batch_size
        self.tile_px = tile_px
        self.tuned = tuned
        self.views = VIEWS[: self.manifest.scoring.views]
        networks = load_networks(folder, self.manifest)
        self.networks = (folded(networks) if tuned else networks).to(self.device)
        self.networks.requires_grad_(False)

    def detect(
        self,
        source: PixelSource,
        mpp: float,
        progress: Progress | None = None,
        saved: SavedSearch | None = None,
    ) -> list[Detection]:
        """Finds every proposal down to the highest sensitivity, best first."""
        thresholds = self.manifest.thresholds
        slope, offset = self.manifest.calibration
        floor = (logit(thresholds[-1]) - offset) / slope
        detections = []
        for candidate in self.candidates(source, mpp, progress, saved, floor=floor):
            score = float(expit(slope * candidate.logit + offset))
            if level := level_of(score, thresholds):
                detections.append(Detection(candidate.x, candidate.y, score, level))
        return detections

    def candidates(
        self,
        source: PixelSource,
        mpp: float,
        progress: Progress | None = None,
        saved: SavedSearch | None = None,
        *,
        floor: float = -math.inf,
    ) -> list[Candidate]:
        """Finds the proposer's peaks whose logit reaches `floor`, one for each cell."""
        image, tissue = self.resample(source, mpp), TissueMask(source, mpp)
        score = partial(self._scored, image, tissue, floor)
        settings = [self.manifest.sha256, mpp, str(float(floor)), self.tile_px, self.tuned]
        found = search(self._corners(image, tissue), score, progress, saved, settings)
        points, logits = [(x, y) for x, y, _ in found], [value for *_, value in found]
        scale = image.image_px_per_px
        return [
            Candidate(points[kept][0] * scale, points[kept][1] * scale, logits[kept])
            for kept in suppress(points, logits, SEPARATION_UM / self.manifest.mpp)
        ]

    def resample(self, source: PixelSource, mpp: float) -> Resampled:
        if not plausible_mpp(mpp):
            raise InputError(f"The pixel size is {mpp}, outside {MPP_RANGE}. Correct it.")
        return Resampled(source, mpp, self.manifest.mpp)

    def autocast(self) -> torch.autocast:
        if self.device.type == "cuda":
            return torch.autocast("cuda", torch.float16, enabled=self.tuned)
        mixed = self.tuned and self.manifest.scoring.bfloat16 and cpu_has_bfloat16()
        return torch.autocast("cpu", torch.bfloat16, enabled=mixed)

    @torch.no_grad()
    def embed(self, rgb: Tensor, views: Sequence[int] | None = None) -> Tensor:
        """Averages each window's embedding over views. The linear head then gives mean logits."""
        views = views or self.views
        every_view = torch.cat([turned(rgb, view) for view in views])
        # Each new batch size has every convolution compiled again, so only a few sizes are used.
        step = max(1, self.batch_size // _BATCH_SIZES)
        embeddings = []
        for part in every_view.split(self.batch_size):
            blanks = min(-len(part) % step, self.batch_size - len(part))
            filled = torch.cat([part, part.new_zeros(blanks, *part.shape[1:])])
            with self.autocast():
                embeddings.append(self.networks.classifier.embed(filled)[: len(part)])
        return torch.cat(embeddings).float().unflatten(0, (len(views), -1)).mean(0)

    def calibrated(self, raw_logits: Tensor) -> Tensor:
        slope, offset = self.manifest.calibration
        return slope * raw_logits + offset

    def _scored(
        self, image: Resampled, tissue: TissueMask, floor: float, corners: Sequence[Corner]
    ) -> list[Scored]:
        found: list[Scored] = []
        for batch in batches(self._peaks(image, tissue, corners), self.batch_size):
            with self._turn:
                logits = self._score(batch, floor)
            scored = zip(batch, logits, strict=True)
            found += [(*peak.model_xy, value) for peak, value in scored if value >= floor]
        return found

    def _score(self, peaks: list[_Peak], floor: float) -> list[float]:
        head = self.networks.classifier.head
        rgb = as_rgb([peak.window for peak in peaks], self.device)
        head_starts = torch.tensor([peak.head_start for peak in peaks], device=self.device)
        logits = head(self.embed(rgb, self.views[:1]))[:, 0]
        hopeful = logits + head_starts >= (floor - _HOPELESS_MARGIN if self.tuned else -math.inf)
        if hopeful.any():
            others = head(self.embed(rgb[hopeful], self.views[1:]))[:, 0]
            logits[hopeful] = torch.lerp(others, logits[hopeful], 1 / len(self.views))
        return (logits + head_starts).tolist()

    def _corners(self, image: Resampled, tissue: TissueMask) -> list[Corner]:
        """Those of the tiles that touch tissue."""
        scale = image.image_px_per_px
        lefts, tops = self._tile_starts(image.width), self._tile_starts(image.height)
        slack = 4 * PROPOSER_STRIDE_PX  # How far refining and mirroring can move a peak.
        return [
            (left, top)
            for top, left in product(tops, lefts)
            if tissue.touches(
                (left - slack) * scale,
                (top - slack) * scale,
                (left + lefts.step + slack) * scale,
                (top + tops.step + slack) * scale,
            )
        ]

    def _peaks(
        self, image: Resampled, tissue: TissueMask, corners: Sequence[Corner]
    ) -> Iterator[_Peak]:
        """Yields the proposer's peaks that lie on tissue, and not mostly outside the image."""
        scale, scoring = image.image_px_per_px, self.manifest.scoring
        lefts, tops = self._tile_starts(image.width), self._tile_starts(image.height)
        # One tile stays in a CPU's cache; a GPU wants many.
        at_once = max(1, self.batch_size // _WINDOWS_PER_TILE) if self.device.type == "cuda" else 1

        def read(corner: Corner) -> Pixels:
            left, top = corner
            return image.read(left - HALO_PX, top - HALO_PX, padded(lefts.step), padded(tops.step))

        for batch in batches(iter(corners), at_once):
            tiles = side_by_side(read, batch)
            with self._turn, torch.no_grad(), self.autocast():
                logits = self.networks.proposer(as_rgb(tiles, self.device))
            peaks = find_peaks(logits, self.manifest.gate)
            origins = torch.tensor(batch)[peaks.tile.cpu()]
            on_grid = origins + peaks.grid_xy.cpu() < torch.tensor([lefts.stop, tops.stop])
            places, proposed = (origins + peaks.xy.cpu()).tolist(), peaks.logit.tolist()
            for index in torch.nonzero(on_grid.all(1))[:, 0].tolist():
                x, y = image.mirrored_inside(*places[index])
                outside = image.share_outside(x, y, _CELL_UM / self.manifest.mpp)
                if outside <= 0.5 and tissue.touches(x * scale, y * scale, x * scale, y * scale):
                    yield _Peak(
                        (x, y),
                        image.square(x, y, self.manifest.window_px),
                        scoring.proposer_weight * proposed[index]
                        - scoring.edge_penalty * 2 * outside,
                    )

    def _tile_starts(self, extent: int) -> range:
        """Lays equal tiles on one grid, past each edge, because a cut cell may peak there."""
        start, stop = -2 * PROPOSER_STRIDE_PX, extent + 2 * PROPOSER_STRIDE_PX
        count = max(1, round((stop - start) / self.tile_px))
        cells = math.ceil((stop - start) / count / PROPOSER_STRIDE_PX)
        return range(start, stop, cells * PROPOSER_STRIDE_PX)
