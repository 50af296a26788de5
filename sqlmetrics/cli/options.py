"""Arguments as command-line options, and back."""

import csv
import dataclasses
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from sqlmetrics.declarations import TABLE_KINDS, Kind, Metric
from sqlmetrics.errors import Error
from sqlmetrics.files.options import File
from sqlmetrics.rendering.expressions import Sql, sql
from sqlmetrics.rendering.outcomes import outcome

_FILE_OPTIONS = [field for field in dataclasses.fields(File) if "help" in field.metadata]
_REPEAT = " Repeat for several."
# The placeholder and further help of each kind that may be repeated, and then the other kinds' placeholders
_SEVERAL = {
    Kind.COLUMNS: ("COLUMN", _REPEAT),
    Kind.NAMES: ("COLUMN", _REPEAT),
    Kind.VALUES: ("VALUE", _REPEAT),
    Kind.ORDER: ("A,B,...", " Give them with commas, or repeat."),
    Kind.CODES: ("[FEATURE=]CODE", _REPEAT),
    Kind.CHOICES: ("[FEATURE=]WORD", _REPEAT),
    Kind.DIRECTIONS: ("[SCORE=]bad|good", _REPEAT),
    Kind.COEFFICIENTS: ("FEATURE=NUMBER", _REPEAT),
    Kind.SHARES: ("[FEATURE=]NUMBER", _REPEAT),
    Kind.CONDITIONS: ("NAME=SQL", _REPEAT),
    Kind.NUMBERS: ("NAME=NUMBER", _REPEAT),
    Kind.BINS: ("[FEATURE=]N|EDGES", " Edges have commas: 1400,1800 or, for one, 1400,"),
}
_SINGLE = {
    Kind.TABLE: "SOURCE",
    Kind.STORED: "SOURCE",
    Kind.EXPRESSION: "COLUMN",
    Kind.COLUMN: "COLUMN",
    Kind.AMOUNT: "NUMBER|COLUMN",
    Kind.FILTER: "SQL",
    Kind.MODEL: "SQL",
}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _once(_: click.Context, option: click.Parameter, values: Sequence[Any]) -> Any:
    if len(values) > 1:
        raise click.UsageError(
            f"{option.opts[0]} is given {len(values)} times: {', '.join(map(str, values))}. Give it once."
        )
    return values[0] if values else None


def _option(*flags: str, several: bool = False, **settings: Any) -> click.Option:
    """Left to itself, click keeps the last value of an option that takes one and is given more."""
    return click.Option(flags, multiple=True, callback=None if several else _once, **settings)


def _output(**settings: Any) -> click.Option:
    return _option("--output", "-o", type=click.Path(path_type=Path), **settings)


def for_parameters(metric: Metric) -> list[click.Parameter]:
    """The first table, and an option for everything else. A second table that is required may also follow the first."""
    first, *others = metric.parameters
    params: list[click.Parameter] = [click.Argument([first])]
    for name in others:
        argument, required = metric.argument(name), name in metric.required
        kind, default = argument.kind, None if required else metric.parameters[name].default
        kind = Kind.COLUMNS if name == metric.listable else kind
        metavar, more = _SEVERAL.get(kind, (_SINGLE.get(kind), ""))
        if name == _second_table(metric):
            params.append(click.Argument(["second_table"], required=False, metavar=f"[{name.upper()}]"))
        if name == "output":
            params.append(_output(required=required, help=argument.help))
        elif kind is Kind.FLAG:
            names = f"{_flag(name)}/--no-{_flag(name)[2:]}" if default else _flag(name)
            params.append(click.Option([names], is_flag=True, default=default, help=argument.help))
        else:
            params.append(
                _option(
                    _flag(name),
                    several=kind in _SEVERAL,
                    type={Kind.NUMBER: float, Kind.COUNT: int}.get(kind, str),
                    metavar=metavar,
                    required=required and kind not in TABLE_KINDS,
                    help=argument.help + more + ("" if default is None else f"  [default: {default}]"),
                )
            )
    return params


def _second_table(metric: Metric) -> str | None:
    return next((name for name in metric.tables[1:] if name in metric.required), None)


def for_results(metric: Metric) -> list[click.Parameter]:
    params: list[click.Parameter] = [
        _option("--format", type=click.Choice(["table", "csv", "json"]), help="How to print.  [default: table]"),
        _output(help="Write a .parquet, .csv, .json or .xlsx file, or a scorecard as .pmml."),
    ]
    hidden = not metric.has_macro
    return [
        *params,
        click.Option(["--sql"], is_flag=True, hidden=hidden, help="Print the query, and do not run it."),
        _option(
            "--dialect",
            hidden=hidden,
            help="With --sql: duckdb, postgres, spark, databricks, snowflake, bigquery, trino, athena or clickhouse.",
        ),
        click.Option(["--portable"], is_flag=True, hidden=hidden, help="Give DuckDB the plan that other engines get."),
        *([click.Option(["--fail-on-alarm"], is_flag=True, help=metric.alarm[1])] if metric.alarm else []),
    ]


def for_engines() -> list[click.Parameter]:
    params: list[click.Parameter] = [
        _option(
            "--database", metavar="FILE|URL", help="Read tables from a DuckDB file (read-only) or a database's URL."
        ),
        _option(
            "--memory-limit", metavar="SIZE", help="DuckDB's memory limit, such as 2GB. Beyond it, work spills to disk."
        ),
    ]
    for field in _FILE_OPTIONS:
        flag, help_ = _flag(field.name), field.metadata["help"]
        if isinstance(field.default, bool):
            params.append(click.Option([f"{flag}/--no-{flag[2:]}"], default=field.default, help=help_))
        else:
            params.append(
                _option(flag, several=field.default == (), type=int if field.type == int | None else str, help=help_)
            )
    return params


