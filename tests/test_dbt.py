"""The dbt package, through the real dbt project in warehouse_fixtures/."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import polars as pl
import pytest
from clickhouse_server import PASSWORD
from conftest import ROOT
from every_function import CALLS, expected, table, tables
from jinja2 import nodes
from polars.testing import assert_frame_equal
from test_same_values import books, counted, counted_by_hand, woes
from ways_in import ClickHouse, absent, need, spark_builder

import sqlmetrics as sm
from sqlmetrics.declarations import METRICS
from sqlmetrics.engines import connect
from sqlmetrics.rendering.templates import environment, macro_sources

CORE_2 = "core_2"  # DuckDB, by dbt Core 2

# Codes that are text, whose bad rates alternate: taken for numbers in two bins, they would have an IV of 0
CODED = """
SELECT CAST(i % 4 AS VARCHAR) AS code, i % 4 AS "Home Type", i AS vintage,
    CAST(i % 2 = 0 AND i % 5 > 0 OR i % 2 = 1 AND i % 5 = 0 AS INTEGER) AS bad,
    CAST(0.8 - 0.6 * (i % 2) AS FLOAT8) AS pd, current_setting('jit') AS jit
FROM generate_series(1, 400) AS numbers (i)
"""
CODED_TESTS = """
version: 2
models:
  - name: coded
    data_tests:
      - sqlmetrics.min_ks: {name: undefined_figure, arguments: {score: pd, label: bad < 0, threshold: 0}}
      - sqlmetrics.min_ks: {name: reversed_score, arguments: {score: 1 - pd, label: bad, threshold: 0.5}}
      - sqlmetrics.min_ks:
          {name: declared_direction, arguments: {score: 1 - pd, label: bad, higher_is: good, threshold: 0.5}}
      - sqlmetrics.min_auc: {name: too_low, arguments: {score: pd, label: bad, threshold: 0.81}}
      - sqlmetrics.min_auc:
          {name: no_rows, arguments: {score: pd, label: bad, by: [code], threshold: 0}, config: {where: bad < 0}}
      - sqlmetrics.calibrated: {name: right_level, arguments: {score: pd, label: bad, by: [code]}}
      - sqlmetrics.calibrated: {name: too_hopeful, arguments: {score: pd / 2, label: bad}}
      - sqlmetrics.calibrated: {name: too_gloomy, arguments: {score: 0.5 + pd / 2, label: bad}}
      - sqlmetrics.calibrated: {name: small_gap, arguments: {score: pd * 0.85, label: bad}}
      - sqlmetrics.calibrated:
          {name: gap_by_chance, arguments: {score: pd * 0.7, label: bad}, config: {where: vintage <= 10}}
      - sqlmetrics.calibrated: {name: no_outcomes, arguments: {score: pd, label: "nullif(bad, bad)"}}
    columns:
      - name: CODE
        data_tests:
          - sqlmetrics.iv_between:
              name: text_under_where
              arguments: {label: bad, bins: 2, min_value: 1.66, max_value: 1.67}  # 1.2 ln 4
              config: {where: vintage <= 200}
      - name: Home Type
        quote: true
        data_tests:
          - sqlmetrics.max_psi: {name: quoted_column, arguments: {reference: ref('coded'), threshold: 0.001}}
          - sqlmetrics.max_psi:
              {name: shifted, arguments: {reference: ref('coded')}, config: {where: code <> '0'}}
          - sqlmetrics.max_psi:
              {name: shifted_part, arguments: {reference_where: code = '0'}, config: {where: code <> '0'}}
      - name: jit
        data_tests:
          - accepted_values: {name: hook_applies, arguments: {values: ["off"]}}
"""
# Each product's `moving` score shifts in one month. Only the second's shift is current, and the third has no reference
DRIFTING = """
SELECT product, month, i % 10 AS steady, i % 10 + CASE WHEN month = product THEN 5 ELSE 0 END AS moving,
    CAST(NULL AS INTEGER) AS bad
