"""Fixtures shared by all tests."""

import os
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest
from clickhouse_server import serving
from ways_in import WAYS, absent, need, spark_builder, trino_connection

ROOT = Path(__file__).parent.parent
NOT_CORE = {
    f"test_{name}"
    for name in [
        "bigquery",
        "cloud_warehouses",
        "compiler",
        "dbt",
        "docs",
        "invariances",
        "layout",
        "packaging",
        "postgres_functions",
        "public_data",
        "queries",
        "render",
        "report_page",
    ]
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, one worker takes all the tests that share the Spark session. `-m core` is the quick part."""
    for item in items:
        way = item.callspec.params["on"] if "on" in item.fixturenames else None
        on_spark = way == "spark" or {"spark", "classic_spark"} & set(item.fixturenames)
        if on_spark:
            item.add_marker(pytest.mark.xdist_group("spark"))
        elif way in (None, "duckdb", "macros") and item.path.stem not in NOT_CORE and "spark" not in item.name:
            item.add_marker(pytest.mark.core)


@pytest.fixture(scope="session")
def loans():
    return pl.read_parquet(ROOT / "warehouse_fixtures" / "loans.parquet")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("SQLMETRICS_PUBLIC_DATA")
    if not folder:
        pytest.skip("set SQLMETRICS_PUBLIC_DATA to the folder of public credit data")
    return Path(folder)


@pytest.fixture(scope="session", params=list(WAYS))
def on(request):
    """The public functions on one engine: `on.auc(frame, ...)` is `sm.auc` with the frame loaded into it."""
    return WAYS[request.param](request)


@pytest.fixture(scope="session")
def postgres_url():
    """A throwaway server, on which the tests may create roles, and a database there for this process alone."""
    url = os.environ.get("SQLMETRICS_POSTGRES") or absent("PostgreSQL: set SQLMETRICS_POSTGRES to a test server's URL")
    database = f"d{uuid.uuid4().hex}"
    with need("psycopg").connect(url, autocommit=True) as con:
        con.execute(f"CREATE DATABASE {database}")
        yield urlsplit(url)._replace(path=database).geturl()
        con.execute(f"DROP DATABASE {database} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres(postgres_url):
    with need("psycopg").connect(postgres_url, autocommit=True) as con:
        yield con


@pytest.fixture(scope="session")
def trino_url():
    """A throwaway server with a `memory` catalog, as .ci/trino starts one, and a schema there for this run."""
    server = os.environ.get("SQLMETRICS_TRINO") or absent("Trino: set SQLMETRICS_TRINO to a test server's URL")
    schema = f"s{uuid.uuid4().hex}"
    with trino_connection(f"{server}/memory/default") as con:
        con.cursor().execute(f"CREATE SCHEMA {schema}").fetchall()
        yield f"{server}/memory/{schema}"
        con.cursor().execute(f"DROP SCHEMA {schema} CASCADE").fetchall()


@pytest.fixture(scope="session")
def trino(trino_url):
    with trino_connection(trino_url) as con:
        yield con


@pytest.fixture(scope="session")
def clickhouse():
    """ClickHouse's own engine in this process, on its default settings and with its clock in UTC."""
    need("chdb")
    from chdb.session import Session

    with Session() as session:
        session.query("SET session_timezone = 'UTC'")
        yield session


@pytest.fixture(scope="session")
def clickhouse_server():
    need("chdb")
    need("clickhouse_connect")
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Set up for tiny tables, where planning is all the work. The cluster and dbt tests keep Spark's defaults.

    SQLMETRICS_SPARK may name a Spark Connect server on this machine, which saves starting one for each run.
    """
    if remote := os.environ.get("SQLMETRICS_SPARK"):
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession.builder.remote(remote).create()
        yield session
        session.stop()
        return
    quick = {
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.maxPlanStringLength": "1000",
    }
    session = spark_builder(tmp_path_factory.mktemp("warehouse")).master("local[2]").config(map=quick).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def classic_spark(spark):
    """A session whose plans can be looked into."""
    if os.environ.get("SQLMETRICS_SPARK"):
        absent("Spark Connect shows no executed plan: unset SQLMETRICS_SPARK")
    return spark
