"""Teams trained on a study's labels, and the cells that they route."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.db import models

from studyapp.models.append_only import AppendOnlyQuerySet, refuse_change
from studyapp.models.json_text import JsonText
from studyapp.models.reader import Reader
from studyapp.models.revised import Revised, RevisedQuerySet, revision_index
from studyapp.models.study import Image, Study


class TeamVersion(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="team_versions")
    number = models.PositiveIntegerField()
    folder_name = models.UUIDField(default=uuid.uuid4)
    made_at = models.DateTimeField()
    # `TrainingLabels.digest` and `TrainingLabels.size` of the labels that it learnt from.
    digest = models.CharField(max_length=64)
    size = models.PositiveIntegerField()
    # The readers' ids, in the order of the allocator's experts.
    members = JsonText()
    # All that it learnt from, in this study and its routed stages.
    readers = models.ManyToManyField(Reader, related_name="team_versions")
    images = models.ManyToManyField(Image, related_name="+")
    # Each case's fold. Later versions keep them, so that two can be compared without a leak.
    folds = JsonText()
    report = JsonText()
    # It was no worse than the version on offer when it was made.
    accepted = models.BooleanField()
    # Set when a reader whom it learnt from is erased. Its files and report are gone.
    erased_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="team_number_once")]

    def __str__(self) -> str:
        return f"Team of {self.study}, version {self.number}"

    @property
    def folder(self) -> Path:
        return self.study.folder / "team" / str(self.folder_name)

    def example_path(self, instance: int) -> Path:
        return self.folder / f"example-{instance}.jpg"


class RoutedStage(models.Model):
    study = models.OneToOneField(Study, models.CASCADE, related_name="routed_stage")
    version = models.ForeignKey(TeamVersion, models.PROTECT, related_name="stages")
    # The most reads a cell, on average. Null if the team gives each cell to one member.
    budget = models.FloatField(null=True, blank=True)
    # How it asks and decides, for the readers of its queues in their order. The stage has its own
    # copy, and so outlives its version.
    policy = JsonText(default=dict, blank=True)
    # Only release 0.1.0 set these: readers' least share, and the chance under which they vote.
    least_share = models.FloatField(default=0)
    vote_below = models.FloatField(null=True, blank=True)
    idle_days = models.PositiveSmallIntegerField()
    # When the cells were found and first shared out.
    routed_at = models.DateTimeField(null=True, blank=True)
    # A hash of its queues and images when the upkeep last went through all its cells.
    shared_out_on = models.CharField(max_length=64, blank=True, default="")

    def __str__(self) -> str:
        return f"Routed stage {self.study}"


class Queue(models.Model):
    """A reader's place in a routed stage."""

    reader = models.OneToOneField(Reader, models.CASCADE, related_name="queue")
    # The most cells that they have waiting and decided, together.
    capacity = models.PositiveIntegerField()
    # Set by an owner.
    absent = models.BooleanField(default=False)
    # They let their cells wait too long. It ends when they open the queue.
    idle = models.BooleanField(default=False)
    # Their answers do not count. It follows the reader's exclusion until the study closes.
    excluded = models.BooleanField(default=False)
    active_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Queue of {self.reader}"


class RoutedCell(models.Model):
    image = models.ForeignKey(Image, models.CASCADE, related_name="routed_cells")
    number = models.PositiveIntegerField()
    x = models.FloatField()
    y = models.FloatField()
    detector_score = models.FloatField()
    # The probability that it is the target, according to the team's classifier.
    probability = models.FloatField()
    # The probabilities of being right on this cell: the classifier's, and each reader's by code.
    classifier_chance = models.FloatField()
    reader_chances = JsonText()
    # All that the stage's policy knows of it.
    scores = JsonText(default=list, blank=True)
    # A `teams.routing_rules.Route`.
    route = models.CharField(max_length=10)

    # Only a cell from `cells_with_asks` has it.
    every_ask: "list[Ask]"

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["image", "number"], name="routed_cell_once")]

    def __str__(self) -> str:
        return f"{self.image} cell {self.number}"


class AskQuerySet(RevisedQuerySet["Ask"]):
    def bulk_create(self, objs: Iterable["Ask"], *args: Any, **options: Any) -> list["Ask"]:
        """Unlike readings, asks are added to a holder who has some."""
        asks = list(objs)
        others = Ask.objects.filter(reader__in={ask.reader_id for ask in asks}, revision__gt=0)
        last = others.aggregate(last=models.Max("revision"))["last"] or 0
        for ask in asks:
            ask.revision = last + 1
        if fields := options.get("update_fields"):
            options["update_fields"] = [*fields, "revision"]
        return super().bulk_create(asks, *args, **options)


class Ask(Revised):
    """One cell put to one reader."""

    class Why(models.TextChoices):
        FIRST = "first", "was asked first"
        FURTHER = "further", "was asked next"
        BEST = "best", "had the best chance"
        NEXT = "next", "had the best chance of those with room"
        SHARE = "share", "got it to fill the readers' set share"
        VOTE = "vote", "was asked to vote on a doubtful cell"
        MOVED = "moved", "took it over from a reader who was away"

    class Gone(models.TextChoices):
        ABSENT = "absent", "was marked absent"
        IDLE = "idle", "left it waiting too long"
        LEFT = "left", "withdrew or was excluded"
        CAPACITY = "capacity", "had their capacity lowered"
        BUDGET = "budget", "the budget of reads ran out"
        NEEDLESS = "needless", "was no longer needed"

    # All that the browser knows it by. Queues are in its order, which says nothing of the cell.
    token = models.UUIDField(default=uuid.uuid4, unique=True)
    cell = models.ForeignKey(RoutedCell, models.CASCADE, related_name="asks")
    reader = models.ForeignKey(Reader, models.PROTECT, related_name="asks")
    why = models.CharField(max_length=10, choices=Why)
    asked_at = models.DateTimeField()
    # Why it was taken back; empty while it stands.
    gone = models.CharField(max_length=10, choices=Gone, blank=True)

    # Derived from the decisions: the newest one, unless that is an undo.
    answer = models.BooleanField(null=True, blank=True)
    answered_at = models.DateTimeField(null=True, blank=True)

    HOLDER = "reader_id"
    objects = AskQuerySet.as_manager()

    class Meta:
        indexes = [revision_index("reader", "ask_revisions")]
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["cell", "reader"], name="one_vote_a_reader")]

    def __str__(self) -> str:
        return f"{self.cell} for {self.reader}"

    @property
    def is_open(self) -> bool:
        return self.answer is None and not self.gone


class Decision(models.Model):
    """One key press. These are the record of a routed stage."""

    ask = models.ForeignKey(Ask, models.PROTECT, related_name="decisions", db_index=False)
    load = models.PositiveIntegerField()
    seq = models.PositiveIntegerField()
    # Null undoes the one before.
    answer = models.BooleanField(null=True, blank=True)
    # For how long the cell had been in sight.
    seconds = models.FloatField()
    server_time = models.DateTimeField()
    # It arrived once the study had closed, and changes no count.
    after_close = models.BooleanField(default=False)

    objects = AppendOnlyQuerySet.as_manager()
    save = delete = refuse_change

    class Meta:
        constraints = [models.UniqueConstraint(fields=["ask", "load", "seq"], name="decision_once")]

    def __str__(self) -> str:
        return f"Decision {self.load}/{self.seq}"