FROM generate_series(1, 200) AS a (i), generate_series(1, 3) AS b (product), generate_series(0, 2) AS c (month)
"""
ALARM_TESTS = """
version: 2
seeds:
  - name: verdicts
    config: {column_types: {period: "{{ 'Nullable(Int32)' if target.type == 'clickhouse' else 'integer' }}"}}
    data_tests:
      - sqlmetrics.no_alarm: {name: stored_past, config: {where: NOT due}}
      - sqlmetrics.no_alarm: {name: stored_current, config: {where: due, fail_calc: count(DISTINCT product)}}
models:
  - name: drifting
    data_tests:
      - sqlmetrics.no_alarm:
          name: computed
          arguments:
            reference_where: month = 0 AND product < 3
            score: [steady, moving]
            label: bad
            period: month
            by: [{sql: product, name: note}]  # a name that the result has too
"""
DATED = """pd,opened,defaulted,flagged
0.3,2024-12-31,2025-12-31,true
0.1,2024-03-15,,false
0.4,2025-02-01,2025-06-10,true
"""
OWN_DIALECT = """
{% macro duckdb__dialect() %}
    {{ return(dict(sqlmetrics.duckdb__dialect(), double='CAST({0} AS DOUBLE /* our own */)')) }}
{% endmacro %}
"""


class Project:
    """A copy of the fixture project and the package, on an empty schema of one of the test servers."""

    def __init__(self, target, request):
        if target == CORE_2:
            program = os.environ.get("SQLMETRICS_DBT_2") or absent("dbt Core 2: set SQLMETRICS_DBT_2 to its program")
            self.program, self.options, target = program, ["--no-version-check"], "duckdb"
        else:
            need(f"dbt.adapters.{target}")
            self.program, self.options = shutil.which("dbt", path=Path(sys.executable).parent), []
        folder = request.getfixturevalue("tmp_path")
        self.folder, self.target = folder / "warehouse_fixtures", target
        self.environment = {"DO_NOT_TRACK": "1", "FIXTURES_SCHEMA": f"dbt_{uuid.uuid4().hex}"}
        for name in ("queries", "warehouse_fixtures"):
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("target", "dbt_packages", "*.duckdb")
            )
        if target == "postgres":
            url, con = urlsplit(request.getfixturevalue("postgres_url")), request.getfixturevalue("postgres")
            parts = {"PGHOST": url.hostname, "PGPORT": url.port, "PGUSER": url.username, "PGPASSWORD": url.password}
            self.environment |= {k: str(v) for k, v in parts.items() if v} | {"PGDATABASE": url.path[1:]}
            schema = self.environment["FIXTURES_SCHEMA"]
            request.addfinalizer(lambda: con.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE"))
        if target == "trino":
            url = urlsplit(request.getfixturevalue("trino_url"))
            schema = url.path.split("/")[2]
            self.environment |= {"TRINO_HOST": url.hostname, "TRINO_PORT": str(url.port), "FIXTURES_SCHEMA": schema}
        if target == "clickhouse":
            port = str(request.getfixturevalue("clickhouse_server").server_port)
            self.environment |= {"CLICKHOUSE_HOST": "127.0.0.1", "CLICKHOUSE_PORT": port}
            self.environment |= {"CLICKHOUSE_USER": "analyst", "CLICKHOUSE_PASSWORD": PASSWORD}
        if target == "spark":
            spark_builder(folder)
            self.environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

    def write(self, path, text):
        (self.folder / path).parent.mkdir(exist_ok=True)
        (self.folder / path).write_text(text)

    def dbt(self, *words):
        command = [self.program, *words, "--target", self.target, *self.options]
        return subprocess.run(
            command, cwd=self.folder, env=os.environ | self.environment, text=True, capture_output=True
        )

    def succeed(self, *words):
        result = self.dbt(*words)
        assert result.returncode == 0, result.stdout + result.stderr

    def failures(self):
        results = json.loads((self.folder / "target" / "run_results.json").read_text())["results"]
        return {r["unique_id"].split(".")[2]: r["failures"] for r in results if r["status"] not in ("pass", "success")}


@pytest.mark.parametrize("target", ["duckdb", "postgres", "spark", "trino", "clickhouse", CORE_2])
def test_the_project_builds(target, request):
    project = Project(target, request)
    project.succeed("deps")
    project.succeed("build")


@pytest.mark.parametrize("target", ["postgres", CORE_2])
def test_outcome_is_a_label_and_a_column(target, request):
    """A test of each model fails unless one loan is bad, one good and one too young."""
    project = Project(target, request)
    project.write("seeds/dated.csv", DATED)
    labels = {
        "of_dates": "'opened', 'defaulted', as_of='2025-12-31'",
        "of_a_flag": "'opened', 'flagged', months=12, as_of=modules.datetime.date(2025, 12, 31), source=ref('dated')",
    }
    for name, arguments in labels.items():
        label = f"sqlmetrics.outcome({arguments})"
        project.write(f"models/{name}.sql", "{{ sqlmetrics.auc(ref('dated'), 'pd', " + label + ") }}")
        project.write(
            f"tests/check_{name}.sql",
            f"SELECT 1 AS wrong FROM {{{{ ref('{name}') }}}} WHERE (bads, goods, excluded) <> (1, 1, 1)"
            f" OR (SELECT sum({{{{ {label} }}}}) FROM {{{{ ref('dated') }}}}) <> 1",
        )
    project.succeed("deps")
    project.succeed("build", "--select", "dated+")


def test_the_project_compiles_on_a_fresh_database_and_runs_empty(request):
    project = Project("postgres", request)
    for words in ["deps", "docs generate", "seed", "run --empty"]:
        project.succeed(*words.split())


def on_clickhouse(query):
    query = re.sub(
        r"generate_series(\(.*?\)) AS \w+ \((\w+)\)",
        r"(SELECT generate_series AS \2 FROM generate_series\1) AS \2s",
        query,
    )
    return (
        query.replace("FLOAT8", "DOUBLE")
        .replace("current_setting('jit')", "'off'")
        .replace("NULL AS INTEGER", "NULL AS Nullable(Int8)")
    )


def write_alarms(project):
    """Adds tests of no_alarm, and returns the failures due. The stored verdicts are judged by --fail-on-alarm's rule.

    They hold every history of three months, as a product's second score. Its first is quiet, and has a later month.
    """
    kinds = [("stable", False), ("degraded", True), ("outcomes pending", False), ("too few bads", False)]
    kinds += [("no outcomes", False), ("no outcomes", True)]
    rows = []
    for product, months in enumerate(itertools.product(kinds, repeat=3)):
        rows += [(product, "first", 4, *kinds[0], 0.5), (product, "second", None, *kinds[1], 0.5)]
        rows += [(product, "second", month, *kind, 0.5) for month, kind in enumerate(months)]
    verdicts = pl.DataFrame(rows, ["product", "score", "period", "verdict", "alarm", "psi"], orient="row")
    alarmed = {key[0] for key, part in verdicts.group_by("product") if METRICS["monitor"].alarm[0](part)}
    assert 0 < len(alarmed) < len(kinds) ** 3
    project.write("seeds/verdicts.csv", verdicts.with_columns(due=pl.col("product").is_in(alarmed)).write_csv())
    project.write("models/drifting.sql", DRIFTING)
    if project.target == "clickhouse":
        project.write("models/drifting.sql", on_clickhouse(DRIFTING))
    project.write("models/drifting.yml", ALARM_TESTS)
    return {"stored_current": len(alarmed), "computed": 1 + 2}


def test_no_alarm_fails_on_the_alarms_that_fail_the_command(request):
    project = Project(CORE_2, request)
    due = write_alarms(project)
    project.succeed("deps")
    assert project.dbt("build", "--select", "verdicts", "drifting").returncode == 1
    assert project.failures() == due


@pytest.mark.parametrize("target", ["postgres", "clickhouse"])
def test_each_generic_test_passes_and_fails_when_it_should(target, request):
    project = Project(target, request)
    project.write("models/coded.sql", CODED if target == "postgres" else on_clickhouse(CODED))
    project.write("models/coded.yml", CODED_TESTS)
    alarms = write_alarms(project)
    project.succeed("deps")
    assert project.dbt("build", "--select", "coded", "verdicts", "drifting").returncode == 1
    failing = "undefined_figure reversed_score too_low no_rows too_hopeful too_gloomy no_outcomes shifted shifted_part"
    assert project.failures() == dict.fromkeys(failing.split(), 1) | alarms


@pytest.mark.parametrize("target", ["duckdb", CORE_2])
def test_later_runs_bring_the_mart_up_to_date_and_keep_its_history(target, request):
    project = Project(target, request)
    project.write("macros/dialect.sql", OWN_DIALECT)
    project.succeed("deps")
    options = ["--select", "+monthly_metrics", "+monitoring", "--vars", "{as_of: 2026-04-01}"]
    project.succeed("build", *options, "--exclude-resource-type", "test")
    added = [
        "DATE '2020-01-01' AS month, 'lease' AS product",  # a new product, long before the look-back
        "NULL AS product",
        "DATE '2025-10-01' AS month, DATE '2025-10-01' AS opened, NULL AS defaulted",  # not matured
    ]
    with duckdb.connect(project.folder / "fixtures.duckdb") as con:
        con.execute("UPDATE monitoring_history SET as_of = '2026-03-01'")  # other --vars would cost a second parse
        for changed in added:
            con.execute(f"INSERT INTO raw_applications SELECT * REPLACE ({changed}) FROM raw_applications LIMIT 5")
        con.execute("UPDATE raw_applications SET defaulted = '2025-12-01' WHERE product = 'card' AND age = 35")
        for name in ("raw_applications", "monthly_metrics"):  # a month beyond the look-back, stored for one score
            january = f"FROM {name} WHERE product = 'card' AND month = '2025-01-01'"
            con.execute(f"INSERT INTO {name} SELECT * REPLACE (DATE '2021-01-01' AS month) {january}")
        con.execute("DELETE FROM monthly_metrics WHERE month = '2021-01-01' AND score <> 'pd'")
    for _ in range(2):
        project.succeed("run", *options)
    with duckdb.connect(project.folder / "fixtures.duckdb") as con:
        found = con.sql(
            "SELECT strftime(month, '%Y-%m'), product, list(round(12 * auc, 6) ORDER BY score DESC)"
            " FROM monthly_metrics GROUP BY ALL ORDER BY ALL"
        ).fetchall()
        runs = con.sql("SELECT month(as_of), count(*) FROM monitoring_history GROUP BY ALL ORDER BY ALL").fetchall()
        restated = con.sql(
            "SELECT bads FROM monitoring_history WHERE (product, score, period) = ('card', 'pd', DATE '2025-01-01')"
            " ORDER BY as_of"
        ).fetchall()
        latest = con.sql("SELECT month(as_of), count(*) FROM monitoring GROUP BY ALL").fetchall()
    assert found == [  # twelfths of AUC, for pd and bureau_score
        ("2020-01", "lease", [10, 12]),
        ("2021-01", "card", [12, 12]),
        ("2025-01", "card", [12, 12]),
        ("2025-01", "loan", [12, 12]),
        ("2025-01", "unknown", [10, 12]),
        ("2025-02", "card", [11, 8]),
        ("2025-02", "loan", [6, 12]),
    ]
    assert (runs, latest, restated) == ([(3, 8), (4, 16)], [(4, 16)], [(2,), (3,)])
    assert "our own" in next(project.folder.glob("target/compiled/**/monthly_metrics.sql")).read_text()


def macro_call(name):
    """A function's example, on the models that hold its tables."""
    given = [f"{k}=ref('table_{v}')" if k in METRICS[name].tables else f"{k}={v!r}" for k, v in CALLS[name].items()]
    return f"{{{{ sqlmetrics.{name}({', '.join(given)}) }}}}"


