"""Errors whose message is written for the person who can put them right."""

from pathlib import Path


class InputError(Exception):
    """A file or value is unusable. The message names where, why and the fix."""


class Refused(Exception):
    """The request is well formed, but the study's rules do not allow it now."""


def cannot_open(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path}: the file cannot be opened ({error.strerror}). Check its name and folder."
    )
