"""Bad input raises sm.Error, with one short message that names what is wrong."""

import math
from contextlib import contextmanager
from datetime import date

import polars as pl
import pytest
from every_function import EXAMPLES
from variations import arguments_of, holding
from ways_in import ClickHouse

import sqlmetrics as sm
from sqlmetrics.api.running import run
from sqlmetrics.declarations import METRICS

ROWS = pl.DataFrame(
    {
        "pd": [0.1, 0.2, 0.3, 0.4],
        "points": [700, 650, 600, 550],
        "grade": ["A", "B", "B", "C"],
        "day": [date(2025, 1, 1)] * 4,
        "bad": [0, 1, 0, 1],
        "w": [1.0, 2.0, 1.0, 2.0],
    }
)
SCORED = {"source": ROWS, "score": "pd", "label": "bad"}
BINNED = {"source": ROWS, "features": ["pd", "grade"], "label": "bad"}
# A value for each argument that a function below needs
VALUES = (
    SCORED
    | BINNED
    | {"challengers": "points", "scores": "pd", "period": "day", "key": "points", "model": "pd * points"}
)
VALUES |= dict.fromkeys(["reference", "holdout", "vendor"], ROWS)


def valid(function):
    """A call on ROWS."""
    metric = METRICS[function]
    wanted = [*metric.required, *({"features", "label", "model"} & set(metric.parameters))]
    numbers = "model" in wanted or ("features" in wanted and metric.argument("features").numeric)
    return {name: VALUES[name] for name in wanted} | ({"features": ["pd", "points"]} if numbers else {})


@contextmanager
def refused(*words):
    with pytest.raises(sm.Error) as caught:
        yield
    message = str(caught.value)
    assert all(word in message for word in words), message
    assert len(message) < 500, message
    assert not any(internal in message for internal in ("sm_", "Traceback", "LINE ")), message


def ending(column, value):
    """The rows, with another last value in one column."""
    return ROWS.with_columns(pl.Series(column, [*ROWS[column][:-1], value], strict=False))


@pytest.mark.parametrize(("function", "weight", "shown"), [("performance", -2.5, "-2.5"), ("iv", math.inf, "nf")])
def test_weight_guard(on, function, weight, shown):
    with refused("weight", shown):
        getattr(on, function)(**valid(function) | {"source": ending("w", weight), "weight": "w"})


def test_label_guard(on):
    with refused("label", "7"):
        on.woe(**BINNED | {"source": ending("bad", 7)})


def test_guards_cover_the_reference(on):
    with refused("weight", "-2.5"):
        on.psi(ROWS, ending("w", -2.5), "pd", weight="w")


def guarded(argument):
    """Each function with this argument, in each of its example's tables that holds it."""
    names = [name for name in METRICS if argument in METRICS[name].parameters]
    return pytest.mark.parametrize(
        ("function", "table"), [(name, t) for name in names for t in holding(name, argument)]
    )


def assert_guarded(on, function, table, argument, column, value):
    """A stray value in the first row that counts, or in each of a loan's rows."""
    arguments = arguments_of(function, **{argument: column})
    frame = arguments[table]
    stray = pl.col("loan_id") == frame["loan_id"][1] if "loan_id" in frame else pl.int_range(pl.len()) == 1
    arguments[table] = frame.with_columns(pl.when(stray).then(value).otherwise(pl.col(column)).alias(column))
    with refused(f"`{column}`" if isinstance(on, ClickHouse) else f'"{column}"', str(value)):
        getattr(on, function)(**arguments)


# ClickHouse drops a column that nothing reads, and with it any guard that is in it
on_each_plan = pytest.mark.parametrize("on", ["duckdb", "portable", "postgres", "clickhouse"], indirect=True)


@on_each_plan
@guarded("weight")
def test_every_function_guards_its_weights(on, function, table):
    assert_guarded(on, function, table, "weight", "w", -0.5)


@on_each_plan
@guarded("label")
def test_every_function_guards_its_labels(on, function, table):
    assert_guarded(on, function, table, "label", EXAMPLES[function].get("label", "bad"), 0.5)


