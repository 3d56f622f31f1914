"""From an analysis's numbers back down to images, cells and who marked them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from studyapp.analysis.candidates import in_condition, stage_readings, votes_in
from studyapp.analysis.cell_table import cell_table
from studyapp.analysis.data import StudyData, points_of
from studyapp.analysis.matching.scoring import Counts, compare
from studyapp.domain.counting_area import Area
from studyapp.domain.orientation import Point
from studyapp.imaging.around import read_around
from studyapp.imaging.pixels import encode
from studyapp.models import Image, Scan
from studyapp.results.selectors.excerpts import Excerpt, Poll, conditions_in, readers_in
from studyapp.studies.selectors.pixels import open_pixels

CROP_UM = 64
_MARGIN = 0.1


@dataclass(frozen=True)
class Verdicts:
    """Those who read one cell's image in one stage and condition."""

    stage: int
    # Empty where the stage had one condition.
    condition: str
    marked: list[str]
    passed: list[str]


@dataclass(frozen=True, eq=False)
class Ballots:
    """A poll, with its readings of an excerpt's images."""

    poll: Poll
    readings: pd.DataFrame

    def stage_by_reader(self, image: str) -> dict[str, int]:
        here = self.readings[self.readings["image"] == image]
        return dict(zip(here["reader"], here["stage"].tolist(), strict=True))


@dataclass(frozen=True)
class Places:
    """Where some readers counted on an image, and where it has truth."""

    areas: list[Area]
    regions: tuple[Area, ...]
    # The part of it that holds all the areas.
    shown: Area


@dataclass(frozen=True)
class GroupVote:
    # Each has x, y, votes, voters, won and marked_by, and if it won and there is a truth,
    # `hit` and `equivocal`.
    candidates: list[dict[str, Any]]
    truth: list[Point]
    missed: list[Point]
    counts: Counts | None


def analysed_ballots(excerpt: Excerpt, name: str) -> Ballots:
    return Ballots(excerpt.outline.analysed[name], excerpt.analysed(name))


def stage_ballots(
    excerpt: Excerpt, stage: int, condition: str | None, readers: Sequence[str]
) -> Ballots:
    """If the stage lacks the condition, in that of these readers' final readings of the excerpt."""
    data, whole = excerpt.data, excerpt.outline.stages[stage]
    if condition is None or condition not in whole.polls:
        final = stage_readings(data, stage)
        condition = [
            whole.last_condition,
            *conditions_in(data, final[final["reader"].isin(readers)]),
        ][-1]
    return Ballots(whole.polls[condition], in_condition(data, stage, condition))


def scan_of(image: Image, name: str) -> Scan | None:
    """None for the image itself, and for a scan whose pixels did not come with an import."""
    return image.scans.filter(name=name).first() if name else None


def nearest_cell(excerpt: Excerpt, point: Point) -> dict[Any, Any] | None:
    """A chart may have matched by another rule, and so have placed the cell a little apart."""
    data, lowest = excerpt.data, excerpt.outline.lowest_shown
    if excerpt.outline.answers_only:
        return None
    if lowest is not None:  # A proposal counts if one with its score was shown on any image.
        thresholds = (*(data.settings.thresholds or ()), lowest)
        data = replace(data, settings=replace(data.settings, thresholds=thresholds))
    if (here := cell_table(data)).empty:
        return None
    cell = here.iloc[np.linalg.norm(points_of(here) - point, axis=1).argmin()].to_dict()
    return cell | {"ai_score": None if math.isnan(cell["ai_score"]) else cell["ai_score"]}


