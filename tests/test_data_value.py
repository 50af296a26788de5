"""profile, correlation, coverage and evaluate_features against their oracles."""

import itertools
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from oracles import ORACLES, check
from oracles.books import FEATURES, book, labelled, numeric_types, shapes
from oracles.frames import assert_same
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import sqlmetrics as sm
from sqlmetrics.api.running import run

BOOK, LATER = book(1), book(2, shift=0.3).filter(pl.col("segment").ne_missing("South"))


CASES = [{}, {"by": "segment", "weight": "w", "special": {"inquiries": [-9, -8]}}]
EVERY_PLAN = pytest.mark.parametrize("on", ["duckdb", "portable", "postgres"], indirect=True)


@pytest.mark.parametrize("options", CASES, ids=["plain", "grouped"])
def test_profile(on, options):
    check(on, "profile", BOOK, ["pd", "income", "inquiries", "home", "owner"], **options)


@pytest.mark.parametrize("shape", ["mostly distinct", "mostly zeros", "far from zero", "two far clusters"])
def test_profile_is_numpys(shape):
    x = shapes(20_000)[shape]
    result = sm.profile({"x": x}).select("mean", "std", "min", "q1", "median", "q3", "max", "distinct_values")
    expected = [x.mean(), x.std(ddof=1), *np.quantile(x, [0, 0.25, 0.5, 0.75, 1]), len(set(x))]
    assert result.row(0) == pytest.approx(expected, rel=1e-9)


@EVERY_PLAN
@pytest.mark.parametrize("share", [0.02, 0.2, 0.98])
def test_profile_of_values_packed_on_both_sides_of_a_buckets_edge(on, share):
    rng = np.random.default_rng(1)
    offsets = np.where(rng.random(2000) < share, 1, -1) * rng.integers(1, 1000, 2000)
    result = on.profile(pl.DataFrame({"x": 2.0**40 + 2**32 + offsets}))
    assert result["std"].item() == pytest.approx(offsets.std(ddof=1), rel=1e-9)


@EVERY_PLAN
def test_the_commonest_value_is_the_lowest_of_those_that_tie(on):
    assert on.profile(pl.DataFrame({"x": [*range(1, 1001), 990, 60, 60, 990]}))["top_value"].item() == "60"


@EVERY_PLAN
def test_one_infinite_value_among_many_is_the_mean(on):
    result = on.profile(pl.DataFrame({"x": np.append(np.arange(1000), np.inf)}))
    assert result.select("mean", "std", "median", "max").row(0) == (np.inf, None, 500, np.inf)


def test_profile_of_dates_and_of_nothing():
    frame = pl.DataFrame({"day": [date(2025, 3, 1)] * 2 + [None], "one": [4.5, None, None]})
    result = sm.profile(frame.with_columns(nothing=pl.lit(None, pl.Float64)))
    assert result.select("distinct_values", "median", "std", "top_value").rows() == [
        (1, None, None, "2025-03-01"),
        (1, 4.5, None, "4.5"),
        (0, None, None, None),
    ]


def test_profile_with_infinities():
    result = sm.profile({"x": [-np.inf, 1.0, 2.0, 3.0, np.inf]})
    assert result.select("mean", "std", "min", "median", "max", "outlier_share").row(0) == (
        None,
        None,
        -np.inf,
        2,
        np.inf,
        0.4,
    )


def test_profile_keeps_each_types_values(on):
    frame = pl.DataFrame(
        {
            "id": [10**17 + 1, 10**17 + 2, 10**17 + 2, 5],
            "single": pl.Series([0.7, 0.7, np.nan, 2], dtype=pl.Float32),
            "moment": [datetime(2025, 3, 1, 23, 30)] * 3 + [None],
        }
    ).with_columns(zoned=pl.col("moment").dt.replace_time_zone("UTC"))
    assert on.profile(frame, frame.columns).select("distinct_values", "top_value").rows() == [
        (3, "100000000000000002"),
        (2, "0.7"),
        (1, "2025-03-01 23:30:00"),
        (1, "2025-03-01 23:30:00"),
    ]


