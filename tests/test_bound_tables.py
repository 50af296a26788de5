"""Tables that come with a connection (Ibis, Snowpark), and a database file as the connection."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import duckdb
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from test_cloud_warehouses import Snowflake
from ways_in import Postgres, Trino, need

import sqlmetrics as sm
from sqlmetrics.cli import cli

SCORE = {"score": "champion", "label": "bad"}


@pytest.fixture(scope="module")
def book(loans):
    return loans.select("champion", "bad", "age", "home", "channel").head(1500)


@pytest.fixture(params=["duckdb", "postgres", "trino"])
def table(request, book, monkeypatch):
    """An Ibis table that fails if anything downloads it."""
    ibis = need("ibis")
    if request.param == "duckdb":
        backend, name, place = ibis.duckdb.connect(), "book", None
        backend.con.from_arrow(book.to_arrow()).create(name)
    elif request.param == "postgres":
        backend = ibis.connect(request.getfixturevalue("postgres_url"))
        name, place = Postgres(backend.con).load(book), None
    else:
        url = urlsplit(request.getfixturevalue("trino_url"))
        _, catalog, schema = url.path.split("/")
        backend = ibis.trino.connect(url.username, host=url.hostname, port=url.port, database=catalog, schema=schema)
        name, place = Trino(backend.con).load(book), (catalog, schema)
    monkeypatch.setattr(ibis.Table, "__arrow_c_stream__", lambda *_: pytest.fail("the table was downloaded"))
    yield backend.table(name, database=place)
    backend.disconnect()


def test_an_ibis_table_runs_where_it_lives(table, book):
    older, younger = table.filter(table.age > 40), table.filter(table.age <= 40)
    assert_frame_equal(
        sm.auc(older.mutate(doubled=2 * table.champion), "doubled", "bad", by="channel"),
        sm.auc(book, **SCORE, by="channel", where="age > 40"),
    )
    assert_frame_equal(
        sm.psi(older, younger, ["champion", "home"]),
        sm.psi(book, book, ["champion", "home"], where="age > 40", reference_where="age <= 40"),
    )
    assert_frame_equal(sm.ks(table.get_name(), **SCORE, con=table.get_backend()), sm.ks(book, **SCORE))
    assert table.op().name in sm.render("auc", older, **SCORE)


@pytest.mark.parametrize("table", ["duckdb"], indirect=True)
def test_an_ibis_column_in_place_of_its_name(table):
    for arguments in ({"score": table.champion}, {"label": table.bad}, {"by": need("ibis")._.channel}):
        with pytest.raises(sm.Error, match="Give a column name"):
            sm.auc(table, **SCORE | arguments)


@pytest.mark.parametrize("table", ["postgres"], indirect=True)
def test_an_ibis_table_that_cannot_run_there_is_refused_with_a_way_that_works(table, book):
    for call in (lambda: sm.psi(book, table, ["age"]), lambda: sm.auc(table, **SCORE, con=duckdb.connect())):
        with pytest.raises(sm.Error, match="an Ibis table on postgres, but this call runs on another connection"):
            call()
    assert sm.psi(book, table.to_polars(), ["age"])["psi"].item() == 0
    joined = table.semi_join(need("ibis").memtable({"channel": ["online"]}), "channel")
    with pytest.raises(sm.Error, match=r"Give table.cache\(\)"):
        sm.auc(joined, **SCORE)
    assert_frame_equal(sm.auc(joined.cache(), **SCORE), sm.auc(book, **SCORE, where="channel = 'online'"))


@pytest.mark.parametrize("table", ["postgres"], indirect=True)
def test_an_ibis_table_takes_a_binning_from_memory_or_from_its_database(table, book):
    bins = sm.fit_bins(table, ["age", "home"])
    stored = table.get_backend().table(Postgres(table.get_backend().con).load(bins))
    for binning in (bins, stored):
        assert_frame_equal(sm.iv(table, label="bad", binning=binning), sm.iv(book, label="bad", binning=bins))


@pytest.mark.parametrize("table", ["postgres"], indirect=True)
def test_an_ibis_table_on_another_database_is_not_downloaded(table, monkeypatch):
    monkeypatch.setattr(type(table.get_backend()), "name", "mysql")
    with pytest.raises(sm.Error, match=r"on mysql, where sqlmetrics does not run.*to_polars"):
        sm.auc(table, **SCORE)


def test_ibis_tables_in_this_process_are_read_as_frames(book, tmp_path):
    ibis = need("ibis")
    book.write_parquet(tmp_path / "book.parquet")
    on_duckdb = ibis.duckdb.connect().read_parquet(tmp_path / "book.parquet")
    for source in (ibis.memtable(book), ibis.polars.connect({"book": book.lazy()}).table("book")):
        assert_frame_equal(sm.auc(source, **SCORE), sm.auc(book, **SCORE))
        assert sm.psi(source, on_duckdb, ["age"])["psi"].item() == 0
    with pytest.raises(sm.Error, match="must belong to exactly one connection"):
        sm.auc(ibis.table({"champion": "float", "bad": "int"}, "book"), **SCORE)


class Session(SimpleNamespace):
    """With SnowparkFrame, what Snowpark's reference documents: `connection`, `session` and `queries`."""


