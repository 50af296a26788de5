"""From the text cells of CSV files, JSON files or sheets to one typed table, parsed once where it is clean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import duckdb

from sqlmetrics.errors import Error
from sqlmetrics.files import cells
from sqlmetrics.files.carried import exact_values, likely_type
from sqlmetrics.files.column_types import Column, Plain, guess, survey, usual_decimal
from sqlmetrics.files.decoding import is_gzip
from sqlmetrics.files.options import File, spelled
from sqlmetrics.files.scan import Scan, Workspace, among, nothing, path_list, positions, quoted, reading

T = TypeVar("T")

_TOTALS = ("total", "totals", "grand total", "subtotal", "合计", "总计")
STATED_TOTAL = r"(?i)(grand |sub)?totals? .*: *[-$\d.,]+"  # as in "Total amount funded: 104950"


class Part(ABC):
    """One file's cells."""

    path: Path
    names: list[str]
    head: Sequence[Sequence[str]]  # the first rows below the header
    copy: Path | None = None  # a scratch file that DuckDB reads in place of `path`
    delimiter: str | None = None
    is_grid = True  # laid out for people, so it may have blank rows and totals

    @property
    def location(self) -> str:
        """The first arguments of a DuckDB reader, which by itself knows only a lower-case `.gz`."""
        path = self.copy or self.path
        return f"{path_list([path])}, hive_partitioning = false" + (", compression = 'gzip'" if is_gzip(path) else "")

    @abstractmethod
    def select(self, places: Sequence[int], doubles: Collection[int], *, verbatim: bool) -> tuple[str, list[str]]:
        """SQL for the rows, and for the text of these columns. A delimited file parses the `doubles` itself."""

    def tidy(self) -> None:  # noqa: B027
        """Make the `copy`, for a format where that can help."""


def with_tidying(parts: Sequence[Part], action: Callable[[], T]) -> T:
    """Run a query on the files as they are, or on tidied copies if DuckDB refuses them."""
    try:
        return action()
    except duckdb.InvalidInputException:
        for part in parts:
            part.tidy()
    try:
        return action()
    except duckdb.InvalidInputException as error:
        message = str(error)
        for part in parts:
            message = message.replace(str(part.copy), str(part.path))
        raise duckdb.InvalidInputException(message) from error


