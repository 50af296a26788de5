"""The file readers: every way of saving a table gives the same values, or a message with a remedy that works."""

import gzip
import json
import random
import subprocess
import sys
import zipfile
from datetime import date, datetime

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pytest

from sqlmetrics.errors import Error
from sqlmetrics.files.finding import looks_like_file
from sqlmetrics.files.options import File
from sqlmetrics.files.reader import open_file


class Desk:
    """A workspace, with helpers that write a file and read it back."""

    def __init__(self, folder):
        self.con, self.folder, self.stages = duckdb.connect(), folder, 0

    def stage(self, query):
        self.stages += 1
        self.con.execute(f"CREATE TEMP TABLE staged_{self.stages} AS {query}")
        return f"staged_{self.stages}"

    def scratch(self):
        (self.folder / ".scratch").mkdir(exist_ok=True)
        return self.folder / ".scratch"

    def write(self, content, name="data.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def workbook(self, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(self.folder / "book.xlsx")
        return self.folder / "book.xlsx"

    def read(self, path, columns=None, *, categories=(), verbatim=False, like=None, **options):
        """The columns as lists, after checking that the SQL on show gives the same."""
        opened = open_file(File(path, **options), self)
        scan = opened.read(columns or opened.columns, categories=categories, verbatim=verbatim, like=like)
        cursor = self.con.execute(f"FROM {scan.relation}")
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
        if not scan.sql.startswith('"'):
            with duckdb.connect() as other:
                assert other.execute(f"FROM {scan.sql}").fetchall() == rows
        return {name: [row[at] for row in rows] for at, name in enumerate(names)}

    def column(self, cells, delimiter=",", **options):
        text = f"id{delimiter}x\n" + "".join(f'{at}{delimiter}"{cell}"\n' for at, cell in enumerate(cells))
        return self.read(self.write(text), ["x"], **options)["x"]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


CLEAN = "score,grade,bad\n0.5,A,1\n,B,0\n2.25,,0\n"
VALUES = {"score": [0.5, None, 2.25], "grade": ["A", "B", None], "bad": [1, 0, 0]}
LAYOUTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "crlf then lf": CLEAN.replace("\n", "\r\n", 2),
    "lf then crlf": CLEAN.replace("0\n", "0\r\n"),
    "no final line end": CLEAN.strip(),
    "blank lines": "\n\n" + CLEAN.replace("1\n", "1\n\n  \n") + "\n",
    "bare separators": CLEAN.replace("1\n", "1\n,,\n") + ", ,\n",
    "title": "Loans\n\n" + CLEAN,
    "padded title": "Loans,,\n,,\n" + CLEAN,
    "title of two lines": '"Loans\n2024"\r\n' + CLEAN.replace("\n", "\r\n"),
    "export details": "Exported,2024-01-31\nBy,Risk\n" + CLEAN,
    "group names": ",X1,Y\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "single spaces": CLEAN.replace(",", " ") + "\n",
    "lined up": '  score grade  bad\n    0.5     A    1\n     NA     B    0 \n   2.25    ""    0\n',
    "lined up evenly": 'score  grade bad\n0.5 A  1\n NA B 0\n2.25 ""  0\n',
    "a comma in the title": "Loans, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in the rows": CLEAN.replace("0\n", "0,\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_read_as_the_clean_file(desk, layout):
    assert desk.read(desk.write(LAYOUTS[layout])) == VALUES


@pytest.mark.parametrize(
    "name", ["it's [1]*.csv", "贷款.CSV", "a.tsv", "a.data", "a", "a.csv.gz", "A.CSV.GZ", "bad=7/a.csv"]
)
def test_file_names(desk, name):
    desk.write("score\n9\n", "it's 1x.csv")
    content = gzip.compress(CLEAN.encode()) if name.lower().endswith(".gz") else CLEAN
    assert desk.read(desk.write(content, name)) == VALUES


def test_column_names_stay_text(desk):
    path = desk.write('"a""b",收入,c0,first_cell,it\'s\n1,2,3%,4,x\n')
    assert desk.read(path) == {'a"b': [1], "收入": [2], "c0": [3], "first_cell": [4], "it's": ["x"]}


def test_an_unnamed_index_is_not_a_title(desk):
    assert desk.read(desk.write(",x\n0,1.5\n")) == {"column_1": [0], "x": [1.5]}


JAN_31 = [date(2024, 1, 31), date(2024, 2, 1), None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "n/a", "NULL", "#N/A", "", " na ", "NaN", "."], [1] + [None] * 8),
        (["1.5", "NaN", "None", "-inf"], [1.5, None, None, float("-inf")]),
        (["83.70%", "0.07 %", "0", "n/a"], [83.70, 0.07, 0.0, None]),
        (["1,234", "12,34,567", "5"], [1234, 1234567, 5]),
        (["$1,234.50", "($2.25)", "-$3", "$-4", "5-", "\u22126"], [1234.5, -2.25, -3.0, -4.0, -5.0, -6.0]),
        (["1.234,5", "1\xa0234,5", "7"], [1234.5, 1234.5, 7.0]),
        (["1200 EUR", "1'300 EUR"], [1200, 1300]),
        (["1e3", "+2"], [1000.0, 2.0]),
        (["9007199254740993", "-9223372036854775808"], [9007199254740993, -9223372036854775808]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["120", "007"], ["120", "007"]),
        (["120", "007", "A1"], ["120", "007", "A1"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["NA", "None", "EU", "n/a", "NULL", " EU "], ["NA", "None", "EU", None, None, "EU"]),
        (["36 months", "2024-01", "1_000"], ["36 months", "2024-01", "1_000"]),
        (["NA", ""], [None, None]),
        (["2024-01-31", "2024-02-01", "NA"], JAN_31),
        (["2024/1/31", "2024年2月1日", "NA"], JAN_31),
        (["31/01/2024", "01.02.2024", ""], JAN_31),
        (["1/31/24", "2/1/24", ""], JAN_31),
        (["31 Jan 2024", "February 1, 2024", ""], JAN_31),
        (["31JAN2024", "Feb-2024", ""], JAN_31),
        (["1/31/2024 3:04 PM", "2/1/2024"], [datetime(2024, 1, 31, 15, 4), datetime(2024, 2, 1)]),
        (["2024-01-31T23:00:00.5+08:00"], [datetime(2024, 1, 31, 23, 0, 0, 500000)]),
    ],
)
def test_spellings(desk, cells, expected):
    assert repr(desk.column(cells)) == repr(expected)


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2.5", [1.0, 2.5]),
        ("1", "n/a", [1, None]),
        ("1", "007", ["1", "007"]),
        ("1.5", "NA", [1.5, None]),
        ("1.5", "nan", [1.5, None]),
        ("1.5", "1,234.5", [1.5, 1234.5]),
        ("", "3", [None, 3]),
        ("2024-01-31", "2024-01-31 10:00", [datetime(2024, 1, 31), datetime(2024, 1, 31, 10)]),
    ],
)
def test_the_last_row_counts_as_much_as_the_first(desk, early, late, expected):
    values = desk.column([early] * 100_001 + [late])
    assert repr([values[0], values[-1]]) == repr(expected)


