from tests.hosting.entering import any_database  # noqa: F401