def test_profile_of_durations_enums_and_nothing():
    frame = pl.DataFrame(
        {
            "wait": [timedelta(hours=hours) for hours in (12, 36, 36)],
            "grade": pl.Series(["B", "A", "B"], dtype=pl.Enum(["B", "A"])),
            "nothing": [None] * 3,
        }
    )
    assert sm.profile(frame).select("missing_rate", "min", "median", "top_value").rows() == [
        (0, 0.5, 1.5, "1.5"),
        (0, None, None, "B"),
        (1, None, None, None),
    ]


def test_profile_takes_declared_types(postgres):
    query = "(SELECT * FROM (VALUES ('010', DATE '2025-03-01'), ('010', NULL), ('10', NULL)) AS t (code, day))"
    types = {"code": "text", "day": "date"}
    rendered = sm.render("profile", sm.sql(query), list(types), types=types, dialect="postgres")
    found = postgres.execute(f"SELECT distinct_values, top_value FROM ({rendered}) AS profiled").fetchall()
    assert found == [(2, "010"), (1, "2025-03-01")]


@EVERY_PLAN
@pytest.mark.parametrize("seed", range(3))
def test_profile_of_long_tails_under_weights(on, seed):
    rng = np.random.default_rng(seed)
    columns = {"a": rng.standard_cauchy(2000), "b": 1000 + rng.lognormal(size=2000), "w": rng.lognormal(size=2000)}
    check(on, "profile", pl.DataFrame(columns).select(pl.all().round(6)), ["a", "b"], weight="w")


def test_profile_of_over_a_hundred_features():
    frame = pl.DataFrame(np.random.default_rng(1).integers(0, 9, size=(20, 101)))
    check(sm, "profile", frame, frame.columns)


@pytest.mark.parametrize("options", CASES, ids=["plain", "grouped"])
def test_correlation(on, options):
    check(on, "correlation", BOOK, ["pd", "income", "term", "inquiries"], **options)


def test_special_codes_make_no_correlation():
    frame = {"a": [1, 2, 3, 4, -9, -9], "b": [2, 1, 1, 2, -9, -9]}
    assert sm.correlation(frame, special=-9).select("n", "pearson", "spearman").row(0) == pytest.approx((4, 0, 0))


@EVERY_PLAN
@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"by": "half"}], ids=str)
def test_correlation_when_a_pairs_rows_are_unlike_the_rest(on, options):
    """Each of these differs only where `gappy` is missing."""
    rng = np.random.default_rng(1)
    x, noise, w = rng.normal(size=(3, 80))
    absent = np.arange(80) % 5 == 0
    columns = {
        "gappy": np.where(absent, np.nan, x),
        "huge": np.where(absent, 1e13, x + noise),
        "constant": np.where(absent, noise, 0.1),
        "apart": np.where(absent, noise, np.nan),
    }
    check(on, "correlation", pl.DataFrame(columns | {"w": w**2, "half": x > 0}), list(columns), **options)


@EVERY_PLAN
def test_an_infinite_value_spoils_only_pearsons_on_its_rows(on):
    frame = pl.DataFrame({"a": [np.inf, 1, 2, 4], "b": [None, 2.0, 4, 8], "c": [9.0, 1, 2, 3]})
    result = on.correlation(frame)
    assert result["pearson"][:2].to_list() == [pytest.approx(1), None]
    assert result["spearman"].to_list() == pytest.approx([1, 1, 1])