@pytest.mark.parametrize("portable", [False, True], ids=["own plan", "portable"])
def test_a_labels_values_are_listed_at_once(portable):
    with refused('"A"', '"B"', '"C"'):
        run("auc", SCORED | {"label": "grade"}, portable=portable)


WIDE = pl.DataFrame({f"x{i}": [1.0] for i in range(2_001)})
FAULTS = [
    ("performance", {"score": "pionts"}, ["pionts", "points"]),
    ("performance", {"by": ["grade", "dya"]}, ["dya", "day"]),
    ("performance", {"score": "grade"}, ["grade", "number"]),
    ("performance", {"score": "day"}, ["day", "number"]),
    ("performance", {"weight": "grade"}, ["weight", "grade"]),
    ("performance", {"label": "grade"}, ["grade", "bad"]),
    ("performance", {"label": "grade", "bad": "C"}, ["grade", '"A"', '"B"', "good"]),
    ("performance", {"label": "grade", "bad": "C", "good": ["A", "c"]}, ["bad", "good"]),
    ("performance", {"higher_is": "risky"}, ["higher_is", "risky", "good"]),
    ("performance", {"where": "no_such > 1"}, ["no_such"]),
    ("performance", {"where": "pd >"}, []),
    ("performance", {"score": sm.sql("pd + no_such")}, ["no_such"]),
    ("performance", {"source": 42}, ["source"]),
    ("performance", {"source": None}, ["source"]),
    ("performance", {"source": "no_such_table"}, ["no_such_table"]),
    ("performance", {"score": 3}, ["score", "3"]),
    ("performance", {"score": None}, ["score"]),
    ("performance", {"score": ["pd", "pd"]}, ["score", "twice"]),
    ("performance", {"score": ROWS["pd"]}, ["score"]),
    ("performance", {"where": 1}, ["where"]),
    ("performance", {"weight": "w", "counts": "no"}, ["counts"]),
    ("performance", {"con": "warehouse"}, ["con"]),
    ("deciles", {"bins": [0.3, 0.2]}, ["0.2", "ascending"]),
    ("deciles", {"bins": [0.2, 0.2]}, ["0.2", "ascending"]),
    ("deciles", {"bins": [math.nan]}, ["bins", "finite"]),
    ("deciles", {"bins": 0}, ["bins", "1,000"]),
    ("deciles", {"bins": 2.5}, ["bins", "2.5"]),
    ("deciles", {"bins": "ten"}, ["bins", "ten"]),
    ("deciles", {"bins": 1_001}, ["1001", "1,000"]),
    ("deciles", {"method": "monotone"}, ["monotone", "quantile"]),
    ("curve", {"points": 0}, ["points"]),
    ("iv", {"label": None}, ["label"]),
    ("iv", {"features": []}, ["features"]),
    ("iv", {"features": ["pd", "pd"]}, ["pd", "twice"]),
    ("iv", {"bins": list(range(1_000))}, ["bins", "1,000"]),
    ("iv", {"zero_count": 0}, ["zero_count"]),
    ("iv", {"max_categories": 0}, ["max_categories"]),
    ("iv", {"special": {"age": [-9]}}, ["special", "age"]),
    ("iv", {"categorical": "age"}, ["categorical", "age"]),
    ("iv", {"method": "monotone", "min_share": 5}, ["min_share", "5"]),
    ("fit_bins", {"source": WIDE, "features": None, "label": None}, ["2001", "2,000"]),
    ("fit_bins", {"method": "monotone", "label": None}, ["monotone"]),
    ("psi", {"reference": ROWS.rename({"pd": "pd_old"})}, ["reference", "pd"]),
    ("psi", {"source": ROWS.with_columns(pd="grade")}, ["pd", "text"]),
    ("compare", {"challengers": "grade"}, ["grade", "number"]),
    ("compare", {"higher_is": {"pionts": "good"}}, ["pionts", "points"]),
    ("compare", {"higher_is": ["bad", "good", "bad"]}, ["higher_is", "3"]),
    ("select_model", {"holdout": ending("bad", 7)}, ["label", "7"]),
    ("select_model", {"min_auc": 75}, ["min_auc", "75"]),
    ("cutoff", {"approval_rate": 80}, ["approval_rate", "80"]),
    ("cutoff", {"approval_rate": 0.8, "bad_rate": 0.1}, ["approval_rate", "bad_rate"]),
    ("calibration", {"score": "points"}, ["points", "700", "probability"]),
    ("monitor", {"every": "fortnight"}, ["fortnight", "month"]),
    ("monitor", {"period": "grade", "every": "month"}, ["grade", "date"]),
    ("monitor", {"window": 0}, ["window"]),
    ("monitor", {"cutoff": "high"}, ["cut-off", "high"]),
    ("correlation", {"features": ["pd", "grade"]}, ["grade", "number"]),
    ("coverage", {"vendor": ROWS.cast({"points": pl.String})}, ["points", "text"]),
    ("coverage", {"date": "day"}, ["vendor_date"]),
    ("shap", {"coefficients": {"pd": 1}}, ["model", "coefficients"]),
    ("shap", {"model": None}, ["model"]),
    ("shap", {"source": WIDE[:, :11], "model": "x0", "features": WIDE.columns[:11]}, ["11", "10"]),
    ("shap", {"background": ROWS.clear()}, ["background"]),
]


