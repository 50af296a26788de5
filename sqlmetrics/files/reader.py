"""The way in: from a path, glob, folder or URL to the reader of its format."""

import bz2
import glob
import gzip
import itertools
import lzma
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import polars as pl

from sqlmetrics.errors import Error
from sqlmetrics.files.converted import Converted, Lazy, Original
from sqlmetrics.files.delimited import Delimited
from sqlmetrics.files.disk import DISK, Disk
from sqlmetrics.files.excel import Sheet
from sqlmetrics.files.finding import files_to_read
from sqlmetrics.files.json_rows import JsonRows
from sqlmetrics.files.lakehouse import scan_table, table_format
from sqlmetrics.files.options import File, url_of
from sqlmetrics.files.parquet import ParquetFiles
from sqlmetrics.files.remote import Remote
from sqlmetrics.files.scan import Scan, Workspace, for_each, quoted, reading
from sqlmetrics.files.statistical import Statistical
from sqlmetrics.files.suffixes import compression_of, format_of, is_companion, named_by_content, why_unreadable
from sqlmetrics.files.table import Part, TextTable

_TEXT: dict[str, Callable[[Path, File, Workspace], Part]] = {"CSV": Delimited, "JSON": JsonRows, "Excel": Sheet}
_UNPACK: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
Opened: TypeAlias = ParquetFiles | TextTable | Converted


def open_file(file: File, workspace: Workspace) -> "Opened | _FromUrl":
    """Find the files and read their headers."""
    if url_of(file.path):
        return _FromUrl(file, workspace)
    return _open(Path(file.path).expanduser(), DISK, file, workspace)


class _FromUrl:
    def __init__(self, file: File, workspace: Workspace) -> None:
        self._remote = Remote(file, workspace)
        with self._remote.naming_urls():
            self._table = _open(self._remote.root, self._remote, file, workspace)
        self.columns = self._table.columns

    def read(self, columns: Sequence[str], **options: Any) -> Scan:
        with self._remote.naming_urls():
            return self._table.read(columns, **options)


def _open(root: Path, disk: Disk, file: File, workspace: Workspace) -> Opened:
    with reading(root):
        if table := table_format(root, disk):
            name = quoted(disk.name_of(root.resolve().parent.parent if disk.is_file(root) else root))
            return Converted([root], f"{table} table", lambda _: scan_table(root, table, disk), file, workspace, name)
        found = files_to_read(root, disk)
        fixed = len(list(itertools.takewhile(lambda part: not set(part) & set("*?["), root.parts)))
        name = quoted((root.name if found == [root] else disk.name_of(Path(*root.parts[:fixed]))).split(".")[0])
        keys = [part.split("=")[0] for part in found[0].parent.parts[max(fixed - 1, 0) :] if "=" in part]
        _one_format(root, [path for path in found if format_of(path) != "zip"], found)  # before any is fetched
        is_parquet = all(format_of(path) == "Parquet" and not compression_of(path) for path in found)
        if is_parquet and isinstance(disk, Remote) and disk.gives_parts():
            return Converted(found, "Parquet file", disk.parquet, file, workspace, name, keys, disk.workers)
        fetched = for_each(disk.on_disk, found, disk.workers)
        paths = [_unpacked(path, workspace) for path in fetched]
        named = list(map(named_by_content, paths))
        for path, content, known in zip(found, paths, named, strict=True):
            if not content.stat().st_size:
                raise Error(f"{path} is empty.")
            if reason := why_unreadable(known):
                raise Error(f"{path} cannot be read: it is {reason}.")
        form = _one_format(root, named, found)
        if form in _TEXT:
            return TextTable([_TEXT[form](path, file, workspace) for path in paths], file, workspace, name, found)
        if form != "Parquet":
            return Converted(paths, f"{form} file", lambda path: _original(path, form, file), file, workspace, name)
        return ParquetFiles(paths, file, workspace, keys if paths == fetched else (), "" if paths == found else name)


def _one_format(root: Path, paths: Sequence[PurePath], found: list[Path]) -> str:
    forms = sorted({format_of(path) or "CSV" for path in paths})
    if len(forms) > 1:
        raise Error(
            f"{root} holds files of several formats ({', '.join(forms)}). "
            f"Choose one with a pattern such as *{found[0].suffix}."
        )
    return "".join(forms)


def _original(path: Path, form: str, file: File) -> Original:
    if form == "Arrow":
        return Lazy(pl.scan_ipc(glob.escape(str(path)), hive_partitioning=False))
    return Statistical(path, form, file.encoding)


def _unpacked(path: Path, workspace: Workspace) -> Path:
    """The file, or a scratch copy of what is packed in it. Text in gzip is read as it is."""
    if format_of(path) == "zip" and not compression_of(path):
        return _unpacked(_unzipped(path, workspace), workspace)
    packing = compression_of(path)
    if not packing or (packing == ".gz" and format_of(path) in (None, "CSV", "JSON")):
        return path
    copy = Path(tempfile.mkdtemp(dir=workspace.scratch()), path.stem)
    with reading(path), _UNPACK[packing](path) as packed, copy.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return _unpacked(copy, workspace)


def _unzipped(path: Path, workspace: Workspace) -> Path:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in members if not is_companion(Path(name))] or members
        if len(names) != 1:
            raise Error(f"{path} holds {len(names)} files, not one: {', '.join(names[:10])}. Unpack it and choose.")
        if reason := why_unreadable(Path(names[0])):
            raise Error(f"{names[0]} in {path} cannot be read: it is {reason}.")
        if format_of(Path(names[0])) == "zip":
            raise Error(f"{path} holds another zip file, {names[0]}. Unpack it first.")
        if archive.getinfo(names[0]).flag_bits & 1:
            raise Error(f"{path} is protected by a password. Unpack it first.")
        try:
            return Path(archive.extract(names[0], tempfile.mkdtemp(dir=workspace.scratch())))
        except NotImplementedError:
            raise Error(f"{path} uses a compression that Python lacks, such as Deflate64. Unpack it first.") from None
