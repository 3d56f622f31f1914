"""A site with one of everything that an address can name, and markup in every name and answer."""

from django.utils import timezone

from studyapp.accounts.services.api_tokens import api_token_create
from studyapp.accounts.services.staff import colleague_invite
from studyapp.analysis.method import Method
from studyapp.domain.people import Person
from studyapp.exports.services.study_import import study_import
from studyapp.governance.services.amendments import image_withdraw
from studyapp.governance.services.exclusions import reader_exclusion_set
from studyapp.jobs.services.jobs import job_claim, job_finish
from studyapp.models import Ask, Card, Image, Job, Reading, RoutedCell
from studyapp.reading.selectors.links import sign_up_link
from studyapp.reading.services import sittings
from studyapp.reading.services.readers import reader_answer, reader_consent
from studyapp.reading.services.room import room_open
from studyapp.recruiting.services import sign_ups
from studyapp.results.services.analyses import analysis_request, analysis_run
from studyapp.routing.services.cell_assignment import cells_store
from studyapp.routing.services.start import RoutingPlan, routed_stage_start
from studyapp.setup.services.study_copy import study_clone
from studyapp.studies.selectors.mail import recruitment_of
from studyapp.teams.routing_rules import Route
from studyapp.truth.services.point_import import point_file_add
from studyapp.truth.services.rounds import round_open
from tests.exports.many_conditions import read_in_every_condition
from tests.governance.support import named_reader, staff
from tests.imaging.files import noise, write_aperio
from tests.routing.stages import press
from tests.setup.pages import Owner
from tests.support import DOT, bring_to, make_study, read_current, reader_cookies, write_csv
from tests.truth.on_slides import slide_study

SMALL = {"size": (256, 192), "proposals": [(*DOT, 0.95), (40, 40, 0.65)]}
ATTACK = "\"'></script><script>"
SESSION = "metaphase_session"


