"""Results as text and as files."""

import contextlib
import json
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import polars as pl

from sqlmetrics.engines.duckdb import DuckDB
from sqlmetrics.errors import Error
from sqlmetrics.files.finding import data_files
from sqlmetrics.files.options import File, url_of
from sqlmetrics.presenting.spreadsheet import write_xlsx
from sqlmetrics.rendering.expressions import Sql

SHOWN_ROWS = 1000
_FORMULA = r"^('*[=+\-@\t\r])"  # the CSV reader of stored binnings undoes the apostrophe that guards these
_NUMBER = r"^[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$"
_IN_FULL = re.compile(r"cutoff$|^score_m|^lower$|^upper$")  # values that people type back in
_PATH_IN_SQL = re.compile(r"""'((?:[^']|'')*)'|"((?:[^"]|"")*)"|(\w+(?:\.\w+)+)""")


def protect_inputs(output: Path, tables: Iterable[object], arguments: Iterable[object], engine: object) -> None:
    """Refuse an output that is, under any name, a file that a call reads.

    `tables` are its sources. SQL among them or the other `arguments` may name files too, also through views and macros.
    """
    if not output.is_file():
        return
    tables = [table.path if isinstance(table, File) else table for table in tables]
    names = [os.fspath(table) for table in tables if isinstance(table, str | os.PathLike)]
    texts = list(_texts([*tables, *arguments]))
    if isinstance(engine, DuckDB):
        texts += engine.definitions(texts)
        names += engine.fetch("SELECT path FROM duckdb_databases() WHERE path NOT NULL")["path"].to_list()
    for text in texts:
        uncommented = re.sub(r"--.*|/\*[\s\S]*?\*/", "", text)  # whose apostrophes open no string
        for string, name, bare in _PATH_IN_SQL.findall(text) + _PATH_IN_SQL.findall(uncommented):
            path = string.replace("''", "'") or name.replace('""', '"') or bare
            if re.search(r"\w|\*\.", path) or (path in (".", "./", "*") and "read_" in text.lower()):
                names.append(path)
    for name in dict.fromkeys(names):
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # not a path at all
            if any(path.exists() and output.samefile(path) for path in data_files(Path(name).expanduser())):
                raise Error(f'the output "{output}" is also an input ({name}), and would be lost. Choose another name.')


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _texts(value)
        elif isinstance(value, str | Sql):
            yield value.sql if isinstance(value, Sql) else value


def refuse_url(output: Path) -> None:
    if url := url_of(output):
        raise Error(f'cannot write "{url}": an output is a file on this machine. Write it here, and then upload it.')


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the writing succeeds."""
    refuse_url(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".sqlmetrics-", dir=path.parent) as folder:
            draft = Path(folder) / path.name
            yield draft
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            os.replace(draft, path)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise Error(f'cannot write "{path}": {getattr(error, "strerror", None) or error}.') from None


def write_csv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def guarded(column: pl.Series) -> pl.Series:
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            text = column.cast(pl.String)
            column = text.zip_with(text.str.contains(_NUMBER).fill_null(True), text.str.replace(_FORMULA, "'${1}"))
        return column.alias(re.sub(_FORMULA, r"'\1", column.name))

    if nested := [
        name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Binary, pl.Duration)
    ]:
        raise Error(f'CSV cannot hold the column "{nested[0]}". Write Parquet or JSON.')
    pl.DataFrame([guarded(column) for column in frame]).write_csv(file)


def write_json(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """A list of row objects. JSON has no infinity, so that is the text "Infinity"."""
    if any(column.is_infinite().any() for column in frame if column.dtype.is_float()):
        rows = [
            {k: json.dumps(v) if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
            for row in frame.to_dicts()
        ]
        file.write(json.dumps(rows, default=str, ensure_ascii=False).encode())
    else:
        file.write(frame.write_json().encode())
    file.write(b"\n")


WRITERS: dict[str, Callable[[pl.DataFrame, IO[bytes]], None]] = {
    "csv": write_csv,
    "json": write_json,
    "parquet": pl.DataFrame.write_parquet,
    "xlsx": write_xlsx,
}


def _cells(column: pl.Series) -> list[str]:
    whole = column.dtype.is_float() and (column == column.round()).all() and not (column.abs() <= 1).all()

    def cell(value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            if whole or _IN_FULL.search(column.name):
                return repr(value).removesuffix(".0")
            return f"{value:.1e}" if 1e-13 < abs(value) < 5e-5 else f"{value:z.4f}"
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

    return [cell(column.name), *map(cell, column)]


def as_table(frame: pl.DataFrame, width: int | None) -> str:
    """Aligned text. Columns that do not fit in `width` continue in further blocks, each led by the first column."""
    from rich.cells import cell_len

    columns = []
    for column in frame.head(SHOWN_ROWS):
        cells = _cells(column)
        size = max(map(cell_len, cells))
        pads = [" " * (size - cell_len(cell)) for cell in cells]
        padded = [p + c if column.dtype.is_numeric() else c + p for p, c in zip(pads, cells, strict=True)]
        columns.append([padded[0], "-" * size, *padded[1:]])
    blocks = [columns[:1]]
    for cells in columns[1:]:
        if width and len(blocks[-1]) > 1 and sum(len(c[1]) + 2 for c in blocks[-1]) + len(cells[1]) > width:
            blocks.append(columns[:1] if frame.height > 1 else [])
        blocks[-1].append(cells)
    text = "\n\n".join("\n".join("  ".join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks)
    more = frame.height - SHOWN_ROWS
    return text + (f"\n... and {more:,} more rows. Use --format or --output for all." if more > 0 else "")
