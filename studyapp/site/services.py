"""The demo: a ready study, made through the same study file and services as any other."""

import os
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w
from django.contrib.auth.models import User
from django.db import transaction

from studyapp.accounts.selectors import DEMO_ACCOUNT
from studyapp.domain.errors import InputError, Refused
from studyapp.drawing.folder import draw_study_folder
from studyapp.drawing.slide import draw_slide_folder
from studyapp.formats.annotations.reading import read_annotations
from studyapp.formats.study.folder import read_images
from studyapp.formats.study.plan import read_study_plan
from studyapp.formats.study.study_file import STARTER
from studyapp.formats.tables.writer import write_table
from studyapp.jobs.services.jobs import job_enqueue
from studyapp.models import Job, Reader, Study
from studyapp.reading.selectors.links import readers_with_links
from studyapp.reading.services.readers import readers_add
from studyapp.reading.services.simulation import study_simulate
from studyapp.setup.services.study_create import study_create
from studyapp.site.demo_plans import CONSENT, DRAWN_COUNT, NEW_CASES_STUDY, SLIDE_STUDY, THRESHOLDS
from studyapp.vision.install import ai_installed, require_ai

SLUG, SLIDE_SLUG, NEW_SLUG = "demo", "demo-slide", "demo-new-cases"
NEW_CASES = 4
# Enough for the gain of a vote to have an interval.
SIMULATED_READERS = 15
SIMULATED_COUNTERS = 8
PRACTICE_IMAGES = 3
MOST_DRAWING_PROCESSES = 4

Say = Callable[[str], None]


def demo_prepare(*, images: Path | None, model: str | None, say: Say) -> Study:
    """Makes the demo, or reuses one of the same material. Any other gets a new slug."""
    if model:
        require_ai()
        model = model if model == STARTER else str(Path(model).resolve())
    elif ai_installed() and not (images and (images / "ai.csv").exists()):
        model = STARTER
    source = f"{images.resolve() if images else 'drawn tissue'}; {model or 'no detector'}"
    study = _to_reuse(SLUG, source) or _new_demo(images, model, source, say)
    if ai_installed():
        job_enqueue(study=study, kind=Job.Kind.DEMO_CASES)
    return study


def _new_demo(images: Path | None, model: str | None, source: str, say: Say) -> Study:
    """Makes what a reader's stage 1 needs, and leaves the rest to jobs."""
    with TemporaryDirectory() as scratch:
        path = _write_study_file(Path(scratch), images, model, say)
        say("Preparing the images…")
        study = study_create(path=path, slug=_spare_slug(), demo_source=source)
    with transaction.atomic():
        readers_add(study=study, count=SIMULATED_READERS, simulated=True)
        # The detector follows these two, and the upkeep trains a team once all jobs are done.
        study.jobs.filter(kind=Job.Kind.DETECT).delete()
        job_enqueue(study=study, kind=Job.Kind.DEMO_READERS)
        if model:
            job_enqueue(study=study, kind=Job.Kind.DEMO_BANK)
        _take_the_slug(study, SLUG)
    return study


def slide_demo_prepare(*, now: datetime) -> Study:
    """Makes or reuses the demo's second study: a drawn slide, counted alone and then with help."""
    source = "a drawn slide"
    if earlier := _to_reuse(SLIDE_SLUG, source):
        return earlier
    with TemporaryDirectory() as scratch:
        draw_slide_folder(Path(scratch))
        path = Path(scratch, "study.toml")
        path.write_text(tomli_w.dumps(SLIDE_STUDY), "utf-8")
        study = study_create(path=path, slug=_spare_slug(), demo_source=source)
    study_simulate(study=study, count=SIMULATED_COUNTERS, now=now)
    _take_the_slug(study, SLIDE_SLUG)
    return study


def new_cases_prepare() -> Study:
    """Makes drawn cases for the demo's team to route, unless it has some that it has not met."""
    seed = 1 + Study.objects.filter(routed=True).exclude(demo_source="").count()
    source = f"new drawn cases, set {seed}"
    if earlier := _to_reuse(NEW_SLUG, source):
        return earlier
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        draw_study_folder(
            folder, seed=seed, test_images=NEW_CASES, practice_images=0, lossless=False
        )
        rows = [
            (row.name, f"drawn-new-{seed}-{number}", row.mpp)
            for number, row in enumerate(read_images(folder / "images.csv"), 1)
        ]
        write_table(folder / "images.csv", ("image", "case", "mpp"), rows)
        plan = NEW_CASES_STUDY | {"title": f"Demo: new cases for the team to route, set {seed}"}
        (path := folder / "study.toml").write_text(tomli_w.dumps(plan), "utf-8")
        study = study_create(path=path, slug=_spare_slug(), demo_source=source)
    _take_the_slug(study, NEW_SLUG)
    return study