def changing(request, engine):
    """Half of 20,000 rows, drawn anew at each read, in which a and b have a correlation of 0.7."""
    if engine == "trino":
        numbers = "UNNEST(sequence(1, 200)) AS p (i) CROSS JOIN UNNEST(sequence(1, 100)) AS q (j)"
    else:
        numbers = "generate_series(1, 200) AS p (i) CROSS JOIN generate_series(1, 100) AS q (j)"
    a = "sqrt(2e0) * sin(i * 100e0 + j)"
    query = f"SELECT {a} AS a, {a} + sqrt(2e0) * sin((i * 100e0 + j) * 7.3e0) AS b FROM {numbers}"
    source = sm.sql(f"{query} WHERE random() < 0.5 + 0 * i * j")
    return {"source": source, "con": None if engine == "duckdb" else request.getfixturevalue(engine)}


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "trino"])
def test_a_changing_source_gives_one_draws_figures_or_is_refused(request, engine):
    given = changing(request, engine)
    assert run("correlation", given).select("pearson", "spearman").row(0) == pytest.approx((0.7, 0.68), abs=0.04)
    given["features"] = "a"
    for function, more, column in (
        ("profile", {}, "q1"),
        ("shap", {"model": "a", "background_where": "b > 2.82"}, "a_shap"),
    ):
        try:
            outcome = run(function, given | more)[column].null_count()
        except sm.Error as error:
            outcome = str(error).partition(" (")[0]
        assert outcome in ([0] if engine == "duckdb" else [0, "the source changed between two reads"])


def test_correlation_of_many_features_with_gaps():
    values = np.random.default_rng(1).normal(size=(60, 11))
    frame = pl.DataFrame(np.where(values > 1.5, np.nan, values))
    check(sm, "correlation", frame, frame.columns)


@EVERY_PLAN
@pytest.mark.parametrize("seed", range(3))
def test_correlation_with_gaps_and_ties_in_groups_of_every_size(on, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(300, 4)) * [0.4, 3, 1000, 1]
    gaps = rng.random(values.shape) < [0.1, 0.5, 0.1, 0]
    frame = pl.DataFrame(np.where(gaps, np.nan, values.round()), list("abcd")).with_columns(g=rng.geometric(0.3, 300))
    check(on, "correlation", frame.with_columns(pl.col("d").cast(pl.Int64)), list("abcd"), by="g")


def test_correlation_is_scipys():
    frame = BOOK.select("points", "inquiries").drop_nulls()
    expected = [*stats.pearsonr(*frame), *stats.spearmanr(*frame)]
    assert sm.correlation(frame).row(0)[3:] == pytest.approx(expected, abs=1e-9)


def test_correlation_p_values_from_next_to_no_freedom_to_a_trillion_rows(on):
    """Each group is the corners of a square, sheared to its r, and counted to its size."""
    cases = itertools.product([2.01, 3, 7, 100, 1e4, 1e8, 1e12], [0, 1e-9, 1e-6, -1e-4, 0.02, 0.3, -0.9, 0.999])
    rows = [
        (group, float(x), r * x + (1 - r * r) ** 0.5 * z, size / 4)
        for group, (size, r) in enumerate(cases)
        for x, z in itertools.product([-1, 1], repeat=2)
    ]
    frame = pl.DataFrame(rows, list("gxyw"), orient="row")
    result = on.correlation(frame, ["x", "y"], by="g", weight="w", counts=True, spearman=False)
    r, freedom = result["pearson"].to_numpy(), result["n"].to_numpy() - 2
    expected = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r * r)), freedom)
    assert result["pearson_p_value"].to_list() == pytest.approx(expected, rel=1e-9, abs=1e-250)
    assert result["pearson_p_value"].max() == 1


def test_the_published_correlation():
    result = sm.correlation({"x": [10, 20, 30, 40, 50], "y": [12, 24, 33, 39, 55]})
    assert result.select("pearson", "pearson_p_value").row(0) == pytest.approx(
        (0.989815599617, 0.001231891581), abs=1e-11
    )


def test_correlation_far_from_zero_and_of_constants():
    frame = BOOK.select("id", far=pl.col("points") + 1e10, constant=0.1, two=pl.when(pl.col("id") < 2).then("id"))
    check(sm, "correlation", frame, frame.columns, spearman=False)


@pytest.mark.parametrize("function", ["profile", "correlation"])
def test_numeric_types(function):
    frame = pl.DataFrame(numeric_types()).with_columns(pl.col("FLOAT", "UBIGINT").reverse())
    result = getattr(sm, function)(frame)
    assert_same(result, ORACLES[function](frame, frame.columns), 1e-9, unchecked=["top_value"])


