"""Background work. The row is the record; a queue only carries its id."""

from django.db import models

from studyapp.models.json_text import JsonText
from studyapp.models.study import Study


class Job(models.Model):
    class Kind(models.TextChoices):
        DETECT = "detect", "Proposals and evidence cards"
        SIMULATE = "simulate", "Simulated readers"
        ANALYSE = "analyse", "Analysis"
        RETRAIN = "retrain", "Training the team"
        BASELINES = "baselines", "Fitting the paper's baselines"
        ROUTE = "route", "Finding and routing cells"
        HOT_SPOTS = "hot_spots", "Finding hot spots"
        CUT_REGIONS = "cut_regions", "Cutting regions"
        ADD_SLIDE = "add_slide", "Adding the slide"
        PREPARE = "prepare", "Preparing the study"
        POWER = "power", "Planning the study's size"
        EVALUATE = "evaluate", "Evaluating a model"
        CALIBRATE = "calibrate", "Calibrating a model"
        FINE_TUNE = "fine_tune", "Fine-tuning a model"
        BANK = "bank", "Building a bank"
        PUBLIC_BANK = "public_bank", "Building a bank of public cells"
        LOCK = "lock", "Writing the locked tables"
        IMPORT = "import", "Checking and importing"
        GRADES = "grades", "Checking the new grades"
        DEMO_READERS = "demo_readers", "The demo's simulated readers"
        DEMO_BANK = "demo_bank", "Building the demo's bank of examples"
        DEMO_CASES = "demo_cases", "Drawing new cases"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    study = models.ForeignKey(Study, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=20, choices=Kind)
    options = JsonText(default=dict, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    # Whoever holds the lease may write. A worker that stops renewing it loses the job.
    lease = models.UUIDField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    # The host and process id of the latest holder.
    worker = models.CharField(max_length=300, blank=True, default="")
    # Where its networks run, in words for the job panel. Empty for a job that has none.
    device = models.TextField(blank=True, default="")
    # It waits for a worker's place for long jobs, and leaves the other to short ones.
    is_long = models.BooleanField(default=False)
    # The highest `done` of any attempt. Only going past it counts as progress.
    furthest = models.PositiveIntegerField(default=0)
    claims_without_progress = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["study", "kind", "options"],
                condition=models.Q(state__in=["queued", "running"]),
                name="one_open_job_of_a_kind",
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} for {self.study}"

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)
