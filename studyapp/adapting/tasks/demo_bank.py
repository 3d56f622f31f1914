"""Giving the demo's detector a bank of drawn examples. Only workers import this."""

from studyapp.disk import move_into_place
from studyapp.drawing.folder import draw_patch_set
from studyapp.drawing.look import MPP
from studyapp.jobs.services.jobs import job_count, job_step
from studyapp.models import Job
from studyapp.studies.services.study_files import scratch_folder
from studyapp.vision.bank import build_bank
from studyapp.vision.detector import Detector

CREDIT = "Drawn cells, not real tissue."


def run(job: Job) -> None:
    assistant = job.study.assistants.get()
    if assistant.bank_hash or assistant.frozen_at:
        return
    job_count(job=job, done=0, total=2)
    with scratch_folder(job.study) as scratch:
        draw_patch_set(scratch / "patches", seed=1)
        job_count(job=job, done=1, total=2)
        detector = Detector(assistant.model_folder)
        bank = build_bank(detector, [scratch / "patches"], scratch / "bank", credit=CREDIT, mpp=MPP)
        with job_step(job=job):
            assistant.bank_hash, assistant.bank_credit = bank.sha256, CREDIT
            assistant.save(update_fields=["bank_hash", "bank_credit"])
            move_into_place(scratch / "bank", assistant.bank_folder)