def vendor():
    """Records of some loans: several for one key, equally late ones that differ, missing keys, fields and dates."""
    rng = np.random.default_rng(1)
    records = BOOK[rng.integers(0, 600, 900)]
    chance = pl.Series(rng.random(900))
    return records.select(
        "term",
        id=pl.when(chance > 0.02).then("id"),
        home=pl.when(chance < 0.8).then("home").otherwise(pl.lit("tent")),
        points=pl.col("points").cast(pl.Float64) + (chance < 0.1),
        updated=pl.when(chance < 0.95).then(
            pl.col("day") - pl.duration(days=pl.Series(rng.choice([-5, 0, 30, 90], 900)))
        ),
    )


def test_coverage(on):
    options = {"fields": ["home", "points"], "date": "day", "vendor_date": "updated", "by": "segment", "weight": "w"}
    check(on, "coverage", BOOK, vendor(), ["id", "term"], "bad", **options)


def test_coverage_without_label_or_dates():
    check(sm, "coverage", BOOK, vendor(), "id", fields="home")


def test_duplicate_and_missing_keys_inflate_nothing():
    source = pl.DataFrame({"id": ["a", "b", "c", None], "bad": [1, 0, 0, 1]})
    result = sm.coverage(source, pl.DataFrame({"id": ["a"] * 50 + ["b", "z", None]}), "id", "bad")
    assert result.select("n", "matched", "match_rate", "duplicate_rate", "hit_bad_rate").row(0) == (4, 2, 0.5, 0.5, 0.5)


def test_coverage_compares_values(on):
    ours = {
        "k": [1.0, np.nan],
        "id": [10**17 + 1] * 2,
        "day": [date(2025, 3, 1)] * 2,
        "rate": [Decimal("1.50")] * 2,
        "single": pl.Series([0.7] * 2, dtype=pl.Float32),
        "close": [0.1234567890123] * 2,
        "owner": [True] * 2,
        "code": [10] * 2,
    }
    theirs = {
        "k": [1.0, np.nan],
        "id": [10**17 + 2] * 2,
        "day": [datetime(2025, 3, 1)] * 2,
        "rate": [1.5] * 2,
        "single": [0.7] * 2,
        "close": [0.1234567890124] * 2,
        "owner": [1] * 2,
        "code": [" 10"] * 2,
    }
    result = on.coverage(pl.DataFrame(ours), pl.DataFrame(theirs), "k", fields=list(ours)[1:])
    assert result["matched"][0] == 1
    assert result.row(0)[-7:] == (0, 1, 1, 1, 0, 1, 1)


def test_a_date_is_its_midnight_in_the_other_columns_zone():
    ours = pl.DataFrame({"k": [date(2025, 3, 1)]}).with_columns(day="k")
    theirs = ours.select(pl.all().cast(pl.Datetime).dt.replace_time_zone("America/Lima"))
    result = sm.coverage(ours, theirs, "k", fields="day", date="day", vendor_date="day")
    assert result.select("matched", "day_agreement", "max_age_days", "future_rate").row(0) == (1, 1, 0, 0)


@pytest.mark.parametrize("on", ["duckdb", "macros", "postgres"], indirect=True)
def test_long_keys_are_not_matched_with_floats(on):
    with pytest.raises(sm.Error, match=r"100000000000000001.* too long"):
        on.coverage(pl.DataFrame({"k": [10**17 + 1]}), pl.DataFrame({"k": [1e17]}), "k")


def test_evaluate_features(on):
    options = {"existing": ["points", "term"], "holdout": LATER, "by": "segment", "weight": "w", "special": [-9, -8]}
    check(on, "evaluate_features", BOOK, FEATURES, "bad", "pd", bands=3, bins=4, **options)


