"""Random cells, written in every form that is read, come back the same at every door."""

from random import Random

import pytest
import tomli_w
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from PIL import Image

from studyapp.domain.errors import InputError
from studyapp.formats.study_data import read_study_data
from studyapp.models import Proposal, Role, TruthPoint
from studyapp.setup.services.study_copy import study_clone
from studyapp.setup.services.study_create import study_create
from tests.inputs.table_writers import LEFT, SLIDE, TABLES, TOP
from tests.inputs.writers import FORMS, Cell, Picture
from tests.studies.forms.tabs import Tab
from tests.support import THRESHOLDS, read_csv, write_csv
from tests.truth.support import Staff, truth_of

ALL = FORMS | TABLES
every_form = pytest.mark.parametrize("name", ALL)


class Case:
    """A folder with one picture and one file of its cells."""

    def __init__(self, folder, name, seed=0):
        random, self.form, self.folder = Random(f"{name} {seed}"), ALL[name], folder
        folder.mkdir(exist_ok=True)
        self.picture = picture = Picture(
            random.choice(["a.png", "case 07.v2.png", "Größe.png", "094.png"]),
            *random.choice([(256, 192), (200, 240)]),
            random.choice([0.23, 0.25, 0.4965]),
        )
        # Apart by more than the preview takes for one cell.
        spots = random.sample([(x, y) for x in range(15, 180, 40) for y in range(15, 180, 40)], 9)
        self.cells = [
            Cell(
                x + random.randrange(40) / 4,
                y + random.randrange(40) / 4,
                mitosis=number < 2 or (number > 2 and random.random() < 0.5),
                score=random.randrange(30, 100) / 100,
            )
            for number, (x, y) in enumerate(spots[: random.randint(3, 9)])
        ]
        random.shuffle(self.cells)
        self.path = self.form.write(folder, self.cells, picture)
        self.answers = dict(getattr(self.form, "answers", ()))
        own = self.form.mitosis_class not in ("mitosis", None)
        self.classes = [self.form.mitosis_class] if own else []
        self.options = self.answers | {"classes": self.classes}
        header = "image,width,height,mpp,slide,slide_x,slide_y"
        write_csv(folder / "images.csv", header, [(*picture, SLIDE, LEFT, TOP)])

    def expected(self, scored=True):
        scored = scored and self.form.has_scores
        return [
            pytest.approx(
                (self.picture.name, cell.x, cell.y, cell.score if scored else None), abs=2e-3
            )
            for cell in sorted(self.cells)
            if cell.mitosis
        ]

    def write_study_file(self, **more):
        Image.new("RGB", self.picture[1:3], "pink").save(self.folder / self.picture.name)
        source = {"table": self.path.name, **self.options}
        study = {
            "slug": "doors",
            "title": "Doors",
            "images": {"table": "images.csv"},
            "truth": source,
            "ai": source | ({"thresholds": THRESHOLDS} if self.form.has_scores else {}),
            "consent": {"text": "Mark the cells."},
            "stages": [{"ai": True}],
        } | more
        study = {key: value for key, value in study.items() if value is not None}
        (self.folder / "study.toml").write_text(tomli_w.dumps(study), "utf-8")
        return self.folder / "study.toml"

    def convert(self, *options):
        options += tuple(f"--{key}={answer}" for key, answer in self.answers.items())
        options += tuple(f"--class={name}" for name in self.classes)
        call_command("convert", self.path, "--out", self.folder / "out.csv", *options)
        rows = read_csv(self.folder / "out.csv")
        return sorted(
            (r["image"], float(r["x"]), float(r["y"]), float(r["score"]) if "score" in r else None)
            for r in rows
        )


def listed(table, score=None):
    scores = table[score] if score else [None] * len(table)
    return sorted(zip(table["image"], table["x"], table["y"], scores, strict=True))


@pytest.mark.django_db
@every_form
def test_the_study_file(tmp_path, name):
    case = Case(tmp_path, name)
    study_create(path=case.write_study_file())
    truth = sorted((p.image.name, p.x, p.y, None) for p in TruthPoint.objects.all())
    assert truth == case.expected(scored=False)
    assert sorted(Proposal.objects.values_list("image__name", "x", "y", "score")) == case.expected()


