"""Tables that are more than their files: a log says which of the files, and which of their rows, are current."""

import contextlib
import gzip
import itertools
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import duckdb
import polars as pl

from sqlmetrics.errors import Error, needs_extra
from sqlmetrics.files.converted import Lazy, Original
from sqlmetrics.files.disk import DISK, Disk
from sqlmetrics.files.remote import Remote
from sqlmetrics.files.scan import for_each, literal, literals
from sqlmetrics.files.stores import Bucket, Connection
from sqlmetrics.files.suffixes import format_of

DELTA, ICEBERG, _STREAM = "Delta", "Iceberg", "Spark streaming"
# What a table's folder holds. A Delta table may keep Iceberg's metadata too, so it comes first.
_SIGNS = {
    DELTA: "_delta_log",
    ICEBERG: "metadata/*.metadata.json*",
    "Hudi": ".hoodie",
    "Paimon": "snapshot/snapshot-[0-9]*",
    "Lance": "_versions/*.manifest",
    _STREAM: "_spark_metadata",
}
# Formats that keep their log in a database, by the names that they give to folders and files
_NAMES = {
    "transactional Hive": re.compile(r"(^|/)(base_\d{7}|(delete_)?delta_\d{7}_\d{7})[_v\d]*/[^/]*$"),
    "DuckLake": re.compile(r"(^|/)ducklake-[-\da-f]{36}[^/]*\.parquet$"),
}
_METADATA = re.compile(r"(?:v?(\d+))?.*\.metadata\.json(?:\.gz)?")
_STRING_IN_SQL = re.compile(r"'((?:[^']|'')*)'")
_CANNOT = "sqlmetrics cannot read from its files. Query it on its own engine (con=), or export its rows as Parquet."


def table_format(path: Path, disk: Disk) -> str | None:
    """The format of the table whose own folder this is. An Iceberg table also goes by one of its metadata files."""
    if disk.is_file(path):
        return ICEBERG if _METADATA.fullmatch(path.name) else None
    return _signed(path, disk)


def _signed(folder: Path, disk: Disk) -> str | None:
    shown = for_each(lambda sign: any(disk.within(folder, sign)), list(_SIGNS.values()), disk.workers)
    return next(itertools.compress(_SIGNS, shown), None)


def scan_table(path: Path, form: str, disk: Disk) -> Original:
    """The table's current rows. Every use of it sees the same version."""
    if form not in (DELTA, ICEBERG):
        raise Error(f"{path} is a {form} table, which {_CANNOT}")
    path = _current_metadata(path, disk) if form == ICEBERG else path
    if isinstance(disk, Remote):
        return _scan_remote(path, form, disk)
    return _scan_delta(path.resolve(), None) if form == DELTA else _scan_iceberg(str(path.resolve()), None)


def _scan_delta(folder: Path | str, options: dict[str, str] | None) -> Original:
    with needs_extra("delta"):
        import deltalake
    table = deltalake.DeltaTable(folder, storage_options=options)
    is_escaped = any("://" in file and "%" in file for file in table.file_uris())
    return _EscapedDelta(table) if is_escaped else Lazy(pl.scan_delta(table))


class _EscapedDelta:
    """In a bucket, Polars takes the %20 in deltalake's list of files for part of a key. So deltalake reads these."""

    keeps_empty_text = True

    def __init__(self, table: Any) -> None:
        self._table, self.names = table, [field.name for field in table.schema().fields]

    def save(self, names: list[str], path: Path) -> None:
        rows = self._table.scan(names, session_config={"datafusion.execution.target_partitions": 1})  # in their order
        with duckdb.connect(config={"temp_directory": f"{path}.spill"}) as con:  # Polars would hold the GIL as it waits
            con.from_arrow(rows.__arrow_c_stream__()).write_parquet(str(path))


def _scan_iceberg(table: Any, options: dict[str, str] | None) -> Original:
    with needs_extra("iceberg"):
        import pyiceberg  # noqa: F401
    return Lazy(pl.scan_iceberg(table, storage_options=options))


def _scan_remote(path: Path, form: str, remote: Remote) -> Original:
    store, url = remote.store, remote.store.url(remote.key(path))
    if isinstance(store, Connection):
        return store.scan(f"{form.lower()}_scan({literal(url)})")
    assert isinstance(store, Bucket), "a web server has no folders, and so no tables"
    if form == DELTA:
        return _scan_delta(store.url(quote(remote.key(path))), {"allow_http": "true"} | store.with_credentials)
    with needs_extra("iceberg"):
        from pyiceberg.catalog.noop import NoopCatalog
        from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
        from pyiceberg.serializers import FromInputFile
        from pyiceberg.table import StaticTable

    class Manifests(PyArrowFileIO):  # type: ignore[misc]
        """PyIceberg's own client has other names for the options, and would look for credentials by other rules."""

        def new_input(self, location: str) -> PyArrowFile:
            return super().new_input(str(remote.on_disk(remote.path_of(location))))

    files = Manifests()
    table = StaticTable(("", url), FromInputFile.table_metadata(files.new_input(url)), url, files, NoopCatalog(""))
    return _scan_iceberg(table, store.options or None)


