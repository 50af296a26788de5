"""compare, select_model and swap_set against their oracles."""

import numpy as np
import polars as pl
import pytest
from oracles import ORACLES, check
from oracles.books import book, labelled, shapes
from oracles.frames import assert_same

import sqlmetrics as sm

BOOK, LATER = book(1), book(2).filter(pl.col("segment").ne_missing("South"))
DIRECTIONS = {"points": "good"}


@pytest.mark.parametrize("function", ["compare", "swap_set"])
def test_weighted_challengers(on, function):
    check(on, function, BOOK, "pd", ["new_pd", "points"], "bad", by="segment", higher_is=DIRECTIONS, weight="w")


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("shape", ["mostly distinct", "heavy ties", "infinities and NaN"])
def test_compare_unweighted(shape, by):
    frame = labelled(shapes(3_000)[shape]).with_columns(
        noisy=pl.col("x") + np.random.default_rng(1).normal(size=3_000),
        rounded=pl.col("x").round(1),
        reversed=-pl.col("x"),
    )
    check(sm, "compare", frame, "x", ["noisy", "rounded", "reversed"], "bad", by=by)


@pytest.mark.parametrize("base", [-4, 0, 4])
def test_compare_when_a_tie_holds_hundreds_of_bads_or_none(base):
    frame = labelled(shapes(3_000)["mostly distinct"], base=base).with_columns(coarse=pl.col("x").sign())
    check(sm, "compare", frame, "x", "coarse", "bad")


def test_identical_scores_do_not_differ(on):
    frame = BOOK.with_columns(same=pl.col("new_pd"), rescaled=pl.col("new_pd") * 8)
    result = check(on, "compare", frame, "new_pd", ["same", "rescaled"], "bad")
    assert result["p_value"].to_list() == [1, 1]


@pytest.mark.parametrize("by", [None, ["g", "half"]])
def test_compare_with_few_distinct_pairs(by):
    frame = labelled(shapes(3_000)["heavy ties"]).with_columns(
        other=pl.col("x") // 3 + pl.col("g"), half=pl.col("w") > 1
    )
    check(sm, "compare", frame, "x", "other", "bad", by=by)
    check(sm, "compare", frame, "x", "other", "bad", by=by, weight="w", counts=True)


def test_a_perfect_challenger_of_a_constant_has_no_error():
    frame = labelled(np.zeros(700)).with_columns(perfect=pl.col("bad") + pl.int_range(700) / 1000, w=pl.col("w") / 7)
    for weight in (None, "w"):
        found = sm.compare(frame, "x", "perfect", "bad", weight=weight)
        assert found.select("auc_diff", "diff_se", "p_value").row(0) == (pytest.approx(0.5), 0, 0)


def test_integers_that_a_double_would_tie_are_refused(on):
    frame = labelled(2**62 + np.arange(20))
    with pytest.raises(sm.Error, match=r"score 46116860184273879\d\d is too large"):
        on.compare(frame, "w", "x", "bad")


def calls(frame, scores, **options):
    return [
        sm.compare(frame, scores[0], scores[1:], "bad", **options),
        sm.swap_set(frame, scores[0], scores[1:], "bad", **options),
        sm.select_model(frame, scores, "bad", frame, **options),
    ]


def test_large_doubles_are_not_refused():
    frame = labelled(np.arange(200) * 1e17)
    assert all(result["n"][0] == 200 for result in calls(frame, ["x", "w"]))


def test_special_codes_are_left_out_of_every_score():
    scores = ["inquiries", "new_pd", "term"]
    blanked = BOOK.with_columns(pl.col("inquiries").replace([-9, -8], None), pl.col("term").replace(60, None))
    for found, wanted in zip(calls(BOOK, scores, special=[-9, -8, 60]), calls(blanked, scores), strict=True):
        assert_same(found, wanted)


GRADES = ["AA", "A", "B", "C"]
PLACED = BOOK.with_columns(rating=(pl.col("new_pd") * 4).floor().cast(pl.Int64) + 1)
GRADED = PLACED.with_columns(pl.col("rating").replace_strict(dict(enumerate(GRADES, 1)), default=None))


@pytest.mark.parametrize("scores", [["rating", "pd"], ["pd", "rating"]], ids=str)
def test_a_grade_stands_beside_a_numeric_score(scores):
    typed = GRADED.cast({"rating": pl.Enum(GRADES)})
    for results in zip(calls(GRADED, scores, grades=GRADES), calls(typed, scores), calls(PLACED, scores), strict=True):
        assert_same(results[0], results[2])
        assert_same(results[1], results[2])


def test_a_holdout_is_graded_like_the_source():
    early, late = (GRADED.cast({"rating": pl.Enum(order)}) for order in (GRADES, GRADES[::-1]))
    found = sm.select_model(early, "rating", "bad", late, min_auc=0.5)
    assert_same(found, sm.select_model(PLACED, "rating", "bad", PLACED, min_auc=0.5))


def test_swap_set_at_a_grade(on):
    options = {"higher_is": DIRECTIONS, "gain": 100, "loss": 250, "cost": 2}
    found = on.swap_set(GRADED, "rating", "points", "bad", grades=GRADES, at="B", **options)
    assert_same(found, ORACLES["swap_set"](PLACED, "rating", "points", "bad", at=3, **options))


