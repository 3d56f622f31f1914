import hashlib
import json
import shutil
import subprocess

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from studyapp.domain.errors import Refused
from studyapp.exports.services.export_files import locked_tables
from studyapp.governance.services import data_lock
from studyapp.jobs.services import jobs
from studyapp.jobs.services.jobs import job_cancel
from studyapp.jobs.tasks.run import run_job
from studyapp.models import Contact, Job, Mark, Study
from studyapp.reading.services.room import room_open
from tests.governance.support import at, exported, locked, logged, named_reader
from tests.support import added, bring_to, make_reader, numbered, read_csv, shown, submit


@pytest.fixture(autouse=True)
def _jobs_keep_the_tests_connection(monkeypatch):
    monkeypatch.setattr("studyapp.jobs.tasks.run.close_old_connections", lambda: None)


def test_anyone_can_recompute_the_hash_with_ordinary_tools(study, owner, tmp_path, capsys):
    bring_to(make_reader(study), stage=2, finished=True)
    assert owner.post(at("lock", study), {"lock-typed": "yes"}).status_code == 400
    for _ in range(2):
        assert owner.post(at("lock", study), {"lock-typed": study.slug}).status_code == 302
    run_job(study.jobs.get().pk)
    out = exported(study, tmp_path / "out")
    assert logged(study) == [("owner", "freeze data", ""), ("owner", "lock data", study.lock_hash)]
    assert study.closed_at and study.jobs.get(state="queued").kind == "analyse"
    assert hashlib.sha256((out / "lock.sha256").read_bytes()).hexdigest() == study.lock_hash
    checked = subprocess.run(["sha256sum", "-c", "lock.sha256"], cwd=out, capture_output=True)
    assert checked.returncode == 0
    covered = {line.removesuffix(": OK") for line in checked.stdout.decode().splitlines()}
    assert {path.name for path in out.iterdir()} - covered == {"export.json", "lock.sha256"}
    call_command("study", "verify", out, "--hash", study.lock_hash.upper())
    assert study.lock_hash in capsys.readouterr().out
    with pytest.raises(CommandError, match="another hash"):
        call_command("study", "verify", out, "--hash", "0" * 64)


def test_late_clicks_and_a_withdrawal_leave_the_hash_as_it_was(study, client_of, tmp_path):
    done = bring_to(named_reader(study), stage=2, finished=True)
    late = bring_to(make_reader(study))
    load, state = room_open(reader=late, now=timezone.now())
    with pytest.raises(CommandError, match="have not finished: R02"):
        call_command("study", "lock", study.slug)
    call_command("study", "lock", study.slug, "--yes")
    first = exported(study, tmp_path / "first")

    mark = added("a", 1, 2)
    events = numbered(state["readings"][0]["id"], load, shown(), mark, submit(mark))
    batch = {"reader": str(late.key), "load": load, "events": events}
    assert client_of(late).post("/read/api/events", batch, "application/json").status_code < 500
    assert "have been locked" in client_of(done).post("/read/withdraw", {"sure": done.key.hex}).text
    assert not Contact.objects.filter(reader=done).exists() and Mark.objects.count() == 4

    second = exported(study, tmp_path / "second")
    changed = [f.name for f in second.iterdir() if f.read_bytes() != (first / f.name).read_bytes()]
    manifest = json.loads((second / "export.json").read_text())
    assert changed == ["export.json"] and manifest["withdrawn_after_lock"] == ["R01"]
    assert manifest["lock"]["hash"] == study.lock_hash


def test_any_change_to_a_locked_export_is_found(study, tmp_path):
    bring_to(make_reader(study), finished=True)
    locked(study)
    out = exported(study, tmp_path / "out")

    def edit(name, old, new):
        return lambda f: (f / name).write_text((f / name).read_text().replace(old, new, 1))

    def edit_and_list_again(folder):
        old = hashlib.sha256((folder / "marks.csv").read_bytes()).hexdigest()
        edit("marks.csv", "211.0", "212.0")(folder)
        new = hashlib.sha256((folder / "marks.csv").read_bytes()).hexdigest()
        edit("lock.sha256", old, new)(folder)

    changes = {
        "marks.csv has been changed": edit("marks.csv", "211.0", "212.0"),
        "not the one that export.json states": edit_and_list_again,
        '"truth" has been changed': edit("export.json", '"version": 1', '"version": 2'),
        'lists "truth.csv"': lambda folder: (folder / "truth.csv").unlink(),
        "added after the lock": lambda folder: (folder / "Extra.CSV").touch(),
        "list of hashes is missing": lambda folder: (folder / "lock.sha256").unlink(),
        'lists "../out/ai.csv"': edit("lock.sha256", "  ai.csv", "  ../out/ai.csv"),
    }
    for number, (message, change) in enumerate(changes.items()):
        change(folder := shutil.copytree(out, tmp_path / f"changed-{number}"))
        for command in ("verify", "import"):
            with pytest.raises(CommandError, match=message):
                call_command("study", command, folder)
    assert Study.objects.count() == 1

    edit("marks.csv", "211.0", "212.0")(locked_tables(study))
    with pytest.raises(Refused, match="no longer match"):
        exported(study, tmp_path / "again")