def test_a_noisy_copy_of_the_score_ranks_below_a_weaker_independent_signal():
    rng = np.random.default_rng(1)
    score, signal, blur, noise = rng.normal(size=(4, 10_000))
    frame = labelled(1.5 * score + 0.5 * signal).with_columns(
        score=score, signal=signal, copy=score + 0.4 * blur, noise=noise
    )
    result = check(sm, "evaluate_features", frame, ["copy", "noise", "signal"], "bad", "score")
    found = result.rows_by_key("feature", named=True, unique=True)
    assert found["copy"]["iv"] > 3 * found["signal"]["iv"]
    assert result["feature"][0] == "signal"
    assert found["signal"]["p_value"] < 1e-6 < 0.01 < min(found["copy"]["p_value"], found["noise"]["p_value"])


def test_a_flag_gets_the_mantel_haenszel_test():
    rng = np.random.default_rng(1)
    score = rng.integers(0, 4, 400)
    flag = rng.random(400) < 0.1 + score / 4
    frame = labelled(0.5 * score + 0.6 * flag).with_columns(score=score, flag=flag)
    tables = [stats.contingency.crosstab(flag[score == i], frame["bad"].filter(score == i)).count for i in range(4)]
    expected = StratifiedTable(tables).test_null_odds()
    found = sm.evaluate_features(frame, "flag", "bad", "score").row(0, named=True)
    assert (found["residual_iv"] / found["noise_iv"], found["p_value"]) == pytest.approx(
        (expected.statistic, expected.pvalue)
    )


def test_useless_fields_net_nothing_and_have_uniform_p_values():
    """Each group is a trial of 1,000 loans. `echo` has no signal either, but mostly repeats the score."""
    rng = np.random.default_rng(1)
    score, number, blur = rng.integers(0, 10, 100_000), *rng.normal(size=(2, 100_000))
    frame = labelled(0.3 * score - 1.5, base=-2).with_columns(
        trial=np.arange(100_000) // 1000,
        score=score,
        number=number,
        level=pl.format("level {}", pl.Series(rng.integers(0, 35, 100_000))),
        echo=score + blur,
    )
    result = sm.evaluate_features(frame, ["number", "level", "echo"], "bad", "score", by="trial")
    for _, trials in result.group_by("feature"):
        assert abs(trials["net_iv"].mean()) < 3 * trials["net_iv"].std() / 10 < 0.03
        assert stats.kstest(trials["p_value"], "uniform").pvalue > 0.01


def test_a_sub_grade_beats_a_random_column(public_data):
    loans = pl.read_parquet(public_data / "lending_club.parquet").filter(pl.col("revol_util").is_not_null())
    rng = np.random.default_rng(1)
    trials = loans.sample(15_000, shuffle=True, seed=1).with_columns(
        trial=np.arange(15_000) // 3000, random=rng.random(15_000), bad=pl.col("loan_status").str.contains("Charged")
    )
    result = sm.evaluate_features(trials, ["random", "sub_grade"], "bad", "revol_util", by="trial")
    assert result["feature"].to_list() == ["sub_grade", "random"] * 5


def test_a_grade_can_be_the_score():
    grades = ["C", "A", "B"]
    frame = BOOK.with_columns(place=pl.col("id") % 3).with_columns(
        grade=pl.col("place").replace_strict([0, 1, 2], grades)
    )
    expected = sm.evaluate_features(frame, "pd", "bad", "place")
    assert_same(sm.evaluate_features(frame, "pd", "bad", "grade", grades=grades), expected)
    assert_same(sm.evaluate_features(frame.cast({"grade": pl.Enum(grades)}), "pd", "bad", "grade"), expected)


def test_a_special_score_is_no_score():
    coded = BOOK.with_columns(points=pl.when(pl.col("id") % 4 == 0).then(-9).otherwise("points"))
    blank = coded.with_columns(pl.col("points").replace(-9, None))
    assert_same(
        sm.evaluate_features(coded, "pd", "bad", "points", special={"points": -9}),
        sm.evaluate_features(blank, "pd", "bad", "points"),
    )


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("profile", [["pd", "home"]]),
        ("correlation", [["pd", "income"]]),
        ("coverage", [BOOK, "id", "bad"]),
        ("evaluate_features", [["income", "home"], "bad", "pd"]),
    ],
)
def test_empty_input(function, arguments):
    check(sm, function, BOOK.clear(), *arguments)
