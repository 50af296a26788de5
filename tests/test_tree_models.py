"""Fitted tree models against the shap library and each model's own prediction."""

import itertools
import math
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import ORACLES
from oracles.frames import assert_same
from sklearn import ensemble, linear_model, pipeline, tree
from ways_in import need

import sqlmetrics as sm
from sqlmetrics.trees import functions, shapley
from sqlmetrics.trees.explainer import read_model

RNG = np.random.default_rng(1)
NAMES = ["debt ratio", *(f"x{i}" for i in range(11))]
X = pd.DataFrame(RNG.normal(size=(300, 12)), columns=NAMES).mask(RNG.random((300, 12)) < 0.05)
Y = (X["debt ratio"].fillna(1) + X["x0"].fillna(0) * X["x1"].fillna(0) + RNG.normal(size=300) > 0).astype(int)
ROWS = pl.DataFrame({"id": range(300), **{name: X[name].to_numpy() for name in reversed(NAMES)}})
SMALL = {"n_estimators": 5, "max_depth": 3, "random_state": 1}


def lightgbm(**more):
    return need("lightgbm").LGBMClassifier(**SMALL | more, n_jobs=1, verbose=-1)


def xgboost(**more):
    return need("xgboost").XGBClassifier(**SMALL | more, n_jobs=1)


# Each gives a model, and what its values add up to
MODELS = {
    "lightgbm": lambda: (m := lightgbm().fit(X, Y), m.predict(X, raw_score=True)),
    "lightgbm booster": lambda: (m := lightgbm().fit(X, Y).booster_, m.predict(X, raw_score=True)),
    "xgboost": lambda: (m := xgboost().fit(X, Y), m.predict(X, output_margin=True)),
    "xgboost booster": lambda: ((m := xgboost().fit(X, Y)).get_booster(), m.predict(X, output_margin=True)),
    "xgboost stopped early": lambda: (
        m := xgboost(early_stopping_rounds=1).fit(X, Y, eval_set=[(X, 1 - Y)], verbose=False),
        m.predict(X, output_margin=True),
    ),
    "forest": lambda: (m := ensemble.RandomForestClassifier(**SMALL).fit(X, Y), m.predict_proba(X)[:, 1]),
    "regression": lambda: (m := ensemble.RandomForestRegressor(**SMALL).fit(X, Y), m.predict(X)),
    "histograms": lambda: (m := ensemble.HistGradientBoostingClassifier(max_iter=5).fit(X, Y), m.decision_function(X)),
}


def values_of(result, names=NAMES):
    return result.select(f"{name}_shap" for name in names).to_numpy()


@pytest.fixture(autouse=True)
def several_batches(monkeypatch):
    monkeypatch.setattr(functions, "BATCH_CELLS", 1500)


@pytest.mark.parametrize("kind", MODELS)
def test_values_are_the_librarys_and_add_up_to_the_prediction(kind):
    model, prediction = MODELS[kind]()
    expected = need("shap").TreeExplainer(model)(X).values
    result = sm.shap(ROWS, model)
    assert result.columns == [*ROWS.columns, *(f"{name}_shap" for name in NAMES), "base_value", "prediction"]
    assert result["id"].to_list() == list(range(300))
    assert values_of(result) == pytest.approx(expected[:, :, 1] if expected.ndim == 3 else expected, abs=1e-9)
    assert result["prediction"].to_numpy() == pytest.approx(prediction, abs=1e-5)


def test_every_background_row_counts():
    model = lightgbm().fit(X, Y)
    result = sm.shap(ROWS, model, where="id < 20", background_where="id >= 50")
    raw = model.predict(X, raw_score=True)
    assert result["base_value"].to_numpy() == pytest.approx(raw[50:].mean(), abs=1e-6)
    assert result["prediction"].to_numpy() == pytest.approx(raw[:20], abs=1e-6)