@pytest.mark.parametrize("target", ["duckdb", CORE_2])
def test_every_function_is_a_macro_installed_from_git(target, tmp_path, request):
    project = Project(target, request)
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-qb", "main"], ["add", "queries"], ["commit", "-qm", "Add the package"]):
        subprocess.run([*git, *words], check=True)
    project.write("packages.yml", f"packages: [{{git: '{tmp_path.as_uri()}', subdirectory: queries, revision: main}}]")
    for folder in ("models", "tests"):
        shutil.rmtree(project.folder / folder)
    for name, frame in tables().items():
        frame.write_parquet(tmp_path / f"{name}.parquet")
        project.write(f"models/table_{name}.sql", f"SELECT * FROM '{tmp_path}/{name}.parquet'")
    for name in CALLS:
        project.write(f"models/call_{name}.sql", macro_call(name))
    project.write("models/outcomes.sql", "SELECT 1 AS age, 2 AS late, 'late' AS status")
    project.write("models/defaults.sql", """{{ sqlmetrics.iv(ref('outcomes'), label="status = 'late'") }}""")
    project.write("models/braces.sql", """SELECT {{ sqlmetrics.text("'{1}{ 2}{}'") }} AS kept""")
    project.write("models/passing.sql", "{{ config(materialized='ephemeral') }} SELECT * FROM {{ ref('table_early') }}")
    project.write("models/on_passing.sql", """{{ sqlmetrics.apply_woe(ref('passing'), ref('table_stored')) }}""")
    for words in ["deps", "compile", "run --empty", "run"]:
        project.succeed(*words.split())
    with duckdb.connect(project.folder / "fixtures.duckdb") as con:
        assert con.sql("SELECT feature FROM defaults").fetchall() == [("age",), ("late",)]
        assert con.table("braces").fetchall() == [("{1}{ 2}{}",)]
        applied = sm.apply_woe(table("early"), table("stored"))
        assert_frame_equal(con.table("on_passing").pl(), applied, check_column_order=False)
        for name in CALLS:
            assert_frame_equal(con.table(f"call_{name}").pl(), expected(name), rel_tol=1e-9, abs_tol=1e-11)


