"""The Typer application and its entry point."""

import gc
import io
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from web_analytics_assets.cli import (
    alerts,
    changes,
    collect,
    demo,
    diff,
    explain,
    export,
    forget,
    inspect,
    maintenance,
    plan,
    query,
    render,
    report,
    run,
    serve,
    sql,
    status,
    ui,
    unload,
    verify,
)
from web_analytics_assets.cli.options import ConfigDir, add_config_dir_option, set_config_dir
from web_analytics_assets.cli.output import configure_logging, print_error, print_info
from web_analytics_assets.config.data_directory import DATA_DIR_VARIABLE
from web_analytics_assets.errors import UserError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(demo.demo, run.run, inspect.inspect, sql.sql, explain.explain, report.report),
    *(plan.plan, render.render, export.export, ui.ui, serve.serve, collect.collect),
    *(status.status, verify.verify, maintenance.maintenance, unload.unload, forget.forget),
    *(changes.changes, diff.diff),
):
    app.command()(add_config_dir_option(command))
for subcommand in (*query.query.registered_commands, *alerts.alerts.registered_commands):
    subcommand.callback = subcommand.callback and add_config_dir_option(subcommand.callback)
app.add_typer(query.query, name="query")
app.add_typer(alerts.alerts, name="alerts")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_info(f"web-analytics {version('web-analytics')}")
        raise typer.Exit


@app.callback()
def _apply_global_options(
    data_dir: Annotated[
        Path | None, typer.Option(help="The data directory. It may also follow the command.")
    ] = None,
    config_dir: ConfigDir = None,
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Raw web events to sessions, people and marts. Start with `web-analytics demo`."""
    set_config_dir(config_dir)
    if data_dir:
        os.environ[DATA_DIR_VARIABLE] = str(data_dir)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Importing Dagster allocates a million long-lived objects. Scanning them in every collection,
    # and freeing them one by one at exit, would add most of a second to every run.
    gc.set_threshold(200_000, 50, 100)
    sys.setswitchinterval(0.0005)  # Else each statement of a worker waits 5 ms for the GIL.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its unused threads spin after import.
    configure_logging()
    try:
        app()
    except UserError as error:
        print_error(str(error))
        sys.exit(1)
    finally:
        gc.freeze()