@pytest.mark.parametrize(
    ("cells", "message", "option", "expected"),
    [
        (["1,234", "5"], "'1,234'.*--decimal ,", {"decimal": ","}, [1.234, 5]),
        (["1.234", "5"], "'1.234'.*--decimal [.]", {"decimal": "."}, [1.234, 5]),
        (["1.234", "5"], 'decimal=","', {"decimal": ","}, [1234, 5]),
        (["01/02/2024"], "--date-order dmy", {"date_order": "dmy"}, [date(2024, 2, 1)]),
        (["01/02/2024"], "--date-order mdy", {"date_order": "mdy"}, [date(2024, 1, 2)]),
        (["01/02/03"], "order of day and month", {"date_order": "ymd"}, [date(2001, 2, 3)]),
        (["1", "2", "refused"], "'x'.*'refused'.*--missing refused", {"missing": ["Refused"]}, [1, 2, None]),
        (["1", "2", "3+"], "--text x", {"text": "X"}, ["1", "2", "3+"]),
        (["1", "2", "3+"], "mostly numbers", {"categories": ["x"]}, ["1", "2", "3+"]),
        (["no"] * 20 + list(range(11)), "'no'", {"missing": "no"}, [None] * 20 + list(range(11))),
        (["2024-01-31", "2024-02-01", "2024-02-30"], "mostly dates", {"missing": "2024-02-30"}, JAN_31),
        (["1.5", "2,5"], "both", {"text": "x"}, ["1.5", "2,5"]),
        (["45%", "0.45"], "mixes units", {"text": "x"}, ["45%", "0.45"]),
    ],
)
def test_an_ambiguous_column_names_an_option_that_works(desk, cells, message, option, expected):
    with pytest.raises(Error, match=message):
        desk.column(cells, ";")
    assert desk.column(cells, ";", **option) == expected


