"""Where ClickHouse departs from standard SQL in silence, and the tables that its users have."""

import contextlib
import re
from datetime import date

import polars as pl
import pytest
from every_function import CALLS, with_frames
from polars.testing import assert_frame_equal
from ways_in import Portable

import sqlmetrics as sm
from sqlmetrics.engines import connect
from sqlmetrics.rendering.templates import macros

# Each column's type, and its value in row i
COLUMNS = {
    "id": ("UInt64", "18446744073709551615 - i"),
    "customer": ("UUID", "reinterpretAsUUID(toUInt128(i))"),
    "age": ("UInt8", "18 + i % 61"),
    "points": ("UInt32", "4294967295 - i * 7 % 50"),
    "pd": ("Float32", "(i * 7 % 50 + 1) / 100"),
    "income": ("Nullable(Decimal(12, 2))", "nullIf(i * 13 % 40, 0) * 1000.25"),
    "balance": ("UInt32", "4000000000 + i"),
    "product": ("LowCardinality(String)", "['card', 'prêt'][i % 2 + 1]"),
    "home": ("LowCardinality(Nullable(String))", "['own', 'rent', NULL][i % 3 + 1]"),
    "region": ("FixedString(3)", "['N', 'NE', 'SWX'][i % 7 % 3 + 1]"),
    "grade": ("Enum8('AA' = 1, 'A' = 2, 'B' = 3)", "intDiv(i * 7 % 50, 17) + 1"),
    "opened": ("Date", "toDate('2024-01-01') + i % 90"),
    "applied": ("DateTime('Asia/Tokyo')", "toDateTime('2024-01-25 00:00:00', 'UTC') + i * 3600"),
    "bad": ("UInt8", "i * 11 % 97 < i * 7 % 50"),
    "outcome": ("Nullable(UInt8)", "if(i % 11 = 0, NULL, i * 11 % 97 < i * 7 % 50)"),
}
FEATURES = ["age", "points", "pd", "income", "home", "region", "grade", "opened"]


@pytest.fixture(scope="module")
def database(clickhouse_server):
    """A MergeTree table `loans` in three parts, and a row in `defaults` for each of its bads."""
    with contextlib.closing(clickhouse_server.database.connect()) as con:
        con.query("CREATE DATABASE book")
        columns = ", ".join(f"{name} {type_}" for name, (type_, _) in COLUMNS.items())
        con.query(f"CREATE TABLE book.loans ({columns}) ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id")
        values = ", ".join(value for _, value in COLUMNS.values())
        con.query(f"INSERT INTO book.loans SELECT {values} FROM (SELECT number AS i FROM numbers(600))")
        con.query("CREATE TABLE book.defaults ORDER BY id AS SELECT id, bad AS defaulted FROM book.loans WHERE bad")
        yield clickhouse_server.database
        con.query("DROP DATABASE book")


@pytest.fixture
def con(database):
    """A fresh session on the default settings."""
    with contextlib.closing(database.connect()) as con:
        con.query("USE book")
        yield con


@pytest.fixture
def loans(con):
    with connect(con) as engine:
        return engine.fetch("SELECT * FROM loans").with_columns(pl.col("applied").dt.convert_time_zone("Asia/Tokyo"))


def pasted(con, query):
    """A query's rows, with no settings but those in its text."""
    return pl.DataFrame(con.query(query, "ArrowTable"))


def rendered(function, *args, **kwargs):
    return sm.render(function, *args, **kwargs, dialect="clickhouse")


def rows(columns, *values):
    return sm.sql(f"SELECT * FROM values('{columns}', {str(list(values))[1:-1].replace('None', 'NULL')})")


def dated(*keys):
    return rows("k Int8, day Date", *((key, "2025-01-31") for key in keys))


ON_REAL_TYPES = {
    "performance": {"score": "points", "label": "outcome", "higher_is": "good", "weight": "balance", "by": "region"},
    "deciles": {"score": "grade", "label": "bad", "weight": "age", "counts": True, "by": "home"},
    "cutoff": {"score": "pd", "label": "bad", "at": 0.3, "gain": "age", "loss": "balance", "by": "product"},
    "woe": {"features": FEATURES, "label": "outcome", "bins": 3},
    "psi": {"features": ["income"], "period": "applied", "every": "month", "reference_where": "age < 40"},
    "crosstab": {"rows": "grade", "columns": "age", "label": "bad", "bins": 2},
}