class SnowparkFrame(SimpleNamespace):
    pass


def test_a_snowpark_frame_is_a_subquery_on_its_session(book, monkeypatch):
    monkeypatch.setitem(sys.modules, "snowflake.connector", SimpleNamespace(SnowflakeConnection=Snowflake))
    monkeypatch.setitem(sys.modules, "snowflake.snowpark", SimpleNamespace(Session=Session, DataFrame=SnowparkFrame))
    session = Session(connection=Snowflake(book=book.rename(str.upper)))
    query = 'SELECT * FROM BOOK WHERE ("AGE" > 40)'
    frame = SnowparkFrame(session=session, queries={"queries": [query], "post_actions": []})
    assert sm.render("auc", frame, **SCORE) == sm.render("auc", sm.sql(query), **SCORE, con=session.connection)
    assert sm.render("auc", "book", **SCORE, con=session) == sm.render("auc", "book", **SCORE, con=session.connection)
    with pytest.raises(sm.Error, match="reference is a Snowpark table, but this call runs on another connection"):
        sm.psi(book, frame, ["age"])
    frame.queries["queries"].insert(0, "CREATE TEMP FILE FORMAT csv")
    with pytest.raises(sm.Error, match=r"Give table.cache_result\(\)"):
        sm.auc(frame, **SCORE)


@pytest.fixture
def database(tmp_path, book):
    with duckdb.connect(path := tmp_path / "risk.duckdb") as con:
        con.execute("CREATE SCHEMA retail; CREATE TABLE retail.book AS FROM book")
    return path


def test_a_database_file_is_a_connection_that_only_reads(database, book, tmp_path):
    before = database.read_bytes()
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda con: sm.iv("retail.book", ["age"], "bad", con=con), [database, str(database)] * 4)
    for result in results:
        assert_frame_equal(result, sm.iv(book, ["age"], "bad"))
    assert '"retail"."book"' in sm.render("auc", "retail.book", **SCORE, con=database)
    assert sm.report("retail.book", **SCORE, output=tmp_path / "report.xlsx", con=database).exists()
    assert database.read_bytes() == before
    duckdb.connect(database).close()  # no call holds it still


def test_a_database_file_in_the_wrong_place_or_state_is_named(database, book, tmp_path):
    for copy in (database, shutil.copy(database, tmp_path / "risk"), shutil.copy(database, tmp_path / "risk.2024")):
        with pytest.raises(sm.Error, match=r"it is a database file.*con="):
            sm.auc(copy, **SCORE)
    for url in (f"duckdb:///{database}", "s3://risk/risk.duckdb"):
        with pytest.raises(sm.Error, match="the path of a file on this machine"):
            sm.auc("book", **SCORE, con=url)
    with pytest.raises(sm.Error, match="does not exist"):
        sm.auc("book", **SCORE, con=tmp_path / "absent.duckdb")
    assert not (tmp_path / "absent.duckdb").exists()
    book.write_parquet(tmp_path / "book.parquet")
    with pytest.raises(sm.Error, match="is a data file, not a database"):
        sm.auc("book", **SCORE, con=tmp_path / "book.parquet")
    with duckdb.connect(database), pytest.raises(sm.Error, match=r"already has .* open. Give that connection"):
        sm.auc("retail.book", **SCORE, con=database)


def test_a_file_is_not_taken_for_a_table_in_a_warehouse(postgres_url):
    for source in ("s3://risk/loans", "exports/loans.csv"):
        with pytest.raises(sm.Error, match="source is a file, which postgres cannot read"):
            sm.auc(source, **SCORE, con=postgres_url)


def test_duckdbs_memory_limit_is_refused_for_a_warehouse(postgres_url):
    words = ["auc", "t", "--score=s", "--label=y", "--memory-limit=1GB", f"--database={postgres_url}"]
    assert "--memory-limit is DuckDB's" in CliRunner().invoke(cli, words).stderr
