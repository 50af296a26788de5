"""PostgreSQL's own plans against the oracles, on the shapes that are hard on a search among the bads."""

import uuid

import numpy as np
import polars as pl
import pytest
from oracles import ORACLES, assert_same, check
from oracles.books import book, labelled, shapes
from polars.testing import assert_frame_equal

import sqlmetrics as sm

pytestmark = pytest.mark.parametrize("on", ["postgres"], indirect=True)
SHAPES = shapes(1_000)


@pytest.mark.parametrize("shape", SHAPES)
def test_hard_shapes(on, shape):
    frame = labelled(SHAPES[shape], base=-2.5).with_columns(other=pl.col("x").shuffle(1))
    check(on, "performance", frame, "x", "bad")
    check(on, "compare", frame, "x", "other", "bad")
    check(on, "deciles", frame, "x", "bad")


@pytest.mark.parametrize("higher_is", ["bad", "good"])
@pytest.mark.parametrize("options", [{}, {"by": "g", "weight": "w"}], ids=["plain", "grouped"])
def test_goods_that_tie_with_bads_among_distinct_scores(on, higher_is, options):
    """Read the wrong way round, the KS point is the end of a run of goods. Some groups have no bad."""
    rng = np.random.default_rng(1)
    values = np.where(
        rng.random(1_500) < 0.12, rng.choice([-np.inf, -0.0, 0.0, 1, np.inf, np.nan], 1_500), rng.normal(size=1_500)
    )
    frame = labelled(values, base=-2.5).with_columns(g=rng.geometric(0.3, 1_500), other=rng.normal(size=1_500).round(1))
    frame = frame.with_columns(pl.col("g").replace(2, None), bad=frame["bad"].scatter(range(0, 1_500, 50), None))
    check(on, "performance", frame, "x", "bad", higher_is=higher_is, **options)
    check(on, "compare", frame, "x", "other", "bad", higher_is=higher_is, **options)


def test_distinct_integers_that_doubles_cannot_tell_apart(on):
    frame = labelled(2**62 + 300 * np.random.default_rng(5).permutation(1_000), base=-3)
    check(on, "performance", frame, "x", "bad")


@pytest.mark.parametrize("function", ["performance", "ks", "deciles", "compare", "swap_set"])
def test_a_numeric_score_that_is_nan_is_missing(on, postgres, function):
    frame = labelled(np.where(np.arange(400) % 9, np.random.default_rng(3).random(400).round(4), np.nan))
    frame = frame.with_columns(other=pl.col("x").shuffle(1))
    scores = ["x", "other"] if function in ["compare", "swap_set"] else ["x"]
    table = on.load(frame, "numeric_scores")
    try:
        postgres.execute(f"ALTER TABLE {table} ALTER x TYPE NUMERIC(5, 4), ALTER other TYPE NUMERIC")
        found = getattr(sm, function)(table, *scores, "bad", con=postgres)
    finally:
        postgres.execute(f"DROP TABLE {table}")
    assert_frame_equal(found, getattr(sm, function)(frame, *scores, "bad"), check_dtypes=False, rel_tol=1e-9)


@pytest.mark.parametrize("function", ["performance", "compare"])
@pytest.mark.parametrize("rows", ["bad = 0", "bad = 1", "bad > 1"])
def test_one_class_or_no_rows(on, function, rows):
    scores = ["new_pd", "pd"] if function == "compare" else ["new_pd"]
    check(on, function, book(1).filter(pl.sql_expr(rows)), *scores, "bad")


@pytest.mark.parametrize("function", ["performance", "compare"])
def test_a_stray_label_among_distinct_scores_is_refused(on, function):
    frame = pl.DataFrame({"x": range(100), "y": range(100), "bad": [0] * 90 + [1] * 9 + [7]})
    with pytest.raises(sm.Error, match='has the value "7"'):
        getattr(on, function)(frame, *(["x", "y"] if function == "compare" else ["x"]), "bad")


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("performance", {"score": "x", "label": "bad"}),
        ("compare", {"score": "x", "challengers": "y", "label": "bad"}),
        ("correlation", {"features": ["gappy2", "gappy3", "gappy5"], "spearman": False}),
    ],
)
def test_a_source_that_changes_between_reads_is_refused(on, postgres, function, arguments):
    """A sampled view draws other rows at each read."""
    gaps = ", ".join(f"nullif(x % {k}, 0) AS gappy{k}" for k in (2, 3, 5))
    postgres.execute(f"""
        CREATE TEMPORARY TABLE whole AS
        SELECT x, -x AS y, CAST(x % 11 = 0 AS INTEGER) AS bad, {gaps} FROM generate_series(1, 20000) AS x;
        CREATE TEMPORARY VIEW drawn AS SELECT * FROM whole TABLESAMPLE BERNOULLI (50)
    """)
    try:
        with pytest.raises(sm.Error, match="the source changed between two reads"):
            getattr(sm, function)("drawn", con=postgres, **arguments)
    finally:
        postgres.execute("DROP TABLE whole CASCADE")


def rows_read(postgres, columns, size, call):
    """How many rows `call` reads of a table with these `columns` of x = 1...`size`, and what it gives."""
    with postgres.transaction(force_rollback=True):
        postgres.execute(f"CREATE TEMPORARY TABLE stored AS SELECT {columns} FROM generate_series(1, {size}) AS x")
        result = call("stored")
        return postgres.execute("SELECT pg_stat_get_xact_tuples_returned('stored'::regclass)").fetchone()[0], result