def _to_reuse(slug: str, source: str) -> Study | None:
    earlier = Study.objects.filter(slug=slug).first()
    if earlier and not earlier.demo_source:
        raise Refused(
            f'A study of your own is called "{slug}". Set METAPHASE_DATA to another folder.'
        )
    return earlier if earlier and earlier.demo_source == source and not earlier.is_closed else None


def demo_reader(*, study: Study) -> Reader:
    """A reader of the demo who has not started."""
    unused = readers_with_links().filter(study=study, enrolled_at=None, contact=None).first()
    return unused or readers_add(study=study, count=1)[0]


def _spare_slug() -> str:
    taken = set(Study.objects.values_list("slug", flat=True))
    return next(slug for n in count(1) if (slug := f"{SLUG}-{n}") not in taken)


@transaction.atomic
def _take_the_slug(study: Study, slug: str) -> None:
    Study.objects.filter(slug=slug).update(slug=_spare_slug())
    study.slug = slug
    study.save(update_fields=["slug"])
    account = User.objects.filter(username=DEMO_ACCOUNT).first()
    study.members.add(account or User.objects.create_user(DEMO_ACCOUNT))


def _write_study_file(scratch: Path, images: Path | None, model: str | None, say: Say) -> Path:
    folder = (images or scratch).resolve()
    if images is None:
        say("Drawing tissue…")
        processes = min(MOST_DRAWING_PROCESSES, os.cpu_count() or 1)
        # A study takes a JPEG as it is, and would encode anything else twice.
        draw_study_folder(folder, lossless=False, processes=processes)
    elif not (folder / "images.csv").is_file():
        raise InputError(f"{images} is not a study folder: it has no images.csv.")
    ai = _ai_section(folder, model)
    alone = {"name": "On your own", "feedback": "after_stage"}
    aided = {"name": "With AI", "ai": True, "wash_out_days": 0, "feedback": "after_stage"}
    truth = folder / "truth.csv"
    study = {
        "title": "Demo: finding mitoses with and without AI",
        "notice": "Demo" if images else "Drawn tissue",
        "images": {"table": str(folder / "images.csv"), "folder": str(folder)},
        "truth": {"table": str(truth)} if truth.exists() else None,
        "ai": ai,
        "tutorial": {"images": _practice_images(folder)},
        "consent": {"text": CONSENT},
        "stages": [alone, aided] if ai else [alone],
        "count": DRAWN_COUNT if images is None else _own_count(folder),
        # The outcomes of cases get no interval from as few cases as the demo has.
        "primary": truth.exists()
        and {"endpoint": "f1", "comparison": "aided_vs_unaided" if ai else "majority_vs_single"},
    }
    path = scratch / "study.toml"
    path.write_text(tomli_w.dumps({key: part for key, part in study.items() if part}), "utf-8")
    return path


def _own_count(folder: Path) -> dict[str, Any] | None:
    """No cut-off is made up for real tissue."""
    count = read_study_plan(folder / "study.toml").count
    return count.model_dump() if count else None


def _ai_section(folder: Path, model: str | None) -> dict[str, Any] | None:
    if model:
        return {"model": model}
    table = folder / "ai.csv"
    if not table.exists():
        return None
    scored = any(a.score is not None for a in read_annotations(table, study_images=()).annotations)
    return {"table": str(table), **({"thresholds": THRESHOLDS} if scored else {})}


def _practice_images(folder: Path) -> list[str]:
    """The images named "practice…", or else the smallest that hold a true cell."""
    rows = read_images(folder / "images.csv")
    if named := [row.name for row in rows if row.name.startswith("practice")]:
        return named[:PRACTICE_IMAGES]
    truth = folder / "truth.csv"
    marked = read_annotations(truth, study_images=()).images if truth.exists() else {}
    rows.sort(key=lambda row: (row.name not in marked, (row.width or 0) * (row.height or 0)))
    return [row.name for row in rows[: min(PRACTICE_IMAGES, len(rows) // 4)]]