@pytest.mark.parametrize("make", [lightgbm, lambda: xgboost(enable_categorical=True)], ids=["lightgbm", "xgboost"])
@pytest.mark.parametrize("levels", [["rent", "own", "free"], [30, 20, 10]], ids=["text", "codes"])
def test_categories_are_matched_by_name_in_each_batch(make, levels):
    home = [levels[0]] * 130 + [levels[1]] * 100 + [levels[2]] * 69 + [None]
    inputs = X.assign(home=pd.Categorical(home, levels))
    model = make().fit(inputs, Y | (inputs["home"] == levels[1]))
    result = sm.shap(ROWS.with_columns(home=pl.Series(home)), model)
    chance = model.predict_proba(inputs)[:, 1]
    assert result["prediction"].to_numpy() == pytest.approx(np.log(chance / (1 - chance)), abs=1e-5)
    assert result["home_shap"].abs().mean() > 0.05


def applicants(size=500):
    """Values of one decimal lie on the thresholds, which 32 bits would move."""
    rng = np.random.default_rng(2)
    rows = pd.DataFrame({
        "ratio": rng.normal(size=size).round(1),
        "term": rng.choice([12, 24, 36, 48, 60], size),
        "region": rng.integers(0, 7, size),
        "home": rng.choice(["rent", "own", "free", "council", "other"], size),
    })  # fmt: skip
    risk = rows.ratio + 2 * rows.term.isin([24, 60]) * (rows.region % 2) + rows.home.isin(["own", "free"]) * rows.ratio
    return rows, (risk + rows.home.isin(["own", "other"]) + rows.region % 3 + rng.normal(size=size) > 2).astype(int)


MIXED, BAD = applicants()
GAP = np.arange(len(MIXED)) % 5 == 0
NUMBERS = MIXED.assign(home=MIXED.home.str.len())
GAPS = NUMBERS.assign(ratio=NUMBERS.ratio.mask(GAP & (BAD == 1)))
NAMED = MIXED.assign(ratio=GAPS.ratio, home=pd.Categorical(MIXED.home.mask(GAP)))
WHOLE = NAMED.assign(term=MIXED.term.astype("int32").astype("category"))
ORDERED = NAMED.assign(term=pd.Categorical(MIXED.term, [60, 12, 48, 36, 24], ordered=True))
FLAGS = NAMED.assign(region=pd.Categorical(MIXED.region % 2 == 1))
ACCENTS = NAMED.assign(home=NAMED.home.cat.rename_categories({"council": "hébergé", "other": "propriétaire"}))
CODED = GAPS.fillna(-999)


def histograms(**more):
    return ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5, random_state=1, **more)


def stopped_lightgbm():
    """With the trees that came after the best."""
    library = need("lightgbm")
    sets, stop = [library.Dataset(GAPS, label) for label in (BAD, 1 - BAD)], library.early_stopping(3, verbose=False)
    options = {"objective": "binary", "verbose": -1, "num_threads": 1}
    return library.train(options, sets[0], 9, sets[1:], callbacks=[stop], keep_training_booster=True)


def fitted(make, rows, explained=None, **options):
    return lambda: (make().fit(rows, BAD, **options), rows if explained is None else explained)


def coding(**more):
    return xgboost(enable_categorical=True, max_cat_to_onehot=1, **more)


