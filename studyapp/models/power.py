"""Plans of a study's size."""

from django.db import models

from studyapp.models.json_text import JsonText
from studyapp.models.study import Study


class PowerPlan(models.Model):
    """A study's newest plan."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="power_plan")
    # The options of the job that made it.
    options = JsonText()
    # A `reports.power.PlanDocument`, and its figure as PNG.
    document = JsonText()
    curve = models.BinaryField()
    made_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Size of {self.study}"
