"""The clients that reach a URL: for a bucket, for a web server, and a DuckDB that has its own means.

Polars neither lists a bucket nor hands over a file's bytes. So obstore does that, which wraps the Rust library that
Polars uses and takes the same options. Every failure leaves as an `OSError` that holds no part of the server's answer
but its code, since that answer may quote a key.
"""

import contextlib
import functools
import glob
import os
import re
import shutil
import urllib.error
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import duckdb
import polars as pl

from sqlmetrics.errors import Error, needs_extra
from sqlmetrics.files.converted import Lazy, Original
from sqlmetrics.files.scan import literal, quoted

WEB = ("http", "https")
_BUCKETS = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss")
_EXACT_POLARS = (2, 2)  # as the cloud extra requires: an older one may misread INT96 timestamps
_SILENCE = 30  # seconds after which a server counts as gone
_POLARS_NUMBERS = re.compile(r"max_retries|(retry|rate)_\w+|file_cache_ttl")  # options that the Rust library lacks
# Those of its HTTP client, which obstore takes apart from the rest
_FOR_HTTP = re.compile(r"(?:aws_|azure_|google_)?((?:allow|http[12]|pool|proxy)_\w+|\w*?timeout|user_agent)")
_STATUS = re.compile(r"(?:status code:?|HTTP(?: Error| code)?|status) \(?([345]\d\d)\b")
_CODE = re.compile(r"<Code>(\w+)</Code>")
_UNREACHABLE = re.compile(r"error sending request|urlopen error|Could not (establish|connect|resolve)|timed out", re.I)


def store_for(url: str, options: Mapping[str, str] | None, con: duckdb.DuckDBPyConnection) -> "Store":
    scheme = urlsplit(url).scheme
    if not options and _has_own_means(con, url, scheme):
        return Connection(url, con)
    if scheme in WEB:
        if options:
            raise Error(f"storage_options is for s3://, gs:// and az://, not for {url}. Leave it out.")
        return Web(url)
    if scheme in _BUCKETS:
        return Bucket(url, options or {})
    raise Error(
        f"{url} cannot be read. A file's URL starts with s3://, gs://, az:// or https://. "
        "Give a database's URL as con= or --database."
    )


def _has_own_means(con: duckdb.DuckDBPyConnection, url: str, scheme: str) -> bool:
    """Whether the user has given DuckDB a secret, a key or a file system for this URL."""
    query = """SELECT 1 FROM duckdb_secrets() WHERE (type = 'http') = $web
            AND (len(scope) = 0 AND $web OR list_bool_or(list_transform(scope, lambda start: $url ^@ start)))
        UNION ALL SELECT 1 FROM duckdb_settings() WHERE name = 's3_access_key_id' AND value != '' AND $url ^@ 's3'"""
    return scheme in con.list_filesystems() or bool(con.execute(query, {"url": url, "web": scheme in WEB}).fetchall())


