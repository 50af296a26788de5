"""What is particular to each warehouse and driver. Their results are checked through the `on` fixture."""

import contextlib
import importlib
import json
import re
import socket
import subprocess
import sys
import time
import types
import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from urllib.parse import urlsplit

import polars as pl
import pytest
from click.testing import CliRunner
from conftest import ROOT
from every_function import tables
from polars.testing import assert_frame_equal
from ways_in import Postgres, Spark, need, spark_builder, trino_connection

import sqlmetrics as sm
from sqlmetrics.cli import cli
from sqlmetrics.engines import connect, engine_for
from sqlmetrics.engines.base import Engine

STRAY = sm.sql("SELECT * FROM (VALUES (1, 0), (2, 1), (3, 5)) AS v (s, bad)")
STRAY_MESSAGE = r'^label "bad" has the value "5".*with good\.( Its values are "0", "1", "5"\.)?$'


@pytest.fixture(scope="module")
def reader_url(postgres, postgres_url):
    """The URL of a role that can only read the table `Risk Book`.loans."""
    owner, role = Postgres(postgres), f"reader_{uuid.uuid4().hex}"
    owner.con.execute('CREATE SCHEMA "Risk Book"')
    owner.load(tables()["early"], '"Risk Book".loans')
    owner.con.execute(f"""
        CREATE ROLE {role} LOGIN PASSWORD 's3cret'; ALTER ROLE {role} SET default_transaction_read_only = on;
        GRANT USAGE ON SCHEMA "Risk Book" TO {role}; GRANT SELECT ON "Risk Book".loans TO {role}
    """)
    url = urlsplit(postgres_url)
    yield url._replace(netloc=f"{role}:s3cret@{url.hostname}:{url.port}").geturl()
    owner.con.execute(f'DROP SCHEMA "Risk Book" CASCADE; DROP ROLE {role}')


def test_postgres_serves_a_read_only_role_with_a_binning_from_a_frame(reader_url):
    with need("psycopg").connect(reader_url) as con:
        found = sm.woe("Risk Book.loans", label="BAD", binning=tables()["stored"], con=con)
        assert con.info.transaction_status.name == "IDLE"
    assert_frame_equal(found, tables()["stored"])


@pytest.fixture(params=["psycopg", "psycopg2", "sqlalchemy psycopg", "sqlalchemy psycopg2"])
def client(request, postgres_url):
    """A connection to PostgreSQL whose own cursors give no tuples, and a function that runs SQL on it."""
    driver = need(request.param.split()[-1])
    if request.param.startswith("sqlalchemy"):
        engine = need("sqlalchemy").create_engine(postgres_url.replace("://", f"+{driver.__name__}://"))
        with engine.connect() as con:
            yield con, con.exec_driver_sql
        engine.dispose()
        return
    if request.param == "psycopg":
        con = driver.connect(postgres_url, row_factory=driver.rows.dict_row)
    else:
        con = driver.connect(postgres_url, cursor_factory=importlib.import_module("psycopg2.extras").RealDictCursor)

    def run(query):
        (cursor := con.cursor()).execute(query)
        return cursor

    yield con, run
    con.close()


def test_postgres_transaction_is_neither_aborted_nor_committed(client):
    con, run = client
    run(f"CREATE TEMP TABLE t ON COMMIT DROP AS {STRAY.sql}")
    state = "SELECT name, setting FROM pg_settings UNION ALL SELECT name, statement FROM pg_prepared_statements"
    before = run(state).fetchall()
    for table, message in [("t", STRAY_MESSAGE), ("absent", "does not exist")]:
        with pytest.raises(sm.Error, match=message):
            sm.auc(table, "s", "bad", con=con)
    assert sm.auc("t", "s", "bad", where="s % 3 > 0", con=con)["auc"][0] == 1
    assert (run(state).fetchall(), len(run("SELECT s FROM t").fetchall())) == (before, 3)


@pytest.mark.parametrize("autocommit", [False, True])
@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_postgres_connection_outside_a_transaction_stays_outside(driver, autocommit, postgres_url):
    with contextlib.closing(need(driver).connect(postgres_url)) as con:
        con.autocommit = autocommit
        with pytest.raises(sm.Error, match=STRAY_MESSAGE):
            sm.auc(STRAY, "s", "bad", con=con)
        assert (con.info.transaction_status, con.autocommit) == (0, autocommit)
    with pytest.raises(sm.Error, match="closed"):
        sm.auc(STRAY, "s", "bad", con=con)


