"""What DuckDB takes for the heavy steps of a job alone, beside the whole job. They check nothing and give no metric."""

import data
import duckdb
from timing import best_of

import sqlmetrics as sm


def _bucket(value):
    spread = f"{value} * {2**44 + 1}"
    return f"{spread} - ({spread} - {value})"


def _bucket_counts(path, value, sums="count(*), sum(bad)"):
    return f"SELECT min({value}), max({value}), {sums} FROM '{path}' GROUP BY {_bucket(value)}"


def _second_read(path, value, columns="bad"):
    return f"SELECT {value}, {columns} FROM '{path}' WHERE {_bucket(value)} = 0.125"


def _value_counts(path, names, sums="count(*), sum(bad)"):
    return f"SELECT {sums} FROM '{path}' GROUP BY GROUPING SETS ({', '.join(names)})"


def _products(table, names):
    doubles = ", ".join(f"CAST({name} AS DOUBLE) AS {name}" for name in names)
    sums = ", ".join(f"sum({a} * {b})" for at, a in enumerate(names) for b in names[at:])
    return f"SELECT {sums} FROM (SELECT {doubles} FROM {table})"


def _as_ranks(path, names):
    def ranks(name):
        values = f"'{path}'" if name[0] == "f" else f"(SELECT DISTINCT {name} FROM '{path}')"
        rank = f"CAST(rank() OVER (ORDER BY {name}) AS INTEGER)"
        return f"LEFT JOIN (SELECT {name}, {rank} AS r{name} FROM {values}) USING ({name})"

    return f"'{path}' {' '.join(map(ranks, names))}"


def jobs():
    """Title, our call, what the bare queries do, and those queries."""
    path, book, wide = data.scores(), data.shapes(), data.features()
    now, then = data.features(1_000_000, name="now", shift=0.1), data.features(1_000_000, name="then")
    floats, numeric, others = data.names(kinds="f"), data.names(kinds="fi"), data.names(kinds="it")
    two_reads = "a count by bucket, and a second read", [_bucket_counts(path, "score"), _second_read(path, "score")]

    yield "`ks`, 10M", lambda: sm.ks(path, "score", "bad"), *two_reads
    yield "`deciles`, 10M", lambda: sm.deciles(path, "score", "bad"), *two_reads
    tiles = f"SELECT *, ntile(10) OVER (PARTITION BY store ORDER BY score) AS tile FROM '{book}'"
    yield (
        "`deciles`, 10M by 10,000 groups",
        lambda: sm.deciles(book, "score", "bad", by="store"),
        "`ntile`, and a count by tile",
        [f"SELECT min(score), max(score), count(*), sum(bad) FROM ({tiles}) GROUP BY store, tile"],
    )
    yield (
        "`auc`, 10M",
        lambda: sm.auc(path, "score", "bad"),
        "one ranking",
        [f"SELECT rank() OVER (ORDER BY score) FROM '{path}' QUALIFY bad = 1"],
    )
    yield (
        "`performance`, 10M integer points",
        lambda: sm.performance(path, "points", "bad"),
        "a count by score",
        [_value_counts(path, ["points"])],
    )
    yield (
        "`iv`, 2M x 50",
        lambda: sm.iv(wide, data.names(), "bad"),
        "those two reads of each float, and a count by value of the rest",
        [
            *(read(wide, name) for name in floats for read in (_bucket_counts, _second_read)),
            _value_counts(wide, others),
        ],
    )
    above = [f"count_if({name} >= {edge}e0)" for name in numeric for edge in range(9)]
    yield (
        "`psi`, 1M against 1M x 40",
        lambda: sm.psi(now, then, numeric),
        "the same of the reference, and nine comparisons of each value",
        [
            *(_bucket_counts(then, name, "count(*)") for name in floats),
            *(_second_read(then, name, "0") for name in floats),
            _value_counts(then, data.names(kinds="i"), "count(*)"),
            f"SELECT {', '.join(above)} FROM '{now}'",
        ],
    )
    yield (
        "`correlation`, 2M x 40, Pearson alone",
        lambda: sm.correlation(wide, numeric, spearman=False),
        "820 sums of products",
        [_products(f"'{wide}'", numeric)],
    )
    yield (
        "`correlation`, 2M x 40",
        lambda: sm.correlation(wide, numeric),
        "those, 40 rankings joined back, and 820 more",
        [_products(f"'{wide}'", numeric), _products(_as_ranks(wide, numeric), [f"r{name}" for name in numeric])],
    )


def rows():
    yield "job", "sqlmetrics (s)", "bare steps", "their time (s)"
    con = duckdb.connect(config={"enable_external_file_cache": False})
    con.execute("SET enable_progress_bar_print = false; SET parquet_metadata_cache = true")
    for title, call, steps, queries in jobs():
        script = "; ".join(f"SELECT max(COLUMNS(*)) FROM ({query})" for query in queries)
        yield title, best_of(call)[0], steps, best_of(lambda script=script: con.execute(script).fetchall())[0]
