"""`web-analytics query`."""

import hashlib
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import duckdb
import typer

from web_analytics_assets.cli.options import DataDir, Output, OutputFormat
from web_analytics_assets.cli.output import print_table, print_warning
from web_analytics_assets.cli.results import MAX_TABLE_ROWS, print_rows
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError

if TYPE_CHECKING:
    from web_analytics_assets.user_events.reader import UserEventsReader

SALT_VARIABLE = "WEB_ANALYTICS_ID_SALT"
TABLE_FORMAT_COLUMNS = "event_time, subject, event, user_id, anonymous_id, page"

query = typer.Typer(no_args_is_help=True, help="Read the user_events table.")
Days = Annotated[float | None, typer.Argument(help="Only events of the last DAYS days.")]


@query.command("user-events")
def user_events(output: Output = OutputFormat.table, data_dir: DataDir = None) -> None:
    """Show the table's size, people, subjects and files, and how far it lags bronze.

    Example: web-analytics query user-events
    """
    summary = _create_reader(data_dir).get_summary()
    if output == OutputFormat.json:
        print(json.dumps(summary))
    elif output == OutputFormat.csv:
        print(",".join(summary), ",".join(map(str, summary.values())), sep="\n")
    else:
        print_table(["measure", "value"], summary.items())


@query.command()
def user(
    id: Annotated[str, typer.Argument(help="A user id, else a device id. u: or d: sets the type.")],
    days: Days = None,
    key: Annotated[
        bool, typer.Option("--key", help=f"ID is a key that the site hashes with {SALT_VARIABLE}.")
    ] = False,
    stitched: Annotated[
        bool, typer.Option(help="Include what they did before signing in, on all their devices.")
    ] = True,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Use only the events and sign-ins up to this date or ISO 8601 time."
            " A date ends in the reporting zone, and a time with no offset is in UTC."
            " DAYS counts back from it.",
        ),
    ] = None,
    output: Output = OutputFormat.table,
    data_dir: DataDir = None,
) -> None:
    """Show everything that one person did, oldest first.

    Example: web-analytics query user 42 16 --format json
    """
    from web_analytics_assets.operations.person_reader import PersonReader

    if key:
        if not (salt := os.environ.get(SALT_VARIABLE)):
            raise UserError(f"--key needs the site's salt in the variable {SALT_VARIABLE}.")
        id = hashlib.sha256((salt + id).encode()).hexdigest()[:32]
    events = PersonReader(_create_reader(data_dir)).read_people([id], days, stitched, as_of)
    _print_events(events, output)
    if not len(events):
        window_note = f" in the {days:g} days" if days else ""
        window_note += f" up to {as_of or 'now'}" if days or as_of else ""
        print_warning(
            f"This id has no events{window_note}."
            " A device's events may belong to a user: see `explain`."
        )


@query.command()
def subject(
    name: Annotated[
        str, typer.Argument(help="activities, errors, ai_usage, traceability or other.")
    ],
    days: Days = None,
    output: Output = OutputFormat.table,
    data_dir: DataDir = None,
) -> None:
    """Show the events of one subject, oldest first.

    Example: web-analytics query subject errors 7
    """
    limit = MAX_TABLE_ROWS + 1 if output == OutputFormat.table else None
    _print_events(_create_reader(data_dir).read_subject(name, days, limit), output)


def _create_reader(data_dir: Path | None) -> UserEventsReader:
    from web_analytics_assets.user_events.reader import UserEventsReader

    return UserEventsReader(DataDirectory.locate(data_dir))


def _print_events(events: Any, output: OutputFormat) -> None:
    with duckdb.connect() as connection:
        rows = connection.from_arrow(events).project(
            "* replace (make_timestamp(epoch_us(event_time)) as event_time,"
            " attributes::json as attributes)"
        )
        print_rows(
            rows.project(TABLE_FORMAT_COLUMNS) if output == OutputFormat.table else rows, output
        )
