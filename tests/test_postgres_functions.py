"""PostgreSQL's functions, called through psql by a role that may only read, give what Python gives on DuckDB."""

import contextlib
import re

import edited_tables
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from postgres_client import Database
from ways_in import Postgres, need

import sqlmetrics as sm
from sqlmetrics.cli import cli
from sqlmetrics.declarations import METRICS
from sqlmetrics.postgres_functions.installing import script
from sqlmetrics.postgres_functions.signatures import FUNCTIONS, column_type, parameters

pytestmark = pytest.mark.xdist_group("postgres_functions")


def database(postgres, postgres_url):
    with contextlib.closing(Database(postgres, postgres_url)) as made:
        yield made


empty = pytest.fixture(database, name="empty")
shared = pytest.fixture(database, name="shared", scope="module")


@pytest.fixture(scope="module")
def tables(loans):
    random = np.random.default_rng(5)
    book = loans.sample(900, seed=1).sort("loan_id")

    def sometimes(value, column):
        return pl.when(pl.Series(random.random(book.height) < 0.06)).then(value).otherwise(column)

    pd, bad = pl.col("champion"), pl.col("bad")
    book = book.select(
        "month", "points", "age", "income", "home", "inquiries",
        sometimes(None, bad).alias("bad"),
        sometimes(float("nan"), pd).alias("pd"),
        sometimes(None, pl.col("channel").replace({"broker": "Zed"})).alias("channel"),
        sometimes(-999, pl.col("bureau_score")).alias("bureau"),
        sometimes(float("nan"), pl.col("inquiries") % 2 * 9.5 + 2).alias("limit"),
        sometimes(pl.lit("open"), bad.replace_strict({0: " Paid", 1: "it's lost"})).alias("status"),
        sometimes(float("nan"), bad.cast(pl.Float64)).alias("bad_double"),
        single=pd.round(2).cast(pl.Float32),
        exact=pd.cast(pl.Decimal(6, 3)),
        flag=bad == 1,
        bad_text=bad.cast(pl.String),
        outcome=bad.replace_strict({0: "paid", 1: "lost"}),
        w=pl.Series(random.integers(0, 4, book.height)),
        term=pl.col("inquiries") % 3 * 6 + 6,
        young=pl.col("age") < 35,
        wait=pl.duration(hours=pl.col("age") * 7),
        grade=(pl.col("points") // 60).cast(pl.String),
        at=pl.col("month").cast(pl.Datetime("us", "UTC")) + pl.duration(hours=pl.col("age") - 40),
    )  # fmt: skip
    odd = {"pd": 'It\'s "pd" @@bins@@ %s', "bad": "sm_bad", "channel": "sm_given_score", "age": "Größe\\", "w": "n"}
    early = book.filter(pl.col("month").dt.month() <= 4)
    features = ["age", "home", "single", "month", "young", "bureau", "pd", "points"]
    return {
        "book": book,
        "early": early,
        "nothing": book.clear(),
        '"Odd Names"': book.select(list(odd)).rename(odd),
        "bins": sm.fit_bins(early, features, "bad", bins=4, special={"bureau": [-999]}),
    }


@pytest.fixture(scope="module")
def db(shared, tables):
    sm.install(shared.url("owner"))
    for name, frame in tables.items():
        waits = frame.select(pl.selectors.duration()).columns
        Postgres(shared.con).load(frame.with_columns(pl.col(waits).dt.total_hours()), name)
        for column in waits:
            shared.con.execute(f"ALTER TABLE {name} ALTER {column} TYPE interval USING {column} * INTERVAL '1 hour'")
    return shared


def written(function, arguments):
    def constant(value):
        if isinstance(value, list):
            return f"CAST(ARRAY[{', '.join(constant(str(item)) for item in value)}] AS text[])"
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)

    return f"{function}(" + ", ".join(f'"{name}" => {constant(value)}' for name, value in arguments.items()) + ")"


def in_python(tables, function, arguments):
    frames = {name: tables[arguments[name]] for name in METRICS[function].tables if name in arguments}
    return getattr(sm, function)(**arguments | frames)