# Each gives a model and rows to explain
KINDS = {
    "lightgbm": fitted(lightgbm, GAPS),
    "lightgbm that saw nothing missing": fitted(lightgbm, NUMBERS, GAPS),
    "lightgbm with zero as missing": fitted(lambda: lightgbm(zero_as_missing=True), GAPS),
    "lightgbm forest": fitted(lambda: lightgbm(boosting_type="rf", subsample=0.6, subsample_freq=1), GAPS),
    "lightgbm with a sigmoid": fitted(lambda: lightgbm(sigmoid=2), GAPS),
    "lightgbm without a split": fitted(lambda: lightgbm(min_split_gain=1e9), GAPS),
    "lightgbm stopped early": lambda: (stopped_lightgbm(), GAPS),
    "lightgbm with whole categories": fitted(lambda: lightgbm(min_data_per_group=5, max_depth=5), WHOLE),
    "lightgbm with ordered categories": fitted(lightgbm, ORDERED),
    "lightgbm with true and false": fitted(lightgbm, FLAGS),
    "lightgbm with codes and names": fitted(lightgbm, ORDERED, categorical_feature=["region", "home"]),
    "lightgbm with a new category": fitted(lightgbm, NAMED, ACCENTS),
    "xgboost": fitted(xgboost, GAPS),
    "xgboost with a code for missing": fitted(lambda: xgboost(missing=-999), CODED),
    "xgboost dart": fitted(lambda: xgboost(booster="dart", rate_drop=0.5), GAPS),
    "xgboost forest": fitted(lambda: xgboost(num_parallel_tree=3, subsample=0.6), GAPS),
    "xgboost stopped early": fitted(lambda: coding(early_stopping_rounds=2), WHOLE, eval_set=[(WHOLE, 1 - BAD)]),
    "xgboost with categories": fitted(lambda: coding(max_depth=5), WHOLE),
    "xgboost with one category a split": fitted(lambda: xgboost(enable_categorical=True, max_cat_to_onehot=9), WHOLE),
    "xgboost with accents": fitted(coding, ACCENTS, ACCENTS[ACCENTS.home != "rent"]),
    "tree": fitted(lambda: tree.DecisionTreeClassifier(random_state=1), GAPS),
    "forest": fitted(lambda: ensemble.RandomForestClassifier(20, max_depth=6, random_state=2), NUMBERS, GAPS),
    "extra trees": fitted(lambda: ensemble.ExtraTreesRegressor(**SMALL), NUMBERS),
    "boosting": fitted(lambda: ensemble.GradientBoostingClassifier(**SMALL), NUMBERS),
    "exponential boosting": fitted(lambda: ensemble.GradientBoostingClassifier(**SMALL, loss="exponential"), NUMBERS),
    "boosted regression": fitted(lambda: ensemble.GradientBoostingRegressor(**SMALL), NUMBERS),
    "histograms": fitted(histograms, GAPS),
    "histograms stopped early": fitted(lambda: histograms(early_stopping=True, n_iter_no_change=1, tol=1), GAPS),
    "histograms with categories": fitted(lambda: histograms(categorical_features="from_dtype"), ORDERED),
    "histograms with codes": fitted(lambda: histograms(categorical_features=["region", "home"]), FLAGS),
    "histograms with a new category": fitted(lambda: histograms(categorical_features=["home"]), NAMED, ACCENTS),
}


def own_output(model, rows):
    if hasattr(model, "predict_proba"):
        chance = model.predict_proba(rows)[:, 1].astype(float)
    elif hasattr(model, "fit"):
        return model.predict(rows)
    else:
        chance = model.predict(rows)
    averages = isinstance(model, ensemble.RandomForestClassifier | tree.DecisionTreeClassifier)
    return chance if averages else np.log(chance / (1 - chance))


