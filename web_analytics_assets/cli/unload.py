"""`web-analytics unload`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from web_analytics_assets.cli.failure_alerts import start_alerting_run
from web_analytics_assets.cli.options import DataDir, DryRun
from web_analytics_assets.cli.output import print_info, print_table, print_warning
from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.errors import UserError

if TYPE_CHECKING:
    from web_analytics_assets.ingest.bronze.load_table import Load


def unload(
    file: Annotated[
        str, typer.Argument(help="A loaded file or object. It need not exist any more.")
    ],
    load_id: Annotated[
        list[int] | None,
        typer.Option(help="Only this load, where there were several. It can be repeated."),
    ] = None,
    all_loads: Annotated[bool, typer.Option("--all", help="Every load of the file.")] = False,
    dry_run: DryRun = False,
    data_dir: DataDir = None,
) -> None:
    """Revert a file's load, leaving the tables as if it had never been loaded.

    Example: web-analytics unload data/landing/wrong.csv --dry-run
    """
    from web_analytics_assets.deletion import unload
    from web_analytics_assets.deletion.exports import refresh_exports

    with start_alerting_run(data_dir, "unload", dry_run) as run:
        run.require_events()
        loads = unload.find_loads(run.store, file)
        # A file's initial load and its appends count as one load.
        is_ambiguous = len({(load["first_load_id"], load["file"]) for load in loads}) > 1
        if load_id:
            loads = _select_loads(loads, list(map(str, load_id)))
        if dry_run or (is_ambiguous and not load_id and not all_loads):
            columns = ["load_id", "file", "loaded_at", "rows_read"]
            rows = (
                load | {"loaded_at": f"{load['loaded_at']:%Y-%m-%d %H:%M} UTC"} for load in loads
            )
            print_table(columns, ([row[name] for name in columns] for row in rows))
            loads = loads if dry_run else _prompt_for_loads(loads)
        record_count = sum(load["rows_read"] - load["rows_removed"] for load in loads)
        file_names = ", ".join(sorted({load["file"] for load in loads}))
        summary = f"{pluralize(record_count, 'record')} of {file_names}"
        if dry_run:
            print_info(f"These are {summary}. Nothing was changed.")
            return
        run.build_models("parsed_records")
        unload.revert_loads(run.store, loads)
        run.publish_tables()
        print_info(f"Unloaded {summary}.")
        if loads[0]["digest"]:
            print_info("In landing/ it is skipped from now on. Passing it to `run` loads it again.")
        refresh_exports(run.store.data_directory, run.settings, print_warning)


def _prompt_for_loads(loads: list[Load]) -> list[Load]:
    if not sys.stdin.isatty():
        raise UserError("The file was loaded more than once. Choose with --load-id, or pass --all.")
    answer = typer.prompt("Which loads should be reverted? Enter ids, or `all`").replace(",", " ")
    return (
        loads if answer.strip().lower() == "all" else _select_loads(loads, answer.split() or [""])
    )


def _select_loads(loads: list[Load], ids: list[str]) -> list[Load]:
    loads_by_id = {str(load["load_id"]): load for load in loads}
    for unknown_id in set(ids) - loads_by_id.keys():
        raise UserError(
            f"The file has no load {unknown_id}. Its loads are {', '.join(loads_by_id)}."
        )
    return [load for id, load in loads_by_id.items() if id in ids]
