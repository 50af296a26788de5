"""DuckDB: a private one, or the caller's connection, which is left as it was found."""

import contextlib
import functools
import itertools
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import polars as pl

from sqlmetrics.engines.base import Engine, SqlTable, Table, fresh_name
from sqlmetrics.engines.bound_tables import as_query
from sqlmetrics.engines.catalog import is_unsteady, reached
from sqlmetrics.engines.frames import Frame, is_local, to_polars, with_enums
from sqlmetrics.engines.transactions import Mirror, in_transaction, undisturbed
from sqlmetrics.errors import Error
from sqlmetrics.files.finding import looks_like_file
from sqlmetrics.files.lakehouse import refuse_parts_in_sql
from sqlmetrics.files.options import File
from sqlmetrics.files.reader import open_file
from sqlmetrics.files.scan import Scan, literal, quoted
from sqlmetrics.files.suffixes import format_of
from sqlmetrics.rendering.expressions import Sql
from sqlmetrics.rendering.templates import PREFIX

__all__ = ["DuckDB", "is_local"]

Result = TypeVar("Result")
# Up to 2^18 combinations of small integers, such as groups and points, are counted in an array and not hashed
_SESSION = "SET enable_progress_bar_print = false; SET perfect_ht_threshold = 18"
_CLOCK = {"TimeZone": ("UTC", "Etc/UTC"), "Calendar": ("gregorian",)}  # which otherwise follow the machine
_STAGED = fresh_name()
_READ_ERRORS = (duckdb.Error, duckdb.IOException, duckdb.InvalidInputException)


@functools.cache
def _lasting_folder(process: int) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="sqlmetrics-")


def _spill_folder(name: str) -> str:
    """For a database that several calls may share."""
    return os.path.join(_lasting_folder(os.getpid()).name, name)


@functools.cache
def _warm_database(process: int) -> duckdb.DuckDBPyConnection:
    """A database that outlives a call, since starting one takes longer than a small query.

    It remembers nothing about files: DuckDB's caches miss a change that keeps a file's size and time.
    """
    return duckdb.connect(config={"temp_directory": _spill_folder(fresh_name()), "enable_external_file_cache": False})


