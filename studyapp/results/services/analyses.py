"""Analysing a study for its dashboard: with the code and the export that a reviewer gets."""

import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from studyapp.analysis.data import StudyData
from studyapp.analysis.method import Method
from studyapp.analysis.results import analyze
from studyapp.disk import flush_folder
from studyapp.exports.services.study_export import study_export
from studyapp.formats.study.by_image import StudyByImage
from studyapp.formats.study_data import read_study_data
from studyapp.jobs.services.jobs import job_count, job_enqueue, job_last_step
from studyapp.models import Analysis, Job, Study
from studyapp.reports import write_results
from studyapp.results.selectors.analyses import data_version, job_options, study_pictures
from studyapp.results.selectors.excerpts import by_image_folder, outlined
from studyapp.studies.services.study_files import folder_for

# How the progress bar is shared between the numbers and the figures.
_NUMBERS, _WHOLE = 50, 100


def analysis_request(*, study: Study, method: Method, truth_version: int = 0) -> Job:
    options = job_options(method, truth_version)
    return job_enqueue(study=study, kind=Job.Kind.ANALYSE, options=options)


def analysis_run(*, job: Job, now: datetime) -> None:
    study = job.study
    analysis = Analysis(
        study=study, data_version=data_version(study), data_as_of=now, **job.options
    )
    settings = job_options(Method(analysis.method, analysis.seed), analysis.truth_version)
    assert job.lease is not None
    analysis.folder_name = job.lease
    _remove_strays(study)

    def numbers(step: str, done: int, total: int) -> None:
        job_count(job=job, done=_NUMBERS * done // total, total=_WHOLE)

    def figures(step: str, done: int, total: int) -> None:
        job_count(job=job, done=_NUMBERS + (_WHOLE - _NUMBERS - 1) * done // total, total=_WHOLE)

    with folder_for(analysis):
        study_export(
            study=study, out=analysis.data_folder, now=now, truth_version=analysis.truth_version
        )
        data = exported_data(study, analysis.data_folder)
        results = analyze(data, method=analysis.method, seed=analysis.seed, progress=numbers)
        write_results(
            results, analysis.results_folder, pixel_files=study_pictures(study), progress=figures
        )
        _write_by_image(analysis, data)
        flush_folder(analysis.folder)
        with job_last_step(job=job):
            study.analyses.filter(**settings).delete()
            analysis.save()
    _remove_strays(study)


def _write_by_image(analysis: Analysis, data: StudyData) -> None:
    StudyByImage.write(by_image_folder(analysis), data, *outlined(data))


def exported_data(study: Study, folder: Path) -> StudyData:
    """Reads the study's export for its report."""
    data = read_study_data(folder, stored=True)
    # The facts for the paper may have been written since the tables were locked or imported.
    return replace(data, settings=replace(data.settings, about=study.protocol.about))


def _remove_strays(study: Study) -> None:
    """Replaced analyses, and what dead workers left. One in the making has its lease's name."""
    # Read in the order in which a folder comes to be, so that a new one is never missed.
    folders = list((study.folder / "analyses").glob("*"))
    kept = [*study.jobs.values_list("lease", flat=True)]
    kept += study.analyses.values_list("folder_name", flat=True)
    for folder in folders:
        if folder.name not in map(str, kept):
            shutil.rmtree(folder, ignore_errors=True)
