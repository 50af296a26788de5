"""Data in memory as a DuckDB table. A column's type is decided on all of its values."""

import datetime as dt
import importlib
import numbers
import os
import re
import sys
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Protocol

import duckdb
import polars as pl

from sqlmetrics.engines.bound_tables import is_elsewhere
from sqlmetrics.engines.objects import is_instance
from sqlmetrics.errors import Error
from sqlmetrics.files.finding import looks_like_file
from sqlmetrics.files.options import File
from sqlmetrics.files.parquet import ParquetFiles
from sqlmetrics.files.scan import Scan, Workspace, declared, nothing, quoted

_BATCH_ROWS = 122_880  # DuckDB scans an Arrow stream with one thread per batch
_ZONE = re.compile(r"(?!UTC.)[A-Z][-+\w/]*")  # times with a bare offset are read at their clock time, as in a file


def is_local(source: object) -> bool:
    """Whether a source is a file or a frame, which only DuckDB reads."""
    if isinstance(source, str):
        return looks_like_file(source)
    if type(source).__module__.startswith("pyspark.") or is_elsewhere(source):  # these offer an Arrow stream too
        return False
    return isinstance(source, File | os.PathLike | pl.LazyFrame | dict) or hasattr(source, "__arrow_c_stream__")


def with_enums(scan: Scan, relation: duckdb.DuckDBPyRelation) -> Scan:
    types = zip(relation.columns, relation.types, strict=True)
    orders: dict[str, Any] = {name: type_.children[0][1] for name, type_ in types if type_.id == "enum"}
    return replace(scan, orders=orders, nominal=set(orders))