class Site:
    def __init__(self, folder):
        self.folder, self.now, self.planted = folder, timezone.now(), set()
        self.study = self._running_study()
        self.staff = {
            letter: staff(self.study, role, self.text(f"{role}-name", ATTACK[-8:]))
            for letter, role in (("O", "owner"), ("A", "analyst"), ("T", "annotator"))
        }
        self.owner = self.staff["O"].user
        self.finished = [self._enrolled(number) for number in range(2)]
        for reader in self.finished:
            self._read_everything(reader)
        self.reader = bring_to(self._enrolled(2), stage=2)
        room_open(reader=self.reader, now=self.now)
        self.draft, self.routed = self._draft(), self._routed_stage()
        self.imported = self._imported()
        self.named = read_in_every_condition(folder / "named", self.text("image-answer"))
        self.slides = slide_study(folder / "slides")
        for study in (self.named, self.slides):
            study.memberships.create(user=self.owner, role="owner")
        for study in (self.draft, self.routed, self.imported, self.named, self.slides):
            study.memberships.create(user=self.staff["A"].user, role="analyst")
            study.memberships.create(user=self.staff["T"].user, role="annotator")
        self.other = make_study(folder / "other", images=1, **SMALL)
        self.staff["X"] = staff(self.other, "owner", "outsider")
        self.other_draft = study_clone(study=self.other, title="Other", owner=self.staff["X"].user)
        self.other_reader = bring_to(named_reader(self.other), stage=2)
        self._governed()
        # Some changes to an account need a recent sign-in.
        for client in self.staff.values():
            client.force_login(client.user)

    def text(self, field, attack=ATTACK):
        self.planted.add(field)
        return f"=1+1 [{field}]{attack}"

    def _question(self, name, **more):
        return {"name": name, "label": self.text(f"{name}-label"), **more}

    def _running_study(self):
        text, source = self.text, self.folder / "source"
        source.mkdir()
        (source / "film.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
        stage = {"turn": False, "order": "fixed", "wash_out_days": 0, "feedback": "after_stage"}
        after = {"questions": [self._question("remark")]}
        study = make_study(
            source,
            images=4,
            practice=1,
            title=text("title"),
            contact=text("contact"),
            notice=text("notice"),
            consent={"text": text("consent")},
            target={"name": text("target"), "plural": text("plural"), "instructions": text("task")},
            questions=[
                self._question("experience", kind="choice", choices=[text("choice"), "Other"]),
                self._question("institution"),
                self._question("hobby"),
            ],
            ai={"warning": text("warning")},
            stages=[
                {**stage, "name": text("stage"), "after": after},
                {**stage, "ai": True, "video": "film.mp4"},
            ],
            **SMALL,
        )
        for image in study.images.all():
            image.name = text("image", f"{ATTACK}{image.position}.png")
            image.case, image.extra = (
                text("case", f"{ATTACK}{image.position}"),
                {"lab": text("lab")},
            )
            image.save()
        study.assistants.get().bank_folder.mkdir()
        (study.assistants.get().bank_folder / "like.jpg").write_bytes(b"a picture")
        similar = [{"label": text("example"), "image": "like.jpg", "ihc": None}]
        Card.objects.update(similar=similar, explanation=text("explanation"))
        return study

    def _enrolled(self, number):
        text = self.text
        reader = named_reader(self.study, text("name"), f"=1+{number}@clinic.example")
        reader_consent(reader=reader, version=1, now=self.now)
        answers = {"experience": text("choice"), "institution": text("hospital")}
        reader_answer(reader=reader, answers=answers | {"hobby": text("answer")})
        return reader

    def _read_everything(self, reader):
        read_current(bring_to(reader), unassessable=True, reason=self.text("unassessable"))
        for _ in range(3):
            read_current(reader, [DOT, (40, 40)])
        answers = {"remark": self.text("stage-answer")}
        sittings.stage_answer(reader=reader, when="after", answers=answers, now=self.now)
        bring_to(reader, stage=2, finished=True)

    def _draft(self):
        draft = study_clone(study=self.study, title=self.text("title"), owner=self.owner)
        slide = self.folder / f"{self.text('slide', '<script>')}.svs"
        editor = Owner(self.staff["O"], draft)
        assert editor.upload(write_aperio(slide, noise(320, 320))) == []
        editor.cut(draft.materials.get(), width_um=60, height_um=60, x=160, y=160)
        self.region = draft.images.last()
        editor.offer(f"{self.text('upload', '<script>')}.svs", 1000)
        table = self.folder / f"{self.text('proposals-file', '<script>')}.csv"
        row = (draft.images.get(position=2).name, *DOT, 1)
        write_csv(table, f"image,x,y,{self.text('column', '<script>')}", [row])
        point_file_add(study=draft, use="proposals", path=table)
        draft.jobs.create(kind=Job.Kind.PREPARE, state="failed", error=self.text("job-error"))
        return draft

    def _routed_stage(self):
        members = [reader.pk for reader in self.finished]
        version = self.study.team_versions.create(
            number=1,
            made_at=self.now,
            size=0,
            members=members,
            folds={},
            report={"model": {"hash": "made-up"}},
            accepted=True,
        )
        version.readers.set(members)
        fresh = make_study(self.folder / "fresh", images=1, **SMALL | {"size": (240, 192)})
        fresh.images.update(name=self.text("image"), case=self.text("case"))
        plan = RoutingPlan(self.text("title"), self.text("consent"), {"R01": 9, "R02": 0})
        routed = routed_stage_start(
            version=version, images_of=fresh, plan=plan, owner=self.owner, now=self.now
        )
        chances = {"probability": 0.5, "classifier_chance": 0.5, "reader_chances": {"R01": 0.9}}
        image = routed.images.get()
        cells = [
            RoutedCell(
                image=image,
                number=n,
                x=50 * n,
                y=50,
                detector_score=1,
                route=Route.READER,
                **chances,
            )
            for n in (1, 2)
        ]
        job = job_claim(job_id=routed.jobs.get().pk)
        cells_store(job=job, stage=routed.routed_stage, cells=cells, now=self.now)
        job_finish(job=job)
        self.queued = bring_to(routed.readers.get())
        press(self.queued.asks.first(), True)
        # The Team page can show only a version that was really trained.
        self.study.team_versions.update(erased_at=self.now)
        return routed

    def _imported(self):
        (folder := self.folder / "foreign").mkdir()
        write_csv(folder / "images.csv", "image,width,height,mpp", [("a", 99, 99, 0.25)])
        write_csv(folder / "marks.csv", "reader,stage,image,x,y", [("A", 1, "a", 5, 5)])
        named = {"title": self.text("title"), "slug": "foreign", "owner": self.owner}
        return study_import(source=folder, by="", now=self.now, warn=print, **named)

    def _governed(self):
        study, text, now, by = self.study, self.text, self.now, str(self.owner)
        image_withdraw(
            study=study, name=study.images.last().name, reason=text("why"), by=by, now=now
        )
        reader_exclusion_set(
            reader=self.reader, excluded=True, reason=text("exclusion"), by=by, now=now
        )
        colleague_invite(study=study, email="=1@x.example", role="analyst", by=self.owner, now=now)
        api_token_create(user=self.owner, name=text("token"))
        sign_ups.sign_up_switch(study=study, on=True)
        volunteer = Person(text("volunteer"), "=2+2@clinic.example")
        sign_ups.sign_up_request(
            recruitment=recruitment_of(study), person=volunteer, about=text("about"), now=now
        )
        table = self.folder / f"{text('truth-file', '<script>')}.csv"
        write_csv(table, "image,x,y", [(study.images.get(position=2).name, *DOT)])
        point_file_add(study=study, use="truth", path=table)
        round_open(study=study, kind="check", people={"judge": self.staff["T"].user}, now=now)
        made = study.adaptations.create(
            kind="uploaded", model_name=text("model"), report={"file": text("zip")}, made_at=now
        )
        made.model_folder.mkdir(parents=True)
        (made.model_folder / "weights.safetensors").write_bytes(b"weights")
        job = job_claim(job_id=analysis_request(study=study, method=Method()).pk)
        analysis_run(job=job, now=now)
        job_finish(job=job)

    def visitors(self, reader):
        """Each visitor's cookies, by their letter in the table of addresses."""
        jars = {k: {SESSION: v.cookies[SESSION].value} for k, v in self.staff.items()}
        return jars | {"R": reader_cookies(reader), "S": {}}

    def names(self):
        """What fills the gaps in an address."""
        readings = Reading.objects.filter(sitting__reader=self.reader, sitting__stage=2)
        current = readings.filter(completed_at=None).order_by("position").first()
        image = Image.objects.get(study=self.study, position=3)
        return {
            "study": f"/studies/{self.study}",
            "draft": f"/studies/{self.draft}",
            "routed": f"/studies/{self.routed}",
            "imported": f"/studies/{self.imported}",
            "api": f"/api/v1/studies/{self.study}",
            "routed_api": f"/api/v1/studies/{self.routed}",
            "named_api": f"/api/v1/studies/{self.named}",
            "slides_api": f"/api/v1/studies/{self.slides}",
            "code": "R02",
            "queue": "R01",
            "position": image.position,
            "image": image.name,
            "case": self.routed.images.get().case,
            "region": self.region.position,
            "member": self.study.memberships.get(role="analyst").pk,
            "invitation": self.study.staff_invitations.get().pk,
            "adaptation": self.study.adaptations.get().pk,
            "job": self.study.jobs.get().pk,
            "file": self.draft.materials.get().pk,
            "upload": self.draft.uploads.get().key,
            "cell": RoutedCell.objects.first().pk,
            "token": self.owner.api_tokens.get().pk,
            "sign_up": sign_up_link(recruitment_of(self.study), "").partition("#")[2],
            "reading": current.token,
            "practice": readings.get(image__practice=True).token,
            "ask": Ask.objects.get(answer=None).token,
        }
