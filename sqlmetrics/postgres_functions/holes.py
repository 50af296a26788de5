"""Rendering a macro before its numbers and names are known. Each leaves a hole, @@name@@, for a call to fill in."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from sqlmetrics.errors import Error
from sqlmetrics.rendering.templates import Macros, Relation

_HOLE = re.compile(r"@@(\w+)@@")
_LIST = re.compile(r"@@([\w.]+):first@@([^@]*)@@\1:last@@")
_GIVEN = re.compile(r'"sm_given_(\w+)"')
_PURE = ("spell", "double", "text", "literal", "folded", "word", "has_number", "meant_number", "number_text")


def hole(name: str) -> str:
    return f"@@{name}@@"


def given(name: str) -> str:
    """What the first step calls the table or column of an argument."""
    return f"sm_given_{name}"


def relation(name: str, types: Mapping[str, str]) -> Relation:
    """The first step over a table. `types` has those of its columns that matter, by their argument."""
    table = Relation(given(name))
    table.types = {key: type_ for column, type_ in types.items() for key in (f'"{given(column)}"', hole(column))}
    return table


def _comparison(sign: str, compare: Callable[[float, float], bool]) -> Callable[[Number, object], bool]:
    def compared(self: Number, other: object) -> bool:
        if not isinstance(other, int | float):
            return NotImplemented  # type: ignore[no-any-return]
        outcome = compare(self.stand_in, other)
        self.conditions.append(f"{'' if outcome else 'NOT '}{self.sql} {sign} {other}")
        return outcome

    return compared


def _arithmetic(sign: str, compute: Callable[[float, float], float]) -> Callable[[Number, float], Number]:
    return lambda self, other: replace(self, sql=f"({self.sql} {sign} {other})", stand_in=compute(self.stand_in, other))


@numbers.Number.register
@dataclass(frozen=True, eq=False)
class Number:
    """A number that a macro may write, compute with and compare. It compares as its stand-in does."""

    sql: str
    stand_in: float
    conditions: list[str] = field(default_factory=list, repr=False)  # what the comparisons have found, as SQL

    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)
    __eq__ = _comparison("=", operator.eq)
    __add__, __sub__ = _arithmetic("+", operator.add), _arithmetic("-", operator.sub)
    __mul__, __mod__ = _arithmetic("*", operator.mul), _arithmetic("%", operator.mod)

    def __hash__(self) -> int:
        return hash(self.sql)

    def __str__(self) -> str:
        return self.sql

    def __index__(self) -> NoReturn:
        """Jinja's filters would take a TypeError for the number 0."""
        raise NotImplementedError(f"a macro needs the value of {self.sql}, which only a call knows")


@dataclass(frozen=True)
class Codes:
    """A list of values, such as `bad`. It is rendered as two, and a call repeats what stands between them."""

    name: str

    def listed(self) -> list[dict[str, Any]]:
        return [
            {
                "feature": None,
                "text": hole(f"{self.name}:{end}"),
                "number": Number(hole(f"{self.name}.numbers:{end}"), 0.5),
            }
            for end in ("first", "last")
        ]


def with_lists(text: str) -> str:
    """Each pair of Codes as one hole, @@name:separator@@."""
    text = _LIST.sub(r"@@\1:\2@@", text)
    if ":first@@" in text:
        raise NotImplementedError("a macro writes a code in a way that cannot be repeated for a longer list")
    return text


class HoleMacros(Macros):
    """PostgreSQL's macros, which also note what a rendering finds out about a function."""

    def __init__(self) -> None:
        super().__init__("postgres", {"sqlmetrics_header": False})
        self.checks: dict[str, str] = {}  # a condition on the arguments, and the message if it does not hold
        self.given: Mapping[str, Any] = {}  # the latest query's arguments, with their defaults worked out
        self.columns: list[str] = []  # its columns after the groups
        self.order: list[str] = []  # and its sort keys after the groups

    def __getattr__(self, name: str) -> Callable[..., Any]:
        macro = super().__getattr__(name)
        if own := getattr(type(self), f"_{name}", None):
            macro = functools.partial(own, self, macro)
        elif name.startswith("check_"):
            macro = functools.partial(self._checking, macro)
        elif name in _PURE:
            macro = functools.lru_cache(maxsize=None, typed=True)(macro)
        setattr(self, name, macro)
        return macro

    def _checking(self, check: Callable[..., str], /, *args: Any, **kwargs: Any) -> str:
        """A Number passes a check if it compares as its stand-in does. NaN passes none, and so draws the message."""
        number = next((value for value in args if isinstance(value, Number)), None)
        if number is None:
            return check(*args, **kwargs)
        number.conditions.clear()
        text = check(*args, **kwargs)
        condition = _HOLE.sub(r'"\1"', " AND ".join(number.conditions))
        if condition and condition not in self.checks:
            with contextlib.suppress(NotImplementedError):
                failing = replace(number, stand_in=math.nan)
                self.checks[condition] = refusal(check, *(failing if a is number else a for a in args), **kwargs)
        return text

    def _codes(self, macro: Callable[..., Any], values: Any) -> Any:
        if isinstance(values, Number):
            return [{"feature": None, "text": str(values), "number": values}]
        return values.listed() if isinstance(values, Codes) else macro(values)

    def _quote(self, macro: Callable[..., Any], name: str) -> Any:
        """A column whose name is a hole is read under its fixed name."""
        return macro(_HOLE.sub(given(r"\1"), name))

    def _called(self, macro: Callable[..., Any], expression: str, source: object = None) -> Any:
        """And a message gives it the user's."""
        return macro(_GIVEN.sub('"' + hole(r"\1") + '"', expression), source)

    def _score_feature(self, macro: Callable[..., Any], position: int) -> str:
        """So does a message about the score's stored bins."""
        return hole("score")

    def _query(self, macro: Callable[..., Any], function: str, given: Mapping[str, Any], **kwargs: Any) -> Any:
        self.given = given
        return macro(function, given, **kwargs)

    def _result(self, macro: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.columns = [*kwargs["columns"], *re.findall(r"\w+", kwargs.get("more", ""))]
        self.order = kwargs.get("order", [])
        return macro(*args, **kwargs)


def refusal(macro: Callable[..., object], /, *args: Any, **kwargs: Any) -> str:
    """The message with which a macro refuses these arguments."""
    try:
        macro(*args, **kwargs)
    except Error as error:
        return str(error)
    raise LookupError(f"the macro takes {args} and {kwargs}")
