"""Runs the dbt macros in queries/ with plain Jinja."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import jinja2

from sqlmetrics.errors import Error
from sqlmetrics.passwords import masked

_PACKAGED = Path(__file__).parents[1] / "queries" / "macros"
MACROS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "queries" / "macros"
PREFIX = "sqlmetrics: "
_REMEMBERED = ("engine", "type_named")  # macros that are called often, with the same few arguments
_DICT_METHODS = frozenset(dir(dict))


class Relation(str):
    """SQL for a FROM clause, with what is known of its table.

    `types`, `orders` and `zones` cover the columns that a call uses, by name and by the SQL that the macro is given.
    """

    given: str | None = None  # a connection's table as the user named it, without the SQL that opens it
    columns: Sequence[str] | None = None  # every column's name, in order
    types: Mapping[str, str] = {}  # the engine's own name for each type
    orders: Mapping[str, Sequence[str]] = {}  # the values of an Enum or an ordered Categorical
    zones: Mapping[str, str] = {}  # a timestamp's own time zone
    copied: Sequence[str] = ()  # columns that it also has under their names in upper case
    keeps_empty_text: bool = True  # apart from a missing value
    volatile: bool = False  # two reads could give different rows
    rows: Sequence[Mapping[str, str | None]] | None = None  # a stored table's cells, as text

    def __repr__(self) -> str:
        return f"Relation({str(self)!r}, {vars(self)})"


class _Return(Exception):
    """Carries the value of dbt's `return()` out of a macro."""


def _return(value: object) -> NoReturn:
    raise _Return(value)


def _refuse(message: str) -> NoReturn:
    raise Error(message.removeprefix(PREFIX))


class Source(NamedTuple):
    text: str
    file: str
    line: int


@functools.cache
def macro_sources() -> dict[str, Source]:
    """Each macro's text and place, by name."""
    pattern = re.compile(r"^\{% macro (\w+)\(.*?^\{%-? endmacro %\}", re.DOTALL | re.MULTILINE)
    sources: dict[str, Source] = {}
    for path in sorted(MACROS.rglob("*.sql")):
        text, file = path.read_text(encoding="utf-8"), path.relative_to(MACROS).as_posix()
        for found in pattern.finditer(text):
            if found[1] in sources:
                raise Error(f"the macro {found[1]} is in {sources[found[1]].file} and in {file}. Rename one.")
            sources[found[1]] = Source(found[0], file, text.count("\n", 0, found.start()) + 1)
    return sources


class _Context(jinja2.runtime.Context):
    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Nothing that a macro calls takes Jinja's context, and asking is a quarter of a render."""
        kwargs.pop("_loop_vars", None)
        return function(*args, **kwargs)


class _Environment(jinja2.Environment):
    context_class = _Context

    def getattr(self, obj: Any, attribute: str) -> Any:
        """As Jinja's, but a dict's key is found without an exception."""
        if type(obj) is dict and attribute in obj and attribute not in _DICT_METHODS:
            return obj[attribute]
        return super().getattr(obj, attribute)


def environment() -> jinja2.Environment:
    return _Environment(
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
        optimized=False,
    )


@functools.cache
def _compiled(source: Source) -> CodeType:
    return environment().compile("\n" * (source.line - 1) + source.text, filename=str(MACROS / source.file))


class Macros:
    """The `sqlmetrics` namespace that macros see. A macro is compiled when it is first used."""

    def __init__(self, dialect: str, variables: Mapping[str, object]) -> None:
        self._dialect, self._environment = dialect, environment()
        self._environment.globals.update(
            {
                "sqlmetrics": self,
                "target": SimpleNamespace(type=dialect),
                "adapter": SimpleNamespace(dispatch=self._dispatch),
                "exceptions": SimpleNamespace(raise_compiler_error=_refuse),
                "modules": SimpleNamespace(re=re),
                "without_passwords": masked,
                "return": _return,
                "var": variables.get,
            }
        )

    def _dispatch(self, name: str, macro_namespace: str) -> Any:
        own = f"{self._dialect}__{name}"
        return getattr(self, own if own in macro_sources() else f"default__{name}")

    def _template(self, source: Source) -> jinja2.Template:
        return jinja2.Template.from_code(self._environment, _compiled(source), self._environment.make_globals(None))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in macro_sources():
            raise AttributeError(name)
        macro = getattr(self._template(macro_sources()[name]).module, name)

        def call(*args: object, **kwargs: object) -> Any:
            try:
                return macro(*args, **kwargs)
            except _Return as returned:
                return returned.args[0]

        call.parameters = macro.arguments  # type: ignore[attr-defined]
        setattr(self, name, functools.cache(call) if name in _REMEMBERED else call)
        return getattr(self, name)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Rendering:
    """A macro with its arguments, which are plain values and so are told apart by their text."""

    macro: Callable[..., str]
    arguments: Mapping[str, Any] = field(compare=False)
    shown: str


@functools.lru_cache(maxsize=16)
def _rendered(rendering: _Rendering) -> str:
    return rendering.macro(**rendering.arguments)


def rendered_once(macro: Callable[..., str], arguments: Mapping[str, Any]) -> str:
    """A macro's text, which is kept for the next few calls with the same arguments."""
    return _rendered(_Rendering(macro, arguments, repr(arguments)))


@functools.lru_cache(maxsize=32)
def macros(dialect: str, portable: bool = False, thresholds: tuple[tuple[str, float], ...] = ()) -> Macros:
    """The macros for a dialect. With `portable`, DuckDB takes the plans that other engines do."""
    found = Macros(dialect, {"sqlmetrics_portable": portable, "sqlmetrics_thresholds": dict(thresholds)})
    found.engine()
    return found
