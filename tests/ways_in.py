"""The ways to reach a metric, each behind the Python API's own signatures and taking Polars frames as tables."""

import inspect
import io
import os
import shutil
import uuid
from urllib.parse import urlsplit

import duckdb
import polars as pl
import pytest
from click.testing import CliRunner

import sqlmetrics as sm
from sqlmetrics.api.running import run
from sqlmetrics.declarations import METRICS, Kind
from sqlmetrics.rendering.outcomes import Outcome
from sqlmetrics.table_macros.definitions import statements
from sqlmetrics.table_macros.installing import outcome_statements


def absent(what):
    """Skip for want of an engine or a tool, unless this run must have them all."""
    (pytest.fail if os.environ.get("SQLMETRICS_REQUIRE_ALL") else pytest.skip)(what)


def need(module):
    try:
        return __import__(module)
    except ImportError:
        absent(f"{module} is not installed")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Way:
    """Loads each frame by `load`, and hands the call to `call`."""

    def __getattr__(self, name):
        if name not in METRICS:
            raise AttributeError(name)

        def function(*args, **kwargs):
            given = inspect.signature(METRICS[name].function).bind(*args, **kwargs).arguments
            loaded = {k: self.load(v) if isinstance(v, pl.DataFrame) else v for k, v in given.items() if v is not None}
            return self.call(METRICS[name], loaded)

        return function

    def call(self, metric, arguments):
        connection = {"con": self.con} if "con" in inspect.signature(metric.function).parameters else {}
        return metric.function(**arguments, **connection)


class Portable(Way):
    """DuckDB on the plans that the other engines take."""

    def load(self, frame):
        return frame

    def call(self, metric, arguments):
        return run(metric.name, arguments, portable=True)


class OnFiles(Way):
    def __init__(self, request):
        self.folder = request.getfixturevalue("tmp_path_factory").mktemp("tables")

    def load(self, frame):
        path = self.folder / f"{uuid.uuid4().hex}.parquet"
        frame.write_parquet(path)
        return str(path)


class TableMacros(OnFiles):
    def __init__(self, request):
        super().__init__(request)
        strict = {"table_function_identifier_conversion": "DISABLE_IMPLICIT_STRING"}
        self.con = duckdb.connect(config={} if duckdb.__version__.startswith("1.") else strict)
        self.installed = set()
        self.con.execute(outcome_statements()[0])

    def call(self, metric, arguments):
        if not metric.has_table_macro:
            pytest.skip(f"{metric.name} has no table macro")
        if metric.name not in self.installed:
            self.con.execute(statements(metric.name)[0])
            self.installed.add(metric.name)
        try:
            self.con.execute(f"CREATE OR REPLACE TEMP TABLE result AS {macro_call(metric, arguments)}")
            return pl.DataFrame(self.con.table("result"))
        except duckdb.InvalidInputException as error:
            raise sm.Error(str(error).partition("sqlmetrics: ")[2]) from None