def assert_same(rows, expected, groups=()):
    """The same rows in the same order, with the groups and the period as text."""

    def text(name):
        return pl.col(name).cast(pl.String).str.replace(r"\.0$", "")

    expected = expected.with_columns(text(name) for name in expected.columns if name in [*groups, "period"])
    assert [row["segment_values"] for row in rows] == [[row[name] for name in groups] for row in expected.to_dicts()]
    for name, type_ in expected.drop(groups).schema.items():
        found, wanted = [row[name] for row in rows], expected[name].to_list()
        if type_.is_numeric():  # JSON has infinity as text
            found = [None if value is None else pytest.approx(float(value), rel=1e-9, abs=1e-12) for value in found]
        assert wanted == found, name
    for name in set(rows[0] if rows else []) - {"segment", "segment_values", *expected.columns}:
        assert {row[name] for row in rows} == {None}, name


SCORE = {"source": "book", "score": "pd", "label": "bad"}
FEATURES = {
    "source": "book",
    "features": ["age", "home", "single", "month", "young", "wait", "exact", "at", "pd"],
    "label": "bad",
}
DRIFT = {"source": "book", "reference": "early", "features": ["pd", "home", "single", "month"]}
USUAL = {
    **dict.fromkeys(["performance", "auc", "ks", "deciles", "curve", "cutoff", "calibration"], SCORE),
    **dict.fromkeys(["woe", "iv"], FEATURES),
    **dict.fromkeys(["psi", "psi_bins"], DRIFT),
    "monitor": SCORE | {"reference": "early", "period": "month", "min_bads": 3},
}
# Each is tried on every function that takes its arguments. None leaves a usual argument out
CHANGES = [
    {},
    {"by": ["channel"]},
    {"by": ["term", "limit", "channel"], "weight": "w"},
    {"by": ["limit"], "weight": "w", "counts": True, "where": "pd > 0.03 -- NaN is missing"},
    {"source": "nothing"},
    {"source": "nothing", "by": ["young"]},
    {"score": "points", "higher_is": "good", "label": "flag", "by": ["month"]},
    {"score": "single", "label": "bad_double", "bins": 37},
    {"score": "single", "label": "bad_text", "special": [0.02, 0.05]},
    {"score": "exact", "label": "status", "bad": ["It's lost"], "good": ["paid", "closed"]},
    {"label": "outcome", "good": ["paid"], "where": "age > 30"},
    {"label": "status", "bad": ["it's lost"], "good": ["paid"], "where": "bad = 0", "weight": "w"},
    {"label": "inquiries", "bad": [3, 4], "good": [0, "1.0", "word"]},
    {"score": "bureau", "special": [-999], "higher_is": "good"},
    {"bins": 3, "method": "width"},
    {"bins": 1},
    {"score": "single", "bins": 5, "method": "width", "higher_is": "good", "by": ["young"]},
    {"score": "single", "binning": "bins", "weight": "w"},
    {"binning": "bins", "features": None, "by": ["channel"]},
    {"binning": "bins", "features": ["bureau", "home"], "method": "width", "special": [5]},
    {"features": None, "by": ["young"], "weight": "w", "bins": 4},
    {"features": ["bureau", "home", "single"], "special": [-999, "rent", 0.02], "zero_count": 2.5, "bins": 60},
    {"features": ["term", "limit", "month", "home", "young"], "categorical": ["term", "limit", "month", "young"]},
    {"features": ["inquiries", "home"], "categorical": ["inquiries", "home"], "max_categories": 2},
    {"features": ["age", "home"], "method": "monotone", "min_share": 0.2},
    {"features": ["age", "home"], "method": "monotone"},
    {"initial_auc": 0.8},
    {"points": 7, "by": ["channel"]},
    {"approval_rate": 0.7, "label": None},
    {"bad_rate": 0.05, "weight": "w"},
    {"at": 0.07, "score": "single"},
    {"grade": "grade"},
    {"grade": "limit", "by": ["young"]},
    {"reference": None, "reference_where": "month < DATE '2025-03-01'", "where": "month >= DATE '2025-03-01'"},
    {"within": ["channel"], "by": ["term"], "period": "month", "every": "quarter"},
    {"within": ["young", "term"]},
    {"period": "at", "every": "month", "time_zone": "Asia/Tokyo"},
    {"period": "channel"},
    {"window": 3, "cutoff": 0.07, "score": "single", "period": "term"},
    {"max_ks_drop": 0.01, "max_psi": 0.01, "alpha": 0.9, "leakage_ks": 0.3, "max_odds_change": 0, "min_outcomes": 1},
    {"source": '"Odd Names"', "score": 'It\'s "pd" @@bins@@ %s', "label": "sm_bad", "by": ["sm_given_score"],
     "higher_is": "bad", "reference": None},
    {"source": '"Odd Names"', "features": None, "label": "sm_bad", "weight": "n"},
    # Each of these is refused by some function
    {"bins": 1001},
    {"bins": 0, "binning": "bins"},
    {"higher_is": "worse"},
    {"method": "monotone"},
    {"counts": True},
    {"min_share": 0.2},
    {"min_share": 0.6, "method": "monotone"},
    {"zero_count": 0},
    {"max_categories": 0},
    {"points": 0},
    {"initial_auc": 1.5},
    {"approval_rate": 0.5, "at": 0.1},
    {"approval_rate": 70},
    {"label": None, "bad_rate": 0.1},
    {"label": None, "at": 0.1, "bad": [1]},
    {"grade": "grade", "bins": 5},
    {"grade": "grade", "binning": "bins"},
    {"window": 0},
    {"alpha": 2},
    {"every": "decade", "period": "month"},
    {"every": "month", "period": "term"},
    {"every": "month", "period": None, "within": ["young"]},
    {"time_zone": "UTC"},
    {"weight": "bureau"},
    {"by": ["young", "young"]},
    {"by": ["young"], "within": ["young"]},
    {"features": ["age"], "categorical": ["term"]},
    {"features": ["income"], "binning": "bins"},
]  # fmt: skip


