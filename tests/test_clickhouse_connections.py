"""ClickHouse's clients, types and sessions. The clients that speak HTTP reach chdb through a stand-in."""

import contextlib
import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import quote

import polars as pl
import pytest
from click.testing import CliRunner
from clickhouse_server import PASSWORD
from every_function import EXAMPLES, expected, with_frames
from polars.testing import assert_frame_equal
from ways_in import ClickHouse, need

import sqlmetrics as sm
from sqlmetrics.cli import cli
from sqlmetrics.engines import connect

# Its AUC is 3/4
BOOK = "SELECT * FROM values('s Float64, bad UInt8, home String', (1, 0, 'a'), (2, 1, 'a'), (3, 0, 'b'), (4, 1, 'b'))"
STATE = """
SELECT * FROM (SELECT name, value FROM system.settings WHERE changed UNION ALL SELECT database, name FROM system.tables)
SETTINGS limit = 0, offset = 0"""


@pytest.fixture
def own(clickhouse_server):
    """A fresh session on the tables that the stand-in serves."""
    with contextlib.closing(clickhouse_server.database.connect()) as con:
        yield con


@pytest.fixture
def url(clickhouse_server):
    def of(user="analyst", scheme="clickhouse", password=PASSWORD, database="default"):
        return f"{scheme}://{user}:{quote(password, safe='')}@127.0.0.1:{clickhouse_server.server_port}/{database}"

    return of


@pytest.fixture(params=["chdb.Session", "chdb.connect", "chdb.dbapi", "client on chdb", "client on HTTP"])
def client(request, url):
    """A connection with a limit on its rows, and a function that gives a query's lines on it."""
    import chdb.dbapi
    import chdb.session
    from clickhouse_connect import get_client

    con = {
        "chdb.Session": chdb.session.Session,
        "chdb.connect": chdb.connect,
        "chdb.dbapi": chdb.dbapi.connect,
        "client on chdb": lambda: get_client(interface="chdb", query_limit=1),
        "client on HTTP": lambda: get_client(dsn=url(), query_limit=1),
    }[request.param]()
    with contextlib.closing(con):
        if request.param.startswith("client"):
            yield con, lambda query: sorted(con.raw_query(query).splitlines()), con.set_client_setting
        else:
            yield (
                con,
                lambda query: sorted(con.query(query, "TSV").bytes().splitlines()),
                lambda name, value: con.query(f"SET {name} = '{value}'"),
            )


def test_no_limit_of_the_session_cuts_a_result_and_the_session_stays_as_it_was(client):
    con, lines, set_ = client
    set_("date_time_output_format", "unix_timestamp")
    set_("result_overflow_mode", "break")
    set_("limit", 1)
    set_("offset", 1)
    before = lines(STATE)
    assert sm.auc(sm.sql(BOOK), "s", "bad", by="home", con=con)["auc"].to_list() == [1, 1]
    with pytest.raises(sm.Error):
        sm.auc(sm.sql(BOOK), "s", "s", con=con)
    assert (lines(STATE), lines("SELECT * FROM numbers(5)")) == (before, [b"1"])


def test_a_limit_that_would_stop_reading_in_silence_is_an_error(own):
    own.query("SET max_rows_to_read = 100000, read_overflow_mode = 'break'")
    with pytest.raises(sm.Error, match=r"[Ll]imit for rows"):
        sm.auc(sm.sql("SELECT number AS s, number % 2 AS bad FROM numbers(500000)"), "s", "bad", con=own)


def test_text_that_looks_like_a_parameter_stays_text(client):
    text = "%s %% %(a)s {} {a:Int32} $a$ ? FORMAT CSV; LIMIT 0"
    found = sm.auc(sm.sql(f"SELECT *, '{text}' AS `{{%s}}` FROM ({BOOK})"), "s", "bad", by="{%s}", con=client[0])
    assert found.select("{%s}", "auc").rows() == [(text, 0.75)]


def test_a_query_may_be_longer_than_max_query_size(client):
    con, lines, _ = client
    before = lines(STATE)
    assert sm.auc(sm.sql(BOOK), "s", "bad", where=f"home <> '{'é' * 200_000}'", con=con)["auc"][0] == 0.75
    assert lines(STATE) == before


