"""`web-analytics changes`."""

from datetime import datetime
from typing import Annotated

import typer

from web_analytics_assets.cli.options import DataDir, Output, OutputFormat
from web_analytics_assets.cli.output import print_info
from web_analytics_assets.cli.results import print_rows
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.published_database import open_published_database

# Whole seconds, and no trailing zeros.
TABLE_FORMAT_COLUMNS = r"""* replace (
    date_trunc('second', published_at) as published_at,
    regexp_replace(old_value::text, '\.?0+$', '') as old_value,
    regexp_replace(new_value::text, '\.?0+$', '') as new_value
)"""


def changes(
    date: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Only the changes to this day's figures."),
    ] = None,
    output: Output = OutputFormat.table,
    data_dir: DataDir = None,
) -> None:
    """Show how each publishing changed past days, and why. The newest is first.

    Example: web-analytics changes --date 2026-03-01
    """
    with open_published_database(DataDirectory.locate(data_dir)) as connection:
        if not connection.sql(
            "from duckdb_tables() where schema_name = 'marts' and table_name = 'restatements'"
        ).fetchall():
            raise UserError("marts.restatements is not published yet. Run `web-analytics run`.")
        rows = connection.sql(f"""
            from marts.restatements
            where {f"event_date = {quote_literal(date.date())}" if date else "true"}
            order by published_at desc, event_date, metric
        """)
        if output != OutputFormat.table:
            print_rows(rows, output)
        elif rows.limit(1).fetchall():
            print_rows(rows.project(TABLE_FORMAT_COLUMNS), output)
        else:
            print_info(f"No publishing has restated {date.date() if date else 'a past day'}.")
