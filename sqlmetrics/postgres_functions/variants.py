"""A function's query in each variant of a call, and the checks that its arguments must pass."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlmetrics.declarations import Kind, Metric
from sqlmetrics.errors import Error
from sqlmetrics.postgres_functions.holes import Codes, HoleMacros, Number, given, hole, refusal, relation, with_lists
from sqlmetrics.postgres_functions.signatures import CUTOFFS, Parameter, parameters

# The words that a choice may be. The macro says which of them a function takes
CHOICES = {
    "higher_is": ["bad", "good"],
    "method": ["quantile", "width", "monotone"],
    "every": ["day", "week", "month", "quarter", "year"],
}
# Numbers for which a macro writes another query, or refuses, once they differ from their default
_BRANCHING = {"window", "min_share"}
# What has no effect on the bins of a stored binning
_FITTING = {"method", "min_share", "special"}
# An argument that acts only beside another one
_NEEDS = {"counts": "weight", "bad": "label", "good": "label", "time_zone": "every", "every": "period"}
# What only the first step knows of
_FIRST_STEP = {"source", "where", "reference_where", "bad", "good", "every", "time_zone", "categorical"}
# In place of help that tells of files and lists, which only Python takes
_ABOUT = {"source": "Give a table or a view.", "score": "Give the name of its column."}

# The types that a column may have in a variant. A listed one is among `categorical`
SCORE_TYPES = ["whole", "decimal", "float", "float32"]
GRADE_TYPES = ["float", "text"]
FEATURE_TYPES = ["float", "float32", "zoned", "duration", "text", "boolean"]
LISTED_TYPES = ["whole", "text", "boolean"]


@dataclass(frozen=True)
class Option:
    """One way in which a call may go. Its `word` is part of the variant's name."""

    word: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    when: str = ""  # SQL on the arguments. Without it, the option is the default, or the first step picks it by a type


@dataclass(frozen=True)
class Query:
    text: str
    columns: list[str]


