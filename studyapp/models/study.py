"""A study, its images and the record of changes to it."""

import json
import secrets
import uuid
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models

from studyapp.domain.grading import image_area_mm2
from studyapp.domain.protocol import Protocol
from studyapp.models.json_text import JsonText
from studyapp.models.stored_pixels import StoredPixels
from studyapp.models.study_state import Phase, StudyKind


def new_seed() -> str:
    return secrets.token_hex(16)


@lru_cache(maxsize=32)
def _checked(protocol_json: str) -> Protocol:
    """Parses a protocol. The cache's key is the whole text, so it is never out of date."""
    return Protocol.model_validate(json.loads(protocol_json))


# The studies of that kind, for a query.
ARRIVING = models.Q(imported=True, launched_at=None)


class Study(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    members: "models.ManyToManyField[Any, Any]" = models.ManyToManyField(
        settings.AUTH_USER_MODEL, through="Membership", related_name="studies"
    )
    protocol_data = JsonText()
    # Of the protocol, pixels, consent text and AI at the launch. An amendment leaves it alone.
    protocol_hash = models.CharField(max_length=64)
    seed = models.CharField(max_length=32, default=new_seed)
    folder_name = models.UUIDField(default=uuid.uuid4)
    has_truth = models.BooleanField()
    lossless = models.BooleanField(default=False)
    # Workload and trust are asked after each block. A study that began by asking them once a
    # stage goes on so, or its readers' answers could not be compared.
    asks_after_blocks = models.BooleanField(default=True)
    # Where a demo's images came from; empty for a real study.
    demo_source = models.TextField(blank=True)
    # These three and the times below give its `kind` and its `phase`. Ask those.
    imported = models.BooleanField(default=False)
    routed = models.BooleanField(default=False)
    preview_of = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="previews"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    launched_at = models.DateTimeField(null=True, blank=True)
    frozen_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    locked_at = models.DateTimeField(null=True, blank=True)
    lock_hash = models.CharField(max_length=64, blank=True)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.slug

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        vars(self).pop("protocol", None)
        super().refresh_from_db(*args, **kwargs)

    @cached_property
    def protocol(self) -> Protocol:
        return _checked(json.dumps(self.protocol_data))

    @property
    def kind(self) -> StudyKind:
        if self.imported:
            return StudyKind.IMPORTED if self.launched_at else StudyKind.ARRIVING
        if self.routed:
            return StudyKind.ROUTED
        return StudyKind.PREVIEW if self.preview_of_id else StudyKind.STANDARD

    @property
    def phase(self) -> Phase:
        reached = {
            Phase.LOCKED: self.locked_at,
            Phase.CLOSED: self.closed_at,
            Phase.RUNNING: self.frozen_at,
            Phase.LAUNCHED: self.launched_at,
        }
        return next((phase for phase, since in reached.items() if since), Phase.DRAFT)

    @property
    def is_draft(self) -> bool:
        return self.phase == Phase.DRAFT

    @property
    def is_open(self) -> bool:
        return self.phase in (Phase.LAUNCHED, Phase.RUNNING)

    @property
    def is_closed(self) -> bool:
        return self.phase in (Phase.CLOSED, Phase.LOCKED)

    @property
    def is_locked(self) -> bool:
        return self.phase == Phase.LOCKED

    @property
    def is_rehearsal(self) -> bool:
        """Whether simulated readers have taken it, the demo aside."""
        return not self.demo_source and self.readers.filter(simulated=True).exists()

    @property
    def has_set_up(self) -> bool:
        """Whether its images, truth and AI were set up here."""
        return self.kind in (StudyKind.STANDARD, StudyKind.PREVIEW)

    @property
    def is_launched_here(self) -> bool:
        return not self.is_draft and self.kind != StudyKind.IMPORTED

    @property
    def takes_readers(self) -> bool:
        """Whether real people may still be added."""
        return self.is_open and self.has_set_up and not self.is_rehearsal

    @property
    def can_return_to_draft(self) -> bool:
        return self.phase == Phase.LAUNCHED and self.has_set_up and not self.is_rehearsal

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR, "studies", str(self.folder_name))

    @property
    def imported_tables(self) -> Path:
        return self.folder / "tables"

    @property
    def video_folder(self) -> Path:
        return self.folder / "videos"

    def video_path(self, stage: int) -> Path | None:
        video = self.protocol.stage(stage).video
        return self.video_folder / Path(video).name if video else None


class PresentImages(models.Manager["Image"]):
    def get_queryset(self) -> "models.QuerySet[Image]":
        return super().get_queryset().filter(removed=False)


class Image(StoredPixels):
    study = models.ForeignKey(Study, models.CASCADE, related_name="images")
    position = models.PositiveIntegerField()
    name = models.CharField(max_length=200)
    case = models.CharField(max_length=200)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    mpp = models.FloatField()
    practice = models.BooleanField(default=False)
    # A whole slide, kept as its scanner wrote it. Nothing may load all of it into memory.
    is_slide = models.BooleanField(default=False)
    # A slide's files were last found changed or missing. Nobody is shown it meanwhile.
    damaged = models.BooleanField(default=False)
    # Of a picture's pixels, or of a slide's files.
    pixel_hash = models.CharField(max_length=64, blank=True)
    # Further columns of images.csv, such as the scanner or a region's place on its slide.
    extra = JsonText(default=dict, blank=True)
    # Kept whole, but not shown or scored. In a draft it can be put back.
    withdrawn = models.BooleanField(default=False)
    # Its pixels are gone. The row stays for the versions of the truth and the rounds that name it.
    removed = models.BooleanField(default=False)
    # What `pixel_hash` was until then, by which the image is known if it is added again.
    removed_pixel_hash = models.CharField(max_length=64, blank=True, default="")

    # The first is also what `study.images` and every other relation list.
    objects = PresentImages()
    with_removed = models.Manager()

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(
                fields=["study", "name"], condition=models.Q(removed=False), name="image_name_once"
            ),
            models.UniqueConstraint(fields=["study", "position"], name="image_position_once"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def area_mm2(self) -> float:
        return image_area_mm2(self.width, self.height, self.mpp, self.extra.get("area_mm2"))

    @property
    def has_pixels(self) -> bool:
        """Whether its pixels are here. An imported or a removed image may have none."""
        return bool(self.pixel_hash)

    @property
    def folder(self) -> Path:
        return self.study.folder / "images" / str(self.position)


class ConsentText(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="consent_texts")
    version = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "version"], name="version_once")]

    def __str__(self) -> str:
        return f"{self.study} consent, version {self.version}"


class Amendment(models.Model):
    class Kind(models.TextChoices):
        WITHDRAW_IMAGE = "withdraw_image", "Image withdrawn"
        REVISE_CONSENT = "revise_consent", "Consent revised"
        TITLE = "title"
        CONTACT = "contact"
        INSTRUCTIONS = "instructions"
        WASH_OUT = "wash_out"
        PIXEL_SIZE = "pixel_size"
        COUNT = "count"

    study = models.ForeignKey(Study, models.CASCADE, related_name="amendments")
    kind = models.CharField(max_length=20, choices=Kind)
    subject = models.CharField(max_length=200)
    # Of a corrected setting, its values before and after.
    old = models.TextField(blank=True, default="")
    new = models.TextField(blank=True, default="")
    # What had been done under the old value, and what follows from the new one.
    effect = models.TextField(blank=True, default="")
    reason = models.TextField()
    made_by = models.CharField(max_length=150)
    made_at = models.DateTimeField()
    # The study went back to draft afterwards, so this amends no protocol that a reader has met.
    earlier_launch = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.subject}"
