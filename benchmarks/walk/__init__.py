"""The benchmark that walks every page, API table and command. See `__main__.py`."""
