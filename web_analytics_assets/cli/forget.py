"""`web-analytics forget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from web_analytics_assets.cli.failure_alerts import start_alerting_run
from web_analytics_assets.cli.options import DataDir, DryRun
from web_analytics_assets.cli.output import print_info, print_warning
from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.errors import UserError

if TYPE_CHECKING:
    from web_analytics_assets.operations.input_search import InputSearchResult

ID_HEADERS = ("id", "userid", "user", "resolvedid")


def forget(
    ids: Annotated[
        list[str] | None,
        typer.Argument(help="Users, bare or as u:ID. With d:ID, a device's anonymous events."),
    ] = None,
    from_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="More ids, one on each line.")
    ] = None,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", help="Skip the confirmation prompt.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Erase people's events everywhere, permanently, and block their future events.

    Example: web-analytics forget 42 d:kiosk-3 --dry-run
    """
    from web_analytics_assets.deletion import erasure
    from web_analytics_assets.deletion.exports import erase_from_exports
    from web_analytics_assets.operations import input_search

    requested_ids = [
        id.strip() for id in [*(ids or ()), *(_read_ids(from_file) if from_file else ())]
    ]
    request = erasure.ErasureRequest.from_ids(requested_ids)
    if not requested_ids or "" in request.users | request.devices:
        raise UserError("Name the users or devices to erase, or give --from-file.")
    with start_alerting_run(data_dir, "forget", dry_run) as run:
        run.store.is_dry_run = dry_run
        rejected_spool_files = run.loader.load_spool().rejected
        run.require_events()
        if yes and not dry_run:
            request.save(run.store.data_directory)
        prepared = erasure.prepare_erasure(run.builder, request)
        owned_devices = (
            prepared.request.devices
            - request.devices
            - {f"user:{id}" for id in prepared.request.users}
        )
        summary = pluralize(prepared.records.count, "record")
        summary += (
            f", and {pluralize(len(owned_devices), 'device')} of their own" if owned_devices else ""
        )
        print_info(f"Found {summary}.")
        if aliases := sorted(prepared.request.users - request.users):
            print_info(
                f"Aliases make these the same people, so they are erased too: {', '.join(aliases)}"
            )
        for id in prepared.unmatched:
            print_warning(f"{id} matches {'no anonymous event' if id[0] == 'd' else 'nothing'}.")
        files = input_search.search_input_files(run, prepared)
        files.unreadable += rejected_spool_files
        _print_input_files(files)
        if dry_run or not (yes or typer.confirm("Erase them, and block their future events?")):
            print_info("Nothing was erased.")
            raise typer.Exit(0 if dry_run else 1)
        prepared.apply()
        run.loader.load_spool()  # The tombstones apply to the events collected in the meantime.
        run.publish_tables()
        print_info(f"Removed {summary}. Future events of these ids are blocked.")
        erase_from_exports(run.store.data_directory, run.settings, print_warning)


def _read_ids(path: Path) -> list[str]:
    from web_analytics_assets.ingest.mapping.formats import normalize_column_name
    from web_analytics_assets.ingest.readers import config_csv
    from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode

    ids = []
    with config_csv.wrap_file_errors(path):
        for line_number, row in config_csv.split_rows(config_csv.read_text(path), ",").items():
            id, *extra_values = filter(None, row)
            if extra_values or any(separator in id for separator in ";\t\n"):
                raise RejectedFileError(RejectionCode.TOO_MANY_VALUES, line=line_number, limit=1)
            ids.append(id)
    return ids[1:] if ids and normalize_column_name(ids[0]) in ID_HEADERS else ids


def _print_input_files(files: InputSearchResult) -> None:
    if files.matching:
        print_info(
            "These input files contain them. Input is never modified, so edit or delete them:"
        )
        print_info("\n".join(f"  {file}" for file in files.matching))
    if files.unreadable:
        print_info("These input files cannot be read, and may contain them too:")
        print_info("\n".join(f"  {file}" for file in files.unreadable))
    if files.unsearched_count:
        print_info(
            f"The expired events of {pluralize(files.unsearched_count, 'other file')}"
            " were not searched."
        )
