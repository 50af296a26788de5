"""Inputs that the plans were not made for, each beside the plain case."""

import data
import polars as pl
from timing import best_of

import sqlmetrics as sm


def rows():
    yield "input", "`performance` (s)", "`ks` (s)", "`deciles` (s)", "`iv` (s)", "`psi` (s)"
    path, wide, names = data.shapes(), data.features(), data.names()
    now, then = data.features(1_000_000, name="now", shift=0.1), data.features(1_000_000, name="then")
    stored, very_wide = sm.fit_bins(then, names), data.features(100_000, 1000)

    def scores(source=path, score="score", label="bad", **more):
        return [best_of(lambda f=f: f(source, score, label, **more), 2)[0] for f in (sm.performance, sm.ks, sm.deciles)]

    def features(source=wide, later=now, earlier=then, features=names, **more):
        calls = [lambda: sm.iv(source, features, "bad", **more), lambda: sm.psi(later, earlier, features, **more)]
        return [best_of(call, 2)[0] for call in calls]

    def repeated(expression):
        return [sm.sql(expression.format(name), name) if name[0] == "f" else name for name in names]

    yield "plain", *scores(), *features()
    yield "weights", *scores(weight="weight"), *features(weight="weight")
    yield "half the rows bad", *scores(label="half_bad"), "", ""
    yield (
        "log-normal with far outliers",
        *scores(score="outliers"),
        *features(features=repeated("{0} * {0} * CASE WHEN i4 < 10 THEN 1e9 ELSE 1 END")),
    )
    yield "95% zeros", *scores(score="zeros"), *features(features=repeated("CASE WHEN i4 < 95000 THEN 0 ELSE {0} END"))
    yield "sorted by score", *scores(data.shapes(ordered=True)), "", ""
    yield "by 24 months", *scores(by="month"), *features(by="month")
    yield "by 10,000 groups", *scores(by="store"), "", ""
    yield "CSV", *scores(data.as_csv(path, ["score", "bad"])), *features(*map(data.as_csv, (wide, now, then)))
    yield "Polars frame", *scores(pl.read_parquet(path)), *features(*map(pl.read_parquet, (wide, now, then)))
    yield (
        "the same, with a text label",
        *scores(data.with_text_label(pl.read_parquet(path)), bad=data.BAD_STATUS),
        "",
        "",
    )
    yield "stored binning", "", "", "", *features(binning=stored)
    yield "1,000 features x 100k rows", "", "", "", *features(very_wide, very_wide, very_wide, data.names(1000))
