"""The jobs, with the real starter, on images too small to take long."""

import pytest

from studyapp.adapting.tasks import workspace
from studyapp.jobs.services.jobs import job_cancel, job_retry
from studyapp.jobs.tasks.run import run_job
from studyapp.vision.bank import load_bank
from studyapp.vision.detector import Detector
from tests.formats.test_midogpp import host  # noqa: F401 - a fixture
from tests.governance.support import at, staff
from tests.support import DOT, SMALL, bring_to, make_reader, make_study, read_current, run_open_jobs

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


def test_public_cells_become_a_bank_after_a_failed_download(host, settings, tmp_path):  # noqa: F811
    root = f"http://127.0.0.1:{host.server_port}"
    settings.MIDOGPP_REPOSITORY, settings.MIDOGPP_FILES = f"{root}/repo", f"{root}/files"
    study = make_study(tmp_path, images=1, **SMALL)
    owner, page = staff(study, "owner"), at("detector", study)
    assert "Licence: CC0" in owner.get(page).text
    host.faults["/store/12"] = [404]
    owner.post(page, {"task": "public_bank", "model": "starter", "tumour": "breast", "images": 5})
    run_open_jobs()
    assert "094.tiff" in owner.get(page).text and not study.adaptations.exists()

    job_retry(job=study.jobs.get())
    run_open_jobs()
    made = study.adaptations.get()
    assert host.requests.count("/store/11") == 1 and "/store/13" not in host.requests
    bank = load_bank(made.bank_folder)
    bank.check_made_by(Detector(made.model_folder))
    assert [(example.case, example.label) for example in bank.examples] == [
        ("midog21-001", "Mitosis"),
        ("midog21-001", "Not mitosis"),
        ("midog21-094", "Mitosis"),
    ]
    assert "Aubreville" in bank.credit and "CC0" in bank.credit
    assert not list(study.folder.glob(".*")) and "Some of the examples" in owner.get(page).text


def test_a_cancelled_evaluation_keeps_nothing_and_can_be_tried_again(tmp_path, monkeypatch):
    study = make_study(tmp_path, images=2, **SMALL)
    owner, page = staff(study, "owner"), at("detector", study)
    owner.post(page, {"task": "evaluate", "model": "starter", "labels": "(truth)"})
    job, keep = study.jobs.get(), workspace.adaptation_keep
    with monkeypatch.context() as patch:
        patch.setattr(workspace, "adaptation_keep", lambda **k: (job_cancel(job=job), keep(**k)))
        run_job(job.pk)
    assert not study.adaptations.exists() and "Cancelled" in owner.get(page).text

    owner.post(at("retry_job", study, job.pk))
    run_open_jobs()
    report = study.adaptations.get().report
    assert report["scored"] == {"cases": ["case-field-1", "case-field-2"], "cells": 2}
    assert [level["tp"] + level["fn"] for level in report["models"][0]["levels"]] == [2] * 5
    assert "F1 at medium" in owner.get(page).text


def test_the_readers_majority_labels_a_bank(tmp_path):
    study, lone = make_study(tmp_path, images=1), (100, 100)
    for marks in ([DOT, lone], [DOT], [DOT], []):
        read_current(bring_to(make_reader(study)), marks)
    owner, page = staff(study, "owner"), at("detector", study)
    owner.post(page, {"task": "bank", "model": "starter", "labels": "stage-1", "credit": "Us"})
    run_open_jobs()
    made = study.adaptations.get()
    labels = sorted(example.label for example in load_bank(made.bank_folder).examples)
    assert labels == ["Mitosis", "Not mitosis"] and made.readers.count() == 4