def refuse_parts_of_tables(paths: Iterable[Path], disk: Disk) -> None:
    """Such files may be superseded, uncommitted or partly deleted."""
    above: dict[Path, list[tuple[Path, str]]] = {}

    def tables(folder: Path) -> list[tuple[Path, str]]:
        if folder not in above:
            form = _signed(folder, disk)
            above[folder] = ([(folder, form)] if form else []) + (tables(folder.parent) if folder.name else [])
        return above[folder]

    for path in paths:
        real = path.resolve()
        for table, form in tables(real.parent):
            if form != _STREAM and format_of(real) not in (None, "Parquet") and not _is_log(real.relative_to(table)):
                continue  # a CSV file, say, that was merely saved there
            remedy = f"which {_CANNOT}"
            if form in (DELTA, ICEBERG):
                remedy = "whose files may hold rows that were replaced or deleted. Give that folder as the source."
            raise Error(f"{path} is inside the {form} table {table}, {remedy}")
        for form, name in _NAMES.items():
            if name.search(real.as_posix()):
                raise Error(f"{path} is part of a {form} table, which {_CANNOT}")


def refuse_parts_in_sql(sql: str) -> None:
    """The same for the Parquet files that a query names."""
    for text in _STRING_IN_SQL.findall(sql):
        if format_of(Path(text)) == "Parquet":
            with contextlib.suppress(OSError, RuntimeError, ValueError):  # not a path at all
                pattern = Path(text.replace("''", "'")).expanduser()
                refuse_parts_of_tables(DISK.matches(pattern), DISK)


def guard_in_sql(paths: Iterable[str], prefix: str) -> str:
    """The same in DuckDB's SQL: a FROM clause that fails or has no rows. `paths` are SQL for names of tables or files.

    It looks for a log in each folder on the way to a local Parquet file, and touches no file for any other name.
    """
    signs = literals(sign if "*" in sign else f"{sign}/*" for sign in _SIGNS.values())
    is_local = "sm_path ILIKE '%.parquet' AND sm_path NOT LIKE '%://%' AND current_setting('enable_external_access')"
    local = f"list_filter([{', '.join(paths)}], lambda sm_path: {is_local})"
    rooted = r"if(regexp_matches(sm_path, '^([/\\~]|[.][.]|.:)'), '', './') || sm_path"
    parts = rf"list_transform({local}, lambda sm_path: string_split_regex({rooted}, '[/\\]'))"
    beginnings = "list_transform(sm_parts[:-2], lambda sm_part, sm_at: sm_parts[:sm_at])"
    folders = f"flatten(list_transform({parts}, lambda sm_parts: {beginnings}))"
    logs = f"list_transform({signs}, lambda sm_sign: array_to_string(list_append(sm_folder, sm_sign), '/'))"
    message = (
        f"'{prefix}these Parquet files belong to a table with a log (' || sm_log.file || '), and may hold rows that "
        "were replaced or deleted. Name a view that reads the table itself, as with delta_scan or iceberg_scan.'"
    )
    return f"FROM glob(flatten(list_transform({folders}, lambda sm_folder: {logs}))) AS sm_log WHERE error({message})"


def _is_log(inside: Path) -> bool:
    return inside.parts[0] in {sign.split("/")[0] for sign in _SIGNS.values()}


def _current_metadata(path: Path, disk: Disk) -> Path:
    """Of a folder, the metadata file with the highest number, unless the numbers do not settle which is current."""
    current = path
    if not disk.is_file(path):
        versions: dict[int, list[Path]] = {}
        for file in sorted(disk.within(path, "metadata/*")):
            if match := _METADATA.fullmatch(file.name):
                versions.setdefault(int(match[1] or -1), []).append(file)
        current, *rivals = versions[max(versions)]
        # Numbers repeat after a failed commit, which is harmless below the top, and after a table is made anew
        repeated = [file for files in versions.values() if len(files) > 1 for file in files]
        table = _metadata(disk.on_disk(current)).get("table-uuid")
        if rivals := rivals or [file for file in repeated if _metadata(disk.on_disk(file)).get("table-uuid") != table]:
            raise Error(
                f"The Iceberg table {path} does not show whether {current.name} or {rivals[-1].name} is current. "
                "Give the path of the metadata file that its catalog names."
            )
    location = str(_metadata(disk.on_disk(current))["location"])
    if not disk.has_location(location):
        raise Error(
            f"The Iceberg table {path} was written at {location}, and its metadata names its files there. "
            "Give that as the source."
        )
    return current


def _metadata(file: Path) -> Any:
    content = file.read_bytes()
    return json.loads(gzip.decompress(content) if ".gz" in file.suffixes else content)