@contextlib.contextmanager
def reaching() -> Iterator[None]:
    """Around a request."""
    try:
        yield
    except (Error, MemoryError, KeyboardInterrupt, SystemExit, duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except BaseException as error:  # these libraries' errors share no base, and each has its own for a Rust panic
        text = re.sub(r"Traceback .*\n(?:\s.*\n)*", "", str(error))  # DuckDB quotes that of a Python file system
        status, code = (found[1] if (found := pattern.search(text)) else "" for pattern in (_STATUS, _CODE))
        answer = f"{status} {code}".strip()
        if isinstance(error, FileNotFoundError) or (status == "404" and code in ("", "NoSuchKey", "BlobNotFound")):
            raise FileNotFoundError("there is no such file.") from None
        if code in ("NoSuchBucket", "ContainerNotFound"):
            raise OSError("there is no such bucket.") from None
        if isinstance(error, PermissionError) or status in ("401", "403"):
            raise PermissionError(
                f"access was refused ({answer or 403}). Check the keys or the signature, and what they allow."
            ) from None
        if "InvalidUri" in text:
            raise OSError("the endpoint is not a URL. Start it with https:// or http://.") from None
        cause = f"the server answered {answer}" if status else text.strip().partition("\n")[0].partition("<?xml")[0]
        if not status and _UNREACHABLE.search(text):
            cause = f"the server cannot be reached. Check the address or the endpoint: {cause}"
        if "is not valid for store" in text:
            cause = f"{cause.rstrip('. ')}. storage_options takes Polars' names, such as aws_access_key_id"
        raise OSError(f"{cause.rstrip('. ')}.") from None


class Store:
    """A key is what follows the bucket or host in a URL."""

    workers = 8  # how many requests may be made at once
    has_folders = True

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.origin, self.host = f"{parts.scheme}://{parts.netloc}", parts.netloc
        self.key = url[len(self.origin) :].strip("/")
        self._web_url = url if parts.scheme in WEB else None
        if self._web_url:
            self.key, self.has_folders = unquote(parts.path).rstrip("/").rpartition("/")[2] or "index", False

    def url(self, key: str) -> str:
        return self._web_url or f"{self.origin}/{key}"

    def has(self, key: str) -> bool:
        """Whether it is a file."""
        raise NotImplementedError

    def keys(self, folder: str) -> Iterator[str]:
        """Those of the files in a folder and its subfolders."""
        raise NotImplementedError

    def download(self, key: str, path: Path) -> None:
        raise NotImplementedError

    def parquet(self, key: str) -> Original:
        """A Parquet file whose columns can be fetched apart."""
        raise NotImplementedError

    def gives_parts(self) -> bool:
        return True


class Bucket(Store):
    def __init__(self, url: str, options: Mapping[str, str]) -> None:
        super().__init__(url)
        # Polars gives up on a store that keeps taking over a second to answer, and has no option for that
        os.environ.setdefault("POLARS_HTTP_STALL_TIMEOUT_MS", str(_SILENCE * 1000))
        self.options: dict[str, Any] = dict(options)
        for name in filter(_POLARS_NUMBERS.fullmatch, options):
            if not re.fullmatch(r"\d+(\.\d+)?", options[name]):
                raise Error(f"{name} in storage_options must be a number.")
            self.options[name] = (int if options[name].isdigit() else float)(options[name])
        with needs_extra("cloud"):
            from obstore.store import from_url
        http = {found[1]: value for name, value in options.items() if (found := _FOR_HTTP.fullmatch(name))}
        with reaching():
            self._client: Any = from_url(  # type: ignore[call-overload]
                self.origin,
                config={name: value for name, value in self.with_credentials.items() if not _FOR_HTTP.fullmatch(name)},
                client_options={"allow_http": True, "timeout": "1day", "read_timeout": f"{_SILENCE}s"} | http,
                retry_config={"max_retries": self.options.get("max_retries", 2), "retry_timeout": timedelta(minutes=1)},
            )

    @functools.cached_property
    def with_credentials(self) -> dict[str, str]:
        """The options, with the credentials that Polars finds. It does the same to hand them to deltalake."""
        from polars.io.cloud.credential_provider._builder import _init_credential_provider_builder
        from polars.io.cloud.credential_provider._providers import _get_credentials_from_provider_expiry_aware

        builder = _init_credential_provider_builder("auto", self.url(""), self.options or None, "scan_parquet")
        provider = builder and builder.build_credential_provider()
        found = (provider and _get_credentials_from_provider_expiry_aware(provider)) or {}
        used = ("aws_profile", "profile", "token") if self.origin.startswith("gs:") else ("aws_profile", "profile")
        return found | {
            name: value for name, value in self.options.items() if isinstance(value, str) and name not in used
        }

    def has(self, key: str) -> bool:
        """A folder may be marked by an empty object of its name."""
        return bool(self._client.head(key)["size"]) or not any(self.keys(key))

    def keys(self, folder: str) -> Iterator[str]:
        for page in self._client.list(folder, chunk_size=1000):
            yield from (found["path"] for found in page if found["size"] or "." in found["path"].rpartition("/")[2])

    def download(self, key: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(self._client.get(key))

    def parquet(self, key: str) -> Original:
        return _Scanned(self.url(key), functools.partial(self.download, key), storage_options=self.options or None)


class Web(Store):
    """One file. It is asked for with GET alone, since a presigned URL allows nothing else."""

    def __init__(self, url: str) -> None:
        import urllib.request  # which takes long enough to be felt by a command on a local file

        super().__init__(url)
        parts, passwords = urlsplit(url), urllib.request.HTTPPasswordMgrWithPriorAuth()
        self._has_user = parts.username is not None
        self._bare = quote(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), safe="%/:?#[]@!$&'()*+,;=")
        if self._has_user:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            passwords.add_password(None, self._bare, user, password, is_authenticated=True)
        self._opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords))

    def _get(self, headers: dict[str, str]) -> Any:
        answer = self._opener.open(urllib.request.Request(self._bare, headers=headers), timeout=_SILENCE)
        if answer.headers.get_content_type() == "text/html":
            answer.close()
            raise Error(f"{self.url('')} is a web page, perhaps one to sign in. Give the address of the file itself.")
        return answer

    def has(self, key: str) -> bool:
        return True  # or reading it says why not

    def gives_parts(self) -> bool:
        """Polars asks for a file's last bytes, which not every server of ranges gives, and it sends no password."""
        if self._has_user or tuple(map(int, pl.__version__.split(".")[:2])) < _EXACT_POLARS:
            return False
        with contextlib.suppress(urllib.error.HTTPError, ConnectionError), self._get({"Range": "bytes=-1"}) as answer:
            return bool(re.match(r"bytes (\d+)-\1/", answer.headers.get("Content-Range", "")))
        return False

    def download(self, key: str, path: Path) -> None:
        with self._get({}) as answer, path.open("wb") as file:
            shutil.copyfileobj(answer, file)
            if answer.length:
                raise OSError(f"the server broke off {answer.length:,} bytes before the end")

    def parquet(self, key: str) -> Original:
        return _Scanned(self._bare, functools.partial(self.download, key), credential_provider=None)


