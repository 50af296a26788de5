"""What the public functions share: their argument types, and running or rendering a call."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from sqlmetrics.declarations import METRICS, Kind, Metric, find_metric
from sqlmetrics.engines import engine_for
from sqlmetrics.errors import Error, hiding_passwords
from sqlmetrics.files.options import File
from sqlmetrics.rendering.expressions import Sql

if TYPE_CHECKING:
    import polars as pl

    from sqlmetrics.engines.base import Engine

Source: TypeAlias = Any  # a path, glob or table name; File; sql(query); Polars, pandas, Arrow, DuckDB or Spark data
Connection: TypeAlias = Any  # a connection, a URL or the path of a DuckDB file
Column: TypeAlias = str | Sql
Columns: TypeAlias = Column | Sequence[Column]
Value: TypeAlias = str | float | bool
Values: TypeAlias = Value | Sequence[Value]
Special: TypeAlias = Values | Mapping[str, Values]
Bins: TypeAlias = int | Sequence[float]
FeatureBins: TypeAlias = Bins | Mapping[str, Bins | Sequence[Sequence[str | float]]]
Types: TypeAlias = Mapping[str, str]
Amount: TypeAlias = float | Column
Grades: TypeAlias = Sequence[Value]
Direction: TypeAlias = Literal["bad", "good"]
Directions: TypeAlias = Direction | Sequence[Direction] | Mapping[str, Direction]
Method: TypeAlias = Literal["quantile", "width"]
LabelledMethod: TypeAlias = Literal["quantile", "width", "monotone", "optimal"]


def run(name: str, arguments: Mapping[str, Any], *, portable: bool = False) -> pl.DataFrame:
    from sqlmetrics.calls import Call

    metric = METRICS[name]
    first = arguments[metric.tables[0]]
    # A database of the call's own takes 10 ms to start, and pays when a file is scanned for many features
    warm = "features" not in metric.parameters or not isinstance(first, str | os.PathLike | File | Sql)
    with hiding_passwords(*arguments.values()), engine_for(arguments.get("con"), first, warm=warm) as engine:
        return Call(metric, arguments, engine, portable=portable).run()


def render(
    function: str,
    source: Source,
    *args: Any,
    dialect: str | None = None,
    portable: bool = False,
    con: Connection = None,
    **kwargs: Any,
) -> str:
    """The SQL that a function would run, for an audit file or another engine.

    `dialect` is duckdb (the default), postgres, spark, databricks, snowflake, bigquery, trino, athena or clickhouse.
    With a file, a frame or `con`, columns are checked and their types known. Otherwise, outside DuckDB, list text
    features in `categorical`. With `portable`, DuckDB gets the plan that other engines do, which is easier to follow.

    >>> "FROM" in sm.render("auc", "risk.loans", dialect="snowflake", score="pd", label="bad")
    True
    """
    from sqlmetrics.calls import Call

    metric = find_metric(function)
    try:
        arguments = inspect.signature(metric.function).bind(source, *args, **kwargs).arguments
    except TypeError as error:
        raise Error(f"{function}: {error}.") from None
    with hiding_passwords(con, *arguments.values()), rendering_engine(metric, arguments, con, dialect) as engine:
        engine.check_dialect(dialect)
        return Call(metric, arguments, engine, portable=portable).sql(standalone=True)


def rendering_engine(metric: Metric, arguments: Mapping[str, Any], con: Connection, dialect: str | None) -> Engine:
    """The engine that can describe a call's tables, or one without a connection if they are only names."""
    from sqlmetrics.engines.base import Engine
    from sqlmetrics.engines.duckdb import is_local

    if not metric.has_macro:
        raise Error(f"{metric.name} runs in Python, so it has no single query to show.")
    tables = [arguments.get(name) for name in metric.tables if metric.argument(name).kind is Kind.TABLE]
    if con is None and not any(is_local(table) or not isinstance(table, str | Sql | None) for table in tables):
        return Engine(dialect or "duckdb")
    return engine_for(con, arguments["source"])
