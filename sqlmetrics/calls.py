"""From a function's arguments to its SQL, and from the SQL to a result."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from sqlmetrics.arguments import COLUMN_KINDS, Kind, Metric, find_metric
from sqlmetrics.columns import as_columns, find_columns, name_of
from sqlmetrics.errors import Error, near_matches
from sqlmetrics.expressions import Sql, text_of
from sqlmetrics.given import checked
from sqlmetrics.reading import Wanted, as_declared, column_sql, read
from sqlmetrics.stored import open_stored
from sqlmetrics.templates import Relation, macros, rendered_once

if TYPE_CHECKING:
    import polars as pl

    from sqlmetrics.engines.base import Engine, Table

_LISTED = 20  # a label's values in a message
# The kind that a file's column is read as, for each word of a type
_KINDS = {
    **dict.fromkeys(["number", "whole", "decimal", "float", "float32"], "number"),
    **dict.fromkeys(["date", "timestamp", "zoned"], "date"),
    **{word: word for word in ["text", "boolean", "duration"]},
}


class Call:
    """One call of a function, with its tables opened and its columns checked against them.

    `values` are its arguments, with the default features filled in. `tables` are the opened sources, and `relations`
    what a macro is given for them and for stored tables.
    """

    def __init__(
        self,
        metric: Metric,
        arguments: Mapping[str, Any],
        engine: Engine,
        *,
        portable: bool = False,
        thresholds: Mapping[str, float] | None = None,
        opened: dict[int, tuple[object, Table]] | None = None,
    ) -> None:
        self.metric, self.engine = metric, engine
        self._settings: dict[str, Any] = {"portable": portable, "thresholds": thresholds}
        self.macros = macros(engine.dialect, portable, tuple((thresholds or {}).items()))
        self.values = checked(metric, arguments)
        self.kinds = {name: metric.argument(name).kind for name in self.values}
        self.relations: dict[str, Relation] = {}
        self._standalone: dict[str, Relation] = {}
        self._opened = {} if opened is None else opened

        given = [name for name in metric.tables if self.values[name] is not None]
        self.tables = {name: self._open(name) for name in given if self.kinds[name] is Kind.TABLE}
        for name in given:
            if self.kinds[name] is Kind.STORED:
                stored = open_stored(engine, self.values[name], name, metric.argument(name))
                self.relations[name] = self._standalone[name] = stored
        if self.tables:
            self._read_tables()

    def sql(self, *, standalone: bool = False) -> str:
        """The query. A `standalone` one reads files itself, and so runs in any other connection."""
        if self._computed:
            raise Error(f"{self.metric.name} runs in Python with these arguments, so it has no single query to show.")
        call = self._prepared
        macro = getattr(self.macros, self.metric.name)
        arguments = call.for_macro(macro.parameters, standalone=standalone)
        # Checking a stored table and writing it into the query takes longer than scoring an applicant with it
        text: str = rendered_once(macro, arguments) if call._has_stored_rows else macro(**arguments)
        return text.strip() + "\n"

    def run(self) -> pl.DataFrame:
        if self.metric.compute and self._computed:
            return self.metric.compute(self)
        query = self.sql()
        try:
            if self.metric.keeps_rows:
                return as_declared(self.engine.fetch(query), self.relations["source"])
            return self.engine.fetch_summary(query)
        except Error as error:
            with contextlib.suppress(Error):  # the guard's own message will do
                error = self._with_label_values(error)
            raise error from None

    def other(self, function: str | Metric, **changes: Any) -> Call:
        """A call on the same opened tables, with `changes` and those of this call's arguments that it takes."""
        metric = find_metric(function) if isinstance(function, str) else function
        return Call(metric, {**self.values, **changes}, self.engine, opened=self._opened, **self._settings)

    def macro(self, name: str, **changes: Any) -> Any:
        """What any macro returns, given `changes` and those of this call's arguments that its signature names."""
        macro = getattr(self.macros, name)
        return macro(**{**self.for_macro(set(macro.parameters) - set(changes)), **changes})

    def for_macro(self, names: Iterable[str], *, standalone: bool = False) -> dict[str, Any]:
        """Those of the named arguments that this call has, as macros take them."""
        relations = self._standalone if standalone else self.relations
        return {name: relations.get(name) or self._for_macro(name) for name in names if name in self.values}

    def columns(self, name: str) -> list[str | Sql]:
        """The columns that an argument names."""
        value = self.values.get(name)
        return [] if self.kinds.get(name) is Kind.AMOUNT and isinstance(value, int | float) else as_columns(name, value)

    @property
    def _in_python(self) -> bool:
        return self.metric.when is None or self.metric.when(self.values)

    @property
    def _computed(self) -> bool:
        return self.metric.compute is not None and self._in_python

    @property
    def _has_stored_rows(self) -> bool:
        return any(relation.rows for relation in self.relations.values())

    @functools.cached_property
    def _prepared(self) -> Call:
        prepare = self.metric.prepare
        return self.other(self.metric, **prepare(self)) if prepare and self._in_python else self

    def _open(self, name: str) -> Table:
        source = self.values[name]
        if id(source) not in self._opened:
            self._opened[id(source)] = source, self.engine.open(source, name)
        return self._opened[id(source)][1]

    def _read_tables(self) -> None:
        """The table that says what types the others should have is read first."""
        further = {name: holds for name, holds in self.metric.holds.items() if name in self.tables}
        elsewhere = {name for holds in further.values() for name in holds if name in self.metric.elsewhere}
        held = {"source": [name for name in self.values if name not in elsewhere], **further}
        inferred = self.values.get("features", "") is None
        if inferred:
            self.relations["source"] = Relation("source")
            self.relations["source"].columns = self.tables["source"].columns
            self.values["features"] = self._default_features(held["source"])
        self.macros.check_columns("features", self.columns("features"), 0)
        first, *others = sorted(held, key=lambda name: not self.metric.argument(name).sets_types)
        like = self._declared_kinds()
        self._read(first, held[first], like)
        if inferred and first == "source":  # again, for a choice that depends on their types
            self.values["features"] = self._default_features(held["source"])
        for name in others:
            shared = {} if self.tables[name] is self.tables[first] else self._kinds_in(first, held[name])
            self._read(name, held[name], shared | like)
        for name, holds in held.items():
            self._check_numbers(name, holds)

    def _declared_kinds(self) -> dict[str, str]:
        """What a stored table, or else the argument `types`, says that columns are."""
        rows = (row for relation in self.relations.values() for row in relation.rows or [])
        words = {row["feature"]: row["type"] for row in rows if row.get("feature") and row.get("type")}
        given = self.values.get("types")
        words = {**(given if isinstance(given, Mapping) else {}), **words}
        return {str(name): _KINDS[word] for name, word in words.items() if word in _KINDS}

    def _kinds_in(self, name: str, holds: Iterable[str]) -> dict[str, str]:
        """The kinds that a table's features have, and which of its other columns are text."""
        types, kinds = self.relations[name].types, {}
        for column, argument in self._used(holds).items():
            type_ = types.get(column) if isinstance(column, str) else None
            kind = _KINDS.get(self.macros.type_named(type_)) if type_ else None
            if kind and (kind == "text" or argument == "features"):
                kinds[str(column)] = kind
        return kinds

    def _default_features(self, holds: Iterable[str]) -> list[str] | None:
        choose = self.metric.default_features
        if isinstance(choose, str):
            roles = [name for name in getattr(self.macros, choose).parameters if name in holds]
            found = self._find("source", roles)
            exact = {name: self._for_macro(name, found) for name in roles if self.kinds[name] in COLUMN_KINDS}
            features = self.macro(choose, **exact)
        else:
            features = choose(self)
        return None if features is None else list(features)

    def _used(self, holds: Iterable[str]) -> dict[str | Sql, str]:
        """Each column of these arguments, and the argument that names it."""
        return {column: name for name in holds if self.kinds.get(name) in COLUMN_KINDS for column in self.columns(name)}

    def _find(self, name: str, holds: Iterable[str]) -> dict[str, str]:
        columns = self.tables[name].columns
        named = {column: argument for column, argument in self._used(holds).items() if isinstance(column, str)}
        return {} if columns is None else find_columns(named, columns, name)

    def _filter(self, name: str) -> str:
        return text_of(self.values.get("where" if name == "source" else f"{name}_where") or "")

    def _read(self, name: str, holds: Iterable[str], like: Mapping[str, str]) -> None:
        models = [
            self.values[a]
            for a, kind in self.kinds.items()
            if kind is Kind.MODEL and isinstance(self.values[a], str | Sql)
        ]
        wanted = Wanted(
            columns=self._used(holds),
            found=self._find(name, holds),
            texts=[text for text in [self._filter(name), *map(text_of, models)] if text],
            nominal={column for a in self.values if self.metric.argument(a).nominal for column in self.columns(a)},
            like=like,
            whole_rows=name == "source" and self.metric.keeps_rows,
        )
        found = read(self.engine, self.tables[name], wanted)
        self.relations[name], self._standalone[name] = found.relation, found.standalone
        if "categorical" in self.values and not self._has_stored_rows:
            listed = self.columns("categorical")
            if more := [c for c in self.columns("features") if c in found.categories and c not in listed]:
                self.values["categorical"] = [*listed, *more]

    def _check_numbers(self, name: str, holds: Iterable[str]) -> None:
        relation, numbers = self.relations[name], self.macros.number_types()
        for argument in holds:
            if argument not in self.values or not self.metric.argument(argument).numeric:
                continue
            is_score = argument != "weight" and self.kinds[argument] is not Kind.AMOUNT
            for column in self.columns(argument):
                graded = "grades" in self.values and (self.values["grades"] or name_of(column) in relation.orders)
                type_ = relation.types.get(column_sql(self.engine, column))
                if type_ and not (is_score and graded) and self.macros.type_named(type_) not in numbers:
                    raise self._not_numeric(argument, column, relation)

    def _with_label_values(self, error: Error) -> Error:
        """A guard inside an aggregate names a value or two. Whoever mends the call needs them all."""
        if not str(error).startswith("label ") or self.macros.engine()["own_plans"]:
            return error
        values: set[str] = set()
        for name in self.tables:
            if name == "source" or "label" in self.metric.holds.get(name, ()):
                query = self.macro(
                    "label_values", source=self.relations[name], where=self._filter(name), most=_LISTED + 1
                )
                values.update(self.engine.fetch(query).to_series())
        listed = ", ".join(f'"{value}"' for value in sorted(values)[:_LISTED])
        return Error(f"{error} Its values are {listed}{' and more' if len(values) > _LISTED else ''}.")

    def _not_numeric(self, argument: str, column: str | Sql, relation: Relation) -> Error:
        value = column_sql(self.engine, column)
        sample = self.engine.fetch(f"SELECT max({self.macros.text(value)}) AS example FROM {relation}").item()
        example = "" if sample is None else f', such as "{sample}"'
        graded = "list its grades in grades, " if "grades" in self.values and argument == "score" else ""
        return Error(
            f'{argument} "{name_of(column)}" is {relation.types[name_of(column)]}{example}, not a number. '
            f"Choose a numeric column, {graded}or give an expression such as {self.macros.double(value)}."
        )

    def _for_macro(self, name: str, renamed: Mapping[str, str] | None = None) -> object:
        value, kind = self.values[name], self.kinds[name]
        if value is None:
            return None
        if kind is Kind.AMOUNT and isinstance(value, int | float):
            return repr(value)
        if kind in (Kind.EXPRESSION, Kind.AMOUNT, Kind.COLUMN, Kind.COLUMNS, Kind.NAMES):
            columns = [renamed.get(c, c) if renamed and isinstance(c, str) else c for c in self.columns(name)]
            listed = [{"sql": column_sql(self.engine, c), "name": c.name} if isinstance(c, Sql) else c for c in columns]
            if kind in (Kind.COLUMNS, Kind.NAMES):
                return listed
            if len(columns) != 1:
                raise Error(f"{name} names {len(columns)} columns. Give one.")
            return listed[0] if kind is Kind.COLUMN else column_sql(self.engine, columns[0])
        if kind is Kind.DIRECTIONS and isinstance(value, Mapping):
            scores = [name_of(c) for argument in self.metric.argument(name).scores for c in self.columns(argument)]
            if unknown := [score for score in value if score not in scores]:
                raise Error(
                    f'{name} names "{unknown[0]}", which is not a score here. {near_matches(unknown[0], scores)}'
                )
            return [value.get(score, "bad") for score in scores]
        return value.sql if isinstance(value, Sql) else value