def calls():
    for function, usual in USUAL.items():
        taken = parameters(METRICS[function])
        for change in CHANGES:
            arguments = {name: value for name, value in (usual | change).items() if value is not None}
            if set(arguments) <= set(taken) and all(name in taken for name in change if name != "reference"):
                named = "-".join(f"{name}={value}" for name, value in change.items())
                yield pytest.param(function, arguments, id=f"{function}-{named}"[:70])


@pytest.mark.parametrize(("function", "arguments"), list(calls()))
def test_figures_and_refusals_agree_with_python(db, tables, function, arguments):
    try:
        expected = in_python(tables, function, arguments)
    except sm.Error as error:
        expected = error
    if isinstance(expected, sm.Error):
        with pytest.raises(sm.Error) as refused:
            db.rows(written(function, arguments))
        any_row = re.compile(r"(?<=has the value )[-\d.]+")
        assert any_row.sub("", str(refused.value)) == any_row.sub("", f"sqlmetrics: {expected}")
    else:
        groups = [*arguments.get("within", []), *arguments.get("by", [])]
        assert_same(db.rows(written(function, arguments)), expected, groups)


def test_every_argument_is_tried_and_has_pythons_default(db):
    assert set(USUAL) == set(FUNCTIONS)
    tried = {(call.values[0], name) for call in calls() for name in call.values[1]}
    for function in FUNCTIONS:
        signature = db.psql(f"SELECT pg_get_function_arguments(CAST('sqlmetrics.{function}' AS regproc))")
        declared = dict(re.findall(r"\"?(\w+)\"? [a-z \[\]]+(?:DEFAULT '?([\w.]+))?[^,]*(?:, |$)", signature))
        assert list(declared) == [name for name in METRICS[function].parameters if name in declared]
        for name, default in declared.items():
            assert (function, name) in tried
            usual = METRICS[function].parameters[name].default
            assert default == str(usual).lower() or not isinstance(usual, str | int | float)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_result_columns_have_pythons_order_and_types(db, tables, function):
    expected = in_python(tables, function, USUAL[function] | {"weight": "w"}).schema
    words = {pl.Float64: "double precision", pl.Int64: "bigint", pl.Boolean: "boolean"}
    columns = db.rows(written(function, USUAL[function]))[0]
    assert [name for name in columns if name in expected] == expected.names()
    assert [column_type(name) for name in expected] == [words.get(type_, "text") for type_ in expected.dtypes()]


