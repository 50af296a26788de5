"""What every engine offers, and an engine without a connection, which can only name tables."""

from __future__ import annotations

import re
import threading
import uuid
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Protocol, Self

from sqlmetrics.engines.bound_tables import as_query
from sqlmetrics.errors import Error
from sqlmetrics.files.options import url_of
from sqlmetrics.files.scan import Scan
from sqlmetrics.files.suffixes import format_of
from sqlmetrics.rendering.expressions import Sql
from sqlmetrics.rendering.templates import PREFIX, macros

if TYPE_CHECKING:
    import polars as pl

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+)')
# What DuckDB, PostgreSQL, Spark and BigQuery add after a message, and what they and Snowflake put just before a guard's
_TRAILER = re.compile(
    r"\n+(?:LINE \d|Stack Trace|JVM stacktrace|== SQL|\tat |Location: )| SQLSTATE: |; line \d+ pos |; reason: "
)
_GUARD = re.compile(rf"""(?:^|: "?|\] |^\d+ |value '){PREFIX}(.*\.)""", re.DOTALL)
_LOCKS: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def fresh_name() -> str:
    return f"sqlmetrics_{uuid.uuid4().hex}"


class Table(Protocol):
    @property
    def columns(self) -> list[str] | None:
        """Its column names, if they can be known."""

    def read(
        self,
        columns: Sequence[str],
        *,
        categories: Collection[str] = (),
        carried: Collection[str] = (),
        verbatim: bool = False,
        like: Mapping[str, str] | None = None,
    ) -> Scan:
        """SQL for a relation that has at least these columns. The `carried` ones are only passed on."""


@dataclass(frozen=True)
class SqlTable:
    """A table that the engine already has."""

    relation: str
    columns: list[str] | None
    given: str | None = field(default=None, kw_only=True)
    folded: Scan | None = field(default=None, kw_only=True)  # with the copies of lower-case columns on Snowflake
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict, kw_only=True)
    zones: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    def read(
        self,
        columns: Sequence[str],
        *,
        categories: Collection[str] = (),
        carried: Collection[str] = (),
        verbatim: bool = False,
        like: Mapping[str, str] | None = None,
    ) -> Scan:
        if self.folded and not verbatim:
            return self.folded
        return Scan(self.relation, self.relation, self.orders, self.zones, nominal=set(self.orders), given=self.given)


class Engine:
    """Whatever an engine creates for a call is removed when its `with` block ends."""

    connected = False
    given: Any = None  # the caller's connection, before any driver wraps it

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.macros = macros(dialect)
        self.cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def check_dialect(self, dialect: str | None) -> None:
        if dialect is not None and macros(dialect).engine() != self.macros.engine():
            raise Error(
                f"this source is read by {self.dialect}. "
                f"For {dialect}, give the name of a table there and no connection."
            )

    def take_turns(self, con: object) -> None:
        """Keep other threads' calls off a connection until this one is done."""
        self.cleanup.enter_context(_LOCKS.setdefault(con, threading.RLock()))

    def open(self, source: Any, role: str) -> Table:
        """A table by its name, a query marked by `sql`, or another library's table on this connection."""
        source = as_query(source, self.given, role)
        if isinstance(source, Sql):
            relation = f"({source.sql.strip().rstrip(';')}\n) AS {role}_query"
        elif isinstance(source, str) and (url_of(source) or ("/" in source and format_of(PurePath(source)))):
            raise Error(f"{role} is a file, which {self.dialect} cannot read. Give a table name, or no connection.")
        elif isinstance(source, str) and source.strip("."):
            parts = (a.replace('""', '"') or b.replace("``", "`") or c for a, b, c in _NAME_PART.findall(source))
            relation = ".".join(self.macros.quote(part) for part in parts)
        else:
            raise Error(
                f"{role} is {type(source).__name__}, which {self.dialect} cannot read. "
                "Give a table name or sm.sql(query)."
            )
        if not self.connected:
            return SqlTable(relation, None)
        given, relation = relation, self.as_in_session(relation)
        stored = list(types := self.describe(f"SELECT * FROM {relation}"))
        if not self.macros.engine()["folds_upper"]:
            return SqlTable(relation, stored, given=given, orders=self.orders(types), zones=self.zones(types))
        copied = self.macros.copied_names(stored)
        folded = self.macros.with_copies(relation, copied)
        return SqlTable(relation, self.plain_names(stored), folded=Scan(folded, folded, copied=copied, given=given))

    def as_in_session(self, relation: str) -> str:
        """A table with the rows that the user sees, whatever the settings of the query around it."""
        return relation

    def plain_names(self, stored: Collection[str]) -> list[str]:
        """Columns as users call them: in lower case, where the engine keeps a plain name in upper case."""
        if not self.macros.engine()["folds_upper"]:
            return list(stored)
        quote = self.macros.quote
        return [n.lower() if quote(n.lower()) == quote(n) and n.lower() not in stored else n for n in stored]

    def orders(self, types: Mapping[str, str]) -> dict[str, list[str]]:
        """The values of each column whose type lists them in order."""
        return {}

    def zones(self, types: Mapping[str, str]) -> dict[str, str]:
        """The time zone of each column whose type names one."""
        return {}

    def same_name(self, name: str, column: str) -> bool:
        """Whether a quoted `name` finds `column`."""
        return name.encode().lower() == column.encode().lower()

    def prepare(self, relation: str, expressions: Sequence[str]) -> bool:
        """Ready the user's SQL for use, and say whether two reads of it could give different rows."""
        return False

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Meanwhile, a table that is read need not keep the order of its rows."""
        yield

    def errors_abort_transaction(self) -> bool:
        return False

    def progress(self) -> float | None:
        """How far the running query has come, in percent, if the engine says."""
        return None

    def types(self, query: str) -> list[str]:
        return list(self.describe(query).values())

    def describe(self, query: str) -> dict[str, str]:
        """The names and types of a query's columns."""
        raise Error(f"there is no connection to {self.dialect}.")

    def fetch(self, query: str) -> pl.DataFrame:
        raise Error(f"there is no connection to {self.dialect}.")

    def fetch_summary(self, query: str) -> pl.DataFrame:
        """`fetch`, for a long query with a short result."""
        return self.fetch(query)

    def keep(self, query: str) -> str:
        """SQL for a FROM clause with a query's rows, which will be read several times."""
        return f"({query}\n) AS kept"

    def batches(self, query: str, size: int) -> Iterator[pl.DataFrame]:
        """`fetch`, for a long result: at least one frame, each of at most `size` rows."""
        frame = self.fetch(query)
        yield from frame.iter_slices(size) if frame.height else [frame]

    def explain(self, message: str) -> Error:
        """One of our guards' messages without the engine's wrapping, or else the engine's own without the query."""
        message = _TRAILER.split(message)[0].strip()
        guard = _GUARD.search(message)
        return Error(guard[1] if guard else message)
