"""ClickHouse against its own functions, in process through chdb, on MergeTree tables.

The marks are for finite values without gaps, groups, weights or guards, and give only the main figures.
ClickHouse's KS takes scores within 1e-7 for a tie, so it agrees with the exact one only to about six decimals.
"""

import time

import data
import numpy as np
from timing import best_of

import sqlmetrics as sm

FLOATS, WHOLE, WORDS = (data.names(10, kind) for kind in "fit")


def performance(table):
    return f"""
        SELECT arrayROCAUC((groupArray((score, bad)) AS pairs).1, pairs.2) AS auc,
            kolmogorovSmirnovTest('two-sided', 'asymptotic')(score, bad).1 AS ks
        FROM {table}"""


def iv(table):
    """Each float is counted below, at and above its tenths, and the other features by value."""

    def counted(name, slot, key):
        return f"""
            SELECT '{name}' AS feature, {name not in WORDS} AS is_number, toInt64({slot}) AS slot,
                count() AS n, sum(bad) AS bads
            FROM {table} GROUP BY {key}"""

    tenths = "quantilesExact(.1, .2, .3, .4, .5, .6, .7, .8, .9)"
    edges = [f"(SELECT {tenths}({name}) FROM {table}) AS {name}_edges" for name in FLOATS]
    slots = {
        name: " + ".join(f"({name} > {name}_edges[{i}]) + ({name} >= {name}_edges[{i}])" for i in range(1, 10))
        for name in FLOATS
    }
    counts = [counted(name, slot, "slot") for name, slot in slots.items()]
    counts += [counted(name, name, name) for name in WHOLE]
    counts += [counted(name, "row_number() OVER ()", name) for name in WORDS]
    return f"""
        WITH {", ".join(edges)},
        parts AS (
            SELECT *, if(is_number AND count() OVER own > 10,
                toInt64(10 * (sum(n) OVER (own ORDER BY slot) - n / 2) / sum(n) OVER own), slot) AS part
            FROM ({" UNION ALL ".join(counts)}) WINDOW own AS (PARTITION BY feature)
        ), shares AS (
            SELECT feature, sum(bads) / sum(sum(bads)) OVER (PARTITION BY feature) AS b,
                sum(n - bads) / sum(sum(n - bads)) OVER (PARTITION BY feature) AS g
            FROM parts GROUP BY feature, part
        )
        SELECT sum((g - b) * ln(g / b)) AS iv FROM shares GROUP BY feature ORDER BY iv DESC"""


def timed(work, tries):
    """The best seconds on the clock, the mean seconds of CPU, and the result."""
    work()
    start = time.process_time()
    seconds, result = best_of(work, tries)
    return seconds, (time.process_time() - start) / tries, result


def rows(size=2_000_000, tries=3):
    from chdb.session import Session

    yield "job", "sqlmetrics (s)", "its own (s)", "ratio", "sqlmetrics (CPU s)", "its own (CPU s)"
    with Session() as con:
        for table, file in [("scores", data.scores(size)), ("features", data.features(size, 10))]:
            con.query(f"""
                CREATE TABLE {table} ENGINE = MergeTree ORDER BY () AS SELECT * FROM file('{file}')
                SETTINGS schema_inference_make_columns_nullable = 0""")
        for title, mark, ours in [
            ("`performance`", performance("scores"), lambda: sm.performance("scores", "score", "bad", con=con)),
            ("`iv`, 10 features", iv("features"), lambda: sm.iv("features", FLOATS + WHOLE + WORDS, "bad", con=con)),
        ]:
            our_time, our_cpu, frame = timed(ours, tries)
            mark_time, mark_cpu, expected = timed(lambda mark=mark: con.query(mark, "ArrowTable"), tries)
            for column in expected.column_names:
                np.testing.assert_allclose(frame[column], expected[column], rtol=1e-5 if column == "ks" else 1e-9)
            yield title, our_time, mark_time, f"{our_time / mark_time:.1f}x", our_cpu, mark_cpu