def to_polars(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """A result. Polars cannot take an INTERVAL, so that travels as microseconds."""
    durations = [name for name, type_ in zip(relation.columns, relation.types, strict=True) if type_.id == "interval"]
    if not durations:
        return pl.DataFrame(relation)
    counted = ", ".join(f"epoch_us({quoted(name)}) AS {quoted(name)}" for name in durations)
    return pl.DataFrame(relation.select(f"* REPLACE ({counted})")).cast(dict.fromkeys(durations, pl.Duration("us")))


class Loader(Workspace, Protocol):
    def load(self, data: Any, items: str = "*") -> str:
        """Store a select list over Arrow data in a temporary table and return its name."""

    def copy(self, relation: duckdb.DuckDBPyRelation) -> str:
        """The same for a relation of any connection."""


class Frame:
    """Polars, pandas or Arrow data, a dict of lists, or a DuckDB relation.

    The columns in use are copied once. That makes them one draw of a lazy source, and gives DuckDB the row count and
    ranges without which it plans for a single row.
    """

    def __init__(self, data: Any, workspace: Loader, role: str) -> None:
        self._workspace, self._role = workspace, role
        self._pandas = {}
        if isinstance(data, dict):
            series = {str(name): _as_series(values) for name, values in data.items()}
            self._pandas = {name: values for name, values in series.items() if is_instance(values, "pandas", "Series")}
            data = pl.DataFrame({name: _named(name, _from_sequence, values) for name, values in series.items()})
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            self.columns = data.collect_schema().names()
        elif is_instance(data, "pandas", "DataFrame") or isinstance(data, duckdb.DuckDBPyRelation):
            self.columns = [str(column) for column in data.columns]
        elif _is_arrow(data):
            self.columns = list(data.column_names)
        else:  # a stream, which can be read only once
            data = workspace.con.table(workspace.load(data))
            self.columns = data.columns
        self._data: Any = data

    def read(
        self,
        columns: Sequence[str],
        *,
        categories: Collection[str] = (),
        carried: Collection[str] = (),
        verbatim: bool = False,
        like: Mapping[str, str] | None = None,
    ) -> Scan:
        data, workspace, shown = self._data, self._workspace, quoted(self._role)
        positions = self._positions(columns)
        names = [self.columns[at] for at in positions]
        if isinstance(data, duckdb.DuckDBPyRelation):
            chosen = data.select(", ".join(f"#{at + 1}" for at in positions))
            return with_enums(Scan(workspace.copy(chosen), shown), chosen)
        if isinstance(data, pl.LazyFrame):
            spool = workspace.scratch() / f"{uuid.uuid4().hex}.parquet"
            data.select(pl.nth(positions)).sink_parquet(spool, compression="lz4")
            stored = ParquetFiles([spool], File(spool), workspace)
            stored.columns = names
            return replace(stored.read(names, like=like), sql=shown)
        if _is_arrow(data):
            return self._read_arrow(sys.modules["pyarrow"].table(data.select(positions)), like)
        if isinstance(data, pl.DataFrame):
            frame, series = data[:, positions], {name: self._pandas[name] for name in names if name in self._pandas}
        else:
            series = {name: data.iloc[:, at] for name, at in zip(names, positions, strict=True)}
            frame = pl.DataFrame({name: _named(name, _from_pandas, column) for name, column in series.items()})
        listed = {
            name: _order(_from_pandas(column.cat.categories.to_series()), column.cat.ordered)
            for name, column in series.items()
            if column.dtype.name == "category"
        }
        scan = declared(Scan("", shown), frame.schema)
        scan = replace(scan, orders=dict(scan.orders) | _known(listed), nominal={*scan.nominal, *listed})
        empty = {column.name: column.dtype == pl.Null for column in frame if column.null_count() == frame.height}
        frame = pl.DataFrame([_named(column.name, _for_duckdb, column) for column in frame])
        return self._load(
            pl.concat([frame.clear(), *frame.iter_slices(_BATCH_ROWS)], rechunk=False), names, scan, empty, like
        )

    def _read_arrow(self, table: Any, like: Mapping[str, str] | None) -> Scan:
        arrow, compute = sys.modules["pyarrow"], importlib.import_module("pyarrow.compute")
        listed, zones, empty = {}, {}, {}
        for at, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            if column.null_count == len(column):
                empty[name] = column.type == arrow.null()
            elif isinstance(column.type, arrow.DictionaryType):
                values = pl.Series(column.unify_dictionaries().chunk(0).dictionary)
                listed[name] = _order(values, True) if column.type.ordered else []  # else the order of first use
            elif zone := getattr(column.type, "tz", None):
                if _ZONE.fullmatch(zone):
                    zones[name] = zone
                else:
                    table = table.set_column(at, name, compute.local_timestamp(column))
        scan = Scan("", quoted(self._role), _known(listed), zones, nominal=set(listed))
        return self._load(table.to_reader(_BATCH_ROWS), table.column_names, scan, empty, like)

    def _load(
        self, data: Any, names: list[str], scan: Scan, empty: dict[str, bool], like: Mapping[str, str] | None
    ) -> Scan:
        """`empty` says of each column without values whether it lacks a type too."""
        values = {name: nothing(like, name) for name, untyped in empty.items() if untyped or name in (like or {})}
        items = ", ".join(f"{values.get(name, f'#{at}')} AS {quoted(name)}" for at, name in enumerate(names, 1))
        return replace(scan, relation=self._workspace.load(data, items), empty=set(empty))

    def _positions(self, columns: Sequence[str]) -> list[int]:
        wanted = set(columns)
        positions = [at for at, name in enumerate(self.columns) if name in wanted] or [0]
        seen: dict[str, int] = {}
        for at in positions:
            if (first := seen.setdefault(self.columns[at].lower(), at)) != at:
                raise Error(
                    f'the {self._role} has both "{self.columns[first]}" and "{self.columns[at]}" among its columns, '
                    "which SQL cannot tell apart. Rename one."
                )
        if not self.columns:
            raise Error(f"the {self._role} has no columns.")
        return positions


def _is_arrow(data: object) -> bool:
    return is_instance(data, "pyarrow", "Table") or is_instance(data, "pyarrow", "RecordBatch")


def _order(categories: pl.Series, is_ordered: bool) -> list[str]:
    """The categories as text, if their order says more than sorting them would."""
    is_telling = (is_ordered and categories.dtype == pl.String) or not categories.is_sorted()
    return categories.cast(pl.String).to_list() if is_telling else []


def _known(orders: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {name: order for name, order in orders.items() if order}


def _named(name: object, convert: Callable[[Any], Any], column: Any) -> Any:
    try:
        return convert(column)
    except (ValueError, TypeError, OverflowError) as error:
        raise Error(f'column "{name}" cannot be read: {error}. Give it one type.') from None


def _for_duckdb(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object:
        return _for_duckdb(_from_values(column.to_list()))
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    if column.dtype == pl.Int128:
        return column.cast(pl.Decimal(38, 0))
    return column.cast(pl.Float32) if str(column.dtype) == "Float16" else column


def _as_series(values: Any) -> Any:
    is_pandas = is_instance(values, "pandas", "Index") or is_instance(values, "pandas.api.extensions", "ExtensionArray")
    return sys.modules["pandas"].Series(values) if is_pandas else values


def _from_sequence(values: Any) -> Any:
    if is_instance(values, "pandas", "Series"):
        return _from_pandas(values)
    if isinstance(values, list | tuple) or (is_instance(values, "numpy", "ndarray") and values.dtype == object):
        return _from_values(list(values))
    if is_instance(values, "numpy", "ndarray") and values.dtype == "datetime64[s]":
        return values.astype("datetime64[us]")
    return values


def _from_pandas(column: Any) -> pl.Series:
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        return _from_pandas(dtype.categories.to_series()).gather(codes)
    if isinstance(dtype, pandas.PeriodDtype):
        starts = _from_pandas(column.dt.start_time)
        return starts.dt.date() if (starts == starts.dt.truncate("1d")).all() else starts
    if isinstance(dtype, pandas.DatetimeTZDtype):
        zone = getattr(dtype.tz, "key", None) or getattr(dtype.tz, "zone", None) or str(dtype.tz)
        if not _ZONE.fullmatch(zone):
            return _from_pandas(column.dt.tz_localize(None))
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    if is_instance(dtype, "numpy", "dtype") and dtype.kind in "biufmM":
        values = column.dt.as_unit("us") if dtype.kind in "mM" and column.dt.unit == "s" else column
        return pl.Series(values.to_numpy(), nan_to_null=True)
    is_arrow = sys.modules.get("pyarrow") and hasattr(column.array, "__arrow_array__")
    if is_arrow and not isinstance(dtype, pandas.IntervalDtype):
        return pl.Series(column.rename(""))
    values = _from_values(column.astype(object).to_numpy(na_value=None).tolist())
    return values.cast(pl.Float32) if isinstance(dtype, pandas.Float32Dtype) else values


def _from_values(values: list[Any]) -> pl.Series:
    """Python's values in the one type that holds them all, which for numbers among words is text."""
    if any(not issubclass(kind, str | int | None) for kind in set(map(type, values))):
        values = [None if _is_missing(value) else _native(value) for value in values]
    kinds = set(map(type, values)) - {type(None)}

    def all_are(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    def each(convert: Any, dtype: Any = None) -> pl.Series:
        return pl.Series([None if value is None else convert(value) for value in values], dtype=dtype)

    if kinds <= {str} or kinds == {bool}:
        return pl.Series(values)
    if all_are(int):
        return each(int, pl.Int64 if all(-(2**63) <= (value or 0) < 2**63 for value in values) else pl.Int128)
    if all_are(int, Decimal) and all(Decimal(value or 0).is_finite() for value in values):
        scale = max(0, *(-int(Decimal(value or 0).as_tuple().exponent) for value in values))
        if scale + max(Decimal(value or 0).adjusted() for value in values) < 38 and scale < 38:
            return each(Decimal, pl.Decimal(38, scale))
    if all_are(numbers.Real, Decimal):
        if rounded := [value for value in values if isinstance(value, int) and float(value) != value]:
            raise ValueError(f"it has {rounded[0]} among fractions, which would round it")
        return each(float, pl.Float32 if {kind.__name__ for kind in kinds} == {"float32"} else pl.Float64)
    if all_are(dt.date):
        if len({getattr(value, "tzinfo", None) is None for value in values if value is not None}) > 1:
            raise ValueError("it has times both with and without a time zone")
        if kinds != {dt.date}:
            return each(lambda day: day if isinstance(day, dt.datetime) else dt.datetime.combine(day, dt.time()))
    if any(map(all_are, (dt.date, dt.time, dt.timedelta, bytes, list, dict))):
        return pl.Series(values, strict=False)
    return each(lambda value: str(value).removesuffix(".0") if isinstance(value, float) else str(value), pl.String)


def _is_missing(value: Any) -> bool:
    if type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, numbers.Real | Decimal) and bool(value != value)


def _native(value: Any) -> Any:
    """NumPy's value as Python's, but for a float32, whose precision counts."""
    if is_instance(value, "numpy", "ndarray"):
        return value.tolist()
    if not is_instance(value, "numpy", "generic") or value.dtype == "float32":
        return value
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "mM" else value).item()