@pytest.mark.parametrize("function", ON_REAL_TYPES)
def test_a_merge_tree_of_real_types_gives_duckdbs_figures(function, con, loans):
    call, arguments = getattr(sm, function), ON_REAL_TYPES[function]
    assert_frame_equal(call("loans", **arguments, con=con), call(loans, **arguments), check_dtypes=False, rel_tol=1e-9)


@pytest.mark.parametrize("key", ["id", "customer"])
def test_keys_that_no_double_or_signed_number_holds_stay_apart(key, con):
    found = sm.coverage("loans", sm.sql("SELECT * FROM loans WHERE product = 'card'"), key, con=con)
    assert found.select("match_rate", "duplicate_rate").rows() == [(0.5, 0)]


def test_a_named_zone_is_the_columns_own(con, loans):
    scored = sm.apply_woe("loans", sm.woe(loans, "age", "bad"), con=con)
    assert scored["applied"].sort().equals(loans["applied"].sort(), check_dtypes=True)
    same_day = sm.sql("SELECT id, toDate(applied) AS day FROM loans")
    arguments = {"source": "loans", "vendor": same_day, "key": "id", "date": "applied", "vendor_date": "day"}
    query = rendered("coverage", **arguments, types={"applied": "zoned", "day": "date"})
    for found in (sm.coverage(**arguments, con=con), pasted(con, query)):
        assert found.select("future_rate", "max_age_days").row(0) == pytest.approx((0, 23 / 24))


@pytest.mark.parametrize("on", ["clickhouse"], indirect=True)
@pytest.mark.parametrize("function", [name for name in CALLS if name != "shap_importance"])
def test_no_rows_give_what_the_same_plan_gives_on_duckdb(on, function):
    """ClickHouse's min, max and sum of no rows are 0. DuckDB refuses `shap_importance` for its empty background."""
    arguments = with_frames(function, **({"special": None} if function == "fit_bins" else {}))
    arguments["source"] = arguments["source"].clear()
    assert_frame_equal(*(getattr(way, function)(**arguments) for way in (on, Portable())), check_dtypes=False)


# For each setting, a call and a column of its result
NEEDS = {
    "prefer_column_name_to_alias": (
        lambda: rendered("deciles", rows("s Int8, bad UInt8", (1, 0), (2, 1)), "s", "bad", bins=2),
        {"bads": [1, 0]},
    ),
    "join_use_nulls": (
        lambda: rendered("coverage", dated(1, 2), dated(1, 3), "k", date="day", vendor_date="day"),
        {"max_age_days": [0]},
    ),
    "cast_keep_nullable": (
        lambda: rendered("profile", rows("x Nullable(Int8)", 1, None), ["x"], types={"x": "whole"}),
        {"missing_rate": [0.5]},
    ),
    "enable_extended_results_for_datetime_functions": (
        lambda: rendered(
            "psi",
            born := rows("x Int8, day Date32", (1, "1965-03-04")),
            born,
            "x",
            period="day",
            every="week",
            types={"x": "whole"},
        ),
        {"period": [date(1965, 3, 1)]},
    ),
    "precise_float_parsing": (
        lambda: rendered("cutoff", rows("s Float64", 1, 2), "s", at=1.7091),
        {"cutoff": [1.7091]},
    ),
}


@pytest.mark.parametrize("setting", NEEDS)
def test_rendered_sql_is_right_only_with_each_of_its_settings(setting, con):
    from chdb import ChdbError

    con.query("SET precise_float_parsing = 0")  # the default of older servers
    query, due = NEEDS[setting][0](), NEEDS[setting][1]
    assert pasted(con, query)[list(due)].to_dict(as_series=False) == due
    with contextlib.suppress(ChdbError, RuntimeError):
        assert pasted(con, re.sub(rf"{setting} = \d,", "", query))[list(due)].to_dict(as_series=False) != due


def test_a_group_of_two_types_is_refused_by_their_names(con):
    reference = sm.sql("SELECT age, toString(balance) AS balance FROM loans")
    with pytest.raises(sm.Error, match=r"UInt32, String|String, UInt32"):
        sm.psi("loans", reference, "age", within="balance", con=con)