def test_a_wide_table_passes_the_limits_of_the_planner(own):
    features = ", ".join(f"s + {i} AS x{i}" for i in range(300))
    found = sm.iv(sm.sql(f"SELECT {features}, bad FROM ({BOOK})"), label="bad", con=own)
    assert (found.height, found["iv"].n_unique()) == (300, 1)


def test_a_closed_session_says_so():
    with need("chdb").session.Session() as session:
        pass
    with pytest.raises(sm.Error, match="is closed"):
        sm.auc(sm.sql(BOOK), "s", "bad", con=session)


def test_errors_arrive_clean(client):
    stray = sm.sql(r"SELECT * FROM values('s Int8, bad String', (1, '0'), (2, '1'), (3, 'it''s \\ (X). In scope '))")
    with pytest.raises(
        sm.Error, match=r'^label .bad. has the value "it.s \\ \(X\)\. In scope ", .*with good\.( Its|$)'
    ):
        sm.auc(stray, "s", "bad", con=client[0])
    for source, score, where, message in [
        ("absent_book", "s", None, r"^Unknown table expression identifier 'absent_book'\.$"),
        ("absent_base.book", "s", None, r"^Database absent_base does not exist\.$"),
        (sm.sql(BOOK), "hom", None, 'Did you mean "home"'),
        (sm.sql(BOOK), "s", "missing > 0", r"^Unknown expression or function identifier `missing`\.$"),
    ]:
        with pytest.raises(sm.Error, match=message):
            sm.auc(source, score, "bad", where=where, con=client[0])


def test_urls_and_sqlalchemy_reach_a_table_with_an_awkward_name(own, url):
    base = f"Risk {uuid.uuid4().hex}"
    own.query(f"CREATE DATABASE `{base}`")
    own.query(rf"CREATE TABLE `{base}`.`a.b\`c\\` ENGINE = Memory AS SELECT s AS `P\\D\``, bad FROM ({BOOK})")
    engine = need("sqlalchemy").create_engine(url(scheme="clickhousedb"))
    for con in (url(), url("reader"), url() + "?max_threads=1&secure=false", engine, engine.url):
        assert sm.auc(f'{base}."a.b`c\\"', "P\\D`", "BAD", con=con)["auc"][0] == 0.75
    words = ["auc", '"a.b`c\\"', "--score=P\\D`", "--label=bad", "--format=json"]
    done = CliRunner().invoke(cli, [*words, "--database", url(database=quote(base))])
    assert json.loads(done.stdout)[0]["auc"] == 0.75


def test_a_user_who_may_change_no_setting_is_told_what_to_ask_for(own, url):
    own.query("SET readonly = 1")
    for con in (own, url("locked")):
        with pytest.raises(sm.Error, match=r"which this user may not change.*readonly = 2"):
            sm.auc(sm.sql(BOOK), "s", "bad", con=con)


def test_a_failed_connection_gives_its_reason_and_no_password(url):
    for con, reason in [
        (url(password="wr0ng/key"), "Authentication failed"),
        (url(scheme="clickhouses"), "SSL"),  # the stand-in speaks plain HTTP
        (url() + "?secure=true", "SSL"),
    ]:
        with pytest.raises(sm.Error, match=f"^cannot connect to ClickHouse: .*{reason}") as raised:
            sm.auc("loans", "s", "bad", con=con)
        assert not any(part in str(raised.value) for part in ("wr0ng", "s3cret"))


