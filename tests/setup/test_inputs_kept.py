"""AIs, advice, scans and true answers through a study's life: copied, replaced and removed."""

from random import Random

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from studyapp.domain.errors import InputError, Refused
from studyapp.governance.services.amendments import image_withdraw
from studyapp.governance.services.corrections import count_correct, pixel_size_correct
from studyapp.governance.services.erasure import reader_withdraw
from studyapp.management.backup.files import RequiredFiles, listing
from studyapp.models import Advice, Answer, Proposal, Reading, Scan
from studyapp.reading.services.simulation import image_cells, reader_simulate, study_simulate
from studyapp.setup.selectors.deletion_preview import contents_by_image
from studyapp.setup.selectors.launch_check import blockers
from studyapp.setup.services.draft_advice import advice_use_table
from studyapp.setup.services.draft_ai_list import ai_add, ai_remove, ai_rename
from studyapp.setup.services.draft_images import images_remove
from studyapp.setup.services.draft_scans import scan_add, scans_remove, scans_rename
from studyapp.setup.services.drafts import draft_delete, draft_edit
from studyapp.setup.services.launch import study_return_to_draft
from studyapp.setup.services.previews import preview_start
from studyapp.setup.services.study_copy import study_clone
from studyapp.setup.services.study_create import study_create
from studyapp.setup.services.study_download import study_file_write
from studyapp.truth.selectors.answers import answers_of
from studyapp.truth.selectors.versions import truth_version
from studyapp.truth.services.versions import truth_answers_save
from tests.setup.designs import (
    EVERYTHING,
    ONLY_ANSWERS,
    PERCENTAGE,
    inputs_of,
    plain_picture,
    scan_colours,
)
from tests.setup.pages import runs_jobs
from tests.support import DOT, SMALL, make_study, scan_colour, write_csv, write_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def draft(tmp_path):
    study = make_study(tmp_path / "source", **EVERYTHING)
    study_return_to_draft(study=study)
    return study


@pytest.mark.parametrize("design", [EVERYTHING, ONLY_ANSWERS], ids=["everything", "no marks"])
def test_a_download_and_a_copy_have_all_that_the_study_has(tmp_path, design):
    path = write_study(tmp_path / "source", **design)
    cells = [("field-1.png", *DOT, "Atypical mitosis"), ("field-2.png", *DOT, "mitosis")]
    write_csv(path.parent / "truth.csv", "image,x,y,class", cells)
    study = study_create(path=path)
    given = inputs_of(study)
    assert {cell[3] for cell in given["cells"]} == ({"atypical", ""} if given["scans"] else set())
    (out := tmp_path / "out").mkdir()
    study_file_write(study=study, folder=out)
    again = study_create(path=out / "study.toml", slug="again")
    assert (inputs_of(again), again.protocol_hash) == (given, study.protocol_hash)
    owner = User.objects.create_user("owner")
    clone = study_clone(study=study, title=study.protocol.title, owner=owner)
    assert inputs_of(clone) == given and not blockers(clone)


def test_a_preview_meets_every_condition_whatever_the_subset(tmp_path):
    study = make_study(tmp_path, **EVERYTHING | {"images": 5, "cases_per_reader": 2})
    # Its only proposals are on an image that the preview does not have.
    Proposal.objects.filter(ai="strict").exclude(image__position=5).delete()
    reader = preview_start(study=study, now=timezone.now())
    reader_simulate(reader=reader, cells_of=image_cells(reader.study), now=timezone.now())
    met = set(Reading.objects.filter(sitting__reader=reader).values_list("condition", flat=True))
    assert met == {"glass", "aided", "other_scanner", "stained"}


def test_an_ai_takes_its_proposals_advice_and_conditions_to_a_new_name(draft):
    before = inputs_of(draft)
    ai_rename(study=draft, old="strict", new="careful")
    assert draft.protocol.ai_of("other_scanner").box_um == 30 and not blockers(draft)
    assert {row[0] for row in inputs_of(draft)["advice"]} == {"ai", "careful", "adviser"}
    for taken, why in (("adviser", "already an AI"), ("Two words", "cannot name an AI")):
        with pytest.raises(InputError, match=why):
            ai_rename(study=draft, old="careful", new=taken)
    ai_rename(study=draft, old="careful", new="strict")
    assert inputs_of(draft) == before


def test_an_ai_that_a_condition_uses_stays_and_another_goes_alone(draft, tmp_path):
    before = inputs_of(draft)
    for name, condition in (("strict", "other_scanner"), ("ai", "aided")):
        with pytest.raises(Refused, match=f"is the AI of {condition}"):
            ai_remove(study=draft, name=name)
    ai_add(study=draft, name="spare")
    advice_use_table(study=draft, name="spare", table=tmp_path / "source/advice.csv")
    assert [f.text for f in blockers(draft)] == [
        'Choose the source of the AI "spare", or remove it.'
    ]
    ai_remove(study=draft, name="spare")
    assert inputs_of(draft) == before