def test_no_setting_goes_untested():
    names = {setting.split()[0] for setting in macros("clickhouse").standard_meanings()}
    assert names == {*NEEDS, "use_variant_as_common_type"}  # the last for a group of two types


JOINED = "SELECT pd, defaulted FROM loans LEFT JOIN defaults USING (id)"


@pytest.mark.parametrize(
    "query", [JOINED, "SELECT 100 * l.pd AS pd, pd > 25 AS defaulted FROM loans AS l"], ids=["join", "alias"]
)
def test_a_view_or_a_query_has_the_rows_that_its_author_sees(query, con):
    con.query(f"CREATE OR REPLACE VIEW seen AS {query}")
    due = sm.auc(pasted(con, query), "pd", "defaulted").select("bads", "goods")
    assert min(due.row(0)) > 100
    for source in ("seen", sm.sql(query)):
        assert sm.auc(source, "pd", "defaulted", con=con)[due.columns].equals(due)
        assert pasted(con, rendered("auc", source, "pd", "defaulted"))[due.columns].equals(due)


def test_a_query_follows_the_settings_of_its_session(con, loans):
    con.query("SET join_use_nulls = 1")
    found = sm.auc(sm.sql(JOINED), "pd", sm.sql("defaulted IS NOT NULL"), con=con)
    assert found["auc"][0] == pytest.approx(sm.auc(loans, "pd", "bad")["auc"][0])


def test_computed_columns_are_columns_and_a_filter_may_name_the_table(con):
    columns = "s Int8, dpd UInt16, bad UInt8 MATERIALIZED dpd >= 90, turned Int16 ALIAS -s"
    con.query(f"CREATE TABLE computed ({columns}) ENGINE = MergeTree ORDER BY s")
    con.query("INSERT INTO computed VALUES (1, 0), (2, 90), (3, 0), (4, 120), (5, 0)")
    arguments = {"source": "book.computed", "score": "turned", "label": "bad", "where": "computed.s < 5"}
    assert sm.auc(**arguments, con=con)["auc"][0] == 0.25
    assert sm.render("auc", **arguments, con=con).partition(",")[0].endswith("(source=`book`.`computed`")


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("deciles", {"score": "pd", "label": "bad"}),
        ("woe", {"features": ["age"], "label": "bad", "types": {"age": "whole"}}),
        ("crosstab", {"rows": "age", "columns": "pd", "types": {"age": "whole", "pd": "float32"}}),
        ("select_model", {"scores": ["pd", "age"], "label": "bad", "holdout": "loans"}),
    ],
)
def test_counts_and_ranks_are_signed_as_on_other_engines(function, arguments, con):
    """Beside a signed number in a UNION or a CASE, a UInt64 has no common type."""
    with connect(con) as engine:
        assert [type_ for type_ in engine.types(rendered(function, "loans", **arguments)) if "UInt64" in type_] == []


def test_no_row_has_a_neighbour_past_the_edge(con):
    spell, order = macros("clickhouse"), "OVER (ORDER BY x)"
    query = f"SELECT {spell.lag('x')} {order}, {spell.lead('x')} {order} FROM values('x Int8', 1, 2) ORDER BY x"
    assert pasted(con, query).rows() == [(None, 2), (1, None)]


def test_the_outer_bins_are_open(con):
    bins = sm.fit_bins(rows("x Int8", -2, -1, 1, 2), "x", bins=2, con=con).filter(kind="range")
    assert bins.select("lower", "upper").rows() == [(None, 1), (1, None)]


@pytest.mark.parametrize("type_", ["Int8", "Nullable(Int8)"])
@pytest.mark.parametrize(
    ("last", "message"), [((7, 1), 'label `bad` has the value "7"'), ((1, -2), "weight `w` has the value -2")]
)
def test_a_guard_fires_whether_or_not_its_column_is_nullable(type_, last, message, con):
    source = rows(f"s Int8, bad {type_}, w {type_}", (1, 0, 1), (2, 1, 1), (3, *last))
    with pytest.raises(Exception, match=f"sqlmetrics: {message}"):
        pasted(con, rendered("auc", source, "s", "bad", weight="w"))


def test_a_syntax_error_does_not_quote_our_query(con):
    with pytest.raises(sm.Error, match=r'^syntax error at or near "\)"\.$'):
        sm.auc("loans", "pd", "bad", where="age >", con=con)
