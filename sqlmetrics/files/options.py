"""A file and the options that settle how it is read. Imports nothing heavy."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields

from sqlmetrics.errors import Error
from sqlmetrics.passwords import masked

_NAMED: dict[str | None, str] = {"\\t": "\t", "tab": "\t", "space": " "}
_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "totals": ("drop", "keep")}


@dataclass(frozen=True)
class File:
    """A path, glob, folder or URL, with options for what cannot be told from the file itself."""

    path: str | os.PathLike[str]
    _: KW_ONLY
    sheet: str | None = field(default=None, metadata={"help": "Name of the workbook's sheet to read."})
    encoding: str | None = field(
        default=None, metadata={"help": "Text encoding, such as gbk, cp1252 or utf-16 (default: UTF-8)."}
    )
    delimiter: str | None = field(default=None, metadata={"help": "Character between fields (default: as found)."})
    decimal: str | None = field(default=None, metadata={"help": "Decimal mark: '.' or ','."})
    date_order: str | None = field(default=None, metadata={"help": "How to read 01/02/03: dmy, mdy or ymd."})
    header_row: int | None = field(default=None, metadata={"help": "Row with the column names, from 1; 0 if none."})
    totals: str | None = field(default=None, metadata={"help": "What to do with rows labelled Total: drop or keep."})
    missing: Sequence[str] = field(default=(), metadata={"help": "Further text that marks a missing value."})
    text: Sequence[str] = field(default=(), metadata={"help": "Column to keep as text, whatever it looks like."})
    # A store's endpoint and keys. Without a help text it has no flag, which would show them in the list of processes.
    storage_options: Mapping[str, str] | None = field(default=None, repr=False, hash=False)

    def __repr__(self) -> str:
        options = "".join(f", {f.name}={getattr(self, f.name)!r}" for f in fields(self)[1:] if f.repr)
        return f"File(path={masked(repr(self.path), self.path)}{options})"

    def __post_init__(self) -> None:
        for name in ("missing", "text"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(map(str, values)))
        object.__setattr__(self, "delimiter", _NAMED.get(self.delimiter, self.delimiter))
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise Error(f"{name} must be {' or '.join(map(repr, choices))}, not {getattr(self, name)!r}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise Error(f"delimiter must be one character, not a quote or a line end; got {self.delimiter!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise Error(f"header_row counts from 1, or is 0 for none; got {self.header_row}.")
        if self.storage_options is not None:
            if not isinstance(self.storage_options, Mapping):
                raise Error('storage_options must be a dict, such as {"aws_region": "eu-west-1"}.')
            if self.storage_options and not url_of(self.path):
                raise Error(f"storage_options is for a URL such as s3://bucket/loans.parquet, not for {self.path}.")
            stated = {
                name.lower(): str(value).lower() if isinstance(value, bool) else str(value).strip()
                for name, value in self.storage_options.items()
                if value is not None
            }
            object.__setattr__(self, "storage_options", stated)


def url_of(path: str | os.PathLike[str]) -> str | None:
    """The URL, if it is one. A `Path` has lost one of its slashes."""
    found = re.match(r"([a-zA-Z][\w+]+)://?(.*)", os.fspath(path), re.DOTALL)
    return found and f"{found[1].lower()}://{found[2]}"


def spelled(option: str, value: str | int | list[str]) -> str:
    """An option as a message shows it: for Python, then for the command line."""
    word = value[0] if isinstance(value, list) else value
    python = repr(value).replace("'", '"') if not {"'", '"'} & set(str(word)) else repr(value)
    return f"sm.File(path, {option}={python}) or --{option.replace('_', '-')} {shlex.quote(str(word))}"
