"""Where queries run. Each engine is imported only when it is used."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from sqlmetrics.engines.bound_tables import connection_of
from sqlmetrics.engines.objects import is_instance
from sqlmetrics.errors import Error

if TYPE_CHECKING:
    from sqlmetrics.engines.base import Engine


def engine_for(con: Any, source: Any = None, *, warm: bool = False, memory_limit: str | None = None) -> Engine:
    """The engine behind `con`. Without one: the source's own connection, else a private DuckDB."""
    con = connection_of(con, source)
    if con is None or is_instance(con, "duckdb", "DuckDBPyConnection") or is_path(con):
        from sqlmetrics.engines.duckdb import DuckDB

        if is_path(con):
            return DuckDB(database=os.fspath(con), memory_limit=memory_limit)
        engine: Engine = DuckDB(con, memory_limit=memory_limit, warm=warm)
    elif memory_limit:
        raise Error("--memory-limit is DuckDB's, and this call runs in another database. Leave it out.")
    elif any(is_instance(con, m, "SparkSession") for m in ("pyspark.sql", "pyspark.sql.connect.session")):
        from sqlmetrics.engines.spark import Spark

        engine = Spark(con)
    else:
        engine = connect(con)
    engine.given = con
    return engine


def is_path(con: Any) -> bool:
    """A driver's `host=... password=...` is none, since a message about a missing file would repeat it."""
    if isinstance(con, str):
        return "://" not in con and not ("password" in con and "=" in con)
    return isinstance(con, os.PathLike)


def connect(con: Any) -> Engine:
    """A warehouse by its URL, or through SQLAlchemy or DB-API. What is opened here closes with the engine."""
    from sqlmetrics.engines.clickhouse import CONNECTIONS, ClickHouse
    from sqlmetrics.engines.connections import dbapi_connection
    from sqlmetrics.engines.dbapi import Warehouse
    from sqlmetrics.engines.drivers import DRIVERS

    with ExitStack() as opened:
        con = dbapi_connection(con, opened)
        if any(is_instance(con, *kind) for kind in CONNECTIONS):
            engine: Engine = ClickHouse(con)
        elif driver := next((driver for kind, driver in DRIVERS.items() if is_instance(con, *kind)), None):
            engine = Warehouse(con, driver)
        else:
            raise Error(
                f"con is a {type(con).__module__}.{type(con).__name__}. Give a DuckDB connection or file, a "
                "SparkSession, a chdb session, a BigQuery or clickhouse-connect Client, or for PostgreSQL, Trino, "
                "Snowflake, BigQuery or Databricks a connection, a SQLAlchemy engine or a URL."
            )
        engine.cleanup.enter_context(opened.pop_all())
        return engine