def test_clickhouse_keeps_a_querys_settings_beside_a_models_own_in_a_table_and_a_view(request, clickhouse_server):
    project = Project("clickhouse", request)
    schema = project.environment["FIXTURES_SCHEMA"]
    for folder in ("models", "tests"):
        shutil.rmtree(project.folder / folder)
    way = ClickHouse(request)
    way.con = clickhouse_server.database.connect()
    request.addfinalizer(way.con.close)
    for name, frame in tables().items():
        project.write(f"models/table_{name}.sql", f"SELECT * FROM default.{way.load(frame)}")
    models = {f"{form}_of_{name}": (form, name) for form in ("table", "view") for name in CALLS}
    for model, (form, name) in models.items():
        config = f"{{{{ config(materialized='{form}', query_settings={{'max_threads': 1}}) }}}}"
        project.write(f"models/{model}.sql", config + macro_call(name))
    joined = "SELECT number, bad FROM numbers(4) AS a LEFT JOIN (SELECT 2 AS number, 1 AS bad) AS b USING (number)"
    project.write("models/joined.sql", "{{ config(materialized='view') }}" + joined)
    project.write("models/of_joined.sql", "{{ sqlmetrics.auc(ref('joined'), 'number', 'bad') }}")
    project.succeed("deps")
    project.succeed("run")
    with connect(way.con) as engine:
        assert engine.fetch(f"SELECT bads, goods FROM {schema}.of_joined").rows() == [(1, 3)]
        for model, (_, name) in models.items():
            found, due = engine.fetch(f"SELECT * FROM {schema}.{model}"), expected(name)
            assert_frame_equal(found.cast(due.schema), due, rel_tol=1e-9, abs_tol=1e-11, check_row_order=False)


