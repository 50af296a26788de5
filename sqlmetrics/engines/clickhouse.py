"""ClickHouse, through chdb or a clickhouse-connect client. Both are handed plain text, and answer in JSON."""

import collections
import contextlib
import functools
import itertools
import json
import re
from collections.abc import Mapping, Sequence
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
# What a result needs to arrive whole and exact. A session may have limits that drop rows in place of failing
_OUTPUT = """
FORMAT JSONColumnsWithMetadata
SETTINGS date_time_output_format = 'iso', output_format_json_quote_decimals = 1, output_format_json_quote_denormals = 1,
    output_format_json_quote_64bit_floats = 1, output_format_json_quote_64bit_integers = 1,
    http_write_exception_in_output_format = 0, limit = 0, offset = 0,
    read_overflow_mode = 'throw', read_overflow_mode_leaf = 'throw', result_overflow_mode = 'throw',
    timeout_overflow_mode = 'throw', timeout_overflow_mode_leaf = 'throw', transfer_overflow_mode = 'throw',
    distinct_overflow_mode = 'throw', group_by_overflow_mode = 'throw', join_overflow_mode = 'throw',
    set_overflow_mode = 'throw', sort_overflow_mode = 'throw'"""
_SESSION = """
SELECT timezone() AS zone, value AS max_size, if(changed, value, 'DEFAULT') AS as_set,
    (SELECT CAST(groupArray((name, value)) AS Map(String, String)) FROM ({meanings})) AS meanings
FROM system.settings WHERE name = 'max_query_size'"""
_TYPE = re.compile(r"(?:(?:Nullable|LowCardinality)\(|SimpleAggregateFunction\(\w+, )*(\w+)\(?(.*)", re.DOTALL)
_TYPES: dict[str, type[pl.DataType]] = {
    name: type_
    for type_, names in {
        pl.Int8: "Int8",
        pl.Int16: "Int16",
        pl.Int32: "Int32",
        pl.Int64: "Int64",
        pl.Int128: "Int128",
        pl.UInt8: "UInt8",
        pl.UInt16: "UInt16",
        pl.UInt32: "UInt32",
        pl.UInt64: "UInt64",
        pl.Float32: "Float32 BFloat16",
        pl.Float64: "Float64",
    }.items()
    for name in names.split()
}
_ZONE = re.compile(r"(?:Nullable\(|LowCardinality\()*DateTime(?:64)?\((?:\d, )?'((?!Fixed/)[^']+)'\)+")
_TEXT = r"(?:[^'\\]|\\.)*"  # between ClickHouse's quotes
_ESCAPES = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_GUARD = re.compile(rf"Cannot parse string '{PREFIX}({_TEXT})'")
_LOCKED = re.compile(r"Setting (\w+) (?:is readonly|should)|Cannot modify '(\w+)' setting")
_SYNTAX = re.compile(r"Syntax error: failed at position \d+ \((.*?)\)(?: \(line|:)")
_MESSAGE = re.compile(
    r"DB::Exception: (.*?)(?:\.? In scope |: [wW]hile executing |\. \([A-Z_]+\)|,? Stack trace|$)", re.DOTALL
)


