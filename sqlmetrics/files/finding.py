"""The files that a path, glob or folder stands for."""

import os
from pathlib import Path

from sqlmetrics.errors import Error
from sqlmetrics.files.disk import DISK, UNCOMMITTED, Disk
from sqlmetrics.files.lakehouse import refuse_parts_of_tables
from sqlmetrics.files.suffixes import compression_of, format_of, is_companion, why_unreadable


def looks_like_file(text: str) -> bool:
    """Whether the text is a path, glob or folder rather than a table name such as `risk.loans` or `risk.sav`."""
    if os.path.exists(os.path.expanduser(text)):
        return True
    if format_of(Path(text)) and not text.lower().endswith((".sav", ".por", ".xport")):
        return True
    return not set(text) & set('"`') and bool(set(text) & set("/\\*"))


def data_files(root: Path) -> list[Path]:
    """Every file that could hold the source's rows."""
    return sorted(_search(root, DISK))


def files_to_read(root: Path, disk: Disk) -> list[Path]:
    """`data_files`, or an error if there are none, or if it is in doubt whether one of them belongs."""
    folders = _search(root, disk)
    if not (paths := sorted(folders)):
        raise Error(f"{root} holds no data files." if disk.is_dir(root) else f"No such file: {root}")
    refuse_parts_of_tables(paths, disk)
    for path in paths:
        if reason := why_unreadable(path):
            raise Error(f"{path} cannot be read: it is {reason}.{_or_choose(paths)}")
    has_known = any(map(format_of, paths))
    for path in paths:
        below = path.relative_to(folder).parts if (folder := folders[path]) else ()
        if any(part.startswith("_") and "=" not in part for part in below):
            raise Error(
                f"{root} holds {path}, which may be data or may be set aside by its underscore. "
                "Rename it, move it out, or choose the files with a pattern."
            )
        if folder and has_known and not format_of(path):
            raise Error(
                f"{root} holds {path}, whose name does not say whether it is data. "
                f"Give it the suffix of its format, or move it out.{_or_choose(paths)}"
            )
        if compression_of(path) and path.with_suffix("") in folders:
            raise Error(f"{root} holds both {path.stem} and {path.name}, so rows would count twice. Remove one.")
    return paths


def _or_choose(paths: list[Path]) -> str:
    known = next(filter(format_of, paths), None)
    return f" Or choose the other files with a pattern such as *{known.suffix}." if known else ""


def _search(root: Path, disk: Disk) -> dict[Path, Path | None]:
    """Each file, with the folder that brought it in unless it was named. An existing name is never a pattern."""

    def below(folder: Path) -> dict[Path, Path | None]:
        return {path: folder for path in disk.below(folder) if not is_companion(path)}

    if disk.is_file(root):
        return {root: None}
    if disk.is_dir(root):
        return below(root)
    found: dict[Path, Path | None] = {}
    for match in disk.matches(root):
        if UNCOMMITTED in match.parts and UNCOMMITTED not in root.parts:
            continue
        if disk.is_dir(match):
            found = below(match) | found
        elif not is_companion(match) or (match.suffix == root.suffix != "" and not match.name.startswith("~$")):
            found[match] = None
    return found
