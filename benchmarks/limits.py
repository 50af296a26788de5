"""The small end, where start-up counts, and the large end, where memory does."""

import os
import subprocess
import sys
import time

import data
import polars as pl
from timing import best_of

import sqlmetrics as sm

COMMAND = [sys.executable, "-m", "sqlmetrics"]


def small():
    yield "job", "time (s)"
    scores, features = data.scores(1000), data.features(1000, 20)
    sample = pl.read_parquet(data.features(20_000))
    table, applicant = sm.woe(sample, data.names(), "bad"), sample.head(1)
    jobs = {
        "`performance`, 1,000 rows": lambda: sm.performance(scores, "score", "bad"),
        "`iv`, 1,000 rows x 20 features": lambda: sm.iv(features, data.names(20), "bad"),
        "`apply_woe`, one applicant x 50 features": lambda: sm.apply_woe(applicant, table),
        "the same with a binning that is new each time": lambda: sm.apply_woe(
            applicant, table.with_columns(pl.col("woe") + time.perf_counter())
        ),
        "`sqlmetrics --help`": lambda: subprocess.check_output([*COMMAND, "--help"]),
        "`sqlmetrics performance`, 1,000 rows, start to exit": lambda: subprocess.check_output(
            [*COMMAND, "performance", scores, "--score=score", "--label=bad"]
        ),
    }
    for title, job in jobs.items():
        yield title, f"{best_of(job, 5)[0]:.3f}"


def _limited(words):
    """Seconds and peak resident gigabytes of a command under a 2 GB memory limit."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *words, "--memory-limit=2GB"], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def large():
    yield "job, with a 2 GB limit", "a tenth of the rows (s)", "all rows (s)", "growth", "peak memory (GB)"
    named = [f"--features={name}" for name in data.names()]
    jobs = {
        "`performance`, 200M distinct scores": lambda part: [
            "performance",
            data.scores(200_000_000 // part),
            "--score=score",
            "--label=bad",
        ],
        "`deciles`, 200M distinct scores": lambda part: [
            "deciles",
            data.scores(200_000_000 // part),
            "--score=score",
            "--label=bad",
        ],
        "`iv`, 20M rows x 50 features": lambda part: ["iv", data.features(20_000_000 // part), "--label=bad", *named],
        "`psi`, 20M against 20M x 50": lambda part: ["psi", *[data.features(20_000_000 // part)] * 2, *named],
    }
    for title, words in jobs.items():
        (tenth, _), (whole, peak) = _limited(words(10)), _limited(words(1))
        yield title, tenth, whole, f"{whole / tenth:.1f}x", peak
