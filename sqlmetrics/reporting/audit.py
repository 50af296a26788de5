"""What a validator needs to repeat a report: its arguments, its row counts and its conventions."""

import datetime
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from sqlmetrics.files.options import File
from sqlmetrics.passwords import masked
from sqlmetrics.rendering.expressions import Sql
from sqlmetrics.reporting.study import Study
from sqlmetrics.reporting.table import Table

TABLES = ["source", "reference", "binning", "scorecard"]
# Each convention, under the table that brings it into a report. Braces name a threshold.
_CONVENTIONS = {
    "rows": "Nothing is sampled or approximate, and tied scores are never split. A row with a missing score, label or "
    "weight, a zero weight or an indeterminate label is left out. An undefined figure is empty or a dash. An "
    "exception needs a gap that is material, by its threshold, and significant, at {alpha}. A significant gap of half "
    "the threshold is to be watched. A pass needs a check that could have failed: {min_bads} bads, or {min_rows} loans "
    "for a test of shares.",
    "performance": "AUC is the chance that a bad is riskier than a good, a tie counting half; its interval is "
    "DeLong's. Gini is twice the AUC less 1. KS is the largest gap between the cumulative shares of bads and goods "
    "over all scores. A cut-off rejects that score and everything riskier.",
    "curve": "KS below {ks_fair} is useless, below {ks_good} moderate, below {ks_excellent} good and up to "
    "{ks_leakage} excellent; above that, check for leakage. Curves are drawn through about 200 exact points, "
    "the KS point among them.",
    "initial_auc": "The test against the initial AUC is the ECB's: one-sided, with the initial figure taken as exact.",
    "calibration": "Calibration reads the score as a probability. A small p-value of the Jeffreys or the binomial test "
    "says that risk is understated. Hosmer-Lemeshow has a degree of freedom for each band or grade. With "
    "asset_correlation, the binomial test allows for the economic cycle, and the findings follow it.",
    "strategy": "An approval rate counts all applicants with a score. Bad rates count those with an outcome.",
    "concentration": "Herfindahl is the sum of the grades' squared shares. The ECB's index runs from 0, for equal "
    "shares, to 1. Its test counts grades, not loans, and seldom rejects, so the finding also tests the grades' PSI.",
    "migration": "A bandwidth is the distance that loans moved over the furthest that they could have. Each cell is "
    "tested against its neighbour towards the diagonal, as the ECB asks, with no allowance for the number of cells.",
    "iv": "WOE is ln(share of goods / share of bads), so positive is safer. A bin with no goods or no bads is "
    "smoothed. IV below {iv_weak} is none, below {iv_medium} weak, below {iv_strong} medium, up to {iv_suspicious} "
    "strong and above that suspicious; one that chance could explain is noise.",
    "holdout_woe": "Development figures come from the counts that the card records, and the holdout is the rows "
    "measured. A field's kept KS is the holdout's share of bads less that of goods, in the bins that development found "
    "riskier than average. It is negative if the field has turned round. The fields share the {alpha} of its test.",
    "score_psi": "PSI bins are the stored ones, or else cut on the reference. Below {psi_moderate} is stable, below "
    "{psi_major} moderate, and the rest major.",
    "verdict": "An alarm needs a fall in KS of {max_ks_drop:.0%}, a PSI of {psi_major}, or odds of going bad that are "
    "{max_odds_change:.0%} off those of the same score bands in the reference. It also needs significance, so that the "
    "chance of any false alarm is at most {alpha} for each period and segment. KS is judged on {min_bads} bads or "
    "more.",
    "compare": "Challengers are tested with DeLong's paired test, two-sided, on the rows that both scores cover.",
}


@dataclass(frozen=True)
class Audit:
    settings: dict[str, str]
    counts: Table
    conventions: list[str]


