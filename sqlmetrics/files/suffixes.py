"""What a file's name, or else its start, says: its format, its compression, or that it is no data at all."""

import re
from pathlib import Path, PurePath


def _each(suffixes: str, meaning: str) -> dict[str, str]:
    return dict.fromkeys(suffixes.split(), meaning)


_READABLE = {
    **_each(".parquet .pq .parq", "Parquet"),
    **_each(".csv .tsv .txt", "CSV"),
    **_each(".json .jsonl .ndjson", "JSON"),
    **_each(".xlsx .xlsm .xlsb .xls .ods", "Excel"),
    **_each(".arrow .feather .ipc", "Arrow"),
    **_each(".sas7bdat", "SAS"),
    **_each(".xpt .xport", "SAS transport"),
    **_each(".sav .zsav", "SPSS"),
    **_each(".por", "SPSS portable"),
    **_each(".dta", "Stata"),
    **_each(".zip", "zip"),
}
_EXPORT = "Save its table as Parquet or CSV"
_UNREADABLE = {
    **_each(".rdata .rda .rds .fst .qs", "an R file. In R, save the table with arrow::write_parquet or write.csv"),
    **_each(".arff", f"an ARFF file. {_EXPORT}"),
    **_each(".orc", f"an ORC file. {_EXPORT}"),
    **_each(".avro", f"an Avro file. {_EXPORT}"),
    **_each(".pkl .pickle .joblib", "a Python pickle. Load it in Python, and pass the frame"),
    **_each(".npy .npz", "a NumPy file. Load it in Python, and pass a dict of columns"),
    **_each(".h5 .hdf .hdf5", f"an HDF5 file. {_EXPORT}"),
    **_each(".mat", f"a MATLAB file. {_EXPORT}"),
    **_each(".dbf .mdb .accdb .sqlite .sqlite3", f"a database file. {_EXPORT}"),
    **_each(".duckdb .ddb .db", "a database file. If it is DuckDB's, give it as con= or --database, and name a table"),
    **_each(".cpt .cport .stc", "a SAS CPORT file. In SAS, unpack it with PROC CIMPORT"),
    **_each(".numbers .xml", f"a Numbers or XML file. {_EXPORT}"),
    **_each(".zst .zstd", "a file compressed with Zstandard. Unpack it first, as with zstd -d"),
    **_each(".lz4 .snappy .br .z .deflate", "a file with another compression than .gz, .bz2 or .xz. Unpack it first"),
    **_each(".7z .rar .tar .tgz", "an archive other than zip. Unpack it first"),
    **_each(".gpg .pgp .age", "an encrypted file. Decrypt it first"),
}
_STARTS = {".parquet": rb"PAR1\x15", ".duckdb": rb"(?s).{8}DUCK..\0\0", ".sqlite": rb"SQLite format 3\0"}
_COMPANION = re.compile(
    r".*\.(md|rst|pdf|docx?|pptx?|html?|png|jpe?g|svg|log|crc|md5|sha\d*|py|ipynb|r|sas|do|sps|sql|sh|ya?ml|toml|ini"
    r"|sas7bcat|sas7bndx)|(readme|licen[cs]e)(\.txt)?|thumbs\.db|.*_\$folder\$"
    r"|_[^.]*|_(success|metadata|manifest|schema)\..*"
)
# Parquet compresses its own pages, and some writers add the codec to the name
_PARQUET_CODEC = re.compile(r"(?<=\.parquet)\.(gz|gzip|snappy|zst|zstd|lz4|br)$")


def compression_of(path: PurePath) -> str | None:
    """The suffix of a compression around the whole file, if it is one that can be undone."""
    suffix = PurePath(_PARQUET_CODEC.sub("", path.name.lower())).suffix
    return suffix if suffix in (".gz", ".bz2", ".xz") else None


def format_of(path: PurePath) -> str | None:
    """The format, if the name gives one that can be read."""
    return _READABLE.get(_suffix(path))


def why_unreadable(path: PurePath) -> str | None:
    """What the file is and what to do with it, if the name gives a format that cannot be read."""
    return _UNREADABLE.get(_suffix(path))


def named_by_content(path: Path) -> PurePath:
    """A name that gives the format, if the file's own does not and its start does. Athena's files have no suffix."""
    if format_of(path) or not path.is_file():
        return path
    with path.open("rb") as file:
        start = file.read(16)
    return next((PurePath(path.name + suffix) for suffix, sign in _STARTS.items() if re.match(sign, start)), path)


def is_companion(path: PurePath) -> bool:
    """Whether this is what people and programs keep beside data: a document, a script, `_SUCCESS`, `~$book.xlsx`."""
    return path.name.startswith((".", "~$")) or bool(_COMPANION.fullmatch(path.name.lower()))


def _suffix(path: PurePath) -> str:
    return PurePath(_PARQUET_CODEC.sub("", path.name.lower()).removesuffix(compression_of(path) or "")).suffix
