"""ClickHouse, through chdb or a clickhouse-connect client. Both are handed plain text, and answer in JSON."""

import contextlib
import functools
import json
import re
from typing import Any

import polars as pl

from sqlmetrics.engines.base import Engine
from sqlmetrics.engines.objects import is_instance
from sqlmetrics.errors import Error
from sqlmetrics.rendering.templates import PREFIX

# By the module and name of the connection's class
CONNECTIONS = [
    ("clickhouse_connect.driver", "Client"),
    ("clickhouse_connect.dbapi.connection", "Connection"),
    ("chdb.session", "Session"),
    ("chdb.state.sqlitelike", "Connection"),
    ("chdb.dbapi.connections", "Connection"),
]
# What a result needs to arrive whole and exact. A query's own SETTINGS clause has what its figures need
_SETTINGS = {
    "date_time_output_format": "iso",
    "output_format_json_quote_decimals": "1",
    "output_format_json_quote_denormals": "1",
    "http_write_exception_in_output_format": "0",
    "limit": "0",
}
_SESSION = f"""
    SELECT groupArray([name, value, toString(changed), timezone()]) FROM system.settings
    WHERE name IN {(*_SETTINGS, "max_query_size", "readonly")} OR name LIKE '%overflow_mode%'
"""
_WRAPPED = re.compile(r"(?:(?:Nullable|LowCardinality)\(|SimpleAggregateFunction\(\w+, )*(\w+)(?:\((.*))?", re.DOTALL)
_TYPES: dict[str, type[pl.DataType]] = {
    name: type_
    for type_, names in {
        pl.Boolean: "Bool",
        pl.Int8: "Int8",
        pl.Int16: "Int16 UInt8",
        pl.Int32: "Int32 UInt16",
        pl.Int64: "Int64 UInt32 UInt64",
        pl.Int128: "Int128 UInt128 Int256 UInt256",
        pl.Float32: "Float32 BFloat16",
        pl.Float64: "Float64",
        pl.String: "String FixedString Enum8 Enum16 UUID IPv4 IPv6",
    }.items()
    for name in names.split()
}
_GUARD = re.compile(rf"Cannot parse string '{PREFIX}((?:[^'\\]|\\.)*)'")
_MESSAGE = re.compile(
    r"DB::Exception: (.*?)(?:\.? In scope |: [wW]hile executing |\. \([A-Z_]+\)|\n*Stack trace|$)", re.DOTALL
)


class ClickHouse(Engine):
    connected = True

    def __init__(self, con: Any) -> None:
        super().__init__("clickhouse")
        self.con = getattr(con, "client", con)  # inside clickhouse-connect's DB-API connection
        self.take_turns(self.con)

    def same_name(self, name: str, column: str) -> bool:
        return name == column

    def describe(self, query: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self._run(f"DESCRIBE ({query}\n)")["data"]}

    def fetch(self, query: str) -> pl.DataFrame:
        answer = self._run(query)
        columns = list(zip(*answer["data"], strict=True)) or [()] * len(answer["meta"])
        zone = self._session[0][3]
        return pl.DataFrame(
            [_series(c["name"], values, c["type"], zone) for c, values in zip(answer["meta"], columns, strict=True)]
        )

    @functools.cached_property
    def _session(self) -> list[list[Any]]:
        return list(self._answer(_SESSION, {})["data"][0][0])

    def _run(self, query: str) -> Any:
        present = {name: value for name, value, *_ in self._session}
        wanted = _SETTINGS | {name: "throw" for name in present if "overflow_mode" in name}  # or a limit drops rows
        if 0 < int(present["max_query_size"]) < (size := len(query.encode()) + 100):
            wanted["max_query_size"] = str(size)
        return self._answer(query, {name: value for name, value in wanted.items() if present.get(name, value) != value})

    def _answer(self, query: str, settings: dict[str, str]) -> Any:
        """The settings hold for this query alone."""
        try:
            if is_instance(self.con, "clickhouse_connect.driver", "Client"):
                return json.loads(self.con.raw_query(query, settings=settings, fmt="JSONCompact"))
            with contextlib.ExitStack() as undo:
                if settings:
                    before = {
                        name: f"'{value}'" if changed == "1" else "DEFAULT" for name, value, changed, _ in self._session
                    }
                    self.con.query("SET " + ", ".join(f"{name} = '{value}'" for name, value in settings.items()))
                    undo.callback(self.con.query, "SET " + ", ".join(f"{name} = {before[name]}" for name in settings))
                return json.loads(self.con.query(query, "JSONCompact").bytes())
        except Exception as error:  # the drivers' errors share no other base
            raise self.explain(str(error)) from None

    def explain(self, message: str) -> Error:
        if guard := _GUARD.search(message):
            return Error(re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), guard[1]))
        return Error(told[1].rstrip(".") + "." if (told := _MESSAGE.search(message)) else message)


def _series(name: str, values: Any, type_: str, server_zone: str) -> pl.Series:
    """A DateTime that names a zone comes out in UTC, and any other as the server's clock shows it."""
    head, options = _WRAPPED.findall(type_)[0]
    if head not in _TYPES and not head.startswith(("Date", "Decimal")):
        return pl.Series(name, values, strict=False)
    if head in ("Bool", "String"):
        return pl.Series(name, values, _TYPES[head])
    texts = pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
    if head.startswith("DateTime"):
        moments = texts.str.to_datetime("%FT%T%.fZ", time_unit="us", time_zone="UTC")
        return moments if "'" in options else moments.dt.convert_time_zone(server_zone).dt.replace_time_zone(None)
    if head == "Decimal":
        precision, scale = map(int, re.findall(r"\d+", options))
        return texts.cast(pl.Decimal(precision, scale) if precision <= 38 else pl.Float64)
    if head == "FixedString":
        return texts.str.strip_chars_end("\0")
    return texts.cast(_TYPES[head]) if head in _TYPES else texts.str.to_date("%F")