class DuckDB(Engine):
    """Without `con`, a database of this call's own, or with `warm` a private connection to the warm one."""

    connected = True
    keeps_order = True

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection | None = None,
        *,
        database: str | None = None,
        memory_limit: str | None = None,
        warm: bool = False,
    ) -> None:
        super().__init__("duckdb")
        self._scratch: Path | None = None
        self._files: dict[File, _Opened] = {}
        self._caller = con
        self._shared = con is not None  # whether `self.con` is the caller's
        self._queries: set[str] = set()  # the relations that are the user's own SQL
        self._reading = False
        self._staged = itertools.count()
        self._mirror: Mirror | None = None
        self._has_tables = con is not None or database is not None
        if con is not None:
            self.con = con
            self.take_turns(con)
            return
        try:
            with self.translating():
                con = _warm_database(os.getpid()).cursor() if warm else self._connect(database, memory_limit)
                self.con = self.cleanup.enter_context(con)
                self.con.execute(_SESSION)
        except Error:
            self.cleanup.close()
            raise

    def _connect(self, database: str | None, memory_limit: str | None) -> duckdb.DuckDBPyConnection:
        # A process opens a file once, and only for connections with the same settings
        spill = _spill_folder(uuid.uuid5(uuid.NAMESPACE_URL, os.path.realpath(database)).hex) if database else None
        config: dict[str, Any] = {"temp_directory": spill or str(self.scratch() / "spill")}
        if memory_limit:
            config["memory_limit"] = memory_limit
        if database and format_of(Path(database)):
            raise Error(f'"{database}" is a data file, not a database. Give it as the source.')
        if database and ":" not in database and not os.path.exists(os.path.expanduser(database)):
            raise Error(f'the database file "{database}" does not exist. Give a DuckDB file, a connection or a URL.')
        try:
            con = duckdb.connect(database or ":memory:", bool(database), config)
        except duckdb.ConnectionException:
            raise Error(f'this program already has "{database}" open. Give that connection as con.') from None
        return con.execute("SET parquet_metadata_cache = true")  # one query scans a file many times

    def scratch(self) -> Path:
        if self._scratch is None:
            self._scratch = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sqlmetrics-")))
        return self._scratch

    def stage(self, query: str) -> str:
        """In a private connection, like calls name their tables alike, and so have the same SQL."""
        name = fresh_name() if self._caller is not None else f"{_STAGED}_{next(self._staged)}"
        self._interruptibly(lambda: self.con.execute(f"CREATE TEMP TABLE {name} AS {query}"))
        if self._shared:
            self.cleanup.callback(self.con.execute, f"DROP TABLE {name}")
        return name

    def load(self, data: Any, items: str = "*") -> str:
        name = fresh_name()
        self.con.register(name, data.__arrow_c_stream__())  # for anything but the bare stream, DuckDB needs pyarrow
        try:
            return self.stage(f"SELECT {items} FROM {name}")
        finally:
            self.con.unregister(name)

    def copy(self, relation: duckdb.DuckDBPyRelation) -> str:
        with contextlib.suppress(duckdb.InvalidInputException):  # raised for a relation of another connection
            if not self._mirror:
                name = fresh_name()
                self.con.register(name, relation)
                self.cleanup.callback(self.con.unregister, name)
                with self.translating():
                    return self.stage(f"FROM {name}")
        types = zip(relation.columns, relation.types, strict=True)  # Arrow lacks some, such as ENUM and HUGEINT
        items = ", ".join(f"CAST(#{at} AS {type_}) AS {quoted(name)}" for at, (name, type_) in enumerate(types, 1))
        if in_transaction(relation):
            return undisturbed(lambda: self.load(relation, items))
        return self.load(relation, items)

    def _start_reading(self) -> None:
        """Step aside from an open transaction, and set the clock for the length of the call."""
        if self._reading:
            return
        in_danger, self._reading = self.errors_abort_transaction(), True
        if in_danger:
            caller, self.con, self._shared = self.con, self.cleanup.enter_context(self.con.cursor()), False
            self._mirror = Mirror(caller, self.con, self.copy)
        for name, fitting in _CLOCK.items():
            if (before := self._setting(name)) not in fitting:
                with contextlib.suppress(duckdb.InvalidInputException):  # where the caller has locked its settings
                    self.con.execute(f"SET SESSION {name} = '{fitting[0]}'")
                    self.cleanup.callback(self._restore, name, before)

    def _setting(self, name: str) -> str:
        return str(self.con.execute(f"SELECT current_setting('{name}')").fetchall()[0][0])

    def _restore(self, name: str, value: str) -> None:
        self.con.execute(f"RESET SESSION {name}")
        if self._setting(name) != value:
            self.con.execute(f"SET SESSION {name} = {literal(value)}")

    def open(self, source: Any, role: str) -> Table:
        source = as_query(source, self._caller, role)
        with self.translating():
            self._start_reading()
            if isinstance(source, str) and self._has_tables and self._is_table(source):
                source = quoted(source)
            elif isinstance(source, File | os.PathLike) or (isinstance(source, str) and looks_like_file(source)):
                file = source if isinstance(source, File) else File(source)
                if file not in self._files:
                    self._files[file] = _Opened(open_file(file, self), self)
                return self._files[file]
            elif is_local(source):
                is_query = isinstance(source, duckdb.DuckDBPyRelation) and source.type != "TABLE_RELATION"
                if is_query and in_transaction(source):
                    raise Error(
                        f"{role} is a query on a connection with an open transaction, which an error in it would "
                        "abort. Commit first, or give it as sm.sql(query) with con=."
                    )
                return _Opened(Frame(source, self, role), self)
            if isinstance(source, str) and not self._has_tables:
                raise Error(
                    f'{role}: there is no file "{source}". For a table, also give its connection (con= or --database).'
                )
            if isinstance(source, Sql):
                refuse_parts_in_sql(source.sql)
            relation = Engine("duckdb").open(source, role).read([]).relation
            if self._mirror:
                if not isinstance(source, Sql) and (stored := self._mirror.table(relation)) is not None:
                    return _Opened(Frame(stored, self, role), self, relation)
                self._mirror.show([relation])
            self._queries.add(relation)
            described = self.con.sql(f"SELECT * FROM {relation}")
            return _Stored(relation, described.columns, with_enums(Scan(relation, relation), described))

    def prepare(self, relation: str, expressions: Sequence[str]) -> bool:
        texts = [text for text in expressions if text]
        texts += [query for query in self._queries if query in relation]
        with self.translating():
            if self._mirror:
                self._mirror.show(texts)
            return is_unsteady([*texts, *self.definitions(texts)])

    @contextlib.contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Putting a copy's rows in order is a fifth of the time that it takes. A caller's setting is left alone."""
        if self._caller is not None:
            yield
            return
        self.con.execute("SET SESSION preserve_insertion_order = false")
        self.keeps_order = False
        try:
            yield
        finally:
            self.keeps_order = True
            with self.translating():
                self.con.execute("RESET SESSION preserve_insertion_order")

    def definitions(self, texts: Sequence[str]) -> list[str]:
        """The SQL of the views and macros that these texts could reach."""
        return [entry.definition for entry in reached(self.con, texts)] if self._has_tables and texts else []

    def _is_table(self, name: str) -> bool:
        """Whether the whole text names a table, which then wins over a folder or a dotted path."""
        if name.isidentifier() and not looks_like_file(name):
            return False
        query = """SELECT count(*) FROM information_schema.tables
            WHERE table_name = $1 AND table_schema IN (current_schema(), 'main')"""
        return bool(undisturbed(lambda: (self._caller or self.con).execute(query, [name]).fetchall())[0][0])

    def errors_abort_transaction(self) -> bool:
        with self.translating():
            return self._shared and not self._reading and in_transaction(self.con)

    def progress(self) -> float | None:
        return max(self.con.query_progress(), 0)

    def describe(self, query: str) -> dict[str, str]:
        with self.translating():
            relation = self.con.sql(query)
            return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def fetch(self, query: str) -> pl.DataFrame:
        with self.translating():
            return self._interruptibly(lambda: to_polars(self.con.sql(query)))

    def fetch_summary(self, query: str) -> pl.DataFrame:
        """Through a table where that is allowed, since a relation parses and binds its query twice."""
        with self.translating():
            return self.fetch(query) if self._shared else to_polars(self.con.table(self.stage(query)))

    def keep(self, query: str) -> str:
        with self.translating():
            return self.stage(query)

    def batches(self, query: str, size: int) -> Iterator[pl.DataFrame]:
        """From a table, which spills to disk and leaves the connection free between batches."""
        with self.translating():
            table = self.stage(f"SELECT row_number() OVER () AS sm_place, * FROM ({query}\n)")
        rows = self.fetch(f"SELECT count(*) FROM {table}").item()
        for done in range(0, max(rows, 1), size):
            yield self.fetch(
                f"SELECT * EXCLUDE (sm_place) FROM {table} WHERE sm_place BETWEEN {done + 1} AND {done + size}"
            )

    def _interruptibly(self, work: Callable[[], Result]) -> Result:
        """DuckDB looks for Ctrl-C only between tasks, which can be minutes long. A waiting thread sees it at once."""
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(work)
            try:
                while not running.done():  # Polars' signal handler restarts a wait that has no timeout
                    wait([running], timeout=0.05)
                return running.result()
            finally:
                while not running.done():
                    self.con.interrupt()
                    wait([running], timeout=0.05)

    @contextlib.contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise (KeyboardInterrupt() if str(error) == "Query interrupted" else error) from None
        except (duckdb.Error, pl.exceptions.PolarsError, OSError) as error:
            message = str(error)
            if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                _warm_database.cache_clear()
            if "No space left" in message or "max_temp_directory_size" in message:
                raise Error(
                    "the disk for temporary files is full. "
                    "Free some space, point TMPDIR at a larger disk, or raise the memory limit."
                ) from None
            if isinstance(error, duckdb.OutOfMemoryException):
                raise Error(
                    "DuckDB ran out of memory. Raise its memory limit (--memory-limit, or SET memory_limit), "
                    "or ask for fewer features or groups in one call."
                ) from None
            explained = self.explain(message)
            if self._files and PREFIX not in message and type(error) in _READ_ERRORS:
                names = " or ".join(f'"{file.path}"' for file in self._files)
                raise Error(f"cannot read {names}, which may be damaged: {explained}") from None
            raise explained from None


@dataclass(frozen=True)
class _Stored(SqlTable):
    """A table or query that DuckDB already has."""

    scan: Scan

    def read(self, columns: Sequence[str], **_: Any) -> Scan:
        return self.scan


@dataclass(frozen=True)
class _Opened:
    """A file or frame that is read once for each set of columns, and reports DuckDB's errors as ours."""

    table: Table
    engine: DuckDB
    name: str | None = None  # of the table that this is a copy of
    _scans: dict[object, Scan] = field(default_factory=dict)

    @property
    def columns(self) -> list[str] | None:
        return self.table.columns

    def read(
        self,
        columns: Sequence[str],
        *,
        categories: Collection[str] = (),
        carried: Collection[str] = (),
        verbatim: bool = False,
        like: Mapping[str, str] | None = None,
    ) -> Scan:
        kinds = frozenset((like or {}).items())
        key = (frozenset(columns), frozenset(categories), frozenset(carried), verbatim, kinds, self.engine.keeps_order)
        if key not in self._scans:
            with self.engine.translating():
                scan = self.table.read(columns, categories=categories, carried=carried, verbatim=verbatim, like=like)
            if self.name:
                alias = re.findall(r'"(?:[^"]|"")+"', self.name)[-1]
                scan = replace(scan, relation=f"{scan.relation} AS {alias}", sql=self.name)
            self._scans[key] = scan
        return self._scans[key]
