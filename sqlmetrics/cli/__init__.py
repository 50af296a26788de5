"""The `sqlmetrics` command. Its subcommands and options come from the Python functions' signatures."""

import contextlib
import inspect
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import click

import sqlmetrics
from sqlmetrics.api.reports import REPORT
from sqlmetrics.cli import options
from sqlmetrics.declarations import METRICS, Metric
from sqlmetrics.errors import Error
from sqlmetrics.passwords import masked

_HELP = """Exact credit-risk metrics, computed where the data lives.

\b
  sqlmetrics performance loans.parquet --score pd --label bad --by month
  sqlmetrics iv loans.csv --label status --bad "Charged Off"
  sqlmetrics auc loans.parquet --score pd --label "sql:dpd >= 90"

Exit status: 0 on success, 1 on an alarm (with --fail-on-alarm) and never otherwise, 2 on bad input or a failed write.
"""


class _Group(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name.replace("_", "-"))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_status(ctx.meta.setdefault("sqlmetrics.words", list(args))):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_status(ctx.meta["sqlmetrics.words"]):
            return super().invoke(ctx)


@contextlib.contextmanager
def _exit_status(words: list[str]) -> Iterator[None]:
    """Left to themselves, Python and click end every failure with status 1, which here means an alarm."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.UsageError as error:
        if (message := masked(error.format_message(), words)) != error.format_message():
            raise click.UsageError(message, error.ctx) from None
        raise
    except Error as error:
        _stop(2, masked(f"Error: {error}", words))
    except KeyboardInterrupt:
        _stop(130, "Interrupted.")
    except BrokenPipeError:
        _stop(141, "")
    except OSError as error:
        _stop(2, masked(f"Error: cannot write {error.filename or 'the result'}: {error.strerror}.", words))
    except UnicodeEncodeError as error:
        _stop(2, f"Error: {error.encoding} cannot hold the result. Use --output, or set PYTHONUTF8=1.")
    except Exception:
        _stop(3, masked(traceback.format_exc(), words))


def _stop(status: int, message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        click.echo(message, err=True, nl=bool(message))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


@click.group(cls=_Group, help=_HELP, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(sqlmetrics.__version__, prog_name="sqlmetrics")
def cli() -> None:
    pass


def _add(function: Callable[..., Any], params: list[click.Parameter], callback: Callable[..., None]) -> None:
    description = (inspect.getdoc(function) or "").partition(">>>")[0].replace("`", "")
    name, summary = function.__name__.replace("_", "-"), description.partition("\n")[0]
    epilog = 'Where a column or a table is named, "sql:EXPRESSION" or "sql:EXPRESSION AS NAME" gives SQL.'
    cli.add_command(
        click.Command(name, callback=callback, params=params, help=description, short_help=summary, epilog=epilog)
    )


def _add_metric(metric: Metric) -> None:
    def callback(**given: Any) -> None:
        from sqlmetrics.cli.running import run_metric

        run_metric(metric, options.to_arguments(metric, given), given)

    _add(
        metric.function, options.for_parameters(metric) + options.for_results(metric) + options.for_engines(), callback
    )


def _add_report() -> None:
    def callback(**given: Any) -> None:
        from sqlmetrics.cli.running import run_report

        run_report(options.to_arguments(REPORT, given), given)

    _add(REPORT.function, options.for_parameters(REPORT) + options.for_engines(), callback)


for _metric in METRICS.values():
    _add_metric(_metric)
_add_report()


@cli.command(short_help="Add the metrics to a DuckDB or PostgreSQL database, or write the script.")
@click.argument("target")
@click.option("--dialect", type=click.Choice(["duckdb", "postgres"]), help="The script's engine.  [default: duckdb]")
@click.option("--replace", is_flag=True, help="Replace the database's own macros or functions of the same names.")
def install(target: str, dialect: str | None, replace: bool) -> None:
    """Add the metrics to the database TARGET, for its SQL clients.

    A DuckDB file gets table macros, and a postgresql:// URL gets functions. A TARGET ending in .sql gets the script.
    """
    from sqlmetrics.cli.running import run_install

    run_install(target, dialect, replace)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are removed
    cli(sys.argv[1:], prog_name="sqlmetrics")
