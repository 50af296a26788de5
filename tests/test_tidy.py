"""The rule that removes blank lines from a query leaves users' text alone."""

import random

import duckdb
import pytest
from reads import PORTABLE

from sqlmetrics.rendering.templates import macros

DIALECTS = ["duckdb", *PORTABLE]
GAP = " \n\n  \n"
# Text that every engine reads alike, and after which the rule goes on
PLAIN = [
    f"'a{GAP}b'",
    f"'it''s{GAP}b'",
    f"'a\\\\' || '{GAP}'",
    f"'\\d -- /* \" $$ # //{GAP}'",
    f'"it\'s{GAP}b"',
    f'"a""{GAP}"',
    f"`it's{GAP}b`",
    "-- it's  \n1",
    f"-- it's\r'{GAP}'",
    f"/* it's{GAP}*/",
    f'/** "{GAP}**/',
]
NESTED = [f"/* /* a */ it's{GAP}*/", f"/* a */* 2 /*/* b */{GAP}*/", f"/* */* '{GAP}' */ */"]
DOLLARS = [f"$$it's{GAP}$$", f"$€$ $$ {GAP}'$€$"]
STANDARD = ["'a\\'", '"a\\"', f"'''{GAP}'"]
ESCAPED = [f"'it\\'s{GAP}'", f"'\\\\\\'{GAP}'"]
POSTGRES = [*STANDARD, *NESTED, *DOLLARS, f"E'it\\'s{GAP}'", f"e'a''b\\'{GAP}'", f"1 // 2 # length('{GAP}')"]
OWN = {
    "duckdb": POSTGRES,
    "postgres": POSTGRES,
    "trino": STANDARD,
    "clickhouse": [*ESCAPED, *NESTED, *DOLLARS, f"`a\\`{GAP}`", f'"a\\"{GAP}"', "# it's\n1", "// it's\n1"],
    "spark": [*ESCAPED, *NESTED, f'"a\\"{GAP}"', "r'a\\'", "`a\\`", "-- a\\\n\n1", "-- a\\\nit's\n1"],
    "bigquery": [*ESCAPED, f"'''it's{GAP}'''", f'r"""a"{GAP}"""', f"r'\\'{GAP}'", f"`a\\`{GAP}`", "# it's\n1"],
    "snowflake": [*ESCAPED, *DOLLARS, f"'''{GAP}'", '"a\\"', "// it's\n1"],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_blank_lines_go_from_around_quotes_and_comments(dialect):
    pieces = PLAIN + [piece for piece in ESCAPED if piece in OWN[dialect]]
    assert macros(dialect).tidy(GAP + f",{GAP}    ".join(pieces)) == ",\n    ".join(pieces)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_users_text_is_kept_in_any_order(dialect):
    generator = random.Random(1)
    for _ in range(300):
        pieces = generator.choices(PLAIN + OWN[dialect] * 2, k=4)
        tidied = macros(dialect).tidy(f"SELECT{GAP}" + f",{GAP}".join(pieces))
        assert tidied.startswith("SELECT\n")
        rest = tidied
        for piece in pieces:
            assert piece in rest, tidied
            rest = rest.split(piece, 1)[1]


def test_the_engine_reads_the_same_values_and_names():
    sql = f"SELECT{GAP}'a{GAP}' AS \"it's{GAP}\", /* it's */{GAP}E'\\'{GAP}' AS b, $x$'{GAP}$x$ AS c"
    before, after = duckdb.sql(sql), duckdb.sql(macros("duckdb").tidy(sql))
    assert (after.columns, after.fetchall()) == (before.columns, before.fetchall())
    assert macros("duckdb").tidy(sql) != sql
