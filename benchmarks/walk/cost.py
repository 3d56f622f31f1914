"""What one request or command cost."""

from typing import NamedTuple

PAGE, DOWNLOAD, FORM, COMMAND = KINDS = "Page", "Download", "Form", "Command"


class Cost(NamedTuple):
    kind: str
    cpu_seconds: float
    # By how much a request raised the process, or a command's peak.
    mb: float
    queries: int
    # Empty if it did its work. Otherwise STOPPED, or a status that says why not.
    fault: str = ""


STOPPED = "stopped"