def test_arguments_by_position_and_groups_as_text(db):
    one = db.rows("auc('book', 'PD', 'bad', '{channel}')")
    assert [row["segment"] for row in one] == ["Zed", "branch", "online", None]
    two = db.rows("iv('public.book', '{age}', 'bad', by => '{young,channel}', \"where\" => 'book.pd > 0 AND young')")
    assert [row["segment"] for row in two] == ["true / Zed", "true / branch", "true / online", "true / NULL"]
    assert [row["segment"] for row in db.rows("ks('book', 'pd', 'bad', by => '{}', \"where\" => '')")] == [None]


def test_enums_domains_views_and_temporary_tables(db, tables):
    made = """
        CREATE TYPE pg_temp.tenure AS ENUM ('rent', 'own', 'mortgage');
        CREATE DOMAIN pg_temp.chance AS real;
        CREATE TEMP TABLE sm_rows AS SELECT CAST(single AS pg_temp.chance) AS pd, CAST(home AS pg_temp.tenure), young,
            CAST(outcome AS char(8)), round(CAST(term AS numeric), CAST(age % 3 AS integer)) AS term
        FROM book;
        CREATE TEMP VIEW sm_given_source AS SELECT * FROM sm_rows"""
    frame = tables["book"].with_columns(pl.col("home").cast(pl.Enum(["rent", "own", "mortgage"])), pd="single")
    arguments = {"label": "outcome", "bad": ["lost"]}
    for source, by in [("sm_rows", ["home"]), ("sm_given_source", ["home", "term"])]:
        given = arguments | {"score": "pd", "by": by, "at": 0.07}
        rows = db.rows(written("cutoff", {"source": source, **given}), "owner", before=made)
        assert_same(rows, sm.cutoff(frame, **given), by)
    given = arguments | {"features": ["home", "pd"]}
    rows = db.rows(written("woe", {"source": "sm_rows", **given}), "owner", before=made)
    assert_same(rows, sm.woe(frame.with_columns(pl.col("home").cast(pl.String)), **given))


def test_a_view_may_hide_the_schema_of_its_types(db, tables):
    db.con.execute("""
        CREATE SCHEMA hidden;
        CREATE TYPE hidden.tenure AS ENUM ('rent', 'own', 'mortgage');
        CREATE TYPE hidden.outcome AS ENUM ('paid', 'lost');
        CREATE VIEW shown AS
        SELECT pd AS "PD ", CAST(home AS hidden.tenure), CAST(outcome AS hidden.outcome) FROM book""")
    frame = tables["book"].with_columns(pl.col("home").cast(pl.Enum(["rent", "own", "mortgage"])))
    given = {"score": "pd", "label": "outcome", "bad": ["lost"], "by": ["home"]}
    assert_same(db.rows(written("auc", {"source": "shown", **given})), sm.auc(frame, **given), ["home"])


def test_the_reference_may_spell_a_label_otherwise(db):
    given = {"score": "pd", "label": "status", "bad": ["it's lost"], "good": ["paid"], "period": "term"}
    db.con.execute("CREATE VIEW shouted AS SELECT pd, term, upper(status) AS status FROM early")
    expected = db.rows(written("monitor", {"source": "book", "reference": "early", **given}))
    assert db.rows(written("monitor", {"source": "book", "reference": "shouted", **given})) == expected


def test_a_filter_may_give_other_spellings_on_a_later_read(db, tables):
    counted = "set_config('rows.seen', CAST(CAST(current_setting('rows.seen') AS integer) + 1 AS text), true)"
    given = {"source": "book", "score": "pd", "label": "status", "bad": ["it's lost"], "good": ["paid"]}
    later = {"where": f"CAST({counted} AS integer) > {tables['book'].height}"}
    assert db.rows(written("ks", given | later), before="SET rows.seen = 0") == db.rows(written("ks", given))


