import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from studyapp.domain.protocol import Protocol
from studyapp.exports import coded_folder
from studyapp.exports.services import arrivals, study_import
from studyapp.formats.files.checksums import files_in
from studyapp.formats.tables import reader
from studyapp.jobs.services.jobs import job_claim
from studyapp.management.backup.files import RequiredFiles, listing
from studyapp.models import Job, Study
from tests.exports.uploads import outcome, send
from tests.governance.support import staff
from tests.support import write_csv

NAME = "Quintessa Zarubin"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    write_csv(folder / "images.csv", "image,width,height,mpp", [("a", 99, 99, 0.25)])
    write_csv(folder / "marks.csv", "reader,stage,image,x,y", [(NAME, 1, "a", 5, 5)])
    return folder


@pytest.fixture
def sender(transactional_db, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return staff(None, "sender")


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder)).read_bytes()


def kept_files(settings):
    return [path for top in ("imports", "studies") for path in settings.DATA_DIR.glob(f"{top}/*")]


def killed_before_its_last_step(monkeypatch):
    """Leaves all that a worker would that had no time to tidy up."""
    with monkeypatch.context() as patch:
        patch.setattr(arrivals, "import_keep", lambda *_, **__: 1 / 0)
        patch.setattr(arrivals, "remove_path", lambda path: None)
        with pytest.raises(ZeroDivisionError):
            arrivals.arrival_import(job=job_claim(job_id=Job.objects.get().pk))
    Job.objects.update(state="queued", lease=None)


def test_an_unfinished_import_is_no_study_and_survives_a_kill(
    sender, folder, settings, monkeypatch
):
    sent = send(sender, zipped(folder), title="Theirs")
    killed_before_its_last_step(monkeypatch)
    arriving, admin = Study.objects.get(), staff(None, "admin")
    type(admin.user).objects.filter(username="admin").update(is_superuser=True)
    assert NAME in (arriving.imported_tables / "marks.csv").read_text()
    for client in (sender, admin):
        assert arriving.slug not in client.get("/").text + client.get("/api/v1/studies/").text
        for page in ("", "export.zip", "governance/imported/tables.zip"):
            assert client.get(f"/studies/{arriving}/{page}").status_code == 404
    assert "theirs.zip" in sender.get("/").text
    assert "theirs.zip" not in admin.get(sent.url, follow=True).text
    admin.post(sent.url, {"cancel": ""})
    assert not (backup := RequiredFiles()).among(listing()) and not backup.lacking_in(listing())

    assert "The study is imported" in outcome(sender, sent).text
    sender.post(sent.url, {"cancel": ""})  # From a tab that still shows the job.
    study = sender.user.studies.get()
    assert (study.slug, study.kind, study.images.count()) == ("theirs", "imported", 1)
    assert kept_files(settings) == [study.folder]
    assert NAME in sender.get("/studies/theirs/governance").text


def test_cancelling_leaves_nothing(sender, folder, settings, monkeypatch):
    sent = send(sender, zipped(folder))
    killed_before_its_last_step(monkeypatch)
    sender.post(sent.url, {"cancel": ""})
    assert not Study.objects.exists() and kept_files(settings) == []
    assert "has been cancelled" in sender.get(sent.url, follow=True).text


def test_a_cancel_while_the_tables_are_read_is_no_fault(
    sender, folder, settings, monkeypatch, caplog
):
    sent = send(sender, zipped(folder))

    def read_after_a_cancel(tables, **_):
        arrivals.arrival_discard(job=Job.objects.get())
        (tables / "marks.csv").read_bytes()

    monkeypatch.setattr(study_import, "read_study_data", read_after_a_cancel)
    assert outcome(sender, sent).url == "/import"
    assert kept_files(settings) == [] and "ERROR" not in caplog.text


def test_the_upkeep_clears_up_after_a_job_whose_workers_died(sender, folder, settings, monkeypatch):
    sent, now = send(sender, zipped(folder)), timezone.now()
    killed_before_its_last_step(monkeypatch)
    arrivals.arrivals_purge(now=now + timedelta(days=3))
    assert len(kept_files(settings)) == 2
    Job.objects.update(state="failed", error="Its worker died.", finished_at=now)
    arrivals.arrivals_purge(now=now)
    assert kept_files(settings) == [] and "Its worker died." in sender.get(sent.url).text
    arrivals.arrivals_purge(now=now + timedelta(days=3))
    assert not Study.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_long_table_is_coded_and_left_out_if_a_late_row_is_faulty(
    folder, tmp_path, monkeypatch, encoding
):
    for name, value in (("_HELD_BYTES", 0), ("_BLOCK_BYTES", 40), ("_SETTLING_ROWS", 1)):
        monkeypatch.setattr(reader, name, value)
    rows = ["reader_id;stage;image;x;y", *["Zoë Müller;1;a;5;5"] * 9, "Total;;;9;9", ""]
    (folder / "marks.csv").write_text("\n".join(rows), encoding)
    (folder / "missing.csv").write_text(f'reader,image\n1,a\n2,a\n{NAME},a\n3,"a')
    protocol = Protocol.model_validate({"title": "Theirs", "stages": [{}]})
    coded_folder.write_coded(folder, out := tmp_path / "out", seed="s", protocol=protocol)
    assert (out / "marks.csv").read_text().split()[1:] == ["R01;1;a;5;5"] * 9
    assert "missing.csv" not in files_in(out)

    write_csv(folder / "marks.csv", "reader,stage,image,x,y", [(1, 1, "a", 5, 5)])
    coded_folder.write_coded(folder, out, seed="another", protocol=protocol)
    assert "missing.csv" not in files_in(out)