def audit_trail(study: Study) -> Audit:
    given = {name: value for name, value in study.arguments.items() if name not in ("output", "title", "con")}
    for name in TABLES:
        if not isinstance(given[name], str | os.PathLike | File | Sql | None):
            given[name] = f"a {type(given[name]).__name__}"  # never its rows
    given |= {"counts": given["counts"] or None, "probability": None if given["probability"] else False}
    settings = {name: masked(_described(value)) for name, value in given.items() if value is not None}
    settings |= {"engine": study.engine.dialect, "version": f"sqlmetrics {study.engine.macros.version()}"}
    settings["written"] = f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M} UTC"
    conventions = [text.format_map(study.limits) for key, text in _CONVENTIONS.items() if key in study.tables]
    if study.weighted:
        meaning = "a number of loans" if study.arguments["counts"] else "one observation in tests and intervals"
        conventions.append(f"Counts, bads and goods are sums of weights. A row stands for {meaning}.")
    return Audit(settings, _reconciliation(study), [*conventions, *study.omissions])


def _described(value: Any) -> str:
    if isinstance(value, Sql):
        return value.sql
    if isinstance(value, File):
        shown = {f.name: getattr(value, f.name) for f in fields(value)[1:] if f.repr}
        return ", ".join([os.fspath(value.path), *(f"{name}: {_described(v)}" for name, v in shown.items() if v)])
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_described(item)}" for name, item in value.items())
    if isinstance(value, list | tuple | set | range):
        return ", ".join(map(_described, value))
    return str(value)


def _reconciliation(study: Study) -> Table:
    """Each table's counts, added up and checked against the source's rows or, under weights, the overall table."""
    tables, overall, rows = study.tables, study.overall, study.tables["rows"].rows[0]["n"]
    lines: list[tuple[object, ...]] = [
        ("Source, after where" if study.arguments["where"] else "Source", rows, None, None, None)
    ]

    known = tables["known_rows"].rows[0]["n"] if study.pending else rows
    if study.pending:
        lines.append(("Of them, outside pending periods", known, None, None, None))

    def add(title: str, part: pl.DataFrame, excluded: int, whole: int = known) -> None:
        n, bads = (part[column].sum() if column in part.columns else None for column in ("n", "bads"))
        agrees: bool | None = part["n"].sum() + excluded == whole
        if study.weighted:  # where other rows are left out, there is no second sum to check against
            agrees = (
                math.isclose(part["n"].sum(), overall["n"], rel_tol=1e-9) if excluded == overall["excluded"] else None
            )
        lines.append((title, n, bads, excluded, agrees))

    waiting = set(map(id, study.pending))
    trends = ["segment_trend"] if study.by and waiting else ["trend", "segment_trend"]  # a period may wait in part
    for key in ("performance", "segments", "deciles", "calibration", *trends):
        if table := tables.get(key):
            frame = table.frame.drop_nulls("bin") if key == "calibration" else table.frame
            if key.endswith("trend"):
                frame = frame.filter(pl.Series([id(row) not in waiting for row in table.rows], dtype=pl.Boolean))
            add(table.title, frame, int(frame["excluded"].sum()) if key == "segments" else overall["excluded"])
    if "woe" in tables:
        top = tables["iv"].rows[0]
        add(f"Bins of {top['feature']}", tables["woe"].frame.filter(feature=top["feature"]), top["excluded"])
    for key in ("concentration", "migration", "strategy"):
        if (table := tables.get(key)) and not study.weighted:
            add(table.title, table.frame, table.frame["excluded"].item(), rows if key == "concentration" else known)
    for pair in tables["compare"].frame.iter_slices(1) if "compare" in tables else []:
        add(f"Comparison with {pair['challenger'].item()}", pair, pair["excluded"].item())
    schema = {"table": pl.String, "n": pl.Float64, "bads": pl.Float64, "excluded": pl.Int64, "reconciles": pl.Boolean}
    return Table("Row counts", pl.DataFrame(lines, schema, orient="row"), [])