def test_select_model(on):
    scores = ["points", "pd", "new_pd"]
    check(on, "select_model", BOOK, scores, "bad", LATER, by="segment", higher_is=DIRECTIONS, weight="w")


def test_select_model_gives_each_verdict_its_reason():
    def candidates(seed, later):
        rng = np.random.default_rng(seed)
        bad = rng.random(2_000) < 0.3
        leads = {
            "weak": 0.5,
            "fair": 1.2,
            "best": 1.6,
            "overfitted": 1.2 if later else 2.5,
            "retired": np.nan if later else 2,
        }
        return pl.DataFrame({name: rng.normal(size=2_000) + lead * bad for name, lead in leads.items()} | {"bad": bad})

    early, late = candidates(1, False), candidates(2, True)
    result = check(sm, "select_model", early, early.columns[:-1], "bad", late)
    assert result["candidate"].to_list() == ["best", "fair", "retired", "overfitted", "weak"]
    assert result["verdict"].to_list() == ["selected", "passed", "unverified", "unstable", "rejected"]
    for reason, words in zip(
        result["reason"], ["highest KS", "holds up", "too few", "AUC fell", "below 0.75"], strict=True
    ):
        assert words in reason


def test_a_constant_score_has_no_ks_point():
    frame = BOOK.with_columns(pd=0.5)
    assert check(sm, "swap_set", frame, "pd", "new_pd", "bad")["note"].item() == "no separation"


@pytest.mark.parametrize("approval_rate", [0, 0.8, 1])
def test_swap_set_at_an_approval_rate(loans, approval_rate):
    check(sm, "swap_set", loans, "points", "challenger", "bad", higher_is=DIRECTIONS, approval_rate=approval_rate)


@pytest.mark.parametrize("target", [{}, {"approval_rate": 0.6}, {"gain": 1, "loss": 3}], ids=str)
def test_swap_set_notes_a_reversed_score(target):
    frame = BOOK.with_columns(backwards=-pl.col("new_pd"))
    notes = sm.swap_set(frame, "pd", ["new_pd", "backwards"], "bad", **target)["note"]
    assert notes.to_list() == [None, "reversed"]
    assert sm.swap_set(frame, "backwards", "pd", "bad", **target)["note"].item() == "reversed"


PRICED = BOOK.with_columns(
    margin=50.0 + pl.col("id") % 7 * 20, exposure=100 + pl.col("id") % 11 * 40, fee=pl.col("id") % 3
)


def test_swap_set_for_profit(on):
    options = {"by": "segment", "weight": "w", "gain": "margin", "loss": "exposure", "cost": 1.5}
    check(on, "swap_set", PRICED, "points", ["new_pd", "pd"], "bad", higher_is=DIRECTIONS, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"at": 590, "by": "segment", "weight": "w"},
        {"at": 1_000, "gain": 1},
        {"at": 0, "loss": "exposure", "cost": "fee"},
        {"approval_rate": 0.7, "gain": "margin", "loss": 300, "cost": "fee", "by": "term"},
        {"cost": 4},
        {"gain": 100, "loss": 300},
    ],
    ids=str,
)
def test_swap_set_with_money_or_a_given_cutoff(options):
    check(sm, "swap_set", PRICED, "points", "new_pd", "bad", higher_is=DIRECTIONS, **options)


def test_at_the_break_even_price_the_challenger_earns_the_same():
    both = PRICED.filter(pl.col("pd").is_not_nan(), pl.col("new_pd").is_not_null())
    money = {"gain": "margin", "loss": "exposure"}
    price = sm.swap_set(both, "pd", "new_pd", "bad", cost=2, **money)["break_even_price"].item()
    without, bought = (sm.cutoff(both, s, "bad", cost=c, **money) for s, c in [("pd", 2), ("new_pd", 2 + price)])
    assert price > 0
    assert bought["profit"].item() == pytest.approx(without["profit"].item())


def test_a_typed_cutoff_is_compared_at_the_scores_precision():
    frame = pl.DataFrame(
        {"pd": pl.Series([0.1, 0.7, 0.7, 0.9], dtype=pl.Float32), "new": [1, 2, 3, 4], "bad": [0, 1] * 2}
    )
    assert sm.swap_set(frame, "pd", "new", "bad", at=0.7).select("cutoff", "approval_rate").row(0) == (0.7, 0.25)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"at": 0.3, "approval_rate": 0.5}, "Give one of them"),
        ({"gain": "income", "approval_rate": 0.5}, "gain is missing"),
        ({"loss": -5}, "positive amount"),
        ({"special": {"pd": [0]}}, "as a list"),
    ],
    ids=str,
)
def test_swap_set_refuses(options, words):
    with pytest.raises(sm.Error, match=words):
        sm.swap_set(BOOK, "pd", "new_pd", "bad", **options)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("compare", ["pd", "new_pd", "bad"]),
        ("swap_set", ["pd", "new_pd", "bad"]),
        ("select_model", ["pd", "bad", LATER]),
    ],
)
def test_empty_input(function, arguments):
    check(sm, function, BOOK.clear(), *arguments)