def test_other_columns_show_the_decimal_mark(desk):
    assert desk.read(desk.write("a;b\n1.234;0,5\n")) == {"a": [1234], "b": [0.5]}


def test_an_option_that_the_values_contradict_is_an_error(desk):
    with pytest.raises(Error, match=r"'0\.5', which does not fit decimal"):
        desk.column(["0.5"], decimal=",")


def test_unused_columns_raise_nothing(desk):
    path = desk.write("a,b,b,when\n1,2,3,01/02/2024\n")
    assert desk.read(path, ["A"]) == {"a": [1]}
    with pytest.raises(Error, match="2 columns named 'b'"):
        desk.read(path, ["b"])


def test_a_row_is_blank_only_if_all_its_columns_are(desk):
    assert desk.read(desk.write("a,b,c\n1,2,3\n,,4\n,,\n"), ["b"]) == {"b": [2, None]}


def test_an_empty_line_in_a_single_column_is_a_missing_value(desk):
    assert desk.read(desk.write("a\n1\n\n2\n")) == {"a": [1, None, 2]}


def test_a_totals_row(desk):
    path = desk.write("branch,n\nEast,1\nWest,2\nTotal,3\n")
    with pytest.raises(Error, match="--totals drop"):
        desk.read(path, ["n"])
    assert desk.read(path, ["n"], totals="drop") == {"n": [1, 2]}
    assert desk.read(path, ["n"], totals="keep") == {"n": [1, 2, 3]}


def test_header_row_and_delimiter(desk):
    assert desk.read(desk.write("A^B\n2023^2024\n1^2\n"), header_row=2, delimiter="^") == {"2023": [1], "2024": [2]}


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
@pytest.mark.parametrize("lead", [0, 5000])
@pytest.mark.parametrize(
    ("name", "top", "row"), [("a.csv", "id,city\n", "1,{}\n"), ("a.jsonl", "", '{{"city": "{}"}}\n')]
)
def test_encodings(desk, encoding, lead, name, top, row):
    path = desk.write((top + row.format("x") * lead + row.format("北京")).encode(encoding), name)
    with pytest.raises(Error, match="--encoding"):
        desk.read(path)
    assert desk.read(path, encoding=encoding)["city"] == ["x"] * lead + ["北京"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "\n \n", "is empty"),
        ("a.csv", "1,2\n3,4\n", "no header"),
        ("a.csv", "a,b\n1,2\n3\n", "Row 3 .* 1 fields"),
        ("a.csv", "a,b\n1,2\n3,4,5\n", "Row 3 .* 3 fields"),
        ("a.csv", 'a,b\n1,"x\n2,y\n', "quote"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
        ("a.parquet", "not Parquet at all", "Cannot read"),
        ("a.xlsx", "not a workbook", "as a workbook"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "Cannot read"),
        ("a.jsonl", '{"a": 1}\n[2]\n', "Cannot read"),
        ("a.json", "[]", "no rows"),
        ("a.json", '{"data": [{"a": 1}]}', "no rows"),
        ("a.zip", "x", "Cannot read"),
        ("a.arrow", "not Arrow at all", "Cannot read"),
        ("a.dta", "x", "as a Stata file"),
        ("a.sas7bdat", "x", "as a SAS file"),
    ],
)
def test_bad_files(desk, name, content, message):
    with pytest.raises(Error, match=message):
        desk.read(desk.write(content, name))


def test_bad_paths_and_options(desk):
    with pytest.raises(Error, match="No such file"):
        desk.read(desk.folder / "*.csv")
    with pytest.raises(Error, match="no data files"):
        desk.read(desk.folder)
    with pytest.raises(Error, match="unknown encoding"):
        desk.read(desk.write(CLEAN), encoding="klingon")
    desk.write("{}", "a.json")
    with pytest.raises(Error, match="several formats"):
        desk.read(desk.folder)
    with pytest.raises(Error, match="date_order must be"):
        File("a.csv", date_order="day")


@pytest.mark.parametrize("pattern", ["", "*.csv", "*"])
def test_several_text_files_are_matched_by_column_name(desk, pattern):
    desk.write("a,b\n1,x\n", "1.csv")
    desk.write("Title\nB;A;c\ny;2,5;0\n", "2.csv")
    desk.write("", "_SUCCESS")
    assert desk.read(desk.folder / pattern, ["a", "b"]) == {"a": [1, 2.5], "b": ["x", "y"]}
    with pytest.raises(Error, match=r"1\.csv has no column 'c'"):
        desk.read(desk.folder / pattern, ["c"])


