"""Adding the table macros to a DuckDB database, from Python or by a script."""

import re
import zlib
from pathlib import Path
from typing import Any

from sqlmetrics.declarations import METRICS
from sqlmetrics.errors import Error

_HEADER = """\
-- The sqlmetrics table macros, for DuckDB 1.4.5 and later: duckdb my.duckdb < duckdb_macros.sql
-- Generated from queries/macros by tests/generated.py; do not edit.
"""
_END = "COMMIT;\n"


def _names() -> list[str]:
    return [name for name, metric in METRICS.items() if metric.has_table_macro]


def _conflicts() -> str:
    """A query for the message to give if any of our names belongs to someone else's macro."""
    from sqlmetrics.rendering.templates import PREFIX

    names = ", ".join(f"'{name}'" for name in _names())
    return f"""SELECT 'this database has its own '
    || string_agg(DISTINCT replace(function_type, '_', ' ') || ' ' || function_name, ', ')
    || '. Rename or drop it, or install with replace.' AS problem
FROM duckdb_functions()
WHERE NOT internal AND (function_type = 'table_macro' AND lower(function_name) IN ({names})
        OR function_type = 'macro' AND lower(function_name) = 'outcome')
    AND (database_name = 'temp' OR database_name = current_database() AND schema_name = current_schema())
    AND NOT starts_with(coalesce(comment, ''), '{PREFIX}')"""


def _stamp() -> str:
    """A line that changes with the macros and the functions' arguments."""
    from sqlmetrics.rendering.templates import macro_sources

    made_from = [source.text for source in macro_sources().values()]
    made_from += [f"{METRICS[name].summary}{list(METRICS[name].parameters)}" for name in _names()]
    return f"-- Made from macros with the checksum {zlib.crc32(''.join(sorted(made_from)).encode()):08x}\n"


def outcome_statements() -> tuple[str, str]:
    """The statements for the one scalar macro. Its arguments are SQL, so plain Jinja writes it."""
    from sqlmetrics.rendering.templates import PREFIX, macros

    about = "A label: bad if the default came within so many months, and missing until the loan is that old."
    return macros("duckdb").duckdb_outcome().strip(), f"COMMENT ON MACRO outcome IS '{PREFIX}{about}'"


def _definitions(compile_: bool = False) -> str:
    """Compiling takes ten seconds, so they come from the shipped script unless the macros have been edited since."""
    from sqlmetrics.rendering.templates import MACROS

    shipped = MACROS.with_name("duckdb_macros.sql")
    _, stamp, rest = ("" if compile_ or not shipped.exists() else shipped.read_text("utf-8")).partition(_stamp())
    if stamp:
        return stamp + rest.removesuffix(_END)
    from sqlmetrics.table_macros.definitions import statements

    made = [*(statement for name in _names() for statement in statements(name)), *outcome_statements()]
    return _stamp() + "".join(f"{statement};\n" for statement in made)


def script(*, replace: bool = False, compile_: bool = False) -> str:
    """A script that installs every macro, or none."""
    guard = (
        "CREATE TEMP TABLE sqlmetrics_guard AS "
        f"SELECT error(problem) FROM ({_conflicts()}) WHERE problem IS NOT NULL;\n"
        "DROP TABLE sqlmetrics_guard;\n"
    )
    return f"{_HEADER}BEGIN;\n{'' if replace else guard}{_definitions(compile_)}{_END}"


def install_in_file(file: str, *, replace: bool = False) -> None:
    import duckdb

    from sqlmetrics.engines.duckdb import DuckDB
    from sqlmetrics.files.suffixes import format_of

    if format_of(Path(file)):
        raise Error(f'"{file}" is a data file. Give a DuckDB database, or to the command a .sql file to write.')
    with DuckDB() as engine, engine.translating(), duckdb.connect(file) as con:
        install(con, replace=replace)


def install(con: Any, *, replace: bool = False, temporary: bool = False) -> None:
    """Add the table macros to a DuckDB connection's database, or none if that fails."""
    from sqlmetrics.engines.duckdb import DuckDB

    with DuckDB(con) as engine, engine.translating():
        if not replace and (problem := engine.fetch(_conflicts()).item()):
            raise Error(problem)
        read_only = engine.fetch(
            "SELECT readonly FROM duckdb_databases() WHERE database_name = current_database()"
        ).item()
        definitions = _definitions()
        if temporary or read_only:
            definitions = definitions.replace("\nCREATE OR REPLACE MACRO ", "\nCREATE OR REPLACE TEMP MACRO ")
            definitions = re.sub(r"\nCOMMENT ON MACRO (TABLE )?", r"\g<0>temp.main.", definitions)
        if engine.errors_abort_transaction():
            con.execute(definitions)
            return
        con.begin()
        try:
            con.execute(definitions)
        except BaseException:
            con.rollback()
            raise
        con.commit()