def test_advice_that_a_changed_question_no_longer_allows_bars_the_launch(draft):
    draft_edit(study=draft, changes={"answers": [PERCENTAGE | {"max": 90}]})
    texts = [finding.text for finding in blockers(draft)]
    assert any('"adviser" advises "100" for percentage, which is not a poss' in t for t in texts)
    assert any('"tubular" for pattern, which is no longer asked for' in text for text in texts)


def test_a_removed_image_takes_its_own_inputs_and_no_others(draft):
    first, before = draft.images.first(), inputs_of(draft)
    assert (
        "2 true answers, 6 pieces of advice, 2 scans" in contents_by_image(draft, [first])[first.pk]
    )
    version = truth_version(draft)
    images_remove(study=draft, ids=[first.pk], by="", now=timezone.now())
    after = inputs_of(draft)
    for part in ("advice", "answers", "scans"):
        assert set(after[part]) == {row for row in before[part] if first.name not in row}
    assert (Advice.objects.count(), Scan.objects.count(), version.answers.count()) == (6, 2, 4)


def test_a_launched_studys_scans_cannot_change(tmp_path):
    study = make_study(tmp_path, **EVERYTHING)
    other = plain_picture(tmp_path / "other.png", "red")
    with pytest.raises(Refused, match="has been launched"):
        scan_add(study=study, name="phh3", path=other, file_name="field-1.png")
    with pytest.raises(Refused, match="has been launched"):
        scans_remove(study=study, name="phh3")


def test_replacing_takes_the_answers_that_the_file_changed_and_keeps_those_revised(tmp_path):
    path = write_study(tmp_path, slug="same", **ONLY_ANSWERS)
    study = study_create(path=path)
    first, second, third = study.images.all()
    revised = answers_of(truth_version(study)) | {(first, "percentage"): "1"}
    truth_answers_save(study=study, answers=revised, source="A page", by="", now=timezone.now())
    rows = [(first.name, "percentage", 37), (second.name, "percentage", 2)]
    write_csv(tmp_path / "case_truth.csv", "image,question,value", rows)
    told = []
    study_create(path=path, replace=True, tell=told.append)
    assert inputs_of(study)["answers"] == {
        (first.name, "percentage", "1"),
        (second.name, "percentage", "2"),
    }
    assert f"on {second}, {third} is in force" in told[0] and f"{first} was revised" in told[1]
    versions = study.truth_versions.count()
    study_create(path=path, replace=True)
    assert study.truth_versions.count() == versions and not study.has_truth


def test_replacing_refuses_other_pixels_under_a_scan_that_it_does_not_give(tmp_path):
    path = write_study(tmp_path, slug="same", images=1, stages=[{}], **SMALL)
    study = study_create(path=path)
    study_return_to_draft(study=study)
    scan = plain_picture(tmp_path / "scan.png", "red")
    scan_add(study=study, name="b", path=scan, file_name="field-1_b.png")
    plain_picture(tmp_path / "field-1.png", "blue", SMALL["size"])
    with pytest.raises(Refused, match="a scan that the file does not give"):
        study_create(path=path, replace=True)
    assert scan_colours(study) == {("field-1.png", "b"): (255, 0, 0)}


def test_cut_offs_stay_once_readers_have_been_shown_a_grade_by_them(tmp_path):
    condition = {"name": "graded", "ai": True, "shows": ["grade"]}
    design = {"conditions": [condition], "stages": [{"condition": "graded"}]}
    study = make_study(tmp_path, images=1, count={"cut_offs": [2]}, **design, **SMALL)
    signed = {"study": study, "reason": "A slip", "by": "", "now": timezone.now()}
    count_correct(count={"cut_offs": [3]}, **signed)
    study_simulate(study=study, count=1, now=timezone.now())
    with pytest.raises(Refused, match="shown the AI's grade by these cut-offs"):
        count_correct(count={"cut_offs": [4]}, **signed)
    study.refresh_from_db()
    assert study.protocol_data["count"]["cut_offs"] == [3]


