"""A store's files as if they were on a disk, so that the same search, guards and readers serve both."""

import contextlib
import fnmatch
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sqlmetrics.errors import Error
from sqlmetrics.files.converted import Original
from sqlmetrics.files.disk import Disk, is_searched
from sqlmetrics.files.options import File, url_of
from sqlmetrics.files.scan import Workspace
from sqlmetrics.files.stores import reaching, store_for

_TOP = "sqlmetrics-store"


class Remote(Disk):
    """A key goes by a path below `top`, where nothing is kept. `root` is the path of the source's own URL."""

    def __init__(self, file: File, workspace: Workspace) -> None:
        url = url_of(file.path) or ""
        if re.match(r"(?!http)\w+://([^/]*:.*@|.*\?\w+=)", url, re.DOTALL):
            raise Error(
                "a bucket's URL may not hold a key or a setting. Give those as sm.File(url, storage_options=...)."
            )
        try:
            self.store = store_for(url, file.storage_options, workspace.con)
        except (OSError, ValueError) as error:
            raise Error(f"Cannot read {url}: {error}") from None
        self._workspace, self.workers = workspace, self.store.workers
        self._top = workspace.scratch().resolve() / _TOP
        self.root = self._path(self.store.key)
        self._listed: dict[Path, set[Path]] = {}  # the files below each folder that was asked for
        self._files: dict[Path, bool] = {}  # whether a path is a file, rather than a folder or nothing
        self._refusals: dict[Path, PermissionError] = {}
        self._folders: set[Path] = set()

    def key(self, path: Path) -> str:
        return "/".join(path.relative_to(self._top).parts)

    def _path(self, key: str) -> Path:
        if ".." in Path(key).parts:
            raise Error(f'{self.store.url(key)} has ".." in its path. Give the path without it.')
        return self._top / key.lstrip("/")

    @contextlib.contextmanager
    def naming_urls(self) -> Iterator[None]:
        """Messages call each file, and each copy of it, by its URL. Their causes, which may quote a key, are cut."""
        try:
            yield
        except Error as error:
            scratch = "|".join(re.escape(str(path)) for path in (self._top.parent, self._workspace.scratch()))
            start = rf"(?:{scratch})(?:[/\\]\w+)?[/\\]{_TOP}"
            if self.store.has_folders:
                message = re.sub(start, lambda _: self.store.origin, str(error))
            else:
                message = re.sub(rf"{start}[/\\]{re.escape(self.store.key)}", lambda _: self.store.url(""), str(error))
            raise Error(message) from None

    def is_file(self, path: Path) -> bool:
        if path not in self._files:
            self._files[path] = False
            try:
                with reaching():
                    self._files[path] = path != self._top and self.store.has(self.key(path))
            except FileNotFoundError:
                pass
            except PermissionError as error:  # which is also said of a folder, to one who may list only some
                self._refusals[path] = error
        return self._files[path]

    def is_dir(self, path: Path) -> bool:
        return path in self._folders or (not self.is_file(path) and bool(self._list(path)))

    def matches(self, pattern: Path) -> Iterable[Path]:
        folder = next(path for path in (pattern, *pattern.parents) if not set(self.key(path)) & set("*?["))
        if folder in self._refusals and folder == pattern:
            raise self._refusals[folder]
        return _matching(folder, self._list(folder), pattern.relative_to(folder).parts)

    def within(self, folder: Path, pattern: str) -> Iterator[Path]:
        if not self.store.has_folders or not folder.is_relative_to(self._top):
            return iter([])
        first = folder / pattern.partition("/")[0]
        with contextlib.suppress(PermissionError):
            return iter(_matching(folder, self._list(first), pattern.split("/")))
        return iter([])

    def below(self, top: Path) -> Iterator[Path]:
        return (path for path in self._list(top) if all(map(is_searched, path.relative_to(top).parts[:-1])))

    def has_location(self, location: str) -> bool:
        return self.store.has_folders and f"{location}/".partition("://")[2].startswith(f"{self.store.host}/")

    def path_of(self, url: str) -> Path:
        if not self.has_location(url):
            raise Error(f"{self.root} names a file in another place, {url}. Pass the frame of polars.scan_iceberg.")
        return self._path(url.split("/", 3)[3])

    def name_of(self, path: Path) -> str:
        return self.store.host if path == self._top else path.name

    def on_disk(self, path: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self._workspace.scratch()), path.relative_to(self._top.parent))
        copy.parent.mkdir(parents=True, exist_ok=True)
        with reaching():
            self.store.download(self.key(path), copy)
        return copy

    def gives_parts(self) -> bool:
        """Whether part of a file can be fetched."""
        with reaching():
            return self.store.gives_parts()

    def parquet(self, path: Path) -> Original:
        return self.store.parquet(self.key(path))

    def _list(self, folder: Path) -> set[Path]:
        """One listing serves the whole tree below a folder."""
        if folder not in self._listed and not any(parent in self._listed for parent in folder.parents):
            with reaching():
                paths = list(map(self._path, self.store.keys(self.key(folder))))
            self._folders.update(parent for path in paths for parent in path.parents)
            self._listed[folder] = set()
            for path in paths:
                if path not in self._folders and path != folder:  # else it only marks a folder
                    self._files[path] = True
                    for parent in path.parents[: len(path.parts) - len(folder.parts)]:
                        self._listed.setdefault(parent, set()).add(path)
        return self._listed.get(folder, set())


def _matching(folder: Path, files: Iterable[Path], pattern: Sequence[str]) -> list[Path]:
    """Of these files and the folders on the way to them, those that `glob` would give."""
    inside = {
        file.parts[len(folder.parts) : end + 1] for file in files for end in range(len(folder.parts), len(file.parts))
    }
    return [folder.joinpath(*parts) for parts in sorted(inside) if _fits(parts, pattern)]


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if pattern and pattern[0] == "**" and _fits(parts, pattern[1:]):
        return True
    if not parts or not pattern:
        return not parts and not pattern
    if parts[0].startswith(".") and not pattern[0].startswith("."):
        return False
    rest = pattern if pattern[0] == "**" else pattern[1:]
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], rest)
