"""Adding the metrics to a database, for its SQL clients."""

import os
from typing import Any

from sqlmetrics.engines import engine_for, is_path
from sqlmetrics.engines.objects import is_instance
from sqlmetrics.errors import Error, hiding_passwords


def install(con: Any, *, replace: bool = False, temporary: bool = False) -> None:
    """Add the table macros to a DuckDB database, or the functions to a PostgreSQL one: all, or none if that fails.

    `con` is a connection, a DuckDB file or a PostgreSQL URL. Installing again updates them. A macro or function of
    your own with one of the names is an error, unless `replace` is set. On a read-only DuckDB they are temporary.

    >>> import duckdb
    >>> con = duckdb.connect()
    >>> sm.install(con)
    >>> _ = con.execute("CREATE TABLE t (pd, bad) AS VALUES (0.9, 1), (0.2, 0)")
    >>> con.sql("SELECT auc FROM auc('t', pd, bad)").fetchall()
    [(1.0,)]
    """
    from sqlmetrics.postgres_functions import installing as functions
    from sqlmetrics.table_macros import installing as table_macros

    if is_instance(con, "duckdb", "DuckDBPyConnection"):
        table_macros.install(con, replace=replace, temporary=temporary)
    elif temporary:
        raise Error("temporary macros last as long as a DuckDB connection. Give one, or leave temporary out.")
    elif is_path(con):
        table_macros.install_in_file(os.fspath(con), replace=replace)
    else:
        with hiding_passwords(con), engine_for(con) as engine:
            functions.install(engine, replace=replace)
