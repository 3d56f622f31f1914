"""The table of job kinds: which function does each, and what it needs."""

from typing import NamedTuple

from studyapp.models import Job

# A job that has run for so long keeps no short one waiting any more.
LONG_SECONDS = 20


class JobKind(NamedTuple):
    # Named and not imported, as only a worker may load PyTorch.
    function: str
    # "gpu" for all that needs PyTorch, whether or not there is a GPU.
    queue: str = "cpu"
    # Such a job holds up the data lock, and cannot be retried after it.
    writes_data: bool = False
    # Long from the start. Any other kind has to prove so.
    long: bool = False


KINDS: dict[str, JobKind] = {
    Job.Kind.ADD_SLIDE: JobKind("studyapp.setup.tasks.add_slide.run", long=True),
    Job.Kind.ANALYSE: JobKind("studyapp.results.tasks.analyse.run"),
    Job.Kind.BANK: JobKind("studyapp.adapting.tasks.banks.from_labels", "gpu"),
    Job.Kind.BASELINES: JobKind("studyapp.routing.tasks.baselines.run", "gpu", long=True),
    Job.Kind.CALIBRATE: JobKind("studyapp.adapting.tasks.models.calibrate", "gpu"),
    Job.Kind.CUT_REGIONS: JobKind("studyapp.setup.tasks.cut_regions.run"),
    Job.Kind.DEMO_BANK: JobKind("studyapp.adapting.tasks.demo_bank.run", "gpu", writes_data=True),
    Job.Kind.DEMO_CASES: JobKind("studyapp.site.tasks.draw_new_cases"),
    Job.Kind.DEMO_READERS: JobKind("studyapp.site.tasks.simulate_readers", writes_data=True),
    Job.Kind.DETECT: JobKind("studyapp.ai.tasks.run", "gpu", writes_data=True),
    Job.Kind.EVALUATE: JobKind("studyapp.adapting.tasks.models.evaluate", "gpu"),
    Job.Kind.FINE_TUNE: JobKind("studyapp.adapting.tasks.models.fine_tune", "gpu", long=True),
    Job.Kind.GRADES: JobKind("studyapp.exports.tasks.set_grades"),
    Job.Kind.HOT_SPOTS: JobKind("studyapp.setup.tasks.hot_spots.run", "gpu", long=True),
    Job.Kind.IMPORT: JobKind("studyapp.exports.tasks.import_upload"),
    Job.Kind.LOCK: JobKind("studyapp.governance.tasks.run"),
    Job.Kind.POWER: JobKind("studyapp.results.tasks.sample_size.run"),
    Job.Kind.PREPARE: JobKind("studyapp.setup.tasks.prepare.run", writes_data=True),
    Job.Kind.PUBLIC_BANK: JobKind(
        "studyapp.adapting.tasks.banks.from_public_cells", "gpu", long=True
    ),
    Job.Kind.RETRAIN: JobKind("studyapp.routing.tasks.retrain.run", "gpu"),
    Job.Kind.ROUTE: JobKind("studyapp.routing.tasks.route.run", "gpu", writes_data=True),
    Job.Kind.SIMULATE: JobKind("studyapp.reading.tasks.run", writes_data=True),
}
JOBS_THAT_WRITE_DATA = [name for name, kind in KINDS.items() if kind.writes_data]
