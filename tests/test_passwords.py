"""No part of a password is in a message, a query's header or a report, whatever characters it holds."""

import random
import socket
import traceback
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest
from click.testing import CliRunner
from ways_in import need

import sqlmetrics as sm
from sqlmetrics.cli import cli
from sqlmetrics.passwords import masked

MARKS = [*"&;@/:?#%=\\'\" .,(){}*[$é\n", "' ", "',", '" ', "''", "\\'", "&a=", ";a=", " a=", "://"]
RNG = random.Random(1)
PASSWORDS = [f"Xq7{mark}Zk9" for mark in MARKS]
PASSWORDS += ["{}Xq7{}Zk9{}".format(*RNG.choices(MARKS, k=3)) for _ in range(300)]


def leaks(text):
    return "xq7" in text.lower() or "zk9" in text.lower()


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def escaped(password, marks):
    return "".join("\\" + mark if mark in marks else mark for mark in password)


# Each spells a password as its own reader needs it
SPELLINGS = {
    "url": lambda p: f"postgresql://me@corp:{p}@db:5432/risk",
    "encoded url": lambda p: f"https://me:{quote(p, safe='')}@files/a.csv",
    "url option": lambda p: f"s3://loans/a.parquet?s3_secret_access_key={quote(p, safe='')}&s3_region=eu",
    "libpq": lambda p: "host=db password=" + escaped(p, "\\' \n") + " user=me",
    "libpq in quotes": lambda p: "host=db password = '" + escaped(p, "\\'") + "' user=me",
    "odbc": lambda p: "Server=db;Pwd={" + p.replace("}", "}}") + "};Uid=me",
    "json": lambda p: '{"password": "' + escaped(p, '\\"') + '"}',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_password_is_masked_alone_and_in_sql(spelling):
    texts = [SPELLINGS[spelling](password) for password in PASSWORDS]
    texts += [f"SELECT * FROM scan({literal(text)}, 'loans')" for text in texts]
    assert [text for text in texts if leaks(masked(text))] == []


@pytest.mark.parametrize("form", ["PASSWORD {}", "password := {}", "password => {}", "pwd={}"])
def test_a_password_that_is_a_sql_string(form):
    assert [p for p in PASSWORDS if leaks(masked(f"scan(user 'me', {form.format(literal(p))})"))] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("scan('host=db password=a&b;c user=me', 't')", "scan('host=db password=*** user=me', 't')"),
        ("scan('mysql://me:a@b@db/x', 't') WHERE m = 'a@b'", "scan('mysql://me:***@db/x', 't') WHERE m = 'a@b'"),
        ("Server=db;Password=two words;User Id=me", "Server=db;Password=*** Id=me"),
        ("a.csv?token=abc&region=eu", "a.csv?token=***&region=eu"),
        ('no file "password=abc". Check it.', 'no file "password=***". Check it.'),
        ("FROM 'https://files:8080/a.csv' WHERE mail = 'a@b'", None),
        ("pwd = '' AND home = 'own'", "pwd = *** AND home = 'own'"),
        ("read https://files/a.csv?sig=a%2Fb&skoid=ann now", "read https://files/a.csv?*** now"),
        ("FROM 'https://files/a.csv?Expires=1&Signature=a' AS t", "FROM 'https://files/a.csv?***' AS t"),
        ("C:/loans/a@b.csv", None),
        ('column "password" is text; password_resets = 2', None),
    ],
)
def test_the_rest_is_kept(text, expected):
    assert masked(text) == masked(masked(text)) == (expected or text)


def told(call, *args, **kwargs):
    with pytest.raises(sm.Error) as raised:
        call(*args, **kwargs)
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("password", PASSWORDS[: len(MARKS)])
def test_no_message_holds_a_password(password, tmp_path):
    """The scheme is nobody's, so nothing connects."""
    url, rows = f"nodb://me:{password}@db/risk", {"x": [1, 2], "bad": [0, 1]}
    messages = [told(sm.auc, source, "x", "bad") for source in (url, Path(url), sm.File(url + ".csv"), [url])]
    messages.append(told(sm.auc, sm.sql(f"SELECT CAST({literal(url)} AS INT) AS x, 1 AS bad"), "x", "bad"))
    messages.append(told(sm.auc, sm.sql(f"SELECT 1 AS x {literal(url)}"), "x", "bad"))
    messages.append(told(sm.auc, rows, url, "bad"))
    messages.append(told(sm.report, url, "x", "bad", output=tmp_path / "r.xlsx"))
    for words in ([url], ["t", url], ["t", f"--database={url[7:]}"], ["t", "--format", url], ["t", "--output", url]):
        result = CliRunner().invoke(cli, ["auc", *words, "--score=x", "--label=bad"])
        assert result.exit_code == 2
        messages.append(result.output)
    messages.append(CliRunner().invoke(cli, [url]).output)
    assert [message for message in messages if leaks(message)] == []


def test_a_drivers_error_holds_no_part_of_a_password():
    need("psycopg")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"postgresql://me@127.0.0.1:{unanswered.getsockname()[1]}/db?password=Xq7&Zk9"
        message = told(sm.auc, "t", "x", "bad", con=url)
    assert ("cannot connect to PostgreSQL" in message, leaks(message)) == (True, False)


def with_password(padding):
    return sm.sql(f"SELECT range AS x, range % 2 AS bad, '{'x' * padding} password=Xq7&;Zk9' AS dsn FROM range(200)")


def test_a_header_is_masked_wherever_it_wraps():
    for padding in range(0, 120, 4):
        header, _, query = sm.render("auc", with_password(padding), "x", "bad").partition("\nWITH")
        assert ("***" in header, leaks(header), "Xq7&;Zk9" in query) == (True, False, True)


def test_a_report_is_masked(tmp_path):
    sm.report(with_password(9), "x", "bad", output=tmp_path / "r.xlsx")
    text = zipfile.ZipFile(tmp_path / "r.xlsx").read("xl/sharedStrings.xml").decode()
    assert ("password=***" in text, leaks(text)) == (True, False)
