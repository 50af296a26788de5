"""PostgreSQL's functions, called through psql by a role that may only read, give what Python gives on DuckDB."""

import io
import json
import re
import shutil
import subprocess
import uuid
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
from ways_in import Postgres, absent, need

import sqlmetrics as sm
from sqlmetrics.declarations import METRICS
from sqlmetrics.postgres_functions.signatures import parameters

pytestmark = pytest.mark.xdist_group("postgres_functions")


class Database:
    """A database of its own, whose owner is no superuser, with a role that may only read."""

    def __init__(self, admin, url):
        self.admin, self.name, self.parts = admin, f"d{uuid.uuid4().hex}", urlsplit(url)
        for role in "owner", "reader":
            admin.execute(f"CREATE ROLE {self.name}_{role} LOGIN PASSWORD 'tests'")
        admin.execute(f"ALTER ROLE {self.name}_reader SET default_transaction_read_only = on")
        admin.execute(f"CREATE DATABASE {self.name} OWNER {self.name}_owner")
        self.con = need("psycopg").connect(self.url("owner"), autocommit=True)
        self.con.execute(f"REVOKE TEMP ON DATABASE {self.name} FROM PUBLIC")
        self.con.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {self.name}_reader")

    def url(self, role):
        host = self.parts.netloc.rpartition("@")[2]
        return self.parts._replace(netloc=f"{self.name}_{role}:tests@{host}", path=f"/{self.name}").geturl()

    def psql(self, sql, role="reader", stop=True):
        words = ["psql", "-XAtq", f"-vON_ERROR_STOP={int(stop)}", "-vSHOW_CONTEXT=never", self.url(role)]
        done = subprocess.run(words, input=sql, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise sm.Error(done.stderr.partition("ERROR:  ")[2].strip() or done.stderr)
        return done.stdout.strip()

    def rows(self, call, role="reader", before=""):
        lines = self.psql(f"{before}; SELECT to_json(r) FROM sqlmetrics.{call} AS r", role)
        return [json.loads(line) for line in io.StringIO(lines)]

    def drop(self):
        self.con.close()
        self.admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
        self.admin.execute(f"DROP ROLE {self.name}_owner, {self.name}_reader")


def database(postgres, postgres_url):
    if not shutil.which("psql"):
        absent("psql is not installed")
    made = Database(postgres, postgres_url)
    yield made
    made.drop()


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