def test_clickhouse_refuses_a_binning_that_its_seed_has_changed(request):
    project = Project("clickhouse", request)
    seeds = {"zeroed": "age,1,range,,30,,-1\nage,2,range,30,,,1", "rounded": "home,1,category,,,own,0.3"}
    for name, rows in seeds.items():
        project.write(f"seeds/{name}.csv", f"feature,bin,kind,lower,upper,value,woe\n{rows}\n")
        call = f"sqlmetrics.apply_woe(ref('raw_applications'), ref('{name}'))"
        project.write(f"models/on_{name}.sql", f"{{{{ {call} }}}}")
    bounds = "{lower: Nullable(Float64), upper: Nullable(Float64)}"
    project.write("seeds/types.yml", f"seeds: [{{name: rounded, config: {{column_types: {bounds}}}}}]")
    project.succeed("deps")
    said = project.dbt("build", "--select", "+on_zeroed", "+on_rounded").stdout
    assert 'the column "lower" of zeroed is Int32' in said
    assert 'the column "woe" of rounded is Float32' in said


@pytest.mark.parametrize("target", ["duckdb", CORE_2])
def test_seeds_score_as_the_frames_that_they_were_saved_from(target, request):
    """A seed turns the codes 00 and 03 into numbers, and keeps the spaces and most markers of its text."""
    tidy, written = books(0)
    written = written.with_columns(status=tidy["status"].replace("late", "09"))
    outcomes = {"bad": ["03", "09"], "good": ["00"]}
    binning = sm.woe(written, ["home"], "status", **outcomes)
    models = {
        "fitted": f"sqlmetrics.woe(ref('written'), ['home'], 'status', **{outcomes})",
        "applied": "sqlmetrics.apply_woe(ref('written'), ref('kept'), features=['home'])",
    }
    project = Project(target, request)
    project.write("seeds/written.csv", written.write_csv())
    project.write("seeds/kept.csv", binning.write_csv())
    for name, call in models.items():
        project.write(f"models/{name}.sql", "{{ config(materialized='table') }} {{ " + call + " }}")
    project.succeed("deps")
    project.succeed("seed", "--select", "written", "kept")
    project.succeed("run", "--select", *models)
    with duckdb.connect(project.folder / "fixtures.duckdb") as con:
        assert counted(con.table("fitted").pl()) == counted_by_hand(tidy)
        assert con.table("applied").pl().sort("id")["home_woe"].to_list() == pytest.approx(woes(sm, tidy, binning))


