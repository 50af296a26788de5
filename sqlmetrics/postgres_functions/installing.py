"""Adding the functions to a PostgreSQL database, from Python or by a script."""

import contextlib
import functools
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from sqlmetrics.engines.base import Engine
from sqlmetrics.engines.dbapi import Warehouse
from sqlmetrics.errors import Error
from sqlmetrics.postgres_functions.fragments import fragments, type_words
from sqlmetrics.postgres_functions.holes import HoleMacros, hole
from sqlmetrics.postgres_functions.signatures import column_type, metrics
from sqlmetrics.postgres_functions.variants import Function, Query
from sqlmetrics.rendering.templates import PREFIX, environment

_STEP = re.compile(r"^(?=-- )", re.MULTILINE)
# A function's head, and the dollar quote that opens its body
_HEAD = re.compile(r"^CREATE OR REPLACE FUNCTION sqlmetrics\.(\w+)(.*?)\nLANGUAGE .*?AS \$function\$$", re.M | re.S)
_STAMP = f"-- {PREFIX}signature"


def script(*, replace: bool = False) -> str:
    """One statement, which installs every function or none."""
    definitions, stamps = _definitions()
    return _filled("install.sql.j2", definitions=definitions, stamps=stamps, stamp=_STAMP, replace=replace)


@functools.cache
def _definitions() -> tuple[str, list[str]]:
    """Each function's body opens with a stamp, by which a later installation knows it and its signature."""
    macros = HoleMacros()
    functions = [Function(metric, macros) for metric in metrics()]
    pieces = dict(fragments(macros)) | {name: text for found in functions for name, text in _queries(found)}
    steps: dict[str, int] = {}
    numbered = {
        name: str(text) if isinstance(text, Error) else [steps.setdefault(s, len(steps) + 1) for s in _STEP.split(text)]
        for name, text in pieces.items()
    }
    statements = [line.strip() for line in macros.settings().split(";")]
    text = _filled(
        "definitions.sql.j2",
        functions=functions,
        steps=[macros.tidy(step) for step in steps],
        pieces=",\n".join(f'"{name}":{json.dumps(found, separators=(",", ":"))}' for name, found in numbered.items()),
        type_words=type_words(macros),
        settings=[line.removeprefix("SET LOCAL ") for line in statements if line.startswith("SET LOCAL ")],
        computed=[line.removeprefix("SELECT ") for line in statements if not line.startswith("SET LOCAL ")],
        computed_names=re.findall(r"set_config\('(\w+)'", macros.settings()),
        column_type=column_type,
        prefix=PREFIX,
    )
    stamps = {head[0]: f"{_STAMP} {zlib.crc32((head[1] + head[2]).encode()):08x}" for head in _HEAD.finditer(text)}
    named = [f"{head[1]} {stamps[head[0]]}" for head in _HEAD.finditer(text)]
    return _HEAD.sub(lambda head: f"{head[0]}\n{stamps[head[0]]}", text), named


def _queries(function: Function) -> Iterator[tuple[str, str | Error]]:
    """Each variant under its full name, with the groups as one array and the columns that the function declares."""
    for words, query in function.variants.items():
        name = f"{function.metric.name} {words}".strip()
        if not isinstance(query, Query):
            yield name, query
            continue
        columns = [f"CAST({c if c in query.columns else 'NULL'} AS {column_type(c)})" for c in function.columns]
        listed = ",\n    ".join([hole("sql_keys"), *columns])
        yield name, f"SELECT {listed}\nFROM (\n{query.text}\n) AS sm_rendered"


def _constant(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value).lower()


def _filled(file: str, **values: Any) -> str:
    jinja = environment()
    jinja.loader, jinja.keep_trailing_newline = jinja2.FileSystemLoader(Path(__file__).with_name("sql")), True
    jinja.filters["constant"] = _constant
    return jinja.get_template(file).render(values)


def install(engine: Engine, *, replace: bool = False) -> None:
    """A transaction that is open stays so, and a failure does not spoil it."""
    if not isinstance(engine, Warehouse) or engine.dialect != "postgres":
        raise Error(f"there is nothing to install in {engine.dialect}. Give a DuckDB or PostgreSQL database.")
    engine.describe("SELECT 1")  # which refuses Redshift
    statement, con = script(replace=replace), engine.con
    is_idle = con.info.transaction_status == 0
    try:
        with con.cursor() as cursor, contextlib.ExitStack() as undo:
            if is_idle:
                undo.callback(con.rollback)
            else:
                cursor.execute("SAVEPOINT sqlmetrics")
                undo.callback(cursor.execute, "ROLLBACK TO sqlmetrics; RELEASE sqlmetrics")
            cursor.execute(statement)
            undo.pop_all()
            con.commit() if is_idle else cursor.execute("RELEASE sqlmetrics")
    except Exception as error:  # the drivers' errors share no other base
        raise engine.explain(engine.driver.message(error)) from None
