"""Studies, staff and annotators' work for the tests of the truth."""

import itertools
from copy import deepcopy

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from studyapp.models import Role
from studyapp.truth.selectors.versions import truth_points
from tests.support import make_study

_seq = itertools.count(1)


def small_study(folder, **options):
    """Two unturned images of 400 × 300 px, on which the match radius is 60 px."""
    defaults = {"images": 2, "size": (400, 300), "stages": [{"order": "fixed"}]}
    return make_study(folder, **defaults | options)


def add_staff(study, name, role=Role.ANNOTATOR):
    user = User.objects.create_user(name, password="correct horse")
    study.memberships.create(user=user, role=role)
    return user


class Staff:
    """Someone signed in to one study's pages."""

    def __init__(self, study, name, role=Role.ANNOTATOR):
        self.study, self.user, self.client = study, add_staff(study, name, role), Client()
        self.client.force_login(self.user)

    def url(self, name, *args):
        return reverse(name, args=[self.study.slug, *args])

    def get(self, name, *args, **query):
        return self.client.get(self.url(name, *args), query)

    def post(self, name, query="", **data):
        return self.client.post(self.url(name) + query, data)

    def upload(self, files, to="upload_truth_files", **data):
        uploads = [
            SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
            for name, content in files.items()
        ]
        return self.post(to, files=uploads, **data)

    def preview(self):
        return self.get("truth_preview").context["preview"]

    def keep(self, **data):
        return self.post("keep_imported_truth", fingerprint=self.preview().fingerprint, **data)

    def open_round(self, kind, percent=50, **people):
        chosen = {part: person.user.pk for part, person in people.items()}
        return self.post("open_truth_round", f"?kind={kind}", percent=percent, **chosen)

    def task(self):
        """With `items` and `images` whole, as the page's script makes them."""
        task = self.get("annotate_desk").context["task"]
        items = task["items"] + [
            {"id": key, "image": image, "done": bool(verdict), "cell": {"x": x, "y": y}}
            | {"verdict": verdict, "agreed": task["agreed"].get(image, [])}
            for key, image, x, y, verdict in task["cells"]
        ]
        images = {pk: deepcopy(task["forms"][form]) for pk, (_, form) in task["images"].items()}
        for pk, image in images.items():
            for pixels in filter(None, [image["pixels"], image["paired"]]):
                pixels["url"] = f"{task['pixels_url']}{task['images'][pk][0]}{pixels['url']}"
        return task | {"items": items, "images": images}

    def send(self, seat, *events):
        filled = [{"load": 1, "seq": (n := next(_seq)), "ms": n} | event for event in events]
        body = {"seat": str(seat), "events": filled}
        return self.client.post(self.url("annotate_clicks"), body, "application/json")

    def mark_all(self, *points_by_image):
        task = self.task()
        for item, points in zip(task["items"], points_by_image, strict=True):
            marks = [mark(item, f"m{next(_seq)}", x, y) for x, y in points]
            assert self.send(task["seat"], *marks, finish(item)).json() == {"refused": []}
        assert self.post("hand_in_annotations", seat=task["seat"]).status_code == 302

    def judge_all(self, verdicts):
        """`verdicts` must be of exactly the cells that are put to them."""
        task = self.task()
        items = {(item["cell"]["x"], item["cell"]["y"]): item for item in task["items"]}
        assert sorted(items) == sorted(verdicts) and len(items) == len(task["items"])
        self.send(task["seat"], *(finish(items[at], verdict=v) for at, v in verdicts.items()))
        assert self.post("hand_in_annotations", seat=task["seat"]).status_code == 302


def mark(item, name, x, y):
    return {"reading": item["id"], "kind": "mark_added", "mark": name, "x": x, "y": y}


def finish(item, **more):
    return {"reading": item["id"], "kind": "submit", **more}


def truth_of(study):
    return sorted(truth_points(study).values_list("image__name", "x", "y", "equivocal"))
