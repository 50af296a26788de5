"""Typed files that DuckDB does not read, or that are far away: the columns in use are copied to Parquet."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import polars as pl

from sqlmetrics.errors import Error
from sqlmetrics.files.options import File
from sqlmetrics.files.parquet import ParquetFiles
from sqlmetrics.files.scan import Scan, Workspace, for_each, positions, reading


class Original(Protocol):
    """One file or table."""

    names: list[str]
    keeps_empty_text: bool

    def save(self, names: list[str], path: Path) -> None:
        """Write at least these columns as Parquet."""


class Lazy:
    """What Polars scans."""

    keeps_empty_text = True

    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame, self.names = frame, frame.collect_schema().names()

    def save(self, names: list[str], path: Path) -> None:
        self._frame.select(pl.nth([self.names.index(name) for name in names])).sink_parquet(path, compression="lz4")


class Converted:
    """`shown` stands for the copies in SQL that is shown, and `keys` are the names of `name=value` folders."""

    def __init__(
        self,
        paths: Sequence[Path],
        form: str,
        opener: Callable[[Path], Original],
        file: File,
        workspace: Workspace,
        shown: str,
        keys: Collection[str] = (),
        workers: int = 1,
    ) -> None:
        self._form, self._file, self._workspace, self._shown, self._workers = form, file, workspace, shown, workers

        def opened(path: Path) -> Original:
            with self._reading(path):
                return opener(path)

        self._originals = dict(zip(paths, for_each(opened, paths, workers), strict=True))
        self.columns: list[str] = []
        for original in self._originals.values():
            known = {name.lower() for name in self.columns}
            self.columns += [name.strip() for name in original.names if name.strip().lower() not in known]
        self._keys = sorted(key for key in keys if key.lower() not in map(str.lower, self.columns))
        self.columns += self._keys
        self._copies: dict[frozenset[str], list[Path]] = {}  # by the columns that they hold

    def read(
        self,
        columns: Sequence[str],
        *,
        categories: Collection[str] = (),
        carried: Collection[str] = (),
        verbatim: bool = False,
        like: Mapping[str, str] | None = None,
    ) -> Scan:
        wanted = [name for name in (*columns, *self._file.text) if name not in self._keys] or self.columns[:1]
        held = next((held for held in self._copies if held.issuperset(wanted)), frozenset(wanted))
        originals = list(self._originals)
        if held not in self._copies:
            top = tempfile.mkdtemp(dir=self._workspace.scratch())
            self._copies[held] = for_each(
                lambda at: self._copy(originals[at], wanted, Path(top, f"{at:06}")),
                range(len(originals)),
                self._workers,
            )
        try:
            with reading(self._file.path):
                stored = ParquetFiles(self._copies[held], self._file, self._workspace, self._keys, self._shown)
            scan = stored.read(columns, like=like)
        except Error as error:
            message = str(error)
            for copy, path in zip(self._copies[held], originals, strict=True):
                message = message.replace(str(copy), str(path))
            raise Error(message) from None
        return replace(scan, keeps_empty_text=all(original.keeps_empty_text for original in self._originals.values()))

    def _copy(self, path: Path, wanted: list[str], top: Path) -> Path:
        original = self._originals[path]
        places = positions(wanted, [name.strip() for name in original.names], path)
        folders = [part for part in path.parent.parts if "=" in part and part.partition("=")[0] in self._keys]
        copy = Path(top, *folders, path.name or "table")
        copy.parent.mkdir(parents=True, exist_ok=True)
        with self._reading(path):
            original.save([original.names[at] for at in sorted(set(places))], copy)
        return copy

    @contextlib.contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (Error, MemoryError):
            raise
        except (Exception, pl.exceptions.PanicException) as error:  # these libraries' errors share no base
            cause = re.split(r"\n|<\?xml|<Error>", str(error).strip())[0].rstrip(". ")  # a store's XML may quote a key
            raise Error(
                f"Cannot read {path} as {'an' if self._form[0] in 'AI' else 'a'} {self._form}: {cause}."
            ) from error
