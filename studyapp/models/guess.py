from django.db import models


class Guess(models.Model):
    """One attempt that counts against a limit. It holds keyed hashes: no address, no secret."""

    counter = models.CharField(max_length=64)
    tried = models.CharField(max_length=64, blank=True)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["counter", "expires_at"])]

    def __str__(self) -> str:
        return f"Counts until {self.expires_at}"