def macro_call(metric, arguments):
    def constant(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{constant(k)}: {constant(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(constant, value)) + "]"
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)

    def expression(value):
        if not isinstance(value, Outcome):
            return quoted(value)
        options = [f"{name} := {constant(item)}" for name, item in outcome_options(value).items()]
        return f"outcome({', '.join([quoted(value.opened), quoted(value.defaulted), *options])})"

    arguments = dict(arguments)
    if isinstance(directions := arguments.get("higher_is"), dict):
        scores = [s for k in ("score", "challengers", "scores") for s in listed(arguments.get(k, []))]
        arguments["higher_is"] = [directions.get(score, "bad") for score in scores]
    if is_list := isinstance(scores := arguments.get(metric.listable), list):
        del arguments[metric.listable]
    given = {
        k: (expression if metric.argument(k).kind is Kind.EXPRESSION else constant)(v) for k, v in arguments.items()
    }
    if is_list:
        given |= {metric.listable: "NULL", f"{metric.listable}s": constant(scores)}
    given = {name: "NULL" for name in metric.required if f"{name}_where" in given} | given
    if "weight" in given and metric.name in ("fit_bins", "coverage", "cutoff", "fairness", "rules", "crosstab"):
        given.setdefault("label", "false" if metric.name == "fit_bins" else "NULL")
    if "weight" in given and metric.name.startswith("shap"):
        given = {"model": "NULL", "features": "NULL", "background": given["source"], **given}
    return f"FROM {metric.name}(" + ", ".join(f"{quoted(k)} := {v}" for k, v in given.items()) + ")"


def outcome_options(outcome):
    return {name: value for name in ("months", "as_of", "time_zone") if (value := getattr(outcome, name))}


def listed(value):
    return list(value) if isinstance(value, list | tuple) else [value]


class Command(OnFiles):
    def call(self, metric, arguments):
        from sqlmetrics.cli import cli

        output = self.folder / "result.parquet"
        words = [*command_words(metric, arguments), f"--output={output}"]
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        if result.exit_code:
            raise sm.Error(result.stderr.removeprefix("Error: ").strip())
        return pl.read_parquet(output)


def command_words(metric, arguments):
    words = [metric.name, arguments["source"]]
    for name, value in arguments.items():
        if name == "source":
            continue
        flag = "--" + name.replace("_", "-")
        if metric.argument(name).kind is Kind.FLAG:
            words += [flag] if value else [f"--no-{name}"] * metric.parameters[name].default
        elif isinstance(value, Outcome):
            options = [f"{key}={item}" for key, item in outcome_options(value).items()]
            words.append(f"{flag}=outcome:{','.join([value.opened, value.defaulted, *options])}")
        elif name == "bins" and isinstance(value, list):
            words.append(f"{flag}={','.join(map(str, value))},")
        elif name == "bins" and isinstance(value, dict):
            words += [
                f"{flag}={k}={','.join(map(str, v)) + ',' if isinstance(v, list) else v}" for k, v in value.items()
            ]
        elif isinstance(value, dict):
            words += [f"{flag}={key}={item}" for key, items in value.items() for item in listed(items)]
        else:
            words += [f"{flag}={item}" for item in listed(value)]
    return words


SQL_TYPES = {
    pl.Float64: "double precision",
    pl.Float32: "real",
    pl.Int8: "smallint",
    pl.Int16: "smallint",
    pl.Int32: "integer",
    pl.String: "varchar",
    pl.Categorical: "varchar",
    pl.Enum: "varchar",
    pl.Boolean: "boolean",
    pl.Date: "date",
}


def sql_type(type_):
    """A Polars type as PostgreSQL and Trino both spell it."""
    if type_ == pl.Datetime:
        return "timestamp(6)" + " with time zone" * bool(type_.time_zone)
    if type_ == pl.Decimal:
        return f"decimal({type_.precision or 38}, {type_.scale})"
    return SQL_TYPES.get(type_.base_type(), "bigint")


class Postgres(Way):
    def __init__(self, con):
        self.con = con

    def load(self, frame, name=None):
        table = name or f"t{uuid.uuid4().hex}"
        columns = ", ".join(f"{quoted(c)} {sql_type(t)}" for c, t in frame.schema.items())
        self.con.execute(f"CREATE {'' if name else 'TEMP'} TABLE {table} ({columns})")
        with self.con.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            frame.write_csv(buffer := io.BytesIO(), include_header=False)
            copy.write(buffer.getvalue())
        self.con.execute(f"ANALYZE {table}")
        return table


def trino_connection(url, **options):
    parts = urlsplit(url)
    _, catalog, schema = parts.path.split("/")
    return need("trino").dbapi.connect(
        parts.hostname, parts.port, parts.username, catalog=catalog, schema=schema, **options
    )


class Trino(Way):
    """A frame travels as delimited text that the server splits: it takes minutes to plan a long INSERT."""

    def __init__(self, con):
        self.con = con
        self.tables = {}

    def load(self, frame):
        key = (str(frame.schema), frame.write_csv())
        if key not in self.tables:
            self.tables[key] = self.create(frame, f"t{uuid.uuid4().hex}")
        return self.tables[key]

    def create(self, frame, table):
        cells = [self.as_text(pl.nth(i), type_).fill_null("\x1d") for i, type_ in enumerate(frame.dtypes)]
        lines = frame.select(pl.concat_str(cells, separator="\x1f")).to_series()
        columns = ", ".join(
            f"CAST(nullif(cells[{i}], chr(29)) AS {sql_type(type_)}) AS {quoted(name)}"
            for i, (name, type_) in enumerate(frame.schema.items(), 1)
        )
        batches = lines.to_frame("line").group_by((lines.str.len_bytes() + 1).cum_sum() // 700_000, maintain_order=True)
        texts = ["\x1e".join(batch["line"]).replace("'", "''") for _, batch in batches] or [""]
        for index, text in enumerate(texts):
            self.con.cursor().execute(f"""
                {f"INSERT INTO {table}" if index else f"CREATE TABLE {table} AS"} SELECT {columns}
                FROM (SELECT split(line, chr(31)) AS cells FROM UNNEST(split('{text}', chr(30))) AS lines (line))
                WHERE {frame.height} > 0
            """).fetchall()
        return table

    @staticmethod
    def as_text(column, type_):
        if type_ == pl.Datetime:
            return column.dt.to_string(f"%F %T%.6f {type_.time_zone or ''}".strip())
        return column.cast(pl.String).str.replace("inf", "Infinity") if type_.is_float() else column.cast(pl.String)


def clickhouse_type(type_):
    if type_ == pl.Datetime:
        return f"DateTime64(6, '{type_.time_zone}')" if type_.time_zone else "DateTime64(6)"
    return {pl.Date: "Date32"}.get(type_) or sql_type(type_)


class ClickHouse(OnFiles):
    """A column is Nullable only if it has a NULL: ClickHouse treats the two kinds differently."""

    def __init__(self, request):
        super().__init__(request)
        self.con = request.getfixturevalue("clickhouse")

    def load(self, frame, name=None):
        table = name or f"t{uuid.uuid4().hex}"
        columns = ", ".join(
            quoted(c.name).replace("\\", "\\\\") + f" {clickhouse_type(c.dtype)}" + " NULL" * c.has_nulls()
            for c in frame
        )
        self.con.query(f"CREATE TABLE {table} ({columns}) ENGINE = Memory")
        if frame.height:
            plain = frame.rename({name: f"c{index}" for index, name in enumerate(frame.columns)})
            path = super().load(plain.cast({pl.Categorical: pl.String, pl.Enum: pl.String, pl.Null: pl.Int64}))
            inferred = "SETTINGS use_structure_from_insertion_table_in_table_functions = 0"
            self.con.query(f"INSERT INTO {table} SELECT * FROM file('{path}') {inferred}")
        return table


def spark_builder(folder):
    need("pyspark")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        absent("Spark: Java is not installed")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.config(map=settings)


class Spark(OnFiles):
    def __init__(self, request):
        super().__init__(request)
        self.con = request.getfixturevalue("spark")

    def load(self, frame):
        frame = frame.with_columns(pl.col(pl.Datetime("ns", "*"), pl.Datetime("ns")).dt.cast_time_unit("us"))
        path = super().load(frame.rename({name: f"c{index}" for index, name in enumerate(frame.columns)}))
        return self.con.read.parquet(path).toDF(*frame.columns)


WAYS = {
    "duckdb": lambda request: sm,
    "portable": lambda request: Portable(),
    "macros": TableMacros,
    "command": Command,
    "postgres": lambda request: Postgres(request.getfixturevalue("postgres")),
    "clickhouse": ClickHouse,
    "spark": Spark,
    "trino": lambda request: Trino(request.getfixturevalue("trino")),
}
