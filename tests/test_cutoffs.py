"""cutoff and calibration against their oracles."""

import numpy as np
import polars as pl
import pytest
from oracles import check
from oracles.books import book, labelled, shapes
from oracles.cutoffs import correlated_tail
from scipy import stats

import sqlmetrics as sm

BOOK = book(1)
LARGE = shapes(20_000)


@pytest.mark.parametrize("target", [{}, {"bad_rate": 0.15}], ids=str)
def test_cutoff(on, target):
    check(on, "cutoff", BOOK, "pd", "bad", by="segment", weight="w", **target)


@pytest.mark.parametrize(
    "target", [{"approval_rate": rate} for rate in (0, 0.5, 1)] + [{"bad_rate": rate} for rate in (0, 0.3, 1)], ids=str
)
def test_cutoff_targets(target):
    check(sm, "cutoff", BOOK, "points", "bad", by=["segment", "term"], higher_is="good", **target)


@pytest.mark.parametrize("shape", ["mostly distinct", "closely packed", "two far clusters", "infinities and NaN"])
@pytest.mark.parametrize("target", [{}, {"approval_rate": 0.65}, {"bad_rate": 0.11, "by": "g"}], ids=str)
def test_cutoff_among_many_values(shape, target):
    check(sm, "cutoff", labelled(LARGE[shape]), "x", "bad", **target)


@pytest.mark.parametrize(("target", "safest"), [(0, [0, 0]), (0.25, [0, 0, 1, 0])])
def test_a_few_approved_meet_a_bad_rate_whatever_the_rounding_of_all_weights(on, target, safest):
    rng, size, books = np.random.default_rng(0), 2000, 8
    labels = [*safest, *[1] * 50, *(rng.random(size - len(safest) - 50) < 0.6)]
    rows = pl.DataFrame(
        {
            "book": np.repeat(range(books), size),
            "x": np.tile(range(size), books),
            "bad": np.tile(labels, books),
            "w": np.hstack([[*[0.1] * 7, *rng.uniform(1, 99, size - 7)] for _ in range(books)]),
        }
    ).sample(fraction=1, shuffle=True, seed=0)
    found = on.cutoff(rows, "x", "bad", by="book", weight="w", bad_rate=target)
    assert found["cutoff"].to_list() == [len(safest)] * books
    assert found["approved_bad_rate"].to_list() == pytest.approx([target] * books, rel=1e-8, abs=0)


def declined(frame, score, at):
    """Outcomes only below the cut-off."""
    return frame.with_columns(bad=pl.when(pl.col(score) < at).then("bad"))


@pytest.mark.parametrize("target", [{}, {"approval_rate": 0.4}, {"approval_rate": 0.9}, {"bad_rate": 0.1}], ids=str)
def test_cutoff_among_many_declined(target):
    frame = labelled(LARGE["mostly distinct"])
    check(sm, "cutoff", declined(frame, "x", frame["x"].median()), "x", "bad", by="g", weight="w", **target)


def test_every_function_counts_the_declined_in_its_approval_rate(on):
    rows = declined(BOOK.drop_nans(["pd", "new_pd"]).drop_nulls(["pd", "new_pd"]), "pd", 0.3)
    at = rows.drop_nulls("bad")["pd"].max()
    found = [
        on.cutoff(rows, "pd", "bad", at=at),
        on.cutoff(rows, "pd", at=at),
        on.curve(rows, "pd", "bad").head(1),
        on.swap_set(rows, "pd", ["new_pd"], "bad", at=at),
    ]
    assert [one["approval_rate"].item() for one in found] == pytest.approx([(rows["pd"] < at).mean()] * 4)
    assert found[0].select("n", "outcome_share").row(0) == pytest.approx(
        (rows.height, rows["bad"].count() / rows.height)
    )


def test_an_approval_rate_needs_no_label(on):
    options = {"approval_rate": 0.7, "by": "segment", "cost": 3}
    alone, with_label = on.cutoff(BOOK, "pd", **options), on.cutoff(BOOK, "pd", "bad", **options)
    for column in ["n", "cutoff", "approval_rate", "cost_per_approval"]:
        assert alone[column].to_list() == pytest.approx(with_label[column].to_list())
    assert alone["approved_bad_rate"].count() == alone["note"].count() == 0


@pytest.mark.parametrize("options", [{}, {"bad_rate": 0.1}, {"at": 0.2, "gain": 1}], ids=str)
def test_the_other_targets_need_a_label(options):
    with pytest.raises(sm.Error, match="label is missing"):
        sm.cutoff(BOOK, "pd", **options)


def test_the_declined_cost_money_and_need_no_gain():
    rows = {"pd": [0.1, 0.2, 0.3, 0.8], "bad": [0, 1, None, None], "fee": [100, None, None, None]}
    found = sm.cutoff(rows, "pd", "bad", at=0.5, gain="fee", loss=30, cost=3)
    assert found.select("profit", "cost_per_approval").row(0) == (100 - 30 - 4 * 3, 4)