class Function:
    """What the script needs of one function."""

    def __init__(self, metric: Metric, macros: HoleMacros) -> None:
        self.metric, self.parameters, self._macros = metric, parameters(metric), macros
        self.has_features = "features" in self.parameters
        self._required = [*metric.required, *(["features"] if self.has_features else [])]
        macros.checks = {}
        self._render(self._bare())
        # A default that the macro works out itself, such as a threshold
        self.defaults = {
            name: macros.given[name] if _is_number(found) and found.default is None else found.default
            for name, found in self.parameters.items()
        }
        # What the rows of several features are sorted by, ahead of the feature
        self.order = macros.order[: macros.order.index("sm_feature")] if self.has_features else []
        self.checks = dict(self._checks())
        self.choices = [options for found in self.parameters.values() if (options := self._options(found))]
        self.variants: dict[str, Query | Error] = dict(self._variants())
        self.checks |= macros.checks
        queries = [query for query in self.variants.values() if isinstance(query, Query)]
        self.columns = list(dict.fromkeys(column for query in queries for column in query.columns))

    def _value(self, parameter: Parameter) -> Any:
        """What the macro is given for an argument that the call has."""
        name = parameter.name
        if parameter.type == "regclass":
            return given(name)
        if _is_number(parameter):
            return Number(hole(name), 1000 if parameter.type == "integer" else 0.25)
        return {
            Kind.EXPRESSION: f'"{given(name)}"',
            Kind.VALUES: Codes(name),
            Kind.CODES: Codes(name),
            Kind.FLAG: True,
        }.get(parameter.kind, hole(name))

    def _bare(self, *names: str) -> Option:
        """A call with these arguments, and those that it must have."""
        listed = [name for name in self.parameters if name in [*self._required, *names]]
        label = {"label": self._value(self.parameters["label"])} if "label" in self.parameters else {}
        return Option(arguments=label | {name: self._value(self.parameters[name]) for name in listed})

    def _render(self, *options: Option) -> Query:
        arguments = {name: value for option in options for name, value in option.arguments.items()}
        types = {"label": "whole"} | {name: type_ for option in options for name, type_ in option.types.items()}
        for name in self.metric.tables:
            if arguments.get(name):
                arguments[name] = relation(name, types)
                arguments[name].columns = ["type", "expression"] if name == "binning" else None
        text = getattr(self._macros, self.metric.name)(**arguments)
        return Query(with_lists(text), self._macros.columns)

    def _checks(self) -> Iterator[tuple[str, str]]:
        """Conditions on the arguments, as SQL, each with the message for a call that fails it."""
        for name, parameter in self.parameters.items():
            about = _ABOUT.get(name, self.metric.argument(name).help)
            if name in self.metric.required and f"{name}_where" in self.parameters:
                message = f"{self.metric.name} needs {name}, or {name}_where to take it from the source. {about}"
                yield f"{_has(parameter)} OR {_has(self.parameters[f'{name}_where'])}", message
            elif name in self.metric.required:
                yield _has(parameter), f"{self.metric.name} needs {name}. {about}"
            elif self.defaults[name] is not None:
                yield f'"{name}" IS NOT NULL', f"{name} is NULL. Give a value, or leave it out."
            if name in CUTOFFS:
                yield f"\"{name}\" <> 'NaN'", f"{name} is NaN. Give a number."
            if name in CHOICES:
                words = ", ".join(f"'{word}'" for word in CHOICES[name])
                yield f'"{name}" IN ({words})', self._choice_refusal(name)
            if name in _NEEDS and _NEEDS[name] not in self._required:
                alone = Option(arguments={_NEEDS[name]: None, "at": 0} if "at" in self.parameters else {})
                message = refusal(self._render, self._bare(name), alone)
                yield f"{_has(self.parameters[_NEEDS[name]])} OR NOT {_has(parameter)}", message

    def _choice_refusal(self, name: str) -> str:
        """Without the word that only Python takes."""
        return refusal(self._render, self._bare(name, _NEEDS.get(name, name))).replace(", optimal", "")

    def _options(self, parameter: Parameter) -> list[Option]:
        """The ways in which an argument changes the query. If the query has only a hole for it, there is one."""
        name, value, default = parameter.name, self._value(parameter), self.defaults[parameter.name]
        present = Option(name, {name: value}, when=_has(parameter))
        if name in _FIRST_STEP or (name in ("special", "period") and self.has_features == (name == "period")):
            return []
        if name == "score":
            return [Option(f"score:{type_}", types={name: type_}) for type_ in SCORE_TYPES]
        if name == "grade":
            return [Option(), *(Option(f"grade:{type_}", {name: value}, {name: type_}) for type_ in GRADE_TYPES)]
        if name == "features":
            return [Option(f"features:{type_}", types={name: type_}) for type_ in FEATURE_TYPES] + [
                Option(f"categorical:{type_}", {"categorical": value}, {name: type_}) for type_ in LISTED_TYPES
            ]
        if name == "by" and self.has_features and "period" in self.parameters:  # the period is their last group
            present = Option(name, {name: value}, when=f"{present.when} OR {_has(self.parameters['period'])}")
        if name in self._required:
            return []
        if name in CHOICES:
            others = [word for word in CHOICES[name] if word != default]
            return [Option(), *(Option(f"{name}:{w}", {name: w}, when=f"\"{name}\" = '{w}'") for w in others)]
        if name in _BRANCHING or (name == "bins" and "grade" in self.parameters):
            return [Option(), Option(name, {name: value}, when=f'"{name}" <> {default}')]
        if _is_number(parameter) and default is not None:
            return [Option(arguments={name: value})]
        return [Option(arguments={name: False if parameter.kind is Kind.FLAG else None}), present]

    def _variants(self) -> Iterator[tuple[str, Query | Error]]:
        bare = self._bare()
        for options in itertools.product(*self.choices):
            words = sorted(option.word for option in options if option.word)
            named = {word.partition(":")[0] for word in words}
            if ("binning" in named and named & _FITTING) or any(_NEEDS.get(name, name) not in named for name in named):
                continue
            try:
                yield " ".join(words), self._render(bare, *options)
            except Error as error:
                yield " ".join(words), error

    def words(self) -> dict[str, str]:
        """The words that the arguments put in a variant's name, each with its condition."""
        unfitted = ' AND "binning" IS NULL' if "binning" in self.parameters else ""
        return {
            option.word: option.when + (unfitted if option.word.partition(":")[0] in _FITTING else "")
            for options in self.choices
            for option in options
            if option.when
        }


def _is_number(parameter: Parameter) -> bool:
    return parameter.type in ("integer", "double precision")


def _has(parameter: Parameter) -> str:
    """SQL for whether a call has an argument. An empty list or filter is none."""
    name = f'"{parameter.name}"'
    if parameter.type == "text[]":
        return f"coalesce(cardinality({name}), 0) > 0"
    if parameter.kind is Kind.FILTER:
        return f"coalesce({name}, '') <> ''"
    return name if parameter.kind is Kind.FLAG else f"{name} IS NOT NULL"
