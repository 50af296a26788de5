"""An opened table as the relation that a macro reads: the columns that a call uses, and what is known of them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from sqlmetrics.rendering.column_names import mentioned, name_of
from sqlmetrics.rendering.expressions import Sql
from sqlmetrics.rendering.templates import Relation

if TYPE_CHECKING:
    from sqlmetrics.engines.base import Engine, Table

_LAST_NAME = re.compile(r'(?:"(?:[^"]|"")+"|`(?:[^`]|``)+`|\w+)$')


@dataclass(frozen=True)
class Wanted:
    """What a call takes from one table."""

    columns: Collection[str | Sql]
    found: Mapping[str, str]  # the table's own name for each that is no expression
    texts: Sequence[str]  # other SQL over its rows, such as a filter
    nominal: Collection[str | Sql]  # may mix numbers and words
    like: Mapping[str, str]  # the kind that a column has elsewhere
    whole_rows: bool


@dataclass(frozen=True)
class Read:
    relation: Relation
    standalone: Relation  # reads files itself
    categories: Collection[str] = ()  # the wanted columns that the table declares to be categories


def column_sql(engine: Engine, column: str | Sql) -> str:
    return f"({column.sql})" if isinstance(column, Sql) else str(engine.macros.quote(column))


def read(engine: Engine, table: Table, wanted: Wanted) -> Read:
    found, texts = wanted.found, [*(c.reads for c in wanted.columns if isinstance(c, Sql)), *wanted.texts]
    in_texts = mentioned(table.columns or [], texts) if texts else []
    needed = (table.columns or []) if wanted.whole_rows else list(dict.fromkeys([*found.values(), *in_texts]))
    carried = [column for column in needed if column not in set(found.values())]
    with nullcontext() if wanted.whole_rows else engine.in_any_order():
        scan = table.read(
            needed,
            categories={*carried, *(column for name, column in found.items() if name in wanted.nominal)},
            carried=set(carried) - set(in_texts),
            like={column: wanted.like[name] for name, column in found.items() if name in wanted.like},
        )
    volatile = engine.prepare(scan.relation, texts)
    if table.columns is None:
        return Read(Relation(scan.relation), Relation(scan.sql))

    aliases = {name: column for name, column in found.items() if not engine.same_name(name, column)}
    own = {**{column: column for column in [*carried, *in_texts]}, **found}
    selected = {column: column_sql(engine, column) for column in [*wanted.columns, *own]}
    listed = ", ".join(f"{text} AS c{index}" for index, text in enumerate(selected.values()))
    described = (
        engine.types(f"SELECT {listed} FROM {_tidied(engine, scan.relation, needed, aliases, {}, ())}")
        if listed
        else []
    )
    types = dict(zip(selected, described, strict=True))
    with_nan = {c: word for c in in_texts if (word := engine.macros.type_named(types[c])) in _with_nan(engine)}

    def keyed(known: Mapping[Any, Any]) -> dict[str, Any]:
        """By SQL and by name. A name wins, should it equal another column's SQL."""
        return {selected[c]: value for c, value in known.items()} | {name_of(c): value for c, value in known.items()}

    relation, standalone = (
        Relation(_tidied(engine, text, needed, aliases, with_nan, scan.copied)) for text in (scan.relation, scan.sql)
    )
    relation.columns, relation.copied, relation.volatile = table.columns, scan.copied, volatile
    relation.given, relation.keeps_empty_text = scan.given, scan.keeps_empty_text
    relation.types = keyed(types | {c: "empty" for c in own if own[c] in scan.empty and c not in wanted.like})
    relation.orders = keyed({name: scan.orders[column] for name, column in own.items() if column in scan.orders})
    relation.zones = keyed({name: scan.zones[column] for name, column in own.items() if column in scan.zones})
    vars(standalone).update(vars(relation))
    return Read(relation, standalone, [name for name, column in found.items() if column in scan.nominal])


def as_declared(rows: pl.DataFrame, source: Relation, added: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """A source's rows with the orders and zones that SQL drops, by which a later call ranks and cuts them."""
    orders = {**source.orders, **added}

    def restored(column: pl.Series) -> pl.Series:
        order, zone = orders.get(column.name), source.zones.get(column.name)
        if order and column.dtype in (pl.String, pl.Categorical):
            ordered = column.cast(pl.String).cast(pl.Enum(order), strict=False)
            return ordered if ordered.null_count() == column.null_count() else column  # a folder's files may differ
        return column.dt.convert_time_zone(zone) if zone and getattr(column.dtype, "time_zone", None) else column

    return rows.with_columns(restored(rows[name]) for name in rows.columns if name in {*orders, *source.zones})


def _with_nan(engine: Engine) -> list[str]:
    return ["float", "float32", *(["decimal"] if engine.dialect == "postgres" else [])]


def _tidied(
    engine: Engine,
    relation: str,
    needed: Sequence[str],
    aliases: Mapping[str, str],
    with_nan: Mapping[str, str],
    copied: Collection[str],
) -> str:
    """The relation with each loosely matched column also under the name that the call gave it, and with NULL for NaN
    where the user's SQL would compare it. It keeps its name, by which that SQL may call it."""
    if not aliases and not with_nan:
        return relation
    quote = engine.macros.quote

    def value(column: str) -> str:
        text = str(quote(column))
        return (
            f"CASE WHEN {engine.macros.has_number(text, with_nan[column])} THEN {text} END"
            if column in with_nan
            else text
        )

    listed = [f"{value(column)} AS {quote(name)}" for name, column in aliases.items()]
    listed += [f"{value(c)} AS {quote(c)}" if c in with_nan else value(c) for c in needed] if with_nan else ["*"]
    listed += [f'{value(c)} AS "{c}"' for c in needed if with_nan and c in copied]
    name = _LAST_NAME.search(relation)
    lines = ",\n        ".join(listed)
    return f"(SELECT {lines}\n        FROM {relation}) AS {name[0] if name else 'source_rows'}"
