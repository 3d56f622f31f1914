"""Simulated readers with blind spots, on whole images and in the queues of a routed stage."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import cache
from random import Random

from django.db.models import Count

from studyapp.analysis.matching.scoring import compare
from studyapp.domain.events import KeyPress
from studyapp.domain.orientation import Point
from studyapp.domain.simulation import Cell
from studyapp.jobs.services.jobs import Within
from studyapp.models import Ask, Image, Reader, RoutedCell, Study
from studyapp.reading.selectors.steps import Step, reader_position
from studyapp.reading.services.simulation import (
    SimulatedReader,
    image_cells,
    persona_of,
    reader_simulate,
)
from studyapp.routing.selectors.queue import open_asks
from studyapp.routing.services.decisions import decisions_record, queue_open
from studyapp.studies.selectors.pixels import open_pixels
from studyapp.teams.blind_spots import SHAPES, shape_of
from studyapp.truth.selectors.scores import scoring_truth

# Of the true cells in a reader's blind spot, this share looks to them like any other dark spot.
OVERLOOKED = 0.75


def _blind_spot(reader: Reader) -> str:
    """The shape of cell that this reader overlooks. A study's readers take the shapes in turn."""
    person = reader.origin or reader
    return SHAPES[person.study.readers.filter(pk__lt=person.pk).count() % len(SHAPES)]


def _shapes(image: Image, places: Sequence[Point]) -> list[str]:
    with open_pixels(image) as pixels:
        return [shape_of(pixels, place, image.mpp) for place in places]


def _overlooks(reader: Reader, image: Image, place: Point) -> bool:
    seed = f"{reader.study.seed}/blind/{reader.code}/{image.position}/{place}"
    return Random(seed).random() < OVERLOOKED


def blind_readers_simulate(
    *,
    readers: Sequence[Reader],
    now: datetime,
    within: Within = nullcontext,
    progress: Callable[[int], object] = str,
) -> None:
    """Takes readers as far as their study allows, each blind to one shape of cell."""
    cells_of = image_cells(readers[0].study)
    shapes_of = cache(lambda image: _shapes(image, [place for place, _ in cells_of(image)]))

    def simulate(reader: Reader, blind_to: str) -> None:
        def as_seen(image: Image) -> list[tuple[Point, bool]]:
            return [
                (place, real and not (shape == blind_to and _overlooks(reader, image, place)))
                for (place, real), shape in zip(cells_of(image), shapes_of(image), strict=True)
            ]

        reader_simulate(reader=reader, cells_of=as_seen, now=now, within=within)

    for image in readers[0].study.images.filter(withdrawn=False):
        shapes_of(image)  # Slow, so it is done outside any transaction.
    for done, reader in enumerate(readers):
        progress(done)
        simulate(reader, _blind_spot(reader))


def _is_real(cell: RoutedCell) -> bool:
    """Whether the cell is in the truth. Without a truth, the detector's score decides."""
    image, study = cell.image, cell.image.study
    if not study.has_truth:
        return cell.detector_score > 0.5
    cells = list(image.routed_cells.all())
    truth, radius_um = scoring_truth(study)[0][image.pk], study.protocol.target.radius_um
    found = compare([(c.x, c.y) for c in cells], truth, radius_um / image.mpp)
    return cells.index(cell) in found.truth_of_mark


def simulated_decision(ask: Ask) -> bool:
    """Whether the reader says yes, by the same persona and blind spot as in the first study."""
    reader, image, place = ask.reader, ask.cell.image, (ask.cell.x, ask.cell.y)
    seed = f"{reader.study.seed}/{image.position}/{place}"
    blind = _shapes(image, [place]) == [_blind_spot(reader)] and _overlooks(reader, image, place)
    seen = Cell(place, _is_real(ask.cell) and not blind, Random(seed).gauss(0, 1.3))
    return persona_of(reader.origin or reader).marks_alone(seen, Random(f"{seed}/{reader.code}"))


def demo_queue_hand_over(*, study: Study) -> None:
    """In a demo where no person has a cell, its visitor gets the longest simulated queue."""
    queued = study.readers.annotate(cells=Count("asks")).filter(cells__gt=0)
    reader = queued.order_by("simulated", "-cells", "pk").first()
    if study.demo_source and reader:
        reader.simulated = False
        reader.save(update_fields=["simulated"])


def queues_simulate(*, study: Study, now: datetime) -> None:
    """Simulated readers clear their queues, and those that further reads then fill."""
    simulated = study.readers.filter(simulated=True, withdrawn_at=None, erased_at=None)
    while busy := [reader for reader in simulated.all() if open_asks(reader).exists()]:
        for reader in busy:
            SimulatedReader(reader, now).take_step(
                reader_position(reader)
            )  # Consent, if it is due.
            if reader_position(reader).step != Step.QUEUE:
                return
            load = queue_open(reader=reader, now=now)
            presses = [
                KeyPress(
                    reading=ask.token,
                    load=load,
                    seq=seq,
                    kind="yes" if simulated_decision(ask) else "no",
                    seconds=3,
                )
                for seq, ask in enumerate(open_asks(reader), 1)
            ]
            decisions_record(reader=reader, presses=presses, now=now)