def by_definition(model, rows, background):
    """Shapley's formula, on the model's own output for every mix of each row with each background row."""
    names, found = list(rows), np.zeros(rows.shape)
    mine = rows.iloc[np.repeat(range(len(rows)), len(background))].reset_index(drop=True)
    others = background.iloc[np.tile(range(len(background)), len(rows))].reset_index(drop=True)
    for size in range(len(names) + 1):
        for known in itertools.combinations(names, size):
            mixed = others.assign(**{name: mine[name] for name in known})
            worth = own_output(model, mixed).reshape(len(rows), -1).mean(axis=1)
            for i, name in enumerate(names):
                sign, before = (1, size - 1) if name in known else (-1, size)
                found[:, i] += sign * worth / (len(names) * math.comb(len(names) - 1, before))
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_values_add_up_to_what_the_model_predicts(kind):
    model, rows = KINDS[kind]()
    for some in (rows, rows[:1]):  # the first has no home
        assert sm.shap(some, model)["prediction"].to_numpy() == pytest.approx(own_output(model, some), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_values_against_a_background_are_those_of_the_definition(kind):
    model, rows = KINDS[kind]()
    rows, background = rows[:60], rows[60:80]
    result = sm.shap(rows, model, background=background)
    assert values_of(result, list(rows)) == pytest.approx(by_definition(model, rows, background), abs=1e-5)
    assert result["base_value"].to_numpy() == pytest.approx(own_output(model, background).mean(), abs=1e-5)


def test_categorical_splits_give_the_values_that_lightgbm_does():
    """scikit-learn has no values of its own to compare with, and its trees take this way."""
    model, rows = KINDS["lightgbm with whole categories"]()
    read, rows = read_model(model), pl.from_pandas(rows)
    read.meet(rows)
    found = shapley.Shapley(list(read.trees()), rows.width).values(read.inputs(rows))
    assert found == pytest.approx(model.predict(WHOLE, pred_contrib=True)[:, :-1], abs=1e-9)


@pytest.mark.parametrize("make", [lightgbm, coding, lambda: histograms(categorical_features="from_dtype")])
def test_categories_that_a_file_holds_as_numbers(make, tmp_path):
    rows = WHOLE.assign(region=MIXED.region.astype(str).astype("category"))
    model = make().fit(rows, BAD)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for source in (tmp_path / "rows.csv", rows.astype({"term": str})):
        assert sm.shap(source, model)["prediction"].to_numpy() == pytest.approx(own_output(model, rows), abs=1e-5)
    with pytest.raises(sm.Error, match=r'"home" is Int64, which does not match|columns of categories'):
        sm.shap(rows.assign(home=1), model)


def test_xgboost_refuses_a_new_category():
    with pytest.raises(sm.Error, match='"home" has the category "boat"'):
        sm.shap(NAMED.assign(home="boat"), coding().fit(NAMED, BAD))


def test_lightgbms_categories_are_not_guessed():
    rows = pd.DataFrame({"children": MIXED.region % 3, "grade": pd.Categorical(MIXED.term % 5 % 3 + 1, ordered=True)})
    model, one = lightgbm().fit(rows, BAD), {"children": [1], "grade": [2]}
    assert sm.shap(rows, model)["prediction"].to_numpy() == pytest.approx(own_output(model, rows))
    with pytest.raises(sm.Error, match='which of "children" and "grade"'):
        sm.shap(one, model)
    found = sm.shap(one, model, ["children", sm.sql("CAST(grade AS VARCHAR)", "grade")])["prediction"].item()
    assert found == pytest.approx(own_output(model, rows.query("children == 1 and grade == 2"))[0])


@pytest.mark.parametrize("function", [sm.shap, sm.shap_importance])
@pytest.mark.parametrize("background", [None, ROWS.head(5)], ids=["alone", "background"])
def test_a_model_that_is_not_its_trees_in_the_last_batch_is_refused(function, background):
    class Overridden(ensemble.RandomForestRegressor):
        def predict(self, rows):
            return super().predict(rows) + 0.01 * (rows["x0"] == 99)

    rows = ROWS.with_columns(x0=pl.when(id=299).then(99).otherwise("x0"))
    with pytest.raises(sm.Error, match=r"add up to .* but the model gives"):
        function(rows, Overridden(**SMALL).fit(X, Y), background=background)


def test_a_tree_too_large_for_a_background_is_refused():
    rows = pd.DataFrame({"x": np.arange(17_000.0)})
    with pytest.raises(sm.Error, match="33,999 nodes"):
        sm.shap(rows[:1], tree.DecisionTreeRegressor().fit(rows, rows.x), background=rows[:1])


def test_a_model_without_names_takes_features_in_order():
    model = lightgbm().fit(X.to_numpy(), Y).booster_
    features = [*NAMES[:-1], sm.sql("x10 * 1", "last")]
    expected = model.predict(X.to_numpy(), pred_contrib=True)[:, :-1]
    assert values_of(sm.shap(ROWS, model, features), [*NAMES[:-1], "last"]) == pytest.approx(expected)
    with pytest.raises(sm.Error, match="without column names"):
        sm.shap(ROWS, model)
    with pytest.raises(sm.Error, match="reads 12 features"):
        sm.shap(ROWS, model, NAMES[1:])


@pytest.mark.parametrize("on", ["duckdb", "postgres"], indirect=True)
def test_importance(on):
    model, rows = lightgbm().fit(X, Y), ROWS.with_columns(half=pl.col("id") // 150, w=pl.col("id") % 3)
    expected = ORACLES["shap_importance"](
        sm.shap(rows, model), features=[f"{name}_shap" for name in NAMES], by="half", weight="w"
    )
    assert_same(on.shap_importance(rows, model, by="half", weight="w"), expected)


def test_no_rows():
    model = lightgbm().fit(X, Y)
    assert sm.shap(ROWS.clear(), model).schema == sm.shap(ROWS, model).schema
    assert sm.shap_importance(ROWS.clear(), model)["importance"].to_list() == [None] * 12


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (lambda: {"model": linear_model.LinearRegression().fit(X.fillna(0), Y)}, "LinearRegression"),
        (lambda: {"model": lightgbm(), "features": NAMES}, "fitted"),
        (lambda: {"model": lightgbm().fit(X, np.arange(300) % 3)}, "3 outputs"),
        (lambda: {"model": xgboost().fit(X, np.arange(300) % 3)}, "3 outputs"),
        (lambda: {"model": tree.DecisionTreeClassifier().fit(X, np.arange(300) % 3)}, "3 outputs"),
        (lambda: {"model": lightgbm(linear_tree=True).fit(X, Y)}, "linear trees"),
        (lambda: {"model": xgboost(booster="gblinear", max_depth=None).fit(X, Y)}, "coefficients"),
        (lambda: {"model": pipeline.make_pipeline(tree.DecisionTreeClassifier()).fit(X, Y)}, "last step"),
        (lambda: {"model": ensemble.GradientBoostingClassifier(**SMALL).fit(X.fillna(0), Y)}, "contains NaN"),
        (lambda: {"features": NAMES[:-1]}, '"x10"'),
        (lambda: {"source": ROWS.cast({"x1": pl.String})}, '"x1" is String'),
        (lambda: {"source": ROWS.with_columns(x1_shap=1)}, "already has"),
        (lambda: {"background": ROWS.clear()}, "no rows"),
        (lambda: {"weight": "id"}, "weight"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(sm.Error, match=words):
        sm.shap(**{"source": ROWS, "model": lightgbm().fit(X, Y), **arguments()})


def drawn(chart):
    return [row for table in chart.to_dict()["datasets"].values() for row in table if "shap" in row]


def test_dependence_is_coloured_by_a_second_feature():
    frame = pl.DataFrame(
        {"a": [1, 2, 3, None], "a_shap": [0.1, 0.2, 0.3, 0], "b": [9e9, None, 5, 1], "c": list("xyxy")}
    )
    assert [row["level"] for row in drawn(sm.plot.shap_dependence(frame, "a", colour="b"))] == [0.75, None, 0.25]
    assert [row["other"] for row in drawn(sm.plot.shap_dependence(frame, "a", colour="c"))] == ["x", "y", "x"]
    with pytest.raises(sm.Error, match='no column "d"'):
        sm.plot.shap_dependence(frame, "a", colour="d")


@pytest.mark.parametrize("make", [lightgbm, coding, lambda: histograms(categorical_features="from_dtype")])
def test_padded_categories_and_markers_are_explained_alike_from_a_file(make, tmp_path):
    rows = NAMED.assign(home=NAMED.home.cat.rename_categories({"own": "own   ", "free": "N/A"}))
    model = make().fit(rows, BAD)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    repadded = rows.assign(home=rows.home.astype(str).str.strip().str.ljust(8))
    for source in (tmp_path / "rows.csv", repadded):
        assert sm.shap(source, model)["prediction"].to_numpy() == pytest.approx(own_output(model, rows), abs=1e-5)


def test_empty_text_as_a_category_is_not_taken_for_missing(tmp_path):
    rows = NAMED.assign(home=NAMED.home.cat.rename_categories({"free": ""}))
    model = lightgbm().fit(rows, BAD)
    assert sm.shap(rows, model)["prediction"].to_numpy() == pytest.approx(own_output(model, rows), abs=1e-5)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for source in (tmp_path / "rows.csv", tmp_path, tmp_path / "*"):
        with pytest.raises(sm.Error, match="the source's format cannot tell from a missing value"):
            sm.shap(source, model)
    with pytest.raises(sm.Error, match="the background's format cannot tell"):
        sm.shap(rows, model, background=tmp_path)
    with zipfile.ZipFile(tmp_path / "rows.zip", "w") as archive:
        archive.writestr("rows.parquet", rows.to_parquet())
    assert sm.shap(tmp_path / "rows.zip", model)["prediction"].to_numpy() == pytest.approx(
        own_output(model, rows), abs=1e-5
    )


def test_a_category_that_the_model_knows_in_two_paddings_is_not_guessed():
    rows = NAMED.assign(home=NAMED.home.cat.rename_categories({"free": "own "}))
    with pytest.raises(sm.Error, match='"home" has " own", which the model knows in several spellings'):
        sm.shap(rows.assign(home=" own"), lightgbm().fit(rows, BAD))
