"""`web-analytics export`."""

from typing import Annotated

import typer

from web_analytics_assets.cli.options import DataDir
from web_analytics_assets.cli.output import print_info
from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.common.urls import redact_secrets
from web_analytics_assets.config.data_directory import DataDirectory


def export(
    target: Annotated[
        str,
        typer.Argument(
            help="A .duckdb file, a directory or bucket for Parquet, or postgresql://..."
        ),
    ],
    table: Annotated[
        list[str] | None,
        typer.Option(show_default="the marts and the wide tables", help="It can be repeated."),
    ] = None,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Build the tables from only the events up to this date or ISO 8601 time."
            " A date ends in the reporting zone, and a time with no offset is in UTC.",
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Copy published tables to a standalone target, with their types and comments.

    Example: web-analytics export postgresql://analyst@localhost/bi --table gold.sessions
    """
    data_directory = DataDirectory.locate(data_dir)
    if as_of is None:
        from web_analytics_assets.export.targets import export_tables

        names = export_tables(data_directory, target, table or ())
    else:
        from web_analytics_assets.operations.as_of_export import export_tables_as_of

        names = export_tables_as_of(data_directory, target, as_of, table or ())
    print_info(
        f"Exported {pluralize(len(names), 'table')}{f' as of {as_of}' if as_of else ''}"
        f" to {redact_secrets(target, target)}."
    )
