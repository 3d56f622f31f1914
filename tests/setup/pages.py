"""The set-up pages, worked through Django's client as a browser would."""

from html import unescape
from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from studyapp.jobs.services.jobs import job_claim, job_finish
from studyapp.models import Job, Study
from studyapp.setup.tasks import cut_regions
from tests.imaging.files import noise
from tests.support import run_open_jobs

# A job closes the connection, and with it the transaction that most tests run in.
runs_jobs = pytest.mark.django_db(transaction=True)


class _Fields(HTMLParser):
    """What a browser would send for the form that has a field of that name."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.open, self.inert = [], None, False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.inert |= tag in ("template", "datalist")
        if tag == "form":
            self.forms.append({})
        elif self.inert or not self.forms:
            return
        form, kind = self.forms[-1], given.get("type")
        if tag in ("select", "textarea"):
            self.open = tag, given["name"]
        elif tag == "option" and ("selected" in given or self.open[1] not in form):
            form[self.open[1]] = given.get("value", "")
        elif tag == "input" and kind in ("checkbox", "radio") and "checked" in given:
            form.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag == "input" and kind not in ("checkbox", "radio", "file"):
            form[given["name"]] = given.get("value", "")

    def handle_data(self, text):
        if self.open and self.open[0] == "textarea":
            self.forms[-1][self.open[1]] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.inert &= tag not in ("template", "datalist")
        self.open = self.open if tag in ("option", "optgroup") else None


def fields_of(response):
    """Those of all the page's forms together."""
    return {name: value for form in _Fields(response.text).forms for name, value in form.items()}


def text_of(response):
    return unescape(response.text)


def errors_of(response, form, row=None):
    assert response.status_code == 400
    shown = response.context[form]
    return (shown if row is None else shown.forms[row]).errors


def new_row(prefix, number, **fields):
    row = {f"{prefix}-{number}-{name}": value for name, value in fields.items()}
    return row | {f"{prefix}-TOTAL_FORMS": number + 1}


class Owner:
    def __init__(self, client, study):
        self.client, self.pk = client, study.pk

    @classmethod
    def starting(cls, client, template="default", title="Dots"):
        response = client.post(reverse("new_study"), {"title": title, "template": template})
        return cls(client, Study.objects.get(slug=response.url.split("/")[2]))

    @property
    def study(self):
        return Study.objects.get(pk=self.pk)

    def url(self, name, /, *args):
        return reverse(name, args=[self.study.slug, *args])

    def get(self, name, /, *args, **query):
        return self.client.get(self.url(name, *args), query)

    def post(self, name, /, *args, **data):
        return self.client.post(self.url(name, *args), data, follow=True)

    def edit(self, name, /, *args, changes=None, **more):
        """Opens a page, changes some fields and saves. None clears a checkbox."""
        data = fields_of(self.get(name, *args)) | (changes or {}) | more
        return self.post(name, *args, **{k: v for k, v in data.items() if v is not None})

    def offer(self, name, size, stage=0, modified=1, scan=""):
        offer = {"name": name, "size": size, "modified": modified, "stage": stage, "scan": scan}
        return self.client.post(self.url("upload_begin"), offer).json()

    def send(self, begun, offset, part):
        url = f"{begun['url']}?offset={offset}"
        return self.client.post(url, part, "application/octet-stream").json()

    def upload(self, *paths, stage=0, scan=""):
        """Returns the refusals."""
        keys = []
        for path in paths:
            content = path.read_bytes()
            begun = self.offer(path.name, len(content), stage, scan=scan)
            if "refusals" in begun:
                return begun["refusals"]
            for offset in range(0, len(content), begun["part_bytes"]):
                self.send(begun, offset, content[offset : offset + begun["part_bytes"]])
            keys.append(begun["key"])
        return self.post("upload_files", key=keys).json()["refusals"]

    def cut(self, slide, **form):
        """Places regions and has them cut. Returns the answer to placing them."""
        response = self.edit("place_regions", slide.pk, action="add", **form)
        run_cutting()
        return response

    def add_pictures(self, folder, count=3):
        pictures = [picture(folder / f"field-{n}.png", seed=n) for n in range(1, count + 1)]
        assert self.upload(*pictures) == []

    def use_proposals(self, table, thresholds):
        page = self.edit("edit_ai", source="table", table=table, table_thresholds=thresholds)
        return self.post("keep_imported_proposals", fingerprint=page.context["preview"].fingerprint)

    def make_ready(self, folder):
        self.add_pictures(folder)
        rows = "".join(f"field-{n}.png,{10 * n},20,0.{n + 5}\n" for n in (1, 2, 3))
        table = csv_file("image,x,y,score\n" + rows)
        thresholds = "0.9, 0.8, 0.7, 0.5, 0.3"
        self.use_proposals(table, thresholds)
        self.edit("edit_consent", text="You are asked to mark dots.")
        return self

    def launch(self):
        self.post("launch")
        run_open_jobs()
        assert self.study.launched_at
        return self


def run_cutting():
    """Does the jobs that cut regions, within the test's transaction."""
    for waiting in Job.objects.filter(kind=Job.Kind.CUT_REGIONS, state="queued"):
        cut_regions.run(job := job_claim(job_id=waiting.pk))
        job_finish(job=job)


def picture(path, seed=0, mpp=0.25, size=(96, 64)):
    resolution = {"dpi": (25_400 / mpp,) * 2} if mpp else {}
    Image.fromarray(noise(*size, seed)).save(path, **resolution)
    return path


def csv_file(text, name="table.csv"):
    return SimpleUploadedFile(name, text.encode())