def test_a_constant_score_has_no_ks_point():
    assert check(sm, "cutoff", BOOK.with_columns(pd=0.5), "pd", "bad")["note"].item() == "no separation"


@pytest.mark.parametrize("options", [{"bins": 5, "weight": "w"}, {"grade": "home"}], ids=str)
def test_calibration(on, options):
    check(on, "calibration", BOOK, "new_pd", "bad", by="segment", **options)


@pytest.mark.parametrize(
    "options", [{"bins": [0.1, 0.5]}, {"method": "width", "higher_is": "good"}, {"grade": "term"}], ids=str
)
def test_calibration_options(options):
    check(sm, "calibration", BOOK, "pd", "bad", **options)


def test_the_published_jeffreys_example():
    pooled = pl.DataFrame({"pd": [0.1, 0.1], "bad": [1, 0], "loans": [36, 365]})
    result = sm.calibration(pooled, "pd", "bad", weight="loans", counts=True)
    assert result["p_value"].to_list() == pytest.approx([0.748739] * 2, abs=5e-7)


@pytest.mark.parametrize("function", ["cutoff", "calibration"])
def test_empty_input(function):
    check(sm, function, BOOK.clear(), "pd", "bad")


def test_the_binomial_test_is_exact():
    cases = [(401, 36, 0.1), (20, 0, 0.3), (5, 5, 0.6), (100_000, 1_100, 0.01)]
    expected = [stats.binomtest(d, n, pd, alternative="greater").pvalue for n, d, pd in cases]
    assert tails(sm, cases, None) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("bad", "p_value"), [(0, 1), (1, 0)])
def test_hosmer_lemeshow_with_a_certain_prediction(bad, p_value):
    found = sm.calibration({"pd": [0.0, 0.5, 0.5], "bad": [bad, 0, 1]}, "pd", "bad")
    assert found["hosmer_lemeshow_p_value"][-1] == pytest.approx(p_value, abs=1e-9)


def pools(cases):
    """From (loans, defaults, probability), a count table with a `case` for each."""
    rows = [(case, pd, bad, d if bad else n - d) for case, (n, d, pd) in enumerate(cases) for bad in (0, 1)]
    return pl.DataFrame(rows, {"case": int, "pd": float, "bad": int, "loans": float}, orient="row")


def tails(engine, cases, correlation):
    options = {"by": "case", "weight": "loans", "counts": True, "asset_correlation": correlation}
    return engine.calibration(pools(cases), "pd", "bad", **options).filter(grade="total")["binomial_p_value"].to_list()


def test_correlated_defaults(on):
    check(on, "calibration", BOOK, "new_pd", "bad", by="segment", bins=2, weight="w", asset_correlation=0.12)


@pytest.mark.parametrize(("correlation", "critical"), [(0, 125), (0.05, 322), (0.1, 470), (0.2, 755)])
def test_basels_critical_counts(correlation, critical):
    """Working Paper 14 of the Basel Committee: 10,000 loans with a probability of 1%, at 99% confidence."""
    fewer, enough = tails(sm, [(10_000, critical - 1, 0.01), (10_000, critical, 0.01)], correlation)
    assert enough <= 0.01 < fewer


@pytest.mark.parametrize("correlation", [0, 1e-6, 0.001, 0.04, 0.24, 0.99])
def test_the_correlated_tail_from_one_loan_to_millions(correlation):
    cases = [
        (n, d, pd)
        for n in (1, 7, 400, 5_000_000)
        for pd in (0.0003, 0.02, 0.6)
        for d in {0, 0.3, 1, round(n * pd), min(round(1.5 * n * pd) + 1, n), n}
    ]
    expected = [correlated_tail(*case, correlation) for case in cases]
    assert tails(sm, cases, correlation) == pytest.approx(expected, abs=1e-9)


def test_the_correlated_tail_of_a_certain_prediction():
    assert tails(sm, [(10, 1, 0), (10, 0, 0), (10, 10, 1)], 0.1) == pytest.approx([0, 1, 1], abs=1e-9)


def test_a_correlation_in_percent_is_refused():
    with pytest.raises(sm.Error, match="asset_correlation is 12"):
        tails(sm, [(10, 1, 0.1)], 12)


def test_neighbouring_grades_are_tested_for_their_order():
    """The p-values are PDtoolkit's, which asks the opposite: whether the riskier grade is the worse."""
    grades = pools([(400, 2, 0.1), (300, 3, 0.2), (200, 16, 0.3), (100, 22, 0.4)])
    first, *others = sm.deciles(grades, "pd", "bad", weight="loans", counts=True)["order_p_value"]
    assert first is None
    assert [1 - p for p in others] == pytest.approx([2.942552229e-04, 3.028234552e-05, 0.2184678957], rel=1e-8)
