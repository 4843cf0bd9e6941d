"""Prints what a run loaded, checked and published."""

from contextlib import suppress
from typing import TYPE_CHECKING

from web_analytics_assets.cli.output import print_error, print_info, print_records, print_warning
from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.published_database import open_published_database

if TYPE_CHECKING:
    from web_analytics_assets.orchestration.launch import JobResult

MAX_LISTED_NAMES = 20


def list_revenue_event_names(data_directory: DataDirectory) -> set[str]:
    """Return the event names with published revenue, or none if that table is not published."""
    with suppress(UserError), open_published_database(data_directory) as connection:
        names = connection.sql(
            "select coalesce(event_name, 'events with no name') from marts.revenue_by_event"
            " where role = 'sale' and revenue > 0"
        )
        return {name for (name,) in names.fetchall()}
    return set()


def print_summary(
    data_directory: DataDirectory, result: JobResult, seconds: float, known_names: set[str]
) -> None:
    """`known_names` are the event names that earned revenue before the run."""
    load_result, published = map(
        result.asset_metadata.get, ("bronze/raw_events", "published/analytics_duckdb")
    )
    if load_result:
        known_note = (
            f", {load_result['files_known']:,} already loaded" if load_result["files_known"] else ""
        )
        skipped_count = load_result["files_skipped"]
        skipped_note = f", {skipped_count:,} skipped (no events)" if skipped_count else ""
        print_info(f"Files      {load_result['files_loaded']:,} new{known_note}{skipped_note}")
    if load_result and published:
        _print_row_counts(data_directory, load_result["files_loaded"])
    if published and (new_names := list_revenue_event_names(data_directory) - known_names):
        names = sorted(new_names)
        others = f" and {len(names) - MAX_LISTED_NAMES:,} more" if names[MAX_LISTED_NAMES:] else ""
        print_info(
            f"Revenue    first earned by {', '.join(names[:MAX_LISTED_NAMES])}{others}."
            " See marts.revenue_by_event"
        )
    if published and published["restated_days"]:
        print_info(
            f"Restated   {pluralize(published['restated_days'], 'past day')}."
            " See `web-analytics changes`"
        )
    failed_count, warning_count = len(result.failed_checks), len(result.warnings)
    if result.passed_check_count or failed_count or warning_count:
        print_info(
            f"Checks     {result.passed_check_count} passed,"
            f" {warning_count} warned, {failed_count} failed"
        )
    if published:
        print_info(
            f"Published  {data_directory.published_database},"
            f" through {published['horizon']}, in {seconds:.1f} s"
        )
    for export in (metadata for metadata in result.asset_metadata.values() if "target" in metadata):
        print_info(f"Exported   {export['target']}")
    for warning, sample in result.warnings.items():
        print_warning(f"Warning: {warning}")
        if "advice" not in sample[0]:
            print_records(sample[:5])
    for failure, sample in result.failed_checks.items():
        print_error(f"Failed check, so nothing was published: {failure}")
        print_records(sample)
    rejection_message = load_result["files_refused"] if load_result else ""
    for error in filter(None, dict.fromkeys([rejection_message, *result.errors])):
        print_error(error)


def _print_row_counts(data_directory: DataDirectory, new_file_count: int) -> None:
    with open_published_database(data_directory) as connection:
        new_loads = f"(from silver.load_audit order by load_id desc limit {new_file_count})"
        counts = connection.sql(f"""
            select coalesce(sum(columns('^rows_')), 0) from {new_loads}
        """).fetchall()[0]
        reasons = connection.sql(f"""
            select count(*), reason from silver.rejected_events
            semi join {new_loads} using (load_id)
            group by reason order by 1 desc
        """).fetchall()
        (event_count, pending_count) = connection.sql(
            "select sum(rows_kept), sum(rows_waiting) from silver.load_audit"
        ).fetchall()[0]
    read, kept, duplicate, rejected, new_pending_count, removed = counts
    if new_file_count:
        reason_note = (
            f" ({', '.join(f'{count:,} {reason}' for count, reason in reasons)})" if reasons else ""
        )
        other_counts = f", {new_pending_count:,} waiting" if new_pending_count else ""
        other_counts += f", {removed:,} erased or expired" if removed else ""
        main_counts = f"{kept:,} kept, {duplicate:,} duplicate, {rejected:,} rejected"
        print_info(f"Rows       {read:,} in: {main_counts}{reason_note}{other_counts}")
    print_info(
        f"Events     {event_count:,} in all"
        + (f", and {pending_count:,} waiting for their day" if pending_count else "")
    )
