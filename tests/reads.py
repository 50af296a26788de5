"""How often a query reads the user's tables, with every step inlined. `python tests/reads.py` prints the counts."""

import functools

import duckdb
import sqlglot
from every_function import CALLS, table
from sqlglot import exp

from sqlmetrics.calls import Call
from sqlmetrics.declarations import METRICS, Kind
from sqlmetrics.engines.base import Engine

PORTABLE = ["postgres", "clickhouse", "spark", "trino", "bigquery", "snowflake"]


class Described(Engine):
    """Any dialect, with the examples' tables and their types. It runs nothing."""

    connected = True

    def __init__(self, dialect, tables):
        super().__init__(dialect)
        self.con = _database().cursor()
        for name, frame in tables.items():
            self.con.register(name, frame.clear())

    def describe(self, query):
        relation = self.con.sql(query.replace("`", '"'))
        return dict(zip(relation.columns, map(str, relation.types), strict=True))


@functools.cache
def _database():
    return duckdb.connect()


def sources(name, arguments):
    """The names of the tables of data that a call reads."""
    metric = METRICS[name]
    return {arguments[key] for key in metric.tables if key in arguments and metric.argument(key).kind is Kind.TABLE}


def rendered(name, dialect, **changes):
    """An example's SQL as a connected engine gets it: with types known, and stored tables in hand."""
    arguments = CALLS[name] | changes
    data = sources(name, arguments)
    stored = {k: table(v) for k, v in arguments.items() if k in METRICS[name].tables and v not in data}
    with Described(dialect, {source: table(source) for source in data}) as engine:
        return Call(METRICS[name], arguments | stored, engine).sql()


def count(sql, dialect, tables):
    tree = sqlglot.parse_one(sql, read=dialect)
    steps = {step.alias.lower(): step.this for step in tree.find_all(exp.CTE)}
    inlined = {step.alias.lower() for step in tree.find_all(exp.CTE) if step.args.get("materialized") is False}
    stored = set()

    def of(name):
        """PostgreSQL computes a step once, unless it is NOT MATERIALIZED."""
        if name in stored:
            return 0
        if dialect == "postgres" and name in steps and name not in inlined:
            stored.add(name)
        return within(steps[name]) if name in steps else int(name in tables)

    def within(query):
        parts = query.walk(prune=lambda part: isinstance(part, exp.With))
        return sum(of(part.name.lower()) for part in parts if isinstance(part, exp.Table))

    of = of if dialect == "postgres" else functools.cache(of)
    return within(tree)


def reads(name, dialect, **changes):
    return count(rendered(name, dialect, **changes), dialect, sources(name, CALLS[name] | changes))


def budget(name, **changes):
    metric, arguments = METRICS[name], CALLS[name] | changes
    stored = any(metric.argument(key).kind is Kind.STORED for key in arguments)
    return metric.reads_stored if stored and metric.reads_stored else metric.reads


if __name__ == "__main__":
    print("function", "budget", *PORTABLE, "duckdb", "lines", sep="\t")
    for name in CALLS:
        counts = [reads(name, dialect) for dialect in [*PORTABLE, "duckdb"]]
        print(name, budget(name), *counts, rendered(name, "postgres").count("\n"), sep="\t")