MOMENT = "'2025-10-26 01:30:00'"
# A type, a value in SQL, and how it comes back on a server in Shanghai
VALUES = [
    ("Bool", "true", pl.Boolean, True),
    ("Int8", "-3", pl.Int8, -3),
    ("UInt8", "200", pl.UInt8, 200),
    ("UInt64", "7", pl.Int64, 7),
    ("UInt64", str(2**64 - 1), pl.UInt64, 2**64 - 1),
    ("Int128", f"'{2**100}'", pl.Int128, 2**100),
    ("Float32", "0.25", pl.Float32, 0.25),
    ("Float64", "0.1 + 0.2", pl.Float64, 0.1 + 0.2),
    ("Decimal(30, 2)", "'1234567890123456789012.34'", pl.Decimal(30, 2), Decimal("1234567890123456789012.34")),
    ("LowCardinality(Nullable(String))", "'é'", pl.String, "é"),
    ("FixedString(4)", "'ab'", pl.String, "ab"),
    (r"Enum8('z' = -1, 'it\'s' = 4)", "4", pl.Enum(["z", "it's"]), "it's"),
    ("UUID", f"'{uuid.UUID(int=7)}'", pl.String, str(uuid.UUID(int=7))),
    ("Date", "'2025-01-31'", pl.Date, date(2025, 1, 31)),
    ("Nullable(Date32)", "'1950-01-31'", pl.Date, date(1950, 1, 31)),
    ("DateTime", MOMENT, pl.Datetime("us"), datetime(2025, 10, 26, 1, 30)),
    ("DateTime64(3, 'Asia/Tokyo')", MOMENT, pl.Datetime("us", "UTC"), datetime(2025, 10, 25, 16, 30, tzinfo=UTC)),
]


def test_groups_come_back_in_their_own_types(own):
    own.query("SET session_timezone = 'Asia/Shanghai'")
    columns = ", ".join(f"CAST({value} AS {type_}) AS g{i}" for i, (type_, value, *_) in enumerate(VALUES))
    groups = [f"g{i}" for i in range(len(VALUES))]
    found = sm.auc(sm.sql(f"SELECT *, {columns} FROM ({BOOK})"), "s", "bad", by=groups, con=own).select(groups)
    assert list(zip(found.dtypes, found.row(0), strict=True)) == [case[2:] for case in VALUES]


def test_values_that_json_lacks_arrive_whole(own):
    query = "SELECT [1, 1.5, -inf] AS a, [[toDate('2025-01-31')], []] AS b, map('k', 1) AS c, 1e300 AS d, nan AS e"
    with connect(own) as engine:
        found = engine.fetch(query)
        assert engine.fetch(f"{query} LIMIT 0").schema == found.schema
    assert found.row(0)[:4] == ([1, 1.5, -float("inf")], [[date(2025, 1, 31)], []], '{"k": 1}', 1e300)
    assert found["e"].is_nan().all()


@pytest.mark.parametrize(
    ("type_", "like"),
    [
        ("UInt16", pl.Int64),
        ("LowCardinality(Nullable(String))", pl.String),
        ("FixedString(5)", pl.String),
        ("Nullable(Decimal(9, 1))", pl.Float64),
        ("SimpleAggregateFunction(max, Float32)", pl.Float64),
        ("Enum8('30' = 1, '4' = 2, '100' = 3)", pl.Enum(["30", "4", "100"])),
    ],
)
def test_a_feature_is_binned_as_its_type_says(type_, like, own):
    rows = [(code, bad) for code, bads in [("4", 3), ("30", 1), ("100", 2)] for bad in [0, 0] + [1] * bads]
    source = sm.sql(f"SELECT CAST(c1 AS {type_}) AS x, c2 AS bad FROM values({str(rows)[1:-1]})")
    frame = pl.DataFrame(rows, ["x", "bad"], orient="row").cast({"x": like})
    assert_frame_equal(sm.woe(source, ["x"], "bad", con=own), sm.woe(frame, ["x"], "bad"))


def test_an_enum_is_a_score_in_its_own_order(own):
    source = sm.sql(f"SELECT CAST(toInt8(s) AS Enum8('AAA' = 1, 'AA' = 2, 'B' = 3, 'A' = 4)) AS g, bad FROM ({BOOK})")
    assert sm.auc(source, "g", "bad", con=own)["auc"][0] == 0.75


def test_an_ibis_table_runs_where_it_lives(own, url):
    name = f"t{uuid.uuid4().hex}"
    own.query(f"CREATE TABLE {name} ENGINE = Memory AS {BOOK}")
    book = need("ibis").connect(url()).table(name)
    assert sm.auc(book.mutate(turned=-book.s), "turned", "bad")["auc"][0] == 0.25


@pytest.mark.parametrize("name", EXAMPLES)
def test_results_have_the_types_that_duckdb_gives(name, request):
    if isinstance(due := expected(name), pl.DataFrame):
        assert getattr(ClickHouse(request), name)(**with_frames(name)).schema == due.schema