class ClickHouse(Engine):
    connected = True

    def __init__(self, con: Any) -> None:
        super().__init__("clickhouse")
        self.con = getattr(con, "client", con)  # inside clickhouse-connect's DB-API connection
        self.take_turns(self.con)

    def same_name(self, name: str, column: str) -> bool:
        return name == column

    def as_in_session(self, relation: str) -> str:
        return str(self.macros.as_in_session(relation, self._session["meanings"]))

    def orders(self, types: Mapping[str, str]) -> dict[str, list[str]]:
        return {name: order for name, type_ in types.items() if (order := _enum_order(type_))}

    def zones(self, types: Mapping[str, str]) -> dict[str, str]:
        return {name: found[1] for name, type_ in types.items() if (found := _ZONE.fullmatch(type_))}

    def describe(self, query: str) -> dict[str, str]:
        found = self._run(f"DESCRIBE ({query}\n)")["data"]
        return dict(zip(found["name"], found["type"], strict=True))

    def fetch(self, query: str) -> pl.DataFrame:
        answer, zone = self._run(query), self._session["zone"]
        columns = collections.defaultdict(list, answer["data"])  # a result without rows has none
        return pl.DataFrame([_series(c["name"], columns[c["name"]], c["type"], zone) for c in answer["meta"]])

    @functools.cached_property
    def _session(self) -> dict[str, Any]:
        found = self._answer(_SESSION.format(meanings=self.macros.session_query()) + _OUTPUT)["data"]
        return {name: value for name, (value,) in found.items()}

    def _run(self, query: str) -> Any:
        """The dialect's settings are repeated, since its limits count only at the end of the outermost query."""
        query += ", ".join([_OUTPUT, *self.macros.engine()["settings"]])
        size = len(query.encode()) + 1
        return self._answer(query, size if 0 < int(self._session["max_size"]) < size else None)

    def _answer(self, query: str, size: int | None = None) -> Any:
        """No query can raise `max_query_size` for itself, so a long one's `size` is set from outside while it runs."""
        try:
            if is_instance(self.con, "clickhouse_connect.driver", "Client"):
                return json.loads(self.con.raw_query(query, settings={"max_query_size": size} if size else None))
            with contextlib.ExitStack() as undo:
                if size:
                    self.con.query(f"SET max_query_size = {size}")
                    undo.callback(self.con.query, f"SET max_query_size = {self._session['as_set']}")
                return json.loads(self.con.query(query, "JSONColumnsWithMetadata").bytes())
        except AttributeError:  # chdb has dropped its handle
            raise Error("this chdb connection is closed.") from None
        except Exception as error:  # the drivers' errors share no other base
            raise self.explain(str(error)) from None

    def explain(self, message: str) -> Error:
        if guard := _GUARD.search(message):
            return Error(_unescaped(guard[1]))
        if locked := _LOCKED.search(message):
            return Error(
                f'the query needs ClickHouse\'s setting "{locked[1] or locked[2]}", which this user may not change. '
                "Use a profile with readonly = 2, which forbids writing but allows settings, and no constraint on it."
            )
        if syntax := _SYNTAX.search(message):  # the rest quotes our query, and lists all that SQL allows there
            return Error(f'syntax error at or near "{syntax[1]}".')
        return Error(re.sub(r"(?<![.?])$", ".", told[1]) if (told := _MESSAGE.search(message)) else message)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)


def _enum_order(type_: str) -> list[str]:
    """ClickHouse lists an Enum's values by their numbers, as it sorts them."""
    head, options = _TYPE.findall(type_)[0]
    return [_unescaped(text) for text in re.findall(f"'({_TEXT})'", options)] if head.startswith("Enum") else []


def _series(name: str, values: Sequence[Any], type_: str, server_zone: str) -> pl.Series:
    """A DateTime that names a zone comes out in UTC, and any other as the server's clock shows it."""
    head, options = _TYPE.findall(type_)[0]
    if head == "Bool":
        return pl.Series(name, values, pl.Boolean)
    if head == "Array":
        items = _series(name, [item for value in values for item in value], options, server_zone)
        bounds = itertools.pairwise(itertools.accumulate(map(len, values), initial=0))
        return pl.Series(name, [items[start:end] for start, end in bounds], pl.List(items.dtype))
    if head not in _TYPES:
        values = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    texts = pl.Series(name, values, pl.String, strict=False)
    if head.startswith("DateTime"):
        moments = texts.str.to_datetime("%FT%T%.fZ", time_unit="us", time_zone="UTC")
        return moments if "'" in options else moments.dt.convert_time_zone(server_zone).dt.replace_time_zone(None)
    if head.startswith("Date"):
        return texts.str.to_date("%F")
    if head == "Decimal":
        precision, scale = map(int, re.findall(r"\d+", options))
        return texts.cast(pl.Decimal(precision, scale) if precision <= 38 else pl.Float64)
    if head == "UInt64" and (signed := texts.cast(pl.Int64, strict=False)).null_count() == texts.null_count():
        return signed  # the type of every count, whose differences must not wrap around
    if head == "FixedString":
        return texts.str.strip_chars_end("\0")
    return texts.cast(pl.Enum(order) if (order := _enum_order(type_)) else _TYPES.get(head, pl.String))