def test_macros_keep_to_the_jinja_that_fusion_has():
    """Its filters take few options by position, and its islower() is false for a name with an underscore."""
    most = {"unique": 0, "float": 0, "int": 0, "sort": 0, "dictsort": 0, "truncate": 0, "round": 1}
    found = []
    for name, source in macro_sources().items():
        tree = environment().parse(source.text)
        found += [(name, f.name) for f in tree.find_all(nodes.Filter) if len(f.args) > most.get(f.name, 9)]
        found += [(name, g.attr) for g in tree.find_all(nodes.Getattr) if g.attr in ("islower", "isupper")]
    assert found == []


def test_no_format_has_a_specification_or_an_escaped_brace():
    """dbt Core 2 leaves {:02d} as it is and fails on {{. The filter `format` works: '%02d' | format(day)."""
    found = []
    for name, source in macro_sources().items():
        texts = [str(constant.value) for constant in environment().parse(source.text).find_all(nodes.Const)]
        found += [(name, text) for text in texts if re.search(r"\{\w*[:!][^{}]*\}|\{\{", text)]
    assert found == []


def filters_that_read_what_their_loop_changes(text):
    found = []
    for loop in environment().parse(text).find_all(nodes.For):
        methods = [call.node for call in loop.find_all(nodes.Call) if isinstance(call.node, nodes.Getattr)]
        owners = [m.node for m in methods if m.attr in ("append", "extend", "insert", "pop", "remove", "update")]
        changed = {name for owner in owners for name in names_in(owner)} - names_in(loop.target)
        changed |= {assigned.name for assigned in loop.find_all(nodes.NSRef)}
        found += sorted(changed & names_in(loop.test)) if loop.test else []
    return found


def names_in(node):
    return {name.name for name in [node, *node.find_all(nodes.Name)] if isinstance(name, nodes.Name)}


def test_no_loops_filter_reads_what_the_loop_changes():
    """dbt Core 2 filters all the items before the first pass, where Jinja filters each as it comes."""
    assert filters_that_read_what_their_loop_changes(
        "{% for x in xs if x not in seen %}{% do seen.append(x) %}{% endfor %}"
        "{% for x in xs if not state.done %}{% set state.done = true %}{% endfor %}"
    ) == ["seen", "state"]
    found = {name: filters_that_read_what_their_loop_changes(source.text) for name, source in macro_sources().items()}
    assert {name: read for name, read in found.items() if read} == {}