def test_parquet_partitions(desk):
    one = desk.write(pl.DataFrame({" x ": [1]}), "loans/branch=007/a.parquet")
    desk.write(pl.DataFrame({" x ": [2.5]}), "loans/branch=120/a.parquet")
    assert desk.read(desk.folder / "loans") == {"x": [1, 2.5], "branch": ["007", "120"]}
    assert desk.read(one) == {"x": [1]}


@pytest.mark.parametrize("other", [{"x": ["1"]}, {"x": [True]}, {"x": pl.Series([1], dtype=pl.Float32)}, {}])
def test_parquet_files_that_disagree(desk, other):
    desk.write(pl.DataFrame({"y": [1], "x": [1]}), "a.parquet")
    desk.write(pl.DataFrame({"y": [2], **other}), "b.parquet")
    assert desk.read(desk.folder, ["y"])["y"] == [1, 2]
    with pytest.raises(Error, match=r"'x'.*b\.parquet|b\.parquet.*'x'"):
        desk.read(desk.folder, ["x"])


@pytest.mark.parametrize("pattern", ["", "*/*.parquet"])
def test_only_the_sources_own_folders_are_partitions(desk, pattern):
    for name, x in [("n=A%20b", 1), ("n=NULL", 2)]:
        desk.write(pl.DataFrame({"x": [x]}), f"x=9/run=3/loans/{name}/a.parquet")
    assert desk.read(desk.folder / "x=9/run=3/loans" / pattern) == {"x": [1, 2], "n": ["A b", None]}
    assert desk.read(desk.folder) == {"x": [1, 2], "n": ["A b", None], "run": [3, 3]}


def test_arrow_stata_and_zip(desk):
    pl.DataFrame(VALUES).write_ipc(desk.folder / "a.feather")
    pd.DataFrame(VALUES).fillna({"grade": ""}).to_stata(desk.folder / "a.dta", write_index=False)
    with zipfile.ZipFile(desk.folder / "a.zip", "w") as archive:
        archive.writestr("export/loans.csv", CLEAN)
        archive.writestr("__MACOSX/export/._loans.csv", "?")
    assert [desk.read(desk.folder / name) for name in ("a.feather", "a.dta", "a.zip")] == [VALUES] * 3
    with zipfile.ZipFile(desk.folder / "a.zip", "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(Error, match=r"2 files.*more\.csv"):
        desk.read(desk.folder / "a.zip")


@pytest.mark.parametrize("text", ["1,2.5\n3,4\n", "1 2.5\n3 4\n", " 1  2.5\r\n 3 4\n"])
def test_a_file_without_a_header(desk, text):
    path = desk.write(text)
    with pytest.raises(Error, match="--header-row 0"):
        desk.read(path)
    assert desk.read(path, header_row=0) == {"column_1": [1, 3], "column_2": [2.5, 4]}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("loan status\nCharged Off\n", {"loan status": "Charged Off"}),
        ("term\n36 months\n", {"term": "36 months"}),
        ("a;b\n1,5;2,5\n", {"a": 1.5, "b": 2.5}),
        ("a\tb\n1\tx, y, z\n", {"a": 1, "b": "x, y, z"}),
        ("a b,c d\n1 x,2 y\n", {"a b": "1 x", "c d": "2 y"}),
        ('a b\n"x, y" 1\n', {"a": "x, y", "b": 1}),
    ],
)
def test_marks_inside_values_do_not_split(desk, text, first):
    assert {name: values[0] for name, values in desk.read(desk.write(text)).items()} == first


@pytest.mark.parametrize(
    ("cells", "like", "expected"),
    [
        (["10", "1.50"], "text", ["10", "1.50"]),
        (["10", "05"], "number", [10, 5]),
        (["NA", ""], "text", ["NA", None]),
        (["10.0", "-9.0"], "text", [10, -9]),
    ],
)
def test_a_column_is_read_as_it_is_in_another_table(desk, cells, like, expected):
    assert desk.column(cells, like={"x": like}) == expected


def test_parquet_takes_missing_and_text(desk):
    path = desk.write(pl.DataFrame({"x": [1, -999], "y": [1, 2]}), "a.parquet")
    assert desk.read(path, missing=["-999"], text=["y"]) == {"x": [1, None], "y": ["1", "2"]}


ROWS = [{"score": 0.5, "grade": "A", "bad": 1}, {"score": "NA", "grade": "B", "bad": 0}, {"score": 2.25, "bad": 0}]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("text", [json.dumps(ROWS, indent=1), "\r\n\r\n".join(map(json.dumps, ROWS))])
def test_json(desk, start, text):
    assert desk.read(desk.write(start + text, "a.json")) == VALUES