class TextTable:
    """SQL that reads scratch copies of the `originals` would not run later, so `name` is shown for it."""

    def __init__(
        self, parts: Sequence[Part], file: File, workspace: Workspace, name: str, originals: list[Path]
    ) -> None:
        self._parts, self._file, self._workspace, self._name, self._originals = parts, file, workspace, name, originals
        self.columns = list(filter(None, parts[0].names))
        for part in parts[1:]:
            known = {name.lower() for name in self.columns}
            self.columns += [name for name in part.names if name and name.lower() not in known]

    def read(
        self,
        columns: Sequence[str],
        *,
        categories: Collection[str] = (),
        carried: Collection[str] = (),
        verbatim: bool = False,
        like: Mapping[str, str] | None = None,
    ) -> Scan:
        # A column goes by `c` and its position until the last step, so that no header can clash with our names.
        names = self._cell_names(columns or self.columns[:1])
        with reading(self._file.path):
            if verbatim:
                return with_tidying(self._parts, lambda: self._verbatim(names))
            as_category, passed_on = self._cell_names(categories), self._cell_names(carried)
            return with_tidying(self._parts, lambda: self._typed(names, as_category, passed_on, like or {}))

    def _cell_names(self, columns: Collection[str]) -> dict[str, str]:
        return {f"c{at}": self.columns[at] for at in positions(columns, self.columns, self._file.path)}

    def _verbatim(self, names: dict[str, str]) -> Scan:
        query = _select(names, {}, self._cells(names, verbatim=True, drop_blank=True))
        return Scan(self._workspace.stage(query), self._shown(query), keeps_empty_text=False)

    def _typed(
        self, names: dict[str, str], as_category: Collection[str], carried: Collection[str], like: Mapping[str, str]
    ) -> Scan:
        file, first, as_text = self._file, self._parts[0], self._cell_names(self._file.text)
        decimal = file.decimal or usual_decimal(first.head, first.delimiter)
        plain, doubles = {}, set()
        for (cell, name), at in zip(names.items(), positions(names.values(), first.names, first.path), strict=True):
            sample = [row[at] for row in first.head if at < len(row)]
            if cell in as_text or like.get(name) in ("text", "written"):
                continue
            if cell in carried:
                if (type_ := likely_type(sample)) and (type_.type != "DOUBLE" or decimal != ","):
                    plain[cell] = type_
            elif type_ := guess(sample, decimal):
                plain[cell] = type_
                if at and type_.type == "DOUBLE" and not any(text and text.lower() in cells.MISSING for text in sample):
                    doubles.add(cell)
        try:
            table, rows, plain = self._stage(names, plain, doubles if first.delimiter and not file.missing else set())
        except duckdb.ConversionException:
            table, rows, plain = self._stage(names, plain, set())

        con, undecided = self._workspace.con, [cell for cell in names if cell not in plain]
        found = exact_values(con, table, [c for c in undecided if c in carried and c not in as_text], file, decimal)
        for cell, tallies in survey(con, table, [c for c in undecided if c not in carried], file).items():
            column = Column(names[cell], cell, tallies, file, decimal)
            found[cell] = column.text() if cell in as_text else column.typed(cell in as_category, like.get(names[cell]))
        values = {cell: value or nothing(like, names[cell]) for cell, value in found.items()}
        empty = {names[cell] for cell, value in found.items() if not value}
        query = _select(names, values, table)
        converts = any(value != cell for cell, value in values.items())
        values |= {cell: cells.bare(cell, type_.type) for cell, type_ in plain.items()}
        relation = self._workspace.stage(query) if converts else f"({query})"
        return Scan(relation, self._shown(_select(names, values, rows)), empty=empty, keeps_empty_text=False)

    def _stage(
        self, names: dict[str, str], plain: dict[str, Plain], doubles: set[str]
    ) -> tuple[str, str, dict[str, Plain]]:
        """Store the cells, with the plain columns cast. The same pass checks the guesses and looks for blank rows;
        it is repeated only if it finds something. Returns the table, the SQL of its cells and the right guesses."""
        drop_blank = False
        while True:
            cast = {cell: type_ for cell, type_ in plain.items() if cell not in doubles}
            casts = "".join(f", try_cast({cell} AS {type_.type}) AS {cell}_value" for cell, type_ in cast.items())
            values = {cell: f"{cell}_value" if cell in cast else f"nullif({cell}, 'nan')" for cell in plain}
            checks = {cell: type_.misfit(cell, f"{cell}_value") for cell, type_ in cast.items()}
            checks["total"] = "false" if self._file.totals else _is_total("first_cell")
            checks["blank"] = "false" if drop_blank else _all_blank(["first_cell", *names])
            flags = ", ".join(f"CASE WHEN {check} THEN '{name}' END" for name, check in checks.items())
            rows = self._cells(names, drop_blank=drop_blank, doubles=doubles)
            table = self._workspace.stage(
                f"SELECT {', '.join(f'{values.get(cell, cell)} AS {cell}' for cell in names)}, "
                f"CASE WHEN {' OR '.join(checks.values())} THEN concat_ws(' ', {flags}) END AS flags "
                f"FROM (SELECT *{casts} FROM {rows})"
            )
            found = self._workspace.con.execute(f"SELECT DISTINCT unnest(split(flags, ' ')) FROM {table}").fetchall()
            raised = {name for (name,) in found}
            if "total" in raised:
                raise Error(
                    f"{self._file.path} has a row labelled as a total, which would count as one more row of data. "
                    f"Leave it out with {spelled('totals', 'drop')}, or keep it with {spelled('totals', 'keep')}."
                )
            if not raised:
                return table, self._cells(names, drop_blank=drop_blank), plain
            drop_blank |= "blank" in raised
            plain = {cell: type_ for cell, type_ in plain.items() if cell not in raised}

    def _cells(
        self, names: dict[str, str], *, drop_blank: bool, verbatim: bool = False, doubles: Collection[str] = ()
    ) -> str:
        """SQL for the text of these columns in all the files, and of each row's `first_cell`."""
        selects = []
        for part in self._parts:
            wanted = positions(names.values(), part.names, part.path)
            named = [at for at, name in enumerate(part.names) if name] if part.is_grid else []
            parsed = {at for cell, at in zip(names, wanted, strict=True) if cell in doubles}
            source, texts = part.select(wanted + named, parsed, verbatim=verbatim)
            row = texts[len(wanted) :]
            items = [
                f"{cells.without_markers(text, self._file.missing)} AS {cell}"
                for cell, text in zip(names, texts, strict=False)
            ]
            # Where there is one column, an empty line is how a missing value is written.
            first_cell = f"CAST({row[0]} AS VARCHAR)" if len(row) > 1 else "'none'"
            filters = [f"NOT ({_all_blank(row)})"] if drop_blank and len(row) > 1 else []
            if self._file.totals == "drop":
                filters.append(f"NOT {_is_total(first_cell)}")
            where = f" WHERE {' AND '.join(filters)}" if filters else ""
            selects.append(f"SELECT {', '.join(items)}, {first_cell} AS first_cell FROM {source}{where}")
        return f"({' UNION ALL '.join(selects)})"

    def _shown(self, query: str) -> str:
        return f"({query})" if [part.copy or part.path for part in self._parts] == self._originals else self._name


def _is_total(text: str) -> str:
    is_label = among(f"rtrim(lower({text}), ': ')", _TOTALS)
    is_stated = f"CASE WHEN contains({text}, ':') THEN regexp_full_match({text}, '{STATED_TOTAL}') ELSE false END"
    return f"CASE WHEN {text} >= 'A' THEN {is_label} OR {is_stated} ELSE false END"


def _all_blank(texts: Sequence[str]) -> str:
    first = f"{texts[0]} IS NULL OR CAST({texts[0]} AS VARCHAR) < '!'"
    return f"CASE WHEN {first} THEN ltrim(concat({', '.join(texts)})) = '' ELSE false END"


def _select(names: dict[str, str], values: dict[str, str], rows: str) -> str:
    items = ", ".join(f"{values.get(cell, cell)} AS {quoted(name)}" for cell, name in names.items())
    return f"SELECT {items} FROM {rows}"
