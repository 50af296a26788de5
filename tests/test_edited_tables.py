"""Every way in gives the same verdict on a stored table that was edited by hand."""

import json
import re

import duckdb
import numpy as np
import polars as pl
import pytest
from edited_tables import BAD_BINNINGS, BAD_CARDS, FEATURES, GOOD_CARDS, card, cell, copied, edited, features_of, rows
from oracles import scorecards as oracle
from oracles.frames import assert_same
from test_dbt import CORE_2, Project
from ways_in import WAYS

import sqlmetrics as sm
from sqlmetrics.engines import connect

TYPES = {"age": "whole", "home": "text", "opened": "date"}
BAD = BAD_BINNINGS | BAD_CARDS


class Rendered:
    """SQL that is written without a connection, and so without the stored rows, and then run."""

    def __init__(self, dialect, request):
        self.dialect, self.way = dialect, WAYS["macros" if dialect == "duckdb" else dialect](request)

    def load(self, frame):
        table = self.way.load(frame)
        if self.dialect == "duckdb":
            name = "t" + re.sub(r"\W", "", table)
            self.way.con.read_parquet(table).create(name)
            return name
        return table

    def __getattr__(self, function):
        def run(source, **arguments):
            tables = {name: self.load(value) for name, value in arguments.items() if isinstance(value, pl.DataFrame)}
            query = sm.render(function, self.load(source), **arguments | tables, types=TYPES, dialect=self.dialect)
            if self.dialect == "clickhouse":
                with connect(self.way.con) as engine:
                    return engine.fetch(query)
            cursor = self.way.con.cursor()
            try:
                cursor.execute(query)
                found = cursor.fetchall()
            except Exception as error:
                raise sm.Error(str(error).partition("sqlmetrics: ")[2] or str(error)) from None
            return pl.DataFrame(found, [c[0] for c in cursor.description], orient="row", infer_schema_length=None)

        return run


@pytest.fixture(
    scope="module",
    params=["duckdb", "macros", "command", *(f"rendered-{d}" for d in ("duckdb", "postgres", "trino", "clickhouse"))],
)
def way(request):
    rendered, _, name = request.param.rpartition("-")
    return Rendered(name, request) if rendered else WAYS[name](request)


@pytest.mark.parametrize("name", BAD_BINNINGS)
def test_a_bad_binning_is_refused(way, name):
    if name.startswith("type_") and isinstance(way, Rendered) and way.dialect != "duckdb":
        pytest.skip("this SQL reads only the columns of format 1")
    with pytest.raises(sm.Error, match=BAD[name][1]):
        way.woe(rows(), features=FEATURES, label="bad", binning=edited(name))


@pytest.mark.parametrize("name", ["lost_range", "bin_between", "code_empty", "feature_blank", "type_unknown"])
@pytest.mark.parametrize("way", ["duckdb", "macros"], indirect=True)
def test_bad_bands_of_a_score_are_refused(way, name):
    with pytest.raises(sm.Error, match=BAD[name][1].replace('"age"', "")):
        way.deciles(rows(), "age", "bad", binning=edited(name))


@pytest.mark.parametrize("way", ["duckdb", "macros"], indirect=True)
def test_the_bands_of_a_32_bit_score_compare_at_its_precision(way):
    frame = pl.DataFrame({"pd": pl.Series([0.6, 0.7, 0.8], dtype=pl.Float32), "bad": [0, 1, 0]})
    assert way.deciles(frame, "pd", "bad", binning=sm.fit_bins(frame, "pd", bins=[0.7]))["n"].to_list() == [2, 1]


@pytest.mark.parametrize("way", ["duckdb", "macros", "command"], indirect=True)
def test_headers_may_have_capitals(way):
    table = card().rename(str.capitalize)
    assert_scored(way.apply_scorecard(rows(), scorecard=table, reasons=3, features=FEATURES), "as_fitted")


def test_a_space_after_each_comma_changes_nothing(tmp_path):
    (tmp_path / "card.csv").write_text(card().drop("bin_label").write_csv().replace(",", ", "))
    assert sm.apply_woe(rows(), tmp_path / "card.csv").equals(sm.apply_woe(rows(), card()))


@pytest.mark.parametrize("name", BAD)
def test_a_bad_card_is_refused(way, name):
    with pytest.raises(sm.Error, match=BAD[name][1]):
        way.apply_scorecard(rows(), scorecard=edited(name), features=features_of(name))


@pytest.mark.parametrize("name", [name for name in BAD if name != "feature_absent"])
def test_a_bad_card_is_refused_when_it_names_the_features(name):
    with pytest.raises(sm.Error):
        sm.apply_scorecard(rows(), edited(name))


@pytest.mark.parametrize("name", [name for name in BAD_BINNINGS if not re.search("capitals|padded|absent|expr", name)])
def test_merging_refuses_a_bad_binning(name):
    """The others are faults only beside a source."""
    with pytest.raises(sm.Error, match=BAD[name][1]):
        sm.merge_bins(edited(name), "opened", [1, 2])


@pytest.mark.parametrize("name", ["lost_range", "feature_empty", "points_empty", "feature_deleted", "intercept_raised"])
def test_a_report_refuses_a_bad_card(name, tmp_path):
    with pytest.raises(sm.Error, match=BAD[name][1]):
        sm.report(rows(), "id", "bad", scorecard=edited(name), output=tmp_path / "report.html")