@pytest.mark.parametrize(
    ("function", "change", "words"), FAULTS, ids=[f"{name}-{'-'.join(change)}" for name, change, _ in FAULTS]
)
def test_bad_argument(function, change, words):
    with refused(*words):
        getattr(sm, function)(**valid(function) | change)


def test_no_such_file(tmp_path):
    with refused("loans.parquet"):
        sm.auc(tmp_path / "loans.parquet", "pd", "bad")


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-20], lambda b: b[:4] + b"\xff" * 300 + b[304:], lambda b: b""],
    ids=["cut", "pages", "empty"],
)
def test_damaged_parquet(tmp_path, damage):
    path = tmp_path / "loans.parquet"
    ROWS.write_parquet(path)
    path.write_bytes(damage(path.read_bytes()))
    with refused("loans.parquet"):
        sm.auc(path, "pd", "bad")


BROKEN = {
    "a column lost": (lambda b: b.drop("upper"), ["upper"]),
    "a feature lost": (lambda b: b.filter(feature="pd"), ["grade"]),
    "a range lost": (lambda b: b.remove(feature="pd", bin=2), ["pd", "bin 3"]),
    "an open end lost": (lambda b: b.remove(feature="pd", bin=1), ["pd"]),
    "an unknown kind": (lambda b: b.with_columns(pl.col("kind").replace("category", "group")), ["grade", "group"]),
    "a category twice": (lambda b: b.with_columns(pl.col("value").replace("A", "B")), ["grade", '"B"']),
    "two binnings in one": (lambda b: pl.concat([b, b.with_columns(pl.col("lower", "upper") + 1)]), ["pd"]),
    "a bound that is text": (
        lambda b: b.with_columns(pl.col("lower").cast(pl.String).str.replace(".+", "low")),
        ["low"],
    ),
}


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.parametrize("function", ["iv", "apply_woe"])
def test_broken_binning(function, fault):
    damage, words = BROKEN[fault]
    binning = damage(sm.woe(**BINNED))
    with refused(*words):
        getattr(sm, function)(
            ROWS, features=["pd", "grade"], binning=binning, **{"label": "bad"} if function == "iv" else {}
        )


def test_apply_woe_needs_one_woe_for_each_bin():
    with refused("woe"):
        sm.apply_woe(ROWS, sm.fit_bins(**BINNED))
    with refused("by"):
        sm.apply_woe(ROWS, sm.woe(**BINNED, by=sm.sql("points > 600")))


def test_shap_refuses_too_much_work():
    frame = pl.DataFrame({f"x{i}": range(2_000) for i in range(10)}).cast(pl.Float64)
    with refused("background", "limit"):
        sm.shap(frame, " * ".join(frame.columns), frame.columns)
