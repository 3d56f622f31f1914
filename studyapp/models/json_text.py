"""JSON that comes back as it went in, from either database."""

import json
from typing import Any

from django.db import models


class JsonText(models.JSONField):
    """JSON stored as text.

    PostgreSQL's jsonb reorders keys and rewrites numbers, which would move exports and hashes. So
    it is kept as text, and a query cannot look inside it.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return None if value is None else json.dumps(value, allow_nan=False)

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        # Nearly every image's `extra`, of which a page may load thousands.
        return {} if value == "{}" else super().from_db_value(value, expression, connection)

    def get_transform(self, name: str) -> Any:
        return None
