"""Marking SQL where a name is expected."""

import datetime
from dataclasses import dataclass

from sqlmetrics.passwords import masked


@dataclass(frozen=True)
class Sql:
    """A piece of SQL, passed to the engine as written. Made by `sql`."""

    sql: str
    name: str

    def __repr__(self) -> str:
        return f"Sql(sql={masked(self.sql)!r}, name={masked(self.name)!r})"

    @property
    def reads(self) -> str:
        """Text that mentions every column that it needs."""
        return self.sql


def sql(expression: str, name: str | None = None) -> Sql:
    """Mark an expression where a column name is expected, or a query where a table is.

    `name` is what the result calls it; by default, the expression itself.

    >>> sm.auc(loans, score="champion", label=sm.sql("dpd >= 90"), by=sm.sql("year(month)", "year"))["year"].to_list()
    [2025]
    """
    return Sql(expression, name or expression)


def text_of(expression: str | Sql) -> str:
    return expression.sql if isinstance(expression, Sql) else expression


def day_text(day: datetime.date | str | None) -> str | None:
    """A date as macros take it."""
    return day.isoformat()[:10] if isinstance(day, datetime.date) else day