def to_arguments(metric: Metric, given: Mapping[str, Any]) -> dict[str, Any]:
    """The Python arguments that the options stand for."""
    reading = {f.name: given[f.name] for f in _FILE_OPTIONS if given[f.name] not in (None, f.default)}
    arguments = {}
    for name, parameter in metric.parameters.items():
        kind, value = metric.argument(name).kind, given[name]
        if name == metric.listable and value:
            kind, value = (Kind.COLUMNS, value) if len(value) > 1 else (kind, value[0])
        if name == _second_table(metric) and given["second_table"] is not None:
            if value is not None:
                raise Error(f'the {name} is given twice: "{given["second_table"]}" and "{value}". Give it once.')
            value = given["second_table"]
        if value in (None, ()):
            arguments[name] = None if parameter.default is parameter.empty else parameter.default
        elif kind in TABLE_KINDS:
            arguments[name] = _table(value, reading if kind is Kind.TABLE else {})
        elif kind in _BY_NAME and (kind is not Kind.DIRECTIONS or any("=" in text for text in value)):
            arguments[name] = _for_each(name, value, _BY_NAME[kind])
        else:
            arguments[name] = _PARSERS.get(kind, lambda text: text)(value)
    return arguments


def _table(text: str, reading: Mapping[str, Any]) -> str | Sql | File:
    if text.startswith("sql:"):
        return sql(text[4:])
    return File(text, **reading) if reading else text


def _outcome(text: str) -> Sql:
    """OPENED,DEFAULTED,NAME=VALUE,... as a line of a CSV."""
    items = next(csv.reader([text], skipinitialspace=True))
    named = {key.strip().replace("-", "_"): value.strip() for key, _, value in (i.partition("=") for i in items[2:])}
    months = named.get("months", "12")
    is_each_once = len(named) == len(items) - 2 and set(named) <= {"months", "as_of", "time_zone"}
    if not (is_each_once and months.isdecimal()):
        raise Error(
            f'cannot read "outcome:{text}". Write outcome:OPENED,DEFAULTED,months=12,as_of=2025-12-31, '
            "and if needed add time_zone=ZONE."
        )
    opened, defaulted = map(_column, items[:2])
    zone = named.get("time_zone")
    return outcome(opened, defaulted, int(months), named.get("as_of"), time_zone=zone)


def _column(text: str) -> str | Sql:
    if text.startswith("outcome:"):
        return _outcome(text.removeprefix("outcome:"))
    if not text.startswith("sql:"):
        return text
    named = re.fullmatch(r"(.+)\s+AS\s+(\w+)\s*", text[4:], re.IGNORECASE | re.DOTALL)
    return sql(named[1], named[2]) if named else sql(text[4:])


def _bins(text: str) -> int | list[Any]:
    try:
        if text.startswith("[["):  # groups of categories
            return list(json.loads(text))
        return [float(edge) for edge in text.split(",") if edge.strip()] if "," in text else int(text)
    except ValueError:
        raise Error(f'--bins is "{text}". Give a count such as 10, or edges such as 1400,1800.') from None


def _codes(texts: Sequence[str]) -> dict[str | None, list[str]]:
    codes: dict[str | None, list[str]] = {}
    for text in texts:
        feature, _, code = text.rpartition("=")
        codes.setdefault(feature or None, []).extend(code.split(",") if re.fullmatch(r"[-0-9.,]+", code) else [code])
    return codes


def _for_each(name: str, texts: Sequence[str], parse: Callable[[str], Any]) -> Any:
    """One value for all, or a mapping from NAME=VALUE."""
    named: dict[str, Any] = {}
    for key, _, value in (text.rpartition("=") for text in texts):
        if key in named or (named and "" in (key, *named)):
            raise Error(
                f"{_flag(name)} is given more than once: {' and '.join(texts)}. "
                "Give it once, or once for each name as NAME=VALUE."
            )
        named[key] = parse(value)
    return named.get("", named)


def _conditions(texts: Sequence[str]) -> dict[str, str]:
    """The first = ends the name. A condition without a name must not pass for one, as `dti >= 40` or `new=true`."""
    named: dict[str, str] = {}
    for text in texts:
        name, _, condition = text.partition("=")
        if not re.search(r"[^\s<>!]$", name) or re.fullmatch(r"(?i)\s*(true|false|[-+0-9.]*)\s*", condition):
            raise Error(f'"{text}" is not a name and a condition. Write them as in "high_dti=dti >= 40".')
        if name in named:
            raise Error(f'the name "{name}" is given twice. Give each condition its own.')
        named[name] = condition
    return named


def _amount(text: str) -> float | str | Sql:
    try:
        return float(text)
    except ValueError:
        return _column(text)


_BY_NAME: dict[Kind, Callable[[str], Any]] = {
    Kind.BINS: _bins,
    Kind.NUMBERS: _amount,
    Kind.SHARES: _amount,
    **dict.fromkeys([Kind.CHOICES, Kind.COEFFICIENTS, Kind.DIRECTIONS], str),
}
_PARSERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.EXPRESSION: _column,
    Kind.COLUMN: _column,
    Kind.COLUMNS: lambda texts: [_column(text) for text in texts],
    Kind.AMOUNT: _amount,
    Kind.ORDER: lambda texts: texts[0].split(",") if len(texts) == 1 else list(texts),
    Kind.CODES: _codes,
    Kind.CONDITIONS: _conditions,
    Kind.DIRECTIONS: lambda texts: texts[0] if len(texts) == 1 else list(texts),
}
