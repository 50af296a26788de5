"""SAS, SPSS and Stata files, read by pyreadstat. They store a date as a number, which only its display format tells."""

import datetime as dt
import mmap
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from sqlmetrics.errors import Error, needs_extra

Conversion = Callable[[pl.Expr], pl.Expr]

_1960, _1582 = dt.datetime(1960, 1, 1), dt.datetime(1582, 10, 14)
_SECOND, _DAY = 1_000_000, 86_400_000_000  # in microseconds
# The months that began just after a leap second
_LEAPS = (
    "1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 1983-07 1985-07 1988-01 "
    "1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 2009-01 2012-07 2015-07 2017-01"
)


def _moment(origin: dt.datetime, unit: int) -> Conversion:
    """From a count of `unit` microseconds. The whole part is kept apart, since a double would round the product."""

    def convert(count: pl.Expr) -> pl.Expr:
        count = count.cast(pl.Float64)
        elapsed = count.floor().cast(pl.Int64) * unit + ((count - count.floor()) * unit).round().cast(pl.Int64)
        return pl.lit(origin) + pl.duration(microseconds=elapsed)

    return convert


def _day(origin: dt.datetime, unit: int) -> Conversion:
    return lambda count: _moment(origin, unit)(count).dt.date()


def _clock(seconds: pl.Expr) -> pl.Expr:
    return _moment(_1960, _SECOND)(seconds).dt.time()


def _period(a_year: int, first_year: int = 1960) -> Conversion:
    """The first day of a period. Stata's year has 52 weeks, the last of which is longer."""

    def convert(count: pl.Expr) -> pl.Expr:
        whole = count.floor().cast(pl.Int64)
        year, within = first_year + whole // a_year, whole % a_year
        if a_year == 52:
            return pl.date(year, 1, 1) + pl.duration(weeks=within)
        return pl.date(year, 1 + within * (12 // a_year), 1)

    return convert


def _with_leap_seconds(milliseconds: pl.Expr) -> pl.Expr:
    ends = [(dt.datetime.fromisoformat(f"{month}-01") - _1960).total_seconds() for month in _LEAPS.split()]
    passed = pl.sum_horizontal(milliseconds >= (end + earlier) * 1000 for earlier, end in enumerate(ends))
    return _moment(_1960, 1000)(milliseconds.cast(pl.Float64) - passed * 1000)


# Patterns for the start of a display format. The first that fits counts.
_WIDTH = r"[\d.]*$"
_SAS: dict[str, Conversion] = {
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM|EURDFDT|(B|E|IS)8601(D[NTXZ]|LX)": _moment(
        _1960, _SECOND
    ),
    rf"(TIME|TIMEAMPM|TOD|HHMM|(B|E|IS)8601TM){_WIDTH}": _clock,
    r"NLDATE|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|(B|E|IS)8601DA": _day(_1960, _DAY),
    rf"((DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|DATE|MONYY|YYMON|(WEEK|WORD)DAT[EX]|WEEK[UVW]|JULIAN|JULDAY"
    rf"|YEAR|QTRR?|MONTH|MONNAME|DAY|WEEKDAY|DOWNAME|MINGUO|NENGO){_WIDTH}": _day(_1960, _DAY),
}
_SPSS: dict[str, Conversion] = {
    r"DATETIME|YMDHMS": _moment(_1582, _SECOND),
    r"[AEJS]?DATE|MOYR|QYR|WKYR": _day(_1582, _SECOND),
    r"D?TIME": _clock,
}
_STATA: dict[str, Conversion] = {
    r"%-?tc": _moment(_1960, 1000),
    r"%-?tC": _with_leap_seconds,
    r"%-?t?d": _day(_1960, _DAY),
    r"%-?tw": _period(52),
    r"%-?tm": _period(12),
    r"%-?tq": _period(4),
    r"%-?th": _period(2),
    r"%-?ty": _period(1, first_year=0),
}
READERS = {
    "SAS": ("read_sas7bdat", _SAS),
    "SAS transport": ("read_xport", _SAS),
    "SPSS": ("read_sav", _SPSS),
    "SPSS portable": ("read_por", _SPSS),
    "Stata": ("read_dta", _STATA),
}


class Statistical:
    """One file. A column is loaded when it is first asked for."""

    keeps_empty_text = False

    def __init__(self, path: Path, form: str, encoding: str | None) -> None:
        with needs_extra("sas"):
            import pyreadstat
        reader, self._conversions = READERS[form]
        self._path, self._reader = path, getattr(pyreadstat, reader)
        self._options = {"encoding": encoding} if encoding and reader != "read_por" else {}
        self._about = self._read(metadataonly=True)[1]
        self.names: list[str] = self._about.column_names
        self._loaded: dict[str, pl.Series] = {}
        if reader == "read_xport":
            _refuse_library(path)

    def save(self, names: list[str], path: Path) -> None:
        if new := [name for name in names if name not in self._loaded]:
            self._loaded |= {column.name: self._typed(column) for column in self._read(usecols=new)[0]}
        pl.DataFrame([self._loaded[name] for name in names]).write_parquet(path, compression="lz4")

    def _read(self, **options: Any) -> Any:
        return self._reader(
            str(self._path), output_format="polars", disable_datetime_conversion=True, **self._options, **options
        )

    def _typed(self, column: pl.Series) -> pl.Series:
        stored = self._about.readstat_variable_types[column.name]
        if stored == "string":
            return column.cast(pl.String).replace("", None)  # which is how all three spell missing text
        if column.dtype == pl.Null:
            return column
        shown = self._about.original_variable_types[column.name] or ""
        shown = shown if self._conversions is _STATA else shown.upper()
        convert = next((found for pattern, found in self._conversions.items() if re.match(pattern, shown)), None)
        if convert is _clock and not column.is_between(0, 86_400, closed="left").all():
            convert = None  # a length of time, which stays in seconds
        if convert:
            return column.to_frame().select(convert(pl.first())).to_series().alias(column.name)
        return column.cast(pl.Float32) if stored == "float" else column


def _refuse_library(path: Path) -> None:
    """pyreadstat would read the headers and rows of a second table as more rows of the first."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b"HEADER RECORD*******MEMB") != content.rfind(b"HEADER RECORD*******MEMB"):
            raise Error(f"{path} holds several SAS tables. Export the one that you need to a file of its own.")
