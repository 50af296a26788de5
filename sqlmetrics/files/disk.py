"""What the search for files asks of the place where they are, answered for this machine's disk."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

UNCOMMITTED = "_temporary"  # where Spark and Hadoop keep the output of attempts that have not finished


def is_searched(folder: str) -> bool:
    return not folder.startswith(".") and folder != UNCOMMITTED


class Disk:
    workers = 1  # how many files are worth fetching at once

    def is_file(self, path: Path) -> bool:
        return path.exists() and not path.is_dir()

    def is_dir(self, path: Path) -> bool:
        return path.is_dir()

    def matches(self, pattern: Path) -> Iterable[Path]:
        """The files and folders that a glob stands for."""
        return map(Path, glob.glob(str(pattern), recursive=True))

    def within(self, folder: Path, pattern: str) -> Iterator[Path]:
        """The same, from a folder whose own name is no pattern. None, if it may not be listed."""
        return (folder / name for name in glob.iglob(pattern, root_dir=folder))

    def below(self, top: Path) -> Iterator[Path]:
        """Links to folders elsewhere are followed, each once. A folder that cannot be listed is an error."""

        def fail(error: OSError) -> None:
            raise error

        trees = [top.resolve()]
        for folder, folders, names in os.walk(top, onerror=fail, followlinks=True):
            folders[:] = sorted(filter(is_searched, folders))
            for link in filter(Path.is_symlink, [Path(folder, name) for name in folders]):
                target = link.resolve()
                if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in trees):
                    folders.remove(link.name)
                else:
                    trees.append(target)
            yield from (Path(folder, name) for name in names)

    def has_location(self, location: str) -> bool:
        """Whether the folder that a table's metadata names is in this place."""
        return Path(re.sub(r"^file:(//)?(/(?=\w:))?", "", location)).is_dir()

    def name_of(self, path: Path) -> str:
        return path.resolve().name

    def on_disk(self, path: Path) -> Path:
        """Where the file can be opened."""
        return path


DISK = Disk()
