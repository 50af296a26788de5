"""A file at a URL gives what the same file on disk gives. Every server here listens on this machine alone."""

import base64
import gzip
import html
import http.server
import io
import logging
import os
import re
import socket
import threading
import time
import traceback
import uuid
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import duckdb
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from test_lakehouse_tables import DELETED, ROWS, SUPERSEDED, delta
from ways_in import need

import sqlmetrics as sm
from sqlmetrics.cli import cli

KEY, SECRET, TOKEN = "AKIAXQ7DUMMY", "Zk9/dummy+Xq7", "Xq7sessionZk9"
SIGNED = "?sv=2024&skoid=Xq7signer&X-Amz-Signature=Zk9%2Fdummy"
BASIC = "Basic " + base64.b64encode(b"ann:Xq7@Zk9").decode()
TYPED = ROWS.with_columns(
    grade=pl.Series(list("cabbac"), dtype=pl.Enum(list("cba"))),
    seen=pl.lit(datetime(2024, 1, 31, 23, tzinfo=UTC)).dt.convert_time_zone("Asia/Tokyo"),
    term=timedelta(days=3),
    nothing=None,
)
BINNING = sm.woe(ROWS, "score", "bad", bins=[3.5])


@pytest.fixture(autouse=True)
def no_other_credentials(monkeypatch, tmp_path_factory):
    for name in filter(re.compile(r"(?i)(aws|azure|google)_|\w+_proxy").match, list(os.environ)):
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(home if name in ("HOME", "USERPROFILE") else home / name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="module")
def s3():
    """It notes the bytes of each answer, and refuses all other keys as S3 does, by quoting them."""
    need("obstore"), need("moto"), need("flask")
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    moto, sent, tokens = DomainDispatcherApplication(create_backend_app), [], []

    def serve(request, respond):
        signature = request.get("HTTP_AUTHORIZATION", "")
        if f"={KEY}/" not in signature or "private" in request["QUERY_STRING"] or "locked" in request["PATH_INFO"]:
            respond("403 Forbidden", [])
            quoted = f"{signature} {request.get('HTTP_X_AMZ_SECURITY_TOKEN')}"
            return [f"<Error><Code>InvalidAccessKeyId</Code><Message>{quoted}</Message></Error>".encode()]
        if "slow" in request["PATH_INFO"] and "HTTP_RANGE" in request:
            time.sleep(1.7)
        body = b"".join(moto(request, respond))
        sent.append(len(body)), tokens.append(request.get("HTTP_X_AMZ_SECURITY_TOKEN"))
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
    yield SimpleNamespace(
        endpoint=endpoint,
        sent=sent,
        tokens=tokens,
        keys=keys,
        options=keys | {"aws_endpoint_url": endpoint, "aws_region": "us-east-1"},
    )
    server.shutdown()


@pytest.fixture
def bucket(s3, tmp_path):
    """`bucket(name)` is that name in a bucket that has a copy of `tmp_path`."""
    client = need("boto3").client("s3", endpoint_url=s3.endpoint, region_name="us-east-1", **s3.keys)
    name, uploaded = f"b{uuid.uuid4().hex}", set()
    client.create_bucket(Bucket=name)

    def at(key, **options):
        for path in {*tmp_path.rglob("*")} - uploaded:
            marked = path.relative_to(tmp_path).as_posix() + "/" * path.is_dir()  # as a console marks a folder
            client.put_object(Bucket=name, Key=marked, Body=b"" if path.is_dir() else path.read_bytes())
            uploaded.add(path)
        s3.sent.clear(), s3.tokens.clear()
        return sm.File(f"s3://{name}/{key}", **{"storage_options": s3.options} | options)

    at.url, at.client, at.name = f"s3://{name}", client, name
    return at


