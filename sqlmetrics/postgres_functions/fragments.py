"""The SQL that the first step needs for a column of each type, rendered from the macros. The column is a hole."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sqlmetrics.engines.drivers import POSTGRES_TYPES
from sqlmetrics.errors import Error
from sqlmetrics.postgres_functions.holes import Codes, HoleMacros, given, hole, relation, with_lists
from sqlmetrics.postgres_functions.variants import CHOICES

_COLUMN = hole("sql_column")


def type_words(macros: HoleMacros) -> dict[int, str]:
    """The macros' word for each of PostgreSQL's types, by its OID. Any further type is `other`."""
    return {oid: macros.type_named(name) for oid, name in POSTGRES_TYPES.items()}


def fragments(macros: HoleMacros) -> Iterator[tuple[str, str | Error]]:
    """Each fragment's name, which ends in a type, with its SQL or the error for a column of that type."""
    for type_ in dict.fromkeys([*type_words(macros).values(), "other"]):
        for name, render in _of_type(macros, type_):
            try:
                yield f"{name} {type_}", with_lists(render()).strip()
            except Error as error:
                yield f"{name} {type_}", error


def _of_type(macros: HoleMacros, type_: str) -> Iterator[tuple[str, Callable[[], str]]]:
    def sample(type_: str = type_, **arguments: Any) -> Any:
        source = relation("source", {"label": type_})
        source.types = {**source.types, _COLUMN: type_}
        return macros.sample({"source": source, **arguments})

    def column(name: str) -> dict[str, str]:
        return {"sql": _COLUMN, "name": hole(name)}

    key = column("by")
    yield "key", lambda: macros.sort_key(sample(), key, macros.group_value(sample(), key))
    if type_ in ("decimal", "float", "float32"):
        yield "has_number", partial(macros.has_number, _COLUMN, type_)
    for every, zone in itertools.product(CHOICES["every"], [None, hole("time_zone")]):
        cut = partial(macros.period_of, sample(), column("period"), _COLUMN, every, zone)
        yield f"period {every}{' time_zone' if zone else ''}", cut

    # A code is folded, and rounded to its column's precision, beforehand. A list of codes is then a plain list
    yield "code_text", partial(macros.folded, _COLUMN)
    yield "code_number", lambda: macros.at_precision(macros.meant_number(_COLUMN), type_)
    widened = "float" if type_ == "float32" else type_
    yield "has_score", partial(macros.has_score, sample(widened, special=Codes("special")), _COLUMN)
    for names in [], ["bad"], ["good"], ["bad", "good"]:
        labelled = sample(widened, label=f'"{given("label")}"', **{name: Codes(name) for name in names})
        yield " ".join(["is_bad", *names]), partial(macros.is_bad, labelled, _COLUMN)
        yield " ".join(["label_check", *names]), partial(_label_check, macros, labelled)

    for role in "features", "categorical":
        feature = column("features")
        (field,) = macros.fields(sample(), [feature], [feature] if role == "categorical" else None)
        yield f"{role} value", partial(_feature_value, macros, field)
        yield f"{role} word", partial(_feature_word, field)


def _label_check(macros: HoleMacros, sample: Any) -> str:
    """A query for the label's values as text, which raises the error of any that `bad` and `good` do not explain."""
    return f"""WITH {macros.rows("sm_rows", sample, columns=[given("label")])}
sm_checked AS (
    SELECT {macros.guarded(sample, "count(*)")},
        array_agg(CAST(sm_x1 AS text)) FILTER (WHERE sm_bad = 1) AS bads,
        array_agg(CAST(sm_x1 AS text)) FILTER (WHERE sm_bad = 0) AS goods,
        array_agg(CAST(sm_x1 AS text)) FILTER (WHERE sm_bad IS NULL AND sm_x1 IS NOT NULL) AS others
    FROM sm_rows
)
TABLE sm_checked"""


def _feature_value(macros: HoleMacros, field: dict[str, Any]) -> str:
    """A feature as text, as a double or as a time. The variants then need not tell all types apart."""
    if field["worded"]:
        return str(macros.feature_text(field, _COLUMN))
    return str(macros.feature_number(field, _COLUMN)) if field["holds"] == "number" else _COLUMN


def _feature_word(field: dict[str, Any]) -> str:
    """The variant that takes that value."""
    if field["listed"]:
        return f"categorical:{'whole' if field['holds'] == 'number' else field['holds']}"
    number = "float32" if field["type"] == "float32" else "float"
    return "features:" + {"number": number, "date": "zoned"}.get(field["holds"], field["holds"])
