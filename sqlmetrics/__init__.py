"""Exact credit-risk metrics as SQL, computed where the data lives."""

import importlib
from types import ModuleType

from sqlmetrics.api import declare_all
from sqlmetrics.api.running import render
from sqlmetrics.declarations import METRICS
from sqlmetrics.errors import Error
from sqlmetrics.files.options import File
from sqlmetrics.installing import install
from sqlmetrics.rendering.expressions import sql
from sqlmetrics.rendering.outcomes import outcome

__version__ = "0.3.0"
__all__ = ["Error", "File", "install", "outcome", "render", "report", "sql", "to_pmml"]

# Type checkers learn of the declared functions from __init__.pyi
declare_all()
# Any earlier, these would change the order in which the functions are listed
from sqlmetrics.api.reports import report  # noqa: E402
from sqlmetrics.api.scorecards import to_pmml  # noqa: E402

globals().update({name: metric.function for name, metric in METRICS.items()})
__all__ += list(METRICS)


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # Altair is optional, and slow to import
        return importlib.import_module("sqlmetrics.plot")
    raise AttributeError(f"module 'sqlmetrics' has no attribute {name!r}")
