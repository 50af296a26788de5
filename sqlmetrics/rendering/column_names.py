"""Matching the names in a call to the columns of a table."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlmetrics.errors import Error, near_matches
from sqlmetrics.rendering.expressions import Sql


def as_columns(argument: str, value: object) -> list[str | Sql]:
    """One column or several, as a list."""
    if value is None:
        return []
    items: list[Any] = [value]
    if isinstance(value, Iterable) and not isinstance(value, str):
        with contextlib.suppress(TypeError):  # a column of Ibis or Spark only seems to be one
            items = list(value)
    for item in items:
        if not isinstance(item, str | Sql):
            raise Error(f"{argument} has {item!r:.60}. Give a column name, or an expression as sm.sql(...).")
    return items


def name_of(column: str | Sql) -> str:
    return column.name if isinstance(column, Sql) else column


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_columns(wanted: Mapping[str, str], columns: Sequence[str], table: str) -> dict[str, str]:
    """The column that each wanted name means: itself, or the only one that differs just in case and spacing.

    `wanted` maps a name to the argument that gave it.
    """
    exact = set(columns)
    alike: dict[str, list[str]] = {}
    for column in columns:
        alike.setdefault(_folded(column), []).append(column)
    found = {}
    for name, argument in wanted.items():
        matches = [name] if name in exact else alike.get(_folded(name), [])
        if name not in exact and matches and f"{name}_1" in exact:
            matches = [f"{name}_1"]  # DuckDB's name for a column that differs from an earlier one only in case
        if len(matches) != 1:
            raise Error(f'{argument}: the {table} has no column "{name}". {near_matches(name, columns)}')
        found[name] = matches[0]
    return found


def mentioned(columns: Sequence[str], expressions: Iterable[str]) -> list[str]:
    """Every column that the expressions could refer to."""
    text = " ".join(expressions).casefold().replace('""', '"')
    return [column for column in columns if re.search(rf"(?<!\w){re.escape(column.casefold())}(?!\w)", text)]