def test_a_pixel_size_stays_if_it_would_change_a_grade_that_readers_are_shown(tmp_path):
    condition = {"name": "graded", "ai": True, "shows": ["grade"]}
    design = {"conditions": [condition], "stages": [{"condition": "graded"}]}
    # One proposal on 1000 px by 250 px is 64 per mm² at 0.25 µm, 59 at 0.26 and 16 at 0.5.
    sizes = {"size": (1000, 250), "proposals": [(*DOT, 0.95)]}
    study = make_study(
        tmp_path, images=2, count={"cut_offs": [30], "area_mm2": 1}, **design, **sizes
    )
    signed = {"study": study, "reason": "A slip", "by": "", "now": timezone.now()}
    study_simulate(study=study, count=1, now=timezone.now())
    pixel_size_correct(names=[], mpp=0.26, **signed)
    with pytest.raises(Refused, match=r"would change it for field-1\.png\."):
        pixel_size_correct(names=["field-1.png"], mpp=0.5, **signed)
    assert {image.mpp for image in study.images.all()} == {0.26}
    image_withdraw(name="field-1.png", **signed)
    pixel_size_correct(names=["field-1.png"], mpp=0.5, **signed)


def test_erasure_takes_a_readers_answers_and_cases(tmp_path):
    study = make_study(tmp_path, **ONLY_ANSWERS, cases_per_reader=2)
    gone, other = study_simulate(study=study, count=2, now=timezone.now())
    assert Answer.objects.count() == 8
    reader_withdraw(reader=gone, by=None, now=timezone.now())
    other.refresh_from_db()
    assert gone.cases is None and len(other.cases) == 2
    assert list(Answer.objects.values_list("reading__sitting__reader", flat=True)) == [other.pk] * 4


class Life:
    """Random changes to a study's scans, against a ledger of what was chosen."""

    def __init__(self, folder, random):
        self.folder, self.random = folder, random
        design = {"conditions": [{"name": "c", "companion": "b"}], "stages": [{"condition": "c"}]}
        self.path = write_study(folder, slug="same", **design, **SMALL)
        self.study = study_create(path=self.path)
        self.names = [image.name for image in self.study.images.all()]
        self.scans = {(name, "b"): scan_colour("b") for name in self.names}
        self.owner = User.objects.create_user("owner")

    def add(self):
        # Few colours, so that two scans of an image often share their files.
        colour = (self.random.randrange(3), 0, 0)
        key = self.random.choice(self.study.images.filter(withdrawn=False)).name, self.name()
        picture = plain_picture(self.folder / "upload.png", colour)
        scan_add(study=self.study, name=key[1], path=picture, file_name=key[0])
        self.scans[key] = colour

    def name(self):
        return self.random.choice("bxy")

    def remove(self):
        scans_remove(study=self.study, name=(name := self.name()))
        self.scans = {key: colour for key, colour in self.scans.items() if key[1] != name}

    def rename(self):
        old, new = self.random.sample("bxy", 2)
        if {old, new} <= {name for _, name in self.scans}:
            with pytest.raises(InputError, match="already a scan"):
                scans_rename(study=self.study, old=old, new=new)
            return
        scans_rename(study=self.study, old=old, new=new)
        self.scans = {(i, new if n == old else n): colour for (i, n), colour in self.scans.items()}

    def remove_image(self):
        if (images := self.study.images.filter(withdrawn=False)).count() > 1:
            image = self.random.choice(images)
            images_remove(study=self.study, ids=[image.pk], by="", now=timezone.now())
            self.scans = {key: c for key, c in self.scans.items() if key[0] != image.name}

    def replace(self):
        names = self.random.sample(self.names, 2)  # In a new order, which moves their folders.
        write_csv(self.folder / "images.csv", "image,mpp", [(name, 0.25) for name in names])
        write_csv(self.folder / "truth.csv", "image,x,y", [(name, *DOT) for name in names])
        study_create(path=self.path, replace=True)
        self.scans |= {(name, "b"): scan_colour("b") for name in names}

    def clone(self):
        clone = study_clone(study=self.study, title="Again", owner=self.owner)
        assert scan_colours(clone) == self.scans
        draft_delete(study=clone)

    def step(self):
        self.study.refresh_from_db()
        if not self.study.is_draft:
            study_return_to_draft(study=self.study)
        steps = [self.add] * 4 + [self.replace] * 2
        self.random.choice([*steps, self.remove, self.rename, self.remove_image, self.clone])()
        assert scan_colours(self.study) == self.scans
        folders = {scan.folder for scan in Scan.objects.all()}
        assert set(self.study.folder.glob("images/*/scans/*")) == folders, "files were left behind"
        assert not RequiredFiles().lacking_in(listing())


@runs_jobs
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_no_scan_is_lost_or_left_behind(tmp_path, seed):
    life = Life(tmp_path, Random(seed))
    for _ in range(20):
        life.step()
    life.replace()
    (lost := Scan.objects.first().master_path).unlink()
    assert [lost.as_posix().endswith(name) for name in RequiredFiles().lacking_in(listing())] == [
        True
    ]
