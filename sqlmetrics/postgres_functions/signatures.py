"""The functions' arguments and result columns, in PostgreSQL's types."""

from dataclasses import dataclass
from typing import Any

from sqlmetrics.declarations import METRICS, Kind, Metric

FUNCTIONS = (
    "performance", "auc", "ks", "deciles", "curve", "cutoff", "calibration", "woe", "iv", "psi", "psi_bins", "monitor",
)  # fmt: skip

# An argument of any other kind is left out
_ARGUMENT_TYPES = {
    **dict.fromkeys([Kind.TABLE, Kind.STORED], "regclass"),
    **dict.fromkeys([Kind.EXPRESSION, Kind.COLUMN, Kind.FILTER, Kind.TEXT, Kind.DIRECTIONS], "text"),
    **dict.fromkeys([Kind.COLUMNS, Kind.NAMES, Kind.VALUES, Kind.CODES], "text[]"),
    **dict.fromkeys([Kind.COUNT, Kind.BINS], "integer"),
    Kind.NUMBER: "double precision",
    Kind.FLAG: "boolean",
}
# Values that are one number, since there are no grades
CUTOFFS = ("at", "cutoff")
# And so are these, whose macros need their values to write the query
_LEFT_OUT = {("monitor", "special"), ("calibration", "asset_correlation")}

# Any other column is double precision. So are counts, since a weight makes them sums
_COLUMN_TYPES = {
    **dict.fromkeys(["feature", "kind", "value", "type", "expression", "bin_label", "grade", "period"], "text"),
    **dict.fromkeys(["segment", "note", "strength", "shift", "verdict"], "text"),
    **dict.fromkeys(["bin", "bins", "excluded"], "bigint"),
    **dict.fromkeys(["smoothed", "alarm", "pending"], "boolean"),
    "segment_values": "text[]",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    type: str
    default: Any
    has_default: bool


def parameters(metric: Metric) -> dict[str, Parameter]:
    """Those of a function's arguments that PostgreSQL's function takes, in Python's order."""
    found = {}
    for name, declared in metric.parameters.items():
        kind, has_default = metric.argument(name).kind, declared.default is not declared.empty
        if kind in _ARGUMENT_TYPES and (metric.name, name) not in _LEFT_OUT:
            type_ = _ARGUMENT_TYPES[Kind.NUMBER if name in CUTOFFS else kind]
            found[name] = Parameter(name, kind, type_, declared.default if has_default else None, has_default)
    return found


def column_type(name: str) -> str:
    return _COLUMN_TYPES.get(name, "double precision")


def metrics() -> list[Metric]:
    return [METRICS[name] for name in FUNCTIONS]