def test_a_result_of_woe_is_a_binning(db, tables):
    stored = "CREATE TEMP TABLE fitted AS SELECT * FROM sqlmetrics.woe('early', '{month,home,single}', 'bad')"
    rows = db.rows("woe('book', label => 'bad', binning => 'fitted')", "owner", before=stored)
    fitted = sm.woe(tables["early"], ["month", "home", "single"], "bad")
    assert_same(rows, sm.woe(tables["book"], label="bad", binning=fitted))
    untyped = f"{stored}; ALTER TABLE fitted DROP type, DROP expression"
    rows = db.rows("iv('book', label => 'bad', binning => 'fitted')", "owner", before=untyped)
    assert_same(rows, sm.iv(tables["book"], label="bad", binning=fitted.drop("type", "expression")))
    with pytest.raises(sm.Error, match='"home" was fitted on the expression lower'):
        db.rows(
            "iv('book', '{home}', 'bad', binning => 'fitted')",
            "owner",
            f"{stored}; UPDATE fitted SET expression = 'lower(home)'",
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("auc('book', 'pd', 'term')", 'label "term" has the value "12", which is not 0, 1, true or false. Name the'),
        ("iv('book', '{age}', 'outcome')", 'label "outcome" has the value "lost", which is not 0, 1, true or false.'),
        ("ks('book', 'pd', 'status', bad => '{open}')", 'label "status" has the values "it\'s lost" and "paid"'),
        ("ks('book', 'pd', 'bad', bad => '{1}', good => '{1,0}')", 'label "bad" has the value "1" in both'),
        ("auc('\"Odd Names\"', 'n', 'Größe\\')", 'label "Größe\\" has the value "18"'),
        ("auc('book', 'home', 'bad')", 'score "home" is character varying, not a number.'),
        ("auc('book', 'pd', 'age >= 90')", 'public.book has no column "age >= 90", which label names. For an'),
        ("auc('book', 'incme', 'bad')", 'public.book has no column "incme", which score names. For an expression, '
         "make a view. Columns include: income, inquiries, month,"),
        ("auc(NULL, 'pd', 'bad')", "auc needs source. Give a table or a view."),
        ("auc('book', NULL, 'bad')", "auc needs score. Give the name of its column."),
        ("deciles('book', 'income', 'bad', binning => 'bins')", 'the binning of "income" is absent.'),
        ("auc('book', 'pd', NULL)", "auc needs label."),
        ("auc('book', 'pd', 'bad', bad => '{NULL}')", "bad has a NULL or a list in it."),
        ("deciles('book', 'pd', 'bad', bins => NULL)", "bins is NULL."),
        ("deciles('book', 'pd', 'bad', binning => 'book')", 'the binning has no column "feature".'),
        ("cutoff('book', 'pd', at => 'NaN')", "at is NaN."),
        ("cutoff('book', 'pd', approval_rate => 'NaN')", "approval_rate is NaN."),
        ("iv('book', '{}', 'bad')", "there is no feature to measure."),
        ("iv('book', '{age}', 'bad', method => 'optimal')", 'method is "optimal". Use one of: quantile'),
        ("psi('book', features => '{age}')", "psi needs reference, or reference_where"),
        ("psi('book', 'bins', '{age}')", 'public.bins has no column "age"'),
    ],
)  # fmt: skip
def test_a_message_arrives_clean(db, call, message):
    with pytest.raises(sm.Error) as refused:
        db.rows(call)
    assert str(refused.value).startswith(f"sqlmetrics: {message}")
    assert str(refused.value).endswith(".")
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize("name", edited_tables.BAD_BINNINGS)
def test_a_bad_binning_is_refused(db, name):
    source, binning = f"rows_{name}", f"bins_{name}"
    Postgres(db.con).load(edited_tables.rows(), source)
    Postgres(db.con).load(edited_tables.edited(name), binning)
    arguments = {"source": source, "features": edited_tables.FEATURES, "label": "bad", "binning": binning}
    with pytest.raises(sm.Error, match=edited_tables.BAD_BINNINGS[name][1]):
        db.rows(written("woe", arguments))


