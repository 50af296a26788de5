"""From a URL or a SQLAlchemy object to the driver's own connection. No message repeats a URL or its secrets."""

import contextlib
import importlib
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sqlmetrics.engines.drivers import refuse_redshift
from sqlmetrics.engines.objects import is_instance
from sqlmetrics.errors import Error, needs_extra
from sqlmetrics.passwords import masked

# An @ or / in a password would make a parser take part of it for the host, which its messages quote
_URL = re.compile(
    r"""[\w+]+://
    ([^:@/?]* (: (([^@/%] | %[0-9a-fA-F]{2})* ))? @)?
    (\[[^\]]*\] | :\d+ | [^:@/?\[])*  # hosts and ports
    (/[^@?]*)?
    (\?.*)?""",
    re.VERBOSE,
)


def dbapi_connection(con: Any, opened: contextlib.ExitStack) -> Any:
    """Whatever has to be opened on the way is left to `opened` to close."""
    if is_instance(con, "sqlalchemy", "URL"):
        con = con.render_as_string(hide_password=False)
    if is_instance(con, "redshift_connector", "Connection") or (isinstance(con, str) and con.startswith("redshift")):
        refuse_redshift()
    if is_instance(con, "google.cloud.bigquery", "Client"):
        # Its Storage API would need a package and a permission more. Closing the connection leaves the client open
        connection = importlib.import_module("google.cloud.bigquery.dbapi").connect(con, prefer_bqstorage_client=False)
        return opened.enter_context(contextlib.closing(connection))
    if isinstance(con, str):
        return _from_url(con, opened)
    if is_instance(con, "sqlalchemy", "Engine"):
        if is_instance(con.pool, "sqlalchemy", "StaticPool"):
            raise Error(
                "this engine's StaticPool has one connection, which it rolls back after each use. "
                "Give the connection in place of the engine."
            )
        with _connecting(con.name, con.url.render_as_string(hide_password=False)):
            con = opened.enter_context(con.connect())
    if is_instance(con, "sqlalchemy", "Connection"):
        with _connecting(con.engine.name, con.engine.url.render_as_string(hide_password=False)):
            return con.connection.driver_connection
    return con


def _from_url(url: str, opened: contextlib.ExitStack) -> Any:
    scheme = url.partition("://")[0]
    product = "PostgreSQL" if scheme in ("postgresql", "postgres") else "the database"
    if not _URL.fullmatch(url):
        raise Error(
            f"the connection's URL for {product} is malformed. Use scheme://user:***@host:port/database, "
            "with the password's special characters percent-encoded."
        )
    if scheme == "duckdb" or url.partition("?")[0].endswith(".duckdb"):
        raise Error('give a DuckDB database as the path of a file on this machine, such as "risk.duckdb".')
    if product == "PostgreSQL":
        with needs_extra("postgres"):
            import psycopg
        with _connecting(product, url):
            return opened.enter_context(contextlib.closing(psycopg.connect(url)))
    if scheme in ("clickhouse", "clickhouses"):
        return opened.enter_context(contextlib.closing(_clickhouse_client(url)))
    with needs_extra("trino" if scheme == "trino" else "sqlalchemy"):
        import sqlalchemy
    with _connecting(scheme, url):
        options = {"timezone": "UTC"} if scheme == "trino" else {}  # its client would send this machine's
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=options)
        return opened.enter_context(engine.connect()).connection.driver_connection


def _clickhouse_client(url: str) -> Any:
    with needs_extra("clickhouse"):
        import clickhouse_connect
    with _connecting("ClickHouse", url):
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        secure = options.pop("secure", "false").lower() not in ("false", "0") or parts.scheme == "clickhouses"
        return clickhouse_connect.get_client(dsn=url.partition("?")[0], secure=secure, generic_args=options)


@contextlib.contextmanager
def _connecting(product: str, url: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the drivers' errors share no other base
        reason = masked(str(getattr(error, "orig", None) or error), url).strip().partition("\n")[0]
        if isinstance(error, ImportError) or is_instance(error, "sqlalchemy.exc", "NoSuchModuleError"):
            reason += ". Install its driver and SQLAlchemy dialect."
        raise Error(f"cannot connect to {product}: {reason}") from None
