"""`shap` and `shap_importance` for a fitted model: its features, the batches of rows, and the results."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlmetrics.errors import Error
from sqlmetrics.rendering.column_names import name_of
from sqlmetrics.rendering.expressions import Sql

if TYPE_CHECKING:
    import polars as pl

    from sqlmetrics.calls import Call
    from sqlmetrics.trees.inputs import Array
    from sqlmetrics.trees.model import Model

BATCH_CELLS = 1_000_000
MOST_BACKGROUND = 10_000


def is_fitted(values: Mapping[str, Any]) -> bool:
    return not isinstance(values["model"], str | Sql | None)


def default_features(call: Call) -> Sequence[str] | None:
    if not is_fitted(call.values):
        return call.macro("explained_columns")  # type: ignore[no-any-return]
    from sqlmetrics.trees.explainer import read_model

    names = read_model(call.values["model"]).names
    if names is None:
        raise Error("the model was fitted without column names. Give its features, in the order of its columns.")
    columns = call.tables["source"].columns or []
    spelled = {_lightgbm_name(column): column for column in columns}
    return [name if name in columns else spelled.get(name, name) for name in names]


def values(call: Call) -> pl.DataFrame:
    """`shap`: the source's rows with their values."""
    import polars as pl

    if call.values["weight"] is not None:
        raise Error("weight weighs the background, which the shap library cannot do. Leave it out.")
    trees = _Trees(call)
    added = [*(f"{name}_shap" for name in trees.names), "base_value", "prediction"]
    if taken := [name for name in added if name in (call.tables["source"].columns or [])]:
        raise Error(f'the source already has a column "{taken[0]}". Drop or rename it.')
    parts = []
    for batch in _batches(call, "source", trees.columns, whole_rows=True):
        rows, inputs = batch[:, : -len(trees.names)], batch[:, -len(trees.names) :]
        parts.append(rows.hstack(pl.DataFrame(trees.explain(inputs), added, orient="row")))
    return pl.concat(parts, how="vertical_relaxed", rechunk=False)


def importance(call: Call) -> pl.DataFrame:
    """`shap_importance`: the values pass through temporary files to the query that summarises them."""
    import polars as pl

    from sqlmetrics.calls import Call
    from sqlmetrics.engines.duckdb import DuckDB

    by, weight = call.columns("by"), call.columns("weight")
    if weight and "background" in call.tables:
        raise Error("weight would weigh the background too, which the shap library cannot do. Leave one of them out.")
    trees = _Trees(call)
    width, added = len(trees.names), [f"{name}_shap" for name in trees.names]
    carried = list(dict.fromkeys([*by, *weight]))
    with tempfile.TemporaryDirectory(prefix="sqlmetrics-") as folder:
        for index, batch in enumerate(_batches(call, "source", [*trees.columns, *carried])):
            found = pl.DataFrame(trees.explain(batch[:, :width])[:, :width], added, orient="row")
            kept = [series.alias(name_of(column)) for series, column in zip(batch[:, width:], carried, strict=True)]
            found.hstack(kept).write_parquet(Path(folder, f"{index}.parquet"), compression="uncompressed")
        named = {"by": [name_of(column) for column in by] or None, "weight": name_of(weight[0]) if weight else None}
        with DuckDB() as local:
            return Call(call.metric, {"source": Path(folder), "features": added, **named}, local).run()


class _Trees:
    """A model with its explainer, and the `columns` that it reads, in its own order."""

    def __init__(self, call: Call) -> None:
        from sqlmetrics.calls.read_columns import read_columns
        from sqlmetrics.calls.written_columns import is_tidied_away
        from sqlmetrics.trees.explainer import Explainer, read_model

        for name in ("coefficients", "scorecard", "intercept"):
            if name in call.relations or call.values.get(name):
                raise Error(f"both model and {name} are given. Give one of them.")
        model = read_model(call.values["model"])
        if "" in model.words():
            _check_empty_text_is_kept(call)
        if any(map(is_tidied_away, model.words())):
            read_columns(call, features_were_chosen=False, as_written=True)
        self.columns = _in_trained_order(model, call.columns("features"))
        self.names = [name_of(column) for column in self.columns]
        self._explainer = Explainer(model, self._background(call) if "background" in call.tables else None)

    def explain(self, rows: pl.DataFrame) -> Array:
        return self._explainer.explain(self._named(rows))

    def _background(self, call: Call) -> pl.DataFrame:
        rows = next(_batches(call, "background", self.columns, size=MOST_BACKGROUND + 1))
        if not 0 < rows.height <= MOST_BACKGROUND:
            found = "no rows" if rows.is_empty() else f"over {MOST_BACKGROUND:,} rows"
            raise Error(f"the background has {found}. Give from 1 to {MOST_BACKGROUND:,}, or leave it out.")
        return self._named(rows)

    def _named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.rename(dict(zip(rows.columns, self.names, strict=True)))


def _check_empty_text_is_kept(call: Call) -> None:
    """In most files, empty text and a missing value are the same cell."""
    for role in call.tables:
        if not call.relations[role].keeps_empty_text:
            raise Error(
                f"the model knows empty text as a category, which the {role}'s format cannot tell from a missing "
                f"value. Give the {role} as a frame or as Parquet."
            )


def _batches(
    call: Call, role: str, columns: Sequence[str | Sql], *, whole_rows: bool = False, size: int | None = None
) -> Iterator[pl.DataFrame]:
    """The rows of the source or the background, ending in `columns` under names of their own."""
    from sqlmetrics.calls.relations import column_sql

    listed = ", ".join(f"{column_sql(call.engine, column)} AS sm_x{i}" for i, column in enumerate(columns))
    relation = call.relations[role]
    where = call.filter(role)
    query = f"SELECT {'*, ' * whole_rows}{listed} FROM {relation}" + (f" WHERE {where}\n" if where else "")
    if size is not None:
        return iter([call.engine.fetch(f"{query} LIMIT {size}")])
    return call.engine.batches(query, max(1, BATCH_CELLS // len(columns)))


def _lightgbm_name(column: str) -> str:
    return column.replace(" ", "_")


def _in_trained_order(model: Model, columns: list[str | Sql]) -> list[str | Sql]:
    """By name where the model knows the names. Otherwise they are taken in the order given."""
    names = model.names
    if names is None:
        if model.width != len(columns):
            raise Error(
                f"the model reads {model.width} features, and features names {len(columns)}. Give each of them."
            )
        return columns
    given = {_lightgbm_name(name_of(column)): column for column in columns} | {name_of(c): c for c in columns}
    if absent := [name for name in names if name not in given]:
        raise Error(f'the model reads "{absent[0]}", which is not among the features. Give it, or sm.sql(..., name).')
    if len(columns) > len(names):
        raise Error(f"the model reads {len(names)} features, and features names {len(columns)}. Leave the rest out.")
    return [given[name] for name in names]