class Connection(Store):
    """DuckDB shows no secret's value, so it has to do the reading."""

    workers = 1

    def __init__(self, url: str, con: duckdb.DuckDBPyConnection) -> None:
        super().__init__(url)
        self._con = con

    def _name(self, key: str) -> str:
        return literal(self._web_url or glob.escape(self.url(key)))

    def has(self, key: str) -> bool:
        query = f"SELECT 1 FROM read_blob({self._name(key)}) WHERE size > 0"
        try:
            return not self.has_folders or bool(self._con.execute(query).fetchall())
        except duckdb.InterruptException:
            raise
        except duckdb.Error:  # each file system has its own words for a folder, and the listing finds any other fault
            return False

    def keys(self, folder: str) -> Iterator[str]:
        if "?" in folder:  # DuckDB would take the rest for settings
            return
        pattern = glob.escape(self.url(folder).rstrip("/")) + "/**"
        for (url,) in self._con.execute("SELECT file FROM glob(?)", [pattern]).fetchall():
            if not url.endswith("/"):
                yield url.removeprefix(self.url(""))

    def download(self, key: str, path: Path) -> None:
        found = self._con.execute(f"SELECT content FROM read_blob({self._name(key)})").fetchall()
        if not found:
            raise FileNotFoundError
        path.write_bytes(found[0][0])

    def parquet(self, key: str) -> Original:
        query = f"SELECT decode(value) FROM parquet_kv_metadata({self._name(key)}) WHERE key = 'ARROW:schema'"
        (arrow,) = self._con.execute(query).fetchone() or ("",)
        return _Queried(f"read_parquet({self._name(key)}, hive_partitioning = false)", self._con, arrow)

    def scan(self, relation: str) -> Original:
        return _Queried(relation, self._con)


class _Scanned(Lazy):
    """A Parquet file that Polars scans, and whose copy must have the values that DuckDB would read from it."""

    def __init__(self, url: str, download: Callable[[Path], None], **options: Any) -> None:
        self._scan = functools.partial(pl.scan_parquet, url, glob=False, hive_partitioning=False, **options)
        self._download = download
        super().__init__(self._scan())

    def save(self, names: list[str], path: Path) -> None:
        schema: Any = self._frame.collect_schema()
        if any(schema[name] == pl.Binary for name in names):  # as Polars also calls a UUID and JSON
            with reaching():
                return self._download(path)
        # Nanoseconds end in 2262, but Spark's INT96 may hold 9999-12-31. Polars gives only INT96 in another unit.
        fine = [
            name for name in names if getattr(schema[name], "time_unit", "") == "ns" and schema[name] == pl.Datetime
        ]
        if coarser := {name: pl.Datetime("us", schema[name].time_zone) for name in fine}:
            with contextlib.suppress(pl.exceptions.SchemaError):
                return Lazy(self._scan(schema={**schema, **coarser})).save(names, path)
        return super().save(names, path)


class _Queried:
    """What DuckDB scans. `arrow` is a Parquet file's encoded Arrow schema, which has the types that DuckDB drops."""

    keeps_empty_text = True

    def __init__(self, relation: str, con: duckdb.DuckDBPyConnection, arrow: str = "") -> None:
        self._relation, self._con = relation, con
        self._metadata = f", KV_METADATA {{'ARROW:schema': {literal(arrow)}}}" if arrow else ""
        self.names = [name for name, *_ in con.execute(f"DESCRIBE FROM {relation}").fetchall()]

    def save(self, names: list[str], path: Path) -> None:
        query = f"SELECT {', '.join(map(quoted, names))} FROM {self._relation}"
        self._con.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet{self._metadata})")
