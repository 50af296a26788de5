"""What the subcommands do. Imported only when one runs, which keeps --help quick."""

import contextlib
import io
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from sqlmetrics.api.running import rendering_engine
from sqlmetrics.api.scorecards import SCORECARD, to_pmml
from sqlmetrics.calls import Call
from sqlmetrics.declarations import Metric
from sqlmetrics.engines import engine_for
from sqlmetrics.engines.base import Engine
from sqlmetrics.errors import Error, needs_extra
from sqlmetrics.installing import install
from sqlmetrics.postgres_functions.installing import script as postgres_script
from sqlmetrics.presenting.writers import WRITERS, as_table, protect_inputs, refuse_url, replacing
from sqlmetrics.table_macros.installing import script as duckdb_script


def run_metric(metric: Metric, arguments: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    output = given["output"]
    if given["dialect"] and not given["sql"]:
        raise Error("--dialect only chooses the SQL to print. Add --sql, or use --database to run on another engine.")
    form = "sql" if given["sql"] else _form(metric, given)
    only_renders = given["sql"] and not given["database"]
    with rendering_engine(metric, arguments, None, given["dialect"]) if only_renders else _engine(given) as engine:
        engine.check_dialect(given["dialect"])
        if output:
            _check_folder(output)
            protect_inputs(output, [arguments[name] for name in metric.tables], arguments.values(), engine)
        with _progress(engine, metric.name):
            call = Call(metric, arguments, engine, portable=given["portable"])
            result = call.sql(standalone=True) if given["sql"] else call.run()
    if form == "pmml":
        result = to_pmml(result)
    if isinstance(result, str):
        _write_text(result, output)
        return
    if form == "table":
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        _write_text(as_table(result, width) + "\n", output)
    elif output:
        with replacing(output) as draft, draft.open("wb") as file:
            WRITERS[form](result, file)
    else:
        for_printing = io.BytesIO()  # Polars would report a closed pipe as an error of its own
        WRITERS[form](result, for_printing)
        click.echo(for_printing.getvalue(), nl=False)
    if metric.alarm and given["fail_on_alarm"] and metric.alarm[0](result):
        sys.exit(1)


def run_report(arguments: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    from sqlmetrics.reporting.build import write_report

    _check_folder(Path(arguments["output"]).expanduser())
    with _engine(given) as engine, _progress(engine, "report"):
        path = write_report(arguments, engine)
    click.echo(f"Wrote {path}")


def run_install(target: str, dialect: str | None, replace: bool) -> None:
    if "://" not in target and target.lower().endswith(".sql"):
        script = postgres_script if dialect == "postgres" else duckdb_script
        with replacing(Path(target)) as draft:
            draft.write_text(script(replace=replace), encoding="utf-8", newline="\n")
        click.echo(f"Wrote {target}")
        return
    if dialect:
        raise Error("--dialect only chooses the script to write. Give a file that ends in .sql, or leave it out.")
    install(target, replace=replace)
    installed = "the functions in the schema sqlmetrics" if "://" in target else f"the table macros in {target}"
    click.echo(f"Installed {installed}")


def _form(metric: Metric, given: Mapping[str, Any]) -> str:
    """The format to write, settled before any work is done."""
    output = given["output"]
    suffix = output.suffix.lower()[1:] if output else None
    known = [*WRITERS, *(["pmml"] if metric.name == SCORECARD.made_by else [])]
    if suffix == "pmml" and suffix not in known:
        raise Error(f'only a scorecard can be written as PMML. Give "{output}" another ending.')
    if suffix == "xlsx":
        with needs_extra("excel"):
            import xlsxwriter  # noqa: F401
    if suffix in known and given["format"] not in (None, suffix):
        raise Error(f'--format {given["format"]} does not fit --output "{output}". Leave --format out.')
    if output and suffix not in known and not given["format"]:
        raise Error(f'cannot tell the format of "{output}". End its name in .parquet, .csv, .json or .xlsx.')
    return str(given["format"] or suffix or "table")


def _check_folder(output: Path) -> None:
    refuse_url(output)
    if not output.parent.is_dir():
        raise Error(f'cannot write "{output}": there is no folder "{output.parent}".')


def _write_text(text: str, output: Path | None) -> None:
    if output:
        with replacing(output) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        click.echo(text, nl=False)


def _engine(given: Mapping[str, Any]) -> Engine:
    return engine_for(given["database"] or None, memory_limit=given["memory_limit"])


@contextlib.contextmanager
def _progress(engine: Engine, title: str) -> Iterator[None]:
    """A bar on a terminal, once the work has taken a second."""
    done = threading.Event()

    def show() -> None:
        if not sys.stderr.isatty() or done.wait(1):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=None)
            while not done.wait(0.2):
                if percent := engine.progress():
                    bar.update(task, total=100, completed=min(percent, 99))

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
