"""Sums over a study's readings, kept so that no page has to go through them all."""

from django.db import models

from studyapp.models.json_text import JsonText
from studyapp.models.study import Study


class KeptSummary(models.Model):
    """Only `studies/selectors/summaries.py` reads it. Deleting one loses nothing but time."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="summaries")
    name = models.CharField(max_length=40)
    # A hash of what it rests on besides the readings.
    basis = models.CharField(max_length=64)
    # Each holder's id and highest revision, when the parts were computed. See `revised.py`.
    revisions = JsonText()
    # Rows of a part's key and its value. Parts may be lacking.
    parts = JsonText()
    # A hash of `basis` and `revisions` if no part is lacking, so that the upkeep can pass it by.
    complete_at = models.CharField(max_length=64, blank=True)

    class Meta:
        verbose_name_plural = "kept summaries"
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="summary_once")]

    def __str__(self) -> str:
        return f"{self.study}: {self.name}"