@pytest.fixture(params=["options", "connection"])
def way(request, bucket, tmp_path):
    """`way(function, name, ...)` reads by `storage_options`, or by a connection that has its own file system."""
    if request.param == "options":
        return lambda function, key, *args, file={}, **more: function(bucket(key, **file), *args, **more)

    class Folder(need("fsspec").AbstractFileSystem):
        protocol, cachable = "s3", False

        def local(self, path):
            return tmp_path / self._strip_protocol(path).partition("/")[2]

        def ls(self, path, **_):
            return [self.info(f"{path}/{found.name}") for found in self.local(path).glob("*")]

        def info(self, path, **_):
            kind = "directory" if self.local(path).is_dir() else "file"
            return {"name": self._strip_protocol(path), "size": self.local(path).stat().st_size, "type": kind}

        def modified(self, path):
            return datetime.fromtimestamp(self.local(path).stat().st_mtime)

        def _open(self, path, *_, **__):
            return self.local(path).open("rb")

    con = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    con.register_filesystem(Folder())
    return lambda function, key, *args, file={}, **more: function(
        bucket(key, storage_options=None, **file), *args, con=con, **more
    )


@pytest.fixture
def web(tmp_path):
    """Serves `tmp_path`, to GET alone and only with the signature, as a presigned URL does."""
    state = SimpleNamespace(sent=[], ranges=True, cut=0)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        def do_GET(self):
            path = tmp_path / unquote(self.path.partition("?")[0][1:])
            if not self.path.endswith(SIGNED) and self.headers["Authorization"] != BASIC:
                return self.send_error(403)
            if not path.exists():
                return self.send_error(404)
            if state.ranges is None and self.headers["Range"]:
                return self.send_error(501)
            whole = body = path.read_bytes()
            part = state.ranges and re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")
            self.send_response(206 if part else 200)
            if part:
                start = int(part[1]) if part[1] else max(len(whole) - int(part[2]), 0)
                body = whole[start : int(part[2]) + 1 if part[1] and part[2] else None]
                self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(whole)}")
            self.send_header("Content-Type", "text/html" if body.startswith(b"<html") else "binary/octet-stream")
            self.send_header("Content-Length", str(len(body) + state.cut))
            self.end_headers()
            state.sent.append(len(body))
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.host = f"127.0.0.1:{server.server_port}"
        state.url = lambda name: f"http://{state.host}/{name}{SIGNED}"
        yield state
        server.shutdown()


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            writer = {"csv": "csv", "json": "ndjson", "arrow": "ipc", "xlsx": "excel"}.get(name.rpartition(".")[2])
            getattr(content, f"write_{writer or 'parquet'}")(folder / name)


def told(call, *args, **kwargs):
    with pytest.raises(sm.Error) as raised:
        call(*args, **kwargs)
    assert not leaks("".join(traceback.format_exception(raised.value, limit=0)))
    return str(raised.value)


def leaks(text):
    return bool(re.search("xq7|zk9", text, re.IGNORECASE))


def zipped(name, text):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return content.getvalue()


GERMAN = "Kredite März\r\n\r\nscore;bad;Größe\r\n1,5;0;a\r\n4,5;1;-\r\nTotal;1;\r\n".encode("cp1252")
FILES = {
    "loans.parquet": (TYPED, {}),
    "a b[1].parquet": (TYPED, {"missing": ["a b"], "text": ["bad"]}),
    "loans.arrow": (TYPED, {}),
    "loans.csv": (ROWS, {}),
    "loans.json": (ROWS, {}),
    "loans.xlsx": (ROWS, {"sheet": "Sheet1"}),
    "loans.csv.gz": (gzip.compress(ROWS.write_csv().encode()), {}),
    "loans.zip": (zipped("loans.csv", ROWS.write_csv()), {}),
    "März.csv": (GERMAN, {"encoding": "cp1252", "totals": "drop", "missing": "-"}),
}


def local(tmp_path, name):
    if name.endswith(".xlsx"):
        need("fastexcel"), need("xlsxwriter")
    save(tmp_path, {name: FILES[name][0]})
    return sm.apply_woe(sm.File(tmp_path / name, **FILES[name][1]), BINNING)


@pytest.mark.parametrize("name", FILES)
def test_a_file_in_a_bucket(name, way, tmp_path):
    expected = local(tmp_path, name)
    assert_frame_equal(way(sm.apply_woe, name, BINNING, file=FILES[name][1]), expected)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("ranges", [True, False, None], ids=["given", "ignored", "refused"])
def test_a_file_on_the_web(name, ranges, web, tmp_path):
    expected, web.ranges = local(tmp_path, name), ranges
    assert_frame_equal(sm.apply_woe(sm.File(web.url(name), **FILES[name][1]), BINNING), expected)