def test_commands_cannot_change_a_locked_study(study):
    locked(study)
    for command in (
        ["amend", "--withdraw-image", "field-1.png", "--reason", "Blur"],
        ["links", "--add", "1"],
        ["simulate", "--readers", "1"],
        ["lock", "--yes"],
    ):
        with pytest.raises(CommandError):
            call_command("study", command[0], study.slug, *command[1:])
    assert not (study.amendments.exists() or study.readers.exists())


def test_a_lock_waits_for_the_ai_and_one_that_was_cut_short_is_finished(
    study, owner, tmp_path, monkeypatch
):
    bring_to(make_reader(study), finished=True)
    job = Job.objects.create(study=study, kind="detect")
    with pytest.raises(Refused, match="still at work"):
        locked(study)
    job.delete()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("studyapp.governance.services.data_lock.write_lock", lambda folder: 1 / 0)
        locked(study)
    assert "cut short" in owner.get(at("governance", study)).text
    assert owner.post(at("exclude_reader", study, "R01"), {"reason": "Late"}).status_code == 409
    owner.post(at("lock", study), {"lock-typed": study.slug})
    run_job(study.jobs.get().pk)
    assert len(read_csv(exported(study, tmp_path / "out") / "marks.csv")) == 2 and study.lock_hash


def request_lock(study, owner):
    owner.post(at("lock", study), {"lock-typed": study.slug})
    return study.jobs.get(kind="lock", state="queued")


def test_a_study_is_frozen_while_its_lock_waits_for_a_worker(study, owner, client_of, tmp_path):
    reader = bring_to(named_reader(study), finished=True)
    job = request_lock(study, owner)
    page = owner.get(at("governance", study)).text
    assert "Frozen on" in page and "Cancel" not in page and "Lock the data" not in page
    assert owner.post(at("exclude_reader", study, "R01"), {"reason": "Late"}).status_code == 409
    client_of(reader).post("/read/withdraw", {"sure": reader.key.hex})
    run_job(job.pk)
    out = exported(study, tmp_path / "out")
    assert [row["withdrawn_at"] for row in read_csv(out / "readers.csv")] == [""]
    assert json.loads((out / "export.json").read_text())["withdrawn_after_lock"] == ["R01"]
    assert len(read_csv(out / "marks.csv")) == 2


@pytest.mark.parametrize("dies_at", ["write_json", "flush_folder", "audit_record"])
def test_a_worker_that_is_killed_leaves_no_hash_and_the_next_one_finishes(
    study, owner, tmp_path, monkeypatch, dies_at
):
    bring_to(make_reader(study), finished=True)
    job = request_lock(study, owner)

    def die(*arguments, **named):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(data_lock, dies_at, die)
        patch.setattr(shutil, "rmtree", lambda *arguments, **named: None)
        run_job(job.pk)
    assert not Study.objects.get().lock_hash and len(list(study.folder.rglob("marks.csv"))) == 1
    study.jobs.update(lease_until=timezone.now())
    run_job(job.pk)
    call_command("study", "verify", exported(study, tmp_path / "out"), "--hash", study.lock_hash)
    assert list(study.folder.rglob("marks.csv")) == [locked_tables(study) / "marks.csv"]


def test_the_command_finishes_a_lock_that_waits_and_the_job_leaves_it_alone(study, owner):
    job = request_lock(study, owner)
    lock_hash = locked(study)
    run_job(job.pk)
    assert Study.objects.get().lock_hash == lock_hash and Job.objects.get().state == "done"
    assert [action for _, action, _ in logged(study)] == ["freeze data", "lock data"]


@pytest.mark.django_db(transaction=True)
def test_the_job_tells_its_progress_and_keeps_nothing_once_it_has_lost_its_lease(
    study, owner, monkeypatch
):
    bring_to(make_reader(study), finished=True)
    job, told, count = request_lock(study, owner), [], jobs.job_count

    def count_until_cancelled(**progress):
        count(**progress)
        told.append(Job.objects.values_list("done", "total").get())
        if len(told) == 2:
            job_cancel(job=job)

    monkeypatch.setattr(data_lock, "ROWS_A_COUNT", 1)
    monkeypatch.setattr(jobs, "job_count", count_until_cancelled)
    run_job(job.pk)
    (first, total), (second, _) = told
    assert 0 < first < second < total and not list(study.folder.rglob("*.csv"))
    assert "cut short" in owner.get(at("governance", study)).text


def test_a_readers_address_can_be_put_right_after_the_lock(study, owner):
    reader = named_reader(study)
    locked(study)
    owner.post(at("change_contact", study, reader.code), {"email": "new@clinic.example"})
    assert Contact.objects.get().email == "new@clinic.example"