def cell_verdicts(excerpt: Excerpt, cell: dict[Any, Any]) -> list[Verdicts]:
    data, labels, verdicts = excerpt.data, excerpt.outline.labels, []
    for stage, whole in excerpt.outline.stages.items():
        readings = data.readings[data.readings["stage"] == stage]
        names, two_passes = list(whole.polls), whole.has_two_passes
        for number, name in product(sorted(set(readings["pass"])), names):
            some = readings[(readings["pass"] == number) & (readings["condition"] == name)]
            is_locked = two_passes and number == 1
            marked = cell.get(
                f"marked_by_{stage}{'_locked' * is_locked}", cell[f"marked_by_{stage}"]
            )
            words = [labels[name]] if data.is_named or (len(names) > 1 and not two_passes) else []
            words += ["before the reveal" if is_locked else "after the reveal"] * two_passes
            had_it = data.read_at(some, pd.DataFrame([cell]))[data.reader_numbers(some), 0]
            if read := readers_in(data, some[had_it | some["reader"].isin(marked)]):
                passed = [reader for reader in read if reader not in marked]
                found = [reader for reader in read if reader in marked]
                verdicts.append(Verdicts(stage, ", ".join(words), found, passed))
    return verdicts


def crop_jpegs(
    image: Image, points: Sequence[Point], scan: Scan | None = None
) -> list[bytes | None]:
    if not image.has_pixels:
        return [None] * len(points)
    picture = scan or image
    across, down = picture.width / image.width, picture.height / image.height
    side_px = max(round(CROP_UM / image.mpp * across), 1)
    with open_pixels(picture) as pixels:
        crops = (read_around(pixels, x * across, y * down, side_px) for x, y in points)
        return [encode(crop, lossless=False) for crop in crops]


def truth_on(data: StudyData, image: Image) -> list[Point]:
    return [] if data.truth is None else _on(data, data.truth, image)


def equivocal_on(data: StudyData, image: Image) -> list[Point]:
    return _on(data, data.equivocal, image)


def _on(data: StudyData, points: pd.DataFrame, image: Image) -> list[Point]:
    """A slide may have tens of thousands, so only those on which someone is scored."""
    points = points[points["image"] == image.name]
    if data.has_scopes:
        points = points[data.lies_in(data.scored_by(data.readings), points)]
    return [(x, y) for x, y in points_of(points).tolist()]


def places_of(data: StudyData, image: Image, ballots: Ballots, readers: Sequence[str]) -> Places:
    areas = [data.areas[n] for n in _readings_of(image, ballots, readers).index if n in data.areas]
    shown = Area("rectangle", 0, 0, image.width, image.height)
    if areas:
        boxes = np.array([area[1:] for area in areas])
        margin = _MARGIN * boxes[:, 2:].max()
        low = (boxes[:, :2].min(axis=0) - margin).clip(0)
        high = np.minimum((boxes[:, :2] + boxes[:, 2:]).max(axis=0) + margin, shown[3:])
        shown = Area("rectangle", *low.round().tolist(), *(high - low).round().tolist())
    return Places(areas, data.regions.get(image.name, ()), shown)


def _readings_of(image: Image, ballots: Ballots, readers: Sequence[str]) -> pd.DataFrame:
    readings = ballots.readings
    return readings[(readings["image"] == image.name) & readings["reader"].isin(readers)]


def radius_px(data: StudyData, image: Image) -> float:
    """As it was analysed, which a corrected pixel size does not change."""
    return float(data.radius_px[list(data.images["image"]).index(image.name)])


def group_vote(
    data: StudyData, image: Image, ballots: Ballots, readers: Sequence[str]
) -> GroupVote:
    votes = votes_in(data, ballots.readings, readers, image.name)
    by_support = votes.sort_values("votes", ascending=False, kind="stable").to_dict("records")
    candidates = [{str(key): value for key, value in row.items()} for row in by_support]
    if data.truth is None:
        return GroupVote(candidates, [], [], None)
    truth = truth_on(data, image)
    winners = [candidate for candidate in candidates if candidate["won"]]
    calls = [(winner["x"], winner["y"]) for winner in winners]
    overlap = data.scored_by(_readings_of(image, ballots, readers), least=2)
    scope = overlap[list(data.images["image"]).index(image.name)]
    result = compare(calls, truth, radius_px(data, image), equivocal_on(data, image), scope)
    for index, winner in enumerate(winners):
        winner["hit"] = index in result.truth_of_mark
        winner["equivocal"] = index in result.set_aside
    # Where none of the group read the image it is missing, not empty.
    if set(readers).isdisjoint(ballots.stage_by_reader(image.name)):
        return GroupVote([], truth, [], None)
    return GroupVote(candidates, truth, result.missed, result.counts)