def test_the_reference_may_hold_other_numbers(db, tables):
    view = "CREATE TEMP VIEW wider AS SELECT CAST(points AS float8), CAST(single AS float8), bad FROM early"
    given = {"score": "points", "label": "bad", "period": "term", "higher_is": "good"}
    rows = db.rows(written("monitor", {"source": "book", "reference": "wider", **given}), "owner", view)
    assert_same(rows, sm.monitor(tables["book"], tables["early"], **given))
    with pytest.raises(sm.Error, match='"single" is real in the source but double precision in the reference'):
        db.rows("psi('book', 'wider', '{points,single}')", "owner", view)


def test_a_call_has_the_callers_rights(db):
    db.con.execute(f"""
        CREATE TABLE guarded AS SELECT pd, bad, age, income AS id FROM book;
        REVOKE ALL ON guarded FROM {db.name}_reader;
        GRANT SELECT (pd, bad, age) ON guarded TO {db.name}_reader;
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY young ON guarded USING (age < 35)""")
    seen = db.rows("auc('guarded', 'pd', 'bad', \"where\" => 'pd > 0 /* paid */')")
    assert seen == db.rows("auc('book', 'pd', 'bad', \"where\" => 'young AND pd > 0')")
    for call in "auc('guarded', 'id', 'bad')", "auc('guarded', 'pd', 'bad', \"where\" => 'id > 0')":
        with pytest.raises(sm.Error, match=r"^permission denied for table guarded$"):
            db.rows(call)


def test_a_filter_finds_the_callers_names_and_its_error_has_no_query(db):
    db.con.execute("CREATE SCHEMA own; CREATE FUNCTION own.is_young(bigint) RETURNS boolean RETURN $1 < 35")
    rows = db.rows("auc('book', 'pd', 'bad', \"where\" => 'is_young(age)')", "owner", "SET search_path = own, public")
    assert rows == db.rows("auc('public.book', 'pd', 'bad', \"where\" => 'young')", before="SET search_path = ''")
    with pytest.raises(sm.Error, match=r'^column "agee" does not exist$'):
        db.rows("auc('book', 'pd', 'bad', \"where\" => 'agee > 1')")


def test_a_call_has_its_own_settings_and_leaves_the_callers(db):
    odd = """
        SET timezone = 'Asia/Tokyo'; SET datestyle = 'German'; SET standard_conforming_strings = off;
        SET extra_float_digits = -9; SET work_mem = '1MB'; SET jit = on"""
    ours = "current_setting(''jit'') = ''off'' AND current_setting(''work_mem'') = ''128MB''"
    call = f"sqlmetrics.woe('book', '{{at,month,home,pd}}', 'bad', zero_count => 0.123456789, \"where\" => '{ours}')"
    settings = "SELECT string_agg(setting, ',' ORDER BY name) FROM pg_settings WHERE name NOT LIKE 'plpgsql%'"
    shown = db.psql(f"BEGIN; {odd}; {settings}; SELECT count(*) FROM {call}; {settings}").splitlines()
    assert shown[0] == shown[2]
    figures = f"SELECT bin_label, float8send(woe), n FROM {call}"
    assert db.psql(f"{odd}; {figures}") == db.psql(figures)
    assert int(shown[1]) > 20


def test_a_call_can_run_in_parallel(db):
    db.con.execute("""
        CREATE FUNCTION in_parallel() RETURNS boolean PARALLEL SAFE STABLE LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM set_config('application_name', 'alone', true);
            RETURN FALSE;
        EXCEPTION WHEN invalid_transaction_state THEN
            RAISE 'in parallel';
        END $$""")
    cheap = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"
    with pytest.raises(sm.Error, match="parallel"):
        db.rows("auc('book', 'pd', 'bad', \"where\" => 'age < 0 OR NOT in_parallel()')", before=cheap)