def test_types_that_polars_reads_in_its_own_way(way, tmp_path):
    arrow, parquet = need("pyarrow"), need("pyarrow.parquet").parquet
    ends = arrow.table({"score": [1.0, 2.0], "ends": [datetime(9999, 12, 31), datetime(2024, 1, 1)]})
    parquet.write_table(ends, tmp_path / "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    pl.DataFrame({"score": 1.0, "at": pl.Series([123], dtype=pl.Datetime("ns"))}).write_parquet(tmp_path / "ns.parquet")
    duckdb.sql("SELECT 1.0 AS score, uuid() AS id, '{}'::JSON AS notes").write_parquet(str(tmp_path / "ids.parquet"))
    for name in ("spark.parquet", "ns.parquet", "ids.parquet"):
        assert_frame_equal(way(sm.apply_woe, name, BINNING), sm.apply_woe(tmp_path / name, BINNING))


def test_an_enum_ranks_as_it_does_on_disk(way, tmp_path):
    save(tmp_path, {"a.parquet": TYPED})
    assert_frame_equal(way(sm.auc, "a.parquet", "grade", "bad"), sm.auc(TYPED, "grade", "bad"))


def test_a_slow_answer_is_waited_for(bucket, s3, tmp_path):
    save(tmp_path, {"fast.parquet": ROWS, "slow.parquet": ROWS})
    expected, requests = sm.auc(bucket("fast.parquet"), "score", "bad"), len(s3.sent)
    assert_frame_equal(sm.auc(bucket("slow.parquet"), "score", "bad"), expected)
    assert len(s3.sent) == requests


def test_options_of_the_connection_and_keys_from_a_file(bucket, s3, tmp_path):
    save(tmp_path, {"a.parquet": ROWS}), delta(tmp_path)
    more = {"aws_allow_http": True, "timeout": "60s", "max_retries": 1, "aws_access_key_id": f"{KEY}\n"}
    for name in ("a.parquet", "loans"):
        assert sm.auc(bucket(name, storage_options=s3.options | more | {"token": TOKEN}), "score", "bad")["n"][0] == 6
        assert set(s3.tokens) == {TOKEN}
    assert "Cannot read" in told(
        sm.auc, bucket("a.parquet", storage_options=s3.options | {"allow_http": False}), "a", "b"
    )


def test_a_user_and_password_in_a_url(web, tmp_path):
    expected = local(tmp_path, "loans.parquet")
    assert_frame_equal(sm.apply_woe(f"http://ann:Xq7%40Zk9@{web.host}/loans.parquet", BINNING), expected)
    assert "access was refused" in told(sm.apply_woe, f"http://ann:Xq7@{web.host}/loans.parquet", BINNING)


LAKE = {
    "y=0/loans.parquet/year=2023/home=own/0.parquet": ROWS.head(2),
    "y=0/loans.parquet/year=2024/home=Own/0.parquet": ROWS.tail(3).select(ROWS.columns[::-1]),
    "y=0/loans.parquet/year=2024/home=a%2Fb/0.parquet": ROWS.cast({"bad": pl.Int8}),
    "y=0/loans.parquet/year=2024/home=__HIVE_DEFAULT_PARTITION__/0.parquet": ROWS,
    "y=0/loans.parquet/_temporary/0.parquet": SUPERSEDED,
    "y=0/loans.parquet/.old/0.parquet": SUPERSEDED,
    "y=0/loans.parquet/_SUCCESS": b"",
    "y=0/loans.parquet/README.md": b"Loans",
    "y=0/loans.parquet2/0.parquet": SUPERSEDED,
    "text/jan.csv": ROWS,
    "text/2024/feb.zip": zipped("feb.csv", SUPERSEDED.write_csv()),
}


def test_folders_and_patterns(way, tmp_path):
    save(tmp_path, LAKE)
    inside = ["", "/", "/year=2024", "/*", "/**", "/**/*.parquet", "/year=202[4]/*/?.parquet", "/year=202?"]
    for name in [*(f"y=0/loans.parquet{end}" for end in inside), "text", "te*/*.csv"]:
        assert_frame_equal(way(sm.apply_woe, name, BINNING), sm.apply_woe(tmp_path / name, BINNING))
    by_year = way(sm.auc, "y=0/loans.parquet", "score", "bad", by="year")
    assert by_year.select("year", "n").rows() == [(2023, 2), (2024, 15)]


def test_parquet_files_without_a_suffix(way, tmp_path):
    save(tmp_path, {"athena/year=2023/0101_abc": ROWS.head(2), "athena/year=2024/0102_abc": ROWS})
    for result in (
        sm.auc(tmp_path / "athena", "score", "bad", by="year"),
        way(sm.auc, "athena", "score", "bad", by="year"),
    ):
        assert result.select("year", "n").rows() == [(2023, 2), (2024, 6)]


def test_the_sql_on_show_names_a_table_after_the_folder(bucket, tmp_path):
    save(tmp_path, {"loans/year=2024/part-0.parquet": ROWS})
    for key, name in [("loans", "loans"), ("loans/*/*.parquet", "loans"), ("*/*/*.parquet", bucket.name)]:
        assert f'FROM "{name}"' in sm.render("auc", bucket(key), "score", "bad")


FAULTS = {
    "Column 'score' is": {"t/a.parquet": ROWS, "t/b.parquet": ROWS.cast({"score": pl.String})},
    "several formats": {"t/a.parquet": ROWS, "t/b.csv": ROWS},
    "count twice": {"t/a.csv": ROWS, "t/a.csv.gz": FILES["loans.csv.gz"][0]},
    "underscore": {"t/a.parquet": ROWS, "t/_old/a.parquet": ROWS},
    "does not say": {"t/a.csv": ROWS, "t/b": b"1"},
    "is empty": {"t/a.csv": ROWS, "t/b.csv": b""},
    "no data files": {"t/README.md": b"Loans"},
    "Row 3 of": {"t/a.csv": b"score,bad\n1,0\n2,1,3\n"},
    "as UTF-8": {"t/a.csv": GERMAN},
    "an ORC file": {"t/a.orc": b"ORC"},
    "is a Hudi table": {"t/a.parquet": ROWS, "t/.hoodie/hoodie.properties": b"1"},
    "inside the Spark streaming": {"t/a.parquet": ROWS, "_spark_metadata/0": b"1"},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bucket_is_refused_in_the_words_of_a_folder(fault, way, bucket, tmp_path):
    save(tmp_path, FAULTS[fault])
    expected = told(sm.auc, tmp_path / "t", "score", "bad").replace(str(tmp_path), bucket.url)
    assert fault in expected
    assert told(way, sm.auc, "t", "score", "bad") == expected


def test_a_column_that_one_file_lacks(way, bucket, tmp_path):
    save(tmp_path, {"t/a.parquet": ROWS, "t/b.parquet": ROWS.drop("branch")})
    assert way(sm.auc, "t", "score", "bad")["n"].item() == 12
    assert f"{bucket.url}/t/b.parquet has no column 'branch'" in told(way, sm.auc, "t", "score", "bad", by="branch")


def test_only_the_columns_in_use_are_fetched_and_only_once(bucket, s3, web, tmp_path):
    rng = np.random.default_rng(1)
    wide = pl.DataFrame(rng.random((50_000, 20)), schema=[f"x{at}" for at in range(20)])
    save(tmp_path, {"wide.parquet": wide.with_columns(bad=pl.col("x0") > 0.8)})
    expected, column = sm.iv(tmp_path / "wide.parquet", ["x1", "x2"], "bad"), 8 * wide.height
    for source, server in [(bucket("wide.parquet"), s3), (web.url("wide.parquet"), web)]:
        assert_frame_equal(sm.iv(source, ["x1", "x2"], "bad"), expected)
        assert 1.5 * column < sum(server.sent) < 3.5 * column
        assert len(server.sent) < 15


def iceberg(bucket, s3):
    need("pyiceberg"), need("sqlalchemy")
    from pyarrow.fs import S3FileSystem
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.io.pyarrow import PyArrowFileIO

    files = S3FileSystem(access_key=KEY, secret_key=SECRET, endpoint_override=s3.endpoint, region="us-east-1")
    with pytest.MonkeyPatch.context() as patch:  # else it asks Amazon for the bucket's region
        patch.setattr(PyArrowFileIO, "_initialize_fs", lambda *_: files)
        catalog = SqlCatalog("lake", uri="sqlite:///:memory:", warehouse=bucket.url)
        catalog.create_namespace("risk")
        table = catalog.create_table("risk.loans", ROWS.to_arrow().schema, location=f"{bucket.url}/lake/loans")
        table.append(SUPERSEDED.to_arrow())
        table.overwrite(pl.concat([ROWS, DELETED]).to_arrow())
        table.delete("score = 99")
    return table.metadata_location.removeprefix(f"{bucket.url}/")


@pytest.mark.parametrize("form", ["Delta", "Iceberg"])
def test_a_table_is_read_by_its_log_alone(form, bucket, s3, tmp_path):
    also = iceberg(bucket, s3) if form == "Iceberg" else f"lake/{delta(tmp_path / 'lake').name}/"
    for name in ("lake/loans", also):
        assert_frame_equal(sm.auc(bucket(name), "score", "bad", by="branch"), sm.auc(ROWS, "score", "bad", by="branch"))
    keys = [found["Key"] for found in bucket.client.list_objects_v2(Bucket=bucket.name)["Contents"]]
    for name in [next(key for key in keys if key.endswith(".parquet")), "lake/loans/**/*.parquet", "lake", ""]:
        assert f"inside the {form} table {bucket.url}/lake/loans," in told(sm.auc, bucket(name), "score", "bad")


@pytest.mark.parametrize("folder", ["loan book #1 ü%20", "plain"])
def test_a_delta_table_whose_keys_have_spaces(folder, bucket, tmp_path):
    table = delta(tmp_path)
    (table / "branch=a%20b").rename(table / "branch=a b")  # as Spark names it
    for log in table.glob("_delta_log/*.json"):
        log.write_text(log.read_text().replace("a%2520b", "a%20b"))
    expected = sm.apply_woe(table, BINNING)
    table.rename(tmp_path / folder)
    assert_frame_equal(sm.apply_woe(bucket(folder), BINNING), expected)


def test_a_copy_of_an_iceberg_table_does_not_read_the_original(bucket, s3, tmp_path):
    from test_lakehouse_tables import iceberg

    iceberg(tmp_path)
    assert f"was written at {tmp_path.as_uri()}/loans" in told(sm.auc, bucket("loans"), "score", "bad")


@pytest.mark.parametrize("place", ["variables", "profile"])
def test_the_command_takes_every_table_with_the_usual_credentials(place, bucket, s3, tmp_path, monkeypatch):
    card = sm.scorecard(pl.concat([ROWS] * 20), "bad", "score", bins=[3.5])
    save(tmp_path, {"a.parquet": ROWS, "b.csv": ROWS.tail(4), "binning.csv": BINNING, "card.parquet": card})
    delta(tmp_path), bucket("")
    if place == "variables":
        for name, value in s3.options.items():
            monkeypatch.setenv(name.upper(), value)
    else:
        settings = s3.keys | {"endpoint_url": s3.endpoint, "region": "us-east-1"}
        Path(os.environ["AWS_CONFIG_FILE"]).write_text("\n".join(["[profile risk]", *map("=".join, settings.items())]))
        monkeypatch.setenv("AWS_PROFILE", "risk")
    for words in [
        "psi @/a.parquet @/b.csv --binning @/binning.csv",
        "apply-scorecard @/b.csv --scorecard @/card.parquet",
        "auc @/loans --score score --label bad",
    ]:
        here, there = (
            CliRunner().invoke(cli, [*(word.replace("@", top) for word in words.split()), "--format=json"])
            for top in (str(tmp_path), bucket.url)
        )
        assert (there.exit_code, there.output) == (0, here.output)


def test_a_failure_says_why_and_shows_no_key(bucket, s3, web, tmp_path):
    save(tmp_path, {"a.parquet": ROWS, "a.csv": ROWS, "bad.parquet": b"score,bad\n", "in.csv": b"<html>Sign in"})
    (tmp_path / "empty.csv").touch()
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        wrong = s3.options | {"aws_access_key_id": "AKIAZK9WRONG", "aws_session_token": TOKEN}
        failures = [
            (bucket("b.parquet"), f"No such file: {bucket.url}/b.parquet"),
            (bucket("b/*.csv"), f"No such file: {bucket.url}/b/*.csv"),
            (sm.File("s3://absent/a.csv", storage_options=s3.options), "s3://absent/a.csv: there is no such bucket"),
            (sm.File(f"s3://{KEY}:{SECRET}@risk/a.csv", storage_options=s3.options), "may not hold a key"),
            (bucket("a.parquet", storage_options=wrong), "a.parquet: access was refused (403 InvalidAccessKeyId)"),
            (bucket("a.csv", storage_options=s3.options | {"aws_endpoint_url": closed}), "cannot be reached"),
            (bucket("a.csv", storage_options=s3.options | {"secret": SECRET}), "'S3'. storage_options takes"),
            (bucket("a.csv", storage_options=s3.options | {"aws_endpoint_url": closed[7:]}), "Start it with https://"),
            (bucket("a.csv", storage_options=s3.options | {"max_retries": "few"}), "must be a number"),
            (bucket("empty.csv"), "empty.csv is empty"),
            (bucket("locked.csv"), "access was refused"),
            (bucket("bad.parquet"), f"Cannot read {bucket.url}/bad.parquet as a Parquet file"),
            (bucket("../a.csv"), ".."),
            (bucket(f"a.csv{SIGNED}"), "Give those as sm.File(url, storage_options=...)"),
            (web.url("b.csv"), "b.csv?*** there is no such file"),
            (web.url("bad.parquet"), "bad.parquet?*** as a Parquet file"),
            (web.url("a.parquet") + "0", "access was refused (403)"),
            (web.url("in.csv"), "is a web page"),
            (f"{closed}/a.csv{SIGNED}", "cannot be reached"),
            (sm.File(web.url("a.csv"), storage_options=s3.options), "Leave it out"),
            ("nodb://files/a.csv", "starts with s3://"),
        ]
        messages = [(told(sm.auc, source, "score", "bad"), expected) for source, expected in failures]
    assert [message for message, expected in messages if expected not in message] == []
    web.cut = 5
    assert "broke off 5 bytes before the end" in told(sm.auc, web.url("a.csv"), "score", "bad")
    assert "storage_options is for a URL" in told(sm.File, "a.csv", storage_options=s3.options)


def test_a_file_is_read_where_its_folder_may_not_be_listed(bucket, tmp_path):
    save(tmp_path, {"private/a.parquet": ROWS})
    assert sm.auc(bucket("private/a.parquet"), "score", "bad")["n"].item() == 6
    assert "access was refused" in told(sm.auc, bucket("private"), "score", "bad")


@pytest.mark.parametrize("suffix", ["xlsx", "html"])
def test_no_query_report_or_repr_shows_a_key(suffix, bucket, s3, web, loans, tmp_path):
    need("xlsxwriter" if suffix == "xlsx" else "altair")
    rows = loans.head(300).select(score="champion", bad=pl.col("dpd") >= 90)
    save(tmp_path, {"a.parquet": rows, "b.csv": rows, "binning.csv": BINNING})
    source = bucket("a.parquet", storage_options=s3.options | {"aws_session_token": TOKEN})
    reference = sm.File(web.url("b.csv"), decimal=".")
    path = sm.report(source, "score", "bad", reference=reference, output=tmp_path / f"r.{suffix}")
    report = zipfile.ZipFile(path).read("xl/sharedStrings.xml") if suffix == "xlsx" else path.read_bytes()
    query = sm.render("psi", source, reference, binning=web.url("binning.csv"))
    assert f"{bucket.url}/a.parquet" in report.decode()
    assert "b.csv?***" in html.unescape(report.decode())
    shown = [report.decode(), query, *map(repr, [source, reference, sm.sql(f"FROM '{reference.path}'")])]
    assert list(filter(leaks, shown)) == []


def test_an_output_at_a_url_is_refused_before_the_source_is_read(web):
    source, output = web.url("absent.csv"), web.url("out.xlsx").partition("?")[0]
    need("xlsxwriter")
    assert "an output is a file on this machine" in told(sm.report, source, "score", "bad", output=output)
    for command in ("auc", "report"):
        result = CliRunner().invoke(cli, [command, source, "--score=score", "--label=bad", "--output", output])
        assert (result.exit_code, f'cannot write "{output}"' in " ".join(result.output.split())) == (2, True)
