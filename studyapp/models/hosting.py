"""What the processes of one installation know of each other."""

from django.db import models


class Heartbeat(models.Model):
    """When some process on a machine last said that it does this duty."""

    class Duty(models.TextChoices):
        CPU = "cpu"
        GPU = "gpu"
        SCHEDULER = "scheduler"

    host = models.CharField(max_length=255)
    duty = models.CharField(max_length=10, choices=Duty)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "duty"], name="one_heartbeat")]

    def __str__(self) -> str:
        return f"{self.duty} on {self.host}"


class KeyFingerprint(models.Model):
    """One row, which ties this database to the data folder that holds its signing key."""

    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.digest