def keep(tab, case, button):
    """Answers what the page asks, which must be just what a command has to be told."""
    if case.classes:
        labels = list(tab.page.context["preview"].files[0].content.classes)
        uses = ["sure" * (label in case.classes) for label in labels]
        tab.press("Update the preview", {"class": labels, "use": uses})
    questions = tab.page.context["preview"].questions
    asked = {a.question.key: a.token for a in questions if not a.is_optional}
    assert asked.keys() == case.answers.keys()
    if asked:
        tab.press("Update the preview", {f"answer-{asked[k]}": case.answers[k] for k in asked})
    tab.press(button)


@pytest.mark.slow
@pytest.mark.django_db
@pytest.mark.enough_on_sqlite
def test_the_pages(tmp_path):
    first = Case(tmp_path / "first", "plain")
    study = study_create(path=first.write_study_file(truth=None, ai=None, stages=[{}]))
    owner = Staff(study, "owner", Role.OWNER)
    owner.study = draft = study_clone(study=study, title="A draft", owner=owner.user)
    for version, name in enumerate(ALL, 1):
        case = Case(tmp_path / str(version), name, 5)
        draft.images.update(**case.picture._asdict())
        truth, table = (SimpleUploadedFile(case.path.name, case.path.read_bytes()) for _ in "12")
        tab = Tab(owner.client, owner.url("truth")).press("Preview", files=truth)
        keep(tab, case, f"Keep as version {version}")
        found = sorted((*cell[:3], None) for cell in truth_of(draft))
        assert found == case.expected(scored=False), name
        thresholds = " ".join(map(str, THRESHOLDS)) * case.form.has_scores
        tab = Tab(owner.client, owner.url("edit_ai"))
        tab.press("Save", source="table", table=table, table_thresholds=thresholds)
        keep(tab, case, "Keep the proposals")
        kept = Proposal.objects.filter(image__study=draft)
        assert sorted(kept.values_list("image__name", "x", "y", "score")) == case.expected(), name


@every_form
def test_a_study_folder_and_convert(tmp_path, name):
    for seed in (1, 2):
        case = Case(tmp_path / str(seed), name, seed)
        case.write_study_file()
        write_csv(
            case.folder / "marks.csv", "reader,stage,image,x,y", [(1, 1, case.picture.name, 5, 5)]
        )
        data = read_study_data(case.folder)
        assert listed(data.truth) == case.expected(scored=False)
        assert listed(data.ai, case.form.has_scores and "score") == case.expected()
        assert case.convert("--images", case.folder / "images.csv") == case.expected()


@pytest.mark.parametrize("name", [name for name in ALL if "slide" not in name])
def test_convert_without_a_table_of_images(tmp_path, name):
    case = Case(tmp_path, name, 3)
    _, width, height, mpp = case.picture
    found = case.convert(f"--mpp={mpp}", "--size", str(width), str(height))
    assert [(case.picture.name, *point[1:]) for point in found] == case.expected()


@pytest.mark.parametrize("name", [name for name in TABLES if name not in ("on a slide", "ImageJ")])
def test_readers_marks(tmp_path, name):
    case = Case(tmp_path, name, 4)
    header, *rows = case.form.rows(case.cells, case.picture)
    case.form.save(
        tmp_path / "marks.csv", [[*header, "reader", "stage"], *([*r, "A", 1] for r in rows)]
    )
    (tmp_path / "study.toml").write_text(tomli_w.dumps({"marks": case.options}))
    assert listed(read_study_data(tmp_path).marks) == case.expected(scored=False)


@pytest.mark.django_db
@pytest.mark.parametrize("name", [name for name, form in TABLES.items() if form.answers])
def test_what_a_table_leaves_unsaid_is_never_guessed(tmp_path, name):
    case = Case(tmp_path, name)
    ((key, answer),) = case.answers.items()
    case.answers.clear()
    del case.options[key]
    with pytest.raises(CommandError, match=f"--{key} {answer}"):
        case.convert()
    with pytest.raises(InputError, match=rf'Under \[truth\].*{key} = "{answer}"'):
        study_create(path=case.write_study_file())
    with pytest.raises(InputError, match=rf'Under \[truth\].*{key} = "{answer}"'):
        read_study_data(tmp_path)
