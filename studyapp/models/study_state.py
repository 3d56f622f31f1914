"""A study's kind and phase. `Study` derives both from its columns, and says what each allows."""

from enum import StrEnum


class StudyKind(StrEnum):
    # Set up here, and read here as whole images.
    STANDARD = "standard"
    # A throwaway copy in which an owner tries a study as a reader. It is listed nowhere.
    PREVIEW = "preview"
    # Its readers get queues of single cells from a trained team.
    ROUTED = "routed"
    # Read with another tool: it has tables and perhaps pixels, but no readers or events here.
    IMPORTED = "imported"
    # An import that is unfinished, or has failed. It holds only its job, and is listed nowhere.
    ARRIVING = "arriving"


class Phase(StrEnum):
    # It can be edited, and nobody can enrol.
    DRAFT = "draft"
    # Nobody has enrolled yet, so it can go back to being a draft.
    LAUNCHED = "launched"
    # The first consent has frozen its protocol.
    RUNNING = "running"
    # Nobody reads any more.
    CLOSED = "closed"
    # Its data cannot change.
    LOCKED = "locked"