@pytest.mark.parametrize(
    ("score", "bad", "looked_at", "reads"),
    [
        pytest.param("x", "CASE WHEN x > 6000 THEN x % 9 / 8 END", 11_000, 2, id="young loans first"),
        pytest.param("-x", "CAST(x < 3000 OR x % 9 = 0 AS INTEGER)", 5_000, 2, id="riskiest first"),
        pytest.param("x % 300", "x % 9 / 8", 5_000, 1, id="points"),
    ],
)
def test_distinct_scores_are_searched_however_they_are_stored(on, postgres, score, bad, looked_at, reads):
    columns = f"{score} AS score, {bad} AS bad"
    read, _ = rows_read(postgres, columns, 12_000, lambda table: sm.auc(table, "score", "bad", con=postgres))
    assert read == looked_at + reads * 12_000


@pytest.mark.parametrize("early", [np.nan, 0], ids=["missing", "far off"])
def test_first_rows_that_mislead_cost_a_correlation_one_more_read(on, postgres, early):
    """A field came into use late. After the look, the sums take one read and the gaps another."""
    late = f"CASE WHEN x > 1500 THEN 1e6 + x % 7 WHEN x = 1 THEN CAST('{early}' AS FLOAT8) END"
    columns = f"{late} AS late, x % 3 AS a, x % 5 AS b, x % 11 AS c"
    read, result = rows_read(postgres, columns, 3000, lambda table: sm.correlation(table, spearman=False, con=postgres))
    paired = [(1e6 + x % 7, x % 3) for x in range(1501, 3001)] + [(0, 1)] * (early == 0)
    assert result["pearson"][0] == pytest.approx(np.corrcoef(np.transpose(paired))[0, 1], abs=1e-10)
    assert read == 1000 + 3 * 3000


@pytest.mark.parametrize("counts", [False, True])
def test_weighted_ranks_with_gaps_and_ties(on, counts):
    """`rare` is present in rows that have next to no weight."""
    rng = np.random.default_rng(2)
    values = np.where(rng.random((300, 3)) < [0.1, 0.5, 0], np.nan, (rng.normal(size=(300, 3)) * [1, 9, 99]).round())
    light = np.arange(300) % 10 == 0
    frame = pl.DataFrame(values, list("abc")).with_columns(
        rare=np.where(light, rng.normal(size=300), np.nan),
        w=np.where(light, 1, 1e12) * rng.integers(0, 4, 300),
        g=rng.integers(0, 2, 300),
    )
    check(on, "correlation", frame, ["a", "b", "c", "rare"], by="g", weight="w", counts=counts)


@pytest.mark.parametrize("options", [{}, {"by": "g", "weight": "w", "special": [0, 1]}], ids=["plain", "grouped"])
def test_features_of_every_shape_in_several_steps(on, options):
    frame = labelled(SHAPES["mostly distinct"]).with_columns(
        *(pl.Series(f"x{i}", values) for i, values in enumerate([*SHAPES.values()] * 2)),
        word=pl.col("x").round().cast(pl.String).replace_strict({"1.0": "one", "2.0": None}, default="other"),
    )
    check(on, "woe", frame, [*(f"x{i}" for i in range(2 * len(SHAPES))), "word"], "bad", **options)


@pytest.mark.parametrize("features", [["home"], ["income"], ["income", "home"]], ids=str)
@pytest.mark.parametrize("options", [{}, {"method": "width"}], ids=str)
def test_drift_of_words_or_numbers_alone(on, features, options):
    source, reference = (book(seed).with_columns(home=pl.col("segment")) for seed in (1, 2))
    check(on, "psi_bins", source=source, reference=reference, features=features, **options)


@pytest.fixture
def with_workers(on, postgres):
    """A call's result where parallel workers cost nothing, and whether they summed its rows. No temporary table, which
    the other tests use, is open to them."""

    def call(function, frame, **arguments):
        with postgres.transaction(force_rollback=True):
            table = on.load(frame, f"t{uuid.uuid4().hex}")
            for setting in ["parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"]:
                postgres.execute(f"SET LOCAL {setting} = 0")
            plan = postgres.execute("EXPLAIN " + sm.render(function, table, **arguments, con=postgres)).fetchall()
            return getattr(sm, function)(table, **arguments, con=postgres), any("Partial " in line for (line,) in plan)

    return call


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        *((name, {"score": "points", "label": "bad"}) for name in ["deciles", "ks", "cutoff"]),
        ("correlation", {"features": ["points", "income", "term"], "spearman": False}),
    ],
)
@pytest.mark.parametrize("weight", [None, "w"])
def test_parallel_workers_share_the_sums(with_workers, function, arguments, weight):
    frame = book(1, 20_000).with_columns(points=pl.col("points") // 20)
    result, shared = with_workers(function, frame, **arguments, weight=weight, where="id >= 100")
    assert shared
    assert_same(result, ORACLES[function](frame[100:], **arguments, weight=weight), unchecked=["bin_label"])


@pytest.mark.parametrize("width", [50, 60])
def test_a_wide_correlation_has_no_more_sums_than_workers_can_hand_over(with_workers, width):
    values = np.random.default_rng(0).random((500, width))
    result, shared = with_workers("correlation", pl.DataFrame(values).with_columns(w=0.5), weight="w", spearman=False)
    assert shared == (width == 50)
    assert result["pearson"].to_numpy() == pytest.approx(np.corrcoef(values.T)[np.triu_indices(width, 1)], abs=1e-12)
