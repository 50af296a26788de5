"""What DB-API leaves to each driver: its names for types, its messages, and how to query without a trace."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlmetrics.errors import Error
from sqlmetrics.rendering.templates import macros

_REDSHIFT_VERSION = 80002  # to a PostgreSQL driver, it says that it is PostgreSQL 8.0.2


def refuse_redshift() -> None:
    macros("redshift")  # its dialect is the refusal


class Driver:
    """A driver that names types in SQL, on an engine where a failed query leaves a transaction as it was."""

    dialect: str
    ignores_case = True
    describes = False  # whether DESCRIBE QUERY tells more than a cursor does

    @contextlib.contextmanager
    def executed(self, con: Any, query: str) -> Iterator[Any]:
        """A cursor with the query's result."""
        with contextlib.closing(con.cursor()) as cursor:
            cursor.execute(query)
            yield cursor

    def type_of(self, column: Sequence[Any]) -> str:
        """The SQL type of an entry of `cursor.description`."""
        return str(column[1]).lower()

    def message(self, error: Any) -> str:
        return str(error)


class Psycopg2(Driver):
    """Every query runs in a savepoint, or in a transaction of its own, which is rolled back."""

    dialect = "postgres"
    ignores_case = False

    _IDLE = 0

    def _cursor(self, con: Any) -> Any:
        """One that gives tuples, whatever the connection's own cursors give."""
        from psycopg2.extensions import cursor

        return con.cursor(cursor_factory=cursor)

    @contextlib.contextmanager
    def executed(self, con: Any, query: str) -> Iterator[Any]:
        if con.info.server_version == _REDSHIFT_VERSION:
            refuse_redshift()
        with self._cursor(con) as cursor, contextlib.ExitStack() as undo:
            if con.info.transaction_status == self._IDLE:
                undo.callback(self._roll_back, con, cursor)
                if con.autocommit:
                    cursor.execute("BEGIN")
            else:
                cursor.execute("SAVEPOINT sqlmetrics")
                undo.callback(cursor.execute, "ROLLBACK TO sqlmetrics; RELEASE sqlmetrics")
            cursor.execute(macros(self.dialect).settings())
            cursor.execute(query)
            yield cursor

    def _roll_back(self, con: Any, cursor: Any) -> None:
        if con.closed:
            return
        con.rollback()
        if con.info.transaction_status != self._IDLE:  # psycopg2 ends only a transaction that it began
            cursor.execute("ROLLBACK")

    def type_of(self, column: Sequence[Any]) -> str:
        return POSTGRES_TYPES.get(column[1], "other")

    def message(self, error: Any) -> str:
        return str(getattr(getattr(error, "diag", None), "message_primary", None) or error)


class Psycopg(Psycopg2):
    def _cursor(self, con: Any) -> Any:
        """A client-side cursor also prepares no statement, which would stay in the session."""
        import psycopg

        return psycopg.ClientCursor(con, row_factory=psycopg.rows.tuple_row)


class Trino(Driver):
    dialect = "trino"

    @contextlib.contextmanager
    def executed(self, con: Any, query: str) -> Iterator[Any]:
        if con.transaction is not None:
            raise Error(
                "this Trino connection is in a transaction, which a failed query would abort. "
                "Commit it first, or give another connection."
            )
        try:
            with contextlib.closing(con.cursor(legacy_primitive_types=False)) as cursor:
                cursor.execute(query)
                yield cursor
        finally:
            if con.transaction is not None:  # begun by the cursor, at an isolation level other than autocommit
                con.rollback()

    def message(self, error: Any) -> str:
        return str(getattr(error, "message", error))


class Snowflake(Driver):
    dialect = "snowflake"
    ignores_case = False

    def type_of(self, column: Sequence[Any]) -> str:
        _, code, _, _, precision, scale, _ = column
        return f"decimal({precision},{scale})" if code == 0 and scale else _SNOWFLAKE_TYPES.get(code, "other")

    def message(self, error: Any) -> str:
        return str(getattr(error, "raw_msg", None) or error)


class BigQuery(Driver):
    dialect = "bigquery"

    def executed(self, con: Any, query: str) -> Any:
        return super().executed(con, query.replace("%", "%%"))  # the driver halves them, also without parameters

    def type_of(self, column: Sequence[Any]) -> str:
        return _BIGQUERY_TYPES.get(column[1]) or super().type_of(column)


class Databricks(Driver):
    dialect = "databricks"
    describes = True  # a cursor calls both kinds of timestamp by one name


POSTGRES_TYPES = {  # by their fixed OIDs in pg_type
    16: "boolean",
    20: "bigint",
    21: "smallint",
    23: "integer",
    25: "text",
    700: "real",
    701: "double precision",
    1042: "char",
    1043: "varchar",
    1082: "date",
    1114: "timestamp",
    1184: "timestamp with time zone",
    1186: "interval",
    1700: "numeric",
}
_SNOWFLAKE_TYPES = {
    0: "bigint",
    1: "double",
    2: "varchar",
    3: "date",
    4: "timestamp",
    6: "timestamp with time zone",
    7: "timestamp with time zone",
    8: "timestamp",
    13: "boolean",
}
_BIGQUERY_TYPES = {
    "INTEGER": "bigint",
    "FLOAT": "double",
    "TIMESTAMP": "timestamp with time zone",
}

# By the module and name of the connection's class
DRIVERS = {
    ("psycopg", "Connection"): Psycopg(),
    ("psycopg2.extensions", "connection"): Psycopg2(),
    ("trino.dbapi", "Connection"): Trino(),
    ("snowflake.connector", "SnowflakeConnection"): Snowflake(),
    ("google.cloud.bigquery.dbapi", "Connection"): BigQuery(),
    ("databricks.sql.client", "Connection"): Databricks(),
}
