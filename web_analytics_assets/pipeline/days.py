"""Date boundaries of the data: the first day, the newest day with events, and the horizon."""

from collections.abc import Mapping
from datetime import date, timedelta

import pyarrow as pa

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import AlertSafeError
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.incremental.row_counts import count_rows_by_day
from web_analytics_assets.storage.manifest import Manifest, Progress
from web_analytics_assets.storage.table_store import TableStore

OUTLIER_GAP = timedelta(days=90)
MAX_OUTLIER_EVENTS = 5
MAX_OUTLIER_SHARE = 0.01


def list_days(first_day: date, last_day: date) -> list[date]:
    return [first_day + timedelta(days=offset) for offset in range((last_day - first_day).days + 1)]


def count_events_by_day(relations: Relations) -> dict[date, int]:
    usable_condition = "coalesce(reason, 'no_identity') = 'no_identity'"
    return count_rows_by_day(
        relations, relations.catalog.models["parsed_records"], usable_condition
    )


def find_first_day(event_counts: Mapping[date, int]) -> date | None:
    """Return the first day with events, ignoring a few early outliers caused by clock errors."""
    days, total_count = sorted(event_counts), sum(event_counts.values())
    first_index, cumulative_count = 0, 0
    for index, day in enumerate(days[:-1]):
        cumulative_count += event_counts[day]
        is_outlier_count = (
            cumulative_count <= max(MAX_OUTLIER_EVENTS, MAX_OUTLIER_SHARE * total_count)
            and 2 * cumulative_count <= total_count
        )
        if is_outlier_count and days[index + 1] - day > OUTLIER_GAP:
            first_index = index + 1
    return days[first_index] if days else None


def find_due_day(data_directory: DataDirectory, manifest: Manifest, today: date) -> date | None:
    """Return the latest day up to `today` with loaded events after the published horizon."""
    snapshot = data_directory.newest_snapshot
    published_horizon = (Manifest.read_snapshot(snapshot).horizon if snapshot else None) or date.min
    # `count_events_by_day` caches its counts in the manifest, so no table is read.
    event_counts = manifest.progress.get("parsed_records/counted", Progress()).rows_by_day
    return max((day for day in event_counts if published_horizon < day <= today), default=None)


def validate_through(through: date, horizon: date | None, today: date) -> None:
    """Raise unless a run can end on `through`: from `horizon` to `today`, inclusive."""
    if through > today:
        raise AlertSafeError(f"--through can be today, {today}, at the latest.")
    if horizon and through < horizon:
        raise AlertSafeError(
            f"--through {through} is before the horizon, {horizon}: the tables already include"
            " every event up to that day. For a cutoff, use"
            f" `web-analytics export TARGET --as-of {through}`."
        )


def advance_horizon(store: TableStore, last_day: date, recompute_days: list[date]) -> None:
    """Advance the horizon to `last_day`, and mark `recompute_days` for recomputation."""
    manifest = store.manifest
    days = set(recompute_days) | (
        set(list_days(manifest.horizon + timedelta(days=1), last_day))
        if manifest.horizon
        else {last_day}
    )
    if days:
        table = pa.table({"day": pa.array(sorted(days), pa.date32())})
        with store.transaction(), store.engine.create_temp_table(table) as temp_table:
            store.append_rows("open_days", f"select * from {temp_table}")
            manifest.horizon = max(last_day, manifest.horizon or last_day)
