"""Random lives of a study, against a plain ledger of what people made in it."""

from collections import Counter
from random import Random

import pytest
from django.utils import timezone

from studyapp.domain.errors import InputError, Refused
from studyapp.domain.people import Person
from studyapp.exports.services.study_export import study_export
from studyapp.governance.services import amendments as study_changes
from studyapp.governance.services import corrections
from studyapp.management.backup.files import RequiredFiles, listing
from studyapp.models import Mark, SeatMark, Study
from studyapp.reading.selectors.links import reader_for_link_token
from studyapp.recruiting.services.invitations import readers_invite
from studyapp.setup.services.study_create import study_create
from tests.databases import on_each_in_turn
from tests.setup.keeping import annotate, downloaded, hash_of, owner_of, remove, tiny_file
from tests.setup.pages import Owner, runs_jobs
from tests.support import DOT, bring_to, read_csv, reader_link, run_open_jobs, write_csv

STEPS = 30
REFUSALS = (InputError, Refused)


class Life:
    """Each step does what a person would, and writes in the ledger only what they chose."""

    def __init__(self, folder, random):
        self.folder, self.random = folder, random
        self.owner = owner_of(study_create(path=tiny_file(folder / "source", images=4)))
        self.sizes = {f"field-{n}.png": 0.25 for n in (1, 2, 3, 4)}
        self.truth = {name: [(*DOT, False)] for name in self.sizes}
        self.file_truth, self.title = dict(self.truth), "A study of dots"
        self.withdrawn, self.versions, self.links, self.reasons = set(), {}, {}, []
        self.marks, self.readings, self.reasons_of_this_launch, self.done = 0, 0, [], Counter()

    @property
    def in_use(self):
        return [image.name for image in self.owner.study.images.filter(withdrawn=False)]

    def amended(self, change, **what):
        reason = f"slip {len(self.reasons)}"
        change(study=self.owner.study, reason=reason, by="", now=timezone.now(), **what)
        self.reasons.append(reason), self.reasons_of_this_launch.append(reason)

    def launch(self):
        self.owner.post("launch")
        run_open_jobs()

    def back_to_draft(self):
        self.owner.post("back_to_draft")
        self.reasons_of_this_launch = []

    def invite(self):
        people = [Person("", f"{len(self.links)}@example.org")]
        (reader,) = readers_invite(study=self.owner.study, people=people, now=timezone.now())
        self.links[reader_link(reader).partition("#")[2]] = people[0].email

    def enrol(self):
        bring_to(self.owner.study.readers.first(), finished=True)
        self.readings = len(self.in_use)

    def retitle(self):
        self.title = f"Draft {self.done.total()}"
        self.owner.edit("edit_title", title=self.title)

    def annotate(self):
        names = self.in_use
        cells = [[(self.random.randrange(200), self.random.randrange(150))] for _ in names]
        annotate(self.owner, *cells)
        self.truth |= {n: [(*cell, False)] for n, (cell,) in zip(names, cells, strict=True)}
        self.marks += 2 * len(names)

    def withdraw(self):
        name = self.random.choice(self.in_use)
        self.amended(study_changes.image_withdraw, name=name)
        self.withdrawn.add(name)

    def put_back(self):
        image = self.owner.study.images.filter(withdrawn=True).first()
        self.owner.post("put_back_image", image.position)
        self.withdrawn.remove(image.name)

    def remove(self):
        remove(self.owner, name := self.random.choice(self.in_use))
        del self.sizes[name], self.truth[name]

    def correct_size(self):
        name, mpp = self.random.choice(self.in_use), self.random.choice([0.2, 0.4, 0.5])
        self.amended(corrections.pixel_size_correct, names=[name], mpp=mpp)
        self.sizes[name] = mpp

    def correct_title(self):
        title = f"Title {len(self.reasons)}"
        self.amended(corrections.text_correct, kind="title", value=title)
        self.title = title

    def replace(self):
        path = tiny_file(self.folder / "source", images=4, title="From the file")
        names = self.random.sample(sorted(self.file_truth), 3)
        cells = {name: self.file_truth[name] for name in names}
        # Off the grid that annotators click on, so that it is always a change.
        cells[names[0]] = [(self.random.randrange(200) + 0.5, len(self.versions), False)]
        write_csv(path.parent / "images.csv", "image,mpp", [(name, 0.3) for name in names])
        write_csv(path.parent / "ai.csv", "image,x,y,score", [(n, *DOT, 0.9) for n in names])
        write_csv(path.parent / "truth.csv", "image,x,y", [(n, *cells[n][0][:2]) for n in names])
        study_create(path=path, replace=True)
        self.truth = cells | self.truth | {names[0]: cells[names[0]]}
        self.file_truth |= cells
        self.sizes |= dict.fromkeys(names, 0.3)
        self.withdrawn, self.title = self.sizes.keys() - names, "From the file"
        self.reasons_of_this_launch = []

    def clone(self):
        self.owner.post("clone_study", title="Again")
        clone = Owner(self.owner.client, Study.objects.latest("id"))
        self.check_images(clone)
        clone.post("delete_draft")

    def export(self):
        study_export(study=self.owner.study, out=(out := self.folder / "out"), now=timezone.now())
        sizes = {row["image"]: float(row["mpp"]) for row in read_csv(out / "images.csv")}
        assert sizes == {name: self.sizes[name] for name in self.sizes.keys() - self.withdrawn}
        rows = read_csv(out / "truth.csv")
        cells = {row["image"]: [(float(row["x"]), float(row["y"]), False)] for row in rows}
        assert cells == {name: self.truth[name] for name in sizes}
        reasons = [row["reason"] for row in read_csv(out / "amendments.csv")]
        assert reasons == self.reasons_of_this_launch

    def step(self):
        study = self.owner.study
        steps = ["annotate", "clone"]
        if study.launched_at:
            steps += ["invite", "withdraw", "correct_size", "correct_title", "export"]
        else:
            steps += ["launch", "retitle", "replace"] + ["remove"] * (len(self.in_use) > 2)
            steps += ["put_back"] * bool(self.withdrawn)
        if study.launched_at and not study.frozen_at:
            steps += ["back_to_draft"] * 4 + ["replace"]
            # Late, since it ends all set-up.
            steps += ["enrol"] * (bool(self.links) and self.done.total() > 0.7 * STEPS)
        # What has seldom been done is likelier, so that a short life meets most kinds of step.
        (step,) = self.random.choices(steps, [(1 + self.done[one]) ** -3 for one in steps])
        self.done[step] += 1
        try:
            getattr(self, step)()
        except REFUSALS as refusal:
            assert "last test image" in str(refusal) or "already in force" in str(refusal)

    def check_images(self, owner):
        images = list(owner.study.images.all())
        assert {image.name: image.mpp for image in images} == self.sizes
        assert {image.name for image in images if image.withdrawn} == self.withdrawn
        assert all(image.master_path.exists() for image in images)
        assert downloaded(owner, owner.study.truth_versions.count()) == self.truth

    def check(self):
        study = self.owner.study
        self.check_images(self.owner)
        for version in study.truth_versions.all():
            if version.number not in self.versions:
                self.versions[version.number] = downloaded(self.owner, version.number)
            assert hash_of(self.versions[version.number]) == version.digest
        assert study.truth_versions.count() == len(self.versions)
        for token, address in self.links.items():
            assert reader_for_link_token(token).contact.email == address
        assert not RequiredFiles().lacking_in(listing()), "a backup would report lost files"
        assert (SeatMark.objects.count(), Mark.objects.count()) == (self.marks, self.readings)
        assert [amendment.reason for amendment in study.amendments.all()] == self.reasons
        assert study.protocol.title == self.title and study.has_truth


@runs_jobs
@pytest.mark.parametrize("seed", on_each_in_turn(range(7)))
@pytest.mark.slow
def test_nothing_is_lost_and_no_version_changes(tmp_path, seed):
    life = Life(tmp_path, Random(seed))
    for _ in range(STEPS):
        life.step()
        life.check()
    assert {number: downloaded(life.owner, number) for number in life.versions} == life.versions
    assert len(life.done) >= 12
