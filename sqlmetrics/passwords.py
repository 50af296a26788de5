"""Keeps passwords out of messages, queries' headers and reports. Where a password's end is in doubt, more is hidden."""

import dataclasses
import os
import re
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

_MASK = "***"
_SHORTEST = 3  # hiding less than this wherever it occurs would garble a message, and so give it away
# A character other than the quote that ends a SQL string
_IN_STRING = r"(?> [^'] | (?<=['\\])' | '(?![\s,)]|$) )"
# One of a value without quotes, which ends at a space or at the quote around the whole text
_IN_WORD = r"""(?> \\'' | \\. | '' | '(?![\s,)]|$) | "(?![.,:)]*(?:\s|$)) | [^\s'"] )"""
# A quote inside may be doubled or follow a backslash. The first form is a quoted value within a SQL string,
# which an empty string is not
_QUOTED = r"""(?:
    ''(?!') (?![\s,)][^']*(?:'(?!')|$)) (?: [^'] | (?<=\\)'' | '{4} )*+ (?:'')?
    | ' (?: [^'] | '' | (?<=\\)' )*+ '?
    | " (?: [^"] | "" | (?<=\\)" )*+ "?
    | \{ (?: [^}] | \}\} )*+ \}?
)"""
_NAME = r"(?: password | passwd | passphrase | pwd )"
_USER = r"\w\w://?[^\s/:]*:"  # a path has lost one of its slashes
# Each has two groups: what comes before a secret, and the secret
_PLACES = [
    re.compile(pattern, re.VERBOSE | re.IGNORECASE | re.DOTALL)
    for pattern in [
        rf"\A ( (?:--[\w-]+=)? [\w+:]*? {_USER} ) (.+) (?=@)",  # the text is a URL
        r"\A ( (?!sql:) [\w.-]{2,}: ) (?![/\\]) (\S+) (?=@)",  # or one without its scheme
        rf"( {_USER} ) ({_IN_STRING}+) (?=@)",
        rf"( [?&] [\w.-]* (?:pass|pwd|secret|token|sig|key|credential) [\w.-]* = ) ((?: (?!&[\w.-]+=) {_IN_WORD} )+)",
        rf"( ;\s* {_NAME} \s*=\s* ) ( (?:{_QUOTED})? (?: {_IN_WORD} | \ (?![\w ]+=) )* )",  # ODBC needs no quotes
        rf"( (?<![?&]) {_NAME} \s*(?:=>|:=|=)\s* ) ( {_QUOTED} {_IN_WORD}* | {_IN_WORD}+ )",
        rf"""( {_NAME} (?: \s+ (?=') | ["']\s*:\s* ) ) ( {_QUOTED} )""",  # PASSWORD 'x', and JSON
    ]
]
# The other parts of a signed URL's query are no secrets that a driver could quote, but they say who signed it
_QUERY = re.compile(
    rf"""( \bhttps?://?[^\s?'"]*\? | \?(?=[^\s?'"]*\bsig(?:nature)?=) ) (?: (?![.,:)]+(?:\s|$)) {_IN_WORD} )+""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_OPTION = re.compile("pass|secret|token|key|sas")


def masked(text: str, *given: object) -> str:
    """The text without what looks like a password, nor any part of one that `given` holds, which a driver may quote."""
    secrets = {spell(secret) for secret in passwords_in(*given) for spell in (str, unquote, unquote_plus)}
    text = _without(text, secrets)
    for place in [*_PLACES, _QUERY]:
        text = place.sub(rf"\1{_MASK}", text)
    return _without(text, {part for secret in secrets for part in re.findall(r"[^\W_]+", secret)})


def passwords_in(*given: object) -> Iterator[str]:
    """Those in arguments such as a URL, a path, `File` or `sql`, or lists of them."""
    for value in given:
        if isinstance(value, str | os.PathLike):
            yield from (found[2] for place in _PLACES for found in place.finditer(str(value)))
        elif isinstance(value, list | tuple):
            yield from passwords_in(*value)
        elif dataclasses.is_dataclass(value):
            yield from passwords_in(*(getattr(value, field.name, None) for field in dataclasses.fields(value)))
            options = getattr(value, "storage_options", None) or {}
            yield from (option for name, option in options.items() if _SECRET_OPTION.search(name))


def _without(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", _MASK, text, flags=re.IGNORECASE)
    return text
