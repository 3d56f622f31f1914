"""One reader on one image: the events that are its record, and what is derived from them."""

import uuid

from django.db import models

from studyapp.domain.orientation import View
from studyapp.models.append_only import AppendOnlyQuerySet, refuse_change
from studyapp.models.json_text import JsonText
from studyapp.models.revised import Revised, RevisedQuerySet, revision_index
from studyapp.models.sitting import Sitting
from studyapp.models.study import Image


class Reading(Revised):
    """It is made with its sitting, and its marks and answers change only as it is saved."""

    # All that the browser knows it by. It says nothing of the image, and no other reading has it.
    token = models.UUIDField(default=uuid.uuid4, unique=True)
    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="readings")
    image = models.ForeignKey(Image, models.PROTECT, related_name="+")
    position = models.PositiveIntegerField()
    orientation = models.PositiveSmallIntegerField()
    arm = models.CharField(max_length=40)
    condition = models.CharField(max_length=40)
    # Whether that condition has an AI.
    aided = models.BooleanField(default=False)
    # Its run of readings in one condition, from 1 within the sitting. 0 in practice.
    block = models.PositiveSmallIntegerField(default=0)
    # In lock, then reveal, pass 2 revises pass 1, and shares its position and orientation.
    pass_number = models.PositiveSmallIntegerField("pass", default=1)
    handed_out_at = models.DateTimeField(null=True, blank=True)
    completed_at = models.DateTimeField(null=True, blank=True)

    # Derived from the events on completion.
    unassessable = models.BooleanField(default=False)
    reason = models.TextField(blank=True)
    seconds = models.FloatField(default=0)
    hidden_seconds = models.FloatField(default=0)
    paused_seconds = models.FloatField(default=0)
    ai_shown = models.BooleanField(default=False)
    ai_seconds = models.FloatField(default=0)
    highest_level_shown = models.PositiveSmallIntegerField(null=True, blank=True)
    last_level = models.PositiveSmallIntegerField(null=True, blank=True)
    cards_opened = models.PositiveIntegerField(default=0)
    card_seconds = models.FloatField(default=0)
    # A newer page showed the image without the work that an older one had done on it.
    second_look = models.BooleanField(default=False)
    # The condition's time limit was reached.
    timed_out = models.BooleanField(default=False)
    # The final counting area, as {shape, x, y, width, height} in the unturned image, if it has one.
    area = JsonText(null=True, blank=True)

    HOLDER = "sitting_id"
    UNREVISED = frozenset({"handed_out_at"})
    objects = RevisedQuerySet.as_manager()

    class Meta:
        indexes = [
            revision_index("sitting", "reading_revisions"),
            models.Index(
                fields=["sitting", "position", "pass_number"],
                condition=models.Q(completed_at=None),
                name="readings_next",
            ),
            # For missing.csv.
            models.Index(
                fields=["image"],
                condition=models.Q(completed_at=None) | models.Q(unassessable=True),
                name="readings_missing",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["sitting", "image", "pass_number"], name="reading_once")
        ]

    def __str__(self) -> str:
        return f"{self.sitting}, {self.image}"

    @property
    def view(self) -> View:
        return View(self.image.width, self.image.height, self.orientation)


class Event(models.Model):
    # The unique constraint's index already starts with the reading.
    reading = models.ForeignKey(Reading, models.PROTECT, related_name="events", db_index=False)
    load = models.PositiveIntegerField()
    seq = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    client_ms = models.FloatField()
    server_time = models.DateTimeField()
    data = JsonText(default=dict, blank=True)
    # Set if it came late, after a newer page load or the reading's end: the newest load by then.
    arrived_in_load = models.PositiveIntegerField(null=True, blank=True)
    # It came too late, for another page's answer stood or the study had closed. It is never scored.
    superseded = models.BooleanField(default=False)

    objects = AppendOnlyQuerySet.as_manager()
    # Events are only ever written in bulk.
    save = delete = refuse_change

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reading", "load", "seq"], name="event_once")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.load}/{self.seq}"


class Mark(models.Model):
    """A final mark of a completed reading, in the pixels of the unturned image."""

    reading = models.ForeignKey(Reading, models.CASCADE, related_name="marks")
    x = models.FloatField()
    y = models.FloatField()
    # The number of the visible AI box that it was placed in, if any.
    proposal = models.PositiveIntegerField(null=True, blank=True)
    # From 1, a guess, to 5, certain.
    confidence = models.PositiveSmallIntegerField(null=True, blank=True)
    # "ai" if it was there from the start and the reader let it stand.
    origin = models.CharField(max_length=6, default="reader")
    # Its class, if the target has classes.
    label = models.CharField(max_length=200, blank=True, default="")
    # Outside the reading's counting area, it is kept, but neither counted nor scored.
    inside = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"({self.x:g}, {self.y:g})"


class Answer(models.Model):
    """A final answer of a completed reading. A skipped question has no row."""

    reading = models.ForeignKey(Reading, models.CASCADE, related_name="answers")
    question = models.CharField(max_length=40)
    value = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reading", "question"], name="image_answer_once")
        ]

    def __str__(self) -> str:
        return f"{self.question}: {self.value}"