@pytest.mark.parametrize("server", ["postgres_url", "trino_url"])
def test_a_url_and_a_sqlalchemy_engine(server, request, far_east):
    url = request.getfixturevalue(server)
    engine = need("sqlalchemy").create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    for con in (url, engine, engine.url):
        assert sm.auc(STRAY, "s", "bad", where="s % 3 > 0", con=con)["auc"].to_list() == [1]
    with connect(url) as opened:
        assert opened.fetch("SELECT CAST(DATE '1970-01-01' AS TIMESTAMP WITH TIME ZONE) AS t")["t"].dt.epoch()[0] == 0
    assert engine.pool.checkedout() == 0
    engine.dispose()


def test_trino_transaction_is_never_aborted(trino_url):
    with trino_connection(trino_url, isolation_level=need("trino").transaction.IsolationLevel.READ_UNCOMMITTED) as con:
        with pytest.raises(sm.Error, match=STRAY_MESSAGE):
            sm.auc(STRAY, "s", "bad", con=con)
        assert con.transaction is None
        con.cursor().execute("SELECT 1").fetchall()
        with pytest.raises(sm.Error, match="in a transaction"):
            sm.auc(STRAY, "s", "bad", con=con)
        assert con.cursor().execute("SELECT 2").fetchall() == [[2]]


def test_postgres_from_the_command_line(reader_url):
    words = ["auc", "Risk Book.loans", "--score=champion", "--label=bad", "--format=json", "--database", reader_url]
    assert json.loads(CliRunner().invoke(cli, words).stdout)[0]["n"] == 2000


@pytest.mark.parametrize("scheme", ["postgresql", "postgresql+psycopg", "trino", "unknown"])
@pytest.mark.parametrize(
    "rest",
    [
        *(
            f"me:{password}@HOST/db"
            for password in ["s3cret", "s3cret%zz", "x@s3cret", "s3cret/x", "s3cret?x", "s3cret?a=b"]
        ),
        "me@HOST/db?password=s3cret%zz",
    ],
)
def test_a_password_is_never_printed(scheme, rest):
    need("psycopg"), need("trino")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"{scheme}://" + rest.replace("HOST", f"127.0.0.1:{unanswered.getsockname()[1]}")
        result = CliRunner().invoke(cli, ["auc", "t", "--score=s", "--label=bad", "--database", url])
    assert (result.exit_code, result.stderr[:6]) == (2, "Error:")
    assert "s3cret" not in result.output


