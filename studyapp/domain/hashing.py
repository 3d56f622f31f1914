"""One hash for plain data. Exports and model folders store it, so its bytes must never change."""

import hashlib
import json


def json_hash(value: object) -> str:
    """The SHA-256 of the value as JSON with sorted keys. A time or a UUID counts as its text."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