def ours(database):
    return database.psql("SELECT count(*) FROM pg_proc WHERE prosrc LIKE '%-- sqlmetrics: signature%'")


def test_the_script_installs_all_or_nothing_beside_a_users_own(empty, tmp_path):
    path = tmp_path / "functions.sql"
    assert CliRunner().invoke(cli, ["install", str(path), "--dialect", "postgres"]).exit_code == 0
    empty.con.execute("""
        CREATE SCHEMA sqlmetrics;
        CREATE TABLE sqlmetrics.notes AS SELECT 0.5 AS pd, 1 AS bad;
        CREATE FUNCTION sqlmetrics.mine() RETURNS integer RETURN 1;
        CREATE FUNCTION sqlmetrics.monitor(integer) RETURNS integer RETURN 2""")
    with pytest.raises(sm.Error, match=r"has its own function sqlmetrics.monitor\(integer\). Rename or drop it"):
        empty.psql(f"\\i {path}", "owner")
    empty.psql(f"\\set ON_ERROR_ROLLBACK on\n\\i {path}", "owner", stop=False)
    assert (ours(empty), empty.psql("SELECT sqlmetrics.monitor(0)", "owner")) == ("0", "2")

    assert CliRunner().invoke(cli, ["install", empty.url("owner"), "--replace"]).exit_code == 0
    assert (
        empty.psql("SELECT n, sqlmetrics.mine() FROM sqlmetrics.auc('sqlmetrics.notes', 'pd', 'bad')", "owner") == "1|1"
    )
    with pytest.raises(sm.Error, match="permission denied for schema sqlmetrics"):
        empty.psql("SELECT sqlmetrics.mine()")


def test_installing_again_keeps_views_and_rights(empty):
    older = script().replace('    "initial_auc" double', '    "gone" integer DEFAULT 1,\n    "initial_auc" double')
    (stamp,) = re.findall(r"'auc (-- sqlmetrics: signature \w+)", older)
    empty.psql(older.replace(stamp, "-- sqlmetrics: signature 0"), "owner")
    empty.con.execute("""
        CREATE TABLE t AS SELECT 0.5 AS pd, 1 AS bad;
        CREATE VIEW on_auc AS SELECT n FROM sqlmetrics.auc('t', 'pd', 'bad');
        CREATE VIEW on_ks AS SELECT n FROM sqlmetrics.ks('t', 'pd', 'bad');
        REVOKE EXECUTE ON FUNCTION sqlmetrics.curve FROM PUBLIC""")
    count = ours(empty)
    with empty.con.transaction():
        empty.con.execute("CREATE TABLE unsaved ()")
        with pytest.raises(sm.Error, match=r"view public.on_auc depends on function .* Drop what depends on it"):
            sm.install(empty.con)
        assert empty.con.execute("TABLE on_auc").fetchall() == [(1,)]
        empty.con.execute("DROP VIEW on_auc")
        sm.install(empty.con)
        assert empty.con.execute("TABLE unsaved").fetchall() == []
    assert (ours(empty), empty.psql("TABLE on_ks"), len(empty.rows("auc('t', 'pd', 'bad')"))) == (count, "1", 1)
    with pytest.raises(sm.Error, match="permission denied for function curve"):
        empty.rows("curve('t', 'pd', 'bad')")


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_installing_commits_on_an_idle_connection(empty, driver):
    with pytest.raises(sm.Error, match=r"^cannot execute CREATE SCHEMA in a read-only transaction$"):
        sm.install(empty.url("reader"))
    with contextlib.closing(need(driver).connect(empty.url("owner"))) as con:
        sm.install(con)
        assert (con.info.transaction_status, int(ours(empty)) > len(FUNCTIONS)) == (0, True)


def test_install_refuses_what_could_not_act(postgres_url):
    with pytest.raises(sm.Error, match="temporary macros last as long as a DuckDB connection"):
        sm.install(postgres_url, temporary=True)
    refused = CliRunner().invoke(cli, ["install", postgres_url, "--dialect", "postgres"])
    assert "--dialect only chooses the script" in refused.stderr