@pytest.fixture
def far_east(monkeypatch):
    """This process, 14 hours ahead of UTC."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Kiritimati")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("on", ["postgres", "spark", "trino"], indirect=True)
def test_times_are_the_same_in_every_zone(on, far_east):
    clock = pl.Series([datetime(2024, 1, 31, 23, 30), datetime(2024, 2, 1, 0, 30)] * 2)
    rows = pl.DataFrame(
        {"clock": clock, "moment": clock.dt.replace_time_zone("UTC"), "s": [1, 2, 3, 4], "bad": [0, 0, 1, 1]}
    )
    run = on.con.sql if isinstance(on, Spark) else on.con.cursor().execute
    run("SET TIME ZONE 'America/Los_Angeles'")
    try:
        groups = on.auc(rows, "s", "bad", by=["clock", "moment"])
        months = on.monitor(rows, rows, "s", "bad", period="moment", every="month")
    finally:
        run("SET TIME ZONE 'UTC'")
    assert_frame_equal(groups.select("clock", "moment"), rows.select("clock", "moment").head(2))
    assert months.select("period", "n").rows() == [(date(2024, 1, 1), 2), (date(2024, 2, 1), 2)]


@pytest.mark.parametrize("on", ["postgres", "clickhouse", "spark", "trino"], indirect=True)
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("deciles", {"bins": [0.3, 0.35]}),
        ("deciles", {"bins": 8, "method": "width"}),
        ("cutoff", {"at": 0.35}),
        ("ks", {"special": 0.3}),
    ],
)
def test_sql_without_types_compares_a_float32_at_its_precision(on, function, arguments):
    """As a double, the 32-bit 0.3 is above 0.3, and 0.35 is below 0.35."""
    rows = pl.DataFrame({"pd": pl.Series([0.3, 0.35, 0.35, 0.1, 0.5], dtype=pl.Float32), "bad": [0, 1, 0, 0, 1]})
    table = on.load(rows)
    if isinstance(on, Spark):
        table.createOrReplaceTempView(table := "singles")
    with engine_for(on.con) as engine:
        found = engine.fetch(sm.render(function, table, score="pd", label="bad", dialect=engine.dialect, **arguments))
    assert_frame_equal(found, getattr(sm, function)(rows, "pd", "bad", **arguments), check_dtypes=False)


@pytest.mark.parametrize("on", ["duckdb", "postgres", "spark", "trino"], indirect=True)
def test_a_failed_cast_names_the_value(on):
    rows = pl.DataFrame({"s": ["1", "n/a"], "bad": [0, 1]})
    with pytest.raises(sm.Error, match="n/a") as caught:
        on.auc(rows, sm.sql("CAST(s AS INTEGER)"), "bad")
    assert "sqlmetrics" not in str(caught.value)


@pytest.mark.parametrize("on", ["postgres", "spark", "trino"], indirect=True)
def test_a_long_result_comes_in_batches(on):
    with engine_for(on.con, None) as engine:
        for where, batches in [("s > 0", [[1, 2], [3]]), ("s < 0", [[]])]:
            found = engine.batches(f"{STRAY.sql} WHERE {where} ORDER BY s", 2)
            assert [frame["s"].to_list() for frame in found] == batches


GUARD = 'label "bad" has the value "1.5: a". Name the good ones.'


@pytest.mark.parametrize(
    ("message", "explained"),
    [
        (f"Invalid Input Error: sqlmetrics: {GUARD}\n\nLINE 3: ... error('sqlmetrics: a.' || b.c)", GUARD),
        (f'invalid input syntax for type integer: "sqlmetrics: {GUARD}"', GUARD),
        (f"[USER_RAISED_EXCEPTION] sqlmetrics: {GUARD} SQLSTATE: P0001\n\nJVM stacktrace:\norg.apache", GUARD),
        (f"Job aborted: java.lang.RuntimeException: sqlmetrics: {GUARD}\n\tat org.apache.spark", GUARD),
        ("Could not convert 'x'\n\nLINE 3: error('sqlmetrics: a.')", "Could not convert 'x'"),
        ('Cannot resolve "raise_error(sqlmetrics: a.)".', 'Cannot resolve "raise_error(sqlmetrics: a.)".'),
    ],
)
def test_a_guards_message_is_taken_whole_and_never_from_the_query(message, explained):
    assert str(Engine("duckdb").explain(message)) == explained


@pytest.mark.parametrize(
    ("module", "name", "kinds", "failure"),
    [
        (
            "snowflake.connector",
            "SnowflakeConnection",
            [("N", 0), ("AUC", 1), ("Home", 2), ("DAY", 3), ("MOMENT", 7), ("FLAG", 13)],
            f"100038 (22018): Numeric value 'sqlmetrics: {GUARD}' is not recognized",
        ),
        (
            "google.cloud.bigquery.dbapi",
            "Connection",
            [
                ("n", "INTEGER"),
                ("auc", "FLOAT"),
                ("Home", "STRING"),
                ("day", "DATE"),
                ("moment", "TIMESTAMP"),
                ("flag", "BOOLEAN"),
            ],
            f"400 sqlmetrics: {GUARD}; reason: invalidQuery, message: sqlmetrics: {GUARD}\n\nLocation: US\nJob ID: a.b",
        ),
        (
            "databricks.sql.client",
            "Connection",
            [
                ("n", "bigint"),
                ("auc", "double"),
                ("Home", "string"),
                ("day", "date"),
                ("moment", "timestamp"),
                ("flag", "boolean"),
            ],
            f"[USER_RAISED_EXCEPTION] sqlmetrics: {GUARD} SQLSTATE: P0001",
        ),
    ],
    ids=["snowflake", "bigquery", "databricks"],
)
def test_a_stand_in_for_each_cloud_driver(module, name, kinds, failure, monkeypatch):
    """It has no `commit` or `rollback` to call."""
    moment = datetime(2024, 1, 1, 9, tzinfo=timezone(timedelta(hours=9)))

    class StandIn:
        description = tuple((column, code, None, None, 38, 0, True) for column, code in kinds)

        def cursor(self):
            return self

        def execute(self, query):
            if query == "fail":
                raise RuntimeError(failure)

        def fetchall(self):
            return [(2**40, 0.1, "own", date(2024, 1, 1), moment, True)]

        def close(self):
            pass

    monkeypatch.setitem(sys.modules, module, types.SimpleNamespace(**{name: StandIn}))
    row = {
        "n": 2**40,
        "auc": 0.1,
        "Home": "own",
        "day": date(2024, 1, 1),
        "moment": moment.astimezone(UTC),
        "flag": True,
    }
    with connect(StandIn()) as engine:
        assert_frame_equal(engine.fetch("rows"), pl.DataFrame([row]), check_exact=True)
        with pytest.raises(sm.Error, match=f"^{re.escape(GUARD)}$"):
            engine.fetch("fail")


def test_spark_dataframe_keeps_its_cache_and_leaves_no_view(request, spark):
    frame = Spark(request).load(tables()["early"]).cache()
    before = spark.catalog.listTables()
    assert sm.auc(frame, "champion", "bad")["n"][0] == 2000
    assert (spark.catalog.listTables(), frame.storageLevel.useMemory) == (before, True)


SPREAD_CALLS = {
    "performance": {"score": "share", "label": "bad"},
    "auc": {"score": "offset", "label": "bad"},
    "ks": {"score": "offset", "label": "bad", "by": "g"},
    "deciles": {"score": "offset", "label": "bad"},
    "curve": {"score": "offset", "label": "bad"},
    "psi": {"reference": "spread", "features": "offset"},
}


@pytest.mark.parametrize("name", SPREAD_CALLS)
def test_spark_sends_no_task_all_the_scores(name, classic_spark):
    """Each exchange of the executed plan that carries many rows spreads them, also for scores of 1,000,000 ± 100.

    The session broadcasts nothing on the strength of a size, as with a table too large for that.
    """
    rows, spark = 100_000, classic_spark.newSession()
    spark.conf.set("spark.sql.shuffle.partitions", "8")
    columns = ["id / 1e5 AS share", "999900 + id / 5e2 AS offset", "pmod(hash(id), 200000) < id AS bad", "id % 2 AS g"]
    spark.range(rows).selectExpr(*columns).createTempView("spread")
    frame = spark.sql(sm.render(name, "spread", **SPREAD_CALLS[name], con=spark))
    frame.collect()
    largest = dict(largest_tasks(frame._jdf.queryExecution().executedPlan(), spark._jsc.sc()))
    assert 0 < max(largest.values()) < rows / 2, largest


def largest_tasks(node, context):
    """Each shuffle and broadcast under a plan node, with about the most rows that it sent to one task."""
    if node.nodeName() == "Exchange":
        sizes = list(context.submitMapStage(node.shuffleDependency()).get().bytesByPartitionId())
        moved = node.metrics().apply("shuffleRecordsWritten").value()
        yield f"{node.outputPartitioning().toString()} at {node.id()}", moved * max(sizes) / max(sum(sizes), 1)
    if node.nodeName() == "BroadcastExchange":
        yield f"broadcast at {node.id()}", node.metrics().apply("numOutputRows").value()
    for index in range(node.children().size()):
        yield from largest_tasks(node.children().apply(index), context)


def test_spark_cluster_ranks_twenty_million_distinct_scores(tmp_path):
    """Scores 0 to n - 1, of which every tenth is bad: the k-th of the b bads outranks 9k goods."""
    spark_builder(tmp_path)
    code = f"""
import sqlmetrics as sm
from ways_in import spark_builder
spark = spark_builder({str(tmp_path)!r}).master("local-cluster[2,1,2048]").config("spark.executor.memory", "2g")
spark = spark.config("spark.sql.shuffle.partitions", "16").config("spark.driver.memory", "1g").getOrCreate()
scores = spark.range(20_000_000, numPartitions=8).selectExpr("id / 20000000 AS pd", "id % 10 = 9 AS bad")
print(sm.performance(scores, "pd", "bad").write_json())
print(spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() - 1)
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "tests", text=True)
    result, executors = output.splitlines()[-2:]
    found, bads = pl.read_json(result.encode()).row(0, named=True), 2_000_000
    assert (found["n"], found["bads"], executors) == (20_000_000, bads, "2")
    assert (found["auc"], found["ks"]) == pytest.approx(((bads + 1) / 2 / bads, 1 / bads), abs=1e-12)
