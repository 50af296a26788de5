"""The examples in the README, the docs and the docstrings run, and print what they show."""

import contextlib
import doctest
import inspect
import io
import re
import shlex
import shutil
import subprocess
import sys

import duckdb
import jinja2
import polars as pl
import pytest
from click.testing import CliRunner
from conftest import ROOT
from generated import FILES
from postgres_client import Database
from ways_in import Postgres, need

import sqlmetrics as sm
from sqlmetrics.cli import cli
from sqlmetrics.declarations import METRICS
from sqlmetrics.presenting.writers import as_table
from sqlmetrics.rendering.templates import environment, macro_sources

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console|sql)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
FUNCTIONS = [name for name in sm.__all__ if inspect.isfunction(getattr(sm, name))]


def run_example(language, code, namespace):
    """What an example prints. For a console example, that is the commands with their output."""
    if language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, namespace)
        return printed.getvalue()
    if language == "sql" and "FROM sqlmetrics." in code:
        shown = namespace["postgresql"].psql(code, "owner", form="--csv")
        return as_table(pl.read_csv(shown.encode()), None) + "\n"
    if language == "sql":
        if "database" not in namespace:
            sm.install(namespace.setdefault("database", duckdb.connect()))
        result = namespace["database"].sql(code)
        return "" if result is None else as_table(pl.DataFrame(result), None) + "\n"
    transcript = ""
    for command in re.findall(r"^\$ (?:.*\\\n)*.*\n", code, re.MULTILINE):
        words = shlex.split(command.replace("\\\n", ""))
        assert words[:2] == ["$", "sqlmetrics"]
        transcript += command + CliRunner().invoke(cli, words[2:], catch_exceptions=False).output
    return transcript


@pytest.fixture
def with_functions(postgres, postgres_url, loans):
    """A PostgreSQL database with the functions and the table loans."""
    with contextlib.closing(Database(postgres, postgres_url)) as database:
        sm.install(database.con)
        Postgres(database.con).load(loans, "loans")
        yield database


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "warehouse_fixtures", tmp_path / "warehouse_fixtures")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    if page.name == "warehouses.md":
        namespace = {"url": request.getfixturevalue("postgres_url"), "spark": request.getfixturevalue("spark")}
        need("ibis")
        need("chdb")
        namespace["fixtures"] = str(tmp_path / "warehouse_fixtures")
    if "FROM sqlmetrics." in page.read_text("utf-8"):
        namespace["postgresql"] = request.getfixturevalue("with_functions")
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        printed = run_example(language, code, namespace)
        if language == "console" or shown:
            assert printed == (code if language == "console" else shown)


NEW_FUNCTION = """
import doctest, duckdb, sqlmetrics as sm
from sqlmetrics.cli import cli
from sqlmetrics.table_macros.definitions import statements

doctest.run_docstring_examples(sm.hit_rate, {"sm": sm})  # prints only a failure
cli("hit-rate homes.csv --field home --values rent --label bad --format csv".split(), standalone_mode=False)
for statement in statements("hit_rate"):
    duckdb.execute(statement)
print(duckdb.sql("FROM hit_rate('homes.csv', 'home', ['rent'], bad)").fetchall())
"""


def test_the_developers_example_adds_a_function(tmp_path):
    for folder in ["sqlmetrics", "queries/macros"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    page = (ROOT / "docs" / "developing.md").read_text("utf-8")
    for path, code in re.findall(r"`(\S+)`:\n\n```(?:jinja|py)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        (tmp_path / path).write_text(code, "utf-8")
    (tmp_path / "homes.csv").write_text("home,bad\nrent,1\nrent,0\nRENT,0\nrent,0\nown,1\n")
    printed = subprocess.check_output([sys.executable, "-c", NEW_FUNCTION], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["n,hit_rate,hit_bad_rate", "5,0.8,0.25", "[(5, 0.8, 0.25)]"]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading for #{anchor}"


def test_dbt_examples_are_from_the_fixture_project():
    project = [path.read_text("utf-8") for path in (ROOT / "warehouse_fixtures" / "models").iterdir()]
    pages = (ROOT / "docs" / "dbt.md").read_text("utf-8") + PAGES[0].read_text("utf-8")
    examples = re.findall(r"^```(?:jinja|yaml)\n(?!packages)(.*?)^```", pages, re.DOTALL | re.MULTILINE)
    assert examples
    assert [example for example in examples if not any(example in text for text in project)] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_docstring_example(name, loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(sm, name).__doc__, {"sm": sm, "loans": loans}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("path", FILES)
def test_generated_files_are_current(path):
    current = (ROOT / path).read_text("utf-8") == FILES[path]()
    assert current, "run: python tests/generated.py"


@pytest.mark.parametrize("name", [name for name in METRICS if METRICS[name].has_macro])
def test_a_macro_has_its_functions_arguments_and_defaults(name):
    macro = environment().parse(macro_sources()[name].text).find(jinja2.nodes.Macro)
    defaults = [inspect.Parameter.empty] * (len(macro.args) - len(macro.defaults)) + [
        d.as_const() for d in macro.defaults
    ]
    names, declared = [argument.name for argument in macro.args], METRICS[name].parameters
    assert dict(zip(names, defaults, strict=True)) == {key: found.default for key, found in declared.items()}
    positional = [key for key, found in declared.items() if found.kind is found.POSITIONAL_OR_KEYWORD]
    assert names[: len(positional)] == positional
