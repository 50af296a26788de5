"""Other libraries' tables that stand for a query on a connection: Spark's, Snowpark's and Ibis's. They run there."""

import sys
from typing import Any

from sqlmetrics.engines.objects import is_instance
from sqlmetrics.errors import Error
from sqlmetrics.rendering.expressions import sql

# The attribute in which each Ibis backend keeps its connection
_IBIS_CONNECTIONS = {
    **dict.fromkeys(["clickhouse", "databricks", "duckdb", "postgres", "snowflake", "trino"], "con"),
    "bigquery": "client",
    "pyspark": "_session",
}
_IBIS_IN_PROCESS = ("datafusion", "duckdb", "polars", "sqlite")  # to read these as Arrow downloads nothing


def connection_of(con: Any, source: Any = None) -> Any:
    """The connection inside `con`, or without `con` the source's own, if it has one."""
    if con is None:
        if is_instance(source, "ibis", "Table"):
            backend = _backend(source)
            return connection_of(backend) if backend.name in _IBIS_CONNECTIONS else None
        if is_instance(source, "snowflake.snowpark", "DataFrame"):
            return connection_of(source.session)
        if any(is_instance(source, m, "DataFrame") for m in ("pyspark.sql", "pyspark.sql.connect.dataframe")):
            return source.sparkSession
    if is_instance(con, "ibis", "BaseBackend") and con.name in _IBIS_CONNECTIONS:
        return getattr(con, _IBIS_CONNECTIONS[con.name])
    return con.connection if is_instance(con, "snowflake.snowpark", "Session") else con


def is_elsewhere(source: Any) -> bool:
    """Whether reading an Ibis table would download it."""
    return is_instance(source, "ibis", "Table") and _backend(source).name not in _IBIS_IN_PROCESS


def as_query(source: Any, con: Any, role: str) -> Any:
    """An Ibis or Snowpark table as SQL for `con`, where it must live. Any other source stays as it is."""
    if is_instance(source, "ibis", "Table"):
        return _from_ibis(source, con, role)
    if is_instance(source, "snowflake.snowpark", "DataFrame"):
        _check_lives_on(source, con, f"{role} is a Snowpark table", download="to_pandas")
        query, *more = source.queries["queries"]
        if more:
            raise Error(f"{role} takes Snowpark several statements to make. Give table.cache_result() in its place.")
        return sql(query)
    return source


def _from_ibis(table: Any, con: Any, role: str) -> Any:
    backend, operations = _backend(table).name, sys.modules["ibis.expr.operations"]
    needs_ibis = table.op().find((operations.InMemoryTable, operations.ScalarUDF))  # it adds them to the connection
    if not is_elsewhere(table) and (needs_ibis or con is None or connection_of(None, table) is not con):
        return table
    if backend not in _IBIS_CONNECTIONS:
        raise Error(
            f"{role} is an Ibis table on {backend}, where sqlmetrics does not run. "
            "To download it, select the columns that the call uses and give table.to_polars()."
        )
    _check_lives_on(table, con, f"{role} is an Ibis table on {backend}", download="to_polars")
    if needs_ibis:
        raise Error(f"{role} uses a memtable or a UDF, which only Ibis can send. Give table.cache() in its place.")
    return sql(table.compile())


def _backend(table: Any) -> Any:
    try:
        return table.get_backend()
    except sys.modules["ibis"].IbisError:
        raise Error("an Ibis table must belong to exactly one connection, as one from con.table(name) does.") from None


def _check_lives_on(table: Any, con: Any, what: str, download: str) -> None:
    if connection_of(None, table) is not con:
        raise Error(
            f"{what}, but this call runs on another connection. Take all its tables from one connection, "
            f"and leave con out. Or download them, with table.{download}()."
        )
