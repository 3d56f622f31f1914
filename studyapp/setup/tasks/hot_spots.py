"""The job that cuts regions where the detector expects the most cells. Only workers import this."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from studyapp.disk import atomic_write
from studyapp.domain.counting_area import Area
from studyapp.domain.densest_areas import densest_areas
from studyapp.domain.errors import InputError, errors_naming
from studyapp.imaging.identity import slide_hash
from studyapp.imaging.placement import Rectangle
from studyapp.imaging.source import open_source
from studyapp.jobs.services.jobs import job_count, job_step
from studyapp.jobs.tasks.searches import saved_search
from studyapp.models import Job, Material
from studyapp.setup.selectors.drafts import hot_spot_count, places_taken
from studyapp.setup.selectors.slide_folder import material_path
from studyapp.setup.services.regions import hot_spot_model, region_cut
from studyapp.vision.detector import Detector


def run(job: Job) -> None:
    slide = job.study.materials.get(pk=job.options["slide"])
    detector = Detector(hot_spot_model(job.study))
    found = _detections(job, slide, detector)
    slide.refresh_from_db()  # Its case may have been given meanwhile.
    # An earlier attempt may have cut some.
    wanted = job.options["until"] - hot_spot_count(slide)
    width, height = job.options["width"], job.options["height"]
    densest = densest_areas(
        found[:, :2],
        Area("rectangle", 0, 0, width, height),
        (slide.width, slide.height),
        count=wanted,
        weights=found[:, 2],
        taken=[Area("rectangle", *place) for place in places_taken(slide)],
    )
    # Rounding every corner down keeps regions of a whole size apart.
    places = [Rectangle(int(area.x), int(area.y), width, height) for area, _ in densest]
    picked = {"picked_by": "hot_spot", "picked_model": detector.manifest.sha256}
    for done, place in enumerate(places):
        job_count(job=job, done=done, total=len(places))
        region_cut(slide=slide, place=place, picked=picked, within=partial(job_step, job=job))
    if len(places) < wanted:
        raise InputError(
            f"{len(places)} of the {wanted} regions could be placed. The detector proposes no "
            "cell where another of that size would fit."
        )


def _detections(job: Job, slide: Material, detector: Detector) -> NDArray[np.float64]:
    """Detects on the whole slide, once: it can take hours, so the result is kept."""
    assert slide.mpp is not None
    path = material_path(slide)
    with errors_naming(path, slide.name):
        pixels = slide_hash(path)  # A picked file can be replaced under its name.
    name = f"detections-{detector.manifest.sha256[:16]}-{pixels[:16]}-{slide.mpp}.npy"
    saved = saved_search(job, slide, f"{pixels}-{path.stat().st_mtime_ns}")
    if not (kept := slide.folder / name).exists():
        with errors_naming(path, slide.name), open_source(path) as source:
            found = detector.detect(
                source,
                slide.mpp,
                lambda done, total: job_count(job=job, done=done, total=total),
                saved,
            )
        with atomic_write(kept) as file:
            np.save(file, np.array([[d.x, d.y, d.score] for d in found], dtype=np.float64))
    saved.remove()
    return np.asarray(np.load(kept)).reshape(-1, 3)
