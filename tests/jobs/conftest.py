import pytest

from studyapp.models import Job
from studyapp.services import jobs


@pytest.fixture
def job(study):
    return jobs.job_enqueue(study=study, kind=Job.Kind.SIMULATE)


@pytest.fixture
def work_is(monkeypatch):
    return lambda work: monkeypatch.setattr("studyapp.tasks.simulate.run", work)