def assert_scored(found, name):
    table, labels = edited(name).drop_nulls("feature"), GOOD_CARDS[name][1]
    expected = list(oracle.scored(rows().with_columns(pl.col("opened").dt.epoch("s")), table, 3))
    found = found.sort("id")
    assert found["scorecard_points"].to_list() == [row[0] for row in expected]
    assert found["scorecard_pd"].to_list() == pytest.approx([row[1] for row in expected])
    reasons = [{labels.get(reason, reason) for reason in row[2:]} for row in expected]
    assert [set(row) for row in found.select("^reason_.$").rows()] == reasons
    assert set(labels.values()) <= set().union(*reasons)


@pytest.mark.parametrize("name", GOOD_CARDS)
def test_a_legitimate_edit_is_followed(way, name):
    assert_scored(way.apply_scorecard(rows(), scorecard=edited(name), reasons=3, features=features_of(name)), name)


def test_a_copied_row_does_not_lend_its_label(way):
    table = copied({"bin": 9, "value": "boat"}, value="rent")(card())
    table = cell("bin_label", None, value="let")(cell("points", 0, value="let")(table))
    source = rows().head(3).with_columns(age=60, home=pl.Series(["boat", "rent", "let"]), opened=pl.date(2024, 1, 1))
    found = way.apply_scorecard(source, scorecard=table, reasons=1, features=FEATURES).sort("id")
    assert found["reason_1"].to_list() == ["home: boat", "home: rent", "home: let"]


@pytest.mark.parametrize("way", ["duckdb", "macros"], indirect=True)
def test_a_typed_card_needs_no_record_of_a_fit(way):
    typed = card().drop("n", "bads", "goods", "woe", "coefficient", "intercept")
    assert_scored(way.apply_scorecard(rows(), scorecard=typed, reasons=3, features=FEATURES), "as_fitted")


@pytest.mark.parametrize(("width", "decimals", "points"), [(2, 0, 600), (12, 0, 600), (40, 0, 600), (6, 2, -50)])
@pytest.mark.parametrize("way", ["duckdb", "rendered-duckdb"], indirect=True)
def test_cards_of_any_width_miss_a_feature_and_take_overrides(way, width, decimals, points):
    rng = np.random.default_rng(width)
    values = rng.integers(0, 4, (2000, width))
    names = [f"x{place}" for place in range(width)]
    risk = (values - 1.5).sum(axis=1) / width**0.5 - 1.5
    frame = pl.DataFrame(values, names).with_columns(bad=rng.random(2000) < 1 / (1 + np.exp(-risk)))
    binning = sm.fit_bins(frame, names)
    fitted = sm.scorecard(frame, "bad", keep=names, binning=binning, decimals=decimals, points=points)
    few = rng.integers(-5, 6, fitted.height) * (rng.random(fitted.height) < 0.3)
    overridden = fitted.with_columns(pl.col("points") + few)

    def apply(table, features):
        if isinstance(way, Rendered):
            query = sm.render("apply_scorecard", way.load(frame[:2]), way.load(table), features=features)
            return way.way.con.sql(query).pl()
        return way.apply_scorecard(frame[:2], table)

    expected = [row[0] for row in oracle.scored(frame[:2], overridden, 0)]
    assert apply(overridden, names)["scorecard_points"].to_list() == pytest.approx(expected)
    for table in (fitted, fitted.with_columns(pl.col("points") + 3 * few)):
        with pytest.raises((sm.Error, duckdb.Error), match=f"among {width}, and it has {width - 1}"):
            apply(table.remove(feature="x0"), names[1:])
    scored = apply(fitted.with_columns(base_odds=30), names)
    odds = 30 * 2 ** ((scored["scorecard_points"] - points) / 20)
    assert scored["scorecard_pd"].to_list() == pytest.approx(1 / (1 + odds))


@pytest.mark.parametrize("target", ["duckdb", CORE_2])
def test_dbt_gives_the_same_verdicts(target, request):
    """It reads a table as it writes the query, and so can also cut it again. An ephemeral one takes rendered SQL."""

    def relation(name):
        return f"api.Relation.create(schema='main', identifier='edited_{name}')"

    project = Project(target, request)
    older = {"storage_compatibility_version": "v1.2.0"}  # dbt Core 2 has a DuckDB of its own
    for name, table in {"source": rows(), **{name: edited(name) for name in BAD | GOOD_CARDS}}.items():
        with duckdb.connect(project.folder / "fixtures.duckdb", config=older) as con:
            con.from_arrow(table.to_arrow()).create(f"edited_{name}")
        if name != "source":
            source, stored = relation("source"), relation(name)
            call = f"sqlmetrics.apply_scorecard({source}, {stored}, reasons=3, features={features_of(name)})"
            project.write(f"models/edited/{name}.sql", f"{{{{ {call} }}}}")
    arguments = "label='bad', bins={'age': [40]}, binning=" + relation("as_fitted")
    project.write("models/edited/recut.sql", f"{{{{ sqlmetrics.woe({relation('source')}, {arguments}) }}}}")
    project.succeed("deps")
    project.dbt("run", "--select", "edited")
    results = json.loads((project.folder / "target" / "run_results.json").read_text())["results"]
    messages = {result["unique_id"].split(".")[2]: result["message"] for result in results}
    assert [name for name in BAD if not re.search(BAD[name][1], messages[name])] == []
    with duckdb.connect(project.folder / "fixtures.duckdb") as con:
        for name in GOOD_CARDS:
            assert_scored(con.table(name).pl(), name)
        assert_same(con.table("recut").pl(), sm.woe(rows(), label="bad", bins={"age": [40]}, binning=card()))
