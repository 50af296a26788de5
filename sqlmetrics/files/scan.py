"""What the readers need from their caller, what they give back, and how they write SQL text."""

import glob
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

import duckdb
import polars as pl

from sqlmetrics.errors import Error

Item = TypeVar("Item")
T = TypeVar("T")
_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Workspace(Protocol):
    """Where a reader may leave things. The caller clears them away."""

    con: duckdb.DuckDBPyConnection

    def stage(self, query: str) -> str:
        """Store a query's rows in a temporary table and return its name."""

    def scratch(self) -> Path:
        """A temporary folder."""


@dataclass(frozen=True)
class Scan:
    """Two texts for a FROM clause: `relation` is cheap to scan often, `sql` is the one to show."""

    relation: str
    sql: str
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of ordered categories
    zones: Mapping[str, str] = field(default_factory=dict)
    empty: Collection[str] = ()  # columns without a value, which match any type
    nominal: Collection[str] = ()  # columns that are declared to be categories
    copied: Sequence[str] = ()  # columns that the relation also has under their names in upper case
    keeps_empty_text: bool = True  # else empty text and a missing value are the same cell
    given: str | None = None  # a connection's table as the user named it


def declared(scan: Scan, schema: Mapping[str, Any]) -> Scan:
    """With what a Polars schema says."""
    return replace(
        scan,
        orders={name: type_.categories.to_list() for name, type_ in schema.items() if type_ == pl.Enum},
        zones={name: type_.time_zone for name, type_ in schema.items() if getattr(type_, "time_zone", None)},
        nominal={name for name, type_ in schema.items() if type_ in (pl.Enum, pl.Categorical)},
    )


def nothing(like: Mapping[str, str] | None, name: str) -> str:
    """An empty column, of the kind that it has in another table."""
    types = {"text": "VARCHAR", "written": "VARCHAR", "boolean": "BOOLEAN", "date": "DATE", "duration": "INTERVAL"}
    return f"CAST(NULL AS {types.get((like or {}).get(name, ''), 'DOUBLE')})"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return "[" + ", ".join(map(literal, texts)) + "]"


def among(value: str, texts: Iterable[str]) -> str:
    """Not `IN`, which DuckDB turns into a join when the list is long, so that rows lose their order."""
    return f"list_contains({literals(texts)}, {value})"


def path_list(paths: Iterable[Path]) -> str:
    """Paths for a DuckDB reader, which would otherwise take a `*` or `[` in a name for a pattern."""
    return literals(glob.escape(path.as_posix()) for path in paths)


def positions(wanted: Iterable[str], names: Sequence[str], source: object) -> list[int]:
    """Where columns are. As in SQL, letter case does not tell names apart."""
    places: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        places.setdefault(name.lower(), []).append(at)
    found = []
    for name in wanted:
        if not (matches := places.get(name.strip().lower())):
            raise Error(f"{source} has no column {name!r}. Its columns are: {', '.join(filter(None, names))}.")
        if len(matches) > 1:
            raise Error(f"{source} has {len(matches)} columns named {name!r}. Rename all but one.")
        found += matches
    return found


def for_each(work: Callable[[Item], T], items: Sequence[Item], workers: int) -> list[T]:
    """Several at once, where most of the time goes in waiting."""
    if min(workers, len(items)) <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Report a damaged or unreadable file as bad input, without DuckDB's advice about its own options."""
    try:
        yield
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except (duckdb.Error, pl.exceptions.PolarsError, OSError, *_UNPACKING_ERRORS) as error:
        cause = re.split(r"Possible (?:fixes|Solution)|\nLINE \d|Try ", str(error))[0]
        raise Error(f"Cannot read {source}: {' '.join(cause.split())}") from error
