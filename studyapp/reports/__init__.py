"""Words, figures and tables, from the results of an analysis. See docs/analysis.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from studyapp.reports.csv_tables import data_tables
    from studyapp.reports.document import build_document
    from studyapp.reports.folder import write_results

__all__ = ["build_document", "data_tables", "write_results"]
_MODULES = {"build_document": "document", "data_tables": "csv_tables", "write_results": "folder"}


def __getattr__(name: str) -> Any:
    """Loads these when they are asked for, so that one module of the package does not load all."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