def test_a_json_key_may_first_appear_late(desk):
    path = desk.write('{"a": 1}\n' * 30_000 + '{"a": 1, "b/c": 2}\n', "a.jsonl")
    assert desk.read(path)["b/c"][-2:] == [None, 2]


def test_decimal_leaves_real_numbers_alone(desk):
    for path in (desk.write('[{"x": 1.234}, {"x": "2,5"}]', "a.json"), desk.workbook(a=[["x"], [1.234], ["2,5"]])):
        assert desk.read(path, decimal=",") == {"x": [1.234, 2.5]}


def test_excel(desk):
    rows = [
        [],
        ["Loans"],
        ["score", "zip", "opened", "bad", "n"],
        [0.123456789012345, "007", date(2024, 1, 31), True, 1],
        [],
        ["n/a", 120, date(2024, 2, 1), False, "2"],
        [1e-12, None, "#N/A", False, 3],
    ]
    expected = {
        "score": [0.123456789012345, None, 1e-12],
        "zip": ["007", "120", None],
        "opened": JAN_31,
        "bad": [True, False, False],
        "n": [1, 2, 3],
    }
    path = desk.workbook(Empty=[], Loans=rows)
    assert repr(desk.read(path)) == repr(expected)
    assert desk.read(path, header_row=3) == expected


def test_choosing_a_sheet(desk):
    path = desk.workbook(Train=[["x"], [1]], Test=[["x"], [2]], Empty=[])
    with pytest.raises(Error, match=r"Train, Test\..*--sheet Train"):
        desk.read(path)
    with pytest.raises(Error, match="Its sheets are: Train, Test"):
        desk.read(path, sheet="Valid")
    with pytest.raises(Error, match="is empty"):
        desk.read(path, sheet="Empty")
    assert desk.read(path, sheet="test") == {"x": [2]}


def test_excel_without_the_extra(desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(Error, match=r"pip install .*\[excel\]"):
        desk.read(desk.workbook(a=[["x"], [1]]))


@pytest.mark.parametrize("first_line_end", ["\n", "\r\n"])
def test_verbatim_csv(desk, first_line_end):
    cells = ["NA", "007", " a ", '""', "", "'=1+1", "''-x", "'a", '"b\r\nc"']
    path = desk.write(f"bin,value{first_line_end}" + "".join(f"1,{cell}\n" for cell in cells))
    assert desk.read(path, verbatim=True)["value"] == ["NA", "007", " a ", "", None, "=1+1", "'-x", "'a", "b\r\nc"]


def test_doubles_survive_to_the_last_bit(desk):
    draw = random.Random(0)
    edges = [draw.random() * 10.0 ** draw.randint(-20, 20) for _ in range(300)]
    for path in (
        desk.write("x\n" + "\n".join(map(repr, edges))),
        desk.write(json.dumps([{"x": edge} for edge in edges]), "a.json"),
    ):
        assert desk.read(path)["x"] == edges
        assert list(map(float, desk.read(path, verbatim=True)["x"])) == edges


def test_a_clean_file_is_parsed_once(desk):
    desk.read(desk.write(CLEAN + "NA,C,1\n"))
    assert desk.stages == 1


def test_looks_like_file(tmp_path):
    assert all(map(looks_like_file, ["a.CSV", "a.jsonl.gz", "loans/*", "no/such/folder", str(tmp_path)]))
    assert not any(map(looks_like_file, ["risk.loans", "loans", '"a/b".loans']))


def test_options_import_nothing_heavy():
    code = "import sys, sqlmetrics.files.options; print({'duckdb', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "column", "rows", "first"),
    [
        ("taiwan_title_row.csv", "LIMIT_BAL", 30_000, 230_000),
        ("hmeq.sas7bdat", "LOAN", 5960, 1100),
        ("german_spaces.data", "AMOUNT", 1000, 1169),
        ("lending_club_as_exported.csv", "revol_util", 3000, 83.7),
    ],
)
def test_public_files_need_no_options(desk, public_data, name, column, rows, first):
    values = desk.read(public_data / name)[column]
    assert (len(values), values[0]) == (rows, first)


def test_rows_keep_their_order(desk):
    rows = range(300_000)
    path = desk.write("id,x\n" + "".join(f"{at},{at % 7}%\n" for at in rows))
    assert desk.read(path, missing=list("abcdefghij"))["id"] == list(rows)
