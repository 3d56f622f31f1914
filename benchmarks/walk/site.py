"""Adds to the study of `benchmarks.sizes` one of everything that an address can name.

It runs inside the installation. What is added grows with the study, where it can. An older
checkout has the same functions in other modules, so they are found by name.
"""

import json
import re
import shutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from runpy import run_path
from tempfile import TemporaryDirectory
from typing import Any

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Concat, Reverse
from django.test import Client
from django.utils import timezone
from PIL import Image as Picture

from benchmarks import team_training
from benchmarks.sizes_readings import OWNER, SLUG
from studyapp import models
from tests import support
from tests.imaging.files import noise, write_aperio


def of_this_checkout(file: str, name: str) -> Any:
    """A test's helper that an older checkout, whose `tests` come first, may lack."""
    return run_path(str(Path(__file__).parents[2] / file))[name]


IN_THE_TEAM, MOST_ROUTED, MOST_IMAGES, MOST_TRAINED_ON = 5, 12_000, 2000, 480
made_up_team = of_this_checkout("tests/routing/made_up_team.py", "made_up_team")


@cache
def product(name: str) -> Any:
    """The function or class whose name matches."""
    root = Path(str(models.__file__)).parents[2]
    for path in sorted(root.glob("studyapp/**/*.py")):
        if found := re.search(rf"\n(?:def|class) ({name})\b", path.read_text("utf-8")):
            module = ".".join(path.relative_to(root).with_suffix("").parts)
            return getattr(import_module(module), found[1])
    raise LookupError(name)


def browser(cookies: dict[str, str]) -> Client:
    client = Client(headers={"Host": "127.0.0.1"}, raise_request_exception=False)
    client.cookies.load(cookies)
    return client


def session_of(username: str) -> dict[str, str]:
    (client := Client()).force_login(User.objects.get(username=username))
    return {settings.SESSION_COOKIE_NAME: str(client.session.session_key)}


class Site:
    def __init__(self) -> None:
        self.study, self.now = models.Study.objects.get(slug=SLUG), timezone.now()
        self.owner, self.source = User.objects.get(username=OWNER), settings.DATA_DIR / "source"
        self.client, self.record = browser(session_of(OWNER)), settings.DATA_DIR / "walk.json"
        # By the function that made them, what fills the gaps in an address.
        self.made = json.loads(self.record.read_text()) if self.record.exists() else {}

    def prepare(self) -> None:
        steps: list[Callable[[], dict[str, Any]]]
        steps = [
            self.staff,
            self.readers,
            self.draft,
            self.routed,
            self.imported,
            self.room,
            self.team,
            self.factor,
        ]
        for step in steps:
            if step.__name__ not in self.made:
                with transaction.atomic():
                    self.made[step.__name__] = step()
                self.record.write_text(json.dumps(self.made, default=str))

    def analyse(self) -> str:
        page = f"/studies/{SLUG}/results"
        if self.client.get(f"{page}/files/report.html").status_code != 200:
            self.study.jobs.filter(kind="analyse").delete()  # One that was stopped.
            self.client.post(page)
            support.run_open_jobs()
        return ""

    def staff(self) -> dict[str, Any]:
        annotator = User.objects.create_user("annotator")
        member = self.study.memberships.create(user=annotator, role="annotator")
        self.upload(self.study, "truth/import/files", "truth.csv")
        product("round_open")(
            study=self.study, kind="check", people={"judge": annotator}, now=self.now
        )
        product("api_token_create")(user=self.owner, name="A token")
        product("colleague_invite")(
            study=self.study, email="a@b.example", role="analyst", by=self.owner, now=self.now
        )
        job = self.study.jobs.create(kind="prepare", state="failed", error="It was made to fail.")
        return {
            "member": member.pk,
            "invitation": self.study.staff_invitations.get().pk,
            "token": self.owner.api_tokens.get().pk,
            "job": job.pk,
        }

    def factor(self) -> dict[str, Any]:
        """Someone whose second factor a command can take away."""
        Authenticator.objects.create(
            user=User.objects.create_user("forgetful"), type="totp", data={}
        )
        return {}

    def readers(self) -> dict[str, Any]:
        at = {"room": self.study.readers.get(code="R01")}
        at["status"] = at["report"] = self.study.readers.get(code="R02")
        display = product("Display")(1920, 1080, 1, True, "A benchmark")
        # A reader stands before each step, having taken those above it.
        steps: dict[str, Callable[[Any], object]] = {
            "consent": lambda r: product("reader_consent")(reader=r, version=1, now=self.now),
            "questionnaire": lambda r: product("reader_answer")(reader=r, answers=support.ANSWERS),
            "display": lambda r: product("display_check_record")(
                reader=r, browser=r.key, display=display, now=self.now
            ),
            "tutorial": lambda r: support.read_current(support.bring_to(r, practice=True)),
            "ready": str,
        }
        for number, step in enumerate(steps):
            at[step] = support.make_reader(self.study)
            for take in list(steps.values())[:number]:
                take(at[step])
        load, _ = product("room_open")(reader=at["room"], now=self.now)
        readings = at["room"].sittings.get(stage=2).readings
        image = self.study.images.filter(proposals__level=1, practice=False).first()
        cell = image.proposals.filter(level=1).first()
        return {
            "at": {step: reader.pk for step, reader in at.items()},
            "load": load,
            "reading": readings.get(completed_at=None).token,
            "practice": readings.get(image__practice=True).token,
            "code": "R02",
            "position": image.position,
            "image": image.name,
            "case": image.case,
            "x": round(cell.x),
            "y": round(cell.y),
        }

    def upload(self, study: Any, address: str, name: str) -> None:
        with (self.source / name).open("rb") as file:
            self.client.post(f"/studies/{study}/{address}", {"files": file})

    def clone(self, title: str) -> Any:
        return product("study_clone")(study=self.study, title=title, owner=self.owner)

    def draft(self) -> dict[str, Any]:
        draft, slide = self.clone("Draft"), write_aperio(self.source / "a.svs", noise(2000, 2000))
        product("_take_in")(draft, product("NewFile|Arrival")(slide.name, slide))
        self.upload(draft, "setup/ai/import/files", "ai.csv")
        upload = draft.uploads.create(name="b.svs", size=1000, modified=0)
        return {
            "draft": f"/studies/{draft}",
            "file": draft.materials.get().pk,
            "upload": upload.key,
            "region": draft.images.last().position,
        }

    def room(self) -> dict[str, Any]:
        """A draft with as many images as a study may have would refuse a region."""
        draft = models.Study.objects.get(slug=self.made["draft"]["draft"].rpartition("/")[2])
        if draft.images.count() >= MOST_IMAGES:
            ids = [draft.images.reverse()[1].pk]
            product("images_remove")(study=draft, ids=ids, by=OWNER, now=self.now)
        return {}

    def routed(self) -> dict[str, Any]:
        """Each proposal goes to a member of a team that is made up, and not trained."""
        members = list(self.study.readers.all()[:IN_THE_TEAM])
        version = made_up_team(self.study, members, self.now)
        fresh = self.clone("New cases")
        fresh.images.update(case=Concat(Value("new-"), "case"), pixel_hash=Reverse("pixel_hash"))
        plan = product("RoutingPlan")("Routed", "Agree.", {one.code: 10**5 for one in members})
        routed = product("routed_stage_start")(
            version=version, images_of=fresh, plan=plan, owner=self.owner, now=self.now
        )
        copies, random = dict(routed.images.values_list("name", "id")), Random(0)
        proposals = models.Proposal.objects.filter(image__study=fresh, image__practice=False)
        cells = [
            models.RoutedCell(
                image_id=copies[one.pop("image__name")],
                detector_score=1,
                route="reader",
                probability=0.5,
                classifier_chance=0.5,
                reader_chances={reader.code: random.uniform(0.6, 1) for reader in members},
                **one,
            )
            for one in proposals.values("image__name", "number", "x", "y")[:MOST_ROUTED]
        ]
        job = product("job_claim")(job_id=routed.jobs.get().pk)
        product("cells_store")(job=job, stage=routed.routed_stage, cells=cells, now=self.now)
        product("job_finish")(job=job)
        queued = support.bring_to(routed.readers.first())
        # The Team page can show only a version that was really trained.
        self.study.team_versions.update(erased_at=self.now)
        return {
            "routed": f"/studies/{routed}",
            "routed_api": f"/api/v1/studies/{routed}",
            "routed_case": routed.images.first().case,
            "queue": queued.code,
            "queued": queued.pk,
            "cell": models.RoutedCell.objects.first().pk,
            "ask": queued.asks.first().token,
        }

    def team(self) -> dict[str, Any]:
        """A version on offer, of all who have read. It is trained on simulated candidates."""
        members = list(self.study.readers.filter(sittings__stage=2))
        version, images = made_up_team(self.study, members, self.now), self.study.images.all()
        version.images.set(images)
        version.folder.mkdir(parents=True)
        report, _ = team_training.train(
            [reader.code for reader in members],
            min(len(images), MOST_TRAINED_ON),
            version.folder,
            released=not hasattr(models, "KeptSummary"),
        )
        for cell in (cell for group in report["examples"] for cell in group["examples"]):
            Picture.effect_noise((224, 224), 10).save(
                version.example_path(cell["instance"]), "JPEG"
            )
        version.report |= report | {
            "model": {"name": "made up", "hash": "made-up"},
            "rival": None,
            "simulated": len(members),
        }
        version.save()
        return {}

    def imported(self) -> dict[str, Any]:
        """The images' table and the truth, with one mark."""
        (folder := settings.DATA_DIR / "foreign").mkdir()
        rows = list(self.study.images.values_list("name", "width", "height", "mpp"))
        support.write_csv(folder / "images.csv", "image,width,height,mpp", rows)
        mark = ("A", 1, rows[0][0], 5, 5)
        support.write_csv(folder / "marks.csv", "reader,stage,image,x,y", [mark])
        (folder / "truth.csv").write_bytes((self.source / "truth.csv").read_bytes())
        study = product("study_import")(
            source=folder, slug="foreign", by="", now=self.now, warn=print, owner=self.owner
        )
        return {"imported": f"/studies/{study}"}

    def as_foreign_zip(self) -> bytes:
        images = self.study.images.values_list("name", "width", "height", "mpp")
        whose = ("reading__sitting__reader__code", "reading__sitting__stage")
        marks = models.Mark.objects.filter(reading__image__study=self.study).values_list(
            *whose, "reading__image__name", "x", "y"
        )
        with TemporaryDirectory() as scratch:
            (folder := Path(scratch, "foreign")).mkdir()
            support.write_csv(folder / "images.csv", "image,width,height,mpp", images)
            support.write_csv(folder / "marks.csv", "reader,stage,image,x,y", marks.iterator())
            return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()

    def names(self) -> dict[str, Any]:
        apis = dict.fromkeys(("api", "named_api", "slides_api"), f"/api/v1/studies/{SLUG}")
        names = {"study": f"/studies/{SLUG}", "adaptation": 1, **apis}
        return names | {name: value for made in self.made.values() for name, value in made.items()}
